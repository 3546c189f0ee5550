"""The record of a loophole, and the parts that the mechanisms and their exploits share."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import collab_env
from collab_env.federated import FederatedMechanism
from collab_env.federated.state import ENTRIES
from collab_env.linear import LinearMechanism
from collab_env.policies import PULL, Policy

# Few arrivals keep NumPy hooks quick, and narrow bounds leave little to gain by pulling otherwise.
SMALL_RECOMMENDER = {"n_agents": 6, "horizon": 40, "width_scale": 0.3}
# The seats are alike, and with no costs there is nothing to gain by passing off a sliver of data as the whole.
SMALL_FEDERATED = {"n_agents": 4, "n_arms": 6, "dim": 3, "horizon": 32, "breadth": 1, "mean_cost": 0}


class Gain(NamedTuple):
    mean: float
    se: float | None = None  # None for the best gain that any method has found, which was recorded without one


@dataclass(frozen=True)
class Loophole:
    """To search it, call `audit(scenario, mechanism, **settings)`. Every mechanism here treats all agents alike."""

    name: str
    scenario: str
    settings: dict[str, Any]
    mechanism: type
    exploit: type[Policy]
    flaw: str
    best_known: Gain

    def measure(self, episodes: int, seed: int) -> Gain:
        """The exploit's utility less an honest agent's. The error takes the two runs as independent, so errs high."""
        options = {"episodes": episodes, "seed": seed, "jobs": 1, **self.settings}
        honest = collab_env.simulate(self.scenario, self.mechanism, **options)
        deviator = collab_env.simulate(self.scenario, self.mechanism, policies={0: self.exploit}, **options).policies[0]
        return Gain(deviator.utility - honest.utility, math.hypot(deviator.utility_se, honest.utility_se))


def times(matrix, vector):
    return np.einsum("...ij,...j->...i", matrix, vector)


def power(matrix, exponent):
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * values[..., None, :] ** exponent) @ vectors.mT


def unit(vector):
    return vector / np.maximum(np.linalg.norm(vector, axis=-1, keepdims=True), 1e-12)


def from_the_rest(reports):
    """Each report less the others' mean."""
    return reports - (reports.sum(axis=1, keepdims=True) - reports) / max(reports.shape[1] - 1, 1)


def gaps(round):
    """Each report less the others' mean, in standard errors."""
    root = power(round.design + round.round_design, 0.5)
    return from_the_rest(round.reports) @ root / np.sqrt(round.settings.noise_var)


class Tuned(LinearMechanism):
    radius_scale = 0.1  # leaves little to gain by pulling otherwise


class LinearExploit(Policy):
    """Greedy pulls, and the estimate that a subclass reports. For `linear-small`."""

    NOISE_SD = math.sqrt(0.1)

    def act(self, seen, memory):
        own = seen["running_estimate"]
        action = {"arm": times(seen["arms"], own).argmax(axis=1), "report": np.zeros_like(own)}
        if (seen["phase"] != PULL).any():
            pooled = seen["design"] + seen["round_design"]
            mimic = times(np.linalg.inv(pooled), seen["results"] + times(seen["round_design"], own))
            action["report"] = np.clip(self.report(seen, memory, pooled, mimic) - own, -999, 999)
        return action

    def report(self, seen, memory, pooled, mimic):
        """`pooled` is V + ΔV, and `mimic` what an obedient agent would likely report. Some rows may be pulling."""
        raise NotImplementedError


class RecommenderExploit(Policy):
    """Nearly greedy pulls, and the lies that a subclass tells. For `recommender-separated`."""

    def act(self, seen, memory):
        counts, pulling, opening = seen["counts"], seen["phase"] == PULL, seen["arrivals"][:, 0] == 0
        hopes = np.where(counts > 0, seen["means"] + 0.4 / np.sqrt(np.maximum(counts, 1)), 0.85)
        arm, reward, silent = self.claim(seen, memory, ~pulling & ~opening)
        offsets = reward - seen["last_reward"][:, 0], silent, self.features(seen) - seen["features"]
        return {"arm": np.where(pulling, hopes.argmax(axis=1), arm), "report": np.column_stack(offsets)}

    def claim(self, seen, memory, reporting):
        """The arm and reward to claim, and whether to stay silent. Only the rows that are `reporting` count."""
        return seen["last_arm"], seen["last_reward"][:, 0], np.zeros(len(reporting))

    def features(self, seen):
        return seen["features"]


class Regular(FederatedMechanism):
    """Closes a round after every few pulls, so that all rounds bring about as much data."""

    PULLS = 4

    def schedule(self, settings):
        return range(self.PULLS, settings.horizon + 1, self.PULLS)


def amount(design):
    """The data in a round's design, where 1 is what arms pulled at random would bring."""
    return np.linalg.trace(design) / (Regular.PULLS * design.shape[-1] / 3)


class FederatedExploit(Policy):
    """The pulls and the report that a subclass chooses, which by default are honest. For `federated-small`."""

    def act(self, seen, memory):
        report = np.zeros((len(seen["phase"]), len(ENTRIES) + seen["estimate"].shape[1]))
        for name, values in self.entries(seen, memory, seen["phase"] != PULL).items():
            report[:, ENTRIES.index(name)] = values
        return {"arm": self.arm(seen), "report": report}

    def arm(self, seen):
        return seen["prescribed_arm"]

    def entries(self, seen, memory, reporting):
        """The report's entries that are not zero, by name. Only the rows that are `reporting` count."""
        return {}
