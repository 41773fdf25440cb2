"""Zones against geo and Shapely, and separation against SciPy and NumPy.

Every side draws 128 straight futures. cphy also finds the times of entry and the alert levels.
"""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely
from scipy.spatial import KDTree

from harness import Suite, memory_limit, python_side

FUTURES = 128
HORIZON_S = 30.0
SIGMAS = np.array([3.0, 3.0, 3.0, 1.0, 1.0, 0.5])
ORIGIN = {"latitude": 47.0, "longitude": 8.0, "height": 0.0}
RANDOM = np.random.default_rng(0)
DEVIATES = RANDOM.standard_normal((FUTURES // 2, 6))
DEVIATES = np.r_[DEVIATES, -DEVIATES] / DEVIATES.std(0)


def rings(count: int, corners: int, side_m: float, radius_m: float) -> Any:
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    outline = (1 + 0.3 * np.sin(5 * angles))[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    centres = RANDOM.uniform(0, side_m, (count, 1, 2)) if count > 1 else side_m / 2
    return centres + radius_m * RANDOM.uniform(0.5, 1, (count, 1, 1)) * outline


def drones(count: int, side_m: float) -> Any:
    positions = RANDOM.uniform([0, 0, 20], [side_m, side_m, 120], (count, 3))
    headings = RANDOM.uniform(0, 2 * np.pi, count)
    return np.c_[positions, 12 * np.cos(headings), 12 * np.sin(headings), np.zeros(count)]


def described(states: Any) -> Any:
    return [[state[:3], state[3:], SIGMAS.tolist()] for state in states.tolist()]


def futures(states: Any) -> Any:
    drawn = states[:, None] + DEVIATES * SIGMAS
    return np.stack([drawn[..., :2], drawn[..., :2] + HORIZON_S * drawn[..., 3:5]], 2)


def shapely_entries(tree: Any, states: Any) -> Any:
    lines = shapely.linestrings(futures(states).reshape(-1, 2, 2))
    line, zone = tree.query(lines)
    entering = line[shapely.intersects(tree.geometries[zone], lines[line])]
    return np.bincount(entering // FUTURES, minlength=len(states)) / FUTURES


def shapely_placing(degrees: Any, projection: Any) -> Any:
    metres = np.stack(projection(degrees[..., 0], degrees[..., 1]), -1)
    shapely.STRtree(shapely.polygons(metres))
    return metres[:, 0]


def numpy_separation(states: Any) -> float:
    """The expected number of pairs that lose separation."""
    margin_m = 50 + 3 * np.sqrt(2) * (SIGMAS[0] + HORIZON_S * SIGMAS[3])
    middles = states[:, :2] + states[:, 3:5] * HORIZON_S / 2
    a, b = KDTree(middles).query_pairs(12 * HORIZON_S + margin_m, output_type="ndarray").T
    apart = states[b] - states[a]
    closest_s = -(apart[:, :2] * apart[:, 3:5]).sum(1) / (apart[:, 3:5] ** 2).sum(1)
    closest = apart[:, :2] + apart[:, 3:5] * closest_s.clip(0, HORIZON_S)[:, None]
    apart = apart[np.hypot(*closest.T) < margin_m].astype(np.float32)
    errors = (DEVIATES * SIGMAS * np.sqrt(2)).astype(np.float32)
    x, y, z, vx, vy, vz = apart.T[..., None] + errors.T[:, None]
    squared = vx * vx + vy * vy
    discriminant = squared * 50**2 - (x * vy - y * vx) ** 2
    middle_s, half_s = -(x * vx + y * vy) / squared, np.sqrt(abs(discriminant)) / squared
    level_s, half_level_s = -z / vz, 15 / abs(vz)
    enters_s = np.maximum(middle_s - half_s, level_s - half_level_s).clip(min=0)
    leaves_s = np.minimum(middle_s + half_s, level_s + half_level_s).clip(max=HORIZON_S)
    return float(((discriminant >= 0) & (enters_s <= leaves_s)).sum() / FUTURES)


def agree_within_sampling(ours: Any, theirs: Any) -> None:
    assert np.sum(theirs) > 0.1
    assert abs(np.subtract(ours, theirs)).sum() < 0.1 * np.sum(theirs), (ours, theirs)


def zones(suite: Suite) -> None:
    for name, count, outlines, side_m in (
        ("5 drones, 1 zone", 5, rings(1, 12, 400, 200), 400),
        ("1000 drones, 1000 zones", 1000, rings(1000, 12, 3e4, 200), 3e4),
        ("1000 drones, 30000 zones", 1000, rings(30_000, 7, 6e4, 200), 6e4),
        ("100 drones, 50000 corners", 100, rings(1, 50_000, 3000, 1500), 3000),
    ):
        states, tree = drones(count, side_m), shapely.STRtree(shapely.polygons(outlines))
        shapely.prepare(tree.geometries)
        ours = {"entries": {"rings": outlines.tolist(), "drones": described(states)}}
        geo = {"geo_entries": {"rings": outlines.tolist(), "futures": futures(states).tolist()}}
        peers = {
            "geo": suite.rust_side("conflict", work=geo),
            "Shapely": python_side(partial(shapely_entries, tree, states)),
        }
        cphy = suite.rust_side("conflict", work=ours)
        suite.compare(f"pipeline/zones {name}", cphy, peers, agree_within_sampling)


def placing(suite: Suite, folder: Path) -> None:
    projection = pyproj.Proj(proj="ortho", lat_0=ORIGIN["latitude"], lon_0=ORIGIN["longitude"])
    for count in (3, 10_000):
        degrees = np.stack(projection(*np.moveaxis(rings(count, 40, 5e4, 500), -1, 0), True), -1)
        features = [
            {
                "type": "Feature",
                "id": f"{index:05}",
                "properties": {},
                "geometry": {"type": "Polygon", "coordinates": [[*ring, ring[0]]]},
            }
            for index, ring in enumerate(degrees.tolist())
        ]
        path = folder / "zones.json"
        path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        suite.compare(
            f"pipeline/place {count} zones",
            suite.rust_side("conflict", work={"place": {"zones": str(path), "origin": ORIGIN}}),
            {"pyproj, Shapely": python_side(partial(shapely_placing, degrees, projection))},
            partial(np.testing.assert_allclose, atol=0.01),
        )


def separation(suite: Suite) -> None:
    for name, count, side_m in (
        ("20 drones", 20, 400),
        ("1000 drones", 1000, 1e4),
        ("10000 drones", 10_000, 3.16e4),
        ("300 in a cluster", 300, 300),
    ):
        states = drones(count, side_m)
        suite.compare(
            f"pipeline/separation {name}",
            suite.rust_side("conflict", work={"separation": {"drones": described(states)}}),
            {"SciPy, NumPy": python_side(partial(numpy_separation, states))},
            agree_within_sampling,
        )


def grid(suite: Suite) -> None:
    # Ten of the 90 routes enter the zone.
    suite.compare(
        "pipeline/grid traffic 5000 x 8",
        suite.rust_side("conflict", work={"grid_traffic": {"drones": 8, "samples": 5000}}),
        memory_limit(5000 * 8 * 20 * 8),
        lambda rate, _: np.testing.assert_allclose(rate, 1 - (80 / 90) ** 8, atol=0.03),
    )
