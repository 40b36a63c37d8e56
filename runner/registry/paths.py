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


def open_attempt_path(plan: Path, job: int = 0) -> Path:
    """The file's time is the attempt's last sign of life."""
    return plan_folder(plan) / (f"before-{job}.json" if job else "before.json")


def snapshots_folder(plan: Path, job: int = 0) -> Path:
    return plan_folder(plan) / (f"snapshots-{job}" if job else "snapshots")


def worktrees_folder() -> Path:
    # Claude Code refuses to edit files inside its own folder.
    if not home().is_relative_to(claude_folder()) and ".claude" not in home().parts:
        return Path(os.path.realpath(home())) / "worktrees"
    state_home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(os.path.realpath(state_home)) / "progress" / "worktrees"


def job_folder(plan: Path, job: int) -> Path:
    """The top of a job's worktree."""
    return worktrees_folder() / f"jobs-{plan_key(plan)}" / str(job)


def kept_folder(plan: Path, change: str) -> Path:
    """For a job's worktree that holds more than this change could save."""
    return worktrees_folder() / f"kept-{plan_key(plan)}" / change  # as deep as before, for its submodules' sake


def job_folders(plan: Path) -> dict[int, Path]:
    """Those that exist."""
    found = sorted(job_folder(plan, 1).parent.glob("[0-9]*"))
    return {int(folder.name): folder for folder in found if folder.name.isdecimal()}
