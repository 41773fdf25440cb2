"""cphy-control against SLICOT, SciPy, python-control, PyDMD, NumPy and the multicalc crate."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import control
import numpy as np
import scipy.linalg
import slycot
from pydmd import DMDc

from harness import Side, Suite, python_side

Peers = dict[str, Callable[[], Any]]
Check = Callable[[Any, Any], None]

STEP_S = 0.02
# The states and inputs at which the worker has compiled multicalc, for each kind of work.
MULTICALC = {
    "dare": [(6, 3), (13, 5), (50, 12)],
    "stein": [(6, 3)],
    "discretise": [(6, 3)],
    "process_noise": [(6, 3)],
}


def agree(ours: Any, theirs: Any, tolerance: float = 1e-9) -> None:
    """Raises unless two matrices, or two systems as [A B], match to nine digits."""
    ours, theirs = (
        np.hstack([side["a"], side["b"]]) if isinstance(side, dict) else side
        for side in (ours, theirs)
    )
    error = np.linalg.norm(np.subtract(ours, theirs)) / np.linalg.norm(theirs)
    assert error < tolerance, error


def timed(peers: Peers) -> dict[str, Side]:
    return {name: python_side(work) for name, work in peers.items()}


class Problem:
    """A random system whose eigenvalues roughly fill the disc of `radius` about `centre`."""

    def __init__(self, states: int, inputs: int, radius: float = 1, centre: float = 0) -> None:
        random = np.random.default_rng(states)
        self.n, self.m = states, inputs
        # Row-major, so that Slycot copies them: it overwrites column-major arguments.
        self.a = radius * random.normal(size=(states, states)) / np.sqrt(states)
        self.a += centre * np.eye(states)
        self.b = random.normal(size=(states, inputs))
        self.q, self.r = np.eye(states), np.eye(inputs)

    def compare(
        self, suite: Suite, work: str, peers: Peers, check: Check = agree, variant: str = ""
    ) -> None:
        fields = {name: getattr(self, name).tolist() for name in "abqr"} | {"step_s": STEP_S}
        sides = timed(peers)
        if (self.n, self.m) in MULTICALC.get(work, []):
            sides["multicalc"] = suite.rust_side("multicalc", work=work, problem=fields)
        case = f"control/{work.replace('_', '-')}-{self.n}{variant}"
        suite.compare(case, suite.rust_side(work, **fields), sides, check)


def by_schur(a: Any, b: Any, q: Any, r: Any, domain: str) -> Any:
    """SLICOT's quickest Riccati solver, which also finds the poles."""
    g = slycot.sb02mt(*b.shape, b, r)[-1]
    return slycot.sb02md(len(a), a, g, q, domain, hinv="I")[0]


def riccati(suite: Suite, p: Problem, domain: str) -> None:
    solve = scipy.linalg.solve_continuous_are if domain == "C" else scipy.linalg.solve_discrete_are
    peers: Peers = {
        "SLICOT SB02MD": lambda: by_schur(p.a, p.b, p.q, p.r, domain),
        "SLICOT SB02OD": lambda: slycot.sb02od(p.n, p.m, p.a, p.b, p.q, p.r, domain)[0],
        "SciPy": lambda: solve(p.a, p.b, p.q, p.r),
    }
    p.compare(suite, "care" if domain == "C" else "dare", peers)


def lqr(suite: Suite, p: Problem) -> None:
    """The gain and the closed loop's poles."""
    peers: Peers = {
        "SLICOT SB02MD": lambda: np.linalg.solve(p.r, p.b.T @ by_schur(p.a, p.b, p.q, p.r, "C")),
        "python-control": lambda: control.lqr(p.a, p.b, p.q, p.r)[0],
    }
    p.compare(suite, "lqr", peers)


def lyapunov(suite: Suite, p: Problem, domain: str, variant: str = "") -> None:
    peers: Peers = {
        "SLICOT SB03MD": lambda: slycot.sb03md57(p.a, C=-p.q, dico=domain, trana="T")[2],
        "SciPy": (lambda: scipy.linalg.solve_continuous_lyapunov(p.a, -p.q))
        if domain == "C"
        else (lambda: scipy.linalg.solve_discrete_lyapunov(p.a, p.q)),
    }
    p.compare(suite, "lyapunov" if domain == "C" else "stein", peers, variant=variant)


def hold(a: Any, b: Any) -> Any:
    """[A B] of the zero-order hold."""
    joint = np.zeros((sum(b.shape),) * 2)
    joint[: len(a)] = np.hstack([a, b]) * STEP_S
    return scipy.linalg.expm(joint)[: len(a)]


def sampling(suite: Suite, p: Problem) -> None:
    def by_slicot() -> Any:
        transition, integral = slycot.mb05nd(p.a, STEP_S, 1e-15)
        return np.hstack([transition, integral @ p.b])

    def by_van_loan() -> Any:
        joint = np.zeros((2 * p.n, 2 * p.n))
        joint[: p.n, : p.n], joint[: p.n, p.n :], joint[p.n :, p.n :] = -p.a, p.q, p.a.T
        exponential = scipy.linalg.expm(joint * STEP_S)
        return exponential[p.n :, p.n :].T @ exponential[: p.n, p.n :]

    p.compare(suite, "discretise", {"SciPy": lambda: hold(p.a, p.b), "SLICOT MB05ND": by_slicot})
    p.compare(suite, "process_noise", {"SciPy": by_van_loan})


def analysis(suite: Suite, p: Problem) -> None:
    def same_poles(ours: Any, theirs: Any) -> None:
        agree(np.sort(np.array(ours) @ [1, 1j]), np.sort(theirs))

    p.compare(suite, "poles", {"NumPy": lambda: np.linalg.eigvals(p.a)}, same_poles)
    unreached: Peers = {"SLICOT AB01ND": lambda: p.n - slycot.ab01nd(p.n, p.m, p.a, p.b)[2]}
    p.compare(suite, "controllability", unreached, np.testing.assert_equal)


def simulate(a: Any, b: Any, c: Any, d: Any, inputs: Any, start: Any) -> Any:
    """SLICOT's simulation of a discrete system: the outputs, with a column for each step."""
    return slycot.tf01md(*b.shape, len(c), inputs.shape[1], a, b, c, d, inputs, start.copy())[1]


def follow(a: Any, b: Any, gain: Any, references: Any) -> Any:
    """The last state under u = K (reference − x), after finding every state and input."""
    n = len(a)
    outputs = np.vstack([np.eye(n), -gain]), np.vstack([np.zeros((n, n)), gain])
    return simulate(a - b @ gain, b @ gain, *outputs, references, np.zeros(n))[:n, -1]


def discrete_gain(a: Any, b: Any, q: Any, r: Any) -> Any:
    x = by_schur(a, b, q, r, "D")
    return np.linalg.solve(r + b.T @ x @ b, b.T @ x @ a)


def track(suite: Suite, p: Problem, steps: int) -> None:
    gain = discrete_gain(p.a, p.b, p.q, p.r)
    references = np.asfortranarray(np.random.default_rng(0).normal(size=(p.n, steps)))
    matrices = {"a": p.a, "b": p.b, "gain": gain, "references": references}

    def by_loop() -> Any:
        closed, states = p.a - p.b @ gain, references.T @ (p.b @ gain).T
        for step in range(1, steps - 1):
            states[step] += closed @ states[step - 1]
        _inputs = (references.T[1:] - states[:-1]) @ gain.T
        return states[-2]

    suite.compare(
        f"control/track-{p.n}x{steps}",
        suite.rust_side("track", **{name: value.tolist() for name, value in matrices.items()}),
        timed({"SLICOT TF01MD": lambda: follow(p.a, p.b, gain, references), "NumPy": by_loop}),
        agree,
    )


def hover() -> tuple[Any, Any]:
    a, b = np.eye(6, k=3), np.zeros((6, 3))
    b[3, 1], b[4, 0], b[5, 2] = -9.81, 9.81, 1 / 0.467
    return a, b


def fly(suite: Suite) -> None:
    """Three minutes of a manoeuvre. The peers interpolate the reference, which costs digits."""
    a, b = hover()
    gain = control.lqr(a, b, np.diag([1, 1, 1, 5, 5, 5]), 5 * np.eye(3))[0]
    closed, times = control.ss(a - b @ gain, b @ gain, np.eye(6), 0), np.arange(9001) * STEP_S
    start, rates = np.array([0, 0, 4.58127, 0, 0, 0]), np.array([[1 / 8], [1 / 4], [1 / 2]])

    def references() -> Any:
        sin, cos = np.sin(rates * times), np.cos(rates * times)
        return np.vstack([2 * sin[:2], 5 - cos[2], 2 * rates[:2] * cos[:2], sin[2] / 2])

    def by_slicot() -> Any:
        sampled, path = closed.sample(STEP_S, "foh"), references()
        offset = sampled.D @ path[:, 0]
        return simulate(sampled.A, sampled.B, sampled.C, sampled.D, path, start - offset)[:, -1]

    def by_control() -> Any:
        return control.forced_response(closed, times, references(), start).states[:, -1]

    suite.compare(
        "control/fly-9001",
        suite.rust_side("fly", gain=gain.tolist()),
        timed({"SLICOT TF01MD": by_slicot, "python-control": by_control}),
        partial(agree, tolerance=1e-5),
    )


class Recording:
    """A noisy run of a random stable system."""

    def __init__(self, states: int, inputs: int, steps: int, smooth: float = 0) -> None:
        random = np.random.default_rng(steps)
        a = random.normal(size=(states, states))
        a *= 0.95 / np.abs(np.linalg.eigvals(a)).max()
        b, u = random.normal(size=(states, inputs)), random.normal(size=(inputs, steps + 1))
        x = np.zeros((states, steps + 1))
        for step in range(steps):
            x[:, step + 1] = a @ x[:, step] + b @ u[:, step]
            u[:, step + 1] += smooth * u[:, step]
        self.x, self.u = x + 0.01 * random.normal(size=x.shape), u
        self.regressors, self.targets = np.vstack([self.x, u])[:, :-1].T, self.x[:, 1:].T

    def by_lstsq(self) -> Any:
        return np.linalg.lstsq(self.regressors, self.targets)[0].T

    def compare(self, suite: Suite, work: str, peers: Peers) -> None:
        case = f"control/{work.replace('_', '-')}-{len(self.x)}x{len(self.targets)}"
        ours = suite.rust_side(work, states=self.x.tolist(), inputs=self.u.tolist())
        suite.compare(case, ours, timed(peers), agree)


def dmdc(suite: Suite, run: Recording) -> None:
    def by_pydmd() -> Any:
        model = DMDc(svd_rank=-1, svd_rank_omega=-1).fit(run.x, run.u[:, :-1])
        return np.hstack([model.basis @ model.operator.as_numpy_array @ model.basis.T, model.B])

    run.compare(suite, "dmdc", {"PyDMD": by_pydmd, "NumPy lstsq": run.by_lstsq})


def online_dmdc(suite: Suite, run: Recording) -> None:
    """One sample at a time in constant memory, and then the model."""
    samples, size = np.hstack([run.regressors, run.targets]), run.regressors.shape[1]

    def by_sums() -> Any:
        sums = np.zeros((size, samples.shape[1]), order="F")
        for sample in samples:
            scipy.linalg.blas.dger(1, sample[:size], sample, a=sums, overwrite_a=True)
        return np.linalg.solve(sums[:, :size], sums[:, size:]).T

    run.compare(suite, "online_dmdc", {"BLAS running sums": by_sums})


def dmd_lqr(suite: Suite, run: Recording) -> None:
    """Fits, designs the regulator and follows the run."""
    q, r = np.diag([1, 1, 1, 1e-3, 1e-3, 1e-3]), 1e-3 * np.eye(len(run.u))

    def by_slicot() -> Any:
        a, b = map(np.ascontiguousarray, np.hsplit(run.by_lstsq(), [6]))
        return follow(a, b, discrete_gain(a, b, q, r), run.x)

    run.compare(suite, "dmd_lqr", {"NumPy and SLICOT": by_slicot})


def identify(suite: Suite, run: Recording) -> None:
    """Two-stage least squares on the two earlier samples, with a constant."""
    samples = np.vstack([run.x, run.u, np.ones(run.x.shape[1])]).T

    def by_numpy() -> Any:
        instruments = np.hstack([samples[:-3, :-1], samples[1:-2]])
        both = np.hstack([instruments, samples[2:-1], samples[3:, :6]])
        factor: Any = np.linalg.qr(both, mode="r")
        projected = factor[: instruments.shape[1], instruments.shape[1] :]
        return np.linalg.lstsq(projected[:, :-6], projected[:, -6:])[0].T[:, :-1]

    names = "x y z vx vy vz roll pitch thrust".split()
    columns = dict(zip(names, samples.T.tolist()), time=list(np.arange(len(samples)) * STEP_S))
    ours = suite.rust_side("identify", columns=columns)
    # cphy has a constant for each lag, and their rounding acts as one more instrument.
    check = partial(agree, tolerance=1e-3)
    suite.compare(f"control/identify-{len(samples)}", ours, timed({"NumPy": by_numpy}), check)


def main() -> None:
    """Runs every case."""
    warnings.simplefilter("ignore")
    suite = Suite()
    for domain in "CD":
        for size in [(6, 3), (13, 5), (50, 12), (200, 50)]:
            riccati(suite, Problem(*size), domain)
    for size in [(6, 3), (101, 17)]:
        lqr(suite, Problem(*size))
        lyapunov(suite, Problem(*size, centre=-1.3), "C")
        lyapunov(suite, Problem(*size, radius=0.8), "D")
        lyapunov(suite, Problem(*size, radius=0.8, centre=1.3), "C", "-unstable")
        sampling(suite, Problem(*size, radius=10))
        analysis(suite, Problem(*size))
    track(suite, Problem(6, 3), 1001)
    track(suite, Problem(51, 7), 5003)
    fly(suite)
    # The second is the size of a two-minute telemetry run.
    for shape in [(6, 4, 500), (6, 4, 6000), (50, 10, 5000)]:
        dmdc(suite, Recording(*shape))
    for shape in [(6, 4, 1001), (37, 5, 5003)]:
        online_dmdc(suite, Recording(*shape))
    dmd_lqr(suite, Recording(6, 4, 6000))
    for steps in (3000, 30_000):
        identify(suite, Recording(6, 3, steps, smooth=0.9))


if __name__ == "__main__":
    main()
