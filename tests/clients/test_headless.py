"""`progress run` with the real clients. RECORD_STREAMS=1 rewrites fixtures/streams from these runs."""

import json
import os
import re
import time
from pathlib import Path

import pytest

from support import FIXTURES
from support.clients import END, results, run, sandbox_settings, scripted, shell
from support.mock_api import MockApi, usage_headers, usage_limit
from support.repo import dirty, git, init_repository, write

pytestmark = pytest.mark.clients
RECORDING = os.environ.get("RECORD_STREAMS")


def record(live, name, attempt):
    if not RECORDING:
        return
    events = []
    for line in Path(live.events("attempt")[attempt]["log"]).read_text().splitlines():
        event = json.loads(line) if line.startswith("{") else None
        if event and event.get("subtype") == "init":  # the rest is a long list of tools and paths
            event = {key: event[key] for key in ("type", "subtype", "session_id", "model", "apiKeySource")}
        events.append(json.dumps(event) if event else line)
    text = re.sub(r"/tmp/[^\"' ]*", "/scratch", "\n".join(events))
    (FIXTURES / "streams" / f"{name}.jsonl").write_text(text + "\n", "utf-8")


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_three_phases_a_limit_and_a_check_that_fails_once(live, client):
    plan = live.json("init", "job", "-p", "One", "-p", "Two", "-p", "Three")["file"]
    live.plan, reset = Path(plan), []

    def limit(_request):
        # Codex gives the reset only to the minute.
        reset.append(int(time.time()) + 8 if client == "claude" else (int(time.time()) + 68) // 60 * 60)
        return usage_limit(reset[0], client)

    read = {"tool": "Read", "input": {"file_path": plan}} if client == "claude" else shell(client, f"cat {plan}")
    done, work = shell(client, "progress done"), lambda n: shell(client, f"touch made-{n}")
    first = [read, work(1), done, END | {"headers": usage_headers(time.time() + 3600, 0.42)}]
    second = [shell(client, "progress note 'half way'"), limit, work(2), done, END]
    with MockApi(scripted(*first, *second, done, END, shell(client, "progress show --raw"), work(3), done, END)) as api:
        code, _ = run(live, api, "--agent", client, "--verify", "test -e made-$PROGRESS_PHASE")
    assert code == 0 and live.statuses() == ["done"] * 3
    assert [(e["phase"], e["number"]) for e in live.events("attempt")] == [
        ("1", 1),
        ("2", 1),
        ("2", 1),
        ("3", 1),
        ("3", 2),
    ]
    assert "Phase 1: One | Status: **in_progress**" in results(api) and "Notes: half way" in results(api)
    refused, resumed = api.requests[5:7]
    assert not [request for request in api.everything if refused.time < request.time < reset[0]]
    assert "half way" in json.dumps(resumed.body) and "half way" not in json.dumps(api.requests[4].body)
    conversation = json.dumps(resumed.body["messages" if client == "claude" else "input"])
    assert "Changed: made-1" in conversation and "touch made-1" not in conversation
    print(f"back at work {resumed.time - reset[0]:.1f} s after the reset")
    record(live, f"{client}-success", 0)
    record(live, f"{client}-limit", 1)


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_conversation_that_is_gone_starts_afresh(live, client):
    live.start("One")
    (path,) = live.home.glob("state/plans/*/record.json")
    lost = {"conversation": {"agent": client, "id": "0a0a0a0a-0a0a-4a0a-8a0a-0a0a0a0a0a0a"}}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"phases": {"#1": lost}}))
    with MockApi(scripted(shell(client, "progress done"), END)) as api:
        assert run(live, api, "--agent", client)[0] == 0
    assert [event["number"] for event in live.events("attempt")] == [1, 1]
    record(live, f"{client}-gone", 0)


def test_done_works_inside_claudes_sandbox(live):
    live.start("One")
    (live.home / "settings.json").write_text(json.dumps(sandbox_settings()))
    with MockApi(
        scripted(shell("claude", "perl -e 'open(F, q(>../outside)) or die $!'"), shell("claude", "progress done"), END)
    ) as api:
        assert run(live, api, "--allow", "perl")[0] == 0
    assert "Read-only" in results(api) and not (live.root / "outside").exists()


def test_the_agent_may_run_its_check_and_what_is_allowed_but_not_trust(live):
    live.start("One")
    commands = ["python3 -c pass", "perl -e 'print 6*7'", "progress trust", "progress done"]
    with MockApi(scripted(*(shell("claude", command) for command in commands), END)) as api:
        assert run(live, api, "--verify", "python3 -c pass", "--allow", "perl", "--no-sandbox")[0] == 0
    last = json.loads(Path(live.events("attempt")[0]["log"]).read_text().splitlines()[-1])
    assert [denial["tool_input"]["command"] for denial in last["permission_denials"]] == ["progress trust"]


OVERAGE = usage_headers(time.time() + 3600, 1.0, "rejected") | {
    "anthropic-ratelimit-unified-overage-status": "allowed",
    "anthropic-ratelimit-unified-overage-in-use": "true",
}
SETBACKS = {
    "claude-denied": ([shell("claude", "python3 -c pass"), END], "denied Bash: python3 -c pass"),
    "claude-overage": ([END | {"headers": OVERAGE}], "would cost money"),
    "claude-overloaded": (
        [{"status": 529, "error": {"type": "overloaded_error", "message": "Overloaded"}}],
        "get through",
    ),
    "claude-throttled": ([{"status": 429, "error": {"type": "rate_limit_error", "message": "slow"}}], "get through"),
    "claude-logged-out": ([{"status": 401, "error": {"type": "authentication_error", "message": "no"}}], "log in"),
    "codex-throttled": ([{"status": 429, "error": {"type": "rate_limit_error", "message": "slow"}}], "get through"),
    "codex-logged-out": ([{"status": 401, "error": {"type": "authentication_error", "message": "no"}}], "codex login"),
}


@pytest.mark.parametrize("name", SETBACKS)
def test_what_is_not_the_phases_fault(live, name):
    live.start("One")
    replies, expected = SETBACKS[name]
    with MockApi(scripted(*replies)) as api:
        code, output = run(live, api, "--agent", name.partition("-")[0], "--until", "25s", "--no-sandbox")
    assert code == 3 and expected in output
    assert live.statuses() == ["in_progress"] and len(live.events("attempt")) == 1
    record(live, name, 0)


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_night_with_mishaps_in_a_worktree_ends_in_a_clean_merge(live, client):
    """Of twelve phases, the third fails with the check red, and the seventh says "done" too early."""
    live.start(*(f"Part {number}" for number in range(1, 13)))
    init_repository({"code": "good\n"})
    done = [shell(client, "progress done"), END]
    replies = []
    for number in range(1, 13):
        work = shell(client, f"touch made-{number}")
        if number == 3:
            replies += [work, shell(client, "touch wreck"), shell(client, "progress fail --note 'stuck'"), END]
        else:
            replies += [*done, work, *done] if number == 7 else [work, *done]
    write({"code": "the owner works on\n"})
    with MockApi(scripted(*replies)) as api:
        check = "test ! -e wreck && test -e made-$PROGRESS_PHASE"
        code, output = run(live, api, "--agent", client, "--worktree", "--verify", check)
    assert code == 3
    assert live.statuses() == ["done"] * 2 + ["failed"] + ["done"] * 9
    assert "EnterWorktree" not in [tool.get("name") for tool in api.requests[0].body.get("tools", ())]

    git(*output.rpartition("Merge it with: git ")[2].split())
    assert dirty() == [" M PROGRESS.md", " M code"]
    assert {path.name for path in live.project.glob("made-*")} == {f"made-{n}" for n in range(1, 13) if n != 3}
    assert not (live.project / "wreck").exists()
    assert live.json("diff", 3)["files"] == ["made-3", "wreck"]
