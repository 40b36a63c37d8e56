"""The options that commands share, and printing."""

import json
import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import typer

from progressfile.runner.agents.access import ENTRY_VARIABLE, chat_pid
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.text import printable
from progressfile.runner.registry.entry_file import Registry
from progressfile.runner.registry.target import Target

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Session = Annotated[str | None, typer.Option(metavar="ID", help="This entry, and not the current directory's.")]
File = Annotated[str | None, typer.Option(metavar="PLAN", help="Work on this plan, without an entry.")]
Worker = Annotated[str | None, typer.Option(metavar="NAME", help="Different workers get different phases.")]
Section = Annotated[str | None, typer.Option(metavar="HEADING", help="Read only this part of the plan.")]
By = Annotated[Literal["auto", "heading", "box"] | None, typer.Option(help="Make each heading one phase, or each box.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Start no phase after this time.")]
Reserve = Annotated[
    float | None, typer.Option(metavar="PCT", min=0, max=99, help="Leave this share of the quota unspent.")
]
OnFailure = Annotated[
    Literal["continue", "stop"] | None, typer.Option(help="Stop at the first failed phase, not after several in a row.")
]
VerifyAt = Annotated[
    Literal["each", "end"] | None, typer.Option(help="Run --verify after each phase, or only after the last.")
]


def absolute(typed: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(typed)))


def calling_chat() -> str:
    return os.environ.get("CLAUDE_CODE_SESSION_ID", "")


def calling_agent() -> str:
    """The client whose quota the caller spends."""
    if "CODEX_THREAD_ID" in os.environ and not calling_chat():
        return "codex"
    return "claude"


def target(
    session: str | None = None,
    file: str | None = None,
    section: str | None = None,
    by: str | None = None,
    worker: str | None = None,
    token: str | None = None,
) -> Target:
    return Target(
        Path.cwd(),
        Settings(agent=calling_agent(), section=section or None, by=by),
        entry_id=session or os.environ.get(ENTRY_VARIABLE),  # a run's agent may have changed directory
        token=token,
        file=None if file is None else absolute(file),
        chat=calling_chat(),
        chat_pid=chat_pid(),
        worker=worker or "",
    )


def flags_for(asked: Target) -> str:
    """What the next command needs in order to reach the same plan as this one."""
    values: dict[str, object] = {}
    if asked.entry_id and asked.entry_id != Registry().above(asked.cwd):
        values["session"] = asked.entry_id
    if asked.file and asked.file.is_relative_to(asked.cwd):
        values["file"] = asked.file.relative_to(asked.cwd)
    elif asked.file:
        values["file"] = asked.file
    values |= {"section": asked.settings.section, "by": asked.settings.by, "worker": asked.worker}
    return "".join(f" --{name} {shlex.quote(str(value))}" for name, value in values.items() if value)


def say(*lines: str) -> None:
    if text := "\n".join(filter(None, lines)):
        print(printable(text))


def print_as_it_is(data: bytes) -> None:
    """Byte for byte into a pipe, and as plain text at a terminal."""
    if sys.stdout.isatty():
        data = printable(data.decode(errors="replace").replace("\r", "")).encode()
    sys.stdout.flush()
    sys.stdout.buffer.write(data)


def emit(data: Any, as_json: bool, text: Callable[[], list[str]]) -> None:
    if as_json:
        print(json.dumps(data, default=msgspec.to_builtins))
    else:
        say(*text())
