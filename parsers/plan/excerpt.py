"""The text that reaches the agent with a phase. Each part has a bound, whatever the plan's size."""

from textwrap import dedent

from progressfile.parsers.plan.model import Item, Phase, Plan
from progressfile.parsers.plan.names import full_name
from progressfile.parsers.plan.vocabulary import PHASE_LISTS

MAX_BODY = 6000
MAX_PROSE = 1200


def clip(text: str, limit: int, more: str = "") -> str:
    return text if len(text) <= limit else f"{text[:limit]}…{more}"


def _text(plan: Plan, start: int, end: int, limit: int, skip: frozenset[int] = frozenset()) -> str:
    rows = (plan.source.rows[row].rstrip() for row in range(start, min(end, start + limit)) if row not in skip)
    return clip(dedent("\n".join(rows)).strip("\n"), limit, f" (goes on below line {start} of the plan)")


def body(plan: Plan, phase: Phase) -> str:
    """The lines that belong to the phase: steps, details, or the rest of its table row."""
    rows = plan.source.rows
    status_lines = frozenset(marker.row for marker in phase.markers if marker.kind == "field")
    parts = [_text(plan, phase.row + 1, phase.end, MAX_BODY, status_lines)]
    if phase.kind == "row":
        parts = [clip(f"{rows[phase.header_row].strip()}\n{rows[phase.row].strip()}", MAX_BODY)]
    if phase.detail:
        parts.append(_text(plan, phase.detail.row + 1, phase.detail.end, MAX_BODY))
    return "\n\n".join(filter(None, parts))


def _around(plan: Plan, phase: Phase) -> list[Item]:
    found = [h for h in phase.headings() if h is not plan.title][::-1]
    groups: list[Item] = []
    while phase.group and phase.group.kind == "box":
        phase = phase.group
        groups.insert(0, phase)
    return found + groups


def headings(plan: Plan, phase: Phase) -> list[str]:
    """The headings and groups around the phase, outermost first."""
    names = (full_name(item.name) for item in _around(plan, phase))
    return [clip(name, 200) for name in names if name.casefold() not in PHASE_LISTS]


def _intro(plan: Plan, item: Item) -> str:
    """What stands between a heading or a group and the first item below it."""
    following = next((other for other in plan.items if other.row > item.row), None)
    end = item.end if not following else following.header_row if following.kind == "row" else following.row
    return _text(plan, item.row + 1, min(end, item.end), MAX_PROSE)


def prose(plan: Plan, phase: Phase) -> str:
    return "\n\n".join(filter(None, (_intro(plan, item) for item in _around(plan, phase)[-3:])))


def goal(plan: Plan) -> str:
    if not plan.title:
        return ""
    return "\n".join(filter(None, (clip(full_name(plan.title.name), 200), _intro(plan, plan.title))))
