"""Performing the effects of a run: an agent, a check, a commit, setting aside, a wait."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Status
from progressfile.runner.agents.clients import adapter_for
from progressfile.runner.core import events
from progressfile.runner.core.effects import (
    Commit,
    Effect,
    ReadAccount,
    RunChecks,
    SetAside,
    TellPassedOver,
    TellQuestion,
    Wait,
)
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.instants import instant, when
from progressfile.runner.core.quota import FIVE_HOUR, is_over_by
from progressfile.runner.core.record import ChangeInfo, Fate
from progressfile.runner.core.state import State
from progressfile.runner.operations.answers import Question
from progressfile.runner.operations.wording import question_line
from progressfile.runner.registry import inbox
from progressfile.runner.registry.json_files import stamp
from progressfile.runner.registry.run_lock import process_tag
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.run.attempt import Supervisor
from progressfile.runner.run.display import Display
from progressfile.runner.run.launch import Assignment, Launch, general_request, prepare_launch
from progressfile.runner.run.launcher import install_launcher, remove_launchers
from progressfile.runner.run.notify import notify
from progressfile.runner.run.state_access import StateAccess
from progressfile.runner.system.check_runner import run_checks
from progressfile.runner.system.clock import Clock
from progressfile.runner.system.processes import Interrupted, started_at
from progressfile.runner.system.space import lack_of_space
from progressfile.runner.workspace import landing
from progressfile.runner.workspace.change_file import prune_changes
from progressfile.runner.workspace.tree import Tree


class _Unwanted(Exception):
    """The entry was paused or removed during a check. The stage stays, so the check will run again."""


class Performer:
    def __init__(self, access: StateAccess, tree: Tree, display: Display, clock: Clock, supervisor: Supervisor) -> None:
        self._access = access
        self._tree = tree
        self._display = display
        self._clock = clock
        self._supervisor = supervisor

    def perform(self, state: State, task: Effect | Assignment) -> events.Event | None:
        if isinstance(task, Assignment):
            self._work(task)
            return None
        if isinstance(task, ReadAccount):
            return events.AccountRead(task.agent, adapter_for(general_request(state, task.agent, self._tree)).account())
        if isinstance(task, RunChecks):
            return self._check(task)
        if isinstance(task, Commit):
            self._display.doing("committing")
            return landing.commit(self._tree, task, self._access.settings.timeout)
        if isinstance(task, SetAside):
            self._display.doing("setting its change aside")
            return landing.set_aside(self._tree, task, self._access.settings.timeout)
        if isinstance(task, TellQuestion):
            question = question_line(Question(task.phase_id, task.title, task.question))
            self.notify("question", f"needs `progress answer {task.phase_id} 'TEXT'`. {question}")
            return None
        if isinstance(task, TellPassedOver):
            self.notify("passed_over", f"goes on without {task.agent}: {task.fix}")
            return None
        assert isinstance(task, Wait)
        return self._wait(task)

    def _work(self, assignment: Assignment) -> None:
        self._display.doing("taking a snapshot")
        state = assignment.state
        known = state.of(assignment.phase)
        prune_changes(self._access.path, _changes_to_keep(state))
        if ChangeInfo(known.to_put_back, Fate.SET_ASIDE) in known.changes:
            self._tree.put_back(known.to_put_back, known.open_change, "put back", state.record.branch)
        launch = prepare_launch(assignment, self._tree)
        launch.inbox.mkdir(mode=0o700)
        inbox.brief_in(launch.inbox).write_text(launch.brief, "utf-8", "replace")
        install_launcher(launch.launcher, launch.launcher_variables)
        self._tree.begin(known.open_change, launch.tag, launch.branch, launch.adapter.litter())
        self._display.working(launch.adapter)
        try:
            with self._tree.showing_life():
                outcome = self._supervisor(launch, self._access.settings, self._clock, self._watcher(state, launch))
        except Interrupted:
            self._agent_ended(launch, Outcome(Kind.INTERRUPTED))
            raise
        self._agent_ended(launch, outcome)

    def _agent_ended(self, launch: Launch, outcome: Outcome) -> None:
        """This is saved before the plan is read, since the agent may have broken the plan."""
        remove_launchers(launch.launcher)
        git_problem = ""
        result = launch.adapter.result(self._unless_disk_is_full(launch, outcome))

        def record(transaction: Transaction) -> None:
            transaction.apply(_news_of(launch))
            transaction.apply(events.AgentEnded(launch.phase, result))
            transaction.apply(events.TreeRead(launch.phase, git_problem))
            self._access.keep_settings(transaction.state.given)

        try:
            git_problem = self._tree.left_wrong(self._tree.end(), launch.branch)
            if self._tree.last_attempt_changed_files:
                result = result._replace(edited=True)
        finally:
            self._access.transact(record)

    def _unless_disk_is_full(self, launch: Launch, outcome: Outcome) -> Outcome:
        """On a full disk an agent can neither work nor report."""
        if not inbox.has_ended(launch.inbox) and (fix := lack_of_space(self._tree.root)):
            return Outcome(Kind.DISK_FULL, outcome.said, fix)
        return outcome

    def _watcher(self, state: State, launch: Launch) -> Callable[[int], bool]:
        """Saves what a run after a crash or a reboot would need, as soon as it is known."""
        saved: object = None

        def watch(pid: int) -> bool:
            nonlocal saved
            news = (launch.adapter.conversation, stamp(inbox.file_in(launch.inbox)))
            if news != saved:
                with suppress(UserError):  # the agent works on, and we try again in a moment
                    self._access.apply_once(_news_of(launch, pid))
                    saved = news
            return self._access.is_wanted() and _keeps_morning_free(state, launch, self._clock.now())

        return watch

    def _check(self, request: RunChecks) -> events.Checked | None:
        def give_up_if_unwanted() -> None:
            if not self._access.is_wanted():
                raise _Unwanted

        self._display.doing(f"check: {' and '.join(request.commands)}")
        tag = process_tag(self._access.path, request.attempt or "")
        try:
            return run_checks(
                request, self._access.path, self._tree.root, self._access.settings.timeout, tag, give_up_if_unwanted
            )
        except _Unwanted:
            return None

    def _wait(self, wait: Wait) -> events.StillWaiting:
        """Until the time has come or our state has changed. It makes no request, and does not watch the plan."""
        if wait.notify and wait.until:
            self.notify("waiting", f"waits for the quota until {when(wait.until, self._clock.now())}")
        self._display.waiting(wait.until)
        until = wait.until or self._clock.now() + timedelta(minutes=1)
        while self._clock.now() < until and not self._access.files_have_changed():
            seconds_left = (until - self._clock.now()).total_seconds()
            self._clock.sleep(min(max(seconds_left, 0), self._clock.poll_seconds))
        return events.StillWaiting(wait.model)

    def notify(self, event: str, message: str) -> None:
        task = self._access.entry_at_start["task_name"]
        for fault in notify(self._access.settings, self._access.directory, event, task, f"{task} {message}"):
            self._access.transact_once(partial(Transaction.log, event="notify_failed", text=fault))


def _keeps_morning_free(state: State, launch: Launch, now: datetime) -> bool:
    """An agent that works across a reset would open the next window."""
    free_at = instant(state.settings.free_at)
    known = state.window.get((launch.adapter.request.settings.agent, FIVE_HOUR))
    return not free_at or is_over_by(free_at, launch.adapter.limits.get(FIVE_HOUR, known), now)


def _changes_to_keep(state: State) -> set[str]:
    phases = state.record.phases.values()
    unfinished = [phase for phase in phases if phase.status is not Status.DONE or phase.open_change]
    return {change.name for phase in unfinished for change in phase.changes}


def _news_of(launch: Launch, pid: int = 0) -> events.AgentHeard:
    started = started_at(pid) if pid else None
    return events.AgentHeard(launch.phase, inbox.receive(launch.inbox), launch.adapter.conversation, pid, started or 0)
