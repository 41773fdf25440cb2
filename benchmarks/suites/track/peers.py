"""Filters against adskalman, kfilter and Stone Soup, and the tracker against Stone Soup."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import stone_soup
from scenes import TEST_FOLDS, crossing, mean_gospa_m
from stone_soup import Points, Scan, Tuning

from harness import Side, Suite, Timed, python_side

# The result of tune.py.
TUNED = Tuning(
    horizontal_density=16.0,
    vertical_density=0.1,
    gate_deviations=3.5,
    confirm_hits=5,
    tentative_misses=2,
    confirmed_misses=3,
    start_speed_m_s=10.0,
)

# The same model and rules on both sides, for the swarm.
SWARM_TUNING = Tuning(0.5, 0.1, 4.5, 3, 2, 5, 15.0)
SAME_MODEL = {
    "motion": {
        "modes": [{"constant_velocity": {"density": [0.5, 0.5, 0.1]}}],
        "start_probabilities": [1],
        "switching": {"per_step": [[1]]},
    }
}
SWARM_SECONDS = 15


def same_numbers(ours: Any, theirs: Any) -> None:
    """Checks a filter's mean and covariance."""
    for our_part, their_part in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(our_part, their_part, rtol=1e-5, atol=1e-4)


def once(side: Side) -> Side:
    """For a side that takes seconds, and would gain nothing from being run again."""
    results: list[Timed] = []

    def take_turn() -> Timed:
        results[:] = results or [side()]
        return results[0]

    return take_turn


def compare_filters(suite: Suite) -> None:
    """A linear filter against the Rust peers, and the paper's EKF against Stone Soup."""
    rng = np.random.default_rng(1)
    path = [300.0, 200.0, 80.0] + np.outer(np.arange(1, 101), [4.0, -3.0, 0.2])
    positions = rng.normal(path, [3.0, 3.0, 5.0]).tolist()
    for case, tracks, steps in (("1-track", 1, 100), ("1000-tracks", 1000, 20)):
        bank = partial(suite.rust_side, "bank", tracks=tracks, measurements=positions[:steps])
        peers = {library: bank(library=library) for library in ("adskalman", "kfilter")}
        suite.compare(
            f"track/kalman-{case}-{steps}-steps", bank(library="cphy"), peers, same_numbers
        )

    ranges = np.linalg.norm(path, axis=1)
    exact = np.stack([np.arcsin(path[:, 2] / ranges), np.arctan2(path[:, 1], path[:, 0]), ranges])
    measured = rng.normal(exact.T, stone_soup.RADAR_DEVIATIONS).tolist()
    detections = [stone_soup.radar_detection(step + 1, *one) for step, one in enumerate(measured)]
    start = {"mean": [300.0, 200.0, 80.0, 0.0, 0.0, 0.0], "deviations": [10.0] * 6}
    suite.compare(
        "track/ekf-100-steps",
        suite.rust_side("ekf", measurements=measured, **start),
        {"Stone Soup": python_side(partial(stone_soup.ekf, detections=detections, **start))},
        same_numbers,
    )


def swarm(targets: int) -> dict[str, Any]:
    """A scene of straight flights, equally dense whatever their number."""
    return {"swarm": {"targets": targets, "seconds": SWARM_SECONDS}}


def compare_swarms(suite: Suite) -> None:
    """100 targets against Stone Soup, with and without its k-d tree; then ten times as many."""
    scans = suite.rust_side("simulate", scene=swarm(100))().answer
    detections = stone_soup.detections_of(scans)
    tunings = {
        "Stone Soup": SWARM_TUNING,
        "Stone Soup, k-d tree": replace(SWARM_TUNING, tree_radius_m=70.0),
    }
    peers = {
        name: once(python_side(partial(stone_soup.track, detections, tuning)))
        for name, tuning in tunings.items()
    }

    def as_good(ours: list[Points], theirs: list[Points]) -> None:
        scores = [mean_gospa_m(scans[-5:], tracks[-5:]) for tracks in (ours, theirs)]
        np.testing.assert_allclose(scores[0], scores[1], rtol=0.15)

    for model, settings in (("same-model", SAME_MODEL), ("default-imm", {})):
        ours = suite.rust_side("track", scene=swarm(100), settings=settings)
        suite.compare(f"track/100-targets-{model}", ours, peers, as_good)

    if suite.wants("track/scaling"):
        seconds = []
        for targets in (1000, 10_000):
            side = suite.rust_side("track", scene=swarm(targets), settings={})
            best = min((side() for _ in range(3)), key=lambda turn: turn.seconds)
            np.testing.assert_allclose(len(best.answer[-1]), targets, rtol=0.01)
            seconds.append(best.seconds / SWARM_SECONDS)
        print(
            f"track/scaling: a scan of 1,000 targets takes {seconds[0]:.3g} s,"
            f" and one of 10,000 takes {seconds[1] / seconds[0]:.1f} times as long"
        )


def compare_crossings(suite: Suite) -> None:
    """The default tracker against the tuned Stone Soup, on flights that tuned neither."""
    scores: list[list[float]] = []

    def score(scans: list[Scan], ours: list[Points], theirs: list[Points]) -> None:
        our_m, their_m = mean_gospa_m(scans, ours), mean_gospa_m(scans, theirs)
        print(f"  mean GOSPA: cphy {our_m:.1f} m, Stone Soup {their_m:.1f} m")
        np.testing.assert_allclose(our_m, their_m, rtol=0.25)
        scores.append([our_m, their_m])

    for fold in TEST_FOLDS:
        if not suite.wants(case := f"track/crossing-fold-{fold}"):
            continue
        scene = crossing(suite.data, fold)
        scans = suite.rust_side("simulate", scene=scene)().answer
        theirs = partial(stone_soup.track, stone_soup.detections_of(scans), TUNED)
        suite.compare(
            case,
            suite.rust_side("track", scene=scene, settings={}),
            {"Stone Soup": once(python_side(theirs))},
            partial(score, scans),
        )
    if len(scores) == len(TEST_FOLDS):
        np.testing.assert_array_less(*np.mean(scores, axis=0))


if __name__ == "__main__":
    SUITE = Suite()
    compare_filters(SUITE)
    compare_swarms(SUITE)
    compare_crossings(SUITE)
