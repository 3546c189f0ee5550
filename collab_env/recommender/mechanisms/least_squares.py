"""Least squares over every report: it shows how much sharing can teach, and it believes whatever it is told."""

import math
from typing import Any

from collab_env.core.compiled.lanes import runs
from collab_env.core.compiled.views import Row
from collab_env.core.mechanism import compiled
from collab_env.recommender.equations import counterfactual_width
from collab_env.recommender.mechanisms.protocol import Mediator
from collab_env.recommender.mechanisms.ridge import add_reports, empty_fits, predict, predict_all
from collab_env.recommender.settings import RecommenderSettings
from collab_env.recommender.state import RecommenderState


class LeastSquares(Mediator):
    """Sends ⟨α, V⁻¹B⟩ + s·√(log(N√d))·‖α‖ in the V⁻¹ norm, where V = I + Σααᵀ and B = Σα·reward for each arm."""

    treats_agents_alike = True

    def memory(self, settings: RecommenderSettings) -> dict[str, Any]:
        return {**empty_fits(settings, ridge=1.0), "log_root_dim": 0.5 * math.log(settings.dim)}

    @compiled
    def bounds(view: RecommenderState, memory: Row) -> None:
        bounds, predictions, variances = view.bounds, memory.predictions, memory.variances
        width = counterfactual_width(view.log_arrivals, memory.log_root_dim, view.width_scale, 1.0)
        predict_all(memory, view.reported_features[view.agent])
        for run in runs(len(bounds)):
            bounds[run] = predictions[run] + width * math.sqrt(variances[run])

    @compiled
    def record(view: RecommenderState, memory: Row) -> None:
        if not view.withheld:
            prediction, variance = predict(memory, view.reported_features[view.agent], view.claimed_arm)
            add_reports(memory, view.claimed_arm, 1.0, view.claimed_reward - prediction, variance)
