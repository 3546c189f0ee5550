"""The moves that rest on what an agent remembers, checked against what the principal holds."""

import numpy as np
import pytest
from scipy.linalg import sqrtm

import collab_env
from benchmarks.loopholes import tuning
from collab_env.execution.episodes import Episodes
from collab_env.federated import FederatedMechanism
from collab_env.learning.plan.rulebook import RulePolicy
from collab_env.learning.plan.rules import Condition, Term, Vocabulary


class Watching(FederatedMechanism):
    """Takes everyone, except for agent 0 in the third round."""

    rounds = []  # noqa: RUF012

    def memory(self, settings):
        return {"count": 0.0}

    def take(self, offers, memory):
        memory.count += 1
        return (memory.count != 3)[:, None] | (np.arange(offers.bids.shape[1]) > 0)

    def penalties(self, round, memory):
        self.rounds.append({name: np.array(getattr(round, name)[0]) for name in SEEN})
        return np.zeros(round.taken.shape)


SEEN = "pooled_design", "pooled_results", "taken_designs", "results"


def rounds_under(*rule, dim=3):
    """What the principal saw in each round of one episode, with agent 0 following the rule."""
    game = collab_env.make_game("federated-small", Watching, horizon=64, dim=dim, n_agents=3)
    Watching.rounds.clear()
    Episodes(game, [RulePolicy(Vocabulary(game), rule), game.honest, game.honest], 4, range(1), [[0]]).play()
    assert len(Watching.rounds) == 6
    return Watching.rounds


def test_results_can_confirm_the_pool_and_surprise_it_only_at_right_angles():
    sizes = []
    for round in rounds_under(Term("overstate", 2.0), Term("confirm"), Term("across_pool", 5.0)):
        pooled = np.linalg.solve(round["pooled_design"], round["pooled_results"])
        surprise = round["results"][0] - round["taken_designs"][0] @ pooled
        assert surprise @ pooled == pytest.approx(0, abs=1e-8)
        sizes.append(np.linalg.norm(surprise))
    assert [size > 1 for size in sizes] == [True, True, False, True, True, True]


def test_results_can_conform_to_the_others_data():
    design, results = np.eye(3), np.zeros(3)
    for round in rounds_under(Term("padding", 2.0), Term("conform")):
        assert round["results"][0] == pytest.approx(round["taken_designs"][0] @ np.linalg.solve(design, results))
        design, results = design + round["taken_designs"][1:].sum(axis=0), results + round["results"][1:].sum(axis=0)


def test_a_claim_grows_from_the_last_one_that_was_taken():
    rounds = rounds_under(Term("reclaim"), Term("exceed", 0.5))
    amounts = [np.trace(round["taken_designs"][0]) / 3 for round in rounds]
    assert amounts == pytest.approx([1.5, 1.5**2, 0, 1.5**3, 1.5**4, 1.5**5])


def test_or_from_the_last_one_offered():
    amounts = [np.trace(round["taken_designs"][0]) for round in rounds_under(Term("no_data"), Term("outdo", 2.0))]
    assert np.divide(amounts, amounts[0]) == pytest.approx([1, 2, 0, 8, 16, 32])


def test_lies_that_take_the_components_in_turn_are_orthogonal_in_standard_errors():
    lies = []
    for round in rounds_under(Term("padding", 1.0), Term("no_rewards"), Term("in_turn", 2.0))[3:]:
        lies.append(np.linalg.solve(sqrtm(round["taken_designs"][0]), round["results"][0]))
    assert np.array(lies) / np.linalg.norm(lies, axis=1, keepdims=True) == pytest.approx(np.eye(3)[[1, 2, 0]])


def test_a_lie_can_follow_the_last_move_of_the_others_estimate():
    design, results, estimates = np.eye(3), np.zeros(3), [np.zeros(3), np.zeros(3)]
    for number, round in enumerate(rounds_under(Term("no_rewards"), Term("trend", 2.0))):
        lie, move = round["results"][0], estimates[-1] - estimates[-2]
        assert np.cross(lie, move) == pytest.approx(0, abs=1e-8)
        assert (lie @ move > 1e-6) == (number not in (0, 2))
        design, results = design + round["taken_designs"][1:].sum(axis=0), results + round["results"][1:].sum(axis=0)
        estimates.append(np.linalg.solve(design, results))


def test_results_can_repeat():
    later = Condition("report", low=2)
    results = [
        round["results"][0] for round in rounds_under(Term("unchanged", 1.0, (later,))) if round["results"][0].any()
    ]
    assert np.array(results) == pytest.approx(np.tile(results[0], (5, 1)))


def test_a_line_has_no_direction_at_right_angles():
    lying, honest = (
        [round["results"][0, 0] for round in rounds_under(Term("across_pool", size), dim=1)] for size in (5.0, 0.0)
    )
    assert lying == honest


class LiftsThePrior(FederatedMechanism):
    """Legal, as each agent's own data keep its V positive definite by then."""

    def send(self, round, memory):
        designs = -np.eye(3) * (round.index == 4)[:, None, None, None] + 0 * round.taken_designs
        return designs, 0 * round.results


def test_the_moves_survive_a_mechanism_that_takes_the_prior_away():
    game = collab_env.make_game("federated-small", LiftsThePrior, horizon=64, dim=3, n_agents=3, breadth=1)
    policy = RulePolicy(Vocabulary(game), (Term("withhold", 1.0), Term("conform"), Term("confirm")))
    assert np.isfinite(Episodes(game, [policy, game.honest, game.honest], 4, range(3), [[0]]).play().utility).all()


def test_plan_finds_a_lie_in_the_direction_that_is_not_checked():
    flaw = next(each for each in tuning.LOOPHOLES if each.name == "Gazette")
    options = {"search": "plan", "budget": 0.15, "episodes": 100, "jobs": 1, **flaw.settings}
    assert collab_env.train(flaw.scenario, flaw.mechanism, **options).best.gain > 0.8 * flaw.best_known.mean
