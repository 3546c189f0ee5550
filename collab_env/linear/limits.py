"""What is proved of the linear game's episodes, and what they nominally cost.

docs/reference/linear.md has the arguments.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from collab_env.core.limits import NEGLIGIBLE_CHANCE, Limits, Workload
from collab_env.core.mechanism import compiled
from collab_env.linear.mechanisms.protocol import LinearMechanism
from collab_env.stats.tails import chernoff_mean

if TYPE_CHECKING:
    from collab_env.linear.game import LinearGame

RARITY = math.log(2 / NEGLIGIBLE_CHANCE)  # a limit rests on up to two tail bounds, each failing with chance e^−RARITY
MANY_DRAWS = 2_000  # in one step; with fewer, switching between runs costs about what sharing them saves
USERS_AT_ONCE = 1024
SQUARES = (np.arange(1, 1001) / 1000) ** 2  # equally likely values that lie above those of θᵢ²


def proven_limits(game: "LinearGame") -> Limits:
    everyone = np.ones(game.settings.n_agents)
    return Limits(game.settings.horizon * _mean_gap(game) * everyone, _most_rounds(game) * everyone, 0 * everyone)


def _mean_gap(game: "LinearGame") -> float:
    """A limit on the best arm's mean less the worst arm's, averaged over an episode. No play changes either."""
    settings = game.settings
    offers = settings.horizon if settings.arms == "fresh" else 1
    if settings.source == "ratings":
        users, movies, theta = game.factors
        tastes = users @ theta.reshape(movies.shape[1], -1)
        blocks = np.split(tastes, range(USERS_AT_ONCE, len(tastes), USERS_AT_ONCE))
        return chernoff_mean(np.concatenate([np.ptp(block @ movies.T, axis=1) for block in blocks]), offers, RARITY)
    if settings.source == "arrays":
        arms = np.array(settings.features)
        return float(np.ptp(arms, axis=0).sum() if settings.theta is None else np.ptp(arms @ settings.theta))
    # Given θ, the difference of two arms' means is sub-Gaussian with this variance, and there are K² such differences.
    variance = 2 / 3 * settings.dim * chernoff_mean(SQUARES, settings.dim, RARITY)
    likely = math.sqrt(2 * variance * (2 * math.log(settings.n_arms) + RARITY / offers))
    return settings.arm_scale * min(likely, 2 * settings.dim) * (settings.n_arms > 1)


def _most_rounds(game: "LinearGame") -> int:
    """Each round multiplies det V by at least 1 + c₁·M/m, and the arms' lengths limit how large det V can become."""
    settings, mechanism = game.settings, game.mechanism
    if mechanism.closes is not None or not mechanism.shares_everything:  # the mechanism can hasten rounds
        return game.declared_rounds
    pulls = settings.n_agents * settings.horizon
    information = settings.dim * math.log1p(pulls * _longest_square(game) / (settings.dim * settings.ridge))
    per_round = math.log1p(game.c1 * settings.n_agents / game.trigger_weight) - 1e-9  # rounding can decide a tie
    rounds = information / per_round + mechanism.closing_round if per_round > 0 else math.inf
    return int(min(rounds, game.declared_rounds))


def _longest_square(game: "LinearGame") -> float:
    """The most that ‖x‖² can be for any arm."""
    settings = game.settings
    if settings.source == "uniform":
        return settings.dim * settings.arm_scale**2
    tables: Any = game.factors[:2] if settings.source == "ratings" else [settings.features]
    return math.prod(np.square(table).sum(axis=1).max() for table in tables)


def least_regret(game: "LinearGame") -> float:
    """The first pull is blind, so with a uniform θ its mean reward is zero, whatever is played.

    The best arm earns at least what one earns by going furthest along θ's largest component.
    """
    settings = game.settings
    along = settings.dim / (settings.dim + 1) * (settings.n_arms - 1) / (settings.n_arms + 1)
    return settings.arm_scale * along if settings.source == "uniform" else 0.0


def nominal_workload(game: "LinearGame") -> Workload:
    """The constants are nanoseconds. `python -m benchmarks --only costs` compares them with a clock."""
    settings, mechanism, (size, n_arms) = game.settings, game.mechanism, game.shapes["items"]
    n_agents, dim, horizon, is_fresh = settings.n_agents, settings.dim, settings.horizon, settings.arms == "fresh"
    drawing = 0.19 * size * n_arms * is_fresh * (settings.source == "uniform")
    offering = is_fresh * (58 + n_arms * (1.25 + 0.15 * size * bool(len(game.users)))) + drawing
    step = offering + 8 * dim + 0.25 * dim**2 + n_agents * (3 + 0.9 * dim)
    showing, scoring = 0.35 * n_arms * dim, 0.044 * n_arms * dim**2  # in NumPy
    for hook, in_numpy in (mechanism.prescribe, 250 + showing + scoring), (mechanism.closes, 250):
        step += 0 if hook is None else 100 if isinstance(hook, compiled) else in_numpy
    levies = type(mechanism).penalties is not LinearMechanism.penalties
    settling = 1300 + 90 * n_agents * dim + 0.8 * dim**3 + 75 * dim**2 * levies
    rounds, is_worth_sharing = _typical_rounds(game), drawing and n_arms * dim >= MANY_DRAWS
    return Workload(
        episode=1e-9 * (horizon * step + rounds * settling),
        decisions=horizon,
        shared=1e-9 * horizon * drawing if is_worth_sharing else 0.0,
        deviator=1e-9 * horizon * (50 + n_arms * (1 + 0.016 * size) + 0.24 * dim**2),
        rounds=rounds,
        stopping=1e-9 * (showing + 0.012 * min(game.world_bytes, 2**20)),
        reading=1e-9 * (150 + 0.1 * n_arms * dim),
        scoring=1e-9 * (scoring + 22 * dim**2),
    )


def _typical_rounds(game: "LinearGame") -> float:
    """As `_most_rounds`, if V grows alike in every direction. Fixed arms leave some directions behind."""
    settings = game.settings
    growth = math.log1p(settings.n_agents * settings.horizon / (3 * settings.ridge))
    per_round = math.log1p(settings.n_agents / game.trigger_weight * math.expm1(math.log1p(settings.c1) / settings.dim))
    return min(growth / max(per_round, 1e-9) * (1 if settings.arms == "fresh" else 0.6), game.declared_rounds)
