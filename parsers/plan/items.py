"""Finding every box, heading and status-table row, with its markers."""

import re

from progressfile.parsers.plan.blocks import Block, Source
from progressfile.parsers.plan.boxes import BOX, read_box
from progressfile.parsers.plan.headings import STATUS_LINE, add_status, add_status_line, read_heading
from progressfile.parsers.plan.model import Field, Item, Marker, Name
from progressfile.parsers.plan.tables import table_rows
from progressfile.parsers.plan.vocabulary import CRITERIA, STATUS_LABELS

CRITERION = "under a criteria heading"


def find_items(source: Source) -> list[Item]:
    finder = _Finder(source)
    for block in source.blocks:
        if block.kind == "table":
            finder.items += table_rows(source.rows, block, finder.heading)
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
            add_status_line(self.heading, text.replace("#", " "), block.start)
        name, tag = read_heading(self.source.rows[block.start], block.start)
        end = len(self.source.rows)
        self.heading = Item("heading", block.start, end, name, [tag] if tag else [], self.heading, block.level)
        self.items.append(self.heading)
        self.after_criteria_label = False

    def add_text(self, block: Block) -> None:
        for row in range(block.start, block.end):
            text = self.source.rows[row]
            if box := read_box(text, row):
                self._add_box(block, row, *box)
                continue
            owner = self._box_around(block.item)
            if self.heading and not (owner and text.startswith((" ", "\t"))):
                add_status_line(self.heading, text, row)
                if self.heading.heading and self.heading.title.lower() in STATUS_LABELS:
                    add_status(self.heading.heading, text, row, 0)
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
