"""The compiled linear algebra against NumPy's, at every length around the width of a run."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from collab_env.core.compiled import linalg
from collab_env.core.compiled.draws import NOISE, fill_normal, normal
from collab_env.core.compiled.jit import OPTIONS
from collab_env.core.compiled.lanes import runs, wide_runs

SIZES = [*range(1, 19), 31, 32, 33, 64, 71]
compiled = numba.njit(**OPTIONS)


@compiled
def work(matrix, vector, factor, inverse, out, widths):
    linalg.copy(matrix, factor)
    linalg.cholesky(factor, 0.5)
    linalg.invert_factored(factor, inverse)
    linalg.combine_rows(vector, matrix, out)
    linalg.add_scaled(out, 2.0, vector)
    for run in wide_runs(len(widths)):
        widths[run] = linalg.norms(inverse, matrix, run)
    linalg.add_outer(matrix, 3.0, vector)
    return linalg.dot(vector, out), linalg.highest(vector), linalg.first_best(vector)


def check_against_numpy():
    random = np.random.default_rng(0)
    for size in SIZES:
        root = random.normal(size=(size, size))
        given, values = root @ root.T + np.eye(size), -1 - random.integers(5, size=size) / 4  # negative, with ties
        # A NaN after each array would spoil any result that read it, and must not be overwritten.
        fenced = [np.full(size**axes + 40, np.nan) for axes in (2, 1, 2, 2, 1, 1)]
        arrays = [each[:-40].reshape([size] * axes) for each, axes in zip(fenced, (2, 1, 2, 2, 1, 1), strict=True)]
        matrix, vector, factor, inverse, out, widths = arrays
        matrix[:], vector[:] = given, values
        assert work(*arrays) == pytest.approx((values @ out, values.max(), values.argmax()))
        np.testing.assert_allclose(np.tril(factor), np.linalg.cholesky(given), atol=1e-11)
        np.testing.assert_allclose(inverse, np.linalg.inv(given), atol=1e-11)
        np.testing.assert_allclose(out, values @ given + 2 * values, atol=1e-11)
        np.testing.assert_allclose(widths, np.sqrt(inverse.diagonal()))
        np.testing.assert_allclose(matrix, given + 3 * np.outer(values, values), atol=1e-11)
        assert all(np.isnan(each[-40:]).all() for each in fenced)


def test_it_agrees_with_numpy_and_stays_inside_its_arrays():
    check_against_numpy()


def test_it_does_so_too_on_a_processor_without_wide_vectors():
    code = "from tests.core.test_lanes import check_against_numpy; check_against_numpy()"
    settings = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2], env=settings, check=True)


def test_drawing_for_all_agents_at_once_changes_no_draw():
    @compiled
    def draw(agents, together, singly):
        fill_normal(5, NOISE, agents, 7, together)
        for i in range(len(agents)):
            singly[i] = normal(5, NOISE, agents[i], 7)

    together, singly = np.zeros((2, 5003))
    draw(np.random.default_rng(0).permutation(5003), together, singly)
    assert (together == singly).all()
    assert together.std() == pytest.approx(1, abs=0.05)


def test_a_read_only_array_cannot_be_written_through_a_run():
    @compiled
    def clear(values):
        for run in runs(len(values)):
            values[run] = 0.0

    values = np.ones(3)
    values.setflags(write=False)
    with pytest.raises(numba.TypingError):
        clear(values)
