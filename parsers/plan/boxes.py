"""Reading a row that starts with a box."""

import re
from functools import lru_cache

from progressfile.parsers.plan.fields import find_fields
from progressfile.parsers.plan.model import Field, Marker, Name, Status
from progressfile.parsers.plan.names import read_name
from progressfile.parsers.plan.read_status import read_value, word_key
from progressfile.parsers.plan.vocabulary import BOX_MARKS, NOTHING, WORDS

BOX = re.compile(
    r"[ \t]*(?:(?:[-*+•–—]|[0-9]{1,9}[.)])[ \t]*){0,3}\\?\[([^\]\\]{0,3})\\?\]"
    r"(?!:|\((?![^()/.#]*\))|\[\w*\](?![(\w]))"  # not a link
    r"(\\?\*(?!\S))?"  # optional
)
LEGEND = "a legend"


@lru_cache(maxsize=1 << 15)  # an edit changes a row or two, and then all are read again
def read_box(text: str, row: int) -> tuple[Name, tuple[Marker, ...], dict[str, Field], str] | None:
    match = BOX.match(text)
    if not match:
        return None
    mark = match[1].strip().rstrip("\ufe0f")
    status = BOX_MARKS.get(mark)
    if not status and (len(mark) > 1 or mark.isalnum()):
        return None  # a tag such as [P], or a footnote
    markers = [Marker("box", row, match.span(1), status)]
    fields = find_fields(text)
    if "status" in fields:
        start, end = fields["status"].value
        markers.append(_inline_status(text[start:end], row, start))
    written = text[match.end() : next(iter(fields.values())).start if fields else None].strip()
    return read_name(written), tuple(markers), fields, "optional" if match[2] else _not_work(written, status)


@lru_cache(maxsize=64)
def _inline_value(value: str) -> Marker:
    return read_value(value, Marker("inline", 0, (0, len(value)), None))


def _inline_status(value: str, row: int, start: int) -> Marker:
    found = _inline_value(value)
    word, emoji = (span and (span[0] + start, span[1] + start) for span in (found.word, found.emoji))
    return Marker("inline", row, (start, start + len(value)), found.status, word, emoji)


def _not_work(written: str, status: Status | None) -> str:
    if written.startswith("~~") and "~~" in written[2:] and status is Status.PENDING:
        rest = written[2:].partition("~~")[2].lstrip()
        return "" if rest[:1].isalnum() else "struck out"
    if len(written) > 30:
        return ""
    bare = written.strip(" *_`().。=:—–-").lower().removeprefix("means ")
    if bare in NOTHING or bare in ("none yet", "none currently"):
        return "says nothing"
    return LEGEND if status and WORDS.get(word_key(bare)) is status else ""
