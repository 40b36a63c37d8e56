"""Keeping users' text as text on a terminal."""

import re

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", _COLOURS.sub("", text).replace("\r\n", "\n"))


def brief(text: str, limit: int) -> str:
    """One printable line of at most `limit` characters."""
    text = " ".join(printable(text[: 4 * limit].replace("\r", " ")).split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def diff(name: str, before: str, after: str) -> str:
    from difflib import unified_diff

    old, new = (re.split(r"\r\n|\r|\n", text) if text else [] for text in (before, after))
    return "\n".join(unified_diff(old, new, name, name, lineterm="", n=1))
