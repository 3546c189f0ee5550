"""Play a user's mechanism or policy in the ways that expose the usual faults."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, filterfalse, islice
from typing import Any, NamedTuple

import numpy as np

from collab_env.core.catalog import DEFAULT_SCENARIO, GAMES, MECHANISMS, SCENARIOS
from collab_env.core.compiled.control import REPORT_LIMIT
from collab_env.core.game import Game
from collab_env.core.mechanism import Mechanism
from collab_env.core.plugins import is_ours, is_reference, load_object
from collab_env.core.policy import Action, Observation, Player, Policy, Strategy, player_name
from collab_env.core.random import Worlds, check_seed
from collab_env.core.registry import make_game
from collab_env.errors import InputError
from collab_env.execution import shipping
from collab_env.execution.episodes import Episodes
from collab_env.execution.fingerprint import Fingerprint
from collab_env.execution.repeatability import affordable_steps, find_fault, fresh_copy, play_alike
from collab_env.learning.players import make_player

SECONDS = 2.0  # nominal, for each play; a longer episode is cut short
MOST_DEVIATIONS = 32


class ContractError(AssertionError):
    """A mechanism or policy failed a check."""


class CheckOutcome(NamedTuple):
    check: str
    passed: bool
    detail: str  # the fault, or what was tried


def check_mechanism(mechanism: Any, scenario: Any = None, *, seed: int = 0, **settings: Any) -> None:
    """Raise `ContractError` unless the mechanism passes every check, by default in a small scenario of its game."""
    _require(examine(scenario, mechanism, seed=seed, **settings))


def check_policy(policy: Any, scenario: Any = None, mechanism: Any = None, *, seed: int = 0, **settings: Any) -> None:
    """Raise `ContractError` unless the policy passes every check. Name a scenario of the policy's game."""
    _require(examine(scenario, mechanism, policy=policy, seed=seed, **settings))


def _require(findings: Iterator[CheckOutcome]) -> None:
    for finding in findings:
        if not finding.passed:
            raise ContractError(finding.detail)


def examine(
    scenario: Any = None, mechanism: Any = None, *, policy: Any = None, seed: int = 0, **settings: Any
) -> Iterator[CheckOutcome]:
    """Check the mechanism, or with `policy` the policy, up to the first fault. An error in their code is not caught."""
    if scenario is None:
        scenario, small = GAMES[_game_of(mechanism)].brief
        settings = small | settings
    trials, made_again = (
        _trials(make_game(scenario, mechanism, **settings), policy, check_seed(seed)) for _ in range(2)
    )
    for title, check in _checks(trials, made_again[0], with_deviations=policy is None):
        try:
            yield CheckOutcome(title, True, check())
        except InputError as fault:
            yield CheckOutcome(title, False, str(fault))
            return


def _game_of(mechanism: Any) -> str:
    default = SCENARIOS[DEFAULT_SCENARIO].name
    if isinstance(mechanism, str) and not is_reference(mechanism):
        return next((game for game, shipped in MECHANISMS.items() if mechanism in shipped), default)
    if isinstance(mechanism, str):
        mechanism = load_object(mechanism, "mechanism", (Mechanism,))
    game = getattr(mechanism, "game", default)
    if game not in GAMES:
        raise InputError(
            "Name the game that this mechanism is for, as in `collab-env check file.py:MyGame --mechanism …`."
        )
    return game


def _trials(game: Game, policy: Any, seed: int) -> "list[_Trial]":
    honest, wild = [game.honest] * game.settings.n_agents, _Wild(game)
    profiles: dict[str, Sequence[Player]]
    if policy is None:
        name = game.mechanism_name if is_ours(game) else game.name
        profiles = {"in honest play": honest, "against wild reports": [wild, *honest[1:]]}
    else:
        name, player = player_name(policy), make_player(game, policy)
        profiles = {"in every seat": [player] * len(honest), "beside a wild agent": [player, wild, *honest[2:]]}
    # A batch that is as long as another axis would hide a mix-up between the two.
    sizes = game.sizes().values()
    n_worlds = next(size for size in count(5) if size not in sizes)
    return [_Trial(label, game, name, profile[: len(honest)], n_worlds, seed) for label, profile in profiles.items()]


def _checks(trials: "list[_Trial]", twin: "_Trial", with_deviations: bool) -> Iterator[tuple[str, Callable[[], str]]]:
    for trial in trials:
        yield f"Finite outputs of the right shape, {trial.label}", trial.outputs
    if with_deviations:
        yield "Finite outputs of the right shape, against scripted deviations", trials[0].deviations
    for trial in trials:
        yield f"No unseeded randomness and no leaking state, {trial.label}", trial.repeats
    yield "The same when made again", lambda: trials[0].matches(twin)
    yield "Can be sent to workers and resumed", trials[0].travels


class _Trial(NamedTuple):
    """Each check returns what it tried, or raises `InputError`. The engine itself refuses bad outputs."""

    label: str
    game: Game
    name: str
    profile: Sequence[Player]
    n_worlds: int
    seed: int

    def outputs(self) -> str:
        steps = self._steps(self.n_worlds)
        for n_worlds in (self.n_worlds, 1):
            self._request(n_worlds).start().advance(until=steps)
        return self._extent(self.n_worlds)

    def deviations(self) -> str:
        library = list(self.game.library().values())
        chosen = list(islice(library, 0, None, len(library) // MOST_DEVIATIONS + 1))
        scripted = [
            player.knobs for player in chosen if isinstance(player, Strategy) and self.game.runs_compiled(player)
        ]
        if scripted:
            engine = self._request(len(scripted)).start()
            engine.assign(engine.slots, 0, np.array(scripted))
            engine.advance(until=self._steps(len(scripted)))
        for player in filterfalse(self.game.runs_compiled, chosen):
            self._replace(profile=[player, *self.profile[1:]]).outputs()
        return self._extent(len(chosen))

    def repeats(self) -> str:
        if fault := find_fault(self.game, self.profile, self.n_worlds, self._steps(self.n_worlds), self.seed):
            raise InputError(f"{self.name} {fault}")
        return self._extent(self.n_worlds)

    def matches(self, twin: "_Trial") -> str:
        subjects = [(trial.game, trial.profile) for trial in (self, twin)]
        if not play_alike(subjects, self.n_worlds, self._steps(self.n_worlds), self.seed):
            raise InputError(f"{self.name} uses unseeded randomness when it is made: two of them played differently.")
        return self._extent(self.n_worlds)

    def travels(self) -> str:
        request = self._request(1)
        contents = Fingerprint(request)
        packed = shipping.pack(Episodes.play, request, contents)
        if contents.unreadable:
            raise InputError(f"{self.name} holds a {contents.unreadable[0]}, in which changes would go unseen.")
        return f"{len(packed) / 1000:,.0f} kB"

    def _request(self, n_worlds: int) -> Episodes:
        return Episodes(*fresh_copy(self.game, self.profile), self.seed, Worlds.REPLAY.first(n_worlds), ())

    def _steps(self, n_worlds: int) -> int:
        return affordable_steps(self.game, self.profile, n_worlds, SECONDS)

    def _extent(self, n_worlds: int) -> str:
        steps, whole = self._steps(n_worlds), self.game.n_steps
        return f"{n_worlds} episodes" + (f", the first {steps:,} of {whole:,} steps" if steps < whole else "")


class _Wild(Policy):
    """Pulls at random, and reports anything from a tiny lie to the largest that is allowed."""

    def __init__(self, game: Game) -> None:
        self.n_arms, self.report_size = game.settings.n_arms, game.report_size

    def act(self, observations: Observation, memory: Any) -> Action:
        random = self.random(observations)
        scale = REPORT_LIMIT * 0.1 ** random.integers(6, 1)
        return {"arm": random.integers(self.n_arms), "report": scale * np.sign(random.normal(self.report_size))}
