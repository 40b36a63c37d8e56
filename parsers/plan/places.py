"""What a heading's words say about the text below it."""

import re
from enum import Enum, auto
from functools import cache

from progressfile.parsers.plan import vocabulary


class Place(Enum):
    STEPS = auto()  # "Implementation steps"
    CHANGES = auto()  # "Proposed changes": steps, if no section says so more clearly
    BESIDE = auto()  # "Verification", "Risks", "Log": nothing here is a step
    UNKNOWN = auto()


_REMARK = re.compile(r"[(（][^()（）]*[)）]|[*_`]")


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """These are long, and most plans need none of them."""
    return re.compile(pattern, re.I)


def _has(pattern: str, title: str) -> bool:
    words = _REMARK.sub("", title[:200])
    return bool(_compiled(pattern).search(re.sub(r"^\W+|\W+$", "", words)))


def place_of(title: str) -> Place:
    if _has(vocabulary.STEP_HEADINGS, title):
        return Place.STEPS
    if _has(vocabulary.SIDE_HEADINGS, title):
        return Place.BESIDE
    if _has(vocabulary.CHANGE_HEADINGS, title):
        return Place.CHANGES
    return Place.UNKNOWN


def is_background(title: str) -> bool:
    """Whether the whole title is such as "Overview". Among numbered steps, "Testing" is one of them."""
    return _has(vocabulary.BACKGROUND_HEADINGS, title)


def is_log_title(title: str) -> bool:
    return _has(vocabulary.LOG_TITLES, title)


def may_hold_steps(title: str) -> bool:
    return _has(vocabulary.MAYBE_STEP_HEADINGS, title)
