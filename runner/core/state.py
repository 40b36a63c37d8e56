"""A plan's record: what decisions need and the plan itself has no place for."""

from dataclasses import dataclass, field
from typing import Any

from progressfile.parsers.plan.model import Phase, Status


@dataclass
class Record:
    directory: str = ""  # the one that registered the plan last
    # By phase id:
    claims: dict[str, str] = field(default_factory=dict)
    places: dict[str, int] = field(default_factory=dict)  # of a claimed phase, among the phases
    renamed: dict[str, str] = field(default_factory=dict)  # the id that a claimed phase had before
    attempts: dict[str, int] = field(default_factory=dict)
    setbacks: dict[str, str] = field(default_factory=dict)  # why the last attempt did not count
    states: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    checked: list[str] = field(default_factory=list)  # the phases that have passed their checks
    failures: int = 0  # phases that failed in a row
    ended_in_window: bool = False
    wake_reset: str = ""  # the reset that the next wake-up is for
    waiting: str = ""  # the wait that the journal already has
    check_seconds: float = 0
    # Kept by the Stop hook:
    idle_state: str = ""
    idle_stops: int = 0  # since that state last changed
    # Kept by `run`:
    run_pid: int = 0
    attempt: dict[str, Any] = field(default_factory=dict)  # the agent that may be working now
    before: dict[str, str] = field(default_factory=dict)  # each status as it began, until the books are kept
    deleted: list[str] = field(default_factory=list)  # open phases with a check that were gone after an attempt
    most_ended: int = 0  # the most phases that have been done or failed at once
    fallen_back: int = 0  # how far below that the plan has been since
    fruitless: int = 0  # attempts since
    reported: dict[str, str] = field(default_factory=dict)  # what it said of its phase, not yet checked
    conversation: dict[str, str] = field(default_factory=dict)
    retry_at: str = ""
    trouble_seconds: float = 0  # spent backing off since the agent last got through
    commits: bool = False  # the last run had --commit
    attempted: bool = False  # since `own_changes` was last brought up to date
    own_changes: list[str] = field(default_factory=list)  # the files that its agents have left uncommitted
    uncommitted: list[str] = field(default_factory=list)  # phases that ended since the last commit

    def is_unchecked_tick(self, phase: Phase) -> bool:
        """Whether it became done while a run's agent worked, and the books have not been kept since."""
        return bool(self.before) and phase.done and self.before.get(phase.id) != Status.DONE
