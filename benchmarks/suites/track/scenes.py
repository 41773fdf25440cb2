"""The scenes of crossing flights, and the score of a tracker on a scene."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from stone_soup import Points, Scan

TUNING_FOLDS = (0, 1)
TEST_FOLDS = (2, 3, 4)
CUTOFF_M = 30.0
CLUTTER_PER_SCAN = 10.0
# Every source of GPS flights, and the largest twice.
SOURCES = ("uav-attack", "cmu-delivery", "alfa", "small-polygons", "icmcis", "cmu-delivery")


def crossing(data: Path, fold: int) -> dict[str, Any]:
    """Six flights of one fold, drawn with the fold as the seed, as a scene for the worker."""
    with (data / "flights/manifest.csv").open() as manifest:
        rows = [row for row in csv.DictReader(manifest) if int(row["fold"]) == fold]
    rng = np.random.default_rng(fold)
    files: list[str] = []
    for source in SOURCES:
        paths = [str(data / "flights" / row["file"]) for row in rows if row["source"] == source]
        files.append(str(rng.choice([path for path in paths if path not in files])))
    return {"crossing": {"files": files, "clutter_per_scan": CLUTTER_PER_SCAN, "seed": fold}}


def mean_gospa_m(scans: list[Scan], tracks: list[Points]) -> float:
    """GOSPA of order 2 with alpha = 2, averaged over the scans. Both sides are scored by it."""
    values = []
    for scan, estimates in zip(scans, tracks, strict=True):
        offsets = np.reshape(scan["truth"], (-1, 1, 3)) - np.reshape(estimates, (1, -1, 3))
        costs = np.minimum(np.sum(offsets**2, axis=2), CUTOFF_M**2)
        unpaired = abs(len(scan["truth"]) - len(estimates))
        values.append(costs[linear_sum_assignment(costs)].sum() + unpaired * CUTOFF_M**2 / 2)
    return float(np.mean(np.sqrt(values)))
