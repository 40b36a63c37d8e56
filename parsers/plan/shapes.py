"""Which items are the phases. docs/plans.md states these rules for users."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from progressfile.parsers.plan.items import CRITERION
from progressfile.parsers.plan.model import Item, Status
from progressfile.parsers.plan.outline import Outline, why_not_work
from progressfile.parsers.plan.vocabulary import PHASE_NOUNS

TRAILING = "in an unnumbered list after the last numbered section"


def choose(outline: Outline, by: str | None) -> tuple[str, list[Item]]:
    """The first shape that the file has, with its phases and their groups."""
    rules = (("numbered headings", _by_heading),) if by else _RULES
    for shape, rule in rules:
        if found := rule(outline):
            return shape, found
    return "none", []


def _named_boxes(outline: Outline) -> list[Item]:
    top = [box for box in outline.boxes if not box.parent]
    lists = _grouped((box for box in top if not outline.numbered.get(box.heading)), lambda box: box.heading)
    # A box that someone slipped into the list without a name is a phase as well.
    found = [box for boxes in lists if 2 * sum(box.name.announced for box in boxes) >= len(boxes) for box in boxes]
    native = outline.title is not None and outline.title.title.startswith("PROGRESS")
    phase_nouns = sum(box.name.noun in PHASE_NOUNS for box in found)
    if phase_nouns > (0 if native else 1) or len(found) == len(top):
        return _with_subtasks(outline, found)
    return []


def _status_headings(outline: Outline) -> list[Item]:
    found = []
    for series in _series(outline.series):
        fields = [marker for heading in series for marker in heading.markers if marker.kind == "field"]
        known = sum(marker.status is not None for marker in fields)
        if known and 2 * known >= len(fields) and (2 * len(fields) >= len(series) or not outline.boxes):
            # Among bare numbers, "1. Overview" may stand beside the phases.
            found += [heading for heading in series if heading.name.noun or heading.markers]
    return _nest_headings(_with_relatives(outline, found))


def _table(outline: Outline) -> list[Item]:
    rows = (item for item in outline.items if item.kind == "row" and not item.left_out)
    tables = _grouped(rows, lambda row: row.header_row)
    # A table with no state that we know counts only beside another with the same columns.
    stated = {table[0].columns for table in tables if any(map(_has_state, table))}
    found = []
    for table in (table for table in tables if table[0].columns in stated):
        numbered = 2 * sum(bool(row.name.number) for row in table) > len(table)
        # A row of totals has neither a number nor a state.
        found += [row for row in table if row.name.number or not numbered or _has_state(row)]
    # Beside a longer checklist, a table of numbered risks or requirements is not the plan.
    is_plan = any(row.name.noun for row in found) or len(found) > sum(not box.parent for box in outline.boxes)
    return found if is_plan else []


def _has_state(row: Item) -> bool:
    marker = row.markers[0]
    return bool(marker.status and (marker.word or marker.emoji or marker.kind == "box"))


def _other_boxes(outline: Outline) -> list[Item]:
    sections = [section for box in outline.boxes if (section := outline.numbered.get(box.heading))]
    end = max((section.end for section in sections), default=None)
    top = [box for box in outline.boxes if not box.parent]
    if end is not None:
        for boxes in _grouped((box for box in top if box.row >= end), lambda box: box.heading):
            if not any(box.name.number for box in boxes):
                for box in boxes:
                    box.left_out = TRAILING
    return _with_subtasks(outline, [box for box in top if not box.left_out])


def _tagged_headings(outline: Outline) -> list[Item]:
    found = []
    for series in _series(outline.series):
        numbers = {heading.name.number for heading in series}
        # Bare numbers that start again, or lie deep, are the points of a log.
        tagged = sum(heading.marked() is not None for heading in series)
        is_plan = series[0].name.noun or (len(numbers) == len(series) and series[0].level < 4 and tagged > 1)
        if len(series) > 1 and is_plan and tagged:
            found += series
    boxed = [heading for heading in outline.headings if any(marker.kind == "box" for marker in heading.markers)]
    return _nest_headings(_with_relatives(outline, found) or boxed)


def _with_relatives(outline: Outline, found: list[Item]) -> list[Item]:
    """Add the rest of a named series that holds some of these, and siblings with a state but no number."""
    chosen = dict.fromkeys(found)
    outer = {(h.heading.name.noun, h.heading.level) for h in found if h.heading and h.heading.name.noun}
    chosen |= {h: None for h in outline.series if (h.name.noun, h.level) in outer}
    places = {(h.heading, h.level, marker.kind) for h in found for marker in h.markers}
    for heading in outline.headings:
        alike = any(m.status and (heading.heading, heading.level, m.kind) in places for m in heading.markers)
        if alike and heading is not outline.title and not why_not_work(heading):
            chosen[heading] = None
    return list(chosen)


def _criteria_headings(outline: Outline) -> list[Item]:
    """Tasks whose only state is the list of criteria under each."""
    boxes = [
        item
        for item in outline.items
        if item.kind == "box" and item.left_out == CRITERION and any(h.name.noun for h in item.headings())
    ]
    owners = {next(heading for heading in box.headings() if heading.name.noun) for box in boxes}
    found = [heading for heading in outline.series if heading in owners]
    for box in boxes if found else ():
        box.left_out = ""
    return _nest_headings(found)


def _by_heading(outline: Outline) -> list[Item]:
    owners = {outline.numbered.get(box.heading) for box in outline.boxes}
    found = []
    for series in _series(outline.series):
        stated = {heading for heading in series if heading in owners or heading.marked()}
        found += [heading for heading in series if heading in stated or (stated and heading.name.noun)]
    return _nest_headings(found) or _criteria_headings(outline)


_RULES: tuple[tuple[str, Callable[[Outline], list[Item]]], ...] = (
    ("named boxes", _named_boxes),
    ("headings with a status line", _status_headings),
    ("status table", _table),
    ("checklist", _other_boxes),
    ("tagged headings", _tagged_headings),
    ("headings with criteria", _criteria_headings),
)


def stateless_headings(outline: Outline) -> list[Item]:
    """Headings that would be the phases if they had a state."""
    named = [series for series in _series(outline.series) if series[0].name.noun]
    named.sort(key=lambda series: (len(series) < 2, series[0].level, -len(series)))
    return named[0] if named else []


def _grouped(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _series(headings: list[Item]) -> list[list[Item]]:
    return _grouped(headings, lambda heading: (heading.name.noun, heading.level))


def _nest_headings(headings: list[Item]) -> list[Item]:
    chosen = set(headings)
    for heading in headings:
        heading.group = next((outer for outer in heading.headings() if outer in chosen), None)
    return sorted(headings, key=lambda heading: heading.row)


def _with_subtasks(outline: Outline, top: list[Item]) -> list[Item]:
    """Add the child boxes that have ids of their own, whether nested by indent or by id alone."""
    children = {boxes[0].parent: boxes for boxes in _grouped(outline.boxes, lambda box: box.parent)}
    found: list[Item] = []

    def visit(boxes: list[Item], group: Item | None) -> None:
        numbers: dict[tuple[Item | None, str], Item] = {}
        for box in boxes:
            outer = numbers.get((box.heading, box.name.number.rpartition(".")[0]))
            box.group = outer if outer and not _stands_alone(outer) else group
            if box.name.number:
                numbers[box.heading, box.name.number] = box
            found.append(box)
            inner = children.get(box)
            if inner and 2 * sum(bool(b.name.number) for b in inner) > len(inner) and not _stands_alone(box):
                visit(inner, box)

    visit(top, None)
    return found


def _stands_alone(box: Item) -> bool:
    """A box with the fields of the native form is a phase, or its check and needs would be lost."""
    fields = box.fields
    native = box.name.noun == "phase" and "status" in fields and "notes" in fields
    return native or "verify" in fields or "needs" in fields


def status_of(item: Item) -> Status:
    """What its markers say or, for a heading with none, its steps."""
    if (marked := item.marked()) or item.markers:
        return marked or Status.PENDING
    parts = [step.marked() for step in item.steps] + [status_of(member) for member in item.members]
    return Status.DONE if parts and all(part is Status.DONE for part in parts) else Status.PENDING
