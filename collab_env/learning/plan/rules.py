"""Rules: short lists of moves, each with a size and the conditions in which it is made. They are what `plan` finds."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from collab_env.core.game import Game
from collab_env.core.interfaces.base import FEATURE_LIMIT, MOMENTS
from collab_env.core.policy import Strategy
from collab_env.core.situation import CLAIMING, PULLING, REPORTING, Situation
from collab_env.errors import unknown
from collab_env.execution.costs import DECISION_SECONDS

KNOB = "knob"  # the kind of a term that sets a parameter of the scripted strategy
KINDS = (KNOB, PULLING, CLAIMING, REPORTING)
FOREVER = 1 << 40
ROUND_EFFORT = 4  # the nominal decisions that a round costs


@dataclass(frozen=True)
class Condition:
    """A signal lies from `low` to `high`. None leaves that end open."""

    signal: str
    low: float | None = None
    high: float | None = None

    @property
    def ends(self) -> tuple[float, float]:
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high


@dataclass(frozen=True)
class Term:
    """Make `size` times a move, and times a signal if one is named. If `move` names a knob, set it to `size`."""

    move: str
    size: float = 1.0
    when: tuple[Condition, ...] = ()
    times: str | None = None


Rule = tuple[Term, ...]  # of two terms that set one knob, or claim an arm, the later wins
Steer = Callable[[Situation], np.ndarray]  # gives the outputs of a network, for decisions that are reports
OUTPUT = "output_"


def output_name(number: int) -> str:
    """What a term's `times` calls one of a network's outputs."""
    return f"{OUTPUT}{number}"


class Vocabulary:
    """The names that a rule can use in a game."""

    def __init__(self, game: Game) -> None:
        self.game, self.situation = game, game.situation_class
        self.moves, self.signals = self.situation.moves(game), self.situation.signals(game)
        self.knobs = [name for name in self.situation.knobs or game.honest.knob_names if name not in self.moves]

    def kind(self, term: Term) -> str:
        return self.moves[term.move].kind if term.move in self.moves else KNOB

    def pulls(self, term: Term) -> tuple[float, float]:
        """The first and last pull at which a term can have an effect."""
        ends = [condition.ends for condition in term.when if condition.signal == "pull"]
        ends.append((0, self.moves[term.move].last_pull if term.move in self.moves else FOREVER))
        return math.ceil(min(max(low for low, _ in ends), FOREVER)), math.floor(
            min(FOREVER, *(high for _, high in ends))
        )

    def patience(self, term: Term) -> float:
        """For what share of its pulls so far an agent can play on before it looks at this term again."""
        kind, has_rounds = self.kind(term), self.game.has_rounds
        if kind == KNOB and any(condition.signal != "pull" for condition in term.when):
            return 0.5 if has_rounds else 0
        return FOREVER if kind == KNOB or (has_rounds and kind != PULLING) else 0

    def watched(self, term: Term) -> tuple[float, float]:
        """The pulls at which an agent looks at a term. If each has its report, all go into what it remembers."""
        first, last = self.pulls(term)
        return first if self.game.has_rounds or self.patience(term) else 0, last

    def decisions(self, rule: Rule) -> int:
        """About how many decisions of a batched policy an episode of this rule costs."""
        horizon, workload = self.game.settings.horizon, self.game.workload
        spans = [self.watched(term) for term in rule if not self.patience(term)]
        watched = min(horizon, sum(max(min(last, horizon) - first + 1, 0) for first, last in spans))
        return int(ROUND_EFFORT * workload.rounds + (2 + workload.scoring / DECISION_SECONDS) * watched + 1)

    def features(self, situation: Situation, inputs: Iterable[str]) -> np.ndarray:
        """What a network sees of a report: that it is one, and the signals that are its inputs."""
        moments = np.tile([moment == "reporting" for moment in MOMENTS], (len(situation), 1))
        signals = (np.arcsinh(worked_out(situation, self.signals[name])) / 2 for name in inputs)
        return np.column_stack([moments, *signals]).clip(-FEATURE_LIMIT, FEATURE_LIMIT)

    def check(self, rule: Rule, n_outputs: int = 0) -> None:
        for term in rule:
            if term.times in [output_name(number) for number in range(n_outputs)]:
                term = replace(term, times=None)
            if term.move not in self.moves and term.move not in self.knobs:
                raise unknown("move", term.move, [*self.moves, *self.knobs])
            for name in {term.times, *(condition.signal for condition in term.when)} - {None, *self.signals}:
                raise unknown("signal", str(name), self.signals)
            if term.move in self.knobs:
                self.setting(term)

    def setting(self, term: Term) -> Any:
        """The value, perhaps a name, that a term gives its knob."""
        options = self.game.honest.__dataclass_fields__[term.move].metadata.get("options")
        if options and term.size not in range(len(options)):
            raise unknown(term.move, term.size, options)
        return options[int(term.size)] if options else term.size

    def rule_of(self, strategy: Strategy) -> Rule:
        """A rule that plays much as a scripted strategy does."""
        values = zip(strategy.knob_names, strategy.knobs.tolist(), self.game.honest.knobs, strict=True)
        known = {*self.moves, *self.knobs}
        return tuple(Term(name, value) for name, value, honest in values if value != honest and name in known)


def worked_out(situation: Situation, meaning: Any) -> np.ndarray:
    with np.errstate(all="ignore"):  # wild lies can overflow, and what is not finite is dropped later
        return getattr(situation, meaning.method)(*meaning.arguments)
