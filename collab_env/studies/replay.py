"""Play a saved policy on fresh worlds: bound its gain, and show what it does."""

import os
from dataclasses import replace
from typing import Any, Literal

from collab_env.core.catalog import SCENARIOS
from collab_env.core.game import Game
from collab_env.core.parameters import PREFIX
from collab_env.core.policy import Player, player_name
from collab_env.core.problem import Problem, named_agents
from collab_env.core.random import Worlds
from collab_env.core.registry import make_game
from collab_env.errors import InputError
from collab_env.execution.episodes import Episodes
from collab_env.execution.options import Execution, execution_as_keywords
from collab_env.execution.runner import Runner
from collab_env.learning.players import make_player, make_profile, names_a_folder
from collab_env.learning.saved import Origin, SavedPolicy, scripted
from collab_env.learning.trained import Trained, as_trained
from collab_env.reports.results import Plot, Table, request_of
from collab_env.studies.audit import audit
from collab_env.studies.audit.result import AuditResult
from collab_env.studies.behaviour import Behaviour, watch
from collab_env.studies.explanation import MOST_EPISODES, Step, steps_notes, steps_of, steps_table


class ReplayResult(AuditResult):
    """An audit of one deviation, with an account of its behaviour."""

    kind: Literal["replay"] = "replay"  # type: ignore[assignment]
    behaviour: Behaviour
    steps: list[Step] = []  # noqa: RUF012

    def headline(self) -> str:
        return f"{super().headline()} {self.behaviour.sentence()}"

    def tables(self) -> list[Table]:
        leading, *rest = super().tables()
        steps = [steps_table(self.steps)] if self.steps else []
        return [leading._replace(title="On fresh worlds"), *steps, self.behaviour.table(), *rest]

    def plots(self) -> list[Plot]:
        gain, *rest = super().plots()
        return [gain, self.behaviour.plot(), *rest]


@execution_as_keywords
def replay(
    policy: Any,
    scenario: Any = None,
    mechanism: Any = None,
    *,
    policies: Any = None,
    agent: Any = None,
    coalition: Any = None,
    objective: str | None = None,
    tolerance: float = 0.02,
    episodes: int | None = None,
    budget: float = 1.0,
    seed: int = 0,
    execution: Execution,
    **settings: Any,
) -> ReplayResult:
    """Audit one policy on worlds that no search, audit or training run uses.

    A saved policy or a trained model brings the game and the question it was made for. Any argument replaces its part.
    Naming a scenario drops the saved settings too. The other arguments are those of `audit`.
    """
    asked = {"policy": policy, "scenario": scenario, "mechanism": mechanism, "policies": policies}
    asked |= {"agent": agent, "coalition": coalition, "objective": objective}
    confirming = {"tolerance": tolerance, "episodes": episodes, "budget": budget}
    if isinstance(policy, str | os.PathLike) and names_a_folder(os.fspath(policy)):
        policy = SavedPolicy.load(policy)
    policy, notes = as_trained(policy), []
    if isinstance(policy, SavedPolicy | Trained) and (origin := policy.origin):
        game = _saved_game(origin, scenario, mechanism, settings)
        player = policy.for_game(game)
        notes = origin.differences(game) if isinstance(policy, SavedPolicy) else []  # `audit` notes a model's
        if policies is None and isinstance(policy, Trained) and scenario is not None and not _fits(origin, game):
            notes = [f"The other agents are honest here, unlike those that {policy.name} was trained against."]
        elif policies is None:
            policies = _saved_profile(origin, game)
        if agent is None and coalition is None:
            agent, coalition = origin.agents, origin.coalition
        objective = objective or origin.objective
    else:
        game = make_game(scenario, mechanism, **settings)
        player = make_player(game, policy)
        if isinstance(policy, Trained) and scenario is None:
            notes = [f"{policy.name} does not record its game. Name the scenario if it was not {game.scenario}."]
    coalition = 1 if coalition is None else coalition
    problem = Problem.of(game, make_profile(game, policies), agent, coalition, objective or "gain")
    named = named_agents(game, agent, coalition)
    with Runner(execution) as runner:
        fields = examine(problem, player_name(policy), player, seed, Worlds.REPLAY, runner, agent=named, **confirming)
    request = request_of(**asked, **confirming, **settings)
    return ReplayResult.model_validate(fields | {"request": request, "notes": notes + fields["notes"]})


def examine(
    problem: Problem, name: str, player: Player, seed: int, worlds: Worlds, runner: Runner, **confirming: Any
) -> dict[str, Any]:
    """The fields of a `ReplayResult`. Unless `confirming` names an `agent`, the policy is tried in every seat."""
    question = {"policies": list(problem.profile), "coalition": problem.coalition, "objective": problem.objective}
    result = audit(problem.game, deviations={name: player}, seed=seed, worlds=worlds, **question, **confirming)  # type: ignore[arg-type]
    runner.progress.stage("Watching what it does", None)
    seated = replace(problem, agents=tuple(result.best.agents))
    request = Episodes(problem.game, seated.deviating(player), seed, worlds.first(result.best.episodes), seated.groups)
    (behaviour,) = runner.map(watch, [request], in_python=True)
    steps = steps_of(seated, player, seed, worlds.first(confirming.get("episodes") or MOST_EPISODES), runner)
    notes = steps_notes(steps, result.lead, problem.objective) + result.notes
    fields = {field: value for field, value in result if field != "kind"}
    return fields | {"behaviour": behaviour, "steps": steps, "notes": notes}


def _saved_game(origin: Origin, scenario: Any, mechanism: Any, settings: dict[str, Any]) -> Game:
    is_shipped = origin.scenario in SCENARIOS
    if scenario is None and not is_shipped:
        raise InputError(
            f"This policy was found in the game {origin.scenario!r:.200}, which is not a shipped one. A saved policy "
            "never runs code, so name the game yourself, as in `collab-env replay FOLDER file.py:MyGame`."
        )
    saved = origin.settings if scenario is None or (scenario == origin.scenario and not is_shipped) else {}
    scenario = origin.scenario if scenario is None else scenario
    if mechanism not in (None, origin.mechanism):  # the saved parameters were for the saved mechanism
        saved = {name: value for name, value in saved.items() if not name.startswith(PREFIX)}
    settings = saved | settings
    if settings.get("ratings") is not None and str(settings["ratings"]) == "<DataFrame>":
        raise InputError("This policy was found on ratings in a DataFrame. Give them again, as `ratings`.")
    parameters = {name: settings.pop(name) for name in list(settings) if name.startswith(PREFIX)}
    game = make_game(scenario, mechanism, **settings)
    is_named = isinstance(scenario, str) and not scenario.lower().endswith(".toml")  # a file brings its own mechanism
    if mechanism is not None or game.name != origin.game or not is_named:
        return make_game(game, **parameters)
    if origin.mechanism not in game.named_mechanisms():
        raise InputError(
            f"This policy was found under the mechanism {origin.mechanism!r:.200}, which is not a shipped one. A saved "
            "policy never runs code, so name the mechanism yourself with --mechanism."
        )
    return make_game(game, origin.mechanism, **parameters)


def _fits(origin: Origin, game: Game) -> bool:
    """Whether it records a policy for each agent of the game."""
    return isinstance(origin.profile, str) or len(origin.profile or ()) == game.settings.n_agents


def _saved_profile(origin: Origin, game: Game) -> Any:
    if isinstance(origin.profile, str):
        return scripted(game, origin.profile)
    if origin.profile is None or not _fits(origin, game):
        raise InputError(
            "This policy was found against other agents whose policies are not saved with it, or are too few or too "
            "many for this game. Name theirs with --policy (`policies` in Python), even if it is just honest."
        )
    return [scripted(game, text) for text in origin.profile]
