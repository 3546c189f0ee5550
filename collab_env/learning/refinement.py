"""Finishing a scripted strategy that a search has found."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from collab_env.core.game import Game
from collab_env.core.policy import Strategy
from collab_env.core.problem import Problem

BestOf = Callable[[np.ndarray, float], int]  # the best of some starts, with a share of the work
Openings = Callable[[list[Strategy], int], np.ndarray]

NEGLIGIBLE = 0.02  # as a share of the gain
CAUTIONS = ("after_pulls", "after_rounds", "patient_report", "mimic", "loyalty")  # they guard against rare fines
TIMED = ("after_pulls", "bonus")  # the knobs that `timed` turns, which not every game has
OPENING = 8  # an episode's opening is its first eighth
RUNG = 1.06  # the ratio between neighbouring starts
INSURANCE = 0.25  # the share of its apparent gain that a strategy may give up for a safer start


def pruned(strategy: Strategy, honest: Strategy, gains_of: Callable[[Strategy], np.ndarray]) -> Strategy:
    """Without the parameters that clearly add nothing. They drift in a search, and would mislead whoever reads it."""
    gains = full = gains_of(strategy)
    for name in reversed(strategy.changes()):
        simpler = strategy.replace(**{name: getattr(honest, name)})
        without = gains_of(simpler)
        if name in CAUTIONS:  # that a few worlds did well without one proves nothing, unless it never acted in them
            is_idle = np.array_equal(without, gains)
        else:
            loss = full - without
            is_idle = loss.mean() + loss.std(ddof=1) / math.sqrt(len(loss)) <= NEGLIGIBLE * abs(full.mean())
        if is_idle:
            strategy, gains = simpler, without
    return strategy


def risks_fines(problem: Problem) -> bool:
    return problem.objective == "gain" and problem.game.payment_range[1] > 0


def rough_start(best_of: BestOf, horizon: int) -> int:
    """How many honest pulls to make first, to within a factor of two."""
    return best_of(2 ** np.arange(max(2, horizon // OPENING).bit_length()) - 1, 0.2)


def safe_start(best_of: BestOf, rough: int) -> int:
    """One rung later than the best start. Few worlds favour too early a start, so the last search goes later."""

    def rungs(start: int, *numbers: int) -> np.ndarray:
        return np.unique(np.ceil(start * RUNG ** np.array(numbers))).astype(int)

    start = best_of(rungs(rough, *range(-12, 1, 2)), 0.1)
    return int(rungs(best_of(rungs(start, 0, 1, 2, 4, 8), 0.7), 1)[0])


def timed(
    found: Any, game: Game, openings: Openings, gains_of: Callable[[Strategy], np.ndarray], episodes: int
) -> Strategy:
    """Line searches on the bonus and on when to start, which play about so many openings.

    `openings(strategies, count)` gives each strategy's objective in the opening of each of `count` worlds.
    """
    waiting = {"after_rounds": 0, "patient_report": True}
    strategy = found.replace(**{name: value for name, value in waiting.items() if name in found.knob_names})

    def best(name: str, values: np.ndarray, share: float) -> Any:
        candidates = [strategy.replace(**{name: value}) for value in values.tolist()]
        return values[openings(candidates, max(2, int(share * episodes / len(values)))).mean(axis=1).argmax()].item()

    best_start = partial(best, "after_pulls")
    strategy = strategy.replace(after_pulls=rough_start(best_start, game.settings.horizon))
    bonuses = np.unique((strategy.bonus * np.array([0, 0.25, 0.5, 1, 2])).round(3))
    strategy = strategy.replace(bonus=best("bonus", bonuses, 0.05))
    strategy = strategy.replace(after_pulls=safe_start(best_start, strategy.after_pulls))
    # An opening says nothing of the rest of the episode, so that part comes from the few whole ones.
    now, before = gains_of(strategy).mean(), gains_of(found).mean()
    fines_missed = max(-np.diff(openings([strategy, found], max(2, episodes // 8)).mean(axis=1))[0], 0)
    return strategy if now + fines_missed >= before - INSURANCE * abs(before) else found
