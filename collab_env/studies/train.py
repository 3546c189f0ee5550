"""Learn a deviation, then confirm it on worlds that the search never saw."""

from typing import Any, Literal

from collab_env.core.catalog import DEFAULT_SCENARIO
from collab_env.core.problem import Problem, named_agents
from collab_env.core.random import Worlds, check_seed
from collab_env.core.registry import make_game
from collab_env.errors import InputError
from collab_env.execution.budget import BUDGET_SECONDS, MAX_BUDGET, check_number
from collab_env.execution.costs import episode_cost
from collab_env.execution.options import Execution, execution_as_keywords
from collab_env.execution.runner import Runner
from collab_env.learning.plan.rulebook import RulePolicy
from collab_env.learning.players import make_profile
from collab_env.learning.search import STEERING, Search
from collab_env.records import Curve
from collab_env.reports.results import Table, request_of
from collab_env.studies.audit.procedure import check_audit_size
from collab_env.studies.replay import ReplayResult, examine

CONFIRMING_BUDGET = 0.1  # as a share of an audit's
FEWEST_TRAINING_EPISODES = 8  # as an audit counts them: even the shortest run plays each of its checkpoints
HURRIED_SECONDS, HURRIED_EPISODES = 1.0, 2000
INTERRUPTED = "The run was interrupted. This is the best policy so far, tried on few worlds; `replay` tries it on more."
UNSTEERED = "This is a rule that plan found. It has no network, as PPO's steering was not seen to do as well."


class TrainResult(ReplayResult):
    kind: Literal["train"] = "train"  # type: ignore[assignment]
    strategy: str | None  # the policy's text, if it is a scripted one
    interrupted: bool

    @property
    def policy(self) -> Any:
        """What was found. It has `save(folder)`, and can be given wherever a policy is."""
        return next(iter(self.found_policies.values()))

    def tables(self) -> list[Table]:
        return [*super().tables(), curve_table(self.curves[0], self.objective)]


@execution_as_keywords
def train(
    scenario: Any = DEFAULT_SCENARIO,
    mechanism: Any = None,
    *,
    search: str = "ppo",
    interface: Any = None,
    policies: Any = None,
    agent: Any = None,
    coalition: Any = 1,
    objective: str = "gain",
    tolerance: float = 0.02,
    episodes: int | None = None,
    budget: float = 1.0,
    seed: int = 0,
    execution: Execution,
    **settings: Any,
) -> TrainResult:
    """Search for a deviation with "ppo", "plan" or "cma".

    `interface` is PPO's. By default it is "rule": PPO steers the lies of a rule that "plan" finds first. With
    "compact", "full", or a dict with one of those names and options, it learns from scratch. `budget` multiplies the
    default amount of training. `episodes` fixes the confirming episodes. It trains in the seats that `agent` names, by
    default the first. The other arguments are those of `audit`. After Ctrl-C the result holds the best policy so far.
    """
    seed, game = check_seed(seed), make_game(scenario, mechanism, **settings)
    problem = Problem.of(game, make_profile(game, policies), agent, coalition, objective)
    named = named_agents(game, agent, coalition)
    confirming = {"tolerance": tolerance, "episodes": episodes, "budget": budget}
    # Whatever the audit would refuse is refused now, and not after the training.
    check_number("tolerance", tolerance, 0, 1)
    check_audit_size(
        problem, [game.library()[game.free_rider]], FEWEST_TRAINING_EPISODES if episodes is None else episodes, budget
    )
    if search in ("cma", "plan") and interface not in (None, "compact"):
        raise InputError(f"The interface is what PPO sees and sets, so the search {search} takes no interface.")
    searching, interrupted = None, False
    try:
        with Runner(execution) as runner:
            searching = Search(search, problem, seed, runner, budget, interface or STEERING)
            searching.run()
            found, allowance = searching.found(), confirming | {"budget": _confirming_budget(problem, budget, episodes)}
            fields = examine(problem, search, found.policy, seed, Worlds.CONFIRM, runner, agent=named, **allowance)
    except KeyboardInterrupt:
        if searching is None:
            raise
        with Runner(Execution(1, execution.progress)) as runner:  # the workers were interrupted too
            searching.wind_up(runner)
            found, interrupted = searching.found(), True
            affordable = HURRIED_SECONDS / episode_cost(game, problem.deviating(found.policy))
            hurried = {"tolerance": tolerance, "episodes": max(2, int(min(affordable, HURRIED_EPISODES)))}
            fields = examine(
                problem, search, found.policy, seed, Worlds.CONFIRM, runner, agent=problem.agents, **hurried
            )

    request = request_of(
        **{"scenario": scenario, "mechanism": mechanism, "search": search, "interface": interface},
        **{"policies": policies, "agent": agent, "coalition": coalition, "objective": objective},
        **{**confirming, **settings},
    )
    is_unsteered = search == "ppo" and isinstance(found.policy, RulePolicy) and found.policy.network is None
    notes = ([INTERRUPTED] if interrupted else [UNSTEERED] * is_unsteered) + _strategy_notes(found.saved.strategy)
    notes += fields["notes"]
    fields |= {"request": request, "curves": [found.curve], "notes": notes}
    result = TrainResult(**fields, strategy=found.saved.strategy, interrupted=interrupted)
    result.found_policies[search] = found.saved
    return result


def _confirming_budget(problem: Problem, budget: float, episodes: int | None) -> float:
    """Never so small that the audit would be refused, which would lose the training."""
    least = FEWEST_TRAINING_EPISODES * episode_cost(problem.game, problem.profile) / BUDGET_SECONDS
    return MAX_BUDGET if episodes else min(max(CONFIRMING_BUDGET * budget, least, 1e-5), MAX_BUDGET)


def curve_table(curve: Curve, value: str) -> Table:
    rows = [{curve.unit: work, value: mean} for work, mean in zip(curve.work, curve.value, strict=True)]
    return Table("curve", "Learning curve, on the selection worlds", rows)


def _strategy_notes(strategy: str | None) -> list[str]:
    if strategy == "honest":
        return ["The search found nothing better than the honest strategy that it started from."]
    return [f"The strategy found is {strategy}."] if strategy else []
