"""An attempt's inbox: a temporary folder, which every client's sandbox can write, for the agent's reports."""

import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from progressfile.parsers.errors import UserError
from progressfile.runner.agents.access import INBOX_VARIABLE, PLAN_VARIABLE
from progressfile.runner.core.record import LAST_REPORTS, Report
from progressfile.runner.registry.entry_file import same_file

PREFIX = "progress-run-"
_MAX_BYTES = 1024 * 1024


def own_inbox(file: Path | None) -> Path | None:
    """Where to report, if this process is a run's agent and means that run's plan."""
    folder = os.environ.get(INBOX_VARIABLE)
    if not folder:
        return None
    if file and not same_file(file, Path(os.environ.get(PLAN_VARIABLE, ""))):
        return None
    return Path(folder)


def refuse_agent(file: Path | None, deed: str) -> None:
    if own_inbox(file):
        raise UserError(f"only the owner can {deed}")


def file_in(inbox: Path) -> Path:
    return inbox / "reports.jsonl"


def brief_in(inbox: Path) -> Path:
    return inbox / "brief.txt"


def send(inbox: Path, report: Report) -> None:
    inbox.mkdir(mode=0o700, exist_ok=True)  # something may have emptied the temp folder
    with open(file_in(inbox), "a", encoding="ascii") as file:
        file.write(json.dumps(msgspec.to_builtins(report)) + "\n")


def receive(inbox: Path) -> tuple[Report, ...]:
    """The reports so far. The agent can write anything there, so all else is passed over."""
    lines = []
    with suppress(OSError):
        if file_in(inbox).is_file():
            with open(file_in(inbox), "rb") as file:
                lines = file.read(_MAX_BYTES).splitlines()
    reports = []
    for line in lines:
        with suppress(ValueError, RecursionError):
            reports.append(msgspec.json.decode(line, type=Report))
    return tuple(reports)


def has_ended(inbox: Path) -> bool:
    return any(report.say in LAST_REPORTS for report in receive(inbox))


def ended_seconds_ago(inbox: Path) -> float:
    """How long ago the agent said done or failed, or asked; 0 if it has not."""
    with suppress(OSError):
        if has_ended(inbox):
            return time.time() - file_in(inbox).stat().st_mtime
    return 0


def discard(inbox: Path) -> None:
    # The path comes from the record, which a chat's agent can write.
    if inbox.name.startswith(PREFIX):
        shutil.rmtree(inbox, ignore_errors=True)


def count_as_sign_of_life(inbox: Path, sign_of_life: Path) -> None:
    """An agent that has outlived its run was still at work when it last reported."""
    with suppress(OSError):
        reported_at = file_in(inbox).stat().st_mtime
        if reported_at > sign_of_life.stat().st_mtime:
            os.utime(sign_of_life, (reported_at, reported_at))
