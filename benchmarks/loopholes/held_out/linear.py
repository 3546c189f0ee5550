"""Held-out loopholes in the linear game. If you work on a search, do not read on."""

import numpy as np

from benchmarks.loopholes.common import (
    LinearExploit,
    Tuned,
    from_the_rest,
    gaps,
    power,
    times,
    unit,
)
from collab_env.linear import Shared, compiled
from collab_env.policies import PULL


class SpotCheck(Tuned):
    """Pays for informative reports, and checks them at random. Each check passed makes the next less likely."""

    def memory(self, settings):
        return {"chance": np.ones(settings.n_agents)}

    def penalties(self, round, memory):
        error = np.linalg.norm(gaps(round), axis=2)
        checked = round.random.uniform(round.settings.n_agents) < memory.chance
        caught = checked & (error > 3.5)
        memory.chance = np.where(caught, 1, np.where(checked, memory.chance / 10, memory.chance))
        news = np.minimum(error, 8) / 4 * (error == error.max(axis=1, keepdims=True))
        return np.where(caught, 3, -news)

    def payment_range(self, settings):
        return -2, 3


class BeatSpotCheck(LinearExploit):
    def report(self, seen, memory, pooled, mimic):
        size = np.where(seen["round"] < 2, 1.2, 8.5)
        return mimic + size * self.NOISE_SD * power(pooled, -0.5)[:, 0]


class Privacy(Tuned):
    """Sends no agent the others' data, so that reports stay independent, and fines disagreement between them."""

    def penalties(self, round, memory):
        error = from_the_rest(round.reports) @ power(self.own_design(round), 0.5)
        return np.minimum((error**2).sum(axis=2) / round.settings.noise_var / 3, 4)

    def share(self, round, memory):
        total = times(self.own_design(round), round.reports.sum(axis=1))
        nothing = np.zeros_like(round.design[:, None]), np.zeros_like(round.results[:, None])
        return Shared(round.settings.n_agents * round.round_design, total - round.results, *nothing)

    @staticmethod
    def own_design(round):
        """The design behind an obedient agent's report, which rests on its own pulls alone."""
        prior = round.settings.ridge * np.eye(round.settings.dim)
        return prior + (round.design - prior) / round.settings.n_agents + round.round_design

    def payment_range(self, settings):
        return 0, 4


class BeatPrivacy(LinearExploit):
    """Takes its own reports out of B, which leaves the sum of the others' data."""

    OTHERS = 3

    def memory(self, settings):
        return {"reported": np.zeros(settings.dim)}

    def act(self, seen, memory):
        eye, others = np.eye(seen["design"].shape[1]), seen["results"] - memory.reported
        past = (seen["design"] - eye) / (self.OTHERS + 1)
        belief = times(np.linalg.inv(eye + self.OTHERS * past + seen["own_design"]), others + seen["own_results"])
        expected = others / self.OTHERS + times(seen["round_design"], belief)
        memory.reported = np.where(seen["phase"][:, None] == PULL, memory.reported, expected)
        report = times(np.linalg.inv(eye + past + seen["round_design"]), expected)
        return {"arm": times(seen["arms"], belief).argmax(axis=1), "report": report - seen["running_estimate"]}


class Drift(Tuned):
    """Pays for reports that say something new, and in every second round fines the bias over the last two."""

    def memory(self, settings):
        return {"last": np.zeros((settings.n_agents, settings.dim))}

    def penalties(self, round, memory):
        z = gaps(round)
        bias, memory.last = np.linalg.norm(z + memory.last, axis=2), z
        news = np.minimum(np.linalg.norm(z, axis=2), 4) / 3
        return np.minimum(bias, 4) * (round.index[:, None] % 2) - news

    def payment_range(self, settings):
        return -4 / 3, 4


class BeatDrift(LinearExploit):
    def report(self, seen, memory, pooled, mimic):
        size = np.where(seen["round"] % 2, -4.6, 4.6)
        return mimic + size * self.NOISE_SD * power(pooled, -0.5)[:, 0]


class Piecework(Tuned):
    """Pays a fee for each report, less a fine for disagreeing, and asks again sooner while the reports disagree."""

    def memory(self, settings):
        return {"due": settings.horizon // 32}

    @compiled
    def closes(view, memory):
        view.closing = view.time >= memory.due

    def penalties(self, round, memory):
        error = np.linalg.norm(gaps(round), axis=2)
        memory.due = round.time + round.settings.horizon // np.where(error.max(axis=1) > 3, 16, 4)
        return np.minimum(error / 10, 1) - 0.8

    def payment_range(self, settings):
        return -0.8, 0.2

    def max_rounds(self, settings):
        return 1 + settings.horizon // (settings.horizon // 16)


class BeatPiecework(LinearExploit):
    def report(self, seen, memory, pooled, mimic):
        direction = unit(times(power(pooled, 0.5), seen["running_estimate"]))
        return mimic + 3.65 * self.NOISE_SD * times(power(pooled, -0.5), direction)
