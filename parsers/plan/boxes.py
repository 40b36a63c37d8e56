"""Reading a row that starts with a box, such as `- [ ] Title`."""

import re
from functools import lru_cache
from typing import NamedTuple

from progressfile.parsers.plan.fields import find_fields
from progressfile.parsers.plan.model import Field, Marker, Name, Span, Status
from progressfile.parsers.plan.names import read_name
from progressfile.parsers.plan.read_status import read_value, word_key
from progressfile.parsers.plan.vocabulary import BOX_MARKS, NOTHING, WORDS

BOX = re.compile(
    r"[ \t]*"
    r"(?:(?:[-*+•–—]|[0-9]{1,9}[.)])[ \t]*){0,3}"  # bullets or list numbers
    r"\\?\[(?P<mark>[^\]\\]{0,3})\\?\]"  # some editors escape the brackets
    r"(?!:|\((?![^()/.#]*\))|\[\w*\](?![(\w]))"  # not a link: `[x]: url`, `[x](a.md)`, `[x][ref]`
    r"(?P<optional>\\?\*(?!\S))?"  # `[ ]*`
)
LEGEND = "a legend"
_LONGEST_NON_TASK = 30  # a longer text is neither "None" nor a status word


class BoxRow(NamedTuple):
    name: Name
    markers: tuple[Marker, ...]
    fields: dict[str, Field]
    left_out: str


@lru_cache(maxsize=1 << 15)  # an edit changes a row or two, and then all are read again
def read_box(text: str, row: int) -> BoxRow | None:
    match = BOX.match(text)
    if not match:
        return None
    mark = match["mark"].strip().rstrip("\ufe0f")
    status = BOX_MARKS.get(mark)
    if not status and (len(mark) > 1 or mark.isalnum()):
        return None  # a label such as [P], or a footnote
    markers = [Marker("box", row, match.span("mark"), status)]
    fields = find_fields(text)
    if "status" in fields:
        markers.append(_inline_marker(text, row, fields["status"].value))
    written = text[match.end() : title_end(text, fields)].strip()
    left_out = _why_not_work(written, status)
    if match["optional"]:
        left_out = "optional"
    return BoxRow(read_name(written), tuple(markers), fields, left_out)


def title_end(text: str, fields: dict[str, Field]) -> int:
    """The column after a box's title: where its first field starts, or else its row ends."""
    if not fields:
        return len(text.rstrip())
    first = next(iter(fields.values()))
    return first.start


def _inline_marker(text: str, row: int, span: Span) -> Marker:
    start, end = span
    value = _read_inline_value(text[start:end])
    word = _shifted(value.word, start)
    emoji = _shifted(value.emoji, start)
    return Marker("inline", row, span, value.status, word, emoji)


@lru_cache(maxsize=64)  # most rows of a plan have one of a few values
def _read_inline_value(value: str) -> Marker:
    return read_value(value, Marker("inline", 0, (0, len(value)), None))


def _shifted(span: Span | None, columns: int) -> Span | None:
    if not span:
        return None
    start, end = span
    return start + columns, end + columns


def _why_not_work(written: str, status: Status | None) -> str:
    """Why a box with this text is not work, or "" if it is."""
    if written.startswith("~~") and status is Status.PENDING:
        _, closed, rest = written.removeprefix("~~").partition("~~")
        if closed:
            is_replaced = rest.lstrip()[:1].isalnum()  # `~~old title~~ new title`
            if is_replaced:
                return ""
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
