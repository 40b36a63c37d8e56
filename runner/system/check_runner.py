"""Running a phase's checks."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from progressfile.parsers.plan.fields import one_line
from progressfile.runner.agents.access import PHASE_VARIABLE, PLAN_VARIABLE, TITLE_VARIABLE
from progressfile.runner.core.checks import Verdict
from progressfile.runner.core.effects import RunChecks
from progressfile.runner.core.events import Checked
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.text import printable
from progressfile.runner.system.platform import CANNOT_START
from progressfile.runner.system.processes import child

_TAIL_BYTES = 2000


def phase_variables(plan: Path, phase_id: str, title: str) -> dict[str, str]:
    return {PLAN_VARIABLE: str(plan), PHASE_VARIABLE: phase_id, TITLE_VARIABLE: one_line(title[:1000])}


def run_checks(
    request: RunChecks,
    plan: Path,
    directory: Path,
    timeout: float = Settings().timeout,
    tag: str = "",
    meanwhile: Callable[[], None] = lambda: None,
) -> Checked:
    """Run them until one does not pass. `meanwhile` is called every moment, and may raise to give up."""
    variables = phase_variables(plan, request.phase_id, request.title)
    verdicts = []
    for command in request.commands:
        verdicts.append(run_check(command, directory, variables, timeout, tag, meanwhile))
        if verdicts[-1].code != 0:
            break
    return Checked(request, tuple(verdicts))


def run_check(
    command: str,
    directory: Path,
    variables: Mapping[str, str],
    timeout: float,
    tag: str = "",
    meanwhile: Callable[[], None] = lambda: None,
) -> Verdict:
    began = time.monotonic()
    with tempfile.TemporaryFile() as output:
        try:
            with child(command, directory, {**os.environ, **variables}, subprocess.DEVNULL, output, tag) as process:
                while process.poll() is None and time.monotonic() - began < timeout:
                    meanwhile()
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.2)
                code = process.poll()
        except (OSError, ValueError) as error:
            return Verdict(command, CANNOT_START[0], str(error), could_not_start=True)
        return Verdict(command, code, tail_of(output), time.monotonic() - began, could_not_start=code in CANNOT_START)


def tail_of(output: IO[bytes]) -> str:
    size = output.seek(0, os.SEEK_END)
    output.seek(max(size - _TAIL_BYTES, 0))
    return printable(output.read().decode(errors="replace")).strip()
