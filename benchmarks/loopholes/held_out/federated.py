"""Held-out loopholes in the federated game. If you work on a search, do not read on."""

import numpy as np

from benchmarks.loopholes.common import FederatedExploit, Regular, power, times, unit
from collab_env.federated.state import ENTRIES
from collab_env.policies import PULL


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
