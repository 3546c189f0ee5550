"""DisLinUCB (Wang, Hu, Chen and Wang, 2019): LinUCB agents who pool their real pulls whenever one has learnt enough."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from collab_env.core.game import Game
from collab_env.core.policy import LEARNER
from collab_env.errors import InputError
from collab_env.linear.baselines.isolated import Isolated
from collab_env.linear.baselines.parameters import Parameters
from collab_env.linear.baselines.ridge import Ridges


class TeamOutcomes(NamedTuple):
    """One row per world."""

    regret: np.ndarray  # (n, M)
    synchronisations: np.ndarray  # (n,)
    communication: np.ndarray  # (n,) numbers that one agent sends and receives


@dataclass(frozen=True)
class DisLinUCB(Parameters):
    """A cooperative reference. Its server sees real pulls, which the game's principal never does, so it is neither a
    policy nor a mechanism: it takes every seat, nobody in it can lie, and its incentives are not tested."""

    label = "dislinucb"
    game = "linear"
    largest = 1e12
    threshold: float | None = None  # D; by default T / (d·log MT), as in BanditLib's experiments

    def play(self, game: Game, seed: int, worlds: range) -> TeamOutcomes:
        """Meet the arms and noise that any other profile meets in these worlds. The game's mechanism plays no part."""
        if game.name != self.game:
            raise InputError(f"{self.name} plays the linear game only.")
        settings, count = game.settings, len(worlds)
        n_agents, dim, pulls = settings.n_agents, settings.dim, settings.n_agents * settings.horizon
        threshold = settings.horizon / (dim * math.log(max(pulls, 2))) if self.threshold is None else self.threshold

        closed = game if isinstance(game.mechanism, Isolated) else game.variant(Isolated(), "isolated")
        engine = closed.engine([LEARNER] * n_agents, count)
        engine.reset(seed, np.array(worlds))
        slots, agents = np.repeat(engine.slots, n_agents), np.tile(np.arange(n_agents), count)
        rows, ridges = np.arange(len(slots)), Ridges(len(slots), dim, settings.ridge)
        # The results that each agent has from the others, and how things stood at each world's last synchronisation.
        others, pulled, nothing = np.zeros((3, len(slots), dim))
        last_time, last_information, synchronisations = np.zeros(count), np.zeros(count), np.zeros(count, np.int64)

        for time in range(settings.horizon + 1):
            engine.advance()
            seen = engine.observe(slots, agents)
            own = seen["own_results"]
            estimates = ridges.update(rows, pulled, own + others)
            learnt = ridges.information.reshape(count, n_agents).max(axis=1) - last_information
            if (due := learnt * (time - last_time) > threshold).any():
                pooling = rows[due[slots]]
                designs = engine.observe(slots[pooling], agents[pooling])["own_design"]
                ridges.refit(pooling, _pooled(designs, n_agents))
                others[pooling] = (results := _pooled(own[pooling], n_agents)) - own[pooling]
                estimates[pooling] = ridges.update(pooling, nothing[pooling], results)
                last_time[due], last_information[due] = time, ridges.information[::n_agents][due]
                synchronisations += due
            if time < settings.horizon:
                radius = ridges.radius(rows, settings.noise_var, pulls) if settings.radius is None else settings.radius
                arms = seen.once_per_world("arms")
                chosen = ridges.best_arms(rows, arms, estimates, radius)
                pulled = arms[slots, chosen]
                engine.submit(slots, agents, {"arm": chosen})
        # A synchronisation takes a matrix and a vector up from each agent, and the same down.
        return TeamOutcomes(engine.totals().regret, synchronisations, 2.0 * (dim**2 + dim) * synchronisations)


def _pooled(values: np.ndarray, n_agents: int) -> np.ndarray:
    """Each row becomes the sum over its world's agents."""
    return values.reshape(-1, n_agents, *values.shape[1:]).sum(axis=1).repeat(n_agents, axis=0)
