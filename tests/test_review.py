"""--review: no phase is done without an approval."""

import json
from pathlib import Path

import pytest

from support.desk import call, eventually
from support.night import AGENT, events, finishing
from support.repo import hook, init_repository, subjects

INIT = {"type": "system", "subtype": "init", "session_id": "talk"}
SUCCESS = {"type": "result", "subtype": "success", "is_error": False}
WORK = finishing("echo tiles > roof")


def verdict(answer):
    return [events(INIT, SUCCESS | {"structured_output": answer})]


def codex_says(text):
    message = {"type": "item.completed", "item": {"type": "agent_message", "text": text}}
    return [events(message, {"type": "turn.completed", "usage": {"input_tokens": 1, "output_tokens": 1}})]


APPROVED = verdict({"approved": True, "findings": []})


def test_a_refusal_costs_an_attempt_and_its_findings_go_into_the_next_brief(desk, night):
    desk.write("# Roof\n\n## Rules\n\nUse slate.\n\n## Phases\n\n- [ ] Cover it\n")
    night.script(WORK, verdict({"approved": False, "findings": ["not slate"]}), WORK, APPROVED)
    assert night.run(desk.plan, "--review", "claude:haiku", "--verify", "true", "--", "--odd").code == 0
    review = night.calls[1]
    assert all(text in review["brief"] for text in ("Use slate.", "Cover it", "+tiles"))
    assert review["args"][-2:] == ["--model", "haiku"] and "--odd" not in review["args"]
    assert "- not slate" in night.calls[2]["brief"]
    assert [event["number"] for event in desk.events("attempt")] == [1, 2]
    assert "claude:haiku as reviewer: 2 turns" in desk.ok("report")


@pytest.mark.parametrize(
    ("reviewer", "turn"),
    [
        ("claude", [events(INIT, SUCCESS)]),
        ("claude", verdict({"approved": "yes", "findings": []})),
        (
            "claude",
            [events(INIT, SUCCESS | {"is_error": True, "structured_output": {"approved": True, "findings": []}})],
        ),
        ("codex", codex_says("not json")),
        ("codex", codex_says('{"findings": []}')),
    ],
)
def test_a_missing_or_broken_verdict_is_no_approval_and_no_failure(desk, night, reviewer, turn):
    desk.start("a")
    night.script(WORK, turn, turn, turn, codex_says(json.dumps({"approved": True, "findings": []})))
    assert night.run("--review", reviewer).code == 3
    assert (desk.statuses(), desk.entry()["reason"]) == (["in_progress"], "trouble")
    assert night.run("--review", "codex").code == 0 and len(desk.events("attempt")) == 1


def test_a_limit_during_a_review_is_waited_out(desk, night):
    desk.start("a")
    limit = SUCCESS | {"is_error": True, "result": f"Claude AI usage limit reached|{int(night.after(hours=1))}"}
    night.script(WORK, [events(INIT, limit), ["exit", 1]], APPROVED)
    assert night.run("--review", "claude").code == 0
    assert [event["at"][11:19] for event in desk.events("review")] == ["12:00:00", "13:00:15"]


def test_a_large_change_is_given_as_a_list_of_files(desk, night):
    desk.start("a")
    night.script(finishing("seq 30000 > numbers"), APPROVED)
    night.run("--review", "claude")
    assert len(night.calls[1]["brief"]) < 16_000 and "read these files:\nnumbers" in night.calls[1]["brief"]


def test_a_chat_cannot_finish_what_waits_for_its_review(desk, night):
    desk.start("a")
    night.script(WORK, [events(INIT, SUCCESS)])
    night.run("--review", "claude")
    desk.ok("register")
    assert (desk.json("next")["action"], desk.statuses()) == ("work", ["in_progress"])


def test_a_crash_does_not_repeat_a_finished_review(live, live_night):
    live.start("a")
    init_repository()
    hook("pre-commit", "[ -e ../once ] || { touch ../once; sleep 60; }")
    live_night.script(WORK, APPROVED)
    run = ["run", "--agent-cmd", AGENT, "--review", "claude", "--commit"]
    first = live.spawn(*run)
    eventually(Path("../once").exists)
    first.kill()
    first.wait()
    assert live.spawn(*run).wait(30) == 0
    assert (len(live_night.calls), subjects()) == (2, ["Phase 1: a"])


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_change_that_is_refused_for_good_is_set_aside(desk, night, jobs):
    desk.start("a | Needs: none", "b | Needs: none")
    init_repository()
    night.script(verdict({"approved": False, "findings": []}))
    agent = "touch made-$PROGRESS_PHASE; progress done"
    call("run", "--agent-cmd", agent, "--review", "claude", "--attempts", 1, "--jobs", jobs)
    assert (desk.statuses(), list(desk.project.glob("made-*"))) == (["failed"] * 2, [])


def test_a_review_stays_owed_in_a_run_without_the_flag(desk, night):
    desk.start("a")
    silent = [events(INIT, SUCCESS)]
    night.script(WORK, silent, silent, silent, APPROVED)
    night.run("--review", "claude")
    assert night.run().code == 0 and len(night.calls) == 5


def test_the_reviewer_is_given_no_secret(desk, night):
    desk.start("a")
    night.script(finishing("echo KEY=hidden > .env"), APPROVED)
    night.run("--review", "claude")
    assert ".env has changed" in night.calls[1]["brief"] and "hidden" not in night.calls[1]["brief"]
