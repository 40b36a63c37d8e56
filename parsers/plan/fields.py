"""The `| Name: value` fields of a row, and keeping users' text from being read as one."""

import re

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.code_spans import code_spans, mask_code, split_code
from progressfile.parsers.plan.model import Field
from progressfile.parsers.plan.vocabulary import FIELD_LABELS

_LABEL = rf"\|[ \t]*\**({'|'.join(FIELD_LABELS)})(?:\*\*)?[ \t]*[:：](?:\*\*(?= ))?"
_FIELD = re.compile(rf"(?<!\\){_LABEL}", re.I)
_ESCAPED = re.compile(r"(?<!\\)(\\+)([`<|])")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def find_fields(row: str) -> dict[str, Field]:
    """The fields in the order written. Notes take the rest of the row."""
    if "|" not in row:
        return {}
    visible = row
    # With a stray backtick the pairs mean nothing, and trusting them could hide a status or a check.
    if "`" in row and code_spans(row)[1]:
        visible = mask_code(row)
    labels: dict[str, re.Match[str]] = {}
    for match in _FIELD.finditer(visible):
        name = FIELD_LABELS[match[1].casefold()]
        labels.setdefault(name, match)
        if name == "notes":
            break
    fields, end = {}, len(row.rstrip())
    for name, match in reversed(labels.items()):
        end = max(end, match.end())
        if name in ("status", "needs") and (pipe := visible.find("|", match.end(), end)) >= 0:
            end = max(len(row[:pipe].rstrip()), match.end())  # the user's own fields follow
        start = len(row[: match.start()].rstrip())
        fields[name] = Field(start, (end - len(row[match.end() : end].lstrip()), end))
        end = start
    return dict(reversed(fields.items()))


def one_line(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UserError("that text is not valid UTF-8; check the terminal's encoding") from None
    return _CONTROLS.sub(" ", text).strip()


def escape(text: str, *, pipes: str = "") -> str:
    """Make a line of text inert: no HTML, no stray backtick and, as asked, no field or table cell."""
    pipe = {"": "", "fields": rf"|(?={_LABEL})\|", "all": r"|\|"}[pipes]
    active = re.compile(rf"(?<!\\)(?:(\\*)(`|<(?=[\w/!?]){pipe})|(\\+)([<|]))", re.I)

    def protect(match: re.Match[str]) -> str:
        slashes, char = match[1] or match[match.re.groups - 1] or "", match[0][-1]
        return slashes * 2 + "\\" + char

    return "".join(
        (part.replace("|", "\\|") if pipes == "all" else part) if n % 2 else active.sub(protect, part)
        for n, part in enumerate(split_code(text))
    )


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    return "".join(
        part if n % 2 else _ESCAPED.sub(lambda match: "\\" * (len(match[1]) // 2) + match[2], part)
        for n, part in enumerate(split_code(text))
    )
