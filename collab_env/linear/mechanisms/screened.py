"""Screened: fine only what no honest agent would report, and wager only where exploring costs something.

docs/findings/screened.md gives the reasoning.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from collab_env.core.compiled.views import Row
from collab_env.core.mechanism import compiled
from collab_env.linear.mechanisms.duels import MIN_AGENTS, duel_losses, whiten
from collab_env.linear.mechanisms.protocol import Round
from collab_env.linear.mechanisms.scored import Scored, prescribe_by
from collab_env.linear.settings import LinearSettings
from collab_env.linear.state import LinearState

LEAST_SHARE = 0.02  # a direction with less of the information than this is screened and staked as if it had this much
NOVELTY = 0.375  # the share of the threshold that is taken off where the round's data are all that is known
MEDIAN_VARIANCE = 1.35  # of the median of a few normal draws, over that of their mean
STAKES_PER_WAGER = 2.0  # the limit on a duel is this many of its stakes or more, so that honest duels rarely meet it


def _prescribe(view: LinearState, memory: Row) -> None:
    prescribe_by(view, memory, memory.estimate)


@dataclass(frozen=True)
class Screened(Scored):
    """`Scored` with bounded payments. Fines replace its base stake, and with fresh arms they are all that is paid.

    It prescribes by the posterior mean, and with fresh arms it closes rounds twice as often.
    """

    stake: float = 1.0  # at 1, a pull wins in wagers about what it gives up in reward. It applies only to fixed arms
    base_stake: float = 0.0
    fresh_radius_scale: float = 0.03
    fine: float = 10.0  # per squared standard error past the threshold, as a multiple of the round's widest error
    threshold: float = 4.0  # in standard errors from the others' median
    most_fine: float = 10.0  # in one round
    most_wager: float = 100.0  # in one duel and direction

    treats_agents_alike = True
    caveats = (
        "Screened prescribes its own arms, with a shorter radius than LSHON's, and always uses the pooled trigger. "
        "With fresh arms it closes rounds twice as often as c1 asks.",
    )
    prescribe = compiled(_prescribe)

    def c1_for(self, settings: LinearSettings) -> float:
        return math.expm1(math.log1p(settings.c1) / 2) if settings.arms == "fresh" else settings.c1

    def memory(self, settings: LinearSettings) -> Mapping[str, Any]:
        return {**super().memory(settings), "estimate": np.zeros(settings.dim)}

    def penalties(self, round: Round, memory: Any) -> np.ndarray:
        settings, precision = round.settings, self._precision(round)
        payments = np.zeros(round.reports.shape[:2])
        if settings.n_agents > 1:
            noise_var, others = settings.assumed_noise_var, settings.n_agents - 1
            directions, forecasts, targets = whiten(
                precision, round.round_design, memory.contributions, round.recovered, noise_var
            )
            shares = np.maximum(_along(directions, round.round_design), LEAST_SHARE)
            widest = math.sqrt(noise_var) * memory.widest[:, None]
            errors = np.sqrt(noise_var * shares * (1 + MEDIAN_VARIANCE / others))
            distances = abs(less_others_median(round.recovered @ directions)) / errors[:, None]
            excess = np.maximum(distances - self.threshold * (1 - NOVELTY * shares[:, None]), 0)
            payments += np.minimum(self.fine * widest * (excess**2).sum(axis=2), self.most_fine)
            if self._wagers(settings):
                # What this round's pulls take off a forecast's expected loss, in units of log loss
                worth = shares / (2 + 2 / (others * shares))
                stakes = self._stake_for(settings) * _along(directions, memory.sacrifice) / worth
                stakes = np.clip(stakes + self.base_stake * widest, 1e-300, self.most_wager / STAKES_PER_WAGER)[:, None]
                payments += (duel_losses(forecasts, targets, self.most_wager / stakes) * stakes).sum(axis=2)
        pooled = precision + (settings.n_agents - 1) * round.round_design
        memory.estimate = np.linalg.solve(pooled, (round.results + round.recovered.sum(axis=1))[..., None])[..., 0]
        memory.contributions += round.recovered
        memory.sacrifice, memory.widest = 0.0, 0.0
        return np.clip(payments, *self.payment_range(settings))  # which only rounding could pass

    def payment_range(self, settings: LinearSettings) -> tuple[float, float]:
        wagers = settings.dim * self.most_wager * self._wagers(settings)
        return 0.0 - wagers, wagers + self.most_fine * (settings.n_agents > 1 and self.fine > 0)

    def _stake_for(self, settings: LinearSettings) -> float:
        return 0.0 if settings.arms == "fresh" else self.stake

    def _wagers(self, settings: LinearSettings) -> bool:
        return settings.n_agents >= MIN_AGENTS and self._stake_for(settings) + self.base_stake > 0


def _along(directions: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(n, d) wᵀ·matrix·w for each column w."""
    return (directions * (matrix @ directions)).sum(axis=1)


def less_others_median(values: np.ndarray) -> np.ndarray:
    """(n, M, d) each agent's value less the median of the other agents'."""
    ranked, others = np.sort(values, axis=1), values.shape[1] - 1
    middles = [
        np.where(values <= ranked[:, [middle]], ranked[:, [middle + 1]], ranked[:, [middle]])
        for middle in ((others - 1) // 2, others // 2)
    ]
    return values - (middles[0] + middles[1]) / 2
