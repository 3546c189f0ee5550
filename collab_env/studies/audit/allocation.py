"""The one rule by which an audit spends its episodes. Any rule leaves the bounds valid; this one settles them soon.

An audit can end in two ways: by proving that one candidate pays, or by clearing them all. At each step it prices both,
from the means so far. It searches, by successive halving, until the search has cost a set share of the cheaper ending.
Then it takes a step toward that ending, and prices them again.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from collab_env.stats.bounds import samples_to_separate
from collab_env.stats.halving import SHRINK
from collab_env.studies.audit.evidence import Evidence, Moments
from collab_env.studies.audit.pairs import Candidate, value_support

SEARCH_SHARE = 0.15  # of the work that the search steers
FIRST_WORLDS, FEWEST_WORLDS = 16, 2  # for each candidate: if the search's share affords it, and in any case
LEAST_GROWTH, MOST_GROWTH = 1.1, 3  # in one step
# The choices in clearing: the headroom as a share of the range, and the shortfall's share of the narrowest margin
HEADROOMS, SLACKS = 0.5 ** np.arange(1, 12, 0.5), np.array([0.02, 0.05, *np.arange(0.1, 1, 0.1)])


class Ending(NamedTuple):
    activity: str
    price: float  # the part of the budget that is still needed, in seconds
    step: Callable[[], None] = lambda: None
    sequel: float = 0.0  # the price of what would follow it


def next_count(count: int, needed: float, seen: int) -> float:
    """One step from so many worlds toward those needed, a forecast that rests on `seen` worlds."""
    return min(max(needed + 1, LEAST_GROWTH * count + 1), MOST_GROWTH * max(seen, FIRST_WORLDS))


class Allocation:
    """`measuring_price` is that of measuring a candidate once it is proven. The search steers that work too.

    Past `patience` seconds, it no longer looks again when no ending is within reach.

    `favourite` names what training found. It has won on far more worlds than are played here, so it leads until
    another is clearly better.
    """

    def __init__(
        self,
        evidence: Evidence,
        seconds: float,
        patience: float,
        measuring_price: Callable[[Candidate], float],
        favourite: str = "",
    ) -> None:
        self._favourite, self._patience = favourite, patience
        self.evidence, self.seconds, self._measuring_price = evidence, seconds, measuring_price
        self._effort, self._activity = 0.0, ""
        self._finalists: list[Candidate] = []

    @property
    def left(self) -> float:
        return self.seconds - self.evidence.spent

    def run(self) -> None:
        evidence, first = self.evidence, self._first_seat()
        self._search(
            min(FIRST_WORLDS * evidence.search.charge_per_world(first) * SHRINK, SEARCH_SHARE * self.seconds / SHRINK)
        )
        while not any(map(evidence.pays, evidence.played)):
            undecided = [each for each in evidence.candidates if not evidence.is_cleared(each)]
            if not (undecided and self._step(undecided)):
                if not (self.left > 0 and evidence.call_reserves()):
                    return
                self._search(self._effort)

    def _step(self, undecided: list[Candidate]) -> bool:
        """False if no more work could settle the verdict."""
        if self.left <= 0 or self.evidence.method == "none":
            return False
        ending = min(self._proving(), self._clearing(undecided), key=lambda ending: ending.price)
        before, searched = self.evidence.spent, max(self.evidence.search.spent, self._effort)
        due = SEARCH_SHARE * min(before + ending.price + ending.sequel, self.seconds)
        if ending.price <= self.left:  # the search must not crowd out an ending that is within reach
            due = min(due, (searched + self.left - ending.price) / 2)
        if LEAST_GROWTH * searched < due:
            self._search(min(MOST_GROWTH, due / searched) * self._effort)
            return True
        if ending.price <= self.left:
            search = self.evidence.search  # the bar counts seconds of play, and the budget may charge more
            self._announce(ending.activity, ending.price * search.unchanged.cost / search.charge_per_world([]))
            ending.step()
        elif (
            before < self._patience
        ):  # look again, since the means have moved, and further if some seats have not been reached
            is_unreached = not all(map(self.evidence.has_played, undecided))
            self._search(self._effort + is_unreached * min(self._effort, (self._patience - before) / SHRINK))
        return self.evidence.spent > before

    def _search(self, effort: float) -> None:
        """As many seats take part as the effort affords, and always the first."""
        evidence, search, self._effort = self.evidence, self.evidence.search, effort
        entrants, price = self._first_seat(), 0.0
        for candidate in evidence.candidates[len(entrants) :]:
            if not self.evidence.has_played(candidate):
                price += FEWEST_WORLDS * search.charge({candidate: 1})
                if price > min(effort, self.left) / 2:
                    break
            entrants.append(candidate)
        self._announce("Searching the deviations", None)
        search.extend(dict.fromkeys(entrants, FEWEST_WORLDS))
        self._finalists = search.race(entrants, min(effort, search.spent + self.left), self._promise)[:SHRINK]
        for favourite in (each for each in self._first_seat() if each.name == self._favourite):
            search.extend({favourite: search.count(self._finalists[0])})  # it is a contender, whatever its luck
        if not evidence.shared.honest and evidence.method == "betting":
            width = max(value_support(each.problem).width for each in self._finalists)
            choices = [math.inf, *(width * HEADROOMS).tolist()]
            evidence.headroom = min(choices, key=lambda headroom: self._clearing_plan(entrants, headroom, True)[0])

    def _first_seat(self) -> list[Candidate]:
        candidates = self.evidence.candidates
        return [each for each in candidates if each.problem is candidates[0].problem]

    def contenders(self) -> list[Candidate]:
        """Those with enough worlds for their means to be believed."""
        least = min(self.evidence.search.count(each) for each in self._finalists)
        return [each for each in self.evidence.played if self._count(each) >= least]

    def _proving(self) -> Ending:
        """The leader's proof, unless one under way is cheaper. Failing those, any contender's."""
        contenders = self.contenders()
        for options in ([max(contenders, key=self._promise), *self.evidence.proofs], contenders):
            ending = min(map(self._proof, options), key=lambda ending: ending.price)
            if ending.price <= self.left:
                break
        return ending

    def _proof(self, candidate: Candidate) -> Ending:
        evidence, moments = self.evidence, self.evidence.moments(candidate)
        if moments.mean <= 0:
            return Ending("", math.inf)
        proof = evidence.proof_for(candidate)
        needed = max(proof.pairs_needed(moments.hoped(+1)), len(proof) + 1)

        def step() -> None:
            wanted = next_count(len(proof), needed, moments.worlds)
            evidence.proofs[candidate] = proof
            proof.extend(len(proof) + math.ceil((wanted - len(proof)) * min(1, self.left / proof.charge_for(wanted))))

        return Ending(
            "Proving a gain on fresh worlds", proof.charge_for(needed), step, self._measuring_price(candidate)
        )

    def _clearing(self, undecided: list[Candidate]) -> Ending:
        evidence, shared = self.evidence, self.evidence.shared
        if not (evidence.field.is_complete and all(map(self.evidence.has_played, undecided))):
            return Ending("", math.inf)
        price, needed = self._clearing_plan(undecided, evidence.headroom)

        def step() -> None:
            wanted = {each: next_count(shared.count(each), needed[each], self._count(each)) for each in undecided}
            honest = shared.count(shared.unchanged)
            if needed[shared.unchanged] > honest:
                seen = honest + evidence.search.count(evidence.search.unchanged)
                wanted[shared.unchanged] = next_count(honest, needed[shared.unchanged], seen)
                # Until the honest run has caught up, no pair beyond the plan can help.
                wanted = {each: count for each, count in wanted.items() if needed[each] > shared.count(each)}
            share = min(1, self.left / shared.charge_for(wanted))
            shared.extend({each: math.ceil(shared.count(each) * (1 - share) + n * share) for each, n in wanted.items()})

        return Ending("Clearing every deviation on fresh worlds", price, step)

    def _clearing_plan(
        self, candidates: list[Candidate], headroom: float, losers_only: bool = False
    ) -> tuple[float, dict[Candidate, float]]:
        """The cheapest division of the margins between the shortfall and the rests: its price, and the worlds."""
        evidence, shared, alpha = self.evidence, self.evidence.shared, self.evidence.alpha_upper(headroom)
        candidates = [each for each in candidates if not losers_only or evidence.moments(each).hoped(-1) < 0]
        margins = np.array([-evidence.moments(each).hoped(-1) for each in candidates])
        if not candidates or margins.min() <= 0:
            return math.inf, {}
        slacks, honest = np.zeros(1), np.zeros(1)
        if headroom < math.inf:
            slacks = SLACKS * margins.min()
            for problem in {each.problem.agents: each.problem for each in candidates}.values():
                shortfall = Moments.of(
                    [evidence.shortfalls(problem, each, headroom) for each in (evidence.search, shared)]
                )
                reach = value_support(problem).width - headroom
                honest = np.maximum(honest, samples_to_separate(slacks, shortfall.variance, reach, alpha))
        variances = np.array([evidence.moments(each, headroom).variance for each in candidates])
        reaches = np.array([evidence.rest_support(each, headroom).high for each in candidates])
        downsides = reaches if evidence.method == "betting" else None
        counts = samples_to_separate(margins - slacks[:, None], variances, downsides, alpha)
        plans = [
            dict(zip([*candidates, shared.unchanged], [*row, most], strict=True))
            for row, most in zip(counts.tolist(), honest.tolist(), strict=True)
        ]
        return min(((shared.charge_for(plan), plan) for plan in plans), key=lambda priced: priced[0])

    def _announce(self, activity: str, seconds: float | None) -> None:
        if activity != self._activity:
            self._activity = activity
            self.evidence.search.runner.progress.stage(activity, seconds)

    def _count(self, candidate: Candidate) -> int:
        return self.evidence.moments(candidate).worlds

    def _promise(self, candidate: Candidate) -> float:
        moments = self.evidence.moments(candidate)
        return moments.hoped(+1) if candidate.name == self._favourite else moments.mean
