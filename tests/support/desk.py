"""A scratch home and project, with the command line run in this process."""

import io
import json
import os
import subprocess
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import psutil

from progressfile.runner.cli import invoke
from support import PROGRESS, native


class Result(NamedTuple):
    code: int
    out: str
    err: str


def call(*args):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="") for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        code = invoke([str(arg) for arg in args])
    err.flush()
    return Result(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


class FakeClock:
    """Sleeping moves the time on. `on_sleep` stands for whatever else happens meanwhile."""

    poll_seconds = 60

    def __init__(self):
        self.time = datetime(2026, 5, 18, 10, 0, tzinfo=UTC)  # noon in Berlin
        self.on_sleep = None

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.advance(seconds=seconds)
        if self.on_sleep:
            self.on_sleep()

    def advance(self, **span):
        self.time += timedelta(**span)


class Desk:
    def __init__(self, root):
        self.root, self.project, self.home = root, root / "project", root / ".claude"
        self.plan = self.project / "PROGRESS.md"
        self.registry = self.home / "state" / "wakeup_sessions.json"
        self.clock = FakeClock()

    def ok(self, *args):
        result = call(*args)
        assert result.code == 0, result
        return result.out

    def json(self, *args):
        return json.loads(self.ok(*args, "--json"))

    def error(self, *args, code=1):
        """The message of a command that must fail and leave every file as it was."""
        before = self.files()
        result = call(*args)
        assert (result.code, result.out) == (code, ""), result
        assert self.files() == before
        return result.err

    def files(self):
        return {p: p.read_bytes() for p in self.root.rglob("*") if p.is_file() and p.suffix != ".lock"}

    def write(self, text):
        self.plan.write_bytes(text if isinstance(text, bytes) else text.encode())

    def text(self):
        return self.plan.read_bytes().decode()

    def edit(self, old, new):
        assert old in self.text()
        self.write(self.text().replace(old, new, 1))

    def start(self, *phases, options=()):
        self.write(native(*phases))
        return self.json("register", "job", *options)

    def entry(self):
        (entry,) = json.loads(self.registry.read_text())["sessions"].values()
        return entry

    def statuses(self):
        return [phase["status"] for phase in self.json("show", "--file", self.plan)["phases"]]

    def events(self, kind):
        return [event for event in self.json("log", "--file", self.plan)["events"] if event["event"] == kind]

    def wake_up(self):
        """The command inside the resume prompt."""
        return self.ok("prompt").split("`")[1].split()[1:]

    def spawn(self, *args, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **options}
        return subprocess.Popen([*PROGRESS, *map(str, args)], stdin=subprocess.DEVNULL, **options)

    def scrub(self, text):
        """For snapshots: without what depends on the scratch folder."""
        if self.registry.exists():
            for key in json.loads(self.registry.read_text())["sessions"]:
                text = text.replace(self.ok("prompt", "--session", key).split()[6].rstrip("`"), "TOKEN")
                text = text.replace(key, "SESSION_ID__")
        return text.replace(str(self.root), "~")


def isolated_environment(root):
    """Nothing of the real home, and nothing of an agent that may be running the tests."""
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "PYTEST_CURRENT_TEST") if name in os.environ}
    (root / "tmp").mkdir(exist_ok=True)
    scratch = {"HOME": root, "USERPROFILE": root, "TMPDIR": root / "tmp", "TZ": "Europe/Berlin", "LANG": "C.UTF-8"}
    return kept | {name: str(value) for name, value in scratch.items()} | {"COLUMNS": "80"}


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.03)
    return value


def lines_of(path):
    return Path(path).read_text().splitlines() if Path(path).exists() else []


def is_running(pid):
    with suppress(psutil.Error):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def end_processes_of(root):
    """End what a test has started: the processes that have its scratch folder as their home."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get("HOME") == str(root):
                process.kill()
