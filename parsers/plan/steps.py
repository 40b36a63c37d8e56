"""From the outline's steps to the phases. A step is one phase, unless the boxes in it are phases of their own."""

import re
from bisect import bisect_right
from collections import defaultdict

from progressfile.parsers.plan.checklist import leave_out_lists_after, mostly_numbered, stands_alone, with_subtasks
from progressfile.parsers.plan.items import CRITERION
from progressfile.parsers.plan.model import Item, Status
from progressfile.parsers.plan.outline import Outline
from progressfile.parsers.plan.places import Place
from progressfile.parsers.plan.series import has_status_line
from progressfile.parsers.plan.vocabulary import STEP_NOUNS

BESIDE = "beside the steps"
_LIKE_A_FIELD = re.compile(r"\s*(?:[-*+] +)?[a-z]+:")
Boxes = dict[Item | None, list[Item]]  # by the innermost step around them


def phases_of(outline: Outline, steps: list[Item]) -> list[Item]:
    """The phases and their groups, or nothing if these steps only describe a checklist elsewhere."""
    nest(steps)
    boxes = _by_step(steps, outline.top_boxes)
    outside = boxes.pop(None, [])
    if not boxes and _track_the_work(outline, steps, outside):
        return []
    _leave_out(outline, steps, outside, all_of_them=not boxes)
    divided = _divided(boxes)
    whole = [step for step in steps if step not in divided and step.kind != "box" and not step.left_out]
    nest(whole)
    settle_states(outline, whole)
    own_phases = [box for step in divided for box in boxes.get(step, ())]
    own_phases += [box for box in outside if not box.left_out]
    own_phases.sort(key=lambda box: box.row)
    return sorted([*whole, *with_subtasks(outline, own_phases)], key=lambda item: item.row)


def nest(steps: list[Item]) -> None:
    """Give each step the nearest of the others around it as its group."""
    chosen = set(steps)
    for step in steps:
        step.group = next((outer for outer in step.headings() if outer in chosen), None)


def _by_step(steps: list[Item], boxes: list[Item]) -> Boxes:
    found: Boxes = defaultdict(list)
    for box in boxes:
        position = bisect_right(steps, box.row, key=lambda step: step.row)
        step = steps[position - 1] if position else None
        while step and box.row >= step.end:
            step = step.group
        found[step].append(box)
    return dict(found)


def _track_the_work(outline: Outline, steps: list[Item], boxes: list[Item]) -> bool:
    """Whether these boxes, and not the steps, are where the plan's state is kept."""
    if any(_is_work(outline, box, steps[0]) for box in boxes):
        return True
    # Tests that have been ticked show that the steps are done, although nobody has marked them.
    has_ticked_tests = any(box.marked() is Status.DONE and box.row > steps[0].row for box in boxes)
    return has_ticked_tests and not any(step.marked() for step in steps)


def _is_work(outline: Outline, box: Item, first_step: Item) -> bool:
    place = outline.place(box)
    return place is Place.STEPS or (box.row < first_step.row and place is not Place.BESIDE) or stands_alone(box)


def _leave_out(outline: Outline, steps: list[Item], outside: list[Item], *, all_of_them: bool) -> None:
    if not outside:
        return
    leave_out_lists_after(outline, max(step.end for step in steps))
    for box in outside:
        is_preamble = box.row < steps[0].row and outline.is_beside(box)  # such as goals
        if all_of_them or (is_preamble and not box.name.number and not stands_alone(box)):
            box.left_out = box.left_out or BESIDE


def _divided(boxes: Boxes) -> set[Item]:
    """The steps that are no phases because their boxes are, with the steps around them."""
    with_ids = {step: own for step, own in boxes.items() if step and mostly_numbered(own)}
    if _start_afresh(with_ids) or sum(map(has_status_line, with_ids)) >= len(with_ids) / 2:
        with_ids = {}
    divided = set()
    for step, own in boxes.items():
        assert step
        has_check = step.kind == "heading" and "verify" in step.field_lines
        # A step stays whole for the sake of its check, unless a box would lose its own by that.
        if any(map(stands_alone, own)) or (not has_check and (step in with_ids or not _takes_boxes(step))):
            while step:
                divided.add(step)
                step = step.group
    return divided


def _takes_boxes(step: Item) -> bool:
    """`Task 2` is a phase, with boxes as its steps. `2. Frontend` is only a section of a checklist."""
    if step.kind != "heading":
        return False
    return bool(step.name.noun or step.group or step.marked())


def _start_afresh(lists: dict[Item, list[Item]]) -> bool:
    """`Step 1`, `Step 2` under every heading are no ids."""
    firsts = [next(box.name for box in boxes if box.name.number) for boxes in lists.values()]
    starts = [name for name in firsts if name.number in ("0", "1")]
    if len(firsts) == 1:
        (step,) = lists
        return bool(starts) and (firsts[0].noun in STEP_NOUNS or step.name.number not in ("0", "1"))
    return len(starts) > len(firsts) / 2


def settle_states(outline: Outline, steps: list[Item]) -> None:
    """Decide what gives the state of each of these headings: a marker, its boxes, or its criteria."""
    headings = [step for step in steps if step.kind == "heading"]
    _drop_described_fields(outline.source.rows, headings)
    known = [(step, marker) for step in headings for marker in step.markers if marker.status]
    has_tags = any(marker.kind != "field" for _, marker in known)
    has_late_lines = any(marker.kind == "field" and marker.row > step.row + 2 for step, marker in known)
    for step in headings:
        # An emoji may be decoration, and "Status:" deep in the text may be about something else.
        ignored = set()
        if step in outline.with_work_boxes or not has_tags:
            ignored |= {marker for marker in step.markers if marker.kind == "tag" and marker.emoji}
        if not has_late_lines:
            ignored |= {marker for marker in step.markers if marker.row > step.row + 4}
        step.markers = [marker for marker in step.markers if marker.status or marker not in ignored]
    if has_tags:
        return
    criteria = [item for item in outline.items if item.left_out == CRITERION and item.kind == "box"]
    for owner, own in _by_step(headings, criteria).items():
        if owner and not owner.markers and owner not in outline.with_work_boxes:
            for box in own:
                box.left_out = ""


def _drop_described_fields(rows: list[str], headings: list[Item]) -> None:
    """`- status: open` in a step's text describes a field of the program, unless most steps have such a line."""
    found = [
        (step, marker)
        for step in headings
        for marker in step.markers
        if marker.kind == "field" and _LIKE_A_FIELD.match(rows[marker.row]) and not rows[step.row].islower()
    ]
    if len(found) > len(headings) / 2:
        return
    for step, marker in found:
        if any(text.rstrip().endswith(":") for text in rows[step.row + 1 : marker.row]):
            step.markers.remove(marker)
