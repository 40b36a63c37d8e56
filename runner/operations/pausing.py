"""pause, resume and remove. They change the entry, never the plan."""

import shutil
from collections.abc import Callable

from progressfile.parsers.errors import UserError
from progressfile.runner.core.effects import Stop
from progressfile.runner.core.events import Pause, Rearm, Released, Resume
from progressfile.runner.core.transitions import PauseReason
from progressfile.runner.operations.advance import rearm
from progressfile.runner.operations.answers import WithWakeUps
from progressfile.runner.registry.entry_file import plan_of
from progressfile.runner.registry.inbox import own_inbox
from progressfile.runner.registry.paths import plan_folder
from progressfile.runner.registry.run_file import run_path
from progressfile.runner.registry.run_lock import end_survivors
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import Transaction, transact


class EntryAnswer(WithWakeUps, kw_only=True):
    task: str
    status: str
    removed: list[str] = []
    file: str = ""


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
    if own_inbox(None):
        raise UserError("only the owner can resume a plan; go on with your phase")

    def set_active(transaction: Transaction) -> Transaction:
        transaction.apply(Resume())
        return transaction

    return transact(target, set_active)


def remove(target: Target) -> EntryAnswer:
    """Delete the entry and free its claims. The plan stays."""

    def delete(transaction: Transaction) -> EntryAnswer:
        entry_id = transaction.entry_id
        answer = EntryAnswer(task=transaction.entry["task_name"], status="removed")
        answer.removed = [entry_id]
        answer.file = str(transaction.path)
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
    return answer


def remove_finished(target: Target) -> list[str]:
    """Delete every finished entry, with its logs. Returns their ids."""

    def delete(transaction: Transaction) -> list[str]:
        entries = transaction.registry.entries
        finished = [entry_id for entry_id, entry in entries.items() if entry["status"] == "done"]
        folders = {plan_folder(plan_of(entries.pop(entry_id))) for entry_id in finished}
        folders -= {plan_folder(plan_of(entry)) for entry in entries.values()}
        for entry_id in finished:
            transaction.batch.remove(run_path(entry_id))
        for folder in folders:
            shutil.rmtree(folder / "logs", ignore_errors=True)
        return finished

    return transact(target, delete)
