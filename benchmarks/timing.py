"""Clocks, and the rows that they fill."""

import subprocess
import sys
import time
from contextlib import redirect_stdout
from typing import NamedTuple


class Row(NamedTuple):
    """Two rates of the same kind, so that a larger ratio is better."""

    interface: str
    reference: str
    ours: float
    theirs: float
    unit: str

    def cells(self):
        return (
            self.interface,
            f"{figure(self.ours)} {self.unit}/s",
            self.reference,
            f"{figure(self.ours / self.theirs)}×",
        )


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def cpu_seconds(work, repeats=3):
    """The least of a few timings. The first run may also compile."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def command_seconds(*arguments, repeats=1, **options):
    """The wall time of `collab-env`, start-up included."""
    command, times = [sys.executable, "-m", "collab_env", *map(str, arguments)], []
    for _ in range(repeats):
        start = time.perf_counter()
        ended = subprocess.run(command, check=False, capture_output=True, text=True, **options)
        times.append(time.perf_counter() - start)
        if ended.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{ended.stderr}")
    return min(times)


def print_table(title, columns, rows):
    """In Markdown, a row at a time. Whatever a library prints meanwhile goes to standard error."""
    out, start = sys.stdout, time.perf_counter()
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)
    with redirect_stdout(sys.stderr):
        for row in rows:
            print(f"| {' | '.join(row.cells() if isinstance(row, Row) else row)} |", file=out, flush=True)
        print(f"({title} took {time.perf_counter() - start:.0f} s.)")
