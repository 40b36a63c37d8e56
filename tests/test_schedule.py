import time
from datetime import UTC, datetime, timedelta

import pytest

from progressfile.runner.core.quota import FIRST_GUESS, OBSERVED, USER, Limit, merge, spent
from progressfile.runner.core.wakeups import cron_minute


def test_the_wake_up_is_set_before_the_work_and_once_per_chat(chat, monkeypatch):
    schedule = chat.start("a", "b", options=["--reset", "19:30"])["schedule"]
    assert (schedule["tool"], schedule["at"]) == ("CronCreate", "2026-05-18T19:35:00+02:00")
    assert schedule["input"] == {"cron": "35 19 18 5 *", "prompt": chat.ok("prompt").strip(), "recurring": False}
    assert schedule["spare"]["cron"] == "45 0 19 5 *"
    assert chat.entry()["next_wake_at"] == schedule["at"]
    assert chat.json("next")["schedule"] is None
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "chat-2")
    assert chat.json("note", "hello")["schedule"] == schedule
    monkeypatch.delenv("CLAUDE_CODE_SESSION_ID")
    assert [chat.json("next")["schedule"] for _ in range(2)] == [schedule] * 2


def test_a_known_reset_replaces_a_guess_and_moves_the_wake_up(chat):
    answer = chat.start("a")
    assert (answer["source"], answer["schedule"]["at"]) == ("fallback_5h15min", "2026-05-18T17:15:00+02:00")
    chat.ok("window", "set", "50min")
    answer = chat.json("next")
    assert (answer["cancel"], answer["schedule"]["at"]) == (True, "2026-05-18T12:55:00+02:00")
    assert chat.json("register")["source"] == "user_input"
    chat.clock.advance(hours=1)
    assert chat.json("window")["window_reset_at"] is None
    assert chat.json("next")["schedule"]["at"] == "2026-05-18T18:15:00+02:00"
    assert chat.json("window")["source"] == "auto_extended"


def test_the_owner_is_asked_once_per_window(chat):
    assert [chat.start("a")["ask_reset"] for _ in range(2)] == [True, False]
    chat.clock.advance(hours=6)
    assert chat.json("register")["ask_reset"]


@pytest.mark.parametrize("ending", [["done", "1"], ["fail", "1"], ["pause"], ["remove"]])
def test_a_needless_wake_up_is_cancelled(chat, ending):
    chat.start("a")
    answer = chat.json(*ending)
    assert (answer["cancel"], answer["schedule"]) == (True, None)
    assert "cancel" not in chat.json("next")


def test_schedule_wakeup_is_clamped_and_renewed(chat):
    first = chat.start("a", options=["--scheduler", "wakeup", "--reset", "13:30"])["schedule"]
    assert (first["tool"], first["input"]["delaySeconds"]) == ("ScheduleWakeup", 3600)
    assert chat.json("next")["schedule"] is None
    chat.clock.advance(minutes=59)
    assert chat.json(*chat.wake_up())["schedule"]["input"]["delaySeconds"] == 36 * 60 + 1
    assert '"stop": true' in chat.ok("done")


def test_scheduler_none_and_file_schedule_nothing(chat):
    assert chat.start("a", options=["--scheduler", "none"])["schedule"] is None
    chat.ok("register")
    chat.clock.advance(hours=6)
    assert chat.json("next", "--file", chat.plan)["schedule"] is None


@pytest.mark.parametrize(
    ("zone", "earliest", "wall"),
    [
        ("Europe/Berlin", "2026-05-18T17:29:01+00:00", "05-18 19:31"),
        ("Asia/Kathmandu", "2026-12-31T18:15:00+00:00", "01-01 00:01"),
        ("Europe/Berlin", "2026-10-25T01:10:00+00:00", "10-25 03:01"),  # 02:10 comes twice
        ("Europe/Berlin", "2026-03-29T00:59:30+00:00", "03-29 03:01"),
    ],
)
def test_a_cron_minute_is_local_and_never_early(desk, monkeypatch, zone, earliest, wall):
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    assert f"{cron_minute(datetime.fromisoformat(earliest)).astimezone():%m-%d %H:%M}" == wall


NOW = datetime(2026, 5, 18, tzinfo=UTC)
SOON, LATER = NOW + timedelta(hours=1), NOW + timedelta(hours=2)


@pytest.mark.parametrize(
    ("old", "new", "winner"),
    [
        (Limit(SOON, USER), Limit(LATER, FIRST_GUESS), 0),
        (Limit(LATER, FIRST_GUESS), Limit(SOON), 1),
        (Limit(NOW, USER), Limit(LATER, FIRST_GUESS), 1),
        (Limit(LATER, used=5), Limit(SOON, used=90), 0),
        (Limit(SOON, used=90), Limit(LATER, used=5), 1),
        (Limit(SOON, used=90), Limit(SOON, used=40), 0),
        (Limit(SOON, used=40), Limit(SOON, used=90), 1),
        (Limit(LATER, used=5), spent(SOON), 1),
        (spent(LATER, OBSERVED), Limit(SOON, USER), 1),
        (Limit(SOON), Limit(NOW, used=100), 0),
    ],
)
def test_the_merge_rule(old, new, winner):
    assert merge({"key": old}, "key", new, NOW) == {"key": (old, new)[winner]}


@pytest.mark.parametrize("then", [["window", "set", "2h"], ["next"]])
def test_a_chat_that_asks_for_the_reset_sets_its_wake_ups_only_once(chat, then):
    chat.write("- [ ] a\n")
    assert "CronCreate" not in chat.ok("register")
    answer = chat.ok(*then)
    assert answer.count("CronCreate {") == 2 and "Cancel" not in answer
    assert "CronCreate" not in chat.ok("next")
