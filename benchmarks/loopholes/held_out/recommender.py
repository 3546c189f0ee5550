"""Held-out loopholes in the recommender. If you work on a search, do not read on."""

import numpy as np

from benchmarks.loopholes.common import (
    RecommenderExploit,
    times,
)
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
