"""list, status, log and report."""

import re

from support import native
from support.desk import eventually
from support.night import QUICK_DONE, limit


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
