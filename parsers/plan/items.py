"""Finding every box, heading and status-table row, with its markers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from progressfile.parsers.plan.blocks import Block, Source
from progressfile.parsers.plan.fields import find_fields, mask_code
from progressfile.parsers.plan.model import Field, Item, Marker, Name, Span, Status
from progressfile.parsers.plan.names import plain, read_name
from progressfile.parsers.plan.read_status import find_tag, is_emoji, read_value, word_key
from progressfile.parsers.plan.vocabulary import (
    BOX_MARKS,
    CRITERIA,
    ID_COLUMNS,
    NOTHING,
    PHASE_NOUNS,
    SIDE_COLUMNS,
    STATUS_LABELS,
    TASK_NOUNS,
    TITLE_COLUMNS,
    WORDS,
)

BOX = re.compile(
    r"[ \t]*(?:(?:[-*+•–—]|[0-9]{1,9}[.)])[ \t]*){0,3}\\?\[([^\]\\]{0,3})\\?\]"
    r"(?!:|\((?![^()/.#]*\))|\[\w*\](?![(\w]))"  # not a link
    r"(\\?\*(?!\S))?"  # optional
)
_LABELS = "|".join(STATUS_LABELS)
STATUS_LINE = re.compile(
    rf"(?:^[ \t]*(?:[-*+] +)?[^\w\s|`]{{0,2}} ?|\| *)[*_]*(?:current )?(?:{_LABELS})(?: ?[(（](?:{_LABELS})[)）])?"
    r"[*_]* ?[:：](?:\*\*|__)?[ \t]*",
    re.I,
)
_HASHES = re.compile(r"[ \t]*(?:[-*+] +)?#*[ \t]*(?:- (?=\[))?")
_OPENS_WITH_HASHES = re.compile(r"[\s\d.)*+-]*#+(?:\s|$)")  # in a list item too
_BARE_NUMBER = re.compile(r"([0-9]{1,2}) +(?=\D)")
_CELL_EDGE = re.compile(r"(?<!\\)\|")

CRITERION, LEGEND = "under a criteria heading", "a legend"


def find_items(source: Source) -> list[Item]:
    finder = _Finder(source)
    for block in source.blocks:
        if block.kind == "table":
            finder.items += _table_rows(source.rows, block, finder.heading)
        elif block.kind == "heading" or (block.kind == "underlined" and _is_title(source.rows, block)):
            finder.add_heading(block)
        elif block.kind in ("text", "underlined"):
            finder.add_text(block)
    return finder.items


def _is_title(rows: list[str], block: Block) -> bool:
    """A rule typed straight below a status line makes it a heading in markdown, but not to its author."""
    first = rows[block.start]
    return block.end - block.start == 2 and not BOX.match(first) and not STATUS_LINE.search(first)


def is_criteria(text: str) -> bool:
    return bool(re.search(CRITERIA, text, re.I))


class _Finder:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.items: list[Item] = []
        self.heading: Item | None = None
        self.boxes: dict[int, Item] = {}
        self.criteria_labels: set[int] = set()  # list items that say "Acceptance criteria:"
        self.after_criteria_label = False

    def add_heading(self, block: Block) -> None:
        while self.heading and self.heading.level >= block.level:
            self.heading.end = block.start
            self.heading = self.heading.heading
        text = self.source.rows[block.start]
        if self.heading and self.heading.name.number:  # "### Status: done", as a heading of its own
            _add_status_line(self.heading, text.replace("#", " "), block.start)
        name, tag = _read_heading(self.source.rows[block.start], block.start)
        end = len(self.source.rows)
        self.heading = Item("heading", block.start, end, name, [tag] if tag else [], self.heading, block.level)
        self.items.append(self.heading)
        self.after_criteria_label = False

    def add_text(self, block: Block) -> None:
        for row in range(block.start, block.end):
            text = self.source.rows[row]
            if box := _read_box(text, row):
                self._add_box(block, row, *box)
                continue
            owner = self._box_around(block.item)
            if self.heading and not (owner and text.startswith((" ", "\t"))):
                _add_status_line(self.heading, text, row)
                if self.heading.heading and self.heading.title.lower() in STATUS_LABELS:
                    _add_status(self.heading.heading, text, row, 0)
            label = text.strip()
            is_label = len(label) < 60 and label.endswith((":", "：", "**")) and is_criteria(label)
            if block.item < 0:
                self.after_criteria_label = is_label
            elif is_label and row == block.item:
                self.criteria_labels.add(row)

    def _add_box(
        self, block: Block, row: int, name: Name, markers: tuple[Marker, ...], fields: dict[str, Field], why: str
    ) -> None:
        box = Item("box", row, row + 1, name, list(markers), self.heading, fields=fields, left_out=why)
        around = block.item
        if row == around:
            box.end, around = self.source.list_items[row]
        elif not self.source.rows[row].startswith((" ", "\t")):
            around = -1
        if around >= 0:
            box.parent = self._box_around(around)
        if self.after_criteria_label or around in self.criteria_labels:
            box.left_out = why or CRITERION
        self.boxes[row] = box
        self.items.append(box)

    def _box_around(self, row: int) -> Item | None:
        while row >= 0 and row not in self.boxes:
            row = self.source.list_items[row][1]
        return self.boxes.get(row)


@lru_cache(maxsize=1 << 15)  # an edit changes a row or two, and then all are read again
def _read_box(text: str, row: int) -> tuple[Name, tuple[Marker, ...], dict[str, Field], str] | None:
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


def _read_heading(text: str, row: int) -> tuple[Name, Marker | None]:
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


def _add_status_line(heading: Item, text: str, row: int) -> None:
    if match := STATUS_LINE.search(text):
        _add_status(heading, text, row, match.end())


def _add_status(heading: Item, text: str, row: int, start: int) -> None:
    if not any(marker.kind == "field" for marker in heading.markers):
        end = start + len(text[start:].partition(" | ")[0].rstrip())
        heading.markers.append(read_value(text, Marker("field", row, (start, end), None)))


def cells(text: str) -> list[Span]:
    """The columns of each cell of a table row, padding included."""
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    edges = [match.start() for match in _CELL_EDGE.finditer(text)]
    if not edges or edges[0] != start:
        edges.insert(0, start - 1)
    if edges[-1] != end - 1:
        edges.append(end)
    return [(left + 1, right) for left, right in zip(edges, edges[1:], strict=False)]


def width(text: str) -> int:
    """Terminal columns, as table formatters count them."""
    if text.isascii():
        return len(text)
    kept = (char for char in text if unicodedata.category(char) != "Mn")
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in kept)


def table_columns(header: str) -> tuple[int, int, int | None, str] | None:
    """The status, id and title columns of a table, and what the id column is called."""
    names = [header[start:end].strip(" *_`.:").casefold() for start, end in cells(header)]
    status = next((n for n, name in enumerate(names) if _is_status_column(name)), None)
    others = [n for n in range(len(names)) if n != status and names[n] not in SIDE_COLUMNS]
    if status is None or not others:
        return None
    titles = [n for n in others[1:] if names[n] in TITLE_COLUMNS + TASK_NOUNS + PHASE_NOUNS]
    return status, others[0], next(iter(titles + others[1:]), None), names[others[0]]


def _is_status_column(name: str) -> bool:
    words = "".join(" " if is_emoji(char) or char in "()（）/" else char for char in name).split()
    return bool(words) and all(word in STATUS_LABELS for word in words)


def _table_rows(rows: list[str], block: Block, heading: Item | None) -> Iterator[Item]:
    columns = table_columns(rows[block.start])
    if not columns:
        return
    status, first, second, called = columns
    noun = next((noun for noun in PHASE_NOUNS + TASK_NOUNS if called in (noun, f"{noun} #")), "")
    count, header = len(cells(rows[block.start])), plain(rows[block.start])
    body = [(row, _row_cells(rows[row], count)) for row in range(block.start + 2, block.end)]
    body = [(row, spans) for row, spans in body if len(spans) > max(status, first)]
    column_width = _padded_width(rows, block.start, status, body)
    for row, spans in body:
        text = rows[row]
        texts = [text[start:end].strip() for start, end in spans]
        name = read_name(texts[first])
        if name.number and not name.short.strip() and second is not None and second < len(texts):
            title = read_name(texts[second])
            whole = title.title if not title.number else texts[second]
            name = name._replace(title=whole or name.title, short=title.short)
        if not texts[first] and second is not None and second < len(texts):
            name = read_name(texts[second])
        if not plain(name.title) or not (noun or called in ID_COLUMNS or name.noun):
            continue
        marker = read_value(text, Marker("cell", row, spans[status], None, width=column_width))
        if texts[status] in ("", "-", "—", "–"):
            marker = marker._replace(status=Status.PENDING)
        yield Item("row", row, row + 1, name._replace(noun=name.noun or noun), [marker], heading, block.start, header)


def _row_cells(text: str, count: int) -> list[Span]:
    spans = cells(text)
    if len(spans) > count:  # a pipe in a code span, which GFM wants escaped and people forget to
        return cells(mask_code(text))
    end = len(text.rstrip())
    return [*spans, (end, end)] if len(spans) < count and text[:end].endswith("|") else spans


def _padded_width(rows: list[str], header: int, column: int, body: list[tuple[int, list[Span]]]) -> int:
    """The width that a formatter gave this column, or 0 if none did."""
    wanted = width(rows[header][slice(*cells(rows[header])[column])])
    widths = Counter(width(rows[row][slice(*spans[column])]) for row, spans in body)
    return wanted if 2 * widths[wanted] >= len(body) else 0
