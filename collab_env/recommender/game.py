"""The recommender: its sizes, how its worlds are drawn, and its named strategies."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from collab_env.core.block import Shapes, shapes_of
from collab_env.core.game import Game
from collab_env.core.policy import Player, Strategy
from collab_env.core.random import KeyedRandom
from collab_env.recommender import library
from collab_env.recommender.baselines import UCB, Thompson
from collab_env.recommender.engine import RecommenderEngine
from collab_env.recommender.mechanisms.protocol import Mediator
from collab_env.recommender.observations import OBSERVED
from collab_env.recommender.rules.views import ARRAYS, FEATURES, WORLD
from collab_env.recommender.settings import RecommenderSettings
from collab_env.recommender.strategy import RecommenderStrategy

SEPARATED_OFFSETS = np.radians([15, -15, 40, -40])  # of the agents from their arm
SEPARATED_JITTER = math.radians(3)


class RecommenderGame(Game):
    name = "recommender"
    env_name = "recommender_v0"
    settings_class = RecommenderSettings
    engine_class = RecommenderEngine
    world = WORLD
    observed = OBSERVED
    state_fields = (
        *("phase", "time", "agent", "features", "arm_features", "arrivals", "counts", "means"),
        *("reported_features", "report_counts", "report_sums"),
    )
    honest = RecommenderStrategy()

    settings: RecommenderSettings

    def _factor_sizes(self) -> tuple[int, ...]:
        return self.settings.dim, self.settings.n_agents, self.settings.n_arms

    def _factorise(self, ratings: Any, *sizes: int) -> Any:
        from collab_env.data import recommender_factors

        return recommender_factors(ratings, *sizes)

    @property
    def report_size(self) -> int:
        return FEATURES + self.settings.dim

    @property
    def n_steps(self) -> int:
        return self.settings.n_agents * self.settings.horizon

    @property
    def episode_cost(self) -> float:
        return 1e-9 * (20_000 + self.n_steps * (160 + self.settings.n_arms * (3 + 0.28 * self.settings.dim**2)))

    @cached_property
    def shapes(self) -> Shapes:
        settings = self.settings
        sizes = {"M": settings.n_agents, "K": settings.n_arms, "d": settings.dim, "R": self.report_size}
        return shapes_of(ARRAYS, **sizes, Q=2 << (settings.n_agents - 1).bit_length(), P=len(self.honest.knob_names))

    def initial_state(self) -> Mapping[str, Any]:
        settings, (lowest, highest) = self.settings, self.payment_limits
        return {
            "n_steps": self.n_steps,
            "bounds": np.inf,
            "queue_time": np.inf,
            "rates": settings.rates or 1,
            "poisson": settings.arrivals == "poisson",
            "width_scale": settings.width_scale,
            "noise_sd": math.sqrt(settings.noise_var),
            "report_noise_sd": math.sqrt(settings.report_noise_var),
            "penalty_cap": self.mechanism.cap(settings),
            "lowest_penalty": lowest,
            "highest_penalty": highest,
        }

    def draw_truth(self, random: KeyedRandom) -> Mapping[str, np.ndarray]:
        """A fixed truth is rotated and shuffled in each world, so that a learner cannot memorise the answer."""
        settings = self.settings
        if settings.source == "sphere":
            points = (random.normal(count, settings.dim) for count in (settings.n_agents, settings.n_arms))
            agents, arms = (rows / np.linalg.norm(rows, axis=2, keepdims=True) for rows in points)
        else:
            tables, rotation = self._fixed_features(random), random.rotation(settings.dim)
            agents, arms = (
                np.take_along_axis(table @ rotation, random.permutation(table.shape[-2])[..., None], axis=1)
                for table in tables
            )
        means = agents @ arms.swapaxes(1, 2)
        return {"features": agents, "arm_features": arms, "true_means": means, "best_means": means.max(axis=2)}

    def _fixed_features(self, random: KeyedRandom) -> tuple[np.ndarray, np.ndarray]:
        settings = self.settings
        if settings.source == "ratings":
            return self._factors
        if settings.source == "arrays":
            return np.array(settings.agent_features), np.array(settings.arm_features)
        arms, seats = 2 * math.pi / 3 * np.arange(settings.n_arms), np.arange(settings.n_agents)
        agents = arms[seats % settings.n_arms] + SEPARATED_OFFSETS[seats // settings.n_arms % len(SEPARATED_OFFSETS)]
        agents = agents + SEPARATED_JITTER * (2 * random.uniform(settings.n_agents) - 1)
        return np.stack([np.cos(agents), np.sin(agents)], axis=-1), np.stack([np.cos(arms), np.sin(arms)], axis=-1)

    def library(self) -> dict[str, Strategy]:
        return dict(library.deviations(self.settings))

    def baselines(self) -> dict[str, Player]:
        return {"cfucb": self.honest, "ucb": UCB(), "thompson": Thompson(bonus=math.sqrt(self.settings.noise_var))}

    def without_sharing(self) -> Game:
        return self.variant(Mediator(), "none")

    def most_rounds(self, seen: int) -> int:
        return min(self.n_steps, seen + 1 + seen // 10)
