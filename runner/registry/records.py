"""A plan's record: what decisions need and the plan itself has no place for."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from progressfile.runner.registry.paths import plan_folder
from progressfile.runner.registry.stored import SCHEMA_VERSION, damaged, encode, read_state

if TYPE_CHECKING:
    from progressfile.runner.registry.writing import Batch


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
    watching: bool = False  # an agent has worked since the books were last kept
    done_before: list[str] = field(default_factory=list)  # the phases that were done when it began
    reported: dict[str, str] = field(default_factory=dict)  # what it said of its phase, not yet checked
    conversation: dict[str, str] = field(default_factory=dict)
    retry_at: str = ""
    trouble_seconds: float = 0  # spent backing off since the agent last got through
    commits: bool = False  # the last run had --commit
    attempted: bool = False  # since `own_changes` was last brought up to date
    own_changes: list[str] = field(default_factory=list)  # the files that its agents have left uncommitted
    uncommitted: list[str] = field(default_factory=list)  # phases that ended since the last commit


def record_path(plan: Path) -> Path:
    return plan_folder(plan) / "record.json"


def load_record(plan: Path) -> Record:
    path, record = record_path(plan), Record()
    for key, value in (read_state(path) or {}).items():
        blank = getattr(record, key, value)
        if not isinstance(value, type(blank)) and not (isinstance(value, float) and blank == 0):
            raise damaged(path, f'"{key}" is of the wrong type')
        setattr(record, key, value)
    return record


def save_record(batch: Batch, plan: Path, record: Record) -> None:
    kept = {key: value for key, value in vars(record).items() if value}
    batch.put(record_path(plan), encode({"schema_version": SCHEMA_VERSION, **kept}))
