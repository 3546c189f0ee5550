"""Policies that last: a folder with a JSON file and plain arrays. Opening one runs no code from it."""

import hashlib
import io
import json
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from collab_env.core.catalog import GAMES, SCENARIOS, default_scenario, settings_of
from collab_env.core.game import Game
from collab_env.core.interfaces import flat_interface
from collab_env.core.interfaces.base import Options
from collab_env.core.policy import Player, Strategy
from collab_env.core.problem import Problem
from collab_env.errors import InputError
from collab_env.learning.plan.rulebook import RulePolicy
from collab_env.learning.plan.rules import Rule, Term, Vocabulary
from collab_env.learning.policy import ACTIVATIONS, HEADS, Network, NetworkPolicy
from collab_env.reading import read_limited

DESCRIPTION, WEIGHTS = "policy.json", "weights.npz"
MAX_BYTES, MOST_TERMS, LATEST_FORMAT = 256 << 20, 100, 2


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Origin(_Strict):
    """The problem that a policy was found for."""

    game: str
    env_version: str
    scenario: str  # a shipped one, and the settings that differ from its own. A user's game is named, but never loaded
    settings: dict[str, Any]
    mechanism: str
    n_arms: int
    dim: int | None
    data_hash: str | None
    coalition: int = 1
    agents: list[int] | None = None  # who deviated, unless they were the first so many
    objective: str = "gain"
    profile: str | list[str] | None = "honest"  # what everyone else played; None if it was not all scripted

    @model_validator(mode="after")
    def _names_no_code(self) -> Self:
        if (self.game in GAMES and self.scenario not in SCENARIOS) or self.settings.keys() & {"scenario", "mechanism"}:
            raise ValueError("it must name a shipped scenario, and settings alone")
        return self

    @classmethod
    def of(cls, source: Game | Problem) -> Self:
        game = source if isinstance(source, Game) else source.game
        scenario = (
            game.scenario if game.scenario in SCENARIOS or game.name not in GAMES else default_scenario(game.name)
        )
        chosen = game.settings.model_dump(mode="json", exclude_unset=True) | game.mechanism_settings
        defaults = settings_of(scenario) if scenario in SCENARIOS else {}
        question: dict[str, Any] = {}
        if isinstance(source, Problem):
            names: Any = [player.name if _is_scripted(game, player) else None for player in source.profile]  # type: ignore[union-attr]
            profile = None if None in names else names if len(set(names)) > 1 else names[0]
            question = {"coalition": source.coalition, "objective": source.objective, "profile": profile}
            if source.agents != tuple(range(source.coalition)):
                question["agents"] = list(source.agents)
        return cls(
            game=game.name,
            env_version=game.env_name,
            scenario=scenario,
            settings={name: value for name, value in chosen.items() if name not in defaults or value != defaults[name]},
            mechanism=game.mechanism_name,
            n_arms=game.settings.n_arms,
            dim=game.sizes().get("d"),
            data_hash=game.data_hash,
            **question,
        )

    def differences(self, game: Game, name: str = "The policy") -> list[str]:
        """A note, if the game is another."""
        now = Origin.of(game)
        changed = [
            f"{label} ({before} then, {after} now)"
            for label, before, after in [
                ("scenario", self.scenario, now.scenario),
                ("size", *(f"{each.n_arms} arms in {each.dim} dimensions" for each in (self, now))),
                ("mechanism", self.mechanism, now.mechanism),
                ("settings", *(each.settings or "the defaults" for each in (self, now))),
                ("data", *(str(each.data_hash)[:12] for each in (self, now))),
            ]
            if before != after
        ]
        return [f"{name} was made for a game that differs in its {' and '.join(changed)}."] if changed else []


class NetworkDescription(_Strict):
    interface: Options | None  # a network that steers a rule has none
    activation: Literal[tuple(ACTIVATIONS)]  # type: ignore[valid-type]
    head: Literal[HEADS]  # type: ignore[valid-type]
    n_layers: int = Field(ge=1, le=100)
    sha256: str  # of the weights' file


class Description(_Strict):
    format_version: Literal[1, 2] = 1  # 2 only for a rule, so that earlier releases still open all else
    origin: Origin
    policy: str | NetworkDescription | None = None  # a scripted strategy's text, such as "bonus=0", or a network
    rule: tuple[Term, ...] | None = Field(None, max_length=MOST_TERMS)
    inputs: tuple[str, ...] | None = None  # the signals that a rule's network reads

    @model_validator(mode="after")
    def _holds_one_policy(self) -> Self:
        steers = isinstance(self.policy, NetworkDescription) and self.policy.interface is None
        if (self.policy is None or steers) == (self.rule is None):
            raise ValueError("it must hold a strategy, a network with its interface, or a rule")
        if any(len(term.when) > MOST_TERMS for term in self.rule or ()):
            raise ValueError(f"a term of a rule may have up to {MOST_TERMS} conditions")
        return self


@dataclass(frozen=True)
class SavedPolicy:
    """A policy with its origin, on its way to or from a folder. It can be given wherever a policy is."""

    name: str
    origin: Origin
    strategy: str | None = None
    network: Network | None = None
    interface: Options | None = None
    rule: Rule | None = None
    inputs: tuple[str, ...] | None = None

    @classmethod
    def of(cls, policy: Player, source: Game | Problem, name: str = "policy") -> Self:
        origin = Origin.of(source)
        if isinstance(policy, RulePolicy):
            return cls(name, origin, rule=policy.rule, network=policy.network, inputs=policy.inputs)
        if isinstance(policy, NetworkPolicy):
            return cls(name, origin, network=policy.network, interface=policy.interface.options)
        if isinstance(policy, Strategy) and _is_scripted(source if isinstance(source, Game) else source.game, policy):
            return cls(name, origin, strategy=policy.name)
        raise InputError(f"Only scripted strategies, rules and networks can be saved without code, not {policy!r:.60}.")

    def for_game(self, game: Game) -> Player:
        """The player. Scripted and compact policies fit any size of their game, and full ones only their own."""
        origin, sizes = self.origin, (game.settings.n_arms, game.sizes().get("d"))
        if origin.env_version != game.env_name:
            raise InputError(
                f"{self.name} was made for another game: {origin.env_version}, and {game.scenario} is {game.env_name}."
            )
        if self.rule is not None:
            vocabulary = Vocabulary(game.without_table())
            try:
                return RulePolicy(vocabulary, self.rule, self.name, self.network, self.inputs)
            except InputError as error:
                now = Origin.of(game)
                if (origin.n_arms, origin.dim, origin.settings) == (*sizes, now.settings):
                    raise
                raise InputError(
                    f"{self.name} was made for another size of this game, and its rule does not fit this one. "
                    f"{' '.join(origin.differences(game, 'It'))} {error}"
                ) from None
        if self.network is None:
            return scripted(game, str(self.strategy))
        interface = flat_interface(game, self.interface)
        if interface.options.name == "full" and (origin.n_arms, origin.dim) != sizes:
            raise InputError(
                f"{self.name} was made for another size: {origin.n_arms} arms in {origin.dim} dimensions, and this "
                f"game has {sizes[0]} in {sizes[1]}. Only compact and scripted policies fit every size."
            )
        return NetworkPolicy(interface, self.network, self.name)

    def save(self, folder: str | os.PathLike) -> Path:
        """Write into a folder that holds no policy yet."""
        folder, files = Path(folder), {}
        policy: Any = self.strategy
        if self.network is not None:
            arrays = [part for layer in self.network.layers for part in layer]
            np.savez(packed := io.BytesIO(), *arrays, allow_pickle=False)
            files[WEIGHTS] = packed.getvalue()
            policy = {"activation": self.network.activation, "head": self.network.head, "interface": self.interface}
            policy |= {"n_layers": len(self.network.layers), "sha256": hashlib.sha256(files[WEIGHTS]).hexdigest()}
        version: Any = 1 if self.rule is None else 2
        description = Description(
            format_version=version, origin=self.origin, policy=policy, rule=self.rule, inputs=self.inputs
        )
        unused = {name for name, value in description if value is None}
        files[DESCRIPTION] = description.model_dump_json(indent=1, exclude=unused).encode()
        if (folder / DESCRIPTION).exists() or (folder / WEIGHTS).exists():
            raise InputError(f"{str(folder)!r} already holds a policy. Choose another folder.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name, content in files.items():  # the description comes last: where it exists, the rest does
                (folder / name).write_bytes(content)
        except OSError as error:
            raise InputError(f"Cannot save a policy in {str(folder)!r}: {error.strerror}.") from None
        return folder

    @classmethod
    def load(cls, path: str | os.PathLike) -> Self:
        """From a policy's folder, or from that of a result that found just one, or of an audit that one leads."""
        name, folder = _policy_folder(path)
        try:
            description = Description.model_validate_json(read_limited(folder / DESCRIPTION, MAX_BYTES))
            policy = description.policy
            if not isinstance(policy, NetworkDescription):
                return cls(name, description.origin, strategy=policy, rule=description.rule)
            network = _network(folder, policy)
            return cls(name, description.origin, None, network, policy.interface, description.rule, description.inputs)
        except ValidationError as error:
            if _is_newer(error):
                raise InputError(
                    f"The saved policy {name!r} was written by a newer version of collab_env. Upgrade to open it."
                ) from None
            fault = error.errors()[-1]
            cause = f"{' '.join([DESCRIPTION, *map(str, fault['loc'])]):.80}: {fault['msg']}"
        except (ValueError, KeyError, EOFError, MemoryError, zipfile.BadZipFile) as error:
            cause = str(error).rstrip(".")
        raise InputError(f"The saved policy {name!r} is damaged ({cause}).")


def save_policy(policy: Player, game: Game | Problem, folder: str | os.PathLike) -> Path:
    """Save a network or a scripted strategy. Given a `Problem`, a replay also knows the coalition and objective."""
    return SavedPolicy.of(policy, game).save(folder)


def load_policy(folder: str | os.PathLike, game: Game) -> Player:
    return SavedPolicy.load(folder).for_game(game)


def scripted(game: Game, text: str) -> Strategy:
    """The strategy of a saved name. Unlike a name that a user gives, it can never stand for code."""
    return game.honest if text == "honest" else game.honest.with_text(text)


def open_archive(content: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(item.file_size for item in archive.infolist()) > MAX_BYTES:
        raise InputError(f"Unpacked, it is past the limit of {MAX_BYTES >> 20} MB.")
    return archive


def _is_newer(error: ValidationError) -> bool:
    """Whether a policy's file has a later format, or is sound but for keys that this version does not know."""
    faults = [fault for fault in error.errors() if fault["loc"] != ("policy", "str")]
    formats = [fault["input"] for fault in faults if fault["loc"] == ("format_version",)]
    is_later = any(isinstance(number, int) and number > LATEST_FORMAT for number in formats)
    return is_later or all(fault["type"] == "extra_forbidden" for fault in faults)


def _is_scripted(game: Game, player: Player) -> bool:
    return game.runs_compiled(player) and player.game in (None, game.name)  # type: ignore[union-attr]


def _policy_folder(given: str | os.PathLike) -> tuple[str, Path]:
    """Also what to call the policy, which says which it is if there was a choice."""
    name, path = os.fspath(given), Path(given).expanduser()
    own = path if path.name == DESCRIPTION else path / DESCRIPTION
    files = [own] if os.path.isfile(own) else sorted(path.glob(f"policies/*/{DESCRIPTION}"))
    found = [file.parent for file in files]
    if not found:
        raise InputError(f"There is no saved policy at {str(path)!r}: it should be a folder with {DESCRIPTION} in it.")
    if len(found) == 1:
        return name, found[0]
    if (leader := path / "policies" / _leading_deviation(path)) in found:
        return os.path.join(name, "policies", leader.name), leader
    raise InputError(f"{str(path)!r} holds several policies. Name one: {', '.join(map(str, found))}.")


def _leading_deviation(folder: Path) -> str:
    """Its name, if the folder is that of an audit."""
    try:
        return str(json.loads(read_limited(folder / "result.json", MAX_BYTES))["best"]["name"])
    except (InputError, ValueError, LookupError, TypeError, RecursionError):
        return ""


def _network(folder: Path, description: NetworkDescription) -> Network:
    content = read_limited(folder / WEIGHTS, MAX_BYTES)
    if hashlib.sha256(content).hexdigest() != description.sha256:
        raise ValueError(f"{WEIGHTS} does not match its checksum")
    archive = open_archive(content)
    files = (archive.open(f"arr_{number}.npy") for number in range(2 * description.n_layers))
    arrays = [np.lib.format.read_array(file, allow_pickle=False).astype(np.float64) for file in files]
    return Network(list(zip(arrays[::2], arrays[1::2], strict=True)), description.activation, description.head)
