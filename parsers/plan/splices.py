"""Changing some bytes of a text and no others."""

from collections.abc import Iterable
from typing import NamedTuple

from progressfile.parsers.plan.blocks import Source
from progressfile.parsers.plan.model import Span


class Splice(NamedTuple):
    """New text for some columns of a row. A line break in it becomes the file's own."""

    row: int
    span: Span
    text: str


def insertion(row: int, column: int, text: str) -> Splice:
    return Splice(row, (column, column), text)


def after_row(source: Source, row: int, rows: Iterable[str]) -> Splice:
    text = "".join(f"\n{new_row}" for new_row in rows)
    return insertion(row, len(source.raw[row]), text)


def apply(source: Source, splices: Iterable[Splice]) -> str:
    raw = list(source.raw)
    unique = dict.fromkeys(splices)
    in_order = sorted(unique, key=lambda splice: (splice.row, splice.span))
    # From the right, so that columns stay valid; what is inserted at one spot keeps its order.
    for row, (start, end), text in reversed(in_order):
        # The last row has no line end of its own.
        line_end = source.ends[row] or source.ends[0] or "\n"
        text = text.replace("\n", line_end)
        old = raw[row]
        raw[row] = old[:start] + text + old[end:]
    return source.join(raw)
