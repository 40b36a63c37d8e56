"""A plan's outline in its text: `1. Sand the walls` or `**Step 1: Sand**`, under a heading such as "Steps"."""

import re
from collections.abc import Iterator
from itertools import pairwise

from progressfile.parsers.plan.blocks import NO_ITEM, Block, Source
from progressfile.parsers.plan.boxes import inline_marker, is_struck_out, match_box, title_end
from progressfile.parsers.plan.headings import name_and_tag
from progressfile.parsers.plan.model import Item
from progressfile.parsers.plan.names import read_name
from progressfile.parsers.plan.outline import Outline
from progressfile.parsers.plan.places import Place
from progressfile.parsers.plan.series import grouped
from progressfile.parsers.plan.wrapped import read_fields

BULLET = re.compile(r"[ \t]*(?:(?P<number>[0-9]{1,9})[.)]|[-*+])[ \t]+")


def step_lines(outline: Outline) -> list[Item]:
    """Those of the first section that says that it holds the steps. An item of that list may have a box already."""
    if outline.is_log:
        return []
    for place in (Place.STEPS, Place.CHANGES):
        sections = [heading for heading in outline.headings if outline.opens(heading) is place]
        # With several sections of changes, those without a list would be left out.
        if place is Place.CHANGES and len(sections) > 1:
            return []
        for section in sections:
            if found := lines_in(outline, section, with_bullets=section is outline.section):
                return _with_later_lists(outline, found, sections if place is Place.STEPS else [])
    is_one_list = all(heading is outline.title for heading in outline.headings)
    return lines_in(outline, outline.title, with_bullets=False) if is_one_list else []


def _with_later_lists(outline: Outline, found: list[Item], step_sections: list[Item]) -> list[Item]:
    """A list that goes on counting has more steps. Any other list of steps is named as left out."""
    others = []
    of_steps = set(step_sections)
    for heading in (heading for heading in outline.headings if heading.row > found[-1].row):
        lines = _series_in(outline, heading, with_bullets=False, least=1)
        last = found[-1].name.number
        if lines and last.isdigit() and lines[0].name.number == str(int(last) + 1) and last != "0":
            found += lines
        elif heading in of_steps:
            others += [line for line in lines if line.kind == "line"]
    for line in others:
        line.left_out = "in a second list of steps"
    return sorted([*found, *others], key=lambda line: line.row)


def lines_in(outline: Outline, section: Item | None, *, with_bullets: bool) -> list[Item]:
    """The steps right below this heading or, if each has some, below its subheadings."""
    if found := _series_in(outline, section, with_bullets):
        return found
    parts = outline.subheadings.get(section, []) if section else []
    each = [_series_in(outline, part, with_bullets, least=1) for part in parts]
    return [line for lines in each for line in lines] if len(each) > 1 and all(each) else []


def _series_in(outline: Outline, heading: Item | None, with_bullets: bool, least: int = 2) -> list[Item]:
    blocks = outline.text_below(heading)
    boxes = {item.row: item for item in outline.top_boxes if item.heading is heading}
    lines = list(_lines(outline.source, blocks, heading, boxes))
    rows = outline.source.rows
    kinds = grouped(lines, lambda line: _rank(line, rows[line.row]))
    for series in sorted(kinds, key=lambda series: _rank(series[0], rows[series[0].row])):
        is_wanted = with_bullets or _rank(series[0], rows[series[0].row]) != _BULLETS
        if len(series) >= least and is_wanted:
            _extend_paragraphs(outline.source, series, blocks[-1].end)
            return series if any(line.kind == "line" for line in series) else []
    return []


_NAMED, _NUMBERED_PARAGRAPHS, _NUMBERED_ITEMS, _BULLETS = range(4)


def _rank(line: Item, text: str) -> int:
    bullet = BULLET.match(text)
    if bullet and bullet["number"]:
        return _NUMBERED_ITEMS
    if line.name.announced:
        return _NAMED
    return _BULLETS if bullet else _NUMBERED_PARAGRAPHS


def _lines(source: Source, blocks: list[Block], heading: Item | None, boxes: dict[int, Item]) -> Iterator[Item]:
    for block in (part for whole in blocks for part in _split_at_steps(source, whole)):
        row = block.start
        is_top_item = row == block.item and source.list_items[row][1] == NO_ITEM
        if not is_top_item and block.item != NO_ITEM:
            continue
        if row in boxes and is_top_item:
            yield boxes[row]
        elif not match_box(source.rows[row]):
            line = _read_line(source, block, heading)
            if is_top_item or line.name.announced or (line.name.number and source.rows[row].startswith("**")):
                yield line


def _split_at_steps(source: Source, block: Block) -> list[Block]:
    """Without empty rows between them, `**Step 1**` and `**Step 2**` are one paragraph to markdown."""
    if block.item != NO_ITEM:
        return [block]
    later = (row for row in range(block.start + 1, block.end) if read_name(source.rows[row][:100]).announced)
    return [block._replace(start=start, end=end) for start, end in pairwise([block.start, *later, block.end])]


def _read_line(source: Source, block: Block, heading: Item | None) -> Item:
    row = block.start
    text = source.rows[row]
    bullet = BULLET.match(text) if row == block.item else None
    start = bullet.end() if bullet else 0
    first_box = next((later for later in range(row + 1, block.end) if match_box(source.rows[later])), block.end)
    fields = read_fields(source.rows, row, first_box)
    name, tag = name_and_tag(text, row, start, max(title_end(text, row, fields), start))
    if bullet and bullet["number"] and not name.announced:
        name = name._replace(
            noun="", number=bullet["number"], title=name.label.replace("**", "") + name.title, label=""
        )
    markers = [tag] if tag and tag.status else []
    if status := fields.get("status"):
        markers.append(inline_marker(source.rows, status))
    end = source.list_items[row][0] if bullet else block.end
    left_out = "struck out" if not markers and is_struck_out(text[start:]) else ""
    return Item("line", row, end, name, markers, heading, fields=fields, left_out=left_out)


def _extend_paragraphs(source: Source, series: list[Item], section_end: int) -> None:
    """All up to the next step belongs to one that is a paragraph."""
    ends = [*(line.row for line in series[1:]), section_end]
    for line, end in zip(series, ends, strict=True):
        if line.row not in source.list_items:
            line.end = end
