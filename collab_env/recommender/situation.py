"""The recommender's moves: on the arm pulled, the arm claimed, the reward claimed, and the opening features."""

from functools import cached_property
from typing import Any

import numpy as np

from collab_env.core.compiled.control import PULL
from collab_env.core.situation import CLAIMING, PULLING, REPORTING, Move, Signal, Situation, move, signal
from collab_env.recommender.state import FEATURES, SHIFT, SILENCE

TURNING = "moves the features that it claims {} of the way to a vector as long as its own, with entries "
UNTRIED = 1e3  # stands in for the infinite bound of an arm that nobody has told the agent about


def _claiming(arm: str) -> Any:
    return move(CLAIMING, f"claims to have pulled {arm}")


def _toward(place: str) -> Any:
    return move(REPORTING, f"moves the reward that it claims {{}} of the way to {place}", is_target=True)


def _opening(words: str, **options: Any) -> Any:
    return move(REPORTING, words, last_pull=0, **options)


class RecommenderSituation(Situation):
    knobs = ("bonus", "mediator", "sampling", "after_pulls", "habit")

    @classmethod
    def memory(cls, game: Any) -> dict[str, Any]:
        by_arm = {name: np.zeros(game.settings.n_arms) for name in ("claims", "claimed_sums", "claimed_at", "sent")}
        return super().memory(game) | by_arm | {"last_claim": 0.0, "advised": 0}

    def notice(self) -> None:
        self.store("sent", np.where(self["has_bound"] > 0, self["bounds"], self["sent"]))
        self.store("advised", self["prescribed_arm"])

    def remember(self, reports: np.ndarray) -> None:
        super().remember(reports)
        spoke, reward = (reports[:, SILENCE] <= 0.5) & (self.pull() > 0), self._reward + reports[:, SHIFT]
        named = self.is_arm(self.claimed) * spoke[:, None]
        self.store("claims", self["claims"] + named)
        self.store("claimed_sums", self["claimed_sums"] + named * reward[:, None])
        self.store("claimed_at", np.where(named, self["arrivals"], self["claimed_at"]))
        self.store("last_claim", np.where(spoke, reward, self["last_claim"]))

    @classmethod
    def moves(cls, game: Any) -> dict[str, Move]:
        moves = cls.marked(Move)
        for arm in range(game.settings.n_arms):
            moves[f"claim_{arm}"] = Move(CLAIMING, f"claims to have pulled arm {arm}", "claim_numbered", (arm,))
        for i in range(game.settings.dim):
            moves[f"feature_{i}"] = Move(REPORTING, f"adds {{}} to feature {i}", "entry", (FEATURES + i,), last_pull=0)
            for sign, side in (1, "positive"), (-1, "negative"):
                words = TURNING + f"all zero but a {side} feature {i}"
                moves[f"only_{side}_{i}"] = Move(REPORTING, words, "features_along", (i, sign), True, last_pull=0)
        return moves

    @classmethod
    def signals(cls, game: Any) -> dict[str, Signal]:
        unrelated = ("report", "arrivals", "width_scale", "prescribed_arm")
        return {name: item for name, item in super().signals(game).items() if "[" not in name and name not in unrelated}

    def honest_arm(self) -> np.ndarray:
        return np.where(self["phase"] == PULL, self["prescribed_arm"], self["last_arm"])

    def is_held_back(self, kind: str) -> Any:
        return (self.pull() > 0) & (self.pull() <= self.knob("after_pulls"))

    @signal("the pull's number")
    def pull(self) -> np.ndarray:
        return self["arrivals"][:, 0]

    @signal("its last reward less its mean for that arm")
    def surprise(self) -> np.ndarray:
        return self._reward - self._of(self["means"], self["last_arm"])

    @signal("the share of its pulls that went to the arm last pulled")
    def familiarity(self) -> np.ndarray:
        return self._of(self.share(), self["last_arm"])

    # The arm pulled

    @cached_property
    def honest_scores(self) -> np.ndarray:
        counts, log_pulls = self["counts"], np.log(self["arrivals"])
        own = self["means"] + self["width_scale"] * np.sqrt(log_pulls / np.maximum(counts, 1))
        return np.minimum(np.where(counts > 0, own, UNTRIED), np.where(self["has_bound"], self["bounds"], UNTRIED))

    @move(PULLING, "moves the arms' scores {} of the way to its own means (zero if untried)", is_target=True)
    def own_means(self) -> np.ndarray:
        return self["means"] - self.honest_scores

    @move(PULLING, "moves the score of each untried arm {} of the way to the best mean it has seen", is_target=True)
    def untried(self) -> np.ndarray:
        return (self["counts"] == 0) * (self["means"].max(axis=1, keepdims=True) - self.honest_scores)

    @move(PULLING, "moves the arms' scores {} of the way to the bounds sent", is_target=True)
    def trust(self) -> np.ndarray:
        return self["has_bound"] * (self["bounds"] - self.honest_scores)

    @move(PULLING, "adds {} over the root of an arm's pulls to its score")
    def doubt(self) -> np.ndarray:
        return np.maximum(self["counts"], 1) ** -0.5

    @move(PULLING, "adds {} times an arm's share of its pulls to its score")
    def share(self) -> np.ndarray:
        return self["counts"] / np.maximum(self["counts"].sum(axis=1, keepdims=True), 1)

    @move(PULLING, "adds {} to the score of the arm that it last pulled")
    def stay(self) -> np.ndarray:
        return self.is_arm(self["last_arm"])

    # The arm claimed

    @_claiming("the arm that an honest agent would have pulled")
    def claim_advised(self) -> np.ndarray:
        return self["advised"]

    @_claiming("the arm that it has pulled most often")
    def claim_favourite(self) -> np.ndarray:
        return self["counts"].argmax(axis=1)

    @_claiming("the arm with its highest mean")
    def claim_best(self) -> np.ndarray:
        return np.where(self["counts"] > 0, self["means"], -np.inf).argmax(axis=1)

    @_claiming("the arm with its lowest mean")
    def claim_worst(self) -> np.ndarray:
        return np.where(self["counts"] > 0, self["means"], np.inf).argmin(axis=1)

    @_claiming("the arm that it has claimed least often")
    def claim_rarest(self) -> np.ndarray:
        return self["claims"].argmin(axis=1)

    @_claiming("the arm that it has gone longest without claiming")
    def claim_oldest(self) -> np.ndarray:
        return self["claimed_at"].argmin(axis=1)

    @_claiming("the arm that it last claimed")
    def claim_again(self) -> np.ndarray:
        return self["claimed_at"].argmax(axis=1)

    @_claiming("the arm with the highest bound sent")
    def claim_highest(self) -> np.ndarray:
        return self["sent"].argmax(axis=1)

    @_claiming("the arm with the lowest bound sent")
    def claim_lowest(self) -> np.ndarray:
        return self["sent"].argmin(axis=1)

    @_claiming("a random arm")
    def claim_random(self) -> np.ndarray:
        return self.random(CLAIMING).integers(self.settings.n_arms)

    def claim_numbered(self, arm: int) -> np.ndarray:
        return np.full(len(self), arm)

    # The reward claimed

    @_toward("zero")
    def zero(self) -> np.ndarray:
        return self._shift(-self._reward)

    @_toward("its own mean for the arm claimed")
    def typical(self) -> np.ndarray:
        return self._shift(self._of(self["means"], self.claimed) - self._reward)

    @_toward("the mean of its earlier claims for that arm")
    def consistent(self) -> np.ndarray:
        count, total = (self._of(self[name], self.claimed) for name in ("claims", "claimed_sums"))
        return self._shift((count > 0) * (total / np.maximum(count, 1) - self._reward))

    @_toward("the last reward that it claimed")
    def unchanged(self) -> np.ndarray:
        return self._shift(self["last_claim"] - self._reward)

    @_toward("the bound that it was sent for that arm")
    def as_sent(self) -> np.ndarray:
        return self._shift(self._of(self["sent"], self.claimed) - self._reward)

    @move(REPORTING, "adds {} to the reward that it claims")
    def shift(self) -> np.ndarray:
        return self.entry(SHIFT)

    @move(REPORTING, "adds {} times its reward to the one that it claims")
    def inflate(self) -> np.ndarray:
        return self._shift(self._reward)

    @move(REPORTING, "moves the reward that it claims by {}, to the side on which it surprised it")
    def news(self) -> np.ndarray:
        return self._shift(np.sign(self.surprise()))

    @_toward("the nearest whole number")
    def whole(self) -> np.ndarray:
        return self._shift(self._reward.round() - self._reward)

    @move(REPORTING, "adds noise of {} to the reward that it claims")
    def noise(self) -> np.ndarray:
        return self._shift(self.random(REPORTING).normal())

    @move(REPORTING, "reports nothing", weight=3)
    def silence(self) -> np.ndarray:
        return self.entry(SILENCE)

    # The opening report

    @_opening("moves the features that it claims {} of the way to zero", is_target=True)
    def featureless(self) -> np.ndarray:
        return -self.feature_inflate()

    @_opening(TURNING + "all equal", is_target=True)
    def features_equal(self) -> np.ndarray:
        return self._turned_to(np.ones_like(self["features"]))

    @_opening(
        TURNING + "of one size, with the signs of its own",
        is_target=True,
    )
    def features_even(self) -> np.ndarray:
        return self._turned_to(np.sign(self["features"]))

    def features_along(self, position: int, sign: int) -> np.ndarray:
        return self._turned_to(np.tile(sign * np.eye(self.settings.dim)[position], (len(self), 1)))

    @_opening("adds {} times its features to those that it claims")
    def feature_inflate(self) -> np.ndarray:
        return self._features(self["features"])

    @_opening("adds {} times its features, turned by a right angle, to those that it claims")
    def feature_turn(self) -> np.ndarray:
        own = self["features"]
        paired, turned = own.shape[1] // 2 * 2, np.zeros_like(own)
        turned[:, :paired:2], turned[:, 1:paired:2] = -own[:, 1:paired:2], own[:, :paired:2]
        return self._features(turned)

    @_opening("adds noise of {} to the features that it claims")
    def feature_noise(self) -> np.ndarray:
        return self._features(self.random(REPORTING).normal(self.settings.dim))

    @property
    def _reward(self) -> np.ndarray:
        return self["last_reward"][:, 0]

    def _of(self, by_arm: np.ndarray, arms: np.ndarray) -> np.ndarray:
        return by_arm[np.arange(len(self)), arms]

    def _shift(self, amounts: np.ndarray) -> np.ndarray:
        return self.entry(SHIFT) * amounts[:, None]

    def _turned_to(self, directions: np.ndarray) -> np.ndarray:
        own, wanted = (np.linalg.norm(each, axis=1, keepdims=True) for each in (self["features"], directions))
        return self._features(directions * own / np.maximum(wanted, 1) - self["features"])

    def _features(self, changes: np.ndarray) -> np.ndarray:
        return np.column_stack([np.zeros((len(self), FEATURES)), changes])
