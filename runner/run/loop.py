"""The headless loop: ask the decision, then work, wait or stop."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

from progressfile.parsers.errors import UserError
from progressfile.runner import moves
from progressfile.runner.core.decide import Stop, Wait, Work
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.entry import set_status
from progressfile.runner.core.instants import instant, when
from progressfile.runner.core.quota import current
from progressfile.runner.job import Job, Target, look, transact
from progressfile.runner.operations import answers
from progressfile.runner.operations.wording import stop_reason
from progressfile.runner.registry import inbox as reports
from progressfile.runner.registry.atomic_write import explain
from progressfile.runner.registry.entry_file import registry_path
from progressfile.runner.registry.record_file import record_path
from progressfile.runner.registry.run_lock import end_survivors, owning, tree_name
from progressfile.runner.registry.window_file import window_path
from progressfile.runner.run import books
from progressfile.runner.run.attempt import Attempt, Watcher, launcher_folder, supervise
from progressfile.runner.run.display import View
from progressfile.runner.run.notify import notify
from progressfile.runner.run.options import Options
from progressfile.runner.system.check_runner import Verdict, run_check
from progressfile.runner.system.clock import Clock
from progressfile.runner.system.platform import launcher
from progressfile.runner.system.processes import Interrupted, started_at
from progressfile.runner.workspace import commits

T = TypeVar("T")
LONG_WAIT = timedelta(hours=6)
Supervisor = Callable[[Attempt, Options, Clock, Watcher], Outcome]


class _Unwanted(Exception):
    """The entry was paused or removed during a check. The claim stays, so the check will run again."""


def _stamp(*paths: Path) -> list[object]:
    """Changes whenever one of the files does."""
    stamps: list[object] = []
    for path in paths:
        with suppress(OSError):
            facts = path.stat()
            stamps.append((facts.st_ino, facts.st_mtime_ns, facts.st_size))
    return stamps


class Driver:
    def __init__(
        self, target: Target, options: Options, view: View, clock: Clock, supervisor: Supervisor = supervise
    ) -> None:
        """`target` names the entry by session and token, so that a replaced task ends the run."""
        self.options, self.view, self.clock, self.supervisor = options, view, clock, supervisor
        self.target = target._replace(caller=options.caller, chat=None)
        job = look(self.target)
        self.entry, self.path, self.directory = job.entry, job.path, job.directory
        # The books must be kept even after the entry has been removed.
        self._books = self.target._replace(keep=job.entry)
        self._until: datetime | None = None  # of the last wait
        self._registry_seen: object = None
        self._wanted = True

    def run(self) -> answers.Answer:
        """Returns the stop that ended it."""
        with owning(self.path):
            try:
                with suppress(_Unwanted):
                    self._take_over()
                while True:
                    with suppress(_Unwanted):
                        if stop := self._turn():
                            return stop
            except Interrupted as signal:
                with suppress(UserError):
                    self._once(self._books, partial(self._interrupted, number=signal.number))
                raise
            except (UserError, OSError) as error:
                message = str(explain(error) if isinstance(error, OSError) else error)
                with suppress(UserError):
                    self._once(self._books, lambda job: job.pause("error", message))
                self._notify("stopped", f"stopped and needs you: {message}")
                raise
            finally:
                with suppress(UserError):
                    self._once(self._books, lambda job: setattr(job.record, "run_pid", 0))

    def _once(self, target: Target, action: Callable[[Job], T]) -> T:
        job, result = transact(target, lambda job: (job, action(job)), self.clock.now, self._check)
        if "plan" in vars(job):
            self.view.counts = job.plan.counts()
        if "window" in vars(job):
            self.view.quota = current(job.window, self.options.agent, job.now)
        for event in job.events:
            self.view.show(event)
            until = instant(event.get("until"))
            if until and until - job.now > LONG_WAIT and event["reason"] != "start":
                self._notify("waiting", f"waits for the quota until {when(until, job.now)}")
        return result

    def _step(self, action: Callable[[Job], T], target: Target | None = None) -> T:
        """An editor caught in the middle of a save, or a slow holder of the lock, must not end the night."""
        for _ in range(2):
            with suppress(UserError):
                return self._once(target or self._books, action)
            self.clock.sleep(1)
        return self._once(target or self._books, action)

    def _check(self, command: str, directory: Path, env: Mapping[str, str]) -> Verdict:
        self.view.doing(f"check: {command}")

        def meanwhile() -> None:
            if not self._is_wanted():
                raise _Unwanted

        return run_check(command, directory, env, self.options.timeout, tree_name(self.path), meanwhile)

    def _is_wanted(self) -> bool:
        """False after `pause` or `remove`."""
        with suppress(UserError):
            if self._registry_seen != (stamp := _stamp(registry_path())):
                entry, self._registry_seen = look(self.target).found, stamp
                self._wanted = entry is not None and entry["status"] == "active"
        return self._wanted

    def _notify(self, event: str, message: str) -> None:
        task = self.entry["task_name"]
        for fault in notify(self.options, self.directory, event, task, f"{task} {message}"):
            self._once(self._books, lambda job: job.log("notify_failed", text=fault))  # noqa: B023

    def _take_over(self) -> None:
        """End what a killed run left behind, and keep its books."""
        record = look(self._books).record
        survivors = end_survivors(self.path, record)

        def announce(job: Job) -> None:
            name, script = launcher()
            job.batch.put(launcher_folder() / name, os.fsencode(script), 0o700)
            job.record.run_pid = os.getpid()
            job.entry["mode"] = "detached" if self.options.detached else "run"
            job.entry.pop("chat", None)
            job.record.commits = self.options.commit
            job.log("run_started", survivors=survivors)

        self._step(announce)
        self._step(books.take_reports)
        folder = Path(record.attempt.get("reports", ""))
        if folder.name.startswith(reports.PREFIX):
            shutil.rmtree(folder, ignore_errors=True)
        self._step(lambda job: moves.settle(job, self.options.attempts))

    def _interrupted(self, job: Job, number: int) -> None:
        job.log("interrupted", signal=number)
        job.record.own_changes, job.record.attempted = self._changes(), False
        if self.options.detached and number == 2:  # SIGINT is a person; SIGTERM may be a shutdown
            set_status(job.entry, "paused")

    def _turn(self) -> answers.Answer | None:
        self._commit()
        folder, before = Path(tempfile.mkdtemp(prefix=reports.PREFIX)), self._files()
        try:
            step = self._next_step(folder)
            if isinstance(step, Attempt):
                self._work(step)
                shutil.rmtree(folder, ignore_errors=True)
        finally:
            with suppress(OSError):  # reports that are not in the books yet stay, for the next run
                folder.rmdir()
        self._until = step.until if isinstance(step, Wait) else None
        if isinstance(step, Wait):
            self._wait(step.until, before)
        return self._stop(step) if isinstance(step, dict) else None

    def _next_step(self, folder: Path) -> Attempt | Wait | answers.Answer:
        try:
            return self._step(lambda job: self._ask(job, folder), self.target)
        except UserError:
            if self._until and self._until > self.clock.now():
                return Wait("limit", self._until)  # the plan may be back by then: a branch switch, or a stash
            raise

    def _ask(self, job: Job, folder: Path) -> Attempt | Wait | answers.Answer:
        answers.note_wake_up(job)
        decision = answers.ask(job, claim=True)
        if isinstance(decision, Stop):
            answer = answers.describe_stop(job, decision)
            if decision.problem:
                job.pause("problem", answer["detail"])
            by_person = not job.found or (decision.reason == "paused" and not job.entry.get("reason"))
            return answer | {"by_person": by_person}
        answers.set_wake(job, decision.until if isinstance(decision, Wait) else None, decision)
        return books.begin(job, decision.phase, self.options, folder) if isinstance(decision, Work) else decision

    def _stop(self, answer: answers.Answer) -> answers.Answer:
        if answer["reason"] == "all_done":
            self._notify("done", f"is finished: {stop_reason(answer)}")
        elif not answer["by_person"]:
            self._notify("stopped", f"stopped and needs you: {stop_reason(answer)}")
        return answer

    def _files(self) -> list[object]:
        return _stamp(registry_path(), window_path(), self.path, record_path(self.path))

    def _wait(self, until: datetime | None, files: list[object]) -> None:
        """Until the time has come, or a file that the decision reads has changed. No request is made."""
        self.view.waiting(until)
        until = until or self.clock.now() + timedelta(minutes=1)
        while (left := (until - self.clock.now()).total_seconds()) > 0 and self._files() == files:
            self.clock.sleep(min(left, self.clock.poll_seconds))

    def _work(self, attempt: Attempt) -> None:
        self.view.working(attempt.adapter)
        try:
            outcome = self.supervisor(attempt, self.options, self.clock, self._watcher(attempt))
        except Interrupted:
            self._step(lambda job: books.learn(job, attempt, Outcome(Kind.INTERRUPTED), self.options))
            raise
        if self.options.agent_cmd and (agent := attempt.adapter.account):  # its words say whose quota it spends
            caller = self.target.caller._replace(account=self.target.caller.account._replace(agent=agent))
            self.target, self._books = self.target._replace(caller=caller), self._books._replace(caller=caller)
        self._step(lambda job: books.learn(job, attempt, outcome, self.options))
        spoke = self._step(books.take_reports)
        self._step(lambda job: books.conclude(job, attempt, outcome, self.options, spoke=spoke))

    def _watcher(self, attempt: Attempt) -> Watcher:
        """Saves what a run after a crash or a reboot would need, as soon as it is known."""
        saved: object = None

        def save(job: Job, pid: int) -> None:
            job.record.attempt |= {"pid": pid, "started": started_at(pid)}
            books.remember_conversation(job, attempt, self.options)
            books.take_reports(job, final=False)

        def watch(pid: int) -> bool:
            nonlocal saved
            news = attempt.adapter.conversation, _stamp(reports.file_in(attempt.adapter.request.reports))
            with suppress(UserError):  # the agent works on, and we try again in a moment
                if saved != news:
                    self._once(self._books, lambda job: save(job, pid))
                    saved = news
            return self._is_wanted()

        return watch

    def _changes(self) -> list[str]:
        return [str(path) for path in commits.changes(self.directory)] if self.options.commit else []

    def _commit(self) -> None:
        job = look(self._books)
        if not self.options.commit or not (job.record.attempted or job.record.uncommitted):
            return
        made = message = ""
        # While a phase is open the tree holds unfinished work, and what has ended goes into its commit.
        if ended := job.record.uncommitted and job.caller.worker not in job.record.claims.values():
            phases = [job.plan.by_id[key] for key in job.record.uncommitted if key in job.plan.by_id]
            message = commits.message_for(phases) or "Finish a phase of the plan"
            made = commits.commit(self.directory, message)
        left = self._changes()

        def keep(job: Job) -> None:
            job.record.own_changes, job.record.attempted = left, False
            job.record.uncommitted = [] if ended else job.record.uncommitted
            if made:
                job.log("commit", commit=made, text=message.partition("\n")[0])

        self._step(keep)
