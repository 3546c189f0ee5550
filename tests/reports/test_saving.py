import csv
import errno
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import collab_env
from collab_env import InputError
from collab_env.cli import main
from collab_env.policies import Mixture, Truthful
from collab_env.reports import files
from tests.reports.samples import Sample

QUICK = ["run", "--episodes", "2", "--jobs", "1", "--mechanism", "none", "--set", "horizon=8"]


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_folder_holds_every_output(saved_run, run):
    saved = contents(saved_run)
    figures = {f"figures/{name}.pdf" for name in ("regret_over_time", "penalty_over_time", "z")}
    assert set(saved) == {
        ".files",
        "result.json",
        "report.html",
        "tables/policies.csv",
        "tables/over_time.csv",
        *figures,
    }
    assert all(saved[name].startswith(b"%PDF") for name in figures)
    data = json.loads(saved["result.json"])
    assert (data["format_version"], data["seed"], data["package_version"]) == (1, 3, collab_env.__version__)
    assert (data["setup"]["env_version"], data["setup"]["settings"]["horizon"]) == ("linear_bandit_v0", 32)
    for name in ("policies", "over_time"):
        table = pd.read_csv(saved_run / f"tables/{name}.csv")
        pd.testing.assert_frame_equal(table, run.frame(name), rtol=1e-12)


def test_the_same_result_gives_the_same_bytes(saved_run, tmp_path):
    assert contents(collab_env.load(saved_run).save(tmp_path)) == contents(saved_run)


def test_a_found_policy_is_saved_and_plays_as_it_did(run, tmp_path):
    from collab_env.learning.saved import SavedPolicy

    game = collab_env.make_game(horizon=32)
    result = run.model_copy(update={"traces": []}, deep=True)
    result.found_policies["../cma"] = SavedPolicy.of(game.deviation("greedy"), game)
    loaded = collab_env.load(result.save(tmp_path / "first"))
    assert loaded == result
    loaded.save(tmp_path / "first", overwrite=True)
    copied = collab_env.load(loaded.save(tmp_path / "second")).found_policies
    assert copied == {"cma": tmp_path / "second/policies/cma"}
    again = collab_env.simulate(policies={"agent_0": copied["cma"]}, episodes=8, horizon=32, seed=3, jobs=1)
    assert again.utility == run.utility


def trained(tmp_path, text="{}", **fields):
    """A result that found a policy."""
    policy = tmp_path / f"found-{len(text)}"
    policy.mkdir(exist_ok=True)
    (policy / "policy.json").write_text(text)
    result = Sample(**fields)
    result.found_policies["cma"] = policy
    return result


@pytest.mark.parametrize(
    ("request_", "kept"),
    [
        *(({"policy": path}, True) for path in ("out", "out/policies/cma", "out/policies/cma/policy.json")),
        *(({"policies": {"agent_1": path}}, True) for path in ("link", "link/policies/cma", "policy-link")),
        ({"policy": "elsewhere"}, False),
        ({"search": "out"}, False),
    ],
)
@pytest.mark.parametrize("out", ["out", "link"])
def test_overwriting_keeps_the_policy_that_the_new_result_played(tmp_path, monkeypatch, request_, kept, out):
    monkeypatch.chdir(tmp_path)
    trained(tmp_path).save("out")
    Path("link").symlink_to("out")
    Path("policy-link").symlink_to("out/policies/cma")
    for _ in range(2):
        Sample(request=request_).save(out, overwrite=True)
        assert Path("out/policies/cma/policy.json").exists() == kept


def test_a_new_policy_never_replaces_the_one_that_it_was_trained_against(tmp_path, monkeypatch, capsys):
    out = trained(tmp_path).save(tmp_path / "out")
    before = contents(out)
    with pytest.raises(InputError, match="would replace it"):
        trained(tmp_path, "{ }", request={"policies": str(out)}).save(out, overwrite=True)
    monkeypatch.setattr(collab_env, "train", lambda *_, **__: pytest.fail("the work started"))
    assert main(["train", "--policy", str(out), "--out", str(out), "--overwrite"]) == 2
    assert "would replace it" in capsys.readouterr().err
    assert contents(out) == before


@pytest.mark.parametrize("fault", ["race", "full disk"])
def test_a_policy_that_cannot_be_saved_is_rescued(tmp_path, monkeypatch, capsys, fault):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def train(*_, **__):
        Sample().save(tmp_path / "t") if fault == "race" else monkeypatch.setattr(files, "page", full)
        return trained(tmp_path, "[1]")

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(collab_env, "train", train)
    assert main(["train", "--out", str(tmp_path / "t")]) == 2
    (rescued,) = tmp_path.glob("t-*")
    assert f"saved in {str(rescued)!r} instead" in capsys.readouterr().err
    assert contents(rescued)["policies/cma/policy.json"] == b"[1]"
    assert (rescued / "result.json").exists() == (fault == "race")


def test_formulas_stay_text_and_numbers_stay_numbers(saved_awkward):
    with (saved_awkward / "tables/gains.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["name", "gain", "'=2+2"]
    assert {"'=1+1", "$x$", "\\x1b[31mred", "策略"} <= {row[0] for row in rows}
    assert {row[1] for row in rows} == {"-1.5"}


def test_names_cannot_leave_the_folder_or_collide(saved_awkward):
    assert [path.name for path in saved_awkward.parent.iterdir()] == ["out"]
    assert sorted(path.name for path in (saved_awkward / "figures").iterdir()) == ["Gains-2.pdf", "gains.pdf"]


def test_an_earlier_result_is_replaced_only_when_asked(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(Sample().save(tmp_path))
    with pytest.raises(InputError, match="--overwrite"):
        Sample(seed=1).save(tmp_path)
    assert contents(tmp_path) == before
    after = contents(Sample(seed=1, rows=[]).save(tmp_path, overwrite=True))
    assert set(after) == {".files", "notes.txt", "result.json", "report.html"}
    assert json.loads(after["result.json"])["seed"] == 1


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize(
    "mine", ["figures/mine.pdf", "policies", "report.html", "result.json", "tables/gains.csv", ".files"]
)
def test_overwriting_never_removes_other_files(tmp_path, earlier, mine):
    if earlier:
        Sample().save(tmp_path)
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{mine}' is in the way"):
        Sample(seed=1).save(tmp_path, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("earlier", [False, True])
def test_hidden_files_stay_where_they_are(tmp_path, earlier):
    if earlier:
        trained(tmp_path).save(tmp_path / "out")
    hidden = [tmp_path / "out" / name for name in ("figures/.notes", "policies/cma/.notes", "tables/.old/x.csv")]
    for path in hidden:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    Sample().save(tmp_path / "out", overwrite=True)
    assert [path.read_text() for path in hidden] == ["mine"] * 3


def test_a_folder_written_by_the_first_release_can_be_overwritten(tmp_path):
    (Sample().save(tmp_path) / ".files").write_text("tables/gains.csv")
    assert set(contents(Sample(rows=[]).save(tmp_path, overwrite=True))) == {".files", "result.json", "report.html"}


@pytest.mark.parametrize("earlier", [False, True])
def test_a_save_may_be_killed_at_any_point(tmp_path, monkeypatch, earlier):
    """A kill leaves the folder as it is at that moment, so a copy made before each move stands for one."""
    out, replace, copies = tmp_path / "out", Path.replace, []
    if earlier:
        trained(tmp_path).save(out)
    new = Sample(seed=1, rows=[{"other": 2}], request={"policy": "policies/cma"})

    def copying(source, target):
        copies.append(shutil.copytree(out, tmp_path / f"killed-{len(copies)}"))
        return replace(source, target)

    out.mkdir(exist_ok=True)
    monkeypatch.chdir(out)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copying)
        expected = contents(new.save(out, overwrite=earlier))
    assert len(copies) >= 4
    for copy in copies:
        monkeypatch.chdir(copy)
        assert contents(new.save(copy, overwrite=earlier)) == expected  # the same command, again


def test_a_checkpoint_is_not_an_earlier_result(tmp_path):
    (tmp_path / ".checkpoint").mkdir()
    (tmp_path / ".checkpoint/part").write_text("half")
    assert contents(Sample().save(tmp_path))[".checkpoint/part"] == b"half"


@pytest.mark.parametrize("failing", range(7))
def test_an_interrupted_save_leaves_the_earlier_result(tmp_path, monkeypatch, failing):
    before = contents(Sample().save(tmp_path))
    rename, calls = Path.replace, iter(range(100))

    def interrupted(source, target):
        if next(calls) == failing:
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Sample(seed=1, rows=[{"other": 2}]).save(tmp_path, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("overwrite", [False, True])
def test_saves_that_race_leave_one_whole_result(tmp_path, overwrite):
    results = [Sample(seed=seed, rows=[{"seed": seed}]) for seed in range(4)]
    alone = [contents(result.save(tmp_path / str(result.seed))) for result in results]
    with ThreadPoolExecutor(4) as threads:
        saves = [threads.submit(result.save, tmp_path / "out", overwrite=overwrite) for result in results]
    refusals = [str(save.exception()) for save in saves if save.exception()]
    assert len(refusals) == (0 if overwrite else 3)
    assert all("already holds" in refusal for refusal in refusals)
    assert contents(tmp_path / "out") in [
        files for files, save in zip(alone, saves, strict=True) if not save.exception()
    ]


@pytest.mark.parametrize("name", ["file", "file/below", "x" * 300, "earlier", "broken-link"])
def test_a_bad_folder_is_refused_before_the_work(tmp_path, monkeypatch, capsys, name):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "broken-link").symlink_to(tmp_path / "nowhere")
    Sample().save(tmp_path / "earlier")
    monkeypatch.setattr(collab_env, "simulate", lambda *_, **__: pytest.fail("the work started"))
    assert main([*QUICK, "--out", str(tmp_path / name)]) == 2
    assert name in capsys.readouterr().err


def test_bad_input_leaves_no_folder(tmp_path):
    assert main(["run", "no-such-scenario", "--out", str(tmp_path / "out")]) == 2
    assert not list(tmp_path.iterdir())


def test_the_result_is_printed_when_the_disk_is_full(tmp_path, monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(files, "page", full)
    assert main([*QUICK, "--json", "--out", str(tmp_path)]) == 2
    printed = capsys.readouterr()
    assert json.loads(printed.out)["episodes"] == 2
    assert "No space left" in printed.err
    assert {path.name for path in tmp_path.iterdir()} <= {".checkpoint"}


def test_the_command_saves_what_it_prints(tmp_path, capsys):
    Sample().save(tmp_path)
    assert main([*QUICK, "--json", "--out", str(tmp_path), "--overwrite"]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads((tmp_path / "result.json").read_text())


@pytest.mark.parametrize("wrap", [Truthful, lambda folder: Mixture({folder: 1, "honest": 1})])
def test_overwriting_keeps_a_policy_that_was_played_as_part_of_another(wrap, tmp_path):
    found = collab_env.train(search="cma", budget=0.01, episodes=2, horizon=8).save(tmp_path / "a")
    collab_env.simulate(policies={0: wrap(str(found))}, episodes=2, horizon=8).save(found, overwrite=True)
    assert (found / "policies" / "cma" / "policy.json").exists()


def test_losses_over_time_include_a_cost_where_the_game_has_one():
    result = collab_env.simulate("federated-small", episodes=1, horizon=16, jobs=1)
    last = result.frame("over_time").iloc[-1]
    assert last["cost"] == pytest.approx(result.policies[0].cost)
    assert last["cost"] > 0
