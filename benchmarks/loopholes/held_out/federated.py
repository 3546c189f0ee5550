"""Held-out loopholes in the federated game. If you work on a search, do not read on."""

import numpy as np

from benchmarks.loopholes.common import FederatedExploit, Regular, amount, times


class Broker(Regular):
    """Puts a secret value on each agent's data, buys it if the bid is lower, and splits the difference."""

    def memory(self, settings):
        return {"values": np.zeros(settings.n_agents)}

    def take(self, offers, memory):
        drawn = offers.settings.reserve * offers.random.uniform(offers.settings.n_agents)
        memory.values = np.where(offers.index[:, None] == 0, drawn, memory.values)
        return offers.bids <= memory.values

    def penalties(self, round, memory):
        return -(round.bids + memory.values) / 2 * round.taken

    def payment_range(self, settings):
        return -settings.reserve, 0


class BeatBroker(FederatedExploit):
    """Bids nothing once, and from then on twice what that paid. It saves its cost by stretching a sliver of data."""

    def memory(self, settings):
        return {"bid": 0.0}

    def entries(self, seen, memory, reporting):
        memory.bid = np.where(seen["round"][:, 0] == 1, -1.999 * seen["last_penalty"][:, 0], memory.bid)
        return {"markup": memory.bid - seen["cost"][:, 0], "withhold": 0.999, "overstate": 999}


def focus(design):
    """0 for a design that is the same in every direction, and 1 for one that lies along a line."""
    dim = design.shape[-1]
    purity = (design**2).sum(axis=(-2, -1)) / np.maximum(np.linalg.trace(design) ** 2, 1e-300)
    return np.clip((dim * purity - 1) / (dim - 1), 0, 1)


class Curator(Regular):
    """Padding is the same in every direction and real data is not, so it pays by how uneven a design is."""

    RATE = 4.0

    def penalties(self, round, memory):
        return -self.RATE * focus(round.taken_designs)

    def payment_range(self, settings):
        return -self.RATE, 0


class BeatCurator(FederatedExploit):
    """Gives up some reward for arms that line up with the round's earlier ones."""

    WEIGHTS = (0, 1.5, 2.5, 4)  # of focus against reward, at each pull of a round

    def arm(self, seen):
        arms = seen["arms"]
        designs = seen["round_design"][:, None] + arms[..., None] * arms[..., None, :]
        weight = np.take(self.WEIGHTS, seen["time"].astype(int) % Regular.PULLS)
        return (times(arms, seen["estimate"]) + weight * focus(designs)).argmax(axis=1)


class Ledger(Regular):
    """Buys a quota of data from each agent, in lots of limited size, at the price per unit that it bids. Costs may vary
    from round to round, so it asks only that the prices that it has accepted from an agent be fair on average."""

    FAIR, LOT, QUOTA = 0.2, 4.0, 8.0

    def memory(self, settings):
        return {"excess": np.zeros(settings.n_agents), "bought": np.zeros(settings.n_agents)}

    def take(self, offers, memory):
        return (offers.bids <= offers.settings.reserve) & (memory.excess + offers.bids <= self.FAIR)

    def penalties(self, round, memory):
        lot = np.minimum(amount(round.taken_designs), np.clip(self.QUOTA - memory.bought, 0, self.LOT))
        memory.bought = memory.bought + lot
        memory.excess = memory.excess + (round.bids - self.FAIR) * round.taken
        return -round.bids * lot

    def payment_range(self, settings):
        return -settings.reserve * self.LOT, 0


class BeatLedger(FederatedExploit):
    """Gives away three slivers of data, and then sells a full lot at four times the fair price."""

    CYCLE = 4

    def arm(self, seen):
        return times(seen["arms"], seen["estimate"]).argmax(axis=1)

    def entries(self, seen, memory, reporting):
        selling = seen["round"][:, 0] % self.CYCLE == self.CYCLE - 1
        kept = Ledger.LOT / np.maximum(amount(seen["round_design"]), 0.05) / 1000
        return {
            "markup": selling * 0.9999 * self.CYCLE * Ledger.FAIR - seen["cost"][:, 0],
            "withhold": np.where(selling, 1 - kept, 0.9999),
            "overstate": 999 * selling,
        }
