"""Running a phase's checks."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from progressfile.parsers.plan.fields import one_line
from progressfile.runner.agents.access import PHASE_VARIABLE, PLAN_VARIABLE, TITLE_VARIABLE
from progressfile.runner.core.checks import Verdict
from progressfile.runner.core.effects import RunChecks
from progressfile.runner.core.events import Checked
from progressfile.runner.core.settings import Settings
from progressfile.runner.system.platform import CANNOT_START
from progressfile.runner.system.programs import Ran, run_program
from progressfile.runner.system.space import lack_of_space

_CANNOT_START = "the check cannot start; correct it, or install what it needs"
# The shell's complaint, as in `sh: ./check.sh: Permission denied`. The agent can mend a file of the project.
_PROJECTS_SCRIPT = re.compile(r": (?![/~])[^\s:]*/[^\s:]+: [^\n]*\Z")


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
    try:
        ran = run_program(command, directory, {**os.environ, **variables}, timeout, tag, meanwhile)
    except (OSError, ValueError) as error:
        return Verdict(command, CANNOT_START[0], str(error), obstacle=_CANNOT_START)
    return Verdict(command, *ran, obstacle=_obstacle(ran, directory))


def _obstacle(ran: Ran, directory: Path) -> str:
    if ran.code == 0:
        return ""
    if ran.code in CANNOT_START and not _PROJECTS_SCRIPT.search(ran.output):
        return _CANNOT_START
    return lack_of_space(directory)
