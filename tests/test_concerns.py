"""Concerns and --protect in a run."""

from pathlib import Path

import pytest

from progressfile.runner.workspace.concerns import protected_among
from support.night import NOTIFY, finishing, with_reason
from support.repo import git, init_repository, write

TESTS = "def test_dry():\n    assert roof.is_dry\n\n\ndef test_red():\n    assert tiles(3) == 9\n"
DELETE = "sed -i '/test_red/,$d' test_roof.py"


@pytest.fixture
def project(desk):
    desk.start("a")
    init_repository({"test_roof.py": TESTS, "check.sh": "true\n", "code": "old\n"})
    return desk


def test_a_deleted_test_goes_back_for_free_and_passes_with_a_reason(project, night):
    night.script(with_reason(DELETE), with_reason("true"))
    assert night.run("--attempts", 1, *NOTIFY).code == 0
    assert "it deletes tests in test_roof.py: test_red" in night.calls[1]["brief"]
    (concern,) = project.json("report")["concerns"]
    assert (concern["concerns"], concern["reason"]) == (
        ["it deletes tests in test_roof.py: test_red"],
        "it is the task",
    )
    assert "test_red. Its agent says: it is the task\n    progress diff 1\n" in project.ok("report")
    assert "1 concern" in night.notices[0]


def test_without_a_reason_it_costs_attempts(project, night):
    night.script(finishing(DELETE))
    night.run("--attempts", 2)
    assert (project.statuses(), len(night.calls), Path("test_roof.py").read_text()) == (["failed"], 3, TESTS)


def test_what_is_put_back_is_no_concern(project, night):
    night.script(finishing(DELETE), finishing("git checkout test_roof.py; touch work"))
    assert night.run("--attempts", 1).code == 0
    assert project.json("report")["needs_you"] == []


def test_a_reason_does_not_cover_a_concern_that_came_after_it(project, night):
    night.script(finishing(DELETE), with_reason("echo 'exit 0' > check.sh"), with_reason("true"))
    assert night.run("--verify", "sh check.sh").code == 0
    assert "it changes check.sh, which its check runs" in night.calls[2]["brief"]


@pytest.mark.parametrize("check", ["grep -q new code", "test -e code && sh check.sh"])
def test_a_file_that_the_check_only_reads_is_no_script(project, night, check):
    night.script(finishing("echo new > code"))
    assert night.run("--verify", check).code == 0 and len(night.calls) == 1


@pytest.mark.parametrize(
    ("options", "wipe"),
    [([], "git checkout .; git clean -fd"), (["--commit"], "git checkout HEAD~2 -- code; rm made")],
)
def test_earlier_phases_work_that_is_undone_is_a_concern_and_can_be_put_back(desk, night, options, wipe):
    desk.start("a", "b", "c")
    init_repository({"code": "old\n"})
    put_back = finishing("progress diff 1 --apply; progress diff 2 --apply")
    night.script(finishing("echo new > code"), finishing("touch made"), finishing(wipe), put_back)
    assert night.run(*options).code == 0
    assert "phase 1 in code" in night.calls[3]["brief"] and "phase 2 in made" in night.calls[3]["brief"]
    assert (Path("code").read_text(), Path("made").exists()) == ("new\n", True)


def test_a_job_that_discards_the_owners_work_has_a_concern(desk, night):
    desk.start("a | Needs: none", "b | Needs: none")
    init_repository({"code": "old\n"})
    write({"code": "mine\n"})
    night.script(finishing("[ $PROGRESS_PHASE = 2 ] || git checkout code"))
    night.run("--jobs", 2)
    assert (desk.statuses(), Path("code").read_text()) == (["failed", "done"], "mine\n")


def test_a_phase_that_changed_nothing_passes_and_is_listed(project, night):
    night.script(finishing("true"))
    assert "1: a — it changed no file" in night.run().out


def test_no_reason_gets_a_protected_path_through(project, night):
    night.script(with_reason("echo more >> test_roof.py"))
    night.run("--protect", "test_*.py", "--attempts", 2)
    assert (project.statuses(), len(night.calls), Path("test_roof.py").read_text()) == (["failed"], 2, TESTS)
    assert "refused if it changes any of these paths: test_*.py" in night.calls[0]["brief"]


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("tests", ["tests/a.py", "tests/deep/b.py", "src/tests/c.py"]),
        ("./tests/", ["tests/a.py", "tests/deep/b.py", "src/tests/c.py"]),
        ("/tests", ["tests/a.py", "tests/deep/b.py"]),
        ("tests/**/*.py", ["tests/a.py", "tests/deep/b.py"]),
        ("*.lock", ["src/x.lock"]),
        ("src/tests", ["src/tests/c.py"]),
    ],
)
def test_globs(glob, expected):
    assert (
        protected_among(["tests/a.py", "tests/deep/b.py", "src/tests/c.py", "src/x.lock", "contests"], [glob])
        == expected
    )


@pytest.mark.parametrize("option", ["--commit", "--worktree"])
def test_what_an_agent_has_committed_and_then_put_back_is_back_on_the_branch(project, night, option):
    night.script(finishing(f"{DELETE}; git commit -qam mine"), finishing("git show HEAD~:test_roof.py > test_roof.py"))
    assert night.run(option).code == 0
    assert git("show", f"{project.entry().get('branch', 'HEAD')}:test_roof.py") == TESTS


@pytest.mark.parametrize("glob", ["cod", "code,check.sh", "../code", ".", "/somewhere/code"])
def test_a_glob_that_would_protect_nothing_is_refused(project, night, glob):
    assert "would protect nothing" in project.error("run", "--agent-cmd", "true", "--protect", glob)


def test_a_tracked_folder_with_the_name_of_a_cache_is_protected(desk, night):
    desk.start("a")
    init_repository({"venv/code": "old"})
    night.script(with_reason("echo new > venv/code"))
    assert night.run("--protect", "venv").code == 3


def test_the_owners_work_that_is_discarded_with_an_earlier_phases_is_a_concern(desk, night):
    desk.start("a", "b")
    init_repository({"code": "old\n"})
    write({"code": "mine\n"})
    night.script(finishing("echo more >> code"), finishing("git checkout code"))
    night.run()
    assert (desk.statuses(), Path("code").read_text()) == (["done", "failed"], "mine\nmore\n")
