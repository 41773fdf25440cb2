"""cphy-irl against the same mathematics in NumPy and SLICOT, as no library offers it.

The peers find the weights alone: no uncertainties, free directions or checks of the data.
"""

from typing import Any

import numpy as np
import scipy.linalg
import slycot

from harness import Suite, python_side

ITERATIONS = 200
SMALL_ANGLE = np.radians(15)


def unpack(size: int, packed: Any) -> Any:
    """Symmetric matrices from their upper triangles, which lie along the last axis."""
    matrices, (i, j) = np.zeros((*packed.shape[:-1], size, size)), np.triu_indices(size)
    matrices[..., i, j] = matrices[..., j, i] = packed
    return matrices


def units(size: int) -> Any:
    return unpack(size, np.eye(size * (size + 1) // 2))


def lyapunov(a: Any, q: Any) -> Any:
    """Solves AᵀP + PA + Q = 0."""
    return slycot.sb03md57(a, C=-q)[2]


class Case:
    """Independent errors under the regulator of random weights, on a random system."""

    def __init__(self, states: int, inputs: int, samples: int) -> None:
        random = np.random.default_rng(states)
        self.n, self.m, self.name = states, inputs, f"{states}x{samples}"
        self.a = random.normal(size=(states, states)) / np.sqrt(states)
        self.b = random.normal(size=(states, inputs))
        root = random.normal(size=(2 * states, states))
        self.q, self.r = root.T @ root / states, 5 * np.eye(inputs)
        self.errors = random.normal(size=(states, samples))
        self.inputs = self.gain(self.q, self.r) @ self.errors
        self.rewards = self.reward_values()

    def gain(self, q: Any, r: Any) -> Any:
        return np.linalg.solve(
            r, self.b.T @ scipy.linalg.solve_continuous_are(self.a, self.b, q, r)
        )

    def reward_values(self) -> Any:
        of_errors = np.einsum("ik,ik->k", self.q @ self.errors, self.errors)
        return of_errors + np.einsum("ik,ik->k", self.r @ self.inputs, self.inputs)

    def fields(self) -> dict[str, Any]:
        return {
            "system": {"a": self.a.tolist(), "b": self.b.tolist()},
            "seen": {key: getattr(self, key).tolist() for key in ("errors", "inputs", "rewards")},
        }

    def gain_and_form(self) -> tuple[Any, Any]:
        """K of u = K e and M of ξ = eᵀ M e, by least squares."""
        i, j = np.triu_indices(self.n)
        products = self.errors[i] * self.errors[j] * np.where(i == j, 1, 2)[:, None]
        form = unpack(self.n, np.linalg.lstsq(products.T, self.rewards)[0])
        return np.linalg.lstsq(self.errors.T, self.inputs.T)[0].T, form

    def direct(self) -> Any:
        """With Q = M − KᵀRK, P solves a Lyapunov equation in M alone, and then BᵀP = RK."""
        k, form = self.gain_and_form()
        value = lyapunov(self.a - self.b @ k, form)
        responses = (units(self.m) @ k).reshape(-1, k.size)
        r = unpack(self.m, np.linalg.lstsq(responses.T, (self.b.T @ value).ravel())[0])
        return {"q": form - k.T @ r @ k, "r": r}

    def iterative(self, q: Any, r: Any) -> Any:
        """The paper's Algorithm 1."""
        observed, form = self.gain_and_form()
        k, basis = self.gain(q, r), units(self.m)
        observed_responses = observed.T @ basis @ observed
        for _ in range(ITERATIONS):
            error, previous = k - observed, k
            value = lyapunov(self.a - self.b @ k, q + k.T @ r @ k - error.T @ r @ error)
            k = np.linalg.solve(r, self.b.T @ value)
            drift = value @ self.a + self.a.T @ value
            responses = (k.T @ basis @ k + observed_responses).reshape(len(basis), -1)
            r = unpack(self.m, np.linalg.lstsq(responses.T, (form + drift).ravel())[0])
            q = (k.T @ r @ k - drift + form - observed.T @ r @ observed) / 2
            assert np.linalg.norm(k - previous, 2) > 1e-10
        return {"q": q, "r": r}

    def score(self) -> Any:
        tilts = np.abs(self.inputs[:2]).max(axis=0)
        total = np.vdot(self.q, self.errors @ self.errors.T)
        total += np.vdot(self.r, self.inputs @ self.inputs.T)
        large = np.count_nonzero(tilts > SMALL_ANGLE) / tilts.size
        return {
            "mean_reward": total / tilts.size,
            "peak_tilt": tilts.max(),
            "large_angle_share": large,
        }


def agree(ours: Any, theirs: Any) -> None:
    for name, value in theirs.items():
        np.testing.assert_allclose(ours[name], value, rtol=1e-7, atol=1e-7)


def direct(suite: Suite, case: Case) -> None:
    ours = suite.rust_side("direct", **case.fields())
    suite.compare(f"reward/direct-{case.name}", ours, {"NumPy": python_side(case.direct)}, agree)


def iterative(suite: Suite, case: Case) -> None:
    q, r = 10 * np.eye(case.n), np.eye(case.m)
    initial = {"q": q.tolist(), "r": r.tolist()}
    ours = suite.rust_side("iterative", **case.fields(), initial=initial, iterations=ITERATIONS)
    peers = {"NumPy and SLICOT": python_side(lambda: case.iterative(q, r))}
    suite.compare(f"reward/iterative-{case.name}", ours, peers, agree)


def score(suite: Suite, case: Case) -> None:
    weights = {"q": case.q.tolist(), "r": case.r.tolist()}
    ours = suite.rust_side("score", weights=weights, seen=case.fields()["seen"])
    suite.compare(f"reward/score-{case.name}", ours, {"NumPy": python_side(case.score)}, agree)


def report(suite: Suite) -> None:
    """A telemetry run, each of whose axes is a double integrator with weights in closed form."""
    table = np.genfromtxt(suite.data / "telemetry/periodic_05.csv", delimiter=",", names=True)
    columns = {name: np.ascontiguousarray(table[name]) for name in table.dtype.names or ()}
    axes = [("x", "pitch", -9.81), ("y", "roll", 9.81), ("z", "thrust", 1 / 0.467)]

    def by_numpy() -> Any:
        ratios, reward = [], 0.0
        for axis, driver, push in axes:
            errors = np.array([columns[f"ref_{n}"] - columns[n] for n in (axis, f"v{axis}")])
            inputs = columns[driver]
            reward += errors[0] @ errors[0] + 5 * (errors[1] @ errors[1] + inputs @ inputs)
            errors -= errors.mean(axis=1, keepdims=True)
            stiffness, damping = np.linalg.lstsq(errors.T, inputs - inputs.mean())[0]
            ratios.append(np.array([damping**2 - 2 * stiffness / push, 1]) / stiffness**2)
        return ratios, reward / len(table)

    def check(ours: Any, theirs: Any) -> None:
        ratios = [
            [axis["weights"][name] for name in ("velocity", "input")] for axis in ours["axes"]
        ]
        np.testing.assert_allclose(ratios, theirs[0], rtol=1e-6)
        np.testing.assert_allclose(ours["score"]["mean_reward"], theirs[1])

    ours = suite.rust_side("report", columns={name: c.tolist() for name, c in columns.items()})
    suite.compare(f"reward/report-{len(table)}", ours, {"NumPy": python_side(by_numpy)}, check)


def main() -> None:
    suite = Suite()
    for size in [(6, 3, 301), (6, 3, 9001), (6, 3, 90_001), (13, 4, 9001)]:
        direct(suite, Case(*size))
    for size in [(6, 3, 301), (13, 4, 1001)]:
        iterative(suite, Case(*size))
    for samples in (301, 90_001):
        score(suite, Case(6, 3, samples))
    report(suite)


if __name__ == "__main__":
    main()
