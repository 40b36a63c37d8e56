"""The part of a plan that is being read, and which of its items are not work."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.blocks import Block, Source
from progressfile.parsers.plan.boxes import LEGEND
from progressfile.parsers.plan.items import CRITERION, is_criteria
from progressfile.parsers.plan.model import Item
from progressfile.parsers.plan.names import full_name, plain, with_any_noun
from progressfile.parsers.plan.places import Place, is_log_title, place_of
from progressfile.parsers.plan.vocabulary import LEGENDS, NOT_STEP_NOUNS, OUT_OF_SCOPE, SUGGESTIONS


class Outline:
    """The items of the whole plan or of one section, sorted by kind. Making one sets their `left_out`."""

    def __init__(self, source: Source, items: list[Item], section: str | None) -> None:
        top = [item for item in items if item.kind == "heading" and item.level == 1]
        self.source = source
        self.title = top[0] if len(top) == 1 else None
        self.section = _find_section(items, section) if section else None
        self.root = self.section or self.title
        self._first_heading = top[0] if top else None
        if self.section:
            items = [item for item in items if self.section.row <= item.row < self.section.end]
        self.items = items
        self.headings = [item for item in items if item.kind == "heading"]
        _name_by_series(self.headings)
        self.numbered_headings = [one for one in self.headings if one.name.number and one is not self.title]
        self._sections = _numbered_sections(self.headings, self.root)
        _keep_lone_legend(items)
        _leave_out(items, _reasons_by_heading(self.headings, self.root))
        self.boxes = [item for item in items if item.kind == "box" and not item.left_out]
        self.top_boxes = [box for box in self.boxes if not box.parent]

    def add(self, items: list[Item]) -> None:
        """Take in items that are looked for only when the others make no plan."""
        self.items = sorted([*self.items, *items], key=lambda item: item.row)

    def numbered_section(self, item: Item) -> Item | None:
        """The innermost numbered heading around an item."""
        return self._sections.get(item.heading)

    @cached_property
    def subheadings(self) -> dict[Item | None, list[Item]]:
        found = defaultdict(list)
        for heading in self.headings:
            found[heading.heading].append(heading)
        return dict(found)

    @cached_property
    def with_work_boxes(self) -> set[Item]:
        """The headings that have such a box anywhere below them."""
        return headings_around(self.boxes)

    @cached_property
    def with_boxes(self) -> set[Item]:
        """The same, for criteria too."""
        return self.with_work_boxes | headings_around([item for item in self.items if item.left_out == CRITERION])

    @cached_property
    def _with_state(self) -> set[Item]:
        marked = [heading for heading in self.headings if heading.marked()]
        return self.with_boxes | headings_around([heading for heading in marked if heading.name.number]) | set(marked)

    def has_state(self, heading: Item) -> bool:
        return heading in self._with_state

    @cached_property
    def is_log(self) -> bool:
        return self.root is not None and self.root is self.title and is_log_title(self.root.title)

    def opens(self, heading: Item) -> Place:
        """What this heading itself makes of the text below it."""
        if heading is self.section:
            return Place.STEPS
        if heading is self._first_heading or heading.name.noun:
            return Place.UNKNOWN
        return Place.BESIDE if self.is_beside(heading) else place_of(heading.title)

    def place(self, item: Item) -> Place:
        return self.place_below(item.heading) if item.heading and item is not self.section else Place.UNKNOWN

    def place_below(self, heading: Item) -> Place:
        """The innermost heading that says anything decides."""
        if heading not in self._places:
            own = self.opens(heading)
            self._places[heading] = self.place(heading) if own is Place.UNKNOWN else own
        return self._places[heading]

    @cached_property
    def _places(self) -> dict[Item, Place]:
        return {}

    def is_beside(self, item: Item) -> bool:
        return self.place(item) is Place.BESIDE

    def text_below(self, heading: Item | None) -> list[Block]:
        """The paragraphs between a heading and the next."""
        blocks = self.source.blocks
        first = bisect_right(blocks, heading.row, key=lambda block: block.start) if heading else 0
        found = []
        for block in (blocks[position] for position in range(first, len(blocks))):
            if block.kind == "heading":
                break
            if block.kind == "text":
                found.append(block)
        return found


def headings_around(items: Iterable[Item]) -> set[Item]:
    innermost = {item.heading for item in items if item.heading}
    return innermost.union(*(heading.headings() for heading in innermost))


def _name_by_series(headings: list[Item]) -> None:
    """`Session 1` and `Session 2` are steps, although we don't know the word."""
    series = defaultdict(list)
    for heading in headings:
        if not heading.name.number and (name := with_any_noun(heading.name)) and name.noun not in NOT_STEP_NOUNS:
            series[name.noun].append((heading, name))
    for members in series.values():
        if [int(name.number) for _, name in members[:2]] in ([0, 1], [1, 2]):
            for heading, name in members:
                heading.name = name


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
    if re.search(SUGGESTIONS, heading.title, re.I):
        return "a reviewer's suggestion"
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
