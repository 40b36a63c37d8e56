"""The transitions of a phase."""

from enum import StrEnum

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Phase, Status

PENDING, IN_PROGRESS, DONE, FAILED = Status


class Event(StrEnum):
    START = "next"
    FINISH = "done"
    FAIL = "fail"
    RETRY = "retry"


# Repeating a transition is in the table too, since wake-ups do arrive twice.
MOVES = {
    (PENDING, Event.START): IN_PROGRESS,
    (IN_PROGRESS, Event.START): IN_PROGRESS,
    **{(status, Event.FINISH): DONE for status in Status},
    **{(status, Event.FAIL): FAILED for status in (PENDING, IN_PROGRESS, FAILED)},
    **{(status, Event.RETRY): PENDING for status in Status},
}


def move(phase: Phase, event: Event) -> Status:
    if (phase.status, event) not in MOVES:
        message = f"phase {phase.id} is {phase.status}; reopen it first with `progress retry {phase.id}`"
        raise UserError(message, line=phase.line)
    return MOVES[phase.status, event]
