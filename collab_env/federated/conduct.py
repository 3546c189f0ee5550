"""How the federated game describes an agent's decisions."""

import numpy as np

from collab_env.core.compiled.linalg import TIE
from collab_env.core.conduct import EXPLORING, Conduct
from collab_env.core.policy import Observation
from collab_env.federated.equations import claims_of


class FederatedConduct(Conduct):
    shares = ("withheld",)
    knobs = EXPLORING | {
        "silent=1": "reports nothing",
        "silent=0": "does report",
        "markup": "adds {} to its bid",
        "to_reserve": "moves its bid {} of the way from its cost to the reserve",
        "withhold": "keeps back a share of {} of its new data, and saves that share of the cost",
        "overstate": "adds {} times the data that it hands in to what it claims",
        "padding": "adds {} to each diagonal entry of its design, with made-up results that fit its estimate",
        "offset": "adds {} to each component of its results",
        "mimic": "moves its results {} of the way to what its estimate predicts",
        "inflate": "adds {} times its results to those that it claims",
        "noise": "adds noise to its results, as if each reward had {} more standard deviation",
        "after_rounds": "is honest until round {} has closed",
        "for_rounds": "is honest again after {} rounds of deviating",
    }

    def explores(self, observation: Observation, arm: int) -> bool:
        values = observation["arms"] @ observation["estimate"]
        return values[arm] < values.max() - TIE

    def count_report(self, observation: Observation, arm: int, report: np.ndarray) -> dict[str, float]:
        """A lie is measured by what it does to the bid and the data, since some entries do nothing."""
        truth = [
            observation["cost"],
            *(observation[name][None] for name in ("round_design", "round_results", "estimate")),
        ]
        told, honest = (claims_of(entries[None], *truth) for entries in (report, np.zeros_like(report)))
        changes = [told.bids - honest.bids, told.designs - honest.designs, told.results - honest.results]
        size = float(np.linalg.norm(np.concatenate(changes, axis=None)))
        withheld = 1 - float(told.real_share[0])
        return {"reports": 1, "false_reports": int(size > 0 or withheld > 0), "lie_size": size, "withheld": withheld}
