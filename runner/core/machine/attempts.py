"""A run's attempt at a phase, from the start of its agent to what came of it."""

from progressfile.parsers.plan.ids import lookup
from progressfile.parsers.plan.model import ENDED, Status
from progressfile.runner.core.effects import Work
from progressfile.runner.core.endings import (
    ENDINGS,
    Counts,
    Kind,
    costs_an_attempt,
)
from progressfile.runner.core.events import (
    AttemptRead,
    RunDied,
    RunEnded,
    RunStarted,
    TreeRead,
)
from progressfile.runner.core.machine.accounts import pass_over
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.machine.questions import ask
from progressfile.runner.core.record import (
    ASK,
    LAST_REPORTS,
    Attempt,
    ChangeInfo,
    Fate,
    Headway,
    Report,
    Stage,
)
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
    for identity, attempt in state.record.attempts().items():
        if attempt.client:
            protect = state.given.protect or attempt.protect
            draft.update_attempt(identity, protect=protect, reviewer=state.given.review or attempt.reviewer)


def on_run_ended(draft: Draft, _event: RunEnded) -> None:
    draft.state.record.run_pid = 0


def on_run_died(draft: Draft, _event: RunDied) -> None:
    for identity, attempt in draft.state.record.attempts().items():
        if attempt.stage is Stage.WORKING:
            draft.update_attempt(identity, stage=Stage.ENDED, ending=Kind.CRASHED)


def begin_attempt(draft: Draft, work: Work, inbox: str) -> None:
    state = draft.state
    identity = work.phase
    client, model = work.agent
    settings = state.settings
    if state.record.may_add is None:
        state.record.may_add = max(len(state.plan.phases), LEAST_ADDITIONS)
    conversation = state.of(identity).conversation
    if conversation and ((conversation.client, conversation.job) != (client, work.job) or settings.agent_cmd):
        draft.update(identity, conversation=None)
    reading = "" if settings.worktree or work.job else settings.reading
    draft.new_attempt(
        identity,
        Stage.WORKING,
        client=client,
        model=model,
        job=work.job,
        is_command=bool(settings.agent_cmd),
        reading=reading,
        protect=settings.protect,
        reviewer=settings.review,
        inbox=inbox,
    )
    if not state.of(identity).open_change:
        name = f"{draft.now:%Y%m%dT%H%M%S}-{state.record.attempts_made:06}"
        fate = Fate.IN_JOB if work.job else Fate.OPEN
        draft.update(identity, changes=(*state.of(identity).changes, ChangeInfo(name, fate)))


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
    claim = claim_of(attempt) if is_still_its_phase else Report()
    state.record.must_mend_git = ""
    if attempt.job and attempt.git_problem:
        draft.log("stranded", identity, text=attempt.git_problem)
        if is_still_its_phase and claim.say != ASK:  # another attempt would find a tree without that work
            draft.note(identity, "its work cannot be done in a job; retry it without --jobs")
            claim = Report(Status.FAILED)
    elif is_still_its_phase and attempt.git_problem:
        _give_back_to_mend_git(draft, identity, attempt)
        return
    if claim.say == Status.DONE:
        subjects = [report.subject for report in attempt.reports if report.subject]
        subject = subjects[-1] if subjects else ""
        stage = Stage.MERGING if attempt.job else Stage.INSPECTING
        draft.update_attempt(identity, stage=stage, subject=subject, reason=claim.text, inbox="", pid=0, reports=())
        return
    if claim.say == ASK and plain_line(claim.text):
        ask(draft, identity, claim.text)
    elif claim.say == Status.FAILED:
        draft.fail(identity)
        draft.update(identity, setback=f"It was denied {attempt.denied}" if attempt.denied else "")
    elif is_still_its_phase and costs_an_attempt(attempt.ending):
        _left_unfinished(draft, identity, attempt)
    close_attempt(draft, identity, attempt)


def _give_back_to_mend_git(draft: Draft, identity: str, attempt: Attempt) -> None:
    """Whatever the agent says, its phase cannot end so. It cannot even fail, since nothing could be set aside."""
    state = draft.state
    draft.log("git_astray", identity, text=attempt.git_problem)
    draft.move(identity, Move.REFUSE)
    failed_attempts = state.of(identity).failed_attempts
    if costs_an_attempt(attempt.ending):
        failed_attempts += 1
    if failed_attempts < state.given.attempts:
        state.record.must_mend_git = identity
        draft.update(identity, failed_attempts=failed_attempts, setback=f"{attempt.git_problem} first of all")
    else:
        draft.update(identity, failed_attempts=0, setback="")
        draft.pause(PauseReason.GIT, attempt.git_problem)
    close_attempt(draft, identity, attempt)


def has_note(report: Report) -> bool:
    return bool(report.text) and report.say not in ("add", ASK)


def _take_note(draft: Draft, own: str, report: Report) -> None:
    state = draft.state
    if not has_note(report):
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


def claim_of(attempt: Attempt) -> Report:
    """What the agent says of its phase, if anything. Its last report outranks the mark that it made."""
    # No question may get lost, whatever the agent has said after it.
    if questions := [report.text for report in attempt.reports if report.say == ASK and not report.phase]:
        return Report(ASK, " ".join(dict.fromkeys(questions)))
    for report in reversed(attempt.reports):
        if report.say in LAST_REPORTS and not report.phase:
            return report
    return Report(attempt.marked or "")


def _left_unfinished(draft: Draft, identity: str, attempt: Attempt) -> None:
    assert attempt.ending
    if attempt.needs_permission and not attempt.reports:
        draft.pause(PauseReason.DENIED, quote=attempt.denied)
        return
    cause = f"the agent {ENDINGS[attempt.ending].words} without `progress done`"
    setback = cause
    if attempt.said:
        setback += f". Its last words: {attempt.said}"
    if attempt.denied:
        setback += f"\nIt was denied {attempt.denied}"
    draft.set_back(identity, setback, cause, costs_attempt=True)


def refusal_costs_attempt(attempt: Attempt | None) -> bool:
    if not attempt or not attempt.ending:
        return True
    # An agent that said "done" before the run crashed has had its go.
    return costs_an_attempt(attempt.ending) or attempt.ending is Kind.CRASHED


def give_back(draft: Draft, identity: str, setback: str, cause: str, *, is_free: bool = False) -> None:
    """The agent has said done, and its change cannot stay as it is."""
    attempt = draft.state.of(identity).attempt
    assert attempt
    draft.log("refused", identity, text=setback)
    draft.move(identity, Move.REFUSE)
    draft.set_back(identity, setback, cause, costs_attempt=not is_free and refusal_costs_attempt(attempt))
    close_attempt(draft, identity, attempt)


def close_attempt(draft: Draft, identity: str, attempt: Attempt) -> None:
    """Every attempt ends here, after its phase has got its status."""
    state = draft.state
    draft.update(identity, attempt=None)
    if not state.of(identity).question:
        draft.update(identity, to_put_back="")
    if attempt.ending and not state.all_done():
        _ask_for_help(draft, attempt, attempt.ending)
    if costs_an_attempt(attempt.ending):
        _measure_headway(draft)


def _ask_for_help(draft: Draft, attempt: Attempt, ending: Kind) -> None:
    """For the endings that only the owner can mend."""
    if ending is Kind.UNKNOWN_MODEL:
        pass_over(draft, f"{attempt.client}:{attempt.model}", PauseReason.AGENT, attempt.fix, attempt.said)
    elif ENDINGS[ending].counts is Counts.PASS_OVER:
        pass_over(draft, attempt.client, PauseReason.AGENT, attempt.fix, attempt.said)
    elif ENDINGS[ending].counts is Counts.PAUSE:
        draft.pause(PauseReason.AGENT, attempt.fix, attempt.said)


def _measure_headway(draft: Draft) -> None:
    """Pause a run that goes in circles, as it does when each agent reopens what the last one finished."""
    record = draft.state.record
    ended = sum(phase.status in ENDED or bool(phase.question) for phase in record.phases.values())
    before = record.headway
    if ended > before.most_ended:
        record.headway = Headway(most_ended=ended)
        return
    fallen_back = max(before.fallen_back, before.most_ended - ended)
    fruitless = before.fruitless + 1
    record.headway = Headway(before.most_ended, fallen_back, fruitless)
    # The attempts of each job's phase and of one more may go by without result, and those of each reopened phase.
    phases_allowed = draft.state.given.jobs + 1 + fallen_back
    if fruitless >= draft.state.given.attempts * phases_allowed:
        draft.pause(PauseReason.CIRCLES, str(fruitless))
