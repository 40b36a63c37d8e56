"""The ways in which an agent can end."""

from collections.abc import Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple

from progressfile.runner.core.quota import Limit


class Kind(StrEnum):
    ENDED = "ended"  # the turn is over; reports and checks say what came of it
    TIMEOUT = "timeout"
    LIMIT = "limit"
    OVERAGE = "overage"
    TROUBLE = "trouble"  # overload or network
    BLOCKED = "blocked"  # only a person can help
    GONE = "gone"  # the conversation to resume
    INTERRUPTED = "interrupted"
    CRASHED = "crashed"  # the run died while its agent worked


# A limit, an outage or a crash is not the agent's fault, so it does not cost an attempt.
COSTS_AN_ATTEMPT = (Kind.ENDED, Kind.TIMEOUT)
ENDS_THE_CONVERSATION = (Kind.ENDED, Kind.TIMEOUT, Kind.GONE)


class Outcome(NamedTuple):
    kind: Kind
    detail: str = ""


class AgentResult(NamedTuple):
    """All that the core learns from one agent's process."""

    outcome: Outcome
    conversation: str = ""
    limits: Mapping[str, Limit] = MappingProxyType({})  # by type
    account: str = ""  # whose limit it met, if its words say so
    tokens: int = 0
    worked: bool = False  # a request got through
    edited: bool = False
    denied: tuple[str, ...] = ()
