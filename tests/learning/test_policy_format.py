"""Policies saved in any released format must open, and play as they did, in every later release."""

from pathlib import Path

import pytest

import collab_env


@pytest.mark.parametrize(("name", "regret"), [("ppo", 3.7943), ("cma", 2.7345)])
def test_a_frozen_policy_plays_as_it_did(name, regret):
    folder = Path(__file__).parent / "format_1" / name
    result = collab_env.simulate("linear-small", policies={0: folder}, episodes=200, jobs=1)
    assert result.policies[0].regret == pytest.approx(regret, abs=0.01)


@pytest.mark.parametrize(
    ("name", "scenario", "mechanism", "horizon", "utility"),
    [
        ("linear", "linear-small", "monpen-calibrated", 256, 33.3314),
        ("recommender", "recommender-separated", "cfucb", 60, -2.2071),
        ("federated", "federated-small", "critical-price", 64, 3.2836),
    ],
)
def test_a_frozen_rule_plays_as_it_did(name, scenario, mechanism, horizon, utility):
    folder = Path(__file__).parent / "format_2" / name
    result = collab_env.simulate(scenario, mechanism, policies={0: folder}, episodes=200, horizon=horizon, jobs=1)
    assert result.policies[0].utility == pytest.approx(utility, abs=0.01)
