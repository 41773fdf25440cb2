"""The airframe model in NumPy, for a track with a fresh position each second."""

from typing import Any

import numpy as np

BANDS = np.array([0.0, 0.08, 0.35, 0.65, 0.92, 1.0])


def figures(path: Any) -> Any:
    at = np.arange(4, len(path) - 4)

    def level(vectors: Any) -> Any:
        return np.hypot(vectors[:, 0], vectors[:, 1])

    def change(lag: int) -> tuple[Any, Any, Any, Any]:
        a, b = (path[at] - path[at - lag]) / lag, (path[at + lag] - path[at]) / lag
        cross, dot = a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0], a[:, 0] * b[:, 0] + a[:, 1] * b[:, 1]
        turn, before, after = np.arctan2(abs(cross), dot + 0.01) / lag, level(a), level(b)
        sideways = turn * np.minimum(before, after)
        return abs(after - before) / lag, sideways, abs(b[:, 2] - a[:, 2]) / lag, turn

    now = (path[at + 2] - path[at - 2]) / 4
    speed, climb, slow, quick = level(now), abs(now[:, 2]), change(4), change(2)
    first, last = np.maximum(at - 15, 0), np.minimum(at + 15, len(path) - 1)
    progress = level(path[last] - path[first]) / (last - first)
    jerk = level(path[at + 3] - path[at - 3] - 3 * (path[at + 1] - path[at - 1])) / 8
    moving = (speed**2 + climb**2) / (speed**2 + climb**2 + 2) + 1e-9
    far = moving * (speed + climb + 0.1)
    distributions = [
        (speed + 1, [moving, far, slow[1] ** 2 + 1e-3 * far, climb**2 + 1e-3 * far]),
        (progress + 1, [far]),
        (climb + 0.03, [far]),
        (climb / (speed + 0.5) + 0.01, [far]),
        *((values + least, [far]) for values, least in zip(slow, (0.02, 0.02, 0.01, 0.01))),
        *((values + least, [far]) for values, least in zip(quick, (0.04, 0.04, 0.02))),
        (quick[3] + 0.01, [moving]),
        (jerk + 0.03, [far]),
    ]
    found = []
    for values, weights in distributions:
        order = np.argsort(values)
        logs = np.log(values[order])
        for weight in weights:
            shares = weight[order] / weight.sum()
            sums = np.interp(BANDS, np.r_[0, shares.cumsum()], np.r_[0, (shares * logs).cumsum()])
            found.extend(np.diff(sums) / np.diff(BANDS))
    return np.array([*found, np.log1p(min(moving.sum(), 120))])


def probability(path: Any, scaling: Any, tensors: dict[str, Any]) -> float:
    """That of the likelier airframe."""
    x = np.clip((figures(path) - scaling[:, 0]) / scaling[:, 1], -8, 8)
    for layer in range(3):
        x = x @ tensors[f"layers.{layer}.map.weight"][0] + tensors[f"layers.{layer}.map.bias"][0, 0]
        x = x / (1 + np.exp(-x)) if layer < 2 else x
    return float(1 / (1 + np.exp(-abs(x[0] - x[1]))))
