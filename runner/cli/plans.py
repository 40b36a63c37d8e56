"""show, check and trust."""

from collections import Counter, defaultdict
from typing import Annotated

import typer

from progressfile.parsers.plan.model import Status
from progressfile.runner.cli.common import (
    By,
    File,
    Json,
    Section,
    Session,
    VerifyAt,
    Worker,
    emit,
    print_as_it_is,
    target,
)
from progressfile.runner.core.checks import EXEMPT
from progressfile.runner.core.text import brief, count
from progressfile.runner.operations import reading
from progressfile.runner.operations.advance import settled
from progressfile.runner.operations.answers import PhaseInfo, describe_phase
from progressfile.runner.operations.reading import CheckAnswer, TrustAnswer
from progressfile.runner.registry.transaction import look

_PHASES_LISTED = 10


def show_(
    raw: Annotated[bool, typer.Option("--raw", help="Print the file itself.")] = False,
    session: Session = None,
    file: File = None,
    worker: Worker = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """List the phases, with their ids and states.

    Example: progress show --file tasks.md
    """
    # Only a plan is printed: an agent may run this unasked, and must not read other files with it.
    transaction = look(target(session, file, section, by))
    state = settled(transaction)
    text = (transaction.plan_as_read or b"").decode()
    if raw and not as_json:
        print_as_it_is(text.encode())
        return
    phases = [describe_phase(state, phase) for phase in state.plan.phases]
    data: dict[str, object] = {"phases": phases}
    if raw:
        data["raw"] = text
    emit(data, as_json, lambda: _phase_lines(phases))


def _phase_lines(phases: list[PhaseInfo]) -> list[str]:
    width = max(len(phase.id) for phase in phases)
    lines = []
    for phase in phases:
        notes = f" | {phase.notes}" if phase.notes else ""
        if phase.question:
            notes += f" | asks: {phase.question}"
        lines.append(f"{phase.id:<{width}}  {phase.status:<11}  {phase.title}{notes}")
    return lines


def check_(
    fix: Annotated[bool, typer.Option("--fix", help="Mend what has one right answer, and show the diff.")] = False,
    session: Session = None,
    file: File = None,
    worker: Worker = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Say how the plan is read, and list its problems by line.

    Exits 1 if a problem would stop a run.

    Example: progress check --file tasks.md --fix
    """
    asked = target(session, file, section, by)
    answer = reading.fix_plan(asked) if fix else reading.check_plan(asked)
    emit(answer, as_json, lambda: _check_lines(answer))
    raise typer.Exit(0 if answer.ok else 1)


def _check_lines(answer: CheckAnswer) -> list[str]:
    lines = []
    if answer.diff is not None:
        lines.append(answer.diff or "Nothing to mend.")
    if answer.phases:
        lines += _reading_lines(answer)
    lines += [f"Check of phase {phase_id}: {command}" for phase_id, command in answer.checks.items()]
    if answer.verify:
        lines.append(f"Check from --verify: {answer.verify}")
    lines += _left_out_lines(answer)
    for problem in answer.problems:
        place = f"{answer.file}:{problem.line}" if problem.line else answer.file
        label = "" if problem.blocking else "note: "
        lines.append(f"{place}: {label}{problem.message}")
    lines += [f"Note: {remark}." for remark in answer.remarks]
    if answer.left_out and not answer.problems:
        lines.append("What is left out will not be worked on. If it is work, make it a step, or give --section.")
    elif not answer.problems:
        lines.append("No problems.")
    return lines


def _reading_lines(answer: CheckAnswer) -> list[str]:
    counted = Counter(phase.status for phase in answer.phases)
    tally = ", ".join(f"{counted[status]} {status}" for status in Status if counted[status])
    lines = [f"{answer.file}: read as {answer.shape}, {count(len(answer.phases), 'phase')} ({tally})"]
    for phase in answer.phases[:_PHASES_LISTED]:
        lines.append(f"  line {phase.line}: {phase.id} {phase.status}: {brief(phase.title, 60)}")
    if len(answer.phases) > _PHASES_LISTED:
        lines.append(f"  and {len(answer.phases) - _PHASES_LISTED} more: see `progress show`")
    return lines


def _left_out_lines(answer: CheckAnswer) -> list[str]:
    by_reason = defaultdict(list)
    for item in answer.left_out:
        by_reason[item.reason].append(str(item.line))
    lines = []
    for reason, numbers in by_reason.items():
        noun = "line" if len(numbers) == 1 else "lines"
        lines.append(f"Left out ({reason}): {noun} {brief(', '.join(numbers), 200)}")
    return lines


def trust_(
    verify: Annotated[str | None, typer.Option(metavar="CMD", help="A check for every phase.")] = None,
    verify_at: VerifyAt = None,
    session: Session = None,
    file: File = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Approve the plan's checks and progress.toml as they stand, in place of any approved before.

    Read them first: `progress check` lists them. Approval covers each command, not the scripts that it calls.

    Example: progress trust --verify 'pytest -q'
    """
    answer = reading.trust(target(session, file, section, by), verify, verify_at)
    emit(answer, as_json, lambda: _trust_lines(answer))


def _trust_lines(answer: TrustAnswer) -> list[str]:
    lines = [f"Approved, to run in {answer.directory}:"]
    if not answer.checks and not answer.verify:
        lines = ["The plan has no checks; none is approved."]
    for phase_id, command in answer.checks.items():
        lines.append(f"  phase {phase_id}: {'no check' if command == EXEMPT else command}")
    if answer.verify:
        lines.append(f"  {'the last' if answer.at_end else 'every'} phase: {answer.verify}")
    if answer.settings:
        lines += ["Approved from progress.toml:", *(f"  {line}" for line in answer.settings)]
    return lines + [f"No longer run: {command}" for command in answer.dropped]
