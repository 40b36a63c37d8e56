"""Reading a table that has a status column."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice, pairwise
from string import ascii_uppercase
from typing import NamedTuple

from progressfile.parsers.plan.blocks import Block
from progressfile.parsers.plan.code_spans import mask_code
from progressfile.parsers.plan.field_lines import add_field_line
from progressfile.parsers.plan.model import Item, Marker, Name, Span, Status
from progressfile.parsers.plan.names import plain, read_name
from progressfile.parsers.plan.read_status import is_emoji, read_value
from progressfile.parsers.plan.vocabulary import (
    BLANKS,
    ID_COLUMNS,
    LINE_LABELS,
    ORDER_COLUMNS,
    PHASE_NOUNS,
    SIDE_COLUMNS,
    STATUS_LABELS,
    TASK_NOUNS,
    TITLE_COLUMNS,
)

_UNESCAPED_PIPE = re.compile(r"(?<!\\)\|")
_NOUNS = PHASE_NOUNS + TASK_NOUNS


class Columns(NamedTuple):
    """Which cell of a table's rows holds what."""

    status: int
    id: int  # it may hold the title as well
    title: int | None
    id_name: str  # what the header calls the id column


def cells(text: str) -> list[Span]:
    """The span of each cell of a table row, padding included."""
    start = len(text) - len(text.lstrip())
    end = len(text.rstrip())
    pipes = [match.start() for match in _UNESCAPED_PIPE.finditer(text)]
    # The outer pipes are optional.
    if not pipes or pipes[0] != start:
        pipes.insert(0, start - 1)
    if pipes[-1] != end - 1:
        pipes.append(end)
    return [(left + 1, right) for left, right in pairwise(pipes)]


def width(text: str) -> int:
    """Terminal columns, as table formatters count them."""
    if text.isascii():
        return len(text)
    return sum(map(_char_width, text))


def _char_width(char: str) -> int:
    if unicodedata.category(char) == "Mn":  # an accent, say, which sits on the character before
        return 0
    if unicodedata.east_asian_width(char) in ("W", "F"):
        return 2
    return 1


def column_names(header: str) -> list[str]:
    return [header[start:end].strip(" *_`.:").casefold() for start, end in cells(header)]


def table_columns(header: str) -> Columns | None:
    """The columns of a table with this header, or None if it cannot hold phases."""
    names = column_names(header)
    status_columns = [column for column, name in enumerate(names) if _is_status_column(name)]
    if not status_columns:
        return None
    status = status_columns[0]
    others = [
        column for column, name in enumerate(names) if column != status and name not in (*SIDE_COLUMNS, *LINE_LABELS)
    ]
    if not others:
        return None
    # Beside `Order`, the column `Story` has the id, if a third has the title.
    if names[others[0]] in ORDER_COLUMNS and len(others) > 2 and names[others[1]] in _NOUNS + ID_COLUMNS:
        del others[0]
    id_column, *rest = others
    return Columns(status, id_column, _title_column(names, rest), names[id_column])


def _is_status_column(name: str) -> bool:
    """Whether the name is such as `status`, `📊 status` or `状态 (status)`."""
    for char in set(name):
        if is_emoji(char) or char in "()（）/":
            name = name.replace(char, " ")
    words = name.split()
    return bool(words) and all(word in STATUS_LABELS for word in words)


def _title_column(names: list[str], candidates: list[int]) -> int | None:
    if not candidates:
        return None
    for column in candidates:
        if names[column] in TITLE_COLUMNS + _NOUNS:
            return column
    return candidates[0]


def table_rows(rows: list[str], block: Block, heading: Item | None) -> Iterator[Item]:
    """The rows of this table that may be phases."""
    header = rows[block.start]
    columns = table_columns(header)
    if not columns:
        return
    header_key = plain(header)
    noun = _column_noun(columns.id_name)
    body = _body_cells(rows, block, columns)
    has_id_column = bool(noun) or columns.id_name in ID_COLUMNS + ORDER_COLUMNS or _counts_up(rows, body, columns.id)
    labels = {column: name for column, name in enumerate(column_names(header)) if name in LINE_LABELS}
    column_width = _padded_width(rows, block.start, columns.status, body)
    for row, spans in body.items():
        text = rows[row]
        values = [text[start:end].strip() for start, end in spans]
        name = _row_name(values, columns)
        if not plain(name.title):
            continue
        if not has_id_column and not name.noun:
            continue
        if not name.noun:
            name = name._replace(noun=noun)
        marker = Marker("cell", row, spans[columns.status], None, width=column_width)
        marker = read_value(text, marker)
        if values[columns.status] in BLANKS:
            marker = marker._replace(status=Status.PENDING)
        item = Item("row", row, row + 1, name, [marker], heading, header_row=block.start, columns=header_key)
        for column, label in labels.items():
            add_field_line(item, label, "".join(values[column : column + 1]).replace("\\|", "|"), row)
        yield item


def _counts_up(rows: list[str], body: dict[int, list[Span]], column: int) -> bool:
    """A column of 1, 2, 3 or of F1, F2, F3 holds ids, whatever its header says."""
    firsts = (rows[row][slice(*spans[column])].strip(" *") for row, spans in islice(body.items(), 2))
    values = [read_name(text).number.lstrip(ascii_uppercase) for text in firsts]
    return values in (["0", "1"], ["1", "2"])


def _column_noun(name: str) -> str:
    """The noun of a column called `phase` or `phase #`, or ""."""
    noun = name.removesuffix(" #")
    if noun in _NOUNS:
        return noun
    return ""


def _body_cells(rows: list[str], block: Block, columns: Columns) -> dict[int, list[Span]]:
    """The cells of each row below the rule that is long enough to have an id and a status."""
    count = len(cells(rows[block.start]))
    last_needed = max(columns.status, columns.id)
    body = {}
    for row in range(block.start + 2, block.end):
        spans = _row_cells(rows[row], count)
        if last_needed < len(spans):
            body[row] = spans
    return body


def _row_cells(text: str, expected: int) -> list[Span]:
    spans = cells(text)
    if len(spans) > expected:
        # A pipe in a code span must be escaped, but people forget to.
        return cells(mask_code(text))
    text = text.rstrip()
    if len(spans) < expected and text.endswith("|"):
        empty_cell = (len(text), len(text))
        spans.append(empty_cell)
    return spans


def _row_name(values: list[str], columns: Columns) -> Name:
    """The name in the id cell. Where that has no title, the title cell gives it."""
    id_cell = values[columns.id]
    name = read_name(id_cell)
    if columns.title is None or columns.title >= len(values):
        return name
    title_cell = values[columns.title]
    if not id_cell:
        return read_name(title_cell)
    if not name.number or name.short.strip():
        return name
    second = read_name(title_cell)
    title = second.title
    if second.number:
        title = title_cell  # the row has its number already, so this one is part of the title
    return name._replace(title=title or name.title, short=second.short)


def _padded_width(rows: list[str], header_row: int, column: int, body: dict[int, list[Span]]) -> int:
    """The width that a formatter gave this column, or 0 if none did."""
    header = rows[header_row]
    start, end = cells(header)[column]
    header_width = width(header[start:end])
    same_width = 0
    for row, spans in body.items():
        start, end = spans[column]
        if width(rows[row][start:end]) == header_width:
            same_width += 1
    if same_width < len(body) / 2:
        return 0
    return header_width
