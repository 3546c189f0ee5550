"""Mechanisms and policies in NumPy, as a user would write them."""

import numpy as np

from collab_env.federated import FederatedMechanism
from collab_env.linear import LinearMechanism
from collab_env.policies import Policy
from collab_env.recommender import Mediator


class Greedy(Policy):
    def act(self, observations, memory):
        return {"arm": np.einsum("nkd,nd->nk", observations["arms"], observations["round_estimate"]).argmax(axis=1)}


class Optimistic(LinearMechanism):
    """The mechanism `none`, which prescribes what LSHON does and levies nothing."""

    def prescribe(self, view, memory):
        widths = np.sqrt(np.einsum("nkd,nkd->nk", view.arms @ view.inverse, view.arms))
        return ((view.arms @ view.estimate[..., None])[..., 0] + view.radius[:, None] * widths).argmax(axis=1)


class Pooling(Mediator):
    """Sends everyone the mean of all the reports of each arm, with a bonus."""

    def memory(self, settings):
        return {"counts": np.ones(settings.n_arms), "sums": np.zeros(settings.n_arms)}

    def bounds(self, view, memory):
        return memory.sums / memory.counts + np.sqrt(view.log_arrivals[:, None] / memory.counts)

    def record(self, view, memory):
        worlds = np.arange(len(view.agent))
        memory.counts[worlds, view.claimed_arm] += 1 - view.withheld
        memory.sums[worlds, view.claimed_arm] += view.claimed_reward


class PostedPrice(FederatedMechanism):
    """Buys data from whoever bids at most a fixed price, and pays them that price."""

    price = 0.5

    def take(self, offers, memory):
        return offers.reported & (offers.bids <= self.price)

    def penalties(self, round, memory):
        return -self.price * round.taken

    def payment_range(self, settings):
        return -self.price, 0.0
