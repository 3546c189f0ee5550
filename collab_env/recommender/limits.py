"""What is proved of the recommender's episodes, and what they nominally cost.

docs/reference/recommender.md has the arguments.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from collab_env.core.limits import NEGLIGIBLE_CHANCE, Limits, Workload
from collab_env.recommender.mechanisms.cfucb import Cfucb
from collab_env.recommender.mechanisms.robust import Robust
from collab_env.recommender.rules.arrivals import GAP_MEAN, GAP_SD

if TYPE_CHECKING:
    from collab_env.recommender.game import RecommenderGame

_CUT = GAP_MEAN / GAP_SD
MEAN_GAP = GAP_MEAN + GAP_SD * math.sqrt(2 / math.pi) * math.exp(-(_CUT**2) / 2) / math.erfc(-_CUT / math.sqrt(2))
AGENTS_AT_ONCE = 1024


def proven_limits(game: "RecommenderGame") -> Limits:
    arrivals = _most_arrivals(game)
    return Limits(arrivals * _widest_gap(game), arrivals, 0 * arrivals)


def _widest_gap(game: "RecommenderGame") -> float:
    """The most by which an agent's best arm can beat its worst."""
    if game.settings.n_arms == 1:
        return 0.0
    if game.settings.source in ("sphere", "separated"):  # the greatest distance between two arms
        return 2.0 if game.settings.source == "sphere" else math.sqrt(3)
    agents, arms = game.given_features
    blocks = np.split(agents, range(AGENTS_AT_ONCE, len(agents), AGENTS_AT_ONCE))
    return max(float(np.ptp(block @ arms.T, axis=1).max()) for block in blocks)


def _most_arrivals(game: "RecommenderGame") -> np.ndarray:
    """Find a moment by which the episode has ended, and then the most that each agent can have arrived by it."""
    settings, steps = game.settings, game.n_steps
    rates, rarity = (
        np.ones(settings.n_agents) * (settings.rates or 1),
        math.log(2 * settings.n_agents / NEGLIGIBLE_CHANCE),
    )
    if settings.arrivals == "poisson":  # an agent's share of the arrivals is binomial, and this is Bernstein's bound
        expected = steps * rates / rates.sum()
        return np.minimum(np.ceil(expected + np.sqrt(2 * expected * rarity) + rarity), steps)
    margin = GAP_SD * math.sqrt(2 * rarity)  # n gaps, which are sub-Gaussian, add up to within margin·√n of their mean

    def arrivals_by(moment: float, side: int) -> np.ndarray:
        return ((np.sqrt(margin**2 + 4 * MEAN_GAP * rates * moment) + side * margin) / (2 * MEAN_GAP)) ** 2

    end = steps / rates.sum()
    while np.floor(arrivals_by(end, -1)).sum() < steps:
        end *= 1.01
    return np.minimum(np.ceil(arrivals_by(end, +1)), steps)


def nominal_workload(game: "RecommenderGame") -> Workload:
    """The constants are nanoseconds. `python -m benchmarks --only costs` compares them with a clock."""
    settings = game.settings
    arrival = 64 + 0.67 * settings.n_arms + _mediating(game)
    # While other worlds play, one that waits for an agent's next arrival falls out of the processor's caches.
    refilling = min(0.031 * max(game.world_bytes - 2**14, 0), 45 * settings.n_agents)
    return Workload(
        episode=1e-9 * (2200 + game.n_steps * arrival),
        decisions=2 * settings.horizon,
        deviator=1e-9 * settings.horizon * (40 + settings.n_arms),
        stopping=1e-9 * refilling * (not game.steps_in_python),
        reading=1e-9 * (50 + 10 * settings.n_arms),
    )


def _mediating(game: "RecommenderGame") -> float:
    """For one arrival. A user's compiled mediator is taken to cost as much as least squares."""
    mediator, n_agents, n_arms, dim = game.mechanism, game.settings.n_agents, game.settings.n_arms, game.settings.dim
    if game.steps_in_python:
        return 40 + 18 * n_arms
    if not any(getattr(mediator, hook) for hook in mediator.hooks):
        return 0.0
    if isinstance(mediator, Cfucb):  # a donor needs an inverse of its own for each arm
        return (56 + n_arms * (1.5 + 0.15 * dim**4 / n_agents)) * (n_agents > dim)
    pooling = 45 + 0.35 * n_arms + dim**2 * (0.9 + 0.017 * n_arms)
    return 1.55 * pooling if isinstance(mediator, Robust) else pooling
