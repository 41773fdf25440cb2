"""Each command from start to exit, against a plain script or the limit of its networks."""

import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import inputs
import intent_onnx
import numpy as np

from harness import Side, Suite, arithmetic_limit, command_side

HERE = Path(__file__).parent
MODEL = HERE.parents[2] / "cphy-intent/models/intent.safetensors"
LENGTHS = {"2 min": 120, "10 h": 36_000}


class Commands:
    def __init__(self, folder: Path) -> None:
        self.suite, self.folder = Suite(), folder
        self.cphy = self.suite.worker.with_name(f"{self.suite.worker.name}-cphy")

    def compare(
        self,
        case: str,
        arguments: list[str | Path],
        peers: dict[str, Side],
        check: Callable[[Any, Any], bool],
    ) -> None:
        """`check` gets the last line that each side prints, as JSON."""

        def check_printed(*texts: str | None) -> None:
            assert check(*(text and json.loads(text.splitlines()[-1]) for text in texts)), case

        ours = command_side(self.cphy, *arguments, "--json")
        self.suite.compare(f"command/{case}", ours, peers, check_printed)


def plain(name: str, *arguments: str | Path) -> dict[str, Side]:
    return {name: command_side(sys.executable, HERE / "plain.py", *arguments)}


def networks(seconds: float) -> dict[str, Side]:
    return arithmetic_limit(seconds * intent_onnx.flops(MODEL), 32)


def same_path(*summaries: Any) -> bool:
    return bool(np.isclose(*(summary["flights"][0]["path_length_m"] for summary in summaries)))


def same_intents(ours: Any, theirs: Any) -> bool:
    shares = [[*step["intent"]["probabilities"].values()] for step in ours["flights"][0]["steps"]]
    others = [step["probabilities"] for step in theirs["flights"][0]["steps"]]
    return np.allclose(shares, others, atol=1e-4)


def same_times(*forecasts: Any) -> bool:
    ours, theirs = ([row["time_s"] for row in found["predictions"]] for found in forecasts)
    return np.allclose(ours, theirs)


def last_flight_has(field: str, analysis: Any, _theirs: None) -> bool:
    return bool(analysis["flights"][-1][field])


def logs(commands: Commands) -> None:
    folder = commands.folder
    (folder / "graph").write_bytes(intent_onnx.export(MODEL))
    for name, seconds in LENGTHS.items():
        log = inputs.flight(folder / "survey.csv", seconds, "survey")
        script = plain("pandas", "inspect", log)
        commands.compare(f"inspect {name}", ["inspect", log], script, same_path)
        commands.suite.rust_side("features", log=str(log), output=str(folder / "features"))()
        script = plain(
            "ONNX Runtime, no features", "analyze", log, folder / "graph", folder / "features"
        )
        commands.compare(
            f"analyze {name}", ["analyze", log, "--model", MODEL], script, same_intents
        )
        commands.compare(
            f"analyze {name}, explained, as a page",
            ["analyze", log, "--explain", "--report", folder / "page.html"],
            networks(seconds),
            partial(last_flight_has, "explanation"),
        )
        commands.compare(
            f"analyze {name}, novel",
            ["analyze", inputs.flight(folder / "eight.csv", seconds, "eight")],
            networks(seconds),
            lambda ours, _: len(ours["flights"][0]["steps"][-1]["forecast"]) == 6,
        )
        script = plain("pandas, no reservoir", "forecast", log)
        commands.compare(f"forecast {name}", ["forecast", log], script, same_times)
    for count in (30, 300):
        log = inputs.crowd(folder / "crowd.csv", folder / "zones.json", count)
        commands.compare(
            f"analyze {count} tracks, {20 * count} zones",
            ["analyze", log, "--zones", folder / "zones.json"],
            networks(53 * count),
            partial(last_flight_has, "intent"),
        )


def live(commands: Commands) -> None:
    for drones in (3, 300):
        commands.compare(
            f"monitor 1 min, {drones} drones",
            ["monitor", inputs.reports(commands.folder / "reports.jsonl", drones, 60)],
            networks(53 * drones),
            lambda last, _, drones=drones: len(last["tracks"]) == drones,  # type: ignore[misc]
        )
    demo: list[str | Path] = ["demo", "--report", commands.folder / "page.html"]
    commands.compare("demo", demo, networks(5 * 300), lambda ours, _: len(ours["tracks"]) == 5)


def telemetry(commands: Commands) -> None:
    def same_weights(ours: Any, theirs: Any) -> bool:
        return np.allclose([axis["weights"]["velocity"] for axis in ours["axes"]], theirs, rtol=0.1)

    def same_system(ours: Any, theirs: Any) -> bool:
        return np.allclose(ours["a"], theirs["a"], atol=1e-5)

    for name, rows in (("2 min", 6000), ("1 h", 180_000)):
        log = inputs.telemetry(commands.folder / "telemetry.csv", rows)
        for verb, check in (("identify", same_system), ("reward", same_weights)):
            commands.compare(
                f"{verb} {name}", [verb, log], plain("pandas, NumPy", verb, log), check
            )


def frames(commands: Commands) -> None:
    for width, height in ((640, 512), (3840, 2160)):
        image = inputs.frame(commands.folder / "frame.jpg", width, height)
        commands.compare(
            f"detect {width} x {height}",
            ["detect", image],
            plain("Pillow, decoding only", "decode", image),
            lambda ours, _: len(ours["images"]) == 1,
        )


def detectors(commands: Commands) -> None:
    folder, count = inputs.labelled_frames(commands.folder / "frames"), 16
    # The built-in network takes 20,000 operations a pixel, and the default one 8,100.
    commands.compare(
        f"eval detector, {count} frames",
        ["eval", "detector", folder],
        arithmetic_limit(count * 640 * 512 * 20_000, 32),
        lambda ours, _: ours["any_object"]["labels"] == count,
    )
    # A step costs three passes. Calibrating, validating twice and scoring each add one.
    commands.compare(
        f"train detector, {count} frames",
        ["train", "detector", folder, "--epochs", "1", "--force", "--output", folder / "model"],
        arithmetic_limit(count * (6 * 256 * 256 + 640 * 512) * 8_100, 32),
        lambda ours, _: len(ours["history"]) == 1,
    )


def training(commands: Commands) -> None:
    folder = commands.folder
    flights, settings = inputs.labelled_flights(folder / "flights"), folder / "settings.json"
    settings.write_text('{"data": {"views_per_class": 50}}')
    output: list[str | Path] = ["--force", "--output", folder / "model"]
    # Three pools of 50 views give about 12 examples each, and a step costs three passes.
    commands.compare(
        "train intent, 8 flights",
        ["train", "intent", flights, "--settings", settings, "--epochs", "2", *output],
        networks(3 * 50 * 12 * 2 * 3),
        lambda ours, _: ours["classes"] == ["eight", "survey"],
    )
    commands.compare(
        "eval intent, 8 flights",
        ["eval", "intent", flights],
        networks(8 * 114),
        lambda ours, _: ours["overall"]["flights"] == 8,
    )
    # Four folds of six logs and one model of eight, for 40 epochs of 50 steps of 128 LSTM units.
    commands.compare(
        "train vehicle, 8 logs",
        ["train", "vehicle", flights, *output],
        arithmetic_limit(32 * 40 * 50 * 3 * 2 * 134 * 512, 32),
        lambda ours, _: ours["cross_validation"]["macro_f1"] > 0.5,
    )
    model = HERE.parents[2] / "cphy/tests/fixtures/vehicle-v1.safetensors"
    for name, seconds in LENGTHS.items():
        log = inputs.flight(folder / "survey.csv", seconds, "survey")
        script = plain("pandas, reading only", "inspect", log)
        arguments: list[str | Path] = ["vehicle", log, "--model", model]
        commands.compare(f"vehicle {name}", arguments, script, partial(last_flight_has, "label"))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        commands = Commands(Path(folder))
        commands.suite.compare(
            "command/start-up",
            command_side(commands.cphy, "--version"),
            {"Python, empty script": command_side(sys.executable, "-c", "")},
            lambda ours, _: np.testing.assert_equal(ours.split()[0], "cphy-bench-command"),
        )
        for cases in (logs, live, telemetry, frames, detectors, training):
            cases(commands)


if __name__ == "__main__":
    main()
