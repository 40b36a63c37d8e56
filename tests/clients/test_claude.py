"""The real Claude Code under `progress run`: its sandbox, its tools, its billing and its endings."""

import json
import time
from pathlib import Path

import pytest

from support.clients import END, run, scripted, shell
from support.mock_api import MockApi
from support.repo import dirty, init_repository, write

pytestmark = pytest.mark.clients
DONE = [shell("claude", "progress done"), END]
ORDINARY = [
    *("ls", "git status", "git diff", "git log", "mkdir -p a/b", "rm old", "grep -rn print .", "find . -type f | head"),
    *("python3 -c 'print(1)'", "python3 -m unittest", "make test", "sh t.sh", "git mv t.sh u.sh", "FOO=1 python3 t.py"),
    *("cat > new <<'EOF'\ntext\nEOF", "chmod +x u.sh", "for f in *.py; do wc -l $f; done"),
]


def commands(*lines):
    return [shell("claude", line) for line in lines]


def denied(live):
    last = json.loads(Path(live.events("attempt")[0]["log"]).read_text().splitlines()[-1])
    return [denial["tool_input"]["command"] for denial in last["permission_denials"]]


@pytest.mark.parametrize("where", ["--commit", "--worktree"])
def test_ordinary_commands_run_in_the_sandbox_and_leave_nothing_else(live, where):
    live.start("One")
    init_repository({"old": "", "t.py": "print(1)\n", "t.sh": "true\n", "Makefile": "test:\n\ttrue\n"})
    harmful = ["git reset --hard", "git -C . clean -fd", "git push", "git checkout t.py", "git rm -qf t.py"]
    outside = [f"touch {live.root}/outside", "progress trust --verify true"]
    with MockApi(scripted(*commands(*ORDINARY, *harmful, *outside), *DONE)) as api:
        assert run(live, api, where)[0] == 0
    assert denied(live) == [ORDINARY[-1], *harmful]
    assert not (live.root / "outside").exists()
    assert not live.events("trusted")
    assert live.json("diff", 1)["files"] == ["new", "old", "t.sh", "u.sh"]
    assert not (live.project / ".claude").exists()
    print(f"first request: {api.requests[0].size} bytes")
    assert api.requests[0].size <= 46_000


def test_allowing_one_form_of_a_harmful_command_allows_no_other(live):
    live.start("One")
    init_repository()
    with MockApi(scripted(*commands("git clean -n", "git clean -fd"), *DONE)) as api:
        assert run(live, api, "--allow", "git clean -n")[0] == 0
    assert denied(live) == ["git clean -fd"]


def test_an_agent_that_is_ended_in_mid_command_leaves_no_masks(live):
    live.start("One")
    init_repository()
    with MockApi(scripted(*commands("sleep 60"))) as api:
        run(live, api, "--timeout", "6s", "--attempts", 1)
    assert dirty() == [" M PROGRESS.md"]
    assert live.json("diff", 1)["files"] == []


def test_what_was_allowed_still_reaches_outside(live):
    live.start("One")
    for name in ("flag", "rule", "check"):
        write({f"{name}.sh": f"touch ../by-{name}\n"})
    write({"../.claude/settings.json": json.dumps({"permissions": {"allow": ["Bash(sh rule.sh:*)"]}})})
    seen = []

    def look(_request):
        seen.extend(sorted(path.name for path in live.root.glob("by-*")))
        return DONE[0]

    def forget(_request):
        (live.root / "by-check").unlink()  # the run has tried the check at its start
        return shell("claude", "sh check.sh && sh check.sh again")

    with MockApi(scripted(forget, *commands("sh flag.sh now 2>&1 | tail -5", "sh rule.sh"), look, END)) as api:
        assert run(live, api, "--allow", "sh flag.sh", "--verify", "sh check.sh && sh check.sh again")[0] == 0
    assert seen == ["by-check", "by-flag", "by-rule"]


def test_the_projects_skills_subagents_and_mcp_servers_are_kept(live):
    live.start("One")
    server = (
        "import json, sys\n"
        "tools = [{'name': 'weigh_anchor', 'inputSchema': {'type': 'object'}}]\n"
        "hello = {'protocolVersion': '2025-06-18', 'capabilities': {'tools': {}}}\n"
        "hello['serverInfo'] = {'name': 'ship', 'version': '1'}\n"
        "for message in map(json.loads, sys.stdin):\n"
        "    if 'id' in message:\n"
        "        result = hello if message['method'] == 'initialize' else {'tools': tools}\n"
        "        print(json.dumps({'jsonrpc': '2.0', 'id': message['id'], 'result': result}), flush=True)\n"
    )
    write({"server.py": server})
    write({".mcp.json": json.dumps({"mcpServers": {"ship": {"command": "python3", "args": ["server.py"]}}})})
    write({".claude/skills/knots/SKILL.md": "---\nname: knots\ndescription: Ties a bowline\n---\nText\n"})
    write({".claude/agents/bosun.md": "---\nname: bosun\ndescription: Pipes all hands\n---\nText\n"})
    with MockApi(scripted(*DONE)) as api:
        assert run(live, api)[0] == 0
    request = json.dumps(api.requests[-1].body)
    for kept in ("Ties a bowline", "Pipes all hands", "weigh_anchor"):
        assert kept in request
    for useless in ("EnterWorktree", "CronCreate", "ScheduleWakeup"):
        assert f'"name": "{useless}"' not in request
    assert "After a compaction, run `progress next`" in json.dumps(api.requests[0].body["system"])


def test_a_background_build_is_waited_for(live):
    live.start("One")
    build = {"tool": "Bash", "input": {"command": "sleep 20; touch built", "run_in_background": True}}
    with MockApi(scripted(build, END, *DONE)) as api:
        assert run(live, api, "--verify", "test -e built", "--attempts", 1)[0] == 0


@pytest.mark.parametrize(
    ("settings", "env"),
    [
        ({"env": {"ANTHROPIC_API_KEY": "invented"}}, {}),
        ({"apiKeyHelper": "echo invented"}, {}),
        ({}, {"ANTHROPIC_AUTH_TOKEN": "invented"}),
    ],
)
def test_a_key_is_billed_only_with_the_flag(live, settings, env):
    live.start("One")
    write({"../.claude/settings.json": json.dumps(settings)})
    with MockApi(scripted(*DONE)) as api:
        assert run(live, api, env=env)[0] == 1
        assert api.everything == []
        assert run(live, api, "--allow-api-key", env=env)[0] == 0
    assert "invented" in str(api.requests[0].headers)


def test_a_login_that_is_refused_for_8_seconds(live):
    live.start("One", "Two")
    refusal = {"status": 401, "error": {"type": "authentication_error", "message": "no"}}
    replies = [*DONE, *DONE]
    began = []

    def model(_request):
        if len(replies) == 2:
            began.append(time.time())
            if time.time() < began[0] + 8:
                return refusal
        return replies.pop(0)

    with MockApi(model) as api:
        assert run(live, api)[0] == 0
    assert "login_refused" in [event["outcome"] for event in live.events("attempt_ended")]


def test_a_denied_write_under_dot_claude_is_the_phases_problem(live):
    live.start("One", "Two")
    edit = {"tool": "Write", "input": {"file_path": str(live.project / ".claude/rules.md"), "content": "x"}}
    with MockApi(scripted(edit, END, *DONE)) as api:
        run(live, api, "--attempts", 1)
    assert live.statuses() == ["failed", "done"]
    assert ".claude/rules.md" in live.ok("report")


def test_an_unknown_model_pauses_and_a_fallback_is_reported(live):
    live.start("One")
    unknown = {"status": 404, "error": {"type": "not_found_error", "message": "model: nope"}}
    with MockApi(lambda request: unknown if request.body["model"] == "nope" else next(replies)) as api:
        replies = iter(DONE)
        assert "the model is unknown" in run(live, api, "--", "--model", "nope")[1]
        assert run(live, api, "--", "--model", "nope", "--fallback-model", "sonnet")[0] == 0
    assert "in place of nope" in live.ok("report")


@pytest.mark.parametrize("trusted", [True, False])
def test_the_summary_is_right_about_the_projects_allow_rules(live, trusted):
    live.start("One")
    init_repository({".claude/settings.json": json.dumps({"permissions": {"allow": ["Bash(perl *)"]}})})
    distrust = None if trusted else lambda: write({"../.claude/.claude.json": "{}"})
    with MockApi(scripted(*commands("perl -e 1"), *DONE)) as api:
        output = run(live, api, "--no-sandbox", adjust=distrust)[1]
    assert ("not been trusted" not in output) == trusted
    assert (denied(live) == []) == trusted


def test_a_subagents_tokens_count(live):
    live.start("One")
    subagent = {"tool": "Agent", "input": {"description": "look", "prompt": "Look.", "run_in_background": False}}
    with MockApi(scripted(subagent, END, *DONE)) as api:
        assert run(live, api)[0] == 0
    assert live.json("report")["tokens"] == 110 * len(api.everything)
