"""A box or a line whose text goes on over several rows, as people and formatters wrap it."""

import re
from bisect import bisect_right

from progressfile.parsers.plan.blocks import Source
from progressfile.parsers.plan.fields import find_fields, has_field
from progressfile.parsers.plan.model import Field, Item

_MOST_ROWS = 12
_ENDS_A_TEXT = (".", ":", "**", "  ", "\\")
STARTS_ANEW = re.compile(r"\s*(?:[*_]{0,2}\w[\w ]{0,20}[*_]{0,2}:|[*_<|•\[\\])")  # `Files:`, `_Hint_`, another box


def read_fields(rows: list[str], first: int, end: int) -> dict[str, Field]:
    """The fields of the text that starts on the first of these rows."""
    text = rows[first].rstrip()
    starts = [0]  # of each row in the joined text
    joined = text
    last = first
    for row in range(first + 1, min(end, first + _MOST_ROWS)):
        fields = find_fields(joined, first)
        if "notes" in fields and fields["notes"].text:  # what follows them is the phase's body
            break
        is_cut = joined.endswith("|") or (fields and (joined.endswith((":", ":**", ",")) or joined.count("`") % 2))
        starts.append(len(joined) + 1)
        joined += f" {rows[row].strip()}"
        if is_cut or has_field(rows[row]):
            text = joined
            last = row
    fields = find_fields(text, first)
    if last == first:
        return fields

    def locate(offset: int) -> tuple[int, int]:
        number = bisect_right(starts, offset) - 1
        row = rows[first + number]
        indent = len(row) - len(row.lstrip()) if number else 0
        return first + number, indent + offset - starts[number]

    placed = {}
    for name, field in fields.items():
        row, left = locate(field.value[0])
        right = min(left + len(field.text), len(rows[row].rstrip()))
        placed[name] = Field(row, locate(field.start[1]), (left, right), field.text, locate(field.end[1]))
    return placed


def end_of_text(source: Source, item: Item) -> tuple[int, int]:
    """The row and column at which a first field would go: after the sentence, not at the end of its first row."""
    block = source.block_at(item.row)
    assert block
    rows = source.rows
    row = item.row
    end = min(block.end, item.end, item.row + _MOST_ROWS)
    while row + 1 < end and not STARTS_ANEW.match(rows[row + 1]) and not rows[row].endswith(_ENDS_A_TEXT):
        row += 1
    return row, len(rows[row].rstrip())
