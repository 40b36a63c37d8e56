"""Running the agent's process for one attempt."""

import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import IO

from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.settings import Settings
from progressfile.runner.registry import inbox
from progressfile.runner.run.launch import Launch
from progressfile.runner.run.logs import Log
from progressfile.runner.system.clock import Clock
from progressfile.runner.system.processes import child

LINE_BYTES = 4 * 1024 * 1024  # a longer line is logged, and read in pieces
AFTER_RESULT = 5.0  # seconds that a client may linger after its last event
AFTER_REPORT = 30.0  # seconds that an agent may stay silent after `progress done`
FIRST_EVENT = 120.0  # seconds in which a client must have begun
_POLL_SECONDS = 0.2

Watcher = Callable[[int], bool]  # called with the pid while the agent works; False ends the attempt
Supervisor = Callable[[Launch, Settings, Clock, Watcher], Outcome]


class _Reader(threading.Thread):
    """Passes the agent's output to the log and the adapter."""

    def __init__(self, stream: IO[bytes], launch: Launch, clock: Clock) -> None:
        super().__init__(daemon=True)
        self._stream = stream
        self._log = Log(launch.log)
        self._adapter = launch.adapter
        self._clock = clock
        self.last_heard = time.monotonic()

    def run(self) -> None:
        with self._stream, closing(self._log):
            while line := self._stream.readline(LINE_BYTES):
                self.last_heard = time.monotonic()
                with suppress(OSError, ValueError):  # a full disk must not block the agent
                    self._log.write(line)
                self._adapter.feed(line.decode(errors="replace"), self._clock.now())


def supervise(launch: Launch, settings: Settings, clock: Clock, watch: Watcher) -> Outcome:
    adapter = launch.adapter
    command = adapter.command()
    if isinstance(command, list):
        command[0] = shutil.which(command[0]) or command[0]  # on Windows it may be claude.cmd
    # A file, so that an agent which never reads its brief, or reads to the end, blocks nobody.
    with tempfile.TemporaryFile() as brief:
        brief.write(launch.prompt.encode(errors="replace"))
        brief.seek(0)
        try:
            with child(command, launch.directory, launch.env, brief, subprocess.PIPE, launch.tag) as process:
                assert process.stdout
                reader = _Reader(process.stdout, launch, clock)
                reader.start()
                cut_short = _wait(process, reader, launch, settings.timeout, clock, watch)
                code = process.poll()
        except OSError as error:
            return Outcome(Kind.BLOCKED, fix=f"the agent cannot start: {error}")
    reader.join(5)
    adapter.look_around(clock.now())
    return adapter.abort or cut_short or adapter.outcome(code, clock.now())


def _wait(
    process: subprocess.Popen[bytes], reader: _Reader, launch: Launch, timeout: float, clock: Clock, watch: Watcher
) -> Outcome | None:
    """Returns an outcome only if we cut the agent short."""
    began = time.monotonic()  # monotonic: the hours that a laptop sleeps are not the agent's
    while watch(process.pid):
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
            return None
        launch.adapter.look_around(clock.now())
        if launch.adapter.abort or _only_lingers(launch, time.monotonic() - reader.last_heard):
            return None
        seconds = time.monotonic() - began
        if seconds > FIRST_EVENT and launch.adapter.owes_first_event:
            return Outcome(Kind.SILENT, launch.adapter.last_words())
        if seconds > timeout:
            return Outcome(Kind.TIMEOUT, launch.adapter.activity)
    return Outcome(Kind.INTERRUPTED)


def _only_lingers(launch: Launch, silent_seconds: float) -> bool:
    adapter = launch.adapter
    if adapter.finished and silent_seconds > AFTER_RESULT:
        # The client gives the agent another turn when a background task ends.
        return not adapter.has_background_tasks or inbox.has_ended(launch.inbox)
    return silent_seconds > AFTER_REPORT and inbox.ended_seconds_ago(launch.inbox) > AFTER_REPORT
