"""check and trust: how a plan is read, and approving its checks."""

from pathlib import Path

from msgspec import Struct

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.edits import mend
from progressfile.parsers.plan.model import WORK_STATES, Plan, Problem, Weight
from progressfile.parsers.plan.parse import require_phases
from progressfile.parsers.plan.remarks import reading_remarks
from progressfile.runner.core.checks import Approval, approve, is_command
from progressfile.runner.core.events import Author
from progressfile.runner.core.state import State
from progressfile.runner.core.text import diff
from progressfile.runner.operations.answers import PhaseInfo, describe_phase
from progressfile.runner.registry.approval_file import save_approval
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import Transaction, look, transact


class Finding(Struct):
    line: int | None
    message: str
    blocking: bool


class ItemLeftOut(Struct):
    line: int
    title: str
    reason: str


class CheckAnswer(Struct, omit_defaults=True):
    file: str
    shape: str
    counts: dict[str, int]
    phases: list[PhaseInfo]
    left_out: list[ItemLeftOut]
    checks: dict[str, str]
    verify: str | None
    problems: list[Finding]
    ok: bool
    remarks: list[str] = []
    diff: str | None = None


class TrustAnswer(Struct):
    checks: dict[str, str]  # by phase id
    verify: str | None
    dropped: list[str]
    directory: str
    at_end: bool
    settings: list[str]


def check_plan(target: Target) -> CheckAnswer:
    return _describe(look(target))


def fix_plan(target: Target) -> CheckAnswer:
    def fix(transaction: Transaction) -> CheckAnswer:
        transaction.read_document()
        transaction.write_marks()
        before = transaction.read_document()
        after = mend(before)
        transaction.take_document(after, Author.OWNER)
        answer = _describe(transaction)
        answer.diff = diff(str(transaction.path), before.source.text, after.source.text)
        return answer

    return transact(target, fix)


def _describe(transaction: Transaction) -> CheckAnswer:
    plan = transaction.read_document()
    state = transaction.state
    findings = [
        Finding(problem.line or None, problem.message, blocking=problem.weight is not Weight.NEVER)
        for problem in _problems(state, plan)
    ]
    return CheckAnswer(
        file=str(transaction.path),
        shape=plan.shape,
        counts=state.counts() if plan.phases else {status.value: 0 for status in WORK_STATES},
        phases=[describe_phase(state, phase) for phase in plan.phases],
        left_out=[ItemLeftOut(item.line, item.title, item.left_out) for item in plan.left_out()],
        checks={phase.id: phase.verify for phase in plan.phases if phase.verify},
        verify=state.approvals.in_force.every or None,
        problems=findings,
        remarks=reading_remarks(plan) + _hard_links(transaction.path),
        ok=not any(finding.blocking for finding in findings),
    )


def _hard_links(plan: Path) -> list[str]:
    if plan.stat().st_nlink == 1:
        return []
    return ["the file has another hard link, which will keep the old text when we write it; use a symbolic link"]


def _problems(state: State, plan: Plan) -> list[Problem]:
    if not plan.phases:
        try:
            require_phases(plan)
        except UserError as error:
            return [Problem(error.line, error.message, Weight.ALWAYS)]
    problems = list(plan.problems)
    for phase, command in state.unapproved().items():
        message = f"the check `{command}` is not approved yet; see `progress trust`"
        problems.append(Problem(phase.line, message, Weight.NEVER))
    return sorted(problems, key=lambda problem: problem.line)


def approval_as_it_stands(state: State, every: str, *, at_end: bool) -> Approval:
    assert state.identified
    return approve(state.identified.phases, every, at_end=at_end, plan_number=state.record.plan_number)


def trust(target: Target, verify: str | None, verify_at: str | None) -> TrustAnswer:
    """Approve the plan's checks, and the project's settings."""
    from progressfile.runner.core.options import as_lines  # the other commands here do without these
    from progressfile.runner.registry.settings_files import approve_values, projects_values

    def approve_checks(transaction: Transaction) -> TrustAnswer:
        state = transaction.read_plan()
        values = projects_values(transaction.directory, transaction.now)
        approve_values(transaction.batch, transaction.directory, values)
        every = values.get("verify", "") if verify is None else verify
        at_end = (verify_at or values.get("verify-at")) == "end"
        approval = approval_as_it_stands(state, every, at_end=at_end)
        save_approval(transaction.batch, transaction.path, transaction.directory, approval)
        transaction.log("trusted")
        checks = {phase.id: phase.verify for phase in state.plan.by_id.values() if phase.verify}
        dropped = _commands(state.approvals.in_force) - _commands(approval)
        return TrustAnswer(checks, every or None, sorted(dropped), str(transaction.directory), at_end, as_lines(values))

    return transact(target, approve_checks)


def _commands(approval: Approval) -> set[str]:
    return set(filter(is_command, (*approval.commands.values(), approval.every)))
