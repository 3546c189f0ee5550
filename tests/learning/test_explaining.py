"""What a replay says of a policy's parts, and which policy it plays."""

import json

import pytest

import collab_env
from collab_env.learning.plan.explaining import parts_of
from collab_env.learning.plan.rulebook import RulePolicy
from collab_env.learning.plan.rules import Term, Vocabulary
from collab_env.learning.saved import SavedPolicy, save_policy
from collab_env.studies.audit.records import Gain
from collab_env.studies.explanation import Step, steps_notes


@pytest.mark.parametrize(
    ("size", "words"),
    [
        (0.5, "0.5 of the way from its cost to the reserve"),
        (1, "all the way from its cost to the reserve"),
        (5.49, "5.49 times the distance from its cost to the reserve, and so overshoots"),
        (-2, "away from the reserve, by 2 times the distance"),
    ],
)
def test_a_move_that_overshoots_or_retreats_says_so(size, words):
    game = collab_env.make_game("federated-small")
    (part,) = parts_of(game, game.honest.replace(to_reserve=size))
    assert part.sentence == f"It moves its bid {words}."


@pytest.mark.parametrize("scenario", ["linear-small", "recommender-separated", "federated-small"])
def test_so_does_every_move_toward_a_place(scenario):
    game = collab_env.make_game(scenario)
    vocabulary = Vocabulary(game)
    moves = [name for name, move in vocabulary.moves.items() if "of the way" in move.words]
    assert moves
    for name in moves:
        far, back = parts_of(game, RulePolicy(vocabulary, (Term(name, 3.0), Term(name, -3.0))))
        assert "overshoots" in far.sentence
        assert "away from" in back.sentence


def test_a_place_is_told_before_the_step_from_it():
    game = collab_env.make_game("federated-small")
    rule = Term("news", 4.0), Term("amount", 3.0), Term("expected"), Term("no_data"), Term("bonus", 0.5)
    parts = parts_of(game, RulePolicy(Vocabulary(game), rule))
    for part, word, position in zip(
        parts, ["bonus", "none", "further 3", "expected", "by 4"], [4, 3, 1, 2, 0], strict=True
    ):
        assert word in part.sentence
        assert part.without.rule == rule[:position] + rule[position + 1 :]


def test_a_part_worth_more_than_the_whole_gain_is_explained():
    steps = [Step(words=f"It does {worth}.", worth=worth, se=0.5) for worth in (4, 7.6, 102)]
    (note,) = steps_notes(steps, Gain(gain=7.4, low=6.7, high=8.1), "gain")
    assert 'worth 102, more than the whole gain of 7.4: "It does 102."' in note
    assert not steps_notes(steps, Gain(gain=-1, low=-2, high=0), "gain")


def test_an_audits_folder_stands_for_its_leading_policy(tmp_path):
    game = collab_env.make_game("linear-small")
    for name, bonus in ("cma", 0.5), ("plan", 0.25):
        save_policy(game.honest.replace(bonus=bonus), game, tmp_path / "policies" / name)
    audit = collab_env.audit(game, deviations={"plan": "greedy"}, episodes=1, horizon=4, jobs=1)
    (tmp_path / "result.json").write_text(audit.to_json())
    leader = SavedPolicy.load(tmp_path)
    assert (leader.name, leader.for_game(game).bonus) == (str(tmp_path / "policies" / "plan"), 0.25)
    for text in json.dumps({"best": {"name": "greedy"}}), "[]", "{":
        (tmp_path / "result.json").write_text(text)
        with pytest.raises(collab_env.InputError, match="holds several policies"):
            SavedPolicy.load(tmp_path)
