"""From "done" to done: a phase ends only after its checks have passed."""

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Phase, Status
from progressfile.parsers.plan.problems import is_placeholder
from progressfile.runner.core.checks import Unapproved, Verdict
from progressfile.runner.core.decide import gate, lost_phases
from progressfile.runner.core.effects import RunChecks
from progressfile.runner.core.events import Checked, CheckTried, Done, Settle
from progressfile.runner.core.machine.accounts import tell_passed_over
from progressfile.runner.core.machine.attempts import close_attempt, refusal_costs_attempt
from progressfile.runner.core.machine.commands import refuse_if_taken_over
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.machine.inspecting import ask_for_inspection
from progressfile.runner.core.machine.landing import keep_next, land, must_land, set_aside_next
from progressfile.runner.core.machine.merging import merge_next
from progressfile.runner.core.machine.questions import tell_next
from progressfile.runner.core.machine.reviewing import ask_for_review, refuse_by_review
from progressfile.runner.core.machine.waking import turn_window
from progressfile.runner.core.record import Attempt, Stage
from progressfile.runner.core.text import brief
from progressfile.runner.core.transitions import Move, PauseReason


def on_done(draft: Draft, event: Done) -> None:
    state = draft.state
    phase = state.phase(event.phase)
    assert phase
    refuse_if_taken_over(state, phase)
    phase_state = state.of(event.phase)
    is_done = phase_state.status is Status.DONE
    if is_placeholder(phase) and not is_done:
        raise UserError(f"phase {phase.id} is still a placeholder; fill it with `progress add`", line=phase.line)
    draft.require_move(event.phase, Move.FINISH)
    turn_window(draft)
    draft.note(event.phase, event.note)

    if is_done and (phase_state.checked or not state.checks(phase)):
        draft.write_mark(event.phase)  # its steps and copies may lag behind a tick made by hand
        _lift_pause_when_finished(draft)
    else:
        _check_or_finish(draft, phase, None)


def on_settle(draft: Draft, _event: Settle) -> None:
    state = draft.state
    # Even a run that is about to stop leaves the tree without a failed phase's work.
    if state.caller.is_run and (set_aside_next(draft) or tell_next(draft) or tell_passed_over(draft)):
        return
    if gate(state) or state.tree_is_astray:
        return
    for identity, attempt in state.record.attempts().items():
        phase = state.phase(identity)
        if attempt.may_edit_plan or attempt.stage is Stage.MERGING or not phase:
            continue
        if state.caller.is_run or not attempt.needs_run:
            _go_on_with(draft, phase, attempt)
        # A change that has just been refused leaves the tree before anything else happens.
        if draft.has_asked_for_something() or (state.caller.is_run and set_aside_next(draft)) or gate(state):
            return
    if state.caller.is_run:
        keep_next(draft)
        if not draft.has_asked_for_something():
            merge_next(draft)


def _go_on_with(draft: Draft, phase: Phase, attempt: Attempt) -> None:
    identity = draft.state.identity(phase)
    if attempt.stage is Stage.INSPECTING and draft.state.caller.is_run:
        ask_for_inspection(draft, phase, attempt)
    elif attempt.stage is Stage.REVIEWING:
        _review_or_land(draft, identity, attempt, checked=True)
    elif attempt.stage is Stage.LANDING:
        _land_or_finish(draft, identity, attempt, checked=True)
    else:
        _check_or_finish(draft, phase, attempt)


def on_checked(draft: Draft, event: Checked) -> None:
    state = draft.state
    request = event.request
    phase = state.phase(request.phase)
    attempt = None
    if request.attempt is not None:
        attempt = state.of(request.phase).attempt
        if not attempt or attempt.id != request.attempt:
            return  # the phase was ended or retried while its checks ran
    if not phase:
        return

    for verdict in event.verdicts:
        state.record.check_seconds = max(state.record.check_seconds, round(verdict.seconds))
    refusal = next((verdict for verdict in event.verdicts if verdict.code != 0), None)
    if refusal:
        _refuse(draft, request.phase, attempt, refusal)
        return
    draft.log("check_passed", request.phase, commands=list(request.commands))
    if state.caller.is_run:
        still_red = {command: False for command, passed in state.record.baseline.items() if not passed}
        state.record.baseline = still_red | dict.fromkeys(request.commands, True)
    _check_or_finish(draft, phase, attempt, passed=request.commands)


def on_check_tried(draft: Draft, event: CheckTried) -> None:
    draft.state.record.baseline = {event.verdict.command: event.verdict.code == 0}


def _check_or_finish(draft: Draft, phase: Phase, attempt: Attempt | None, passed: tuple[str, ...] = ()) -> None:
    """Ask for the phase's checks, or go on if all have passed."""
    identity = draft.state.identity(phase)
    try:
        commands = tuple(draft.state.checks(phase))
    except Unapproved:
        if not attempt:
            raise
        # The decision will say which check needs approval.
        draft.move(identity, Move.REFUSE)
        close_attempt(draft, identity, attempt)
        return

    if not set(commands) <= set(passed):
        attempt_id = attempt.id if attempt else None
        draft.effects.append(RunChecks(identity, commands, phase.id, phase.title, attempt_id))
    elif attempt:
        _review_or_land(draft, identity, attempt, checked=bool(commands))
    else:
        draft.finish(identity, checked=bool(commands))
        _lift_pause_when_finished(draft)


def _review_or_land(draft: Draft, identity: str, attempt: Attempt, *, checked: bool) -> None:
    if attempt.review and not attempt.review.approved:
        refuse_by_review(draft, identity, attempt.review)
    elif attempt.reviewer and not attempt.review:
        draft.update_attempt(identity, stage=Stage.REVIEWING)
        ask_for_review(draft, identity, attempt.reviewer)
    else:
        _land_or_finish(draft, identity, attempt, checked=checked)


def _land_or_finish(draft: Draft, identity: str, attempt: Attempt, *, checked: bool) -> None:
    if must_land(draft.state, identity):
        land(draft, identity, attempt)
    else:
        draft.finish(identity, checked=checked)
        close_attempt(draft, identity, attempt)


def _refuse(draft: Draft, identity: str, attempt: Attempt | None, verdict: Verdict) -> None:
    state = draft.state
    draft.log("check_failed", identity, text=str(verdict))
    draft.move(identity, Move.REFUSE)
    if state.of(identity).status is Status.FAILED:
        return
    draft.update(identity, worker=state.of(identity).worker or state.caller.worker, checked=False)
    draft.drop_unchecked_tick(identity)
    if verdict.obstacle:
        draft.pause(PauseReason.CHECK, verdict.obstacle, brief(str(verdict), 300))
    else:
        cause = f"its check {verdict.ending}"
        draft.set_back(identity, f"the check {verdict}", cause, costs_attempt=refusal_costs_attempt(attempt))
    if attempt:
        close_attempt(draft, identity, attempt)


def _lift_pause_when_finished(draft: Draft) -> None:
    """An entry that paused by itself closes when its last phase is done."""
    state = draft.state
    if state.entry.get("reason") and state.all_done() and not lost_phases(state):
        draft.activate()
