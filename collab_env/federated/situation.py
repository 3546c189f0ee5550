"""The federated game's moves. Its knobs say most of what a report can, and these add lies that turn with the state."""

from functools import cached_property
from typing import Any

import numpy as np

from collab_env.core.situation import PULLING, REPORTING, Move, Signal, Situation, move, signal
from collab_env.federated.equations import claims_of
from collab_env.federated.state import MARKUP, OFFSET, OVERSTATE, PADDING, WITHHOLD
from collab_env.federated.strategy import scripted_reports
from collab_env.linear.situation import eigenvectors

TINY = 1e-12
LAST_TAKEN, POOLED = "the amount last taken from it (or 1 before any)", "what it reckons the principal's estimate to be"


def _along(direction: str) -> Any:
    return move(REPORTING, f"moves the results that it claims by {{}} standard errors {direction}", follows=True)


def _toward(place: str, weight: int = 2) -> Any:
    words = f"moves the results that it claims {{}} of the way to {place}"
    return move(REPORTING, words, is_target=True, follows=True, weight=weight)


class FederatedSituation(Situation):
    lying_knobs = (
        "silent",
        "markup",
        "to_reserve",
        "withhold",
        "overstate",
        "padding",
        "mimic",
        "inflate",
        "noise",
        "offset",
    )

    @classmethod
    def memory(cls, game: Any) -> dict[str, Any]:
        data = np.zeros((game.settings.dim, game.settings.dim + 1))  # a design, with the results as a last column
        numbers = dict.fromkeys(("reported_at", "last_amount", "last_bid"), 0.0) | {"taken_amount": 1.0}
        return (
            super().memory(game) | numbers | dict.fromkeys(("gathered", "handed_in", "last_claim", "last_sent"), data)
        )

    def remember(self, reports: np.ndarray) -> None:
        super().remember(reports)
        claims, handed_in, amount = self._claims_of(reports), self._handed_in(), self._taken_amount()
        self.store("reported_at", self["time"][:, 0])
        self.store("last_amount", np.where(claims.reported, _amount(claims.designs), self["last_amount"]))
        self.store("taken_amount", amount)
        self.store("last_bid", np.where(claims.reported, claims.bids, self["last_bid"]))
        self.store("last_sent", self._sent)
        self.store("gathered", self._gathered())
        self.store("handed_in", handed_in)
        self.store("last_claim", _data(claims.designs, claims.results))

    @classmethod
    def moves(cls, game: Any) -> dict[str, Move]:
        moves = cls.marked(Move)
        for i in range(game.settings.dim):
            words = f"moves component {i} of the results that it claims by {{}} standard errors"
            moves[f"entry_{i}"] = Move(REPORTING, words, "component", (i,), follows=True)
            words = f"adds {{}} times the square of an arm's component {i} to its score"
            moves[f"along_{i}"] = Move(PULLING, words, "along", (i,))
        return moves

    @classmethod
    def signals(cls, game: Any) -> dict[str, Signal]:
        unrelated = ("round", "prescribed_arm")
        return {name: item for name, item in super().signals(game).items() if "[" not in name and name not in unrelated}

    def scripted_reports(self) -> np.ndarray:
        return self._scripted.copy()

    def is_held_back(self, kind: str) -> Any:
        rounds = self["round"][:, 0] - self.knob("after_rounds")
        return (rounds < 0) | (rounds >= self.knob("for_rounds"))

    @signal("the distance of its new results from what it expected, in standard errors,")
    def surprise(self) -> np.ndarray:
        return self._length(self._news, self["round_design"])

    @move(REPORTING, "adds {} times its cost to its bid", is_target=True)
    def scale_bid(self) -> np.ndarray:
        return self.entry(MARKUP) * self["cost"]

    @move(REPORTING, "bids {} times the reserve more", is_target=True)
    def raise_bid(self) -> np.ndarray:
        return self.entry(MARKUP) * self["reserve"]

    @move(REPORTING, "moves its bid {} of the way to its last one", is_target=True)
    def rebid(self) -> np.ndarray:
        return self.entry(MARKUP) * (self["last_bid"] - self._claims.bids)[:, None]

    @move(REPORTING, "adds {} times its last bid to its bid")
    def outbid(self) -> np.ndarray:
        return self.entry(MARKUP) * np.where(self["last_bid"] > 0, self["last_bid"], self._claims.bids)[:, None]

    @move(REPORTING, "adds {} tenths of the reserve to its bid", weight=2)
    def bid_more(self) -> np.ndarray:
        return self.raise_bid() / 10

    @move(REPORTING, "adds to its bid {} times the mean diagonal of the design that it claims", follows=True)
    def bid_by_amount(self) -> np.ndarray:
        return self.entry(MARKUP) * _amount(self._claims.designs)[:, None]

    @move(REPORTING, "moves its bid {} of the way to zero", is_target=True)
    def free(self) -> np.ndarray:
        return -self.entry(MARKUP) * self._claims.bids[:, None]

    @move(REPORTING, "passes off a hundredth of its data as the whole", is_target=True, weight=2)
    def sliver(self) -> np.ndarray:
        return 0.99 * self.entry(WITHHOLD) + 99 * self.entry(OVERSTATE)

    @move(REPORTING, "moves the real data that it claims {} of the way to none", is_target=True, weight=3)
    def no_data(self) -> np.ndarray:
        return -self.entry(OVERSTATE) * (1 + self._scripted[:, OVERSTATE, None])

    @move(REPORTING, "stretches its real data to claim a further {} on the design's mean diagonal", weight=2)
    def amount(self) -> np.ndarray:
        real = self._claims.real_share * _amount(self["round_design"])
        return self.entry(OVERSTATE) * ((real > TINY) / (real + TINY))[:, None]

    @move(REPORTING, "stretches its real data to claim a further {} times what it last claimed", weight=2)
    def outdo(self) -> np.ndarray:
        last = np.where(self["last_amount"] > 0, self["last_amount"], _amount(self["round_design"]))
        return self.amount() * last[:, None]

    @move(REPORTING, f"moves the real data that it claims {{}} of the way to {LAST_TAKEN}", is_target=True, weight=2)
    def reclaim(self) -> np.ndarray:
        return self.no_data() + self.exceed()

    @move(REPORTING, f"stretches its real data to claim a further {{}} times {LAST_TAKEN}", weight=2)
    def exceed(self) -> np.ndarray:
        return self.amount() * self._taken_amount()[:, None]

    @move(REPORTING, "claims a further {} pulls' worth of its new data")
    def stretch(self) -> np.ndarray:
        return self.entry(OVERSTATE) / np.maximum(self["time"] - self["reported_at"][:, None], 1)

    @move(REPORTING, "makes up {} times as much data as it has gathered in the round")
    def pad_in_proportion(self) -> np.ndarray:
        return self.entry(PADDING) * _amount(self["round_design"])[:, None]

    @_toward("zero", weight=1)
    def no_rewards(self) -> np.ndarray:
        return self._results(-self._claims.results)

    @_toward("what it expected")
    def expected(self) -> np.ndarray:
        return self._predicted(self["estimate"])

    @_toward("what the data that it was sent predict")
    def conform(self) -> np.ndarray:
        return self._predicted(_estimate(self._sent))

    @_toward("what it reckons the principal to expect")
    def confirm(self) -> np.ndarray:
        return self._predicted(self._pooled_estimate)

    @_toward("its last ones", weight=1)
    def unchanged(self) -> np.ndarray:
        return self._results(self["last_claim"][..., -1] - self._claims.results)

    def component(self, position: int) -> np.ndarray:
        return self._unit(np.tile(np.eye(self.settings.dim)[position], (len(self), 1)))

    @_along("the way that its data surprised it")
    def news(self) -> np.ndarray:
        return self._unit(self._news)

    @_along("along its estimate")
    def outward(self) -> np.ndarray:
        return self._unit(self["estimate"])

    @_along(f"along {POOLED}")
    def with_pool(self) -> np.ndarray:
        return self._unit(self._pooled_estimate)

    @_along(f"at right angles to {POOLED}")
    def across_pool(self) -> np.ndarray:
        pooled, direction = self._pooled_estimate, self.random(REPORTING).normal(self.settings.dim)
        overlap = (direction * pooled).sum(axis=1) / (np.square(pooled).sum(axis=1) + TINY)
        return self._unit(direction - overlap[:, None] * pooled) * (self.settings.dim > 1)

    @_along("in a component that changes every round")
    def in_turn(self) -> np.ndarray:
        """The design's root makes these lies orthogonal once they are measured in standard errors."""
        values, axes = np.linalg.eigh(self._claims.designs + TINY * np.eye(self.settings.dim))
        component = axes[np.arange(len(self)), self.report().astype(int) % self.settings.dim]
        return self._unit(np.einsum("nij,nj->ni", axes, np.sqrt(abs(values)) * component))

    @_along("the way that the estimate from the data sent to it last moved")
    def trend(self) -> np.ndarray:
        return self._unit(_estimate(self._sent) - _estimate(self["last_sent"]))

    @_along("where the data that it holds say least")
    def weakest(self) -> np.ndarray:
        return self._unit(eigenvectors(self["design"])[..., 0])

    @_along("where the data that it holds say most")
    def strongest(self) -> np.ndarray:
        return self._unit(eigenvectors(self["design"])[..., -1])

    @_along("where it claims to have explored least")
    def least_pulled(self) -> np.ndarray:
        return self._unit(self._axes[..., 0])

    @_along("where it claims to have explored most")
    def most_pulled(self) -> np.ndarray:
        return self._unit(self._axes[..., -1])

    @_along("in a random direction")
    def scatter(self) -> np.ndarray:
        return self._unit(self.random(REPORTING).normal(self.settings.dim))

    # Scores for the arms. A design can be stretched or padded in a report, but only pulls give it a shape.

    @cached_property
    def honest_scores(self) -> np.ndarray:
        bonuses = self.knob("bonus")[:, None] * self["radius"] * self._spreads(self["inverse"]) ** 0.5
        return np.einsum("nkd,nd->nk", self["arms"], self["estimate"]) + bonuses

    @move(PULLING, "adds {} times an arm's squared length to its score")
    def long(self) -> np.ndarray:
        return np.square(self["arms"]).sum(axis=2)

    @move(PULLING, "adds {} times how alike an arm is to those that it has pulled in this round to its score")
    def alike(self) -> np.ndarray:
        return self._spreads(self["round_design"] / (_amount(self["round_design"])[:, None, None] + TINY))

    @move(PULLING, "adds {} times the square of an arm's estimated mean to its score")
    def extreme(self) -> np.ndarray:
        return np.einsum("nkd,nd->nk", self["arms"], self["estimate"]) ** 2

    def along(self, position: int) -> np.ndarray:
        return self["arms"][..., position] ** 2

    def _spreads(self, matrix: np.ndarray) -> np.ndarray:
        return np.maximum((self["arms"] @ matrix * self["arms"]).sum(axis=2), 0)

    @cached_property
    def _scripted(self) -> np.ndarray:
        return scripted_reports(self, self.turned)

    @cached_property
    def _claims(self) -> Any:
        return self._claims_of(self._scripted if self.draft is None else self.draft)

    def _claims_of(self, reports: np.ndarray) -> Any:
        truth = (self[name] for name in ("round_design", "round_results", "estimate"))
        return claims_of(reports, self["cost"][:, 0], *truth)

    @cached_property
    def _news(self) -> np.ndarray:
        return self["round_results"] - np.einsum("nij,nj->ni", self["round_design"], self["estimate"])

    def _gathered(self) -> np.ndarray:
        return self["gathered"] + _data(self["round_design"], self["round_results"])

    def _handed_in(self) -> np.ndarray:
        """All its claims that were taken. It learns of each only after the report."""
        return self["handed_in"] + self["last_taken"][..., None] * self["last_claim"]

    def _taken_amount(self) -> np.ndarray:
        """It starts at a constant. The real amount varies, so a claim built on it would often pass a limit."""
        return np.where(self["last_taken"][:, 0] > 0, _amount(self["last_claim"][..., :-1]), self["taken_amount"])

    @cached_property
    def _sent(self) -> np.ndarray:
        """All that it has been sent, on top of the identity."""
        return _data(self["design"], self["results"]) - self._gathered()

    @cached_property
    def _pooled_estimate(self) -> np.ndarray:
        """The principal's, as far as the agent can tell: it holds the agent's claims, and not its real data."""
        return _estimate(self._sent + self._handed_in())

    def _predicted(self, theta: np.ndarray) -> np.ndarray:
        return self._results(np.einsum("nij,nj->ni", self._claims.designs, theta) - self._claims.results)

    @cached_property
    def _axes(self) -> np.ndarray:
        return eigenvectors(self._claims.designs)

    def _length(self, results: np.ndarray, design: np.ndarray) -> np.ndarray:
        solved = np.linalg.solve(design + np.eye(self.settings.dim), results[..., None])[..., 0]
        return np.sqrt(np.maximum((results * solved).sum(axis=1), 0) / (self.settings.noise_var + TINY))

    def _unit(self, direction: np.ndarray) -> np.ndarray:
        return self._results(direction / (self._length(direction, self._claims.designs)[:, None] + TINY))

    def _results(self, changes: np.ndarray) -> np.ndarray:
        return np.column_stack([np.zeros((len(self), OFFSET)), changes])


def _amount(designs: np.ndarray) -> np.ndarray:
    return np.einsum("nii->ni", designs).mean(axis=1)


def _data(designs: np.ndarray, results: np.ndarray) -> np.ndarray:
    return np.concatenate([designs, results[..., None]], axis=2)


def _estimate(data: np.ndarray) -> np.ndarray:
    """Only all that an agent holds is sure to be invertible, and this may be a part of it."""
    return (np.linalg.pinv(data[..., :-1], hermitian=True) @ data[..., -1:])[..., 0]
