"""What a game proves about its episodes, for the bounds behind a verdict, and what playing them costs, for budgets."""

from typing import NamedTuple

import numpy as np

# Where arms or arrivals are random, the worst case is far beyond anything that can happen in practice. A limit may then
# fail with at most this chance in a world, whatever is played.
NEGLIGIBLE_CHANCE = 1e-15


class Limits(NamedTuple):
    """The most that can happen to each agent in one episode, whatever anyone plays. None of it comes from a sample."""

    regret: np.ndarray
    payments: np.ndarray  # how many penalties it can face
    cost: np.ndarray


class Workload(NamedTuple):
    """Nominal costs. They come from formulas and not from a clock, so that a budget buys the same work anywhere."""

    episode: float  # seconds, under the game's mechanism, when everyone is honest
    decisions: int  # that one agent makes in an episode, roughly
    shared: float = 0.0  # the seconds that runs of one world pay just once, after `Engine.share_draws`
    deviator: float = 0.0  # the seconds that an episode takes longer for each agent who is not honest
    rounds: float = 0.0  # in an episode, roughly
    # Seconds for one decision that is made in NumPy, for a whole batch of worlds at a time
    stopping: float = 0.0  # for a world to stop, show its arms and go on, however many of its agents are asked
    reading: float = 0.4e-6  # for each of them to take one pass over those arms
    scoring: float = 0.0  # to work out the bonus of every arm as well
