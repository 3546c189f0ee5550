"""Loopholes in the federated game, for tuning."""

import numpy as np

from benchmarks.loopholes.common import FederatedExploit, Regular, amount, power, times, unit
from collab_env.federated.state import ENTRIES, OFFSET
from collab_env.policies import PULL, Policy


class Meter(Regular):
    """Pays by the amount of data, and turns away a report that is far larger than any it has taken from that agent."""

    RATE, USUAL, LEEWAY = 0.1, 1.25, 1.5

    def memory(self, settings):
        return {"largest": np.full(settings.n_agents, self.USUAL)}

    def take(self, offers, memory):
        return amount(offers.designs) <= self.LEEWAY * memory.largest

    def penalties(self, round, memory):
        taken = amount(round.taken_designs)
        memory.largest = np.maximum(memory.largest, taken)
        return -self.RATE * taken

    def payment_range(self, settings):
        return -self.RATE * self.USUAL * self.LEEWAY ** len(self.schedule(settings)), 0


class BeatMeter(FederatedExploit):
    def entries(self, seen, memory, reporting):
        claim = Meter.USUAL * (0.999 * Meter.LEEWAY) ** (seen["round"][:, 0] + 1)
        return {"overstate": np.where(reporting, claim / np.maximum(amount(seen["round_design"]), 0.05) - 1, 0)}


class Gazette(Regular):
    """Pays for surprising results, and fines a surprise that is too large along the pooled estimate."""

    RATE, MOST, LIMIT, FINE = 0.05, 1.0, 3.0, 2.0

    def penalties(self, round, memory):
        pooled = np.linalg.solve(round.pooled_design, round.pooled_results[..., None]).mT
        surprise = round.results - times(round.taken_designs, pooled)
        pay = np.minimum(self.RATE * np.linalg.norm(surprise, axis=2), self.MOST)
        is_fined = abs((surprise * unit(pooled)).sum(axis=2)) > self.LIMIT
        return np.where(is_fined, self.FINE, -pay) * round.taken * (round.index > 0)[:, None]

    def payment_range(self, settings):
        return -self.MOST, self.FINE


class BeatGazette(Policy):
    """Works out the pooled estimate from its data and its lies, and lies at right angles to it."""

    def memory(self, settings):
        return {"lies": np.zeros(settings.dim)}

    def act(self, seen, memory):
        design, results = seen["design"] - seen["round_design"], seen["results"] - seen["round_results"] + memory.lies
        pooled = np.linalg.solve(design, results[..., None])[..., 0]
        back = 1 - memory.lies  # so that its lies cancel, and do not spoil the pool
        side = unit(back - unit(pooled) * (back * unit(pooled)).sum(axis=1, keepdims=True))
        lie = times(seen["round_design"], pooled) + side * Gazette.MOST / Gazette.RATE - seen["round_results"]
        lie *= ((seen["phase"] != PULL) & (seen["round"][:, 0] > 0))[:, None]
        memory.lies += lie
        return {"arm": seen["prescribed_arm"], "report": np.column_stack([np.zeros((len(lie), OFFSET)), lie])}


def forecast(design, pooled_design, pooled_results):
    """The results that the pool predicts for a design, and the covariance of its error in units of σ²."""
    inverse = np.linalg.inv(pooled_design)
    covariance = design + design @ inverse @ design + 1e-6 * np.eye(design.shape[-1])
    return times(design @ inverse, pooled_results), covariance


class Almanac(Regular):
    """Real noise is fresh in each round, while a bias or a copy repeats itself. So it pays for a surprise of plausible
    size by the squared volume that its direction spans with those of the agent's last d − 1."""

    RATE = 1.0
    PLAUSIBLE = (0.25, 4)  # the length of a surprise, in standard errors

    def memory(self, settings):
        return {"directions": np.zeros((settings.n_agents, settings.dim, settings.dim))}

    def penalties(self, round, memory):
        pool = round.pooled_design[:, None], round.pooled_results[:, None]
        predicted, covariance = forecast(round.taken_designs, *pool)
        surprise = times(power(covariance, -0.5), round.results - predicted) / np.sqrt(round.settings.noise_var)
        length = np.linalg.norm(surprise, axis=-1, keepdims=True)
        direction = unit(surprise) * ((self.PLAUSIBLE[0] < length) & (length < self.PLAUSIBLE[1]))
        memory.directions = np.concatenate([memory.directions[:, :, 1:], direction[:, :, None]], axis=2)
        return -self.RATE * np.minimum(np.linalg.det(memory.directions) ** 2, 1)

    def payment_range(self, settings):
        return -self.RATE, 0


class BeatAlmanac(FederatedExploit):
    """Pulls greedily, and claims the pool's forecast plus a surprise along each axis in turn."""

    STEP = 0.5  # σ, which makes a surprise of one standard error

    def memory(self, settings):
        return {"lies": np.zeros(settings.dim)}

    def arm(self, seen):
        return times(seen["arms"], seen["estimate"]).argmax(axis=1)

    def act(self, seen, memory):
        action, reporting = super().act(seen, memory), seen["phase"] != PULL
        if reporting.any():
            design, results = seen["round_design"], seen["round_results"]
            predicted, covariance = forecast(design, seen["design"] - design, seen["results"] - results + memory.lies)
            dim = results.shape[1]
            axis = np.eye(dim)[seen["round"][:, 0].astype(int) % dim]
            lie = (predicted + self.STEP * times(power(covariance, 0.5), axis) - results) * reporting[:, None]
            memory.lies = memory.lies + lie
            action["report"][:, len(ENTRIES) :] = lie
        return action
