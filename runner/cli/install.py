"""install, uninstall and doctor."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from progressfile.parsers.errors import UserError
from progressfile.runner.chat import install
from progressfile.runner.chat.doctor import examine
from progressfile.runner.cli.common import Json, emit, target
from progressfile.runner.core.text import diff
from progressfile.runner.registry.atomic_write import Changed, locked, make_folder
from progressfile.runner.registry.paths import audit, state
from progressfile.runner.registry.transaction import look

Project = Annotated[bool, typer.Option("--project", help="For this directory only, in ./.claude.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the diff, and change nothing.")]


def _apply(edits: list[install.Edit], dry_run: bool, as_json: bool, closing: str) -> None:
    shown = [edit for edit in edits if edit.shown]
    result: dict[str, object] = {"changed": [str(edit.path) for edit in shown]}
    if dry_run:
        lines = [_diff(edit) for edit in shown]
        result["diff"] = "\n".join(lines)
    else:
        _write(edits)
        lines = []
        for edit in shown:
            verb = "Removed" if edit.new is None else "Wrote"
            lines.append(f"{verb} {edit.path}")
        lines.append(closing)
    emit(result, as_json, lambda: lines if shown else ["Nothing to change."])


def _diff(edit: install.Edit) -> str:
    before = (edit.old or b"").decode(errors="replace")
    after = (edit.new or b"").decode(errors="replace")
    return diff(str(edit.path), before, after)


def _write(edits: list[install.Edit]) -> None:
    if not edits:
        return
    try:
        with locked() as batch:
            for edit in edits:
                if edit.new is None:
                    batch.remove(edit.path)
                else:
                    batch.put_if_unchanged(edit.path, edit.new, edit.old, 0o666 if edit.shown else 0o600)
    except Changed as changed:
        raise UserError("it changed just now, so nothing was written; try again", file=changed.args[0]) from None


def install_(
    hooks: Annotated[bool, typer.Option("--hooks", help="Add the hooks too.")] = False,
    project: Project = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Set up Claude Code: the /wakeup-setup skill, allow rules, the status line and the sandbox.

    Example: progress install --hooks
    """
    edits = install.to_install(Path.cwd() if project else None, hooks=hooks)
    if not dry_run:
        for folder in (audit(), state()):
            make_folder(folder)  # a sandbox can open up only a folder that exists
    _apply(edits, dry_run, as_json, "Start a new chat, and type /wakeup-setup. `progress doctor` checks the rest.")


def uninstall_(project: Project = False, dry_run: DryRun = False, as_json: Json = False) -> None:
    """Take out what `install` put in, and restore what was there before."""
    directory = Path.cwd() if project else None
    edits = install.to_uninstall(directory)
    _apply(edits, dry_run, as_json, "Your plans and their state are untouched.")
    if edits and not dry_run:
        levels = 3 if project else 2  # a project's `.claude` may be ours too
        with suppress(OSError):  # as far as they are empty
            for folder in install.place(directory).skill.parents[:levels]:
                folder.rmdir()


def doctor_(as_json: Json = False) -> None:
    """Say what would spoil tonight, with the fix for each. Exits 1 if anything would."""
    findings = examine(look(target()))
    lines = [f"{finding.problem}\n  Fix: {finding.fix}" for finding in findings]
    result = {"ok": not findings, "problems": [finding._asdict() for finding in findings]}
    emit(result, as_json, lambda: lines or ["Nothing found that would spoil tonight."])
    raise typer.Exit(1 if findings else 0)
