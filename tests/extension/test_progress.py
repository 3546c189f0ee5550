"""What a run shows while it works, and what never reaches the terminal."""

import contextlib

import pytest

import collab_env
from collab_env import InputError
from collab_env.cli import main
from collab_env.execution import progress

CODE, SPELLED = "\x1b]0;title\x07\x9b2J", r"\x1b]0;title\x07\x9b2J"
QUICK = ["--episodes", "2", "--jobs", "1", "--set", "horizon=4"]


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])
    return now


def test_a_log_shows_the_time_remaining_at_the_measured_pace(clock, capsys):
    with progress.Progress(shown=True) as shown:
        shown.stage("Playing", 1000)
        clock[0] = 3
        shown.advance(1)  # with the compiling
        shown.skip()
        shown.advance(499)  # saved work, which takes no time
        for seconds in (7, 15):
            clock[0] = seconds
            shown.advance(30)
    assert capsys.readouterr().err.splitlines() == ["Playing… about 17 min left", "Playing… 56% done, about 88 s left"]


def test_parts_give_the_time_left_in_the_whole_job_and_a_line_each(clock, capsys):
    with progress.Progress(shown=True) as shown:
        for number, seconds in enumerate([0, 5, 5, 5], 1):
            shown.part(f"Point {number} of 4", 0.25)
            shown.stage("Playing", 1)
            shown.stage("Measuring", 1)
            if not seconds:
                shown.skip()  # saved work says nothing of the pace
            clock[0] += seconds
    lefts = ["1 s left in this stage"] * 2 + ["10 s left in all", "5 s left in all"]
    expected = [f"Point {number} of 4: Playing… about {left}" for number, left in enumerate(lefts, 1)]
    assert capsys.readouterr().err.splitlines() == expected


def test_a_log_does_not_repeat_itself(clock, capsys):
    with progress.Progress(shown=True) as shown:
        for description in ["Playing", "Solving"] * 3:
            shown.stage(description, None)
        clock[0] = 60
        shown.advance(1)
    assert capsys.readouterr().err.splitlines() == ["Playing…", "Solving…"]


def test_the_bar_shows_the_time_remaining_before_any_work_ends(clock, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress.Progress(shown=True) as shown:
        shown.stage(f"[red]{CODE}", 6 * 3600)
    printed = capsys.readouterr().err
    assert "about 6 h left" in printed
    assert f"[red]{SPELLED}" in printed


@pytest.mark.parametrize(
    "arguments",
    [
        [CODE],
        ["run", f"--{CODE}"],
        ["run", "--episodes", CODE],
        ["run", "--mechanism", f"{CODE}/mine.py:Missing"],
        ["run", "--mechanism", f"{CODE}/mine.py:Broken", *QUICK],
        ["run", "--mechanism", f"{CODE}/mine.py:Warning", *QUICK],
        ["run", "--out", f"{CODE}/out", *QUICK],
        ["run", f"{CODE}/bad.toml"],
        ["check", "--mechanism", f"{CODE}/mine.py:Broken"],
    ],
)
def test_escape_codes_never_reach_the_terminal(write, capsys, arguments):
    write(f"{CODE}/bad.toml", "=")
    write(f"{CODE}/out/.checkpoint/other.sqlite", "")
    write(
        f"{CODE}/mine.py",
        """
        import sys
        from collab_env.linear import LinearMechanism

        class Broken(LinearMechanism):
            def memory(self, settings):
                raise RuntimeError(__file__)

        class Warning(LinearMechanism):
            def memory(self, settings):
                print(__file__, file=sys.stderr)
                return {}
        """,
    )
    with contextlib.suppress(SystemExit):
        main(arguments)
    printed = "".join(capsys.readouterr())
    assert SPELLED in printed
    assert not set(printed) & set("\x1b\x07\x9b")


def test_nor_through_a_fault_of_our_own(monkeypatch, capsys):
    monkeypatch.setattr(collab_env, "simulate", lambda scenario, *_, **__: exec("raise OSError(scenario)"))
    assert main(["run", CODE]) == 1
    assert f"OSError: {SPELLED}" in capsys.readouterr().err


def test_nor_through_an_error_in_python():
    assert str(InputError(f"There is no {CODE}.")) == f"There is no {SPELLED}."
