"""`Needs`, `Verify` and `Model` on a line of their own, or in a table's column."""

import re
from bisect import bisect_right

from progressfile.parsers.agent_names import MODEL_NAME
from progressfile.parsers.plan.blocks import Block, Source
from progressfile.parsers.plan.code_spans import split_code
from progressfile.parsers.plan.model import Field, Item
from progressfile.parsers.plan.names import NOUNS
from progressfile.parsers.plan.vocabulary import LINE_LABELS
from progressfile.parsers.plan.wrapped import STARTS_ANEW

_LABELS = "|".join(sorted(LINE_LABELS, key=len, reverse=True))
# `Needs:`, `- **Depends on**:` or `_Verify:_`, at the start of a row or after a pipe or a dot.
_LINE = re.compile(
    rf"(?:^\s*(?:[-*+] +)?|(?<!\\)[|·] *)[*_]*(?P<label>{_LABELS})[*_]*"
    rf"(?: ?[:：](?:[*_]+(?= |$))? *|(?<= on) (?=(?:{NOUNS})s? ))",  # `Depends on Task 3` has no colon
    re.I,
)
_IS_CUT = re.compile(rf"(?:^|[,&]|\b(?:and|und|(?:{NOUNS})s?))$", re.I)

_NEXT_FIELD = re.compile(r" [|·] +[*_]*\w[\w ]{0,20}[*_]*:")
_BULLET = re.compile(r"\s*[-*+] +")


def give_field_lines(source: Source, items: list[Item]) -> None:
    """Each goes to the innermost item around it. The items are in the file's order."""
    for block in source.blocks:
        if block.kind != "text":
            continue
        for row in range(block.start, block.end):
            text = source.rows[row]
            may_have_field = ":" in text or "：" in text or "epends on" in text
            if may_have_field and _LINE.search(text) and (item := _item_around(items, row)):
                _read_row(source.rows, block, row, item)
    for item in items:
        if item.kind == "heading" and item.heading and LINE_LABELS.get(item.title.casefold()) == "needs":
            above_list = item.row + (not "".join(source.rows[item.row + 1 : item.row + 2]).strip())
            add_field_line(item.heading, "needs", _list_below(source.rows, above_list), item.row)


def _item_around(items: list[Item], row: int) -> Item | None:
    position = bisect_right(items, row, key=lambda item: item.row)
    item = items[position - 1] if position else None
    while item and row >= item.end:
        item = item.parent or item.heading
    return item


def _read_row(rows: list[str], block: Block, row: int, item: Item) -> None:
    if row == item.row or any(field.start[0] <= row <= field.end[0] for field in item.fields.values()):
        return
    text = rows[row].rstrip()
    if row > block.start and text.lstrip()[:1].islower() and ":" not in rows[row - 1]:
        return  # a sentence has only been wrapped here
    for label in _LINE.finditer(text):
        following = _NEXT_FIELD.search(text, label.end())
        if following:
            value = text[label.end() : following.start()]
        else:
            value = _with_wrapped_rows(text[label.end() :], rows[row + 1 : min(block.end, row + 5)])
        add_field_line(item, label["label"], value or _list_below(rows, row), row)


def _with_wrapped_rows(value: str, later_rows: list[str]) -> str:
    for text in map(str.strip, later_rows):
        goes_on = text[:1].islower() or text.startswith("`") or _IS_CUT.search(value[-30:])
        if not goes_on or STARTS_ANEW.match(text):
            break
        value = f"{value} {text}".strip()
    return value


def _list_below(rows: list[str], row: int) -> str:
    """A label with nothing after it may have its values as bullets."""
    indent = len(rows[row]) - len(rows[row].lstrip()) + bool(_BULLET.match(rows[row]))
    values = []
    for text in rows[row + 1 : row + 21]:
        bullet = _BULLET.match(text)
        if not bullet or len(text) - len(text.lstrip()) < indent or text[bullet.end() :].startswith("["):
            break
        values.append(text[bullet.end() :])
    return ", ".join(values)


def add_field_line(item: Item, label: str, value: str, row: int) -> None:
    """A Verify or a Model counts only if its value is nothing else, so that no prose is taken for one."""
    name = LINE_LABELS.get(label.casefold())
    value = value.strip()
    if name == "model":
        value = value.strip("*_`")
    if not name or not value or (name == "verify" and not _is_only_code(value)):
        return
    if name != "model" or MODEL_NAME.fullmatch(value):
        field = Field(row, (row, 0), (0, 0), value, (row, 0))
        item.field_lines = {**item.field_lines, name: (*item.field_lines.get(name, ()), field)}


def only_field(phase: Item, name: str) -> Field | None:
    """Of several lines, none counts: each is then about one part of the phase."""
    if name in phase.fields:
        return phase.fields[name]
    lines = [line for item in (phase, phase.detail) if item for line in item.field_lines.get(name, ())]
    return lines[0] if len(lines) == 1 and not phase.members else None


def _is_only_code(value: str) -> bool:
    parts = split_code(value)
    return value.lower() == "none" or (len(parts) == 3 and not parts[0] and not parts[2])
