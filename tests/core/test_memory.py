"""What Python code writes in place to its memory or its game's state is kept, however it indexes the array."""

import pickle

import numpy as np
import pytest

from collab_env.core.block import ALL, Block, Memory, NumpyBlock
from collab_env.core.registry import make_game
from collab_env.custom import Floats, field
from collab_env.learning.players import make_profile
from collab_env.linear import LinearMechanism
from collab_env.policies import Policy
from examples.my_game import MyGame
from tests.support import played

BATCHES = pytest.mark.parametrize("n_worlds", [1, 2, 8])
N_ARMS, HORIZON = 2, 5


def take_turns(counts, log):
    """Choose each row's least used arm, and count it through a flat index."""
    arms = counts.argmin(axis=1)
    counts.reshape(-1)[np.arange(len(counts)) * counts.shape[1] + arms] += 1
    log.append(arms.tolist())
    return arms


def turns(n_worlds):
    return [[time % N_ARMS] * n_worlds for time in range(HORIZON)]


def linear_game(mechanism):
    return make_game("linear-small", mechanism, n_arms=N_ARMS, horizon=HORIZON, c1=1e100)  # no round closes early


@BATCHES
def test_a_policy_writes_through_a_flat_index(n_worlds):
    game, log = linear_game("none"), []

    class TakingTurns(Policy):
        def memory(self, settings):
            return {"counts": np.zeros(settings.n_arms)}

        def act(self, observations, memory):
            return {"arm": take_turns(memory.counts, log)}

    played(game, make_profile(game, {0: TakingTurns()}), 0, range(n_worlds))
    assert log[:HORIZON] == turns(n_worlds)


@BATCHES
def test_a_mechanism_writes_through_a_flat_index(n_worlds):
    log = []

    class TakingTurns(LinearMechanism):
        def memory(self, settings):
            return {"counts": np.zeros(settings.n_arms)}

        def prescribe(self, view, memory):
            return take_turns(memory.counts, log)

    played(linear_game(TakingTurns()), None, 0, range(n_worlds))
    assert log == turns(n_worlds)


@BATCHES
def test_a_users_game_writes_through_a_flat_index(n_worlds):
    log = []

    class TakingTurns(MyGame):
        class state_class(MyGame.state_class):
            turns: Floats = field("K")

        def pull(self, state, arms, random):
            take_turns(state.turns, log)
            return super().pull(state, arms, random)

    played(make_game(TakingTurns, n_arms=N_ARMS, horizon=HORIZON), None, 0, range(n_worlds))
    assert log == turns(n_worlds)


@pytest.mark.parametrize("kind", [Block, NumpyBlock])
@pytest.mark.parametrize("rows", [ALL, np.array([3, 1]), np.array([2])])
def test_either_layout_keeps_writes_and_survives_a_copy_and_a_reset(kind, rows):
    start = {"table": np.arange(12.0).reshape(3, 4), "count": 5, "empty": np.zeros(0), "pair": np.array([7, 8])}
    block = kind.from_values(start, 4)
    expected = {name: np.stack([value] * 4) for name, value in start.items()}
    with Memory(block, rows) as memory:
        for name in start:
            memory[name].ravel()[:] += 1
            expected[name][rows] += 1
    block = pickle.loads(pickle.dumps(block))
    block.reset(np.array([1]))
    for name, value in start.items():
        expected[name][1] = value
        assert np.array_equal(block[name], expected[name])


def test_memory_that_only_python_reads_is_not_copied():
    """A mediator may keep a table for every agent, and touch one cell of it at each arrival."""

    class Keeping(LinearMechanism):
        def memory(self, settings):
            return {"table": np.zeros((settings.n_agents, settings.n_arms))}

    block = linear_game(Keeping()).engine(None, 4).memory
    assert block.holds(Memory(block, ALL).table)
