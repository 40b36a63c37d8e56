"""Which items are the phases. docs/plans.md states these rules for users.

Each rule returns the phases of one shape, with their groups, or nothing if the file does not have that shape.
A series is the numbered headings of one level and noun, such as every `## Phase N`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from progressfile.parsers.plan.items import CRITERION
from progressfile.parsers.plan.model import Item
from progressfile.parsers.plan.outline import Outline, is_native_title, why_not_work
from progressfile.parsers.plan.vocabulary import PHASE_NOUNS

TRAILING = "in an unnumbered list after the last numbered section"


def choose(outline: Outline, by: str | None) -> tuple[str, list[Item]]:
    """The first shape that the file has, with its phases and their groups."""
    rules = _RULES
    if by:
        rules = {"numbered headings": _by_heading}
    for shape, rule in rules.items():
        if found := rule(outline):
            return shape, found
    return "none", []


def _named_boxes(outline: Outline) -> list[Item]:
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
    enough = 2
    if is_native_title(outline.title):
        enough = 1
    if has_other_boxes and len(called_phases) < enough:
        return []
    return _with_subtasks(outline, found)


def _status_headings(outline: Outline) -> list[Item]:
    """Numbered headings with a status line."""
    found = []
    for series in _series(outline):
        if _has_status_lines(outline, series):
            # Among bare numbers, "1. Overview" may stand beside the phases.
            found += [heading for heading in series if heading.name.noun or heading.markers]
    return _nest_headings(_with_relatives(outline, found))


def _has_status_lines(outline: Outline, series: list[Item]) -> bool:
    lines = []
    for heading in series:
        lines += [marker for marker in heading.markers if marker.kind == "field"]
    known = [marker for marker in lines if marker.status]
    if not known or len(known) < len(lines) / 2:
        return False
    # A few status lines do not win over a checklist.
    return len(lines) >= len(series) / 2 or not outline.boxes


def _status_table(outline: Outline) -> list[Item]:
    rows = [item for item in outline.items if item.kind == "row" and not item.left_out]
    # A table with no state that we know counts only beside another with the same columns.
    columns_with_state = {row.columns for row in rows if _has_state(row)}
    found = []
    for table in grouped(rows, lambda row: row.header_row):
        if table[0].columns in columns_with_state:
            found += _without_totals(table)
    if any(row.name.noun for row in found):
        return found
    # Beside a longer checklist, a table of numbered risks or requirements is not the plan.
    if len(found) > len(outline.top_boxes):
        return found
    return []


def _without_totals(table: list[Item]) -> list[Item]:
    """In a numbered table, a row with neither a number nor a state is a row of totals."""
    if not _mostly_numbered(table):
        return table
    return [row for row in table if row.name.number or _has_state(row)]


def _has_state(row: Item) -> bool:
    """Whether the status cell spells out a state. An empty one is only taken for pending."""
    marker = row.markers[0]
    if not marker.status:
        return False
    return bool(marker.word or marker.emoji or marker.kind == "box")


def _checklist(outline: Outline) -> list[Item]:
    _leave_out_trailing_lists(outline)
    top = [box for box in outline.top_boxes if not box.left_out]
    return _with_subtasks(outline, top)


def _leave_out_trailing_lists(outline: Outline) -> None:
    sections = {outline.numbered_section(box) for box in outline.boxes}
    ends = [section.end for section in sections if section]
    if not ends:
        return
    last_end = max(ends)
    trailing = [box for box in outline.top_boxes if box.row >= last_end]
    for boxes in grouped(trailing, lambda box: box.heading):
        if any(box.name.number for box in boxes):
            continue
        for box in boxes:
            box.left_out = TRAILING


def _tagged_headings(outline: Outline) -> list[Item]:
    """A series with tags or, failing that, any headings with a box."""
    found = []
    for series in _series(outline):
        if _is_tagged_plan(series):
            found += series
    if found:
        return _nest_headings(_with_relatives(outline, found))
    for heading in outline.headings:
        if any(marker.kind == "box" for marker in heading.markers):
            found.append(heading)
    return _nest_headings(found)


def _is_tagged_plan(series: list[Item]) -> bool:
    tagged = [heading for heading in series if heading.marked()]
    if len(series) < 2 or not tagged:
        return False
    first = series[0]
    if first.name.noun:
        return True
    # Bare numbers that start again, or lie deep, are the points of a log.
    numbers = {heading.name.number for heading in series}
    if len(numbers) < len(series) or first.level >= 4:
        return False
    return len(tagged) > 1


def _with_relatives(outline: Outline, found: list[Item]) -> list[Item]:
    """Add the rest of a named series that holds some of these, and siblings with a state but no number."""
    relatives = [*_outer_series(outline, found), *_marked_siblings(outline, found)]
    return list(dict.fromkeys(found + relatives))


def _outer_series(outline: Outline, found: list[Item]) -> Iterator[Item]:
    keys = set()
    for heading in found:
        outer = heading.heading
        if outer and outer.name.noun:
            keys.add(_series_key(outer))
    for heading in outline.numbered_headings:
        if _series_key(heading) in keys:
            yield heading


def _marked_siblings(outline: Outline, found: list[Item]) -> Iterator[Item]:
    """The headings beside these that have a state in the same kind of marker."""
    places = set()
    for heading in found:
        for marker in heading.markers:
            places.add((heading.heading, heading.level, marker.kind))
    already_found = set(found)
    for heading in outline.headings:
        if heading in already_found or heading is outline.title:
            continue
        for marker in heading.markers:
            place = (heading.heading, heading.level, marker.kind)
            if marker.status and place in places and not why_not_work(heading):
                yield heading


def _criteria_headings(outline: Outline) -> list[Item]:
    """Tasks whose only state is the list of criteria under each."""
    task_of = {}
    for item in outline.items:
        if item.kind != "box" or item.left_out != CRITERION:
            continue
        named = [heading for heading in item.headings() if heading.name.noun]
        if named:
            task_of[item] = named[0]
    tasks = set(task_of.values())
    found = [heading for heading in outline.numbered_headings if heading in tasks]
    if found:
        for box in task_of:
            box.left_out = ""
    return _nest_headings(found)


def _by_heading(outline: Outline) -> list[Item]:
    """Each numbered heading with boxes or a state, and the rest of its series if that has a noun."""
    with_boxes = {outline.numbered_section(box) for box in outline.boxes}
    found = []
    for series in _series(outline):
        with_state = [heading for heading in series if heading in with_boxes or heading.marked()]
        if with_state and series[0].name.noun:
            found += series
        else:
            found += with_state
    return _nest_headings(found) or _criteria_headings(outline)


_RULES: dict[str, Callable[[Outline], list[Item]]] = {
    "named boxes": _named_boxes,
    "headings with a status line": _status_headings,
    "status table": _status_table,
    "checklist": _checklist,
    "tagged headings": _tagged_headings,
    "headings with criteria": _criteria_headings,
}


def stateless_headings(outline: Outline) -> list[Item]:
    """Headings that would be the phases if they had a state."""
    named = [series for series in _series(outline) if series[0].name.noun]
    if not named:
        return []
    return min(named, key=_rank)


def _rank(series: list[Item]) -> tuple[bool, int, int]:
    """Lowest is best: more than one heading, then the outermost level, then the most headings."""
    is_single = len(series) == 1
    return is_single, series[0].level, -len(series)


def grouped(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _series(outline: Outline) -> list[list[Item]]:
    return grouped(outline.numbered_headings, _series_key)


def _series_key(heading: Item) -> tuple[str, int]:
    return heading.name.noun, heading.level


def _mostly_numbered(items: list[Item]) -> bool:
    numbered = [item for item in items if item.name.number]
    return len(numbered) > len(items) / 2


def _nest_headings(headings: list[Item]) -> list[Item]:
    """These headings in file order, each with the nearest of them around it as its group."""
    chosen = set(headings)
    for heading in headings:
        for outer in heading.headings():
            if outer in chosen:
                heading.group = outer
                break
    return sorted(headings, key=lambda heading: heading.row)


def _with_subtasks(outline: Outline, top: list[Item]) -> list[Item]:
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
            # `2.1` belongs to a `2` under the same heading, even if it is not indented.
            outer_number, _, _ = number.rpartition(".")
            outer = by_number.get((box.heading, outer_number))
            if outer and not _stands_alone(outer):
                box.group = outer
            if number:
                by_number[box.heading, number] = box
            found.append(box)
            inner = children.get(box)
            if inner and _mostly_numbered(inner) and not _stands_alone(box):
                visit(inner, box)

    visit(top, None)
    return found


def _stands_alone(box: Item) -> bool:
    """A box with the fields of the native form is never a group, or its check and needs would be lost."""
    fields = box.fields
    if "verify" in fields or "needs" in fields:
        return True
    return box.name.noun == "phase" and "status" in fields and "notes" in fields
