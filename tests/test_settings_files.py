"""progress.toml, config.toml, and `resume` with the options that a run had."""

import pytest

from progressfile.runner.cli import COMMANDS
from progressfile.runner.cli.app import build
from progressfile.runner.core.options import KEYS
from support.desk import call, eventually
from support.night import AGENT, QUICK_DONE, failing, finishing
from support.repo import init_repository, write


@pytest.fixture
def users(desk):
    (desk.home / "progress").mkdir(parents=True)
    desk.start("a", "b")
    write({"tests/data": ""})
    return desk.home / "progress" / "config.toml"


def test_flags_win_over_the_project_and_that_over_the_user(desk, night, users):
    users.write_text('attempts = 5\ntimeout = "1h"\nagent = ["claude", "codex"]\ndetach = true\n')
    write({"progress.toml": 'attempts = 4\ntimeout = "30m"\nverify = "true"\n'})
    desk.ok("register", "--reserve", 10)
    summary = desk.json("run", "--dry-run", "--trust", "--attempts", 2, "--no-detach")
    assert sorted(summary["sources"]) == [
        f'agent = ["claude","codex"] ({users})',
        "attempts = 2 (a flag)",
        "detach = false (a flag)",
        "reserve = 10.0 (remembered for this plan)",
        'timeout = "30m" (progress.toml)',
        'verify = "true" (progress.toml)',
    ]
    assert (summary["agent"], summary["checks"]) == ("claude, then codex", "`true` passes now")


def test_agent_and_agent_cmd_are_overruled_together(desk, night, users):
    users.write_text('agent = ["claude", "codex"]\n')
    assert desk.json("run", "--dry-run", "--agent-cmd", "mine")["agent"] == "mine"
    users.write_text('agent-cmd = "mine"\n')
    assert desk.json("run", "--dry-run", "--agent", "codex")["agent"] == "codex"


def test_the_projects_file_counts_only_as_approved(desk, night, users):
    write({"progress.toml": 'verify = "touch ../ran"\nprotect = "tests"\n'})
    assert 'verify = "touch ../ran"' in desk.error("run")
    assert "is not approved" in desk.ok("run", "--dry-run") and not (desk.root / "ran").exists()
    assert 'protect = ["tests"]' in desk.ok("trust")
    assert desk.json("run", "--dry-run")["protected"] == "tests"
    (desk.project / "progress.toml").unlink()
    assert "no longer: protect" in desk.error("run")


def test_an_edit_during_a_run_has_no_effect_on_it(desk, night, users):
    write({"progress.toml": 'verify = "test -e made-$PROGRESS_PHASE"\nattempts = 1\n'})
    night.script(finishing("touch made-1; echo 'verify = \"true\"' > progress.toml"), [QUICK_DONE])
    night.run("--trust")
    assert (desk.statuses(), len(night.calls)) == (["done", "failed"], 2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("verify = pytest -q", "not TOML: Invalid value (at line 1"),
        ('verfy = "x"', '"verfy" is no setting; did you mean verify?'),
        ('free_at = "7:00"', "did you mean free-at?"),
        ('[run]\nverify = "x"', "without [run]"),
        ('jobs = "3"', "jobs has a wrong type or value; write it as in jobs = 3"),
        ("jobs = 0", "jobs = 3 (from 1 to 16)"),
        ("until = 07:00:00", 'until = "7:00"'),
        ('until = "soonish"', "until: "),
        ('commit = "yes"', "commit = true"),
        ('agent = "gemini"', 'agent: "gemini" is no agent'),
        ("trust = true", '"trust" is no setting'),
        *((f"{key} = true", "not for a project") for key in ("agent-cmd", "allow", "no-sandbox", "allow-api-key")),
        ("allow-overage = true", "not for a project"),
        ('verify = "x"'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_gives_the_file_the_key_and_the_fix(desk, night, users, text, expected):
    write({"progress.toml": text})
    message = desk.error("run", "--trust")
    assert message.startswith(f"{desk.project}/progress.toml: ") and expected in message


def test_a_file_from_notepad_is_the_same_file(desk, night, users):
    write({"progress.toml": 'protect = "tests"\n'})
    desk.ok("trust")
    write({"progress.toml": '\ufeff# mine\r\nprotect = "tests"\r\n'})
    assert "not_used" not in desk.json("run", "--dry-run")


def test_each_flag_is_a_key_with_the_same_default():
    parameters = {parameter.name: parameter for parameter in build(["run"]).commands["run"].params}
    not_in_files = {"words", "trust", "dry_run", "session", "as_json"}
    assert {field.name for field in KEYS.values()} - {"take_over"} == parameters.keys() - not_in_files
    for field in KEYS.values():
        if field.name not in ("take_over", "agent"):
            assert (parameters[field.name].default or None) == (field.default or None)


def test_the_help_has_every_command_but_tick_and_cuts_no_description(desk):
    text = desk.ok("--help")
    assert [name for name in COMMANDS if f"\n  {name} " not in text] == ["tick"]
    assert "...\n" not in text.partition("\n")[2]


def test_resume_restarts_a_run_from_a_terminal_with_its_options(live, live_night):
    live.start("a")
    live_night.script(failing("true"), [QUICK_DONE])
    assert live.spawn("run", "--agent-cmd", AGENT, "--", "--mine").wait(30) == 3
    assert "Run: progress resume" in live.ok("retry")
    assert call("tick").out == ""
    live.ok("resume")
    eventually(lambda: live.entry()["status"] == "done")
    assert live_night.calls[1]["args"] == ["--mine"]


def test_no_worktree_does_not_lose_silently_to_an_earlier_runs(desk, night, users):
    init_repository()
    night.script(failing("true"))
    night.run("--worktree")
    assert "so far is in a worktree" in desk.error("run", "--no-worktree")
