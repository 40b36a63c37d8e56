"""Where things are kept."""

import os
from pathlib import Path

from progressfile.runner.agents.access import claude_folder


def home() -> Path:
    if chosen := os.environ.get("PROGRESS_HOME"):
        return Path(os.path.abspath(os.path.expanduser(chosen)))
    return claude_folder()


def audit() -> Path:
    return home() / "audit"


def state() -> Path:
    return home() / "state"


def private() -> Path:
    """For commands that we will execute later. No agent is ever given write access here."""
    return home() / "progress"


def digest(text: object, length: int = 12) -> str:
    from hashlib import sha256  # slow to load, and the status line seldom needs it

    data = os.fsencode(str(text))
    return sha256(data).hexdigest()[:length]


def plan_key(plan: Path) -> str:
    return digest(os.path.realpath(plan))


def plan_folder(plan: Path) -> Path:
    """Holds a plan's record, journal, run lock and logs."""
    return state() / "plans" / plan_key(plan)


def record_path(plan: Path) -> Path:
    return plan_folder(plan) / "record.json"


def open_attempt_path(plan: Path) -> Path:
    """The file's time is the attempt's last sign of life."""
    return plan_folder(plan) / "before.json"
