"""list, status, log and report."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from progressfile.runner.system.processes import Interrupted
from support import native
from support.desk import eventually
from support.night import NOTIFY, QUICK_DONE, failing, finishing, limit, with_reason
from support.repo import git, init_repository


def test_one_broken_plan_hides_no_other_and_overdue_is_shown(desk, monkeypatch):
    for name in ("broken", "finished", "late"):
        (desk.root / name).mkdir()
        monkeypatch.chdir(desk.root / name)
        desk.ok("init", name, "--here", "-p", "A rather long title that cannot possibly fit in a narrow column")
        if name == "finished":
            desk.ok("done", 1)
    (desk.root / "broken/PROGRESS.md").unlink()
    assert "17:15, in 5 h 15 min" in desk.ok("status")
    desk.clock.advance(hours=6)
    rows = desk.json("list")["sessions"]
    assert [(row["task_name"], "error" in row, row["overdue"]) for row in rows] == [
        ("broken", True, True),
        ("late", False, True),
    ]
    table = desk.ok("list")
    assert "overdue" in table and "\x1b" not in table and max(map(len, table.splitlines())) <= 80
    assert len(desk.json("list", "--all")["sessions"]) == 3 and desk.json("status")["others"] == 1
    assert len(desk.json("remove", "--done")["removed"]) == 1 and len(desk.json("list", "--all")["sessions"]) == 2


def test_the_report_counts_work_and_waits_of_the_last_night_only(desk):
    desk.start("yesterday", "a", "b", "c")
    desk.ok("done", 1)
    desk.clock.advance(days=1)
    desk.ok("next")
    desk.clock.advance(minutes=20)
    desk.ok("window", "set", "1h", "--used", 100)
    desk.ok("done", 2, "--next")
    desk.clock.advance(minutes=65)
    desk.ok("next")
    desk.clock.advance(minutes=10)
    desk.ok("fail", "--note", "no key")
    report = desk.json("report")
    assert (report["working_seconds"], report["waiting_seconds"]) == (30 * 60, 65 * 60)
    assert [phase["title"] for phase in report["done"]] == ["a"] and report["failed"][0]["notes"] == "no key"
    assert "progress retry" in report["needs_you"][0]


def test_the_page_is_self_contained_and_text_stays_text(desk, night):
    hostile = "<script>alert(1)</script> ![i](http://example.com/i.png) [l](javascript:alert(1)) \x1b[31m"
    desk.write(native(hostile, "b") + '\n<img src="http://example.com/x">\n')
    night.script([["print", hostile]], limit(night.after(hours=1)), [QUICK_DONE])
    assert night.run(desk.plan).code == 0
    desk.ok("report", "--html", "night.html")
    page = (desk.project / "night.html").read_text("utf-8")
    assert not re.search(r'<script|<img|<link|href="javascript|url\(|\x1b', page)
    assert "&lt;script&gt;" in page and all(
        f'class="{kind}" style' in page for kind in ("done", "retry", "wait", "reset")
    )
    assert "the plan itself" in desk.error("report", "--html", desk.plan)
    assert "output: " in desk.ok("log")


def test_log_follow_prints_each_event_once(live):
    live.start("a")
    with open(live.root / "followed", "w") as file, live.spawn("log", "--follow", stdout=file) as follower:
        eventually(lambda: "registered" in (live.root / "followed").read_text())
        live.ok("done", 1)
        eventually(lambda: "finished" in (live.root / "followed").read_text())
        follower.terminate()
    assert (live.root / "followed").read_text() == live.ok("log")


def bad_night(desk, night, *options):
    desk.clock.advance(days=36524)  # the report compares the files' real times with the night's
    desk.start("Roof", "Door", "Walls", "Paint | Needs: 2", "Floor")
    init_repository({"test_house.py": "def test_red():\n    assert wall == 4\n"})
    turns = [finishing("seq 50 > roof"), [["sh", "progress ask 'Oak or pine?'"]], failing("touch rubble")]
    night.script(*turns, finishing("rm test_house.py; echo KEY=hidden > .env"), with_reason("true"), [QUICK_DONE])
    return night.run("--verify", "true", *options)


def test_the_first_screen_has_the_commands_to_answer_retry_and_merge(desk, night, snapshot):
    bad_night(desk, night, "--worktree", *NOTIFY)
    report = desk.ok("report")
    assert re.sub(r"\b[0-9a-f]{7}\b", "COMMIT", report) == snapshot
    commands = [line.strip() for line in report.splitlines()[:24] if line.startswith("    ")]
    assert commands == [
        "progress answer 2 'TEXT'",
        "progress retry 3",
        "progress diff 5",
        "progress resume",
        "git merge progress/job",
    ]
    assert "2 of 5 done, 1 failed, 1 question, 1 concern." in night.notices[-1]
    assert "Oak or pine?" in "".join(night.notices[1:])


def test_the_page_has_each_diff_but_no_secret(desk, night):
    bad_night(desk, night)
    desk.ok("report", "--html", "../night.html")
    page = (desk.root / "night.html").read_text("utf-8")
    assert ".env is not shown" in page and "hidden" not in page.partition("</style>")[2]
    assert "<details><summary>Diff, 56 lines" in page and "<details open><summary>Diff, 8 lines" in page


def test_the_checks_are_green_only_while_the_tree_is_as_they_found_it(desk, night):
    desk.start("a")
    night.script(finishing("echo tiles > roof"))
    night.run("--verify", "true")
    assert desk.json("report")["checks"].startswith("green")
    (desk.project / "roof").write_text("straw")
    assert desk.json("report")["checks"].startswith("unknown")


def test_an_agents_last_question_is_in_the_report(desk, night):
    desk.start("a")
    night.script([["print", "Should I use oak or pine?"]])
    night.run()
    assert "oak or pine?" in desk.json("report")["needs_you"][0]


def test_a_restart_during_a_long_wait_does_not_split_the_report(desk, night):
    desk.start("a", "b")
    night.script([QUICK_DONE], limit(night.after(hours=30)), [QUICK_DONE])

    def interrupt():
        raise Interrupted(15)

    desk.clock.on_sleep = interrupt
    night.run()
    desk.clock.on_sleep = None
    desk.clock.advance(hours=15)
    night.run()
    assert [phase["id"] for phase in desk.json("report")["done"]] == ["1", "2"]


def test_a_finished_run_is_listed_until_its_report_has_been_read(desk, night, monkeypatch):
    desk.start("a")
    night.script([QUICK_DONE])
    night.run()
    monkeypatch.chdir(desk.root)
    assert "see its report" in desk.ok("list")
    assert desk.ok("report", "--all").startswith(f"cd {desk.project}\njob: 1/1")
    assert desk.json("list")["sessions"] == []


@pytest.mark.parametrize("edit", [Path.unlink, lambda path: git("checkout", path)])
def test_a_tracked_file_that_is_deleted_or_reverted_later_ends_the_green(desk, night, edit):
    desk.clock.time = datetime.now(UTC)
    desk.start("a")
    init_repository({"lib/code": "old"})
    Path("lib/code").write_text("mine")
    night.script(finishing("touch roof"))
    night.run("--verify", "true")
    edit(Path("lib/code"))
    later = desk.clock.time.timestamp() + 3600
    os.utime("lib/code" if Path("lib/code").exists() else "lib", (later, later))
    assert desk.json("report")["checks"].startswith("unknown")


def test_a_phases_own_check_does_not_make_the_night_green(desk, night):
    desk.start("a | Verify: `true`")
    night.script(finishing("touch roof"))
    night.run("--trust")
    assert "no check ran on the whole" in desk.json("report")["checks"]
