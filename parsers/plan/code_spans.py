"""Telling `code` from prose within a row."""

import re

from progressfile.parsers.plan.model import Span

# A run of backticks that is not escaped.
_BACKTICKS = re.compile(r"(?<![\\`])`+")


def code_spans(text: str) -> tuple[list[Span], bool]:
    """The code spans, and whether every backtick has its partner."""
    runs = [match.span() for match in _BACKTICKS.finditer(text)]
    partners = _partners(runs)
    spans = []
    all_paired = True
    index = 0
    while index < len(runs):
        if index in partners:
            start, _ = runs[index]
            index = partners[index]
            _, end = runs[index]
            spans.append((start, end))
        else:
            all_paired = False
        index += 1
    return spans, all_paired


def _partners(runs: list[Span]) -> dict[int, int]:
    """For each run of backticks, the next one of the same length. Both are indexes into `runs`."""
    partners = {}
    last_of_length: dict[int, int] = {}
    for index, (start, end) in enumerate(runs):
        length = end - start
        if length in last_of_length:
            partners[last_of_length[length]] = index
        last_of_length[length] = index
    return partners


def split_code(text: str) -> list[str]:
    """Prose and code spans in turn, starting and ending with prose."""
    spans, _ = code_spans(text)
    parts = []
    at = 0
    for start, end in spans:
        parts.append(text[at:start])
        parts.append(text[start:end])
        at = end
    parts.append(text[at:])
    return parts


def mask_code(text: str) -> str:
    """The text with each code span overwritten by as many `x`, so that a search skips it."""
    parts = split_code(text)
    parts[1::2] = ["x" * len(code) for code in parts[1::2]]
    return "".join(parts)
