"""The benchmark's race watches a search from inside, so check that it still sees what the search finds."""

import pytest

from collab_env import make_game

pytest.importorskip("stable_baselines3")

from benchmarks import race_rows


@pytest.mark.parametrize(("target", "is_reached"), [(1.0, True), (1e6, False)])
def test_a_search_wins_only_by_reaching_the_target(target, is_reached):
    race = race_rows.RACES[0]._replace(target=target, worlds=200)
    judge = race_rows.ours(make_game("linear-small", "none", horizon=64), race, budget=0.01)
    assert judge.has_won == is_reached
    assert 1 < judge.best < 100
