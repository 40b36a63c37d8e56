"""`tick` and a chat that has died or is stuck. A sleeping process stands in for the chat's."""

import subprocess
from datetime import timedelta

import pytest

from progressfile.runner.run.restart import tick
from progressfile.runner.system.clock import utc_now
from support.desk import eventually, lines_of
from support.night import QUICK_DONE


@pytest.fixture
def chat_process(live, live_night, monkeypatch):
    process = subprocess.Popen(["sleep", "600"])
    (live.home / "progress").mkdir(parents=True)
    notify = "notify = 'echo \"$PROGRESS_EVENT $(cat)\" >> ~/notices'"
    (live.home / "progress/config.toml").write_text(f"take-over = true\nworktree = true\n{notify}\n")
    live_night.script([QUICK_DONE])
    with monkeypatch.context() as in_chat:
        in_chat.setenv("CLAUDE_CODE_SESSION_ID", "chat-1")
        in_chat.setenv("CLAUDE_PID", str(process.pid))
        live.start("a", "b", options=["--reset", "1h"])
        live.ok("next")
    yield process
    process.kill()
    process.wait()


def tick_in(**span):
    return list(tick(utc_now() + timedelta(**span)).values())


def die(process):
    process.kill()
    process.wait()


def test_a_dead_chat_is_carried_on_once_its_wake_up_is_overdue(live, live_night, chat_process, monkeypatch):
    live_night.script([["sh", "until [ -e ../go ]; do sleep 0.1; done"], QUICK_DONE])
    die(chat_process)
    assert tick_in(minutes=60) == []
    assert tick_in(minutes=70) == ["has lost its chat, so a run carries it on"]
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "chat-1")
    assert "`progress run` is working on this plan" in live.ok("next")
    (live.root / "go").touch()
    eventually(lambda: live.entry()["status"] == "done")
    assert lines_of(live.root / "notices")[0].startswith("taken_over job")


def test_a_chat_that_is_still_there_brings_one_notice_and_no_run(live, live_night, chat_process):
    assert tick_in(minutes=100) == []
    assert "it is busy, or shows a dialog" in tick_in(hours=3)[0]
    assert (tick_in(hours=4), live_night.calls, len(live_night.notices)) == ([], [], 1)
    die(chat_process)
    assert "a run carries it on" in tick_in(hours=4)[0]


def test_a_weekly_limit_brings_its_notice_at_once(live, chat_process):
    live.ok("window", "set", f"You've hit your weekly limit · resets {utc_now() + timedelta(days=3):%b %d, 3pm}")
    assert "a dialog there holds its wake-ups" in tick_in(minutes=1)[0]


@pytest.mark.parametrize("why", ["not asked for", "paused", "no pid"])
def test_what_is_not_taken_over(live, live_night, chat_process, why):
    die(chat_process)
    if why == "not asked for":
        (live.home / "progress/config.toml").unlink()
    elif why == "paused":
        live.ok("pause")
    else:
        live.registry.write_text(live.registry.read_text().replace(f": {chat_process.pid}", ": null"))
    assert (tick_in(minutes=70), live_night.calls) == ([], [])


def test_settings_that_nobody_has_approved_start_no_run(live, live_night, chat_process):
    die(chat_process)
    (live.project / "progress.toml").write_text("setup = 'touch ran'\n")
    assert "not approved" in tick_in(minutes=70)[0]
    assert (tick_in(minutes=71), live_night.calls, len(live_night.notices)) == ([], [], 1)
