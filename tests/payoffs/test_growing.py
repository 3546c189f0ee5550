"""Tables that grow by best responses."""

import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import collab_env
from collab_env.cli import main
from collab_env.execution.runner import Runner
from collab_env.studies.payoffs import reduced
from collab_env.studies.payoffs.equilibria import SymmetricGame, compositions
from collab_env.studies.payoffs.growing import TABLE_WORLDS
from tests.payoffs.known_games import Follower, Hands, Volunteer


def grow(*arguments, **keywords):
    return collab_env.payoffs(*arguments, **{"jobs": 1, "grow": 3, "budget": 0.02, "search": "scripted", **keywords})


@pytest.mark.parametrize(("players", "size"), [(2, 3), (2, 9), (3, 4), (4, 3)])
def test_open_spiel_finds_no_better_response_to_the_solver(players, size):
    pyspiel = pytest.importorskip("pyspiel")
    from open_spiel.python import policy
    from open_spiel.python.algorithms import exploitability

    others = compositions(players - 1, size)
    row_of = {tuple(counts): row for row, counts in enumerate(others.tolist())}
    for seed in range(4):
        payoffs = np.random.default_rng(seed).normal(size=(len(others), size))
        tensors = np.empty((players, *[size] * players))
        for profile, player in product(product(range(size), repeat=players), range(players)):
            faced = np.bincount(np.delete(profile, player), minlength=size)
            tensors[player][profile] = payoffs[row_of[tuple(faced)], profile[player]]
        game = pyspiel.convert_to_turn_based(pyspiel.create_tensor_game(list(tensors)))
        table = policy.TabularPolicy(game)
        assert exploitability.nash_conv(game, table) > 0.01
        table.action_probability_array[:] = SymmetricGame(others, payoffs).equilibrium_from(np.eye(size)[0])
        assert exploitability.nash_conv(game, table) < 1e-6


def test_the_loop_finds_the_equilibrium_of_uneven_hands():
    result = grow(Hands, grow=5, n_agents=3, budget=0.05, tolerance=0.05)
    steps = result.growth.steps
    assert [step.added for step in steps] == ["paper", "scissors", None]
    rows = {table.name: table.rows for table in result.tables()}
    assert [row["added_as"] for row in rows["steps"]] == ["paper", "scissors", None]
    last, final = rows["steps"][-1], rows["welfare"][0]
    assert abs(last["regret"] - final["regret"]) <= 4 * np.hypot(last["regret_se"], final["regret_se"]) + 1e-9
    assert [step.gain.mean for step in steps[:2]] == pytest.approx([1, 3])
    assert result.equilibria[0].mixture == pytest.approx({"honest": 3 / 6, "paper": 2 / 6, "scissors": 1 / 6}, abs=0.02)
    assert (result.growth.stopped, result.honesty) == ("no-gain", "not-an-equilibrium")


def test_a_limit_that_stops_the_loop_is_not_called_an_equilibrium():
    result = grow(Hands, grow=1, n_agents=2)
    assert (result.growth.stopped, result.equilibria[0].confirmed) == ("limit", False)
    assert "not yet an equilibrium" in result.headline()
    assert result.matrix() == pytest.approx(np.array([[0, -1], [1, 0]]) - 3)


@pytest.mark.parametrize(("n_agents", "most_profiles"), [(4, 2000), (200, 2000), (200, 16)])
def test_volunteers_shirk_as_the_closed_form_says(n_agents, most_profiles, monkeypatch):
    monkeypatch.setattr(reduced, "MAX_PROFILES", most_profiles)
    result = grow(Volunteer, grow=1, n_agents=n_agents, episodes=3000 if most_profiles == 16 else None, tolerance=0.2)
    growth = result.growth
    assert (growth.table_players < n_agents) == (most_profiles == 16)
    nobody_else_does = result.equilibria[0].mixture["shirk"] ** (n_agents - 1)
    assert nobody_else_does == pytest.approx(0.2, abs=0.04)
    assert (growth.honest.utility, growth.alone.utility) == pytest.approx((-0.2, -0.2))
    assert growth.final.utility == pytest.approx(-0.2, abs=0.04)  # a volunteer is indifferent


def test_a_search_adds_a_strategy_that_the_library_lacks(tmp_path):
    result = grow(Follower, search=["scripted", "cma"], budget=0.01, n_agents=2)
    assert result.equilibria[0].mixture == {"honest": 0, "cma-1": 1}
    assert result.growth.over_honest.mean == pytest.approx(0.36, abs=0.01)
    loaded = collab_env.load(result.save(tmp_path / "out"))
    assert loaded == result
    again = collab_env.simulate(Follower, policies=loaded.found_policies["cma-1"], episodes=2, jobs=1)
    assert again.utility == pytest.approx(result.growth.final.utility)


def test_no_profile_is_played_twice(monkeypatch):
    played, play = [], Runner.play

    def recorded(runner, requests):
        played.extend(request.profile for request in requests if request.worlds.start == TABLE_WORLDS)
        return play(runner, requests)

    monkeypatch.setattr(Runner, "play", recorded)
    grow(Hands, n_agents=3, episodes=500)
    assert len(played) == len(set(map(tuple, played))) == len(compositions(3, 3))


@settings(deadline=None, derandomize=True, max_examples=40)
@given(st.integers(1, 5), st.integers(1, 4), st.integers(0, 200))
def test_the_agents_are_spread_in_proportion(players, size, extra):
    counts, agents = compositions(players, size), players + extra
    spread = reduced.spread(counts, agents)
    assert (spread.sum(axis=1) == agents).all()
    assert (abs(spread - counts * agents / players) < 1).all()
    assert (reduced.spread(np.pad(counts, [(0, 0), (0, 1)]), agents)[:, :-1] == spread).all()


@pytest.mark.parametrize(
    ("arguments", "keywords", "cause"),
    [
        (("recommender-separated",), {"n_agents": 2, "rates": [1, 2]}, "alike"),
        ((Volunteer,), {"grow": 0}, "grow must be"),
        ((Volunteer,), {"grow": None}, "only with grow"),
        ((Volunteer,), {"search": "luck"}, "search"),
    ],
)
def test_refusals(arguments, keywords, cause):
    with pytest.raises(collab_env.InputError, match=cause):
        grow(*arguments, **keywords)


def test_the_command_saves_and_repeats(tmp_path, capsys):
    command = "payoffs linear-small --mechanism none --grow 1 --search scripted --budget 0.002 --jobs 1 --json --out"
    main([*command.split(), str(tmp_path / "out")])
    added = json.loads(capsys.readouterr().out)["growth"]["steps"][0]["added"]
    (folder,) = (tmp_path / "out" / "policies").iterdir()
    runs = [collab_env.simulate("linear-small", policies=each, episodes=3, jobs=1) for each in (added, folder)]
    assert runs[0].utility == runs[1].utility
    assert collab_env.repeat(tmp_path / "out", jobs=1).exact


MY_GAME = "examples/my_game.py:MyGame"


def test_a_response_never_takes_the_name_of_a_users_strategy():
    result = grow(Follower, grow=1, strategies={"cma-1": "size=1.5"}, search="cma", budget=0.01, n_agents=2)
    assert result.strategies == ["honest", "cma-1", "cma-2"]


def test_honest_play_is_audited_though_the_table_starts_elsewhere():
    result = grow(Hands, grow=1, strategies=["paper"], n_agents=2)
    assert result.growth.steps[0].mixture["honest"] == 0
    assert result.honesty == "not-an-equilibrium"


def test_the_tolerance_is_the_one_that_the_last_audit_tested(monkeypatch):
    audits = []

    def recorded(*arguments, **keywords):
        audits.append(collab_env.audit(*arguments, **keywords))
        return audits[-1]

    monkeypatch.setattr("collab_env.studies.payoffs.growing.audit", recorded)
    assert grow(MY_GAME, grow=1, episodes=100).tolerance == audits[-1].tolerance


def test_a_search_that_is_left_out_is_named_with_the_budget_that_it_needs():
    result = grow(MY_GAME, grow=1, search=None, budget=1e-5, episodes=50, tolerance=1)
    (step,) = result.growth.steps
    assert "plan" not in step.searches
    assert "plan was left out" in result.headline()
    assert any("plan was left out" in note for note in result.notes)
    again = grow(MY_GAME, grow=1, search=None, budget=step.left_out["plan"], episodes=50, tolerance=1)
    assert "plan" in again.growth.steps[0].searches
    assert "left out" not in again.headline()


def test_a_bare_audit_names_a_search_that_it_left_out():
    result = collab_env.audit(MY_GAME, budget=1e-5, episodes=20, jobs=1)
    assert any("plan was left out" in note for note in result.notes)
    assert "plan" not in collab_env.audit(MY_GAME, budget=0.99 * result.left_out["plan"], episodes=20, jobs=1).searches


def test_a_limit_does_not_claim_a_gain_that_was_not_proven():
    growth = grow(Hands, grow=1, n_agents=2).growth
    unproven = growth.steps[-1].model_copy(update={"verdict": "inconclusive"})
    headline = growth.model_copy(update={"steps": [growth.steps[0], unproven]}).headline(0.1)
    assert "bounds do not settle it. Raise the budget" in headline
    assert "Grow the table" not in headline
