"""The search `plan`: breed rules, and race them in the simulator on common worlds.

Two rules in one world meet the same arms, noise and peers, and their regret is reckoned from the true means. So a few
worlds tell what another report would have cost, with the later rounds and the mechanism's memory included.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from collab_env.core.policy import Player, Strategy
from collab_env.core.problem import Problem
from collab_env.execution.runner import Runner
from collab_env.learning.plan.proposals import Proposer
from collab_env.learning.plan.racing import HONEST, SHRINK, STAGES, Entrant, Standings
from collab_env.learning.plan.rulebook import player_of
from collab_env.learning.plan.rules import Rule
from collab_env.learning.plan.tempting import smuggled, temptation
from collab_env.learning.plan.track import FEWEST_WORLDS, Track
from collab_env.learning.refinement import OPENING, risks_fines, rough_start, safe_start

GENERATIONS, FEWEST_EPISODES = 13, 400  # after the first, and in each
# Shares of the work: for the strategies that it starts from, the first generation, and the last race
STARTS, FIRST, FINAL = 0.03, 0.2, 0.22
TIMING = 0.35  # the share for choosing when to start deviating, where episodes are too dear to show rare fines
SMUGGLING = 0.12  # the share for hiding the most tempting cheat, where the penalties deter it
MOST_STEPS = 40  # of the evolution strategy, in each direction
EPISODES_PER_START, FIRST_STARTS = 16, 3
LINES = 4  # of descent that are kept at first. Fewer are kept as the work goes on
CLEAR, MOST_CARE = 0.6, 4.0  # a gain under CLEAR standard deviations of an episode gets more worlds, up to this factor
# With fewer episodes than these, a race's first stage plays only an opening, of at least so many pulls.
AMPLE_EPISODES, SHORTEST_OPENING = 60_000, 64
DEAR_EVERY = 3  # generations. One rule that must be asked at every pull slows its whole batch
MOST_CHAMPIONS, DELAYS = 12, 10  # in the last race
SAMPLED_BEFORE = (1, 5)  # generations


def thinned(starts: Sequence[Strategy], episodes: float) -> list[Strategy]:
    """As many as the episodes can tell apart. The first few and the last are always among them."""
    stride = math.ceil(len(starts) * EPISODES_PER_START / episodes)
    return [*starts[FIRST_STARTS:][::-stride], *reversed(starts[:FIRST_STARTS])]


class Planner:
    """Shares the work among generations, and breeds each from the leaders."""

    def __init__(self, problem: Problem, seed: int, runner: Runner) -> None:
        self.track = Track(problem, seed, runner)
        self.vocabulary, self.cost = self.track.vocabulary, self.track.usual_cost
        self._proposer = Proposer(self.vocabulary, seed)
        self.standings = Standings(self.track, self._proposer)
        self._depth = 1.0  # the share of an episode that the first stage of a race may stop at

    @property
    def best(self) -> Rule:
        return self.standings.best

    def improve(self, episodes: float, starts: Sequence[Strategy], most: float = 0) -> Iterator[tuple[float, Player]]:
        """Spend about so many episodes, or up to `most` where gains are faint, starting from some strategies.

        After each generation, give the share of the work done and the best player.
        """
        proposer, horizon, seconds = self._proposer, self.vocabulary.game.settings.horizon, episodes * self.cost
        signals, proposer.lengths = self.track.sample([HONEST])
        proposer.show(signals | {"pull": np.arange(1.0, horizon + 1)})
        if not self.vocabulary.game.has_rounds:  # rounds, which are dear, crowd into an episode's opening
            self._depth = min(max(episodes / AMPLE_EPISODES, SHORTEST_OPENING / horizon, 1 / SHRINK**2), 1)
        starts = thinned(starts, episodes)
        pulls = (rule for rule in proposer.ways_to_pull() if self.track.cost(rule) <= self.cost)  # or all would slow
        plain = [Entrant(rule) for rule in (*map(self.vocabulary.rule_of, starts), *pulls)]
        self.standings.race(plain, STARTS * seconds, LINES)
        is_timed = self.vocabulary.game.has_rounds and episodes < AMPLE_EPISODES / 4 and risks_fines(self.track.problem)
        if is_timed:  # the strategy that usually does best may only have started too soon
            self._choose_start(
                max(self.standings.leads, key=lambda rule: np.median(self.standings.leads[rule])), TIMING * seconds / 3
            )
            self.standings.race(self.standings.champions, STARTS * seconds, LINES)
        self._breed(FIRST * seconds, 1, 0, with_dear=False)
        yield (done := STARTS + FIRST), player_of(self.vocabulary, self.best)

        # The first generation has had its chance to find what pays in one seat only.
        has_crowd, rest = self._care() > 1 and self.track.call_crowd(), 1 - done - FINAL - TIMING * is_timed
        least = max(FEWEST_EPISODES * self.cost, 2 * STAGES * self.track.overhead)
        generations = int(np.clip(rest * seconds / least, 1, GENERATIONS))
        most_care, is_faint = max(most / episodes, 1), self._care() > 1 and generations == GENERATIONS
        if is_faint and (tempted := temptation(self.track, proposer, plain, self.standings.gains, STARTS * seconds)):
            work, done, rest = min(self._care(), most_care) * SMUGGLING * seconds, done + SMUGGLING, rest - SMUGGLING
            found = smuggled(tempted, proposer, plain, work * 3 / 4)
            self.standings.race(found, work / 4, LINES)
            self.standings.champions += found
        for number in range(1, generations + 1):
            care, work = min(self._care(), most_care), rest * seconds / generations
            if number in SAMPLED_BEFORE:  # liars meet penalties that honest agents do not
                proposer.show(self.track.sample([leader.rule for leader in self.standings.leaders])[0])
            if has_crowd and number == 1:
                self.standings.race(plain, care * work, LINES)
            else:
                self._breed(work, care, number / generations, with_dear=number % DEAR_EVERY == 0)
            self.standings.champions.append(self.standings.leaders[0])
            yield done + rest * number / generations, player_of(self.vocabulary, self.best)
        if is_timed:
            self._choose_start(self.best, TIMING * seconds * 2 / 3)
        self._finish(care * FINAL * seconds, with_delays=not is_timed)
        yield 1, player_of(self.vocabulary, self.best)

    def _care(self) -> float:
        gain, spread = (
            (self.standings.gains.mean(), self.standings.gains.std()) if self.standings.gains.size else (0, 0)
        )
        return MOST_CARE if MOST_CARE * gain < CLEAR * spread else max(CLEAR * spread / gain, 1) if gain else 1

    def _breed(self, seconds: float, care: float, progress: float, with_dear: bool) -> None:
        best, proposer = self.standings.leaders[0], self._proposer
        depth = self._depth if progress < 0.5 else 1  # what acts only late in an episode has its chance too
        episodes = seconds / max(self.track.cost(best.rule), self.track.usual_cost) / depth
        # Early gains are large and hard to find, and late ones are small and hard to tell from luck.
        count = 6 / 3**progress * (episodes / care) ** 0.5 if progress else episodes / STAGES / FEWEST_WORLDS
        count = max(8, int(count))
        n_steps = min(count // 12, MOST_STEPS) * bool(best.rule)
        steps = proposer.random.normal(0, 0.3 - 0.15 * progress, (n_steps, len(best.rule)))
        steps = np.concatenate([steps, -steps])
        children = self._children(count - len(steps), progress, with_dear)
        self.standings.race(children, care * seconds, max(1, round(LINES * (1 - progress) + 0.4)), steps, depth)

    def _children(self, count: int, progress: float, with_dear: bool) -> list[Entrant]:
        proposer, leaders, children = self._proposer, self.standings.leaders, []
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
        return children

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
            rules = prompt, *(entrant.rule for entrant in self.standings.leaders + self.standings.champions), HONEST
            first, *self.standings.champions = (
                Entrant(proposer.tidied(proposer.delayed(each, start))) for each in rules
            )
            self.standings.leaders = [first]

    def _finish(self, seconds: float, with_delays: bool) -> None:
        """A generation's few worlds can miss a rare fine, so the best of each meet again, in many more.

        Such fines mostly come while little is known, so the best is also tried with a more obedient opening.
        """
        self.standings.prune(seconds / 16, is_final=False)
        starts = np.geomspace(1, max(self.vocabulary.game.settings.horizon // OPENING, 2), DELAYS * with_delays)
        delayed = [Entrant(self._proposer.delayed(self._proposer.prompt(self.best), start)) for start in starts]
        champions = list(dict.fromkeys(reversed(self.standings.champions)))[:MOST_CHAMPIONS]
        self.standings.race(champions + delayed, seconds * 7 / 8, 1)
        self.standings.prune(seconds / 16, is_final=True)
