"""The benchmark's race watches a search from inside, so check that it still sees what the search finds."""

import math
from types import SimpleNamespace

import pytest

from benchmarks.users_code import Optimistic
from collab_env import make_game
from tests.support import played

pytest.importorskip("stable_baselines3")

from benchmarks import race_rows


@pytest.mark.parametrize(("target", "is_reached"), [(1.0, True), (1e6, False)])
def test_a_search_wins_only_by_reaching_the_target(target, is_reached):
    race = race_rows.RACES[0]._replace(target=target, worlds=200)
    judge = race_rows.ours(make_game("linear-small", "none", horizon=64), race, budget=0.01)
    assert judge.has_won == is_reached
    assert 1 < judge.best < 100


def test_a_lucky_look_does_not_win_and_no_world_confirms_twice(monkeypatch):
    race, confirming = race_rows.RACES[0], []

    def utility(judge, policy, worlds):
        if policy != "honest" and worlds.start:
            confirming.extend(worlds)
        return {"honest": 0, "lucky": 1 if worlds.start else 9, "good": 6}[policy]

    monkeypatch.setattr(race_rows.Judge, "_utility", utility)
    judge = race_rows.Judge(None, race, math.inf)
    judge.look_at("lucky")
    assert (judge.has_won, judge.best) == (False, 1)
    with pytest.raises(race_rows.Finished):
        judge.look_at("good")
    assert judge.has_won
    assert len(set(confirming)) == len(confirming) > 0
    assert min(confirming) >= race.worlds


def test_ppo_is_judged_as_often_as_our_search(monkeypatch):
    """The clock is a count of PPO's updates, after our search has won in 4 looks and 8 seconds."""
    clock, looks = [0], []
    model = SimpleNamespace(learn=lambda *_, **__: clock.append(clock[-1] + 1))
    first = SimpleNamespace(has_won=True, seconds=8, looks=4, cell=str)
    monkeypatch.setattr(race_rows, "ours", lambda *_: first)
    monkeypatch.setattr(race_rows, "PPO", lambda *_, **__: model)
    monkeypatch.setattr(race_rows, "time", SimpleNamespace(process_time=lambda: clock[-1]))
    monkeypatch.setattr(race_rows.Judge, "_gain", lambda *_: looks.append(clock[-1]) or 0)
    assert race_rows.row(race_rows.RACES[0])[-1] == "more than 5×"
    assert looks == list(range(2, 41, 2))


def test_the_numpy_prescription_plays_the_same_game_as_its_reference():
    games = (make_game("linear-small", mechanism, horizon=32) for mechanism in (Optimistic, "none"))
    users, shipped = (played(game, None, 0, range(4)).totals() for game in games)
    assert users.regret == pytest.approx(shipped.regret)
    assert users.penalty == pytest.approx(shipped.penalty)
