"""Telling `code` from prose within a row."""

import re

_TICKS = re.compile(r"(?<![\\`])`+")


def code_spans(text: str) -> tuple[list[tuple[int, int]], bool]:
    """The code spans, and whether every backtick has its partner."""
    runs = [match.span() for match in _TICKS.finditer(text)]
    partner: dict[int, int] = {}
    latest: dict[int, int] = {}
    for index in reversed(range(len(runs))):
        length = runs[index][1] - runs[index][0]
        if length in latest:
            partner[index] = latest[length]
        latest[length] = index
    spans, paired, index = [], True, 0
    while index < len(runs):
        if index in partner:
            spans.append((runs[index][0], runs[partner[index]][1]))
            index = partner[index]
        else:
            paired = False
        index += 1
    return spans, paired


def split_code(text: str) -> list[str]:
    """Prose and code spans in turn, starting and ending with prose."""
    cuts = [0, *(edge for span in code_spans(text)[0] for edge in span), len(text)]
    return [text[start:end] for start, end in zip(cuts, cuts[1:], strict=False)]


def mask_code(text: str) -> str:
    return "".join("x" * len(part) if n % 2 else part for n, part in enumerate(split_code(text)))
