"""Spread work over workers, and save it as it is done. Results never depend on who does the work, or when."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from contextvars import ContextVar, copy_context
from functools import cache, partial
from itertools import pairwise
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from collab_env.core.game import Game
from collab_env.core.plugins import files_held, is_ours
from collab_env.execution.bundles import Bundle, bundled
from collab_env.execution.checkpoint import Checkpoint
from collab_env.execution.cluster import Cluster
from collab_env.execution.costs import step_overhead
from collab_env.execution.episodes import Episodes, Outcomes
from collab_env.execution.fingerprint import Fingerprint
from collab_env.execution.options import Execution
from collab_env.execution.progress import Progress
from collab_env.execution.repeatability import SpotChecks
from collab_env.execution.resuming import NOT_SAVED, Resumable, SampleToReplay, SavedResults
from collab_env.execution.workers import Processes, PythonWork, Threads, Workers

# A chunk should fit in cache and be over quickly. When Python runs at every step, larger ones spread its cost.
CHUNK_WORLDS, CHUNK_BYTES, CHUNK_SECONDS = 1024, 16 << 20, 0.5
PYTHON_CHUNK_BYTES, PYTHON_CHUNK_SECONDS, PYTHON_OVERHEAD_SHARE = 128 << 20, 30.0, 0.05
SMALL_CHUNKS, SMALL_CHUNK_SECONDS = 8, 0.05  # a short request is still split, so that several cores can help
QUEUED, LOOKAHEAD = 2, 16  # per worker: tasks handed out, and tasks begun beyond the oldest unfinished one

_cores = cache(joblib.cpu_count)
_outermost: "ContextVar[Runner | None]" = ContextVar("runner", default=None)


class Runner:
    """Use it in a `with` block. Saved work is kept until the block succeeds.

    A block opened inside another gets the outer runner, with its workers, checkpoint and bar.
    """

    def __init__(self, execution: Execution) -> None:
        self.jobs, self.scheduler, checkpoint = execution.jobs, execution.scheduler, execution.checkpoint
        self.progress = Progress(execution.progress)
        self._checkpoint = None if checkpoint is None else Checkpoint(checkpoint, self.progress.tell)
        self._workers: dict[type, Workers] = {}
        self._compiled: set[tuple[type, type]] = set()
        self._spot_checks = SpotChecks()
        self._sample = SampleToReplay()
        self._python_work = PythonWork()
        self._exits = ExitStack()

    def __enter__(self) -> "Runner":
        if outer := _outermost.get():
            return outer
        self._exits.enter_context(threadpool_limits(1))  # workers already fill the cores
        self._exits.enter_context(self.progress)
        self._exits.enter_context(files_held())
        if self._checkpoint:
            self._exits.enter_context(self._checkpoint)
        self._exits.callback(_outermost.reset, _outermost.set(self))
        self._exits.callback(self._workers.clear)
        return self

    def __exit__(self, *error: Any) -> None:
        self._exits.__exit__(*error)

    def play(self, requests: Sequence[Episodes]) -> list[Outcomes]:
        """The outcomes of each request. The progress bar advances by their nominal seconds."""
        games = {id(request.game): request.game.without_table() for request in requests}
        requests = [dataclasses.replace(request, game=games[id(request.game)]) for request in requests]
        bundles = list(bundled(requests))
        contents = Fingerprint(Bundle.play, requests, [numbers for numbers, _ in bundles])
        for request in requests:
            self._spot_checks.vet(request.game, request.profile, contents.has_users_code)
        chunks = [
            (numbers, bundle.on(part.worlds), len(part.worlds) * bundle.cost)
            for numbers, bundle in bundles
            for part in split(bundle.requests[0], bundle.cost, len(numbers))
        ]
        in_python = any(request.steps_in_python for request in requests)
        parts: list[list[Outcomes]] = [[] for _ in requests]
        kinds = [[(requests[number].game, requests[number].profile) for number in numbers] for numbers, _, _ in chunks]
        played = self._results(Bundle.play, [bundle for _, bundle, _ in chunks], contents, in_python, kinds)
        for (numbers, _, seconds), outcomes in zip(chunks, played, strict=True):
            for number, part in zip(numbers, outcomes, strict=True):
                parts[number].append(part)
            self.progress.advance(seconds)
        return [Outcomes.join(part) for part in parts]

    def map(self, function: Callable[[Any], Any], tasks: Sequence[Any], in_python: bool = False) -> Iterator[Any]:
        """Apply a pure function to each task, in order. `in_python` says that it holds the GIL.

        Results are saved if they are arrays, numbers, text, our records and data classes, or containers of those.
        """
        contents = Fingerprint(function, list(tasks))
        for game in contents.games:
            self._spot_checks.vet(game, [game.honest] * game.settings.n_agents, has_users_code=False)
        return self._results(function, tasks, contents, in_python, [[(function, contents.games[:1])]] * len(tasks))

    def steps(self, start: Callable[[], Resumable], count: int) -> Iterator[Any]:
        """The result of each step of a search, which runs in this process and resumes from its last saved state.

        `start` makes the search, and must hold all that decides it, as a `functools.partial` of its class does.
        """
        return SavedResults(self._checkpoint, Fingerprint(start, count), self.progress).steps(start(), count)

    def _results(
        self, function: Any, tasks: Sequence[Any], contents: Fingerprint, in_python: bool, kinds: Sequence[Any]
    ) -> Iterator[Any]:
        """`kinds` says what each task exercises, so that a sample of the saved work can cover all of it."""
        saved = SavedResults(self._checkpoint, contents, self.progress)
        is_users = contents.has_users_code or not all(is_ours(game.mechanism) for game in contents.games)

        def is_sampled(number: int) -> bool:
            return self._sample.takes(kinds[number] if is_users else ["ours"])

        def works_alone(number: int) -> bool:
            if self.scheduler or min(jobs, len(tasks) - number) <= 1:
                return not self.scheduler
            is_undecided = in_python and self.jobs is None
            return is_undecided and not self._python_work.repays_processes(function, tasks[number], contents)

        in_python |= is_users  # users' code need not be safe for threads
        jobs, begun = self.jobs or _cores(), 0
        while begun < len(tasks) and works_alone(begun):
            if (result := saved.get(begun, is_sampled)) is NOT_SAVED:
                with self._python_work.timed(in_python):
                    result = function(tasks[begun])
                saved.put(begun, result)
            begun += 1
            yield result
        if begun == len(tasks):
            return
        workers = self._hire(jobs, in_python)
        ready: dict[int, Any] = {}
        running: dict[Future, int] = {}
        for number in range(begun, len(tasks)):
            while number not in ready:
                if begun < min(len(tasks), number + LOOKAHEAD * workers.size) and len(running) < QUEUED * workers.size:
                    if (result := saved.get(begun, is_sampled)) is NOT_SAVED:
                        self._compile_once(workers, contents)
                        running[workers.submit(partial(_in_worker, function), tasks[begun], contents)] = begun
                    else:
                        ready[begun] = result
                    begun += 1
                else:
                    for future in _some_finished(workers, running):
                        finished = running.pop(future)
                        ready[finished] = saved.put(finished, workers.result(future))
            yield ready.pop(number)

    def _hire(self, jobs: int, in_python: bool) -> Workers:
        """Workers start when first needed, and stay until the block ends."""
        kind: Any = Cluster if self.scheduler else Processes if in_python else Threads
        if kind not in self._workers:
            self._workers[kind] = Cluster(self.scheduler, self.progress.tell) if self.scheduler else kind(jobs)
            self._exits.callback(self._workers[kind].close)
            self._workers[kind].check()
        return self._workers[kind]

    def _compile_once(self, workers: Workers, contents: Fingerprint) -> None:
        """Fill Numba's cache from one process, before all of them find it empty. A cluster has a cache of its own."""
        for game in contents.games if workers.is_elsewhere else ():
            if (type(game), type(game.mechanism)) not in self._compiled:
                self._compiled.add((type(game), type(game.mechanism)))
                if self.scheduler:
                    (future,) = _some_finished(workers, [workers.submit(_compile, game, contents)])
                    workers.result(future)
                else:
                    _compile(game)


def _some_finished(workers: Workers, futures: Any) -> set[Future]:
    while not (finished := wait(futures, timeout=1, return_when=FIRST_COMPLETED).done):
        workers.check()
    return finished


def _in_worker(function: Callable[[Any], Any], task: Any) -> Any:
    """A task that opens a runner of its own does that work itself, as the other workers have theirs."""
    context = copy_context()
    context.run(_outermost.set, Runner(Execution(jobs=1)))
    return context.run(function, task)


def _compile(game: Game) -> None:
    engine = game.engine()
    engine.reset(0, [0])
    engine.advance(until=0)


def split(request: Episodes, cost: float, runs: int = 1) -> list[Episodes]:
    """The split depends on the request alone. So saved work fits any number of workers, and so do the last digits."""
    n_bytes, seconds, count = CHUNK_BYTES, CHUNK_SECONDS, len(request.worlds)
    fewest = min(SMALL_CHUNKS, count, math.ceil(count * cost / SMALL_CHUNK_SECONDS))
    if request.steps_in_python:
        amortising = step_overhead(request.game, request.profile) / PYTHON_OVERHEAD_SHARE
        n_bytes, seconds, fewest = PYTHON_CHUNK_BYTES, min(max(seconds, amortising), PYTHON_CHUNK_SECONDS), 1
    largest = min(CHUNK_WORLDS, n_bytes // (runs * request.game.world_bytes), seconds / cost)
    return [dataclasses.replace(request, worlds=request.worlds[rows]) for rows in even_parts(count, largest, fewest)]


def even_parts(count: int, largest: float, fewest: int = 1) -> list[slice]:
    """Rows in parts of about one size."""
    n_parts = max(math.ceil(count / max(1, int(largest))), fewest)
    return [slice(*ends) for ends in pairwise(count * number // n_parts for number in range(n_parts + 1))]
