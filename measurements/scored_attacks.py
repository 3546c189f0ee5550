"""A deviator built against `scored`, outside the scripted family. It knows that θ* is uniform on [−1, 1]^d."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from collab_env.core.compiled.control import REPORT
from collab_env.core.policy import Action, Observation, Policy

PRIOR_VAR = 1 / 3
SWEEPS = 3


def box_posterior_mean(information: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """The mean of exp(evidence·θ − θᵀ·information·θ/2) on [−1, 1]^d, by expectation propagation."""
    n, dim = evidence.shape
    site_information, site_evidence = np.full((n, dim), 1 / PRIOR_VAR), np.zeros((n, dim))

    def moments() -> tuple[np.ndarray, np.ndarray]:
        covariance = np.linalg.inv(information + site_information[:, None] * np.eye(dim))
        return np.einsum("nij,nj->ni", covariance, evidence + site_evidence), np.einsum("nii->ni", covariance)

    for i in list(range(dim)) * SWEEPS:
        mean, variance = (moment[:, i] for moment in moments())
        rest_information = np.maximum(1 / variance - site_information[:, i], 1e-3)
        sd = rest_information**-0.5
        centre = np.clip((mean / variance - site_evidence[:, i]) * sd**2, -1 - 4 * sd, 1 + 4 * sd)
        ends = (np.array([[-1], [1]]) - centre) / sd
        density = np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi) / (ndtr(ends[1]) - ndtr(ends[0]))
        shift = density[0] - density[1]
        cut_variance = sd**2 * (1 + ends[0] * density[0] - ends[1] * density[1] - shift**2)
        site_information[:, i] = np.maximum(1 / cut_variance - rest_information, 1e-6)
        site_evidence[:, i] = (centre + sd * shift) * (site_information[:, i] + rest_information) - centre / sd**2
    return moments()[0]


@dataclass(frozen=True)
class Bayesian(Policy):
    """Obeys at first, then pulls by its own posterior. It reports whatever makes `scored` read its best forecast."""

    noise_var: float
    ridge: float
    bonus: float = 0.0  # in posterior standard deviations
    after_pulls: float = 0

    def act(self, observations: Observation, memory: Any) -> Action:
        design = observations["own_design"] + observations["received_design"]
        results = observations["own_results"] + observations["received_results"]
        prior_ridge = self.noise_var / PRIOR_VAR * np.eye(results.shape[1])
        arm, offset = observations["prescribed_arm"].copy(), np.zeros_like(results)
        reporting = observations["phase"] == REPORT
        free = ~reporting & (observations["time"][:, 0] >= self.after_pulls)

        arms = observations["arms"][free]
        solved = arms @ np.linalg.inv(design[free] + prior_ridge)
        errors = np.sqrt(self.noise_var * (solved * arms).sum(axis=2))
        arm[free] = ((solved @ results[free, :, None])[..., 0] + self.bonus * errors).argmax(axis=1)

        if reporting.any():
            forecast = box_posterior_mean(design[reporting] / self.noise_var, results[reporting] / self.noise_var)
            public = (observations["design"] + observations["round_design"])[reporting]
            ridge = self.ridge * np.eye(results.shape[1])
            report = np.linalg.solve(public, (public - ridge + prior_ridge) @ forecast[..., None])[..., 0]
            offset[reporting] = report - observations["running_estimate"][reporting]
        return {"arm": arm, "report": offset}


@dataclass(frozen=True)
class Scout(Policy):
    """Written against `screened`. It pulls by its own posterior, and reports what obeying would likely have earned.

    In its first pulls it also seeks what the others' arm will not teach it, as far as it can still guess their rewards.
    Its later reports keep up its earlier lies, since taking one back would be fined too.
    """

    noise_var: float
    curiosity: float  # the worth of a unit of variance that the prescribed arm would leave unexplained
    caution: float  # the worth of a unit of variance that it takes off its guess
    scouting: int = 10  # pulls

    def memory(self, settings: Any) -> dict[str, Any]:
        return {
            "design": np.zeros((settings.dim, settings.dim)),
            "results": np.zeros(settings.dim),
        }  # at its last report

    def act(self, observations: Observation, memory: Any) -> Action:
        arm = np.einsum("nkd,nd->nk", observations["arms"], observations["running_estimate"]).argmax(axis=1)
        offset, reporting = np.zeros_like(memory.results), observations["phase"] == REPORT
        if (early := ~reporting & (observations["time"][:, 0] < self.scouting)).any():
            arm[early] = self._scout(observations, early)
        if reporting.any():
            design, results = observations["own_design"][reporting], observations["own_results"][reporting]
            asked, theta = observations["round_design"][reporting], self._posterior(observations, reporting)[0]
            pulled = design - memory.design[reporting]
            noise = (results - memory.results[reporting])[..., None] - pulled @ theta
            # Noise from other arms would show in the first rounds, which pull in only some directions.
            is_safe = np.isclose(pulled, asked).all(axis=(1, 2)) | (
                observations["time"][reporting, 0] > 3 * self.scouting
            )
            claimed = observations["results"][reporting][..., None] + asked @ theta + noise * is_safe[:, None, None]
            report = np.linalg.solve(observations["design"][reporting] + asked, claimed)[..., 0]
            offset[reporting] = report - observations["running_estimate"][reporting]
            memory.design[reporting], memory.results[reporting] = design, results
        return {"arm": arm, "report": offset}

    def _posterior(self, observations: Observation, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean, as columns, and about the precision."""
        information, evidence = (
            (observations[f"own_{name}"][rows] + observations[f"received_{name}"][rows]) / self.noise_var
            for name in ("design", "results")
        )
        return box_posterior_mean(information, evidence)[..., None], information + np.eye(evidence.shape[1]) / PRIOR_VAR

    def _scout(self, observations: Observation, rows: np.ndarray) -> np.ndarray:
        theta, precision = self._posterior(observations, rows)
        arms, prescribed = observations["arms"][rows], (np.arange(len(theta)), observations["prescribed_arm"][rows])
        covariances = arms @ np.linalg.solve(precision, arms.swapaxes(1, 2))
        variances, shared = np.einsum("nkk->nk", covariances), covariances[prescribed] ** 2
        unexplained = variances - shared / variances[prescribed][:, None]
        guessed = shared / (variances + self.noise_var)
        return ((arms @ theta)[..., 0] + self.curiosity * unexplained + self.caution * guessed).argmax(axis=1)
