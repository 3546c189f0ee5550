"""What a profile nominally costs to play. These are formulas and not timings, so a budget repeats anywhere."""

from collections.abc import Sequence

from collab_env.core.game import Game
from collab_env.core.policy import Player, Policy, Strategy, options_of

CALL_SECONDS = 100e-6  # for one call of a user's Python, with its observation and the checks on its action
DECISION_SECONDS = 0.9e-6  # for a small network's or a rule's decision in one world of a batch


def set_of(profile: Sequence[Player]) -> list[Player]:
    """The distinct plain players of a profile, those inside mixtures included."""
    given = {id(player): player for player in profile}.values()
    return list({id(option.player): option.player for player in given for option in options_of(player)}.values())


def steps_in_python(game: Game, profile: Sequence[Player]) -> bool:
    return game.steps_in_python or not all(map(game.runs_compiled, set_of(profile)))


def step_overhead(game: Game, profile: Sequence[Player]) -> float:
    """Nominal seconds that a batch spends on stopping for Python, however few worlds it has."""
    stops = sum(_deciding(game, option.player)[0] for given in profile for option in options_of(given))
    return CALL_SECONDS * (game.n_steps if game.steps_in_python else min(stops, game.n_steps))


def shared_cost(game: Game, profile: Sequence[Player]) -> float:
    """The part of an episode's nominal seconds that is saved by playing it beside another run of its world."""
    can_share = game.workload.shared and not game.steps_in_python and all(map(game.runs_compiled, profile))
    return game.workload.shared if can_share else 0.0


def episode_cost(game: Game, profile: Sequence[Player]) -> float:
    """Nominal seconds for one episode."""
    workload, stops = game.workload, 0.0
    cost = workload.episode
    for player, chance, _ in (option for given in profile for option in options_of(given)):
        if isinstance(player, Strategy) and game.runs_compiled(player):
            cost += chance * player.deviates * workload.deviator
            continue
        asked, seconds = _deciding(game, player)
        cost += chance * (workload.deviator + asked * workload.reading + seconds)
        stops = max(stops, chance * asked)
    return cost + stops * workload.stopping


def _deciding(game: Game, player: Player) -> tuple[float, float]:
    """How often a player stops an episode, and the seconds that it spends in all on more than reading its arms."""
    workload = game.workload
    if game.runs_compiled(player):
        return 0, 0.0
    if not isinstance(player, Policy):
        return workload.decisions, workload.decisions * CALL_SECONDS
    if type(player).decisions is Policy.decisions:
        return workload.decisions, 0.0
    seconds = player.decisions(workload.decisions) * DECISION_SECONDS  # it counts a dear decision as many
    return min(seconds / (DECISION_SECONDS + workload.scoring), workload.decisions), seconds
