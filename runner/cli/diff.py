"""diff."""

import os
import sys
from typing import Annotated

import typer

from progressfile.runner.cli.common import File, Json, Session, emit, print_as_it_is, target
from progressfile.runner.core.text import count
from progressfile.runner.registry.transaction import look
from progressfile.runner.report.changes import change_of_night, change_of_phase, put_back
from progressfile.runner.workspace.patch import render


def diff_(
    phase: Annotated[str | None, typer.Argument(metavar="[ID]", help="By default, the whole last night.")] = None,
    stat: Annotated[bool, typer.Option("--stat", help="Only the files, and how much each has changed.")] = False,
    apply: Annotated[bool, typer.Option("--apply", help="Put the phase's change back into the tree.")] = False,
    earlier: Annotated[int, typer.Option(metavar="N", min=0, help="The change from before its last N retries.")] = 0,
    session: Session = None,
    file: File = None,
    as_json: Json = False,
) -> None:
    """Print what a run's agents have changed, kept or set aside, as a patch that `git apply` takes.

    Example: progress diff 3 --stat
    """
    if phase is None and (apply or earlier):
        raise typer.BadParameter("give the phase's ID", param_hint="--apply and --earlier")
    transaction = look(target(session, file))
    change = change_of_night(transaction) if phase is None else change_of_phase(transaction, phase, earlier)
    if apply:
        files = put_back(transaction, change)
        emit({"files": files}, as_json, lambda: [f"Put back {count(len(files), 'file')}.", *files])
        return

    files = list(change.files())
    patch = render(change, summary=stat) if files else b""
    if as_json:
        emit({"files": files, "patch": os.fsdecode(patch)}, True, list)
    elif patch:
        print_as_it_is(patch)
    else:
        print("No file was changed.", file=sys.stderr)
