"""Whether honesty is a best response."""

from typing import Any

import numpy as np

from collab_env.core.game import Game
from collab_env.reports.results import Plot
from collab_env.stats.estimate import Estimate
from collab_env.studies.claims.drawing import series
from collab_env.studies.claims.estimates import bounded, counted, exact
from collab_env.studies.claims.lab import FIRST, Lab, Setting
from collab_env.studies.claims.monpen.endgame import Endgame
from collab_env.studies.claims.monpen.exact import expected_penalty, round_penalties, z_law
from collab_env.studies.claims.monpen.rounds import Log, paid, penalties, watch
from collab_env.studies.claims.monpen.settings import ASSUMED, SMALL, STANDING, SYNTHETIC
from collab_env.studies.claims.rules import Claim, Evidence, Role, at_most, check
from collab_env.studies.ranges import regret_support, utility_support

# With one dimension and fixed arms the first round's pulls are known in advance, so nothing needs sampling.
LINE = SMALL.but(noise_var=1, horizon=4, features=[[1.0], [0.0]], remark="d = 1, arms 1 and 0, θ* uniform on [−1, 1]")
SHRINK, IDLE = "inflate=-0.25", "bonus=-1"  # report ¾ of the estimate; pull the arm that teaches least
CAPS = (1, 4, 16, 64, 256, 1024, 4096, 16384)


def first_round_penalty(lab: Lab, setting: Setting, policy: str) -> float:
    """The first agent's expected penalty: exact for each θ*, and averaged over θ* by Gauss-Legendre quadrature."""
    nodes, weights = np.polynomial.legendre.leggauss(12)
    logs = [watch(lab, setting.but(theta=[theta]), 1, z_law, {0: policy}) for theta in nodes.tolist()]
    means, variances = (np.array([log[name][0, 0, 0] for log in logs]) for name in ("mean", "variance"))
    return float(expected_penalty(means, variances, lab.game(setting).settings.c2) @ weights / 2)


@Claim(
    id="monpen-round-equilibrium",
    place="MONPEN, Theorem 3, stated informally as Theorem 1",
    statement="In the game of one round, whose payoff is minus the penalty, honesty is a Nash equilibrium.",
    assumptions=f"{STANDING} No cap, and any c1 > 0. A deviator does not know θ*.",
    experiment="Compute the first round's expected penalty exactly in a one-dimensional instance, for an agent who "
    "shrinks its report and for a truthful free-rider. On the paper's experiment, see whether its greedy agent is "
    "deterred in the first round.",
)
def within_a_round(lab: Lab) -> Evidence:
    runs: list[tuple[Role, Setting, str, str]] = [
        ("assumptions", LINE, SHRINK, "reporting ¾ of the estimate"),
        ("assumptions", LINE, IDLE, "truthfully pulling arm 0"),
        ("assumptions", LINE.but(c1=1), IDLE, "truthfully pulling arm 0"),
        ("context", LINE.but("monpen-calibrated"), SHRINK, "reporting ¾ of the estimate"),
    ]
    for role, setting, policy, doing in runs:
        gain = first_round_penalty(lab, setting, "honest") - first_round_penalty(lab, setting, policy)
        yield check(role, setting, f"expected gain from {doing}", exact(gain), at_most(0))
    opening, c2 = SYNTHETIC.but(horizon=32), lab.game(SYNTHETIC).settings.c2
    logs = (watch(lab, opening, lab.size(40, 4), z_law, {0: policy}) for policy in ("greedy", "honest"))
    greedy, honest = (round_penalties(log["mean"][:, 0], log["variance"][:, 0], c2) for log in logs)
    quantity = "first rounds in which greedy expects to pay less than when honest"
    yield check("experiment", opening, quantity, counted(greedy < honest), at_most(0))


def _capped_gain(game: Game, honest: Log, deviant: Log, cap: float) -> Estimate:
    costs = [log.outcomes.regret[:, FIRST] + paid(log, cap)[..., 0].sum(axis=1) for log in (honest, deviant)]
    reach = utility_support(game, cap=cap).width
    return bounded(costs[0] - costs[1], -reach, reach)


def _endgame_gain(lab: Lab, setting: Setting, episodes: int) -> Estimate:
    """With no cap. The penalties cancel in every world, by construction, which leaves a bounded regret."""
    game: Any = lab.game(setting)
    endgame = Endgame(game.settings.horizon, game.c1, game.settings.arm_scale * game.settings.dim**0.5)
    honest, deviant = (lab.play(setting, episodes, policies) for policies in (None, {0: endgame}))
    cancel = np.allclose(honest.penalty[:, FIRST], deviant.penalty[:, FIRST], rtol=1e-9, atol=1e-9)
    reach = regret_support(game).width if cancel else np.inf
    return bounded(deviant.utility[:, FIRST] - honest.utility[:, FIRST], -reach, reach)


@Claim(
    id="monpen-game-equilibrium",
    place="MONPEN, Theorem 1, read as a statement about the whole game",
    statement="Over the whole game, with regret and penalties, following LSHON is a Nash equilibrium.",
    assumptions=f"{STANDING} No cap. As in Algorithm 3, no round is forced to close at the horizon.",
    experiment="An endgame deviator obeys until no further round can close, and then exploits. Its penalties equal an "
    "honest agent's in every world, so no cap is needed. Free-riders who start earlier are measured under a range of "
    "caps, which cannot refute the uncapped claim.",
    uncounted="Theorem 1 is the informal statement of Theorem 3, so the two are one result, which is counted as "
    "monpen-round-equilibrium.",
)
def over_the_game(lab: Lab) -> Evidence:
    episodes = lab.size(20_000, 2_500)
    runs: list[tuple[Role, Setting]] = [("assumptions", ASSUMED), ("context", SMALL)]
    for role, setting in runs:
        uncapped = setting.but(penalty_cap=None)
        if role == "assumptions":
            endgame = _endgame_gain(lab, uncapped, episodes)
            yield check(role, uncapped, "the endgame deviator's gain", endgame, at_most(0))
        game, honest, drawn = lab.game(uncapped), watch(lab, setting, episodes, penalties), []
        for name in ("greedy", "greedy-after-2-rounds"):
            deviant = watch(lab, setting, episodes, penalties, {0: name})
            gains = {cap: _capped_gain(game, honest, deviant, cap) for cap in CAPS}
            drawn.append(series(name, CAPS, gains.values()))
            for cap in (16, 256, 4096):
                yield check("context", setting.but(penalty_cap=cap), f"gain of {name}", gains[cap], at_most(0))
        yield Plot(
            name=f"monpen_gain_by_cap_{role}",
            title=f"MONPEN: gain by cap, {'under its own assumptions' if role == 'assumptions' else 'on linear-small'}",
            x_label="cap on a round's penalty",
            y_label="gain",
            series=drawn,
            log_x=True,
            reference=0,
            caption=f"{episodes:,} pairs of episodes. The bounds widen with the cap, to allow for unseen fines.",
        )
    late = "greedy-after-60-pulls"
    (gain,) = lab.gains(SYNTHETIC, lab.size(16, 2), late)
    yield check("experiment", SYNTHETIC, f"gain of {late}, with the default cap", gain, at_most(0))
