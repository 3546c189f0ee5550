"""The linear baselines against literal transcriptions, one agent and one step at a time, and against MABWiser."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mabwiser.mab import MAB, LearningPolicy
from numpy.linalg import det, inv

from collab_env import InputError, linear_bandit_v0, make_game, simulate
from collab_env.execution.episodes import Episodes
from collab_env.linear.baselines import Isolated
from collab_env.linear.baselines.ridge import Ridges
from collab_env.policies import PULL, DisLinUCB, EpsilonGreedy, LinearThompson, LinUCB, Mixture, Policy

SIZES = {"n_agents": 3, "n_arms": 6, "dim": 3, "horizon": 60, "ridge": 0.7, "noise_var": 0.3, "assumed_noise_var": 2}


def history(policy, seed=0, **changes):
    """What agent_0 saw, pulled and earned at each step, under a mechanism that does share."""
    env = linear_bandit_v0.parallel_env(mechanism="none", **SIZES | changes)
    observations, _ = env.reset(seed=seed)
    seats = {agent: policy.seat(env) for agent in env.agents}
    while env.agents:
        seen, actions = observations["agent_0"], {agent: seats[agent](observations[agent]) for agent in env.agents}
        observations, *_ = env.step(actions)
        if seen["phase"] == PULL:
            yield seen, int(actions["agent_0"]["arm"]), observations["agent_0"]["last_reward"][0]


def with_statistics(steps):
    design, results = SIZES["ridge"] * np.eye(3), np.zeros(3)
    for seen, arm, reward in steps:
        yield seen, arm, design, results
        x = seen["arms"][arm]
        design, results = design + np.outer(x, x), results + reward * x


def draws_of(seen):
    return Policy.random({name: np.asarray(value)[None] for name, value in seen.items()})


def oful_arm(arms, design, results, delta, radius=None):
    if radius is None:
        volume = math.sqrt(det(design) / det(SIZES["ridge"] * np.eye(3)))
        radius = math.sqrt(SIZES["noise_var"] * 2 * math.log(volume / delta)) + math.sqrt(SIZES["ridge"])
    return np.argmax([x @ inv(design) @ results + radius * math.sqrt(x @ inv(design) @ x) for x in arms])


@pytest.mark.parametrize(
    ("alpha", "changes", "radius"),
    [(None, {}, None), (None, {"arms": "fixed"}, None), (0.4, {}, 0.4), (None, {"radius": 2}, 2)],
)
def test_linucb_is_oful_on_its_own_data(alpha, changes, radius):
    steps = list(with_statistics(history(LinUCB(alpha), **changes)))
    assert len(steps) == SIZES["horizon"]
    for seen, arm, design, results in steps:
        assert arm == oful_arm(seen["arms"], design, results, 1 / SIZES["horizon"] ** 2, radius)


@pytest.mark.parametrize("scale", [None, 2.0])
def test_thompson_pulls_the_best_arm_for_a_draw_of_theta(scale):
    for seen, arm, design, results in with_statistics(history(LinearThompson(scale))):
        root = inv(np.linalg.cholesky(design)).T
        np.testing.assert_allclose(root @ root.T, inv(design), atol=1e-12)
        theta = inv(design) @ results + (scale or math.sqrt(SIZES["noise_var"])) * root @ draws_of(seen).normal(3)[0]
        assert arm == np.argmax(seen["arms"] @ theta)


def test_epsilon_greedy_is_greedy_unless_its_coin_says_otherwise():
    for seen, arm, design, results in with_statistics(history(EpsilonGreedy(0.3))):
        coin, pick = draws_of(seen).uniform(2)[0]
        assert arm == (int(6 * pick) if coin < 0.3 else np.argmax(seen["arms"] @ inv(design) @ results))


def act(policy, game, arms, design, results, count=1):
    """The choices of `count` agents who have the same data but their own randomness."""
    seen = {"arms": arms, "own_design": design, "own_results": results, "time": np.zeros(1), "phase": np.int64(PULL)}
    seen = {name: np.repeat(value[None], count, axis=0) for name, value in seen.items()}
    memory = SimpleNamespace(**{name: np.full(count, value) for name, value in policy.memory(game.settings).items()})
    return policy.act(seen | {"private_seed": np.arange(count, dtype=float)[:, None]}, memory)["arm"]


def test_random_choices_have_their_closed_form_frequencies():
    game, arms = make_game(noise_var=0.5), np.array([[1.0, 0.2], [0.1, -0.6]])
    design, results = np.array([[3.0, 1.5], [1.5, 1.0]]), np.array([1.0, 0.4])
    gap, inverse = arms[0] - arms[1], inv(design + np.eye(2))
    z = gap @ inverse @ results / math.sqrt(0.5 * gap @ inverse @ gap)
    for policy, chance in [(LinearThompson(), (1 + math.erf(z / math.sqrt(2))) / 2), (EpsilonGreedy(0.3), 0.85)]:
        assert (act(policy, game, arms, design, results, 40_000) == 0).mean() == pytest.approx(chance, abs=0.008)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(LinUCB(1.5), LearningPolicy.LinUCB(1.5, SIZES["ridge"])), (EpsilonGreedy(0), LearningPolicy.LinGreedy(0, 0.7))],
)
def test_choices_in_the_game_are_those_of_mabwiser(ours, theirs):
    # The game has one θ for all arms. So MABWiser gets one model, and each arm is a context for it.
    (first, arm, reward), *steps = history(ours, horizon=200)
    model = MAB([0], theirs)
    model.fit([0], [reward], first["arms"][[arm]])
    for seen, arm, reward in steps:
        assert arm == np.argmax([scores[0] for scores in model.predict_expectations(np.array(seen["arms"]))])
        model.partial_fit([0], [reward], seen["arms"][[arm]])


def test_linucb_on_block_features_is_mabwisers_model_per_arm():
    random, game = np.random.default_rng(0), make_game()
    truth, model = random.normal(size=(4, 3)), MAB(list(range(4)), LearningPolicy.LinUCB(alpha=1.25))
    design, results, chosen = np.zeros((12, 12)), np.zeros(12), []
    for step, context in enumerate(random.normal(size=(300, 3))):
        arms = np.kron(np.eye(4), context)
        arm = step if step < 4 else int(act(LinUCB(1.25), game, arms, design, results)[0])  # untried arms tie
        if step >= 4:
            assert arm == model.predict([context.tolist()])
            chosen.append(arm)
        reward = truth[arm] @ context + random.normal()
        model.partial_fit([arm], [reward], context[None])
        design, results = design + np.outer(arms[arm], arms[arm]), results + reward * arms[arm]
    assert set(chosen) == {0, 1, 2, 3}


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 9), st.integers(1, 12), st.integers(0, 20), st.floats(0.01, 10), st.floats(0, 5))
def test_the_chosen_arm_has_the_highest_bound(dim, n_arms, pulls, ridge, radius):
    random = np.random.default_rng([dim, n_arms, pulls])
    past, arms, results = (random.normal(size=(5, *shape)) for shape in [(pulls, dim), (n_arms, dim), (dim,)])
    design = past.swapaxes(1, 2) @ past
    inverse = inv(design + ridge * np.eye(dim))
    bounds = (arms @ inverse @ results[..., None])[..., 0] + radius * np.sqrt((arms @ inverse * arms).sum(axis=2))
    rows, at_once, in_turn = np.arange(5), Ridges(5, dim, ridge), Ridges(5, dim, ridge)
    at_once.refit(rows, design)
    for pulled in past.swapaxes(0, 1):
        in_turn.best_arms(rows, arms, in_turn.update(rows, pulled.copy(), results), radius)
    for ridges in at_once, in_turn:
        chosen = ridges.best_arms(rows, arms, ridges.update(rows, np.zeros((5, dim)), results), radius)
        np.testing.assert_allclose(bounds[rows, chosen], bounds.max(axis=1), atol=1e-7)
        np.testing.assert_allclose(ridges.information, -np.linalg.slogdet(ridge * inverse)[1], atol=1e-7)


def fitted_afresh(kind):
    """A subclass with its own `act` keeps no regression between steps."""
    return type("Afresh", (kind,), {"act": lambda self, *arguments: kind.act(self, *arguments)})()


@pytest.mark.parametrize("kind", [LinUCB, LinearThompson, EpsilonGreedy])
@pytest.mark.parametrize("changes", [{"n_arms": 90, "dim": 11}, {"arms": "fixed", "ridge": 1e-3}, {"noise_var": 0}])
def test_a_kept_regression_chooses_as_a_fresh_one_does(kind, changes):
    game = make_game(**SIZES | {"horizon": 300} | changes)
    kept, fresh = (
        Episodes(game, [Mixture([(policy, 2), (game.honest, 1)])] * 3, 1, range(4), [[0], [1], [2]]).play().regret
        for policy in (kind(), fitted_afresh(kind))
    )
    np.testing.assert_allclose(kept, fresh)


def test_a_baseline_learns_from_the_arms_really_pulled_when_its_advice_is_not_taken():
    class Wayward(LinUCB):
        def seat(self, env):
            advise = super().seat(env)

            def act(seen):
                action = advise(seen)
                if seen["phase"] == PULL:
                    advice.append(action["arm"])
                return action | {"arm": 0} if seen["time"][0] % 7 == 3 else action

            return act if next(seats) == 0 else advise

    advice, seats = [], iter(range(3))
    steps = list(with_statistics(history(Wayward())))
    assert advice == [oful_arm(seen["arms"], design, results, 1 / 60**2) for seen, _, design, results in steps]
    assert advice != [arm for _, arm, _, _ in steps]


def recorded_world(game, seed, world):
    """Every step's arms and each agent's noise, as an honest run under the game's own mechanism meets them."""
    engine = game.engine()
    engine.reset(seed, np.array([world]))
    state, steps = engine.state, []
    for time in range(1, game.n_steps + 1):
        engine.advance(until=time)
        noise = state["last_reward"][0] - state["means"][0, state["prescribed_arm"][0]]
        steps.append((state["items"][0].T.copy(), noise))
    return state["theta"][0], steps


def literal_dislinucb(theta, steps, threshold):
    n_agents, dim, horizon, prior = 3, 3, len(steps), SIZES["ridge"] * np.eye(3)
    if threshold is None:
        iterations = n_agents * horizon  # BanditLib's SimulationDistributed.py counts every agent's pulls
        threshold = iterations / (n_agents * dim * math.log(iterations))
    w_syn, u_syn, v_last, t_last = np.zeros((dim, dim)), np.zeros(dim), prior, 0
    w_new, u_new = np.zeros((n_agents, dim, dim)), np.zeros((n_agents, dim))
    regret, numbers = np.zeros(n_agents), 0
    for t, (arms, noise) in enumerate(steps, 1):
        signal = False
        for i in range(n_agents):
            x = arms[oful_arm(arms, prior + w_syn + w_new[i], u_syn + u_new[i], 1 / (n_agents * horizon) ** 2)]
            regret[i] += (arms @ theta).max() - x @ theta
            w_new[i] += np.outer(x, x)
            u_new[i] += x * (x @ theta + noise[i])
            signal |= math.log(det(prior + w_syn + w_new[i]) / det(v_last)) * (t - t_last) > threshold
        if signal:
            w_syn, u_syn = w_syn + w_new.sum(axis=0), u_syn + u_new.sum(axis=0)
            numbers += w_new[0].size + u_new[0].size + w_syn.size + u_syn.size
            w_new[:], u_new[:], t_last, v_last = 0, 0, t, prior + w_syn
    return regret, numbers


@pytest.mark.parametrize(("threshold", "arms"), [(None, "fresh"), (None, "fixed"), (2.0, "fresh"), (0.0, "fresh")])
def test_dislinucb_follows_its_protocol_on_the_worlds_that_others_meet(threshold, arms):
    game = make_game(**SIZES, arms=arms)
    played = DisLinUCB(threshold).play(game, 5, range(2, 6))
    assert played.synchronisations.min() > 0
    for row, world in enumerate(range(2, 6)):
        regret, numbers = literal_dislinucb(*recorded_world(game, 5, world), threshold)
        np.testing.assert_allclose(played.regret[row], regret, atol=1e-9)
        assert played.communication[row] == numbers


def regrets(game, policy):
    return Episodes(game, [policy] * game.settings.n_agents, 1, range(20), [[0], [-1]]).play().regret


def test_dislinucb_lies_between_lone_learners_and_lshon_with_a_round_at_every_step():
    game = make_game(**SIZES, radius=1.5, c1=1e-12)
    for threshold, policy in [(1e12, LinUCB()), (0, game.honest)]:
        np.testing.assert_allclose(
            DisLinUCB(threshold).play(game, 1, range(20)).regret[:, [0, -1]], regrets(game, policy)
        )


def test_dislinucb_has_a_default_threshold_for_a_single_pull():
    game = make_game("linear-small", n_agents=1, horizon=1)
    np.testing.assert_allclose(
        DisLinUCB().play(game, 1, range(20)).regret, DisLinUCB(0).play(game, 1, range(20)).regret
    )


@pytest.mark.parametrize("name", ["linucb", "thompson", "epsilon-greedy"])
def test_independent_learners_owe_nothing_to_the_mechanism(name):
    alone, shared = (simulate(mechanism=m, policies=name, episodes=8, jobs=1, **SIZES) for m in (Isolated(), "monpen"))
    assert alone.regret == pytest.approx(shared.regret)
    assert alone.rounds == 0 < shared.rounds


def test_bad_use_is_refused():
    for build in (lambda: LinUCB(-1), lambda: EpsilonGreedy(1.5), lambda: EpsilonGreedy(None), lambda: DisLinUCB("x")):
        with pytest.raises(InputError, match="must be a number"):
            build()
    with pytest.raises(InputError, match="linear game"):
        simulate("recommender-separated", policies=LinUCB(), episodes=1, jobs=1)
    with pytest.raises(InputError, match="linear game"):
        DisLinUCB().play(make_game("recommender-separated"), 0, range(1))
