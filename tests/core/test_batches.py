"""A world's result does not depend on its batch, its slot, or where play was paused."""

import numpy as np
import pytest

from collab_env.core.policy import LEARNER
from collab_env.core.registry import make_game
from collab_env.learning.players import make_profile
from collab_env.linear import LinearMechanism
from tests.support import EVERY_MECHANISM, MODULES, played, small_env


def costs(engine):
    totals = engine.totals()
    return np.hstack([totals.regret, totals.penalty, totals.cost, totals.rounds[:, None]])


def game_and_profile(name, mechanism=None):
    game = small_env(name, mechanism).game
    return game, make_profile(game, {0: "greedy", 2: "inflate=0.2"})


@pytest.mark.parametrize(("name", "mechanism"), EVERY_MECHANISM)
def test_batch_size_and_order(name, mechanism):
    game, profile = game_and_profile(name, mechanism)
    together = costs(played(game, profile, 3, range(21)))
    for worlds in ([0], [20], [13, 2, 7], range(4, 13)):
        assert np.array_equal(costs(played(game, profile, 3, worlds)), together[list(worlds)])


@pytest.mark.parametrize(("name", "mechanism"), EVERY_MECHANISM)
def test_pausing_and_reusing_slots(name, mechanism):
    game, profile = game_and_profile(name, mechanism)
    engine = game.engine(profile, 3)
    engine.reset(3, np.array([0, 9, 2]))
    engine.advance(until=game.n_steps // 2)
    engine.reset(3, np.array([1]), np.array([1]))
    for time in range(1, game.n_steps, 5):
        engine.advance(until=time)
    engine.advance()
    assert np.array_equal(costs(engine), costs(played(game, profile, 3, range(3))))


@pytest.mark.parametrize("mechanism", ["monpen", "scored"])
def test_runs_that_share_their_draws_can_pause_and_be_reset(mechanism):
    game = make_game("linear-small", mechanism, n_arms=500, horizon=60)
    worlds, profile = np.array([4, 4, 4, 7, 9, 9]), make_profile(game, {0: "greedy"})
    engines = [game.engine(profile, 6) for _ in range(2)]
    for engine in engines:
        engine.reset(3, worlds)
        engine.assign(np.array([1, 5]), 1, game.deviation("random+biased").knobs)
    engines[0].share_draws()
    for engine in engines:
        engine.advance(until=25)
        assert (engine.state["time"] == 25).all()
    assert np.array_equal(*map(costs, engines))
    assert not engines[0].state["items"][[1, 2, 5]].any()  # so they did borrow their arms
    for engine in engines:
        engine.reset(3, np.array([8]), np.array([0]))
        engine.advance()
    assert np.array_equal(*map(costs, engines))


@pytest.mark.parametrize("name", MODULES)
@pytest.mark.parametrize("way", ["assigned", "delegated", "as a function"])
def test_every_way_to_seat_a_strategy_agrees(name, way):
    game, profile = game_and_profile(name)
    strategy = profile[0]
    seat = {"assigned": game.honest, "delegated": LEARNER, "as a function": lambda seen: strategy(seen)}[way]
    engine = game.engine([seat, *profile[1:]], 4)
    engine.reset(3, np.arange(4))
    if way == "assigned":
        engine.assign(engine.slots, 0, strategy.knobs)
    engine.advance()
    while len(slots := np.flatnonzero(~engine.done)):
        engine.delegate(slots, 0, strategy.knobs, 3)
        engine.advance(slots)
    assert costs(engine) == pytest.approx(costs(played(game, profile, 3, range(4))))


class Deferred(LinearMechanism):
    """Levies each fine two rounds late. What it reads from its memory it then replaces there."""

    def memory(self, settings):
        return dict.fromkeys(("newer", "older"), np.zeros(settings.n_agents))

    def penalties(self, round, memory):
        newer, due = memory.newer, memory.older
        memory.newer, memory.older = 0 * newer + round.index[:, None] + 1, newer
        return due


@pytest.mark.parametrize("worlds", [[0], range(9)])
def test_what_is_read_from_memory_survives_an_assignment(worlds):
    totals = played(make_game("linear-small", Deferred()), None, 3, worlds).totals()
    assert totals.rounds.min() > 3
    assert np.array_equal(totals.penalty[:, 0], (totals.rounds - 2) * (totals.rounds - 1) / 2)
