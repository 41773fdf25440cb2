"""Geodesy against map_3d and pyproj, resampling against NumPy, and scores against scikit-learn."""

from functools import partial
from typing import Any

import numpy as np
from pyproj import Transformer
from sklearn import calibration, metrics

from harness import Suite, memory_limit, python_side

SUITE = Suite()
RNG = np.random.default_rng(1)
ORIGIN = [47.0, 8.0, 400.0]
SAME = partial(np.testing.assert_allclose, rtol=1e-9, atol=1e-6)


def compare_geodesy(count: int) -> None:
    """Places within 20 km of the origin."""
    local = Transformer.from_pipeline(
        "+proj=pipeline +step +proj=axisswap +order=2,1 +step +proj=cart +ellps=WGS84"
        " +step +proj=topocentric +ellps=WGS84 +lat_0={} +lon_0={} +h_0={}".format(*ORIGIN)
    )
    positions = RNG.uniform([-2e4, -2e4, 0], [2e4, 2e4, 500], (count, 3)).T.copy()
    places = np.array(local.transform(*positions, direction="INVERSE"))

    def convert(points: Any, direction: str) -> Any:
        return np.transpose([axis[:1000] for axis in local.transform(*points, direction=direction)])

    for name, points, direction in (
        ("to-local", places, "FORWARD"),
        ("to-geodetic", positions, "INVERSE"),
    ):
        job = {"to_local": name == "to-local", "origin": ORIGIN, "points": points.T.tolist()}
        rust = partial(SUITE.rust_side, "convert", **job)
        peers = {
            "map_3d": rust(library="map_3d"),
            "pyproj": python_side(partial(convert, points, direction)),
        }
        SUITE.compare(f"core/{name}-{count}", rust(library="cphy"), peers, SAME)


def compare_flights(length: str, seconds: int) -> None:
    """About ten samples a second, unevenly spaced, with one at the end."""
    times_s = np.arange(10 * seconds + 1) / 10
    times_s[1:-1] += RNG.uniform(-0.04, 0.04, len(times_s) - 2)
    axes = [5 * times_s, 90 * np.sin(times_s / 30), 50 + np.cos(times_s / 7)]
    samples = np.transpose([times_s, *axes]).tolist()

    def resample(step_s: float) -> Any:
        even_s = np.arange(round(seconds / step_s) + 1) * step_s
        return [np.interp(even_s, times_s, axis) for axis in axes]

    def same_path(ours: Any, theirs: Any) -> None:
        SAME(ours, [len(theirs[0]), *np.mean(theirs, axis=1)])

    for step_s in (1.0, 0.0625):
        ours = SUITE.rust_side("resample", samples=samples, step_s=step_s)
        peers = {"NumPy": python_side(partial(resample, step_s))}
        SUITE.compare(f"core/resample-{length}-to-{1 / step_s:.0f}-hz", ours, peers, same_path)

    # Replaying also writes out a history of 24 bytes a second, up to about 9 kB, for each second.
    written = int(np.sum(np.minimum(24 * np.arange(seconds), 9000)))
    for name, size in (("push", 32 * len(samples)), ("replay", 32 * len(samples) + written)):
        ours = SUITE.rust_side("history", samples=samples, replay=name == "replay")
        SUITE.compare(
            f"core/history-{name}-{length}",
            ours,
            memory_limit(size),
            lambda last, _: SAME(last, samples[-1][1:]),
        )


def compare_scores(count: int) -> None:
    stated = RNG.uniform(size=count)
    happened = RNG.uniform(size=count) < stated
    classes = RNG.integers(0, 5, (2, count))
    truths = RNG.normal(size=(count, 3))
    predictions = RNG.normal(truths)
    errors = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    cases: dict[str, tuple[dict[str, Any], Any]] = {
        "auroc": (
            {"positives": stated[happened].tolist(), "negatives": stated[~happened].tolist()},
            lambda: metrics.roc_auc_score(happened, stated),
        ),
        "macro_f1": (
            {"classes": 5, "pairs": classes.T.tolist()},
            lambda: metrics.f1_score(*classes, average="macro"),
        ),
        "reliability": (
            {"pairs": list(zip(stated.tolist(), happened.tolist()))},
            lambda: calibration.calibration_curve(happened, stated, n_bins=10)[0],
        ),
        "regression": (
            {"truths": truths.tolist(), "predictions": predictions.tolist()},
            lambda: [score(truths, predictions) for score in errors],
        ),
    }
    for name, (fields, peer) in cases.items():
        case, ours = f"core/{name.replace('_', '-')}-{count}", SUITE.rust_side(name, **fields)
        SUITE.compare(case, ours, {"scikit-learn": python_side(peer)}, SAME)


if __name__ == "__main__":
    for points in (100, 100_000):
        compare_geodesy(points)
    for name, seconds in (("30-s", 30), ("1-hour", 3600), ("10-hours", 36_000)):
        compare_flights(name, seconds)
    for cases in (200, 200_000):
        compare_scores(cases)
