"""The estimate, its split, the ceiling and the gain from joining, where their true values are known."""

import numpy as np
import pytest

import collab_env
from collab_env.execution.budget import budget_seconds
from collab_env.execution.options import Execution
from collab_env.execution.progress import Progress
from collab_env.execution.runner import Runner
from collab_env.linear import LinearMechanism
from measurements import controls
from measurements.controls import Lottery


def holds(item, truth):
    return item.low - 1e-9 <= truth <= item.high + 1e-9


@pytest.mark.parametrize(
    ("saving", "spoiling", "lie_saving", "parts", "words"),
    [
        (5, 1, 1, (4, 1, 1), "better learning"),
        (4, 9, 0, (0, 4, 0), "free-riding"),
        (3, -2, 0, (3, 0, 0), "better learning"),
        (-1, 0, 2.5, (0, -1, 2.5), "lying"),
    ],
)
def test_the_split_finds_known_parts(saving, spoiling, lie_saving, parts, words):
    result = collab_env.audit(
        controls.SplitGame, saving=saving, spoiling=spoiling, lie_saving=lie_saving, search="scripted", jobs=1
    )
    found = result.split.learning, result.split.free_riding, result.split.lying
    assert sum(part.gain for part in found) == pytest.approx(result.estimate.gain)
    assert [part.gain for part in found] == pytest.approx(parts, abs=0.35)
    assert all(map(holds, found, parts))
    assert result.split.regret_if_everyone == pytest.approx(20 - saving + spoiling, abs=0.4)
    assert f"mostly {words}" in result.headline()
    assert holds(result.estimate, sum(parts))
    assert result.estimate.high - result.estimate.low <= 0.2 * result.estimate.gain
    assert 25 <= result.ceiling < 26  # all of the honest regret and cost


def test_a_users_function_is_split_as_its_scripted_twin_is():
    forger = collab_env.make_game().deviation("greedy+biased")
    options = {"episodes": 6, "horizon": 16, "jobs": 1}
    scripted, own = (collab_env.audit(deviations=each, **options).split for each in (forger, lambda seen: forger(seen)))
    assert own.lying.gain == pytest.approx(scripted.lying.gain)
    assert own.lying.gain != 0
    assert own.free_riding.gain == pytest.approx(scripted.free_riding.gain)


def test_greedy_free_rides_where_someone_must_explore():
    result = collab_env.audit("linear-dilemma", "none", deviations="greedy", episodes=300)
    assert result.split.free_riding.gain == result.estimate.gain > 50
    assert result.split.regret_if_everyone > result.honest.regret


def test_an_estimate_that_the_budget_cuts_short_says_what_budget_would_do():
    def audit(budget):
        mechanism = controls.Control(Lottery(), [Lottery(-5)] * 20)
        return collab_env.audit(
            controls.ControlGame, mechanism, deviations="deviation-1", budget=budget, jobs=1
        ).estimate

    short = audit(0.005)
    assert short.high - short.low > 1
    assert audit(short.budget_for_precision).budget_for_precision is None
    assert audit(short.budget_for_precision / 2).budget_for_precision is not None


def test_a_game_with_nothing_to_gain_is_certified_and_rounding_is_no_gain():
    result = collab_env.audit("linear-small", "none", features=np.eye(3), theta=[0.5] * 3, budget=0.01)
    assert (result.verdict, result.certified) == ("none-found", True)
    assert {item.gain for item in result.deviations} == {0}
    assert "certified" in result.headline()
    assert "e-1" not in " ".join([result.headline(), *result.notes])


@pytest.mark.parametrize("sizes", [{"dim": 1, "n_arms": 2}, {"dim": 4, "arm_scale": 3}])
def test_the_first_pull_costs_every_policy_at_least_the_least_regret(sizes):
    least = collab_env.make_game(horizon=1, **sizes).least_regret
    for policy in ("honest", "greedy", "random"):
        run = collab_env.simulate(policies=policy, horizon=1, episodes=4000, jobs=1, **sizes)
        assert 0.5 * run.regret < least < 1.05 * run.regret


def test_regret_that_nobody_can_avoid_lowers_the_ceiling_enough_to_certify():
    result = collab_env.audit(mechanism="none", deviations="random", horizon=1, dim=1, tolerance=0.1, jobs=1)
    assert result.certified
    assert result.ceiling < 0.1 * result.honest.regret


def test_harm_counts_the_others_fines():
    result = collab_env.audit("linear-small", "monpen-calibrated", objective="harm", deviations=["greedy"])
    best = result.best
    assert result.verdict == "harmful"
    assert holds(result.estimate, 46)
    assert best.harm_to_others == pytest.approx(best.others_regret + best.others_penalty)
    assert sum(result.estimate.terms.values()) == pytest.approx(result.estimate.gain)
    assert abs(result.estimate.terms["regret"]) < 2
    assert "in penalty" in result.headline()


def test_a_coalition_whose_member_loses_needs_side_payments():
    deviation = ["greedy-running-after-5-pulls", "bonus=1.1"]
    result = collab_env.audit("linear-small", "none", deviations=[deviation], coalition=2, budget=0.05)
    winner, loser = result.estimate.members
    assert result.verdict == "profitable"
    assert loser.gain < 0 < winner.low
    assert (winner.gain + loser.gain) / 2 == pytest.approx(result.estimate.gain)
    assert "agent_1 loses" in result.headline()
    assert "side payments" in result.headline()


def test_joining_names_the_agents_who_would_rather_stay_out():
    class Toll(LinearMechanism):
        closing_round = True

        def penalties(self, round, memory):
            return np.outer(round.index == 0, [0, 0, 30, 0])

        def payment_range(self, settings):
            return 0, 30

    options = {"horizon": 64, "jobs": 1}
    result = collab_env.audit(mechanism=Toll, deviations="greedy-running", budget=0.1, **options)
    alone = collab_env.simulate(mechanism="none", n_agents=1, episodes=2000, **options)
    assert result.stay_out == [2]
    assert any("rather stay out: agent_2" in note for note in result.notes)
    assert result.joining[0].utility_alone == pytest.approx(alone.utility, rel=0.05)
    assert result.principal_pays.mean == pytest.approx(-30)


def test_a_game_that_cannot_be_played_alone_says_nothing_of_joining():
    result = collab_env.audit(controls.SplitGame, search="scripted", episodes=5)
    assert (result.joining, result.stay_out) == (None, [])


def test_the_searches_and_the_estimate_together_leave_a_quarter_of_the_budget_unspent():
    class Tally(Progress):
        seconds = 0.0

        def advance(self, amount):
            self.seconds += amount

    with Runner(Execution(jobs=1)) as runner:
        runner.progress = Tally()
        result = collab_env.audit("linear-small", "none", n_arms=100, horizon=1024, search=["cma"], budget=0.005)
    assert result.verdict == "profitable"
    assert result.estimate.budget_for_precision  # so it would have used more
    assert 0.4 < runner.progress.seconds / budget_seconds(0.005) < 0.8


@pytest.mark.parametrize(
    ("episodes", "verdict", "is_above"),
    [(100, "inconclusive", False), (280, "inconclusive", True), (800, "profitable", True)],
)
def test_an_estimate_that_would_settle_an_open_verdict_is_explained(episodes, verdict, is_above):
    options = {"deviations": ["greedy", "random", "honest"], "episodes": episodes, "horizon": 256, "jobs": 1}
    result = collab_env.audit("linear-dilemma", "none", **options)
    assert (result.verdict, result.estimate.low > result.tolerance) == (verdict, is_above)
    assert any("a second chance" in note for note in result.notes) == (episodes == 280)
