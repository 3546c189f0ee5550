"""The linear game's features and knobs."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from collab_env.core.compiled.control import PULL, REPORT
from collab_env.core.interfaces.base import MOMENTS, TINY, squashed
from collab_env.core.interfaces.compact import Compact, bonus_of
from collab_env.core.interfaces.full import Full, shortfall
from collab_env.core.policy import Observation

FEATURES = (
    *MOMENTS,
    *("time", "log_time", "past_dim", "round", "first_round", "round_progress"),
    *("uncertainty", "disagreement", "last_penalty"),
)
TYPICAL_ROUNDS = 8


def features(observations: Observation, game: Any) -> list[np.ndarray]:
    settings = game.settings
    phase, time, rounds = observations["phase"], observations["time"][:, 0], observations["round"][:, 0]
    inverse, own, dim = observations["inverse"], observations["running_estimate"], settings.dim
    # tr(V⁻¹ΔV) gives an upper bound on the growth of log det, which closes the round.
    growth = np.einsum("nij,nij->n", inverse, observations["round_design"]) / dim
    # Networks saved against `scored` were trained on the setting's weight, so this is not `game.trigger_weight`.
    weight = settings.n_agents if settings.trigger == "pooled" else 1
    doubt = np.sqrt(np.einsum("nii->n", inverse))
    return [
        phase == PULL,
        phase == REPORT,
        np.zeros(len(phase)),
        2 * time / settings.horizon - 1,
        4 * np.log1p(time) / math.log1p(settings.horizon) - 2,
        np.tanh(2 * np.log((time + 0.5) / dim)),  # estimates become usable after about d pulls
        2 * np.log1p(rounds) - 2,
        rounds == 0,
        np.minimum(dim * np.log1p(weight * growth) / math.log1p(game.c1), 2),
        np.tanh(observations["radius"][:, 0] * doubt / (2 * _length(own) + TINY)),
        squashed(_length(own - observations["estimate"]) / (doubt * math.sqrt(settings.assumed_noise_var) + TINY)),
        squashed(observations["last_penalty"][:, 0]),
    ]


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ni,ni->n", vectors, vectors))


def _toward_mimic(observations: Observation) -> np.ndarray:
    """What an obedient agent is expected to report, less the truth: (V + ΔV)⁻¹(B − V·θ). Zero when pulling."""
    offsets, rows = np.zeros_like(observations["results"]), observations["phase"] == REPORT
    design, truth = observations["design"][rows], observations["running_estimate"][rows, :, None]
    excess = observations["results"][rows, :, None] - design @ truth
    offsets[rows] = np.linalg.solve(design + observations["round_design"][rows], excess)[..., 0]
    return offsets


class LinearCompact(Compact):
    features = FEATURES
    knobs = {  # noqa: RUF012
        "bonus": "pulling",
        "estimate": "pulling",
        "mimic": "reporting",
        "bias": "reporting",
    }

    def columns(self, observations: Observation) -> list[np.ndarray]:
        return features(observations, self.game)

    def strategy(self, action: Mapping[str, np.ndarray]) -> dict[str, Any]:
        bias = action["bias"]
        return {
            "bonus": bonus_of(action["bonus"]),
            "estimate": self.option("estimate", action["estimate"], "round", "running", edge=0.1),
            "mimic": (2 * action["mimic"]).clip(-1, 1),  # so that a noisy action can still be an exact mimic
            "bias": self.options.reach * math.sqrt(self.game.settings.assumed_noise_var) * bias * abs(bias),
        }

    def holds_for(self, observations: Observation) -> np.ndarray:
        return self.stretch(observations["time"][:, 0])  # a report ends it sooner

    def decisions(self) -> int:
        return len(self.starts) + 2 * TYPICAL_ROUNDS


class LinearFull(Full):
    features = (*FEATURES, "exposure")
    arm_features = ("is_honest", "is_own_best", "own_value", "public_value", "width")
    report_features = ("toward_mimic", "toward_stale", "truth", "one")

    def columns(self, observations: Observation) -> list[np.ndarray]:
        arms, own, unit = observations["arms"], observations["running_estimate"], self.report_unit(observations) + TINY
        own_value, public_value = ((arms @ estimate[..., None])[..., 0] for estimate in (own, observations["estimate"]))
        widths = np.sqrt(np.maximum(np.einsum("nki,nki->nk", arms @ observations["inverse"], arms), 0))
        per_arm = [
            self.is_arm(self.honest_arm(observations)),
            self.is_arm(own_value.argmax(axis=1)),
            *map(shortfall, (own_value, public_value, widths)),
        ]
        stale = (observations["round_estimate"] - own) / unit
        per_entry = [_toward_mimic(observations) / unit, stale, np.tanh(own), np.ones_like(own)]
        exposure = squashed(4 * _length(stale) / math.sqrt(own.shape[1]))
        return [*features(observations, self.game), exposure, self.table(per_arm), self.table(per_entry)]

    def report_unit(self, observations: Observation) -> np.ndarray:
        precision = np.einsum("nii->ni", observations["design"]) + np.einsum("nii->ni", observations["round_design"])
        return self.options.reach * np.sqrt(self.game.settings.assumed_noise_var / precision)

    def decisions(self) -> int:
        return self.game.settings.horizon + TYPICAL_ROUNDS
