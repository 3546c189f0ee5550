"""Scoring arms by public data."""

import math
from typing import Any

import numpy as np

from collab_env.core.compiled.jit import rule, slow_rule
from collab_env.core.compiled.lanes import WIDE, count, greatest, inside, runs, sweep, total, where, which, wide_runs
from collab_env.core.compiled.linalg import TIE, add_scaled, combine_rows, combined, first_best, norms
from collab_env.core.compiled.views import flat, reshaped
from collab_env.linear.equations import upper_bound
from collab_env.linear.state import LinearState

FEW = 3  # working out more widths than this, one by one, costs as much as a whole run of them


@rule
def arm_features(view: LinearState, arm: int, out: np.ndarray) -> None:
    context, items = view.context, view.items
    for i in range(len(context)):
        part = out[i * len(items) :]
        for j in range(len(items)):
            part[j] = context[i] * items[j, arm]


@rule
def arm_values(view: LinearState, vector: np.ndarray, out: np.ndarray) -> None:
    """⟨x, vector⟩ for every arm x."""
    combine_rows(view.context, reshaped(vector, len(view.context), len(view.item)), view.item)
    combine_rows(view.item, view.items, out)


@slow_rule
def fold_inverse(view: LinearState) -> None:
    """Work out the metric for the current context, and a bound on the root of its largest eigenvalue."""
    context, metric = view.context, view.metric
    rank, size, dim = len(context), len(metric), len(view.inverse)
    half = flat(view.factor)[: size * dim]  # V⁻¹ folded on the left only
    combine_rows(context, reshaped(view.inverse, rank, size * dim), half)
    for row in range(size):
        combine_rows(context, reshaped(half[row * dim :], rank, size), metric[row])
    widest_row, fourth_powers = 0.0, 0.0  # the last sums those of the eigenvalues
    for row in range(size):
        absolute = 0.0
        for run in runs(size):
            squared = combined(metric[row], metric, run)
            absolute += abs(squared)
            fourth_powers += squared * squared
        widest_row = max(widest_row, total(absolute))
    view.metric_bound = math.sqrt(math.sqrt(min(widest_row, math.sqrt(total(fourth_powers))))) * (1 + 1e-12)


@rule
def measure_items(view: LinearState) -> None:
    items = view.items
    for run in wide_runs(len(view.lengths)):
        squares = 0.0
        for j in range(len(items)):
            part = items[j][run]
            squares += part * part
        view.lengths[run] = math.sqrt(squares)


@rule
def bound_widths(view: LinearState) -> None:
    for run in runs(len(view.reach)):
        view.reach[run] = view.metric_bound * view.lengths[run]
        view.widths[run] = -1.0


@slow_rule
def width(view: LinearState, arm: int) -> float:
    """‖x‖ in the V⁻¹ norm."""
    if view.widths[arm] < 0:
        item, square = view.item, 0.0
        for j in range(len(item)):
            item[j] = view.items[j, arm]
        for run in wide_runs(len(item)):
            square += combined(item, view.metric, run) * item[run]
        view.widths[arm] = math.sqrt(max(total(square), 0.0))
    return view.widths[arm]


@rule
def widths(view: LinearState, run: Any, wanted: Any) -> Any:
    """The `width` of each wanted arm in a run."""
    missing = wanted & (view.widths[run] < 0)
    if count(run, missing) > FEW:
        view.widths[run] = measured = norms(view.items, view.metric, run)
        return measured
    for arm in which(run, missing):
        width(view, arm)
    return view.widths[run]


@rule
def _add_every_bonus(run: Any, view: LinearState, weight: float) -> None:
    known = view.widths[run]
    if count(run, known < 0):
        view.widths[run] = known = norms(view.items, view.metric, run)
    view.scores[run] = upper_bound(view.scores[run], weight, known)


@slow_rule
def best_arm(view: LinearState, estimate: np.ndarray, weight: float) -> int:
    """The arm that maximises ⟨x, estimate⟩ + weight·‖x‖ in the V⁻¹ norm."""
    scores, reach, optimism = view.scores, view.reach, max(weight, 0.0)
    arm_values(view, estimate, scores)
    if weight != 0 and len(scores) <= WIDE:
        sweep(len(scores), _add_every_bonus, view, weight)
    elif weight != 0:
        # A width costs d² operations, so it is worked out only for arms that could beat the likeliest winner.
        add_scaled(scores, optimism, reach)
        leader = first_best(scores)
        floor = upper_bound(scores[leader] - optimism * reach[leader], weight, width(view, leader)) - 2 * TIE
        for run in wide_runs(len(scores)):
            rivals = (scores[run] >= floor) & inside(run)
            if count(run, rivals):
                exact = upper_bound(scores[run] - optimism * reach[run], weight, widths(view, run, rivals))
                scores[run] = where(rivals, exact, scores[run])
                floor = max(floor, greatest(where(rivals, exact, -math.inf)) - 2 * TIE)
    return first_best(scores)
