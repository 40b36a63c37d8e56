"""Which items are the phases: find the outline first, and then the states. docs/plans.md has these rules for users."""

from progressfile.parsers.plan.checklist import checklist, mostly_numbered, named_boxes
from progressfile.parsers.plan.field_lines import give_field_lines
from progressfile.parsers.plan.lines import step_lines
from progressfile.parsers.plan.model import Item
from progressfile.parsers.plan.outline import Outline, headings_around
from progressfile.parsers.plan.series import any_headings, grouped, has_status_line, step_headings
from progressfile.parsers.plan.steps import nest, phases_of, settle_states
from progressfile.parsers.plan.todos import find_todos

TODOS = "todos in the front matter"
NO_STATE = "it has no state"


def choose(outline: Outline, by: str | None) -> tuple[str, list[Item]]:
    """The plan's shape, and its phases with their groups."""
    if by == "heading":
        return "headings", _whole(outline, any_headings(outline))

    # A list of the steps, with a state for each, comes first. The headings then only describe them.
    todos = [] if outline.section or (by == "box" and outline.boxes) else find_todos(outline.source)
    if todos:
        outline.add(todos)
        return TODOS, todos
    boxes = named_boxes(outline)
    if boxes and (by == "box" or not _only_check_the_steps(outline, boxes)):
        return "named boxes", boxes
    headings = step_headings(outline)
    has_status_lines = _mostly_have_status_lines(headings)
    if not has_status_lines and (rows := _status_table(outline, headings)):
        return "status table", rows

    if by == "box" and has_status_lines:
        return "headings", _whole(outline, headings)
    if by != "box" or not outline.boxes:
        steps = headings or _lines(outline)
        if steps and (phases := phases_of(outline, steps)):
            return _shape_of(phases), phases
        _leave_out_unless_boxed(outline, steps)
    return "checklist", checklist(outline)


def _only_check_the_steps(outline: Outline, boxes: list[Item]) -> bool:
    """As a few under "Verification" do, in a plan whose headings are marked."""
    marked = [heading for heading in outline.numbered_headings if heading.marked()]
    return len(marked) > len(boxes) and all(map(outline.is_beside, boxes))


def _whole(outline: Outline, headings: list[Item]) -> list[Item]:
    nest(headings)
    settle_states(outline, headings)
    return headings


def _lines(outline: Outline) -> list[Item]:
    lines = step_lines(outline)
    if lines:
        outline.add([line for line in lines if line.kind == "line"])
        give_field_lines(outline.source, lines)
        for heading in headings_around(lines):  # a status in a step is not the heading's
            heading.markers = [marker for marker in heading.markers if not lines[0].row <= marker.row < lines[-1].end]
    return lines


def _leave_out_unless_boxed(outline: Outline, steps: list[Item]) -> None:
    """So that "all done" names the steps that the checklist may not cover."""
    for step in steps:
        if step.kind != "box" and not step.markers and step not in outline.with_boxes:
            step.left_out = NO_STATE


def _shape_of(phases: list[Item]) -> str:
    kinds = {phase.kind for phase in phases}
    if "line" in kinds:
        return "a list of steps"
    if "box" in kinds:
        return "checklist"
    return "headings"


def _mostly_have_status_lines(headings: list[Item]) -> bool:
    series = grouped(headings, lambda heading: (heading.name.noun, heading.level))
    return any(sum(map(has_status_line, one)) >= len(one) / 2 for one in series)


def _status_table(outline: Outline, steps: list[Item]) -> list[Item]:
    rows = [item for item in outline.items if item.kind == "row" and not item.left_out]
    # A table with no state that we know counts only beside another with the same columns.
    columns_with_state = {row.columns for row in rows if _has_state(row)}
    found = []
    for table in grouped(rows, lambda row: row.header_row):
        if table[0].columns in columns_with_state:
            found += _without_totals(table)
    if not found or any(row.name.noun for row in found):
        return found
    # Beside a longer checklist or a series of steps, a table of numbered risks or requirements is not the plan.
    is_aside = outline.is_beside(found[0]) and bool(steps) and set(steps).isdisjoint(found[0].headings())
    return found if len(found) > len(outline.top_boxes) and not is_aside else []


def _without_totals(table: list[Item]) -> list[Item]:
    """In a numbered table, a row with neither a number nor a state is a row of totals."""
    if not mostly_numbered(table):
        return table
    return [row for row in table if row.name.number or _has_state(row)]


def _has_state(row: Item) -> bool:
    """Whether the status cell spells out a state. An empty one is only taken for pending."""
    marker = row.markers[0]
    if not marker.status:
        return False
    return bool(marker.word or marker.emoji or marker.kind == "box")
