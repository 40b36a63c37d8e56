"""Reading a row that starts with a box, such as `- [ ] Title`."""

import re
from functools import lru_cache
from typing import NamedTuple

from progressfile.parsers.plan.fields import find_fields
from progressfile.parsers.plan.model import Field, Marker, Name, Span, Status
from progressfile.parsers.plan.names import read_name
from progressfile.parsers.plan.read_status import STATUS_OF_KEY, read_value, word_key
from progressfile.parsers.plan.vocabulary import BOX_MARKS, NOTHING, WORDS
from progressfile.parsers.plan.wrapped import read_fields

BOX = re.compile(
    r"[ \t]*"
    r"(?:(?:[-*+•–—]|[0-9]{1,9}[.)])[ \t]*){0,3}"  # bullets or list numbers
    r"\\?\[(?P<mark>[^\]\\]{0,14})\\?\]"  # some editors escape the brackets
    r"(?!:|\((?![^()/.#]*\))|\[\w*\](?![(\w]))"  # not a link: `[x]: url`, `[x](a.md)`, `[x][ref]`
    r"(?P<optional>\\?\*(?!\S))?"  # `[ ]*`
)
Rows = list[str] | dict[int, str]
LEGEND = "a legend"
_LONGEST_NON_TASK = 30  # a longer text is neither "None" nor a status word


class BoxRow(NamedTuple):
    name: Name
    markers: tuple[Marker, ...]
    fields: dict[str, Field]
    left_out: str


def match_box(text: str) -> re.Match[str] | None:
    """The box at the start of a row. A label such as [P], or a footnote, is none."""
    match = BOX.match(text)
    if not match:
        return None
    mark = _mark_of(match)
    is_word = word_key(mark) in STATUS_OF_KEY and text[: match.start("mark") - 1].strip()
    is_odd_sign = len(mark) == 1 and not mark.isalnum()
    return match if mark in BOX_MARKS or is_word or is_odd_sign else None


def _mark_of(match: re.Match[str]) -> str:
    return match["mark"].strip().rstrip("\ufe0f")


@lru_cache(maxsize=1 << 15)  # an edit changes a row or two, and then all are read again
def read_box(text: str, row: int) -> BoxRow | None:
    match = match_box(text)
    return _box_row(match, row, {row: text}, find_fields(text, row)) if match else None


def read_wrapped_box(rows: list[str], row: int, end: int) -> BoxRow:
    match = BOX.match(rows[row])
    assert match
    return _box_row(match, row, rows, read_fields(rows, row, end))


def _box_row(match: re.Match[str], row: int, rows: Rows, fields: dict[str, Field]) -> BoxRow:
    mark = _mark_of(match)
    box = Marker("box", row, match.span("mark"), BOX_MARKS.get(mark))
    if not box.status and word_key(mark) in STATUS_OF_KEY:  # `[completed]`
        box = box._replace(status=STATUS_OF_KEY[word_key(mark)], word=box.span)
    markers = [box]
    if "status" in fields:
        markers.append(inline_marker(rows, fields["status"]))
    written = rows[row][match.end() : title_end(rows[row], row, fields)].strip()
    left_out = "optional" if match["optional"] else _why_not_work(written, box.status)
    return BoxRow(read_name(written), tuple(markers), fields, left_out)


def title_end(text: str, row: int, fields: dict[str, Field]) -> int:
    """The column after a title: where its first field starts, or else its row ends."""
    for field in fields.values():
        start_row, column = field.start
        if start_row == row:
            return column
    return len(text.rstrip())


def inline_marker(rows: Rows, field: Field) -> Marker:
    start, end = field.value
    value = _read_inline_value(rows[field.row][start:end])
    return Marker(
        "inline", field.row, field.value, value.status, _shifted(value.word, start), _shifted(value.emoji, start)
    )


@lru_cache(maxsize=64)  # most rows of a plan have one of a few values
def _read_inline_value(value: str) -> Marker:
    return read_value(value, Marker("inline", 0, (0, len(value)), None))


def _shifted(span: Span | None, columns: int) -> Span | None:
    if not span:
        return None
    start, end = span
    return start + columns, end + columns


def is_struck_out(written: str) -> bool:
    _, closed, rest = written.removeprefix("~~").partition("~~")
    is_replaced = rest.lstrip()[:1].isalnum()  # `~~old title~~ new title`
    return written.startswith("~~") and bool(closed) and not is_replaced


def _why_not_work(written: str, status: Status | None) -> str:
    """Why a box with this text is not work, or "" if it is."""
    if status is Status.PENDING and is_struck_out(written):
        return "struck out"
    if len(written) > _LONGEST_NON_TASK:
        return ""
    bare = written.strip(" *_`().。=:—–-").lower()
    bare = bare.removeprefix("means ")
    if bare in NOTHING or bare in ("none yet", "none currently"):
        return "says nothing"
    if status and WORDS.get(word_key(bare)) is status:
        return LEGEND  # `- [x] done`
    return ""
