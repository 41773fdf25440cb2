"""Intent against ONNX Runtime and NumPy, conflicts, and the monitor.

No peer has the intent model's features, so ONNX Runtime is given them and runs only the networks.
A limit counts only the networks too.
"""

import json
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import airframe
import conflicts
import intent_onnx
import numpy as np
import onnxruntime

from harness import Side, Suite, arithmetic_limit, memory_limit, python_side

RANDOM = np.random.default_rng(0)
LENGTHS = {"2 min": 120, "1 h": 3600, "10 h": 36_000}
# The hybrid's convolution and LSTMs, its decoder and two experts, on 240 s.
WINDOW_FLOPS = 2 * 120 * (2304 + 8320 + 9600 + 3584) + 2 * 240 * 6200 + 4 * (276_480 + 860_160)


def survey(seconds: int) -> Any:
    """Lines of 400 m, 40 m apart, with GPS noise."""
    time_s = np.arange(seconds + 1.0)
    path = np.c_[200 * np.sin(time_s / 20), 0.64 * time_s, 50 + np.sin(time_s / 7)]
    return path + RANDOM.normal(0, 0.3, path.shape)


def session(graph: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options)


def equals(expected: Any, ours: Any, _theirs: Any) -> None:
    assert ours == expected, (ours, expected)


def adds_up(why: Any, _theirs: Any) -> None:
    total = sum(motion["effect"] for motion in why["motions"])
    np.testing.assert_allclose(total, why["support"] - why["plain_support"], atol=1e-5)


def intent(suite: Suite, work: str, **fields: Any) -> Side:
    return suite.rust_side("intent", work={work: fields})


def live_tracks(suite: Suite, model: Path) -> None:
    graph = intent_onnx.export(model)
    peer = {"ONNX Runtime": python_side(partial(session, graph))}
    suite.compare(
        "pipeline/load the model", intent(suite, "load", model=str(model)), peer, partial(equals, 4)
    )
    for tracks in (1, 37, 1000):
        features = np.array(intent(suite, "features", tracks=tracks)().answer, np.float32)
        networks = partial(session(graph).run, None, {"features": features})
        suite.compare(
            f"pipeline/assess {tracks} tracks",
            intent(suite, "assess", tracks=tracks),
            {"ONNX Runtime, no features": python_side(networks)},
            lambda ours, theirs: np.testing.assert_allclose(ours, theirs[0], atol=1e-4),
        )
    samples = intent(suite, "simulate", flights=20)
    limit = memory_limit(32 * samples().answer)
    suite.compare(
        "pipeline/simulate 20 missions", samples, limit, partial(equals, samples().answer)
    )


def flights(suite: Suite, folder: Path) -> None:
    scaling, tensors = intent_onnx.read_model(folder / "airframe")
    model = folder / "intent"
    for name, seconds in LENGTHS.items():
        path = survey(seconds)
        given = {"model": str(model), "flight": path.tolist()}
        limit = arithmetic_limit(seconds * intent_onnx.flops(model), 32)
        ours = intent(suite, "analyze", **given)
        suite.compare(f"pipeline/analyze {name}", ours, limit, partial(equals, seconds - 6))
        limit = arithmetic_limit(128 * 73 * intent_onnx.flops(model, "0."), 32)
        suite.compare(f"pipeline/explain {name}", intent(suite, "explain", **given), limit, adds_up)
        numpy = partial(airframe.probability, path, np.array(scaling), tensors)
        suite.compare(
            f"pipeline/airframe {name}",
            intent(suite, "airframe", flight=path.tolist()),
            {"NumPy": python_side(numpy)},
            lambda ours, theirs: np.testing.assert_allclose(ours["probability"], theirs, atol=1e-4),
        )
    suite.compare(
        "pipeline/analyze 1 h, 240 s windows",
        intent(suite, "analyze", model=str(folder / "windows"), flight=survey(3600).tolist()),
        arithmetic_limit(3362 * WINDOW_FLOPS, 32),
        partial(equals, 3362),
    )


def monitor(suite: Suite, folder: Path) -> None:
    def fleet(count: int, side_m: float, warm_up_s: int) -> Any:
        drones, zones = RANDOM.uniform(0, side_m, (2, count, 2)).tolist()
        return {"drones": drones, "zones": zones, "warm_up_s": warm_up_s}

    # A track costs most once its four recent minutes are full.
    for name, scene in (
        ("100 drones", fleet(100, 3160, 250)),
        ("1000 drones", fleet(1000, 1e4, 250)),
        ("200 in a cluster", fleet(200, 300, 100)),
    ):
        count = len(scene["drones"])
        suite.compare(
            f"pipeline/monitor a second, {name}",
            suite.rust_side("monitor", fleet=scene, work="second"),
            arithmetic_limit(count * intent_onnx.flops(folder / "intent"), 32),
            partial(equals, count),
        )

    scene, path = fleet(200, 4470, 250), folder / "state"
    save = suite.rust_side("monitor", fleet=scene, work={"save": str(path)})
    saving, loading = (f"pipeline/state {verb}, 200 drones" for verb in ("save", "load"))
    if not suite.wants(saving) and not suite.wants(loading):
        return
    save()
    suite.compare(saving, save, memory_limit(path.stat().st_size), partial(equals, None))
    suite.compare(
        loading,
        suite.rust_side("monitor", fleet=fleet(0, 1, 0), work={"load": str(path)}),
        {"Python json": python_side(lambda: json.loads(path.read_bytes()))},
        lambda time_s, state: equals(state["monitor"]["second"] + 1, time_s, None),
    )


def main() -> None:
    suite = Suite()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        intent(suite, "save", folder=name)()
        live_tracks(suite, folder / "intent")
        flights(suite, folder)
        conflicts.zones(suite)
        conflicts.placing(suite, folder)
        conflicts.separation(suite)
        conflicts.grid(suite)
        monitor(suite, folder)


if __name__ == "__main__":
    main()
