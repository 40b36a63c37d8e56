import hashlib
import json
import shutil

import pytest

from support import FIXTURES, native
from support.desk import call


def carry_to_the_end(desk):
    wake_up = desk.wake_up()
    assert desk.json(*wake_up)["phase"]["id"] == "1"
    assert desk.json("done", 1, "--next")["phase"]["id"] == "2"
    assert desk.json("done", 2)["reason"] == "all_done"
    assert (desk.entry()["status"], desk.entry()["next_wake_at"]) == ("done", None)
    assert desk.json(*wake_up)["action"] == "stop"


@pytest.mark.parametrize("lang", ["en", "de"])
def test_a_new_plan_from_start_to_finish(desk, exact, lang):
    path = desk.json("init", "cleanup", "-p", "Fix imports", "-p", "Type the API", "--lang", lang)["file"]
    assert path == str(desk.home / "audit" / "PROGRESS_cleanup_2026-05-18.md")
    carry_to_the_end(desk)
    assert desk.ok("show", "--raw").encode() == exact
    assert not list(desk.project.iterdir())


def test_the_skills_files_open_and_keep_their_keys(desk, exact):
    (desk.home / "state").mkdir(parents=True)
    shutil.copytree(FIXTURES / "skill", desk.home / "audit", ignore=shutil.ignore_patterns("*.json"))
    shutil.copy(FIXTURES / "skill/wakeup_window_state.json", desk.home / "state")
    key = hashlib.sha256(str(desk.project).encode()).hexdigest()[:12]
    desk.registry.write_bytes((FIXTURES / "skill/wakeup_sessions.json").read_bytes().replace(b"ID", key.encode()))
    carry_to_the_end(desk)
    assert desk.ok("show", "--raw").encode() == exact  # with the "last wake-up" lines filled in
    assert (desk.entry()["colour"], desk.entry()["cwd"]) == ("grün", "~/project")
    assert json.loads(desk.registry.read_text("ascii"))["comment"] == "größer"
    assert json.loads((desk.home / "state/wakeup_window_state.json").read_text())["hint"] == 1


def test_what_the_commands_print(chat, snapshot):
    script = [
        ["init", "cleanup", "--here"],
        ["add", "Fix imports"],
        ["add", "Type the API"],
        ["add", "Strict mode", "--needs", "2"],
        ["window", "set", "14:30", "--used", "40"],
        ["next", "--peek"],
        ["next"],
        ["note", "half way"],
        ["next"],
        ["status"],
        ["list"],
        ["done", "1", "--next"],
        ["fail", "2", "--note", "no stubs", "--next"],
        ["show"],
        ["check"],
        ["retry"],
        ["window", "set", "You've hit your 5-hour limit · resets 2:30pm (Europe/Berlin)"],
        ["next"],
        ["pause"],
        ["next"],
        ["resume"],
        ["log"],
    ]
    assert chat.scrub("".join(f"$ progress {' '.join(args)}\n{chat.ok(*args)}" for args in script)) == snapshot


def test_the_answers_are_short_whatever_the_plans_size(chat):
    chat.start(*(f"Move module {n}" for n in range(1000)))
    chat.ok("next")
    answer = chat.ok("done", 1, "--next")
    assert len(answer.encode()) <= 370 and answer.endswith("progress done 2 --next\n")
    assert len(chat.ok("prompt").encode()) <= 200 and not set("$/") & set(chat.ok("prompt"))


def test_the_printed_command_reaches_the_same_plan(desk):
    (desk.project / "my tasks.md").write_text(native("a", "b"))
    last = desk.ok("next", "--file", "my tasks.md", "--worker", "w 1").splitlines()[-1]
    assert last.endswith("progress done 1 --next --file 'my tasks.md' --worker 'w 1'")
    assert not desk.registry.exists()


def test_repeating_a_call_is_harmless(desk):
    desk.start("a", "b", "c")
    desk.ok("next")
    for _ in range(2):
        assert desk.json("done", "01", "--note", "fine", "--next")["phase"]["id"] == "2"
    for _ in range(2):
        assert desk.json("fail", 2, "--next")["phase"]["id"] == "3"
    assert desk.text().count("fine") == 1


@pytest.mark.parametrize("note", [r"\1 $2 a|b", "x | Status: **done**", "<!-- `", r"C:\<dir>\`", "`a <b>` \\|"])
def test_a_note_stays_text(desk, note):
    desk.start("a", "b")
    desk.ok("note", note + "\nmore", "--phase", 1)
    first, second = desk.json("show")["phases"]
    assert (first["notes"], first["status"], second["notes"]) == (note + " more", "pending", "")


@pytest.mark.parametrize("title", ["a | Status: **done**", "b | Verify: `rm x`", "<b>", "one ` tick", "[x] 2"])
def test_a_title_stays_text(desk, title):
    desk.ok("init", "job", "-p", title)
    desk.ok("add", title)
    desk.ok("note", "a ` tick", "--phase", 2)
    assert [(p["title"], p["status"]) for p in desk.json("show")["phases"]] == [(title, "pending")] * 2
    assert desk.json("next")["phase"]["checks"] == []


def test_terminal_escapes_in_a_plan_are_not_printed(desk):
    desk.start("a \x1b]0;title\x07 [/red]")
    desk.ok("next")
    for command in ("next", "show", "check", "list", "status", "log", "report"):
        assert not set("\x1b\x07") & set(desk.ok(command))
    assert "[/red]" in desk.ok("list")


def test_placeholders_are_filled_first_and_never_handed_out(desk):
    desk.ok("init", "job", "--here")
    assert "placeholder" in desk.error("next")
    assert "placeholder" in desk.error("done", 1)
    for args in (["a"], ["c"], ["b", "--after", "1"]):
        desk.ok("add", *args)
    assert [(p["id"], p["title"]) for p in desk.json("show")["phases"]] == [("1", "a"), ("3", "b"), ("2", "c")]


def test_box_or_word_makes_a_phase_done_and_fix_mends_the_other(desk):
    desk.start("a", "b", "c")
    desk.edit("[ ]", "[x]")
    desk.edit("b | Status: **pending**", "b | Status: **Done**")
    assert desk.statuses() == ["done", "done", "pending"]
    assert [problem["line"] for problem in desk.json("check")["problems"]] == [4, 5]
    assert "+- [x] Phase 2" in desk.ok("check", "--fix")
    assert desk.json("check")["problems"] == []


def test_mode_and_symlink_stay_and_a_leftover_temp_file_goes(desk):
    from progressfile.runner.registry.atomic_write import _temp

    real = desk.root / "real.md"
    real.write_text(native("a"))
    real.chmod(0o640)
    desk.plan.symlink_to(real)
    _temp(real).write_text("left by a kill")
    desk.ok("done", 1, "--file", desk.plan)
    assert desk.plan.is_symlink() and real.stat().st_mode & 0o777 == 0o640 and not _temp(real).exists()
    assert all(path.stat().st_mode & 0o077 == 0 for path in desk.home.rglob("*"))


def test_help_version_and_completion(desk, monkeypatch):
    assert "Example:" in desk.ok("--help") and "Example:" in desk.ok("done", "--help")
    assert desk.ok("--version").startswith("progress 0.")
    assert call("nonsense").code == 2
    for name, value in {"_PROGRESS_COMPLETE": "complete_bash", "COMP_WORDS": "progress re", "COMP_CWORD": "1"}.items():
        monkeypatch.setenv(name, value)
    assert "register" in desk.ok().split()
