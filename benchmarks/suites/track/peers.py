"""Filters against adskalman, kfilter, FilterPy and Stone Soup, GOSPA against SciPy, and the tracker
against Stone Soup."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import other_peers
import stone_soup
from scenes import TEST_FOLDS, crossing, mean_gospa_m
from stone_soup import Points, Scan, Tuning

from harness import Side, Suite, Timed, arithmetic_limit, memory_limit, python_side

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
# To mix, predict, gate and update the four default modes of one track, roughly.
IMM_STEP_FLOPS = 6000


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

        unscented = {"kfilter": bank(library="kfilter_unscented")}
        ours = bank(library="cphy_unscented")
        suite.compare(f"track/unscented-{case}-{steps}-steps", ours, unscented, same_numbers)

    for steps in (100, 36_000):
        smooth = partial(suite.rust_side, "smooth", measurements=positions * (steps // 100))
        peers = {"adskalman": smooth(library="adskalman")}
        suite.compare(f"track/smoother-{steps}-steps", smooth(library="cphy"), peers, same_numbers)

    for modes in (2, 4, 8):
        settings = other_peers.imm_settings(modes)
        suite.compare(
            f"track/imm-{modes}-modes-100-steps",
            suite.rust_side("imm", settings=settings, measurements=positions),
            {"FilterPy": python_side(partial(other_peers.imm, settings, positions))},
            same_numbers,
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


def compare_gospa(suite: Suite) -> None:
    """Points that are far apart, and a cluster in which every pair is within the cut-off."""
    rng = np.random.default_rng(1)
    for case, count, side_m in (
        ("10-apart", 10, 300),
        ("1000-apart", 1000, 3000),
        ("10000-apart", 10_000, 10_000),
        ("30-dense", 30, 15),
        ("300-dense", 300, 15),
    ):
        truth = rng.uniform(0, [side_m, side_m, 15], (count, 3))
        estimates = rng.permutation(rng.normal(truth, 2))[: count * 19 // 20]
        points = {"truth": truth.tolist(), "estimates": estimates.tolist()}
        peers = {
            "SciPy, k-d tree": python_side(partial(other_peers.sparse_gospa, truth, estimates))
        }
        if count <= 1000:
            peers["SciPy"] = python_side(partial(other_peers.gospa, truth, estimates))
        ours = suite.rust_side("gospa", cutoff_m=other_peers.CUTOFF_M, **points)
        suite.compare(f"track/gospa-{case}", ours, peers, np.testing.assert_allclose)


def swarm(targets: int, dense: bool = False) -> dict[str, Any]:
    """Straight flights, equally dense whatever their number. In a dense scene, each gate holds
    several reports and all the tracks form one cluster."""
    spacing = {"spacing_m": 20, "speed_m_s": 0.4} if dense else {"spacing_m": 200, "speed_m_s": 4}
    return {"swarm": {"targets": targets, "seconds": SWARM_SECONDS, **spacing}}


def compare_swarms(suite: Suite) -> None:
    """100 targets against Stone Soup, with and without its k-d tree."""
    tunings = {
        "Stone Soup": SWARM_TUNING,
        "Stone Soup, k-d tree": replace(SWARM_TUNING, tree_radius_m=70.0),
    }

    def as_good(scans: list[Scan], ours: list[Points], theirs: list[Points]) -> None:
        scores = [mean_gospa_m(scans[-5:], tracks[-5:]) for tracks in (ours, theirs)]
        np.testing.assert_array_less(scores[0], 1.15 * scores[1])

    for name, scene in (("100-targets", swarm(100)), ("100-dense", swarm(100, dense=True))):
        scans = suite.rust_side("simulate", scene=scene)().answer
        detections = stone_soup.detections_of(scans)
        peers = {
            peer: once(python_side(partial(stone_soup.track, detections, tuning)))
            for peer, tuning in tunings.items()
        }
        for model, settings in (("same-model", SAME_MODEL), ("default-imm", {})):
            ours = suite.rust_side("track", scene=scene, settings=settings)
            suite.compare(f"track/{name}-{model}", ours, peers, partial(as_good, scans))


def compare_large_swarms(suite: Suite) -> None:
    """Scenes for which Stone Soup would take minutes to hours, and saving their trackers."""

    def one_each(targets: int, ours: list[Points], _: None) -> None:
        np.testing.assert_allclose(len(ours[-1]), targets, rtol=0.03)

    for targets in (1000, 10_000):
        for name, dense, settings in (
            ("targets", False, {}),
            ("dense", True, {}),
            ("dense-probabilistic", True, {"association": "probabilistic"}),
        ):
            suite.compare(
                f"track/{targets}-{name}",
                suite.rust_side("track", scene=swarm(targets, dense), settings=settings),
                arithmetic_limit(IMM_STEP_FLOPS * targets * SWARM_SECONDS),
                partial(one_each, targets),
            )

    def whole(targets: int, ours: list[int], _: None) -> None:
        np.testing.assert_allclose(ours[1], targets, rtol=0.01)

    for targets in (100, 10_000):
        if suite.wants(case := f"track/save-and-restore-{targets}"):
            ours = suite.rust_side("save_and_restore", scene=swarm(targets))
            suite.compare(case, ours, memory_limit(2 * ours().answer[0]), partial(whole, targets))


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
    compare_gospa(SUITE)
    compare_swarms(SUITE)
    compare_large_swarms(SUITE)
    compare_crossings(SUITE)
