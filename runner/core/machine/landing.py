"""What becomes of a phase's change: it stays, perhaps in a commit, or it is set aside."""

from progressfile.parsers.plan.edits import Change
from progressfile.parsers.plan.model import Status
from progressfile.runner.core.effects import Commit, SetAside
from progressfile.runner.core.events import CommitRefused, Committed, FilesAdopted, GitMoved, WasSetAside
from progressfile.runner.core.machine.attempts import close_attempt, refusal_costs_attempt
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.record import Attempt, Fate, Stage
from progressfile.runner.core.state import State
from progressfile.runner.core.text import brief, printable
from progressfile.runner.core.transitions import Move, PauseReason


def set_aside_next(draft: Draft) -> bool:
    """Ask for one change that cannot go on where it is to be set aside. Returns whether there was one."""
    state = draft.state
    if state.tree_is_astray:
        return False
    for identity, phase_state in state.record.phases.items():
        change = phase_state.open_change
        if not change or (phase_state.attempt and phase_state.attempt.may_edit_plan):
            continue
        if _has_stopped(state, identity) or _goes_back_to_a_job(state, identity):
            message = f'Revert "{_default_subject(state, identity)}"' if _commits(state) else ""
            is_in_tree = not phase_state.change_is_in_job
            draft.effects.append(SetAside(identity, change, message, state.record.branch, is_in_tree))
            return True
    return False


def _has_stopped(state: State, identity: str) -> bool:
    known = state.of(identity)
    if known.status in (Status.FAILED, Status.SKIPPED) or known.lost or known.question:
        return True
    # What the owner has ticked or deleted will never be merged.
    if known.change_is_in_job and known.status is Status.DONE:
        return True
    is_of_a_job = known.change_is_in_job or bool(known.attempt and known.attempt.job)
    return is_of_a_job and identity in state.record.gone


def _goes_back_to_a_job(state: State, identity: str) -> bool:
    """Under --jobs, the run's tree holds an unfinished phase's work only while that is being checked."""
    known = state.of(identity)
    if not state.has_jobs or known.change_is_in_job or known.attempt or _has_stopped(state, identity):
        return False
    return known.status is not Status.DONE and state.phase(identity) is not None


def keep_next(draft: Draft) -> None:
    """Deal with the changes of phases that are done. One that the owner has ended is still to be committed."""
    state = draft.state
    for identity, phase_state in list(state.record.phases.items()):
        if not phase_state.open_change or phase_state.change_is_in_job or phase_state.status is not Status.DONE:
            continue
        if _commits(state):
            _ask_for_commit(draft, identity, subject="")
            return
        draft.set_fate(identity, Fate.KEPT)


def must_land(state: State, identity: str) -> bool:
    known = state.of(identity)
    return _commits(state) and bool(known.open_change) and not known.change_is_in_job


def _commits(state: State) -> bool:
    return state.caller.is_run and state.given.commit and not state.record.commits_stopped


def land(draft: Draft, identity: str, attempt: Attempt) -> None:
    """The phase has passed its checks. Its tick goes into the commit, and is taken back if a hook refuses."""
    draft.update_attempt(identity, stage=Stage.LANDING)
    unwritten = draft.state.unwritten
    unwritten[identity] = unwritten.get(identity, Change())._replace(status=Status.DONE)
    _ask_for_commit(draft, identity, attempt.subject)


def _ask_for_commit(draft: Draft, identity: str, subject: str) -> None:
    state = draft.state
    phase = state.phase(identity)
    parts = [brief(subject, 200) or _default_subject(state, identity)]
    if phase and state.notes(phase):
        parts.append(printable(state.notes(phase)))
    draft.effects.append(Commit(identity, state.of(identity).open_change, "\n\n".join(parts), state.record.branch))


def _default_subject(state: State, identity: str) -> str:
    phase_id, title = state.seen_as(identity)
    return f"Phase {phase_id}: {brief(title, 100)}"


def on_committed(draft: Draft, event: Committed) -> None:
    identity = event.phase
    draft.set_fate(identity, Fate.KEPT)
    if attempt := _landing(draft.state, identity):
        draft.finish(identity, checked=True)
        close_attempt(draft, identity, attempt)
    _log_commit(draft, event)
    if event.left:
        draft.log("not_committed", identity, left=event.left)


def on_commit_refused(draft: Draft, event: CommitRefused) -> None:
    identity = event.phase
    attempt = _landing(draft.state, identity)
    if attempt and event.may_pass_now and not attempt.commit_tried:
        draft.update_attempt(identity, commit_tried=True)
        return
    draft.log("commit_refused", identity, text=event.output)
    if not attempt:  # no agent is left to mend it
        if draft.state.of(identity).status is Status.DONE:
            draft.set_fate(identity, Fate.KEPT)
            draft.log("not_committed", identity, left={".": "a git hook has refused the commit"})
        return
    draft.move(identity, Move.REFUSE)
    cause = "its commit was refused"
    draft.set_back(identity, f"{cause}:\n{event.output}", cause, costs_attempt=refusal_costs_attempt(attempt))
    close_attempt(draft, identity, attempt)


def _landing(state: State, identity: str) -> Attempt | None:
    attempt = state.of(identity).attempt
    is_landing = attempt is not None and attempt.stage is Stage.LANDING and state.phase(identity) is not None
    return attempt if is_landing else None


def on_set_aside(draft: Draft, event: WasSetAside) -> None:
    name = draft.state.of(event.phase).open_change
    if _goes_back_to_a_job(draft.state, event.phase):
        draft.set_fate(event.phase, Fate.IN_JOB)
    elif event.files:
        draft.set_fate(event.phase, Fate.SET_ASIDE)
        draft.log("set_aside", event.phase, files=list(event.files), change=name)
    else:
        draft.set_fate(event.phase, Fate.KEPT)
    draft.drop_unchecked_tick(event.phase)  # should a deleted phase come back, there is nothing left to check
    if event.left:
        draft.log("not_set_aside", event.phase, left=event.left)
    _log_commit(draft, event)


def _log_commit(draft: Draft, event: Committed | WasSetAside) -> None:
    if event.commit:
        draft.log("commit", event.phase, commit=event.commit, text=event.subject)
    if event.impossible and _commits(draft.state):
        draft.state.record.commits_stopped = True
        draft.log("commits_stopped", text=event.impossible)


def on_git_moved(draft: Draft, event: GitMoved) -> None:
    state = draft.state
    to_mend = state.record.must_mend_git
    is_agents_to_mend = state.phase(to_mend) is not None and state.of(to_mend).status is Status.IN_PROGRESS
    if is_agents_to_mend and not event.while_landing:
        return
    draft.pause(PauseReason.GIT, event.problem)
    state.tree_is_astray = True


def on_files_adopted(draft: Draft, _event: FilesAdopted) -> None:
    draft.state.record.own_changes = ()
