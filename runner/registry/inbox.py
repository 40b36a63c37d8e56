"""How a run's agent speaks to the driver: lines in a folder that every client's sandbox can write."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from progressfile.runner.agents.access import PLAN_VARIABLE, REPORTS_VARIABLE

PREFIX = "progress-run-"
_FILE = "reports.jsonl"
_MAX_BYTES = 1024 * 1024
Report = dict[str, str]


def own_folder(file: Path | None) -> Path | None:
    """Where to report, if this process is a run's agent and means that run's plan."""
    folder, plan = os.environ.get(REPORTS_VARIABLE), os.environ.get(PLAN_VARIABLE, "")
    return Path(folder) if folder and (not file or os.path.realpath(file) == os.path.realpath(plan)) else None


def file_in(folder: Path) -> Path:
    return folder / _FILE


def send(folder: Path, report: Report) -> None:
    with open(folder / _FILE, "a", encoding="ascii") as file:
        file.write(json.dumps(report) + "\n")


def receive(folder: Path) -> list[Report]:
    """The reports so far. The agent can write anything there, so all else is passed over."""
    reports = []
    with suppress(OSError):
        if (folder / _FILE).is_file():
            with open(folder / _FILE, "rb") as file:
                lines = file.read(_MAX_BYTES).splitlines()
            for line in lines:
                with suppress(ValueError, AttributeError, RecursionError):
                    reports.append({key: text for key, text in json.loads(line).items() if isinstance(text, str)})
    return reports


def has_ended(folder: Path) -> bool:
    return any(report.get("say") in ("done", "failed") for report in receive(folder))


def ended_seconds_ago(folder: Path) -> float:
    """How long ago the agent said done or failed; 0 if it has not."""
    with suppress(OSError):
        if has_ended(folder):
            return time.time() - (folder / _FILE).stat().st_mtime
    return 0
