"""Acting on the decision: claim a phase, note a wait, or close the entry."""

from msgspec.structs import replace

from progressfile.parsers.plan.model import Status
from progressfile.runner.core.availability import best_offer
from progressfile.runner.core.decide import decide, gate
from progressfile.runner.core.effects import Decision, ReadAccount, Stop, Wait, Work
from progressfile.runner.core.events import Next, StillWaiting
from progressfile.runner.core.machine.attempts import begin_attempt
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.machine.waking import announce_wait, guess_reset, set_wake
from progressfile.runner.core.record import Fate
from progressfile.runner.core.transitions import Move, PauseReason, pause_rule


def on_next(draft: Draft, event: Next) -> None:
    decision: Decision | None = gate(draft.state)
    if not decision:
        guess_reset(draft)
        decision = decide(draft.state, draft.now)
        if isinstance(decision, Work) and decision.agent.client in event.unread_accounts:
            draft.effects.append(ReadAccount(decision.agent))
            return
        if isinstance(decision, Work) and event.claim:
            _claim(draft, decision.phase)
        _close(draft, decision)
    if draft.state.caller.is_run:
        decision = _for_run(draft, decision, event.inbox)
    draft.effects.append(decision)


def on_still_waiting(draft: Draft, event: StillWaiting) -> None:
    state = draft.state
    offer = best_offer(state, event.model, draft.now)
    if not offer or not offer.wait or gate(state):
        return
    # The record has what the owner's commands have done. Edits by hand are judged when the wait is over.
    identities = state.record.readings.get(state.settings.reading, {})
    if any(state.of(identity).status in (Status.PENDING, Status.IN_PROGRESS) for identity in identities):
        draft.effects.append(announce_wait(draft, offer.wait))


def _claim(draft: Draft, identity: str) -> None:
    state = draft.state
    phase = state.phase(identity)
    assert phase
    if state.of(identity).status is not Status.IN_PROGRESS:
        draft.move(identity, Move.START)
        draft.log("started", identity)
    draft.forget_deleted_claims()
    if state.of(identity).change_is_in_job and not state.has_jobs:
        _take_from_job(draft, identity, phase.id)
    if not state.caller.is_run:  # the chat takes over what a run has begun, and chats set nothing aside
        if (attempt := state.of(identity).attempt) and attempt.needs_run:
            draft.drop_unchecked_tick(identity)
        draft.set_fate(identity, Fate.KEPT)
    # A run's agent reports through its inbox, so an id typed anywhere else is the owner's.
    given_as = "" if state.caller.is_run else phase.id
    draft.update(identity, worker=state.caller.worker, given_as=given_as)


def _take_from_job(draft: Draft, identity: str, phase_id: str) -> None:
    """A run without jobs puts the change back by itself. A chat is told how to."""
    draft.update(identity, to_put_back=draft.state.of(identity).open_change)
    draft.set_fate(identity, Fate.SET_ASIDE)
    draft.drop_unchecked_tick(identity)
    if not draft.state.caller.is_run:
        setback = f"a job worked on it in another folder; `progress diff {phase_id} --apply` brings that work here"
        draft.update(identity, setback=setback)


def _close(draft: Draft, decision: Decision) -> None:
    if not isinstance(decision, Stop) or not draft.state.caller.entry_id:
        return
    if decision.reason in ("all_done", "failed"):  # nothing is half done, so the next run may be on any branch
        draft.state.record.branch = None
    if decision.pause:
        draft.pause(decision.pause, decision.particulars)
    elif decision.reason == "all_done" and draft.state.entry["status"] != "done":
        draft.set_entry_status("done")
        draft.log("finished")
        if draft.state.caller.is_run or draft.state.caller.chat:
            draft.state.entry["unseen"] = True


def _for_run(draft: Draft, decision: Decision, inbox: str) -> Decision:
    """Nobody watches a run, so it starts its own agents and tells the owner what they must know."""
    if isinstance(decision, Work):
        set_wake(draft, None, decision)
        begin_attempt(draft, decision, inbox)
        return decision
    if isinstance(decision, Wait):
        return announce_wait(draft, decision)

    entry = draft.state.entry
    if decision.problem:
        place = f"{entry['progress_file']}:{decision.problem.line}"
        draft.pause(PauseReason.PROBLEM, f"{place}: {decision.problem.message}")
    if decision.reason == "not_registered":
        return decision
    is_quiet = entry["status"] == "paused" and not pause_rule(entry.get("reason")).notifies
    return replace(decision, notify=not is_quiet)
