"""`--commit`: one git commit per phase."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from progressfile.parsers.errors import UserError
from progressfile.runner.core.effects import Commit
from progressfile.runner.core.events import Committed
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


def require_ready(directory: Path, plan: Path, own: Sequence[str] | None) -> None:
    """`own` are the files that an earlier run's agent left changed; None if that run was killed at work."""
    allowed = {os.path.realpath(path) for path in (str(plan), *(own or ()))}
    others = [path for path in changes(directory) if os.path.realpath(path) not in allowed]
    if others and own is not None:
        message = "--commit would sweep this change into a phase's commit; commit or stash it first"
        raise UserError(message, file=others[0])
    _git(directory, "var", "GIT_COMMITTER_IDENT")


def perform(request: Commit, directory: Path) -> Committed:
    made = ""
    if request.phases and changes(directory):
        _git(directory, "add", "--all")
        _git(directory, "commit", "--file=-", "--cleanup=whitespace", stdin=request.message)
        made = _git(directory, "rev-parse", "--short", "HEAD").strip()
    subject = request.message.partition("\n")[0]
    return Committed(request.phases, made, subject, left=tuple(map(str, changes(directory))))
