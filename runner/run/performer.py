"""Performing the effects of a run: an agent, a merge, a check, a commit, setting aside, a wait."""

from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from functools import partial

from progressfile.parsers.plan.model import Status
from progressfile.runner.agents.clients import adapter_for
from progressfile.runner.core import events
from progressfile.runner.core.effects import (
    AskReviewer,
    Commit,
    Effect,
    Inspect,
    Merge,
    ReadAccount,
    RunChecks,
    SetAside,
    TellPassedOver,
    TellQuestion,
    Wait,
)
from progressfile.runner.core.instants import when
from progressfile.runner.core.record import ChangeInfo, Fate, PhaseState
from progressfile.runner.core.state import State
from progressfile.runner.operations.answers import Question
from progressfile.runner.operations.wording import question_line
from progressfile.runner.registry.run_lock import process_tag
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.run.agent_turn import AgentTurn
from progressfile.runner.run.attempt import Supervisor
from progressfile.runner.run.display import Display
from progressfile.runner.run.launch import Assignment, general_request
from progressfile.runner.run.notify import notify
from progressfile.runner.run.state_access import StateAccess
from progressfile.runner.run.threads import Threads
from progressfile.runner.system.check_runner import run_checks
from progressfile.runner.system.clock import Clock
from progressfile.runner.workspace import landing, merging
from progressfile.runner.workspace.change_file import prune_changes
from progressfile.runner.workspace.inspection import inspect
from progressfile.runner.workspace.job_trees import JobTrees
from progressfile.runner.workspace.tree import Tree

_POLLS_WHILE_BUSY = 60  # after that the plan is read again, which may have new work for a free job


class _Unwanted(Exception):
    """The entry was paused or removed during a check. The stage stays, so the check will run again."""


class Performer:
    def __init__(self, access: StateAccess, tree: Tree, display: Display, clock: Clock, supervisor: Supervisor) -> None:
        self._access = access
        self._tree = tree
        self._display = display
        self._clock = clock
        self._supervisor = supervisor
        self.threads = Threads()
        self.job_trees = JobTrees(tree, access.directory)

    def perform(self, state: State, task: Effect | Assignment) -> events.Event | None:
        if isinstance(task, Assignment):
            self._work(task)
            return None
        if isinstance(task, ReadAccount):
            return events.AccountRead(task.agent, adapter_for(general_request(state, task.agent, self._tree)).account())
        if isinstance(task, RunChecks):
            with self._around_check(state.of(task.phase)):
                return self._check(task)
        if isinstance(task, Merge):
            self._display.doing(task.phase, "merging")
            return merging.merge(self._tree, task)
        if isinstance(task, Inspect):
            return inspect(self._tree, task)
        if isinstance(task, AskReviewer):
            self._turn().review(state, task)
            return None
        if isinstance(task, Commit):
            self._display.doing(task.phase, "committing")
            return landing.commit(self._tree, task, self._access.settings.timeout)
        if isinstance(task, SetAside):
            self._display.doing(task.phase, "setting its change aside")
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

    def _turn(self) -> AgentTurn:
        return AgentTurn(self._access, self._tree, self._display, self._clock, self._supervisor, self.threads)

    def _work(self, assignment: Assignment) -> None:
        state = assignment.state
        known = state.of(assignment.phase)
        assert known.attempt
        prune_changes(self._access.path, _changes_to_keep(state))
        earlier = known.to_put_back if ChangeInfo(known.to_put_back, Fate.SET_ASIDE) in known.changes else ""
        turn = self._turn()
        if not known.attempt.job:
            self._display.doing(assignment.phase, "taking a snapshot")
            if earlier:
                self._tree.put_back(earlier, known.open_change, "put back", state.record.branch)
            turn.take(assignment)
            return

        # This reads the run's tree, so it must not happen beside a merge.
        self._display.doing(assignment.phase, "preparing its worktree")
        tree = self.job_trees.fresh(known.attempt.job, state.given.setup, state.given.timeout)
        conflicts = merging.bring_to_job(tree, known.open_change, earlier)
        self.threads.start(partial(turn._replace(tree=tree).take, assignment, conflicts))

    def _around_check(self, known: PhaseState) -> AbstractContextManager[None]:
        """A job's change has to come out again whole, or it would fail the other jobs' checks."""
        if not known.attempt or not known.attempt.job:
            return nullcontext()
        return landing.taking_in_rewrites(self._tree, known.open_change, self._tree.change(known.open_change))

    def _check(self, request: RunChecks) -> events.Checked | None:
        def give_up_if_unwanted() -> None:
            if not self._access.is_wanted():
                raise _Unwanted

        self._display.doing(request.phase, f"check: {' and '.join(request.commands)}")
        tag = process_tag(self._access.path, request.attempt or "")
        try:
            return run_checks(
                request, self._access.path, self._tree.root, self._access.settings.timeout, tag, give_up_if_unwanted
            )
        except _Unwanted:
            return None

    def _wait(self, wait: Wait) -> events.StillWaiting | None:
        """Until the time has come or our state has changed. It makes no request, and does not watch the plan."""
        if wait.notify and wait.until:
            self.notify("waiting", f"waits for the quota until {when(wait.until, self._clock.now())}")
        self._display.waiting(wait)
        until = wait.until or self._clock.now() + timedelta(seconds=_POLLS_WHILE_BUSY * self._clock.poll_seconds)
        while self._clock.now() < until and not self._access.files_have_changed() and not self.threads.one_has_ended:
            seconds_left = (until - self._clock.now()).total_seconds()
            sleep = self.threads.wait_for_one if self.threads.are_busy else self._clock.sleep
            sleep(min(max(seconds_left, 0), self._clock.poll_seconds))
        return None if wait.reason in ("busy", "review") else events.StillWaiting(wait.model)

    def notify(self, event: str, message: str) -> None:
        task = self._access.entry_at_start["task_name"]
        for fault in notify(self._access.settings, self._access.directory, event, task, f"{task} {message}"):
            self._access.transact_once(partial(Transaction.log, event="notify_failed", text=fault))


def _changes_to_keep(state: State) -> set[str]:
    phases = state.record.phases.values()
    unfinished = [phase for phase in phases if phase.status is not Status.DONE or phase.open_change]
    return {change.name for phase in unfinished for change in phase.changes}
