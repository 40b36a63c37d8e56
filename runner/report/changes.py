"""`progress diff`: finding the change of a phase or of the night, and putting one back."""

from pathlib import Path

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.ids import find, lookup
from progressfile.runner.core.record import Fate
from progressfile.runner.core.state import State
from progressfile.runner.registry.entry_file import is_in_worktree
from progressfile.runner.registry.paths import job_folders
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.report.summary import night_of
from progressfile.runner.workspace.change import Change
from progressfile.runner.workspace.change_file import load_change
from progressfile.runner.workspace.files import carry_out, work_out


def change_of_phase(transaction: Transaction, typed: str, earlier: int) -> Change:
    """Its latest change, or with `earlier`, the one from that many retries before."""
    state = transaction.read_plan()
    newest_first = state.of(_identity(state, typed)).changes[::-1]
    if earlier and earlier >= len(newest_first):
        raise UserError(f"phase {typed} has no change that far back")
    for info in newest_first[earlier:]:
        if change := load_change(transaction.path, info.name):
            return change
        if info.fate not in (Fate.OPEN, Fate.IN_JOB):  # an open one may just not have been saved yet
            raise UserError(f"the change of phase {typed} is no longer kept, or no snapshot could be taken of it")
    return Change()


def _identity(state: State, typed: str) -> str:
    if not lookup(state.plan, typed):
        for identity, seen in reversed(state.record.gone.items()):
            if seen.id == typed:
                return identity
    return state.identity(find(state.plan, typed))


def change_of_night(transaction: Transaction) -> Change:
    """All that the last night has left in the tree."""
    phases = transaction.state.record.phases.values()
    infos = [info for phase in phases for info in phase.changes]
    elsewhere = {info.name for info in infos if info.fate in (Fate.SET_ASIDE, Fate.IN_JOB)}
    names = [line["change"] for _, line in night_of(transaction.path) if "change" in line]
    night = Change()
    # Jobs' changes come into the tree in the order of their merges, which is each one's last mention.
    for name in reversed(dict.fromkeys(reversed(names))):
        change = None if name in elsewhere else load_change(transaction.path, name)
        if change:
            night.prefix = change.prefix
            for path, edit in change.edits.items():
                night.add(path, edit)
    return night


def put_back(transaction: Transaction, change: Change) -> list[str]:
    """Make the change in the tree that the caller is in. Returns the files that this has changed."""
    root = transaction.directory
    if is_in_worktree(transaction.entry, transaction.target.cwd):
        root = Path(transaction.entry.get("worktree") or root)
    for top in job_folders(transaction.path).values():
        if transaction.target.cwd.resolve().is_relative_to(top):
            root = top / change.prefix
    rewrite = work_out(root, change.edits)
    if rewrite.left:
        path = next(iter(rewrite.left))
        message = "it has changed since, so nothing was put back; try `git apply --3way` on the patch, or do it by hand"
        raise UserError(message, file=root / path)
    carry_out(root, rewrite)
    for path, reason in rewrite.left.items():
        raise UserError(f"{reason}; the other files were put back", file=root / path)
    return [path for path in change.files() if path in rewrite.steps]
