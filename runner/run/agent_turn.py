"""One agent's turn: from the snapshot before it to its saved ending. Under --jobs, this runs in a thread."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from progressfile.parsers.errors import UserError
from progressfile.runner.core import events
from progressfile.runner.core.effects import AskReviewer
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.instants import instant
from progressfile.runner.core.quota import FIVE_HOUR, is_over_by
from progressfile.runner.core.state import State
from progressfile.runner.registry import inbox
from progressfile.runner.registry.json_files import stamp
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.run.attempt import Supervisor
from progressfile.runner.run.display import Display
from progressfile.runner.run.launch import Assignment, Launch, prepare_launch
from progressfile.runner.run.launcher import install_launcher, remove_launchers
from progressfile.runner.run.logs import new_log
from progressfile.runner.run.review import prepare_review
from progressfile.runner.run.state_access import StateAccess
from progressfile.runner.run.threads import Threads
from progressfile.runner.system.clock import Clock
from progressfile.runner.system.processes import Interrupted, started_at
from progressfile.runner.system.space import lack_of_space
from progressfile.runner.workspace import stranded
from progressfile.runner.workspace.tree import Tree


class AgentTurn(NamedTuple):
    access: StateAccess
    tree: Tree  # the run's, or the job's
    display: Display
    clock: Clock
    supervisor: Supervisor
    threads: Threads

    def take(self, assignment: Assignment, conflicts: Sequence[str] = ()) -> None:
        state = assignment.state
        tree = self.tree
        launch = prepare_launch(assignment, tree, conflicts)
        launch.inbox.mkdir(mode=0o700)
        inbox.brief_in(launch.inbox).write_text(launch.brief, "utf-8", "replace")
        install_launcher(launch.launcher, launch.launcher_variables)
        outside_before = stranded.unsaved_outside(tree) if tree.job else set()
        tree.begin(launch.change, launch.tag, launch.branch, launch.adapter.litter())
        self.display.working(launch.phase, launch.adapter)
        try:
            with tree.showing_life():
                outcome = self.supervisor(launch, self.access.settings, self.clock, self._watcher(state, launch))
        except Interrupted:
            self._agent_ended(launch, Outcome(Kind.INTERRUPTED), outside_before)
            raise
        self._agent_ended(launch, outcome, outside_before)

    def review(self, state: State, request: AskReviewer) -> None:
        identity = request.phase
        phase_id, _ = state.seen_as(identity)
        log = new_log(self.tree.plan, f"{phase_id}-review", self.clock.now())
        with tempfile.TemporaryDirectory() as folder:
            launch, reviewer = prepare_review(state, identity, self.tree, Path(folder), log)
            self.access.transact(lambda transaction: transaction.log("review", identity, log=str(log)))
            self.display.working(identity, reviewer)
            outcome = self.supervisor(
                launch, self.access.settings, self.clock, lambda _: self._may_go_on(state, launch)
            )
            reviewed = events.Reviewed(identity, request.reviewer, reviewer.result(outcome), reviewer.review())
            self.access.transact(lambda transaction: transaction.apply(reviewed))

    def _agent_ended(self, launch: Launch, outcome: Outcome, outside_before: set[str]) -> None:
        """This is saved before the plan is read, since the agent may have broken the plan."""
        remove_launchers(launch.launcher)
        git_problem = ""
        result = launch.adapter.result(self._unless_disk_is_full(launch, outcome))

        def record(transaction: Transaction) -> None:
            transaction.apply(_news_of(launch))
            transaction.apply(events.AgentEnded(launch.phase, result))
            transaction.apply(events.TreeRead(launch.phase, git_problem))
            self.access.keep_settings(transaction.state.given)

        try:
            git_problem = self._end_in_tree(launch, outside_before)
            if self.tree.last_attempt_changed_files:
                result = result._replace(edited=True)
        finally:
            self.access.transact(record)

    def _end_in_tree(self, launch: Launch, outside_before: set[str]) -> str:
        """Save the change. Returns what keeps the phase from ending, if anything."""
        tree = self.tree
        change = tree.end()
        if not tree.job:
            return tree.left_wrong(change, launch.branch)
        if change:
            stranded.keep_if_stranded(tree, launch.change, change, stranded.unsaved_outside(tree) - outside_before)
        return stranded.why_stranded(tree.plan, launch.change)

    def _unless_disk_is_full(self, launch: Launch, outcome: Outcome) -> Outcome:
        """On a full disk an agent can neither work nor report."""
        if not inbox.has_ended(launch.inbox) and (fix := lack_of_space(self.tree.root)):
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
                    self.access.apply_once(_news_of(launch, pid))
                    saved = news
            return self._may_go_on(state, launch)

        return watch

    def _may_go_on(self, state: State, launch: Launch) -> bool:
        is_wanted = self.access.is_wanted() and not self.threads.must_end
        return is_wanted and _keeps_morning_free(state, launch, self.clock.now())


def _keeps_morning_free(state: State, launch: Launch, now: datetime) -> bool:
    """An agent that works across a reset would open the next window."""
    free_at = instant(state.settings.free_at)
    known = state.window.get((launch.adapter.request.settings.agent, FIVE_HOUR))
    return not free_at or is_over_by(free_at, launch.adapter.limits.get(FIVE_HOUR, known), now)


def _news_of(launch: Launch, pid: int = 0) -> events.AgentHeard:
    started = started_at(pid) if pid else None
    return events.AgentHeard(launch.phase, inbox.receive(launch.inbox), launch.adapter.conversation, pid, started or 0)
