"""ask and answer, under a run and in a chat."""

import shlex

import pytest

from support import PROGRESS
from support.desk import eventually
from support.night import AGENT, NOTIFY, QUICK_DONE, finishing, limit
from support.repo import dirty, git, init_repository, write

ASK = ["sh", "progress ask 'Red or blue?'"]


def test_the_others_go_on_and_the_run_stops_with_the_questions(desk, night):
    desk.start("a", "b", "c", "d | Needs: 1", "e")
    night.script([ASK], [ASK], [ASK], [QUICK_DONE])
    result = night.run("--attempts", 1, "--on-failure", "stop", *NOTIFY)
    assert result.code == 3
    assert desk.statuses() == ["pending"] * 4 + ["done"]
    assert "Phase 2 (b) asks: Red or blue?" in result.out
    assert night.notices[0] == "question job needs `progress answer 1 'TEXT'`. Phase 1 (a) asks: Red or blue?"
    assert [phase.get("question") for phase in desk.json("show")["phases"]] == ["Red or blue?"] * 3 + [None] * 2
    assert desk.json("next")["reason"] == "question"
    assert "`progress answer 1 'TEXT'`" in desk.json("report")["needs_you"][0]


def test_the_work_is_set_aside_and_comes_back_with_the_answer(desk, night):
    desk.start("a", "b")
    init_repository({"code": "old\n"})
    second = finishing("test ! -e half && touch other")
    night.script([["sh", "echo new > code; touch half"], ASK], second, finishing("test -e half && touch rest"))
    assert night.run("--commit").code == 3
    assert git("show", "HEAD:code") == "old\n"

    desk.ok("answer", 1, "Blue; the password is hunter2")
    assert night.run("--commit").code == 0
    brief = night.calls[2]["brief"]
    assert "Red or blue?" in brief
    assert "Blue; the password is hunter2" in brief
    assert git("show", "--name-only", "--format=").split() == ["PROGRESS.md", "code", "half", "rest"]
    assert dirty() == []
    assert "hunter2" not in git("log", "-p")


def test_work_that_no_longer_applies_stays_aside(desk, night):
    desk.start("a")
    write({"code": "old\n"})
    night.script([["sh", "echo new > code; touch half"], ASK], [QUICK_DONE])
    night.run()
    write({"code": "the owner's\n"})
    desk.ok("answer", 1, "Blue")
    assert night.run().code == 0
    assert not (desk.project / "half").exists()
    assert "`progress diff 1 --earlier 1` prints it" in night.calls[1]["brief"]


def test_a_live_run_picks_the_answer_up(desk, night):
    desk.start("a", "b")
    night.script([ASK], limit(night.after(minutes=1)), [QUICK_DONE])
    desk.clock.on_sleep = lambda: desk.ok("answer", 1, "Blue")
    assert night.run().code == 0


@pytest.mark.parametrize("command", [["answer", 1, "Blue"], ["skip", 1]])
def test_a_stopped_detached_run_starts_again(live, live_night, command):
    live.start("a")
    live_night.script([ASK], [QUICK_DONE])
    live.ok("run", "--detach", "--agent-cmd", AGENT)
    eventually(lambda: live.entry()["status"] == "paused" and not live.json("status")["run_alive"])
    assert "started again" in live.ok(*command)
    eventually(lambda: live.entry()["status"] == "done")


def test_an_answer_that_comes_while_the_run_is_stopping_is_not_missed(live, live_night):
    live.start("a")
    live_night.script([ASK], [QUICK_DONE])
    answer = f'[ "$PROGRESS_EVENT" != stopped ] || {shlex.join(PROGRESS)} answer 1 Blue'
    assert live_night.run("--notify", answer).code == 0


def test_an_answer_does_not_lift_the_owners_pause(desk):
    desk.start("a", "b")
    desk.ok("ask", "Red?", "--phase", 1)
    desk.ok("pause")
    desk.ok("answer", 1, "Blue")
    assert desk.json("next")["reason"] == "paused"


def test_an_agent_answers_nothing_and_asks_only_for_its_own_phase(desk, night):
    desk.start("a", "b")
    night.script([ASK], finishing("(progress answer 1 yes; progress ask why --phase 1) 2> ../said"))
    night.run()
    assert "only the owner" in (desk.root / "said").read_text()
    assert "no other" in (desk.root / "said").read_text()
    assert desk.json("show")["phases"][0]["question"] == "Red or blue?"


def test_in_a_chat(chat):
    chat.start("a", "b | Needs: 1", "c")
    chat.ok("next")
    assert "Phase 1 waits for the owner's answer" in chat.ok("ask", "Red or blue?")
    assert chat.json("next")["phase"]["id"] == "3"
    assert chat.json("done", 3, "--next")["questions"] == [{"id": "1", "title": "a", "question": "Red or blue?"}]
    assert chat.json("next")["reason"] == "question"

    chat.ok("answer", 1, "Red")
    chat.ok("answer", 1, "Blue")
    assert "Asked: Red or blue?\nThe owner answered: Blue\n" in chat.ok("next")


def test_a_question_follows_its_phase_and_ends_with_it(desk):
    desk.write("- [ ] 1. Paint\n- [ ] 2. Hang | Needs: 1\n")
    desk.ok("register", "--file", desk.plan)
    desk.ok("ask", "Red?", "--phase", 1)
    desk.write("- [x] 1. Sand\n- [ ] 2. Paint\n- [ ] 3. Hang | Needs: 2\n")
    assert "no open question" in desk.error("answer", 1, "Blue")
    desk.ok("done", 2)
    assert desk.json("next")["phase"]["title"] == "Hang"


def test_an_empty_or_endless_text_is_refused(desk):
    desk.start("a")
    desk.ok("next")
    assert "empty" in desk.error("ask", " ")
    assert "2,000" in desk.error("ask", "x" * 2001)


def test_no_question_gets_lost(desk, night):
    desk.start("a")
    night.script([ASK, ["sh", "progress ask 'How tall?'"], QUICK_DONE])
    night.run()
    assert desk.json("show")["phases"][0]["question"] == "Red or blue? How tall?"


def test_done_by_the_owner_says_that_the_work_is_set_aside(desk, night):
    desk.start("a")
    night.script([["sh", "touch half"], ASK])
    night.run()
    assert "`progress diff 1 --apply`" in desk.ok("done", 1)
