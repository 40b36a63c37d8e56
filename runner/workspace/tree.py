"""The tree that a run works in: noting what each attempt changes in it."""

import json
import os
import shutil
import tempfile
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from progressfile.runner.registry.atomic_write import Batch
from progressfile.runner.registry.json_files import read_state
from progressfile.runner.registry.paths import home, open_attempt_path, snapshots_folder
from progressfile.runner.workspace import spare_copies
from progressfile.runner.workspace.capture import add_attempt
from progressfile.runner.workspace.change import CAME_BACK, EVERYTHING, Change, Edit, Version
from progressfile.runner.workspace.change_file import load_change, save_change
from progressfile.runner.workspace.files import carry_out, read_version, remove_if_empty, work_out
from progressfile.runner.workspace.git import GitError
from progressfile.runner.workspace.harm import note_dropped_commits, note_harm
from progressfile.runner.workspace.listing import Listing, TooLarge
from progressfile.runner.workspace.repository import find_repository
from progressfile.runner.workspace.snapshots import Snapshot, Snapshots
from progressfile.runner.workspace.staging import checked_out, path_in
from progressfile.runner.workspace.unfit_files import DEPENDENCY_FOLDERS

NO_GIT = "git is not installed"
_HEARTBEAT_SECONDS = 0.05


class _Start(NamedTuple):
    """How an attempt began."""

    change: str  # the name of the change that it adds to
    attempt: str
    root: str
    branch: str
    head: str
    litter: Sequence[str] = ()  # the paths that were not there, and that the client may leave behind empty


class Tree:
    def __init__(self, plan: Path, directory: Path, worktree: Path | None = None, job: int = 0) -> None:
        """`directory` is the owner's. The work is done there, unless the run or its job has a worktree."""
        self.plan = plan
        self.root = Path(os.path.realpath(worktree or directory))
        self.job = job
        self.is_worktree = worktree is not None
        self.repository = find_repository(self.root)
        self.has_git = shutil.which("git") is not None
        # In a worktree this is the agent's copy of the plan.
        self.plan_in_root = path_in(directory, plan)
        self._ours = self._own_paths(directory)
        self._snapshots = Snapshots(snapshots_folder(plan, job), self.root, self.repository, self._ours)
        self._open_attempt = open_attempt_path(plan, job)
        self._begun: tuple[_Start, Snapshot] | None = None
        self.last_attempt_changed_files = False
        self._tracks: dict[PurePosixPath, bool] = {}  # whether git tracks such a folder
        self._litter: Sequence[str] = ()
        self.found_absent: set[Path] = set()  # of the paths that may become litter
        self._agents_paths: set[str] = set()  # those that this run's agents have changed
        # The owner's work that an agent has discarded. A later agent may bring it back with `git stash pop`.
        self._taken_from_owner: dict[str, Version | None] = {}

    def _own_paths(self, directory: Path) -> set[str]:
        paths = {self.plan_in_root, path_in(self.root, home()), path_in(self.root, Path(tempfile.gettempdir()))}
        if folder := path_in(directory, self.plan.parent):  # the plan may be a link
            paths.add(f"{folder}/{self.plan.name}".removeprefix("./"))
        return {path for path in paths if path and path != "."}

    def survey(self) -> Listing:
        """What a snapshot would hold. Raises TooLarge, and writes nothing that lasts."""
        if not self.has_git:
            raise TooLarge(NO_GIT)
        with tempfile.TemporaryDirectory() as folder:
            _, listing = Snapshots(Path(folder, "git"), self.root, self.repository, self._ours).survey()
        return listing

    def snapshot(self) -> Snapshot:
        """Raises TooLarge or GitError."""
        self._snapshots.clear_if_full()
        return self._snapshots.take()

    def git_problem(self, branch: str | None) -> str:
        if not self.repository:
            return ""
        try:
            return self.repository.problem(branch)
        except GitError as error:
            return f"the repository cannot be read ({error}); repair it"

    def left_wrong(self, change: Change | None, branch: str | None) -> str:
        """What an agent must put right in git before its phase can end."""
        if problem := self.git_problem(branch):
            return problem
        if self.repository and change and (path := change.file_with_conflict_markers()):
            return f"{path} has conflict markers; resolve that conflict"
        return ""

    def is_cache(self, path: str) -> bool:
        """Whether it lies in a folder of dependencies or caches that git does not track."""
        folder = next((parent for parent in PurePosixPath(path).parents if parent.name in DEPENDENCY_FOLDERS), None)
        if not folder or not self.repository:
            return folder is not None
        if folder not in self._tracks:
            self._tracks[folder] = self.repository.tracks_folder(f"{self.repository.prefix}{folder}")
        return not self._tracks[folder]

    def change(self, name: str) -> Change:
        change = load_change(self.plan, name)
        if change and change.root == str(self.root):
            return change
        return Change(str(self.root), self.repository.prefix if self.repository else "")

    # An attempt

    def begin(self, name: str, attempt_id: str, branch: str | None, litter: Sequence[Path] = ()) -> None:
        """Note how the tree is before an agent starts. `litter` is what its client may leave behind, empty."""
        self.last_attempt_changed_files = False
        self.found_absent.update(path for path in litter if not os.path.lexists(path))
        self._litter = [str(path) for path in litter if path in self.found_absent]
        if not self.has_git:
            return
        if self.repository and (plan := path_in(self.repository.top, self.plan)):
            spare_copies.keep_copies(self.plan, spare_copies.PLAN, self.repository, [plan], {})
        try:
            before = self.snapshot()
        except (TooLarge, GitError) as error:
            change = self.change(name)
            change.left[EVERYTHING] = str(error)
            save_change(self.plan, name, change)
            return
        head = self.repository.head(branch or "") if self.repository else ""
        start = _Start(name, attempt_id, str(self.root), branch or "", head, self._litter)
        batch = Batch()
        batch.put(self._open_attempt, json.dumps({**start._asdict(), "snapshot": before}).encode())
        batch.commit()
        self._begun = (start, before)

    def put_back(self, earlier: str, name: str, attempt_id: str, branch: str | None) -> None:
        """Make an earlier change again, as the start of another. If any of it no longer applies, none is made."""
        change = load_change(self.plan, earlier)  # it may have been made in a job's tree
        rewrite = work_out(self.root, change.edits if change else {})
        if rewrite.steps and not rewrite.left:
            self.begin(name, attempt_id, branch)
            carry_out(self.root, rewrite)
            self.end()

    @contextmanager
    def showing_life(self) -> Iterator[None]:
        """After a crash, what changed later than the last sign of life is the owner's."""
        ended = threading.Event()

        def beat() -> None:
            while not ended.wait(_HEARTBEAT_SECONDS):
                with suppress(OSError):
                    os.utime(self._open_attempt)

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def end(self) -> Change | None:
        """Add what the agent did to its phase's change."""
        begun = self._begun
        self._begun = None
        remove_if_empty(self._litter)
        if not self.job:
            self.found_absent.clear()
        self.put_back_wiped()
        return self._close_attempt(*begun, died_at=None) if begun else None

    def interrupted_change(self) -> str:
        """The name of the change that `recover` would add to."""
        return str((read_state(self._open_attempt) or {}).get("change", ""))

    def recover(self) -> Change | None:
        """The same, for the attempt of a run that has died."""
        self.put_back_wiped()
        stored = read_state(self._open_attempt)
        if not stored or stored["root"] != str(self.root):
            return None
        before = Snapshot.from_json(stored.pop("snapshot"))
        remove_if_empty(stored.get("litter", ()))
        died_at = None
        if not self.is_worktree:  # in a worktree, no later edit is the owner's
            died_at = self._open_attempt.stat().st_mtime + 2 * _HEARTBEAT_SECONDS
        return self._close_attempt(_Start(**stored), before, died_at)

    def put_back_wiped(self) -> None:
        if self.repository and not self.job:  # the copies are of the run's tree
            for name in (spare_copies.DIRTY_FILES, spare_copies.PLAN):
                spare_copies.put_back_wiped(self.plan, name, self.repository)

    def _close_attempt(self, start: _Start, before: Snapshot, died_at: float | None) -> Change:
        change = self.change(start.change)
        if change.last_attempt != start.attempt:
            try:
                self._add_attempt(change, start, before, died_at)
            except (TooLarge, GitError) as error:
                change.left[EVERYTHING] = str(error)
            change.last_attempt = start.attempt
            save_change(self.plan, start.change, change)
        self._open_attempt.unlink()
        return change

    def _add_attempt(self, change: Change, start: _Start, before: Snapshot, died_at: float | None) -> None:
        owners = set(before.unsaved) - self._agents_paths - change.edits.keys()
        after = self._snapshots.take()
        edits_before = dict(change.edits)
        add_attempt(change, self._snapshots, before, after, died_at)
        self.last_attempt_changed_files = change.edits != edits_before
        self._agents_paths.update(change.edits.keys() - owners)
        repository = self.repository
        if not repository:
            return
        change.start = change.start or start.head
        if head := repository.head(start.branch):
            note_dropped_commits(change, repository, start.head, head)
            if died_at is not None:  # the owner may have committed since
                head = repository.last_commit_before(head, died_at, since=start.head)
            commits = repository.differences(start.head, head)
            change.add_commits({path: blobs for path, blobs in commits.items() if path.startswith(repository.prefix)})
            change.pulled |= repository.changed_before(before.taken_at, start.head, head) & change.committed.keys()
        if not self.is_worktree:
            note_harm(change, before, after, owners)
            self._follow_owners_work(change, owners)

    def _follow_owners_work(self, change: Change, owners: set[str]) -> None:
        for path in change.edits.keys() & self._taken_from_owner.keys():
            if change.edits[path].after == self._taken_from_owner[path]:
                change.left[path] = CAME_BACK
        for path in change.discarded & owners & change.edits.keys():
            self._taken_from_owner[path] = change.edits[path].before

    def adopt(self, name: str, files: Collection[str]) -> None:
        """Make a change of the uncommitted files that a version 1 record lists as its run's own."""
        repository = self.repository
        if not repository:
            return
        change = self.change(name)
        for file in map(Path, files):
            folder = path_in(self.root, file.parent)
            path = f"{folder}/{file.name}".removeprefix("./")
            if folder is None or path in self._ours or path in change.edits:
                continue
            full_path = repository.prefix + path
            blob = repository.blobs(repository.head(), [full_path]).get(full_path)
            after = read_version(self.root, path)
            if not (after and after.is_folder):
                change.add(path, Edit(checked_out(repository, full_path, blob) if blob else None, after))
        save_change(self.plan, name, change)

    def drop_snapshots(self) -> None:
        """They are needed only during an attempt. The changes have their own copies."""
        if not self._open_attempt.exists():
            self._snapshots.clear()
