"""Phases that a slip in typing hides from markdown. Passing over them would give a false "all done"."""

import re
from collections.abc import Iterator

from progressfile.parsers.plan.boxes import match_box
from progressfile.parsers.plan.headings import STATUS_LINE
from progressfile.parsers.plan.model import CLOSED, Item, Marker, Plan, Problem, Weight
from progressfile.parsers.plan.names import read_name
from progressfile.parsers.plan.read_status import read_value
from progressfile.parsers.plan.tables import cells

# `##Phase 2`
_HEADING_WITHOUT_SPACE = re.compile(r" *#{1,6}(?=[^#\s])(?P<text>.*)")
_INDENTED = "indented too far, so markdown reads it as code"


def hidden_phases(plan: Plan) -> Iterator[Problem]:
    yield from _foreign_bytes(plan)
    yield from _unclosed_blocks(plan)
    # With no phases to go by, the hidden ones could be of any kind.
    kinds = {phase.kind for phase in plan.phases}
    if "row" in kinds or not kinds:
        yield from _rows_outside_tables(plan)
    if "heading" in kinds or not kinds:
        yield from _headings_without_space(plan)


def indented_boxes(plan: Plan) -> list[Item]:
    """Open boxes that are indented so far that they are code. They may be an example, so they stop nothing."""
    boxes = []
    for row, text in _rows(plan, "code"):
        box = match_box(text)
        if box and box["mark"] == " ":
            name = read_name(text[box.end() :].strip())
            boxes.append(Item("box", row, row + 1, name, markers=[], heading=None, left_out=_INDENTED))
    return boxes


def _rows(plan: Plan, kind: str) -> Iterator[tuple[int, str]]:
    """The rows of the blocks of this kind, in the part of the plan that is being read."""
    rows = plan.source.rows
    being_read = range(len(rows))
    if plan.section:
        heading = plan.items[0]
        being_read = range(heading.row, heading.end)
    for block in plan.source.blocks:
        if block.kind == kind and block.start in being_read:
            for row in range(block.start, block.end):
                yield row, rows[row]


def _foreign_bytes(plan: Plan) -> Iterator[Problem]:
    """What joining two files leaves, or PowerShell's `>>`. An editor shows neither."""
    for row, text in enumerate(plan.source.rows):
        if "\0" in text:
            yield Problem(row + 1, "this line has NUL bytes, as UTF-16 text does; type it again", Weight.ALWAYS)
            return
        if "\ufeff" in text and "\ufeff" in text.lstrip()[:8]:
            yield Problem(row + 1, "this line starts with an invisible byte order mark; take it away", Weight.ALWAYS)
            return


def _unclosed_blocks(plan: Plan) -> Iterator[Problem]:
    rows = plan.source.rows
    for block in plan.source.blocks:
        if block.kind != "unclosed":
            continue
        what = "code fence"
        if "<!--" in rows[block.start]:
            what = "comment"
        for row in range(block.start + 1, block.end):
            if _looks_like_plan(plan, rows[row], block.start):
                message = f"this {what} is never closed, and hides the plan from line {row + 1} on; close it"
                yield Problem(block.start + 1, message, Weight.DOUBT)
                break


def _looks_like_plan(plan: Plan, text: str, hidden_from: int) -> bool:
    if match_box(text) or STATUS_LINE.search(text):
        return True
    if not plan.phases:
        return False
    kind = plan.phases[0].kind
    if kind == "line":
        return text[:1].isdigit() and plan.phases[-1].end >= hidden_from
    if kind == "heading":
        return text.startswith("##")
    return kind == "row" and text.startswith("|")


def _rows_outside_tables(plan: Plan) -> Iterator[Problem]:
    for row, text in _rows(plan, "text"):
        if text.lstrip().startswith("|") and _is_open_row(text, row):
            message = (
                "this row is not part of a table; remove what parts it from the rows above, "
                "or give the header and the |---| line the same number of columns"
            )
            yield Problem(row + 1, message, Weight.DOUBT)


def _is_open_row(text: str, row: int) -> bool:
    """Whether a cell after the first holds a state, and none says done or skipped."""
    states = set()
    for span in cells(text)[1:]:
        marker = read_value(text, Marker("cell", row, span, None))
        if marker.status:
            states.add(marker.status)
    return bool(states) and states.isdisjoint(CLOSED)


def _headings_without_space(plan: Plan) -> Iterator[Problem]:
    for row, text in _rows(plan, "text"):
        match = _HEADING_WITHOUT_SPACE.match(text)
        if not match:
            continue
        name = read_name(match["text"])
        if name.noun and name.number:
            yield Problem(row + 1, "this is no heading to markdown; put a space after the #", Weight.DOUBT)
