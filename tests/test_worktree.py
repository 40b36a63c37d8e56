"""`run --worktree`."""

import sys
from pathlib import Path

import pytest

from support.desk import call
from support.night import QUICK_DONE, failing, finishing
from support.repo import dirty, git, init_repository, subjects, tree_of, write

BRANCH = "progress/job"
OWN_FILE = finishing("echo work > $PROGRESS_PHASE")


@pytest.fixture
def project(desk):
    desk.start("a", "b", "c")
    init_repository({"code": "old\n", ".gitignore": ".env\n.other\nbuilt\n"})
    return desk


def test_the_owners_checkout_gets_only_the_marks_and_the_branch_merges(project, night):
    write({"code": "the owner works on\n"})
    before = tree_of(project.project)
    meddle = r"sed -i 's/\[ \]/[x]/' PROGRESS.md; touch 1; git add -A; git commit -qm own"
    night.script(finishing(meddle), failing("touch 2; echo x >> PROGRESS.md; git commit -qam bad"), OWN_FILE)
    result = night.run("--worktree")
    assert result.out.endswith(f"Merge it with: git merge {BRANCH}\n")
    assert f"To merge:\n    git merge {BRANCH}\n" in project.ok("report")
    assert project.statuses() == ["done", "failed", "done"]
    assert tree_of(project.project) == before
    assert subjects() == []

    git("merge", BRANCH)
    assert git("diff", "--name-only", "main", "work").split() == ["1", "3"]
    assert project.json("report")["merge"] is None
    project.ok("diff", 2, "--apply")
    assert Path("2").exists()


def test_every_edit_to_the_real_plan_is_the_owners_but_additions_stay_bounded(project, night):
    edit = r"""sed -i '/Phase 3/d; s/. . Phase 2/[x] Phase 2/' "$PROGRESS_PLAN" """
    night.script(finishing(edit), finishing("progress add more"))
    assert night.run("--worktree").code == 0
    assert len(night.calls) == 1
    project.ok("add", "d")
    assert night.run().code == 3
    assert project.entry()["reason"] == "added"


def test_included_files_are_copied_and_the_setup_runs_once(project, night):
    write({".worktreeinclude": ".env\ncode\n", ".env": "KEY=1", ".other": "", "code": "not committed"})
    night.script(failing(":"))
    for _ in range(2):
        night.run("--worktree", "--setup", "cat .env code >> built", "--verify", "test -e built")
    worktree = Path(project.entry()["worktree"])
    assert (worktree / "built").read_text() == "KEY=1old\n"
    assert not (worktree / ".other").exists()
    assert not worktree.is_relative_to(project.home)


def test_a_start_that_is_refused_leaves_no_worktree_and_no_branch(project, night):
    assert "Worktree:" in night.run("--worktree", "--dry-run").out
    assert "--setup failed" in night.run("--worktree", "--setup", "false").err
    assert len(git("worktree", "list").splitlines()) == 1
    assert git("branch", "--list", "progress/*") == ""
    assert "--worktree" in call("run", "--setup", "true").err


def test_a_check_that_would_test_the_owners_code_is_caught(project, night, monkeypatch):
    write({"src/shed/__init__.py": ""})
    git("add", "src")
    git("commit", "--message=package")
    monkeypatch.setenv("PYTHONPATH", str(project.project / "src"))
    night.script([QUICK_DONE])
    assert (
        "would test your checkout" in night.run("--worktree", "--verify", f"{sys.executable} -B -c 'import shed'").err
    )
    own = f"PYTHONPATH=src:$PYTHONPATH {sys.executable} -B -c 'import shed'"
    assert night.run("--worktree", "--verify", own).code == 0


def test_a_later_run_goes_on_with_the_branch_and_after_a_merge_from_head(project, night):
    night.script(OWN_FILE, failing(":"), failing(":"), OWN_FILE, failing(":"), finishing("cp code 3"))
    night.run("--worktree")
    write({"code": "newer\n"})
    git("commit", "--message=newer", "code")
    project.ok("retry")
    assert "its branch is 1 commit behind yours" in night.run().out
    assert subjects(BRANCH) == ["Phase 1: a", "Phase 2: b"]

    git("merge", "--no-edit", BRANCH)
    project.ok("retry")
    assert "behind" not in night.run("--worktree").out
    assert git("show", f"{BRANCH}:3") == "newer\n"


def test_commands_find_the_run_from_both_sides_and_remove_keeps_unsaved_work(project, night, monkeypatch):
    night.script(OWN_FILE, [["sh", "touch half; progress pause"], ["sleep", 60]])
    night.run("--worktree")
    worktree = Path(project.entry()["worktree"])
    assert f"Worktree: {worktree} ({BRANCH})" in project.ok("status")
    assert "saved nowhere else (half)" in project.error("remove")
    with monkeypatch.context() as patch:
        patch.chdir(worktree)
        assert project.json("status")["counts"]["done"] == 1
    (worktree / "half").unlink()
    assert f"the branch {BRANCH} stays" in project.ok("remove")
    assert not worktree.exists()
    assert subjects(BRANCH) == ["Phase 1: a"]


def test_a_project_in_a_subfolder_and_a_check_that_formats(desk, night, monkeypatch):
    init_repository({"app/code": "old\n"})
    monkeypatch.chdir("app")
    desk.plan = desk.project / "app/PROGRESS.md"
    desk.start("a", "b")
    night.script(finishing("echo untidy $PROGRESS_PHASE >> code"))
    assert night.run("--worktree", "--verify", "sed -i s/untidy/tidy/ code").code == 0
    assert git("show", f"{BRANCH}:app/code") == "old\ntidy 1\ntidy 2\n"
    assert dirty(desk.entry()["worktree"]) == []
    assert len(desk.json("remove", "--done")["removed"]) == 1
    assert len(git("worktree", "list").splitlines()) == 1


def test_a_file_that_the_setup_has_changed_too_is_committed(project, night):
    night.script(finishing("echo agent >> code"), OWN_FILE)
    night.run("--worktree", "--setup", "echo setup >> code")
    assert git("show", f"{BRANCH}:code") == "old\nsetup\nagent\n"


def test_after_a_squash_merge_the_next_night_starts_from_the_owners_head(project, night):
    night.script(finishing("echo $PROGRESS_PHASE >> code"))
    night.run("--worktree")
    git("merge", "--squash", BRANCH)
    git("commit", "--message=squashed")
    assert project.json("report")["merge"] is None
    project.ok("add", "d")
    night.run()
    git("merge", "--ff-only", BRANCH)
    assert Path("code").read_text() == "old\n1\n2\n3\n4\n"


def test_a_leftover_in_the_way_of_the_next_night_is_said_to_be_in_the_worktree(project, night):
    night.script(OWN_FILE)
    night.run("--worktree", "--setup", "echo setup >> code")
    git("merge", BRANCH)
    write({"code": "new\n"})
    git("commit", "--message=later", "code")
    project.ok("add", "d")
    error = night.run().err
    assert project.entry()["worktree"] in error
    assert "code" in error
