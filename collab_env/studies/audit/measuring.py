"""After the verdict: how much the leading deviation gains, why, the most that any could, and if joining pays."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from collab_env.core.game import Game
from collab_env.core.policy import Truthful
from collab_env.core.problem import Problem
from collab_env.execution.budget import rounded_up
from collab_env.stats.estimate import Estimate, finite
from collab_env.studies.audit.allocation import FEWEST_WORLDS, FIRST_WORLDS, SEARCH_SHARE, next_count
from collab_env.studies.audit.evidence import MEASURING, Evidence, Moments
from collab_env.studies.audit.joining import OutsideOption
from collab_env.studies.audit.pairs import REGRET, STRETCH, Candidate, best_mean, value_support
from collab_env.studies.audit.records import Gain, Joining, Measurement, Split
from collab_env.studies.ranges import ROUNDING, change, change_support, penalty_support, utility_support

ALPHA, PRECISION = 0.05, 0.1  # of each figure here, and the margin wanted of the estimate, as a share of it
ESTIMATE_SHARE, SPLIT_SHARE, ASIDE_SHARE = 0.6, 0.3, 0.05  # of the work left; each other figure gets the last


def pairs_for_precision(candidate: Candidate, moments: Moments) -> float:
    """About how many it takes for the interval to be within ±10% of a mean."""
    margin = PRECISION * abs(moments.mean)
    return float(candidate.support.samples_to_exceed(moments.mean - margin, moments.mean, moments.variance, ALPHA / 2))


def measuring_price(evidence: Evidence, candidate: Candidate) -> float:
    needed = pairs_for_precision(candidate, evidence.moments(candidate))
    return needed * evidence.shared.charge_per_world([candidate]) / ESTIMATE_SHARE


class Measuring:
    """Spends up to `seconds` on fresh worlds, or plays exactly `episodes` of each run.

    `unit` is the seconds that a budget of 1 leaves for the verdict and for this work together.
    """

    def __init__(
        self, evidence: Evidence, leader: Candidate, seconds: float, episodes: int | None, unit: float
    ) -> None:
        self.evidence, self.leader, self.seconds, self.episodes = evidence, leader, seconds, episodes
        self._unit = unit
        # No number of episodes measures a gain of about zero to within a tenth of itself, so it gets only a few.
        self._is_gain = evidence.moments(leader).mean > 0 and evidence.method != "none"
        self._for_leader = seconds if self._is_gain else min(seconds, SEARCH_SHARE * evidence.spent)
        self.pairs = evidence.shared.at(evidence.shared.first + MEASURING * STRETCH)
        self.game, self._progress = leader.problem.game, self.pairs.runner.progress

    def estimate(self) -> Measurement:
        leader, pairs, support = self.leader, self.pairs, self.leader.support
        price, seen = pairs.charge_per_world([leader]), self.evidence.moments(leader)

        def needed() -> float:
            values = pairs.values(leader)
            low, high = support.interval(values, ALPHA)
            if max(values.mean() - low, high - values.mean()) <= PRECISION * abs(values.mean()):
                return 0
            return max(pairs_for_precision(leader, Moments.of([values])), len(values) + 1)

        most = ESTIMATE_SHARE * self._for_leader / price
        self._progress.stage(
            "Measuring the leading deviation", self._seconds(leader, min(pairs_for_precision(leader, seen), most))
        )
        self._sample(lambda count: pairs.extend({leader: count}), needed, most)
        values, wanted = pairs.values(leader), needed()
        own, others = pairs.differences[leader].sums[:, REGRET:]
        terms = others if leader.problem.objective == "harm" else -own
        is_known = 0 < wanted < 1e15
        budget = (self.evidence.spent + wanted * price / ESTIMATE_SHARE) / (1 - SEARCH_SHARE) / self._unit
        return Measurement.of(
            values.mean(),
            *support.interval(values, ALPHA),
            name=leader.name,
            agents=list(leader.problem.agents),
            episodes=len(values),
            terms=dict(zip(self.game.terms, (terms / len(values) + 0.0).tolist(), strict=False)),
            members=self._members(),
            episodes_for_precision=int(rounded_up(wanted)) if is_known else None,
            budget_for_precision=rounded_up(budget) if is_known and self._is_gain and not self.episodes else None,
        )

    def _members(self) -> list[Gain]:
        problem, batches = self.leader.problem, self.pairs.differences[self.leader].members
        supports = (
            change_support(self.game, [agent], problem.profile, self.leader.profile) for agent in problem.agents
        )
        return [
            Gain.of(gains.mean(), *support.interval(gains, ALPHA))
            for gains, support in zip(np.concatenate(batches).T if batches else (), supports, strict=False)
        ]

    def split(self) -> Split:
        """Lying is what truthful reports would forgo. Of the rest, learning is what survives everyone's doing it."""
        leader, pairs = self.leader, self.pairs
        self._progress.stage("Finding where the gain comes from", self._seconds(leader, pairs.count(leader)))
        seconds = pairs.spent if self.episodes else min(pairs.spent, SPLIT_SHARE * self._for_leader / 3)

        def played(player: Any, everyone: bool) -> Candidate:
            """It may be far dearer than the deviation's own run, as when a Python function takes every seat."""
            candidate = Candidate(leader.name, leader.problem, player, everyone)
            affordable = max(seconds / pairs.charge({candidate: 1}), FEWEST_WORLDS)
            pairs.extend({candidate: int(min(affordable, pairs.count(leader)))})
            return candidate

        player = [*map(Truthful, leader.player)] if isinstance(leader.player, list) else Truthful(leader.player)
        truthful, all_truthful = pairs.values(played(player, False)), played(player, True)
        gains, common = pairs.values(leader), pairs.values(all_truthful)
        lies = change(self.game, truthful, gains[: len(truthful)])
        everyone = played(leader.player, True) if lies.any() else all_truthful

        utility = utility_support(self.game, leader.problem.agents)
        support, sizes = utility - utility, [len(group) for group in leader.problem.groups]
        # Each is a mean, a lower bound and an upper one. Both stand behind learning and free-riding, so they share α.
        rest = np.array([gains.mean() - lies.mean(), *support.interval(truthful, ALPHA / 2)])
        rest[1:] = min(rest[:2]), max(rest[::2])
        shared = np.array([common.mean(), *support.interval(common, ALPHA / 2)])
        count = pairs.count(everyone)
        extra_regret = np.average(pairs.differences[everyone].sums[:, REGRET], weights=sizes) / count
        return Split(
            learning=Gain.of(*np.maximum(np.minimum(rest, shared), 0)),
            free_riding=Gain.of(*np.minimum(rest, np.maximum(rest - shared[[0, 2, 1]], 0))),
            lying=Gain.of(lies.mean(), *support.interval(lies, ALPHA)),
            episodes=min(len(truthful), len(common)),
            gain_if_everyone=Gain.of(pairs.values(everyone).mean(), *support.interval(pairs.values(everyone), ALPHA)),
            regret_if_everyone=pairs.mean(pairs.honest.regret[:count]).mean() + extra_regret,
        )

    def ceiling(self) -> float | None:
        """The most that any deviation can gain: what the best possible play would, over the honest run.

        The largest of the seats' bounds fails only if that of the truly worst-off seat does, so they need not share α.
        """
        evidence, pairs, stretches = self.evidence, self.pairs, (self.evidence.shared, self.pairs)
        problems = evidence.field.problems
        alpha, most = ALPHA / len(stretches), ASIDE_SHARE * self.seconds / pairs.charge_per_world([])

        def bound(problem: Problem) -> float:
            runs = [each.value(problem, each.honest) for each in stretches if each.honest]
            return best_mean(problem) - max(value_support(problem).lower(values, alpha) for values in runs)

        def needed_to_certify() -> float:
            worst, tolerance = max(problems, key=bound), self._tolerance()
            seen, goal = Moments.of([pairs.value(worst, pairs.honest)]), best_mean(worst) - tolerance
            count = float(value_support(worst).samples_to_exceed(goal, seen.hoped(+1), seen.variance, alpha))
            return max(count, seen.worlds + 1) if count <= most and bound(worst) > tolerance else 0

        if not evidence.field.is_complete or best_mean(self.leader.problem) == math.inf:
            return None
        self._sample(lambda count: pairs.extend({pairs.unchanged: count}), needed_to_certify, most, len(pairs.honest))
        ceiling = max(map(bound, problems))
        return finite(ceiling * (ceiling > ROUNDING * self.game.n_steps))

    def principal_pays(self) -> Estimate:
        """To all agents together, in an episode in which nobody deviates."""
        pairs, n_agents = self.pairs, self.game.settings.n_agents
        paid = 0.0 - pairs.mean(pairs.honest.penalty)
        return (-penalty_support(self.game)).times(n_agents).estimate(n_agents * paid, ALPHA)

    def joining(self, alone: Game) -> list[Joining]:
        outside = OutsideOption(self.pairs, self.evidence.field.alike, alone, ALPHA)
        most = ASIDE_SHARE * self.seconds / outside.price
        self._progress.stage("Comparing with learning alone", None)
        # A clear sign needs few worlds, but the figures are worth quoting only with more.
        self._sample(outside.extend, partial(outside.needed, most), most, first=PRECISION * len(self.pairs.honest))
        return outside.records()

    def settle(self, candidates: Sequence[Candidate]) -> None:
        """Show whether each of them gains or loses, if that is cheap. These worlds count toward its own bounds."""
        evidence, shared, tolerance = self.evidence, self.evidence.shared, self._tolerance()
        for candidate in candidates:
            most = ASIDE_SHARE * self.seconds / len(candidates) / shared.charge_per_world([candidate])
            while not evidence.pays(candidate) and (count := shared.count(candidate)) < int(most):
                moments = evidence.moments(candidate)
                goal = -tolerance if moments.mean < -2 * tolerance else 0  # a clear loser is shown to lose
                size = max(moments.hoped(+1), -moments.hoped(-1))
                is_hopeless = candidate.support.samples_to_exceed(0, size, moments.variance, ALPHA) > most
                if evidence.high(candidate) <= goal or is_hopeless:
                    break
                shared.extend({candidate: int(min(2 * count + FIRST_WORLDS, most))})

    def _sample(
        self, extend: Callable[[int], None], needed: Callable[[], float], most: float, first: float = 0
    ) -> None:
        """Add worlds until no more are needed or affordable."""
        count = self.episodes or int(max(min(max(first, FIRST_WORLDS), most), FEWEST_WORLDS))
        extend(count)
        while not self.episodes and count < int(most) and (wanted := needed()) > count:
            count = int(min(next_count(count, wanted, count), most))
            extend(count)

    def _tolerance(self) -> float:
        return self.evidence.tolerance * self.pairs.mean(self.pairs.honest.regret).mean()

    def _seconds(self, candidate: Candidate, count: float) -> float:
        return (self.episodes or count) * (candidate.cost + self.pairs.unchanged.cost)
