"""Times the readers against Python libraries and Rust crates, on recorded and simulated files.

For a flight, the sides must agree on the number of positions, the seconds that they span and the
highest GPS altitude. Working those out is not timed.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np
import python_peers
import simulated
from python_peers import Csv, Track

from harness import Side, Suite, Timed, python_side

SUITE = Suite()
CRATES = SUITE.worker.parent.parent / "io-peers"
ROWS = {"30-s": 300, "1-hour": 36_000, "10-hours": 360_000}


def crate(name: str, path: Path) -> dict[str, Side]:
    """One of the readers in rust_peers."""

    def take_turn() -> Timed:
        request, worker = json.dumps({name: str(path)}), CRATES / "release/cphy-bench-io-peers"
        return Timed(**json.loads(subprocess.check_output([worker], input=request, text=True)))

    return {name: take_turn}


def python(read: Callable[[Path], Any], path: Path, summarise: Callable[[Any], Any]) -> Side:
    """Times `read` alone."""

    def take_turn() -> Timed:
        timed = python_side(partial(read, path))()
        return replace(timed, answer=summarise(timed.answer))

    return take_turn


def summary(track: Track) -> tuple[int, float, float]:
    times_s, altitudes_m = track
    return len(np.unique(times_s)), float(np.ptp(times_s)), float(np.max(altitudes_m, initial=0))


def compare(case: str, request: str, path: Path, peers: dict[str, Side]) -> None:
    same = partial(np.testing.assert_allclose, rtol=0, atol=1e-3)
    SUITE.compare(f"io/{case}", SUITE.rust_side(request, path=str(path)), peers, same)


def compare_recorded() -> None:
    logs = SUITE.data / "logs"
    for case, file, library, read, name in (
        ("ulog", "quad_v1.15_ekf_failure.ulg", "pyulog", python_peers.read_ulog, "px4-ulog"),
        (
            "dataflash",
            "quad_v4.5_083.bin",
            "pymavlink",
            python_peers.read_dataflash,
            "ardupilot-binlog",
        ),
        ("tlog", "sim_vtol.tlog", "pymavlink", python_peers.read_tlog, "mavlink"),
    ):
        path = logs / case / file
        peers = crate(name, path) | {library: python(read, path, summary)}
        compare(f"{case}-recorded", "flights", path, peers)

    path = logs / "ulog/quad_v1.15_ekf_failure.ulg"
    compare("ulog-fields", "ulog_fields", path, crate("px4-ulog", path))

    def airdata_summary(table: Any) -> Any:
        altitudes_m = np.asarray(table["altitude_above_seaLevel(feet)"]) * 0.3048
        return summary((np.asarray(table["time(millisecond)"]) / 1e3, altitudes_m))

    path = logs / "dji-csv/airdata_2024-01-04.csv"
    readers = Csv(python_peers.AIRDATA_COLUMNS).readers()
    peers = {name: python(read, path, airdata_summary) for name, read in readers.items()}
    compare("csv-airdata", "flights", path, peers)


def compare_simulated_logs(path: Path) -> None:
    """The Python readers would take minutes."""
    for kind, write, name in (
        ("ulog", simulated.write_ulog, "px4-ulog"),
        ("dataflash", simulated.write_dataflash, "ardupilot-binlog"),
        ("tlog", simulated.write_tlog, "mavlink"),
        ("gpx", simulated.write_gpx, "gpx"),
    ):
        for length, rows in ROWS.items():
            if SUITE.wants(f"io/{kind}-{length}"):
                write(path, simulated.Flight(rows))
                compare(f"{kind}-{length}", "flights", path, crate(name, path))


def compare_simulated_csv(path: Path) -> None:
    def flight(table: Any) -> Any:
        times = np.asarray(table["time"])
        is_dated = times.dtype.kind == "M"
        return summary(((times - times[0]) / np.timedelta64(1, "s") if is_dated else times, []))

    signals = ["time", *(f"signal{k}" for k in range(1, 13))]

    def sums(table: Any) -> Any:
        return [np.sum(np.asarray(table[name])) for name in signals]

    track = Csv(["x", "y", "z", "lat", "lon", "alt"], ["time"], ["track_id", "uav_category"])
    places = Csv(["lat", "lon", "alt", "time"], separator=";", decimal=",")
    for kind, write, layout, request, summarise in (
        ("csv", simulated.write_csv, track, "flights", flight),
        ("csv-decimal-commas", simulated.write_places_csv, places, "flights", flight),
        ("table", simulated.write_numbers_csv, Csv(signals), "table", sums),
    ):
        for length, rows in ROWS.items():
            if SUITE.wants(f"io/{kind}-{length}"):
                write(path, simulated.Flight(rows))
                peers = {name: python(f, path, summarise) for name, f in layout.readers().items()}
                compare(f"{kind}-{length}", request, path, peers)


def compare_zones(path: Path) -> None:
    for zones in (10, 1000, 10_000):
        if SUITE.wants(f"io/zones-{zones}x37-corners"):
            simulated.write_zones(path, zones, 37)
            compare(f"zones-{zones}x37-corners", "zones", path, crate("geojson", path))


def main() -> None:
    manifest = Path(__file__).parent / "rust_peers/Cargo.toml"
    build = ["cargo", "build", "--release", "--quiet", "--locked", f"--manifest-path={manifest}"]
    subprocess.run([*build, f"--target-dir={CRATES}"], check=True)
    compare_recorded()
    with tempfile.TemporaryDirectory() as folder:
        for compare_all in (compare_simulated_logs, compare_simulated_csv, compare_zones):
            compare_all(Path(folder) / "file")


if __name__ == "__main__":
    main()
