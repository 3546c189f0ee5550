"""A payoff table that gains strategies, in which a few players may stand for many.

The reduction preserves deviations (Wiedenbeck and Wellman, 2012): the player whose payoff is wanted is one agent, and
each of the others stands for an equal part of the remaining agents.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from collab_env.core.game import Game
from collab_env.core.policy import Player
from collab_env.core.utility import TERMS
from collab_env.execution.costs import episode_cost
from collab_env.execution.episodes import Episodes
from collab_env.execution.runner import Runner
from collab_env.studies.audit.pairs import MOST_AT_ONCE
from collab_env.studies.payoffs.equilibria import SymmetricGame, chances, compositions
from collab_env.studies.payoffs.players import MAX_PROFILES
from collab_env.studies.payoffs.table import profile_request
from collab_env.studies.ranges import ROUNDING

FEWEST_EPISODES = 100  # of a profile. Players are reduced until the work buys so many
CORRECTIONS = 12  # the most mixtures that are tried in the real game, for one table


def profile_count(players: int, reduced: int, n_strategies: int) -> int:
    """With no reduction, one profile gives the payoff of every strategy in it."""
    if reduced == players:
        return math.comb(players + n_strategies - 1, players)
    return n_strategies * math.comb(reduced + n_strategies - 2, reduced - 1)


def most_players(players: int, n_strategies: int, affordable_profiles: float) -> int:
    most = min(MAX_PROFILES, affordable_profiles)
    return max(
        (count for count in range(3, players + 1) if profile_count(players, count, n_strategies) <= most), default=2
    )


def spread(counts: np.ndarray, agents: int) -> np.ndarray:
    """Whole numbers of agents in the rows' proportions. Columns of zeros at the end change nothing."""
    edges = (2 * counts.cumsum(axis=1) * agents + counts[0].sum()) // (2 * counts[0].sum())
    return np.diff(edges, axis=1, prepend=0)


class ReducedTable:
    """No profile is played twice. All begin at the same world, and figures are differences from all-honest there."""

    def __init__(self, game: Game, players: int, reduced: int, seed: int, worlds: range, runner: Runner) -> None:
        self.game, self.players, self.reduced = game, players, reduced
        self._seed, self._worlds, self._runner = seed, worlds, runner
        self._means: dict[tuple[int, ...], np.ndarray] = {}  # by profile: a row for each strategy, and a column by term
        self._honest = np.empty((0, len(TERMS)))  # by world

    def extend(self, strategies: Sequence[Player], seconds_each: float) -> None:
        """Play the profiles that are new, for at most about so long each."""
        self.others = compositions(self.reduced - 1, len(strategies))
        self.profiles = spread(self.others, self.players - 1)[:, None] + np.eye(len(strategies), dtype=int)
        keys = dict.fromkeys(_key(counts) for counts in self.profiles.reshape(-1, len(strategies)))
        requests, seconds = {}, 0.0
        for key in (key for key in keys if key not in self._means):
            counts = np.array(key)
            cost = episode_cost(self.game, self._request(strategies, counts, 1).profile)
            count = len(self._worlds) if len(key) == 1 else int(min(max(seconds_each / cost, 2), len(self._worlds)))
            requests[key], seconds = self._request(strategies, counts, count), seconds + count * cost
        self._runner.progress.stage(f"Playing the table's new profiles ({len(requests):,})", seconds)
        batch = max(1, MOST_AT_ONCE // len(self._worlds))
        for part in (list(requests)[start : start + batch] for start in range(0, len(requests), batch)):
            for key, outcomes in zip(part, self._runner.play([requests[key] for key in part]), strict=True):
                losses = np.stack([getattr(outcomes, term)[:, :-1] for term in TERMS], axis=-1)
                self._honest = losses[:, 0] if len(key) == 1 else self._honest
                luck = self._honest[: len(losses)].mean(axis=0) - self._honest.mean(axis=0)
                self._means[key] = losses.mean(axis=0) - luck

    @property
    def losses(self) -> np.ndarray:
        """By the others' spread, one's own strategy, and the term of utility."""
        return np.array([[self._means[_key(counts)][own] for own, counts in enumerate(row)] for row in self.profiles])

    def _request(self, strategies: Sequence[Player], counts: np.ndarray, episodes: int) -> Episodes:
        return profile_request(self.game, strategies[: len(counts)], counts, self._seed, self._worlds[:episodes])


def corrected(
    others: np.ndarray, payoffs: np.ndarray, start: np.ndarray, earnings: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, SymmetricGame]:
    """An equilibrium with which the real game agrees to within the noise, or else the nearest of those tried.

    A table is noisy, and in a reduced one the agents choose in blocks. So each strategy's payoffs are shifted, by the
    secant method, toward its `earnings` against the mixture, which have a row for each world.
    """
    model = SymmetricGame(others, payoffs)
    if model.size == 1:
        return start, model
    mixture, rate, before, tried = start, 1.0, None, []
    for _ in range(CORRECTIONS):
        mixture = model.equilibrium_from(mixture)
        earned = earnings(mixture)
        by_world = earned - (earned @ mixture)[:, None]
        gains, noise = by_world.mean(axis=0), by_world.std(axis=0) / max(len(earned) - 1, 1) ** 0.5
        matters = (mixture > 0) | (gains > 0)
        if (abs(gains) <= 2 * noise + ROUNDING)[matters].all():
            return mixture, model
        tried.append((abs(gains[matters]).max(), mixture, model))
        errors = gains - chances(others, mixture) @ payoffs
        errors = matters * (errors - errors[matters].mean())
        if before is not None:  # a whole step removed this share of the error
            removed = 1 - errors @ before / (before @ before + ROUNDING)
            rate /= min(max(removed, 0.5), 8)
        payoffs, before = payoffs + rate * errors, errors
        model = SymmetricGame(others, payoffs)
    return min(tried, key=lambda attempt: attempt[0])[1:]


def _key(counts: np.ndarray) -> tuple[int, ...]:
    return tuple(np.trim_zeros(counts, "b").tolist())
