"""Checks on actions, whoever chose them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from collab_env.core.block import every
from collab_env.core.compiled.control import REPORT_LIMIT
from collab_env.errors import InputError

MAPPINGS = dict, Mapping  # the first is much quicker to recognise


def split_action(action: Any, who: str) -> tuple[Any, Any]:
    """The arm and the report, which is None if it was left out."""
    if not isinstance(action, MAPPINGS) or "arm" not in action or len(action) > 1 + ("report" in action):
        given = f"one with the keys {list(action)}" if isinstance(action, Mapping) else f"{action!r:.60}"
        raise InputError(f'The action of {who} must be a dict with "arm" and "report", not {given}.')
    return action["arm"], action.get("report")


def checked_arms(arms: Any, shape: tuple[int, ...], n_arms: int, who: str) -> np.ndarray:
    values = numbers(arms, shape, f"The arm of {who}")
    if values.dtype.kind not in "iu":
        raise InputError(f"The arm of {who} must be an integer, not {arms!r:.60}.")
    if not every(values.astype(np.uint64) < n_arms):  # a negative number wraps round
        worst = values.min() if values.min() < 0 else values.max()
        raise InputError(f"The arm of {who} is {worst}, outside the range 0 to {n_arms - 1}.")
    return values


def checked_reports(reports: Any, shape: tuple[int, ...], who: str) -> np.ndarray:
    values = numbers(reports, shape, f"The report of {who}").astype(np.float64, copy=False)
    if not every(abs(values) <= REPORT_LIMIT):
        if not np.isfinite(values).all():
            raise InputError(f"The report of {who} holds NaN or infinity.")
        raise InputError(
            f"The report of {who} holds {abs(values).max():g} in size, past the limit of {REPORT_LIMIT:g}."
        )
    return values


def numbers(given: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    try:
        values = np.asarray(given)
    except ValueError:
        values = np.asarray(None)
    if values.dtype.kind not in "biuf":
        raise InputError(f"{what} must be numeric, not {given!r:.60}.")
    if values.shape != shape:
        raise InputError(f"{what} has the shape {values.shape}, but it must be {shape or 'a single number'}.")
    return values
