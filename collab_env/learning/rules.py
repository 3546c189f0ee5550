"""Rules: short lists of moves, each with a size and the conditions in which it is made. They are what `plan` finds."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from collab_env.core.compiled.control import PULL, REPORT, REPORT_LIMIT
from collab_env.core.game import Game
from collab_env.core.interfaces.base import FEATURE_LIMIT, MOMENTS
from collab_env.core.policy import Action, Observation, Policy, Strategy
from collab_env.core.situation import CLAIMING, PULLING, REPORTING, Situation
from collab_env.errors import unknown
from collab_env.execution.costs import DECISION_SECONDS
from collab_env.learning.policy import Network

KNOB = "knob"  # the kind of a term that sets a parameter of the scripted strategy
KINDS = (KNOB, PULLING, CLAIMING, REPORTING)
FOREVER = 1 << 40
SHARED = 0.25  # a move that so many rows make is worked out for all of them, to share work with other moves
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

    def player(self, rule: Rule) -> "Strategy | RulePolicy":
        """A rule that only sets knobs, once and for all, is a scripted strategy, which is quicker to play."""
        if all(self.kind(term) == KNOB and not term.when for term in rule):
            return self.game.honest.replace(**{term.move: self.setting(term) for term in rule})
        return RulePolicy(self, rule)


class Rulebook:
    """Many rules as arrays, so that each row of a batch can follow its own."""

    def __init__(self, vocabulary: Vocabulary, rules: Sequence[Rule]) -> None:
        self.vocabulary, self.game = vocabulary, vocabulary.game
        terms = [term for rule in rules for term in rule]
        named = {name for term in terms for name in (term.times, *(condition.signal for condition in term.when))}
        self._signals = sorted(name for name in named if name)
        self._moves = sorted({term.move for term in terms})
        shape = len(rules), max(map(len, rules)) or 1
        depth = max((len(term.when) for term in terms), default=0)
        self._move, self._factor = np.full(shape, -1), np.full(shape, -1)  # the last signal is always 1
        self._size, self._patience = np.zeros(shape), np.full(shape, float(FOREVER))
        self._pulls, self._watched = np.zeros((2, *shape, 2)) - 1
        self._tested, self._ends = np.full((*shape, depth), -1), np.tile([-np.inf, np.inf], (*shape, depth, 1))
        for row, rule in enumerate(rules):
            for column, term in enumerate(rule):
                at = row, column
                self._move[at], self._size[at] = self._moves.index(term.move), term.size
                self._pulls[at], self._patience[at] = vocabulary.pulls(term), vocabulary.patience(term)
                self._watched[at] = vocabulary.watched(term)
                self._factor[at] = -1 if term.times is None else self._signals.index(term.times)
                for number, condition in enumerate(term.when):
                    self._tested[*at, number] = self._signals.index(condition.signal)
                    self._ends[*at, number] = condition.ends
        # By move. The last entries are for the padding of a short rule, which is never due.
        self._kinds = np.array([*(KINDS.index(vocabulary.kind(Term(name))) for name in self._moves), 0])
        self._has_say = np.zeros((max(PULL, REPORT) + 1, len(self._kinds)), bool)  # by phase and move
        self._has_say[PULL] = np.isin(self._kinds, [KINDS.index(KNOB), KINDS.index(PULLING)])
        self._has_say[REPORT] = self._kinds != KINDS.index(PULLING)
        knobs = self.game.honest.knob_names
        self._follows = np.array(
            [name in vocabulary.moves and vocabulary.moves[name].follows for name in self._moves] + [False]
        )
        self._knobs = np.array([*(knobs.index(name) if name in knobs else 0 for name in self._moves), 0])

    def __len__(self) -> int:
        return len(self._move)

    def part(self, rules: np.ndarray) -> "Rulebook":
        """Just the rules with these numbers."""
        part = copy.copy(self)
        for name in "_move", "_factor", "_size", "_patience", "_pulls", "_watched", "_tested", "_ends":
            setattr(part, name, getattr(self, name)[rules])
        return part

    def act(self, observations: Observation, memory: Any, rules: np.ndarray, steer: Steer | None = None) -> Action:
        """Row i follows the rule with the number `rules[i]`. Where it makes no move, its knobs decide."""
        situation = self.vocabulary.situation(self.game, observations, memory)
        pull, phase, pulls = situation.pull()[:, None], situation["phase"], self._pulls[rules]
        is_due, moves = (pulls[..., 0] <= pull) & (pull <= pulls[..., 1]), self._move[rules]
        holds, sizes = self._weighed(situation, rules, is_due & self._has_say[phase[:, None], moves], steer)
        kinds = self._kinds[moves]

        situation.turned = knobs = np.zeros((len(rules), 1)) + self.game.honest.knobs
        at = np.nonzero(holds & (kinds == KINDS.index(KNOB)))
        knobs[at[0], self._knobs[moves[at]]] = sizes[at]  # NumPy assigns in order, so the later term wins

        arms, reports = situation.honest_arm().copy(), np.zeros((len(rules), self.game.report_size))
        decisions = np.ones(len(rules), np.int64)
        made = {kind: holds & (kinds == KINDS.index(kind)) for kind in (PULLING, CLAIMING, REPORTING)}
        for kind, terms in made.items():
            if terms.any():
                terms[situation.is_held_back(kind)] = False
        if (pulling := np.flatnonzero(phase == PULL)).size:
            situation.part(pulling).notice()
            decisions[pulling] = self._unwatched(pull, self._watched[rules], self._patience[rules])[pulling]
            if (own := np.flatnonzero(made[PULLING].any(axis=1))).size:
                arms[own] = self._pulled(situation.part(own), moves[own], (sizes * made[PULLING])[own])
                decisions[own] = 0
        if (reporting := np.flatnonzero(phase == REPORT)).size:
            part, claims = situation.part(reporting), made[CLAIMING][reporting]
            arms[reporting] = part.claimed = self._claimed(part, np.where(claims, moves[reporting], -1))
            sent, lies = part.scripted_reports(), (sizes * made[REPORTING])[reporting]
            if (lying := np.flatnonzero((claims | made[REPORTING][reporting]).any(axis=1))).size:
                own = reporting[lying]
                reports[own] = sent[lying] = self._reported(part, lying, moves[own], lies[lying], sent[lying])
                decisions[own] = 0
            part.remember(sent)
        return {"arm": arms, "report": reports, "knobs": knobs, "decisions": decisions}

    def _weighed(
        self, situation: Situation, rules: np.ndarray, has_say: np.ndarray, steer: Steer | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which terms hold, and their sizes. Only the signals that they need are worked out."""
        tested, factors, ends = self._tested[rules], self._factor[rules], self._ends[rules]
        signals, reporting = np.ones((len(situation), len(self._signals) + 1)), situation["phase"] == REPORT
        outputs = steer(situation.part(np.flatnonzero(reporting))) if steer and reporting.any() else None
        is_needed = np.zeros(signals.shape[1], bool)
        is_needed[tested[has_say]] = is_needed[factors[has_say]] = True
        for column in np.flatnonzero(is_needed[:-1]):
            if (name := self._signals[column]) in self.vocabulary.signals:
                signals[:, column] = worked_out(situation, self.vocabulary.signals[name])
            elif outputs is not None:
                signals[reporting, column] = outputs[:, int(name.removeprefix(OUTPUT))]
        rows = np.arange(len(rules))[:, None]
        values = signals[rows[..., None], tested]
        holds = has_say & ((ends[..., 0] <= values) & (values <= ends[..., 1])).all(axis=2)
        return holds, np.where(holds, self._size[rules] * signals[rows, factors], 0)

    def _unwatched(self, pull: np.ndarray, pulls: np.ndarray, patience: np.ndarray) -> np.ndarray:
        """How many decisions, from this pull on, can be left to the knobs."""
        is_due = (pulls[..., 0] <= pull) & (pull <= pulls[..., 1])
        to_start = np.where(pull < pulls[..., 0], pulls[..., 0] - pull, FOREVER)
        count = np.where(is_due, np.minimum(pulls[..., 1] + 1 - pull, patience * pull), to_start).min(axis=1)
        return np.maximum(count.astype(np.int64) * (1 if self.game.has_rounds else 2), 1)

    def _pulled(self, situation: Situation, moves: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        scores = np.nan_to_num(self._sum(situation, moves, sizes, situation.honest_scores.copy()))
        rows, honest, best = np.arange(len(scores)), situation.honest_arm(), scores.argmax(axis=1)
        return np.where(scores[rows, honest] == scores[rows, best], honest, best)

    def _reported(
        self, situation: Situation, rows: np.ndarray, moves: np.ndarray, sizes: np.ndarray, draft: np.ndarray
    ) -> np.ndarray:
        for is_following in False, True:
            if (amounts := sizes * (self._follows[moves] == is_following)).any():
                liars = situation.part(rows)
                liars.draft = draft.copy() if is_following else None
                draft = np.nan_to_num(self._sum(liars, moves, amounts, draft)).clip(-REPORT_LIMIT, REPORT_LIMIT)
        return draft

    def _claimed(self, situation: Situation, moves: np.ndarray) -> np.ndarray:
        arms, last = situation.honest_arm().copy(), np.full(len(moves), -1)
        for column in moves.T:
            last = np.where(column < 0, last, column)
        for number in np.unique(last[last >= 0]):
            arms = np.where(last == number, worked_out(situation, self.vocabulary.moves[self._moves[number]]), arms)
        return arms

    def _sum(self, situation: Situation, moves: np.ndarray, sizes: np.ndarray, total: np.ndarray) -> np.ndarray:
        """Add each row's multiples of its moves to the total."""
        multiples = np.zeros((len(self._moves) + 1, len(total)))
        for column, amounts in zip(moves.T, sizes.T, strict=True):
            multiples[column, np.arange(len(total))] += amounts
        for number in np.flatnonzero(multiples.any(axis=1)):
            move, rows = self.vocabulary.moves[self._moves[number]], np.flatnonzero(multiples[number])
            if len(rows) >= SHARED * len(total):
                total[rows] += multiples[number, rows, None] * worked_out(situation, move)[rows]
            else:
                total[rows] += multiples[number, rows, None] * worked_out(situation.part(rows), move)
        return total


def worked_out(situation: Situation, meaning: Any) -> np.ndarray:
    with np.errstate(all="ignore"):  # wild lies can overflow, and what is not finite is dropped later
        return getattr(situation, meaning.method)(*meaning.arguments)


class RulePolicy(Policy):
    """Plays one rule. Between the decisions that the rule has a say in, the engine plays on without it.

    With a network, the rule's terms may be multiplied by its outputs. Its `inputs` name the signals that it reads, by
    default all, so that a saved one outlives new signals.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        rule: Rule,
        name: str = "plan",
        network: Network | None = None,
        inputs: Sequence[str] | None = None,
    ) -> None:
        n_outputs = network.layers[-1][1].size if network else 0
        vocabulary.check(rule, n_outputs)
        self.inputs = tuple(vocabulary.signals if inputs is None else inputs) if network else None
        if network and self.inputs is not None:
            if strange := set(self.inputs) - set(vocabulary.signals):
                raise unknown("signal", min(strange), vocabulary.signals)
            network.check(len(MOMENTS) + len(self.inputs), n_outputs)
        self.vocabulary, self.rule, self.name, self.network = vocabulary, rule, name, network
        self._book = Rulebook(vocabulary, [rule])
        self.logic = vocabulary.situation  # all the code that it runs, though it holds the game too

    def memory(self, settings: Any) -> Mapping[str, Any]:
        return self.vocabulary.situation.memory(self.vocabulary.game)

    def act(self, observations: Observation, memory: Any) -> Action:
        network, rules = self.network, np.zeros(len(observations["phase"]), int)
        steer = (lambda situation: network(self.vocabulary.features(situation, self.inputs or ()))) if network else None
        return self._book.act(observations, memory, rules, steer)

    def decisions(self, asked: int) -> int:
        return self.vocabulary.decisions(self.rule)
