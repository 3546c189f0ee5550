"""Ridge regressions for a batch of learners, kept up from pull to pull, and the arms that they favour."""

import math
from typing import Any

import numpy as np

from collab_env.core.block import Index
from collab_env.core.compiled.jit import kernel, rule
from collab_env.core.compiled.lanes import count, padded, runs, sweep, total, which
from collab_env.core.compiled.linalg import TIE, add_scaled, cholesky, combined, copy, dot, fill, first_best
from collab_env.linear import equations

BOUND_GROWTH = 1.5  # the bound on widths is tightened whenever the choices made have grown by this factor
SINGLE_WIDTH_COST = 8  # of one arm's width on its own, against its share of working out all arms' at once
OURS: Any = "C", "W"  # contiguous and writable, so that each kernel is compiled only once


class Ridges:
    """One regression in each numbered row. It keeps W = L⁻¹, where V = λI + Σxxᵀ = LLᵀ, so that V⁻¹ = WᵀW."""

    def __init__(self, n_rows: int, dim: int, ridge: float) -> None:
        self._ridge, self._roots = float(ridge), np.empty((n_rows, dim, padded(dim)))
        self.information = np.empty(n_rows)  # log det V − d·log λ
        self._stretch = np.empty(n_rows)  # no ‖Wx‖/‖x‖ exceeds it. V only grows, so it stays true
        self._choices, self._tighten_at = np.empty((2, n_rows))
        self.reset(slice(None))

    def reset(self, rows: Index) -> None:
        self._roots[rows] = np.eye(*self._roots.shape[1:]) / math.sqrt(self._ridge)
        self._stretch[rows], self._tighten_at[rows] = 1 / math.sqrt(self._ridge), 2 * self._roots.shape[1]
        self.information[rows] = self._choices[rows] = 0

    def refit(self, rows: np.ndarray, design: np.ndarray) -> None:
        """Start again from Σxxᵀ (n, d, d), which must include the pulls counted since `reset`."""
        _refit(self._roots, self.information, rows, np.array(design, float, order="C"), self._ridge)

    def update(
        self, rows: np.ndarray, pulled: np.ndarray, results: np.ndarray, jitter: np.ndarray | None = None
    ) -> np.ndarray:
        """Count the arms `pulled` (n, d), of which zeros change nothing, and return V⁻¹B for B = `results`.

        Given `jitter` (n, d), an estimate moves by Wᵀ·jitter. So N(0, v²I) draws it from N(V⁻¹B, v²V⁻¹).
        """
        estimates, work = np.empty(results.shape), np.empty((2, self._roots.shape[2]))
        jitter = np.zeros(results.shape) if jitter is None else jitter
        _update(self._roots, self.information, rows, pulled, np.require(results, float, OURS), jitter, work, estimates)
        return estimates

    def radius(self, rows: np.ndarray, noise_var: float, pulls: int) -> np.ndarray:
        """OFUL's confidence radius at δ = 1/pulls², as LSHON has it."""
        return equations.confidence_radius(
            self.information[rows], equations.log_confidence(pulls), math.sqrt(noise_var), self._ridge
        )

    def best_arms(
        self, rows: np.ndarray, arms: np.ndarray, estimates: np.ndarray, radius: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Maximise ⟨x, estimate⟩ + radius·‖x‖ in the V⁻¹ norm. Consecutive rows may share one entry of `arms`."""
        columns, (n_arms, dim) = np.require(arms.swapaxes(1, 2), float, OURS), arms.shape[1:]
        chosen, radii = np.empty(len(rows), np.int64), np.full(len(rows), radius, float)
        if np.count_nonzero(radii):
            self._tighten(rows)
        work = np.empty((len(rows) // len(arms), n_arms)), np.empty((2, n_arms)), np.zeros(padded(dim))
        _choose(self._roots, self._stretch, rows, columns, estimates, radii, *work, chosen)
        return chosen

    def _tighten(self, rows: np.ndarray) -> None:
        self._choices[rows] = choices = self._choices[rows] + 1
        if (due := rows[choices >= self._tighten_at[rows]]).size:
            roots = self._roots[due]
            self._stretch[due] = np.sqrt(np.linalg.eigvalsh(roots @ roots.swapaxes(1, 2))[:, -1]) * (1 + 1e-9)
            self._tighten_at[due] *= BOUND_GROWTH


@kernel
def _refit(roots: np.ndarray, information: np.ndarray, rows: np.ndarray, designs: np.ndarray, ridge: float) -> None:
    for number in range(len(rows)):
        factor, root = designs[number], roots[rows[number]]
        for i in range(len(factor)):
            factor[i, i] += ridge
        cholesky(factor, ridge)
        information[rows[number]] = max(equations.information(factor, ridge), 0.0)
        fill(root, 0.0)
        for i in range(len(factor)):
            root[i, i] = 1 / factor[i, i]
            for j in range(i):
                add_scaled(root[i], -factor[i, j] / factor[i, i], root[j])


@kernel
def _update(
    roots: np.ndarray,
    information: np.ndarray,
    rows: np.ndarray,
    pulled: np.ndarray,
    results: np.ndarray,
    jitter: np.ndarray,
    work: np.ndarray,
    estimates: np.ndarray,
) -> None:
    """V + xxᵀ = L(I + ppᵀ)Lᵀ for p = Wx, and the factor of I + ppᵀ has an inverse in closed form, row by row."""
    above, estimate = work[0], work[1]  # the first is Σ pᵢ·Wᵢ over the rows so far
    for number in range(len(rows)):
        root, x, b = roots[rows[number]], pulled[number], results[number]
        growth, above_b = 1.0, 0.0
        fill(work, 0.0)
        for i in range(len(root)):
            line, by_x, by_b = root[i], 0.0, 0.0
            for run in runs(i + 1):
                by_x, by_b = by_x + line[run] * x[run], by_b + line[run] * b[run]
            p, line_b = total(by_x), total(by_b)
            shrink, overlap = math.sqrt(growth / (growth + p * p)), p / growth
            weight = shrink * (line_b - overlap * above_b) + jitter[number, i]
            growth, above_b = growth + p * p, above_b + p * line_b
            for run in runs(i + 1):
                old, before = line[run], above[run]
                line[run] = new = shrink * (old - overlap * before)
                above[run] = before + p * old
                estimate[run] += weight * new
        copy(estimate, estimates[number])
        information[rows[number]] += math.log(growth)


@kernel
def _choose(
    roots: np.ndarray,
    stretch: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    estimates: np.ndarray,
    radii: np.ndarray,
    values: np.ndarray,
    work: np.ndarray,
    arm: np.ndarray,
    out: np.ndarray,
) -> None:
    for world in range(len(columns)):
        first = world * len(values)
        sweep(values.shape[1], _value_arms, columns[world], estimates[first:], values, work[0])
        for agent in range(len(values)):
            row, radius = rows[first + agent], radii[first + agent]
            if radius != 0:
                _add_bonuses(values[agent], radius, roots[row], stretch[row], columns[world], work, arm)
            out[first + agent] = first_best(values[agent])


@rule
def _value_arms(run: Any, arms: np.ndarray, estimates: np.ndarray, values: np.ndarray, lengths: np.ndarray) -> None:
    """Every agent takes a run of arms in turn, while it is still in the cache."""
    square = 0.0
    for i in range(len(arms)):
        square += arms[i][run] * arms[i][run]
    lengths[run] = math.sqrt(square)
    for agent in range(len(values)):
        values[agent][run] = combined(estimates[agent], arms, run)


@rule
def _add_bonuses(
    values: np.ndarray,
    radius: float,
    root: np.ndarray,
    stretch: float,
    arms: np.ndarray,
    work: np.ndarray,
    arm: np.ndarray,
) -> None:
    """Add radius·‖Wx‖ to each arm's value. A width costs d², so an arm that cannot win may go without."""
    lengths, hopes = work[0], work[1]
    for run in runs(len(values)):
        hopes[run] = equations.upper_bound(values[run], radius, stretch * lengths[run])
    leader = first_best(hopes)
    lead = equations.upper_bound(values[leader], radius, _width(root, arms, leader, arm))
    floor, rivals = lead - 2 * TIE, -1
    for run in runs(len(values)):
        rivals += count(run, hopes[run] >= floor)
    if rivals * SINGLE_WIDTH_COST > len(values):
        sweep(len(values), _add_every_bonus, values, radius, root, arms)
        return
    for run in runs(len(values)):
        for k in which(run, hopes[run] >= floor):
            if k != leader:
                values[k] = equations.upper_bound(values[k], radius, _width(root, arms, k, arm))
                floor = max(floor, values[k] - 2 * TIE)
    values[leader] = lead


@rule
def _add_every_bonus(run: Any, values: np.ndarray, radius: float, root: np.ndarray, arms: np.ndarray) -> None:
    """Two rows of W are taken at a time, which halves the loads of the arms."""
    odd = len(root) % 2
    alone = odd * root[0, 0] * arms[0][run]
    square = alone * alone
    for i in range(odd, len(root), 2):
        upper, lower = 0.0, root[i + 1, i + 1] * arms[i + 1][run]
        for j in range(i + 1):
            part = arms[j][run]
            upper, lower = upper + root[i, j] * part, lower + root[i + 1, j] * part
        square += upper * upper + lower * lower
    values[run] = equations.upper_bound(values[run], radius, math.sqrt(square))


@rule
def _width(root: np.ndarray, arms: np.ndarray, number: int, arm: np.ndarray) -> float:
    for i in range(len(root)):
        arm[i] = arms[i, number]
    square = 0.0
    for i in range(len(root)):
        square += dot(root[i, : i + 1], arm) ** 2
    return math.sqrt(square)
