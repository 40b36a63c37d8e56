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
from progressfile.runner.job import look
from progressfile.runner.registry.atomic_write import Changed, locked, make_folder
from progressfile.runner.registry.paths import audit, state

Project = Annotated[bool, typer.Option("--project", help="For this directory only, in ./.claude.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the diff, and change nothing.")]


def _apply(edits: list[install.Edit], dry_run: bool, as_json: bool, closing: str) -> None:
    if edits and not dry_run:
        try:
            with locked() as batch:
                for path, old, new, shown in edits:
                    mode = 0o666 if shown else 0o600
                    batch.remove(path) if new is None else batch.put_if_unchanged(path, new, old, mode)
        except Changed as changed:
            raise UserError("it changed just now, so nothing was written; try again", file=changed.args[0]) from None
    edits = [edit for edit in edits if edit.shown]
    diffs = [diff(str(e.path), *((data or b"").decode(errors="replace") for data in (e.old, e.new))) for e in edits]
    lines = diffs if dry_run else [*(f"{'Removed' if e.new is None else 'Wrote'} {e.path}" for e in edits), closing]
    result = {"changed": [str(edit.path) for edit in edits], **({"diff": "\n".join(diffs)} if dry_run else {})}
    emit(result, as_json, lambda: lines if edits else ["Nothing to change."])


def install_(
    hooks: Annotated[bool, typer.Option("--hooks", help="Add the hooks too.")] = False,
    project: Project = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Set up Claude Code: the /wakeup-setup skill, allow rules and the status line.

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
        with suppress(OSError):  # as far as they are empty
            for folder in install.place(directory).skill.parents[: 3 if project else 2]:
                folder.rmdir()


def doctor_(as_json: Json = False) -> None:
    """Say what would spoil tonight, with the fix for each. Exits 1 if anything would."""
    findings = examine(look(target()))
    lines = [f"{finding.problem}\n  Fix: {finding.fix}" for finding in findings]
    result = {"ok": not findings, "problems": [finding._asdict() for finding in findings]}
    emit(result, as_json, lambda: lines or ["Nothing found that would spoil tonight."])
    raise typer.Exit(1 if findings else 0)
