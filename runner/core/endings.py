"""The ways in which an agent can end, and what each counts as. docs/run.md is drawn from this table."""

from collections.abc import Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple

from progressfile.runner.core.quota import Limit

MINUTE = 60
HOUR = 3600
MOST_CUT_SHORT = 50  # endings of one phase in a row that cost no attempt, of whatever kinds


class Kind(StrEnum):
    ENDED = "ended"  # reports and checks say what came of the turn
    TIMEOUT = "timeout"
    ERROR = "error"
    LIMIT = "limit"
    OVERAGE = "overage"
    OUTAGE = "trouble"  # overload or network; stored journals have this word for it
    EARLY_ERROR = "early_error"
    SILENT = "silent"
    LOGIN_REFUSED = "login_refused"
    BLOCKED = "blocked"
    UNKNOWN_MODEL = "unknown_model"
    DISK_FULL = "disk_full"
    GONE = "gone"
    INTERRUPTED = "interrupted"
    CRASHED = "crashed"


class Counts(StrEnum):
    ATTEMPT = "an attempt"
    WAIT = "a wait for the reset"  # or trouble, while no reset is known
    TROUBLE = "trouble"
    PASS_OVER = "the next agent's turn, or a pause"
    PAUSE = "a pause"
    NOTHING = "nothing"


class Rule(NamedTuple):
    words: str  # follow "the agent"
    counts: Counts
    patience_seconds: float = 0  # of backing off, before the agent is passed over
    resumes: bool = True  # the next attempt goes on with the same conversation


ENDINGS = {
    Kind.ENDED: Rule("ended its turn", Counts.ATTEMPT, resumes=False),
    Kind.TIMEOUT: Rule("timed out", Counts.ATTEMPT, resumes=False),
    Kind.ERROR: Rule("did work, and then ended in an error", Counts.ATTEMPT, resumes=False),
    Kind.LIMIT: Rule("met a usage limit", Counts.WAIT, 6 * HOUR),
    Kind.OVERAGE: Rule("was ended, since it would cost money", Counts.WAIT, 6 * HOUR),
    Kind.OUTAGE: Rule("could not get through", Counts.TROUBLE, 6 * HOUR),
    # It may be the conversation that is broken.
    Kind.EARLY_ERROR: Rule("ended in an error before any work", Counts.TROUBLE, 30 * MINUTE, resumes=False),
    Kind.SILENT: Rule("never got going", Counts.TROUBLE, 30 * MINUTE),
    Kind.LOGIN_REFUSED: Rule("was refused a login that had worked", Counts.TROUBLE, 3 * MINUTE),
    Kind.BLOCKED: Rule("cannot go on without you", Counts.PASS_OVER),
    Kind.UNKNOWN_MODEL: Rule("does not have the model", Counts.PASS_OVER),
    Kind.DISK_FULL: Rule("found the disk full", Counts.PAUSE),
    Kind.GONE: Rule("lost its conversation", Counts.NOTHING, resumes=False),
    Kind.INTERRUPTED: Rule("was interrupted", Counts.NOTHING),
    Kind.CRASHED: Rule("lost its run", Counts.NOTHING),
}


class Outcome(NamedTuple):
    kind: Kind
    said: str = ""  # the agent's or the client's own words, which may hold secrets
    fix: str = ""  # our words for the owner, if only they can help


class AgentResult(NamedTuple):
    """All that the core learns from one agent's process."""

    outcome: Outcome
    conversation: str = ""
    limits: Mapping[str, Limit] = MappingProxyType({})  # by type
    account: str = ""  # whose limit it met, if its words say so
    model: str = ""  # the one that it began with, if it says
    fell_back_to: str = ""  # another model
    tokens: int = 0
    worked: bool | None = None  # whether a request got through; None if we cannot tell
    edited: bool = False
    denied: tuple[str, ...] = ()
    allowing_would_help: bool = False  # one of the denials is of a kind that --allow lifts


class AccountFacts(NamedTuple):
    """What can be known of a client's account without a request."""

    limits: Mapping[str, Limit] = MappingProxyType({})  # by type
    billed: str = ""  # what would be billed in place of the subscription


def billing_fix(billed: str) -> str:
    return f"{billed} would be billed in place of your subscription; take it away, or give --allow-api-key"


def classify(result: AgentResult, *, reported: bool, login_has_worked: bool) -> Kind:
    """An adapter knows only how its process has ended. What that counts as depends on what came before."""
    kind = result.outcome.kind
    did_work = result.worked or result.edited or reported
    if kind is Kind.ERROR and not did_work:
        return Kind.EARLY_ERROR
    if kind is Kind.TIMEOUT and not did_work and result.worked is not None:
        return Kind.SILENT
    if kind is Kind.LOGIN_REFUSED and not login_has_worked:
        return Kind.BLOCKED
    return kind


def costs_an_attempt(kind: Kind | None) -> bool:
    return kind is not None and ENDINGS[kind].counts is Counts.ATTEMPT
