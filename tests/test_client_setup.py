"""What a run makes of the user's own settings for a client, before that client starts."""

import json
import os

import pytest

from progressfile.runner.agents import claude, claude_permissions
from support.desk import call
from support.night import AGENT, QUICK_DONE, events, finishing
from support.repo import write

USERS = "../.claude/settings.json"


@pytest.fixture
def sandboxed(desk, night, monkeypatch):
    """A run with Claude on a machine that has a sandbox. It gives the client's arguments."""
    monkeypatch.setattr(claude_permissions, "why_no_sandbox", lambda: "")
    desk.start("a")
    night.script([QUICK_DONE])

    def run(*options):
        assert night.run("--agent", "claude", *options).code == 0
        return night.calls[-1]["args"]

    return run


def value_of(args, option):
    assert args.count(option) == 1
    return args[args.index(option) + 1]


def test_what_was_allowed_runs_outside_the_sandbox(desk, sandboxed):
    write({USERS: json.dumps({"permissions": {"allow": ["Bash(npm install:*)", "Read"]}})})
    write({".claude/settings.json": json.dumps({"permissions": {"allow": ["Bash(curl *)"]}})})
    args = sandboxed("--allow", "git push origin", "--verify", "true", "--", "--allowedTools", "Edit,Bash(pip *)")
    outside = json.loads(value_of(args, "--settings"))["sandbox"]["excludedCommands"]
    assert outside[:4] == ["true", "git push origin *", "npm install *", "pip *"]
    assert "Bash(git push *)" not in args
    assert "Bash(git clean *)" in args


def test_the_users_own_options_and_ours_both_count(sandboxed):
    theirs = {"model": "opus", "sandbox": {"filesystem": {"allowWrite": ["/data"]}}}
    args = sandboxed("--", "--settings", json.dumps(theirs), "--append-system-prompt=Be brief.")
    settings = json.loads(value_of(args, "--settings"))
    assert settings["model"] == "opus"
    assert settings["sandbox"]["enabled"]
    assert settings["sandbox"]["filesystem"]["allowWrite"][0] == "/data"
    prompt = value_of(args, "--append-system-prompt")
    assert "progress next" in prompt
    assert prompt.endswith("Be brief.")


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({}, ["--no-sandbox"]),
        ({}, ["--", "--dangerously-skip-permissions"]),
        ({"sandbox": {"enabled": False}}, []),
        ({"sandbox": {"enabled": True}}, []),
        ({"permissions": {"allow": ["Bash"]}}, []),
    ],
)
def test_the_users_choice_of_sandbox_stands(sandboxed, settings, options):
    write({USERS: json.dumps(settings)})
    assert "--settings" not in sandboxed(*options)


def test_the_summary_says_what_to_install_and_which_rules_are_ignored(desk, night, monkeypatch):
    for module in (claude, claude_permissions):
        monkeypatch.setattr(module, "why_no_sandbox", lambda: "install bubblewrap and socat")
    desk.start("a")
    write({".claude/settings.json": json.dumps({"permissions": {"allow": ["Bash(make *)"]}})})
    summary = desk.json("run", "--dry-run")
    assert "install bubblewrap and socat" in summary["sandbox"]
    assert "not been trusted" in summary["ignored"]
    write({"../.claude.json": json.dumps({"projects": {str(desk.project): {"hasTrustDialogAccepted": True}}})})
    assert "ignored" not in desk.json("run", "--dry-run")


def test_what_a_killed_sandbox_leaves_is_no_part_of_the_change(desk, night):
    desk.start("a")
    write({".profile": ""})
    masks = "mkdir .claude; touch .bashrc .idea .claude/hooks; chmod 444 .bashrc .idea .profile .claude/hooks"
    night.script(finishing(f"{masks}; echo own > .mcp.json"))
    night.run("--agent", "claude")
    assert sorted(os.listdir()) == [".mcp.json", ".profile", "PROGRESS.md"]


@pytest.mark.parametrize(
    ("path", "settings"),
    [
        (USERS, {"env": {"ANTHROPIC_API_KEY": "invented"}}),
        (".claude/settings.json", {"apiKeyHelper": "echo invented"}),
        (".claude/settings.local.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}),
        (USERS, {"env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Team: a\nx-api-key: invented"}}),
        ("../.claude.json", {"primaryApiKey": "invented"}),
    ],
)
def test_a_setting_that_would_be_billed_needs_the_flag(desk, night, path, settings):
    desk.start("a")
    night.script([QUICK_DONE])
    write({path: "\ufeff" + json.dumps(settings)})
    message = desk.error("run")
    assert "--allow-api-key" in message
    assert path.removeprefix("..") in message
    assert "invented" not in message
    assert night.run("--agent", "claude", "--allow-api-key").code == 0


def test_a_key_that_is_switched_off_is_not_billed(desk, night, monkeypatch):
    desk.start("a")
    monkeypatch.setenv("CLAUDE_CODE_USE_VERTEX", "1")
    assert "CLAUDE_CODE_USE_VERTEX in the environment" in desk.error("run")
    write({USERS: json.dumps({"env": {"CLAUDE_CODE_USE_VERTEX": "0"}})})
    desk.ok("run", "--dry-run")


def test_a_key_that_turns_up_in_the_night_pauses_before_the_next_agent(desk, night):
    desk.start("a", "b")
    night.script(finishing(f"""echo '{{"apiKeyHelper": "x"}}' > {USERS}"""))
    assert "--allow-api-key" in night.run("--agent", "claude").out
    assert desk.statuses() == ["done", "pending"]


def test_a_key_that_only_the_client_knows_of_ends_it(desk, night):
    desk.start("a")
    init = {"type": "system", "subtype": "init", "session_id": "s", "apiKeySource": "somewhere"}
    night.script([events(init), ["sleep", 60]])
    assert "the key from somewhere would be billed" in night.run("--agent", "claude").out


def test_a_restart_keeps_a_proxy_unless_it_holds_a_secret(live, live_night, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.invalid:3128")
    monkeypatch.setenv("HTTP_PROXY", "http://me:hunter2@proxy.invalid")
    live.start("a")
    assert "would lack HTTP_PROXY" in live.ok("run", "--detach", "--agent-cmd", AGENT, "--start", "1h")
    (saved,) = live.home.glob("progress/runs/*")
    assert json.loads(saved.read_text())["env"]["HTTPS_PROXY"] == "http://proxy.invalid:3128"
    assert "hunter2" not in saved.read_text()


def test_runs_share_no_launcher(desk, night, monkeypatch):
    night.script([QUICK_DONE])
    for name in ("one", "two"):
        (desk.root / name).mkdir()
        monkeypatch.chdir(desk.root / name)
        call("init", name, "-p", "a")
        night.run()
    assert len({start["env"]["PATH"] for start in night.calls}) == 2
    assert not list(desk.home.glob("progress/bin/*/*"))
