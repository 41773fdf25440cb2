"""cphy-reservoir against ReservoirPy, and against NumPy for the paper's reservoir.

`EchoState` and `ContinuousReservoir` have the same weights as their peers. The default forecaster
has no twin, so its peer is one plain ReservoirPy network with as many units and no intervals.
"""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import reservoirpy.jax.nodes
import reservoirpy.nodes
from scipy.linalg.lapack import dposv
from scipy.sparse import coo_array

from harness import Side, Suite, Timed, memory_limit, python_side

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
# The default forecaster's four reservoirs together.
MIXTURE_UNITS = 56
HORIZONS_S = [5, 15, 30]


def peer_sides(nodes: Any, weights: Any, store: Callable[[Any], Any], rows: Any) -> list[Side]:
    """Fitting, running and reloading on one back end. Building the network is not timed."""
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

    def reload() -> Any:
        return pickle.loads(pickle.dumps((reservoir, readout), pickle.HIGHEST_PROTOCOL))

    fit()
    return [python_side(fit), python_side(run), lambda: Timed(run(), python_side(reload)().seconds)]


def check(ours: Any, theirs: Any) -> None:
    """The last training prediction depends on every state and every readout weight."""
    np.testing.assert_allclose(np.reshape(ours, (-1, 3))[-HORIZON - 1], theirs, atol=1e-6)


def echo_state(suite: Suite, rows: Any) -> None:
    for units in (30, 300, 3000):
        cases = {work: f"reservoir/{work}/{units}" for work in ("fit", "run", "reload")}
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
            peers = {name: works[index] for name, works in sides.items()}
            if work == "reload":
                # Its nodes cannot be pickled.
                peers.pop("ReservoirPy JAX", None)
            suite.compare(case, suite.rust_side(work, **fields), peers, check)


def continuous(suite: Suite, rows: Any, units: int) -> None:
    """The paper's reservoir with its linear readout, by the same implicit steps in LAPACK."""
    case, step_s = f"reservoir/continuous/{units}", 0.02
    if not suite.wants(case):
        return
    settings = {"units": units, "horizon_steps": HORIZON}
    ours = suite.rust_side("continuous", rows=rows.tolist(), step_s=step_s, settings=settings)
    row, column, value = np.array(ours().answer[1]).T
    recurrent, inputs = np.hsplit(
        coo_array((value, (row.astype(int), column.astype(int)))).toarray(), [units]
    )
    recurrent = np.ascontiguousarray(recurrent)

    def fit() -> Any:
        states = rows[:-HORIZON] @ inputs.T
        state, stiffness = np.zeros(units), np.asfortranarray(-recurrent)
        for row in states:
            drive = recurrent @ state + row
            system = stiffness.copy("F")
            system.flat[:: units + 1] += drive / (step_s * np.tanh(drive))
            state += dposv(system, drive, lower=True, overwrite_a=True, overwrite_b=True)[1]
            row[:] = state
        centred, targets = states - states.mean(axis=0), rows[HORIZON:]
        weights = np.linalg.solve(centred.T @ centred + np.eye(units), centred.T @ targets)
        return centred[-1] @ weights + targets.mean(axis=0)

    peers = {"NumPy and LAPACK": python_side(fit)}
    suite.compare(case, ours, peers, lambda ours, theirs: check(ours[0], theirs))


class Flight:
    """A simulated figure of eight at a changing pace, with half a metre of noise."""

    def __init__(self, duration_s: int, rate_hz: int, horizons_s: list[int]) -> None:
        self.name, self.horizons_s = f"{duration_s}s-{rate_hz}Hz", horizons_s
        self.steps = [horizon_s * rate_hz for horizon_s in horizons_s]
        self.rate_hz, self.truth = rate_hz, self.path(duration_s + horizons_s[0])
        self.rows = self.path(np.arange(duration_s * rate_hz + 1) / rate_hz)
        self.rows += np.random.default_rng(0).normal(scale=0.5, size=self.rows.shape)
        self.reservoir = reservoirpy.nodes.Reservoir(
            MIXTURE_UNITS, lr=0.5 / rate_hz, sr=0.9, rc_connectivity=1, input_scaling=0.01, seed=0
        )
        self.reservoir.initialize(self.rows)

    @staticmethod
    def path(times_s: Any) -> Any:
        phase = 0.1 * times_s + 0.3 * np.sin(0.031 * times_s)
        return np.stack([80 * np.sin(phase), 40 * np.sin(2 * phase), 50 + 0 * phase], axis=-1)

    def fields(self) -> dict[str, Any]:
        step_s = 1 / self.rate_hz
        return {"rows": self.rows.tolist(), "step_s": step_s, "horizons_s": self.horizons_s}

    def check(self, *forecasts: Any) -> None:
        """Each side's last forecast must have under half the error of the last value."""
        for forecast in forecasts:
            error, baseline = (np.linalg.norm(at - self.truth) for at in (forecast, self.rows[-1]))
            assert error < baseline / 2, (error, baseline)

    def by_ridge(self, fitted: int | None = None) -> Any:
        """Fits a readout for each horizon on the first rows, and forecasts from the others."""
        self.reservoir.reset()
        states, forecasts = self.reservoir.run(self.rows), []
        for steps in self.steps:
            readout = reservoirpy.nodes.Ridge(ridge=RIDGE)
            readout.fit(states[:fitted][:-steps], self.rows[steps:fitted], warmup=steps)
            forecasts.append(readout.run(states[fitted or -1 :])[-1])
        return forecasts[0]

    def by_recursion(self) -> Any:
        """Learns from every row by recursive least squares, which predicts each as it goes."""
        self.reservoir.reset()
        states, steps = self.reservoir.run(self.rows), self.steps[0]
        readout = reservoirpy.nodes.RLS(alpha=RIDGE)
        readout.partial_fit(states[:-steps], self.rows[steps:])
        return readout.step(states[-1])

    def by_steps(self) -> Side:
        """Takes the second half a row at a time, and learns by recursive least squares."""
        half = len(self.rows) // 2
        self.reservoir.reset()
        states = self.reservoir.run(self.rows)
        readouts = [reservoirpy.nodes.RLS(alpha=RIDGE) for _ in self.steps]
        for readout, steps in zip(readouts, self.steps):
            readout.partial_fit(states[: half - steps], self.rows[steps:half])
        self.reservoir.reset()
        self.reservoir.run(self.rows[:half])
        fitted = pickle.dumps((self.reservoir, readouts))

        def follow() -> Any:
            reservoir, readouts = pickle.loads(fitted)
            for at in range(half, len(self.rows)):
                states[at] = reservoir.step(self.rows[at])
                for readout, steps in zip(readouts, self.steps):
                    readout.partial_fit(states[at - steps, None], self.rows[at, None])
                forecasts = [readout.step(states[at]) for readout in readouts]
            return forecasts[0]

        return python_side(follow)


def forecaster(suite: Suite) -> None:
    def compare(work: str, flight: Flight, peer: Callable[[], Side], /, **fields: Any) -> None:
        case = f"reservoir/{work.replace('_', '-')}/{flight.name}"
        if suite.wants(case):
            ours = suite.rust_side(work, **(fields or flight.fields()))
            suite.compare(case, ours, {"ReservoirPy, 56 units": peer()}, flight.check)

    short, fast = Flight(181, 1, HORIZONS_S), Flight(307, 50, HORIZONS_S)
    compare("stage", short, lambda: python_side(short.by_ridge))
    compare("forecaster_fit", fast, lambda: python_side(fast.by_ridge))
    live = Flight(2000, 1, HORIZONS_S)
    compare("forecaster_steps", live, live.by_steps)
    for duration_s, online in [(3600, False), (3600, True), (36_000, False), (36_000, True)]:
        log = Flight(duration_s, 1, [5])
        log.name += "-online" if online else "-frozen"
        settings = {"fit_s": 600, "horizon_s": 5, "online_updates": online}
        peer = partial(python_side, log.by_recursion if online else partial(log.by_ridge, 601))
        compare("walk", log, peer, flight=log.fields(), settings=settings)

    case = "reservoir/forecaster-reload"
    if suite.wants(case):
        ours = suite.rust_side("forecaster_reload", **short.fields())
        limit = memory_limit(2 * ours().answer[1])
        suite.compare(case, ours, limit, lambda ours, _: short.check(ours[0]))


def main() -> None:
    suite = Suite()
    path = suite.data / "telemetry/periodic_04.csv"
    rows = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(1, 2, 3), max_rows=ROWS)
    rows += np.random.default_rng(0).normal(scale=0.1, size=rows.shape)
    echo_state(suite, rows)
    for units in (30, 101):
        continuous(suite, rows, units)
    forecaster(suite)


if __name__ == "__main__":
    main()
