"""One weighted ridge regression per arm, for the mediators that pool everyone's reports.

Arms are the last axis of every array, so that predicting for all of them is a few long loops.
"""

from typing import Any

import numpy as np

from collab_env.core.compiled.jit import rule
from collab_env.core.compiled.lanes import sweep
from collab_env.core.compiled.linalg import combined
from collab_env.core.compiled.views import Row
from collab_env.recommender.settings import RecommenderSettings


def empty_fits(settings: RecommenderSettings, ridge: float) -> dict[str, Any]:
    """The memory that these rules work on."""
    n_arms, dim = settings.n_arms, settings.dim
    triangle = np.eye(dim)[np.tril_indices(dim)]
    return {
        "inverses": triangle[:, None].repeat(n_arms, axis=1) / ridge,  # the lower triangle of V⁻¹, row by row
        "estimates": np.zeros((dim, n_arms)),  # V⁻¹B
        "predictions": np.zeros(n_arms),
        "variances": np.zeros(n_arms),  # αᵀV⁻¹α: a prediction's variance, in units of one report's
        "direction": np.zeros(dim),  # V⁻¹α
    }


@rule
def packed(row: int, column: int) -> int:
    return (row * (row + 1) >> 1) + column


@rule
def _predict_run(run: Any, memory: Row, features: np.ndarray) -> None:
    inverses, half = memory.inverses, 0.0
    for i in range(len(features)):
        row = 0.5 * features[i] * inverses[packed(i, i)][run]
        for j in range(i):
            row += features[j] * inverses[packed(i, j)][run]
        half += features[i] * row
    memory.predictions[run] = combined(features, memory.estimates, run)
    memory.variances[run] = max(2 * half, 0.0)


@rule
def predict_all(memory: Row, features: np.ndarray) -> None:
    """Fill in every arm's prediction and variance."""
    sweep(len(memory.variances), _predict_run, memory, features)


@rule
def predict(memory: Row, features: np.ndarray, arm: int) -> tuple[float, float]:
    """One arm's prediction and variance. It leaves the direction that `add_reports` needs."""
    inverses, estimates, direction = memory.inverses, memory.estimates, memory.direction
    prediction = variance = 0.0
    for i in range(len(features)):
        total = inverses[packed(i, i), arm] * features[i]
        for j in range(i):
            total += inverses[packed(i, j), arm] * features[j]
            direction[j] += inverses[packed(i, j), arm] * features[i]
        direction[i] = total
    for i in range(len(features)):
        prediction += estimates[i, arm] * features[i]
        variance += direction[i] * features[i]
    return prediction, max(variance, 0.0)


@rule
def add_reports(memory: Row, arm: int, weight: float, surprise: float, variance: float) -> None:
    """Add weight·ααᵀ to V, for the α last given to `predict`. `surprise` is the rewards' sum less weight·prediction."""
    inverses, estimates, direction = memory.inverses, memory.estimates, memory.direction
    shrink = 1 / (1 + weight * variance)
    for i in range(len(direction)):
        estimates[i, arm] += shrink * surprise * direction[i]
        for j in range(i + 1):
            inverses[packed(i, j), arm] -= shrink * weight * direction[i] * direction[j]
