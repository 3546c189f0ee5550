"""Races between rules, and the leaders that they leave."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from collab_env.learning.plan.proposals import Proposer, merged, simpler
from collab_env.learning.plan.rules import Rule
from collab_env.learning.plan.track import Track

STAGES, SHRINK = 4, 5  # each stage of a race keeps a fifth of the rules, and plays five times the worlds
SUCCESSION = 1.5  # standard errors by which a finalist must lead, since finalists have been lucky
PARSIMONY = 0.004  # the share of the gain that a term must add
HONEST: Rule = ()


@dataclass(frozen=True)
class Entrant:
    rule: Rule
    line: frozenset[str] = frozenset()  # the moves of the lie that it descends from


class Standings:
    """New rules race against the leaders: all in a few worlds, and the best of them in more."""

    def __init__(self, track: Track, proposer: Proposer, is_pardoned: bool = False, caution: float = 1) -> None:
        self.track, self._proposer = track, proposer
        self.is_pardoned = is_pardoned  # whether its races leave out the penalties
        self._caution = caution  # the standard errors taken off a rule's lead, when most rules are dropped
        self.leaders = [Entrant(HONEST)]
        self.champions: list[Entrant] = []  # those who have led, and will meet in the last race
        self.leads: dict[Rule, np.ndarray] = {}  # over the best leader, in each world that a rule has raced in
        self.gains = np.zeros(0)  # of each race's best over honest play, in its last worlds
        self._last_worlds = 0

    @property
    def best(self) -> Rule:
        return self.leaders[0].rule

    def race(
        self, entrants: list[Entrant], seconds: float, lines: int, steps: np.ndarray | None = None, depth: float = 1
    ) -> None:
        """Choose new leaders. `steps` are changes to the sizes in the best rule, for an evolution strategy to try."""
        entrants = self._distinct(entrants)
        best, proposer, self.leads = self.leaders[0], self._proposer, {}
        jittered = [] if steps is None else [proposer.jittered(best.rule, row) for row in steps]
        for stage in range(STAGES):
            is_last = stage == STAGES - 1
            rules = [entrant.rule for entrant in entrants] + (jittered if stage == 0 else [])
            rules += [leader.rule for leader in self.leaders if stage > 1]
            self._play(rules + [HONEST] * is_last, seconds / STAGES, reach := min(depth * SHRINK**stage, 1))
            if not is_last:
                kept = max(len(entrants) // SHRINK, 2 * (STAGES - stage - 1))
                entrants = self._best(entrants, kept, min(lines * (STAGES - stage - 1), kept - 1))
            blends = []
            if stage == 0 and steps is not None and jittered:
                ranks = np.argsort([-self.leads[rule].mean() for rule in jittered], kind="stable")
                step = steps[ranks[: len(ranks) // 3 + 1]].mean(axis=0)
                blends = [proposer.jittered(best.rule, length * step) for length in (1, 2.5)]
            elif stage == 1:
                kin = [entrant.rule for entrant in entrants if entrant.line == best.line]
                blends = [merged(best.rule, kin[:count]) for count in range(2, min(len(kin), 4) + 1)]
            entrants = self._distinct([*(replace(best, rule=rule) for rule in blends), *entrants])
            if reach < 1:  # leads in an opening cannot be pooled with those in longer stretches
                self.leads = {}
        by_line: dict[frozenset[str], Entrant] = {}
        errors = SUCCESSION if steps is not None else 0  # only rules bred from a leader must clearly beat it
        for entrant in sorted(self.leaders + entrants, key=lambda entrant: -self._score(entrant.rule, errors)):
            by_line.setdefault(entrant.line, entrant)
        self.leaders = list(by_line.values())[:lines]
        honest, leading = (self.leads[rule][-self._last_worlds :] for rule in (HONEST, self.best))
        self.gains = np.append(self.gains[len(self.gains) // 2 :], leading - honest)

    def prune(self, seconds: float, is_final: bool) -> None:
        """Drop whatever adds nothing, since it would mislead whoever reads the rule.

        A part that seems to lose may be guarding against a rare fine. So if no race follows, only idle parts go.
        """

        def merit(rule: Rule) -> float:
            return self._score(rule, 1) - 2 * max(self.leads[rule].mean(), 0) if is_final else self._score(rule, 0)

        for _ in range(2 * len(self.best)):
            best, self.leads = self.leaders[0], {}
            if not (rules := simpler(best.rule)):
                return
            self._play(rules, seconds / 3)
            if merit(simplest := max(rules, key=merit)) <= merit(best.rule):
                return
            self.leaders = [replace(best, rule=simplest)]
            self.champions += [best]

    def _distinct(self, entrants: Sequence[Entrant]) -> list[Entrant]:
        tidy = {self._proposer.tidied(entrant.rule): entrant.line for entrant in entrants}
        known = {leader.rule for leader in self.leaders}
        return [Entrant(rule, line) for rule, line in tidy.items() if rule not in known]

    def _best(self, entrants: list[Entrant], count: int, lines: int) -> list[Entrant]:
        """The best few, best first, and among them the best of each of the best lines."""
        order = sorted(entrants, key=lambda entrant: -self._score(entrant.rule, self._caution))
        firsts: dict[frozenset[str], Entrant] = {}
        for entrant in order:
            firsts.setdefault(entrant.line, entrant)
        chosen = set(list(dict.fromkeys([*list(firsts.values())[:lines], *order]))[:count])
        return [entrant for entrant in order if entrant in chosen]

    def _score(self, rule: Rule, errors: float) -> float:
        """A rule must lead by some standard errors. It must also pay for its length, and for being slow to prove."""
        leads, best = self.leads[rule], self.best
        if not leads.any() and _length(rule) >= _length(best) and rule != best:
            return -math.inf  # a change that changes nothing would crowd out those that might help
        slowness = max(math.log2(self.track.cost(rule) / self.track.usual_cost), 0)
        burden = _length(rule) + 4 * slowness
        charge = PARSIMONY * max(self.gains.mean() if self.gains.size else 0, 0) + 1e-12
        return leads.mean() - errors * leads.std() / math.sqrt(len(leads)) - charge * burden

    def _play(self, rules: list[Rule], seconds: float, depth: float = 1) -> None:
        rules = list(dict.fromkeys([self.best, *rules]))
        values = self.track.values(rules, seconds, depth, self.is_pardoned)
        self._last_worlds = values.shape[1]
        for rule, leads in zip(rules, values - values[0], strict=True):
            self.leads[rule] = np.append(self.leads.get(rule, []), leads)


def _length(rule: Rule) -> float:
    return sum(1 + len(term.when) / 2 for term in rule)
