"""`--commit` commits a phase's change and nothing else, and git's state is kept as the run found it."""

import json
import threading
from pathlib import Path

import pytest

from progressfile.runner.workspace import commits
from support.desk import call
from support.night import QUICK_DONE, failing, finishing, limit
from support.repo import committed, dirty, git, hook, init_repository, subjects, write

LINES = "".join(f"line {number}\n" for number in range(1, 21))
OWN_FILE = finishing("echo work > $PROGRESS_PHASE")
CONFLICT = (
    "git switch -qc side; echo side > code; git commit -qm side code; "
    "git switch -q work; echo ours > code; git commit -qm ours code; git merge side"
)


@pytest.fixture
def project(desk):
    desk.start("a", "b")
    init_repository({"code": LINES, "other": LINES})
    return desk


def left(desk):
    return {file: group["reason"] for group in desk.json("report")["left"] for file in group["files"]}


def test_each_done_phase_is_one_commit_and_a_failed_one_is_none(desk, night):
    desk.start("a", "b", "c")
    init_repository({"old": "x"})
    night.script(finishing("git mv old new; progress note 'moved it'"), failing("touch 2"), OWN_FILE)
    assert night.run("--commit").code == 3
    assert subjects() == ["Phase 1: a", "Phase 3: c"]
    assert committed("HEAD~") == {"PROGRESS.md", "old", "new"}
    assert "moved it" in git("log", "-1", "--format=%b", "HEAD~")
    assert dirty() == []
    assert len(desk.json("report")["commits"]) == 2


def test_the_first_commit_of_a_repository(desk, night):
    desk.start("a")
    git("init")
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.com")
    night.script(OWN_FILE)
    assert night.run("--commit").code == 0
    assert committed() == {"PROGRESS.md", "1"}
    assert dirty() == []


def test_the_owners_changes_stay_out_and_stay_as_they_are(project, night):
    write({"code": LINES.replace("line 20", "owner"), "other": "staged\n", "draft": "mine\n"})
    git("add", "other")
    night.script([["sh", "sed -i 's/line 1$/agent/' code; echo more >> draft"], *limit(night.after(hours=1))], OWN_FILE)
    project.clock.on_sleep = lambda: write({".env": "KEY=1", "later": ""})
    assert night.run("--commit").code == 0
    assert committed("HEAD~") == {"PROGRESS.md", "1", "code"}
    assert git("show", "HEAD:code") == LINES.replace("line 1\n", "agent\n")
    assert dirty() == [" M code", "?? .env", "?? draft", "?? later", "M  other"]
    assert left(project) == {"draft": "it holds changes of yours too"}


def test_secrets_dependencies_and_large_files_are_named_and_not_committed(project, night):
    make = (
        "mkdir -p web/node_modules/x; touch .env .env.example web/node_modules/x/a.js; truncate -s 11M big; "
        r"printf -- '-----BEGIN RSA PRIVATE KEY-----\nMIIE\n' > deploy"
    )
    night.script(finishing(make), [QUICK_DONE])
    assert night.run("--commit").code == 0
    assert committed("HEAD~") == {"PROGRESS.md", ".env.example"}
    assert sorted(left(project)) == [".env", "big", "deploy", "web/node_modules"]


@pytest.mark.parametrize(
    "script", ["grep -q untidy 1 && sed -i s/untidy/tidy/ 1 && exit 1; :", "sed -i s/untidy/tidy/ 1; git add -A"]
)
def test_a_hook_may_rewrite_the_phases_files_but_not_add_the_owners(project, night, script):
    write({"mine": ""})
    hook("pre-commit", script)
    night.script(finishing("echo untidy > 1"), OWN_FILE)
    assert night.run("--commit").code == 0
    assert len(night.calls) == 2
    assert git("show", "HEAD:1") == "tidy\n"
    assert dirty() == ["?? mine"]
    assert "+tidy" in project.ok("diff", 1)


def test_a_hook_that_refuses_goes_back_to_the_agent_who_gives_a_subject(project, night):
    git("commit", "--allow-empty", "--message=fix: earlier")
    hook("commit-msg", "grep -q '^feat: ' $1 || { echo 'start with feat:'; exit 1; }")
    night.script(OWN_FILE, [["sh", "progress done --subject 'feat: the thing'"]])
    assert night.run("--commit").code == 0
    assert "    fix: earlier" in night.calls[0]["brief"]
    assert "start with feat:" in night.calls[1]["brief"]
    assert subjects() == ["fix: earlier", "feat: the thing", "feat: the thing"]


def test_a_hook_that_always_refuses_fails_the_phase(project, night):
    hook("pre-commit", "date +%N >> 1; exit 1")
    night.script(OWN_FILE)
    assert night.run("--commit", "--attempts", 2, "--on-failure", "stop").code == 3
    assert project.statuses() == ["failed", "pending"]
    assert dirty() == [" M PROGRESS.md"]


def test_what_keeps_every_commit_from_being_made_is_found_at_the_start(project, night):
    git("config", "commit.gpgsign", "true")
    git("config", "gpg.program", "false")
    assert "cannot sign" in night.run("--commit").err
    git("config", "user.useConfigOnly", "true")
    git("config", "--unset", "user.email")
    assert "user.email" in night.run("--commit").err
    assert not night.calls


@pytest.mark.parametrize(
    "mishap",
    [
        "git config commit.gpgsign true; git config gpg.program false",
        "touch .git/index.lock",
        "echo no-such-linter > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
    ],
)
def test_when_committing_becomes_impossible_the_night_goes_on(project, night, monkeypatch, mishap):
    monkeypatch.setattr(commits, "LOCK_SECONDS", 0.1)
    night.script(finishing(f"touch 1; {mishap}"), OWN_FILE)
    assert night.run("--commit").code == 0
    assert subjects() == []
    assert "went on without commits" in project.ok("report")


def test_a_locked_index_is_waited_for(project, night, monkeypatch):
    sleep = commits.time.sleep

    def unlock(seconds):
        if seconds == 0.1 and threading.current_thread() is threading.main_thread():
            Path(".git/index.lock").unlink(missing_ok=True)
        sleep(seconds)

    monkeypatch.setattr(commits.time, "sleep", unlock)
    night.script(finishing("touch 1 .git/index.lock"), OWN_FILE)
    assert night.run("--commit").code == 0
    assert subjects() == ["Phase 1: a", "Phase 2: b"]


def test_work_in_a_submodule_or_only_in_line_ends_is_named(desk, night, monkeypatch):
    (desk.root / "library").mkdir()
    monkeypatch.chdir(desk.root / "library")
    init_repository({"inner": "old"})
    monkeypatch.chdir(desk.project)
    desk.start("a", "b", "c", "d")
    init_repository({".gitattributes": "* text=auto\n", "code": "one\n"})
    git("-c", "protocol.file.allow=always", "submodule", "add", desk.root / "library", "library")
    git("commit", "--message=library")
    night.script(
        finishing("echo new > library/inner"),
        finishing(r"printf 'one\r\n' > code"),
        failing("touch library/half half; git init -q clone"),
        OWN_FILE,
    )
    night.run("--commit")
    assert subjects() == ["library", "Phase 4: d"]
    assert sorted(left(desk)) == ["clone", "code", "library"]
    assert Path("library/half").exists()
    assert not Path("half").exists()


def test_commits_go_through_the_repositorys_filters(desk, night):
    desk.start("a")
    init_repository({"dos": b"one\r\ntwo\r\n"})
    git("config", "core.autocrlf", "true")
    night.script(finishing(r"printf 'three\r\n' | tee -a dos > new; chmod +x new; ln -s new link"))
    assert night.run("--commit").code == 0
    assert (git("show", "HEAD:dos"), git("show", "HEAD:new")) == ("one\r\ntwo\r\nthree\r\n", "three\n")
    assert [line[:6] for line in git("ls-tree", "HEAD", "link", "new").splitlines()] == ["120000", "100755"]


def test_the_commits_of_an_agent_whose_phase_fails_are_undone_by_a_new_one(project, night):
    write({"mine": "mine"})
    night.script(failing("echo bad > code; git add -A; git commit -qm 'agent was here'"), OWN_FILE)
    night.run("--commit")
    assert subjects() == ["agent was here", 'Revert "Phase 1: a"', "Phase 2: b"]
    assert git("diff", "--name-only", "main", "work").split() == ["2", "PROGRESS.md"]
    assert dirty() == ["?? mine"]
    assert Path("mine").read_text() == "mine"


def test_an_agent_that_commits_part_of_its_work_gets_the_rest_committed(project, night):
    night.script(finishing("echo one > code; git commit -qm own code; echo two >> code; touch rest"), [QUICK_DONE])
    assert night.run("--commit").code == 0
    assert git("show", "HEAD:code") == "one\ntwo\n"
    assert dirty() == []
    assert left(project) == {}


@pytest.mark.parametrize(
    ("deed", "told", "mend"),
    [
        ("git switch -q main", "git is on the branch main", "git switch -q work"),
        ("git switch -q --detach", "a detached HEAD", "git switch -q work"),
        (CONFLICT, "in the middle of a merge", "git merge --abort"),
        (r"printf '<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n' > code", "code has conflict markers", "echo 1 > code"),
    ],
)
def test_an_agent_must_put_git_right_before_its_phase_ends(project, night, deed, told, mend):
    night.script(finishing(f"touch 1; {deed}"), finishing(mend), OWN_FILE)
    assert night.run("--commit").code == 0
    assert [started["env"]["PROGRESS_PHASE"] for started in night.calls] == ["1", "1", "2"]
    assert told in night.calls[1]["brief"]
    assert subjects()[-2:] == ["Phase 1: a", "Phase 2: b"]
    assert subjects("main") == []


def test_a_run_pauses_when_its_agent_never_puts_git_right(project, night):
    night.script(failing("touch 1; git switch -q main"))
    assert night.run("--attempts", 2).code == 3
    assert (project.entry()["reason"], project.statuses()) == ("git", ["in_progress", "pending"])
    assert len(night.calls) == 2
    assert Path("1").exists()


def test_a_branch_switch_by_the_owner_pauses_the_run_and_stops_every_start(project, night):
    night.script(limit(night.after(hours=1)), OWN_FILE)
    project.clock.on_sleep = lambda: git("switch", "main")
    assert night.run("--commit").code == 3
    assert "git is on the branch main" in project.error("resume")
    assert "git is on the branch main" in night.run("--commit").err
    git("switch", "work")
    assert night.run("--commit").code == 0
    assert subjects("main") == []


def test_a_run_does_not_start_in_the_middle_of_a_merge(project, night):
    assert call("run", "--agent-cmd", CONFLICT, "--attempts", 1).code == 3
    assert "in the middle of a merge" in night.run().err


def test_a_note_reaches_the_commit_as_plain_text(project, night):
    report = json.dumps({"say": "done", "text": "a\0b \x1b[31mred", "subject": "x\x1b[0m\ny"})
    write({project.root / "report": f"{report}\n"})
    night.script([["sh", 'touch $PROGRESS_PHASE; cat ../report >> "$PROGRESS_REPORTS/reports.jsonl"']])
    assert night.run("--commit").code == 0
    assert git("log", "-1", "--format=%B").strip() == "x y\n\na b red"


def test_a_phase_that_the_owner_ends_is_committed_too(project, night):
    night.script([["sh", "touch 1; env -u PROGRESS_REPORTS progress done 1"]], OWN_FILE)
    assert night.run("--commit").code == 0
    assert subjects() == ["Phase 1: a", "Phase 2: b"]
    assert dirty() == []
