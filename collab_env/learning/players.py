"""Turn what users write (names, paths, objects) into the players of a game."""

import os
from collections.abc import Mapping
from types import FunctionType
from typing import Any

from collab_env.core.declarations import check_call
from collab_env.core.game import Game
from collab_env.core.plugins import instance_of, is_reference, load_object
from collab_env.core.policy import LEARNER, Mixture, Player, Policy, Strategy, Truthful, player_name
from collab_env.core.registry import agent_index
from collab_env.errors import InputError, unknown
from collab_env.learning.trained import Trained, as_trained


def make_player(game: Game, given: Any) -> Player:
    """A player from a name, a reference, a strategy, a batched policy or a function of one observation."""
    if given is LEARNER:
        return given
    if isinstance(given, Truthful):
        return Truthful(make_player(game, given.player))
    if isinstance(given, Mixture):
        return Mixture([(make_player(game, part), share) for part, share in given.parts])
    if isinstance(given, str | os.PathLike):
        given = _named_player(game, os.fspath(given))
    if isinstance(given, type):
        given = instance_of(given)
    given = as_trained(given)
    if hasattr(given, "for_game"):  # a trained agent, a policy that a search found, or one read from its folder
        given = given.for_game(game)
    if isinstance(given, Strategy) and given.game not in (None, game.name):
        raise InputError(f"{given!r} plays the {given.game} game, not the {game.name} game.")
    if not (isinstance(given, Policy) or callable(given)):
        raise InputError(f"A policy must be a name, a `Policy`, or a function of one observation, not {given!r:.60}.")
    check_call(given, ["observation"], f"The policy {player_name(given)}", f"{player_name(given)}(observation)")
    return given


def _named_player(game: Game, name: str) -> Any:
    named = {"honest": game.honest, **game.baselines()}
    if found := named.get(name.lower()) or game.deviation(name):
        return found
    if name.lower().endswith(".zip"):
        return Trained(name)
    if names_a_folder(name):
        from collab_env.learning.saved import load_policy

        return load_policy(name, game)
    if is_reference(name):
        return load_object(name, "policy", (Policy, Strategy, Mixture, Truthful, Trained, FunctionType))
    if "=" in name:
        return game.honest.with_text(name)
    raise unknown("policy", name, [*named, *game.library()])


def names_a_folder(name: str) -> bool:
    """Whether a policy's name is the path of a saved policy, there or not."""
    is_other_file = is_reference(name) or name.lower().endswith(".zip")
    return os.path.isdir(os.path.expanduser(name)) or ((os.sep in name or name.endswith(".json")) and not is_other_file)


def make_profile(game: Game, policies: Any = None) -> list[Player]:
    """Every agent's player. Agents given the same policy share one object, and so one batch."""
    made: dict[Any, Player] = {}
    given = policy_per_agent(game, policies)
    labels = [policy if isinstance(policy, str) else id(policy) for policy in given]
    for label, policy in zip(labels, given, strict=True):
        if label not in made:
            made[label] = make_player(game, policy)
    return [made[label] for label in labels]


def policy_per_agent(game: Game, policies: Any) -> list[Any]:
    """Spell out one policy for all, a list of one each, or a dict for some of the agents.

    A dict's keys are numbers or names such as "agent_0". The rest follow its "others" entry, or are honest.
    """
    n_agents = game.settings.n_agents
    if isinstance(policies, list | tuple):
        if len(policies) != n_agents:
            raise InputError(f"There are {n_agents} agents, but {len(policies)} policies.")
        return list(policies)
    if not isinstance(policies, Mapping):
        return ["honest" if policies is None else policies] * n_agents
    chosen = {agent_index(game, agent): policy for agent, policy in policies.items() if agent != "others"}
    if len(chosen) + ("others" in policies) < len(policies):
        raise InputError(f"An agent is given two policies, by its number and by its name: {list(policies)}.")
    return [chosen.get(agent, policies.get("others", "honest")) for agent in range(n_agents)]
