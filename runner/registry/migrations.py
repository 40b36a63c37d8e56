"""Version 1 of a plan's record kept a table for each fact, by phase id. Those ids become the identities."""

from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from progressfile.parsers.plan.model import Status
from progressfile.runner.core.endings import Kind
from progressfile.runner.core.record import (
    ADOPTED,
    Attempt,
    ChangeInfo,
    Conversation,
    Fate,
    Headway,
    PhaseState,
    Record,
    Report,
    Seen,
    Stage,
)


class _AttemptV1(Struct):
    phase: str = ""
    reports: str = ""
    pid: int = 0
    started: float | None = None
    taken: int = 0


class RecordV1(Struct):
    directory: str = ""
    claims: dict[str, str] = field(default_factory=dict)
    places: dict[str, int] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    attempts: dict[str, int] = field(default_factory=dict)
    setbacks: dict[str, str] = field(default_factory=dict)
    states: dict[str, Status] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    checked: tuple[str, ...] = ()
    failures: int = 0
    ended_in_window: bool = False
    wake_reset: str = ""
    waiting: str = ""
    check_seconds: float = 0
    idle_state: str = ""
    idle_stops: int = 0
    run_pid: int = 0
    attempt: _AttemptV1 = field(default_factory=_AttemptV1)
    before: dict[str, Status] = field(default_factory=dict)  # each status as the last attempt began
    deleted: tuple[str, ...] = ()
    most_ended: int = 0
    fallen_back: int = 0
    fruitless: int = 0
    reported: dict[str, Status] = field(default_factory=dict)
    conversation: dict[str, str] = field(default_factory=dict)
    retry_at: str = ""
    trouble_seconds: float = 0
    commits: bool = False
    attempted: bool = False
    own_changes: tuple[str, ...] = ()
    uncommitted: tuple[str, ...] = ()

    def identity(self, phase_id: str) -> str:
        # An approval is stored under the id that the phase had first.
        return self.renamed.get(phase_id, phase_id)


_UNCHANGED = (
    *("directory", "failures", "ended_in_window", "wake_reset", "waiting", "check_seconds"),
    *("idle_state", "idle_stops", "run_pid"),
)


def record_from_v1(old: RecordV1, reading: str) -> Record:
    """The phases stay `unplaced` until the plan is next read, since version 1 kept no titles."""
    unchanged: dict[str, Any] = {name: getattr(old, name) for name in _UNCHANGED}
    record = Record(**unchanged)
    record.headway = Headway(old.most_ended, old.fallen_back, old.fruitless)

    tables = (old.before, old.claims, old.attempts, old.setbacks, old.states, old.notes, old.checked, old.uncommitted)
    phase_ids = [phase_id for table in tables for phase_id in table]
    phase_ids += filter(None, (old.conversation.get("phase"), old.attempt.phase))
    for phase_id in dict.fromkeys(phase_ids):
        identity = old.identity(phase_id)
        status = _status(old, phase_id)
        # A status in `states` is one that the file has no place for.
        mark = Status.PENDING if phase_id in old.states else status
        record.unplaced[identity] = Seen(phase_id, "", mark=mark)
        record.phases[identity] = _phase_state(old, phase_id, status)

    if working_on := _phase_of_attempt(old):
        identity = old.identity(working_on)
        record.phases[identity] = replace(record.phases[identity], attempt=_attempt(old, working_on, reading))
    # The uncommitted files become the change of the phase in progress, or else of the last that has ended.
    if old.own_changes and (heirs := [*old.claims, *reversed(old.uncommitted)]):
        identity = old.identity(heirs[0])
        record.own_changes = old.own_changes
        record.phases[identity] = replace(record.phases[identity], changes=(ChangeInfo(ADOPTED, Fate.OPEN),))
    for phase_id in old.deleted:
        record.gone[phase_id] = Seen(phase_id, "")
        record.phases[phase_id] = PhaseState(lost=True)
    return record


def _status(old: RecordV1, phase_id: str) -> Status | None:
    if phase_id in old.states:
        return old.states[phase_id]
    if phase_id in old.claims:
        return Status.IN_PROGRESS
    return old.before.get(phase_id)


def _phase_state(old: RecordV1, phase_id: str, status: Status | None) -> PhaseState:
    conversation = None
    if old.conversation.get("phase") == phase_id:
        conversation = Conversation(old.conversation.get("agent", ""), old.conversation.get("id", ""))
    is_chats_claim = phase_id in old.claims and not old.run_pid
    return PhaseState(
        status=status or Status.PENDING,
        worker=old.claims.get(phase_id, ""),
        given_as=phase_id if is_chats_claim else "",
        failed_attempts=old.attempts.get(phase_id, 0),
        setback=old.setbacks.get(phase_id, ""),
        notes=old.notes.get(phase_id, ""),
        checked=phase_id in old.checked,
        conversation=conversation,
    )


def _phase_of_attempt(old: RecordV1) -> str:
    if old.attempt.phase:
        return old.attempt.phase
    # With only `before` left, the agent had ended and its work was still to be checked.
    claimed = [phase_id for phase_id in (*old.reported, *old.claims) if phase_id in old.before]
    return claimed[0] if claimed else ""


def _attempt(old: RecordV1, phase_id: str, reading: str) -> Attempt:
    # Its id is empty, because version 1 marked the processes with the plan's name alone.
    attempt = Attempt("", Stage.WORKING, client=old.conversation.get("agent", "unknown"), reading=reading)
    if old.attempt.phase:
        return replace(attempt, inbox=old.attempt.reports, pid=old.attempt.pid, started=old.attempt.started or 0)
    reports = (Report(say=old.reported[phase_id]),) if phase_id in old.reported else ()
    return replace(attempt, stage=Stage.ENDED, ending=Kind.CRASHED, reports=reports)
