"""How a policy works: each of its parts in words, and what the deviators would lose without it."""

from collab_env.core.policy import Player
from collab_env.core.problem import Problem
from collab_env.execution.costs import episode_cost
from collab_env.execution.episodes import Episodes
from collab_env.execution.runner import Runner
from collab_env.learning.plan.explaining import parts_of
from collab_env.records import Record
from collab_env.reports.results import Table
from collab_env.stats.bounds import standard_error
from collab_env.studies.audit.records import Gain
from collab_env.studies.audit.wording import figure

MOST_EPISODES, SECONDS = 2000, 10.0


class Step(Record):
    """One part of a policy."""

    words: str
    worth: float  # the fall in the gain, or in the harm, when this part alone is left out
    se: float | None


def steps_of(problem: Problem, player: Player, seed: int, worlds: range, runner: Runner) -> list[Step]:
    """On as many of the first worlds as that is cheap for."""
    if not (parts := parts_of(problem.game, player)):
        return []
    profiles = [problem.deviating(each) for each in (player, *(part.without for part in parts))]
    cost = sum(episode_cost(problem.game, profile) for profile in profiles)
    worlds = worlds[: max(2, int(min(MOST_EPISODES, SECONDS / cost)))]
    runner.progress.stage("Leaving out each of its parts", cost * len(worlds))
    played = runner.play([Episodes(problem.game, profile, seed, worlds, problem.groups) for profile in profiles])
    whole, *rests = (problem.value(outcomes.utility) for outcomes in played)
    return [
        Step(words=part.sentence, worth=(whole - rest).mean(), se=standard_error(whole - rest))
        for part, rest in zip(parts, rests, strict=True)
    ]


def steps_notes(steps: list[Step], lead: Gain, objective: str) -> list[str]:
    """`lead` is what the whole policy achieves. A part that is worth clearly more is one that the others depend on."""
    return [
        f"This part is worth {figure(step.worth)}, more than the whole {objective} of {figure(lead.gain)}: "
        f'"{step.words}" Without it the other parts backfire, as when it only shields a liar from its own lie. So it '
        "may or may not be where the mechanism's flaw lies."
        for step in steps
        if step.se is not None and lead.gain > 0 and step.worth - 2 * step.se > (lead.high or lead.gain)
    ]


def steps_table(steps: list[Step]) -> Table:
    rows = [{"part": step.words, "worth": step.worth, "se": step.se} for step in steps]
    return Table("steps", "How it works, and what is lost without each part", rows)
