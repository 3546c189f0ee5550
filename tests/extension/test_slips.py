"""Plain slips in a user's code get one clear error, and never a result about something else."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import collab_env
from collab_env import InputError
from collab_env.core.catalog import default_scenario
from collab_env.core.mechanism import compiled
from collab_env.core.registry import make_game
from collab_env.linear import LinearMechanism
from collab_env.policies import Policy
from collab_env.recommender import Mediator
from tests.payoffs.known_games import Volunteer


def fine(self, round, memory):
    return np.ones(round.reports.shape[:2])


@pytest.mark.parametrize(
    ("base", "members", "cause"),
    [
        (LinearMechanism, {"penalty": fine}, "Mine.penalty looks like a hook"),
        (LinearMechanism, {"penalties": fine, "close": fine}, "Mine.close looks like a hook"),
        (Mediator, {"penalties": fine}, "calls only open, bounds, record"),
        (LinearMechanism, {"payment_range": (0, 1)}, "payment_range must be a method"),
        (LinearMechanism, {"payment_range": lambda self, settings: 1}, r"must be \(low, high\), not 1"),
        (LinearMechanism, {"max_rounds": 3}, "max_rounds must be a method"),
        (LinearMechanism, {"caveats": "One sentence."}, "tuple of sentences"),
        (LinearMechanism, {"trigger": "pool"}, "Did you mean 'pooled'"),
    ],
)
def test_a_slip_in_a_mechanism_is_named(base, members, cause):
    scenario = "linear-small" if base is LinearMechanism else "recommender-separated"
    with pytest.raises(InputError, match=cause):
        collab_env.simulate(scenario, type("Mine", (base,), members), episodes=1, horizon=8)


METHODS = {
    "linear-small": "penalties share prescribe closes memory payment_range max_rounds radius_scale_for c1_for",
    "recommender-separated": "open bounds record memory payment_range",
    default_scenario("federated"): "take penalties send schedule memory payment_range",
    Volunteer: "penalties memory payment_range",
}


@pytest.mark.parametrize(("scenario", "names"), METHODS.items())
def test_every_method_with_the_wrong_arguments_is_given_the_right_ones(scenario, names):
    base = make_game(scenario).mechanism_class
    for name in names.split():
        right = rf"{name}\(self, \w+, memory\)" if name in base.hooks else rf"{name}\(self, settings\)"
        slips = [lambda: 0, lambda self: 0, lambda self, a, b, c: 0, 3, compiled(lambda self, view, memory: 0)]
        for slip in slips + [lambda self, view: 0, lambda self, memory, view: 0] * (name in base.hooks):
            is_compilable = isinstance(slip, compiled) and getattr(base, name) is None
            with pytest.raises(InputError, match=rf"{name}\(view, memory\), with no self" if is_compilable else right):
                make_game(scenario, type("Mine", (base,), {name: slip}))


@pytest.mark.parametrize(
    "hook", [lambda *given: 0, lambda self, r, m, scale=1: 0, staticmethod(lambda round, memory: 0), partial(fine, 0)]
)
def test_a_hook_may_be_written_in_any_way_that_can_be_called(hook):
    assert make_game("linear-small", type("Mine", (LinearMechanism,), {"penalties": hook})).payment_range[1] > 0


@pytest.mark.parametrize(
    ("policy", "right"),
    [
        (type("Mine", (Policy,), {"act": lambda self, observations: {}}), r"act\(self, observations, memory\)"),
        (type("Mine", (Policy,), {"memory": lambda self: {}}), r"memory\(self, settings\)"),
        (fine, r"fine\(observation\)"),
    ],
)
def test_so_is_a_policy_with_the_wrong_arguments(policy, right):
    with pytest.raises(InputError, match=right):
        collab_env.simulate(Volunteer, policies=policy, episodes=1)


def test_a_file_suggests_only_objects_of_the_kind_wanted(write):
    write(
        "mine.py",
        """
        from collab_env.linear import LinearMechanism
        from collab_env.policies import Policy

        class Fine(LinearMechanism): ...
        class Liar(Policy): ...
        plain = LinearMechanism()
        """,
    )
    for arguments, hint in [
        ({"mechanism": "mine.py"}, "as in mine.py:Fine or mine.py:plain.$"),
        ({"mechanism": "mine.py:Fien"}, "It defines: Fine, plain.$"),
        ({"policies": "mine.py"}, "as in mine.py:Liar.$"),
        ({"scenario": "mine.py"}, "defines no game"),
        ({"scenario": "recommender-separated", "mechanism": "mine.py"}, "no mechanism for the recommender game"),
    ]:
        with pytest.raises(InputError, match=hint):
            collab_env.simulate(**arguments)


def test_a_helper_is_not_taken_for_a_misnamed_hook():
    def penalties(self, round, memory):
        return self.penalty(round, memory) + self.tally(round, memory)

    mechanism = type("Mine", (LinearMechanism,), {"penalties": penalties, "penalty": fine, "tally": fine})
    assert make_game("linear-small", mechanism).payment_range == (-256, 256)


def test_a_policy_for_the_other_game_is_told_what_it_can_observe():
    class Linear(Policy):
        def act(self, observations, memory):
            return {"arm": observations["arms"]}

    with pytest.raises(KeyError, match=r"no 'arms', only: .*counts"):
        collab_env.simulate("recommender-separated", policies=Linear, episodes=1, horizon=2)


def test_a_reader_that_closes_the_pipe_causes_no_traceback():
    command = [sys.executable, "-c", "import sys; from collab_env.cli import main; sys.exit(main())"]
    arguments = ["run", "--episodes", "1", "--set", "horizon=2", "--jobs", "1", "--json"]
    with subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        child.stdout.close()
        assert "BrokenPipe" not in child.stderr.read()
    assert child.returncode == 141
