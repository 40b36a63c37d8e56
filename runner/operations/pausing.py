"""pause, resume and remove. They change the entry, never the plan."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from progressfile.parsers.errors import UserError
from progressfile.runner.core.effects import Stop
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.events import Pause, Rearm, Released, Resume
from progressfile.runner.core.transitions import PauseReason
from progressfile.runner.operations.advance import rearm
from progressfile.runner.operations.answers import WithWakeUps
from progressfile.runner.registry.entry_file import directory_of, plan_of
from progressfile.runner.registry.inbox import refuse_agent
from progressfile.runner.registry.paths import job_folders, plan_folder
from progressfile.runner.registry.run_file import run_path
from progressfile.runner.registry.run_lock import end_survivors
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import Transaction, transact


class EntryAnswer(WithWakeUps, kw_only=True):
    task: str
    status: str
    removed: list[str] = []
    file: str = ""
    branch: str = ""


def describe_entry(transaction: Transaction) -> EntryAnswer:
    entry = transaction.entry
    return EntryAnswer(session=transaction.entry_id, task=entry["task_name"], status=entry["status"])


def pause(target: Target) -> EntryAnswer:
    def set_paused(transaction: Transaction) -> EntryAnswer:
        transaction.apply(Pause(PauseReason.OWNER))
        answer = describe_entry(transaction)
        answer.set_wake_ups(transaction.entry_id, rearm(transaction, Rearm(Stop("paused"))))
        return answer

    return _stop_work(target, set_paused)


def resume(target: Target) -> Transaction:
    refuse_agent(None, "resume a plan; go on with your phase")

    def set_active(transaction: Transaction) -> Transaction:
        _refuse_if_git_has_moved(transaction)
        transaction.apply(Resume())
        return transaction

    return transact(target, set_active)


def _refuse_if_git_has_moved(transaction: Transaction) -> None:
    entry = transaction.entry
    branch = transaction.state.record.branch
    if not entry.get("mode") or branch is None or transaction.run_is_alive:
        return
    from progressfile.runner.workspace.repository import find_repository  # a chat's plan does without git

    folder = Path(entry.get("worktree") or transaction.directory)
    repository = find_repository(folder)
    if repository and (problem := repository.problem(branch)):
        raise UserError(problem, file=folder)


def _delete_worktree(entry: Entry) -> None:
    if not entry.get("worktree"):
        return
    from progressfile.runner.workspace.worktrees import delete_worktree, worktree_at

    if worktree := worktree_at(entry):
        delete_worktree(worktree, plan_of(entry))


def _delete_job_trees(entry: Entry) -> None:
    """Those that a killed run has left."""
    if job_folders(plan_of(entry)):
        from progressfile.runner.workspace.job_trees import delete_job_trees

        delete_job_trees(plan_of(entry), directory_of(entry))


def remove(target: Target) -> EntryAnswer:
    """Delete the entry and its worktree, and free its claims. The plan and the branch stay."""

    def delete(transaction: Transaction) -> EntryAnswer:
        entry_id = transaction.entry_id
        state = transaction.state
        if state.entry.get("worktree") and state.caller.shut_out and state.record.attempts():
            raise UserError("an agent is working in the run's worktree; `progress pause` it first")
        _delete_worktree(state.entry)
        answer = EntryAnswer(task=transaction.entry["task_name"], status="removed")
        answer.removed = [entry_id]
        answer.file = str(transaction.path)
        answer.branch = state.entry.get("branch") or ""
        answer.set_wake_ups(entry_id, rearm(transaction, Rearm(Stop("not_registered"))))
        transaction.log("removed")
        del transaction.registry.entries[entry_id]
        transaction.batch.remove(run_path(entry_id))
        workers = {phase.worker for phase in transaction.state.record.phases.values() if phase.worker}
        transaction.apply(Released(frozenset(workers - transaction.registry.entries.keys())))
        return answer

    return _stop_work(target, delete)


def _stop_work(target: Target, action: Callable[[Transaction], EntryAnswer]) -> EntryAnswer:
    """A live run ends its agent itself. The agent of a killed run is ours to end."""
    transaction, answer = transact(target, lambda transaction: (transaction, action(transaction)))
    if not transaction.run_is_alive:
        end_survivors(transaction.path, transaction.state.record)
        if answer.removed:
            _delete_job_trees(transaction.entry)
    return answer


def remove_finished(target: Target) -> list[str]:
    """Delete every finished entry, with its logs, changes and worktree. Returns their ids."""

    def delete(transaction: Transaction) -> list[str]:
        entries = transaction.registry.entries
        finished = []
        for entry_id, entry in entries.items():
            if entry["status"] == "done":
                with suppress(UserError):  # an entry whose worktree has unsaved work stays; `remove` there says why
                    _delete_worktree(entry)
                    _delete_job_trees(entry)
                    finished.append(entry_id)
        folders = {plan_folder(plan_of(entries.pop(entry_id))) for entry_id in finished}
        folders -= {plan_folder(plan_of(entry)) for entry in entries.values()}
        for entry_id in finished:
            transaction.batch.remove(run_path(entry_id))
        for folder in folders:
            shutil.rmtree(folder / "logs", ignore_errors=True)
            shutil.rmtree(folder / "changes", ignore_errors=True)
        return finished

    return transact(target, delete)
