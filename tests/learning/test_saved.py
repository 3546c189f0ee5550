"""Saved policies come back as they were, run no code, and say what is wrong with them."""

import hashlib
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import collab_env
from collab_env import InputError, make_game
from collab_env.core.interfaces import make_interface
from collab_env.core.problem import Problem
from collab_env.envs.interfaces import layout_of
from collab_env.learning.plan.rulebook import RulePolicy
from collab_env.learning.plan.rules import Condition, Term, Vocabulary
from collab_env.learning.players import make_player, make_profile
from collab_env.learning.policy import Network, NetworkPolicy
from collab_env.learning.saved import load_policy, save_policy
from tests.support import SMALL, as_bytes, examples, played

GAME = make_game(**SMALL["linear"])


def random_policy(game=GAME, name="compact"):
    interface, random = make_interface(game, name), np.random.default_rng(0)
    sizes = (
        layout_of(interface).n_features,
        8,
        layout_of(interface).n_weights if name == "full" else interface.action_size,
    )
    layers = [(random.normal(size=(sizes[i + 1], sizes[i])), random.normal(size=sizes[i + 1])) for i in range(2)]
    return NetworkPolicy(interface, Network(layers, head="scoring"))


def costs(policy, game=GAME, worlds=range(4)):
    return played(game, make_profile(game, {0: policy}), 0, worlds).state["losses"]


def edit(folder, change):
    description = json.loads((folder / "policy.json").read_text())
    change(description)
    (folder / "policy.json").write_text(json.dumps(description))


def saved(policy, folder):
    return save_policy(policy, policy.interface.game, folder)


@pytest.fixture
def folder(tmp_path):
    return saved(random_policy(), tmp_path / "policy")


@pytest.mark.parametrize("game", [GAME, make_game("recommender-paper", **SMALL["recommender"])], ids=["linear", "rec"])
@pytest.mark.parametrize("kind", ["compact", "full", "greedy"])
def test_a_folder_plays_as_its_policy_did_in_any_batch(game, kind, tmp_path):
    policy = make_player(game, kind) if kind == "greedy" else random_policy(game, kind)
    save_policy(policy, game, tmp_path)
    assert as_bytes(costs(tmp_path, game, [2])[0]) == as_bytes(costs(policy, game)[2])
    assert as_bytes(costs(policy, game)) != as_bytes(costs("honest", game))


def test_a_replay_needs_no_torch_and_training_says_what_to_install(folder, tmp_path):
    script = f"""
import sys
sys.modules["torch"] = sys.modules["stable_baselines3"] = None
from collab_env.cli import main
replay = ["replay", {str(folder)!r}, "--episodes", "3"]
commands = replay, ["train"], ["train", "--self-play"], ["audit", "--search", "ppo"]
print([main([*command, "--jobs", "1"]) for command in commands])
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert run.stdout.splitlines()[-1] == "[0, 2, 2, 2]"
    assert run.stderr.count('pip install "collab_env[rl]"') == 3


def test_another_game_or_size_is_named(folder, tmp_path):
    with pytest.raises(InputError, match="another game"):
        load_policy(folder, make_game("recommender-separated"))
    with pytest.raises(InputError, match="another size: 5 arms in 3 dimensions"):
        load_policy(saved(random_policy(name="full"), tmp_path / "full"), make_game())
    assert "differs in its size" in collab_env.replay(folder, episodes=2, jobs=1, dim=2).notes[0]


@pytest.mark.parametrize("name", ["policy.json", "weights.npz"])
@examples(10)
@given(share=st.floats(0, 0.99))
def test_a_cut_file_is_called_damaged(tmp_path_factory, name, share):
    file = saved(random_policy(), tmp_path_factory.mktemp("policy")) / name
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(InputError, match=f"damaged .*{name}"):
        load_policy(file.parent, GAME)


@pytest.mark.parametrize(
    "change",
    [
        lambda description: description.update(format_version=3, policy=[]),
        lambda description: description["origin"].update(novelty=1),
        lambda description: description["policy"].update(novelty=1),
    ],
)
def test_a_newer_file_is_not_called_damaged(folder, change):
    edit(folder, change)
    with pytest.raises(InputError, match="written by a newer version"):
        load_policy(folder, GAME)


def test_missing_parts_are_named_and_nothing_is_overwritten(folder):
    with pytest.raises(InputError, match="already holds a policy"):
        save_policy(GAME.honest, GAME, folder)
    (folder / "weights.npz").unlink()
    with pytest.raises(InputError, match=r"damaged .*weights.npz"):
        make_player(GAME, folder)
    with pytest.raises(InputError, match="no saved policy"):
        make_player(GAME, folder / "typo")
    with pytest.raises(InputError, match="without code"):
        save_policy(lambda observation: {"arm": 0}, GAME, folder / "other")


def test_pickled_weights_are_refused_even_with_a_true_checksum(folder):
    np.savez(folder / "weights.npz", *[np.array([{"a": 1}])] * 4)
    digest = hashlib.sha256((folder / "weights.npz").read_bytes()).hexdigest()
    edit(folder, lambda description: description["policy"].update(sha256=digest))
    with pytest.raises(InputError, match=r"damaged.*allow_pickle"):
        load_policy(folder, GAME)


@pytest.mark.parametrize("field", ["mechanism", "profile", "scenario", "settings", "policy"])
def test_no_field_can_make_a_replay_run_code(folder, tmp_path, field):
    marker, code, scenario = tmp_path / "ran", tmp_path / "own.py", tmp_path / "own.toml"
    code.write_text(f"open({str(marker)!r}, 'w').close()")
    scenario.write_text(f"base = 'linear-small'\nmechanism = '{code}:Own'")
    value = {"scenario": str(scenario), "settings": {"mechanism": f"{code}:Own"}}.get(field, f"{code}:Own")
    edit(folder, lambda saved: (saved if field == "policy" else saved["origin"]).update({field: value}))
    with pytest.raises(InputError):
        collab_env.replay(folder, episodes=2, jobs=1)
    assert not marker.exists()


def test_a_replay_asks_the_question_that_was_saved(tmp_path):
    game = make_game("linear-dilemma", "none", **SMALL["linear"])
    save_policy(make_player(game, "bias=3"), Problem(game, make_profile(game, "greedy"), (0, 1), "harm"), tmp_path)
    result = collab_env.replay(tmp_path, episodes=5, jobs=1)
    question = {"policies": "greedy", "coalition": 2, "objective": "harm", "episodes": 5, "jobs": 1}
    fresh, usual = (collab_env.audit(game, deviations=["bias=3"], worlds=first, **question) for first in (4 << 48, 0))
    assert (result.setup, result.objective, result.coalition) == (fresh.setup, "harm", 2)
    assert result.best.harm_to_others == fresh.best.harm_to_others != usual.best.harm_to_others


def test_a_loaded_strategy_takes_a_seat_as_a_rule_does(tmp_path):
    for game in GAME, make_game("examples/my_game.py:MyGame"):
        strategy = load_policy(save_policy(game.library()[game.free_rider], game, tmp_path / game.env_name), game)
        assert strategy.seat(None) is strategy


def test_a_rule_that_does_not_fit_says_that_it_was_made_for_another_size(tmp_path):
    game = make_game("examples/my_game.py:MyGame")
    rule = (Term("hype", 1, (Condition("claims[2]", 0),)),)
    save_policy(RulePolicy(Vocabulary(game), rule), game, tmp_path)
    with pytest.raises(InputError, match="made for another size"):
        load_policy(tmp_path, game.variant(n_agents=2))
