"""Making one marker say another state, and adding a marker to a heading that has none."""

from progressfile.parsers.plan.blocks import Source
from progressfile.parsers.plan.headings import heading_end, is_underlined
from progressfile.parsers.plan.model import Item, Marker, Status
from progressfile.parsers.plan.spelling import Spelling
from progressfile.parsers.plan.splices import Splice, after_row, insertion
from progressfile.parsers.plan.tables import width
from progressfile.parsers.plan.tags import BRACKETS
from progressfile.parsers.plan.todos import key_column

_CLOSERS = {**BRACKETS, "*": "*", "`": "`"}


def has_words(text: str) -> bool:
    return any(char.isalnum() for char in text)


def rewrite_marker(spelling: Spelling, marker: Marker, status: Status) -> list[Splice]:
    """Splices that make a marker say `status`."""
    if marker.status is status:
        return []
    if marker.kind == "box":
        return _rewrite_box(spelling, marker, status)
    splices = []
    if marker.word:
        word = spelling.word(marker.kind, status)
        splices.append(Splice(marker.row, marker.word, word))
    if marker.emoji and _emoji_is_the_state(spelling.source, marker):
        splices.append(_replace_emoji(spelling, marker, status))
    if not splices:
        splices.append(_replace_value(spelling, marker, status))
    if marker.kind == "cell":
        return [_padded_cell(spelling.source, marker, splices)]
    return splices


def _rewrite_box(spelling: Spelling, box: Marker, status: Status) -> list[Splice]:
    mark = spelling.box_mark(status) or " "
    if mark == " " and box.status is Status.PENDING:
        return []
    return [Splice(box.row, box.span, mark)]


def _emoji_is_the_state(source: Source, marker: Marker) -> bool:
    """False for an emoji that only belongs to a value that we don't know, as in `⏳ waiting for Kim`."""
    if marker.word or marker.status or marker.kind == "tag":
        return True
    return not has_words(source.at(marker.row, marker.span))


def _replace_emoji(spelling: Spelling, marker: Marker, status: Status) -> Splice:
    assert marker.emoji
    text = spelling.emoji(marker.kind, status, alone=not marker.word)
    _, emoji_end = marker.emoji
    _, value_end = marker.span
    rest = spelling.source.at(marker.row, (emoji_end, value_end)).strip(" *_")
    if not marker.word and rest[:1].isalpha():
        # Words that we don't know stay, as a remark. An emoji alone would not be read before them.
        emoji = text.split()[0]
        word = spelling.word(marker.kind, status)
        text = f"{emoji} {word} —"
    return Splice(marker.row, marker.emoji, text)


def _replace_value(spelling: Spelling, marker: Marker, status: Status) -> Splice:
    """For a value that is empty or unknown. What the user wrote there stays, as a remark."""
    old = spelling.source.at(marker.row, marker.span)
    left, _ = marker.span
    if has_words(old):
        start = left + _count_leading(old, " *([（【")
        word = spelling.word(marker.kind, status)
        return insertion(marker.row, start, f"{word} — ")
    value = spelling.value(marker.kind, status)
    if not old:
        return insertion(marker.row, left, value)
    if not old.strip(" *"):
        return insertion(marker.row, left + 1, value)  # after one space of padding
    start = left + _count_leading(old, " *")
    end = left + len(old.rstrip(" *"))
    return Splice(marker.row, (start, end), value)


def _count_leading(text: str, chars: str) -> int:
    return len(text) - len(text.lstrip(chars))


def _padded_cell(source: Source, marker: Marker, splices: list[Splice]) -> Splice:
    """These splices as one for the whole cell, padded so that the table stays aligned."""
    old = source.at(marker.row, marker.span)
    left, _ = marker.span
    cell = old
    for _, (start, end), text in sorted(splices, reverse=True):
        cell = cell[: start - left] + text + cell[end - left :]
    wanted_width = marker.width
    if not wanted_width and old.endswith("  "):
        wanted_width = width(old)
    if wanted_width:
        cell = cell.rstrip()
        padding = max(wanted_width - width(cell), 1)
        cell += " " * padding
    return Splice(marker.row, marker.span, cell)


def new_marker(spelling: Spelling, heading: Item, status: Status) -> Splice:
    """A marker for a heading that has none, like those of the other headings."""
    if heading.kind == "todo":
        indent = " " * key_column(spelling.source.rows[heading.row])
        return after_row(spelling.source, heading.end - 1, [f"{indent}status: {spelling.word('todo', status)}"])
    example = spelling.examples.get(("tag", status)) or spelling.any_example("tag")
    if example and not spelling.any_example("field"):
        return _new_tag(spelling, heading.row, status, example)
    return _new_status_line(spelling, heading.row, status)


def _new_status_line(spelling: Spelling, row: int, status: Status) -> Splice:
    rows = spelling.source.rows
    if is_underlined(rows[row]):
        row += 1
    new_rows = ["", spelling.status_line(status)]
    text_follows = row + 1 < len(rows) and rows[row + 1].strip()
    if text_follows:
        new_rows.append("")
    return after_row(spelling.source, row, new_rows)


def _new_tag(spelling: Spelling, row: int, status: Status, example: Marker) -> Splice:
    """A tag with the brackets of the example, at the same end of the heading."""
    example_text = spelling.source.rows[example.row]
    tag_start, _ = example.span
    value_start = min(span[0] for span in (example.word, example.emoji) if span)
    opening = example_text[tag_start:value_start]
    closing = "".join(_CLOSERS.get(char, "") for char in reversed(opening))
    tag = opening + spelling.value("tag", status) + closing

    text = spelling.source.rows[row]
    follows_title = example_text[:tag_start].strip("# ")
    if follows_title:
        return insertion(row, heading_end(text), tag)
    return insertion(row, _count_leading(text, "# "), f"{tag} ")
