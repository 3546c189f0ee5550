"""The nominal costs behind budgets, beside real CPU time, for every shipped scenario, mechanism and kind of policy."""

import time
from dataclasses import replace
from itertools import pairwise

import numpy as np

import collab_env
from benchmarks.timing import figure
from benchmarks.users_code import Optimistic, Pooling
from collab_env.core.catalog import MECHANISMS, SCENARIOS
from collab_env.core.interfaces import flat_interface
from collab_env.execution.costs import episode_cost
from collab_env.execution.episodes import Episodes
from collab_env.execution.runner import CHUNK_WORLDS, SMALL_CHUNKS, split
from collab_env.learning.plan.rulebook import RulePolicy
from collab_env.learning.plan.rules import Term, Vocabulary
from collab_env.learning.players import make_profile
from collab_env.learning.policy import Network, NetworkPolicy
from collab_env.policies import Policy

COLUMNS = ("Scenario", "Mechanism", "Deviator", "CPU ms an episode", "Nominal over real")
SECONDS = 0.15  # nominal, for each row
HOOKS = {"linear": Optimistic, "recommender": Pooling}
SCRIPTED = {"linear": "bonus-0.25-running+mimic", "recommender": "bonus-0.25+withhold", "federated": "greedy+stretch"}
LIES = {  # rules of the kind that `plan` finds
    "linear": (Term("mimic"), Term("bonus", 0.5), Term("news", -0.2)),
    "recommender": (Term("bonus", 0.25), Term("featureless", 0.5)),
    "federated": (Term("withhold", 0.9), Term("pad_in_proportion", 2.0), Term("scatter", -1.0)),
}
PULLS = {"linear": Term("doubt", -0.5), "recommender": Term("doubt", -0.5)}


class Greedy(Policy):
    def __init__(self, game):
        self.game = game.name

    def act(self, observations, memory):
        if self.game == "recommender":
            return {"arm": observations["means"].argmax(axis=1)}
        return {"arm": (observations["arms"] @ observations["estimate"][..., None])[..., 0].argmax(axis=1)}


def network(game, name):
    """Its weights are random, which costs no less than any that training finds."""
    interface, random = flat_interface(game, name), np.random.default_rng(0)
    sizes = pairwise([interface.observation_size, 32, 32, interface.action_size])
    layers = [(random.normal(0, 0.1 / before**0.5, (after, before)), np.zeros(after)) for before, after in sizes]
    return NetworkPolicy(interface, Network(layers))


def deviators(game):
    """Each with whether it stops the game at every pull."""
    vocabulary = Vocabulary(game)
    yield "scripted", SCRIPTED[game.name], False
    yield "a rule that lies", RulePolicy(vocabulary, LIES[game.name]), False
    if game.name in PULLS:
        yield "a rule for each pull", RulePolicy(vocabulary, (*LIES[game.name], PULLS[game.name])), True
    yield "a network", network(game, "compact"), False
    yield "a NumPy policy", Greedy(game), True


def seconds_until(request, until):
    engine, start = request.start(), time.process_time()
    engine.advance(until=until)
    return time.process_time() - start


def seconds_per_episode(request):
    start = time.process_time()
    request.play()
    return (time.process_time() - start) / len(request.worlds)


def measure(game, profile, honest=None):
    """The real and nominal seconds of an episode.

    Stopping at every step costs less in a larger batch, so that is timed in a full one, over just the first steps.
    `honest` is then a game that does not stop, and the seconds that the whole of its episode takes.
    """
    nominal = episode_cost(game, profile)
    request = split(Episodes(game, profile, 0, range(SMALL_CHUNKS * CHUNK_WORLDS), [[0]]), nominal)[0]
    seconds_until(replace(request, worlds=range(1)), 2)  # which compiles
    share = SECONDS / (nominal * len(request.worlds))
    if honest is None or share >= 1:
        count = len(request.worlds) * min(share, 1)
        return seconds_per_episode(replace(request, worlds=range(max(1, round(count))))), nominal
    until, (plain, whole) = max(16, int(share * game.n_steps)), honest
    extra = seconds_until(request, until) - seconds_until(replace(request, game=plain, profile=None), until)
    return whole + extra / len(request.worlds) * game.n_steps / until, nominal


def measurements(scenario, ratings):
    settings = {"ratings": ratings} if "movielens" in scenario else {}
    default, honest = collab_env.make_game(scenario, **settings), {}
    for name in MECHANISMS[default.name]:
        game = collab_env.make_game(scenario, name, **settings)
        real, nominal = measure(game, make_profile(game))
        honest[name] = game, real
        yield f"`{name}`", "none", real, nominal
    if default.name in HOOKS:
        game = collab_env.make_game(scenario, HOOKS[default.name], **settings)
        yield "a NumPy hook", "none", *measure(game, make_profile(game), honest["none"])
    for name, deviator, always_stops in deviators(default):
        profile, plain = make_profile(default, {0: deviator}), honest[default.mechanism_name]
        yield f"`{default.mechanism_name}`", name, *measure(default, profile, plain if always_stops else None)


def rows(ratings):
    for scenario in SCENARIOS:
        for mechanism, deviator, real, nominal in measurements(scenario, ratings):
            yield f"`{scenario}`", mechanism, deviator, figure(1000 * real), f"{nominal / real:.2f}"
