"""Playing rules: many at once in a race, or one as a policy."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from collab_env.core.compiled.control import PULL, REPORT, REPORT_LIMIT
from collab_env.core.interfaces.base import MOMENTS
from collab_env.core.policy import Action, Observation, Policy, Strategy
from collab_env.core.situation import CLAIMING, PULLING, REPORTING, Situation
from collab_env.errors import unknown
from collab_env.learning.plan.rules import FOREVER, KINDS, KNOB, OUTPUT, Rule, Steer, Term, Vocabulary, worked_out
from collab_env.learning.policy import Network

SHARED = 0.25  # a move that so many rows make is worked out for all of them, to share work with other moves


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


def player_of(vocabulary: Vocabulary, rule: Rule) -> Strategy | RulePolicy:
    """A rule that only sets knobs, once and for all, is a scripted strategy, which is quicker to play."""
    if all(vocabulary.kind(term) == KNOB and not term.when for term in rule):
        return vocabulary.game.honest.replace(**{term.move: vocabulary.setting(term) for term in rule})
    return RulePolicy(vocabulary, rule)
