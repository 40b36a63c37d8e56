"""The real loop, with scripted agent processes and a clock that never waits."""

import json
import tracemalloc
from pathlib import Path

import pytest

from progressfile.runner.run import attempt, logs, notify
from support import native
from support.desk import call, is_running, lines_of
from support.night import DONE, NOTIFY, QUICK_DONE, limit, stream


def attempts(desk):
    return [(event["phase"], event["number"]) for event in desk.events("attempt")]


def test_a_whole_night(desk, night, snapshot):
    desk.write(native("a", "b", "c").replace("\n\n", "\n\nThe goal.\n\n", 1))
    interrupted = [["sh", "progress note half"], *limit(night.after(hours=2))]
    night.script([["sh", "touch 1"], DONE], interrupted, [["sh", "touch 2"], DONE], [DONE], [["sh", "touch 3"], DONE])
    result = night.run(desk.plan, "--verify", "test -e $PROGRESS_PHASE", *NOTIFY)
    assert result.code == 0 and desk.statuses() == ["done"] * 3
    assert attempts(desk) == [("1", 1), ("2", 1), ("2", 1), ("3", 1), ("3", 2)]
    assert night.starts()[1:3] == ["12:00:00", "14:00:15"]
    assert night.notices == ["done project-task is finished: all 3 phases done."]
    shown = [line for line in result.out.splitlines() if not line.startswith("Agent:")]
    assert desk.scrub("\n".join([*shown, night.calls[4]["brief"], desk.ok("report")])) == snapshot
    assert not list((desk.root / "tmp").iterdir())


def test_ten_alike_phases_in_a_row(desk, night):
    desk.start(*["Again"] * 10)
    night.script([QUICK_DONE])
    assert night.run().code == 0 and len(night.calls) == 10


@pytest.mark.parametrize("turn", [[["print", "All done!"]], [["sh", "sed -i s/in_progress/pending/ PROGRESS.md"]]])
def test_an_agent_that_does_nothing_fails_after_its_attempts(desk, night, turn):
    desk.start("a", "b", "c")
    night.script(turn)
    result = night.run("--attempts", 2, *NOTIFY)
    assert result.code == 3 and desk.statuses() == ["failed", "failed", "pending"] and len(night.calls) == 4
    assert "progress retry && progress run" in result.out and len(night.notices) == 1


def test_fail_goes_on_and_costs_no_further_attempt(desk, night):
    desk.start("a", "b", "c | Needs: 1")
    night.script([["sh", "progress add d; progress done 2; progress fail --note 'no key'"]], [QUICK_DONE])
    assert night.run().code == 3
    assert (
        desk.statuses() == ["failed", "done", "pending", "done"]
        and "(failed; do not count on its work)\n  Notes: no key" in night.calls[1]["brief"]
    )


def test_every_box_that_the_agent_ticks_is_checked(desk, night):
    desk.start("a", "b")
    night.script([["sh", r"touch 1; sed -i 's/\[ \]/[x]/' PROGRESS.md"]], [["sh", "touch 2"], QUICK_DONE])
    assert night.run("--verify", "test -e $PROGRESS_PHASE").code == 0
    assert attempts(desk) == [("1", 1), ("2", 1)]


def test_an_agent_cannot_swap_its_check(desk, night):
    desk.start("a | Verify: `false`")
    night.script([["sh", r"sed -i 's/false/true/; s/\[ \]/[x]/' PROGRESS.md"]])
    assert "--trust" in night.run().err and not night.calls
    result = night.run("--trust")
    assert result.code == 3 and "not approved" in result.out and desk.statuses() == ["in_progress"]


def test_a_limit_on_every_call_costs_one_call_a_window(desk, night):
    desk.start("a")
    night.script(*(limit(night.after(hours=5 * n)) for n in (1, 2, 3)))
    assert night.run("--until", "12h").code == 3
    assert night.starts() == ["12:00:00", "17:00:15", "22:00:15"] and attempts(desk) == [("1", 1)] * 3


def test_a_limit_that_another_run_has_found_costs_no_request(desk, night, monkeypatch):
    desk.start("a")
    night.script(limit(night.after(hours=1)), [QUICK_DONE])
    night.run("--until", "5m")
    (desk.root / "other").mkdir()
    monkeypatch.chdir(desk.root / "other")
    desk.plan = Path(desk.json("init", "other", "-p", "b")["file"])
    assert night.run().code == 0 and night.starts() == ["13:00:15"]


@pytest.mark.parametrize("message", ["You've hit your usage limit. Try again later.", "limit reached|1779098000"])
def test_a_limit_without_a_usable_reset_backs_off_and_gives_up_after_six_hours(desk, night, message):
    desk.start("a")
    night.script([["print", message], ["exit", 1]])
    assert night.run(*NOTIFY).code == 3
    assert night.starts()[:7] == ["12:00:00", "12:00:30", "12:01:30", "12:03:30", "12:07:30", "12:15:30", "12:30:30"]
    assert night.starts()[-1] == "18:00:30" and desk.statuses() == ["in_progress"] and "6 h" in night.notices[0]


def test_a_spend_cap_with_no_reset_stops_and_notifies(desk, night):
    desk.start("a")
    night.script([["print", "You've hit your monthly spend limit · raise it"], ["exit", 1]])
    assert night.run(*NOTIFY).code == 3 and len(night.calls) == 1 and "spend limit" in night.notices[0]


def test_a_long_wait_notifies_once(desk, night):
    desk.start("a")
    night.script(limit(night.after(hours=7)), [QUICK_DONE])
    assert night.run(*NOTIFY).code == 0
    assert [notice.split()[0] for notice in night.notices] == ["waiting", "done"]


def test_reading_about_limits_and_then_timing_out_is_a_timeout(desk, night):
    desk.start("a")
    night.script([limit(night.after(hours=1))[0], ["sleep", 60]])
    assert night.run("--timeout", "0.3s", "--attempts", 1).code == 3
    assert "timed out" in desk.text() and not desk.events("waiting") and not is_running(night.calls[0]["pid"])


def test_a_clock_that_jumps_resumes_once_and_promptly(desk, night):
    desk.start("a")
    night.script(limit(night.after(hours=2)), [QUICK_DONE])
    desk.clock.on_sleep = lambda: desk.clock.advance(hours=6)
    assert night.run().code == 0 and night.starts() == ["12:00:00", "18:01:00"]


@pytest.mark.parametrize(
    ("command", "code", "calls"), [(["pause"], 3, 1), (["remove"], 3, 1), (["window", "clear"], 0, 2)]
)
def test_another_terminal_is_obeyed_during_a_wait(desk, night, command, code, calls):
    desk.start("a")
    night.script(limit(night.after(hours=2)), [QUICK_DONE])
    answers = []
    desk.clock.on_sleep = lambda: answers.extend([desk.json("next"), call(*command)])
    assert night.run(*NOTIFY).code == code and len(night.calls) == calls
    assert len(answers) == 2 and (answers[0]["reason"], answers[0]["until"]) == ("busy", None)
    assert len(night.notices) == (code == 0)


def test_start_and_dry_run(desk, night):
    desk.write(native("a"))
    night.script([QUICK_DONE])
    result = night.run(desk.plan, "--dry-run", "--verify", "false", "--start", "23:00")
    assert "is red already" in result.out and "Starts:    23:00" in result.out and not desk.home.exists()
    assert night.run(desk.plan, "--start", "23:00").code == 0 and night.starts() == ["23:00:00"]


def test_what_would_spoil_the_night_is_refused_at_once(desk, night, monkeypatch):
    desk.start("a")
    assert "cannot start" in desk.error("run", "--verify", "no-such-program")
    assert "duration" in desk.error("run", "--timeout", "soon")
    assert "apprise" in desk.error("run", "--notify-url", "nonsense")
    assert "secret" in desk.error("run", "--detach", "--notify-url", "json://me:password@localhost")
    monkeypatch.setenv("PATH", "/nowhere")
    assert "not on PATH" in desk.error("run")


def test_an_api_key_is_kept_from_the_agent(desk, night, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "CLAUDE_CODE_RETRY_WATCHDOG"):
        monkeypatch.setenv(name, "invented")
    desk.start("a", "b")
    night.script([QUICK_DONE], [["exit", 127]], [QUICK_DONE])
    assert "is kept from the agent" in night.run().out
    night.run("--allow-api-key")
    assert [[name for name, value in call["env"].items() if value == "invented"] for call in night.calls] == [
        [],
        [],
        ["ANTHROPIC_API_KEY"],
    ]
    assert not any(b"invented" in data for path, data in desk.files().items() if desk.home in path.parents)


def test_plan_text_never_reaches_a_shell(desk, night):
    desk.start("$(touch hacked) `touch hacked`; touch hacked")
    night.script([QUICK_DONE])
    assert night.run("--verify", 'test -n "$PROGRESS_TITLE"', *NOTIFY).code == 0
    assert not (desk.project / "hacked").exists()


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_limit_resumes_the_conversation_or_starts_afresh_when_it_is_gone(desk, night, client):
    desk.start("a", "b")
    refused = stream(f"{client}-limit", night.after(hours=1))
    conversation = next(value for key, value in json.loads(refused[1].split("\n")[0]).items() if key.endswith("_id"))
    noise = ["print", 'not JSON\n[1]\n{"type": "new_kind"}\n{"type": "assistant"}\n{"type": 5}']
    night.script(
        [noise, refused, ["exit", 1]],
        [stream(f"{client}-gone"), ["exit", 1]],
        [QUICK_DONE, stream(f"{client}-success")],
    )
    assert night.run("--agent", client, "--", "--model", "x").code == 0
    assert [conversation in call["args"] for call in night.calls] == [False, True, False, False]
    assert attempts(desk) == [("1", 1)] * 3 + [("2", 1)] and "x" in night.calls[0]["args"]
    assert "interrupted" in night.calls[1]["brief"] and "The plan is" in night.calls[2]["brief"]
    assert desk.json("report")["tokens"] > 0


@pytest.mark.parametrize("name", ["claude-overloaded", "claude-throttled", "codex-throttled"])
def test_overload_backs_off_and_costs_no_attempt(desk, night, name):
    desk.start("a")
    night.script(*[[stream(name), ["exit", 1]]] * 2, [QUICK_DONE])
    assert night.run("--agent", name.partition("-")[0], "--attempts", 1).code == 0
    assert night.starts() == ["12:00:00", "12:00:30", "12:01:30"]


@pytest.mark.parametrize(
    ("name", "fix"),
    [("claude-logged-out", "log in"), ("codex-logged-out", "codex login"), ("claude-denied", "--allow")],
)
def test_what_needs_a_person_pauses_and_names_the_fix(desk, night, name, fix):
    desk.start("a")
    night.script([stream(name)])
    assert night.run("--agent", name.partition("-")[0], *NOTIFY).code == 3
    assert len(night.calls) == 1 and fix in night.notices[0] and desk.statuses() == ["in_progress"]


@pytest.mark.parametrize(("flags", "starts"), [([], ["12:00:00", "13:00:15"]), (["--allow-overage"], ["12:00:00"] * 2)])
def test_paid_overage_waits_unless_allowed(desk, night, flags, starts):
    desk.start("a", "b")
    night.script(
        [QUICK_DONE, stream("claude-overage", night.after(hours=1)), ["sleep", 0 if flags else 60]], [QUICK_DONE]
    )
    assert night.run("--agent", "claude", *flags).code == 0 and night.starts() == starts


def test_reserve_follows_the_streams_usage(desk, night):
    desk.start("a", "b")
    night.script([QUICK_DONE, stream("claude-success", night.after(hours=1))], [QUICK_DONE])
    assert night.run("--agent", "claude", "--reserve", 60).code == 0 and night.starts() == ["12:00:00", "13:00:15"]


def test_a_models_own_limit_holds_back_only_that_model(desk, night):
    desk.start("a")
    night.script([["print", "You've hit your Opus limit · resets 9pm"], ["exit", 1]], [QUICK_DONE])
    assert night.run("--until", "1h").code == 3
    assert night.run("--until", "1h", "--", "--model", "opus").code == 3 and len(night.calls) == 1
    assert night.run("--", "--model=sonnet").code == 0 and night.starts() == ["12:00:00"] * 2


def test_permissions_are_never_bypassed_and_a_check_cannot_widen_them(desk, night):
    desk.start("a | Verify: `: ') Bash(*'`")
    night.script([QUICK_DONE])
    assert night.run("--agent", "claude", "--trust", "--verify", "ls *", "--allow", "make").code == 0
    args = night.calls[0]["args"]
    assert [
        arg for arg in args[: args.index("--disallowedTools")] if arg.startswith("Bash(") and "progress" not in arg
    ] == [
        r"Bash(ls \*)",
        "Bash(make *)",
    ]
    assert args[args.index("--permission-mode") + 1] == "acceptEdits"


@pytest.mark.parametrize("client", [["--agent", "claude"], []])
def test_an_agent_that_never_exits_is_ended_and_its_result_kept(desk, night, monkeypatch, client):
    monkeypatch.setattr(attempt, "AFTER_RESULT" if client else "AFTER_REPORT", 0.1)
    desk.start("a")
    night.script([QUICK_DONE, stream("claude-success"), ["sleep", 60]])
    assert night.run(*client).code == 0 and not is_running(night.calls[0]["pid"])


def test_memory_and_logs_stay_bounded_however_much_is_printed(desk, night, monkeypatch):
    monkeypatch.setattr(logs, "FILES_KEPT", 2)
    desk.start("a", "b", "c")
    night.script([QUICK_DONE], [QUICK_DONE], [["sh", "head -c 100000000 /dev/zero"], QUICK_DONE])
    tracemalloc.start()
    code, peak = night.run("--agent", "claude").code, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    sizes = [path.stat().st_size for path in desk.home.glob("state/plans/*/logs/*")]
    assert code == 0 and peak < 40e6 and len(sizes) == 3 and sum(sizes) < 30e6


@pytest.mark.parametrize("command", ["exit 9", "sleep 60"])
def test_a_notifier_that_fails_or_hangs_does_no_harm(desk, night, monkeypatch, command):
    monkeypatch.setattr(notify, "TIMEOUT", 0.2)
    desk.start("a")
    night.script([QUICK_DONE])
    assert night.run("--notify", command).code == 0 and len(desk.events("notify_failed")) == 1


def test_notify_url(desk, night):
    from http.server import BaseHTTPRequestHandler, HTTPServer
    from threading import Thread

    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.end_headers()

    desk.start("a")
    night.script([QUICK_DONE])
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.handle_request, daemon=True).start()
        assert night.run("--notify-url", f"json://127.0.0.1:{server.server_port}").code == 0
    assert [body["message"] for body in bodies] == ["job is finished: all 1 phase done."]


def test_a_plan_that_the_agent_destroys_pauses_and_notifies(desk, night):
    desk.start("a")
    night.script([["sh", "rm PROGRESS.md"], QUICK_DONE])
    assert night.run(*NOTIFY).code == 1 and "no such plan" in night.notices[0] and desk.entry()["status"] == "paused"


def test_a_plan_that_is_away_during_a_wait_does_not_end_the_night(desk, night):
    desk.start("a")
    night.script([QUICK_DONE])
    text, back = desk.text(), night.after(minutes=30)
    desk.clock.on_sleep = lambda: desk.write(text if desk.clock.now().timestamp() > back else "")
    assert night.run("--start", "1h").code == 0


def test_a_status_that_the_agent_invents_costs_an_attempt_and_not_the_night(desk, night):
    desk.start("a")
    night.script([["sh", "sed -i s/in_progress/skipped/ PROGRESS.md"]], [QUICK_DONE])
    assert night.run().code == 0 and attempts(desk) == [("1", 1), ("1", 2)]


def test_an_agent_that_deletes_the_last_phase_has_not_finished_the_plan(desk, night):
    desk.start("a", "b")
    night.script([QUICK_DONE], [["sh", "sed -i '/Phase 2/d' PROGRESS.md"], QUICK_DONE])
    result = night.run()
    assert result.code == 3 and "went missing" in result.out


def test_adding_phases_does_not_hide_a_run_of_failures(desk, night):
    desk.start("a")
    night.script([["sh", "progress add again; progress fail"]])
    assert night.run().code == 3 and len(night.calls) == 3


def test_a_report_does_not_outlive_its_attempt(desk, night):
    desk.start("a")
    night.script([["sh", "progress retry 1"], QUICK_DONE], [])
    assert night.run("--attempts", 1).code == 3 and desk.statuses() == ["failed"]


def test_a_new_verify_is_for_every_phase_again(desk, night):
    desk.start("a", "b")
    desk.ok("trust", "--verify", "true", "--verify-at", "end")
    night.script([QUICK_DONE])
    assert night.run("--verify", "false", "--attempts", 1).code == 3 and desk.statuses() == ["failed"] * 2


def test_a_limit_that_outlasts_its_reset_is_not_tomorrows(desk, night):
    desk.start("a")
    night.script(*[[["print", "You've hit your 5-hour limit · resets 1pm"], ["exit", 1]]] * 8, [QUICK_DONE])
    assert night.run().code == 0 and night.starts()[-1] == "13:45:45"


def test_a_limit_in_codexs_words_does_not_hold_claude_back(desk, night):
    desk.start("a")
    night.script([["print", "You’ve hit your usage limit. Try again in 5 days."], ["exit", 1]])
    assert night.run("--until", "1h").code == 3 and len(night.calls) == 1
    desk.ok("register")
    assert desk.json("next")["action"] == "work"


def test_paid_overage_with_no_reset_is_not_tried_again_for_a_window(desk, night):
    desk.start("a")
    night.script([["print", '{"type": "rate_limit_event", "rate_limit_info": {"isUsingOverage": true}}']], [QUICK_DONE])
    assert night.run("--agent", "claude").code == 0 and night.starts() == ["12:00:00", "17:00:15"]


def test_a_failed_phase_that_a_later_agent_ticks_stays_failed(desk, night):
    desk.start("a", "b", "c")
    night.script([["sh", "sed -i 's/- . . /- [x] /' PROGRESS.md"]])
    assert night.run("--verify", "false").code == 3
    assert desk.statuses() == ["failed", "failed", "pending"] and len(night.calls) == 6


@pytest.mark.parametrize("say", ["done", "fail"])
def test_an_agent_that_keeps_reverting_the_plan_cannot_run_for_ever(desk, night, say):
    desk.start("a", "b", "c")
    (desk.root / "original").write_text(desk.text())
    night.script([["sh", f"cp ../original PROGRESS.md; progress {say}"]])
    result = night.run()
    assert result.code == 3 and len(night.calls) == 7 and "no further" in result.out


def test_phases_that_are_reopened_once_are_done_again(desk, night):
    desk.start(*"abcde")
    untick = ["sh", "sed -i '/.x. Phase/{s/.x./[ ]/;s/done/pending/}' PROGRESS.md"]
    night.script(*[[QUICK_DONE]] * 4, [untick, QUICK_DONE], [QUICK_DONE])
    assert night.run("--attempts", 1).code == 0 and len(desk.events("reopened")) == 4
    assert "".join(event["phase"] for event in desk.events("attempt")) == "123451234"


def test_rewording_its_title_each_time_gains_an_agent_no_attempt(desk, night):
    desk.write("- [ ] Paint\n")
    night.script([["sh", "sed -i 's/Paint/Paint (stuck)/' PROGRESS.md"]])
    assert night.run("PROGRESS.md").code == 3 and desk.statuses() == ["failed"] and len(night.calls) == 3


def test_a_tick_does_not_count_in_the_overview_before_it_is_checked(desk, night):
    desk.start("a", "b")
    night.script([["sh", "sed -i 's/- . . /- [x] /' PROGRESS.md; progress list --json >> ../seen"]])
    assert night.run().code == 0
    assert [json.loads(line)["sessions"][0]["counts"]["done"] for line in lines_of(desk.root / "seen")] == [0, 1]


def test_what_will_not_count_is_named_before_the_night_and_after(desk, night):
    desk.write("| Phase | Status | Verify |\n|-|-|-|\n| 1 | todo | by hand |\n\n## Out of scope\n- [ ] b\n")
    night.script([QUICK_DONE])
    out = night.run("PROGRESS.md").out
    assert "line 3: this Verify is only text" in out and "1 open item, from line 6" in out
    assert desk.json("report")["needs_you"] == ["1 open item not read as work, from line 6 — `progress check`"]


def test_a_deadline_before_the_start_is_refused(desk, night):
    desk.start("a")
    assert "is not after --start" in desk.error("run", "--agent-cmd", "x", "--start", "8:00", "--until", "7:00")
