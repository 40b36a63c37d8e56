"""One message with place, cause and fix; `desk.error` also holds that no file has changed."""

import errno
import os

import pytest
from filelock import FileLock

from progressfile.runner.registry import atomic_write
from support import native


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "PROGRESS.md: no phases"),
        (b"Only prose.\n", "no phases"),
        ("\n- [ ] Tür\n".encode("cp1252"), "PROGRESS.md:2: the file's encoding is not UTF-8"),
        (native("a").encode("utf-16"), "not UTF-8"),
        ("- [ ] a".encode("utf-16-le"), "not UTF-8"),
        (b"- [ ] a\n" + b"x" * 8 * 2**20, "8 MiB"),
        ("".join(f"{'  ' * n}- [x] a\n" for n in range(60)).encode(), "PROGRESS.md:41: nested more than"),
        (b">" * 500 + b" a\n\n- [x] b\n", "nested more than"),
        (
            native("a", "b").replace("b | Status: **pending", "b | Status: **dnoe").encode(),
            'PROGRESS.md:5: unknown status "dnoe"; use pending, in_progress, done or failed',
        ),
        (native("a", "b | Needs: 7").encode(), 'PROGRESS.md:5: phase 2 needs "7"'),
        (native("a | Needs: 2", "b | Needs: 1").encode(), "circular Needs"),
    ],
    ids=range(11),
)
@pytest.mark.parametrize("command", ["next", "register", "show"])
def test_a_bad_plan(desk, command, content, expected):
    desk.write(content)
    message = desk.error(command, "--file", desk.plan)
    assert expected in message and message.count("\n") == 1


def test_a_missing_plan_or_a_folder(desk):
    assert "gone.md: no such plan" in desk.error("register", "--file", "gone.md")
    assert "not a file" in desk.error("next", "--file", ".")
    desk.start("a")
    desk.plan.unlink()
    assert "no such plan" in desk.error("next")
    assert "Removed" in desk.ok("remove")


def test_show_prints_no_file_but_a_plan(desk):
    desk.write("secret = 1\n")
    assert "secret" not in desk.error("show", "--raw", "--file", desk.plan)


def test_bad_arguments(desk):
    desk.start("a")
    assert 'no phase has the id "9"' in desk.error("done", 9)
    assert "no phase in progress" in desk.error("done")
    assert "ID" in desk.error("done", "--next", code=2)
    assert "cannot contain '/'" in desk.error("init", "a/b")
    assert "never overwrites" in desk.error("init", "other", "--here")
    assert "cannot read" in desk.error("register", "--reset", "soon")
    assert "has passed" in desk.error("window", "set", "2020-01-01T00:00")
    assert "empty" in desk.error("add", " ")
    assert "UTF-8" in desk.error("note", "\udcff", "--phase", 1)
    assert "heading" in desk.error("next", "--by", "colour", code=2)


@pytest.mark.parametrize(
    "content", ["", "{", "[]", '{"sessions": []}', '{"sessions": {"a": {}}}', '{"schema_version": 2, "sessions": {}}']
)
@pytest.mark.parametrize("command", [["next"], ["list"], ["init", "other"]])
def test_a_damaged_registry_is_never_replaced(desk, command, content):
    desk.start("a")
    desk.registry.write_text(content)
    assert "wakeup_sessions.json" in desk.error(*command)


def test_a_read_only_plan(desk):
    desk.start("a")
    desk.plan.chmod(0o444)
    assert "read-only" in desk.error("next")


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
@pytest.mark.parametrize("nth", range(3))
def test_a_full_or_read_only_disk(desk, monkeypatch, number, nth):
    desk.start("a")
    calls = iter(range(99))

    def fsync(_descriptor):
        if next(calls) == nth:
            raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "fsync", fsync)
    assert os.strerror(number) in desk.error("next")


def test_a_lock_held_too_long(desk, monkeypatch):
    desk.start("a")
    monkeypatch.setattr(atomic_write, "LOCK_SECONDS", 0.02)
    with FileLock(desk.home / "state/progress.lock"):
        assert "progress.lock: another progress command" in desk.error("next")
