"""The parts of rules, drawn at random: moves with their sizes, and conditions."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from collab_env.core.situation import CLAIMING, PERIODS, PULLING, REPORTING
from collab_env.learning.plan.rules import KNOB, Condition, Term, Vocabulary

MOST_CONDITIONS = 3
GRID = np.linspace(-3, 3, 601)  # of a knob's axis
SIGNS = ("alternation", "coin")
FEW_VALUES = 12


def rounded(value: float) -> float:
    """Three digits, so that what is printed is what is played."""
    return float(f"{min(max(value, -1e6), 1e6):.3g}") + 0.0


class Parts:
    """Draws and alters the terms of rules. They have conditions only on the signals that it has been shown."""

    def __init__(self, vocabulary: Vocabulary, seed: int) -> None:
        self.vocabulary, self.random, game = vocabulary, np.random.default_rng(seed), vocabulary.game
        self.samples: dict[str, np.ndarray] = {}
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
