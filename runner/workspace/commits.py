"""`--commit`: one git commit per phase."""

import os
import subprocess
from pathlib import Path

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Phase
from progressfile.runner.core.text import brief

_TIMEOUT = 600  # hooks may run a test suite


def _git(directory: Path, *args: str, stdin: str = "") -> str:
    try:
        done = subprocess.run(
            ["git", *args],
            cwd=directory,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UserError(f"--commit needs git, which failed: {error}") from None
    if done.returncode:
        cause = brief((done.stderr or done.stdout)[-300:], 300)
        raise UserError(f"`git {args[0]}` failed: {cause}; put that right, and start the run again")
    return done.stdout


def changes(directory: Path) -> list[Path]:
    top = Path(_git(directory, "rev-parse", "--show-toplevel").rstrip("\n"))
    listed = _git(directory, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return [top / line[3:] for line in listed.split("\0") if line]


def require_ready(directory: Path, plan: Path, own: list[str] | None) -> None:
    """`own` are the files that an earlier run's agent left changed; None if that run was killed at work."""
    allowed = {os.path.realpath(path) for path in (plan, *(own or ()))}
    others = [path for path in changes(directory) if os.path.realpath(path) not in allowed]
    if others and own is not None:
        message = "--commit would sweep this change into a phase's commit; commit or stash it first"
        raise UserError(message, file=others[0])
    _git(directory, "var", "GIT_COMMITTER_IDENT")


def message_for(phases: list[Phase]) -> str:
    lines = [f"{'' if p.done else 'FAILED, unfinished: '}Phase {p.id}: {brief(p.title, 100)}" for p in phases]
    return "\n\n".join([*lines, *(phase.notes for phase in phases if phase.notes)])


def commit(directory: Path, message: str) -> str:
    """The new commit's short hash, or nothing if nothing has changed."""
    if not changes(directory):
        return ""
    _git(directory, "add", "--all")
    _git(directory, "commit", "--file=-", "--cleanup=whitespace", stdin=message)
    return _git(directory, "rev-parse", "--short", "HEAD").strip()
