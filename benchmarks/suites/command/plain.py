"""The scripts that a pandas user would write in place of each command: `plain.py NAME FILE...`.

Each imports only what it needs. Those that do less than the command say so.
"""

import json
import sys
from typing import Any


def read(log: str) -> Any:
    import pandas

    return pandas.read_csv(log)


def inspect(log: str) -> Any:
    table = read(log)
    legs_m = (table[["x", "y", "z"]].diff() ** 2).sum(axis=1) ** 0.5
    return {"flights": [{"samples": len(table), "path_length_m": legs_m.sum()}]}


def analyze(log: str, graph: str, features: str) -> Any:
    """It is given the features, and prints the experts' outputs in place of boxes."""
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    rows = np.fromfile(features, "<f4").reshape(-1, 232)
    table = read(log)
    times_s = np.arange(len(rows)) + 7.0
    positions = np.stack([np.interp(times_s, table["time"], table[axis]) for axis in "xyz"], 1)
    steps = []
    for first in range(0, len(rows), 256):
        part = slice(first, first + 256)
        shares, *experts, _ = session.run(None, {"features": rows[part]})
        boxes = np.einsum("te,etk->tk", shares, experts)[:, :24]
        columns = (times_s[part], positions[part], shares, boxes)
        steps += [
            {"time_s": time_s, "position": position, "probabilities": own, "boxes": corners}
            for time_s, position, own, corners in zip(*(column.tolist() for column in columns))
        ]
    return {"flights": [{"steps": steps}]}


def forecast(log: str) -> Any:
    """Constant velocity, where the command runs its reservoirs."""
    table = read(log)
    ahead = table + table.diff().div(table["time"].diff(), axis=0) * 15
    rows = ahead[table["time"] > 60].to_numpy().tolist()
    return {"predictions": [{"time_s": row[0], "position": row[1:]} for row in rows]}


def identify(log: str) -> Any:
    import numpy as np

    table = read(log).assign(one=1.0)
    states = ["x", "y", "z", "vx", "vy", "vz"]
    known = table[[*states, "roll", "pitch", "thrust", "one"]].to_numpy()
    return {"a": np.linalg.lstsq(known[:-1], known[1:, :6])[0][:6].T.tolist()}


def reward(log: str) -> Any:
    """Each axis's gains and weights, without their uncertainty or the flight's score."""
    import numpy as np

    table, weights = read(log), []
    for axis, name in zip("xyz", ("pitch", "roll", "thrust")):
        errors = [table[state] - table[f"ref_{state}"] for state in (axis, f"v{axis}")]
        stiffness, damping, _ = np.linalg.lstsq(np.c_[*errors, errors[0] * 0 + 1], table[name])[0]
        push = np.polyfit(table[name][:-1], np.diff(table[f"v{axis}"]) / np.diff(table["time"]), 1)
        weights.append((damping**2 - 2 * abs(stiffness / push[0])) / stiffness**2)
    return weights


def decode(image: str) -> Any:
    """It only decodes the frame."""
    from PIL import Image

    return Image.open(image).convert("RGB").size


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
