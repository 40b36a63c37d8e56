"""next, done, fail, ask, note, add, retry and skip, as a chat or a person calls them."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.ids import find
from progressfile.parsers.plan.model import Status, leaves
from progressfile.runner.core.effects import Decision, Effect, RunChecks, Stop
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.events import Ask, Author, Checked, Done, Fail, Next, Note, Rearm, Retry, Skip, Woke
from progressfile.runner.core.record import ASK, Fate, Report
from progressfile.runner.core.typed_ids import phase_meant
from progressfile.runner.operations.advance import advance, peek, rearm, replaced_remark
from progressfile.runner.operations.answers import (
    Answer,
    NoteAnswer,
    PhaseInfo,
    StopAnswer,
    describe_decision,
    describe_phase,
    describe_refusal,
)
from progressfile.runner.registry.entry_file import is_in_worktree
from progressfile.runner.registry.inbox import refuse_agent
from progressfile.runner.registry.plan_file import blame
from progressfile.runner.registry.target import Target, registration_hint
from progressfile.runner.registry.transaction import Transaction, look, transact
from progressfile.runner.system.clock import utc_now

Now = Callable[[], datetime]
_ENDING_EVENTS: dict[str, type[Done | Fail | Ask]] = {"done": Done, "failed": Fail, ASK: Ask}


def ask_next(target: Target, now: Now = utc_now) -> Answer:
    # With no entry there is nothing to write, and no reason to make our folders.
    if not look(target).located:
        return _not_registered(target)
    return _Call(claim=True).carry_out(target, lambda transaction: transaction.apply(Woke()), now)


def peek_next(target: Target) -> Answer:
    transaction = look(target)
    if not transaction.located:
        return _not_registered(target)
    decision = peek(transaction)
    _raise_problem(transaction, decision)
    return _answer(transaction, decision, claimed=False)


def end_phase(target: Target, report: Report, *, claim: bool, now: Now = utc_now) -> Answer:
    call = _Call(claim=claim)

    def end(transaction: Transaction) -> list[Effect]:
        call.ending = _identity_meant(transaction, report.phase or None)
        return transaction.apply(_ENDING_EVENTS[report.say](call.ending, report.text))

    return call.carry_out(target, end, now)


class _Call:
    """One command. It steps the machine and runs the checks that this asks for, until there is a decision."""

    def __init__(self, *, claim: bool) -> None:
        self.claim = claim
        self.ending = ""  # the phase that `done`, `fail` or `ask` names
        self._own_checks: Checked | None = None

    def carry_out(self, target: Target, command: Callable[[Transaction], list[Effect]], now: Now) -> Answer:
        while True:
            transaction, result = transact(target, partial(self._turn, command), now)
            if isinstance(result, Answer):
                return result
            checked = _run_checks(transaction, result)  # with no lock held
            if result.attempt is None:
                self._own_checks = checked
            command = partial(_take_verdicts, checked)

    def _turn(
        self, command: Callable[[Transaction], list[Effect]], transaction: Transaction
    ) -> tuple[Transaction, Answer | RunChecks]:
        (effect,) = command(transaction) or advance(transaction, Next(self.claim))
        if isinstance(effect, RunChecks):
            return transaction, effect
        assert isinstance(effect, Decision)
        if not self.ending:  # `next` has nothing of its own to save, so a problem is simply an error
            _raise_problem(transaction, effect)
        answer = _answer(transaction, effect, claimed=self.claim)
        self._add_ending(transaction, answer)
        return transaction, answer

    def _add_ending(self, transaction: Transaction, answer: Answer) -> None:
        if not self.ending:
            return
        state = transaction.state
        phase = state.phase(self.ending)
        if not phase:
            raise UserError("the phase was deleted from the plan while its check ran; run `progress next`")
        answer.ended = describe_phase(state, phase)
        changes = state.of(self.ending).changes
        if answer.ended.status is Status.DONE and changes and changes[-1].fate in (Fate.SET_ASIDE, Fate.IN_JOB):
            answer.remark = f"Its agent's work is not in the tree; `progress diff {phase.id} --apply` puts that back."
        for verdict in self._own_checks.verdicts if self._own_checks else ():
            if verdict.code != 0:
                answer.check = describe_refusal(state, self.ending, verdict)


def _run_checks(transaction: Transaction, request: RunChecks) -> Checked:
    # Most phases have no check, and should not pay for these imports.
    from progressfile.runner.system.check_runner import run_checks
    from progressfile.runner.system.processes import interruptible

    with interruptible():
        return run_checks(request, transaction.path, _where_the_work_is(transaction, request.phase))


def _where_the_work_is(transaction: Transaction, identity: str) -> Path:
    worktree = transaction.entry.get("worktree")
    is_runs_work = bool(transaction.state.of(identity).open_change)
    if worktree and (is_runs_work or is_in_worktree(transaction.entry, transaction.target.cwd)):
        return Path(worktree)
    return transaction.directory


def _take_verdicts(checked: Checked, transaction: Transaction) -> list[Effect]:
    transaction.read_plan()
    return transaction.apply(checked)


def _answer(transaction: Transaction, decision: Decision, *, claimed: bool) -> Answer:
    answer = describe_decision(transaction.state, decision, claimed=claimed)
    answer.remark = replaced_remark(transaction)
    answer.set_wake_ups(transaction.entry_id, rearm(transaction, Rearm(decision, takes_up=claimed)))
    return answer


def _raise_problem(transaction: Transaction, decision: Decision) -> None:
    if isinstance(decision, Stop) and decision.problem:
        raise UserError(decision.problem.message, file=transaction.path, line=decision.problem.line)


def _not_registered(target: Target) -> StopAnswer:
    return StopAnswer(reason="not_registered", hint=registration_hint(target.cwd))


def _identity_meant(transaction: Transaction, typed: str | None) -> str:
    state = transaction.read_plan()
    with blame(transaction.path):
        return state.identity(phase_meant(state, typed))


def note_phase(target: Target, typed: str | None, text: str) -> NoteAnswer:
    def note(transaction: Transaction) -> NoteAnswer:
        identity = _identity_meant(transaction, typed)
        transaction.apply(Note(identity, text))
        answer = NoteAnswer(phase=_describe(transaction, identity))
        answer.set_wake_ups(transaction.entry_id, rearm(transaction, Rearm()))
        return answer

    return transact(target, note)


def add_phase(target: Target, wanted: Report) -> PhaseInfo:
    def add(transaction: Transaction) -> PhaseInfo:
        phase = transaction.add_phase(wanted, by_owner=True)
        return describe_phase(transaction.state, phase)

    return transact(target, add)


def add_background(target: Target, goal: str, rules: Sequence[str]) -> None:
    from progressfile.parsers.plan.prose import with_goal_and_rules  # few calls need it

    refuse_agent(target.file, "give the plan a goal or a rule; use `progress note`")

    def add(transaction: Transaction) -> None:
        transaction.read_document()
        transaction.write_marks()
        transaction.take_document(with_goal_and_rules(transaction.read_document(), goal, rules), Author.OWNER)

    transact(target, add)


class Changed(NamedTuple):
    phases: list[PhaseInfo]
    entry_id: str
    entry: Entry
    run_is_alive: bool


def retry_phases(target: Target, typed: str | None) -> Changed:
    """Make a phase pending again or, with no id, all that have failed."""

    def retry(transaction: Transaction) -> Changed:
        state = transaction.read_plan()
        with blame(transaction.path):
            phases = state.having(Status.FAILED) if typed is None else leaves(find(state.plan, typed))
        identities = tuple(map(state.identity, phases))
        transaction.apply(Retry(identities))
        return changed_phases(transaction, identities)

    return transact(target, retry)


def skip_phases(target: Target, typed: str, note: str) -> Changed:
    """Take a phase out of the work or, of a group, what is not done."""
    refuse_agent(target.file, "skip a phase; if yours cannot be done, use `progress ask` or `progress fail`")

    def skip(transaction: Transaction) -> Changed:
        state = transaction.read_plan()
        with blame(transaction.path):
            named = leaves(find(state.plan, typed))
        phases = [phase for phase in named if state.status(phase) is not Status.DONE] or named
        identities = tuple(map(state.identity, phases))
        transaction.apply(Skip(identities, note))
        return changed_phases(transaction, identities)

    return transact(target, skip)


def changed_phases(transaction: Transaction, identities: Sequence[str]) -> Changed:
    phases = [_describe(transaction, identity) for identity in identities]
    return Changed(phases, transaction.entry_id, transaction.entry, transaction.run_is_alive)


def _describe(transaction: Transaction, identity: str) -> PhaseInfo:
    phase = transaction.state.phase(identity)
    assert phase
    return describe_phase(transaction.state, phase)
