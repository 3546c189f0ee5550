"""The discreet mediator against a plain transcription of its rule, and against liars."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from collab_env.core.registry import make_game
from collab_env.errors import InputError
from collab_env.learning.players import make_profile
from collab_env.recommender.mechanisms.discreet import Discreet
from measurements import robust as recipe
from measurements.discreet import Shirker
from tests.recommender.mediation import DEGENERATE, LIARS, arrivals, degenerate_bounds, regrets
from tests.support import examples, played


class Transcription:
    """The rule in docs/findings/discreet.md, with a regression for each agent left out."""

    def __init__(self, features, n_arms, noise_var, rule):
        self.scales = 1 / np.maximum(np.linalg.norm(features, axis=1), 1)
        self.tastes, self.sigma, self.rule = features * self.scales[:, None], np.sqrt(noise_var), rule
        self.counts, self.sums, self.votes = np.zeros((3, len(features), n_arms))

    @property
    def means(self):
        return self.sums / np.maximum(self.counts, 1)

    def left_out(self, weights):
        predictions, variances = np.zeros((2, *weights.shape))
        for agent, arm in np.ndindex(weights.shape):
            others = weights[:, arm] * (np.arange(len(weights)) != agent)
            design = self.sigma**2 * np.eye(self.tastes.shape[1]) + self.tastes.T * others @ self.tastes
            solved = np.linalg.solve(design, self.tastes[agent])
            predictions[agent, arm] = solved @ self.tastes.T @ (others * self.means[:, arm])
            variances[agent, arm] = solved @ self.tastes[agent]
        return predictions, variances

    def refit(self):
        predictions, q = self.left_out(self.votes)
        r, n, tried = self.means - predictions, np.maximum(self.counts, 1), self.counts > 0
        z = abs(r) / (self.sigma * np.sqrt(1 / n + q))
        credit = np.where(tried, np.maximum(z / self.rule.surprise, 1) ** -4, 1)
        trust = credit.min(axis=1, keepdims=True)
        pull = self.rule.pull * self.sigma * np.where(r > 0, self.rule.optimism, 1)
        self.votes = tried * trust / np.maximum(1 / n, abs(r) / pull - q)
        self.predictions, self.variances = self.left_out(self.counts * credit**2 * trust)

    def scores(self, agent, number):
        n, prediction = self.counts[agent], self.predictions[agent]
        conflict = ((self.means[agent] - prediction) / (self.rule.surprise * self.sigma)) ** 2 - 1 / np.maximum(n, 1)
        q = np.maximum(self.variances[agent], (n > 0) * conflict)
        age = (number - 1) / self.rule.fade
        width = self.rule.width * (1 / (1 + age) + np.sqrt(1 + np.log(1 + age / 50)))
        return (prediction + q * self.sums[agent]) / (1 + q * n) + width * self.sigma * np.sqrt(q / (1 + q * n))


@examples(12)
@given(
    LIARS,
    st.sampled_from([Discreet(), Discreet(width=3, fade=0.1, pull=0.1, optimism=10, surprise=1)]),
    st.integers(1, 4),
    st.sampled_from([0, 0.2]),
    st.integers(0, 1000),
)
def test_recommendations_follow_the_rule(liar, mediator, dim, report_noise_var, seed):
    settings = {"n_agents": 8, "n_arms": 3, "dim": dim, "horizon": 20, "report_noise_var": report_noise_var}
    rule, refit_at, newcomers = None, 0, 0
    for time, arrival in enumerate(arrivals(mediator, {0: liar, 1: liar}, seed, **settings)):
        rule = rule or Transcription(arrival.features, 3, 0.1 + report_noise_var, mediator)
        if time >= refit_at:
            rule.refit()
            refit_at = time + max(2, time // 16)
        arm = arrival.bounds.argmax()
        np.testing.assert_allclose(np.delete(arrival.bounds, arm), arrival.bounds[arm] - 0.1)
        if arrival.number == 1:
            assert arm == newcomers % 3
            newcomers += 1
        else:
            scores = rule.scores(arrival.agent, arrival.number)
            assert scores[arm] > scores.max() - 1e-6
        if arrival.arm == arm:
            rule.counts[arrival.agent, arm] += 1
            rule.sums[arrival.agent, arm] += rule.scales[arrival.agent] * arrival.reward


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"width_scale": 0},
        {"width_scale": 0, "noise_var": 0, "report_noise_var": 4},
        {"agent_features": [[30, 1], [20, -2]], "arm_features": [[-50, 1], [-40, 3], [-45, 0]]},
    ],
)
def test_an_honest_agent_always_pulls_the_arm_recommended(settings):
    sizes = {} if "agent_features" in settings else {"n_agents": 6, "n_arms": 4}
    assert all(item.arm == item.bounds.argmax() for item in arrivals("discreet", horizon=40, **sizes, **settings))


@pytest.mark.parametrize("case", DEGENERATE)
def test_bounds_stay_finite(case):
    assert np.isfinite(degenerate_bounds("discreet", case)).all()


def test_honest_regret_is_well_below_robusts():
    assert regrets("discreet", 4, horizon=400).mean() < 0.75 * regrets("robust", 4, horizon=400).mean()


def test_ten_false_fans_do_far_less_harm_than_under_robust():
    attack = recipe.ATTACKS["fan-says-0"]

    def others_regret(mediator):
        return recipe.regrets(make_game("recommender-paper", mediator), 4, attack, 10)[:, 10:].mean()

    assert others_regret("discreet") < 4 < others_regret("robust") / 2


def test_doubting_bad_news_more_is_what_stops_obedient_liars():
    attack = recipe.OBEDIENT_ATTACKS["fans-of-0-say-1"]
    even, optimistic = (
        recipe.regrets(make_game("recommender-paper", Discreet(optimism=optimism)), 8, attack, 10)[:, 10:].mean()
        for optimism in (1, 3)
    )
    assert even > 1.3 * optimistic


def test_the_shirker_claims_to_obey_but_does_not():
    game = make_game("recommender-paper", "discreet", n_agents=10, n_arms=6, horizon=60)
    engine = played(game, make_profile(game, {0: Shirker(0.5, 2)}), 0, range(4))
    assert np.array_equal(engine.memory["counts"], engine.state["report_counts"])
    assert (engine.state["counts"][:, 0] != engine.state["report_counts"][:, 0]).any(axis=1).all()


@pytest.mark.parametrize("bad", [{"width": 0}, {"pull": float("nan")}, {"optimism": "2"}, {"fade": float("inf")}])
def test_bad_parameters_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Discreet(**bad)
