"""The screened mechanism, against a literal transcription of its rule and against wild reports."""

from statistics import median_high, median_low

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh

from collab_env import linear_bandit_v0
from collab_env.core.interfaces import flat_interface
from collab_env.core.registry import make_game
from collab_env.errors import InputError
from collab_env.linear import LinearMechanism, LinearStrategy
from collab_env.linear.mechanisms.screened import Screened, less_others_median
from measurements.scored_attacks import Scout
from tests.linear.test_scored import NOISE_VAR, PRIOR_VAR, gain, play
from tests.support import examples

WILD = LinearStrategy(explore=1, noise=1e4, steer=1, collude=1)


@examples(30)
@given(st.integers(2, 9), st.integers(0, 1000), st.booleans())
def test_each_agent_is_compared_with_the_median_of_the_others(n_agents, seed, ties):
    values = np.random.default_rng(seed).normal(size=n_agents).round(0 if ties else 9)
    others = [np.delete(values, agent) for agent in range(n_agents)]
    expected = values - np.clip(values, [*map(median_low, others)], [*map(median_high, others)])
    np.testing.assert_allclose(less_others_median(values[None, :, None])[0, :, 0], expected, atol=1e-12)


@pytest.mark.parametrize("n_agents", [3, 4, 5])
def test_one_wild_liar_does_not_get_the_honest_agents_fined(n_agents):
    game = make_game("linear-small", "screened", n_agents=n_agents, horizon=64)
    engine = game.engine([LinearStrategy(bias=50), *[game.honest] * (n_agents - 1)], 50)
    engine.reset(0, range(50))
    engine.advance()
    liar, *honest = engine.totals().penalty.mean(axis=0)
    assert liar > 50
    assert max(honest) < 0.02 * liar


@pytest.mark.parametrize(("arms", "scale"), [("fresh", 0.03), ("fixed", 0.25)])
def test_an_episode_follows_the_documented_rule(arms, scale):
    mechanism = Screened(threshold=1.5, most_fine=0.5)  # so that fines occur, and meet their limit
    env = linear_bandit_v0.parallel_env(scenario="linear-small", mechanism=mechanism, arms=arms, horizon=60)
    observations, _ = env.reset(seed=3)
    widest, past, fines = 0.0, np.zeros((4, 4)), set()
    while env.agents:
        seen = observations["agent_0"]
        design, round_design, arm = seen["design"], seen["round_design"], int(seen["prescribed_arm"])
        posterior, expected = design + (NOISE_VAR / PRIOR_VAR - 1) * np.eye(4), np.zeros(4)
        has_grown = np.linalg.det(design + 4 * round_design) >= np.sqrt(1 + 1.4**4) * np.linalg.det(design)
        assert (seen["phase"] == 2) == (has_grown or seen["time"][0] == 60)
        if seen["phase"] == 1:
            radius = scale * (np.sqrt(NOISE_VAR * (np.linalg.slogdet(design)[1] + 4 * np.log(60 * 4))) + 1)
            excess = max((8 * scale) ** 2 * PRIOR_VAR - radius**2, 0)
            solved = seen["arms"] @ np.linalg.inv(design + 4 * round_design)
            values, variances = (
                seen["arms"] @ np.linalg.solve(posterior, seen["results"]),
                (solved * seen["arms"]).sum(1),
            )
            assert arm == np.argmax(values + np.sqrt(radius**2 * variances + excess * (solved**2).sum(1)))
            widest = max(widest, np.sqrt(NOISE_VAR * variances[arm]))
        else:
            fresh = np.array([own["own_results"] for own in observations.values()]) - past
            shares, directions = eigh(round_design, posterior + round_design)
            h, along = np.maximum(shares, 0.02), fresh @ directions
            for agent in range(4):
                z = abs(along[agent] - np.median(np.delete(along, agent, 0), 0)) / np.sqrt(
                    NOISE_VAR * h * (1 + 1.35 / 3)
                )
                expected[agent] = min(10 * widest * (np.maximum(z - 1.5 * (1 - 0.375 * h), 0) ** 2).sum(), 0.5)
            fines |= set(np.digitize(expected, [1e-9, 0.5]))
            past, widest = past + fresh, 0.0
        observations, *_, infos = env.step({agent: {"arm": arm, "report": np.zeros(4)} for agent in env.agents})
        np.testing.assert_allclose([info["penalty"] for info in infos.values()], expected, atol=1e-6)
    assert fines == {0, 1, 2}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"arms": "fixed"},
        {"n_agents": 2, "dim": 1, "arms": "fixed"},
        {"n_agents": 1},
        {"features": [[0, 0], [0, 0]]},
        {"features": [[1, 1, 0], [2, 2, 0], [-1, -1, 0]]},
        {"dim": 12, "horizon": 5},
        {"noise_var": 1e-12, "ridge": 1e6},
        {"noise_var": 0, "assumed_noise_var": 1e-12, "ridge": 1e-6, "arms": "fixed"},
    ],
)
@pytest.mark.parametrize("liars", [None, {0: WILD}, WILD])
def test_the_principal_never_pays_and_payments_are_bounded_in_awkward_games(settings, liars):
    totals, game = (
        play("linear-small", "screened", liars, 10, **settings),
        make_game("linear-small", "screened", **settings),
    )
    assert np.isfinite(totals.regret).all()
    assert (totals.rounds <= game.limits.payments[0]).all()
    assert (totals.penalty.max(axis=1) <= 10 * totals.rounds).all()
    assert (totals.penalty >= 0).all()


def test_honest_agents_pay_under_a_hundredth_of_their_regret():
    assert make_game("linear-small", "screened").payment_range == (0, 10)
    totals = play("linear-small", "screened", n=2000)
    assert 0 < totals.penalty.mean() < 0.01 * totals.regret.mean()


def test_the_fines_are_what_makes_free_riding_lose():
    free_rider = {0: "greedy-running+mimic"}
    unfined, unfined_error = gain("linear-small", Screened(fine=0), free_rider, horizon=32)
    fined, fined_error = gain("linear-small", "screened", free_rider, horizon=32)
    assert unfined > 5 * unfined_error
    assert fined < -5 * fined_error


def test_a_careful_deviator_still_gains():
    """The docs say so. If this fails, they need rewriting."""
    mean, error = gain("linear-small", "screened", {0: Scout(NOISE_VAR, 0.5, 0.7)}, n=2000, horizon=16)
    assert mean > 4 * error


@pytest.mark.parametrize("bad", [{"fine": -1}, {"threshold": 0}, {"most_fine": np.inf}])
def test_bad_parameters_are_refused(bad):
    with pytest.raises(InputError, match=f"Screened's {next(iter(bad))}"):
        Screened(**bad)


@pytest.mark.parametrize("interface", ["compact", "full"])
def test_a_learner_sees_a_rounds_progress_by_the_mechanisms_own_c1(interface):
    class Slow(LinearMechanism):
        def c1_for(self, settings):
            return 1e6

    seen = []
    for game in make_game("linear-small", Slow()), make_game("linear-small", "none", c1=1e6):
        engine, view = game.engine(None, 2), flat_interface(game, interface)
        engine.reset(0, np.arange(2))
        engine.advance(until=4)
        seen.append(view.columns(engine.observe(engine.slots, np.zeros(2, int)))[view.features.index("round_progress")])
    assert np.array_equal(*seen)
    assert ((seen[0] > 0) & (seen[0] < 1)).all()


@pytest.mark.parametrize("c1", [0, -2, np.nan, None])
def test_a_mechanisms_own_c1_must_be_positive(c1):
    class Hasty(Screened):
        def c1_for(self, settings):
            return c1

    with pytest.raises(InputError, match="c1_for"):
        play("linear-small", Hasty(), n=1)
