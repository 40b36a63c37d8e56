"""--jobs: independent phases at once, with every promise of a single run."""

import signal
from pathlib import Path

import pytest
from rich.console import Console

from progressfile.parsers.agent_names import Agent
from progressfile.parsers.plan.independence import most_at_once
from progressfile.parsers.plan.parse import parse_plan
from progressfile.runner.core.settings import Settings
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import look
from progressfile.runner.run.display import Display
from progressfile.runner.workspace.job_trees import JobTrees
from progressfile.runner.workspace.tree import Tree
from support import native
from support.desk import call, eventually, is_running, lines_of
from support.night import NOTIFY
from support.repo import committed, dirty, git, hook, init_repository, subjects, tree_of, write

FREE = " | Needs: none"
# An agent's turn is the shell text for its phase. It can wait until a file in the scratch home is there.
AGENT = """
cat > ~/brief-$PROGRESS_PHASE
echo "$PROGRESS_PHASE $$ $PWD" >> ~/starts
turn=$(grep -c "^$PROGRESS_PHASE " ~/starts)
say() { echo "{\\"say\\": \\"$1\\", \\"text\\": \\"$2\\"}" >> "$PROGRESS_REPORTS/reports.jsonl"; }
await() { for _ in $(seq 600); do eval "$1" && return; sleep 0.05; done; exit 1; }
begun() { await "grep -q '^$1 ' ~/starts"; }
logged() { await "grep -rqs '\\"event\\": *\\"$1\\", *\\"phase\\": *\\"$2\\"' ~/.claude/state/plans/*/journal"; }
. ~/turn-$PROGRESS_PHASE
"""
OWN_FILE = "echo work > file-$PROGRESS_PHASE; say done"


def prepare(desk, turns, files=None, phases=None):
    """Returns the arguments of the run."""
    desk.write(native(*(phases or [f"p{number}{FREE}" for number in range(1, len(turns) + 1)])))
    init_repository(files)
    (desk.root / "agent.sh").write_text(AGENT)
    for number, turn in enumerate(turns, 1):
        (desk.root / f"turn-{number}").write_text(turn)
    return ["run", "PROGRESS.md", "--agent-cmd", "sh ~/agent.sh", "--jobs", "3"]


def starts(desk):
    return [line.split() for line in lines_of(desk.root / "starts")]


def order(desk):
    return [
        (line["event"], line["phase"]) for line in desk.json("log")["events"] if line["event"] in ("attempt", "done")
    ]


def brief_of(desk, phase):
    return (desk.root / f"brief-{phase}").read_text()


def worktrees():
    return git("worktree", "list").splitlines()[1:]


@pytest.mark.parametrize(
    ("text", "width"),
    [
        ("- [ ] a\n- [ ] b\n", 1),
        (native("a", "b" + FREE, "c | Needs: 1", "d | Needs: 1", "e | Needs: 1", "f"), 3),
        ("- [ ] T001 a\n- [ ] T002 [P] b\n- [ ] T003 [P] c\n- [ ] T004 d\n- [ ] T005 [P] e\n", 2),
        ("## Phase 1: A\n- [ ] T001 [P] a\n## Phase 2: B\n- [ ] T002 [P] b\n", 1),
        ("## Task 1: a\n## Task 2: b\nDepends on: none\n", 2),
        ("## Task 1: a\n## Task 2: b\nDepends on: the schema\n", 1),
        ("## Phase 1: A\n- [x] T001 a\n## Phase 2: B\nDepends on: Phase 1\n- [ ] T002 b\n- [ ] T003 c\n", 1),
        ("| Phase | Status | Needs |\n|-|-|-|\n| 1 | todo | — |\n| 2 | todo | — |\n| 3 | todo | |\n", 2),
    ],
)
def test_only_what_the_plan_declares_is_independent(text, width):
    phases = parse_plan(text).phases
    assert most_at_once(phases, {phase for phase in phases if not phase.closed}) == width


@pytest.mark.parametrize("options", [[], ["--commit"], ["--worktree"]])
def test_three_phases_are_worked_on_at_once_and_all_land(desk, night, options):
    run = prepare(desk, [f"begun 1; begun 2; begun 3; {OWN_FILE}"] * 4)
    result = call(*run, *options)
    assert result.code == 0, result
    assert "3; 4 phases can run at once" in result.out
    assert len({folder for _, _, folder in starts(desk)}) == 3
    if "--worktree" in options:
        git("merge", desk.entry()["branch"])
    assert sorted(tree_of(desk.project)) == [f"file-{number}" for number in range(1, 5)]
    assert sorted(subjects()) == [f"Phase {number}: p{number}" for number in range(1, 5) if options]
    assert len(worktrees()) == ("--worktree" in options)
    assert len(desk.json("diff")["files"]) == 4


def test_a_phase_without_needs_waits_for_all_before_it_and_sees_their_work(desk, night):
    turns = [f"logged done 3; {OWN_FILE}", "test -e file-1 && test -e file-3 && say done", OWN_FILE]
    assert call(*prepare(desk, turns, phases=["a", "b", "c" + FREE])).code == 0
    assert order(desk) == [
        ("attempt", "1"),
        ("attempt", "3"),
        ("done", "3"),
        ("done", "1"),
        ("attempt", "2"),
        ("done", "2"),
    ]


def test_a_job_starts_from_the_tree_as_it_is_and_leaves_the_owners_work_out_of_its_commit(desk, night):
    edit = "test -x tool && test -e .env && ! test -e old && sed -i s/^z/Z/ text && say done"
    files = {"text": "a\n\n\n\nz\n", "old": "", ".gitignore": ".env\n", ".worktreeinclude": ".env\n"}
    run = prepare(desk, [edit, OWN_FILE], files)
    write({"text": "A\n\n\n\nz\n", "tool": "", ".env": ""})
    Path("tool").chmod(0o755)
    Path("old").unlink()
    assert call(*run, "--commit").code == 0
    assert (Path("text").read_text(), git("show", "HEAD:text")) == ("A\n\n\n\nZ\n", "a\n\n\n\nZ\n")
    assert dirty() == [" D old", " M text", "?? tool"]


def test_a_conflict_goes_back_to_its_agent_on_the_new_base_and_costs_no_attempt(desk, night):
    second = """
    if [ $turn = 1 ]; then echo two > shared; echo work > other; logged done 1; say done; exit; fi
    cp shared ~/seen; test -e other && echo both > shared && say done
    """
    run = prepare(desk, ["begun 2; echo one > shared; say done", second], {"shared": "none\n"})
    assert call(*run, "--attempts", 1, "--commit").code == 0
    assert "one\n=======\ntwo\n" in (desk.root / "seen").read_text()
    assert "conflicts with this phase's in shared" in brief_of(desk, 2)
    assert (Path("shared").read_text(), committed()) == ("both\n", {"shared", "other", "PROGRESS.md"})


def test_conflict_markers_never_land_not_even_in_a_code_fence(desk, night):
    second = "[ $turn = 1 ] && sed -i s/none/two/ doc.md; logged done 1; say done"
    run = prepare(desk, ["begun 2; sed -i s/none/one/ doc.md; say done", second], {"doc.md": "```\nnone\n```\n"})
    assert call(*run).code == 3
    assert (desk.statuses(), Path("doc.md").read_text()) == (["done", "failed"], "```\none\n```\n")


def test_the_checks_run_on_the_combined_result(desk, night):
    second = """
    if [ $turn = 1 ]; then touch right; logged done 1; say done; exit; fi
    ls ~/project > ~/meanwhile; test -e left && mv right middle && say done
    """
    run = prepare(desk, ["begun 2; touch left; say done", second])
    assert call(*run, "--verify", "! ls left right").code == 0
    assert "the check `! ls left right` exited 1" in brief_of(desk, 2)
    assert lines_of(desk.root / "meanwhile") == ["PROGRESS.md", "left"]
    assert sorted(tree_of(desk.project)) == ["left", "middle"]


def test_a_commit_that_a_hook_refuses_goes_back_to_its_job(desk, night):
    run = prepare(desk, ["if [ $turn = 1 ]; then touch bad; else mv bad good; fi; say done", OWN_FILE])
    hook("pre-commit", "! test -e bad")
    assert call(*run, "--commit").code == 0
    assert (sorted(tree_of(desk.project)), dirty()) == (["file-2", "good"], [])


def test_the_same_new_file_from_two_jobs_is_no_conflict_and_outlives_the_one_that_fails(desk, night):
    same = "mkdir -p pkg/__pycache__; touch pkg/__init__.py; printf '\\0%s' $$ > pkg/__pycache__/a.pyc"
    run = prepare(desk, [f"begun 2; {same}; say done", f"{same}; touch pkg/bad; logged done 1; say done"])
    call(*run, "--verify", "! test -e pkg/bad", "--attempts", 1)
    assert (desk.statuses(), desk.events("refused")) == (["done", "failed"], [])
    assert sorted(tree_of(desk.project)) == ["pkg", "pkg/__init__.py", "pkg/__pycache__", "pkg/__pycache__/a.pyc"]


def test_a_failure_and_a_question_leave_the_other_job_alone_and_their_work_can_come_back(desk, night):
    asking = "if [ $turn = 1 ]; then touch half; say ask which; else test -e half && say done; fi"
    run = prepare(desk, ["touch broken; say failed", asking, f"logged failed 1; logged asked 2; {OWN_FILE}"])
    assert call(*run, *NOTIFY).code == 3
    assert (desk.statuses(), sorted(tree_of(desk.project))) == (["failed", "pending", "done"], ["file-3"])
    assert [notice.split()[0] for notice in night.notices[:2]] == ["question", "stopped"]
    assert "1: broken — put back with `progress diff 1 --apply`" in desk.ok("report")
    desk.ok("answer", 2, "this")
    desk.ok("retry", 1)
    (desk.root / "turn-1").write_text(
        "test ! -e broken && progress diff 1 --earlier 1 --apply && mv broken ok; say done"
    )
    assert call(*run).code == 0
    assert sorted(tree_of(desk.project)) == ["file-3", "half", "ok"]


def test_after_a_limit_the_others_finish_and_the_phase_goes_on_with_its_work(desk, night):
    limit = f"echo 'Claude AI usage limit reached|{int(night.after(hours=1))}'; exit 1"
    first = f"if [ $turn = 1 ]; then touch half; {limit}; fi; test -e half && test -e file-2 && say done"
    run = prepare(desk, [first, f"logged attempt_ended 1; {OWN_FILE}", OWN_FILE])
    assert call(*run, "--jobs", 2).code == 0
    assert night.starts() == ["12:00:00", "12:00:00", "13:00:15", "13:00:15"]


def test_on_failure_stop_lets_the_other_job_finish_and_starts_no_more(desk, night):
    run = prepare(desk, ["say failed", f"logged failed 1; {OWN_FILE}", OWN_FILE])
    assert call(*run, "--jobs", 2, "--on-failure", "stop").code == 3
    assert (desk.statuses(), desk.entry()["reason"]) == (["failed", "done", "pending"], "failed")


def test_what_pauses_the_run_in_one_job_lets_the_other_agent_finish(desk, night):
    run = prepare(desk, ["[ $turn = 1 ] && exit 127; say done", f"logged attempt_ended 1; sleep 1; {OWN_FILE}"])
    assert call(*run).code == 3
    assert call(*run).code == 0
    assert ([phase for phase, _, _ in starts(desk)].count("2"), Path("file-2").exists()) == (1, True)


def test_an_agents_own_git_does_not_reach_the_next_phase_of_its_job(desk, night):
    first = "git switch -qc mine; touch one; git add one; git commit -qm mine; say done"
    third = '[ -z "$(git branch --show-current)" ] && test -e one && say done'
    run = prepare(desk, [first, "logged done 3; say done", third])
    assert call(*run, "--jobs", 2, "--commit").code == 0
    assert (subjects()[0], dirty()) == ("Phase 1: p1", [])


def test_setup_runs_once_in_each_job_and_its_files_stay_there(desk, night):
    run = prepare(desk, [f"test -e deps && {{ {OWN_FILE}; }}"] * 4)
    assert call(*run, "--jobs", 2, "--setup", "touch deps; echo >> ~/setups").code == 0
    assert (len(lines_of(desk.root / "setups")), Path("deps").exists()) == (2, False)


def test_a_setup_that_fails_says_so_and_leaves_no_worktree(desk, night):
    result = call(*prepare(desk, [OWN_FILE] * 2), "--setup", "echo secret; false", *NOTIFY)
    assert (result.code, worktrees()) == (1, []) and "--setup failed" in result.err
    assert "secret" not in "".join(night.notices)


def test_it_says_at_the_start_that_it_needs_git(desk, night):
    desk.start("a" + FREE, "b" + FREE)
    assert "--jobs needs git" in desk.error("run", "--agent-cmd", "true", "--jobs", 2)


def test_it_says_at_the_start_that_nothing_is_independent_and_uses_one_job(desk, night):
    result = call(*prepare(desk, [OWN_FILE] * 2, phases=["a", "b"]))
    assert result.code == 0 and "no two open phases are independent" in result.out
    assert {folder for _, _, folder in starts(desk)} == {str(desk.project)}


def test_a_plan_that_is_broken_for_a_while_ends_no_agent(desk, night):
    breaks = (
        "cp $PROGRESS_PLAN ~/good; echo > $PROGRESS_PLAN; logged attempt_ended 2; sleep 1; cp ~/good $PROGRESS_PLAN"
    )
    run = prepare(desk, [f"begun 2; {breaks}; {OWN_FILE}", f"await '! grep -q Phase $PROGRESS_PLAN'; {OWN_FILE}"])
    assert call(*run).code == 0
    assert len(starts(desk)) == 2


HALF = """
if [ $turn = 1 ]; then touch half-$PROGRESS_PHASE; echo >> ~/ready; sleep 60; fi
test -e half-$PROGRESS_PHASE && say done
"""


def two_at_work(live):
    run = prepare(live, [HALF] * 2)
    process = live.spawn(*run)
    eventually(lambda: len(lines_of(live.root / "ready")) == 2)
    return run, process


def test_status_shows_each_job_with_its_agent(live, live_night):
    two_at_work(live)
    assert "Job 1: --agent-cmd, phase 1 (working): p1\nJob 2: --agent-cmd, phase 2" in live.ok("status")
    assert [job["id"] for job in live.json("status")["jobs"]] == ["1", "2"]


@pytest.mark.parametrize("how", ["pause", signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("jobs", [1, 3])
def test_a_run_that_is_stopped_or_killed_goes_on_with_each_jobs_work(live, live_night, how, jobs):
    run, process = two_at_work(live)
    agents = [int(pid) for _, pid, _ in starts(live)]
    live.ok("pause") if how == "pause" else process.send_signal(how)
    process.communicate(timeout=30)
    assert dirty() == [" M PROGRESS.md"]
    if how == signal.SIGKILL:
        assert len(live.json("status")["job_worktrees"]) == 2
    else:
        assert worktrees() == []
    again = live.spawn(*run, "--jobs", jobs)
    output, _ = again.communicate(timeout=30)
    assert again.returncode == 0, output
    assert sorted(tree_of(live.project)) == ["half-1", "half-2"]
    assert not any(map(is_running, agents)) and worktrees() == []


def test_remove_saves_the_work_of_a_killed_runs_jobs_and_deletes_their_worktrees(live, live_night):
    _, process = two_at_work(live)
    process.kill()
    process.communicate()
    live.ok("remove")
    assert (worktrees(), live.json("diff", 2, "--file", live.plan)["files"]) == ([], ["half-2"])


def test_a_chat_that_takes_a_jobs_phase_is_told_where_its_work_is(live, live_night):
    _, process = two_at_work(live)
    process.terminate()
    process.communicate()
    assert "2: p2 — begun; its work so far is only in `progress diff 2`" in live.ok("report")
    assert "`progress diff 1 --apply` brings that work here" in live.ok("next")
    assert live.json("diff", 1, "--apply")["files"] == ["half-1"]


def test_a_phase_that_the_owner_skips_meanwhile_does_not_land(desk, night):
    skip = "env -i HOME=$HOME $(command -v progress) skip 1 --session $PROGRESS_SESSION"
    assert call(*prepare(desk, [f"{skip}; {OWN_FILE}", OWN_FILE])).code == 0
    assert (desk.statuses(), sorted(tree_of(desk.project))) == (["skipped", "done"], ["file-2"])
    assert desk.events("set_aside")[0]["files"] == ["file-1"]


@pytest.mark.parametrize("options", [[], ["--jobs", 1, "--worktree"]])
def test_an_agents_own_tick_in_the_real_plan_is_merged_and_checked(desk, night, options):
    tick = "sed -i '/Phase 1/s/^- . ./- [x]/' $PROGRESS_PLAN"
    run = prepare(desk, [f"{tick}; [ $turn = 1 ] || touch file-1", OWN_FILE])
    assert call(*run, "--verify", "test -e file-$PROGRESS_PHASE", *options).code == 0
    assert (len(desk.events("check_failed")), desk.json("diff")["files"]) == (1, ["file-1", "file-2"])


@pytest.mark.parametrize("ending", ["say done", "exit 0"])
def test_work_that_no_change_can_hold_fails_its_phase_and_keeps_its_worktree(desk, night, ending):
    run = prepare(desk, [f"git init -q web; touch web/app; {ending}", OWN_FILE, OWN_FILE])
    assert call(*run, "--jobs", 2).code == 3
    assert desk.statuses() == ["failed", "done", "done"]
    (kept,) = (line.split()[0] for line in worktrees())
    assert Path(kept, "web/app").exists() and kept in desk.ok("report")


def test_a_project_in_a_subfolder_lands_and_an_edit_outside_it_is_not_dropped(desk, night, monkeypatch):
    run = prepare(desk, [OWN_FILE, "echo new > ../lib; say done"], {"lib": "old", "app/code": ""})
    monkeypatch.chdir("app")
    assert call(run[0], desk.plan, *run[2:]).code == 3
    assert (desk.statuses(), Path("file-1").exists()) == (["done", "failed"], True)
    assert "its work on ../lib cannot be taken out of a job" in desk.ok("report")


def test_a_check_that_formats_leaves_nothing_of_a_refused_change_to_the_other_jobs(desk, night):
    run = prepare(desk, ["echo bad > a.py; say done", "logged failed 1; echo good > b.py; say done"])
    call(*run, "--commit", "--attempts", 1, "--verify", "sed -i 's/$/;/' *.py; ! grep bad *.py")
    assert (desk.statuses(), git("show", "HEAD:b.py"), dirty()) == (["failed", "done"], "good;\n", [])


def test_a_folder_that_meets_a_file_is_a_conflict(desk, night):
    second = "if [ $turn = 1 ]; then mkdir x; touch x/y; logged done 1; else mv x z; touch x; fi; say done"
    assert call(*prepare(desk, ["begun 2; touch x; say done", second])).code == 0
    assert "conflicts with this phase's in x" in brief_of(desk, 2)
    assert sorted(tree_of(desk.project)) == ["x", "z", "z/y"]


def test_what_setup_rewrites_is_no_conflict(desk, night):
    run = prepare(desk, ["echo phase >> lock; say done", OWN_FILE], {"lock": "start\n"})
    assert call(*run, "--setup", "echo setup >> lock").code == 0
    assert (Path("lock").read_text(), desk.events("refused")) == ("start\nphase\n", [])


def test_a_phase_in_progress_waits_for_what_it_needs(desk, night):
    run = prepare(desk, [OWN_FILE, "test -e file-1 && say done", OWN_FILE], phases=["a", "b | Needs: 1", "c" + FREE])
    desk.write(desk.text().replace("pending", "in_progress"))
    assert call(*run, "--attempts", 1).code == 0


def test_add_can_declare_a_phase_independent(desk):
    desk.start("a")
    desk.ok("add", "b", "--needs", "none")
    assert parse_plan(desk.text()).phases[1].has_own_needs


def test_the_live_view_shows_each_job_and_each_agents_quota(live, live_night):
    two_at_work(live)
    live.ok("window", "set", "2h", "--used", 100, "--agent", "codex")
    live.ok("window", "set", "1h", "--used", 40)
    settings = Settings(agent="claude", agent_list=(Agent("claude"), Agent("codex")), jobs=3)
    display, console = Display(), Console(width=100, record=True)
    display.update(look(Target(live.project, settings)))
    console.print(display.panel())
    lines = [line.partition(", resets")[0] for line in console.export_text().splitlines()]
    assert lines[1:3] == ["claude: quota 40% used", "codex: quota used up"]
    assert [line.partition(":")[0] for line in lines[3::2]] == ["Job 1", "Job 2"]


def test_litter_that_a_job_finds_from_another_goes_with_the_last_of_them(desk):
    desk.start("a")
    init_repository()
    jobs = JobTrees(Tree(desk.plan, desk.project), desk.project)
    first, second = (jobs.fresh(job, "", 10) for job in (1, 2))
    litter = desk.project / ".claude"
    first.begin("one", "1", "", [litter])
    (litter / "in-use").mkdir(parents=True)
    second.begin("two", "2", "", [litter])
    first.end()
    (litter / "in-use").rmdir()
    second.end()
    assert not litter.exists()
