"""cphy's echo-state network against both of ReservoirPy's back ends, with the same weights."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import reservoirpy.jax.nodes
import reservoirpy.nodes
from scipy.sparse import coo_array

from harness import Side, Suite, python_side

jax.config.update("jax_enable_x64", True)

ROWS = 3000
HORIZON = 10
WARMUP = 100
LEAK_RATE = 0.1
RIDGE = 0.01
# Below this many units a dense matrix is faster for the peer than a sparse one.
SPARSE_FROM = 300
# At 3,000 units JAX is the slower back end, and would take over a minute.
JAX_UP_TO = 300


def peer_sides(nodes: Any, weights: Any, store: Callable[[Any], Any], rows: Any) -> list[Side]:
    """Fitting and running on one back end. Building the network is not timed."""
    units = weights.shape[0]
    inputs = weights[:, units:].toarray()
    reservoir = nodes.Reservoir(
        units, W=store(weights[:, :units]), Win=inputs[:, :-1], bias=inputs[:, -1], lr=LEAK_RATE
    )
    readout = nodes.Ridge(ridge=RIDGE)
    reservoir.initialize(rows)

    def fit() -> Any:
        reservoir.reset()
        states = reservoir.run(rows[:-HORIZON])
        readout.fit(states, rows[HORIZON:], warmup=WARMUP)
        return np.asarray(states[-1] @ readout.Wout + readout.bias)

    def run() -> Any:
        reservoir.reset()
        return np.asarray(readout.run(reservoir.run(rows)))[-HORIZON - 1]

    fit()
    return [python_side(fit), python_side(run)]


def check(ours: Any, theirs: Any) -> None:
    """The last training prediction depends on every state and every readout weight."""
    np.testing.assert_allclose(np.reshape(ours, (-1, 3))[-HORIZON - 1], theirs, atol=1e-6)


def main() -> None:
    suite = Suite()
    path = suite.data / "telemetry/periodic_04.csv"
    rows = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(1, 2, 3), max_rows=ROWS)
    rows += np.random.default_rng(0).normal(scale=0.1, size=rows.shape)
    for units in (30, 300, 3000):
        cases = {work: f"reservoir/{work}/{units}" for work in ("fit", "run")}
        if not any(map(suite.wants, cases.values())):
            continue
        settings = {
            "units": units,
            "leak_rate": LEAK_RATE,
            "ridge": RIDGE,
            "warmup_steps": WARMUP,
            "horizon_steps": HORIZON,
        }
        fields = {"rows": rows.tolist(), "settings": settings}
        row, column, value = np.array(suite.rust_side("weights", **fields)().answer).T
        weights = coo_array((value, (row.astype(np.int32), column.astype(np.int32)))).tocsr()

        store = (lambda w: w.toarray()) if units < SPARSE_FROM else (lambda w: w)
        sides = {"ReservoirPy NumPy": peer_sides(reservoirpy.nodes, weights, store, rows)}
        if units <= JAX_UP_TO:
            nodes = reservoirpy.jax.nodes
            sides["ReservoirPy JAX"] = peer_sides(nodes, weights, lambda w: w.toarray(), rows)
        for index, (work, case) in enumerate(cases.items()):
            peers = {name: pair[index] for name, pair in sides.items()}
            suite.compare(case, suite.rust_side(work, **fields), peers, check)


if __name__ == "__main__":
    main()
