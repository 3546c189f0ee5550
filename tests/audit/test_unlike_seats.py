"""No seat stands for another that may differ, and a result speaks only of the seats that it covers."""

import itertools

import numpy as np
import pytest

import collab_env
from collab_env.core.catalog import GAMES, MECHANISMS
from collab_env.core.policy import Mixture
from collab_env.execution.costs import episode_cost
from collab_env.execution.options import Execution
from collab_env.execution.runner import Runner
from collab_env.federated import FederatedMechanism
from collab_env.linear import LinearMechanism
from collab_env.linear.mechanisms.protocol import Shared
from collab_env.recommender import Mediator
from collab_env.studies import seats
from collab_env.studies.audit import training
from collab_env.studies.audit.records import Gain
from tests.audit.unlike_seats import Bounded, Exempt, Hole, OnePull, Says

QUICK = {"budget": 0.05, "jobs": 1}
SCRIPTED = {"search": "scripted", **QUICK}
SMALL = {
    "linear": ("linear-small", {"horizon": 24}),
    "recommender": ("recommender-separated", {"horizon": 30}),
    "federated": ("federated-small", {"horizon": 24, "breadth": 1}),
}


def seem_alike(game, profiles, seconds=1e3):
    with Runner(Execution(jobs=1)) as runner:
        return seats.seem_alike(game, seats.alike_by_the_rules(game, profiles[0]), profiles, 0, runner, seconds)


@pytest.mark.parametrize(("kind", "mechanism"), [(kind, name) for kind in GAMES for name in MECHANISMS[kind]])
def test_a_shipped_mechanism_that_says_its_seats_are_alike_passes_the_test(kind, mechanism):
    game = collab_env.make_game(SMALL[kind][0], mechanism, **SMALL[kind][1])
    honest = [game.honest] * game.settings.n_agents
    lone = [[player, *honest[1:]] for player in game.library().values() if game.runs_compiled(player)]
    assert len(seats.alike_by_the_rules(game, honest)) == 1
    if game.known_to_treat_seats_alike:
        assert seem_alike(game, [honest, *lone[:: len(lone) // 8]])
    else:
        assert mechanism in ("cfucb", "robust", "pay-as-bid", "critical-price")


def test_a_test_that_is_cut_short_does_not_pass():
    game = collab_env.make_game(OnePull)
    profiles, cost = [[game.honest] * 3] * 4, 2 * episode_cost(game, [game.honest] * 3)
    assert [seem_alike(game, profiles, worlds * cost) for worlds in (0.5, 2, 4.5)] == [False, False, True]


def test_the_searches_train_in_every_seat_before_none_is_found():
    result = collab_env.audit(OnePull, Hole, search="cma", **QUICK)
    assert (result.verdict, result.best.agent, result.best.name) == ("profitable", 2, "cma-seat-2")
    assert result.estimate.gain == pytest.approx(1, abs=0.1)
    assert result.best.name in result.found_policies


def test_seats_left_untrained_leave_the_verdict_open(monkeypatch):
    monkeypatch.setattr(training, "FURTHER_WORK", training.LEAST_WORK)
    result = collab_env.audit(OnePull, Hole, search="cma", **QUICK)
    assert (result.verdict, result.untrained) == ("inconclusive", 1)
    assert "did not let the searches train in 1 seat " in result.headline()


class LastHasRoom(OnePull):
    def pull(self, state, arms, random):
        return np.ones(arms.shape) * [0, 0, 1]


def test_one_seat_certifies_no_equilibrium():
    result = collab_env.audit(LastHasRoom, agent=0, **SCRIPTED | {"tolerance": 0.5})
    assert (result.verdict, result.seats, result.has_no_room, result.certified) == ("none-found", [0], True, False)
    assert "no deviation at all by agent_0," in result.headline()
    assert "equilibrium" not in result.headline()


def test_a_coalitions_ceiling_is_said_to_be_of_the_mean():
    result = collab_env.audit(LastHasRoom, coalition=3, **SCRIPTED)
    assert 1 / 3 <= result.ceiling < 1
    assert any("its members' mean utility" in note for note in result.notes)


def test_a_coalitions_roles_are_tried_in_each_class_of_seat():
    class Roles(OnePull):
        treats_agents_alike, most_cost, seat_kinds = True, 4.0, np.array([0, 1, 0])

        def report(self, state, reports, random):
            return 2 + (reports[..., 0] > 0.5) * np.array([1, -2, 1.0]) + (reports[..., 1] > 0.5)

    result = collab_env.audit(Roles, deviations={"x&y": [Says(x=1), Says(y=1)]}, coalition=2, **QUICK)
    assert (result.verdict, result.best.agents, result.best.member_gains) == ("profitable", [1, 0], [2, -1])


@pytest.mark.parametrize("roles", ["abcd", "aabb", "abab", "aaab", "aaaa"])
def test_every_way_of_giving_roles_to_classes_is_listed_once(roles):
    agents, kinds = (0, 1, 2, 3), [0, 1, 0, 2, 0]
    listed = list(seats.castings([[0, 2, 4], [1], [3]], agents, roles))

    def way(order):
        return tuple(sorted(zip(roles, (kinds[agent] for agent in order), strict=True)))

    assert sorted(map(way, listed)) == sorted(set(map(way, itertools.permutations(agents))))
    assert {tuple(sorted(order)) for order in listed} == {agents}


def test_none_found_quotes_an_upper_bound_and_no_brief_estimate():
    result = collab_env.audit(OnePull, Exempt, among=[0, 1], **SCRIPTED)
    lucky = result.model_copy(update={"estimate": result.estimate.model_copy(update={"gain": 777.0})})
    assert (result.verdict, result.seats) == ("none-found", [0, 1])
    assert f"upper bound is {max(item.high for item in result.deviations):.3g}" in lucky.headline()
    assert "777" not in lucky.headline()


@pytest.mark.parametrize(
    ("rival", "words"),
    [
        (0.4, "The gain is mostly lying."),
        (0.6, "The gain seems to be mostly lying."),
        (0.8, "clearly the largest, with 0.7 from lying, 0.3 from better learning and 0 from free-riding."),
    ],
)
def test_a_gain_is_mostly_one_part_only_if_the_intervals_show_it(rival, words):
    result = collab_env.audit(OnePull, Exempt, agent=2, **SCRIPTED)
    zero = Gain(gain=0, low=0, high=0)
    parts = {"lying": Gain(gain=0.7, low=0.5, high=0.9), "learning": Gain(gain=0.3, low=0, high=rival)}
    split = result.split.model_copy(update=parts | {"free_riding": zero})
    assert words in result.model_copy(update={"split": split}).headline()


@pytest.mark.parametrize(("fines", "verdict"), [([0, 1, -1], "none-found"), ([0, 1, 0], "harmful")])
def test_harm_is_a_mean_and_the_agent_who_loses_most_is_named(fines, verdict):
    class Victim(Bounded):
        def penalties(self, view, memory):
            return (view.said[:, :1, 0] > 0.5) * np.array(fines, float)

    result = collab_env.audit(OnePull, Victim, objective="harm", **SCRIPTED)
    assert result.verdict == verdict
    assert " on average" in result.headline()
    assert f"agent_1 lost most, {fines[1]} per episode" in result.headline()


def test_the_benchmark_attacks_from_the_seat_that_gains():
    class Bribe(Mediator):
        def record(self, view, memory):
            return -0.5 * view.withheld * (view.agent == 11)

        def payment_range(self, settings):
            return -0.5, 0

    result = collab_env.benchmark("recommender-separated", Bribe, against=[], horizon=10, episodes=60, jobs=1)
    (standing,) = result.boards[0].standings
    assert standing.attackers["gain"] == 11
    assert standing.gain.mean > 4


@pytest.mark.parametrize("strategy", [Says(x=1), Mixture([(Says(x=1), 1), (Says(y=1), 1)])])
def test_a_payoff_table_draws_unlike_seats_at_random(strategy):
    """A player is in the last seat a third of the time, so saying x costs 2/3 − 1/3."""
    result = collab_env.payoffs(OnePull, Exempt, strategies={"x": strategy}, episodes=4000, jobs=1)
    expected = -1 / 3 if isinstance(strategy, Says) else -1 / 6
    for cell in result.cells:
        assert cell.gain.mean == (pytest.approx(expected, abs=0.05) if cell.strategy == "x" else 0)
        assert cell.strategy == "x" or cell.penalty == 0
    assert result.random_seats
    assert "with the seats drawn at random" in result.headline()


def test_a_grown_table_audits_every_players_seat_and_says_which_it_left_out():
    everyone, two = (collab_env.payoffs(OnePull, Exempt, grow=1, players=count, **SCRIPTED) for count in (3, 2))
    assert (everyone.honesty, everyone.equilibria[0].confirmed) == ("not-an-equilibrium", False)
    assert "gains 1 for agent_2" in everyone.headline()
    assert two.honesty == "equilibrium"
    assert "The other seats were not tried" in two.headline()


class Narrow(LinearMechanism):
    radius_scale = 0.5


class Grasping(Narrow):
    """It charges a fee, closes one round, and keeps the data."""

    def penalties(self, round, memory):
        return np.full(round.reports.shape[:2], 20.0)

    def closes(self, view, memory):
        return view.time == 2

    def share(self, round, memory):
        return Shared(*(0 * part for part in super().share(round, memory)))


def test_an_agent_alone_keeps_the_learning_rule_and_nothing_else():
    def run(game, **settings):
        return collab_env.simulate(game, episodes=50, jobs=1, **settings)

    alone = run(collab_env.make_game("linear-small", Grasping).without_sharing())
    assert (alone.regret, alone.penalty) == (run("linear-small", mechanism=Narrow, n_agents=1).regret, 0)
    scored = collab_env.make_game("linear-small", "scored")
    assert run(scored.without_sharing()).regret == run(scored.variant(n_agents=1)).regret


def test_a_false_declaration_that_seats_are_alike_is_not_believed():
    class Tie(FederatedMechanism):
        """Pays the lowest bidder, and gives a tie to the lowest seat."""

        treats_agents_alike = True

        def penalties(self, round, memory):
            return -1.0 * (np.arange(4) == round.bids.argmin(axis=1)[:, None])

        def payment_range(self, settings):
            return -1, 0

    settings = {"horizon": 8, "costs": [0.2] * 4, "breadth": 1}
    result = collab_env.audit("federated-small", Tie, deviations=["underbid"], budget=0.02, **settings)
    assert (result.verdict, result.best.agent > 0) == ("profitable", True)
