"""Simulated files for the commands to read."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

RANDOM = np.random.default_rng(0)
GRAVITY = 9.81
# The default quadrotor's, which `cphy reward` assumes.
MASS_KG = 0.467


def table(path: Path, header: str, *columns: Any, digits: int = 2) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.column_stack(columns), f"%.{digits}f", ",", header=header, comments="")
    return path


def flight(path: Path, seconds: int, shape: str, pace: float = 1.0) -> Path:
    """A GPS log at 5 Hz. The eight fits no class, so each of its seconds also gets a forecast."""
    time_s = np.arange(5 * seconds + 1) / 5
    t = pace * time_s
    east, north = {
        "survey": (200 * np.sin(t / 20), 0.64 * t),
        "eight": (80 * np.sin(t / 9), 40 * np.sin(t / 4.5)),
    }[shape]
    positions = np.c_[east, north, 50 + 0 * t] + RANDOM.normal(0, 0.3, (len(t), 3))
    return table(path, "time,x,y,z", time_s, positions)


def crowd(path: Path, zones: Path, count: int) -> Path:
    """A minute of each of `count` tracks, among twenty times as many zones."""
    track, time_s = np.divmod(np.arange(60 * count), 60)
    places = RANDOM.uniform(0, 0.05, (count, 2))[track] + 1e-4 * time_s[:, None]
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * 5e-4
    features = [
        {
            "type": "Feature",
            "id": index,
            "properties": {},
            "geometry": {"type": "Polygon", "coordinates": [(corner + square).tolist()]},
        }
        for index, corner in enumerate(RANDOM.uniform(0, 0.2, (20 * count, 2)))
    ]
    zones.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    header = "track_id,time,latitude,longitude,altitude"
    return table(path, header, track, time_s, places, 50 + 0 * track, digits=6)


def reports(path: Path, drones: int, seconds: int) -> Path:
    """Straight flights, at ten drones a square kilometre."""
    starts = RANDOM.uniform([0, 0, 30], [316 * drones**0.5] * 2 + [120], (drones, 3))
    velocities = RANDOM.normal(0, [8, 8, 0], (drones, 3))
    lines = (
        json.dumps({"time_s": second, "sensor": "remote-id", "position": at, "identity": str(name)})
        for second in range(seconds)
        for name, at in enumerate((starts + velocities * second).round(2).tolist())
    )
    path.write_text("\n".join(lines))
    return path


def telemetry(path: Path, rows: int) -> Path:
    """Three double integrators at 50 Hz, each under a PD controller with gains of 2 and 3."""
    step_s = 0.02
    time_s = np.arange(rows) * step_s
    phases = time_s[:, None] * np.array([0.5, 0.7, 0.3])
    jumps = np.repeat(RANDOM.normal(0, 0.3, (rows // 100 + 1, 6)), 100, axis=0)[:rows]
    reference = np.c_[np.sin(phases), np.cos(phases) * [0.5, 0.7, 0.3]] + jumps
    state, states, pushes = np.zeros(6), [], []
    for wanted in reference:
        push = 2 * (wanted - state)[:3] + 3 * (wanted - state)[3:]
        states.append(state)
        pushes.append(push)
        state = state + step_s * np.r_[state[3:] + push * step_s / 2, push]
    east, north, up = np.array(pushes).T
    names = "x,y,z,vx,vy,vz"
    header = f"time,{names},roll,pitch,thrust,ref_{names.replace(',', ',ref_')}"
    inputs = (-north / GRAVITY, east / GRAVITY, MASS_KG * (up + GRAVITY))
    return table(path, header, time_s, states, *inputs, reference, digits=8)


def frame(path: Path, width: int, height: int) -> Path:
    """A noisy sky with a dark speck in its middle."""
    sky = np.linspace([90, 140, 220], [200, 215, 235], height)[:, None]
    pixels = (sky + RANDOM.normal(0, 3, (height, width, 3))).astype(np.uint8)
    pixels[height // 2 - 4 : height // 2 + 4, width // 2 - 10 : width // 2 + 10] = 40
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def labelled_frames(folder: Path) -> Path:
    """Sixteen frames in the YOLO format, for training and for scoring."""
    (folder / "labels").mkdir(parents=True)
    (folder / "data.yaml").write_text("{train: images, val: images, names: [drone]}")
    for index in range(16):
        frame(folder / f"images/{index}.jpg", 640, 512)
        (folder / f"labels/{index}.txt").write_text("0 0.5 0.5 0.06 0.05")
    return folder


def labelled_flights(folder: Path) -> Path:
    """Four flights of each of two classes, whose vehicle is declared."""
    for index in range(8):
        shape, vehicle = (("survey", "fixed_wing"), ("eight", "quadrotor"))[index % 2]
        path = flight(folder / shape / f"{index}.csv", 120, shape, 1 + index / 20)
        header, *rows = path.read_text().splitlines()
        path.write_text("\n".join([f"{header},vehicle", *(f"{row},{vehicle}" for row in rows)]))
    return folder
