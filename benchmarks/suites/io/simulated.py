"""Writes a simulated flight in each format, and files of zones. Logs have ten samples a second."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

Array = np.typing.NDArray[Any]
# A NumPy type and the values of a field, which may be one for all records.
Field = tuple[str, Any]

START_US = 1_706_659_200_000_000


class Flight:
    """A weaving flight to the north."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.boot_us = 100_000 * np.arange(1, rows + 1)
        self.north_m = np.cumsum(np.random.default_rng(1).uniform(0, 0.01, rows))
        self.wave = np.sin(self.north_m)
        self.east_m, self.up_m = self.wave / 10, 50 + self.wave
        self.latitude = 47 + self.north_m / 111_171
        self.longitude = 8 + self.wave / 760_000

    def records(self, *fields: Field) -> Array:
        """The bytes of one record for each sample, as the rows of a matrix."""
        packed = np.zeros(self.rows, [("", kind) for kind, _ in fields])
        for name, (_, values) in zip(packed.dtype.names or (), fields):
            packed[name] = values
        return packed.view(np.uint8).reshape(self.rows, -1)

    def table(self) -> Any:
        """The flight in the layout of the labelled flights."""
        return pl.DataFrame(
            {
                "time": (START_US + self.boot_us).astype("datetime64[us]").astype("datetime64[ms]"),
                "x": self.east_m,
                "y": self.north_m,
                "z": self.up_m,
                "lat": self.latitude,
                "lon": self.longitude,
                "alt": self.up_m,
            }
        ).with_columns(track_id=0, uav_category=pl.lit("LSS"))


def write_csv(path: Path, flight: Flight) -> None:
    flight.table().write_csv(path, datetime_format="%F %T%.3f")


def write_places_csv(path: Path, flight: Flight) -> None:
    """Latitudes and longitudes, as a spreadsheet in Europe saves them."""
    table = flight.table().select("lat", "lon", "alt", time=flight.boot_us / 1e6)
    table.write_csv(path, separator=";", decimal_comma=True, float_precision=7)


def write_numbers_csv(path: Path, flight: Flight) -> None:
    """A time and twelve signals."""
    signals = {f"signal{k}": np.sin(k * flight.north_m) for k in range(1, 13)}
    pl.DataFrame({"time": flight.boot_us / 1e6, **signals}).write_csv(path, float_precision=6)


def write_gpx(path: Path, flight: Flight) -> None:
    """One point a second, as receivers save them."""
    points = (
        f'<trkpt lat="{lat:.7f}" lon="{lon:.7f}">'
        f"<ele>{alt:.2f}</ele><time>{time:%FT%T}Z</time></trkpt>\n"
        for time, lat, lon, alt in flight.table()["time", "lat", "lon", "alt"][::10].rows()
    )
    path.write_text(f'<gpx version="1.1"><trk><trkseg>\n{"".join(points)}</trkseg></trk></gpx>')


def write_ulog(path: Path, flight: Flight) -> None:
    kinds = {"float": "<f4", "double": "<f8", "uint8_t": "u1", "bool": "u1", "uint64_t": "<u8"}
    half = flight.wave / 2
    topics: dict[str, dict[str, Any]] = {
        "vehicle_local_position": {
            "float x": flight.north_m,
            "float y": flight.east_m,
            "float z": -flight.up_m,
            "bool xy_valid": 1,
            "bool z_valid": 1,
        },
        "vehicle_gps_position": {
            "double latitude_deg": flight.latitude,
            "double longitude_deg": flight.longitude,
            "double altitude_msl_m": flight.up_m,
            "uint8_t fix_type": 3,
        },
        "vehicle_attitude": {
            "float[4] q": np.stack([np.cos(half), *np.outer([0.1, 0.1, 0.99], np.sin(half))], 1)
        },
        "battery_status": {"float voltage_v": 16 + half, "float current_a": 9 + half},
        # Most of a real log is of no use here.
        "estimator_states": {"float[48] states": 1},
    }

    def message(kind: bytes, body: bytes) -> bytes:
        return struct.pack("<H", len(body)) + kind + body

    formats, subscriptions, samples = b"", b"", []
    for number, (name, own) in enumerate(topics.items()):
        members = {"uint64_t timestamp": flight.boot_us, **own}
        formats += message(b"F", f"{name}:{';'.join(members)};".encode())
        subscriptions += message(b"A", struct.pack("<BH", 0, number) + name.encode())
        fields = []
        for member, values in members.items():
            kind, _, count = member.split()[0].rstrip("]").partition("[")
            fields.append((count + kinds[kind].lstrip("<"), values))
        size = 2 + sum(np.dtype(kind).itemsize for kind, _ in fields)
        samples.append(flight.records(("<u2", size), ("u1", ord("D")), ("<u2", number), *fields))
    start = b"ULog\x01\x12\x35\x01" + bytes(8) + message(b"B", bytes(40)) + formats + subscriptions
    path.write_bytes(start + np.hstack(samples).tobytes())


def write_dataflash(path: Path, flight: Flight) -> None:
    kinds = {"Q": "<u8", "B": "u1", "L": "<i4", "f": "<f4"}
    place = [np.rint(flight.latitude * 1e7), np.rint(flight.longitude * 1e7), flight.up_m]
    messages: list[tuple[str, str, str, list[Any]]] = [
        ("POS", "LLf", "Lat,Lng,Alt", place),
        ("GPS", "BBLLf", "I,Status,Lat,Lng,Alt", [0, 3, *place]),
        ("ATT", "fff", "Roll,Pitch,Yaw", [flight.wave, -flight.wave, 90 + flight.wave]),
        ("BAT", "ff", "Volt,Curr", [16 + flight.wave, 9 + flight.wave]),
        *[(f"IMU{k}", "f" * 12, ",".join("ABCDEFGHIJKL"), [1] * 12) for k in range(3)],
    ]

    def describe(number: int, length: int, *texts: str) -> bytes:
        return b"\xa3\x95\x80" + struct.pack("BB4s16s64s", number, length, *map(str.encode, texts))

    start, samples = describe(0x80, 89, "FMT", "BBnNZ", "Type,Length,Name,Format,Columns"), []
    for number, (name, codes, columns, values) in enumerate(messages, 1):
        fields = zip((kinds[code] for code in f"Q{codes}"), [flight.boot_us, *values])
        samples.append(flight.records(("<u2", 0x95A3), ("u1", number), *fields))
        start += describe(number, samples[-1].shape[1], name, f"Q{codes}", f"TimeUS,{columns}")
    path.write_bytes(start + np.hstack(samples).tobytes())


def write_tlog(path: Path, flight: Flight) -> None:
    def frames(number: int, layout_byte: int, *fields: Field) -> Array:
        payload = flight.records(*fields)
        checked = np.hstack([flight.records(("5u1", [payload.shape[1], 0, 1, 1, number])), payload])
        crc: Array = np.full(flight.rows, 0xFFFF, np.uint16)
        for byte in [*np.ascontiguousarray(checked.T), np.uint8(layout_byte)]:
            low = (crc ^ byte) & 0xFF
            low = (low ^ (low << 4)) & 0xFF
            crc = (crc >> 8) ^ (low << 8) ^ (low << 3) ^ (low >> 4)
        start = flight.records((">u8", START_US + flight.boot_us), ("u1", 0xFE))
        return np.hstack([start, checked, flight.records(("<u2", crc))])

    boot_ms, up_mm = ("<u4", flight.boot_us // 1000), ("<i4", np.rint(flight.up_m * 1e3))
    place = [("<i4", np.rint(angle * 1e7)) for angle in (flight.latitude, flight.longitude)]
    samples = [
        frames(33, 104, boot_ms, *place, up_mm, up_mm, ("4u2", 0)),
        frames(24, 24, ("<u8", flight.boot_us), *place, up_mm, ("4u2", 0), ("2u1", 3)),
        frames(30, 39, boot_ms, *[("<f4", flight.wave)] * 6),
        *[frames(27, 144, ("<u8", flight.boot_us), ("9i2", 1))] * 3,
    ]
    path.write_bytes(np.hstack(samples).tobytes())


def write_zones(path: Path, zones: int, corners: int) -> None:
    """Round polygons with height limits, as a GeoJSON feature collection."""
    angles = 2 * np.pi * (np.arange(corners + 1) % corners) / corners
    ring = 0.01 * np.stack([np.cos(angles), np.sin(angles)], 1)
    centres = np.random.default_rng(1).uniform([6, 45], [10, 48], (zones, 2))
    features = [
        {
            "type": "Feature",
            "properties": {"name": f"Zone {number}", "upper": 120, "upperReference": "AGL"},
            "geometry": {"type": "Polygon", "coordinates": [(centre + ring).round(7).tolist()]},
        }
        for number, centre in enumerate(centres)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
