"""Times the log readers against pyulog, pymavlink and pandas.

Each peer is asked for only the messages or columns that cphy reads. Every side answers with the
number of positions, the seconds that they span and the highest GPS altitude.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pymavlink import DFReader, mavutil
from pyulog import ULog

from harness import Suite, python_side

Answer = tuple[int, float, float]

ULOG_TOPICS = [
    "vehicle_local_position",
    "vehicle_global_position",
    "vehicle_gps_position",
    "vehicle_attitude",
    "vehicle_attitude_setpoint",
    "manual_control_setpoint",
    "battery_status",
    "actuator_armed",
    "vehicle_status",
    "vehicle_land_detected",
]
DATAFLASH_TYPES = ["POS", "GPS", "XKF1", "XKF4", "ATT", "CTUN", "BAT", "EV", "ARM", "MSG", "PARM"]
TLOG_TYPES = [
    "HEARTBEAT",
    "SYS_STATUS",
    "GPS_RAW_INT",
    "ATTITUDE",
    "LOCAL_POSITION_NED",
    "GLOBAL_POSITION_INT",
    "VFR_HUD",
    "BATTERY_STATUS",
    "EXTENDED_SYS_STATE",
]
AIRDATA_COLUMNS = [
    "time(millisecond)",
    "latitude",
    "longitude",
    "height_above_takeoff(feet)",
    "altitude_above_seaLevel(feet)",
    "voltage(v)",
    " compass_heading(degrees)",
    " pitch(degrees)",
    " roll(degrees)",
    "rc_throttle",
    "battery_percent",
    "current(A)",
    "battery_temperature(f)",
]
TRACK_COLUMNS = ["time", "x", "y", "z", "lat", "lon", "alt", "track_id", "uav_category"]


def answer(times_s: Any, altitudes_m: Any) -> Answer:
    return len(np.unique(times_s)), float(np.ptp(times_s)), float(np.max(altitudes_m, initial=0))


def read_ulog(path: Path) -> Answer:
    log = ULog(str(path), ULOG_TOPICS)
    local = log.get_dataset("vehicle_local_position").data
    gps = log.get_dataset("vehicle_gps_position").data
    return answer(local["timestamp"] / 1e6, gps["altitude_msl_m"])


def read_dataflash(path: Path) -> Answer:
    with DFReader.DFReader_binary(str(path)) as log:
        records = list(iter(lambda: log.recv_match(type=DATAFLASH_TYPES, strict=True), None))
    times_s = [record.TimeUS / 1e6 for record in records if record.get_type() == "POS"]
    fixes = [record for record in records if record.get_type() == "GPS" and record.I == 0]
    return answer(times_s, [fix.Alt for fix in fixes])


def read_tlog(path: Path) -> Answer:
    log = mavutil.mavlink_connection(str(path))
    frames = list(iter(lambda: log.recv_match(type=TLOG_TYPES), None))
    log.close()
    times_s = [frame._timestamp for frame in frames if frame.get_type() == "GLOBAL_POSITION_INT"]
    return answer(times_s, [f.alt / 1e3 for f in frames if f.get_type() == "GPS_RAW_INT"])


def read_airdata(path: Path) -> Answer:
    table = pd.read_csv(path, usecols=AIRDATA_COLUMNS)
    altitudes_m = table["altitude_above_seaLevel(feet)"].to_numpy() * 0.3048
    return answer(table["time(millisecond)"].to_numpy() / 1e3, altitudes_m)


def read_track(path: Path) -> Answer:
    table = pd.read_csv(path, usecols=TRACK_COLUMNS, parse_dates=["time"], date_format="ISO8601")
    return answer(table["time"].diff().dt.total_seconds().fillna(0).cumsum().to_numpy(), [])


def write_track(path: Path, rows: int) -> Path:
    """A simulated flight due north, in the layout of the labelled flights."""
    north_m = np.cumsum(np.random.default_rng(1).uniform(0, 0.01, rows))
    up_m = 50 + np.sin(north_m)
    columns = {
        "time": pd.date_range("2024-01-31", periods=rows, freq="100ms"),
        "x": np.sin(north_m) / 10,
        "y": north_m,
        "z": up_m,
        "lat": 47 + north_m / 111_171,
        "lon": 8 + np.sin(north_m) / 760_000,
        "alt": up_m,
        "track_id": 0,
        "uav_category": "LSS",
    }
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def check(ours: Answer, theirs: Answer) -> None:
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3)


def main() -> None:
    suite = Suite()

    def compare(case: str, path: Path, peer: str, read: Callable[[Path], Answer]) -> None:
        ours = suite.rust_side("read", path=str(path))
        suite.compare(f"io/{case}", ours, {peer: python_side(partial(read, path))}, check)

    logs = suite.data / "logs"
    compare("ulog", logs / "ulog/quad_v1.15_ekf_failure.ulg", "pyulog", read_ulog)
    compare("dataflash", logs / "dataflash/quad_v4.5_083.bin", "pymavlink", read_dataflash)
    compare("tlog", logs / "tlog/sim_vtol.tlog", "pymavlink", read_tlog)
    compare("csv-airdata", logs / "dji-csv/airdata_2024-01-04.csv", "pandas", read_airdata)
    with tempfile.TemporaryDirectory() as folder:
        for rows in (300, 10_000, 100_000):
            if suite.wants(f"io/csv-{rows}-rows"):
                path = write_track(Path(folder) / "track.csv", rows)
                compare(f"csv-{rows}-rows", path, "pandas", read_track)


if __name__ == "__main__":
    main()
