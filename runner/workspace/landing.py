"""What becomes of a phase's change: it is committed, or it is set aside."""

from collections.abc import Iterator
from contextlib import contextmanager

from progressfile.runner.core.effects import Commit, SetAside
from progressfile.runner.core.events import CommitRefused, Committed, Event, GitMoved, WasSetAside
from progressfile.runner.registry.run_lock import process_tag
from progressfile.runner.workspace import spare_copies
from progressfile.runner.workspace.change import COMMITTED_SINCE, EVERYTHING, PULLED, Change, Edit, Version
from progressfile.runner.workspace.change_file import changed_files, save_change
from progressfile.runner.workspace.commits import Committer, Refused
from progressfile.runner.workspace.files import carry_out, read_version, work_out
from progressfile.runner.workspace.git import GitError, git_text
from progressfile.runner.workspace.repository import Blob, Repository
from progressfile.runner.workspace.staging import Staging, is_same, plan_blob, stage
from progressfile.runner.workspace.tree import Tree


def commit(tree: Tree, request: Commit, timeout: float) -> Event:
    if problem := tree.git_problem(request.branch):
        return GitMoved(problem)
    change = _present_change(tree, request.change)
    if EVERYTHING in change.left:
        return Committed(request.phase, left=change.left)
    if path := change.file_with_conflict_markers():
        return CommitRefused(request.phase, f"{path} has conflict markers")
    repository = tree.repository
    if not repository:
        return Committed(request.phase, impossible="this is no longer a git repository")
    committer = Committer(repository, process_tag(tree.plan, f"commit {request.change}"), timeout)
    in_tree = _versions_in_tree(tree, change)
    try:
        with taking_in_rewrites(tree, request.change, change):
            return _commit(tree, repository, committer, request, change)
    except Refused as refusal:
        return CommitRefused(request.phase, str(refusal), may_pass_now=in_tree != _versions_in_tree(tree, change))
    except GitError as error:
        return Committed(request.phase, impossible=str(error))


@contextmanager
def taking_in_rewrites(tree: Tree, name: str, change: Change) -> Iterator[None]:
    """What a hook or a check does meanwhile to the phase's files is part of the phase's work."""
    untouched = [path for path, edit in change.files().items() if read_version(tree.root, path) == edit.after]
    try:
        yield
    finally:
        _take_in(tree, name, change, untouched)


def _commit(tree: Tree, repository: Repository, committer: Committer, request: Commit, change: Change) -> Committed:
    staging = stage(repository, change, is_worktree=tree.is_worktree)
    blobs = staging.blobs | _plan_in_commit(tree, repository, change)
    made = committer.made_earlier()
    if not made and _is_worth_a_commit(repository, staging, tree.is_worktree):
        not_from_tree = _not_as_in_tree(tree, repository, change, staging)
        if committer.has_hooks():
            not_in_commit = (set(repository.dirty()) - blobs.keys()) | not_from_tree
            spare_copies.keep_copies(tree.plan, spare_copies.DIRTY_FILES, repository, not_in_commit, blobs)
        try:
            made = committer.commit(blobs, request.message, not_from_tree=not_from_tree)
        finally:
            tree.put_back_wiped()
    committer.bring_index_up_to(repository.head(), blobs if made else staging.blobs)
    _unstage(repository, committer, change, ())
    return Committed(request.phase, *_described(repository, made), left=staging.left)


def _is_worth_a_commit(repository: Repository, staging: Staging, is_worktree: bool) -> bool:
    """The marks alone are not, if the phase has work and none of it can go with them."""
    has_work = any(path.removeprefix(repository.prefix) not in staging.left for path in staging.blobs)
    return has_work or not staging.left or is_worktree


def _plan_in_commit(tree: Tree, repository: Repository, change: Change) -> dict[str, Blob | None]:
    if not tree.is_worktree:
        return plan_blob(repository, tree.plan)
    # The branch must leave the plan alone, or the merge would meet the marks in the owner's copy.
    path = f"{repository.prefix}{tree.plan_in_root}"
    return {path: change.committed[path][0]} if path in change.committed else {}


def _not_as_in_tree(tree: Tree, repository: Repository, change: Change, staging: Staging) -> set[str]:
    """The files whose version in the tree holds more than the phase's work."""
    paths = {repository.prefix + path for path in staging.merged}
    if tree.is_worktree:
        paths.add(f"{repository.prefix}{tree.plan_in_root}")
    for path, edit in change.files().items():
        if read_version(tree.root, path) != edit.after:
            paths.add(repository.prefix + path)
    return paths


def _described(repository: Repository, made: str) -> tuple[str, str]:
    if not made:
        return "", ""
    line = git_text(repository.top, "log", "-1", "--no-show-signature", "--format=%h %s", made)
    short, _, subject = line.partition(" ")
    return short, subject


def set_aside(tree: Tree, request: SetAside, timeout: float) -> Event:
    if not request.is_in_tree:
        return WasSetAside(request.phase, tuple(changed_files(tree.plan, request.change)), {})
    if problem := tree.git_problem(request.branch):
        return GitMoved(problem)
    # Its copy has been on disk since the attempt ended, and only what matches that copy is taken out.
    change = _present_change(tree, request.change)
    if EVERYTHING in change.left:
        return WasSetAside(request.phase, (), change.left)
    if tree.repository:
        change.left |= dict.fromkeys(_committed_by_owner(tree.repository, change), COMMITTED_SINCE)
    # To undo other people's commits would take their work away in the morning's merge.
    change.left |= {path.removeprefix(change.prefix): PULLED for path in change.pulled}
    edits = {path: edit.reversed() for path, edit in change.edits.items() if path not in change.left}
    rewrite = work_out(tree.root, edits)
    carry_out(tree.root, rewrite)
    left = change.left | rewrite.left
    files = tuple(path for path in change.files() if path not in left)
    if not tree.repository:
        return WasSetAside(request.phase, files, left)

    committer = Committer(tree.repository, process_tag(tree.plan, f"undo {request.change}"), timeout)
    try:
        made = _undo_commits(tree, tree.repository, committer, change, request.message) if request.message else ""
        _unstage(tree.repository, committer, change, files)
    except (GitError, Refused) as error:
        return WasSetAside(request.phase, files, left, impossible=str(error))
    return WasSetAside(request.phase, files, left, *_described(tree.repository, made))


def _committed_by_owner(repository: Repository, change: Change) -> list[str]:
    """The phase's files that went into a commit between its attempts."""
    found = []
    for full_path, (_, blob) in repository.differences(change.start, repository.head()).items():
        path = full_path.removeprefix(repository.prefix)
        edit = change.edits.get(path) if full_path.startswith(repository.prefix) else None
        if edit and full_path not in change.committed and is_same(repository, full_path, blob, edit.of_files().after):
            found.append(path)
    return found


def _undo_commits(tree: Tree, repository: Repository, committer: Committer, change: Change, message: str) -> str:
    committed = {path: blobs for path, blobs in change.committed.items() if path not in change.pulled}
    if not tree.is_worktree:
        committed.pop(f"{repository.prefix}{tree.plan_in_root}", None)
    in_head = repository.blobs(repository.head(), list(committed))
    # A file that has been committed again since is no longer the agent's alone.
    blobs = {path: old for path, (old, new) in committed.items() if in_head.get(path) in (old, new)}
    made = committer.made_earlier() or committer.commit(blobs, message, hooks=False)
    committer.bring_index_up_to(repository.head(), blobs)
    return made


def _unstage(repository: Repository, committer: Committer, change: Change, files: tuple[str, ...]) -> None:
    """What the agent has staged would otherwise get into the next commit that anyone makes."""
    paths = {*files, *change.staged_by_agent} - change.staged_by_owner
    if agents := {repository.prefix + path for path in paths}:
        committer.bring_index_up_to(repository.head(), agents & repository.staged().keys())
    if change.staged_over:  # the index may have been the only place that had the owner's version
        committed_since = repository.differences(change.start, repository.head())
        owners = {repository.prefix + path: blob for path, blob in change.staged_over.items()}
        committer.stage({path: blob for path, blob in owners.items() if path not in committed_since})


def _present_change(tree: Tree, name: str) -> Change:
    change = tree.change(name)
    if tree.is_worktree:  # the owner works elsewhere, so it was a check that has rewritten the phase's files
        _take_in(tree, name, change, list(change.files()))
    return change


def _versions_in_tree(tree: Tree, change: Change) -> dict[str, Version | None]:
    versions = {path: read_version(tree.root, path) for path in change.files()}
    if tree.plan_in_root:
        versions[tree.plan_in_root] = read_version(tree.root, tree.plan_in_root)
    return versions


def _take_in(tree: Tree, name: str, change: Change, paths: list[str]) -> None:
    """Count what these files hold now as the phase's work."""
    edits = {path: Edit(change.edits[path].before, read_version(tree.root, path)) for path in paths}
    if any(edit != change.edits[path] for path, edit in edits.items()):
        change.edits |= edits
        save_change(tree.plan, name, change)
