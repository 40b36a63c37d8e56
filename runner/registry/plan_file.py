"""Reading a plan's file."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Plan
from progressfile.parsers.plan.parse import parse_plan

MAX_BYTES = 8 * 1024 * 1024

# The last plan that was read or written, by its bytes and reading. A run comes back to it many times.
_latest: dict[tuple[bytes, str | None, str | None], Plan] = {}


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
        data = _read_bytes(path)
        plan = _latest.get((data, section, by))
        if plan is None:
            plan = parse_plan(_decode(data), section, by)
            remember(data, plan)
        return data, plan


def remember(data: bytes, plan: Plan) -> None:
    _latest.clear()
    _latest[data, plan.section, plan.by] = plan


def _read_bytes(path: Path) -> bytes:
    try:
        facts = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise UserError("no such plan; check the path, or bind another with `progress register --file`") from None
    if not stat.S_ISREG(facts.st_mode):
        raise UserError("not a file; name the plan's markdown file")
    refuse_oversize(facts.st_size)
    return path.read_bytes()


def _decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError as error:
        raise _not_utf8(data.count(b"\n", 0, error.start) + 1) from None
    if "\0" in text[:2]:  # UTF-16 without a BOM is valid UTF-8
        raise _not_utf8(1)
    return text


def refuse_oversize(size: int) -> None:
    if size > MAX_BYTES:
        raise UserError("a plan may not be larger than 8 MiB; split it, or move logs out of it")


def _not_utf8(line: int) -> UserError:
    return UserError("the file's encoding is not UTF-8; save it as UTF-8", line=line)
