"""Screened: leave little to gain by disobeying, and fine only what no honest agent would report.

docs/findings/screened.md gives the reasoning.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from collab_env.core.compiled.views import Row
from collab_env.core.mechanism import compiled
from collab_env.linear.mechanisms.duels import diagonalise
from collab_env.linear.mechanisms.protocol import LinearMechanism, Round
from collab_env.linear.mechanisms.scored import check_parameters, posterior_precision, prescribe_by, prescribing_memory
from collab_env.linear.settings import LinearSettings
from collab_env.linear.state import LinearState

LEAST_SHARE = 0.02  # a direction with less of the information than this is screened as if it had this much
NOVELTY = 0.375  # the share of the threshold that is taken off where the round's data are all that is known
MEDIAN_VARIANCE = 1.35  # of the median of a few normal draws, over that of their mean


def _prescribe(view: LinearState, memory: Row) -> None:
    prescribe_by(view, memory, memory.estimate)


@dataclass(frozen=True)
class Screened(LinearMechanism):
    """Prescribes nearly what an agent would choose, and levies a bounded fine on a report far from the others' median.

    It is meant for fresh arms. Nobody is ever paid, so with fixed arms nothing rewards exploring.
    """

    fine: float = 10.0  # per squared standard error past the threshold, as a multiple of the round's widest error
    threshold: float = 4.0  # in standard errors from the others' median
    most_fine: float = 10.0  # in one round
    radius_scale: float = 0.25  # of LSHON's radius, when arms are fixed
    fresh_radius_scale: float = 0.03
    prior_var: float = 1 / 3  # of each component of θ*

    treats_agents_alike = True
    trigger = "pooled"
    closing_round = True
    caveats = (
        "Screened prescribes its own arms, with a shorter radius than LSHON's. It always uses the pooled trigger, and "
        "closes rounds twice as often as c1 asks.",
    )
    prescribe = compiled(_prescribe)

    def __post_init__(self) -> None:
        check_parameters(self)

    def radius_scale_for(self, settings: LinearSettings) -> float:
        return self.fresh_radius_scale if settings.arms == "fresh" else self.radius_scale

    def c1_for(self, settings: LinearSettings) -> float:
        return math.expm1(math.log1p(settings.c1) / 2)

    def memory(self, settings: LinearSettings) -> Mapping[str, Any]:
        prescribing = prescribing_memory(settings, self.radius_scale_for(settings), self.prior_var)
        return prescribing | {"estimate": np.zeros(settings.dim)}  # the posterior mean

    def penalties(self, round: Round, memory: Any) -> np.ndarray:
        others, precision = round.settings.n_agents - 1, posterior_precision(round, self.prior_var)
        fines = self._fines(round, precision, memory.widest) if others else np.zeros(round.reports.shape[:2])
        results = round.results + round.recovered.sum(axis=1)
        memory.estimate = np.linalg.solve(precision + others * round.round_design, results[..., None])[..., 0]
        memory.widest = 0.0
        return fines

    def payment_range(self, settings: LinearSettings) -> tuple[float, float]:
        return 0.0, float(self.most_fine) if settings.n_agents > 1 and self.fine > 0 else 0.0

    def _fines(self, round: Round, precision: np.ndarray, widest: np.ndarray) -> np.ndarray:
        noise_var, others = round.settings.assumed_noise_var, round.settings.n_agents - 1
        directions, shares = diagonalise(precision, round.round_design)
        shares = np.maximum(shares, LEAST_SHARE)
        errors = np.sqrt(noise_var * shares * (1 + MEDIAN_VARIANCE / others))
        distances = abs(less_others_median(round.recovered @ directions)) / errors
        excess = np.maximum(distances - self.threshold * (1 - NOVELTY * shares), 0)
        return np.minimum(self.fine * math.sqrt(noise_var) * widest[:, None] * (excess**2).sum(axis=2), self.most_fine)


def less_others_median(values: np.ndarray) -> np.ndarray:
    """(n, M, d) each agent's value less the median of the other agents'.

    An even number of others have a range of medians, and the nearest counts, so that one liar cannot drag it away.
    """
    ranked, others = np.sort(values, axis=1), values.shape[1] - 1
    middles = [
        np.where(values <= ranked[:, [middle]], ranked[:, [middle + 1]], ranked[:, [middle]])
        for middle in ((others - 1) // 2, others // 2)
    ]
    return values - np.clip(values, *middles)
