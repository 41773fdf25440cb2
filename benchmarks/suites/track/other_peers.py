"""FilterPy's IMM, and GOSPA by SciPy's assignment solvers."""

from typing import Any

import numpy as np
from filterpy.kalman import IMMEstimator, KalmanFilter
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

CUTOFF_M = 30.0


def imm_settings(modes: int) -> dict[str, Any]:
    """Constant velocity at several levels of noise, since FilterPy's modes must be of one size."""
    return {
        "modes": [{"constant_velocity": {"density": [0.01 * 3**k] * 3}} for k in range(modes)],
        "start_probabilities": [1 / modes] * modes,
        "switching": {"per_step": (0.9 * np.eye(modes) + 0.1 / modes).tolist()},
    }


def imm(settings: dict[str, Any], positions: list[list[float]]) -> tuple[Any, Any]:
    """The last mean and covariance."""
    filters = []
    for mode in settings["modes"]:
        own = KalmanFilter(6, 3)
        own.x, own.P = np.zeros(6), 500**2 * np.eye(6)
        own.F, own.H, own.R = np.eye(6) + np.eye(6, k=3), np.eye(3, 6), np.diag([9.0, 9.0, 25.0])
        own.Q = np.kron([[1 / 3, 1 / 2], [1 / 2, 1]], np.diag(mode["constant_velocity"]["density"]))
        filters.append(own)
    switching = np.array(settings["switching"]["per_step"])
    estimator = IMMEstimator(filters, np.array(settings["start_probabilities"]), switching)
    for position in positions:
        estimator.predict()
        estimator.update(np.array(position))
    return estimator.x, estimator.P


def gospa(truth: Any, estimates: Any) -> float:
    """GOSPA of order 2 with alpha = 2."""
    costs = np.minimum(cdist(truth, estimates, "sqeuclidean"), CUTOFF_M**2)
    unpaired = abs(len(truth) - len(estimates))
    return float(np.sqrt(costs[linear_sum_assignment(costs)].sum() + unpaired * CUTOFF_M**2 / 2))


def sparse_gospa(truth: Any, estimates: Any) -> float:
    """The same from the near pairs alone. Each estimate has a column of its own for a miss."""
    near = KDTree(estimates).sparse_distance_matrix(KDTree(truth), CUTOFF_M, output_type="ndarray")
    own = np.arange(len(estimates))
    places = np.r_[near["i"], own], np.r_[near["j"], len(truth) + own]
    costs = csr_array((np.r_[near["v"] ** 2, np.full(len(own), CUTOFF_M**2)], places))
    total = costs[min_weight_full_bipartite_matching(costs)].sum()
    return float(np.sqrt(total + (len(truth) - len(estimates)) * CUTOFF_M**2 / 2))
