"""Work, wait or stop, as the commands answer it."""

import pytest

LIMIT = "You've hit your 5-hour limit · resets 2:30pm (Europe/Berlin)"


def verdict(answer):
    return answer["action"], answer.get("reason") or answer["phase"]["id"]


@pytest.mark.parametrize("before", ["pending", "in_progress", "done", "failed"])
@pytest.mark.parametrize(("command", "after"), [("done", "done"), ("retry", "pending")])
def test_done_and_retry_work_from_any_status_and_may_be_repeated(desk, before, command, after):
    desk.start("a", "b")
    desk.edit("pending", before)
    for _ in range(2):
        desk.ok(command, 1)
        assert f"Phase 1: a | Status: **{after}**" in desk.text()


def test_not_registered_names_a_plan_nearby_and_writes_nothing(desk):
    (desk.project / "tasks.md").write_text("- [ ] a\n")
    assert verdict(desk.json("next")) == ("stop", "not_registered")
    assert "progress register --file tasks.md" in desk.ok("next")
    assert not desk.home.exists()


def test_a_wake_up_for_a_replaced_task_stops(desk):
    desk.start("a")
    old = desk.wake_up()
    assert "replacing job" in desk.ok("init", "other", "-p", "b")
    assert verdict(desk.json(*old)) == ("stop", "not_registered")


def test_only_resume_ends_a_persons_pause(desk):
    desk.start("a")
    desk.ok("pause")
    desk.ok("retry")
    desk.ok("add", "b")
    assert verdict(desk.json("next")) == ("stop", "paused")
    desk.ok("resume")
    assert verdict(desk.json("next")) == ("work", "1")


def test_a_closed_entry_stays_closed_when_the_plan_is_edited_but_not_after_add(desk):
    desk.start("a")
    desk.ok("done", 1)
    desk.write(desk.text() + "- [ ] Phase 2: b\n")
    assert verdict(desk.json("next")) == ("stop", "closed")
    assert "progress resume" in desk.ok("next")
    desk.ok("add", "c")
    assert verdict(desk.json("next")) == ("work", "2")


def test_an_interrupted_phase_comes_back_with_its_notes(desk):
    desk.start("a", "b")
    desk.ok("next")
    desk.ok("note", "half")
    desk.clock.advance(hours=6)
    phase = desk.json(*desk.wake_up())["phase"]
    assert (phase["id"], phase["resumed"], phase["notes"]) == ("1", True, "half")


def test_a_failure_is_passed_over_and_two_in_a_row_stop(desk):
    desk.start("a", "b", "c", "d", "e")
    assert verdict(desk.json("fail", 1, "--next")) == ("work", "2")
    assert "Failed earlier: 1 (a)" in desk.ok("done", 2, "--next")
    desk.ok("fail", 3, "--next")
    assert verdict(desk.json("fail", 4, "--next")) == ("stop", "failed")
    assert (desk.entry()["status"], desk.entry()["reason"]) == ("paused", "failed")
    desk.ok("retry")
    assert verdict(desk.json("next")) == ("work", "1")


def test_on_failure_stop(desk):
    desk.start("a", "b", options=["--on-failure", "stop"])
    assert verdict(desk.json("fail", 1, "--next")) == ("stop", "failed")


def test_needs_set_the_order_and_a_failed_one_stops(desk):
    desk.start("a | Needs: Phase 2", "b")
    assert verdict(desk.json("next")) == ("work", "2")
    assert verdict(desk.json("fail")) == ("stop", "failed")
    desk.ok("done", 2)
    assert verdict(desk.json("done", 1)) == ("stop", "all_done")


def test_a_done_phase_cannot_fail(desk):
    desk.start("a", "b")
    desk.ok("done", 1)
    assert "progress retry 1" in desk.error("fail", 1)


def test_the_deadline_passes_and_resume_clears_it(desk):
    desk.start("a", "b", options=["--until", "13:00"])
    desk.ok("next")
    desk.clock.advance(hours=1)
    assert verdict(desk.json("done", 1, "--next")) == ("stop", "deadline")
    desk.ok("resume")
    assert verdict(desk.json("next")) == ("work", "2")


def test_a_wait_that_would_end_past_the_deadline_stops(desk):
    desk.start("a", options=["--until", "14:00"])
    desk.ok("window", "set", LIMIT)
    assert verdict(desk.json("next")) == ("stop", "deadline")


def test_workers_keep_their_phases_for_as_long_as_it_takes(desk):
    desk.start("a", "b", "c | Needs: 1")
    assert [desk.json("next", "--worker", name)["phase"]["id"] for name in "xyx"] == ["1", "2", "1"]
    desk.clock.advance(days=2)
    busy = desk.json("next", "--worker", "z")
    assert (*verdict(busy), busy["until"], busy["workers"]) == ("wait", "busy", None, ["x", "y"])
    desk.ok("retry", 1)
    assert verdict(desk.json("next", "--worker", "z")) == ("work", "1")
    desk.ok("remove")
    desk.ok("register")
    assert desk.json("next")["phase"]["resumed"]


def test_a_limit_is_waited_out(desk):
    desk.start("a")
    desk.ok("window", "set", LIMIT)
    answer = desk.json("next")
    assert (*verdict(answer), answer["until"]) == ("wait", "limit", "2026-05-18T14:35:00+02:00")
    assert desk.statuses() == ["pending"]
    desk.clock.advance(hours=2, minutes=30)
    assert verdict(desk.json("next")) == ("work", "1")


@pytest.mark.parametrize(("used", "action"), [(79, "work"), (80, "wait")])
def test_reserve(desk, used, action):
    desk.start("a", options=["--reserve", "20"])
    desk.ok("window", "set", "2h", "--used", used)
    assert desk.json("next")["action"] == action


def test_a_wait_lasts_until_every_limit_has_reset_but_a_models_own_holds_no_chat(desk):
    desk.start("a")
    desk.ok("window", "set", "You've hit your Opus limit · resets May 25, 9am")
    assert desk.json("next", "--peek")["action"] == "work"
    desk.ok("window", "set", LIMIT)
    desk.ok("window", "set", "You've hit your weekly limit · resets May 20, 9am")
    assert desk.json("next")["until"] == "2026-05-20T09:05:00+02:00"


@pytest.mark.parametrize("minutes_after_reset", [1, 5, 600])
def test_pace_window_does_one_phase_a_window(desk, minutes_after_reset):
    desk.start("a", "b", "c", options=["--pace", "window", "--reset", "14:00"])
    desk.ok("next")
    assert verdict(desk.json("done", 1, "--next")) == ("wait", "pace")
    desk.clock.advance(hours=1)
    assert verdict(desk.json("next")) == ("wait", "pace")
    desk.clock.advance(hours=1, minutes=minutes_after_reset)
    assert verdict(desk.json("next")) == ("work", "2")
    assert verdict(desk.json("done", 2, "--next")) == ("wait", "pace")


def test_peek_changes_nothing(chat):
    chat.start("a")
    chat.clock.advance(hours=6)
    before = chat.files()
    assert verdict(chat.json("next", "--peek")) == ("work", "1")
    assert chat.files() == before


def test_under_pace_window_a_phase_that_ends_just_after_the_reset_loses_no_window(desk):
    desk.start("a", "b", options=["--pace", "window", "--reset", "14:00"])
    desk.ok("next")
    desk.clock.advance(hours=2, minutes=1)
    assert verdict(desk.json("done", 1, "--next")) == ("work", "2")


def test_reopening_by_hand_ends_a_run_of_failures(desk):
    desk.start("a", "b")
    for key in "12":
        desk.ok("fail", key, "--file", desk.plan)
    desk.edit("failed", "pending")
    assert verdict(desk.json("next", "--file", desk.plan)) == ("work", "1")
