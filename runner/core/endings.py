"""The ways in which an agent can end."""

from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    ENDED = "ended"  # the turn is over; reports and checks say what came of it
    TIMEOUT = "timeout"
    LIMIT = "limit"
    OVERAGE = "overage"
    TROUBLE = "trouble"  # overload or network
    BLOCKED = "blocked"  # only a person can help
    GONE = "gone"  # the conversation to resume
    INTERRUPTED = "interrupted"


class Outcome(NamedTuple):
    kind: Kind
    detail: str = ""
