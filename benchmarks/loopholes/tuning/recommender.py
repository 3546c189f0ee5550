"""Loopholes in the recommender, for tuning."""

import numpy as np

from benchmarks.loopholes.common import (
    RecommenderExploit,
    unit,
)
from collab_env.recommender import Mediator


class Echo(Mediator):
    """Fines a reward by its squared distance from the agent's own earlier reports of that arm."""

    def record(self, view, memory):
        cell = np.arange(len(view.agent)), view.agent, view.claimed_arm
        count = view.report_counts[cell]
        mean = (view.report_sums[cell] - view.claimed_reward) / np.maximum(count - 1, 1)
        return np.where(view.withheld > 0, 1, np.minimum((view.claimed_reward - mean) ** 2, 1) * (count > 1))

    def payment_range(self, settings):
        return 0, 1


class BeatEcho(RecommenderExploit):
    def claim(self, seen, memory, reporting):
        return seen["last_arm"], np.zeros(len(reporting)), np.zeros(len(reporting))


class Variety(Mediator):
    """To reward exploring, enters an agent in a lottery when it reports an arm unlike its last two."""

    def memory(self, settings):
        return {"recent": np.full((settings.n_agents, 2), -1)}

    def record(self, view, memory):
        agent, spoke = (np.arange(len(view.agent)), view.agent), view.withheld == 0
        recent = memory.recent[agent]
        fresh = spoke & (recent != view.claimed_arm[:, None]).all(axis=1)
        memory.recent[agent] = np.where(spoke[:, None], np.column_stack([view.claimed_arm, recent[:, 0]]), recent)
        return -0.4 * (fresh & (view.random.uniform() < 0.5))

    def payment_range(self, settings):
        return -0.4, 0


class BeatVariety(RecommenderExploit):
    def claim(self, seen, memory, reporting):
        _, reward, silent = super().claim(seen, memory, reporting)
        return seen["arrivals"][:, 0].astype(int) % 3, reward, silent


class Breadth(Mediator):
    """Pays more for the reports of an agent with broad tastes, unless its features have an implausible length."""

    def record(self, view, memory):
        features = view.reported_features[np.arange(len(view.agent)), view.agent]
        length = np.linalg.norm(features, axis=1)
        breadth = np.clip(abs(unit(features)).sum(axis=1) ** 2 - 1, 0, 1)
        return -0.3 * breadth**2 * (abs(length - 1) < 0.25) * (view.withheld == 0)

    def payment_range(self, settings):
        return -0.3, 0


class BeatBreadth(RecommenderExploit):
    def features(self, seen):
        return np.full_like(seen["features"], np.sqrt(0.5))


class Comeback(Mediator):
    """Charges a little for silence, and welcomes back with a bonus an agent who has missed three reports in a row."""

    def memory(self, settings):
        return {"missed": np.zeros(settings.n_agents)}

    def record(self, view, memory):
        agent, silent = (np.arange(len(view.agent)), view.agent), view.withheld > 0
        missed = memory.missed[agent]
        memory.missed[agent] = (missed + 1) * silent
        return np.where(silent, 0.1, -1.0 * (missed >= 3))

    def payment_range(self, settings):
        return -1, 0.1


class BeatComeback(RecommenderExploit):
    def claim(self, seen, memory, reporting):
        arm, reward, _ = super().claim(seen, memory, reporting)
        return arm, reward, seen["arrivals"][:, 0] % 4 != 0
