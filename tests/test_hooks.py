"""The status line and the hooks."""

import json
import subprocess
import sys

import pytest

from progressfile.runner.chat import hook

HOOK = [sys.executable, "-P", "-m", "progressfile.runner.chat.hook"]


@pytest.fixture
def fire(chat):
    def fire(event, **payload):
        return hook._answer(event, json.dumps({"session_id": "chat-1", "cwd": str(chat.project), **payload}).encode())

    return fire


def limits(chat, used, hours=2):
    reset = int(chat.clock.now().timestamp()) + hours * 3600
    return {
        "five_hour": {"used_percentage": used, "resets_at": reset},
        "seven_day": {"used_percentage": 9, "resets_at": reset + 99999},
    }


def test_the_status_line_records_resets_and_shows_progress(chat, fire):
    chat.start("a", "b")
    assert fire("statusline", rate_limits=limits(chat, 42)) == "job 0/2 · 1: a · wake-up 17:15 · 5h 42%"
    fire("statusline", rate_limits=limits(chat, 30))
    window = chat.json("window")
    assert (window["source"], window["used"], window["limits"]["claude"]["seven_day"]["used"]) == ("observed", 42, 9)
    chat.ok("done", 1)
    assert fire("statusline") == "job 1/2 · 2: b · wake-up 14:05"


def test_stop_holds_only_the_owner_and_lets_go_without_progress(chat, fire, monkeypatch):
    crons = [{"prompt": chat.start("a", "b")["schedule"]["input"]["prompt"]}]
    assert fire("Stop", session_id="chat-2") == ""
    held = [fire("Stop", session_crons=crons) for _ in range(4)]
    assert [bool(answer) for answer in held] == [True, True, True, False]
    assert json.loads(held[0])["decision"] == "block" and "CronCreate" not in held[0]
    chat.ok("done", 1)
    assert fire("Stop", session_crons=crons)
    monkeypatch.setenv("PROGRESS_REPORTS", "under a run")
    assert fire("Stop") == ""


def test_stop_has_a_missing_wake_up_set_and_then_lets_a_waiting_chat_go(chat, fire):
    chat.start("a")
    chat.ok("window", "set", "1h", "--used", 100)
    prompt = chat.json("next")["schedule"]["input"]["prompt"]
    assert 'CronCreate {"cron": "5 13 18 5 *"' in json.loads(fire("Stop", session_crons=[]))["reason"]
    assert fire("Stop", session_crons=[{"prompt": prompt}]) == ""


def test_stop_lets_a_chat_wait_for_its_background_task(chat, fire):
    chat.start("a")
    chat.ok("next")
    assert fire("Stop", background_tasks=[{"id": "b", "status": "running"}]) == ""
    assert "work left" in fire("Stop", background_tasks=[])


def test_stop_failure_records_the_limit(chat, fire):
    chat.start("a")
    fire("StopFailure", error="rate_limit", last_assistant_message="You've hit your 5-hour limit · resets 1:10pm")
    assert chat.json("next")["until"] == "2026-05-18T13:15:00+02:00"


def test_session_start_restores_the_phase(chat, fire):
    chat.start("a")
    chat.ok("next")
    chat.ok("note", "half")
    assert fire("SessionStart", source="startup") == ""
    assert "Go on with phase 1 (0 of 1 done): a\nNotes: half" in fire("SessionStart", source="compact")


def test_only_a_wake_up_that_would_stop_is_dropped(chat, fire):
    prompt = chat.start("a")["schedule"]["input"]["prompt"]
    assert fire("UserPromptSubmit", prompt=prompt) == "" and chat.statuses() == ["pending"]
    chat.edit("[ ]", "[x]")
    assert json.loads(fire("UserPromptSubmit", prompt=prompt))["decision"] == "block"
    assert chat.entry()["status"] == "done"
    assert fire("UserPromptSubmit", prompt=f"What does this mean? {prompt}") == ""


@pytest.mark.parametrize("event", ["statusline", "Stop", "StopFailure", "SessionStart", "UserPromptSubmit"])
def test_a_fault_of_ours_exits_0_and_logs(live, event):
    done = subprocess.run([*HOOK, event], input=b"not JSON", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert event in (live.home / "state/hooks.log").read_text()


@pytest.mark.parametrize("event", ["statusline", "Stop", "UserPromptSubmit"])
def test_with_nothing_new_no_heavy_module_is_loaded(live, event):
    live.start("a")
    payload = json.dumps({"session_id": "x", "prompt": "hi", "rate_limits": {"five_hour": {"resets_at": 4e9}}})
    for _ in range(2):
        command = [sys.executable, "-X", "importtime", *HOOK[1:], event]
        imports = subprocess.run(command, input=payload, capture_output=True, text=True).stderr
    assert "json" in imports and not (live.home / "state/hooks.log").exists()
    assert [name for name in ("typer", "filelock", "markdown_it", "dataclasses") if name in imports] == []
