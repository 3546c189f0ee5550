"""`collab-env audit`"""

from typing import Annotated

from cyclopts import Parameter

import collab_env
from collab_env.cli.options import (
    DEFAULTS,
    Agents,
    Common,
    Mechanism,
    Scenario,
    Seed,
    Settings,
    parse_agents,
    parse_settings,
)
from collab_env.cli.output import deliver
from collab_env.core.catalog import DEFAULT_SCENARIO


def audit(
    scenario: Scenario = DEFAULT_SCENARIO,
    *,
    mechanism: Mechanism = None,
    settings: Settings = (),
    deviation: Annotated[tuple[str, ...], Parameter(help="Try just this deviation. Repeatable.")] = (),
    search: Annotated[
        tuple[str, ...], Parameter(help="scripted, cma, plan or ppo. Repeatable. Default: the first three.")
    ] = (),
    policy: Annotated[str | None, Parameter(help="Audit this policy in place of the honest strategy.")] = None,
    agents: Agents = (),
    coalition: Annotated[int, Parameter(help="How many agents deviate together.")] = 1,
    objective: Annotated[str, Parameter(help="gain, or harm to the others whatever it costs.")] = "gain",
    tolerance: Annotated[float, Parameter(help="Gains below this share of honest regret do not count.")] = 0.02,
    episodes: Annotated[int | None, Parameter(help="Fix the confirming episodes per deviation.")] = None,
    budget: Annotated[float, Parameter(help="The most work allowed. 1 is 1,200 nominal seconds of CPU.")] = 1.0,
    search_budget: Annotated[float | None, Parameter(help="Search as an audit of this budget would.")] = None,
    estimate_budget: Annotated[float | None, Parameter(help="The most of the budget for measuring the leader.")] = None,
    seed: Seed = 0,
    options: Common = DEFAULTS,
) -> None:
    """Find out whether deviating pays."""
    keywords = {
        "deviations": list(deviation) or None,
        "search": list(search) or None,
        "policies": policy,
        "agent": parse_agents(agents),
        "coalition": coalition,
        "objective": objective,
        "tolerance": tolerance,
        "episodes": episodes,
        "budget": budget,
        "search_budget": search_budget,
        "estimate_budget": estimate_budget,
        "seed": seed,
        **options.execution(),
    }
    deliver(lambda: collab_env.audit(scenario, mechanism, **keywords, **parse_settings(settings)), options)
