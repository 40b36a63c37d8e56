"""Preparing text for a terminal, where control characters in it must have no effect."""

import re

from progressfile.parsers.plan.fields import one_line

# Control characters other than tab and newline, and those that change the direction of text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def printable(text: str) -> str:
    text = _COLOURS.sub("", text)
    text = text.replace("\r\n", "\n")
    return _CONTROLS.sub("\ufffd", text)


def plain_line(text: str) -> str:
    """For a note, which goes into the plan and into commits."""
    return one_line(_COLOURS.sub("", text))


def brief(text: str, limit: int) -> str:
    """One printable line of at most `limit` characters."""
    start = text[: 4 * limit]  # the text may be huge; the margin is for the spaces and colours that get dropped
    words = printable(start.replace("\r", " ")).split()
    line = " ".join(words)
    if len(line) <= limit:
        return line
    return line[: limit - 1] + "…"


def with_quote(ours: str, quote: str) -> str:
    """An agent's or a check's words may hold secrets, so they get a line of their own."""
    if not quote:
        return ours
    return f"{ours}\n({quote})"


def without_quote(text: str) -> str:
    """What may leave the machine."""
    return text.partition("\n")[0]


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"{number} {noun}"
    return f"{number} {noun}s"


def diff(name: str, before: str, after: str) -> str:
    from difflib import unified_diff  # every command loads this module, and few show a diff

    lines = unified_diff(_lines(before), _lines(after), name, name, lineterm="", n=1)
    return "\n".join(lines)


def _lines(text: str) -> list[str]:
    if not text:
        return []
    # `str.splitlines` would also split at form feeds and other characters that do not end a markdown line.
    return re.split(r"\r\n|\r|\n", text)
