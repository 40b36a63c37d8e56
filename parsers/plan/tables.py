"""Reading a table that has a status column."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from progressfile.parsers.plan.blocks import Block
from progressfile.parsers.plan.code_spans import mask_code
from progressfile.parsers.plan.model import Item, Marker, Span, Status
from progressfile.parsers.plan.names import plain, read_name
from progressfile.parsers.plan.read_status import is_emoji, read_value
from progressfile.parsers.plan.vocabulary import (
    ID_COLUMNS,
    PHASE_NOUNS,
    SIDE_COLUMNS,
    STATUS_LABELS,
    TASK_NOUNS,
    TITLE_COLUMNS,
)

_CELL_EDGE = re.compile(r"(?<!\\)\|")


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


def table_rows(rows: list[str], block: Block, heading: Item | None) -> Iterator[Item]:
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
        yield Item(
            "row", row, row + 1, name._replace(noun=name.noun or noun), [marker], heading, 0, block.start, header
        )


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
