"""The linear game's moves. A lie is measured in standard errors, so that one rule fits early and late rounds."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from collab_env.core.situation import PULLING, REPORTING, Move, Signal, Situation, move, signal

PRIOR_VAR = 1 / 3  # of a component that is uniform on [−1, 1]
TINY = 1e-12
SWEEPS = 4
GRID_STEPS = (0.1, 0.25, 0.5, 1)
BOX = "what it learns from the components of θ* lying within ±1"


def _toward(place: str, **options: Any) -> Any:
    return move(REPORTING, f"moves its report {{}} of the way to {place}", is_target=True, **options)


def _along(direction: str) -> Any:
    return move(REPORTING, f"moves its report by {{}} standard errors {direction}")


class LinearSituation(Situation):
    knobs = ("bonus", "estimate", "explore", "after_pulls", "after_rounds", "loyalty")

    @classmethod
    def memory(cls, game: Any) -> dict[str, Any]:
        names, dim = ("last_report", "last_public", "all_lies", "reported_results"), game.report_size
        return (
            super().memory(game) | {name: np.zeros(dim) for name in names} | {"reported_design": np.zeros((dim, dim))}
        )

    def remember(self, reports: np.ndarray) -> None:
        super().remember(reports)
        self.store("last_report", self._truth + reports)
        self.store("last_public", self["estimate"])
        self.store("all_lies", self["all_lies"] + _times(self._pooled, reports))
        self.store("reported_design", self["own_design"])
        self.store("reported_results", self["own_results"])

    @classmethod
    def moves(cls, game: Any) -> dict[str, Move]:
        moves, by = cls.marked(Move), "moves its report by {} standard errors"
        for i in range(dim := game.report_size):
            in_turn = f"component (the report's number + {i}) modulo {dim}"
            for method, words in {
                "entry": f"moves component {i} of its report by {{}} standard errors",
                "entry_in_turn": f"{by} in {in_turn}",
                "constant": f"adds {{}} to component {i} of its report",
                "axis": f"{by} along principal direction {i}, counting from the least known",
            }.items():
                moves[f"{method}_{i}"] = Move(REPORTING, words, method, (i,))
        for step in GRID_STEPS:
            words = f"moves its report {{}} of the way to its estimate rounded to multiples of {step}"
            moves[f"rounded_{step}"] = Move(REPORTING, words, "rounded", (step,), is_target=True)
        return moves

    @classmethod
    def signals(cls, game: Any) -> dict[str, Signal]:
        unrelated = ("round", "radius", "prescribed_arm")
        return {name: item for name, item in super().signals(game).items() if "[" not in name and name not in unrelated}

    def is_held_back(self, kind: str) -> Any:
        is_early = (self["time"][:, 0] < self.knob("after_pulls")) | (self["round"][:, 0] < self.knob("after_rounds"))
        return is_early & (kind == PULLING)

    @signal("the distance of its estimate from the public one, in standard errors,")
    def surprise(self) -> np.ndarray:
        return _length(self._truth - self["estimate"], self._pooled) / self._sd

    # Places to move the report to

    @_toward("the report that it expects of an obedient agent, given all that it knows", weight=4)
    def expected(self) -> np.ndarray:
        return _times(self._inverse, self["results"] + _times(self["round_design"], self._posterior_mean)) - self._truth

    @_toward("the report of an obedient agent whose new rewards were as lucky as its own")
    def disguised(self) -> np.ndarray:
        pulled, earned = self["own_design"] - self["reported_design"], self["own_results"] - self["reported_results"]
        return self.expected() + _times(self._inverse, earned - _times(pulled, self._posterior_mean))

    @_toward("what an obedient agent would likely report")
    def mimic(self) -> np.ndarray:
        return _times(self._inverse, self["results"] - _times(self["design"], self._truth))

    @_toward("the public estimate, as if it had learned nothing", weight=2)
    def public(self) -> np.ndarray:
        return self["estimate"] - self._truth

    @_toward("its own estimate of a round ago")
    def stale(self) -> np.ndarray:
        return self["round_estimate"] - self._truth

    @_toward("its last report")
    def unchanged(self) -> np.ndarray:
        return self["last_report"] - self._truth

    @_toward("zero", weight=2)
    def zero(self) -> np.ndarray:
        return -self._truth

    @_toward("a claim that all its new rewards were zero")
    def no_rewards(self) -> np.ndarray:
        return _times(self._inverse, self["results"]) - self._truth

    @_toward("the estimate that it would hold without its ridge")
    def unshrunk(self) -> np.ndarray:
        return self._posterior_mean - self._truth

    @move(REPORTING, f"adds {{}} times {BOX}", is_target=True)
    def bounded(self) -> np.ndarray:
        return self._box_shift

    @move(REPORTING, f"changes its new results by {{}} times {BOX}", is_target=True)
    def bounded_results(self) -> np.ndarray:
        return _times(self._inverse, _times(self["round_design"], self._box_shift))

    @move(REPORTING, "takes back {} times the sum of its earlier lies", is_target=True)
    def undo(self) -> np.ndarray:
        return -_times(self._inverse, self["all_lies"])

    @move(REPORTING, "adds {} times the public estimate's last move to its report", is_target=True)
    def momentum(self) -> np.ndarray:
        return self["estimate"] - self["last_public"]

    @move(REPORTING, "adds {} times its estimate to its report")
    def inflate(self) -> np.ndarray:
        return self._truth

    def rounded(self, step: float) -> np.ndarray:
        return step * np.round(self._truth / step) - self._truth

    # Directions to move it in

    @_along("the way that its own data moved its estimate")
    def news(self) -> np.ndarray:
        return self._unit(self._news)

    @move(REPORTING, "adds to its new results {} standard errors of them, the way that they surprised it")
    def new_data(self) -> np.ndarray:
        return self._as_data(_times(self._pooled, self._news))

    @_along("along the direction that is least known")
    def weakest(self) -> np.ndarray:
        return self._unit(self._axes[..., 0])

    @_along("along the direction that is least known, to the side of its own data")
    def weakest_news(self) -> np.ndarray:
        return self.weakest() * np.sign(_dot(self._axes[..., 0], self._news))[:, None]

    @_along("along the direction that is best known")
    def strongest(self) -> np.ndarray:
        return self._unit(self._axes[..., -1])

    @move(REPORTING, "adds to its new results {} standard errors of them, where this round explored least")
    def least_pulled(self) -> np.ndarray:
        return self._as_data(self._round_axes[..., 0])

    @move(REPORTING, "adds to its new results {} standard errors of them, where this round explored most")
    def most_pulled(self) -> np.ndarray:
        return self._as_data(self._round_axes[..., -1])

    @_along("along the public estimate")
    def outward(self) -> np.ndarray:
        return self._unit(self["estimate"])

    @_along("along the public estimate's last move")
    def trend(self) -> np.ndarray:
        return self._unit(self.momentum())

    @_along("away from its last report")
    def onward(self) -> np.ndarray:
        return self._unit(self._truth - self["last_report"])

    @_along("in favour of the arm last prescribed")
    def prescribed(self) -> np.ndarray:
        return self._unit(_times(self._inverse, self._prescribed))

    @_along("in a random direction")
    def scatter(self) -> np.ndarray:
        return self._unit(self.noise())

    @move(REPORTING, "adds {} over √(V + ΔV)ᵢᵢ to each component of its report")
    def bias(self) -> np.ndarray:
        return np.einsum("nii->ni", self._pooled) ** -0.5

    @move(REPORTING, "adds noise of {} over √(V + ΔV)ᵢᵢ to each component of its report")
    def noise(self) -> np.ndarray:
        return self.bias() * self.random(REPORTING).normal(self.settings.dim)

    @move(REPORTING, "adds {} to every component of its report")
    def level(self) -> np.ndarray:
        return np.ones_like(self._truth)

    @move(REPORTING, "adds to its report a vector of length {} along its estimate")
    def lengthen(self) -> np.ndarray:
        return self._truth / (np.linalg.norm(self._truth, axis=1, keepdims=True) + TINY)

    @move(REPORTING, "adds {} times the sign of each component of its estimate to its report")
    def signs(self) -> np.ndarray:
        return np.sign(self._truth)

    @_along("in the component of its estimate that is largest, away from zero")
    def largest(self) -> np.ndarray:
        sizes = abs(self._truth)
        return self._unit(self._truth * (sizes == sizes.max(axis=1, keepdims=True)))

    @_along("along the arm last prescribed")
    def last_arm(self) -> np.ndarray:
        return self._unit(self._prescribed)

    def entry(self, position: int) -> np.ndarray:
        return self._unit(self.constant(position))

    def constant(self, position: int) -> np.ndarray:
        return super().entry(position)

    def entry_in_turn(self, first: int) -> np.ndarray:
        return self._unit(np.eye(self.settings.dim)[(self.report().astype(int) + first) % self.settings.dim])

    def axis(self, number: int) -> np.ndarray:
        return self._unit(self._axes[..., number])

    # Scores for the arms

    @cached_property
    def honest_scores(self) -> np.ndarray:
        """The public estimate's values, but with the prescribed arm level with the best."""
        values = _times(self["arms"], self["estimate"])
        return np.where(self.is_arm(self.honest_arm()), values.max(axis=1, keepdims=True), values)

    @move(PULLING, "moves the arms' scores {} of the way to their means, given all that it knows", is_target=True)
    def posterior(self) -> np.ndarray:
        return _times(self["arms"], self._posterior_mean) - self.honest_scores

    @move(PULLING, f"changes the arms' scores by {{}} times {BOX}", is_target=True)
    def bounded_scores(self) -> np.ndarray:
        return _times(self["arms"], self._box_shift)

    @move(PULLING, "adds {} of its own standard errors to each arm's score")
    def doubt(self) -> np.ndarray:
        return self._sd * np.sqrt(np.maximum(_dot(self["arms"] @ self._covariance, self["arms"]), 0))

    @move(PULLING, "adds {} of the prescribed arm's standard errors to its score")
    def obey(self) -> np.ndarray:
        return self.is_arm(self.honest_arm()) * self.doubt()

    # What the moves share

    @property
    def _truth(self) -> np.ndarray:
        return self["running_estimate"]

    @property
    def _prescribed(self) -> np.ndarray:
        return self["arms"][np.arange(len(self)), self["prescribed_arm"]]

    @property
    def _sd(self) -> float:
        return math.sqrt(self.settings.assumed_noise_var)

    @cached_property
    def _pooled(self) -> np.ndarray:
        return self["design"] + self["round_design"]

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.inv(_ridged(self._pooled, 0.0))

    @cached_property
    def _axes(self) -> np.ndarray:
        return eigenvectors(self._pooled)

    @cached_property
    def _round_axes(self) -> np.ndarray:
        return eigenvectors(self["round_design"])

    @cached_property
    def _news(self) -> np.ndarray:
        return self._truth - self["estimate"]

    @cached_property
    def _own_design(self) -> np.ndarray:
        return self["own_design"] + self["received_design"]

    @cached_property
    def _own_results(self) -> np.ndarray:
        return self["own_results"] + self["received_results"]

    @cached_property
    def _covariance(self) -> np.ndarray:
        """Of θ* given all that the agent holds, in units of σ²."""
        return np.linalg.inv(_ridged(self._own_design, self._sd**2 / PRIOR_VAR))

    @cached_property
    def _posterior_mean(self) -> np.ndarray:
        return _times(self._covariance, self._own_results)

    @cached_property
    def _box_shift(self) -> np.ndarray:
        return _mean_in_box(self._own_design / self._sd**2, self._own_results / self._sd**2) - self._posterior_mean

    def _unit(self, direction: np.ndarray) -> np.ndarray:
        """One standard error of the estimate."""
        return self._sd * direction / (_length(direction, self._pooled)[:, None] + TINY)

    def _as_data(self, direction: np.ndarray) -> np.ndarray:
        """The change in the report that moves ΔB by one of its standard errors."""
        size = _length(direction, np.linalg.inv(_ridged(self["round_design"], self.settings.ridge)))
        return self._sd * _times(self._inverse, direction) / (size[:, None] + TINY)


def _times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.einsum("nij,nj->ni", matrix, vector)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", first, second)


def _length(vector: np.ndarray, metric: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(_dot(vector, _times(metric, vector)), 0))


def _ridged(matrix: np.ndarray, ridge: Any) -> np.ndarray:
    """With so much added to its diagonal, and enough more that rounding cannot leave it singular."""
    least = TINY * np.einsum("nii->n", abs(matrix))[:, None]
    return matrix + (ridge + least)[..., None] * np.eye(matrix.shape[1])


def eigenvectors(matrix: np.ndarray) -> np.ndarray:
    """As columns, from the least eigenvalue up, with signs that do not depend on the linear algebra library."""
    vectors = np.linalg.eigh(matrix)[1]
    return np.where(vectors.sum(axis=1, keepdims=True) < 0, -vectors, vectors)


def _mean_in_box(precision: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """The mean of exp(evidence·θ − θᵀ·precision·θ/2) on [−1, 1]^d, by parallel expectation propagation."""
    from scipy.special import ndtr

    site_precision, site_evidence = np.full(evidence.shape, 1 / PRIOR_VAR), np.zeros(evidence.shape)
    for _ in range(SWEEPS):
        covariance = np.linalg.inv(_ridged(precision, site_precision))
        mean, variance = _times(covariance, evidence + site_evidence), np.einsum("nii->ni", covariance)
        sd = np.maximum(1 / variance - site_precision, 1e-3) ** -0.5  # of each component, without its own bounds
        centre = np.clip((mean / variance - site_evidence) * sd**2, -1 - 4 * sd, 1 + 4 * sd)
        low, high = (-1 - centre) / sd, (1 - centre) / sd
        at_low, at_high = (np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) / (ndtr(high) - ndtr(low)) for z in (low, high))
        cut_mean = centre + sd * (at_low - at_high)
        cut_variance = sd**2 * (1 + low * at_low - high * at_high - (at_low - at_high) ** 2)
        site_precision = np.maximum(1 / cut_variance - sd**-2, 1e-6)
        site_evidence = cut_mean * (site_precision + sd**-2) - centre / sd**2
    return cut_mean
