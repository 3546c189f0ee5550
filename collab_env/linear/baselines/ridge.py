"""Ridge regressions for a batch of learners, kept up from pull to pull, and the arms that they favour."""

import math

import numpy as np

from collab_env.core.block import Index
from collab_env.core.compiled.jit import kernel, rule
from collab_env.core.compiled.linalg import TIE, add_scaled, cholesky, combine_rows, dot, fill, first_best
from collab_env.linear import equations

FIRST_BOUND, BOUND_GROWTH = 8, 1.5  # after how many updates the bound on widths is tightened, and how that grows
SINGLE_WIDTH_COST = 8  # of one arm's width on its own, against its share of working out all arms' at once


class Ridges:
    """One regression in each numbered row. It keeps W = L⁻¹, where V = λI + Σxxᵀ = LLᵀ, so that V⁻¹ = WᵀW."""

    def __init__(self, n_rows: int, dim: int, ridge: float) -> None:
        self._ridge, self._roots = float(ridge), np.empty((n_rows, dim, dim))
        self.information = np.empty(n_rows)  # log det V − d·log λ
        self._stretch = np.empty(n_rows)  # no ‖Wx‖/‖x‖ exceeds it. V only grows, so it stays true
        self._updates, self._tighten_at = np.empty((2, n_rows))
        self.reset(slice(None))

    def reset(self, rows: Index) -> None:
        self._roots[rows] = np.eye(self._roots.shape[1]) / math.sqrt(self._ridge)
        self._stretch[rows], self._tighten_at[rows] = 1 / math.sqrt(self._ridge), FIRST_BOUND
        self.information[rows] = self._updates[rows] = 0

    def refit(self, rows: np.ndarray, design: np.ndarray) -> None:
        """Start again from Σxxᵀ (n, d, d), which must include the pulls counted since `reset`."""
        _refit(self._roots, self.information, rows, np.array(design, float, order="C"), self._ridge)

    def update(
        self, rows: np.ndarray, pulled: np.ndarray, results: np.ndarray, jitter: np.ndarray | None = None
    ) -> np.ndarray:
        """Count the arms `pulled` (n, d), of which zeros change nothing, and return V⁻¹B for B = `results`.

        Given `jitter` (n, d), an estimate moves by Wᵀ·jitter. So N(0, v²I) draws it from N(V⁻¹B, v²V⁻¹).
        """
        estimates, work = np.zeros(results.shape), np.empty(results.shape[1])
        jitter = np.zeros(results.shape) if jitter is None else jitter
        _update(self._roots, self.information, rows, pulled, np.array(results, order="C"), jitter, work, estimates)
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
        columns = np.require(arms.swapaxes(1, 2), float, ("C", "W"))
        scores = estimates.reshape(len(arms), -1, estimates.shape[1]) @ columns
        chosen, radii = np.empty(len(rows), np.int64), np.full(len(rows), radius, float)
        if np.count_nonzero(radii):
            self._tighten(rows)
        work = np.empty((3, arms.shape[1])), np.empty(arms.shape[2])
        _choose(self._roots, self._stretch, rows, columns, scores, radii, *work, chosen)
        return chosen

    def _tighten(self, rows: np.ndarray) -> None:
        self._updates[rows] = updates = self._updates[rows] + 1
        if (due := rows[updates >= self._tighten_at[rows]]).size:
            roots = self._roots[due]
            self._stretch[due] = np.sqrt(np.linalg.eigvalsh(roots.swapaxes(1, 2) @ roots)[:, -1]) * (1 + 1e-9)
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
    above: np.ndarray,
    estimates: np.ndarray,
) -> None:
    """V + xxᵀ = L(I + ppᵀ)Lᵀ for p = Wx, and the factor of I + ppᵀ has an inverse in closed form, row by row."""
    for number in range(len(rows)):
        root, growth = roots[rows[number]], 1.0
        fill(above, 0.0)  # Σ pᵢ·Wᵢ over the rows so far
        for i in range(len(root)):
            line = root[i]
            p = dot(line, pulled[number])
            shrink, overlap = math.sqrt(growth / (growth + p * p)), p / growth
            growth += p * p
            for j in range(len(line)):
                old = line[j]
                line[j] = shrink * (old - overlap * above[j])
                above[j] += p * old
        for i in range(len(root)):
            add_scaled(estimates[number], dot(root[i], results[number]) + jitter[number, i], root[i])
        information[rows[number]] += math.log(growth)


@kernel
def _choose(
    roots: np.ndarray,
    stretch: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    scores: np.ndarray,
    radii: np.ndarray,
    work: np.ndarray,
    arm: np.ndarray,
    out: np.ndarray,
) -> None:
    lengths, sharing = work[0], scores.shape[1]
    for world in range(len(columns)):
        is_measured = False
        for number in range(world * sharing, (world + 1) * sharing):
            values, row = scores[world, number - world * sharing], rows[number]
            if radii[number] != 0:
                if not is_measured:
                    fill(lengths, 0.0)
                    for i in range(columns.shape[1]):
                        _add_squares(lengths, columns[world, i])
                    for k in range(len(lengths)):
                        lengths[k] = math.sqrt(lengths[k])
                    is_measured = True
                _add_bonuses(values, radii[number], roots[row], stretch[row], columns[world], work, arm)
            out[number] = first_best(values)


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
    lengths, hopes, squares = work[0], work[1], work[2]
    for k in range(len(values)):
        hopes[k] = equations.upper_bound(values[k], radius, stretch * lengths[k])
    leader = first_best(hopes)
    lead = equations.upper_bound(values[leader], radius, _width(root, arms, leader, arm))
    floor, rivals = lead - 2 * TIE, 0
    for k in range(len(values)):
        rivals += hopes[k] >= floor
    if (rivals - 1) * SINGLE_WIDTH_COST > len(values):
        fill(squares, 0.0)
        for i in range(len(root)):
            combine_rows(root[i, : i + 1], arms, hopes)
            _add_squares(squares, hopes)
        for k in range(len(values)):
            values[k] = equations.upper_bound(values[k], radius, math.sqrt(squares[k]))
        return
    for k in range(len(values)):
        if hopes[k] >= floor and k != leader:
            values[k] = equations.upper_bound(values[k], radius, _width(root, arms, k, arm))
            floor = max(floor, values[k] - 2 * TIE)
    values[leader] = lead


@rule
def _width(root: np.ndarray, arms: np.ndarray, number: int, arm: np.ndarray) -> float:
    for i in range(len(arm)):
        arm[i] = arms[i, number]
    total = 0.0
    for i in range(len(arm)):
        total += dot(root[i], arm) ** 2
    return math.sqrt(total)


@rule
def _add_squares(out: np.ndarray, values: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] += values[k] * values[k]
