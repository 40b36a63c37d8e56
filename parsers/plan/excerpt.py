"""The text that reaches the agent with a phase. Each part has a bound, whatever the plan's size."""

from collections.abc import Sequence
from textwrap import dedent

from progressfile.parsers.plan.model import Item, Phase, Plan
from progressfile.parsers.plan.names import full_name
from progressfile.parsers.plan.vocabulary import PHASE_LISTS

MAX_BODY = 6000
MAX_NAME = 200


def body(plan: Plan, phase: Phase, limit: int = MAX_BODY) -> str:
    """The lines that belong to the phase: steps, details, or the rest of its table row."""
    parts = [_own_text(plan, phase, limit)]
    if detail := phase.detail:
        parts.append(_text(plan, detail.row + 1, detail.end, limit))
    return "\n\n".join(filter(None, parts))


def headings(plan: Plan, phase: Phase) -> list[str]:
    """The headings and groups around the phase, outermost first."""
    names = [full_name(item.name) for item in _around(plan, phase)]
    return [clip(name, MAX_NAME) for name in names if name.casefold() not in PHASE_LISTS]


def clip(text: str, limit: int, more: str = "") -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}…{more}"


def _own_text(plan: Plan, phase: Phase, limit: int) -> str:
    if phase.kind == "row":
        header = plan.source.rows[phase.header_row].strip()
        row = plan.source.rows[phase.row].strip()
        return clip(f"{header}\n{row}", limit)
    if phase.kind == "todo":
        return ""
    status_lines = [marker.row for marker in phase.markers if marker.kind == "field"]
    return _text(plan, phase.row + 1, phase.end, limit, skip=status_lines)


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
