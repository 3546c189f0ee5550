"""Where an audit spends its episodes. Any schedule leaves the bounds valid; this one aims to settle them soonest."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from collab_env.analysis.audit.evidence import EVERYONE, Evidence, Pairs, Trial

SCREEN_WORLDS, SCREEN_SHRINK = 24, 3  # each stage keeps a third of the deviations, and plays three times the worlds
FIRST_BATCH, MIN_BATCH = 32, 2
GROWTH, MIN_GROWTH = 3.0, 1.1  # of a trial's episodes, in one step
STEP_EPISODES = 500_000  # bounds the memory of one step
# Shares of the budget
SCREEN_SHARE, FIRST_SHARE, LEADER_SHARE, FREE_RIDER_SHARE, UNBOUNDED_SHARE = 0.12, 0.03, 0.08, 0.04, 0.05
FUTILE_SHARE, FUTILE_FACTOR = 0.3, 2  # past this share, stop if a verdict would take this many times what is left
UNBOUNDED_EPISODES, FREE_RIDER_EPISODES = 2_000, 16_000


@dataclass(frozen=True)
class Budget:
    """An audit stops at whichever limit comes first. Seconds are nominal, from a formula, so that a seed repeats."""

    seconds: float = 900.0
    episodes: float = 2_000_000

    def times(self, factor: float) -> "Budget":
        return Budget(self.seconds * factor, self.episodes * factor)

    def each(self, trials: Iterable[Trial], honest_cost: float) -> float:
        """How many worlds it buys for every one of the trials, and the honest run."""
        costs = [honest_cost, *(trial.cost for trial in trials)]
        return min(self.seconds / sum(costs), self.episodes / len(costs))


def screen(pairs: Pairs, trials: list[Trial], budget: Budget) -> list[Trial]:
    """Rank the trials by successive halving, best first. Nothing is ranked if the budget is too small."""
    stages = max(1, int(math.log(len(trials), SCREEN_SHRINK) + 1e-9))
    count = int(min(SCREEN_WORLDS, budget.times(1 / stages).each(trials, pairs.honest_cost)))
    if len(trials) < 2 or count < 1:
        return []
    pairs.runner.progress.stage(
        f"Screening {len(trials)} deviations", stages * pairs.cost_of(dict.fromkeys(trials, count))
    )
    dropped: list[Trial] = []
    for _ in range(stages):
        pairs.extend(dict.fromkeys(trials, count))
        trials = sorted(trials, key=lambda trial: -trial.values.mean())
        kept = math.ceil(len(trials) / SCREEN_SHRINK)
        trials, dropped, count = trials[:kept], trials[kept:] + dropped, count * SCREEN_SHRINK
    return trials + dropped


class Confirmation:
    """Adds fresh worlds until the verdict is settled or the budget is spent."""

    def __init__(self, evidence: Evidence, budget: Budget, screening: Pairs, screened: list[Trial]) -> None:
        self.evidence, self.pairs, self.budget = evidence, evidence.pairs, budget
        self._spent_before = screening.spent, screening.played
        self._hints = {
            trial.name: trial.values - evidence.tolerance * screening.honest.regret[: len(trial), EVERYONE]
            for trial in screened
        }
        self._spent_on_leaders = 0.0
        self._moments: dict[tuple[Trial, int], tuple[float, float]] = {}

    @property
    def left(self) -> Budget:
        seconds, episodes = self._spent_before
        return Budget(
            self.budget.seconds - seconds - self.pairs.spent, self.budget.episodes - episodes - self.pairs.played
        )

    def run(self, free_rider: Trial | None) -> None:
        evidence, trials = self.evidence, self.evidence.trials
        self.pairs.runner.progress.stage("Confirming on fresh worlds", self.left.seconds)
        most, share = (UNBOUNDED_EPISODES, UNBOUNDED_SHARE) if evidence.method == "none" else (FIRST_BATCH, FIRST_SHARE)
        first = min(most, self.budget.times(share).each(trials, self.pairs.honest_cost))
        self.pairs.extend(dict.fromkeys(trials, max(MIN_BATCH, int(first))))
        if evidence.method == "none":
            return
        # These come after the verdict's own needs, but more worlds can move a bound either way, so it is checked again.
        while self._settle_verdict() and (self._settle_leader() or self._settle_free_rider(free_rider)):
            pass

    def _settle_verdict(self) -> bool:
        evidence = self.evidence
        while not any(map(evidence.pays, evidence.trials)):
            undecided = [trial for trial in evidence.trials if not evidence.is_cleared(trial)]
            if not undecided:
                return True
            if self._is_futile(undecided) or not self._grow(self._most_useful(undecided)):
                return False
        return True

    def _most_useful(self, undecided: list[Trial]) -> list[Trial]:
        """The gain that is cheapest to prove; failing that, those that could be gains; failing that, all."""
        hopeful = [trial for trial in undecided if self.moments(trial)[0] > 0]
        affordable = [trial for trial in hopeful if self._share_of_left({trial: self.needed(trial)}) <= 1]
        if affordable:
            return [min(affordable, key=lambda trial: self.pairs.cost_of({trial: self.needed(trial)}))]
        plausible = [trial for trial in undecided if self._shifted_mean(trial, +1) > 0] if hopeful else []
        fewest = min(map(len, plausible or undecided))
        return [trial for trial in plausible or undecided if len(trial) < GROWTH * fewest]

    def _is_futile(self, undecided: list[Trial]) -> bool:
        """Whether the rest of the budget could not settle the verdict, even if the means moved in its favour."""
        left, budget = self.left, self.budget.times(1 - FUTILE_SHARE)
        if left.seconds > budget.seconds and left.episodes > budget.episodes:
            return False

        def needed(trial: Trial, side: int) -> float:
            mean = self._shifted_mean(trial, side)
            return (
                self.evidence.episodes_to_settle(trial, mean, self.moments(trial)[1]) if side * mean > 0 else math.inf
            )

        plans = [{trial: needed(trial, +1)} for trial in undecided] + [
            {trial: needed(trial, -1) for trial in undecided}
        ]
        return all(self._share_of_left(plan) > FUTILE_FACTOR for plan in plans)

    def _settle_leader(self) -> bool:
        """A deviation may have the highest mean only because it has had few worlds. It gets more, if that can tell."""
        leader = max(self.evidence.trials, key=lambda trial: trial.values.mean())
        proven = [trial for trial in self.evidence.trials if self.evidence.pays(trial)]
        if not proven or leader in proven:
            return False
        left = LEADER_SHARE * self.budget.seconds - self._spent_on_leaders
        proof = {leader: self.needed(leader)}
        is_provable = self._share_of_left(proof) <= 1 and self.pairs.cost_of(proof) <= left
        is_untested = len(leader) < max(map(len, proven)) / GROWTH and len(leader) * leader.cost <= left
        before = self.pairs.spent
        grew = (is_provable or is_untested) and self._grow([leader], most=2 * len(leader))
        self._spent_on_leaders += self.pairs.spent - before
        return grew

    def _settle_free_rider(self, trial: Trial | None) -> bool:
        """Readers ask about it, so it is shown to gain or to lose if that is cheap beside the verdict itself."""
        evidence = self.evidence
        if trial is None or evidence.pays(trial):
            return False
        tolerance = evidence.tolerance * self.pairs.honest.regret[:, EVERYONE].mean()
        if evidence.bounds(trial)[1] <= (-tolerance if trial.values.mean() < -tolerance else 0):
            return False
        affordable = self.budget.times(FREE_RIDER_SHARE).each([trial], self.pairs.honest_cost)
        most = int(min(affordable, FREE_RIDER_EPISODES))
        return len(trial) < most and self._grow([trial], most)

    def _grow(self, trials: list[Trial], most: float = math.inf) -> bool:
        """Move each trial toward the worlds it needs. False means that the budget allows none."""
        wanted = {
            trial: min(max(1.02 * self.needed(trial), MIN_GROWTH * len(trial) + 1), GROWTH * len(trial), most)
            for trial in trials
        }
        added = sum(count - len(trial) for trial, count in wanted.items())
        scale = min(1, 1 / max(self._share_of_left(wanted), 1e-9), STEP_EPISODES / added)
        targets = {trial: len(trial) + int(scale * (count - len(trial))) for trial, count in wanted.items()}
        if all(count <= len(trial) for trial, count in targets.items()):
            return False
        self.pairs.extend(targets)
        return True

    def _share_of_left(self, targets: Mapping[Trial, float]) -> float:
        left = self.left
        if left.seconds <= 0 or left.episodes <= 0:
            return math.inf
        counts = [(len(self.pairs.honest), max(targets.values())), *((len(trial), n) for trial, n in targets.items())]
        episodes = sum(max(wanted - have, 0) for have, wanted in counts)
        return max(self.pairs.cost_of(targets) / left.seconds, episodes / left.episodes)

    def moments(self, trial: Trial) -> tuple[float, float]:
        """The mean and variance of the excess, for planning. The screening worlds count here, but never in a bound."""
        if (trial, len(trial)) not in self._moments:
            excess = np.append(self.evidence.excess(trial), self._hints.get(trial.name, ()))
            self._moments[trial, len(trial)] = float(excess.mean()), float(excess.var())
        return self._moments[trial, len(trial)]

    def needed(self, trial: Trial) -> float:
        return max(self.evidence.episodes_to_settle(trial, *self.moments(trial)), len(trial) + 1)

    def _shifted_mean(self, trial: Trial, side: int) -> float:
        mean, variance = self.moments(trial)
        return mean + 3 * side * math.sqrt(variance / len(trial))
