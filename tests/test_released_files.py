"""What released versions have stored opens whole."""

import json
import os
import subprocess
import sys
from datetime import datetime
from hashlib import sha256

import pytest

from support import FIXTURES
from support.desk import call, eventually, lines_of
from support.night import QUICK_DONE
from support.repo import committed, dirty, init_repository, write

WRITTEN_AT = datetime.fromisoformat("2027-01-04T16:36:00+01:00")


def names_from(home):
    """What the files' names and keys are derived from."""

    def digest(text, length=12):
        return sha256(text.encode()).hexdigest()[:length]

    plan = f"{home}/project/PROGRESS.md"
    entry_id = digest(f"{home}/project")
    tokens = [digest(f"{task}\n{plan}", 6) for task in ("job", "project-task")]
    return [entry_id, digest(entry_id), digest(plan), digest(f"{home}/.claude/settings.json"), *tokens, str(home)]


def unpack(desk, name):
    """Move the files to this test's home, as if they had been written there."""
    replacements = [("/scratch/venv/bin/python", sys.executable)]
    replacements += zip(names_from("/scratch"), names_from(desk.root), strict=True)

    def moved(text):
        for old, new in replacements:
            text = text.replace(old, new)
        return text

    folder = FIXTURES / "released-0.1.0" / name
    for source in filter(os.path.isfile, folder.rglob("*")):
        path = desk.root / moved(source.relative_to(folder).as_posix().replace("claude/", ".claude/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(moved(source.read_bytes().decode()).encode())
    desk.clock.time = WRITTEN_AT
    return next(desk.home.glob("state/plans/*/record.json"))


def test_a_chats_states_notes_attempts_and_journal(chat):
    record = unpack(chat, "chat-by-heading")
    expected = [("done", "smooth"), ("failed", "no filler"), ("in_progress", "one coat so far"), ("pending", "")]
    assert [(phase["status"], phase["notes"]) for phase in chat.json("show")["phases"]] == expected
    assert [phase["title"] for phase in chat.json("report")["done"]] == ["Sand"]

    answer = chat.json("next")
    assert answer["phase"]["resumed"]
    assert "exited 1" in answer["setback"]
    assert answer["schedule"] is None  # it still knows that this chat has its wake-ups
    assert json.loads(record.read_text())["schema_version"] == 2
    assert [(phase["status"], phase["notes"]) for phase in chat.json("show")["phases"]] == expected

    assert call("done", 1).code == 0  # its check has passed once, and would not now
    assert "Phase 3 is failed" in call("done", 3).err  # the third refusal
    assert [line["n"] for line in chat.json("log")["events"]] == list(range(1, len(chat.json("log")["events"]) + 1))


@pytest.mark.parametrize("first", [["show"], ["pause"], ["next"], ["show", "--by", "heading"]])
def test_approved_checks_stay_with_their_phases(desk, first):
    unpack(desk, "chat-checklist")
    call(*first)
    desk.ok("resume")
    checks = []
    for made in ("sanded", "primed", "tidy"):
        phase = desk.json("next")["phase"]
        checks.append((phase["title"], phase["checks"]))
        (desk.project / made).touch()
        (desk.project / "tidy").touch()
        desk.ok("done")
    assert checks == [
        ("Smooth the wood", ["test -e sanded", "test -e tidy"]),
        ("Prime", ["test -e primed", "test -e tidy"]),
        ("Paint", []),
    ]


def test_installed_hooks_and_the_cron_line_still_work(live):
    unpack(live, "chat-by-heading")
    settings = json.loads((live.home / "settings.json").read_text())
    payload = json.dumps({"session_id": "chat-1", "cwd": str(live.project), "source": "compact"})

    def said(command):
        return subprocess.run(command, shell=True, input=payload, capture_output=True, text=True, check=True).stdout

    assert "job 1/4, 1 failed" in said(settings["statusLine"]["command"])
    assert "Go on with phase 3" in said(settings["hooks"]["SessionStart"][0]["hooks"][0]["command"])
    assert said((live.root / "crontab").read_text().removeprefix("* * * * * ")) == ""
    live.ok("uninstall")
    assert not (live.home / "settings.json").exists()


def test_a_run_killed_in_a_wait_keeps_waiting(desk, night):
    unpack(desk, "killed-in-a-wait")
    night.script([QUICK_DONE])
    assert night.run("--agent", "claude").code == 0
    assert night.starts()[2:] == ["17:35:39"] * 2


def test_tick_restarts_a_run_killed_in_a_wait_with_its_options_and_conversation(live, live_night):
    unpack(live, "killed-in-a-wait")
    live_night.script([QUICK_DONE])
    assert list(live.json("tick")["runs"].values()) == ["restarted"]
    live.ok("window", "clear")
    eventually(lambda: lines_of(live.root / "notices"))
    assert lines_of(live.root / "notices") == ["project-task is finished: all 3 phases done."]
    arguments = " ".join(live_night.calls[0]["args"])
    assert "--resume c2e5c804-de5f-40e9-9f8f-1e7a66cb13f2 --model opus" in arguments
    assert "Bash(make *)" in arguments
    assert "Bash(true)" in arguments


def test_a_run_killed_at_work_has_its_agents_reports_and_edits_judged(desk, night):
    unpack(desk, "killed-at-work")
    night.script([QUICK_DONE])
    assert night.run().code == 0
    assert [started["env"]["PROGRESS_TITLE"] for started in night.calls] == ["Prime", "Paint", "Sweep"]
    assert desk.json("show")["phases"][0]["notes"] == "first; second"


@pytest.mark.parametrize("kind", ["state/plans/*/record.json", "progress/trust/*.json"])
@pytest.mark.parametrize(
    ("change", "message"),
    [({"schema_version": 3}, "newer than this program"), ({"claims": [], "directories": []}, "damaged")],
)
def test_a_damaged_or_newer_file_is_an_error_that_changes_nothing(desk, kind, change, message):
    unpack(desk, "chat-checklist")
    path = next(desk.home.glob(kind))
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    error = desk.error("next")
    assert message in error
    assert path.name in error


def test_keys_that_we_do_not_know_survive_the_migration_and_later_writes(desk):
    record = unpack(desk, "chat-checklist")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"colour": "grün"}))
    desk.ok("next")
    desk.ok("fail")
    assert json.loads(record.read_text())["colour"] == "grün"


def test_a_claim_is_found_by_its_mark_if_the_plan_was_renumbered_before_the_upgrade(desk):
    unpack(desk, "killed-in-a-wait")
    desk.edit("Phase 3", "Phase 4")
    desk.edit("- [ ] Phase 2", "- [ ] Phase 2: Fill\n- [ ] Phase 3")
    assert desk.json("done")["ended"]["title"] == "Prime"


def test_a_run_with_commit_adopts_the_files_that_its_record_lists(desk, night):
    record = unpack(desk, "killed-in-a-wait")
    init_repository({"code": "old\n"})
    write({"code": "half\n", "new": "half\n", "mine": ""})
    listed = {"commits": True, "own_changes": [str(desk.project / name) for name in ("PROGRESS.md", "code", "new")]}
    record.write_text(json.dumps(json.loads(record.read_text()) | listed))
    night.script([QUICK_DONE])
    assert night.run("--commit").code == 0
    assert committed("HEAD~") == {"PROGRESS.md", "code", "new"}
    assert dirty() == ["?? mine"]
