"""The searches learn, keep to their own worlds, repeat, and survive Ctrl-C."""

import json
import signal
from importlib.util import find_spec

import numpy as np
import pytest

import collab_env
from benchmarks.loopholes import tuning
from collab_env import InputError, make_game
from collab_env.cli import main
from collab_env.core.engine import Engine
from collab_env.core.problem import Problem
from collab_env.core.random import Worlds
from collab_env.execution.options import Execution
from collab_env.execution.runner import Runner
from collab_env.learning import refinement, search
from collab_env.learning.plan.planning import thinned
from collab_env.learning.plan.rulebook import RulePolicy
from collab_env.learning.plan.rules import Term
from collab_env.learning.players import make_profile
from collab_env.learning.saved import save_policy
from collab_env.learning.strategy_space import strategy_at
from collab_env.linear import LinearMechanism
from collab_env.studies.train import UNSTEERED
from tests.support import SMALL

needs_rl = pytest.mark.skipif(not find_spec("stable_baselines3"), reason="needs the rl extra")
PPO = pytest.param("ppo", marks=needs_rl)
QUICK = {
    "linear": {"scenario": "linear-small", "mechanism": "none", "horizon": 64},
    "recommender": {"scenario": "recommender-paper", "n_agents": 3, "n_arms": 5, "horizon": 100},
}


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr("collab_env.studies.behaviour.MOST_EPISODES", 4)
    if find_spec("stable_baselines3"):
        monkeypatch.setattr("collab_env.learning.ppo.MOST_UPDATES", 8)


def train(**arguments):
    return collab_env.train(**{"budget": 0.015, "episodes": 100, "jobs": 1, "interface": "compact"} | arguments)


@pytest.mark.parametrize("game", QUICK)
@pytest.mark.parametrize("method", ["cma", PPO])
def test_a_search_learns_from_honest_play(game, method):
    result = train(search=method, **QUICK[game])
    assert result.curves[0].value[0] == 0
    assert result.best.gain > max(5 * result.best.se, 0.15 * result.honest.regret)


@needs_rl
@pytest.mark.parametrize("game", QUICK)
def test_ppo_learns_through_the_full_interface(game):
    result = train(interface="full", budget=0.05, **QUICK[game] | {"horizon": 32})
    assert result.best.gain > max(3 * result.best.se, 0.1 * result.honest.regret)


class PaysForHighReports(LinearMechanism):
    def penalties(self, round, memory):
        return -20 * np.tanh((round.reports - round.reports.mean(axis=1, keepdims=True)).sum(axis=2))

    def payment_range(self, settings):
        return -20, 20


@pytest.mark.parametrize(("scenario", "is_dear"), [("linear-small", False), ("linear-synthetic", True)])
def test_plan_sets_out_from_the_library_where_episodes_are_dear(scenario, is_dear, monkeypatch):
    monkeypatch.setattr(search.Planner, "improve", lambda planner, episodes, starts, most: starts)
    game = make_game(scenario)
    library, problem = list(game.library().values()), Problem(game, make_profile(game))
    alone, in_audit = (search.Search("plan", problem, 0, None, starts=given)._learner(1.0) for given in ([], library))
    assert all(player in alone for player in library) == is_dear
    assert in_audit[3:] == library


@pytest.mark.parametrize("episodes", [2, 150, 900, 5000])
def test_few_episodes_thin_the_starts_but_keep_the_first_three_and_the_last(episodes):
    kept = thinned(range(108), episodes)
    assert {0, 1, 2, 107} <= set(kept)
    assert len(kept) == 108 if episodes == 5000 else len(kept) <= 4 + episodes / 16


@needs_rl
def test_training_says_when_it_kept_the_rule_and_not_the_network(monkeypatch):
    def ruinous(problem, rule, *_):
        yield 1, problem.game.library()["random"]

    monkeypatch.setattr("collab_env.learning.plan.steering.improve", ruinous)
    options = {"budget": 0.03, "episodes": 20, "jobs": 1, "horizon": 32}
    assert UNSTEERED in collab_env.train("linear-small", tuning.Novelty, search="ppo", **options).notes
    assert UNSTEERED not in collab_env.train("linear-small", tuning.Novelty, search="plan", **options).notes


@needs_rl
def test_ppo_learns_to_steer_a_rule_and_is_saved_with_it(tmp_path):
    from collab_env.learning.plan import steering

    game, rule = make_game("linear-small", PaysForHighReports(), horizon=16), (Term("bias", 0.1),)
    problem = Problem(game, make_profile(game))
    with Runner(Execution(1)) as runner:
        *_, (_, steered) = steering.improve(problem, rule, 0, 3000, search.shaping_for(game, 3.0), runner)
    saved = save_policy(steered, problem, tmp_path / "steered")
    deviations = {"plain": RulePolicy(steered.vocabulary, rule), "steered": steered, "saved": saved}
    result = collab_env.audit(game, deviations=deviations, agent=0, episodes=300, jobs=1)
    found = {item.name: item for item in result.deviations}
    assert found["saved"].gain == found["steered"].gain > found["plain"].gain + 5 * found["steered"].se


@pytest.mark.parametrize("method", ["cma", PPO])
def test_a_coalition_finds_the_flaw_in_a_users_mechanism(method):
    question = {"search": method, "coalition": 2, "policies": "greedy", "budget": 0.01}
    if method == "ppo":  # larger lies are noticed sooner
        question |= {"interface": {"reach": 20}, "budget": 0.04}
    result = train(mechanism=PaysForHighReports(), **question, **SMALL["linear"])
    assert result.best.extra_penalty < -max(5 * result.best.se, 2)
    with pytest.raises(InputError, match="name the mechanism yourself"):
        collab_env.replay(result.policy)


@pytest.mark.parametrize("method", ["cma", PPO])
def test_a_search_for_harm_finds_it(method):
    result = train(search=method, objective="harm", **QUICK["linear"])
    assert result.best.harm_to_others > result.honest.regret


@pytest.mark.parametrize("method", ["cma", PPO])
def test_a_search_keeps_to_its_own_worlds_and_repeats(method, monkeypatch):
    worlds, reset = set(), Engine.reset

    def noting(engine, seed, numbers, *rest):
        worlds.update((seed, number >> 48 << 48) for number in np.asarray(numbers).tolist())
        reset(engine, seed, numbers, *rest)

    def curve(seed, jobs):
        with Runner(Execution(jobs)) as runner:
            return search.search_for(method, Problem(game, make_profile(game)), seed, runner, 0.004).curve

    game = make_game(**SMALL["linear"])
    monkeypatch.setattr(Engine, "reset", noting)
    first = curve(7, 1)
    assert worlds == {(7, Worlds.TRAIN), (7, Worlds.SELECT)}
    assert first == curve(7, 2 if method == "cma" else 1) != curve(8, 1)


@pytest.mark.parametrize("scenario", ["linear-small", "recommender-paper"])
def test_the_search_space_starts_at_honest_play_and_names_are_exact(scenario):
    game = make_game(scenario)
    assert game.axes.keys() <= set(game.honest.knob_names)
    assert strategy_at(game, np.zeros(len(game.axes))).name == "honest"
    for point in np.random.default_rng(0).normal(0, 3, (20, len(game.axes))):
        strategy = strategy_at(game, point)
        assert np.array_equal(game.honest.with_text(strategy.name).knobs, strategy.knobs)


def test_pruning_drops_idle_lies_and_keeps_cautions():
    honest = make_game().honest
    found = honest.replace(bonus=0, bias=0.1, after_pulls=5, after_rounds=1)

    def gains(strategy):
        return np.array([10.0, 12.0]) * (1 - strategy.bonus) + 0.01 * strategy.bias - 0.1 * strategy.after_pulls

    assert refinement.pruned(found, honest, gains).name == "bonus=0,after_pulls=5"


def test_a_start_that_looked_safe_moves_past_a_rare_fine():
    game = make_game("linear-synthetic")

    def values(strategy, count):
        fined = ((np.arange(count) % 40 == 39) & (strategy.after_pulls < 50)) | (strategy.after_pulls < 38)
        return 200.0 - strategy.after_pulls - 50 * strategy.bonus - 4000 * fined

    def openings(strategies, count):
        return np.array([values(strategy, count) for strategy in strategies])

    found = game.honest.replace(bonus=0.3, after_pulls=40)
    refined = refinement.timed(found, game, openings, lambda strategy: values(strategy, 8), 1024)
    assert refined.bonus == 0
    assert 50 < refined.after_pulls < 60


@needs_rl
@pytest.mark.parametrize("game", QUICK)
def test_self_play_without_penalties_explores_less(game):
    result = collab_env.self_play(**QUICK[game], budget=0.03, episodes=50, jobs=1)
    assert result.exploration != "held"
    assert result.behaviour.overall.exploring < result.honest_behaviour.overall.exploring
    again = collab_env.simulate(**QUICK[game], policies=result.policy, episodes=50, jobs=1)
    assert again.regret == pytest.approx(result.learned.regret)


def test_ctrl_c_keeps_the_best_policy_where_a_replay_finds_it(tmp_path, monkeypatch, capsys):
    def interrupting(before, share):
        if share > 0.3:
            signal.raise_signal(signal.SIGINT)
        return False

    monkeypatch.setattr(search, "is_checkpoint", interrupting)
    monkeypatch.chdir(tmp_path)
    usual = signal.getsignal(signal.SIGINT)
    with pytest.raises(SystemExit, match="130"):
        main(["train", "--search", "cma", "--mechanism", "none", "--set", "horizon=64", "--budget", "0.05", "--json"])
    output = capsys.readouterr()
    trained, (folder,) = json.loads(output.out), tmp_path.glob("runs/*")
    assert trained["interrupted"]
    assert f"replay runs/{folder.name}" in output.err
    assert signal.getsignal(signal.SIGINT) is usual

    assert main(["replay", str(folder), "--episodes", "300", "--json"]) == 0
    replayed = json.loads(capsys.readouterr().out)
    assert replayed["setup"] == trained["setup"]
    assert 1 < replayed["best"]["gain"] != trained["best"]["gain"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"search": "sac"}, "Unknown search"),
        ({"search": "cma", "interface": "full"}, "no interface"),
        ({"budget": 0}, "budget"),
        ({"episodes": 0}, "episodes"),
        ({"tolerance": 2}, "tolerance"),
        ({"coalition": 9}, "coalition"),
    ],
)
def test_bad_arguments_are_refused_before_any_training(arguments, message, monkeypatch):
    monkeypatch.delattr(search.Search, "run")
    with pytest.raises(InputError, match=message):
        train(**arguments)
