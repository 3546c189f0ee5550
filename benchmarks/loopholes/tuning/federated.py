"""Loopholes in the federated game, for tuning."""

import numpy as np

from benchmarks.loopholes.common import FederatedExploit, Regular, times, unit
from collab_env.federated.state import OFFSET
from collab_env.policies import PULL, Policy


def amount(design):
    """The data in a round's design, where 1 is what arms pulled at random would bring."""
    return np.linalg.trace(design) / (Regular.PULLS * design.shape[-1] / 3)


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
