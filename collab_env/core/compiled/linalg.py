"""Small dense linear algebra, in place. At these sizes a call into LAPACK costs more than the arithmetic."""

import math

import numpy as np

from collab_env.core.compiled.jit import reduction, rule, slow_rule
from collab_env.core.compiled.views import flat

TIE = 1e-9


@reduction
def highest(values: np.ndarray) -> float:
    most = values[0]
    for i in range(len(values)):
        most = values[i] if values[i] > most else most
    return most


@reduction
def lowest(values: np.ndarray) -> float:
    least = values[0]
    for i in range(len(values)):
        least = values[i] if values[i] < least else least
    return least


@rule
def first_best(scores: np.ndarray) -> int:
    """The lowest index whose score is within TIE of the highest."""
    floor = highest(scores) - TIE
    first = 0
    for i in range(len(scores) - 1, -1, -1):
        first = i if scores[i] >= floor else first
    return first


@rule
def dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@rule
def are_equal(left: np.ndarray, right: np.ndarray) -> bool:
    lefts, rights, differences = flat(left), flat(right), 0
    for i in range(len(lefts)):
        differences += lefts[i] != rights[i]
    return differences == 0


@rule
def fill(out: np.ndarray, value: float) -> None:
    items = flat(out)
    for i in range(len(items)):
        items[i] = value


@rule
def copy(source: np.ndarray, out: np.ndarray) -> None:
    given, items = flat(source), flat(out)
    for i in range(len(items)):
        items[i] = given[i]


@rule
def add_scaled(out: np.ndarray, weight: float, source: np.ndarray) -> None:
    given, items = flat(source), flat(out)
    for i in range(len(items)):
        items[i] += weight * given[i]


@rule
def add_outer(matrix: np.ndarray, weight: float, vector: np.ndarray) -> None:
    for i in range(len(vector)):
        add_scaled(matrix[i], weight * vector[i], vector)


@rule
def combine_rows(weights: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """out = weights @ matrix. Four rows are taken at a time, which saves most of the loads and stores of `out`."""
    for k in range(len(out)):
        out[k] = weights[0] * matrix[0, k]
    singly = 1 + (len(weights) - 1) % 4
    for i in range(1, singly):
        add_scaled(out, weights[i], matrix[i])
    for i in range(singly, len(weights), 4):
        a, b, c, d = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for k in range(len(out)):
            out[k] += a * matrix[i, k] + b * matrix[i + 1, k] + c * matrix[i + 2, k] + d * matrix[i + 3, k]


@rule
def update_inverse(inverse: np.ndarray, weight: float, vector: np.ndarray, direction: np.ndarray) -> float:
    """Turn A⁻¹ into (A + weight·vvᵀ)⁻¹ and return the factor by which det A grows. `direction` becomes the old A⁻¹v."""
    for i in range(len(vector)):
        direction[i] = dot(inverse[i], vector)
    growth = 1 + weight * max(dot(vector, direction), 0.0)
    add_outer(inverse, -weight / growth, direction)
    return growth


@slow_rule
def cholesky(matrix: np.ndarray, floor: float) -> None:
    """Overwrite the lower triangle with its factor. No eigenvalue is below `floor`, so neither is a pivot."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j] - dot(matrix[i, :j], matrix[j, :j])
            matrix[i, j] = math.sqrt(max(rest, floor)) if i == j else rest / matrix[j, j]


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
    fill(out, 0.0)
    for i in range(len(out)):
        out[i, i] = 1.0
        solve_factored(factor, out[i])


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
