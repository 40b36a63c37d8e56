"""The text that reaches the agent with a phase. Each part has a bound, whatever the plan's size."""

from collections.abc import Sequence
from textwrap import dedent

from progressfile.parsers.plan.model import Item, Phase, Plan
from progressfile.parsers.plan.names import full_name
from progressfile.parsers.plan.vocabulary import PHASE_LISTS

MAX_BODY = 6000
MAX_PROSE = 1200
MAX_NAME = 200


def body(plan: Plan, phase: Phase) -> str:
    """The lines that belong to the phase: steps, details, or the rest of its table row."""
    parts = [_own_text(plan, phase)]
    if detail := phase.detail:
        parts.append(_text(plan, detail.row + 1, detail.end, MAX_BODY))
    return _join("\n\n", parts)


def headings(plan: Plan, phase: Phase) -> list[str]:
    """The headings and groups around the phase, outermost first."""
    names = [full_name(item.name) for item in _around(plan, phase)]
    return [clip(name, MAX_NAME) for name in names if name.casefold() not in PHASE_LISTS]


def prose(plan: Plan, phase: Phase) -> str:
    """The introductions of the three nearest headings and groups."""
    nearest = _around(plan, phase)[-3:]
    return _join("\n\n", [_intro(plan, item) for item in nearest])


def goal(plan: Plan) -> str:
    """The document's title and its introduction."""
    if not plan.title:
        return ""
    title = clip(full_name(plan.title.name), MAX_NAME)
    return _join("\n", [title, _intro(plan, plan.title)])


def clip(text: str, limit: int, more: str = "") -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}…{more}"


def _join(separator: str, parts: list[str]) -> str:
    return separator.join(part for part in parts if part)


def _own_text(plan: Plan, phase: Phase) -> str:
    if phase.kind == "row":
        header = plan.source.rows[phase.header_row].strip()
        row = plan.source.rows[phase.row].strip()
        return clip(f"{header}\n{row}", MAX_BODY)
    status_lines = [marker.row for marker in phase.markers if marker.kind == "field"]
    return _text(plan, phase.row + 1, phase.end, MAX_BODY, skip=status_lines)


def _text(plan: Plan, start: int, end: int, limit: int, skip: Sequence[int] = ()) -> str:
    """These rows, cut to `limit` characters."""
    end = min(end, start + limit)  # each row takes at least one character
    rows = [plan.source.rows[row].rstrip() for row in range(start, end) if row not in skip]
    text = dedent("\n".join(rows)).strip("\n")
    return clip(text, limit, f" (goes on below line {start} of the plan)")


def _around(plan: Plan, phase: Phase) -> list[Item]:
    """The headings and then the boxes around the phase, outermost first."""
    around = []
    group = phase.group
    while group and group.kind == "box":
        around.append(group)
        group = group.group
    around += [heading for heading in phase.headings() if heading is not plan.title]
    around.reverse()
    return around


def _intro(plan: Plan, item: Item) -> str:
    """What stands between a heading or a group and the first item below it."""
    end = item.end
    for other in plan.items:
        if other.row > item.row:
            end = min(end, _first_row(other))
            break
    return _text(plan, item.row + 1, end, MAX_PROSE)


def _first_row(item: Item) -> int:
    if item.kind == "row":
        return item.header_row
    return item.row
