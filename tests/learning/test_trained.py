"""What we report for a trained agent is what it earns in the user's own loop, or else it is refused with the cure."""

# ruff: noqa: E402
import copy
import pickle
from functools import cache, partial, reduce

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers as gym_wrappers
from hypothesis import given
from hypothesis import strategies as st

sb3 = pytest.importorskip("stable_baselines3")
contrib = pytest.importorskip("sb3_contrib")

import torch
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecFrameStack, VecNormalize
from threadpoolctl import threadpool_limits

import collab_env
from collab_env import InputError, make_game
from collab_env.core.random import KeyedRandom
from collab_env.envs.wrappers import CompactWrapper
from collab_env.learning.networks import ArmScoringPolicy, KnobPolicy
from collab_env.learning.players import make_player, make_profile
from collab_env.learning.trained.keyed_torch import KeyedTorch
from collab_env.learning.vec_env import make_vec_env
from collab_env.policies import Trained
from tests.support import ANY_GAME, EVERY_GAME, episode, examples, played

LINEAR, SEED, WORLDS = EVERY_GAME["linear"], 7, 3
GAME = make_game(**LINEAR)
ON_POLICY = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "learning_rate": 0.02}
OFF_POLICY = {"buffer_size": 100, "learning_starts": 56, "batch_size": 16, "learning_rate": 0.02}
OPTIONS = {
    sb3.PPO: ON_POLICY,
    sb3.A2C: {"learning_rate": 0.01},
    contrib.RecurrentPPO: ON_POLICY,
    **dict.fromkeys((sb3.SAC, sb3.TD3, sb3.DDPG, sb3.DQN, contrib.TQC, contrib.QRDQN), OFF_POLICY),
}


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def make(interface="compact", game="linear"):
    return gymnasium.make(ANY_GAME, interface=interface, **EVERY_GAME[game])


def learned(env, algorithm=sb3.PPO, network="MlpPolicy", **shape):
    options = {"policy_kwargs": {"net_arch": [8], **shape}, "seed": 0, **OPTIONS[algorithm]}
    return algorithm(network, env, **options).learn(64)


def ours(policy, game="linear", worlds=range(WORLDS)):
    made = make_game(**EVERY_GAME[game])
    return played(made, make_profile(made, {0: policy}), SEED, worlds).totals().utility[:, 0]


def theirs(env, act):
    """The user's own loop. `act` takes an observation and a state, and returns an action and a state."""
    earned = np.zeros(WORLDS)
    for world in range(WORLDS):
        state, ended = None, False
        if isinstance(env, VecEnv):
            env.seed(SEED)
            env.set_options({"world": world})
            observation = env.reset()
        else:
            observation = env.reset(seed=SEED, options={"world": world})[0]
        while not ended:
            action, state = act(observation, state)
            observation, _, ended, *_, info = env.step(action)
            ended, info = (ended[0], info[0]) if isinstance(env, VecEnv) else (ended, info)
            earned[world] -= sum(info.get(term, 0) for term in ("regret", "penalty", "cost"))
    return earned


def predicting(model):
    return lambda observation, state: model.predict(observation, state, deterministic=True)


def assert_earns(expected, *policies, game="linear"):
    assert not np.allclose(expected, ours("honest", game), 1e-3)
    for policy in policies:
        np.testing.assert_allclose(ours(policy, game), expected, 2e-4, 1e-5)


def saved(model, folder):
    model.save(folder / "model.zip")
    return folder / "model.zip", type(model).load(folder / "model.zip")


@pytest.mark.parametrize(
    ("algorithm", "network", "interface", "shape"),
    [
        (sb3.PPO, "MlpPolicy", {"stretches": 3, "reach": 0.5}, {}),
        (sb3.A2C, "MlpPolicy", "full", {"activation_fn": torch.nn.ELU}),
        (sb3.SAC, "MlpPolicy", "compact", {}),
        (sb3.TD3, "MlpPolicy", "compact", {}),
        (sb3.DDPG, "MlpPolicy", "compact", {}),
        (sb3.DQN, "MlpPolicy", {"name": "discrete", "choices": ["greedy", "bias=1", "bonus=4"]}, {}),
        (sb3.PPO, "MlpPolicy", {"name": "discrete", "bins": 3, "features": ["time"]}, {}),
        (sb3.PPO, KnobPolicy, "compact", {}),
        (sb3.PPO, ArmScoringPolicy, "full", {}),
    ],
)
def test_a_model_and_its_zip_earn_what_it_earns_in_the_env(algorithm, network, interface, shape, tmp_path):
    model = learned(make(interface), algorithm, network, **shape)
    assert_earns(theirs(make(interface), predicting(model)), model, model.policy, *saved(model, tmp_path))


@pytest.mark.parametrize("game", EVERY_GAME)
def test_a_recurrent_model_keeps_a_state_in_each_world_of_every_game(game, tmp_path):
    model = learned(make("compact", game), contrib.RecurrentPPO, "MlpLstmPolicy", lstm_hidden_size=6, n_lstm_layers=2)
    with torch.no_grad():
        model.policy.action_net.weight *= 30  # so that what it remembers tells, even in a game of few choices
        model.policy.action_net.bias[:2] = torch.tensor([-1, 1])
    path, loaded = saved(model, tmp_path)
    assert_earns(theirs(make("compact", game), predicting(model)), model, loaded, game=game)
    with pytest.raises(InputError, match="load it with Stable-Baselines3"):
        ours(path, game)


@pytest.mark.parametrize(("algorithm", "interface"), [(contrib.TQC, "compact"), (contrib.QRDQN, "discrete")])
def test_other_algorithms_of_sb3_contrib_play(algorithm, interface):
    model = learned(make(interface), algorithm)
    assert_earns(theirs(make(interface), predicting(model)), model)


class RepeatsAndRemembers(gymnasium.Wrapper):
    """Plays half of each action twice, and shows the agent its previous action."""

    def __init__(self, env):
        super().__init__(env)
        size = env.observation_space.shape[0] + env.action_space.shape[0]
        self.observation_space = gymnasium.spaces.Box(-10, 10, (size,))

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        return np.append(observation, np.zeros(self.action_space.shape)), info

    def step(self, action):
        observation, reward, ended, cut, info = self.env.step(action / 2)
        if not ended:
            observation, more, ended, cut, later = self.env.step(action / 2)
            reward, info = reward + more, {term: info[term] + later[term] for term in info}
        return np.append(observation, action), reward, ended, cut, info


def rescaled(env):
    return gym_wrappers.RescaleAction(env, np.float32(0), np.float32(1))


WRAPS = {
    "RescaleAction": rescaled,
    "TransformObservation": lambda env: gym_wrappers.TransformObservation(env, lambda seen: seen / 10, None),
    "clipped": lambda env: gym_wrappers.TransformObservation(env, lambda seen: seen.clip(0, 1), None),
    "TransformAction": lambda env: gym_wrappers.TransformAction(env, np.negative, None),
    "FrameStackObservation": lambda env: rescaled(gym_wrappers.FrameStackObservation(env, 3)),
    "TimeAwareObservation": lambda env: gym_wrappers.TimeAwareObservation(gym_wrappers.TimeLimit(env, 99)),
    "VecFrameStack": lambda env: VecFrameStack(DummyVecEnv([lambda: env]), 4),
    "own": RepeatsAndRemembers,
}


@pytest.mark.parametrize("name", WRAPS)
def test_a_wrapped_model_is_played_through_its_wrappers_or_refused(name, tmp_path):
    wrap, interface = WRAPS[name], {"stretches": 6}
    model = learned(wrap(make(interface)))
    path, loaded = saved(model, tmp_path)
    expected = theirs(wrap(make(interface)), predicting(model))
    assert_earns(expected, model, *(Trained(each, wrap=wrap) for each in (model, path, loaded)))
    for bare in (path, loaded, Trained(model, wrap=lambda env: env)):
        with pytest.raises(InputError, match="wrap"):
            ours(bare)


def test_a_squashed_zip_is_scaled_to_its_wrappers_bounds(tmp_path):
    model = learned(rescaled(make()), sb3.SAC)
    assert_earns(theirs(rescaled(make()), predicting(model)), Trained(saved(model, tmp_path)[0], rescaled))


@pytest.mark.parametrize("algorithm", [sb3.PPO, sb3.SAC])
@pytest.mark.parametrize("frames", [0, 2])
def test_vec_normalize_stays_frozen_and_a_model_without_it_is_refused(algorithm, frames, tmp_path):
    def stack(env):
        return VecFrameStack(env, frames) if frames else env

    def wrap(env):
        return VecNormalize.load(tmp_path / "statistics.pkl", stack(DummyVecEnv([lambda: env])))

    model = learned(VecNormalize(stack(make_vec_env(ANY_GAME, 2, **LINEAR))), algorithm)
    model.get_env().save(tmp_path / "statistics.pkl")
    path, loaded = saved(model, tmp_path)
    env, count = wrap(make()), model.get_env().obs_rms.count
    env.training = False
    assert_earns(theirs(env, predicting(model)), model, Trained(path, wrap), Trained(loaded, wrap))
    assert (model.get_env().obs_rms.count, model.get_env().training) == (count, True)
    for bare in (path, loaded, algorithm.load(path, stack(DummyVecEnv([make])))):
        with pytest.raises(InputError, match="wrap="):
            ours(bare)
    with pytest.raises(InputError, match="trained statistics"):
        ours(Trained(path, lambda env: VecNormalize(stack(DummyVecEnv([lambda: env])))))


def test_normalize_observation_takes_its_statistics_from_the_model_or_from_wrap(tmp_path):
    env = gym_wrappers.NormalizeObservation(make())
    model = learned(env)
    path, _ = saved(model, tmp_path)

    def wrap(inner):
        normalised = gym_wrappers.NormalizeObservation(inner)
        normalised.obs_rms = env.obs_rms
        return normalised

    frozen = wrap(make())
    frozen.update_running_mean = False
    new = gym_wrappers.NormalizeObservation
    assert_earns(theirs(frozen, predicting(model)), model, Trained(model, new), Trained(path, wrap))
    with pytest.raises(InputError, match="trained statistics"):
        ours(Trained(path, new))


def test_wrappers_of_rewards_alone_need_no_wrap(tmp_path):
    model = learned(VecNormalize(DummyVecEnv([lambda: gym_wrappers.ClipReward(make(), -1, 0)]), norm_obs=False))
    assert_earns(theirs(make(), predicting(model)), model, *saved(model, tmp_path))


@pytest.mark.parametrize("wrap", [WRAPS["TransformObservation"], lambda env: VecNormalize(DummyVecEnv([lambda: env]))])
def test_the_last_observations_betray_a_wrapper_that_a_model_did_not_record(wrap, tmp_path):
    """As in the files of version 0.1.0."""
    model = learned(wrap(make()))
    del model.collab_env, model.collab_env_run
    for space in (model.observation_space, model.action_space):
        space.collab_env = {key: space.collab_env[key] for key in ("env_version", "interface")}
    for bare in saved(model, tmp_path):
        with pytest.raises(InputError, match="saw last"):
            ours(bare)


@pytest.mark.parametrize(
    "new", [gym_wrappers.NormalizeObservation, lambda env: VecNormalize(DummyVecEnv([lambda: env]))]
)
def test_a_model_loaded_into_a_new_normaliser_is_refused(new, tmp_path):
    loaded = sb3.PPO.load(saved(learned(new(make())), tmp_path)[0], new(make()))
    for policy in (loaded, Trained(loaded, new)):
        with pytest.raises(InputError, match="trained statistics"):
            ours(policy)


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_model_is_judged_by_the_env_that_it_learned_in_last(is_loaded, tmp_path):
    interface, wrap = {"stretches": 2, "reach": 1}, WRAPS["TransformAction"]
    first = gymnasium.make(ANY_GAME, scenario="linear-dilemma", mechanism="scored", horizon=12)
    model = learned(WRAPS["TransformObservation"](first))
    if is_loaded:
        model = sb3.PPO.load(saved(model, tmp_path)[0], wrap(make(interface)))
    else:
        model.set_env(wrap(make(interface)))
    assert Trained(model).origin.scenario == "linear-dilemma"
    model.learn(32, EvalCallback(WRAPS["clipped"](make()), n_eval_episodes=1, eval_freq=32, warn=False, verbose=0))
    path, loaded = saved(model, tmp_path)
    rebuilt = [Trained(each, wrap) for each in (path, loaded, model.policy)]
    expected = theirs(wrap(make(interface)), predicting(model))
    assert_earns(expected, model, *rebuilt, Trained(path, wrap, interface=interface))
    assert [Trained(each).origin.differences(GAME) for each in (model, path, loaded)] == [[]] * 3
    with pytest.raises(InputError, match="TransformAction"):
        ours(path)
    with pytest.raises(InputError, match="another interface"):
        ours(Trained(path, wrap, interface="compact"))


def test_arguments_win_over_a_record_that_later_training_may_have_outdated(tmp_path):
    model, interface = learned(WRAPS["TransformAction"](make())), {"stretches": 2, "reach": 1}
    model.set_env(SubprocVecEnv([lambda: make(interface)], "fork"))
    try:
        path, _ = saved(model.learn(32), tmp_path)
        told = Trained(path, lambda env: env, interface=interface)
        assert_earns(theirs(make(interface), predicting(model)), model, told)
    finally:
        model.env.close()


def test_no_other_wrapper_excuses_a_missing_one(tmp_path):
    wrap = WRAPS["TransformAction"]
    path, _ = saved(learned(wrap(wrap(make()))), tmp_path)
    for wrong in (WRAPS["clipped"], lambda env: Shaky(Shaky(env)), wrap):
        with pytest.raises(InputError, match="under 'TransformAction'"):
            ours(Trained(path, wrong))


def test_a_masked_model_is_refused_with_a_cure_that_works():
    mask = np.arange(make("discrete").action_space.n) == 1
    model = contrib.MaskablePPO("MlpPolicy", ActionMasker(make("discrete"), lambda _: mask), **ON_POLICY).learn(32)
    for policy in (model, model.policy):
        with pytest.raises(InputError, match="action_masks=mask"):
            ours(policy)
    cured = Trained(lambda seen: model.predict(seen, action_masks=mask, deterministic=True)[0], interface="discrete")
    np.testing.assert_allclose(ours(cured), theirs(make("discrete"), lambda *_: (1, None)))


class Logs(gymnasium.Wrapper):
    def __init__(self, env, file):
        super().__init__(env)
        self.file = file

    def step(self, action):
        result = self.env.step(action)
        with open(self.file.name, "a") as log:
            log.write(f"{action},{result[1]}\n")
        return result


def test_a_logger_is_never_run(tmp_path):
    with open(tmp_path / "log.csv", "w") as file:
        model = learned(Logs(make(), file))
        assert_earns(theirs(make(), predicting(model)), model, *saved(model, tmp_path))
    assert len((tmp_path / "log.csv").read_text().splitlines()) == model.num_timesteps


def test_a_zip_records_a_stock_wrapper_that_has_its_own_step(tmp_path):
    wrap = partial(gym_wrappers.MaxAndSkipObservation, skip=2)
    model, env = learned(wrap(make())), gym_wrappers.RecordEpisodeStatistics(make())
    path, _ = saved(model, tmp_path)
    theirs(wrap(env), predicting(model))  # its infos miss the skipped steps
    assert_earns(list(env.return_queue), model, Trained(path, wrap))
    for bare in (path, Trained(path, lambda env: env)):
        with pytest.raises(InputError, match="MaxAndSkipObservation"):
            ours(bare)


class Negates(gymnasium.Wrapper):
    def step(self, action):
        return self.env.step(-action)


def test_a_zip_records_a_users_wrapper_that_has_its_own_step(tmp_path):
    model = learned(Negates(make()))
    path, _ = saved(model, tmp_path)
    assert_earns(theirs(Negates(make()), predicting(model)), model, Trained(path, Negates))
    with pytest.raises(InputError, match="Negates"):
        ours(path)


class Counts(gymnasium.Wrapper):
    def reset(self, **options):
        self.count = 0
        return self.env.reset(**options)

    def step(self, action):
        self.count += 1
        return self.env.step(action)


class ShowsTheCount(gymnasium.ObservationWrapper):
    def observation(self, observation):
        return observation + self.get_wrapper_attr("count")


def test_a_passive_wrapper_is_kept_for_another_that_reads_it():
    expected = theirs(ShowsTheCount(Counts(make())), lambda seen, _: wavy(seen))
    assert_earns(expected, Trained(lambda seen: wavy(seen)[0], lambda env: ShowsTheCount(Counts(env))))


class Impatient:
    steps = 0

    def __call__(self, observation):
        self.steps += 1
        return np.sin(self.steps * np.arange(4))


def test_a_callable_that_keeps_its_own_state_is_told_of_state():
    with pytest.raises(InputError, match="state="):
        collab_env.simulate(GAME, policies={0: Trained(Impatient())}, episodes=4, jobs=1)


def test_a_model_trained_against_another_is_replayed_in_a_named_game_among_honest_agents():
    model, quick = learned(gymnasium.make(ANY_GAME, others=Trained(honest), **LINEAR)), {"episodes": 8, "jobs": 1}
    result = collab_env.replay(model, GAME, **quick)
    assert result.best.gain == collab_env.replay(model, GAME, policies="honest", **quick).best.gain
    assert "other agents are honest here" in " ".join(result.notes)
    with pytest.raises(InputError, match="Name theirs"):
        collab_env.replay(model, **quick)


def test_a_wrapper_in_another_process_is_found():
    env = SubprocVecEnv([lambda: WRAPS["TransformAction"](make())], "fork")
    try:
        model = learned(env)
        with pytest.raises(InputError, match="TransformAction"):
            ours(model)
        wrap = WRAPS["TransformAction"]
        assert_earns(theirs(wrap(make()), predicting(model)), Trained(model, wrap))
    finally:
        env.close()


def test_a_supersuit_wrapper_is_found_and_can_be_rebuilt():
    supersuit = pytest.importorskip("supersuit")

    def wrap(env):
        return supersuit.action_lambda_v1(env, lambda action, _: -action, lambda space: space)

    everyone = supersuit.pettingzoo_env_to_vec_env_v1(wrap(CompactWrapper(collab_env.parallel_env(**LINEAR))))
    env = supersuit.concat_vec_envs_v1(everyone, 1, base_class="stable_baselines3")
    model = sb3.PPO("MlpPolicy", env, **ON_POLICY).learn(64)
    with pytest.raises(InputError, match="wrappers of all agents"):
        ours(model)
    np.testing.assert_allclose(ours(Trained(model, wrap)), theirs(wrap(make()), predicting(model)), 2e-4)


def test_a_multi_input_policy_sees_the_raw_observations_and_is_judged_on_them():
    def wrap(env):
        return gym_wrappers.TransformAction(env, lambda arm: {"arm": arm}, gymnasium.spaces.Discrete(5))

    model = learned(wrap(make("raw")), network="MultiInputPolicy")
    seen = [model.policy.obs_to_tensor(make("raw").reset(seed=seed)[0])[0] for seed in range(4)]
    assert len({model.policy.predict_values(each).item() for each in seen}) == 4
    assert_earns(theirs(wrap(make("raw")), predicting(model)), model, Trained(model, wrap))


class Remembering(torch.nn.Module):
    def __init__(self, n_inputs, n_outputs):
        super().__init__()
        self.cell, self.drop, self.head = (
            torch.nn.LSTMCell(n_inputs, 5),
            torch.nn.Dropout(),
            torch.nn.Linear(5, n_outputs),
        )

    def forward(self, observations, state):
        state = self.cell(observations, state)
        return 5 * self.head(self.drop(state[0])), state


@pytest.mark.parametrize("game", EVERY_GAME)
@pytest.mark.parametrize("interface", ["full", "discrete"])
def test_a_recurrent_module_plays_without_dropout_and_keeps_its_mode(game, interface):
    torch.manual_seed(1)
    env = make(interface, game)
    module = Remembering(*map(gymnasium.spaces.flatdim, (env.observation_space, env.action_space)))
    frozen = copy.deepcopy(module).eval().requires_grad_(False)

    def act(observation, state):
        outputs, state = frozen(torch.as_tensor(observation), state)
        return outputs.numpy().argmax() if interface == "discrete" else outputs.numpy(), state

    policy = Trained(module, interface=interface, state=(torch.zeros(5), torch.zeros(5)))
    np.testing.assert_allclose(ours(policy, game), theirs(env, act), 2e-4, 1e-5)
    assert module.drop.training


def wavy(observation, total=0):
    total = total + observation.sum(axis=-1, dtype=float)
    return np.sin(np.multiply.outer(total, [1, 2, 3, 4])), total


def test_functions_play_one_at_a_time_or_in_batches_with_or_without_a_state():
    recurrent = theirs(make(), lambda observation, state: wavy(observation, state or 0))
    assert_earns(recurrent, Trained(wavy, state=0), Trained(wavy, state=0, batched=True))
    plain = theirs(rescaled(make()), lambda observation, _: (wavy(observation)[0] ** 2, None))
    assert_earns(plain, *(Trained(lambda seen: wavy(seen)[0] ** 2, rescaled, batched=each) for each in (False, True)))
    table, binned = np.arange(4 * 27) % 5, {"name": "discrete", "bins": 3, "features": ["time", "round", "uncertainty"]}
    assert_earns(theirs(make(binned), lambda seen, _: (table[seen], None)), Trained(table.take, interface=binned))


@examples(8)
@given(names=st.lists(st.sampled_from(sorted(WRAPS.keys() - {"VecFrameStack", "own"})), max_size=4))
def test_any_stack_of_wrappers_plays_as_in_the_users_loop(names):
    def wrap(env):
        return reduce(lambda inner, name: WRAPS[name](inner), names, env)

    def act(observation):
        return wavy(observation.ravel())[0] ** 2

    expected = theirs(wrap(make()), lambda observation, _: (act(observation), None))
    np.testing.assert_array_almost_equal(ours(Trained(act, wrap)), expected, 9)


class Noisy(torch.nn.Module):
    def forward(self, observations):
        return torch.distributions.Normal(observations[:, 3:7], 0.3)


class Shaky(gymnasium.ActionWrapper):
    def action(self, action):
        return action + self.np_random.normal(size=4)


@cache
def sampling():
    return {
        "PPO": Trained(learned(make()), deterministic=False),
        "SAC": Trained(learned(make(), sb3.SAC), deterministic=False),
        "DQN": Trained(learned(make("discrete"), sb3.DQN), deterministic=False),
        "arms": Trained(learned(make("full"), network=ArmScoringPolicy), deterministic=False),
        "module": Trained(Noisy(), deterministic=False),
        "logits": Trained(
            lambda seen: np.zeros(3),
            interface={"name": "discrete", "choices": ["honest", "greedy", "bias=1"]},
            deterministic=False,
        ),
        "function": Trained(
            lambda seen, random=None: random.normal(size=4) if random else np.zeros(4), deterministic=False
        ),
        "wrapper": Trained(lambda seen: np.zeros(4), Shaky, deterministic=False),
    }


@pytest.mark.parametrize("name", ["PPO", "SAC", "DQN", "arms", "module", "logits", "function", "wrapper"])
def test_sampled_play_depends_on_the_world_alone(name):
    policy, before = sampling()[name], torch.get_rng_state()
    together = ours(policy, worlds=range(12))
    np.testing.assert_allclose(ours(policy, worlds=[11, 2]), together[[11, 2]], 1e-3)
    assert torch.equal(before, torch.get_rng_state())
    likeliest = copy.copy(policy)
    likeliest.deterministic, likeliest.wrap = True, None
    assert not np.allclose(ours(likeliest, worlds=range(12)), together)


def test_keyed_draws_have_torchs_distributions():
    count, kinds = 20_000, torch.distributions
    chances = torch.tensor([0.1, 0.6, 0.3]).expand(count, 3)
    with KeyedTorch(KeyedRandom(np.arange(count), 0), count):
        normal = kinds.Normal(chances, 2.0)
        pairs = [(normal, normal.sample()), (normal, normal.rsample())]
        others = kinds.OneHotCategorical(chances), kinds.Bernoulli(chances), kinds.Exponential(1 / chances)
        pairs += [(each, each.sample()) for each in (*others, kinds.Uniform(chances, 1.0))]
    for kind, draws in pairs:
        assert (abs(draws.mean(dim=0) - kind.mean[0]) < 4 * kind.stddev[0] / count**0.5).all()
        torch.testing.assert_close(draws.std(dim=0), kind.stddev[0], rtol=0.04, atol=0)


class ShowsTheReward(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation + (reward < 0), reward, *rest


def honest(observation):
    return np.zeros(4)


def peeking(env):
    return gym_wrappers.TransformObservation(env, lambda seen: seen + env.unwrapped.engine.state["time"][0], None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"wrap": ShowsTheReward}, "true regret"),
        ({"wrap": peeking}, "what an agent observes"),
        (
            {
                "wrap": lambda env: gym_wrappers.TransformAction(
                    env, lambda a: a + np.random.default_rng().random(), None
                )
            },
            "repeat",
        ),
        ({"wrap": lambda env: make()}, "the env that it is given"),
        ({"wrap": lambda env: None}, "the env that it is given"),
        ({"wrap": 3}, "must be a function"),
        ({"model": 3}, "Trained takes"),
        ({"interface": "full"}, "failed on the full interface"),
        ({"model": torch.nn.Linear(3, 4)}, r"shape \(12,\)"),
        ({"model": lambda seen: np.full(4, np.nan)}, "NaN"),
        ({"model": lambda seen, state: np.zeros(4), "state": 0}, "a pair"),
        ({"model": lambda seen: torch.randn(4)}, "deterministic=False"),
        ({"model": lambda seen: torch.poisson(torch.ones(4)), "deterministic": False}, "own generator"),
    ],
)
def test_what_cannot_be_played_is_refused_with_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        make_player(GAME, Trained(**{"model": honest} | arguments))


def test_a_replay_asks_the_question_that_the_model_was_trained_for(tmp_path):
    asked = {"scenario": "linear-dilemma", "mechanism": "scored", "horizon": 12}
    model = learned(gymnasium.make(ANY_GAME, others="greedy", agent=1, **asked))
    path, _ = saved(model, tmp_path)
    expected = collab_env.replay(as_function(model), policies="greedy", agent=1, episodes=20, jobs=1, **asked)
    for policy in (path, model):
        result = collab_env.replay(policy, episodes=20, jobs=1)
        assert "linear-dilemma under scored" in str(result)
        assert result.best.gain == pytest.approx(expected.best.gain, rel=1e-3)
    assert "differs in its mechanism" in " ".join(collab_env.replay(path, mechanism="none", episodes=20, jobs=1).notes)
    for mechanism, count in (("scored", 0), ("none", 1)):
        for study in (partial(collab_env.audit, deviations=[model], agent=0), partial(collab_env.replay, model)):
            notes = study(**asked | {"mechanism": mechanism}, episodes=8, jobs=1).notes
            assert sum("PPO was made for a game that differs in its mechanism" in note for note in notes) == count
    assert "does not record its game" in " ".join(collab_env.replay(Trained(honest), episodes=20, jobs=1).notes)


def as_function(model):
    return Trained(lambda seen: model.predict(seen, deterministic=True)[0], batched=True)


def test_a_wrapped_recurrent_agent_works_in_every_study_and_as_the_others():
    wrap = WRAPS["FrameStackObservation"]
    model = learned(wrap(make()), contrib.RecurrentPPO, "MlpLstmPolicy", lstm_hidden_size=4)
    policy, quick = Trained(model, wrap, name="mine"), {"episodes": 8, "seed": SEED, "jobs": 1}
    expected = ours(policy, worlds=range(8))
    simulated = collab_env.simulate(GAME, policies={0: policy}, **quick)
    assert simulated.policies[0].utility == pytest.approx(expected.mean())
    assert collab_env.audit(GAME, deviations=[policy], agent=0, **quick).best.name == "mine"
    assert "mine" in str(collab_env.replay(policy, **quick))
    assert "mine" in str(collab_env.payoffs(GAME, strategies=["honest", policy], **quick))

    board = collab_env.benchmark(
        "linear-small", policies=policy, against="monpen", quick=True, episodes=4, jobs=1, horizon=8
    )
    assert "mine under monpen" in str(board)

    env = gymnasium.make(ANY_GAME, others={0: policy}, agent=1, **LINEAR)
    pickle.loads(pickle.dumps(gymnasium.make(ANY_GAME, others=Trained(honest), **LINEAR))).reset()
    theirs(env, lambda *_: (np.zeros(4), None))
    assert env.unwrapped.engine.totals().utility[0, 0] == pytest.approx(expected[WORLDS - 1], rel=1e-4)

    everyone = collab_env.parallel_env(**LINEAR)
    seats = {"agent_0": policy.seat(everyone)}
    steps = episode(everyone, lambda name, seen: seats.get(name, GAME.honest)(seen), SEED)
    assert sum(rewards["agent_0"] for _, rewards, _ in steps) == pytest.approx(expected[0], rel=1e-4)


@pytest.mark.parametrize("bare", ["module", "forward", "predict", "policy.predict"])
def test_a_bare_module_or_predict_is_sent_to_trained(bare):
    module, model = torch.nn.Linear(12, 4), sb3.PPO("MlpPolicy", make_vec_env("collab_env/LinearBandit-v0"))
    given = {"module": module, "forward": module.forward, "predict": model.predict}.get(bare, model.policy.predict)
    with pytest.raises(InputError, match=r"collab_env\.policies\.Trained"):
        collab_env.simulate(GAME, policies={0: given}, episodes=2, jobs=1)
    with pytest.raises(InputError, match=r"collab_env\.policies\.Trained"):
        collab_env.audit(GAME, deviations=[given], episodes=8, jobs=1)
