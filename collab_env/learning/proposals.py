"""New rules to try: fresh ones, and changes to those that have done well."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from collab_env.core.situation import CLAIMING, PERIODS, PULLING, REPORTING
from collab_env.learning.rules import KNOB, Condition, Rule, Term, Vocabulary

MOST_TERMS, MOST_CONDITIONS = 12, 3
GRID = np.linspace(-3, 3, 601)  # of a knob's axis
SIGNS = ("alternation", "coin")
FEW_VALUES, LARGEST_FAMILY = 12, 50
WAITS = ("after_pulls", "after_rounds")  # the knobs by which a scripted strategy starts late
RANGES = {"report": (1, math.inf), **{f"cycle_{period}": (0, period - 1) for period in PERIODS}}
LADDER = (-0.3, -0.1, -0.03, 0.01, 0.03, 0.1, 0.3, 1.5)


def rounded(value: float) -> float:
    """Three digits, so that what is printed is what is played."""
    return float(f"{min(max(value, -1e6), 1e6):.3g}") + 0.0


class Proposer:
    """Draws rules from a vocabulary. They have conditions only on the signals that it has been shown."""

    def __init__(self, vocabulary: Vocabulary, seed: int) -> None:
        self.vocabulary, self.random, game = vocabulary, np.random.default_rng(seed), vocabulary.game
        self.samples: dict[str, np.ndarray] = {}
        self.lengths: Mapping[str, np.ndarray] = {}  # of each kind of move on the report, in honest play
        turned = [name for name in game.axes if name in vocabulary.knobs]
        self.axes = {name: self._axis(name) for name in turned}
        self._smooth = {name for name, values in self.axes.items() if len(np.unique(values)) > FEW_VALUES}
        self._turns = {name: self._likely_turns(name) for name in self.axes}
        families = defaultdict(list)  # so that fifty entries of a report are not tried fifty times as often
        for name, move in vocabulary.moves.items():
            families[move.kind, move.method].append(name)
        self.families: dict[str, list[list[str]]] = defaultdict(list, {KNOB: [[name] for name in self.axes]})
        for (kind, _), names in families.items():
            self.families[kind].append(names)
        self.targets = [name for name, move in vocabulary.moves.items() if move.is_target and move.kind == REPORTING]
        self._deck: list[Any] = []
        self._steps: list[Any] = []

    def show(self, samples: Mapping[str, np.ndarray]) -> None:
        """Add values that the signals take in play, from which thresholds are drawn."""
        joined = {name: np.append(self.samples.get(name, []), values) for name, values in samples.items()}
        self.samples |= {name: values for name, values in joined.items() if np.ptp(values) > 0}

    def _axis(self, knob: str) -> np.ndarray:
        game = self.vocabulary.game
        values = [game.axes[knob](x, game.settings) for x in GRID.tolist()]
        options = game.honest.__dataclass_fields__[knob].metadata.get("options")
        return np.array([options.index(value) for value in values] if options else values, float)

    def _likely_turns(self, knob: str) -> np.ndarray:
        """Positions on a knob's axis to draw from. Few of them leave it as an honest agent has it."""
        game, values = self.vocabulary.game, self.axes[knob]
        weights = np.exp(-(GRID**2) / 2) if self._is_smooth(knob) else np.ones(len(GRID))
        weights = weights * np.where(values == game.honest.knobs[game.honest.knob_names.index(knob)], 0.1, 1)
        return self.random.choice(len(GRID), 10 * len(GRID), p=weights / weights.sum())

    def pick(self, options: Any) -> Any:
        """One of a list, or one of a dict's keys by their weights."""
        if not isinstance(options, dict):
            return options[self.random.integers(len(options))]
        edges = np.cumsum(list(options.values()))
        return list(options)[int(np.searchsorted(edges, self.random.random() * edges[-1], side="right"))]

    def happens(self, chance: float) -> bool:
        return self.random.random() < chance

    # Parts

    def condition(self) -> Condition | None:
        """Mostly on time, which every mechanism has. Small counts are told apart more finely than large ones."""
        usual = {"pull": 3, "report": 4} | {f"cycle_{period}": 4 / period for period in PERIODS}
        weights = {name: usual.get(name, 1) for name in self.samples}
        if not (weights := {name: weight for name, weight in weights.items() if name not in SIGNS}):
            return None
        name = self.pick(weights)
        values = self.samples[name]
        if name in ("pull", "report") and self.happens(0.6):
            value = math.floor((values.max() + 1) ** self.random.random())
        else:
            value = rounded(self.pick(values))
        if name.startswith("cycle") and self.happens(0.3):  # all but one report in each cycle
            return Condition(name, *self.pick([(1, None), (None, values.max() - 1)]))
        is_whole = len(np.unique(values)) <= FEW_VALUES and self.happens(0.7 if name.startswith("cycle") else 0.3)
        return Condition(name, *((value, value) if is_whole else self.pick([(value, None), (None, value)])))

    def size(self, name: str) -> float:
        if name in self.axes:
            return rounded(self.axes[name][self.pick(self._turns[name])])
        move = self.vocabulary.moves[name]
        if move.is_switch or (move.is_target and self.happens(0.7)):
            return 1.0
        if move.is_target:
            return rounded(self.random.normal(0.5, 1))
        if self.happens(0.15):  # what cancels or copies something exactly
            return self.pick([-1.0, 1.0])
        power = self.random.uniform(*self.pick({(-0.3, 0.9): 6, (-1.5, -0.3): 3, (0.9, 2.5): 1}))
        return rounded(self.pick([-1, 1]) * 10 ** (power - (move.kind == PULLING) / 2))

    def _along(self, knob: str, coordinate: float) -> float:
        return rounded(self.axes[knob][min(int(np.searchsorted(GRID, coordinate)), len(GRID) - 1)])

    def _is_smooth(self, knob: str) -> bool:
        return knob in self._smooth

    def term(self, kind: str | None = None, conditional: float = 0.4, family: list[str] | None = None) -> Term:
        weights = {REPORTING: 6, KNOB: 3, CLAIMING: 1.5, PULLING: 0.5 if self.vocabulary.game.has_rounds else 1}
        kind = kind or self.pick({kind: weight for kind, weight in weights.items() if self.families[kind]})
        name = self.pick(family or self.pick(self.families[kind]))
        term = Term(name, self.size(name))
        if self._is_sized(term) and not self.vocabulary.moves[name].is_target and self.happens(conditional / 2 + 0.05):
            term = self.multiplied(term)
        # When to make a lie that has no size is all that there is to choose.
        is_timed = kind == REPORTING and not (self._is_smooth(name) if name in self.axes else self._is_sized(term))
        return self.restricted(term) if self.happens(0.8 if is_timed else conditional) else term

    def _is_sized(self, term: Term) -> bool:
        return term.move in self.vocabulary.moves and not self.vocabulary.moves[term.move].is_switch

    def multiplied(self, term: Term) -> Term:
        if not self.samples:
            return term
        name = self.pick({name: 8 if name == SIGNS[0] else 1 for name in self.samples})
        spread = [
            np.sqrt(np.mean(self.samples[each] ** 2)) if each in self.samples else 1 for each in (term.times, name)
        ]
        return replace(term, times=name, size=rounded(term.size * spread[0] / spread[1]))

    def restricted(self, term: Term, condition: Condition | None = None) -> Term:
        if (condition := condition or self.condition()) is None:
            return term
        return replace(term, when=(*term.when, condition)[-MOST_CONDITIONS:])

    def coordinate(self, term: Term) -> float:
        """Where a knob's setting lies on its axis."""
        distances = abs(self.axes[term.move] - term.size)
        nearest = GRID[distances == distances.min()]
        return float(nearest[abs(nearest).argmin()])

    def resized(self, term: Term, step: float) -> Term:
        if term.move in self.axes:
            size = self._along(term.move, self.coordinate(term) + step)
            return replace(term, size=size) if self._is_smooth(term.move) else term
        if not self._is_sized(term):
            return term
        is_target = self.vocabulary.moves[term.move].is_target and term.times is None
        return replace(term, size=rounded(term.size + step / 2 if is_target else term.size * math.exp(step)))

    def shifted(self, condition: Condition) -> Condition:
        """With its thresholds moved to values nearby, or in a cycle of another length."""
        cycles = [name for name in self.samples if name.startswith("cycle")]
        if condition.signal in cycles and self.happens(0.5):
            return replace(condition, signal=self.pick(cycles))
        values = np.unique(self.samples.get(condition.signal, [0]))
        reach = self.pick([-1, 1]) * self.random.exponential(0.15)

        def moved(end: float | None) -> float | None:
            if end is None:
                return None
            position = np.searchsorted(values, end)
            step = reach * (position + 1 if condition.signal == "pull" else len(values))
            return rounded(
                values[int(np.clip(position + math.copysign(math.ceil(abs(step)), step), 0, len(values) - 1))]
            )

        return Condition(condition.signal, moved(condition.low), moved(condition.high))

    # Whole rules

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
        return (*rule, self.term(PULLING)) if self.families[PULLING] else rule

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
