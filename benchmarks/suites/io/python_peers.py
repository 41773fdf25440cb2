"""The Python readers. Each is asked for only the messages or columns that cphy reads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
from pymavlink import DFReader, mavutil
from pyulog import ULog

# The times of a log's positions in seconds, and its GPS altitudes in metres.
Track = tuple[Any, Any]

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


def read_ulog(path: Path) -> Track:
    log = ULog(str(path), ULOG_TOPICS)
    local = log.get_dataset("vehicle_local_position").data
    return local["timestamp"] / 1e6, log.get_dataset("vehicle_gps_position").data["altitude_msl_m"]


def read_dataflash(path: Path) -> Track:
    with DFReader.DFReader_binary(str(path)) as log:
        records = list(iter(lambda: log.recv_match(type=DATAFLASH_TYPES, strict=True), None))
    times_s = [record.TimeUS / 1e6 for record in records if record.get_type() == "POS"]
    fixes = [record for record in records if record.get_type() == "GPS" and record.I == 0]
    return times_s, [fix.Alt for fix in fixes]


def read_tlog(path: Path) -> Track:
    log = mavutil.mavlink_connection(str(path))
    frames = list(iter(lambda: log.recv_match(type=TLOG_TYPES), None))
    log.close()
    times_s = [frame._timestamp for frame in frames if frame.get_type() == "GLOBAL_POSITION_INT"]
    return times_s, [f.alt / 1e3 for f in frames if f.get_type() == "GPS_RAW_INT"]


@dataclass(frozen=True)
class Csv:
    """What a user tells the three libraries about a file. Each returns its own kind of table."""

    numbers: list[str]
    dates: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    separator: str = ","
    decimal: str = "."

    def readers(self) -> dict[str, Callable[[Path], Any]]:
        pa.set_cpu_count(1)
        return {"polars": self._polars, "pyarrow": self._pyarrow, "pandas": self._pandas}

    def _polars(self, path: Path) -> Any:
        types: dict[str, Any] = dict.fromkeys(self.numbers, pl.Float64)
        types |= dict.fromkeys(self.dates, pl.Datetime) | dict.fromkeys(self.texts, pl.String)
        return pl.read_csv(
            path,
            columns=list(types),
            schema_overrides=types,
            infer_schema=False,
            separator=self.separator,
            decimal_comma=self.decimal == ",",
        )

    def _pyarrow(self, path: Path) -> Any:
        types = dict.fromkeys(self.numbers, pa.float64()) | dict.fromkeys(self.texts, pa.string())
        types |= dict.fromkeys(self.dates, pa.timestamp("us"))
        return pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=self.separator),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), decimal_point=self.decimal
            ),
        )

    def _pandas(self, path: Path) -> Any:
        return pd.read_csv(
            path,
            usecols=self.numbers + self.dates + self.texts,
            parse_dates=self.dates,
            date_format="ISO8601",
            sep=self.separator,
            decimal=self.decimal,
        )
