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


def after_row(source: Source, row: int, rows: Iterable[str]) -> Splice:
    end = len(source.raw[row])
    return Splice(row, (end, end), "".join(f"\n{text}" for text in rows))


def apply(source: Source, splices: Iterable[Splice]) -> str:
    raw = list(source.raw)
    # From the right, so that columns stay valid; what is inserted at one spot keeps its order.
    for row, (start, end), text in sorted(dict.fromkeys(splices), key=lambda splice: splice[:2])[::-1]:
        line_end = source.ends[row] or source.ends[0] or "\n"
        raw[row] = raw[row][:start] + text.replace("\n", line_end) + raw[row][end:]
    return source.bom + "".join(map(str.__add__, raw, source.ends))
