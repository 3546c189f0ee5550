"""A rule or a scripted strategy in words, part by part."""

from typing import Any, NamedTuple

from collab_env.core.game import Game
from collab_env.core.policy import Player
from collab_env.learning.plan.rulebook import RulePolicy
from collab_env.learning.plan.rules import KNOB, Condition, Term, Vocabulary


class Part(NamedTuple):
    sentence: str
    without: Player  # the policy with all its other parts


def parts_of(game: Game, player: Any) -> list[Part]:
    """Nothing, for a policy that is neither a rule nor a scripted strategy."""
    if isinstance(player, RulePolicy):
        vocabulary, rule = player.vocabulary, player.rule
        rests = ((*rule[:position], *rule[position + 1 :]) for position in range(len(rule)))
        return [
            Part(
                _sentence(vocabulary, term), RulePolicy(vocabulary, rest, network=player.network, inputs=player.inputs)
            )
            for term, rest in zip(rule, rests, strict=True)
        ]
    if not game.runs_compiled(player):
        return []
    changes = ((name, value) for name, value in player.changes().items() if name in game.honest.knob_names)
    return [
        Part(f"It {_turning(game, name, value)}.", player.replace(**{name: getattr(game.honest, name)}))
        for name, value in changes
    ]


def _turning(game: Game, knob: str, value: Any) -> str:
    words = game.conduct.knobs
    if isinstance(value, str):
        return words.get(f"{knob}={value}", f"sets `{knob}` to {value}")
    return words.get(f"{knob}={value:g}", words.get(knob, f"sets `{knob}` to {{}}")).format(f"{value:g}")


def _sentence(vocabulary: Vocabulary, term: Term) -> str:
    if vocabulary.kind(term) == KNOB:
        deed = _turning(vocabulary.game, term.move, vocabulary.setting(term))
    else:
        deed = vocabulary.moves[term.move].words.format(f"{term.size:g}").replace(" 1 of the way", " all the way")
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
