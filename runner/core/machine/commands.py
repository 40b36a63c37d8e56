"""The commands that change a phase or an entry at once."""

from typing import Literal

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Phase, Status
from progressfile.runner.core.events import Added, Fail, Note, Pause, Registered, Released, Resume, Retry, Skip
from progressfile.runner.core.instants import instant
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.machine.plan_edits import forget_plan
from progressfile.runner.core.machine.waking import turn_window
from progressfile.runner.core.state import State
from progressfile.runner.core.transitions import Move, PauseReason

_DEADLINES: tuple[Literal["until", "free_at"], ...] = ("until", "free_at")


def refuse_if_taken_over(state: State, phase: Phase) -> None:
    attempt = state.of_phase(phase).attempt
    if state.caller.chat and state.caller.shut_out and attempt and attempt.client:
        raise UserError(f"`progress run` has taken phase {phase.id} over; leave it to the run, and end your turn")


def on_fail(draft: Draft, event: Fail) -> None:
    phase = draft.state.phase(event.phase)
    assert phase
    refuse_if_taken_over(draft.state, phase)
    turn_window(draft)
    draft.note(event.phase, event.note)
    if draft.state.status(phase) is not Status.FAILED:
        draft.fail(event.phase)


def on_note(draft: Draft, event: Note) -> None:
    draft.note(event.phase, event.text)


def on_added(draft: Draft, event: Added) -> None:
    draft.log("added", event.phase)
    if event.by_owner:
        draft.activate_for_new_work()


def on_retry(draft: Draft, event: Retry) -> None:
    for identity in event.phases:
        draft.move(identity, Move.RETRY)
        draft.release(identity)
        draft.update(identity, checked=False)
        draft.log("retried", identity)
    draft.state.record.failures = 0
    draft.activate_for_new_work()


def on_skip(draft: Draft, event: Skip) -> None:
    for identity in event.phases:
        draft.move(identity, Move.SKIP)
        draft.release(identity)
        draft.note(identity, event.note)
        draft.log("skipped", identity)
    # What waited for these phases may be ready now.
    if draft.state.entry["status"] == "paused":
        draft.activate_for_new_work()


def on_pause(draft: Draft, event: Pause) -> None:
    draft.pause(event.reason, event.particulars)


def on_resume(draft: Draft, event: Resume) -> None:
    state = draft.state
    reason = event.accepts or state.entry.get("reason")
    # The owner accepts only what the pause has told them of.
    for identity, phase_state in list(state.record.phases.items()):
        if phase_state.lost and reason == PauseReason.LOST:
            draft.update(identity, lost=False)
        if phase_state.surplus and reason == PauseReason.ADDED:
            draft.update(identity, surplus=False)
    if not state.caller.shut_out:
        state.record.may_add = None

    for key in _DEADLINES:
        deadline = instant(state.entry.get(key))
        if deadline and (deadline <= draft.now or reason == PauseReason.DEADLINE):
            del state.entry[key]
    draft.activate()


def on_registered(draft: Draft, event: Registered) -> None:
    if event.new_file:
        forget_plan(draft)
    draft.forget_deleted_claims()
    record = draft.state.record
    record.directory = event.directory
    if not event.for_run and not draft.state.caller.run_is_alive:
        record.branch = None
    record.failures = 0
    record.logged_in = ()
    record.baseline = {}
    record.ended_in_window = False


def on_released(draft: Draft, event: Released) -> None:
    """The phases stay in progress, for whoever asks next."""
    if not draft.state.caller.run_is_alive:
        draft.state.record.branch = None
    for identity, phase_state in list(draft.state.record.phases.items()):
        if phase_state.worker in event.workers:
            draft.update(identity, worker="", given_as="")
