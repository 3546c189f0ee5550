"""The wall time of whole commands, start-up included."""

import os

from benchmarks.timing import command_seconds

COLUMNS = ("Command", "Seconds")


def rows(folder):
    for scenario in "linear-small", "recommender-paper", "federated-small":
        cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / f"compiled-{scenario}")}
        for when in "first use", "once compiled":
            seconds = command_seconds("run", scenario, "--episodes", 2, env=cold)
            yield f"`run {scenario} --episodes 2`, {when}", f"{seconds:.1f}"
    for command in "--help", "list":
        yield f"`{command}`", f"{command_seconds(command, repeats=3):.2f}"
