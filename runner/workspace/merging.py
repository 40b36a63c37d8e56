"""Moving a phase's change between a job's tree and the run's. Each step saves the change before it writes a file."""

from progressfile.runner.core.effects import Merge
from progressfile.runner.core.events import Event, GitMoved, Merged, MergeRefused
from progressfile.runner.workspace.change import Change, Edit, Version
from progressfile.runner.workspace.change_file import load_change, save_change
from progressfile.runner.workspace.files import Rewrite, carry_out, read_version, work_out
from progressfile.runner.workspace.git import merge_texts
from progressfile.runner.workspace.staging import is_same
from progressfile.runner.workspace.tree import Tree

_LABELS = ("other work that has landed", "this phase")
_OUR_MARKER = f"<<<<<<< {_LABELS[0]}".encode()


def bring_to_job(tree: Tree, name: str, earlier: str = "") -> list[str]:
    """Make the phase's change, or else an earlier one, again on a fresh tree. Returns the files that conflict."""
    old = load_change(tree.plan, name) or (load_change(tree.plan, earlier) if earlier else None)
    if not old:
        return []
    rewrite = _worked_out(tree, old)
    for path in rewrite.left:
        current = read_version(tree.root, path)
        rewrite.steps[path] = Edit(current, _with_markers(old.edits[path], current))
    change = _based_on(tree, rewrite)
    save_change(tree.plan, name, change)
    carry_out(tree.root, rewrite)
    return sorted({*rewrite.left, *_with_our_markers(change)})


def _with_markers(edit: Edit, current: Version | None) -> Version | None:
    """Both versions in one text. Where that cannot be, the phase's own, which would otherwise be lost."""
    before, after = edit.of_files()
    if not (current and after and current.is_file and after.is_file):
        return edit.after
    data = merge_texts(before.data if before else b"", current.data, after.data, _LABELS)
    return after if data is None else Version(after.mode, data)


def _with_our_markers(change: Change) -> list[str]:
    found = []
    for path, (before, after) in change.files().items():
        if after and _OUR_MARKER in after.data and not (before and _OUR_MARKER in before.data):
            found.append(path)
    return found


def merge(tree: Tree, request: Merge) -> Event:
    if problem := tree.git_problem(request.branch):
        return GitMoved(problem)
    change = load_change(tree.plan, request.change) or tree.change(request.change)
    if fault := _fault_of(change):
        return MergeRefused(request.phase, fault)
    rewrite = _worked_out(tree, change)
    has_begun = change.root == str(tree.root)  # before a crash
    if rewrite.left:
        if has_begun:
            _take_out(tree, change)
        return MergeRefused(
            request.phase, f"its change conflicts with other work in {_named(rewrite)}", is_conflict=True
        )

    if not has_begun:
        change = _based_on(tree, rewrite)
        change.discarded = _back_to_head(tree, change)
        save_change(tree.plan, request.change, change)
    carry_out(tree.root, rewrite)
    if rewrite.left:
        _take_out(tree, change)
        return MergeRefused(request.phase, f"something is in the way of {_named(rewrite)}")
    return Merged(request.phase)


def _back_to_head(tree: Tree, change: Change) -> set[str]:
    """The files whose uncommitted work the job's agent has thrown away."""
    repository = tree.repository
    if not repository or tree.is_worktree:
        return set()
    edits = {path: edit for path, edit in change.files().items() if edit.before}
    in_head = repository.blobs(repository.head(), [repository.prefix + path for path in edits])
    contents = {edit.after.data for edit in change.files().values() if edit.after}
    discarded = set()
    for path, (before, after) in edits.items():
        full_path = repository.prefix + path
        has_moved = before is not None and before.data in contents
        if not has_moved and is_same(repository, full_path, in_head.get(full_path), after):
            discarded.add(path)
    return discarded


def _take_out(tree: Tree, change: Change) -> None:
    carry_out(tree.root, work_out(tree.root, {path: edit.reversed() for path, edit in change.edits.items()}))


def _named(rewrite: Rewrite) -> str:
    return ", ".join(sorted(rewrite.left)[:20])


def _fault_of(change: Change) -> str:
    if change.left:
        return f"its work on {next(iter(change.left))} could not be saved; do that again"
    if path := change.file_with_conflict_markers() or next(iter(_with_our_markers(change)), ""):
        return f"{path} has conflict markers; resolve that conflict"
    if change.dropped_commit:
        return "git was moved to another commit; read `git diff`, and undo all in it that is not this phase's work"
    return ""


def _worked_out(tree: Tree, change: Change) -> Rewrite:
    rewrite = work_out(tree.root, change.edits)
    for path, (_, after) in change.edits.items():
        current = read_version(tree.root, path) if after and after.is_folder else None
        if current and not current.is_folder and path not in rewrite.steps:
            rewrite.left[path] = "a file is in its place"
    # Every job's tools write their own caches, so there the tree's version stays.
    return rewrite._replace(left={path: why for path, why in rewrite.left.items() if not tree.is_cache(path)})


def _based_on(tree: Tree, rewrite: Rewrite) -> Change:
    """The change as if its agent had made it in this tree."""
    change = Change(str(tree.root), edits=dict(rewrite.steps))
    if repository := tree.repository:
        change.prefix = repository.prefix
        change.start = repository.head()
        staged = repository.staged()
        change.staged_by_owner = {path for path in change.edits if repository.prefix + path in staged}
    return change
