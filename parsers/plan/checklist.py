"""Boxes as phases."""

from collections import defaultdict

from progressfile.parsers.plan.model import Item
from progressfile.parsers.plan.outline import Outline, is_native_title
from progressfile.parsers.plan.series import grouped
from progressfile.parsers.plan.vocabulary import PHASE_NOUNS

TRAILING = "in an unnumbered list after the last numbered section"


def named_boxes(outline: Outline) -> list[Item]:
    """`- [ ] Phase 3: Roof`, outside numbered sections."""
    candidates = [box for box in outline.top_boxes if not outline.numbered_section(box)]
    found = []
    for boxes in grouped(candidates, lambda box: box.heading):
        # Half is enough: a box that someone slipped into the list without a name is a phase as well.
        announced = [box for box in boxes if box.name.announced]
        if len(announced) >= len(boxes) / 2:
            found += boxes
    # Where the file has other boxes, these must be called phases to win over them.
    has_other_boxes = len(found) < len(outline.top_boxes)
    called_phases = [box for box in found if box.name.noun in PHASE_NOUNS]
    enough = 1 if is_native_title(outline.title) else 2
    if has_other_boxes and len(called_phases) < enough:
        return []
    return with_subtasks(outline, found)


def checklist(outline: Outline) -> list[Item]:
    sections = {outline.numbered_section(box) for box in outline.boxes}
    if ends := [section.end for section in sections if section]:
        leave_out_lists_after(outline, max(ends))
    return with_subtasks(outline, [box for box in outline.top_boxes if not box.left_out])


def leave_out_lists_after(outline: Outline, row: int) -> None:
    trailing = [box for box in outline.top_boxes if box.row >= row]
    if len(outline.numbered_headings) == 1:  # one number does not show that all the work is numbered
        trailing = [box for box in trailing if outline.is_beside(box)]
    for boxes in grouped(trailing, lambda box: box.heading):
        if not any(box.name.number for box in boxes):
            for box in boxes:
                box.left_out = box.left_out or TRAILING


def mostly_numbered(items: list[Item]) -> bool:
    numbered = [item for item in items if item.name.number]
    return len(numbered) > len(items) / 2


def with_subtasks(outline: Outline, top: list[Item]) -> list[Item]:
    """Add the child boxes that have ids of their own, whether nested by indent or by id alone."""
    children = defaultdict(list)
    for box in outline.boxes:
        if box.parent:
            children[box.parent].append(box)
    found: list[Item] = []

    def visit(siblings: list[Item], group: Item | None) -> None:
        by_number: dict[tuple[Item | None, str], Item] = {}
        for box in siblings:
            box.group = group
            number = box.name.number
            # `2.1` belongs to a `2` even if it is not indented. But `Phase 2.1` was put in after `Phase 2`.
            outer_number, _, _ = number.rpartition(".")
            outer = by_number.get((box.heading, outer_number))
            if outer and not stands_alone(outer) and box.name.noun not in PHASE_NOUNS:
                box.group = outer
            if number:
                by_number[box.heading, number] = box
            found.append(box)
            inner = children.get(box)
            if inner and mostly_numbered(inner) and not stands_alone(box):
                visit(inner, box)

    visit(top, None)
    return found


def stands_alone(box: Item) -> bool:
    """A box with the fields of the native form is never a group or a step, or its check and needs would be lost."""
    fields = box.fields
    if "verify" in fields or "needs" in fields or "model" in fields:
        return True
    return box.name.noun == "phase" and "status" in fields and "notes" in fields
