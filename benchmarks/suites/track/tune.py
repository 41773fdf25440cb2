"""Tunes Stone Soup's tracker on the tuning folds, a value at a time. It takes some minutes.

Run it as `benchmarks/run` runs `peers.py`, and copy the last line printed into `TUNED` there.
"""

from dataclasses import replace
from typing import Any

from scenes import TUNING_FOLDS, crossing, mean_gospa_m
from stone_soup import Tuning, detections_of, track

from harness import Suite

START = Tuning(4.0, 0.5, 4.0, 3, 2, 4, 10.0)
CHOICES: dict[str, list[Any]] = {
    "confirm_hits": [2, 4, 5],
    "horizontal_density": [1.0, 2.0, 8.0, 16.0],
    "vertical_density": [0.1, 2.0],
    "gate_deviations": [3.5, 5.0],
    "confirmed_misses": [3, 5],
    "tentative_misses": [1, 3],
    "start_speed_m_s": [6.0, 15.0],
}


def main() -> None:
    """Prints each tuning that improves on those before it."""
    suite = Suite()
    scenes = [
        suite.rust_side("simulate", scene=crossing(suite.data, fold))().answer
        for fold in TUNING_FOLDS
    ]

    def score(tuning: Tuning) -> float:
        scores = [mean_gospa_m(scans, track(detections_of(scans), tuning)) for scans in scenes]
        return sum(scores) / len(scores)

    best, best_score = START, score(START)
    print(f"{best_score:.2f} m {best}", flush=True)
    for name, values in CHOICES.items():
        for value in values:
            tuning = replace(best, **{name: value})
            if (gospa_m := score(tuning)) < best_score:
                best, best_score = tuning, gospa_m
                print(f"{best_score:.2f} m {best}", flush=True)


if __name__ == "__main__":
    main()
