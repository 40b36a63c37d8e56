"""Reading a heading, and the status line below it."""

import re

from progressfile.parsers.plan.model import Item, Marker, Name
from progressfile.parsers.plan.names import read_name
from progressfile.parsers.plan.read_status import read_value
from progressfile.parsers.plan.tags import find_tag
from progressfile.parsers.plan.vocabulary import STATUS_LABELS

_LABELS = "|".join(STATUS_LABELS)
# All that comes before the value in `- **Status:** done` or `Owner: Kim | Status: done`.
STATUS_LINE = re.compile(
    r"(?:"
    r"^[ \t]*(?:[-*+] +)?[^\w\s|`]{0,2} ?"  # the start of the row, perhaps with a bullet and an emoji
    r"|(?<!\\)\| *"  # or a pipe
    r")"
    rf"[*_]*(?:current )?(?:{_LABELS})"
    rf"(?: ?[(（](?:{_LABELS})[)）])?"  # a translation, as in `状态 (Status)`
    r"[*_]* ?[:：](?:\*\*|__)?[ \t]*",
    re.I,
)
# All that comes before the text in `## Title`, `- ## Title` or `## - [ ] Title`.
_BEFORE_TEXT = re.compile(r"[ \t]*(?:[-*+] +)?#*[ \t]*(?:- (?=\[))?")
# `## Title`, perhaps after the bullet or number of a list item.
_OPENS_WITH_HASHES = re.compile(r"[\s\d.)*+-]*#+(?:\s|$)")
# `3 Roof`. Only in a heading does a number count without punctuation after it.
_BARE_NUMBER = re.compile(r"(?P<number>[0-9]{1,2}) +(?=\D)")


def read_heading(text: str, row: int) -> tuple[Name, Marker | None]:
    """The name of a heading, and its tag if it has one."""
    before = _BEFORE_TEXT.match(text)
    assert before
    name, tag = name_and_tag(text, row, before.end(), heading_end(text))
    return _with_bare_number(name), tag


def name_and_tag(text: str, row: int, start: int, end: int) -> tuple[Name, Marker | None]:
    tag = find_tag(text, row, start, end)
    if not tag:
        return read_name(text[start:end]), None
    tag_start, tag_end = tag.span
    if tag.kind == "box":  # its span is the mark without the brackets
        tag_start -= 1
        tag_end += 1
    without_tag = text[start:tag_start] + text[tag_end:end]
    return read_name(without_tag), tag


def _with_bare_number(name: Name) -> Name:
    if name.number:
        return name
    bare = _BARE_NUMBER.match(name.title)
    if not bare:
        return name
    title = name.title[bare.end() :]
    return Name(noun="", number=bare["number"], title=title, short=title, label=bare[0])


def is_underlined(heading: str) -> bool:
    return not _OPENS_WITH_HASHES.match(heading)


def heading_end(text: str) -> int:
    """The column after a heading's text, before any closing hashes."""
    text = text.rstrip()
    without_hashes = text.rstrip("#")
    # Closing hashes come after a space, unlike the one in `C#`.
    if without_hashes.endswith(" ") and without_hashes.strip("# "):
        return len(without_hashes.rstrip())
    return len(text)


def add_status_line(heading: Item, text: str, row: int) -> None:
    """If this row is a status line, give its state to the heading."""
    if match := STATUS_LINE.search(text):
        add_status(heading, text, row, match.end())


def add_status(heading: Item, text: str, row: int, start: int) -> None:
    """Give the heading the state that starts at this column. Only its first status line counts."""
    if any(marker.kind == "field" for marker in heading.markers):
        return
    value, _, _ = text[start:].partition(" | ")
    end = start + len(value.rstrip())
    marker = read_value(text, Marker("field", row, (start, end), None))
    heading.markers.append(marker)
