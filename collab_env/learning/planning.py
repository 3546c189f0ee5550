"""The search `plan`: breed rules, and race them in the simulator on common worlds.

Two rules in one world meet the same arms, noise and peers, and their regret is reckoned from the true means. So a few
worlds tell what another report would have cost, with the later rounds and the mechanism's memory included.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from collab_env.core.policy import Player, Strategy
from collab_env.core.problem import Problem
from collab_env.execution.runner import Runner
from collab_env.learning.proposals import Proposer, merged, simpler
from collab_env.learning.refinement import OPENING, risks_fines, rough_start, safe_start
from collab_env.learning.rules import Rule
from collab_env.learning.track import FEWEST_WORLDS, Track

GENERATIONS, FEWEST_EPISODES = 13, 400  # after the first, and in each
STARTS, FIRST, FINAL = (
    0.03,
    0.2,
    0.22,
)  # shares of the work: for the given strategies, generation one, and the last race
TIMING = 0.35  # the share for choosing when to start deviating, where episodes are too dear to show rare fines
MOST_STEPS = 40  # of the evolution strategy, in each direction
STAGES, SHRINK = 4, 5  # each stage of a race keeps a fifth of the rules, and plays five times the worlds
EPISODES_PER_START = 16
LINES = 4  # of descent that are kept at first. Fewer are kept as the work goes on
SUCCESSION = 1.5  # standard errors by which a finalist must lead, since finalists have been lucky
PARSIMONY = 0.004  # the share of the gain that a term must add
CLEAR, MOST_CARE = 0.6, 4.0  # a gain under CLEAR standard deviations of an episode gets more worlds, up to this factor
# With fewer episodes than these, a race's first stage plays only an opening, of at least so many pulls.
AMPLE_EPISODES, SHORTEST_OPENING = 60_000, 64
DEAR_EVERY = 3  # generations. One rule that must be asked at every pull slows its whole batch
MOST_CHAMPIONS, DELAYS = 12, 10  # in the last race
SAMPLED_BEFORE = (1, 5)  # generations
HONEST: Rule = ()


@dataclass(frozen=True)
class Entrant:
    rule: Rule
    line: frozenset[str] = frozenset()  # the moves of the lie that it descends from


class Planner:
    """Each generation races many new rules against the leaders: all in a few worlds, and the best of them in more."""

    def __init__(self, problem: Problem, seed: int, runner: Runner) -> None:
        self.track = Track(problem, seed, runner)
        self.vocabulary, self.cost = self.track.vocabulary, self.track.usual_cost
        self._proposer = Proposer(self.vocabulary, seed)
        self._leaders = [Entrant(HONEST)]
        self._leads: dict[Rule, np.ndarray] = {}  # over the best leader, in each world that a rule has raced in
        self._gains = np.zeros(0)  # of each generation's best over honest play, in its last worlds
        self._champions: list[Entrant] = []  # the best after each generation
        self._last_worlds = 0
        self._depth = 1.0  # the share of an episode that the first stage of a race may stop at

    @property
    def best(self) -> Rule:
        return self._leaders[0].rule

    def improve(self, episodes: float, starts: Sequence[Strategy], most: float = 0) -> Iterator[tuple[float, Player]]:
        """Spend about so many episodes, or up to `most` where gains are faint, starting from some strategies.

        After each generation, give the share of the work done and the best player.
        """
        proposer, horizon, seconds = self._proposer, self.vocabulary.game.settings.horizon, episodes * self.cost
        signals, proposer.lengths = self.track.sample([HONEST])
        proposer.show(signals | {"pull": np.arange(1.0, horizon + 1)})
        if not self.vocabulary.game.has_rounds:  # rounds, which are dear, crowd into an episode's opening
            self._depth = min(max(episodes / AMPLE_EPISODES, SHORTEST_OPENING / horizon, 1 / SHRINK**2), 1)
        starts = starts[:: -math.ceil(len(starts) * EPISODES_PER_START / episodes)]  # the last is always among them
        pulls = (rule for rule in proposer.ways_to_pull() if self.track.cost(rule) <= self.cost)  # or all would slow
        plain = [Entrant(rule) for rule in (*map(self.vocabulary.rule_of, starts), *pulls)]
        self._race(self._distinct(plain), STARTS * seconds, LINES)
        is_timed = self.vocabulary.game.has_rounds and episodes < AMPLE_EPISODES / 4 and risks_fines(self.track.problem)
        if is_timed:  # the strategy that usually does best may only have started too soon
            self._choose_start(max(self._leads, key=lambda rule: np.median(self._leads[rule])), TIMING * seconds / 3)
            self._race(self._distinct(self._champions), STARTS * seconds, LINES)
        self._breed(FIRST * seconds, 1, 0, with_dear=False)
        yield STARTS + FIRST, self.vocabulary.player(self.best)

        # The first generation has had its chance to find what pays in one seat only.
        has_crowd, rest = self._care() > 1 and self.track.call_crowd(), 1 - STARTS - FIRST - FINAL - TIMING * is_timed
        least = max(FEWEST_EPISODES * self.cost, 2 * STAGES * self.track.overhead)
        generations = int(np.clip(rest * seconds / least, 1, GENERATIONS))
        for number in range(1, generations + 1):
            care, work = min(self._care(), max(most / episodes, 1)), rest * seconds / generations
            if number in SAMPLED_BEFORE:  # liars meet penalties that honest agents do not
                proposer.show(self.track.sample([leader.rule for leader in self._leaders])[0])
            if has_crowd and number == 1:
                self._race(self._distinct(plain), care * work, LINES)
            else:
                self._breed(work, care, number / generations, with_dear=number % DEAR_EVERY == 0)
            self._champions.append(self._leaders[0])
            yield STARTS + FIRST + rest * number / generations, self.vocabulary.player(self.best)
        if is_timed:
            self._choose_start(self.best, TIMING * seconds * 2 / 3)
        self._finish(care * FINAL * seconds, with_delays=not is_timed)
        yield 1, self.vocabulary.player(self.best)

    def _care(self) -> float:
        gain, spread = (self._gains.mean(), self._gains.std()) if self._gains.size else (0, 0)
        return MOST_CARE if MOST_CARE * gain < CLEAR * spread else max(CLEAR * spread / gain, 1) if gain else 1

    def _breed(self, seconds: float, care: float, progress: float, with_dear: bool) -> None:
        best, proposer = self._leaders[0], self._proposer
        depth = self._depth if progress < 0.5 else 1  # what acts only late in an episode has its chance too
        episodes = seconds / max(self.track.cost(best.rule), self.track.usual_cost) / depth
        # Early gains are large and hard to find, and late ones are small and hard to tell from luck.
        count = 6 / 3**progress * (episodes / care) ** 0.5 if progress else episodes / STAGES / FEWEST_WORLDS
        count = max(8, int(count))
        n_steps = min(count // 12, MOST_STEPS) * bool(best.rule)
        steps = proposer.random.normal(0, 0.3 - 0.15 * progress, (n_steps, len(best.rule)))
        steps = np.concatenate([steps, -steps])
        children = self._children(count - len(steps), progress, with_dear)
        self._race(children, care * seconds, max(1, round(LINES * (1 - progress) + 0.4)), steps, depth)

    def _children(self, count: int, progress: float, with_dear: bool) -> list[Entrant]:
        proposer, leaders, children = self._proposer, self._leaders, []
        rules, usual = [leader.rule for leader in leaders], self.track.usual_cost
        fair_cost = max(usual, self.track.cost(self.best))
        allowance = count * fair_cost
        while allowance > 0:
            parent = proposer.pick({leader: 1 / rank for rank, leader in enumerate(leaders, 1)})
            if proposer.happens(0.9 if progress == 0 else 0.5 * (1 - progress) ** 2):
                rule = proposer.fresh(parent.rule)
                child = Entrant(rule, frozenset(term.move for term in rule if term not in parent.rule))
            elif proposer.happens(0.25 if with_dear else 0.05):
                child = Entrant(proposer.pulling_otherwise(parent.rule), parent.line)
            else:
                rule = proposer.changed(parent.rule, rules)
                child = Entrant(proposer.changed(rule, rules) if proposer.happens(0.15) else rule, parent.line)
            cost = max(self.track.cost(child.rule), usual)
            children += [child] * (with_dear or cost <= fair_cost)
            allowance -= cost if with_dear else fair_cost
        return self._distinct(children)

    def _race(
        self, entrants: list[Entrant], seconds: float, lines: int, steps: np.ndarray | None = None, depth: float = 1
    ) -> None:
        """Choose new leaders. `steps` are changes to the sizes in the best rule, for an evolution strategy to try."""
        best, proposer, self._leads = self._leaders[0], self._proposer, {}
        jittered = [] if steps is None else [proposer.jittered(best.rule, row) for row in steps]
        for stage in range(STAGES):
            is_last = stage == STAGES - 1
            rules = [entrant.rule for entrant in entrants] + (jittered if stage == 0 else [])
            rules += [leader.rule for leader in self._leaders if stage > 1]
            self._play(rules + [HONEST] * is_last, seconds / STAGES, reach := min(depth * SHRINK**stage, 1))
            if not is_last:
                kept = max(len(entrants) // SHRINK, 2 * (STAGES - stage - 1))
                entrants = self._best(entrants, kept, min(lines * (STAGES - stage - 1), kept - 1))
            blends = []
            if stage == 0 and steps is not None and jittered:
                ranks = np.argsort([-self._leads[rule].mean() for rule in jittered], kind="stable")
                step = steps[ranks[: len(ranks) // 3 + 1]].mean(axis=0)
                blends = [proposer.jittered(best.rule, length * step) for length in (1, 2.5)]
            elif stage == 1:
                kin = [entrant.rule for entrant in entrants if entrant.line == best.line]
                blends = [merged(best.rule, kin[:count]) for count in range(2, min(len(kin), 4) + 1)]
            entrants = self._distinct([*(replace(best, rule=rule) for rule in blends), *entrants])
            if reach < 1:  # leads in an opening cannot be pooled with those in longer stretches
                self._leads = {}
        by_line: dict[frozenset[str], Entrant] = {}
        errors = SUCCESSION if steps is not None else 0  # only rules bred from a leader must clearly beat it
        for entrant in sorted(self._leaders + entrants, key=lambda entrant: -self._score(entrant.rule, errors)):
            by_line.setdefault(entrant.line, entrant)
        self._leaders = list(by_line.values())[:lines]
        honest, leading = (self._leads[rule][-self._last_worlds :] for rule in (HONEST, self.best))
        self._gains = np.append(self._gains[len(self._gains) // 2 :], leading - honest)

    def _choose_start(self, rule: Rule, seconds: float) -> None:
        """Few whole episodes miss a rare, ruinous fine. Such fines come early, and an opening is cheap to play."""
        proposer, horizon = self._proposer, self.vocabulary.game.settings.horizon
        prompt = proposer.prompt(rule)

        def best_of(starts: np.ndarray, share: float) -> int:
            rules, depth = [proposer.delayed(prompt, start) for start in starts], 2 * (starts.max() + 1) / horizon
            values = self.track.values(rules, share * seconds, min(max(depth, SHORTEST_OPENING / horizon), 1))
            return int(starts[values.mean(axis=1).argmax()])

        if proposer.delayed(prompt, 1) != prompt:  # or else it pulls honestly throughout
            start = safe_start(best_of, rough_start(best_of, horizon))
            rules = prompt, *(entrant.rule for entrant in self._leaders + self._champions), HONEST
            first, *self._champions = (Entrant(proposer.tidied(proposer.delayed(each, start))) for each in rules)
            self._leaders = [first]

    def _finish(self, seconds: float, with_delays: bool) -> None:
        """A generation's few worlds can miss a rare fine, so the best of each meet again, in many more.

        Such fines mostly come while little is known, so the best is also tried with a more obedient opening.
        """
        self._prune(seconds / 16, is_final=False)
        starts = np.geomspace(1, max(self.vocabulary.game.settings.horizon // OPENING, 2), DELAYS * with_delays)
        delayed = [Entrant(self._proposer.delayed(self._proposer.prompt(self.best), start)) for start in starts]
        self._race(self._distinct(self._champions[-MOST_CHAMPIONS:] + delayed), seconds * 7 / 8, 1)
        self._prune(seconds / 16, is_final=True)

    def _prune(self, seconds: float, is_final: bool) -> None:
        """Drop whatever adds nothing, since it would mislead whoever reads the rule.

        A part that seems to lose may be guarding against a rare fine. So if no race follows, only idle parts go.
        """

        def merit(rule: Rule) -> float:
            return self._score(rule, 1) - 2 * max(self._leads[rule].mean(), 0) if is_final else self._score(rule, 0)

        for _ in range(2 * len(self.best)):
            best, self._leads = self._leaders[0], {}
            if not (rules := simpler(best.rule)):
                return
            self._play(rules, seconds / 3)
            if merit(simplest := max(rules, key=merit)) <= merit(best.rule):
                return
            self._leaders = [replace(best, rule=simplest)]
            self._champions += [best]

    def _distinct(self, entrants: Sequence[Entrant]) -> list[Entrant]:
        tidy = {self._proposer.tidied(entrant.rule): entrant.line for entrant in entrants}
        known = {leader.rule for leader in self._leaders}
        return [Entrant(rule, line) for rule, line in tidy.items() if rule not in known]

    def _best(self, entrants: list[Entrant], count: int, lines: int) -> list[Entrant]:
        """The best few, best first, and among them the best of each of the best lines."""
        order = sorted(entrants, key=lambda entrant: -self._score(entrant.rule))
        firsts: dict[frozenset[str], Entrant] = {}
        for entrant in order:
            firsts.setdefault(entrant.line, entrant)
        chosen = set(list(dict.fromkeys([*list(firsts.values())[:lines], *order]))[:count])
        return [entrant for entrant in order if entrant in chosen]

    def _score(self, rule: Rule, errors: float = 1) -> float:
        """A rule must lead by some standard errors. It must also pay for its length, and for being slow to prove."""
        leads, best = self._leads[rule], self.best
        if not leads.any() and _length(rule) >= _length(best) and rule != best:
            return -math.inf  # a change that changes nothing would crowd out those that might help
        slowness = max(math.log2(self.track.cost(rule) / self.track.usual_cost), 0)
        burden = _length(rule) + 4 * slowness
        charge = PARSIMONY * max(self._gains.mean() if self._gains.size else 0, 0) + 1e-12
        return leads.mean() - errors * leads.std() / math.sqrt(len(leads)) - charge * burden

    def _play(self, rules: list[Rule], seconds: float, depth: float = 1) -> None:
        rules = list(dict.fromkeys([self.best, *rules]))
        values = self.track.values(rules, seconds, depth)
        self._last_worlds = values.shape[1]
        for rule, leads in zip(rules, values - values[0], strict=True):
            self._leads[rule] = np.append(self._leads.get(rule, []), leads)


def _length(rule: Rule) -> float:
    return sum(1 + len(term.when) / 2 for term in rule)
