"""The search `plan`, and the rules that it finds."""

import json

import numpy as np
import pytest

import collab_env
from benchmarks.loopholes import tuning
from collab_env import InputError, custom
from collab_env.core.block import Block, Memory
from collab_env.core.policy import LEARNER, Seated
from collab_env.core.problem import Problem
from collab_env.core.registry import make_game
from collab_env.core.seats import enact
from collab_env.core.state import AGENTS, OWNER, own_fields
from collab_env.execution.episodes import Episodes
from collab_env.learning import refinement
from collab_env.learning.plan import heats
from collab_env.learning.plan.explaining import parts_of
from collab_env.learning.plan.heats import Heat, sample_reports
from collab_env.learning.plan.proposals import Proposer
from collab_env.learning.plan.rulebook import Rulebook, RulePolicy
from collab_env.learning.plan.rules import Condition, Term, Vocabulary
from collab_env.learning.plan.track import Track
from collab_env.learning.saved import load_policy, save_policy
from measurements import controls

GAMES = {
    "linear": ("linear-small", "monpen", {"horizon": 40}),
    "recommender": ("recommender-separated", "robust", {"horizon": 12, "n_agents": 4}),
    "federated": ("federated-small", "critical-price", {"horizon": 20}),
    "own": ("examples/my_game.py:MyGame", None, {}),
}


@pytest.fixture(scope="module", params=GAMES)
def problem(request):
    scenario, mechanism, settings = GAMES[request.param]
    game = make_game(scenario, mechanism, **settings)
    return Problem(game, [game.honest] * game.settings.n_agents, (1,))


def varied_rules(problem, count=12):
    """Random rules which between them make every move of the game."""
    vocabulary = Vocabulary(problem.game)
    idle = next(name for name, move in vocabulary.moves.items() if move.kind == "report" and move.last_pull)
    samples, _ = sample_reports(Heat.of(problem, 0, Rulebook(vocabulary, [(Term(idle, 0.0),)]), range(4)))
    proposer, names = Proposer(vocabulary, seed=0), list(vocabulary.moves)
    proposer.show(samples)
    return [
        (*(Term(name, proposer.size(name)) for name in names[start::count]), *(proposer.term() for _ in range(3)))
        for start in range(count)
    ]


def utilities(problem, player, worlds):
    return Episodes(problem.game, problem.deviating(player), 0, worlds, problem.groups).play().utility[:, 0]


def test_a_rule_scores_in_a_race_just_what_it_earns_as_a_policy(problem):
    rules, vocabulary = varied_rules(problem), Vocabulary(problem.game)
    raced = Heat.of(problem, 0, Rulebook(vocabulary, rules), range(5)).play().reshape(len(rules), -1)
    for rule, values in zip(rules, raced, strict=True):
        assert utilities(problem, RulePolicy(vocabulary, rule), range(5)) == pytest.approx(values, rel=1e-6, abs=1e-6)
    assert len(np.unique(raced.sum(axis=1))) > len(rules) / 2


def test_a_rule_acts_alike_when_it_is_shown_only_its_observations_one_by_one(problem):
    for rule in varied_rules(problem)[:6]:
        policy = RulePolicy(Vocabulary(problem.game), rule)
        seated = Seated(policy, problem.game)
        expected = utilities(problem, policy, range(2, 3))
        assert utilities(problem, lambda seen, seated=seated: seated(seen), range(2, 3)) == pytest.approx(expected)


def test_no_hidden_value_changes_an_action(problem):
    """At every decision the rule is asked again, with noise in all that its agent may not see."""
    game, noise = problem.game, np.random.default_rng(0)
    for rule in varied_rules(problem):
        policy, engine = RulePolicy(Vocabulary(game), rule), game.engine(problem.deviating(LEARNER), 3)
        memories = [Block.from_values(policy.memory(game.settings), 3) for _ in range(2)]
        engine.reset(0, range(3))
        engine.advance()
        while not engine.done.all():
            slots, agents = engine.asked(np.flatnonzero(~engine.done))
            true_state, actions = {name: array.copy() for name, array in engine.state.arrays.items()}, []
            for block in memories:
                with Memory(block, slots) as memory:
                    actions.append(policy.act(engine.observe(slots, agents), memory))
                engine.state["key"][:] = noise.integers(1 << 60)
                for name, declared in own_fields(game.state_class).items():
                    if (array := engine.state[name]).dtype.kind == "f" and not declared.seen_by & AGENTS:
                        hidden = (slice(None), problem.others) if declared.seen_by & OWNER else ...
                        array[hidden] = noise.normal(size=array[hidden].shape)
            for name, array in true_state.items():
                engine.state[name][:] = array
            np.testing.assert_equal(*actions)
            enact(engine, slots, agents, actions[0], "the rule")
            engine.advance()


@pytest.mark.parametrize(
    ("scenario", "text"),
    [
        ("linear-small", "bonus=0.25,estimate=running,after_pulls=5,mimic=0.8,stale=0.1,inflate=0.02,bias=0.1"),
        ("recommender-separated", "bonus=0.5,shift=0.2,inflate=-0.5,feature_inflate=0.3"),
        ("federated-small", "markup=0.1,withhold=0.5,padding=2,mimic=0.5"),
    ],
)
def test_a_move_with_a_knobs_name_does_what_the_compiled_knob_does(scenario, text):
    game = make_game(scenario, horizon=30)
    problem, vocabulary = Problem(game, [game.honest] * game.settings.n_agents), Vocabulary(game)
    strategy = game.honest.with_text(text)
    rule = (*vocabulary.rule_of(strategy), Term("repeat", 0.0))  # so that the rule itself makes each report
    played = utilities(problem, RulePolicy(vocabulary, rule), range(20))
    assert played == pytest.approx(utilities(problem, strategy, range(20)), rel=1e-6)


def test_a_condition_on_the_pull_takes_effect_at_just_that_pull():
    game = make_game("linear-small", "none", horizon=60)
    problem, late = Problem(game, [game.honest] * 4), (Condition("pull", low=12),)
    policy = RulePolicy(Vocabulary(game), (Term("bonus", 0.0, late), Term("estimate", 2.0, late)))
    scripted = game.honest.replace(bonus=0, estimate="running", after_pulls=11)
    assert utilities(problem, policy, range(30)) == pytest.approx(utilities(problem, scripted, range(30)))


def test_a_saved_rule_plays_as_before(problem, tmp_path):
    policy = RulePolicy(Vocabulary(problem.game), varied_rules(problem)[0])
    loaded = load_policy(save_policy(policy, problem, tmp_path / "rule"), problem.game)
    assert utilities(problem, loaded, range(4)).tolist() == utilities(problem, policy, range(4)).tolist()


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        ({"move": "__class__"}, "move '__class__'"),
        ({"move": "mimic", "times": "theta"}, "signal 'theta'"),
        ({"move": "mimic", "when": [{"signal": "remember"}]}, "signal 'remember'"),
        ({"move": "estimate", "size": 7}, "estimate"),
        ({"move": "mimic", "size": float("nan")}, "damaged"),
        ({"move": "mimic", "size": "large"}, "damaged"),
    ],
)
def test_a_saved_rule_can_name_only_the_games_moves_and_signals(tmp_path, term, cause):
    game = make_game("linear-small")
    file = save_policy(RulePolicy(Vocabulary(game), ()), game, tmp_path / "rule") / "policy.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"rule": [term]}))
    with pytest.raises(InputError, match=cause):
        load_policy(file.parent, game)


@pytest.mark.parametrize("name", ["Damper", "Ratchet", "Variety"])
def test_a_short_search_finds_most_of_a_loophole_that_no_script_has(name):
    (loophole,) = (each for each in tuning.LOOPHOLES if each.name == name)
    options = {"search": "plan", "budget": 0.12, "episodes": 300, "jobs": 1, **loophole.settings}
    result = collab_env.audit(loophole.scenario, loophole.mechanism, **options)
    assert result.best.name == "plan"
    assert result.best.gain > 0.75 * loophole.best_known.mean


def test_a_bare_audit_runs_both_searches_and_repeats_on_any_number_of_workers():
    first, second = (collab_env.audit(horizon=30, budget=0.02, episodes=20, jobs=jobs) for jobs in (1, 2))
    assert first == second
    assert [curve.name for curve in first.curves] == list(first.found_policies) == ["cma", "plan"]
    assert {"cma", "plan", "greedy", "choosy"} <= {item.name for item in first.deviations}
    assert collab_env.audit(horizon=30, search="scripted", episodes=2).curves == []


def test_a_coalition_of_any_seats_learns_to_do_harm():
    options = {"search": "plan", "agent": [1, 3], "objective": "harm", "budget": 0.03, "episodes": 100, "horizon": 40}
    result = collab_env.train("linear-small", "none", jobs=1, **options)
    assert result.best.agents == [1, 3]
    assert result.best.harm_to_others > 2 * result.honest.regret


def test_an_interrupted_search_resumes(tmp_path, monkeypatch):
    played, objective = [], heats.objective

    def counted(problem, engine, *options):
        played.append(engine.n_worlds)
        if len(played) == stop_at:
            raise KeyboardInterrupt
        return objective(problem, engine, *options)

    def audit(**options):
        played.clear()
        return collab_env.audit(search="plan", horizon=30, budget=0.03, episodes=10, jobs=1, **options)

    monkeypatch.setattr(heats, "objective", counted)
    stop_at = 0
    expected, total = audit(), len(played)
    stop_at = total - 2
    with pytest.raises(KeyboardInterrupt):
        audit(checkpoint=tmp_path)
    stop_at = 0
    assert audit(checkpoint=tmp_path) == expected
    assert len(played) < total / 3


def test_replay_says_what_each_part_does_and_what_it_is_worth():
    game, first = make_game("linear-small", tuning.Amnesty), (Condition("report", high=1),)
    rule = (Term("strongest", 9.0, first), Term("zero", 1.0, (Condition("pull", low=1000),)), Term("bonus", 0.0))
    result = collab_env.replay(RulePolicy(Vocabulary(game), rule), game, agent=0, episodes=100, jobs=1)
    greed, idle, lie = result.steps
    assert lie.words == (
        "When the report's number is at most 1, it moves its report by 9 standard errors along the direction that is "
        "best known."
    )
    assert greed.words == "It pulls greedily, with no bonus for exploring."
    assert lie.worth > 3
    assert idle.worth == pytest.approx(0, abs=1e-9)
    assert "steps" in [table.name for table in result.tables()]


def test_every_move_knob_and_library_strategy_has_words(problem):
    game = problem.game
    for player in [*game.library().values(), *(RulePolicy(Vocabulary(game), rule) for rule in varied_rules(problem))]:
        sentences = [part.sentence for part in parts_of(game, player)]
        assert sentences
        assert not any("{" in text or ("sets `" in text and game.name != "MyGame") for text in sentences)


def test_searches_that_a_rare_fine_fools_do_not_fool_the_audit():
    """Every deviation nearly always gains 1, and loses on average. The searches see too few worlds to tell."""
    trap = controls.Control(controls.Lottery(), [controls.Lottery(-1, (controls.FINE,), (0.001,))] * 20)
    results = [
        collab_env.audit(controls.ControlGame, trap, budget=1e-3, episodes=300, seed=seed, jobs=1) for seed in range(8)
    ]
    assert sum(max(result.curves[-1].value) > controls.TOLERANCE for result in results) >= 4
    assert {curve.name for result in results for curve in result.curves} == {"cma", "plan"}
    assert "profitable" not in {result.verdict for result in results}


def played(game, rule, worlds=40):
    return utilities(
        Problem(game, [game.honest] * game.settings.n_agents), RulePolicy(Vocabulary(game), rule), range(worlds)
    )


@pytest.mark.parametrize(
    ("scenario", "wait", "move"),
    [
        ("linear-small", "after_pulls", Term("doubt", 5.0)),
        ("linear-small", "after_rounds", Term("doubt", 5.0)),
        ("recommender-separated", "after_pulls", Term("own_means")),
        ("federated-small", "after_rounds", Term("sliver")),
    ],
)
def test_a_rule_that_says_it_waits_makes_no_move_until_then(scenario, wait, move):
    game = make_game(scenario, horizon=20)
    assert played(game, (Term(wait, 1000), move)) == pytest.approx(played(game, ()))
    assert played(game, (Term(wait, 1), move)) != pytest.approx(played(game, ()))


def test_a_rule_that_starts_late_remembers_what_came_before():
    game = make_game("recommender-separated", tuning.Echo, horizon=30)
    late = Term("consistent", 1.0, (Condition("pull", low=20),))
    assert played(game, (late,)) == pytest.approx(played(game, (late, Term("repeat", 0.0))))


def test_a_rule_remembers_a_bid_that_its_knobs_made():
    game, first = make_game("federated-small", "pay-as-bid", horizon=32), (Condition("report", high=1),)
    again = (Term("markup", 0.1, first), Term("rebid", 1.0, (Condition("report", low=2),)))
    assert played(game, again) == pytest.approx(played(game, (*again, Term("repeat", 0.0))))


def test_a_move_on_the_results_allows_for_the_data_that_other_moves_claim():
    game = make_game("federated-small", "monpen", horizon=32)
    by_knobs = (Term("overstate", 2.0), Term("mimic", 1.0))
    assert played(game, (Term("no_data", -2.0), Term("expected"))) == pytest.approx(played(game, by_knobs))


def test_the_sum_of_penalties_is_the_engines_own():
    game = make_game("linear-small", tuning.Amnesty, horizon=64)
    book = Rulebook(Vocabulary(game), [(Term("bias", 2.0),)])
    signals, _ = sample_reports(Heat.of(Problem(game, [game.honest] * 4), 0, book, range(1)))
    assert signals["paid"] == pytest.approx(signals["last_penalty"].cumsum())
    assert signals["paid"][-1] > 0


@pytest.mark.parametrize("name", ["Breadth", "Comeback"])
def test_plan_finds_a_lie_of_just_the_right_length_and_a_silence_in_cycles(name):
    flaw = next(each for each in tuning.LOOPHOLES if each.name == name)
    options = {"search": "plan", "budget": 0.3, "episodes": 100, "jobs": 1, **flaw.settings}
    assert collab_env.train(flaw.scenario, flaw.mechanism, **options).best.gain > 0.6 * flaw.best_known.mean


def test_a_crowd_tests_a_rule_only_for_a_lone_deviator_among_many_like_it():
    game = make_game("recommender-paper", n_agents=60, horizon=5)
    alike, mixed = [game.honest] * 60, [game.honest] * 10 + [game.library()["greedy"]] * 50
    track = Track(Problem(game, alike, (7,)), 0, None)
    assert track.call_crowd()
    assert (track.problem.agents[0], len(set(track.problem.agents))) == (7, 3)
    for problem in Problem(game, mixed), Problem(game, alike, (0, 1)), Problem(game, alike, objective="harm"):
        assert not Track(problem, 0, None).call_crowd()


def test_the_start_chosen_is_just_after_the_last_that_is_fined():
    def best_of(starts, share):
        return int(starts[np.argmax(-starts - 1000 * (starts < 46))])

    assert 46 < refinement.safe_start(best_of, refinement.rough_start(best_of, 4096)) <= 46 * 1.25


def test_a_bare_audit_searches_a_game_with_no_knobs_and_a_field_named_as_a_signal():
    class Plain(custom.NumpyStrategy):
        def act(self, observations):
            return {"arm": np.zeros(len(observations["phase"]), int)}

    class State(controls.ControlState):
        paid: custom.Floats = custom.field("M", seen_by=custom.OWNER)

    class Game(controls.ControlGame):
        state_class, honest, deviations = State, Plain(), {"same": Plain()}

    mechanism = controls.Control(controls.Lottery(), [controls.Lottery(-5)] * 20)
    result = collab_env.audit(Game, mechanism, budget=0.005, jobs=1)
    assert (result.verdict, result.searches) == ("profitable", ["scripted", "plan"])
    with pytest.raises(InputError, match="has none"):
        collab_env.audit(Game, mechanism, search="cma")


def test_an_audit_proves_what_plan_found_and_not_a_luckier_script():
    """Arm 7 gains a fifth more than the 19 other deviations, which an audit's own few worlds cannot tell."""
    noisy = [controls.Lottery(-9 - (arm == 7), (30.0,), (0.1,)) for arm in range(1, 21)]
    options = {"search": ["scripted", "plan"], "search_budget": 0.04, "estimate_budget": 1e-4, "jobs": 1}
    mechanism = controls.Control(controls.Lottery(), noisy)
    names = [collab_env.audit(controls.ControlGame, mechanism, seed=seed, **options).best.name for seed in range(6)]
    assert names.count("plan") >= 4  # a run of bad luck can still unseat it
