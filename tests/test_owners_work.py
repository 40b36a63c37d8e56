"""Agents and hooks that use git on the owner's uncommitted work."""

import os
from pathlib import Path

import pytest

from support.desk import eventually
from support.night import AGENT, failing, finishing, limit, with_reason
from support.repo import committed, dirty, git, hook, init_repository, subjects, write

# As pre-commit does: the unstaged edits are out of the tree while the hook works.
HIDING_HOOK = "git checkout -q -- .; touch ../in-hook; sleep 300"
LINES = "".join(f"line {number}\n" for number in range(1, 21))


@pytest.fixture
def project(desk):
    desk.start("a")
    init_repository({"code": LINES, "other": "old\n", ".gitignore": "data/\n"})
    write({"other": "owner\n", "notes": "mine\n"})
    return desk


def needs_you(desk):
    return "\n".join(desk.json("report")["needs_you"])


def test_edits_that_a_hook_had_hidden_come_back_when_it_is_ended(project, night):
    write({"code": LINES.replace("line 20", "owner")})
    hook("pre-commit", HIDING_HOOK)
    night.script(finishing("sed -i 's/line 1$/agent/' code"))
    night.run("--commit", "--timeout", "1s", "--attempts", "1")
    assert Path("other").read_text() == "owner\n"
    assert Path("code").read_text() == LINES.replace("line 20", "owner")


def test_and_when_the_run_is_killed_in_that_hook(live, live_night):
    live.start("a")
    init_repository({"other": "old\n"})
    write({"other": "owner\n"})
    hook("pre-commit", HIDING_HOOK)
    live_night.script(finishing("touch work"))
    run = live.spawn("run", "--agent-cmd", AGENT, "--commit")
    eventually((live.root / "in-hook").exists)
    run.kill()
    run.wait()
    hook("pre-commit", "true")
    assert live_night.run("--commit").code == 0
    assert Path("other").read_text() == "owner\n"
    assert committed() == {"PROGRESS.md", "work"}


@pytest.mark.parametrize("ending", [with_reason, failing])
@pytest.mark.parametrize("wipe", ["git checkout -- .", "git reset --hard HEAD~", "git stash", "git clean -fd"])
def test_the_plans_uncommitted_text_outlives_an_agents_git(project, night, wipe, ending):
    git("commit", "--allow-empty", "--message=second")
    if "clean" in wipe:
        git("rm", "--cached", "PROGRESS.md")
        git("commit", "--message=untrack")
    Path("PROGRESS.md").write_text(Path("PROGRESS.md").read_text() + "\n## Notes\n\nKeep the old port.\n")
    night.script(ending(f"{wipe}; progress note 'cleaned up'; sleep 0.3"), with_reason("true"))
    night.run()
    assert "Keep the old port." in Path("PROGRESS.md").read_text()
    assert project.statuses() == ["done" if ending is with_reason else "failed"]


@pytest.mark.parametrize("options", [[], ["--commit"]])
def test_discarded_work_is_named_with_a_command_that_brings_it_back(project, night, options):
    night.script(finishing("git checkout -- other; git clean -fd; touch work"), with_reason("true"))
    night.run(*options)
    assert "work in notes, other (`progress diff 1 | git apply -R --include=FILE` puts" in needs_you(project)
    assert needs_you(project).count("notes, other") == 1
    assert project.json("report")["left"] == []
    git("apply", "-R", "--include=notes", "--include=other", stdin=project.ok("diff", 1).encode())
    assert (Path("other").read_text(), Path("notes").read_text()) == ("owner\n", "mine\n")


def test_a_move_is_no_harm(desk, night):
    desk.start("a", "b")
    init_repository()
    write({"notes": "mine\n"})
    night.script(finishing("touch scratch"), finishing("mv scratch kept; mv notes moved"))
    night.run()
    assert needs_you(desk) == ""


def test_the_owners_work_that_one_agent_stashes_and_the_next_pops_is_not_committed(desk, night):
    desk.start("a", "b")
    init_repository({"code": "old\n"})
    write({"code": "owner\n", "notes": "mine\n"})
    night.script(finishing("git stash -u -- code notes; touch 1"), finishing("git stash pop --index; touch 2"))
    night.run("--commit")
    assert dirty() == [" M code", "?? notes"]


def test_a_commit_that_the_agent_drops_is_named(project, night):
    git("commit", "--all", "--message=owners")
    dropped = git("rev-parse", "HEAD")[:12]
    night.script(finishing("git reset --hard HEAD~"))
    night.run()
    assert f"took the commit {dropped} off the branch" in needs_you(project)


@pytest.mark.parametrize("ending", [finishing, failing])
def test_the_owners_files_in_an_agents_commit_are_named(project, night, ending):
    night.script(ending("touch work; git add -A; git commit -qm all"))
    night.run("--commit")
    assert "now in the branch's history: notes, other" in needs_you(project)
    assert "still on the branch" not in needs_you(project)


def test_a_failed_agents_commits_are_named_if_the_run_does_not_commit(project, night):
    night.script(failing("touch work; git add work; git commit -qm work"))
    night.run()
    assert "still on the branch" in needs_you(project)


@pytest.mark.parametrize("ending", [finishing, failing])
def test_the_index_goes_back_to_what_the_owner_had_staged(project, night, ending):
    write({"code": "staged by the owner\n"})
    git("add", "code")
    write({"code": LINES})
    night.script(ending("touch work new.key; echo agent >> code; git add -A"))
    night.run("--commit")
    assert git("diff", "--cached", "--name-only").split() == ["code"]
    assert git("show", ":code") == "staged by the owner\n"


def test_what_a_failed_agent_has_merged_is_not_undone(project, night, monkeypatch):
    git("switch", "main")
    write({"team": "theirs\n"})
    git("add", "team")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        git("commit", "--message=team")
    git("switch", "work")
    night.script(failing("git merge main; touch work; git add work; git commit -qm work"))
    night.run("--commit")
    assert git("diff", "--name-only", "main", "work").split() == []
    assert dirty() == [" M PROGRESS.md", " M other", "?? notes"]


def test_a_commit_outside_the_project_is_not_undone(desk, night):
    desk.start("a")
    os.chdir(desk.root)
    write({".gitignore": "/*\n!/outside\n!/" + desk.project.name + "\n", "outside": "old\n"})
    init_repository()
    os.chdir(desk.project)
    night.script(failing("touch work; echo new > ../outside; git commit -qm owners ../outside"))
    night.run("--commit")
    assert subjects() == ["owners"]


@pytest.mark.parametrize("ending", [finishing, failing])
def test_an_ignored_file_under_a_new_name_is_neither_taken_out_nor_committed(project, night, ending):
    write({"data/db": "the only one"})
    os.utime("data/db", (1, 1))
    night.script(ending("mv data storage; touch work"))
    night.run("--commit")
    assert Path("storage/db").read_text() == "the only one"
    assert "?? storage/db" in dirty()
    assert "storage/db" in project.ok("report")
    assert "?? work" not in dirty()


def test_what_the_owner_has_committed_of_a_phase_is_not_set_aside(project, night):
    def commit_it():
        git("add", "half")
        git("commit", "--message=half", check=False)

    night.script([["sh", "touch half"], *limit(night.after(hours=1))], failing("touch rest"))
    project.clock.on_sleep = commit_it
    night.run()
    assert (Path("half").exists(), Path("rest").exists()) == (True, False)


def test_a_new_file_in_a_tracked_folder_is_committed_whatever_the_folder_is_called(desk, night):
    desk.start("a")
    init_repository({"tools/venv/x.py": ""})
    night.script(finishing("touch tools/venv/y.py .envrc .env~"))
    night.run("--commit")
    assert committed() == {"PROGRESS.md", "tools/venv/y.py"}


def test_an_example_of_a_conflict_is_no_conflict(project, night):
    night.script(finishing(r"printf '```\n<<<<<<< a\n=======\n>>>>>>> b\n```\n' > guide.md"))
    assert night.run("--commit").code == 0


def test_an_unstaged_configuration_of_the_hooks_stops_only_the_commits(project, night):
    hook("pre-commit", "echo '[ERROR] Your pre-commit configuration is unstaged.'; exit 1")
    night.script(finishing("touch work"))
    assert night.run("--commit").code == 0
    assert "went on without commits" in needs_you(project)


def test_after_a_crash_the_work_up_to_a_surviving_agents_report_is_the_phases(live, live_night):
    live.start("a")
    init_repository({"old": ""})
    work = "rm old; touch ../ready; until test -e ../go; do sleep 0.05; done; sleep 0.3; touch late; progress done"
    live_night.script([["sh", f"{work}; touch ../said"]])
    run = live.spawn("run", "--agent-cmd", AGENT, "--commit")
    eventually((live.root / "ready").exists)
    run.kill()
    run.wait()
    (live.root / "go").touch()
    eventually((live.root / "said").exists)
    assert live_night.run("--commit").code == 0
    assert committed() == {"PROGRESS.md", "old", "late"}
