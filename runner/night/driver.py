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
from progressfile.runner import answers, moves
from progressfile.runner.agents.base import Kind, Outcome
from progressfile.runner.checks import Verdict, run_check
from progressfile.runner.decision import Stop, Wait, Work
from progressfile.runner.instants import instant, when
from progressfile.runner.job import Job, Target, look, transact
from progressfile.runner.night import books, commits, reports
from progressfile.runner.night.clock import Clock
from progressfile.runner.night.notify import notify
from progressfile.runner.night.options import Options
from progressfile.runner.night.supervise import Attempt, Watcher, launcher_folder, supervise
from progressfile.runner.night.views import View
from progressfile.runner.processes import Interrupted, end_tree, started_at
from progressfile.runner.quota import current
from progressfile.runner.registry.entries import registry_path, set_status
from progressfile.runner.registry.ownership import owning, surviving_leader, tree_name
from progressfile.runner.registry.records import record_path
from progressfile.runner.registry.window import window_path
from progressfile.runner.registry.writing import explain
from progressfile.runner.system import launcher
from progressfile.runner.wording import stop_reason

T = TypeVar("T")
LONG_WAIT = timedelta(hours=6)
Supervisor = Callable[[Attempt, Options, Clock, Watcher], Outcome]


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

    def run(self) -> answers.Answer:
        """Returns the stop that ended it."""
        with owning(self.path):
            try:
                self._take_over()
                while not (stop := self._turn()):
                    pass
                return stop
            except Interrupted as signal:
                with suppress(UserError):
                    self._once(self._books, partial(self._interrupted, number=signal.number))
                raise
            except (UserError, OSError) as error:
                message = str(explain(error) if isinstance(error, OSError) else error)
                with suppress(UserError):
                    self._once(self._books, lambda job: books.pause(job, "error", message))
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
        return run_check(command, directory, env, self.options.timeout, tree_name(self.path))

    def _notify(self, event: str, message: str) -> None:
        task = self.entry["task_name"]
        for fault in notify(self.options, self.directory, event, task, f"{task} {message}"):
            self._once(self._books, lambda job: job.log("notify_failed", text=fault))  # noqa: B023

    def _take_over(self) -> None:
        """End what a killed run left behind, and keep its books."""
        record = look(self._books).record
        survivors = end_tree(tree_name(self.path), surviving_leader(record)) if record.run_pid else 0

        def announce(job: Job) -> None:
            name, script = launcher()
            job.batch.put(launcher_folder() / name, os.fsencode(script), 0o700)
            job.record.run_pid = os.getpid()
            job.entry["mode"] = "detached" if self.options.detached else "run"
            job.entry.pop("chat", None)
            job.log("run_started", survivors=survivors)

        self._step(announce)
        self._step(books.take_reports)
        folder = Path(record.attempt.get("reports", ""))
        if folder.name.startswith(reports.PREFIX):
            shutil.rmtree(folder, ignore_errors=True)
        self._step(lambda job: moves.settle(job, self.options.attempts))

    def _interrupted(self, job: Job, number: int) -> None:
        job.log("interrupted", signal=number)
        if self.options.detached and number == 2:  # SIGINT is a person; SIGTERM may be a shutdown
            set_status(job.entry, "paused")

    def _turn(self) -> answers.Answer | None:
        self._commit()
        folder = Path(tempfile.mkdtemp(prefix=reports.PREFIX))
        try:
            before = self._files()
            step = self._step(lambda job: self._ask(job, folder), self.target)
            if isinstance(step, Attempt):
                self._work(step)
        except BaseException:
            # Reports that are not in the books yet are for the next run.
            with suppress(OSError):
                folder.rmdir()
            raise
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(step, Wait):
            self._wait(step.until, before)
        return self._stop(step) if isinstance(step, dict) else None

    def _ask(self, job: Job, folder: Path) -> Attempt | Wait | answers.Answer:
        answers.note_wake_up(job)
        decision = answers.ask(job, claim=True)
        if isinstance(decision, Stop):
            answer = answers.describe_stop(job, decision)
            if decision.problem:
                books.pause(job, "problem", answer["detail"])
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
        self._step(lambda job: books.learn(job, attempt, outcome, self.options))
        spoke = self._step(books.take_reports)
        self._step(lambda job: books.conclude(job, attempt, outcome, self.options, spoke=spoke))

    def _watcher(self, attempt: Attempt) -> Watcher:
        """Saves what a run after a SIGKILL would need, and notices `pause` and `remove`."""
        saved: object = None
        seen: object = None

        def save(job: Job, pid: int) -> None:
            job.record.attempt |= {"pid": pid, "started": started_at(pid)}
            books.remember_conversation(job, attempt, self.options)

        def watch(pid: int) -> bool:
            nonlocal saved, seen
            with suppress(UserError):  # the agent works on, and we try again in a moment
                if saved != (conversation := attempt.adapter.conversation):
                    self._once(self._books, lambda job: save(job, pid))
                    saved = conversation
                if seen != (stamp := _stamp(registry_path())):
                    entry, seen = look(self.target).found, stamp
                    return entry is not None and entry["status"] == "active"
            return True

        return watch

    def _commit(self) -> None:
        job = look(self._books)
        if not job.record.uncommitted:
            return
        made = message = ""
        if self.options.commit:
            if job.caller.worker in job.record.claims.values():
                return  # the tree holds unfinished work; these phases go into its commit
            ended = [job.plan.by_id[key] for key in job.record.uncommitted if key in job.plan.by_id]
            message = commits.message_for(ended) or "Finish a phase of the plan"
            made = commits.commit(self.directory, message)

        def keep(job: Job) -> None:
            job.record.uncommitted, job.record.at_work = [], False
            if made:
                job.log("commit", commit=made, text=message.partition("\n")[0])

        self._step(keep)
