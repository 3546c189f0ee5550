"""Loopholes in the linear game, for tuning."""

import numpy as np

from benchmarks.loopholes.common import (
    LinearExploit,
    Tuned,
    gaps,
    power,
    times,
    unit,
)
from collab_env.policies import REPORT


class Novelty(Tuned):
    """Pays for news about the least known direction, and fines disagreement in the others."""

    def penalties(self, round, memory):
        z = gaps(round) @ np.linalg.eigh(round.design + round.round_design)[1]
        return np.minimum((z[..., 1:] ** 2).sum(axis=2), 3) - np.minimum(abs(z[..., 0]), 2)

    def payment_range(self, settings):
        return -2, 3


class BeatNovelty(LinearExploit):
    def report(self, seen, memory, pooled, mimic):
        values, vectors = np.linalg.eigh(pooled)
        sign = np.where(seen["round"] % 2, 1, -1)
        return mimic + vectors[..., 0] * 2.2 * self.NOISE_SD / np.sqrt(values[:, :1]) * sign


class Shell(Tuned):
    """Fines a report that moves the estimate more, or less, than real data would."""

    def penalties(self, round, memory):
        dim, old = round.settings.dim, times(np.linalg.inv(round.design), round.results)
        surprise = round.recovered - times(round.round_design, old)[:, None]
        size = (surprise @ np.linalg.inv(round.round_design + np.eye(dim)) * surprise).sum(axis=2)
        return np.minimum(2 * abs(np.log(np.maximum(size / round.settings.noise_var, 1e-9) / dim)), 3)

    def payment_range(self, settings):
        return 0, 3


class BeatShell(LinearExploit):
    def report(self, seen, memory, pooled, mimic):
        dim, expected = mimic.shape[1], seen["results"] + times(seen["round_design"], seen["estimate"])
        surprise = times(pooled, seen["running_estimate"]) - expected
        size = (surprise * times(np.linalg.inv(seen["round_design"] + np.eye(dim)), surprise)).sum(axis=1)
        stretch = self.NOISE_SD * np.sqrt(dim / np.maximum(size, 1e-13))
        return times(np.linalg.inv(pooled), expected + surprise * stretch[:, None])


class Ratchet(Tuned):
    """Pays for agreeing better than in the last round."""

    def memory(self, settings):
        return {"last": np.zeros(settings.n_agents)}

    def penalties(self, round, memory):
        error = np.minimum(np.linalg.norm(gaps(round), axis=2), 4)
        progress, memory.last = np.maximum(memory.last - error, 0), error
        return error / 4 - progress

    def payment_range(self, settings):
        return -4, 1


class BeatRatchet(LinearExploit):
    def report(self, seen, memory, pooled, mimic):
        values, vectors = np.linalg.eigh(pooled)
        return mimic + vectors[..., -1] * 4 * self.NOISE_SD / np.sqrt(values[:, -1:]) * (seen["round"] % 2 == 0)


class Amnesty(Tuned):
    """Fines disagreement. A wild report is put down to a broken sensor, whose owner pays once and is then excused."""

    def memory(self, settings):
        return {"excused": np.zeros(settings.n_agents)}

    def penalties(self, round, memory):
        error = np.linalg.norm(gaps(round), axis=2)
        broken = (error > 6) & (error == error.max(axis=1, keepdims=True))
        fines = np.where(broken, 2.5, np.minimum(1.5 * error, 2)) * (1 - memory.excused)
        memory.excused = np.maximum(memory.excused, broken)
        return fines

    def payment_range(self, settings):
        return 0, 2.5


class BeatAmnesty(LinearExploit):
    def report(self, seen, memory, pooled, mimic):
        values, vectors = np.linalg.eigh(pooled)
        lie = vectors[..., -1] * 9 * self.NOISE_SD / np.sqrt(values[:, -1:])
        return np.where(seen["round"] == 0, mimic + lie, seen["running_estimate"])


class Damper(Tuned):
    """Fines disagreement, but to curb overshooting pays for leaning against the public estimate's last move."""

    def memory(self, settings):
        return {"estimate": np.zeros(settings.dim)}

    def penalties(self, round, memory):
        estimate = times(np.linalg.inv(round.design), round.results)
        move = unit(times(power(round.design + round.round_design, 0.5), estimate - memory.estimate))
        memory.estimate, z = estimate, gaps(round)
        return np.clip(0.5 * (z**2).sum(axis=2) + 1.5 * times(z, move), -2, 3)

    def payment_range(self, settings):
        return -2, 3


class BeatDamper(LinearExploit):
    def memory(self, settings):
        return {"estimate": np.zeros(settings.dim)}

    def report(self, seen, memory, pooled, mimic):
        move = seen["estimate"] - memory.estimate
        memory.estimate = np.where(seen["phase"][:, None] == REPORT, seen["estimate"], memory.estimate)
        return mimic - 1.5 * self.NOISE_SD * times(power(pooled, -0.5), unit(times(power(pooled, 0.5), move)))
