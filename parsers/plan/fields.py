"""The `| Name: value` fields of a row, and keeping users' text from being read as one."""

import re

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.code_spans import code_spans, mask_code, split_code
from progressfile.parsers.plan.model import Field
from progressfile.parsers.plan.vocabulary import FIELD_LABELS

# `| Status:`, `| **Status**:` or `| **Status:**`
_LABEL = (
    r"\|[ \t]*\**"
    rf"(?P<label>{'|'.join(FIELD_LABELS)})"
    r"(?:\*\*)?[ \t]*[:：](?:\*\*(?= ))?"
)
_FIELD = re.compile(rf"(?<!\\){_LABEL}", re.I)
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]+")

# What `escape` puts a backslash before, for each value of `pipes`.
_BACKTICK_OR_HTML = r"`|<(?=[\w/!?])"
_TO_ESCAPE = {
    "": _BACKTICK_OR_HTML,
    "fields": rf"{_BACKTICK_OR_HTML}|(?={_LABEL})\|",
    "all": rf"{_BACKTICK_OR_HTML}|\|",
}
_ESCAPED = re.compile(r"(?<!\\)(?P<backslashes>\\+)(?P<char>[`<|])")


def has_field(row: str) -> bool:
    return "|" in row and bool(_first_labels(_without_code(row)))


def find_fields(row: str, number: int) -> dict[str, Field]:
    """The fields in the order written, for the row with this number. Notes take the rest of the row."""
    if "|" not in row:
        return {}
    visible = _without_code(row)
    labels = _first_labels(visible)
    fields = {}
    # From the right, because a value ends where the next field starts.
    end = len(row.rstrip())
    for name, label in reversed(labels.items()):
        label_start, label_end = label.span()
        if name in ("status", "needs", "model"):
            # These hold no pipe, so one starts a field of the user's own, such as `| Owner: Kim`.
            pipe = visible.find("|", label_end, end)
            if pipe >= 0:
                end = len(row[:pipe].rstrip())
        end = max(end, label_end)
        value = row[label_end:end].lstrip()
        start = len(row[:label_start].rstrip())
        fields[name] = Field(number, (number, start), (end - len(value), end), value, (number, end))
        end = start
    return dict(reversed(fields.items()))


def _without_code(row: str) -> str:
    if "`" not in row:
        return row
    _, all_paired = code_spans(row)
    if not all_paired:
        # With a stray backtick the pairs mean nothing, and trusting them could hide a status or a check.
        return row
    return mask_code(row)


def _first_labels(row: str) -> dict[str, re.Match[str]]:
    labels: dict[str, re.Match[str]] = {}
    for match in _FIELD.finditer(row):
        name = FIELD_LABELS.get(match["label"].casefold())
        if name is None:  # to the pattern, a Turkish İ is an i
            continue
        labels.setdefault(name, match)
        if name == "notes":
            break
    return labels


def one_line(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UserError("that text is not valid UTF-8; check the terminal's encoding") from None
    return _CONTROLS.sub(" ", text).strip()


def escape(text: str, *, pipes: str = "") -> str:
    """Make a line of text safe to put in a plan: no HTML and no stray backtick.

    `pipes="fields"` also escapes a pipe that would start a field, and `pipes="all"` every pipe, for a table cell.
    """
    special = re.compile(
        r"(?<!\\)(?:"
        rf"\\*(?:{_TO_ESCAPE[pipes]})"
        r"|\\+[<|]"  # the user's own backslashes, which `unescape` would otherwise take away
        r")",
        re.I,
    )
    parts = split_code(text)
    parts[::2] = [special.sub(_add_backslashes, prose) for prose in parts[::2]]
    if pipes == "all":
        # In a table, even a pipe in a code span ends the cell.
        parts[1::2] = [code.replace("|", "\\|") for code in parts[1::2]]
    return "".join(parts)


def _add_backslashes(match: re.Match[str]) -> str:
    backslashes = match[0][:-1]
    char = match[0][-1]
    return backslashes * 2 + "\\" + char


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    parts = split_code(text)
    parts[::2] = [_ESCAPED.sub(_halve_backslashes, prose) for prose in parts[::2]]
    return "".join(parts)


def _halve_backslashes(match: re.Match[str]) -> str:
    count = len(match["backslashes"]) // 2
    return "\\" * count + match["char"]
