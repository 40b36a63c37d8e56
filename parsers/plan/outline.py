"""The part of a plan that is being read."""

import re
from collections.abc import Callable

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.boxes import LEGEND
from progressfile.parsers.plan.items import CRITERION, is_criteria
from progressfile.parsers.plan.model import Item
from progressfile.parsers.plan.names import full_name, plain
from progressfile.parsers.plan.vocabulary import LEGENDS, OUT_OF_SCOPE


class Outline:
    """The items that count, sorted by kind, with those that are not work marked."""

    def __init__(self, items: list[Item], title: Item | None, section: str | None) -> None:
        self.title = title
        root = _find_section(items, section) if section else title
        if section and root:
            items = [item for item in items if root.row <= item.row < root.end]
        self.items = items
        self.headings = [item for item in items if item.kind == "heading"]
        # For each heading, the innermost numbered one at or above it, and why its content is not work.
        self.numbered: dict[Item | None, Item | None] = {}
        excuses: dict[Item | None, str] = {}
        for heading in self.headings:
            counts = heading is not root
            own = heading if counts and heading.name.number else None
            self.numbered[heading] = own or self.numbered.get(heading.heading)
            if counts and not heading.name.noun:
                excuses[heading] = why_not_work(heading) or excuses.get(heading.heading, "")
        legends = [item for item in items if item.left_out == LEGEND]
        if len(legends) == 1:  # one "Open" by itself is a task
            legends[0].left_out = ""
        for item in items:
            inherited = item.parent.left_out if item.parent else ""
            if item.kind != "heading" and not _is_numbered_task(item):
                item.left_out = item.left_out or inherited or excuses.get(item.heading, "")
        self.boxes = [item for item in items if item.kind == "box" and not item.left_out]
        self.series = [heading for heading in self.headings if heading.name.number and heading is not title]


def why_not_work(heading: Item) -> str:
    if re.search(LEGENDS, heading.title, re.I):
        return LEGEND
    if re.search(OUT_OF_SCOPE, heading.title, re.I):
        return "out of scope"
    return CRITERION if is_criteria(heading.title) else ""


def _is_numbered_task(item: Item) -> bool:
    """`2.1` under `2. Acceptance` is part of the numbered work, whatever the heading says."""
    outer = item.heading.name.number if item.heading else ""
    return bool(outer) and not item.parent and item.name.number.startswith(f"{outer}.")


def _find_section(items: list[Item], wanted: str) -> Item:
    key = plain(wanted)
    names = {item: plain(full_name(item.name)) for item in items if item.kind == "heading"}
    tests: tuple[Callable[[Item], bool], ...] = (
        lambda heading: names[heading] == key,
        lambda heading: key in (plain(heading.title), plain(heading.name.label)),
        lambda heading: key in names[heading],
        lambda heading: bool(heading.markers) and key.startswith(names[heading]),
    )
    for test in tests if key else ():
        found = list(filter(test, names))
        if len(found) == 1:
            return found[0]
        if found:
            lines = ", ".join(str(heading.line) for heading in found[:8])
            raise UserError(f'--section "{wanted}" fits the headings on lines {lines}; give more of its text')
    raise UserError(f'no heading reads "{wanted}"; give --section the text of a heading')
