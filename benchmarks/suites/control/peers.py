"""Riccati solvers against SLICOT, SciPy and multicalc, and DMDc against PyDMD and NumPy."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
import slycot
from pydmd import DMDc

from harness import Side, Suite, python_side

RICCATI_SIZES = [(6, 3), (50, 12), (200, 50)]
# States, inputs and steps. The second is the size of a two-minute telemetry run.
DMDC_SIZES = [(6, 4, 500), (6, 4, 6000), (50, 10, 5000)]


def agree(ours: Any, theirs: Any) -> None:
    """Raises unless two matrices match to nine digits."""
    error = np.linalg.norm(np.subtract(ours, theirs)) / np.linalg.norm(theirs)
    assert error < 1e-9, error


def riccati(suite: Suite, equation: str, states: int, inputs: int) -> None:
    """A random system, about half of whose modes are unstable in continuous time."""
    random = np.random.default_rng(states)
    # Row-major, so that Slycot copies them: it overwrites column-major arguments.
    a = random.normal(size=(states, states)) / np.sqrt(states)
    b = random.normal(size=(states, inputs))
    q, r = np.eye(states), np.eye(inputs)
    domain = "C" if equation == "care" else "D"
    by_scipy = (
        scipy.linalg.solve_continuous_are if domain == "C" else scipy.linalg.solve_discrete_are
    )

    def by_schur() -> Any:
        g = slycot.sb02mt(states, inputs, b, r)[-1]
        return slycot.sb02md(states, a, g, q, domain, hinv="I")[0]

    fields = {"a": a.tolist(), "b": b.tolist(), "q": q.tolist(), "r": r.tolist()}
    peers: dict[str, Side] = {
        "SLICOT SB02MD": python_side(by_schur),
        "SLICOT SB02OD": python_side(lambda: slycot.sb02od(states, inputs, a, b, q, r, domain)[0]),
        "SciPy": python_side(lambda: by_scipy(a, b, q, r)),
    }
    # multicalc has only the discrete equation, and keeps its matrices on the stack.
    if domain == "D" and states <= 50:
        peers["multicalc"] = suite.rust_side("multicalc_dare", **fields)
    suite.compare(f"control/{equation}-{states}", suite.rust_side(equation, **fields), peers, agree)


def dmdc(suite: Suite, states: int, inputs: int, steps: int) -> None:
    """A noisy run of a random stable system, fitted at full rank."""
    random = np.random.default_rng(steps)
    a = random.normal(size=(states, states))
    a *= 0.95 / np.abs(np.linalg.eigvals(a)).max()
    b, u = random.normal(size=(states, inputs)), random.normal(size=(inputs, steps))
    x = np.zeros((states, steps + 1))
    for step in range(steps):
        x[:, step + 1] = a @ x[:, step] + b @ u[:, step]
    x += 0.01 * random.normal(size=x.shape)
    regressors, targets = np.vstack([x[:, :-1], u]).T, x[:, 1:].T

    def by_pydmd() -> Any:
        model = DMDc(svd_rank=-1, svd_rank_omega=-1).fit(x, u)
        return np.hstack([model.basis @ model.operator.as_numpy_array @ model.basis.T, model.B])

    solvers: dict[str, Callable[[], Any]] = {
        "PyDMD": by_pydmd,
        "NumPy lstsq": lambda: np.linalg.lstsq(regressors, targets)[0].T,
    }
    suite.compare(
        f"control/dmdc-{states}x{steps}",
        suite.rust_side("dmdc", states=x.tolist(), inputs=u.tolist()),
        {name: python_side(solver) for name, solver in solvers.items()},
        lambda ours, theirs: agree(np.hstack([ours["a"], ours["b"]]), theirs),
    )


def main() -> None:
    """Runs every case."""
    warnings.simplefilter("ignore")
    suite = Suite()
    for equation in ("care", "dare"):
        for states, inputs in RICCATI_SIZES:
            riccati(suite, equation, states, inputs)
    for size in DMDC_SIZES:
        dmdc(suite, *size)


if __name__ == "__main__":
    main()
