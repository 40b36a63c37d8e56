import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.desk import call, eventually

THEIRS = """{
\t"env": {"TOKEN": "invented-secret", "NAME": "Grüße"},
\t"permissions": { "allow": ["Bash(make *)", "Bash(progress next *)"], "deny": [] },
\t"statusLine": {"type": "command", "command": "cat | wc -c | tr -d ' '; echo \\"it's mine\\" # why", "padding": 2},
\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}
}"""


@pytest.fixture
def settings(desk):
    desk.home.mkdir()
    return desk.home / "settings.json"


def test_install_twice_then_uninstall_restores_every_byte(desk, settings):
    skill = desk.home / "skills/wakeup-setup/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("their skill")
    settings.write_bytes(THEIRS.replace("\n", "\r\n").encode())
    before = desk.files()
    assert '+\t\t\t"Bash(progress done *)"' in desk.ok("install", "--hooks", "--dry-run") and desk.files() == before
    desk.ok("install", "--hooks")
    installed, now = desk.files(), json.loads(settings.read_bytes())
    assert len(skill.read_bytes()) <= 2000 and skill.with_name("SKILL.md.backup").read_text() == "their skill"
    assert len(now["permissions"]["allow"]) == 11 and len(now["hooks"]["Stop"]) == 2 and len(now["hooks"]) == 4
    assert [path for path, data in installed.items() if b"invented-secret" in data] == [settings]
    for flags in (["--hooks"], []):
        assert desk.ok("install", *flags) == "Nothing to change.\n" and desk.files() == installed
    desk.ok("uninstall")
    assert desk.files() == before


def test_the_users_status_line_runs_unchanged(live):
    live.home.mkdir()
    (live.home / "settings.json").write_text(THEIRS)
    live.ok("install", "--project")
    command = json.loads(Path(".claude/settings.local.json").read_text())["statusLine"]["command"]
    payload = json.dumps({"rate_limits": {"five_hour": {"used_percentage": 7, "resets_at": 4e9}}})
    done = subprocess.run(command, shell=True, input=payload, capture_output=True, text=True)
    assert done.stdout == f"{len(payload)}\nit's mine\n" and live.json("window")["used"] == 7
    live.ok("uninstall", "--project")
    assert list(live.project.iterdir()) == []


def test_what_the_user_has_changed_since_survives_uninstall(desk, settings):
    desk.ok("install")
    assert "hooks" not in json.loads(settings.read_text())
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"model": "opus"}))
    desk.ok("uninstall")
    assert json.loads(settings.read_text()) == {"model": "opus"} and not (desk.home / "skills").exists()


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"permissions": []}', '{"hooks": {"Stop": "x"}}'])
@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_settings_that_do_not_parse_are_left_alone(desk, settings, command, text):
    settings.write_text(text)
    assert "settings.json" in desk.error(command)


def test_doctor(desk, settings, monkeypatch):
    def findings():
        return {problem["check"] for problem in json.loads(call("doctor", "--json").out)["problems"]}

    (desk.root / "progress").write_text("#!/bin/sh\n")
    (desk.root / "progress").chmod(0o755)
    monkeypatch.setenv("PATH", str(desk.root))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "invented")
    settings.write_text('{"autoContinueAtUsageLimit": false, "sandbox": {"enabled": true}}')
    assert findings() == {"path", "client", "rules", "statusline", "auto-continue", "sandbox", "api-key", "reset"}
    assert call("doctor").code == 1 and "invented" not in call("doctor").out
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    settings.write_text('{"sandbox": {"enabled": true}}')
    desk.ok("install")
    desk.ok("window", "set", "1h")
    assert findings() == {"client"}


def test_doctor_names_a_dead_run(live, live_night):
    live.start("a")
    live_night.script([["sleep", 60]])
    run = live.spawn("run", "--agent", "claude")
    eventually(lambda: live_night.calls)
    assert "not alive" not in call("doctor").out
    run.kill()
    run.communicate()
    assert "the plan's run is not alive" in call("doctor").out


@pytest.mark.parametrize(
    "sandbox", [{"enabled": True}, {"enabled": True, "excludedCommands": ["progress next *", "x"]}]
)
def test_with_the_sandbox_on_our_commands_run_outside_it_until_uninstall(desk, settings, sandbox):
    before = json.dumps({"sandbox": sandbox})
    settings.write_text(before)
    desk.ok("install")
    excluded = json.loads(settings.read_text())["sandbox"]["excludedCommands"]
    assert "progress done *" in excluded and not {"progress trust *", "progress run *"} & set(excluded)
    desk.ok("uninstall")
    assert settings.read_text() == before
