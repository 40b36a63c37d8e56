"""The part of a plan that is being read, and which of its items are not work."""

import re

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.boxes import LEGEND
from progressfile.parsers.plan.items import CRITERION, is_criteria
from progressfile.parsers.plan.model import Item
from progressfile.parsers.plan.names import full_name, plain
from progressfile.parsers.plan.vocabulary import LEGENDS, OUT_OF_SCOPE


class Outline:
    """The items of the whole plan or of one section, sorted by kind. Making one sets their `left_out`."""

    def __init__(self, items: list[Item], title: Item | None, section: str | None) -> None:
        root = title
        if section:
            root = _find_section(items, section)
            items = [item for item in items if root.row <= item.row < root.end]
        self.title = title
        self.items = items
        self.headings = [item for item in items if item.kind == "heading"]
        self.numbered_headings = [heading for heading in self.headings if heading.name.number and heading is not title]
        self._sections = _numbered_sections(self.headings, root)
        _keep_lone_legend(items)
        _leave_out(items, _reasons_by_heading(self.headings, root))
        self.boxes = [item for item in items if item.kind == "box" and not item.left_out]
        self.top_boxes = [box for box in self.boxes if not box.parent]

    def numbered_section(self, item: Item) -> Item | None:
        """The innermost numbered heading around an item."""
        return self._sections.get(item.heading)


def _numbered_sections(headings: list[Item], root: Item | None) -> dict[Item | None, Item | None]:
    """For each heading, the innermost numbered one at or above it."""
    sections: dict[Item | None, Item | None] = {}
    for heading in headings:
        if heading.name.number and heading is not root:
            sections[heading] = heading
        else:
            sections[heading] = sections.get(heading.heading)
    return sections


def _reasons_by_heading(headings: list[Item], root: Item | None) -> dict[Item | None, str]:
    """For each heading, why its content is not work, or ""."""
    reasons: dict[Item | None, str] = {}
    for heading in headings:
        # `Phase 3: Acceptance` is work, and so is a section that the user asked for.
        if heading.name.noun or heading is root:
            continue
        inherited = reasons.get(heading.heading, "")
        reasons[heading] = why_not_work(heading) or inherited
    return reasons


def why_not_work(heading: Item) -> str:
    """Why the content of a heading with this title is not work, or "" if it is."""
    if re.search(LEGENDS, heading.title, re.I):
        return LEGEND
    if re.search(OUT_OF_SCOPE, heading.title, re.I):
        return "out of scope"
    if is_criteria(heading.title):
        return CRITERION
    return ""


def _keep_lone_legend(items: list[Item]) -> None:
    """A legend has several entries. One box that says "Open" is a task."""
    entries = [item for item in items if item.left_out == LEGEND]
    if len(entries) == 1:
        entries[0].left_out = ""


def _leave_out(items: list[Item], reasons: dict[Item | None, str]) -> None:
    """Leave out what lies inside a box or a heading that is not work."""
    for item in items:
        if item.kind == "heading" or item.left_out:
            continue
        if item.parent and item.parent.left_out:
            item.left_out = item.parent.left_out
        elif reasons.get(item.heading) and not _is_numbered_task(item):
            item.left_out = reasons[item.heading]


def _is_numbered_task(item: Item) -> bool:
    """`2.1` under `2. Acceptance` is part of the numbered work, whatever the heading says."""
    if item.parent or not item.heading:
        return False
    outer = item.heading.name.number
    return bool(outer) and item.name.number.startswith(f"{outer}.")


def _find_section(items: list[Item], wanted: str) -> Item:
    found = _best_matches(items, plain(wanted))
    if not found:
        raise UserError(f'no heading reads "{wanted}"; give --section the text of a heading')
    if len(found) > 1:
        lines = ", ".join(str(heading.line) for heading in found[:8])
        raise UserError(f'--section "{wanted}" fits the headings on lines {lines}; give more of its text')
    return found[0]


def _best_matches(items: list[Item], wanted: str) -> list[Item]:
    if not wanted:
        return []
    whole = []
    title_or_label = []
    partial = []
    with_tag = []  # the user typed the heading's tag too, which is no part of its name
    for heading in items:
        if heading.kind != "heading":
            continue
        name = plain(full_name(heading.name))
        if wanted == name:
            whole.append(heading)
        elif wanted in (plain(heading.title), plain(heading.name.label)):
            title_or_label.append(heading)
        elif wanted in name:
            partial.append(heading)
        elif heading.markers and wanted.startswith(name):
            with_tag.append(heading)
    return whole or title_or_label or partial or with_tag


def is_native_title(title: Item | None) -> bool:
    """Whether the document's title is one that `progress init` writes."""
    return title is not None and title.title.startswith("PROGRESS")
