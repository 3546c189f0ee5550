"""A rule or a scripted strategy in words, part by part."""

import re
from typing import Any, NamedTuple

from collab_env.core.game import Game
from collab_env.core.policy import Player
from collab_env.core.situation import REPORTING
from collab_env.learning.plan.rulebook import RulePolicy
from collab_env.learning.plan.rules import KNOB, Condition, Term, Vocabulary

TOWARD = re.compile(r"\{\} of the way (?P<start>from .+? )?to (?P<place>.+)")  # in the words of a move toward a place


class Part(NamedTuple):
    sentence: str
    without: Player  # the policy with all its other parts


def parts_of(game: Game, player: Any) -> list[Part]:
    """Nothing, for a policy that is neither a rule nor a scripted strategy."""
    if isinstance(player, RulePolicy):
        vocabulary, rule = player.vocabulary, player.rule
        positions = sorted(range(len(rule)), key=lambda position: _stage(vocabulary, rule[position]))
        return [
            Part(
                _sentence(vocabulary, rule[at]),
                RulePolicy(vocabulary, (*rule[:at], *rule[at + 1 :]), network=player.network, inputs=player.inputs),
            )
            for at in positions
        ]
    if not game.runs_compiled(player):
        return []
    changes = ((name, value) for name, value in player.changes().items() if name in game.honest.knob_names)
    return [
        Part(f"It {_turning(game, name, value)}.", player.replace(**{name: getattr(game.honest, name)}))
        for name, value in changes
    ]


def _stage(vocabulary: Vocabulary, term: Term) -> tuple[bool, ...]:
    """Moves on a report add up. Read one after another, they make sense only if a place precedes a step from it."""
    if vocabulary.kind(term) != REPORTING:
        return ()
    return vocabulary.moves[term.move].follows, not vocabulary.moves[term.move].is_target


def _turning(game: Game, knob: str, value: Any) -> str:
    words = game.conduct.knobs
    if isinstance(value, str):
        return words.get(f"{knob}={value}", f"sets `{knob}` to {value}")
    return _sized(words.get(f"{knob}={value:g}", words.get(knob, f"sets `{knob}` to {{}}")), value)


def _sized(words: str, size: float, is_multiplied: bool = False) -> str:
    """A move toward a place may overshoot it or lead away from it. With a multiplier, the size does not tell which."""
    if not (toward := TOWARD.search(words)) or 0 <= size < 1:
        return words.format(f"{size:g}")
    moves, place, way = words[: toward.start()], toward["place"], f"{toward['start'] or ''}to {toward['place']}"
    if size == 1:
        return f"{moves}all the way {way}"
    if is_multiplied:
        return f"{moves}{size:g} times the distance {way}"
    if size > 1:
        return f"{moves}{size:g} times the distance {way}, and so overshoots"
    return f"{moves}away from {place}, by {-size:g} times the distance"


def _sentence(vocabulary: Vocabulary, term: Term) -> str:
    if vocabulary.kind(term) == KNOB:
        deed = _turning(vocabulary.game, term.move, vocabulary.setting(term))
    else:
        deed = _sized(vocabulary.moves[term.move].words, term.size, bool(term.times))
    if term.times and term.times not in vocabulary.signals:
        deed += ", multiplied by a number that its network chooses"
    elif term.times:
        deed += f", multiplied by {vocabulary.signals[term.times].words.rstrip(',')}"
    conditions = " and ".join(_clause(vocabulary, condition) for condition in term.when)
    return f"When {conditions}, it {deed}." if conditions else f"It {deed}."


def _clause(vocabulary: Vocabulary, condition: Condition) -> str:
    low, high = condition.ends
    if condition.low is None or condition.high is None:
        span = f"at most {high:g}" if condition.low is None else f"at least {low:g}"
    else:
        span = f"{low:g}" if low == high else f"from {low:g} to {high:g}"
    return f"{vocabulary.signals[condition.signal].words} is {span}"
