"""The options that commands share, and printing."""

import json
import os
import shlex
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from progressfile.parsers.errors import UserError
from progressfile.runner.agents.access import SESSION_VARIABLE
from progressfile.runner.core.decide import Caller
from progressfile.runner.core.instants import iso
from progressfile.runner.core.quota import Account
from progressfile.runner.core.text import printable
from progressfile.runner.job import Job, Target

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Session = Annotated[str | None, typer.Option(metavar="ID", help="This entry, and not the current directory's.")]
File = Annotated[str | None, typer.Option(metavar="PLAN", help="Work on this plan, without an entry.")]
Worker = Annotated[str | None, typer.Option(metavar="NAME", help="Different workers get different phases.")]
Section = Annotated[str | None, typer.Option(metavar="HEADING", help="Read only this part of the plan.")]
By = Annotated[Literal["heading"] | None, typer.Option(help="Make each numbered heading one phase.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Start no phase after this time.")]
Reserve = Annotated[
    float | None, typer.Option(metavar="PCT", min=0, max=99, help="Leave this share of the quota unspent.")
]
OnFailure = Annotated[
    Literal["continue", "stop"] | None, typer.Option(help="Stop at the first failed phase, not the second in a row.")
]
VerifyAt = Annotated[
    Literal["each", "end"] | None, typer.Option(help="Run --verify after each phase, or only after the last.")
]


def absolute(typed: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(typed)))


def target(
    session: str | None = None,
    file: str | None = None,
    section: str | None = None,
    by: str | None = None,
    worker: str | None = None,
    token: str | None = None,
) -> Target:
    chat = os.environ.get("CLAUDE_CODE_SESSION_ID") or None
    agent = "codex" if "CODEX_THREAD_ID" in os.environ and not chat else "claude"
    session = session or os.environ.get(SESSION_VARIABLE)  # a run's agent may have changed directory
    path = None if file is None else absolute(file)
    return Target(Path.cwd(), session, token, path, section, by, chat, Caller(worker or "", Account(agent)))


def flags_for(job: Job) -> str:
    """What the next command needs in order to reach the same plan as this one."""
    asked = job.target
    elsewhere = asked.session and asked.session != job.registry.above(asked.cwd)
    file = asked.file and (asked.file.relative_to(asked.cwd) if asked.file.is_relative_to(asked.cwd) else asked.file)
    values = {"session": elsewhere and asked.session, "file": file, "section": asked.section, "by": asked.by}
    values["worker"] = asked.caller.worker
    return "".join(f" --{name} {shlex.quote(str(value))}" for name, value in values.items() if value)


def future(typed: str | None, now: datetime, flag: str) -> str | None:
    from progressfile.parsers.times import parse_time

    moment = None if typed is None else parse_time(typed, now)
    if moment and moment <= now:
        raise UserError(f"{flag} {iso(moment)} has passed; give a time that is still to come")
    return iso(moment) if moment else None


def say(*lines: str) -> None:
    if text := "\n".join(filter(None, lines)):
        print(printable(text))


def emit(data: Any, as_json: bool, text: Callable[[], list[str]]) -> None:
    if as_json:
        print(json.dumps(data))
    else:
        say(*text())
