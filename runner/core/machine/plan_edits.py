"""What we make of edits to the plan. While an agent works, the plan may gain work but not lose it."""

from collections.abc import Iterator

from progressfile.parsers.plan.model import CLOSED, ENDED, Status
from progressfile.runner.core.checks import Approvals
from progressfile.runner.core.events import Author, PlanRead
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.machine.first_look import place_known_phases
from progressfile.runner.core.reconcile import Comparison, Edit, Happened, look_at, reconcile
from progressfile.runner.core.record import PhaseState, Record, Seen, Stage
from progressfile.runner.core.state import Identified, State
from progressfile.runner.core.transitions import REACTIONS, Move, Reaction, Situation


def on_plan_read(draft: Draft, event: PlanRead) -> None:
    state = draft.state
    if event.author is Author.US:
        state.unwritten = {}
        state.wake_lines = ()
    now = look_at(event.plan)
    guarded_readings = _guarded_readings(state, event.author)
    if state.settings.reading not in state.record.readings:
        place_known_phases(draft, now, agent_works=bool(guarded_readings))
    comparison = _compare(state, now)
    # A run keeps the checks that it was started with, whatever becomes of its plan.
    is_under_run = state.caller.run_is_alive or bool(guarded_readings)
    if comparison.is_new_plan and event.author is Author.UNKNOWN and not is_under_run:
        forget_plan(draft)
        comparison = _compare(state, now)

    # Only what the agent's own reading has is guarded. Another reading has other phases.
    guarded_phases: set[str] = set()
    for reading in guarded_readings:
        guarded_phases.update(state.record.readings.get(reading, ()))
    if state.settings.reading in guarded_readings:
        guarded_phases.update(comparison.seen)

    _remember(state, event, comparison)
    for edit in comparison.edits:
        _on_edit(draft, edit, event.author, guarded=edit.identity in guarded_phases)


def _guarded_readings(state: State, author: Author) -> set[str]:
    """The readings of the agents that may have made the edits."""
    if author in (Author.OWNER, Author.US):
        return set()
    if author is Author.AGENT:
        return {state.settings.reading}
    attempts = state.record.attempts().values()
    return {attempt.reading for attempt in attempts if attempt.may_edit_plan and attempt.reading}


def _compare(state: State, now: list[Seen]) -> Comparison:
    record = state.record
    before = record.readings.get(state.settings.reading, {})
    absent = dict(record.gone)
    for reading in record.readings.values():
        if reading is not before:
            absent |= {identity: seen for identity, seen in reading.items() if identity not in before}
    return reconcile(before, now, absent, _fresh_identities(record))


def _fresh_identities(record: Record) -> Iterator[str]:
    while True:
        record.identities_made += 1
        yield f"#{record.identities_made}"


def _remember(state: State, event: PlanRead, comparison: Comparison) -> None:
    record = state.record
    record.readings = record.readings | {state.settings.reading: comparison.seen}
    record.gone = {identity: seen for identity, seen in record.gone.items() if identity not in comparison.seen}
    for edit in comparison.edits:
        if edit.what is Happened.DELETED and edit.before:
            record.gone[edit.identity] = edit.before
    phases = event.plan.by_id.values()
    identities = dict(zip(phases, comparison.seen, strict=True))
    state.identified = Identified(event.plan, identities, dict(zip(comparison.seen, phases, strict=True)))


def forget_plan(draft: Draft) -> None:
    """A new plan at an old path inherits nothing."""
    state = draft.state
    old = state.record
    approvals = [state.approvals.in_force, *state.approvals.elsewhere.values()]
    handed_out = {
        identity: (phase.given_as, state.seen_as(identity)[1])
        for identity, phase in old.phases.items()
        if phase.given_as
    }
    if old.readings:
        draft.log("replaced", had_checks=any(approval.every or approval.commands for approval in approvals))
    # A higher number ends the old approvals without a write to their file, which a sandbox may forbid.
    highest = max(old.plan_number, *(approval.plan_number for approval in approvals))
    state.approvals = Approvals()
    state.record = Record(
        plan_number=highest + 1,
        directory=old.directory,
        identities_made=old.identities_made,
        attempts_made=old.attempts_made,
        run_pid=old.run_pid,
    )
    # A worker may still end its old phase by an id that now is a new one's, and has to be refused.
    for identity, (phase_id, title) in handed_out.items():
        state.record.phases[identity] = PhaseState(worker=old.phases[identity].worker, given_as=phase_id)
        state.record.gone[identity] = Seen("", title)


def _on_edit(draft: Draft, edit: Edit, author: Author, *, guarded: bool) -> None:
    if edit.what is Happened.ADDED:
        _on_added(draft, edit, guarded=guarded)
    elif edit.what is Happened.DELETED:
        _on_deleted(draft, edit, guarded=guarded)
    elif edit.what is Happened.MARKED:
        _on_marked(draft, edit, author, guarded=guarded)
    elif edit.what is Happened.REWORDED and guarded and edit.before:
        draft.log("reworded", edit.identity, text=edit.before.title[:200])


def _on_added(draft: Draft, edit: Edit, *, guarded: bool) -> None:
    identity = edit.identity
    phase = draft.state.phase(identity)
    assert phase and edit.now
    if edit.before:  # it has come back, with the state that it had
        if draft.state.of(identity).lost:
            draft.update(identity, lost=False)
        return
    if guarded and not phase.members:
        _count_addition(draft, identity)
        if edit.now.mark is not Status.PENDING:
            _undo(draft, identity, edit.now.mark)
    elif phase.status is not Status.PENDING:
        draft.update(identity, status=phase.status)


def _count_addition(draft: Draft, identity: str) -> None:
    record = draft.state.record
    if record.may_add == 0:
        draft.update(identity, surplus=True)
    elif record.may_add is not None:
        record.may_add -= 1


def _on_deleted(draft: Draft, edit: Edit, *, guarded: bool) -> None:
    assert edit.before
    phase_state = draft.state.of(edit.identity)
    was_work = phase_state.status not in CLOSED and not edit.before.follows and not phase_state.surplus
    if was_work and guarded:
        draft.update(edit.identity, lost=True)
    if was_work and (guarded or phase_state.worker):
        draft.log("lost", edit.identity)


def _on_marked(draft: Draft, edit: Edit, author: Author, *, guarded: bool) -> None:
    identity = edit.identity
    phase = draft.state.phase(identity)
    assert phase and edit.before and edit.now
    # A group's mark follows its members, and they are judged for themselves.
    if phase.members and (edit.before.follows or author is Author.US):
        draft.update(identity, status=phase.status)
        return
    if author is Author.US:
        return

    mark = edit.now.mark
    _withdraw_tick(draft, identity)
    if mark is draft.state.of(identity).status:
        return
    reaction = REACTIONS[_situation(draft.state, identity, guarded=guarded)][mark]
    if reaction is Reaction.OBEY:
        _obey(draft, identity, phase.status)
    elif reaction is Reaction.CHECK:
        draft.new_attempt(identity, Stage.CHECKING)
    elif reaction is Reaction.REPORT:
        draft.update_attempt(identity, marked=mark)
    elif reaction is Reaction.REOPEN:
        _obey(draft, identity, Status.PENDING)
        draft.move(identity, Move.RETRY)
    elif reaction is Reaction.UNDO:
        _undo(draft, identity, mark)


def _withdraw_tick(draft: Draft, identity: str) -> None:
    """A new mark takes the place of one that we have not acted on yet."""
    attempt = draft.state.of(identity).attempt
    if attempt and attempt.may_edit_plan:
        draft.update_attempt(identity, marked=None)
    else:
        draft.drop_unchecked_tick(identity)


def _situation(state: State, identity: str, *, guarded: bool) -> Situation:
    phase_state = state.of(identity)
    attempt = phase_state.attempt
    if attempt and attempt.may_edit_plan and not attempt.reading:
        return Situation.APART if phase_state.worker else Situation.FREE
    if attempt and attempt.may_edit_plan and phase_state.worker:
        return Situation.OWN
    if guarded:
        return Situation.OTHER
    if phase_state.worker:
        return Situation.CLAIMED
    return Situation.FREE


def _obey(draft: Draft, identity: str, status: Status) -> None:
    before = draft.state.of(identity)
    if before.worker and status is Status.FAILED:
        draft.fail(identity)
        return
    if before.status in ENDED and status not in ENDED:
        draft.log("reopened", identity)
    if status is Status.SKIPPED:
        draft.log("skipped", identity)
    draft.release(identity)
    draft.update(identity, status=status, checked=False)


def _undo(draft: Draft, identity: str, mark: Status | None) -> None:
    draft.write_mark(identity)
    if mark is Status.DONE:
        draft.update(identity, ticked_early=True)
    draft.log("undone", identity, mark=mark.value if mark else "an unknown status")
