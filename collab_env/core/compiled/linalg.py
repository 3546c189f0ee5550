"""Small dense linear algebra, in place. At these sizes a call into LAPACK costs more than the arithmetic.

Rows shorter than a run are mostly worked one number at a time. A run would overlap the next row, and wait for it.
"""

import math
from typing import Any

import numpy as np

from collab_env.core.compiled.jit import rule, slow_rule
from collab_env.core.compiled.lanes import (
    LANES,
    count,
    first,
    greatest,
    inside,
    keep_loop,
    runs,
    sweep,
    total,
    where,
    wide_runs,
)
from collab_env.core.compiled.views import flat, reshaped

TIE = 1e-9


@rule
def highest(values: np.ndarray) -> float:
    most = -math.inf
    for run in runs(len(values)):
        most = max(most, where(inside(run), values[run], -math.inf))
    return greatest(most)


@rule
def first_best(scores: np.ndarray) -> int:
    """The lowest index whose score is within TIE of the highest."""
    floor, best = highest(scores) - TIE, len(scores)
    for run in runs(len(scores)):
        best = min(best, first(run, scores[run] >= floor, best))
    return best if best < len(scores) else 0


@rule
def dot(left: np.ndarray, right: np.ndarray) -> float:
    if len(left) < LANES:
        result = 0.0
        for i in range(len(left)):
            result += left[i] * right[i]
        return result
    products = 0.0
    for run in runs(len(left)):
        products += left[run] * right[run]
    return total(products)


@rule
def are_equal(left: np.ndarray, right: np.ndarray) -> bool:
    lefts, rights, differences = flat(left), flat(right), 0
    for run in runs(len(lefts)):
        differences += count(run, lefts[run] != rights[run])
    return differences == 0


@rule
def fill(out: np.ndarray, value: float) -> None:
    items = flat(out)
    for run in runs(len(items)):
        items[run] = value


@rule
def copy(source: np.ndarray, out: np.ndarray) -> None:
    given, items = flat(source), flat(out)
    for run in runs(len(items)):
        items[run] = given[run]


@rule
def add_scaled(out: np.ndarray, weight: float, source: np.ndarray) -> None:
    given, items = flat(source), flat(out)
    if len(items) < LANES:
        for i in range(len(items)):
            items[i] += weight * given[i]
    else:
        for run in runs(len(items)):
            items[run] += weight * given[run]


@rule
def add_outer(matrix: np.ndarray, weight: float, vector: np.ndarray) -> None:
    if len(vector) < LANES:
        for i in range(len(matrix)):
            add_scaled(matrix[i], weight * vector[i], vector)
    else:
        for run in runs(len(vector)):
            part = weight * vector[run]
            for i in range(len(matrix)):
                matrix[i][run] += vector[i] * part


@rule
def combined(weights: np.ndarray, matrix: np.ndarray, run: Any) -> Any:
    """A run of weights @ matrix, for as many weights as the matrix has rows."""
    result = 0.0
    for i in range(len(matrix)):
        result += weights[i] * matrix[i][run]
    return result


@rule
def _combine_run(run: Any, weights: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    out[run] = combined(weights, matrix, run)


@rule
def combine_rows(weights: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """out = weights @ matrix."""
    sweep(len(out), _combine_run, weights, matrix, out)


@rule
def norms(columns: np.ndarray, metric: np.ndarray, run: Any) -> Any:
    """√(xᵀ·metric·x) for a run of the columns x. It reads the metric's lower triangle, two rows at a time."""
    odd = len(columns) % 2
    half = odd * 0.5 * metric[0, 0] * columns[0][run] * columns[0][run]
    for i in range(odd, len(columns), 2):
        upper, lower, x, y = metric[i], metric[i + 1], columns[i][run], columns[i + 1][run]
        by_x, by_y = 0.5 * upper[i] * x, lower[i] * x + 0.5 * lower[i + 1] * y
        for j in range(i):
            earlier = columns[j][run]
            by_x, by_y = by_x + upper[j] * earlier, by_y + lower[j] * earlier
        half += by_x * x + by_y * y
    return math.sqrt(max(2 * half, 0.0))


@rule
def update_inverse(inverse: np.ndarray, weight: float, vector: np.ndarray, direction: np.ndarray) -> float:
    """Turn A⁻¹ into (A + weight·vvᵀ)⁻¹ and return the factor by which det A grows. `direction` becomes the old A⁻¹v."""
    combine_rows(vector, inverse, direction)
    growth = 1 + weight * max(dot(vector, direction), 0.0)
    add_outer(inverse, -weight / growth, direction)
    return growth


@slow_rule
def cholesky(matrix: np.ndarray, floor: float) -> None:
    """Overwrite the lower triangle with its factor, and the upper with that factor's transpose.

    No eigenvalue is below `floor`, so neither is a pivot.
    """
    size = len(matrix)
    for i in range(size):
        row, above = matrix[i, i:], reshaped(flat(matrix)[i:], i, size)
        for j in range(i, size):
            keep_loop()
            matrix[i, j] = matrix[j, i]
        for run in wide_runs(size - i):
            row[run] -= combined(matrix[i], above, run)
        row[0] = math.sqrt(max(row[0], floor))
        scale = 1 / row[0]
        for j in range(i + 1, size):
            keep_loop()
            matrix[i, j] = matrix[j, i] = matrix[i, j] * scale


@slow_rule
def solve_factored(factor: np.ndarray, vector: np.ndarray) -> None:
    """Overwrite `vector` with A⁻¹·vector, given A's Cholesky factor."""
    for i in range(len(vector)):
        vector[i] = (vector[i] - dot(factor[i, :i], vector)) / factor[i, i]
    for i in range(len(vector) - 1, -1, -1):
        vector[i] /= factor[i, i]
        add_scaled(vector[:i], -vector[i], factor[i])


@slow_rule
def invert_factored(factor: np.ndarray, out: np.ndarray) -> None:
    """`solve_factored` for every column of the identity at once."""
    size = len(out)
    fill(out, 0.0)
    for i in range(size):
        out[i, i] = 1.0
    for run in wide_runs(size):
        for i in range(size):
            out[i][run] = (out[i][run] - combined(factor[i], out[:i], run)) * (1 / factor[i, i])
        for i in range(size - 1, -1, -1):
            rest = out[i][run]
            for j in range(i + 1, size):
                rest -= factor[j, i] * out[j][run]
            out[i][run] = rest * (1 / factor[i, i])


@slow_rule
def invert(matrix: np.ndarray, out: np.ndarray) -> float:
    """Invert any square matrix by Gauss–Jordan elimination, destroying it. Returns its Frobenius condition number."""
    size, norm = len(matrix), dot(flat(matrix), flat(matrix))
    fill(out, 0.0)
    for i in range(size):
        out[i, i] = 1.0
    for column in range(size):
        pivot = column
        for i in range(column + 1, size):
            pivot = i if abs(matrix[i, column]) > abs(matrix[pivot, column]) else pivot
        if abs(matrix[pivot, column]) < 1e-100:
            return math.inf
        scale = 1 / matrix[pivot, column]
        for j in range(size):
            matrix[pivot, j], matrix[column, j] = matrix[column, j], matrix[pivot, j] * scale
            out[pivot, j], out[column, j] = out[column, j], out[pivot, j] * scale
        for i in range(size):
            if i != column:
                weight = -matrix[i, column]
                add_scaled(matrix[i], weight, matrix[column])
                add_scaled(out[i], weight, out[column])
    return math.sqrt(norm * dot(flat(out), flat(out)))
