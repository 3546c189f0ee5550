"""Show on standard error how a job is going, and how long it has left."""

import logging
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any, Self

from collab_env.escaping import unescaped, visible

FIRST_LINE_SECONDS, LONGEST_SILENCE = 10.0, 300.0  # between the lines of a log, which thin out as a stage goes on


def _in_words(seconds: float) -> str:
    size, unit = (3600, "h") if seconds > 3 * 3600 else (60, "min") if seconds > 120 else (1, "s")
    return f"about {math.ceil(seconds / size):,} {unit} left" if seconds > 0 else ""


class Part:
    """Some stages that belong together, such as a point of a sweep. The parts before it give the whole job's pace."""

    def __init__(self, name: str, share: float, before: "Part | None") -> None:
        self.name, self.share, self.began, self.is_timed = name, share, monotonic(), True
        self._rest, self._timed_share, self._timed_seconds = 1.0, 0.0, 0.0
        if before:
            self._rest = before._rest - before.share
            self._timed_share = before._timed_share + before.share * before.is_timed
            self._timed_seconds = before._timed_seconds + (self.began - before.began) * before.is_timed

    @property
    def seconds_left(self) -> float:
        """Of the whole job, or zero if that is not known."""
        pace = self._timed_seconds / self._timed_share if self._timed_share else 0
        return self._rest * pace - min(monotonic() - self.began, self.share * pace)


class Stage:
    """Work in nominal seconds. Until some has been timed, a nominal second is taken for a real one."""

    def __init__(self, description: str, total: float | None, part: Part | None = None) -> None:
        self.description = visible(f"{part.name}: {description}" if part else description)
        self.total, self.part = total, part
        self.began = self._advanced = monotonic()
        self.done = self._timed_work = self._timed_seconds = 0.0

    def advance(self, amount: float, is_timed: bool) -> None:
        before, self._advanced = self._advanced, monotonic()
        is_timed &= self.done > 0  # the first batch also waits for compiling and for workers to start
        self.done += amount
        self._timed_work += amount * is_timed
        self._timed_seconds += (self._advanced - before) * is_timed

    @property
    def left(self) -> str:
        """The time remaining in words, or nothing if it is not known."""
        pace = self._timed_seconds / self._timed_work if self._timed_work else 1.0
        seconds = ((self.total or 0) - self.done) * pace - (monotonic() - self._advanced)
        own = _in_words(seconds)
        if not self.part:
            return own
        whole = self.part.seconds_left
        return f"{_in_words(whole)} in all" if whole > max(seconds, 1) else own and f"{own} in this stage"

    def line(self) -> str:
        share = f"{min(self.done / self.total, 1):.0%} done" if self.total and self.done else ""
        return f"{self.description}… {', '.join(filter(None, [share, self.left]))}".rstrip()


class Progress:
    """Shows each stage of a job in turn: as a bar on a terminal, and as lines in a log. Unless shown, it is silent."""

    def __init__(self, shown: bool = False) -> None:
        self._shown, self._stage = shown, Stage("Starting", None)
        self._bar: Any = None
        self._told: set[str] = set()
        self._part: Part | None = None
        self._remark = ""
        self._logged: set[str] = set()  # the parts, and the stages outside any, that have had a line
        self._last_line, self._next_line, self._is_skipping = "", math.inf, False
        if shown:
            from rich import progress
            from rich.console import Console

            if (console := Console(file=unescaped(sys.stderr))).is_interactive:
                name, left = (f"{{task.fields[stage].{field}}}" for field in ("description", "left"))
                self._bar = progress.Progress(
                    progress.TextColumn(name, markup=False),
                    *(progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()),
                    progress.TextColumn(left),
                    console=console,
                    transient=True,
                    redirect_stdout=False,
                    redirect_stderr=False,  # rich would obey the escape codes in what it redirects
                )
                self._task = self._bar.add_task("", total=None, stage=self._stage)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def part(self, name: str, share: float = 0.0) -> None:
        """Begin a part of the job, which names the stages that follow. `share` is of the whole work, if it is known."""
        self._part = Part(name, share, self._part)

    @contextmanager
    def remarking(self, remark: str) -> Iterator[None]:
        """Add some words to each stage in this block."""
        self._remark = f", {remark}"
        try:
            yield
        finally:
            self._remark = ""

    def stage(self, description: str, total: float | None) -> None:
        """Begin a stage of so many nominal seconds, or of an unknown length."""
        self._stage = Stage(description := description + self._remark, total, self._part)
        if self._bar:
            self._bar.remove_task(self._task)
            self._task = self._bar.add_task("", total=total, stage=self._stage)
        elif self._shown:
            subject = self._part.name if self._part else description
            if subject not in self._logged or monotonic() >= self._next_line:
                self._log()
            self._logged.add(subject)

    def advance(self, amount: float) -> None:
        self._stage.advance(amount, is_timed=not self._is_skipping)
        self._is_skipping = False
        if self._bar:
            self._bar.advance(self._task, amount)
        elif monotonic() >= self._next_line:
            self._log()

    def skip(self) -> None:
        """The next advance is of saved work, which says nothing of the pace."""
        self._is_skipping = True
        if self._part:
            self._part.is_timed = False

    def tell(self, message: str) -> None:
        """Show a message, once. If progress is not shown, it goes to Python's logging."""
        if message not in self._told:
            self._told.add(message)
            self._print(visible(message))

    def _log(self) -> None:
        if (line := self._stage.line()) != self._last_line:
            self._print(line)
        self._last_line, now = line, monotonic()
        self._next_line = now + min(max((now - self._stage.began) / 2, FIRST_LINE_SECONDS), LONGEST_SILENCE)

    def _print(self, line: str) -> None:
        if self._bar:
            self._bar.console.print(line, markup=False, highlight=False, emoji=False, soft_wrap=True)
        elif self._shown:
            with suppress(OSError):  # a closed pipe or a full log must not cost the run
                print(line, file=sys.stderr, flush=True)
        else:
            logging.getLogger("collab_env").warning(line)
