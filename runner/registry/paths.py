"""Where things are kept."""

import os
from pathlib import Path


def claude_folder() -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")))


def home() -> Path:
    chosen = os.environ.get("PROGRESS_HOME")
    return Path(os.path.abspath(os.path.expanduser(chosen))) if chosen else claude_folder()


def audit() -> Path:
    return home() / "audit"


def state() -> Path:
    return home() / "state"


def private() -> Path:
    """For commands that we will execute later. No agent is ever given write access here."""
    return home() / "progress"


def digest(text: object, length: int = 12) -> str:
    from hashlib import sha256  # the status line seldom gets this far

    return sha256(os.fsencode(str(text))).hexdigest()[:length]


def plan_key(plan: Path) -> str:
    return digest(os.path.realpath(plan))


def plan_folder(plan: Path) -> Path:
    """Holds a plan's record, journal, run lock and logs."""
    return state() / "plans" / plan_key(plan)
