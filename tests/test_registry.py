import json
import os

from progressfile.runner.registry import journal
from progressfile.runner.registry.atomic_write import Batch, locked


def test_an_entry_is_found_upwards_but_not_across_a_worktree(desk, monkeypatch):
    session = desk.start("a")["session"]
    inner = desk.project / "src/deep"
    inner.mkdir(parents=True)
    monkeypatch.chdir(inner)
    assert desk.json("next")["session"] == session
    (desk.project / "src/.git").write_text("gitdir: elsewhere")
    assert desk.json("next")["reason"] == "not_registered"
    assert desk.ok("next", "--session", session).endswith(f"--next --session {session}\n")


def test_two_directories_with_one_task_name_get_two_plans(desk, monkeypatch):
    first = desk.json("init", "job", "-p", "a")["file"]
    (desk.root / "other").mkdir()
    monkeypatch.chdir(desk.root / "other")
    second = desk.json("register", "job")
    assert second["file"] != first and second["others"] == [{"session_label": "project", "task_name": "job"}]
    desk.ok("remove")
    desk.clock.advance(days=1)
    assert desk.json("register", "job")["file"] == second["file"]


def test_register_defaults(desk):
    assert desk.json("register")["task"] == "project-task"
    path = desk.json("init", "job", "-p", "a")["file"]
    assert desk.json("register", "--pace", "window")["file"] == path


def test_home_follows_the_variables(desk, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "PROGRESS_HOME"):
        monkeypatch.setenv(name, str(desk.root / name))
        assert desk.json("init", "job")["file"].startswith(str(desk.root / name / "audit"))


def test_our_usage_figure_does_not_outlive_the_skills_rewrite(desk):
    desk.ok("window", "set", "1h", "--used", 100)
    path = desk.home / "state/wakeup_window_state.json"
    rewritten = {"window_reset_at": "2026-05-18T16:00:00+02:00", "source": "marco_input"}
    path.write_text(json.dumps(json.loads(path.read_text()) | rewritten))
    assert [desk.json("window")[key] for key in ("used", "source")] == [None, "user_input"]
    assert desk.json("window", "clear")["window_reset_at"] is None


def test_the_journal_is_bounded_and_keeps_its_order(desk, monkeypatch):
    monkeypatch.setattr(journal, "SEGMENT_BYTES", 100)
    monkeypatch.setattr(journal, "SEGMENTS_KEPT", 3)
    for _ in range(30):
        with locked() as batch:
            journal.append(batch, desk.plan, [{"at": "", "event": "x" * 30}])
    assert [event["n"] for event in journal.newest_first(desk.plan)] == [30, 29, 28, 27, 26, 25]
    assert len(os.listdir(journal.journal_folder(desk.plan))) == 3


def test_the_journal_goes_on_counting_after_a_damaged_line(desk):
    def add():
        batch = Batch()
        journal.append(batch, desk.plan, [{"at": "", "event": "x"}])
        batch.commit()

    add()
    with open(journal.journal_folder(desk.plan) / "00000001.jsonl", "a") as segment:
        segment.write('{"at": "", "ev')
    add()
    assert [event["n"] for event in journal.newest_first(desk.plan)] == [2, 1]
