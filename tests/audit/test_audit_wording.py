"""What an audit says must be true in the corners too."""

import pytest

import collab_env
from collab_env.policies import Policy
from collab_env.recommender import Mediator
from collab_env.stats.estimate import Estimate
from collab_env.studies.audit.notes import _payments
from collab_env.studies.audit.wording import names
from tests.payoffs.known_games import Volunteer


def test_a_verdict_about_another_profile_says_so():
    headline = collab_env.audit(mechanism="none", policies="random", deviations="greedy", episodes=100).headline()
    assert headline.startswith("Profitable: on linear-small under none with random in place of honest play")
    assert "honest regret" not in headline


@pytest.mark.parametrize(
    ("estimate", "words"),
    [(-0.01, "gains at least 1 (with 95%"), (0.5, "gains at least 1 (with"), (2, "gains 2 (at least 1, with")],
)
def test_a_rough_estimate_does_not_contradict_the_proof(estimate, words):
    result = collab_env.audit(mechanism="none", policies="random", deviations="greedy", episodes=100)
    rough = result.estimate.model_copy(update={"gain": estimate, "low": -3, "high": 3})
    proven = result.best.model_copy(update={"low": 1})
    changes = {"estimate": rough, "best": proven, "deviations": [proven], "tolerance": 0.1}
    assert f"agent_0 {words}" in result.model_copy(update=changes).headline()


def test_a_clear_loss_under_a_vast_cap_is_not_called_near_the_tolerance():
    result = collab_env.audit(deviations="random", episodes=5, penalty_cap=1e20)
    assert result.best.gain < -100
    assert "what one episode could cost" in result.headline()


def test_caveats_and_a_cap_of_zero_are_stated_though_nothing_is_paid():
    class Careful(Mediator):
        caveats = ("It assumes equal rates.",)

    assert collab_env.simulate("recommender-separated", Careful, episodes=1, horizon=2).notes == [*Careful.caveats]
    assert "Each penalty is capped at 0." in collab_env.simulate(penalty_cap=0, episodes=1).notes


def test_a_policy_that_cannot_fill_every_seat_still_gets_its_verdict():
    class Solitary(Policy):
        def act(self, observations, memory):
            assert len(observations["phase"]) <= 100
            return {"arm": observations["prescribed_arm"]}

    result = collab_env.audit(mechanism="none", deviations=Solitary, episodes=100, horizon=8)
    assert (result.split, result.estimate.gain) == (None, 0)
    assert "could not be played: AssertionError" in result.notes[-1]


def test_many_agents_are_named_briefly():
    assert names([0, 1, 2, 3, 4, 7, 8]) == "agent_0 to agent_4, agent_7 and agent_8"
    assert names(range(0, 200, 2)).endswith("agent_14 and 92 more")


@pytest.mark.parametrize(
    ("paid", "words"),
    [
        ((0.02, -0.05, 0.09), "cannot be told from zero. It averaged 0.02 in all, per episode, and the true mean is b"),
        ((5, None, None), "cannot be told from zero. It averaged 5 in all, per episode, and the true mean has no"),
        ((2, 1, 4), "pays the agents 2 in all, per episode. The true mean is between 1 and 4, with 95% confidence."),
        ((-2, -4, -1), "collects 2 in all, per episode. The true mean is between 1 and 4,"),
        ((0, 0, 0), "pays nothing on balance"),
    ],
)
def test_a_payment_is_stated_only_as_firmly_as_its_interval_allows(paid, words):
    estimate = Estimate(**dict(zip(("mean", "low", "high"), paid, strict=True)))
    result = collab_env.audit(Volunteer, search="scripted", episodes=4, jobs=1)
    (note,) = _payments(result.model_copy(update={"principal_pays": estimate}))
    assert words in note


def test_joining_says_who_the_loner_is():
    class Apart(Volunteer):
        def without_sharing(self):
            return self.variant(n_agents=1, effort=0.9)

    notes = " ".join(collab_env.audit(Apart, search="scripted", episodes=200, jobs=1).notes)
    assert "Joining is worth it, compared with the same honest learner on its own" in notes
    assert "a gain of 0.7, and the true mean gain is between" in notes
    assert "the principal pays nothing on balance" in notes
