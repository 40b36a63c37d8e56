"""Reading a plan file."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.edits import holds_state, join_notes
from progressfile.parsers.plan.model import Plan, Status
from progressfile.parsers.plan.parse import parse_plan
from progressfile.runner.core.state import Record

MAX_BYTES = 8 * 1024 * 1024


@contextmanager
def blame(path: Path) -> Iterator[None]:
    """The parsers know the line of an error; this adds the file."""
    try:
        yield
    except UserError as error:
        error.file = error.file or str(path)
        raise


def read_plan(path: Path, section: str | None, by: str | None) -> tuple[bytes, Plan]:
    with blame(path):
        try:
            facts = path.stat()
        except (FileNotFoundError, NotADirectoryError):
            raise UserError("no such plan; check the path, or bind another with `progress register --file`") from None
        if not stat.S_ISREG(facts.st_mode):
            raise UserError("not a file; name the plan's markdown file")
        refuse_oversize(facts.st_size)
        data = path.read_bytes()
        try:
            text = data.decode("utf-8")
        except UnicodeDecodeError as error:
            raise _not_utf8(data.count(b"\n", 0, error.start) + 1) from None
        if "\0" in text[:2]:  # UTF-16 without a BOM is valid UTF-8
            raise _not_utf8(1)
        return data, parse_plan(text, section, by)


def refuse_oversize(size: int) -> None:
    if size > MAX_BYTES:
        raise UserError("a plan may not be larger than 8 MiB; split it, or move logs out of it")


def _not_utf8(line: int) -> UserError:
    return UserError("the file's encoding is not UTF-8; save it as UTF-8", line=line)


def overlay(plan: Plan, record: Record) -> None:
    """Add the states and notes that this shape of plan has no place for."""
    for key, status in list(record.states.items()):
        phase = plan.by_id.get(key)
        if phase and phase.status is Status.PENDING and not holds_state(phase) and status in list(Status):
            phase.status = Status(status)
        elif phase:
            del record.states[key]
    for key, notes in record.notes.items():
        if phase := plan.by_id.get(key):
            phase.notes = join_notes(notes, phase.notes)
