"""The manual's examples run, its commands parse, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from collab_env.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "baselines" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def pages(select):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if select(page)], ids=lambda page: str(page.relative_to(ROOT))
    )


def commands(page):
    lines = "".join(blocks(page, "sh|bash|console|shell|")).replace("\\\n", " ")
    return re.findall(r"(?:^|\$ |bin/)collab-env ([^\n|>&;]*)", lines, re.MULTILINE)


@pages(lambda page: blocks(page, "python"))
def test_python_examples_run(page, tmp_path):
    script = []
    for block in blocks(page, "python|toml"):
        if named := re.match(r"# file: (\S+)", block):
            (tmp_path / named[1]).write_text(block, "utf-8")
        elif block in blocks(page, "python"):
            script.append(block)
    (tmp_path / "page.py").write_text("\n".join(script), "utf-8")
    run = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pages(commands)
def test_commands_parse(page):
    for command in commands(page):
        function, *_ = app.parse_args(shlex.split(command, comments=True), exit_on_error=False)
        assert callable(function)


@pages(Path.exists)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)(?:#[^)]*)?\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [
        page.name for page in (ROOT / "docs").rglob("*.md") if f"({page.relative_to(ROOT).as_posix()})" not in readme
    ] == []


@pytest.mark.parametrize("script", sorted(path.stem for path in (ROOT / "measurements").glob("*.py")))
def test_each_script_behind_the_figures_still_loads(script):
    assert import_module(f"measurements.{script}").__doc__
