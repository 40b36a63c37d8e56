"""Running one of the user's programs, such as a check or a git hook, and keeping the end of what it prints."""

import io
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from progressfile.runner.core.text import printable
from progressfile.runner.system.processes import child

MOST_OUTPUT_BYTES = 1000**3
_TAIL_BYTES = 2000
_POLL_SECONDS = 0.2


class Ran(NamedTuple):
    code: int | None  # None: we have ended it
    output: str
    seconds: float


class _Tail(threading.Thread):
    """Reads from a pipe, since a file could fill the disk."""

    def __init__(self, pipe: io.BufferedReader) -> None:
        super().__init__(daemon=True)
        self._pipe = pipe
        self.data = b""
        self.total_bytes = 0

    def run(self) -> None:
        with self._pipe:
            while chunk := self._pipe.read1(1 << 16):
                self.total_bytes += len(chunk)
                self.data = (self.data + chunk)[-_TAIL_BYTES:]


def run_program(
    command: str | Sequence[str],
    directory: Path,
    env: Mapping[str, str],
    timeout: float,
    tag: str = "",
    meanwhile: Callable[[], None] = lambda: None,
) -> Ran:
    """`meanwhile` is called every moment, and may raise to give up."""
    began = time.monotonic()
    with child(command, directory, env, subprocess.DEVNULL, subprocess.PIPE, tag) as process:
        assert isinstance(process.stdout, io.BufferedReader)
        tail = _Tail(process.stdout)
        tail.start()
        while process.poll() is None and time.monotonic() - began < timeout and tail.total_bytes <= MOST_OUTPUT_BYTES:
            meanwhile()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
        code = process.poll()
    tail.join(5)
    output = printable(tail.data.decode(errors="replace")).strip()
    if code is None and tail.total_bytes > MOST_OUTPUT_BYTES:
        output += f"\n(ended after {MOST_OUTPUT_BYTES // 1000**2} MB of output)"
    return Ran(code, output, time.monotonic() - began)
