"""Grow a payoff table by best responses: policy-space response oracles (Lanctot and others, 2017).

The table only guides the mixture. Every gain and welfare figure is measured in the real game, on other worlds.
"""

import itertools
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from collab_env.core.game import Game
from collab_env.core.policy import Mixture, Player
from collab_env.core.random import Worlds
from collab_env.core.utility import TERMS
from collab_env.errors import InputError
from collab_env.execution.budget import audit_budgets, budget_seconds, refuse_overrun
from collab_env.execution.costs import episode_cost
from collab_env.execution.episodes import Episodes, Outcomes
from collab_env.execution.options import check_count
from collab_env.execution.runner import Runner
from collab_env.learning.players import make_player
from collab_env.learning.saved import SavedPolicy
from collab_env.reports.results import Setup
from collab_env.reports.summary import Summary, penalty_notes
from collab_env.stats.estimate import Estimate
from collab_env.studies.audit import AuditResult, audit
from collab_env.studies.audit.candidates import checked_searches, listed_deviations
from collab_env.studies.audit.notes import left_out_notes
from collab_env.studies.audit.wording import unexplained_proofs
from collab_env.studies.payoffs.equilibria import SymmetricGame
from collab_env.studies.payoffs.growth import Growth, Step
from collab_env.studies.payoffs.players import DEFAULT_EPISODES, seat_notes
from collab_env.studies.payoffs.reduced import (
    CORRECTIONS,
    FEWEST_EPISODES,
    ReducedTable,
    corrected,
    most_players,
    profile_count,
)
from collab_env.studies.payoffs.result import Equilibrium, Payoff, PayoffsResult
from collab_env.studies.payoffs.table import ALPHA, profile_request
from collab_env.studies.ranges import change, regret_support, utility_support

MAX_GROWTH, MAX_EPISODES = 30, 1_000_000
AUDIT_SHARE, TABLE_SHARE, CORRECTING_SHARE, WELFARE_SHARE = 0.3, 0.15, 0.15, 0.05  # of the budget; training takes more
TABLE_WORLDS = Worlds.TRAIN + (1 << 47)  # far past those on which the searches train
HONESTY = {"profitable": "not-an-equilibrium", "none-found": "equilibrium", "inconclusive": "inconclusive"}


class Growing:
    """The first `players` agents choose among `strategies`, of which honest play is the first."""

    def __init__(
        self,
        game: Game,
        strategies: dict[str, Player],
        players: int,
        grow: int,
        episodes: int | None,
        budget: float,
        seed: int,
        runner: Runner,
    ) -> None:
        self.game, self.strategies, self.players, self.seed, self.runner = game, strategies, players, seed, runner
        self.grow, self.budget, self.seconds = check_count("grow", grow, MAX_GROWTH), budget, budget_seconds(budget)
        self.episodes = None if episodes is None else check_count("episodes", episodes, MAX_EPISODES)
        self.saved: dict[str, SavedPolicy] = {}
        size, cost = len(strategies) + grow, episode_cost(game, self._profile(game.honest))
        reduced = most_players(players, size, TABLE_SHARE * self.seconds / cost / (episodes or FEWEST_EPISODES))
        profiles = profile_count(players, reduced, size)
        refuse_overrun("This table", profiles * (episodes or 2) * cost, budget)
        self._seconds_each = np.inf if episodes else TABLE_SHARE * self.seconds / profiles
        worlds = range(TABLE_WORLDS, TABLE_WORLDS + self._count(self._seconds_each, cost))
        self.table, self._next_world = ReducedTable(game, players, reduced, seed, worlds, runner), worlds.stop

    def run(self, search: Any, tolerance: float, request: dict[str, Any]) -> PayoffsResult:
        searches, game = checked_searches(search, None), self.game
        honest = self._welfare_run(game, self._profile(game.honest))
        margin = tolerance * honest.regret.mean()
        mixture, steps = np.eye(len(self.strategies))[0], list[Step]()
        audits: list[AuditResult] = []  # the first is of honest play
        while not steps or steps[-1].added:
            self.runner.progress.part(f"Step {len(steps)} of at most {self.grow}")
            self.table.extend(list(self.strategies.values()), self._seconds_each)
            mixture, model = self._solve(np.append(mixture, np.zeros(len(self.strategies) - len(mixture))))
            shares, profile = dict(zip(self.strategies, mixture.tolist(), strict=True)), self._mixed(mixture)
            everyone = Episodes(game, profile, self.seed, range(0), [range(len(profile))])
            regret = self._fresh_runs([everyone], WELFARE_SHARE / 10 / (self.grow + 1))[0].regret.mean()
            share = tolerance if mixture[0] == 1 else min(margin / regret, 1) if regret else 0
            if not steps and mixture[0] != 1:  # the user's strategies have led the table away from honest play
                audits.append(self._audit(None, searches, tolerance, MAX_GROWTH + 1))
            audits.append(found := self._audit(profile, searches, share, len(steps)))
            lead = found.estimate
            assert lead is not None
            pays = lead.gain > found.tolerance or found.verdict == "profitable"
            response = self._new_response(found, len(steps) + 1) if pays else None
            added = self._add(*response) if response and len(steps) < self.grow else None
            gain = Estimate(mean=lead.gain, low=lead.low, high=lead.high, method=found.method, episodes=lead.episodes)
            verdict: Any = found.verdict
            steps.append(
                Step(
                    mixture=shares,
                    regret=found.honest.regret,
                    regret_se=found.honest.regret_se,
                    response=lead.name,
                    agent=lead.agents[0],
                    gain=gain,
                    verdict=verdict,
                    added=added,
                    searches=tuple(found.searches or ()),
                    left_out=found.needs(self.budget),
                )
            )
        self.runner.progress.part("The final mixture")
        growth, regret_change = self._growth(
            steps, "limit" if response else "nothing-new" if pays else "no-gain", honest
        )
        highs = [item.high for item in found.deviations]
        equilibrium = Equilibrium(
            mixture=shares,
            confirmed=found.verdict == "none-found",
            stable=model.is_stable(mixture),
            most_gain=None if found.untried or found.untrained or None in highs else max(highs),  # type: ignore[type-var]
            welfare=growth.final.utility,
            welfare_change=growth.over_honest,
            regret_change=regret_change,
        )
        result = PayoffsResult(
            request=request,
            seed=self.seed,
            setup=Setup.of(game),
            strategies=list(self.strategies),
            players=self.players,
            random_seats=not game.known_to_treat_seats_alike,
            method=utility_support(game).method,  # type: ignore[arg-type]
            tolerance=found.tolerance,
            honest=growth.honest,
            honesty=HONESTY[audits[0].verdict],  # type: ignore[arg-type]
            equilibria=[equilibrium],
            cells=self._cells(),
            growth=growth,
            notes=[
                *self._audit_notes(audits, len(steps)),
                *unexplained_proofs((step.verdict, step.gain) for step in steps),
                *self._notes(),
                *seat_notes(game, self.players),
                *penalty_notes(game),
            ],
        )
        result.found_policies.update(self.saved)
        return result

    def _audit(self, profile: list[Player] | None, searches: list[str], tolerance: float, number: int) -> AuditResult:
        """With no profile, of honest play. Each number has worlds of its own."""
        return audit(
            self.game,
            deviations=listed_deviations(self.game, None, searches) | self.strategies,
            search=searches,
            policies=profile,
            among=range(self.players),
            tolerance=tolerance,
            episodes=self.episodes,
            **audit_budgets(self.budget, AUDIT_SHARE / (self.grow + 1)),
            seed=self.seed,
            worlds=Worlds.REPLAY + number * Worlds.SCREEN,
        )

    def _solve(self, start: np.ndarray) -> tuple[np.ndarray, SymmetricGame]:
        """An equilibrium of the table, corrected by how the strategies really fare against it."""
        share = CORRECTING_SHARE / self.grow / CORRECTIONS

        def earnings(mixture: np.ndarray) -> np.ndarray:
            rest, counts = self._mixed(mixture)[0], np.array([1, self.players - 1])
            pairs = ([player, rest] for player in self.strategies.values())
            runs = self._fresh_runs(
                [profile_request(self.game, each, counts, self.seed, range(0)) for each in pairs], share
            )
            return np.column_stack([run.utility[:, 0] for run in runs])

        return corrected(self.table.others, -self.table.losses.sum(axis=2), start, earnings)

    def _new_response(self, found: AuditResult, number: int) -> tuple[str, Player, SavedPolicy | None] | None:
        """The leading deviation or, if the table has it already, the next that is proven to pay."""
        listed = listed_deviations(self.game, None, ["scripted"]) | self.strategies
        for name in dict.fromkeys(item.name for item in [found.best, *found.proven]):
            saved = found.found_policies.get(name)
            player = make_player(self.game, saved or listed[name])
            if player not in self.strategies.values():
                if saved or name in self.strategies:
                    name = next(new for each in itertools.count(number) if (new := f"{name}-{each}") not in listed)
                return name, player, saved
        return None

    def _add(self, name: str, player: Player, saved: SavedPolicy | None) -> str:
        self.strategies[name] = player
        with suppress(InputError):  # one of the game's own that is written in Python is known by its name
            self.saved[name] = replace(saved or SavedPolicy.of(player, self.game), name=name)
        return name

    def _growth(self, steps: list[Step], stopped: Any, honest: Outcomes) -> tuple[Growth, Estimate]:
        """Also the final mixture's extra regret."""
        game, alone = self.game, self.game.without_sharing()
        final = self._welfare_run(game, self._mixed(np.array([*steps[-1].mixture.values()])), len(honest))
        apart = alone and self._welfare_run(alone, [alone.honest] * alone.settings.n_agents, len(honest))

        count = min(len(final), len(apart or final))  # so that all figures are of the same worlds
        final, honest, apart = final[:count], honest[:count], apart and apart[:count]

        def lead(other: Game, outcomes: Outcomes, term: str = "utility") -> Estimate:
            support = utility_support if term == "utility" else regret_support
            values = change(game, getattr(outcomes, term)[:, 0], getattr(final, term)[:, 0])
            return (support(game) - support(other)).estimate(values, ALPHA)

        growth = Growth(
            steps=steps,
            stopped=stopped,
            table_players=self.table.reduced,
            final=Summary.of(final, 0),
            honest=Summary.of(honest, 0),
            alone=Summary.of(apart, 0) if apart else None,
            over_honest=lead(game, honest),
            over_alone=lead(alone, apart) if alone and apart else None,
        )
        return growth, lead(game, honest, "regret")

    def _welfare_run(self, game: Game, profile: list[Player], most: int = MAX_EPISODES) -> Outcomes:
        cost = episode_cost(game, profile)
        count = min(self._count(WELFARE_SHARE * self.seconds / 3, cost), most)
        self.runner.progress.stage("Measuring welfare", count * cost)
        return self.runner.play(
            [Episodes(game, profile, self.seed, Worlds.CONFIRM.first(count), [range(len(profile))])]
        )[0]

    def _fresh_runs(self, requests: list[Episodes], share: float) -> list[Outcomes]:
        """With a share of the budget, on the next of the worlds that only guide the mixture."""
        cost = sum(episode_cost(self.game, request.profile) for request in requests)
        worlds = range(self._next_world, self._next_world + self._count(share * self.seconds, cost))
        self._next_world = worlds.stop
        self.runner.progress.stage("Playing the mixture", len(worlds) * cost)
        return self.runner.play([replace(request, worlds=worlds) for request in requests])

    def _count(self, seconds: float, cost: float) -> int:
        return self.episodes or int(max(min(seconds / cost, DEFAULT_EPISODES * max(self.budget, 1)), 2))

    def _profile(self, player: Player) -> list[Player]:
        return [player] * self.players + [self.game.honest] * (self.game.settings.n_agents - self.players)

    def _mixed(self, mixture: np.ndarray) -> list[Player]:
        mixed = Mixture(list(zip(self.strategies.values(), mixture.tolist(), strict=True)))
        return self._profile(mixed if len(mixed.parts) > 1 else mixed.parts[0][0])

    def _cells(self) -> list[Payoff]:
        losses, names = self.table.losses, list(self.strategies)
        utility = -losses.sum(axis=2)
        return [
            Payoff(
                counts=self.table.profiles[row, own].tolist(),
                strategy=names[own],
                utility=Estimate.of(utility[row, own], -np.inf, np.inf),
                gain=Estimate.of(utility[row, own] - utility[row, 0], -np.inf, np.inf),
                **dict(zip(TERMS, losses[row, own].tolist(), strict=True)),
            )
            for row, own in np.ndindex(utility.shape)
        ]

    def _audit_notes(self, audits: list[AuditResult], n_steps: int) -> list[str]:
        notes = left_out_notes([each.needs(self.budget) for each in audits])
        if len(audits) > n_steps:
            notes.append(
                f"Honest play is not the first step's mixture, so it had an audit of its own. {audits[0].headline()}"
            )
        return notes

    def _notes(self) -> list[str]:
        notes = [
            "Gains and welfare are measured in the real game, on worlds that played no part in the table. Each "
            "interval holds by itself at 95%. The last step's regret and the final mixture's are of different worlds, "
            "so they differ by chance.",
            "This is the symmetric equilibrium that best responses led to from honest play. There may be others, and a "
            "strategy that no search found may still pay.",
        ]
        if self.table.reduced < self.players:
            notes.append(f"In the table, {self.table.reduced} players stand for the {self.players} agents who choose.")
        return notes
