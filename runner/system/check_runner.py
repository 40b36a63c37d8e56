"""Running one check."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from progressfile.runner.core.instants import span
from progressfile.runner.core.text import printable
from progressfile.runner.system.platform import CANNOT_START

TAIL_BYTES = 2000
DEFAULT_TIMEOUT = 2 * 3600.0


class Verdict(NamedTuple):
    command: str
    code: int | None  # None: it ran out of time
    output: str
    seconds: float = 0

    @property
    def could_not_start(self) -> bool:
        return self.code in CANNOT_START

    def __str__(self) -> str:
        how = f"timed out after {span(self.seconds)}" if self.code is None else f"exited {self.code}"
        return f"`{self.command}` {how}" + (f":\n{self.output}" if self.output else "")


def run_check(
    command: str,
    cwd: Path,
    extra_env: Mapping[str, str],
    timeout: float = DEFAULT_TIMEOUT,
    tree: str = "",
    meanwhile: Callable[[], None] = lambda: None,
) -> Verdict:
    """`meanwhile` is called every moment, and may raise to give the check up."""
    # Most phases have no check, and should not pay for these imports.
    import subprocess
    import tempfile

    from progressfile.runner.system.processes import child

    began = time.monotonic()
    with tempfile.TemporaryFile() as output:
        try:
            with child(command, cwd, {**os.environ, **extra_env}, subprocess.DEVNULL, output, tree) as process:
                while (code := process.poll()) is None and time.monotonic() - began < timeout:
                    meanwhile()
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.2)
        except (OSError, ValueError) as error:
            return Verdict(command, CANNOT_START[0], str(error))
        output.seek(max(output.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
        tail = printable(output.read().decode(errors="replace")).strip()
    return Verdict(command, code, tail, time.monotonic() - began)
