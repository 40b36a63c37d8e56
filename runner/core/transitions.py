"""The tables of the machine. docs/architecture.md is drawn from them."""

from enum import StrEnum
from typing import NamedTuple

from progressfile.parsers.plan.model import Status

PENDING, IN_PROGRESS, DONE, FAILED, SKIPPED = Status


class Move(StrEnum):
    START = "next"
    FINISH = "done"
    REFUSE = "refused"
    FAIL = "fail"
    ASK = "ask"
    RETRY = "retry"
    SKIP = "skip"


# A move that changes nothing is in the table too, because commands do get repeated.
MOVES = {
    (PENDING, Move.START): IN_PROGRESS,
    (IN_PROGRESS, Move.START): IN_PROGRESS,
    (PENDING, Move.FINISH): DONE,
    (IN_PROGRESS, Move.FINISH): DONE,
    (DONE, Move.FINISH): DONE,
    (FAILED, Move.FINISH): DONE,
    (PENDING, Move.REFUSE): IN_PROGRESS,
    (IN_PROGRESS, Move.REFUSE): IN_PROGRESS,
    (DONE, Move.REFUSE): IN_PROGRESS,
    (FAILED, Move.REFUSE): FAILED,
    (PENDING, Move.FAIL): FAILED,
    (IN_PROGRESS, Move.FAIL): FAILED,
    (FAILED, Move.FAIL): FAILED,
    (PENDING, Move.ASK): PENDING,
    (IN_PROGRESS, Move.ASK): PENDING,
    (PENDING, Move.RETRY): PENDING,
    (IN_PROGRESS, Move.RETRY): PENDING,
    (DONE, Move.RETRY): PENDING,
    (FAILED, Move.RETRY): PENDING,
    (SKIPPED, Move.RETRY): PENDING,
    (PENDING, Move.SKIP): SKIPPED,
    (IN_PROGRESS, Move.SKIP): SKIPPED,
    (FAILED, Move.SKIP): SKIPPED,
    (SKIPPED, Move.SKIP): SKIPPED,
}


class Situation(StrEnum):
    """What was going on when someone changed a phase's mark in the file."""

    FREE = "Nobody holds the phase"
    CLAIMED = "A worker holds the phase"
    OWN = "A run's agent works on the phase"
    APART = "A run's agent works on the phase in a worktree"
    OTHER = "A run's agent works on another phase"


class Reaction(StrEnum):
    OBEY = "obey"
    CHECK = "check it"
    REPORT = "take as its report"
    REOPEN = "make it pending"
    UNDO = "undo"
    LEAVE = "leave to the owner"


# By the new mark. None is a word that is no status, such as "on hold".
REACTIONS: dict[Situation, dict[Status | None, Reaction]] = {
    Situation.FREE: {
        PENDING: Reaction.OBEY,
        IN_PROGRESS: Reaction.OBEY,
        DONE: Reaction.OBEY,
        FAILED: Reaction.OBEY,
        SKIPPED: Reaction.OBEY,
        None: Reaction.LEAVE,
    },
    Situation.CLAIMED: {
        PENDING: Reaction.OBEY,
        IN_PROGRESS: Reaction.OBEY,
        DONE: Reaction.CHECK,
        FAILED: Reaction.OBEY,
        SKIPPED: Reaction.OBEY,
        None: Reaction.LEAVE,
    },
    Situation.OWN: {
        PENDING: Reaction.UNDO,
        IN_PROGRESS: Reaction.UNDO,
        DONE: Reaction.REPORT,
        FAILED: Reaction.REPORT,
        SKIPPED: Reaction.UNDO,
        None: Reaction.UNDO,
    },
    Situation.APART: {
        PENDING: Reaction.OBEY,
        IN_PROGRESS: Reaction.OBEY,
        DONE: Reaction.REPORT,  # the agent knows the plan's path, and no tick of its own may spare it the checks
        FAILED: Reaction.OBEY,
        SKIPPED: Reaction.OBEY,
        None: Reaction.LEAVE,
    },
    Situation.OTHER: {
        PENDING: Reaction.REOPEN,
        IN_PROGRESS: Reaction.REOPEN,
        DONE: Reaction.UNDO,
        FAILED: Reaction.UNDO,
        SKIPPED: Reaction.UNDO,
        None: Reaction.UNDO,
    },
}


class PauseReason(StrEnum):
    OWNER = ""
    FAILED = "failed"
    QUESTION = "question"
    DEADLINE = "deadline"
    PROBLEM = "problem"
    LOST = "lost"
    ADDED = "added"
    CIRCLES = "circles"
    GIT = "git"
    CHECK = "check"
    AGENT = "agent"
    DENIED = "denied"
    TROUBLE = "trouble"
    ERROR = "error"
    DYING = "dying"


class PauseRule(NamedTuple):
    message: str  # `{}` stands for the particulars
    notifies: bool = True
    needs_resume: bool = False  # new work, as from `add`, `retry` or `answer`, does not lift it


PAUSES = {
    PauseReason.OWNER: PauseRule("", notifies=False, needs_resume=True),
    PauseReason.FAILED: PauseRule(""),
    PauseReason.QUESTION: PauseRule(""),
    PauseReason.DEADLINE: PauseRule("", needs_resume=True),
    PauseReason.PROBLEM: PauseRule("{}"),
    PauseReason.LOST: PauseRule(
        "{} went missing from the plan while an agent worked, unfinished; put it back, or go on to accept that",
        needs_resume=True,
    ),
    PauseReason.ADDED: PauseRule(
        "agents have added more phases than they may; read {}, and go on to have them done",
        needs_resume=True,
    ),
    PauseReason.CIRCLES: PauseRule("{} attempts in a row have brought the plan no further; see `progress log`"),
    PauseReason.GIT: PauseRule("{}", needs_resume=True),
    PauseReason.CHECK: PauseRule("{}"),
    PauseReason.AGENT: PauseRule("{}"),
    PauseReason.DENIED: PauseRule("the agent was denied a command; permit it with `progress run --allow CMD`"),
    PauseReason.TROUBLE: PauseRule("{}"),
    PauseReason.ERROR: PauseRule("{}"),
    PauseReason.DYING: PauseRule("the run died {}"),
}


def pause_rule(reason: str | None) -> PauseRule:
    """The rule for the `reason` of an entry, which another program may have written."""
    if (reason or "") in PAUSES:
        return PAUSES[PauseReason(reason or "")]
    return PAUSES[PauseReason.ERROR]
