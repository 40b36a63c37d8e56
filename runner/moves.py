"""What can happen to a phase, and the books that go with it."""

from collections.abc import Sequence
from typing import Any

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.fields import one_line
from progressfile.parsers.plan.ids import lookup
from progressfile.parsers.plan.model import Phase, Status
from progressfile.parsers.plan.problems import is_placeholder, leaves
from progressfile.runner import meddling
from progressfile.runner.core.checks import Unapproved, checks_for
from progressfile.runner.core.decide import own_phase
from progressfile.runner.core.entry import set_status, stopped_by_itself
from progressfile.runner.core.instants import instant
from progressfile.runner.core.text import brief, count
from progressfile.runner.core.transitions import Event, move
from progressfile.runner.job import Job
from progressfile.runner.system.check_runner import Verdict

ATTEMPTS = 3


def chosen(job: Job, typed: str | None) -> Phase:
    """The phase with this id, or else the caller's own."""
    follow_renames(job)
    if typed is not None:
        phase = job.find(typed)
    elif found := own_phase(job.plan, job.record, job.caller.worker) or _ticked_claim(job):
        phase = found
    else:
        raise UserError("you have no phase in progress; name one by its id (`progress show` lists them)")
    if open_members := [leaf for leaf in leaves(phase) if leaf is not phase and not leaf.done]:
        ids = ", ".join(leaf.id for leaf in open_members[:8])
        raise UserError(f"{phase.id} is a group; name one of its open phases: {ids}", line=phase.line)
    return phase


def _ticked_claim(job: Job) -> Phase | None:
    own = (key for key, worker in job.record.claims.items() if worker == job.caller.worker)
    return next((job.plan.by_id[key] for key in own if key in job.plan.by_id), None)


def start(job: Job, phase: Phase) -> None:
    if phase.status is not Status.IN_PROGRESS:
        job.set_status(phase, move(phase, Event.START))
        job.log("started", phase)
    job.record.claims[phase.id] = job.caller.worker
    job.record.places[phase.id] = job.plan.phases.index(phase)


def note(job: Job, phase: Phase, text: str | None) -> None:
    text = one_line(text or "")
    if text and phase.notes != text and not phase.notes.endswith(f"; {text}"):
        job.add_note(phase, text)
        job.log("note", phase, text=text[:500])


def _unsettled(job: Job, phase: Phase) -> bool:
    """Whether what the plan says of this phase may be the agent's own doing."""
    return phase.id in job.record.claims or job.record.is_unchecked_tick(phase)


def finish(job: Job, phase: Phase, attempts: int | None = ATTEMPTS) -> Verdict | None:
    """Every completion comes through here. Returns the check that refused it, if one did.

    `attempts` is how many refusals make the phase fail; with None, this one is not counted.
    """
    if is_placeholder(phase) and not phase.done:
        raise UserError(f"phase {phase.id} is still a placeholder; fill it with `progress add`", line=phase.line)
    checked = phase.id in job.record.checked or not checks_for(phase, job.plan, job.approval)
    if phase.done and checked and not _unsettled(job, phase):
        job.set_status(phase, Status.DONE)  # steps and copies may lag behind a tick made by hand
        return None
    verdict = job.failed_check(phase)
    if not verdict:
        job.record.checked += [] if checked else [phase.id]
        _end(job, phase, move(phase, Event.FINISH))
        return None
    job.log("check_failed", phase, text=str(verdict))
    if phase.status is not Status.FAILED:
        _reopen(job, phase)
        if verdict.could_not_start:
            job.pause("check", f"the check cannot start: {brief(str(verdict), 300)}")
        else:
            setback(job, phase, f"the check {verdict}", attempts)
    return verdict


def _reopen(job: Job, phase: Phase) -> None:
    """Take back a "done" that has not been earned."""
    record = job.record
    if phase.done and phase.id not in record.claims and record.before:  # ticked in passing
        job.set_status(phase, Status.FAILED if record.before.get(phase.id) == Status.FAILED else Status.PENDING)
    else:
        job.set_status(phase, Status.IN_PROGRESS)
        record.claims.setdefault(phase.id, job.caller.worker)


def setback(job: Job, phase: Phase, reason: str, attempts: int | None) -> None:
    """An attempt did not finish the phase."""
    record = job.record
    record.setbacks[phase.id] = reason
    if attempts is None or phase.status is not Status.IN_PROGRESS:
        return
    record.attempts[phase.id] = tries = record.attempts.get(phase.id, 0) + 1
    if tries >= attempts:
        # Without the output that follows the first line: it may hold secrets, and plans get committed.
        cause = brief(reason.partition(":\n")[0], 200)
        note(job, phase, f"failed after {count(tries, 'attempt')}: {cause}")
        fail(job, phase)


def fail(job: Job, phase: Phase) -> None:
    if phase.status is not Status.FAILED or _unsettled(job, phase):
        # A tick that we have not checked yet does not stand in the way.
        _end(job, phase, Status.FAILED if _unsettled(job, phase) else move(phase, Event.FAIL))


def _end(job: Job, phase: Phase, status: Status) -> None:
    record = job.record
    job.set_status(phase, status)
    job.log(status.value, phase, text=phase.notes[-500:] if status is Status.FAILED else "")
    record.failures = record.failures + 1 if status is Status.FAILED else 0
    # Between a reset and its wake-up, the phase that ends is still the old window's.
    reset, wake = instant(record.wake_reset), instant(job.entry.get("next_wake_at"))
    record.ended_in_window = not (reset and wake and reset <= job.now < wake)
    if job.caller.margin is not None and record.commits:
        record.uncommitted.append(phase.id)
    _forget(job, phase)


def _forget(job: Job, phase: Phase) -> None:
    record = job.record
    for table in (record.claims, record.places, record.attempts, record.setbacks, record.reported):
        table.pop(phase.id, None)
    if record.before:
        record.before[phase.id] = phase.status.value
    if record.conversation.get("phase") == phase.id:
        record.conversation = {}


def settle(job: Job, attempts: int | None = ATTEMPTS) -> None:
    """Keep the books for phases that an agent has ended by hand, or has only reported as ended."""
    record, plan = job.record, job.plan
    meddling.notice_deleted(job)
    follow_renames(job)
    suspects = [plan.by_id[key] for key in record.claims if key in plan.by_id]
    if record.before:
        meddling.notice_reopened(job)
        suspects += [p for p in plan.phases if record.is_unchecked_tick(p) and p.id not in record.claims]
    for phase in suspects:
        claimed, reported = phase.id in record.claims, record.reported.pop(phase.id, None)
        if claimed and Status.FAILED in (reported, phase.status) and reported != Status.DONE:
            fail(job, phase)
        elif phase.done or reported == Status.DONE:
            try:
                finish(job, phase, None if job.verdicts is None else attempts)
            except Unapproved:
                _reopen(job, phase)  # the decision will say what is needed
        elif claimed and phase.status is Status.PENDING:
            del record.claims[phase.id]
    record.before, record.reported = {}, {}
    if job.needs_second_look():
        job.refresh()
    meddling.refuse_false_end(job)


def follow_renames(job: Job) -> None:
    """A claimed phase gets a new id when its title is edited. One that is gone loses its claim."""
    record = job.record
    # A caller that reads the plan in another way has other ids, and cannot tell.
    own_reading = not (job.target.section or job.target.by)
    for key in [key for key in record.claims if key not in job.plan.by_id]:
        if phase := _successor(job, key):
            tables: tuple[dict[str, Any], ...] = (record.claims, record.places, record.attempts, record.reported)
            for table in (table for table in (*tables, record.notes) if key in table):
                table[phase.id] = table.pop(key)
            record.renamed[phase.id] = record.renamed.pop(key, key)
        elif own_reading:
            del record.claims[key]
            job.log("lost", phase=key)


def _successor(job: Job, key: str) -> Phase | None:
    """By its old id, else by its in_progress marker, else as the ticked line that stands where it stood."""
    record, phases = job.record, job.plan.phases
    place = record.places.get(key, len(phases))
    marked = [phase for phase in phases if any(marker.status is Status.IN_PROGRESS for marker in phase.markers)]
    for found in (lookup(job.plan, key), marked, [phase for phase in phases[place : place + 1] if phase.done]):
        if len(unheld := [phase for phase in found if phase.id not in record.claims]) == 1:
            return unheld[0]
    return None


def retry(job: Job, typed: str | None) -> list[Phase]:
    failed = [phase for phase in job.plan.phases if phase.status is Status.FAILED]
    phases = failed if typed is None else leaves(job.find(typed))
    for phase in phases:
        job.set_status(phase, move(phase, Event.RETRY))
        job.log("retried", phase)
        _forget(job, phase)
    job.record.checked = sorted(set(job.record.checked) - {phase.id for phase in phases})
    job.record.failures = 0
    job.refresh()
    revive(job)
    return phases


def add(job: Job, title: str, after: str | None = None, needs: Sequence[str] = ()) -> Phase:
    from progressfile.parsers.plan.additions import add_phase

    job.refresh()
    anchor = job.find(after) if after else None
    plan, phase = add_phase(job.document, one_line(title), anchor, [job.find(need) for need in needs])
    job.replace_plan(plan)
    job.log("added", phase)
    revive(job)
    return phase


def revive(job: Job, *, by_person: bool = False) -> None:
    """Make an entry that stopped by itself active again. A person's pause takes a person to end."""
    entry, record = job.entry, job.record
    if by_person or stopped_by_itself(entry):
        record.failures = record.most_ended = record.fallen_back = record.fruitless = 0
        deadline = instant(entry.get("until"))
        if deadline and (deadline <= job.now or entry.get("reason") == "deadline"):
            del entry["until"]
        if entry["status"] != "active":
            record.retry_at, record.trouble_seconds = "", 0
            job.log("resumed")
        set_status(entry, "active")
