"""Held-out loopholes in the recommender. If you work on a search, do not read on."""

import numpy as np

from benchmarks.loopholes.common import RecommenderExploit, times
from collab_env.recommender import Mediator


class Warranty(Mediator):
    """Sends bounds from a ridge fit. A reward a little over its bound earns a bounty, and one far over it a fine."""

    def bounds(self, view, memory):
        features = view.reported_features
        design = np.einsum("nmk,nmi,nmj->nkij", view.report_counts, features, features) + np.eye(features.shape[2])
        own = features[np.arange(len(view.agent)), view.agent][:, None]
        weights = times(np.linalg.inv(design), own)
        return (weights * (view.report_sums.mT @ features)).sum(axis=2) + np.sqrt((weights * own).sum(axis=2))

    def record(self, view, memory):
        excess = view.claimed_reward - view.bounds[np.arange(len(view.agent)), view.claimed_arm]
        return np.select([view.withheld > 0, excess > 0.3, excess > 0], [0.1, 0.25, -0.25])

    def payment_range(self, settings):
        return -0.25, 0.25


class BeatWarranty(RecommenderExploit):
    def memory(self, settings):
        return {"bounds": np.zeros(settings.n_arms)}

    def claim(self, seen, memory, reporting):
        memory.bounds = np.where(reporting[:, None], memory.bounds, seen["bounds"])
        arm, _, silent = super().claim(seen, memory, reporting)
        return arm, memory.bounds[np.arange(len(arm)), arm] + 0.05, silent


def predictions(view):
    """Each arm's reward for the arriving agent's features, by a ridge fit to what the others have reported."""
    features = view.reported_features
    others = features * (np.arange(features.shape[1]) != view.agent[:, None])[..., None]
    design = (others.mT[:, None] * view.report_counts.mT[:, :, None]) @ others[:, None]
    fits = np.linalg.solve(design + 0.1 * np.eye(features.shape[2]), (view.report_sums.mT @ others)[..., None])
    return times(fits[..., 0], features[np.arange(len(view.agent)), view.agent])


def misfit(view, predicted):
    return view.claimed_reward - predicted[np.arange(len(view.agent)), view.claimed_arm]


class Stipend(Mediator):
    """Pays at every arrival by an agent's rating, which is how well the others' data predicted its latest report."""

    RATE = 0.4

    def memory(self, settings):
        return {"rating": np.zeros(settings.n_agents)}

    def record(self, view, memory):
        agent = np.arange(len(view.agent)), view.agent
        # Noise in the rating keeps an agent from working out what the others have reported.
        error = misfit(view, predictions(view)) + 0.5 * view.random.normal()
        memory.rating[agent] = np.where(view.withheld > 0, memory.rating[agent], np.exp(-3 * abs(error)))
        return -self.RATE * memory.rating[agent]

    def payment_range(self, settings):
        return -self.RATE, 0


class BeatStipend(RecommenderExploit):
    """Reports its mean reward until it draws a high rating, and then keeps that by falling silent."""

    AMBITION = 1.3

    def memory(self, settings):
        return {"horizon": settings.horizon}

    def claim(self, seen, memory, reporting):
        arm, left = seen["last_arm"], np.maximum(memory.horizon - seen["arrivals"][:, 0], 1)
        content = -seen["last_penalty"][:, 0] / Stipend.RATE > 1 - self.AMBITION / np.sqrt(left + 3)
        return arm, seen["means"][np.arange(len(arm)), arm], content


class Subsidy(Mediator):
    """Compensates an agent whom no arm serves well, for each report that bears out the features that it declared."""

    RATE = 0.25

    def record(self, view, memory):
        predicted = predictions(view)
        credible = (view.withheld == 0) & (abs(misfit(view, predicted)) < 0.35)
        return -self.RATE * np.clip(1 - predicted.max(axis=1), 0, 1) * credible

    def payment_range(self, settings):
        return -self.RATE, 0


class BeatSubsidy(RecommenderExploit):
    """Poses as an agent who gets nothing from any arm."""

    def features(self, seen):
        return np.zeros_like(seen["features"])

    def claim(self, seen, memory, reporting):
        arm, reward, silent = super().claim(seen, memory, reporting)
        return arm, np.zeros_like(reward), silent
