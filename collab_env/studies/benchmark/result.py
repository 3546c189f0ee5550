"""A benchmark's result, as words and tables."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, Literal

from collab_env.reports.parts import Key
from collab_env.reports.results import Plot, Result, Table
from collab_env.stats.estimate import Estimate
from collab_env.studies.benchmark.boards import SCORES, Board, Standing
from collab_env.studies.benchmark.plots import board_plots, sweep_plots
from collab_env.studies.benchmark.ranking import Comparison
from collab_env.studies.frontier.records import Frontier, frontier_tables

Rows = Iterator[dict[str, Any]]


class BenchmarkResult(Result):
    kind: Literal["benchmark"] = "benchmark"
    suite_version: int
    quick: bool
    frozen: bool  # whether these are the suite's own settings, seed and episodes
    boards: list[Board]
    frontiers: list[Frontier] = []  # noqa: RUF012  # in place of boards, if a mechanism's parameter is swept

    def headline(self) -> str:
        if self.frontiers:
            return " ".join(frontier.headline() for frontier in self.frontiers)
        form = f"Suite {self.suite_version}, {'quick' if self.quick else 'full'} form."
        opening = form if self.frozen else "Not the frozen suite."
        if swept := self.boards[0].swept:
            return f"{opening} A sweep of {' and '.join(swept)}, over {len(self.boards)} games."
        return " ".join([opening, *map(_finding, self.boards)])

    def tables(self) -> list[Table]:
        if self.frontiers:
            return frontier_tables(self.frontiers)

        def table(name: str, title: str, rows: Callable[[Board], Rows], shown: bool = True) -> Table:
            listed = [{"case": board.case, **_swept(board), **row} for board in self.boards for row in rows(board)]
            return Table(name, title, listed, shown)

        return [
            table("ranking", "Ranking by regret, with nobody deviating (per agent and episode)", _ranking),
            table("gain", "The best gain found for one deviator", lambda board: _attacked(board, "gain")),
            table(
                "harm",
                "The most harm found from one deviator (per other agent)",
                lambda board: _attacked(board, "harm"),
            ),
            table("neighbours", "Regret less that of the next entry, on shared worlds", _neighbours),
            table("scores", "Every score", _scores, shown=False),
            table("differences", "Every paired difference", _differences, shown=False),
        ]

    def plots(self) -> list[Plot]:
        if self.frontiers:
            return [frontier.plot() for frontier in self.frontiers]
        return sweep_plots(self.boards) if self.boards[0].swept else board_plots(self.boards)


def _finding(board: Board) -> str:
    leaders = [item.name for item in board.standings if item.ranks["regret"].best == 1]
    count = len(board.standings)
    lead = f"{leaders[0]} has the least regret" if len(leaders) == 1 else f"{', '.join(leaders)} tie for least regret"
    added = [f"{item.name} ranks {item.ranks['regret']} of {count}" for item in board.standings if item.is_added]
    return f"On {board.case}, {'; '.join([lead, *added])}."


def _swept(board: Board) -> dict[str, Any]:
    return {Key(name): each if isinstance(each, int | float) else str(each) for name, each in board.swept.items()}


def _figures(name: str, estimate: Estimate) -> dict[str, Any]:
    return {name: estimate.mean, "low": estimate.low, "high": estimate.high}


def _ranking(board: Board) -> Rows:
    for item in board.standings:
        yield {
            "entry": item.name,
            "rank": str(item.ranks["regret"]),
            **item.regret.columns("regret"),
            **item.penalty.columns("penalty"),
            "cost": item.cost and item.cost.mean,
            "communication": item.communication and item.communication.mean,
            "episodes": item.regret.episodes,
        }


def _attacked(board: Board, score: str) -> Rows:
    for item, estimate in board.ordered(score):
        figures = _figures(score, estimate) | {"episodes": estimate.episodes}
        yield {"entry": item.name, "rank": str(item.ranks[score]), **figures, "attack": _attack(item, score)}


def _attack(item: Standing, score: str) -> str | None:
    name, agent = item.attacks.get(score), item.attackers.get(score)
    return f"{name}, by agent_{agent}" if agent else name


def _neighbours(board: Board) -> Rows:
    adjacent = set(pairwise(item.name for item in board.standings))
    for item in board.comparisons:
        if item.score == "regret" and (item.first, item.second) in adjacent:
            yield {"entry": item.first, "next": item.second, **_figures("difference", item.difference)} | _better(item)


def _better(comparison: Comparison) -> dict[str, str]:
    return {"better": comparison.better or "tie"}


def _scores(board: Board) -> Rows:
    for score in SCORES:
        for item, estimate in board.ordered(score):
            place = item.ranks.get(score)
            yield {
                **{"entry": item.name, "mechanism": item.mechanism, "policy": item.policy, "score": score},
                **estimate.model_dump(),
                **{"best_rank": place and place.best, "worst_rank": place and place.worst},
                "attack": _attack(item, score),
            }


def _differences(board: Board) -> Rows:
    for item in board.comparisons:
        yield item.model_dump(exclude={"difference"}) | item.difference.model_dump() | _better(item)
