"""The text outside the phases: a plan's goal, its rules, and whatever else it says."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from progressfile.parsers.plan.model import Item, Phase, Plan
from progressfile.parsers.plan.outline import is_native_title
from progressfile.parsers.plan.vocabulary import GOALS_AND_RULES, LEGENDS, WAKE_HEADINGS

_GOALS_AND_RULES = re.compile(GOALS_AND_RULES, re.I)
_LEGENDS = re.compile(LEGENDS, re.I)


class Rank(IntEnum):
    FIRST = 1  # a goal, a rule, or the introduction to the plan or to this phase's part of it
    BELOW_ONE = 2  # a subsection of a goal or a rule
    OTHER = 3


class Passage(NamedTuple):
    """A heading, with its text up to the next heading."""

    line: int
    text: str
    rank: Rank


def passages(plan: Plan, phase: Phase) -> list[Passage]:
    """In the plan's order, without what belongs to a phase or to another part of the plan."""
    own_headings = {heading.row for heading in phase.headings()}
    is_taken = _rows_of_phases(plan, phase)
    rows = plan.source.rows
    found = []
    for start, end, titles in _sections(plan):
        free_rows = [row for row in range(start, end) if not is_taken[row]]
        has_text = any(rows[row].strip(" \t-=*_") for row in free_rows if row != start or not titles)
        is_title = plan.title is not None and plan.title.row == start < end
        if not free_rows or not (has_text or is_title) or (titles and _is_bookkeeping(plan, titles[-1])):
            continue
        text = "\n".join(rows[row].rstrip() for row in free_rows).strip("\n")
        is_introduction = is_title or not titles or start in own_headings or is_taken[start]
        rank = Rank.FIRST if is_introduction else _rank(titles[1:] if plan.title else titles)
        found.append(Passage(free_rows[0] + 1, re.sub(r"\n{3,}", "\n\n", text), rank))
    return found


def _rank(titles: list[str]) -> Rank:
    if titles and _GOALS_AND_RULES.search(titles[-1]):
        return Rank.FIRST
    if any(map(_GOALS_AND_RULES.search, titles)):
        return Rank.BELOW_ONE
    return Rank.OTHER


def _sections(plan: Plan) -> Iterator[tuple[int, int, list[str]]]:
    """The first row of each, its end, and the titles that it stands under, outermost first."""
    start = 0
    titles: dict[int, str] = {}  # by level
    for block in plan.source.blocks:
        if block.kind in ("heading", "underlined"):
            yield start, block.start, list(titles.values())
            start = block.start
            titles = {level: title for level, title in titles.items() if level < block.level}
            titles[block.level] = plan.source.rows[start].strip("# ")
    yield start, len(plan.source.rows), list(titles.values())


def _is_bookkeeping(plan: Plan, title: str) -> bool:
    if _LEGENDS.search(title) or title.casefold() in WAKE_HEADINGS:
        return True
    return title == "Session" and is_native_title(plan.title)


def _rows_of_phases(plan: Plan, own: Phase) -> bytearray:
    """For each row, whether it belongs to a phase, or to a heading or group that the given phase is not in."""
    items: set[Item | None] = set()
    for phase in plan.by_id.values():
        items.update((phase, phase.detail, *phase.copies, *phase.headings()))
    items -= {plan.title, *own.headings()}
    group = own.group
    while group:
        items.discard(group)
        group = group.group

    is_taken = bytearray(len(plan.source.rows))
    for item in filter(None, items):
        is_taken[item.row : item.end] = b"\1" * (item.end - item.row)
        if item.kind == "row":
            is_taken[item.header_row : item.header_row + 2] = b"\1\1"
    # A `---` ends the last section, although no heading does.
    last = plan.phases[-1]
    rules = [row for row in range(last.row + 2, last.end) if plan.source.rows[row - 1 : row + 1] == ["", "---"]]
    if rules and last is not own and not any(step.row > rules[-1] for step in last.steps):
        is_taken[rules[-1] + 1 : last.end] = bytes(last.end - rules[-1] - 1)
    return is_taken
