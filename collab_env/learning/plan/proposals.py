"""New rules to try: fresh ones, and changes to those that have done well."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from collab_env.core.situation import CLAIMING, PERIODS, PULLING, REPORTING
from collab_env.learning.plan.parts import Parts, rounded
from collab_env.learning.plan.rules import KNOB, Condition, Rule, Term, Vocabulary

MOST_TERMS, LARGEST_FAMILY = 12, 50
WAITS = ("after_pulls", "after_rounds")  # the knobs by which a scripted strategy starts late
RANGES = {"report": (1, math.inf), **{f"cycle_{period}": (0, period - 1) for period in PERIODS}}
LADDER = (-0.3, -0.1, -0.03, 0.01, 0.03, 0.1, 0.3, 0.6, 1.5)


class Proposer(Parts):
    """Draws whole rules."""

    def __init__(self, vocabulary: Vocabulary, seed: int) -> None:
        super().__init__(vocabulary, seed)
        self.lengths: Mapping[str, np.ndarray] = {}  # of each kind of move on the report, in honest play
        self._deck: list[Any] = []
        self._steps: list[Any] = []

    def lie(self) -> Rule:
        """A way to report: a place to start from, and a step from there. Either alone may lose.

        The pairs are dealt from a deck, so that none is missed by bad luck.
        """
        if not self._deck:
            places: list[Any] = [None] * 3
            steps: list[Any] = [None] * 3
            for names in self.families[REPORTING]:
                move = self.vocabulary.moves[names[0]]
                (places if move.is_target else steps).extend([names] * move.weight)
            self._steps = steps = steps + [[name] for name in self.vocabulary.situation.lying_knobs]
            pairs = list(product(places, steps))
            self._deck = [pairs[number] for number in self.random.permutation(len(pairs))]
        place, step = self._deck.pop()
        terms = [Term(self.pick(place))] if place else []
        if self.families[CLAIMING] and self.happens(0.4):
            terms.append(self.term(CLAIMING, 0.2))
        if step or not terms:
            terms.append(self.term(REPORTING, 0.2, step))
            if place and self.happens(0.35):
                terms[-1] = self._lifelike(terms[0], terms[-1])
        while self.happens(0.15):
            terms.append(self.term(REPORTING, 0.2, self.pick(self._steps)))
        if self.happens(0.1) and (condition := self.condition()):
            terms = [self.restricted(term, condition) for term in terms]
        return tuple(terms)

    def _lifelike(self, place: Term, step: Term) -> Term:
        """The step, about as long as the truth is far from that place. A lie then passes a check on its size."""
        moves = self.vocabulary.moves
        if not (self._is_sized(step) and self.lengths):
            return step
        with np.errstate(all="ignore"):
            ratios = self.lengths[moves[place.move].method] / self.lengths[moves[step.move].method]
        if not (ratios := ratios[np.isfinite(ratios) & (ratios > 0)]).size:
            return step
        size = self.pick({1: 3, -1: 1}) * np.median(ratios) * math.exp(self.random.normal(0, 0.2))
        return Term(step.move, rounded(size))

    def ways_to_pull(self) -> list[Rule]:
        """Each move on the arm pulled, alone, in a few sizes."""
        rules: list[Rule] = []
        for names in self.families[PULLING]:
            sizes = (1.0,) if self.vocabulary.moves[names[0]].is_target else LADDER if len(names) == 1 else LADDER[-1:]
            rules += [(Term(name, size),) for name in names[:LARGEST_FAMILY] for size in sizes]
        return rules

    def pulling_otherwise(self, rule: Rule) -> Rule:
        """With one more move on the arm, which is mostly made when one of its others is."""
        if (pulls := [term for term in rule if self.vocabulary.kind(term) == PULLING]) and self.happens(0.7):
            return (*rule, replace(self.term(PULLING, 0), when=self.pick(pulls).when))
        return (*rule, self.term(PULLING)) if self.families[PULLING] else rule

    def with_openings(self, rule: Rule) -> list[Rule]:
        """The rule with each way to make the first pulls, which matter most and are cheap to ask for.

        A way uses all that the agent knows, and perhaps a step from there. It starts at once, or after a short wait.
        """
        last = math.ceil(math.sqrt(self.vocabulary.game.settings.horizon))
        ways = [self.restricted(term, Condition("pull", None, last)) for (term,) in self.ways_to_pull()]
        places = [term for term in ways if self.vocabulary.moves[term.move].is_target]
        steps: list[Rule] = [(), *((term,) for term in ways if term not in places)]
        return [self.delayed((*rule, *places, *step), wait) for step in steps for wait in (0, math.sqrt(last) + 1)]

    def split(self, rule: Rule) -> tuple[Rule, Rule]:
        """Its way of pulling, and its way of reporting."""
        pulling = tuple(term for term in rule if self._is_pull(term) or term.move in WAITS)
        return pulling, tuple(term for term in rule if term not in pulling)

    def fresh(self, rule: Rule) -> Rule:
        """The rule's way of pulling, with another way of reporting, which may start from the same place."""
        if (places := [term for term in rule if term.move in self.targets]) and self.happens(0.4):
            kept = tuple(term for term in rule if self.vocabulary.kind(term) != REPORTING)
            return (*kept, Term(self.pick(places).move), self.term(REPORTING, 0.2))
        dropped = self.vocabulary.situation.lying_knobs if self.happens(0.5) else ()
        kept = tuple(
            term for term in rule if self.vocabulary.kind(term) in (KNOB, PULLING) and term.move not in dropped
        )
        return kept + self.lie()

    def jittered(self, rule: Rule, steps: Sequence[float]) -> Rule:
        return tuple(self.resized(term, step) for term, step in zip(rule, steps, strict=True))

    def changed(self, rule: Rule, others: Sequence[Rule]) -> Rule:
        borrowed = [term for other in others for term in other if term not in rule]
        change = self.pick(
            {"add": 5, "lie": 1, "borrow": bool(borrowed), "edit": 7 * bool(rule), "delay": bool(rule) / 2}
            | {"retime": 3 * bool(rule)}
        )
        if change == "retime":
            return self._retimed(rule)
        if change == "edit":
            position = self.random.integers(len(rule))
            return (*rule[:position], *self.edited(rule[position]), *rule[position + 1 :])
        if change == "delay":
            condition, kinds = self.condition(), self.pick([(KNOB, PULLING), (CLAIMING, REPORTING), None])
            chosen = [kinds is None or self.vocabulary.kind(term) in kinds for term in rule]
            return tuple(
                self.restricted(term, condition) if is_chosen else term
                for term, is_chosen in zip(rule, chosen, strict=True)
            )
        return rule + (self.lie() if change == "lie" else (self.term() if change == "add" else self.pick(borrowed),))

    def _retimed(self, rule: Rule) -> Rule:
        """With one part changed or left out, before or after some pull."""
        pull, position = (
            math.ceil(self.vocabulary.game.settings.horizon ** self.random.random()),
            self.random.integers(len(rule)),
        )
        early, late = Condition("pull", None, pull), Condition("pull", pull + 1)
        changed, kept = self.pick({(early, late): 2, (late, early): 1})
        term = rule[position]
        other = [self.restricted(self.resized(term, self.random.normal()), changed)] * self.happens(0.7)
        return (*rule[:position], self.restricted(term, kept), *other, *rule[position + 1 :])

    def prompt(self, rule: Rule) -> Rule:
        """The rule, without waiting before it pulls as it likes."""
        return tuple(
            replace(term, when=tuple(each for each in term.when if not _is_wait(each))) if self._is_pull(term) else term
            for term in rule
            if term.move not in WAITS
        )

    def delayed(self, rule: Rule, start: float) -> Rule:
        """The rule, but pulling honestly so many times first."""
        waited = (Condition("pull", round(start) + 1),) * (round(start) > 0)
        return tuple(replace(term, when=term.when + waited) if self._is_pull(term) else term for term in rule)

    def _is_pull(self, term: Term) -> bool:
        others = (*self.vocabulary.situation.lying_knobs, *WAITS)
        return self.vocabulary.kind(term) in (KNOB, PULLING) and term.move not in others

    def edited(self, term: Term) -> Rule:
        """What takes a term's place."""
        kind, is_sized = self.vocabulary.kind(term), self._is_sized(term)
        is_free = is_sized or term.move in self.axes
        edits = {"drop": 1, "restrict": 2, "swap": 1.5 * (kind != KNOB), "resize": 3 * is_free, "split": 2 * is_free}
        edits |= {"multiply": is_sized, "shift": 3 * bool(term.when), "widen": bool(term.when or term.times)}
        edit = self.pick(edits)
        if edit == "drop":
            return ()
        if edit == "restrict":
            return (self.restricted(term),)
        if edit == "multiply":
            return (self.multiplied(term),)
        if edit == "swap":
            other = self.term(kind, 0)
            keeps_size = is_sized and self._is_sized(other) and self.happens(0.6)
            sized = replace(term, move=other.move, size=term.size * self.pick({1: 2, -1: 1}))
            return (sized if keeps_size else replace(other, when=term.when),)
        if edit in ("shift", "widen"):
            if edit == "widen" and term.times and (not term.when or self.happens(0.5)):
                return (replace(term, times=None),)
            position = self.random.integers(len(term.when))
            kept = [self.shifted(term.when[position])] * (edit == "shift")
            return (replace(term, when=(*term.when[:position], *kept, *term.when[position + 1 :])),)
        other = self.resized(term, self.random.normal(0, 0.6))
        if other == term or self.happens(0.25):
            other = replace(term, size=self.size(term.move))
        if edit == "resize":
            return (other,)
        return term, self.restricted(other if kind == KNOB else replace(other, size=rounded(other.size - term.size)))

    def tidied(self, rule: Rule) -> Rule:
        """Without terms that can have no effect, and with like ones joined."""
        kept: list[Term] = []
        for term in rule:
            term = replace(term, when=_joined(term.when)) if term.when else term
            kind, (first, last) = self.vocabulary.kind(term), self.vocabulary.pulls(term)
            if first > last or any(low > high for low, high in (each.ends for each in term.when)):
                continue
            if kind in (KNOB, CLAIMING):
                rivals = [old for old in kept if old.move == term.move or kind == self.vocabulary.kind(old) == CLAIMING]
                kept = [old for old in kept if old not in rivals or not set(term.when) <= set(old.when)]
            elif like := [old for old in kept if replace(old, size=term.size) == term]:
                kept.remove(like[0])
                term = replace(term, size=rounded(term.size + like[0].size)) if self._is_sized(term) else term
            if kind == KNOB or term.size:
                kept.append(term)
        return tuple(kept[-MOST_TERMS:])


def _is_wait(condition: Condition) -> bool:
    return condition.signal in ("pull", "report") and condition.high is None


def _joined(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """One condition for each signal."""
    joined = []
    for name in sorted({condition.signal for condition in conditions}):
        lows, highs = zip(*(condition.ends for condition in conditions if condition.signal == name), strict=True)
        low, high = max(lows), min(highs)
        least, most = RANGES.get(name, (-math.inf, math.inf))
        if low > least or high < most:  # or else it always holds
            joined.append(Condition(name, *(end if math.isfinite(end) else None for end in (low, high))))
    return tuple(joined)


def merged(parent: Rule, children: Sequence[Rule]) -> Rule:
    """The parent with all the changes that its children made."""
    kept = [term for term in parent if all(term in child for child in children)]
    added = {(term.move, term.when): term for child in reversed(children) for term in child if term not in parent}
    return tuple(sorted([*kept, *added.values()], key=lambda term: len(term.when)))


def simpler(rule: Rule) -> list[Rule]:
    """The rule without each of its terms, and without each of their conditions."""
    rules = []
    for position, term in enumerate(rule):
        looser = [(replace(term, when=tuple(c for c in term.when if c != dropped)),) for dropped in term.when]
        rules += [(*rule[:position], *part, *rule[position + 1 :]) for part in [(), *looser]]
    return rules
