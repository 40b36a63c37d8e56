"""A list of `todos` in a plan's front matter, each with an `id`, a `content` and a `status`."""

import re

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.blocks import Source
from progressfile.parsers.plan.field_lines import add_field_line
from progressfile.parsers.plan.model import Item, Marker, Name
from progressfile.parsers.plan.read_status import read_value

_KEY = re.compile(r"(?P<indent> *)(?P<dash>- +)?(?P<key>[\w-]+): *(?P<value>.*?) *$")
_ON_ONE_ROW = re.compile(r" *- +\{")
_PLAIN_ID = re.compile(r"\w[\w.-]{0,79}")


def find_todos(source: Source) -> list[Item]:
    rows = source.rows[: source.front_matter]
    start = next((row for row, text in enumerate(rows) if text.rstrip().lower() == "todos:"), len(rows))
    end = next((row for row in range(start + 1, len(rows)) if rows[row][:1] not in ("", " ", "-")), len(rows) - 1)
    for row in range(start + 1, end):
        if _ON_ONE_ROW.match(rows[row]):
            raise UserError("write this todo without braces, with one key on each line", line=row + 1)
    entries = [(row, key) for row in range(start + 1, end) if (key := _KEY.match(rows[row])) and key["dash"]]
    firsts = [row for row, key in entries if key["indent"] == entries[0][1]["indent"]]
    todos = [_read_todo(rows, first, after) for first, after in zip(firsts, [*firsts[1:], end], strict=False)]
    return [todo for todo in todos if todo.title]


def key_column(text: str) -> int:
    """Where the keys of the entry that begins on this row stand."""
    key = _KEY.match(text)
    assert key
    return key.start("key")


def _read_todo(rows: list[str], first: int, end: int) -> Item:
    values: dict[str, str] = {}
    markers = []
    name = ""
    for row in range(first, end):
        key = _KEY.match(rows[row])
        if not key or key.start("key") != key_column(rows[first]):
            values[name] += f" {rows[row].strip()}"  # a long value goes on over several rows
            continue
        name = key["key"].lower()
        values[name] = key["value"]
        if name == "status":
            left, right = key.span("value")
            quotes = int(key["value"].startswith(("'", '"')))
            markers.append(read_value(rows[row], Marker("todo", row, (left + quotes, right - quotes), None)))
    title = _unquoted(values.get("content", ""))
    number = _unquoted(values.get("id", ""))
    own_id = number if _PLAIN_ID.fullmatch(number) else ""
    todo = Item("todo", first, end, Name("", own_id, title, title), markers, None)
    add_field_line(todo, "needs", ", ".join(_PLAIN_ID.findall(values.get("dependencies", ""))), first)
    return todo


def _unquoted(value: str) -> str:
    value = re.sub(r"^[>|][+-]? ", "", value).strip()
    if len(value) > 1 and value[0] == value[-1] == '"':
        return re.sub(r'\\(["\\])', r"\1", value[1:-1])
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1].replace("''", "'")
    return value
