"""Loopholes in the federated game, for tuning."""

import numpy as np

from benchmarks.loopholes.common import FederatedExploit, Regular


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
