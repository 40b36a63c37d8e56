"""A run's attempt at a phase, from the start of its agent to what came of it."""

from msgspec.structs import replace

from progressfile.parsers.plan.ids import lookup
from progressfile.parsers.plan.model import ENDED, Status
from progressfile.runner.core.endings import COSTS_AN_ATTEMPT, ENDS_THE_CONVERSATION, Kind
from progressfile.runner.core.events import (
    AgentEnded,
    AgentHeard,
    AttemptRead,
    RunDied,
    RunEnded,
    RunStarted,
    TreeRead,
)
from progressfile.runner.core.machine.accounts import back_off, learn_limits
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.quota import current
from progressfile.runner.core.record import Attempt, ChangeInfo, Conversation, Fate, Headway, Report, Stage
from progressfile.runner.core.text import plain_line
from progressfile.runner.core.transitions import Move, PauseReason

LEAST_ADDITIONS = 5  # agents may add this many phases, or as many as the plan began with


def on_run_started(draft: Draft, event: RunStarted) -> None:
    state = draft.state
    state.record.run_pid = event.pid
    state.entry["mode"] = "detached" if state.given.detached else "run"
    state.entry.pop("chat", None)
    state.record.commits_stopped = False
    if state.given.worktree:
        state.record.branch = state.entry.get("branch")
    elif state.record.branch is None or event.branch is None:
        state.record.branch = event.branch
    draft.log("run_started", survivors=event.survivors)
    on_run_died(draft, RunDied())


def on_run_ended(draft: Draft, _event: RunEnded) -> None:
    draft.state.record.run_pid = 0


def on_run_died(draft: Draft, _event: RunDied) -> None:
    for identity, attempt in draft.state.record.attempts().items():
        if attempt.stage is Stage.WORKING:
            draft.update_attempt(identity, stage=Stage.ENDED, ending=Kind.CRASHED)


def begin_attempt(draft: Draft, identity: str, inbox: str) -> None:
    state = draft.state
    settings = state.settings
    if state.record.may_add is None:
        state.record.may_add = max(len(state.plan.phases), LEAST_ADDITIONS)
    conversation = state.of(identity).conversation
    if conversation and (conversation.agent != settings.agent or settings.agent_cmd):
        draft.update(identity, conversation=None)
    reading = "" if settings.worktree else settings.reading
    draft.new_attempt(identity, Stage.WORKING, agent=settings.agent, reading=reading, inbox=inbox)
    if not state.of(identity).open_change:
        name = f"{draft.now:%Y%m%dT%H%M%S}-{state.record.attempts_made:06}"
        draft.update(identity, changes=(*state.of(identity).changes, ChangeInfo(name, Fate.OPEN)))


def on_agent_heard(draft: Draft, event: AgentHeard) -> None:
    attempt = draft.state.of(event.phase).attempt
    if not attempt:
        return
    if event.pid:
        draft.update_attempt(event.phase, pid=event.pid, started=event.started)
    if event.conversation and draft.state.of(event.phase).worker:
        draft.update(event.phase, conversation=Conversation(attempt.agent, event.conversation))

    # The notes go into the plan only after the attempt: a write now could break the agent's `git stash pop`.
    news = event.reports[len(attempt.reports) :]
    draft.update_attempt(event.phase, reports=attempt.reports + news)
    for report in news:
        if report.text and report.say != "add" and not report.phase:
            draft.log("note", event.phase, text=plain_line(report.text)[:500])


def on_agent_ended(draft: Draft, event: AgentEnded) -> None:
    """This needs no plan, so other runs learn of a limit even if the agent has broken the plan."""
    state = draft.state
    result = event.result
    outcome = result.outcome
    if result.account and state.given.agent_cmd:  # only its words say whose quota such an agent spends
        state.given = replace(state.given, agent=result.account)
    learn_limits(draft, result)
    if outcome.kind in ENDS_THE_CONVERSATION:
        draft.update(event.phase, conversation=None)
    denied = "; ".join(dict.fromkeys(result.denied[:3]))
    draft.update_attempt(
        event.phase, stage=Stage.ENDED, ending=outcome.kind, detail=outcome.detail, denied=denied, edited=result.edited
    )
    quota = current(state.window, state.account.agent, draft.now)
    used = quota.used if quota else None
    draft.log("attempt_ended", event.phase, outcome=outcome.kind, text=outcome.detail, tokens=result.tokens, used=used)
    back_off(draft, result)


def on_tree_read(draft: Draft, event: TreeRead) -> None:
    draft.update_attempt(event.phase, git_problem=event.git_problem)


def on_attempt_read(draft: Draft, event: AttemptRead) -> None:
    state = draft.state
    identity = event.phase
    attempt = state.of(identity).attempt
    assert attempt
    for report in attempt.reports:
        _take_note(draft, identity, report)

    # The owner may have ended or retried the phase meanwhile. Then the agent's word on it no longer counts.
    is_still_its_phase = state.phase(identity) is not None and state.of(identity).status is Status.IN_PROGRESS
    claim = _claim_of(attempt) if is_still_its_phase else None
    state.record.must_mend_git = ""
    if is_still_its_phase and attempt.git_problem:
        _give_back_to_mend_git(draft, identity, attempt)
        return
    if claim is Status.DONE:
        subjects = [report.subject for report in attempt.reports if report.subject]
        subject = subjects[-1] if subjects else ""
        draft.update_attempt(identity, stage=Stage.CHECKING, subject=subject, inbox="", pid=0, reports=())
        return
    if claim is Status.FAILED:
        draft.fail(identity)
    elif is_still_its_phase and attempt.ending in COSTS_AN_ATTEMPT:
        _left_unfinished(draft, identity, attempt)
    close_attempt(draft, identity, attempt)


def _give_back_to_mend_git(draft: Draft, identity: str, attempt: Attempt) -> None:
    """Whatever the agent says, its phase cannot end so. It cannot even fail, since nothing could be set aside."""
    state = draft.state
    draft.log("git_astray", identity, text=attempt.git_problem)
    draft.move(identity, Move.REFUSE)
    failed_attempts = state.of(identity).failed_attempts
    if attempt.ending in COSTS_AN_ATTEMPT:
        failed_attempts += 1
    if failed_attempts < state.given.attempts:
        state.record.must_mend_git = identity
        draft.update(identity, failed_attempts=failed_attempts, setback=f"{attempt.git_problem} first of all")
    else:
        draft.update(identity, failed_attempts=0, setback="")
        draft.pause(PauseReason.GIT, attempt.git_problem)
    close_attempt(draft, identity, attempt)


def _take_note(draft: Draft, own: str, report: Report) -> None:
    state = draft.state
    if not report.text or report.say == "add":
        return
    if report.phase:
        found = [phase for phase in state.plan.by_id.values() if phase.title == report.title]
        if len(found) != 1:
            found = lookup(state.plan, report.phase)
        if len(found) == 1:
            draft.note(state.identity(found[0]), report.text)
        return
    # After a crash between two writes, the plan may have the note already.
    phase = state.phase(own)
    if not phase or f"; {plain_line(report.text)}; " not in f"; {state.notes(phase)}; ":
        draft.add_note(own, report.text)


def _claim_of(attempt: Attempt) -> Status | None:
    """What the agent says of its phase. Its last report outranks the mark that it made."""
    for report in reversed(attempt.reports):
        if report.say in (Status.DONE, Status.FAILED) and not report.phase:
            return Status(report.say)
    return attempt.marked


def _left_unfinished(draft: Draft, identity: str, attempt: Attempt) -> None:
    if attempt.denied and not attempt.reports and not attempt.edited:
        draft.pause(PauseReason.DENIED, attempt.denied)
        return
    reason = attempt.detail or "the agent ended its turn without `progress done`"
    if attempt.denied:
        reason = f"it was denied {attempt.denied}, and {reason}"
    draft.set_back(identity, reason, costs_attempt=True)


def refusal_costs_attempt(attempt: Attempt | None) -> bool:
    if not attempt or not attempt.ending:
        return True
    # An agent that said "done" before the run crashed has had its go.
    return attempt.ending in COSTS_AN_ATTEMPT or attempt.ending is Kind.CRASHED


def close_attempt(draft: Draft, identity: str, attempt: Attempt) -> None:
    """Every attempt ends here, after its phase has got its status."""
    state = draft.state
    draft.update(identity, attempt=None)
    if attempt.ending is Kind.BLOCKED and not state.all_done():
        draft.pause(PauseReason.AGENT, attempt.detail)
    elif attempt.denied and state.of(identity).status is Status.FAILED:
        draft.note(identity, f"it was denied {attempt.denied} (see `progress run --allow`)")
    if attempt.ending in COSTS_AN_ATTEMPT:
        _measure_headway(draft)


def _measure_headway(draft: Draft) -> None:
    """Pause a run that goes in circles, as it does when each agent reopens what the last one finished."""
    record = draft.state.record
    ended = sum(phase.status in ENDED for phase in record.phases.values())
    before = record.headway
    if ended > before.most_ended:
        record.headway = Headway(most_ended=ended)
        return
    fallen_back = max(before.fallen_back, before.most_ended - ended)
    fruitless = before.fruitless + 1
    record.headway = Headway(before.most_ended, fallen_back, fruitless)
    # The attempts of two phases may go by without result, and those of each phase that was reopened.
    phases_allowed = 2 + fallen_back
    if fruitless >= draft.state.given.attempts * phases_allowed:
        draft.pause(PauseReason.CIRCLES, str(fruitless))
