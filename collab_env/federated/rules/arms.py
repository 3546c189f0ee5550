"""Scoring one agent's arms. Rows are padded, and what lies in the padding is never read."""

from typing import Any

import numpy as np

from collab_env.core.compiled.jit import rule
from collab_env.core.compiled.lanes import runs, sweep
from collab_env.core.compiled.linalg import first_best, norms
from collab_env.federated.state import FederatedState
from collab_env.linear.equations import upper_bound


@rule
def _measure_run(run: Any, items: np.ndarray, metric: np.ndarray, out: np.ndarray) -> None:
    out[run] = norms(items, metric, run)


@rule
def measure_widths(items: np.ndarray, metric: np.ndarray, out: np.ndarray) -> None:
    """‖x‖ in the metric's norm, for every column x."""
    sweep(len(out), _measure_run, items, metric, out)


@rule
def best_arm(view: FederatedState, agent: int, radius: float) -> int:
    """The arm that maximises ⟨x, V⁻¹B⟩ + radius·‖x‖ in the V⁻¹ norm."""
    values, widths, scores = view.values[agent], view.widths[agent], view.scores
    for run in runs(len(scores)):
        scores[run] = upper_bound(values[run], radius, widths[run])
    return first_best(scores[: view.n_arms])
