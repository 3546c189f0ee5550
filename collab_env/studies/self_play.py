"""Let every agent learn at once, and see whether anyone still explores."""

from typing import Any, Literal

import numpy as np

from collab_env.core.catalog import DEFAULT_SCENARIO
from collab_env.core.game import Game
from collab_env.core.interfaces import flat_interface
from collab_env.core.interfaces.base import Flat
from collab_env.core.policy import Player
from collab_env.core.random import Worlds, check_seed
from collab_env.core.registry import make_game
from collab_env.execution.budget import check_budget
from collab_env.execution.costs import episode_cost
from collab_env.execution.episodes import Episodes, Outcomes
from collab_env.execution.options import Execution, check_count, execution_as_keywords
from collab_env.execution.runner import Runner
from collab_env.learning import require_rl, search
from collab_env.learning.saved import SavedPolicy
from collab_env.records import Curve
from collab_env.reports.results import Plot, Result, Setup, Table, request_of
from collab_env.reports.summary import Summary, penalty_notes
from collab_env.stats.bounds import standard_error
from collab_env.studies.behaviour import Behaviour, watch
from collab_env.studies.train import HURRIED_SECONDS, curve_table

NAME = "self-play"
TRAINING_SECONDS, STEP_SECONDS, DECISION_SECONDS = 30.0, 300e-6, 30e-6
JUDGING_SECONDS, JUDGING_EPISODES = 10.0, 5000
COLLAPSED, REDUCED = 0.25, 0.75  # shares of honest agents' exploration


class SelfPlayResult(Result):
    kind: Literal["self_play"] = "self_play"
    setup: Setup
    exploration: Literal["collapsed", "reduced", "held"] | None  # None if honest agents were never seen to explore
    honest: Summary
    learned: Summary
    extra_regret: float  # per agent, over honest play of the same worlds
    extra_regret_se: float | None
    honest_behaviour: Behaviour
    behaviour: Behaviour
    curves: list[Curve]
    interrupted: bool

    @property
    def policy(self) -> Any:
        """What every agent learned. It has `save(folder)`, and can be given wherever a policy is."""
        return self.found_policies[NAME]

    def headline(self) -> str:
        where = f"self-play on {self.setup.scenario} under {self.setup.mechanism}"
        error = "" if self.extra_regret_se is None else f" ± {self.extra_regret_se:,.2g}"
        regret = f"{self.learned.regret:,.4g} against {self.honest.regret:,.4g} ({self.extra_regret:+,.3g}{error})"
        if self.exploration is None:
            return f"After {where}, an agent's regret is {regret} in honest play."
        verb = {"collapsed": "collapsed", "reduced": "fell", "held": "held up"}[self.exploration]
        now, before = (100 * (item.overall.exploring or 0) for item in (self.behaviour, self.honest_behaviour))
        return (
            f"Exploration {verb}: after {where}, an agent explores on {now:.3g}% of its pulls, where an honest one "
            f"does on {before:.3g}%. Its regret is {regret}."
        )

    def tables(self) -> list[Table]:
        profiles = {"honest": (self.honest, self.honest_behaviour), NAME: (self.learned, self.behaviour)}
        rows = [
            {"name": name, "exploring": behaviour.overall.exploring, **summary.model_dump()}
            for name, (summary, behaviour) in profiles.items()
        ]
        means = Table("profiles", "Means per agent and episode, on fresh worlds", rows)
        return [means, self.behaviour.table(), curve_table(self.curves[0], "utility_over_honest")]

    def plots(self) -> list[Plot]:
        return [self.behaviour.plot(), *super().plots()]


@execution_as_keywords
def self_play(
    scenario: Any = DEFAULT_SCENARIO,
    mechanism: Any = None,
    *,
    interface: Any = "compact",
    episodes: int | None = None,
    budget: float = 1.0,
    seed: int = 0,
    execution: Execution,
    **settings: Any,
) -> SelfPlayResult:
    """Train all agents with PPO from honest play, each for its own reward, then compare the outcome with honest play.

    `budget` multiplies the default amount of training, and `episodes` fixes the comparison's. After Ctrl-C the result
    holds the latest policy.
    """
    require_rl("Self-play")
    seed, game = check_seed(seed), make_game(scenario, mechanism, **settings)
    training = _Training(flat_interface(game.without_table(), interface), seed, check_budget(budget))
    count = None if episodes is None else check_count("episodes", episodes)
    interrupted = False
    try:
        with Runner(execution) as runner:
            training.run(runner)
            fields = _compare(game, training.policy, seed, runner, count, JUDGING_SECONDS)
    except KeyboardInterrupt:
        with Runner(Execution(1, execution.progress)) as runner:  # the workers were interrupted too
            fields, interrupted = _compare(game, training.policy, seed, runner, None, HURRIED_SECONDS), True
    asked = {"scenario": scenario, "mechanism": mechanism, "interface": interface}
    notes = [
        *["The run was interrupted, so this is the latest policy, tried on few worlds."] * interrupted,
        f"Exploration has collapsed under {COLLAPSED:.0%} of the honest share, and fallen under {REDUCED:.0%}. A pull "
        "explores if it passes over every arm that looks best to the agent.",
        "Where learning stopped need not be an equilibrium. To test that, audit with this policy as the profile.",
        *penalty_notes(game),
    ]
    result = SelfPlayResult(
        request=request_of(**asked, episodes=episodes, budget=budget, **settings),
        seed=seed,
        setup=Setup.of(game),
        curves=[Curve(name=NAME, unit="episodes", work=list(training.curve), value=list(training.curve.values()))],
        interrupted=interrupted,
        notes=notes,
        **fields,
    )
    result.found_policies[NAME] = SavedPolicy.of(training.policy, game, NAME)
    return result


class _Training:
    def __init__(self, interface: Flat, seed: int, budget: float) -> None:
        self.interface, self.game, self.seed = interface, interface.game, seed
        n_agents, decisions = self.game.settings.n_agents, interface.decisions()
        steps = decisions * self.game.n_steps / self.game.settings.horizon  # agents may take turns
        self.cost = episode_cost(self.game, [self.game.honest] * n_agents) + steps * (STEP_SECONDS + 1e-6 * n_agents)
        self.cost += n_agents * decisions * interface.effort * DECISION_SECONDS
        self.episodes = max(1, int(budget * TRAINING_SECONDS / self.cost))
        self.policy: Player = self.game.honest
        self.curve = {0: 0.0}

    def run(self, runner: Runner) -> None:
        from collab_env.learning.self_play import improve

        runner.progress.stage(f"Training every agent on {self.episodes:,} episodes", self.episodes * self.cost)
        worlds = search.selection_worlds(self.episodes, self.cost)
        (honest,) = runner.play([_everyone(self.game, self.game.honest, self.seed, worlds)])
        shaping, done = search.shaping_for(self.game, float(honest.regret.mean())), 0.0
        for share, policy in improve(self.interface, self.seed, self.episodes, shaping, runner):
            self.policy = policy
            runner.progress.advance((share - done) * self.episodes * self.cost)
            if search.is_checkpoint(done, share):
                (outcomes,) = runner.play([_everyone(self.game, self.policy, self.seed, worlds)])
                self.curve[round(share * self.episodes)] = float(np.mean(outcomes.utility - honest.utility))
            done = share


def _everyone(game: Game, player: Player, seed: int, worlds: range) -> Episodes:
    return Episodes(game, [player] * game.settings.n_agents, seed, worlds, [range(game.settings.n_agents)])


def _compare(game: Game, policy: Player, seed: int, runner: Runner, count: int | None, seconds: float) -> dict:
    cost = sum(episode_cost(game, [player] * game.settings.n_agents) for player in (game.honest, policy))
    count = count or max(2, int(min(JUDGING_EPISODES, seconds / cost)))
    runner.progress.stage("Comparing with honest play on fresh worlds", count * cost)
    requests = [_everyone(game, player, seed, Worlds.CONFIRM.first(count)) for player in (game.honest, policy)]
    outcomes: list[Outcomes] = runner.play(requests)
    before, after = runner.map(watch, requests, in_python=True)
    now, usual = after.overall.exploring or 0, before.overall.exploring or 0
    change = "collapsed" if now < COLLAPSED * usual else "reduced" if now < REDUCED * usual else "held"
    extra = (outcomes[1].regret - outcomes[0].regret)[:, 0]
    return {
        "exploration": change if usual else None,
        "honest": Summary.of(outcomes[0], 0),
        "learned": Summary.of(outcomes[1], 0),
        "extra_regret": extra.mean(),
        "extra_regret_se": standard_error(extra),
        "honest_behaviour": before,
        "behaviour": after,
    }
