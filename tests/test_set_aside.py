"""A failed phase's change leaves the tree, and nothing else does."""

import errno
import os
import shutil
import time
from pathlib import Path

import pytest

from bench import mishaps
from progressfile.runner.workspace import change_file, listing, snapshots
from support.desk import call, eventually
from support.night import AGENT, QUICK_DONE, failing, finishing, limit
from support.repo import dirty, git, init_repository, tree_of, write

LINES = "".join(f"line {number}\n" for number in range(1, 21))


@pytest.mark.parametrize("in_repository", [True, False])
def test_one_failure_does_not_spoil_the_night(desk, night, in_repository):
    desk.start("a", "b", "c", "d")
    write({"code": "good\n"})
    if in_repository:
        init_repository()
    night.script(
        finishing("touch 1"), *[finishing("echo broken > code; touch 2")] * 3, finishing("touch $PROGRESS_PHASE")
    )
    result = night.run("--verify", "grep -q good code")
    assert desk.statuses() == ["done", "failed", "done", "done"]
    assert sorted(tree_of(desk.project)) == ["1", "3", "4", "code"]
    assert "set aside 2, code; `progress diff 2 --apply` puts that back" in result.out
    assert desk.json("report")["set_aside"] == [
        {"id": "2", "files": ["2", "code"], "command": "progress diff 2 --apply"}
    ]
    assert "2: 2, code — put back with `progress diff 2 --apply`" in desk.ok("report")

    assert desk.json("diff")["files"] == ["1", "3", "4"]
    assert "code | 2 +-" in desk.ok("diff", 2, "--stat")
    git("apply", stdin=desk.ok("diff", 2).encode())
    assert Path("code").read_text() == "broken\n"


def test_a_snapshot_leaves_the_repository_as_it_is(desk, night):
    desk.start("a")
    init_repository({"code": "one\n"})
    write({"code": "staged\n", "new": "mine\n"})
    git("add", "code")
    before = tree_of(desk.project / ".git")
    night.script(failing("echo more >> new; touch other"))
    night.run()
    assert tree_of(desk.project / ".git") == before
    assert (Path("code").read_text(), Path("new").read_text()) == ("staged\n", "mine\n")
    assert not (next(desk.home.glob("state/plans/*")) / "snapshots").exists()


def test_what_the_owner_does_between_attempts_stays(desk, night):
    desk.start("a")
    init_repository({"apart": LINES, "same": LINES})
    night.script(
        [["sh", "sed -i 's/line 1$/agent/' apart same; touch made"], *limit(night.after(hours=1))],
        failing("sed -i 's/line 10/agent again/' apart"),
    )

    def edit():
        write({"apart": Path("apart").read_text().replace("line 20", "owner"), "same": "owner\n", "mine": ""})

    desk.clock.on_sleep = edit
    night.run()
    assert Path("apart").read_text() == LINES.replace("line 20", "owner")
    assert Path("same").read_text() == "owner\n"
    assert sorted(tree_of(desk.project)) == ["apart", "mine", "same"]
    assert "same — not set aside: it holds changes of yours too" in desk.ok("report")
    assert "owner" not in desk.ok("diff", 1)


@pytest.mark.parametrize("in_repository", [True, False])
def test_what_git_ignores_before_or_after_is_never_touched(desk, night, in_repository):
    desk.start("a")
    write({".gitignore": ".env\nbuild/\n", ".env": "old", "build/old": "", "notes": "old", "logs/.gitignore": "*\n"})
    if in_repository:
        init_repository()
        git("rm", "--cached", "notes")
    night.script(
        failing("echo notes > .gitignore; echo new | tee .env notes; touch build/new; rm logs/.gitignore; touch logs/x")
    )
    night.run()
    assert Path(".gitignore").read_text() == ".env\nbuild/\n"
    assert [Path(name).read_text() for name in (".env", "notes")] == ["new\n", "new\n"]
    assert sorted(os.listdir("build")) == ["new", "old"]


def test_a_tracked_file_counts_even_in_an_ignored_folder(desk, night):
    desk.start("a")
    init_repository({"dist/kept.js": "old"})
    write({".gitignore": "dist/\n", "dist/built.js": "old"})
    night.script(failing("echo new | tee dist/*"))
    night.run()
    assert [Path("dist", name).read_text() for name in ("kept.js", "built.js")] == ["old", "new\n"]


def test_nothing_outside_the_project_is_touched(desk, night, monkeypatch):
    init_repository({"app/lib/code": "old", "elsewhere/code": "theirs"})
    monkeypatch.chdir("app")
    desk.plan = desk.project / "app/PROGRESS.md"
    desk.start("a")
    night.script(failing("rm -r lib; ln -s ../elsewhere lib; touch ../outside"))
    night.run()
    assert Path("lib/code").read_text() == "old"
    assert Path("../elsewhere/code").read_text() == "theirs"
    assert Path("../outside").exists()
    git("apply", stdin=desk.ok("diff", 1).encode())
    assert Path("lib").is_symlink()


def test_what_the_agent_has_staged_is_unstaged(desk, night):
    desk.start("a")
    init_repository({"code": "old", "gone": "old"})
    night.script(failing("echo new > code; touch new; git rm -q gone; git add code new"))
    night.run()
    assert dirty() == [" M PROGRESS.md"]


def test_a_retry_is_told_of_the_earlier_work_and_both_stay_within_reach(desk, night):
    desk.start("a")
    night.script(failing("touch first"), failing("touch second"))
    night.run()
    desk.ok("retry")
    night.run()
    assert "`progress diff 1 --earlier 1 --apply` puts it back" in night.calls[1]["brief"]
    assert [work["command"] for work in desk.json("report")["set_aside"]] == [
        "progress diff 1 --earlier 1 --apply",
        "progress diff 1 --apply",
    ]
    assert desk.json("diff", 1, "--earlier", 1, "--apply")["files"] == ["first"]
    assert desk.json("diff", 1, "--apply")["files"] == ["second"]


def test_putting_back_is_all_or_nothing(desk, night):
    desk.start("a")
    write({"code": "old\n"})
    night.script(failing("echo agent > code; touch new"))
    night.run()
    write({"code": "owner\n"})
    assert "code: it has changed since, so nothing was put back" in desk.error("diff", 1, "--apply")


def test_the_work_of_a_phase_that_its_agent_deletes_is_set_aside(desk, night):
    desk.start("a", "b")
    night.script(finishing("touch half; sed -i '/Phase 1/d' PROGRESS.md"), [QUICK_DONE])
    assert night.run().code == 3
    assert not Path("half").exists()
    assert desk.json("diff", 1)["files"] == ["half"]


@pytest.mark.parametrize(
    ("turns", "statuses"),
    [
        (["fail", "fail", "done", "fail", "fail", "fail"], "ffdfffp"),
        (["fail", "nothing", "done", "nothing", "nothing"], "ffdffpp"),
    ],
)
def test_a_run_stops_at_three_failures_in_a_row_or_two_that_used_up_their_attempts(desk, night, turns, statuses):
    desk.start(*"abcdefg")
    night.script(*({"fail": failing(":"), "done": [QUICK_DONE], "nothing": []}[turn] for turn in turns))
    assert night.run("--attempts", 1).code == 3
    assert "".join(status[0] for status in desk.statuses()) == statuses


def test_past_a_limit_the_summary_says_so_and_the_night_goes_on(desk, night, monkeypatch):
    desk.start("a", "b")
    write({"data": "x" * 2000})
    monkeypatch.setattr(listing, "LARGEST_FILE", 1000)
    assert "such as data, cannot be set aside" in night.run("--dry-run").out
    monkeypatch.setattr(listing, "LARGEST_FILE", 5000)
    monkeypatch.setattr(snapshots, "MOST_BYTES", 1000)
    night.script(failing("touch half"), [QUICK_DONE])
    assert "failed work cannot be set aside, because more than" in night.run().out
    assert desk.statuses() == ["failed", "done"]
    assert "all its files — not set aside" in desk.ok("report")


def test_without_git_the_summary_says_so(desk, night, monkeypatch):
    desk.start("a")
    night.script(failing(": > half"))
    monkeypatch.setenv("PATH", str(desk.root / "bin"))
    assert "failed work cannot be set aside, because git is not installed" in night.run().out
    assert desk.statuses() == ["failed"]


def test_old_changes_are_pruned_but_not_those_of_a_failed_phase(desk, night, monkeypatch):
    monkeypatch.setattr(change_file, "CHANGES_KEPT", 1)
    desk.start(*"abcde")
    night.script(failing("touch 1"), finishing("touch $PROGRESS_PHASE"))
    night.run()
    assert [call("diff", phase_id).code for phase_id in "12345"] == [0, 1, 1, 0, 0]


def test_a_full_disk_takes_nothing_out_of_the_tree_before_its_copy_is_saved(desk, night, monkeypatch):
    desk.start("a")
    night.script(failing("echo precious > work"))

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr("progressfile.runner.workspace.tree.save_change", full)
        assert "No space left" in night.run().err
    assert Path("work").exists()
    night.run()
    assert not Path("work").exists()
    assert "+precious" in desk.ok("diff", 1)


def test_after_a_crash_what_changed_later_is_the_owners(live, live_night):
    live.start("a")
    live_night.script([["sh", "touch agents; touch ../ready"], ["sleep", 300]], failing(":"))
    with open("night.log", "w") as log:
        run = live.spawn("run", "--agent-cmd", AGENT, stdout=log)
    eventually((live.root / "ready").exists)
    (sign_of_life,) = live.home.glob("state/plans/*/before.json")
    eventually(lambda: sign_of_life.stat().st_mtime > (live.root / "ready").stat().st_mtime)
    run.kill()
    run.wait()
    eventually(lambda: time.time() > sign_of_life.stat().st_mtime + 0.2)
    write({"mine": ""})
    shutil.rmtree(live_night.calls[0]["env"]["PROGRESS_REPORTS"])
    live_night.run()
    assert sorted(tree_of(live.project)) == ["mine", "night.log"]


@pytest.mark.parametrize(("seed", "options"), [(0, []), (1, ["--commit"]), (2, []), (3, ["--commit"])])
def test_a_night_with_mishaps_finishes_all_that_can_be_finished(desk, night, seed, options):
    result = mishaps.one_night(desk.project, seed, *options)
    assert result["finished"] == result["possible"]
    assert result["false_ticks"] == 0
    assert result["green_mornings"] == 1
