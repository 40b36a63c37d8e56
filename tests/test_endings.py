"""Each way in which an agent can end, and what of its words may leave the machine."""

import errno
import json
import tempfile

import pytest

from progressfile.runner.run import attempt
from progressfile.runner.system import programs, space
from support.desk import call
from support.night import NOTIFY, QUICK_DONE, events, finishing, stream
from support.repo import git, init_repository

INIT = {"type": "system", "subtype": "init", "session_id": "talk", "model": "claude-sonnet-5"}
SUCCESS = {"type": "result", "subtype": "success", "is_error": False}
EXIT_1 = ["exit", 1]


def says(text):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}


def error(text, **facts):
    return SUCCESS | {"is_error": True, "result": text, **facts}


def codex_error(text):
    return events({"type": "thread.started", "thread_id": "t"}, {"type": "turn.failed", "error": {"message": text}})


def outcomes(desk):
    return [event["outcome"] for event in desk.events("attempt_ended")]


TOO_LONG = error("API Error: Claude's response exceeded the 32000 output token maximum.")


@pytest.mark.parametrize(
    ("options", "turn"),
    [
        (["--agent", "claude"], [events(INIT, says("working"), TOO_LONG), EXIT_1]),
        (["--agent", "claude"], [events(INIT, says("working")), ["exit", 137]]),
        ([], [["sh", "echo more >> half"], EXIT_1]),
        ([], [["sh", "progress note half"], EXIT_1]),
        ([], [["sh", "echo more >> half"], ["print", "Error: maximum iteration limit reached"], EXIT_1]),
    ],
)
def test_an_error_after_work_costs_an_attempt(desk, night, options, turn):
    desk.start("a")
    night.script(turn)
    assert night.run(*options).code == 3
    assert desk.statuses() == ["failed"]
    assert night.starts() == ["12:00:00"] * 3


@pytest.mark.parametrize(
    ("options", "turn"),
    [
        (["--agent", "claude"], [events(INIT, error("API Error: 400 odd", api_error_status=400)), EXIT_1]),
        (["--agent", "claude"], [["print", "Segmentation fault"], ["exit", 139]]),
        (["--agent", "codex"], [codex_error("something new"), EXIT_1]),
        ([], [["print", "odd"], EXIT_1]),
    ],
)
def test_an_error_before_any_work_backs_off_and_pauses(desk, night, options, turn):
    desk.start("a", "b")
    night.script(turn)
    assert night.run(*options, "--attempts", 1).code == 3
    assert desk.statuses() == ["in_progress", "pending"]
    assert desk.entry()["reason"] == "trouble"
    assert night.starts() == ["12:00:00", "12:00:30", "12:01:30", "12:03:30", "12:07:30", "12:15:30", "12:30:30"]


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_client_that_never_prints_is_trouble(desk, night, monkeypatch, client):
    monkeypatch.setattr(attempt, "FIRST_EVENT", 1)
    desk.start("a")
    night.script([["sleep", 60]], [QUICK_DONE])
    assert night.run("--agent", client, "--attempts", 1).code == 0
    assert outcomes(desk) == ["silent", "ended"]


def test_a_client_that_gets_no_answer_until_the_timeout_is_trouble(desk, night):
    desk.start("a")
    night.script([events(INIT), ["sleep", 60]], [QUICK_DONE])
    assert night.run("--agent", "claude", "--attempts", 1, "--timeout", "1s").code == 0


@pytest.mark.parametrize(
    ("client", "step", "fix"),
    [
        ("claude", events(INIT, {"type": "assistant", "error": "model_not_found"}, error("no")), "CLIENT:MODEL"),
        ("claude", ["print", "error: unknown option '--odd'"], "arguments"),
        ("codex", codex_error("The model `nope` does not exist"), "CLIENT:MODEL"),
        ("codex", codex_error("You hit your spend cap set in your workspace."), "spend cap"),
    ],
)
def test_what_only_the_owner_can_mend_pauses_at_once(desk, night, client, step, fix):
    desk.start("a", "b")
    night.script([step, EXIT_1])
    assert night.run("--agent", client, *NOTIFY).code == 3
    assert len(night.calls) == 1
    assert fix in night.notices[0]


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_login_that_has_worked_is_tried_for_some_minutes(desk, night, client):
    desk.start("a", "b", "c")
    good = [QUICK_DONE, stream(f"{client}-success")]
    refused = [stream(f"{client}-logged-out"), EXIT_1]
    night.script(good, refused, good, refused)
    assert night.run("--agent", client, *NOTIFY).code == 3
    assert desk.statuses() == ["done", "done", "in_progress"]
    assert night.starts()[-1] == "12:04:00"
    assert "log" in night.notices[0]


def test_work_and_an_outage_in_turns_have_a_bound(desk, night, monkeypatch):
    monkeypatch.setattr("progressfile.runner.core.machine.agent_news.MOST_CUT_SHORT", 5)
    desk.start("a")
    night.script([events(INIT, says("working"), error("API Error: 500", api_error_status=500)), EXIT_1])
    assert "cut short 5 times" in night.run("--agent", "claude").out
    assert desk.statuses() == ["in_progress"]


def test_background_tasks_are_waited_for_until_the_agent_has_reported(desk, night, monkeypatch):
    monkeypatch.setattr(attempt, "AFTER_RESULT", 0.1)
    busy = {"type": "system", "subtype": "background_tasks_changed", "tasks": [{"task_id": "b"}]}
    desk.start("a")
    night.script([events(INIT, busy, SUCCESS), ["sleep", 1], QUICK_DONE, ["sleep", 600]])
    assert night.run("--agent", "claude").code == 0
    assert len(night.calls) == 1


def test_the_last_message_is_the_reason_in_the_next_brief_and_the_report(desk, night):
    desk.start("a")
    night.script([events(INIT, says("Lots of talk. " * 100 + "Which colour?"), SUCCESS)])
    night.run("--agent", "claude", "--attempts", 2)
    assert "Which colour?" in night.calls[1]["brief"]
    assert "Which colour?" in desk.ok("report")
    assert "Which colour?" not in desk.text()


def denied(tool, subject, message):
    call = {"tool_name": tool, "tool_use_id": "1", "tool_input": {"command": subject}}
    refusal = {"type": "system", "subtype": "permission_denied", "tool_use_id": "1", "message": message}
    return events(INIT, says("trying"), refusal, SUCCESS | {"permission_denials": [call]})


@pytest.mark.parametrize(
    "step",
    [
        denied("Write", ".claude/x.md", "it is a sensitive file"),
        denied("Bash", "git push", "Permission to use Bash with command git push has been denied."),
    ],
)
def test_a_denial_that_no_flag_cures_is_the_phases_problem(desk, night, step):
    desk.start("a", "b")
    night.script([step], [QUICK_DONE])
    assert night.run("--agent", "claude", "--attempts", 1).code == 3
    assert desk.statuses() == ["failed", "done"]


SECRET_COMMAND = denied("Bash", "PGPASSWORD=hunter2 psql", "This command requires approval")


@pytest.mark.parametrize(
    ("turn", "options"),
    [
        ([SECRET_COMMAND], []),
        ([SECRET_COMMAND, ["sh", "echo x >> file"]], []),
        ([SECRET_COMMAND, ["sh", "progress fail"]], []),
        ([events(INIT, says("it is hunter2"), SUCCESS)], []),
        ([events(INIT, error("hunter2", api_error_status=401))], []),
        ([events(INIT, error("hunter2", api_error_status=400))], []),
        ([QUICK_DONE], ["--verify", "test $PROGRESS_PHASE = 2 || PGPASSWORD=hunter2 false"]),
        (finishing("touch begun"), ["--verify", "test ! -e begun || no-such-program hunter2"]),
    ],
)
def test_secrets_stay_in_the_log(desk, night, turn, options):
    desk.start("a", "b")
    init_repository({"file": ""})
    night.script(*[turn] * (7 if "400" in str(turn) else 1), finishing("touch other"))
    night.run("--agent", "claude", "--attempts", 1, "--commit", *options, *NOTIFY)
    assert "hunter2" in desk.ok("log")
    assert night.notices
    assert "hunter2" not in desk.text() + git("log", "-p") + str(night.notices)


@pytest.mark.parametrize("first", ["echo true > check.sh", "true"])
def test_a_check_script_that_the_phase_must_write_goes_back_to_the_agent(desk, night, first):
    desk.start("a | Verify: `./check.sh`")
    night.script(finishing(first), finishing("echo true > check.sh; chmod +x check.sh"))
    assert night.run("--trust").code == 0
    assert "./check.sh: " in night.calls[1]["brief"]


def test_a_check_that_prints_without_end_is_ended(desk, monkeypatch):
    monkeypatch.setattr(programs, "MOST_OUTPUT_BYTES", 10**6)
    desk.start("a")
    desk.ok("trust", "--verify", "yes")
    assert "ended after 1 MB of output" in call("done", 1).err


@pytest.mark.parametrize("turn", [[["sh", "touch full"]], finishing("touch full")])
def test_a_full_disk_pauses_and_fails_no_phase(desk, night, monkeypatch, turn):
    class Temp:
        gettempdir = staticmethod(tempfile.gettempdir)

        @staticmethod
        def TemporaryFile(**options):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(space, "tempfile", Temp)
    desk.start("a")
    night.script(turn)
    assert "is full" in night.run("--attempts", 1, "--verify", "test ! -e full").out
    assert desk.statuses() == ["in_progress"]


def test_a_spent_limit_of_another_model_holds_nothing_back(desk, night):
    opus = {"seven_day_opus": {"utilization": 1, "resetsAt": night.after(days=2)}}
    usage = {"type": "rate_limit_event", "rate_limit_info": {"status": "allowed", "unifiedWindows": opus}}
    desk.start("a", "b")
    night.script([QUICK_DONE, events(INIT, says("ok"), usage, SUCCESS)])
    assert night.run("--agent", "claude", "--until", "1h").code == 0


def test_another_clients_limit_is_waited_out_and_holds_claude_not_back(desk, night):
    desk.start("a")
    night.script([["print", "Your quota will reset after 15h57m40s."], EXIT_1], [QUICK_DONE])
    assert night.run().code == 0
    assert night.starts() == ["12:00:00", "03:57:55"]
    assert list(json.loads((desk.home / "state/wakeup_window_state.json").read_text())["limits"]) == [
        "claude",
        "gemini",
    ]


def test_a_fallback_is_in_the_log_and_the_report(desk, night):
    fallback = {"type": "system", "subtype": "model_fallback", "original_model": "opus", "fallback_model": "haiku"}
    desk.start("a")
    night.script([QUICK_DONE, events(INIT, fallback, SUCCESS)])
    assert "fell back from opus to haiku" in night.run("--agent", "claude").out
    assert desk.json("report")["fallbacks"] == ["1: haiku in place of opus"]


def test_claudes_tokens_include_its_subagents(desk, night):
    by_model = {"a": {"inputTokens": 100, "outputTokens": 10}, "b": {"cacheReadInputTokens": 1000}}
    desk.start("a")
    result = SUCCESS | {"usage": {"input_tokens": 100}, "model_usage_since_last_result": by_model}
    night.script([QUICK_DONE, events(INIT, result)])
    night.run("--agent", "claude")
    assert desk.json("report")["tokens"] == 1110


def test_a_resumed_codex_conversation_counts_once(desk, night):
    def turn(total):
        usage = {"input_tokens": total, "output_tokens": 0}
        return events({"type": "thread.started", "thread_id": "t"}, {"type": "turn.completed", "usage": usage})

    desk.start("a")
    night.script([turn(200), codex_error("503"), EXIT_1], [QUICK_DONE, turn(300)])
    night.run("--agent", "codex")
    assert "resume" in night.calls[1]["args"]
    assert desk.json("report")["tokens"] == 300


def test_a_commands_network_error_after_work_is_an_outage(desk, night):
    desk.start("a")
    night.script([["sh", "touch history"], ["print", "getaddrinfo ENOTFOUND"], EXIT_1], [QUICK_DONE])
    assert night.run("--attempts", 1).code == 0


def test_an_agent_can_report_after_the_temp_folder_was_emptied(desk, night):
    desk.start("a")
    night.script([["sh", 'rm -r "$PROGRESS_REPORTS"; progress next && progress done']])
    assert night.run("--attempts", 1).code == 0
