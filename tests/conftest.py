import os
import tempfile
import time
from contextlib import nullcontext

import pytest
from hypothesis import HealthCheck, settings
from syrupy.extensions.single_file import SingleFileSnapshotExtension

from progressfile.runner.run import start
from progressfile.runner.system import clock

pytest.register_assert_rewrite("support")

from support.desk import Desk, end_processes_of, isolated_environment  # noqa: E402
from support.night import Night  # noqa: E402

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def live(tmp_path_factory, monkeypatch):
    """A scratch home and project, on the real clock."""
    desk = Desk(tmp_path_factory.mktemp("t").resolve())  # short, since sockets' paths may have only 107 bytes
    wanted = isolated_environment(desk.root)
    for name in set(os.environ) - set(wanted):
        monkeypatch.delenv(name)
    for name, value in wanted.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(tempfile, "tempdir", None)
    time.tzset()
    desk.project.mkdir()
    monkeypatch.chdir(desk.project)
    yield desk
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def desk(live, monkeypatch):
    """The same, on a clock that moves only when told to."""
    monkeypatch.setattr(clock, "time", lambda: live.clock.now().timestamp())
    return live


@pytest.fixture
def chat(desk, monkeypatch):
    """The same, with commands that come from a Claude Code chat."""
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "chat-1")
    return desk


@pytest.fixture
def exact(snapshot):
    """Snapshots of bytes; the default kind takes CRLF for LF."""
    return snapshot.use_extension(SingleFileSnapshotExtension)


@pytest.fixture
def night(desk, monkeypatch):
    """`progress run` in this process, with scripted agents, on the clock that never waits."""
    monkeypatch.setattr(start, "Clock", lambda: desk.clock)
    monkeypatch.setattr(start, "staying_awake", lambda: nullcontext(True))
    return Night(desk, monkeypatch)


@pytest.fixture
def live_night(live, monkeypatch):
    """Scripted agents for runs in processes of their own. None of them outlives the test."""
    yield Night(live, monkeypatch)
    end_processes_of(live.root)
