"""show, check and trust."""

import sys
from collections import defaultdict
from typing import Annotated, Any

import typer

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.edits import mend
from progressfile.parsers.plan.model import Plan, Problem, Weight
from progressfile.parsers.plan.parse import require_phases
from progressfile.runner.cli.common import By, File, Json, Section, Session, VerifyAt, Worker, emit, target
from progressfile.runner.core.checks import EXEMPT, approve, unapproved
from progressfile.runner.core.text import brief, count, diff, printable
from progressfile.runner.job import Job, look, transact
from progressfile.runner.operations.answers import describe_phase
from progressfile.runner.registry.approval_file import load_approval, save_approval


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
    plan = look(target(session, file, section, by)).plan
    if raw and not as_json:
        text = plan.source.text
        sys.stdout.flush()
        sys.stdout.buffer.write((printable(text.replace("\r", "")) if sys.stdout.isatty() else text).encode())
        return
    phases = [describe_phase(phase) for phase in plan.phases]
    width = max(len(phase.id) for phase in plan.phases)
    lines = (f"{p.id:<{width}}  {p.status:<11}  {p.title}{p.notes and ' | ' + p.notes}" for p in plan.phases)
    emit({"phases": phases, **({"raw": plan.source.text} if raw else {})}, as_json, lambda: list(lines))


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

    def mended(job: Job) -> tuple[Job, str]:
        before = job.document.source.text
        job.replace_plan(mend(job.document))
        return job, diff(str(job.path), before, job.document.source.text)

    asked = target(session, file, section, by)
    job, changes = transact(asked, mended) if fix else (look(asked), "")
    result = _reading(job) | ({"diff": changes} if fix else {})
    emit(result, as_json, lambda: [changes or "Nothing to mend." * fix, *_reading_lines(result)])
    raise typer.Exit(0 if result["ok"] else 1)


def _problems(job: Job, plan: Plan) -> list[Problem]:
    if not plan.phases:
        try:
            require_phases(plan)
        except UserError as error:
            return [Problem(error.line, error.message, Weight.ALWAYS)]
    checks = [
        Problem(phase.line, f"the check `{phase.verify}` is not approved yet; see `progress trust`", Weight.NEVER)
        for phase in unapproved(plan, job.approval)
    ]
    return sorted(plan.problems + checks, key=lambda problem: problem.line)


def _reading(job: Job) -> dict[str, Any]:
    plan = job.document
    problems = [
        {"line": problem.line or None, "message": problem.message, "blocking": problem.weight is not Weight.NEVER}
        for problem in _problems(job, plan)
    ]
    return {
        **{"file": str(job.path), "shape": plan.shape, "counts": plan.counts()},
        "phases": [describe_phase(phase) for phase in plan.phases],
        "left_out": [{"line": box.line, "title": box.title, "reason": box.left_out} for box in plan.left_out()],
        "checks": {phase.id: phase.verify for phase in plan.phases if phase.verify},
        "verify": job.approval.every or None,
        **{"problems": problems, "ok": not any(problem["blocking"] for problem in problems)},
    }


def _reading_lines(result: dict[str, Any]) -> list[str]:
    phases, lines = result["phases"], []
    if phases:
        tally = ", ".join(f"{number} {status}" for status, number in result["counts"].items() if number)
        lines.append(f"{result['file']}: read as {result['shape']}, {count(len(phases), 'phase')} ({tally})")
        lines += [f"  line {p['line']}: {p['id']} {p['status']}: {brief(p['title'], 60)}" for p in phases[:10]]
        lines += [f"  and {len(phases) - 10} more: see `progress show`"] if phases[10:] else []
    lines += [f"Check of phase {key}: {command}" for key, command in result["checks"].items()]
    lines += [f"Check from --verify: {result['verify']}"] if result["verify"] else []
    reasons = defaultdict(list)
    for box in result["left_out"]:
        reasons[box["reason"]].append(str(box["line"]))
    for reason, rows in reasons.items():
        lines.append(f"Left out ({reason}): line{'s' * (len(rows) > 1)} {brief(', '.join(rows), 200)}")
    for problem in result["problems"]:
        place = f"{result['file']}:{problem['line']}" if problem["line"] else result["file"]
        lines.append(f"{place}: {'' if problem['blocking'] else 'note: '}{problem['message']}")
    return lines if result["problems"] else [*lines, "No problems."]


def trust_(
    verify: Annotated[str | None, typer.Option(metavar="CMD", help="A check for every phase.")] = None,
    verify_at: VerifyAt = None,
    session: Session = None,
    file: File = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Approve the plan's checks as they stand now, in place of any approved before.

    Read them first: `progress check` lists them. Approval covers each command, not the scripts that it calls.

    Example: progress trust --verify 'pytest -q'
    """

    def trust(job: Job) -> dict[str, Any]:
        approval = approve(job.plan, verify or "", verify_at == "end")
        old = load_approval(job.path, job.directory, registered=True)  # a person may approve it in any directory
        save_approval(job.batch, job.path, job.directory, approval)
        job.log("trusted")
        dropped = {*old.commands.values(), old.every} - {*approval.commands.values(), approval.every, EXEMPT, ""}
        approved = {"checks": approval.commands, "verify": approval.every or None}
        return approved | {"dropped": sorted(dropped), "directory": str(job.directory)}

    result = transact(target(session, file, section, by), trust)
    lines = [f"  phase {key}: {'no check' if text == EXEMPT else text}" for key, text in result["checks"].items()]
    lines += [f"  {'the last' if verify_at == 'end' else 'every'} phase: {verify}"] if verify else []
    head = f"Approved, to run in {result['directory']}:" if lines else "The plan has no checks; none is approved."
    emit(result, as_json, lambda: [head, *lines, *(f"No longer run: {command}" for command in result["dropped"])])
