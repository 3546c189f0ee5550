"""The stage of `plan` that hides a tempting cheat."""

from dataclasses import replace

import numpy as np
import pytest

from collab_env.core.problem import Problem
from collab_env.core.registry import make_game
from collab_env.execution.episodes import Episodes
from collab_env.execution.options import Execution
from collab_env.execution.runner import Runner
from collab_env.learning.plan.heats import Heat
from collab_env.learning.plan.proposals import Proposer
from collab_env.learning.plan.racing import Entrant
from collab_env.learning.plan.rulebook import Rulebook, player_of
from collab_env.learning.plan.rules import Term, Vocabulary
from collab_env.learning.plan.tempting import smuggled, temptation
from collab_env.learning.plan.track import Track

GREEDY = (Term("bonus", 0.0), Term("estimate", 2.0))


def problem_of(mechanism, **options):
    game = make_game("linear-small", mechanism)
    return Problem(game, [game.honest] * game.settings.n_agents, **options)


def outcomes(problem, rule, count):
    player = player_of(Vocabulary(problem.game), rule)
    return Episodes(problem.game, problem.deviating(player), 0, range(count), problem.groups).play()


def stage_of(problem, runner):
    track = Track(problem, 0, runner)
    plain = [Entrant(track.vocabulary.rule_of(each)) for each in problem.game.library().values()]
    return track, Proposer(track.vocabulary, 0), plain


def test_a_pardoned_rule_scores_minus_its_regret():
    problem = problem_of("screened")
    heat, played = (
        Heat.of(problem, 0, Rulebook(Vocabulary(problem.game), [GREEDY]), range(20)),
        outcomes(problem, GREEDY, 20),
    )
    assert played.penalty[:, 0].mean() > 1
    np.testing.assert_allclose(replace(heat, is_pardoned=True).play(), -played.regret[:, 0], atol=1e-9)


def test_the_disguise_of_an_obedient_agent_is_the_truth():
    problem = problem_of("monpen")
    disguised, honest = (outcomes(problem, rule, 20).utility for rule in ((Term("disguised"),), ()))
    np.testing.assert_allclose(disguised, honest, atol=1e-6)


@pytest.mark.parametrize(
    ("mechanism", "objective", "gain"), [("none", "gain", 0.0), ("screened", "harm", 0.0), ("screened", "gain", 5.0)]
)
def test_nothing_tempts_where_no_penalty_holds_the_gain_down(mechanism, objective, gain):
    with Runner(Execution(jobs=1)) as runner:
        assert temptation(*stage_of(problem_of(mechanism, objective=objective), runner), np.full(9, gain), 0.2) is None


def test_a_cheat_is_found_though_its_pulls_and_its_lie_each_lose_alone():
    problem = problem_of("screened")
    with Runner(Execution(jobs=1)) as runner:
        track, proposer, plain = stage_of(problem, runner)
        found = smuggled(temptation(track, proposer, plain, np.zeros(9), 0.5), proposer, plain, 7.0)
    honest = outcomes(problem, (), 2000).utility[:, 0].mean()

    def gain(rule):
        return outcomes(problem, rule, 2000).utility[:, 0].mean() - honest

    best = max((entrant.rule for entrant in found), key=gain)
    assert gain(best) > 0.1
    assert max(map(gain, proposer.split(best))) < 0
