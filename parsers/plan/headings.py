"""Reading a heading, and the status line below it."""

import re

from progressfile.parsers.plan.model import Item, Marker, Name
from progressfile.parsers.plan.names import read_name
from progressfile.parsers.plan.read_status import read_value
from progressfile.parsers.plan.tags import find_tag
from progressfile.parsers.plan.vocabulary import STATUS_LABELS

_LABELS = "|".join(STATUS_LABELS)
STATUS_LINE = re.compile(
    rf"(?:^[ \t]*(?:[-*+] +)?[^\w\s|`]{{0,2}} ?|\| *)[*_]*(?:current )?(?:{_LABELS})(?: ?[(（](?:{_LABELS})[)）])?"
    r"[*_]* ?[:：](?:\*\*|__)?[ \t]*",
    re.I,
)
_HASHES = re.compile(r"[ \t]*(?:[-*+] +)?#*[ \t]*(?:- (?=\[))?")
_OPENS_WITH_HASHES = re.compile(r"[\s\d.)*+-]*#+(?:\s|$)")  # in a list item too
_BARE_NUMBER = re.compile(r"([0-9]{1,2}) +(?=\D)")


def read_heading(text: str, row: int) -> tuple[Name, Marker | None]:
    hashes = _HASHES.match(text)
    assert hashes
    start, end = hashes.end(), heading_end(text)
    tag = find_tag(text, row, start, end)
    written = text[start:end]
    if tag:
        cut = (tag.span[0] - 1, tag.span[1] + 1) if tag.kind == "box" else tag.span
        written = text[start : cut[0]] + text[cut[1] : end]
    name = read_name(written)
    if not name.number and (bare := _BARE_NUMBER.match(name.title)):
        title = name.title[bare.end() :]
        name = Name("", bare[1], title, title, bare[0])
    return name, tag


def is_underlined(heading: str) -> bool:
    return not _OPENS_WITH_HASHES.match(heading)


def heading_end(text: str) -> int:
    """The column after a heading's text, before any closing hashes."""
    text = text.rstrip()
    bare = text.rstrip("#")
    return len(bare.rstrip()) if bare.endswith(" ") and bare.strip("# ") else len(text)


def add_status_line(heading: Item, text: str, row: int) -> None:
    if match := STATUS_LINE.search(text):
        add_status(heading, text, row, match.end())


def add_status(heading: Item, text: str, row: int, start: int) -> None:
    if not any(marker.kind == "field" for marker in heading.markers):
        end = start + len(text[start:].partition(" | ")[0].rstrip())
        heading.markers.append(read_value(text, Marker("field", row, (start, end), None)))
