"""Sweeps of a mechanism's parameters."""

import csv

import numpy as np
import pytest

import collab_env
from collab_env.cli import main
from collab_env.custom import NumpyMechanism
from collab_env.execution.episodes import Episodes
from collab_env.reports.text import columns_of
from collab_env.stats.estimate import Estimate
from collab_env.studies.audit.wording import unexplained_proofs
from tests.payoffs.known_games import Follower, Volunteer


class Fine(NumpyMechanism):
    """Everyone pays `fee`, and a shirker `stake` too. So honesty costs effort + fee, and shirking gains the rest."""

    stake, fee, treats_agents_alike = 0.0, 0.0, True
    idle_knob = 0

    def penalties(self, view, memory):
        return self.fee + self.stake * (0.1 + (view.pulled != 0))

    def payment_range(self, settings):
        return min(self.fee, 0), 1


def sweep(mechanisms, sweep, **keywords):
    return collab_env.benchmark(
        Volunteer, mechanisms, sweep=sweep, **{"episodes": 400, "search": "scripted", "jobs": 1, **keywords}
    )


def test_a_frontier_with_a_closed_form():
    result = sweep([Fine, "none"], {"mechanism.stake": [0.1, 0.2, 0.4]})
    (frontier,) = result.frontiers
    assert [point.name for point in frontier.points] == [*(f"Fine with stake={x}" for x in (0.1, 0.2, 0.4)), "none"]
    places = np.array([point.place for point in frontier.points])
    assert places == pytest.approx(np.array([(0.21, 0.1), (0.22, 0), (0.24, 0), (0.2, 0.2)]))
    assert (frontier.unbeaten, frontier.recommended) == ([0, 1, 3], 1)
    assert frontier.confirmation.place == pytest.approx((0.22, 0))
    assert [frontier.points[number].verdict for number in (0, 2)] == ["profitable", "none-found"]


def test_one_episode_of_one_point_is_still_drawn(tmp_path):
    result = sweep(Fine, {"mechanism.stake": [0.1]}, episodes=1)
    assert result.frontiers[0].confirmation.honest_cost.high is None
    assert collab_env.load(result.save(tmp_path / "out")) == result


def test_a_subsidy_buys_no_place_and_a_fixed_parameter_is_kept():
    (frontier,) = sweep(Fine, {"mechanism.fee": [-1, 0, 0.5]}, **{"mechanism.stake": 0.1}).frontiers
    assert [point.honest_cost.mean for point in frontier.points] == pytest.approx([0.2, 0.21, 0.71])


def test_only_points_of_one_game_are_compared():
    result = sweep(Fine, {"mechanism.stake": [0, 0.2], "effort": [0.2, 0.5]})
    assert [(each.swept, each.unbeaten) for each in result.frontiers] == [({"effort": x}, [0, 1]) for x in (0.2, 0.5)]


def test_a_parameter_that_is_set_reaches_the_entries_that_have_it():
    result = collab_env.benchmark(Volunteer, Fine, episodes=4, jobs=1, **{"mechanism.fee": 0.25})
    assert {item.name: item.penalty.mean for item in result.boards[0].standings} == {"Fine": 0.25, "none": 0}


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"sweep": {"mechanism.steak": [1]}}, "Did you mean 'stake'"),
        ({"sweep": {"mechanism.stake": [1, "high"]}}, "finite number"),
        ({"sweep": {"mechanism.stake": [1]}, "policies": "shirk"}, "Give no policy"),
        ({"sweep": {"mechanism.stake": [1]}, "budget": -1}, "budget"),
        ({"sweep": {"effort": [0.1]}}, "applies only to a sweep of a mechanism"),
        ({"sweep": None, "search": None, "mechanism.steak": 1}, "Did you mean 'stake'"),
    ],
)
def test_refusals(keywords, cause):
    with pytest.raises(collab_env.InputError, match=cause):
        sweep(Fine, **keywords)


def test_the_command_resumes_saves_and_repeats(tmp_path, monkeypatch):
    out, played, play = tmp_path / "out", [], Episodes.play
    command = "benchmark linear-small --mechanism none --sweep mechanism.radius_scale=0.1,1 --search scripted"
    command = [*command.split(), "--budget", "0.002", "--jobs", "1", "--out", str(out)]

    def interrupted(request):
        if request.worlds.start >> 48 == 4:  # the fresh worlds of the second audit
            raise KeyboardInterrupt
        return counted(request)

    def counted(request):
        played.append(request)
        return play(request)

    monkeypatch.setattr(Episodes, "play", interrupted)
    assert main(command) == 130
    before = len(played)
    monkeypatch.setattr(Episodes, "play", counted)
    main(command)
    assert sum(request.worlds.start >> 48 != 4 for request in played[before:]) < before / 10
    with (out / "tables" / "frontier.csv").open(encoding="utf-8-sig") as file:
        assert [row["unbeaten"] for row in csv.DictReader(file)] == ["yes", "no"]
    assert (out / "figures" / "frontier.pdf").exists()
    assert collab_env.repeat(out, jobs=1).exact
    (frontier,) = collab_env.load(out).frontiers
    assert frontier.confirmation.regret != frontier.points[0].regret


def test_the_second_audit_tries_the_cheat_that_the_sweep_found(monkeypatch):
    audits = []

    def recorded(*arguments, **keywords):
        audits.append(collab_env.audit(*arguments, **keywords))
        return audits[-1]

    monkeypatch.setattr("collab_env.studies.frontier.procedure.audit", recorded)
    result = collab_env.benchmark(
        Follower, Fine, sweep={"mechanism.stake": [0]}, search="cma", budget=0.01, episodes=200, n_agents=2, jobs=1
    )
    assert {"cma", "cma-point-1"} <= {item.name for item in audits[-1].deviations}
    assert result.frontiers[0].confirmation.searches == ("cma",)


def test_a_sweep_names_a_search_that_it_left_out():
    game, values = "examples/my_game.py:MyGame", {"mechanism.reward": [0.1]}
    result = collab_env.benchmark(game, sweep=values, budget=1e-5, episodes=20, jobs=1)
    assert any("plan was left out of 2 of the 2 audits" in note for note in result.notes)


@pytest.mark.parametrize(("high", "warns"), [(0.3, False), (None, False), (0.15, True)])
def test_a_second_gain_is_larger_only_beyond_the_sweeps_bound(high, warns):
    (frontier,) = sweep(Fine, {"mechanism.stake": [0.1]}, episodes=2).frontiers

    def gaining(**figures):
        return frontier.confirmation.model_copy(update={"gain": frontier.confirmation.gain.model_copy(update=figures)})

    changes = {"points": [gaining(mean=0.1, high=high)], "confirmation": gaining(mean=0.25, low=0.2)}
    assert any("larger gain" in note for note in frontier.model_copy(update=changes).warnings()) == warns


class ShirkersFine(Fine):
    def penalties(self, view, memory):
        return self.stake * (view.pulled != 0)


def test_losses_are_no_gain_but_still_show_that_a_parameter_matters():
    values = {"mechanism.stake": [0.5, 0.9], "mechanism.idle_knob": [0, 1], "mechanism.fee": [0]}
    result = sweep(ShirkersFine, values, episodes=4)
    (frontier,) = result.frontiers
    lost = [
        point.model_copy(update={"gain": Estimate.of(-n // 2, -9, 9)}) for n, point in enumerate(frontier.points, 1)
    ]
    frontier = frontier.model_copy(update={"points": lost, "confirmation": lost[0]})
    result = result.model_copy(update={"frontiers": [frontier]})
    (idle,) = [note for note in frontier.warnings() if "no difference" in note]
    assert "the values of mechanism.idle_knob made" in idle
    rows = result.tables()[0].rows
    assert [(row["gain"], row["gain_low"], row["deviation_loss"]) for row in rows[1:3]] == [(0, 0, 1), (0, 0, 2)]
    assert list(frontier.plot().series[0].y) == [0] * 4
    assert "mechanism.idle_knob" in [column.heading for column in columns_of(rows)]
    assert "4 of the 4 points are unbeaten" in result.headline()
    assert "gains nothing (95% interval: 0 to 9)" in result.headline()


@pytest.mark.parametrize(("episodes", "advises"), [(2, True), (3000, False)])
def test_a_recommendation_on_wide_intervals_asks_for_more(episodes, advises):
    result = sweep(Fine, {"mechanism.stake": [0, 0.3]}, episodes=episodes)
    assert ("Raise --budget" in result.headline()) == advises
    assert any("rests on the means" in note for note in result.notes) == advises


def test_a_proof_beside_an_interval_that_includes_zero_is_explained():
    wide, narrow = Estimate.of(4, -1, 9), Estimate.of(4, 3, 5)
    assert unexplained_proofs([("profitable", wide)])
    assert not unexplained_proofs([("profitable", narrow), ("inconclusive", wide)])


@pytest.mark.parametrize(
    ("keywords", "swept"),
    [({}, ["monpen"]), ({"mechanism": "none"}, ["none"]), ({"against": "none"}, ["none", "monpen"])],
)
def test_a_files_mechanism_is_the_one_that_is_swept(tmp_path, capsys, keywords, swept):
    file = tmp_path / "mine.toml"
    file.write_text('base = "linear-small"\nhorizon = 4\nmechanism = "monpen"\n"mechanism.closing_round" = true')
    options = {"search": "scripted", "episodes": 1, "jobs": 1, "progress": True}
    (frontier,) = collab_env.benchmark(file, sweep={"mechanism.radius_scale": [0.5]}, **options, **keywords).frontiers
    kept = {point.mechanism: point.setup.settings.get("mechanism.closing_round") for point in frontier.points}
    assert kept == {name: name == "monpen" or None for name in swept}
    first, second, *_ = capsys.readouterr().err.splitlines()
    assert first.startswith(f"Sweeping {len(swept)} point")
    assert first.endswith(f"of {' and '.join(swept)}.")
    assert second.startswith(f"Point 1 of {len(swept)}: ")
