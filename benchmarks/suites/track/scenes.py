"""The scenes of crossing flights, and the score of a tracker on a scene."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
from other_peers import gospa
from stone_soup import Points, Scan

TUNING_FOLDS = (0, 1)
TEST_FOLDS = (2, 3, 4)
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
    pairs = zip((scan["truth"] for scan in scans), tracks, strict=True)
    return float(np.mean([gospa(*(np.reshape(own, (-1, 3)) for own in pair)) for pair in pairs]))
