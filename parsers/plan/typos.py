"""Phases that a slip in typing hides from markdown. Passing over them would give a false "all done"."""

import re
from collections.abc import Iterator

from progressfile.parsers.plan.boxes import BOX
from progressfile.parsers.plan.headings import STATUS_LINE
from progressfile.parsers.plan.model import Item, Marker, Plan, Problem, Status, Weight
from progressfile.parsers.plan.names import read_name
from progressfile.parsers.plan.read_status import read_value
from progressfile.parsers.plan.tables import cells

_GLUED_HEADING = re.compile(r" *#{1,6}(?=[^#\s])(.*)")


def hidden_phases(plan: Plan) -> Iterator[Problem]:
    kinds = {phase.kind for phase in plan.phases} or {"row", "heading"}
    yield from _unclosed(plan)
    if "row" in kinds:
        yield from _loose_rows(plan)
    if "heading" in kinds:
        yield from _glued_headings(plan)


def indented_boxes(plan: Plan) -> list[Item]:
    """Open boxes that are indented so far that they are code. They may be an example, so they stop nothing."""
    why = "indented too far, so markdown reads it as code"
    return [
        Item("box", row, row + 1, read_name(text[box.end() :].strip()), [], None, left_out=why)
        for row, text in _rows(plan, "code")
        if (box := BOX.match(text)) and box[1] == " "
    ]


def _rows(plan: Plan, kind: str) -> Iterator[tuple[int, str]]:
    """The rows of such blocks, in the part of the plan that is being read."""
    start, end = (plan.items[0].row, plan.items[0].end) if plan.section else (0, len(plan.source.rows))
    for block in plan.source.blocks:
        if block.kind == kind and start <= block.start < end:
            yield from enumerate(plan.source.rows[block.start : block.end], block.start)


def _unclosed(plan: Plan) -> Iterator[Problem]:
    rows = plan.source.rows
    for block in plan.source.blocks:
        for row in range(block.start + 1, block.end) if block.kind == "unclosed" else ():
            if BOX.match(rows[row]) or STATUS_LINE.search(rows[row]) or _looks_like_phase(plan, rows[row]):
                what = "comment" if "<!--" in rows[block.start] else "code fence"
                message = f"this {what} is never closed, and hides the plan from line {row + 1} on; close it"
                yield Problem(block.start + 1, message, Weight.DOUBT)
                break


def _looks_like_phase(plan: Plan, text: str) -> bool:
    kind = plan.phases[0].kind if plan.phases else "box"
    return (kind == "heading" and text.startswith("##")) or (kind == "row" and text.startswith("|"))


def _loose_rows(plan: Plan) -> Iterator[Problem]:
    for row, text in _rows(plan, "text"):
        spans = cells(text) if text.lstrip().startswith("|") else []
        states = {read_value(text, Marker("cell", row, span, None)).status for span in spans[1:]}
        if states - {None} and Status.DONE not in states:
            message = (
                "this row is not part of a table; remove what parts it from the rows above, "
                "or give the header and the |---| line the same number of columns"
            )
            yield Problem(row + 1, message, Weight.DOUBT)


def _glued_headings(plan: Plan) -> Iterator[Problem]:
    for row, text in _rows(plan, "text"):
        if (glued := _GLUED_HEADING.match(text)) and (name := read_name(glued[1])).noun and name.number:
            yield Problem(row + 1, "this is no heading to markdown; put a space after the #", Weight.DOUBT)
