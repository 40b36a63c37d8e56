"""Running the agent's process for one attempt."""

import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, NamedTuple

from progressfile.runner.agents.access import PLAN_VARIABLE, REPORTS_VARIABLE
from progressfile.runner.agents.base import Adapter
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.instants import span
from progressfile.runner.registry import inbox as reports
from progressfile.runner.registry.paths import private
from progressfile.runner.registry.run_lock import tree_name
from progressfile.runner.run.logs import Log
from progressfile.runner.run.options import Options
from progressfile.runner.system.clock import Clock
from progressfile.runner.system.processes import child

LINE_BYTES = 4 * 1024 * 1024  # a longer line is logged, and read in pieces
AFTER_RESULT = 5.0  # seconds that a client may linger after its last event
AFTER_REPORT = 30.0  # and an agent may stay silent after `progress done`
_POLL = 0.2


class Attempt(NamedTuple):
    phase: str
    adapter: Adapter
    brief: str
    directory: Path
    env: dict[str, str]
    log: Path


# Called while the agent works, with its pid. False ends the attempt.
Watcher = Callable[[int], bool]


def launcher_folder() -> Path:
    return private() / "bin"


def _environment(attempt: Attempt, options: Options) -> dict[str, str]:
    dropped = {*options.withheld(os.environ), "CLAUDE_CODE_SESSION_ID"}
    request = attempt.adapter.request
    return {name: value for name, value in os.environ.items() if name not in dropped} | {
        **attempt.env,
        REPORTS_VARIABLE: str(request.reports),
        PLAN_VARIABLE: str(request.plan),
        "PATH": f"{launcher_folder()}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
    }


class _Reader(threading.Thread):
    def __init__(self, stream: IO[bytes], log: Path, adapter: Adapter, clock: Clock) -> None:
        super().__init__(daemon=True)
        self._stream, self._log, self._adapter, self._clock = stream, Log(log), adapter, clock
        self.last_heard = time.monotonic()

    def run(self) -> None:
        with self._stream, closing(self._log):
            while line := self._stream.readline(LINE_BYTES):
                self.last_heard = time.monotonic()
                with suppress(OSError, ValueError):  # a full disk must not block the agent
                    self._log.write(line)
                self._adapter.feed(line.decode(errors="replace"), self._clock.now())


def supervise(attempt: Attempt, options: Options, clock: Clock, watch: Watcher) -> Outcome:
    adapter = attempt.adapter
    command = adapter.command()
    if isinstance(command, list):
        command[0] = shutil.which(command[0]) or command[0]  # on Windows it may be claude.cmd
    env, tree = _environment(attempt, options), tree_name(adapter.request.plan)
    # A file, so that an agent which never reads its brief, or reads to the end, blocks nobody.
    with tempfile.TemporaryFile() as brief:
        brief.write(attempt.brief.encode(errors="replace"))
        brief.seek(0)
        try:
            with child(command, attempt.directory, env, brief, subprocess.PIPE, tree) as process:
                assert process.stdout
                reader = _Reader(process.stdout, attempt.log, adapter, clock)
                reader.start()
                cut_short = _wait(process, reader, attempt, options.timeout, watch)
                code = process.poll()
        except OSError as error:
            return Outcome(Kind.BLOCKED, f"the agent cannot start: {error}")
    reader.join(5)
    return adapter.abort or cut_short or adapter.outcome(code, clock.now())


def _wait(
    process: subprocess.Popen[bytes], reader: _Reader, attempt: Attempt, timeout: float, watch: Watcher
) -> Outcome | None:
    # Monotonic here: the hours that a laptop sleeps are not the agent's.
    adapter, deadline = attempt.adapter, time.monotonic() + timeout
    while watch(process.pid):
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL)
            return None
        silent = time.monotonic() - reader.last_heard
        if adapter.abort or (adapter.finished and silent > AFTER_RESULT):
            return None
        if silent > AFTER_REPORT and reports.ended_seconds_ago(adapter.request.reports) > AFTER_REPORT:
            return None
        if time.monotonic() > deadline:
            return Outcome(Kind.TIMEOUT, f"the agent timed out after {span(timeout)}")
    return Outcome(Kind.INTERRUPTED)
