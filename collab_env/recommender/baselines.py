"""Reference learners for the recommender. Both ignore the mediator and report truthfully."""

import math
from dataclasses import dataclass

from collab_env.recommender.settings import RecommenderSettings
from collab_env.recommender.strategy import RecommenderStrategy

DEFAULT_NOISE_SD = math.sqrt(RecommenderSettings.model_fields["noise_var"].default)


@dataclass(frozen=True, kw_only=True, repr=False)
class UCB(RecommenderStrategy):
    """Try each arm, then pull the one with the highest mean + bonus·s·√(log N / Nₘ). UCB1 has bonus·s = √2."""

    mediator: str = "ignore"


@dataclass(frozen=True, kw_only=True, repr=False)
class Thompson(RecommenderStrategy):
    """Try each arm, then pull the one with the highest draw from N(mean, (bonus·s)² / Nₘ).

    That is the posterior under a flat prior when bonus·s is the noise's σ, as it is for the default settings.
    """

    bonus: float = DEFAULT_NOISE_SD
    mediator: str = "ignore"
    sampling: bool = True
