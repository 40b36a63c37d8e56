"""The loop of a run: step the machine, perform the effect that it asks for, and hand it the event that follows."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from signal import SIGINT

from progressfile.parsers.errors import UserError
from progressfile.runner.core import events
from progressfile.runner.core.effects import Effect, Stop, Wait, Work
from progressfile.runner.core.record import ADOPTED
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.state import State
from progressfile.runner.core.text import without_quote
from progressfile.runner.core.transitions import PauseReason
from progressfile.runner.operations.advance import advance
from progressfile.runner.operations.answers import StopAnswer, describe_stop
from progressfile.runner.registry.atomic_write import explain
from progressfile.runner.registry.run_lock import end_survivors, owning
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.run.attempt import Supervisor, supervise
from progressfile.runner.run.display import Display
from progressfile.runner.run.last_notice import last_notice
from progressfile.runner.run.launch import Assignment, assign, new_inbox_path
from progressfile.runner.run.launcher import launcher_folder, remove_launchers
from progressfile.runner.run.performer import Performer
from progressfile.runner.run.state_access import StateAccess
from progressfile.runner.system.clock import Clock
from progressfile.runner.system.processes import Interrupted
from progressfile.runner.workspace.stranded import why_stranded
from progressfile.runner.workspace.tree import Tree


class Run:
    def __init__(self, target: Target, display: Display, clock: Clock, supervisor: Supervisor = supervise) -> None:
        access = StateAccess(target, display, clock)
        worktree = access.entry_at_start.get("worktree") if target.settings.worktree else None
        self.access = access
        self.tree = Tree(access.path, access.directory, Path(worktree) if worktree else None)
        self.performer = Performer(access, self.tree, display, clock, supervisor)

    def to_the_end(self) -> StopAnswer:
        with owning(self.access.path):
            try:
                with self.performer.threads.joining():
                    return self._loop()
            except Interrupted as signal:
                self._after_signal(signal.number)
                raise
            except (UserError, OSError) as error:
                self._after_error(explain(error) if isinstance(error, OSError) else error)
                raise
            finally:
                with suppress(UserError, OSError):
                    self._tidy()
                with suppress(UserError):
                    self.access.apply_once(events.RunEnded())

    def _loop(self) -> StopAnswer:
        self._take_over()
        event = None
        while True:
            self.access.note_files()
            state, task = self._next_task(event)
            event = None
            if not isinstance(task, Stop):
                event = self.performer.perform(state, task)
                continue
            answer = self._stop(state, task)
            self._tidy()
            if self.access.transact(partial(_end_unless_lifted, state)):
                return answer

    def _next_task(self, event: events.Event | None) -> tuple[State, Effect | Assignment]:
        """A stage is on disk before its effect starts. While a job's agent works, nothing ends the run."""
        threads = self.performer.threads
        jobs_are_busy = threads.are_busy
        threads.collect()
        try:
            state, task = self.access.transact(partial(_advance, self.tree, event))
        except UserError:
            if not jobs_are_busy:
                raise
            return self.access.look(), Wait("busy")  # the owner may be in the middle of an edit
        if jobs_are_busy and isinstance(task, Stop):
            return state, Wait("busy")
        return state, task

    def _tidy(self) -> None:
        self.tree.drop_snapshots()
        self.performer.job_trees.delete()

    def _stop(self, state: State, stop: Stop) -> StopAnswer:
        answer = describe_stop(state, stop)
        if stop.notify:
            self.performer.notify(*last_notice(state, stop))
        return answer

    def _take_over(self) -> None:
        """End what a killed run has left running, and save what its agent had changed."""
        record = self.access.look().record
        survivors = end_survivors(self.access.path, record)
        remove_launchers(launcher_folder(self.access.path))
        if record.own_changes:
            self.tree.adopt(ADOPTED, record.own_changes)
        change = self.tree.recover()
        self._tidy()  # the repository that the snapshots rest on may have changed since
        branch = self.tree.repository.branch() if self.tree.repository else None

        def announce(transaction: Transaction) -> None:
            transaction.apply(events.RunStarted(os.getpid(), survivors, branch))
            transaction.apply(events.FilesAdopted())
            record = transaction.state.record
            # After a crash nobody can say who has moved git, so it is the owner who is asked.
            if problem := self.tree.git_problem(record.branch):
                transaction.apply(events.GitMoved(problem))
                return
            for identity, attempt in record.attempts().items():
                if attempt.job:
                    problem = why_stranded(self.access.path, record.phases[identity].open_change)
                    transaction.apply(events.TreeRead(identity, problem))
                elif attempt.may_edit_plan:
                    transaction.apply(events.TreeRead(identity, self.tree.left_wrong(change, record.branch)))

        self.access.transact(announce)

    def _after_signal(self, number: int) -> None:
        def record(transaction: Transaction) -> None:
            transaction.log("interrupted", signal=number)
            transaction.apply(events.RunDied())
            if self.access.settings.detached and number == SIGINT:  # SIGTERM may be a shutdown, and not the owner
                transaction.apply(events.Pause(PauseReason.OWNER))

        with suppress(UserError):
            self.access.transact_once(record)
            # Judge the agent's edits now, so that those which the owner makes from here on are obeyed.
            self.access.transact_once(Transaction.read_plan)

    def _after_error(self, error: UserError) -> None:
        with suppress(UserError):
            self.access.apply_once(events.Pause(PauseReason.ERROR, str(error)))
        self.performer.notify("stopped", f"stopped and needs you: {without_quote(str(error))}")


def _end_unless_lifted(at_stop: State, transaction: Transaction) -> bool:
    """An owner who answers the notice at once finds the run still alive, and so starts no other."""
    state = transaction.state
    if state.caller.registered and at_stop.entry["status"] != "active" and state.entry["status"] == "active":
        return False
    transaction.apply(events.RunEnded())
    return True


def _advance(tree: Tree, event: events.Event | None, transaction: Transaction) -> tuple[State, Effect | Assignment]:
    if event and not isinstance(event, events.StillWaiting | events.AccountRead | events.GitMoved):
        transaction.read_plan()
    effects = transaction.apply(event) if event else []
    if not effects:
        # On another branch the plan may be another, so git is asked first. An attempt has its own look at git.
        record = transaction.state.record
        has_attempt_here = any(not attempt.job for attempt in record.attempts().values())
        if not has_attempt_here and (problem := tree.git_problem(record.branch)):
            transaction.apply(events.GitMoved(problem, while_landing=False))
        transaction.apply(events.Woke())
        unread = _unread_accounts(transaction.state.given, event)
        effects = advance(transaction, events.Next(claim=True, inbox=new_inbox_path(), unread_accounts=unread))
    (effect,) = effects
    if isinstance(effect, Work):
        return transaction.state, assign(transaction, effect.phase)
    return transaction.state, effect


def _unread_accounts(settings: Settings, last: events.Event | None) -> tuple[str, ...]:
    if settings.agent_cmd:
        return ()
    just_read = last.agent.client if isinstance(last, events.AccountRead) else ""
    return tuple(client for client in settings.clients if client != just_read)
