"""The loop of a run: step the machine, perform the effect that it asks for, and hand it the event that follows."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from signal import SIGINT
from typing import TypeVar

from progressfile.parsers.errors import UserError
from progressfile.runner.core import events
from progressfile.runner.core.effects import Commit, Effect, RunChecks, SetAside, Stop, Wait, Work
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.instants import when
from progressfile.runner.core.record import ADOPTED
from progressfile.runner.core.state import State
from progressfile.runner.core.transitions import PauseReason
from progressfile.runner.operations.advance import advance
from progressfile.runner.operations.answers import StopAnswer, describe_stop
from progressfile.runner.operations.wording import stop_reason
from progressfile.runner.registry import inbox
from progressfile.runner.registry.atomic_write import explain
from progressfile.runner.registry.backoff_file import backoff_path
from progressfile.runner.registry.entry_file import Registry, registry_path
from progressfile.runner.registry.json_files import stamp
from progressfile.runner.registry.paths import record_path
from progressfile.runner.registry.run_lock import end_survivors, owning, process_tag
from progressfile.runner.registry.target import Target, locate
from progressfile.runner.registry.transaction import Transaction, look, transact
from progressfile.runner.registry.window_file import window_path
from progressfile.runner.run.attempt import Supervisor, supervise
from progressfile.runner.run.display import Display
from progressfile.runner.run.launch import Launch, install_launcher, new_inbox_path, prepare_launch
from progressfile.runner.run.notify import notify
from progressfile.runner.system.check_runner import run_checks
from progressfile.runner.system.clock import Clock
from progressfile.runner.system.processes import Interrupted, started_at
from progressfile.runner.workspace import landing
from progressfile.runner.workspace.change_file import prune_changes
from progressfile.runner.workspace.tree import Tree

T = TypeVar("T")
_TRIES = 3


class _Unwanted(Exception):
    """The entry was paused or removed during a check. The stage stays, so the check will run again."""


class Run:
    def __init__(self, target: Target, display: Display, clock: Clock, supervisor: Supervisor = supervise) -> None:
        """`target` names the entry by id and token, so that a replaced task ends the run."""
        first_look = look(target)
        self.target = target._replace(is_run=True, holds_run_lock=True, chat="", last_entry=first_look.entry)
        self.path = first_look.path
        self.directory = first_look.directory
        self.task = first_look.entry["task_name"]
        worktree = first_look.entry.get("worktree") if target.settings.worktree else None
        self.tree = Tree(self.path, self.directory, Path(worktree) if worktree else None)
        self.display = display
        self.clock = clock
        self.supervisor = supervisor
        self._files_seen: object = None
        self._registry_seen: object = None
        self._wanted = True

    def to_the_end(self) -> StopAnswer:
        with owning(self.path):
            try:
                return self._loop()
            except Interrupted as signal:
                self._after_signal(signal.number)
                raise
            except (UserError, OSError) as error:
                self._after_error(explain(error) if isinstance(error, OSError) else error)
                raise
            finally:
                self.tree.drop_snapshots()
                with suppress(UserError):
                    self._apply_once(events.RunEnded())

    def _loop(self) -> StopAnswer:
        self._take_over()
        event = None
        while True:
            self._files_seen = self._state_files()
            state, task = self._transact(
                partial(_advance, self.tree, event)
            )  # a stage is on disk before its effect starts
            if isinstance(task, Stop):
                return self._stop(state, task)
            event = self._perform(task)

    def _perform(self, task: Effect | Launch) -> events.Event | None:
        if isinstance(task, Launch):
            self._work(task)
            return None
        if isinstance(task, RunChecks):
            return self._check(task)
        if isinstance(task, Commit):
            self.display.doing("committing")
            return landing.commit(self.tree, task, self.target.settings.timeout)
        if isinstance(task, SetAside):
            self.display.doing("setting its change aside")
            return landing.set_aside(self.tree, task, self.target.settings.timeout)
        assert isinstance(task, Wait)
        return self._wait(task)

    # The effects

    def _work(self, launch: Launch) -> None:
        self.display.doing("taking a snapshot")
        prune_changes(self.path, launch.changes_to_keep)
        self.tree.begin(launch.change, launch.tag, launch.branch)
        self.display.working(launch.adapter)
        launch.inbox.mkdir(mode=0o700)
        try:
            with self.tree.showing_life():
                outcome = self.supervisor(launch, self.target.settings, self.clock, self._watcher(launch))
        except Interrupted:
            self._agent_ended(launch, Outcome(Kind.INTERRUPTED))
            raise
        self._agent_ended(launch, outcome)

    def _agent_ended(self, launch: Launch, outcome: Outcome) -> None:
        """This is saved before the plan is read, since the agent may have broken the plan."""
        git_problem = ""

        def record(transaction: Transaction) -> None:
            transaction.apply(_news_of(launch))
            transaction.apply(events.AgentEnded(launch.phase, launch.adapter.result(outcome)))
            transaction.apply(events.TreeRead(launch.phase, git_problem))
            self.target = self.target._replace(settings=transaction.state.given)

        try:
            git_problem = self.tree.left_wrong(self.tree.end(), launch.branch)
        finally:
            self._transact(record)

    def _watcher(self, launch: Launch) -> Callable[[int], bool]:
        """Saves what a run after a crash or a reboot would need, as soon as it is known."""
        saved: object = None

        def watch(pid: int) -> bool:
            nonlocal saved
            news = (launch.adapter.conversation, stamp(inbox.file_in(launch.inbox)))
            if news != saved:
                with suppress(UserError):  # the agent works on, and we try again in a moment
                    self._apply_once(_news_of(launch, pid))
                    saved = news
            return self._is_wanted()

        return watch

    def _check(self, request: RunChecks) -> events.Checked | None:
        def give_up_if_unwanted() -> None:
            if not self._is_wanted():
                raise _Unwanted

        self.display.doing(f"check: {' and '.join(request.commands)}")
        tag = process_tag(self.path, request.attempt or "")
        try:
            return run_checks(
                request, self.path, self.tree.root, self.target.settings.timeout, tag, give_up_if_unwanted
            )
        except _Unwanted:
            return None

    def _wait(self, wait: Wait) -> events.StillWaiting:
        """Until the time has come or our state has changed. It makes no request, and does not watch the plan."""
        if wait.notify and wait.until:
            self._notify("waiting", f"waits for the quota until {when(wait.until, self.clock.now())}")
        self.display.waiting(wait.until)
        until = wait.until or self.clock.now() + timedelta(minutes=1)
        while self.clock.now() < until and self._state_files() == self._files_seen:
            seconds_left = (until - self.clock.now()).total_seconds()
            self.clock.sleep(min(max(seconds_left, 0), self.clock.poll_seconds))
        return events.StillWaiting()

    def _stop(self, state: State, stop: Stop) -> StopAnswer:
        answer = describe_stop(state, stop)
        if stop.notify and stop.reason == "all_done":
            self._notify("done", f"is finished: {stop_reason(answer)}")
        elif stop.notify:
            self._notify("stopped", f"stopped and needs you: {stop_reason(answer)}")
        return answer

    def _notify(self, event: str, message: str) -> None:
        for fault in notify(self.target.settings, self.directory, event, self.task, f"{self.task} {message}"):
            self._transact_once(partial(Transaction.log, event="notify_failed", text=fault))

    # Starting and ending

    def _take_over(self) -> None:
        """End what a killed run has left running, and save what its agent had changed."""
        record = look(self.target).state.record
        survivors = end_survivors(self.path, record)
        if record.own_changes:
            self.tree.adopt(ADOPTED, record.own_changes)
        change = self.tree.recover()
        self.tree.drop_snapshots()  # the repository that they rest on may have changed since
        branch = self.tree.repository.branch() if self.tree.repository else None

        def announce(transaction: Transaction) -> None:
            install_launcher(transaction.batch)
            transaction.apply(events.RunStarted(os.getpid(), survivors, branch))
            transaction.apply(events.FilesAdopted())
            record = transaction.state.record
            # After a crash nobody can say who has moved git, so it is the owner who is asked.
            if problem := self.tree.git_problem(record.branch):
                transaction.apply(events.GitMoved(problem))
                return
            for identity, attempt in record.attempts().items():
                if attempt.may_edit_plan:
                    transaction.apply(events.TreeRead(identity, self.tree.left_wrong(change, record.branch)))

        self._transact(announce)

    def _after_signal(self, number: int) -> None:
        def record(transaction: Transaction) -> None:
            transaction.log("interrupted", signal=number)
            transaction.apply(events.RunDied())
            if self.target.settings.detached and number == SIGINT:  # SIGTERM may be a shutdown, and not the owner
                transaction.apply(events.Pause(PauseReason.OWNER))

        with suppress(UserError):
            self._transact_once(record)
            # Judge the agent's edits now, so that those which the owner makes from here on are obeyed.
            self._transact_once(Transaction.read_plan)

    def _after_error(self, error: UserError) -> None:
        with suppress(UserError):
            self._apply_once(events.Pause(PauseReason.ERROR, str(error)))
        self._notify("stopped", f"stopped and needs you: {error}")

    # Reaching the state

    def _transact(self, action: Callable[[Transaction], T]) -> T:
        """An editor caught in the middle of a save, or a slow holder of the lock, must not end the night."""
        for _ in range(_TRIES - 1):
            with suppress(UserError):
                return self._transact_once(action)
            self.clock.sleep(1)
        return self._transact_once(action)

    def _transact_once(self, action: Callable[[Transaction], T]) -> T:
        transaction, result = transact(self.target, lambda opened: (opened, action(opened)), self.clock.now)
        self.display.update(transaction)
        return result

    def _apply_once(self, event: events.Event) -> None:
        self._transact_once(lambda transaction: transaction.apply(event))

    def _state_files(self) -> object:
        return stamp(registry_path(), window_path(), backoff_path(), record_path(self.path))

    def _is_wanted(self) -> bool:
        """False after `pause` or `remove`."""
        registry_stamp = stamp(registry_path())
        if registry_stamp != self._registry_seen:
            with suppress(UserError):
                located = locate(self.target._replace(last_entry=None), Registry())
                self._wanted = located is not None and located.entry["status"] == "active"
                self._registry_seen = registry_stamp
        return self._wanted


def _advance(tree: Tree, event: events.Event | None, transaction: Transaction) -> tuple[State, Effect | Launch]:
    if isinstance(event, events.Checked | events.Committed | events.CommitRefused | events.WasSetAside):
        transaction.read_plan()
    effects = transaction.apply(event) if event else []
    if not effects:
        # On another branch the plan may be another, so git is asked first. An attempt has its own look at git.
        record = transaction.state.record
        if not record.attempts() and (problem := tree.git_problem(record.branch)):
            transaction.apply(events.GitMoved(problem, while_landing=False))
        transaction.apply(events.Woke())
        effects = advance(transaction, events.Next(claim=True, inbox=new_inbox_path()))
    (effect,) = effects
    if isinstance(effect, Work):
        return transaction.state, prepare_launch(transaction, effect.phase, tree)
    return transaction.state, effect


def _news_of(launch: Launch, pid: int = 0) -> events.AgentHeard:
    started = started_at(pid) if pid else None
    return events.AgentHeard(launch.phase, inbox.receive(launch.inbox), launch.adapter.conversation, pid, started or 0)
