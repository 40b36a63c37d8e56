"""Walking through the blocks to find every box, heading and table row, and what lies inside what."""

import re

from progressfile.parsers.plan.blocks import NO_ITEM, Block, Source
from progressfile.parsers.plan.boxes import BoxRow, match_box, read_box, read_wrapped_box
from progressfile.parsers.plan.field_lines import give_field_lines
from progressfile.parsers.plan.headings import STATUS_LINE, add_status, add_status_line, read_heading
from progressfile.parsers.plan.model import Item, Name
from progressfile.parsers.plan.tables import table_rows
from progressfile.parsers.plan.vocabulary import CRITERIA, STATUS_LABELS

CRITERION = "under a criteria heading"
_CRITERIA = re.compile(CRITERIA, re.I)
# `1. Sand` or `**Step 1: Sand**`: a number comes before any colon.
_STEP = re.compile(r"[^:：|]*[0-9]")
_LONGEST_LABEL = 59


def find_items(source: Source) -> list[Item]:
    finder = _Finder(source)
    for block in source.blocks:
        if block.kind == "text":
            finder.add_text(block)
        elif block.kind == "heading":
            finder.add_heading(block)
        elif block.kind == "table":
            finder.add_table(block)
        elif block.kind == "underlined":
            if _is_meant_as_heading(source.rows, block):
                finder.add_heading(block)
            else:
                finder.add_text(block)
    give_field_lines(source, finder.items)
    return finder.items


def _is_meant_as_heading(rows: list[str], block: Block) -> bool:
    """A `---` typed straight below a status line makes it a heading in markdown, but not to its author."""
    if block.end - block.start != 2:
        return False
    text = rows[block.start]
    return not match_box(text) and not STATUS_LINE.search(text)


def is_criteria(text: str) -> bool:
    return bool(_CRITERIA.search(text))


def _is_criteria_label(text: str) -> bool:
    """Whether this row is such as `Acceptance criteria:` or `**Done when**`."""
    label = text.strip()
    if len(label) > _LONGEST_LABEL:
        return False
    return label.endswith((":", "：", "**")) and is_criteria(label)


def _comes_next(first: Name, second: Name) -> bool:
    """As `Step 3` does after `Step 2`."""
    if not first.noun or first.noun != second.noun or not first.number.isdecimal():
        return False
    return second.number == str(int(first.number) + 1)


def _is_indented(text: str) -> bool:
    return text.startswith((" ", "\t"))


class _Finder:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.items: list[Item] = []
        self.heading: Item | None = None  # the one that we are under
        self.boxes: dict[int, Item] = {}  # by row
        self.criteria_labels: set[int] = set()  # the rows of list items that say "Acceptance criteria:"
        self.after_criteria_label = False  # whether the last row outside a list said so

    def add_table(self, block: Block) -> None:
        self.items += table_rows(self.source.rows, block, self.heading)

    def add_heading(self, block: Block) -> None:
        row = block.start
        text = self.source.rows[row]
        name, tag = read_heading(text, row)
        outer = self.heading
        level = block.level
        if outer and 1 < outer.level < level and _comes_next(outer.name, name):
            level = outer.level  # it has one hash too many
        while outer and outer.level >= level:
            outer.end = row
            outer = outer.heading
        if outer and outer.name.number:
            # A status line may be written as a heading: `### Status: done`.
            add_status_line(outer, text.replace("#", " "), row)
        end = len(self.source.rows)  # until a later heading ends it
        heading = Item("heading", row, end, name, [], outer, level)
        if tag:
            heading.markers.append(tag)
        self.items.append(heading)
        self.heading = heading
        self.after_criteria_label = False

    def add_text(self, block: Block) -> None:
        for row in range(block.start, block.end):
            text = self.source.rows[row]
            if found := read_box(text, row):
                if row + 1 < block.end:
                    found = self._with_wrapped_rows(found, row, block.end)
                self._add_box(found, row, block.item)
            else:
                self._read_status(text, row, block.item)
                self._read_criteria_label(text, row, block.item)

    def _with_wrapped_rows(self, found: BoxRow, row: int, block_end: int) -> BoxRow:
        rows = self.source.rows
        end = next((later for later in range(row + 1, block_end) if read_box(rows[later], later)), block_end)
        return read_wrapped_box(rows, row, end) if end > row + 1 else found

    def _read_status(self, text: str, row: int, list_item: int) -> None:
        heading = self.heading
        if not heading:
            return
        if (_is_indented(text) or "|" in text) and self._box_around(list_item):
            return  # the row is about that box, not about the heading
        if "| Status: **" in text and _STEP.match(self.source.rows[row if list_item == NO_ITEM else list_item]):
            return  # or about that step
        add_status_line(heading, text, row)
        # The text below a heading that says just `Status` is the state of the heading around it.
        if heading.heading and heading.title.lower() in STATUS_LABELS:
            add_status(heading.heading, text, row, 0)

    def _read_criteria_label(self, text: str, row: int, list_item: int) -> None:
        if list_item == NO_ITEM:
            self.after_criteria_label = _is_criteria_label(text)
        elif row == list_item and _is_criteria_label(text):
            self.criteria_labels.add(row)

    def _add_box(self, found: BoxRow, row: int, list_item: int) -> None:
        if row == list_item:
            end, outer_item = self.source.list_items[row]
        else:
            # Markdown takes this row for more text of a paragraph, as with `• [ ] Title`.
            end = row + 1
            outer_item = NO_ITEM
            if _is_indented(self.source.rows[row]):
                outer_item = list_item
        name, markers, fields, left_out = found
        is_criterion = self.after_criteria_label or outer_item in self.criteria_labels
        if is_criterion and not left_out:
            left_out = CRITERION
        box = Item("box", row, end, name, list(markers), self.heading, fields=fields, left_out=left_out)
        box.parent = self._box_around(outer_item)
        self.boxes[row] = box
        self.items.append(box)

    def _box_around(self, list_item: int) -> Item | None:
        """The box of this list item, or else of the nearest one around it."""
        while list_item != NO_ITEM:
            if list_item in self.boxes:
                return self.boxes[list_item]
            _, list_item = self.source.list_items[list_item]
        return None
