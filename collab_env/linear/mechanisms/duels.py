"""Zero-sum wagers between pairs of agents on whose report better predicts everyone else's fresh data."""

from typing import NamedTuple

import numpy as np

MIN_AGENTS = 3  # two to duel and one to referee
MAX_DISTANCE = 4  # an agent duels this many neighbours on each side of a ring, which keeps the cost near linear in M
MAX_DISAGREEMENT = 2.0  # between the two middle referees, in standard deviations
MIN_SHARE = 1e-10  # a direction with less of the information than this was not pulled in this round


class Forecasts(NamedTuple):
    """A round in coordinates where an honest forecast's errors are independent and standard normal.

    The mean of the others' `targets`, less an agent's `forecasts`, is the error with which the posterior mean that its
    report implies predicts the others' mean ΔB. That error is split so that each part holds one agent's data alone.
    """

    directions: np.ndarray  # (n, d, d) one per column
    forecasts: np.ndarray  # (n, M, d)
    targets: np.ndarray  # (n, M, d)


def diagonalise(precision: np.ndarray, round_design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, d, d) directions, one per column, that turn `precision` into I and ΔV into a diagonal of (n, 1, d) shares."""
    root = np.linalg.inv(np.linalg.cholesky(precision)).swapaxes(1, 2)
    shares, rotation = np.linalg.eigh(root.swapaxes(1, 2) @ round_design @ root)
    return root @ rotation, shares[:, None]


def whiten(
    precision: np.ndarray, round_design: np.ndarray, past: np.ndarray, fresh: np.ndarray, noise_var: float
) -> Forecasts:
    """`precision` is σ² over an obedient agent's posterior variance; `past` and `fresh` are each agent's B and ΔB."""
    others = past.shape[1] - 1
    directions, shares = diagonalise(precision, round_design)
    scale = np.where(shares > MIN_SHARE, noise_var * shares * (shares + 1 / others), np.inf) ** -0.5
    past, fresh = past @ directions, fresh @ directions
    return Forecasts(directions, scale * shares * (past + fresh), scale * (fresh - others * shares * past))


def duel_losses(forecasts: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(n, M, d) each agent's log loss less its opponent's, averaged over its duels. It sums to zero over agents."""
    n_agents = forecasts.shape[1]
    order = np.argsort(targets, axis=1)
    ranked, ranks = np.take_along_axis(targets, order, axis=1), np.argsort(order, axis=1)
    # An honest target has variance at most M − 1.
    tolerance = MAX_DISAGREEMENT * np.sqrt(2 * (n_agents - 1))
    distances = range(1, min(n_agents // 2, MAX_DISTANCE) + 1)
    losses, n_duels = np.zeros_like(forecasts), 0
    for distance in distances:
        low, high = _middle_referees(ranked, ranks, np.roll(ranks, -distance, axis=1))
        opponents = np.roll(forecasts, -distance, axis=1)
        # ½(forecast − median)² − ½(opponent − median)², factored so that large terms never cancel
        lost = (forecasts - opponents) * (forecasts + opponents - low - high) / 2 * (high - low <= tolerance)
        losses += lost
        n_duels += 1
        if 2 * distance != n_agents:  # or else the opponent's own row has already counted this duel
            losses -= np.roll(lost, distance, axis=1)
            n_duels += 1
    return losses / n_duels


def _middle_referees(ranked: np.ndarray, first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """The two middle values of `ranked` (the same one, if the count is odd) once two ranks are left out."""
    n_referees, lower, upper = ranked.shape[1] - 2, np.minimum(first, second), np.maximum(first, second)
    middles = ((n_referees - 1) // 2, n_referees // 2)
    return [np.take_along_axis(ranked, middle + (lower <= middle) + (upper <= middle + 1), 1) for middle in middles]
