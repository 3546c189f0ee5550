"""What a game proves about the mean losses of some agents in one episode, in the form that a bound needs."""

import math
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from collab_env.core.game import Game
from collab_env.core.policy import Player, Strategy, is_same_player, options_of
from collab_env.execution.costs import set_of
from collab_env.stats.support import Support

Agents = Sequence[int] | None  # None is everyone
ROUNDING = 1e-12  # of a sum, for each step and each unit of its size

_utilities: WeakKeyDictionary[Game, dict[tuple, Support]] = WeakKeyDictionary()  # an audit asks at every decision


def regret_support(game: Game, agents: Agents = None) -> Support:
    return Support(0, _mean(game.limits.regret, agents))


def penalty_support(game: Game, agents: Agents = None, cap: float = math.inf, skipped: float = 0) -> Support:
    """`cap` is one applied after play, and `skipped` leaves out that many of the first payments."""
    low, high = game.payment_range
    payment = Support(
        min(low, 0), max(min(high, cap), 0), "finite-variance" if game.mechanism.finite_variance else "unknown"
    )
    return payment.times(_mean(np.maximum(game.limits.payments - skipped, 0), agents))


def utility_support(game: Game, agents: Agents = None, cap: float = math.inf, skipped: float = 0) -> Support:
    known, key = _utilities.setdefault(game, {}), (None if agents is None else tuple(agents), cap, skipped)
    if key not in known:
        cost = Support(0, _mean(game.limits.cost, agents))
        known[key] = -(regret_support(game, agents) + penalty_support(game, agents, cap, skipped) + cost)
    return known[key]


def change_support(game: Game, agents: Agents, before: Sequence[Player], after: Sequence[Player]) -> Support:
    """Of the change in utility between two profiles, in one world."""
    if all(map(is_same_player, before, after)):
        return Support(0, 0)
    # Until anyone departs from honest play, both runs are the same and pay the same.
    players = [option.player for player in set_of([*before, *after]) for option in options_of(player)]
    quiet = min(each.quiet_rounds if isinstance(each, Strategy) and game.runs_compiled(each) else 0 for each in players)
    utility = utility_support(game, agents, skipped=quiet)
    return utility - utility


def change(game: Game, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """After less before, and exactly zero where the two differ by no more than rounding."""
    difference = after - before
    return np.where(abs(difference) > ROUNDING * (game.n_steps + abs(before)), difference, 0.0)


def _mean(limits: np.ndarray, agents: Agents) -> float:
    return float(np.mean(limits if agents is None else np.asarray(limits)[list(agents)]))
