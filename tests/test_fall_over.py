"""A list of agents, a phase's Model, and --free-at."""

import pytest

from progressfile.parsers.agent_names import agent_for_model
from progressfile.parsers.errors import UserError
from support.night import NOTIFY, QUICK_DONE, events, finishing, stream

BOTH = ["--agent", "claude", "--agent", "codex"]
INIT = {"type": "system", "subtype": "init", "session_id": "talk"}
FAILED = {"type": "result", "subtype": "success", "is_error": True}
WORKING = {"type": "assistant", "message": {"content": [{"type": "text", "text": "working"}]}}


def quota(reset, status="allowed", kind="five_hour"):
    info = {"status": status, "resetsAt": int(reset), "rateLimitType": kind}
    return {"type": "rate_limit_event", "rate_limit_info": info}


def claude_limit(reset, kind="five_hour"):
    refusal = FAILED | {"result": "You've hit your limit", "api_error_status": 429}
    return [events(INIT, WORKING, quota(reset, "rejected", kind), refusal), ["exit", 1]]


def codex_fails(text):
    failed = {"type": "turn.failed", "error": {"message": text}}
    return [events({"type": "thread.started", "thread_id": "t"}, failed), ["exit", 1]]


def agents(night):
    """The client of each attempt, with its model."""
    found = []
    for args in (call["args"] for call in night.calls):
        client = "codex" if args[0] == "exec" else "claude"
        found.append(f"{client}:{args[args.index('--model') + 1]}" if "--model" in args else client)
    return found


def test_the_next_agent_takes_the_phase_over_at_once_with_its_notes_and_its_change(desk, night):
    desk.start("a", "b")
    begun = [["sh", "echo half > roof; progress note 'tiles are left'"], *claude_limit(night.after(hours=2))]
    night.script(begun, finishing("test -e roof"))
    assert night.run(*BOTH, "--verify", "test -e roof").code == 0
    assert (agents(night), night.starts()) == (["claude", "codex", "codex"], ["12:00:00"] * 3)
    assert "tiles are left" in night.calls[1]["brief"] and "half done: roof" in night.calls[1]["brief"]
    assert "resume" not in night.calls[1]["args"]
    assert "attempt 1 with codex" in desk.ok("log")


@pytest.mark.parametrize(("hours", "agent", "time"), [(1, "claude", "13:00:15"), (4, "codex", "14:00:15")])
def test_when_all_are_spent_it_waits_for_the_earliest_reset(desk, night, hours, agent, time):
    desk.start("a")
    codex_limit = codex_fails("You've hit your usage limit. Try again at 2:00 PM.")
    night.script(claude_limit(night.after(hours=hours)), codex_limit, [QUICK_DONE])
    assert night.run(*BOTH).code == 0
    assert (agents(night)[2], night.starts()[2][:5]) == (agent, time[:5])


@pytest.mark.parametrize(("kind", "second"), [("seven_day_opus", "claude:sonnet"), ("five_hour", "codex")])
def test_a_models_limit_holds_only_that_model(desk, night, kind, second):
    desk.start("a")
    night.script(claude_limit(night.after(hours=3), kind), [QUICK_DONE])
    assert night.run("--agent", "claude:opus", "--agent", "claude:sonnet", "--agent", "codex").code == 0
    assert agents(night) == ["claude:opus", second]
    assert ("--resume" in night.calls[1]["args"]) == (second != "codex")


def test_another_project_does_not_try_an_agent_that_is_spent(desk, night, monkeypatch):
    desk.start("a")
    night.script(claude_limit(night.after(hours=2)), [QUICK_DONE])
    night.run(*BOTH)
    other = desk.root / "other"
    other.mkdir()
    (other / "PLAN.md").write_text("- [ ] b\n")
    monkeypatch.chdir(other)
    assert night.run("PLAN.md", *BOTH).code == 0
    assert agents(night) == ["claude", "codex", "codex"]


def test_an_agent_that_is_logged_out_is_passed_over_with_one_notice(desk, night):
    desk.start("a", "b")
    night.script([stream("claude-logged-out"), ["exit", 1]], [QUICK_DONE])
    assert night.run(*BOTH, *NOTIFY).code == 0
    assert agents(night) == ["claude", "codex", "codex"]
    assert [notice.split()[0] for notice in night.notices] == ["passed_over", "done"]
    assert "went on without claude" in desk.ok("report")


def test_with_no_agent_left_it_pauses_and_the_next_run_tries_them_all_again(desk, night):
    desk.start("a")
    night.script([stream("claude-logged-out"), ["exit", 1]], codex_fails("401 Unauthorized"), [QUICK_DONE])
    assert night.run(*BOTH).code == 3
    assert (desk.entry()["reason"], desk.statuses()) == ("agent", ["in_progress"])
    assert night.run(*BOTH).code == 0
    assert agents(night) == ["claude", "codex", "claude"]


def test_the_arguments_after_the_dashes_are_for_the_first_client(desk, night):
    desk.start("a | Model: haiku")
    night.script(claude_limit(night.after(hours=2)), [QUICK_DONE])
    night.run(*BOTH, "--", "--model=opus", "--effort", "low")
    assert night.calls[0]["args"][-4:] == ["--effort", "low", "--model", "haiku"]
    assert "--model=opus" not in night.calls[0]["args"] and "--effort" not in night.calls[1]["args"]


def test_a_phase_picks_its_model_among_the_runs_clients(desk, night):
    desk.start("a | Model: Haiku", "b", "c | Model: codex:small", "d | Model: gpt-6")
    night.script([QUICK_DONE])
    assert "claude:haiku for phase 1; codex:small for phase 3" in night.run(*BOTH).out
    assert agents(night) == ["claude:haiku", "claude", "codex:small", "codex:gpt-6"]


@pytest.mark.parametrize(
    "model", ["--dangerously-skip-permissions", "claude:-p", "opus --bare", "$(touch x)", "codex:small", "a" * 81]
)
def test_a_model_that_cannot_be_followed_is_named_and_never_passed_on(desk, night, model):
    desk.start(f"a | Model: {model}")
    night.script([QUICK_DONE])
    assert "of phase 1 is not followed" in night.run("--agent", "claude").out
    assert agents(night) == ["claude"]


def test_a_phases_unknown_model_leaves_the_phase_to_the_runs_agents(desk, night):
    desk.start("a | Model: nope", "b | Model: nope")
    unknown = events(INIT, {"type": "assistant", "error": "model_not_found"}, FAILED | {"result": "no"})
    night.script([unknown, ["exit", 1]], [QUICK_DONE])
    assert night.run("--agent", "claude").code == 0
    assert agents(night) == ["claude:nope", "claude", "claude"]


def test_a_model_with_a_colon_of_its_own_goes_to_the_first_client():
    assert agent_for_model("qwen3:8b", ["codex", "claude"]) == ("codex", "qwen3:8b")
    with pytest.raises(UserError, match="no --agent claude"):
        agent_for_model("sonnet", ["codex"])


@pytest.mark.parametrize("options", [["gemini"], ["claude:"], ["claude:-x"], ["claude:opus", "--agent-cmd", "x"]])
def test_a_bad_agent_is_refused(desk, night, options):
    desk.start("a")
    assert "--agent" in desk.error("run", "--agent", *options, code=2)


@pytest.mark.parametrize(("free_at", "starts"), [("19:30", ["12:00:00", "14:00:15"]), ("18:30", ["12:00:00"])])
def test_free_at_opens_no_window_that_would_outlast_it(desk, night, free_at, starts):
    desk.start("a")
    night.script(claude_limit(night.after(hours=2)), [QUICK_DONE])
    night.run("--agent", "claude", "--free-at", free_at)
    assert night.starts() == starts
    assert desk.entry().get("reason") == (None if len(starts) == 2 else "deadline")


def test_free_at_uses_a_window_that_is_known_to_end_in_time(desk, night):
    desk.start("a")
    night.script([QUICK_DONE])
    assert "leaves it no quota" in night.run("--agent", "claude", "--free-at", "15:00").out
    assert night.calls == []
    desk.ok("window", "set", "14:00")
    assert night.run("--agent", "claude", "--free-at", "15:00").code == 0


def test_free_at_ends_an_agent_before_it_would_open_such_a_window(desk, night, monkeypatch):
    desk.start("a")
    desk.ok("window", "set", "14:00")
    night.script([events(INIT, WORKING), ["sh", "touch ../late"], ["sleep", 60]])
    noon = desk.clock.time
    late = noon.replace(hour=11, minute=59, second=45)
    monkeypatch.setattr(desk.clock, "now", lambda: late if (desk.root / "late").exists() else noon)
    assert night.run("--agent", "claude", "--free-at", "15:00").code == 3
    assert (desk.entry()["reason"], desk.statuses(), len(night.calls)) == ("deadline", ["in_progress"], 1)
