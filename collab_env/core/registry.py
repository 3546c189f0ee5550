"""Turn what users write (names, paths, objects) into a game."""

import os
from numbers import Integral
from typing import Any

from collab_env.core.catalog import SCENARIOS, default_scenario, settings_of
from collab_env.core.declarations import check_declarations
from collab_env.core.game import Game
from collab_env.core.mechanism import Mechanism
from collab_env.core.plugins import instance_of, is_reference, load_object
from collab_env.core.scenario_files import load_scenario
from collab_env.errors import InputError, unknown


def make_game(scenario: Any = None, mechanism: Any = None, **settings: Any) -> Game:
    """A game, ready to play.

    Args:
        scenario: The name of a shipped scenario, a TOML file, a game's class, "file.py:MyGame", or a game.
        mechanism: A name, "file.py:Name", a class or an object. By default it is the game's first.
        **settings: These replace the scenario's own. A name such as "mechanism.stake" sets the mechanism's parameter.
    """
    scenario = default_scenario() if scenario is None else scenario
    if isinstance(scenario, Game):
        if mechanism is None:
            return scenario.variant(**settings) if settings else scenario
        return scenario.variant(*make_mechanism(type(scenario), mechanism), **settings)
    if _is_file(scenario):
        base, preferred, saved = load_scenario(scenario)
        if mechanism not in (None, preferred):  # the file's parameters were for its own mechanism
            saved = {name: value for name, value in saved.items() if not name.startswith("mechanism.")}
        game = make_game(base, preferred if mechanism is None else mechanism, **saved | settings)
        game.scenario = os.fspath(scenario)
        return game
    kind, defaults = _kind_of(scenario)
    name = scenario if isinstance(scenario, str) else kind.__name__
    return kind(name, defaults, settings, *make_mechanism(kind, mechanism))


def names_a_mechanism(scenario: Any) -> bool:
    """Whether it is a file that names one, or a game that has another than its default."""
    if isinstance(scenario, Game):
        return scenario.mechanism_name != next(iter(scenario.named_mechanisms()))
    return _is_file(scenario) and load_scenario(scenario)[1] is not None


def _is_file(scenario: Any) -> bool:
    return isinstance(scenario, os.PathLike) or str(scenario).lower().endswith(".toml")


def _kind_of(scenario: Any) -> tuple[type[Game], dict[str, Any]]:
    """The game's class, and the scenario's settings."""
    if isinstance(scenario, str) and scenario in SCENARIOS:
        return load_object(SCENARIOS[scenario].target), settings_of(scenario)
    if not (isinstance(scenario, type) or (isinstance(scenario, str) and is_reference(scenario))):
        raise unknown("scenario", scenario, SCENARIOS)
    kind = load_object(scenario, "game", (Game,)) if isinstance(scenario, str) else scenario
    if not (isinstance(kind, type) and issubclass(kind, Game)):
        raise InputError(
            f"A game must be a class that derives from collab_env.custom.NumpyGame, and {scenario!r} is not."
        )
    kind.check_class()
    return kind, {}


def make_mechanism(game: type[Game], given: Any) -> tuple[Mechanism, str]:
    """The mechanism and the name that results give it."""
    named = game.named_mechanisms()
    given = next(iter(named)) if given is None else given
    mechanism = given
    if isinstance(given, str):
        if given not in named and not is_reference(given):
            raise unknown(f"{game.name} mechanism", given, named)
        mechanism = named.get(given, given)
    if isinstance(mechanism, str):
        mechanism = load_object(mechanism, f"mechanism for the {game.name} game", (game.mechanism_class,))
    if isinstance(mechanism, type) and issubclass(mechanism, Mechanism):
        mechanism = instance_of(mechanism)
    if not isinstance(mechanism, base := game.mechanism_class):
        home = ".".join(base.__module__.split(".")[:2])
        raise InputError(
            f"A mechanism for the {game.name} game must derive from {home}.{base.__name__}, and {given!r} does not."
        )
    name = given if isinstance(given, str) else type(mechanism).__name__
    check_declarations(mechanism, base, name)
    return mechanism, name


def agent_index(game: Game, agent: Any) -> int:
    number = str(agent).removeprefix("agent_")
    if not isinstance(agent, str | Integral) or not number.isdecimal() or int(number) >= game.settings.n_agents:
        raise InputError(f"There is no agent {agent!r}: they run from agent_0 to agent_{game.settings.n_agents - 1}.")
    return int(number)
