"""Where state is saved: read the files under the lock, step the machine, and write what changed together."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.edits import rewrite
from progressfile.parsers.plan.fields import one_line
from progressfile.parsers.plan.ids import find
from progressfile.parsers.plan.model import Phase, Plan
from progressfile.parsers.plan.parse import require_phases
from progressfile.runner.core.effects import Effect, Log
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.events import Added, AgentHeard, AttemptRead, Author, Event, PlanRead, RunDied
from progressfile.runner.core.machine import step
from progressfile.runner.core.machine.draft import journal_line
from progressfile.runner.core.record import Report, Stage
from progressfile.runner.core.state import Caller, State
from progressfile.runner.core.wakeups import resume_prompt
from progressfile.runner.registry import inbox, journal, plan_file
from progressfile.runner.registry.approval_file import load_approvals
from progressfile.runner.registry.atomic_write import Batch, Changed, locked
from progressfile.runner.registry.backoff_file import Backoffs, backoff_file
from progressfile.runner.registry.entry_file import Registry, directory_of, plan_of, token_of
from progressfile.runner.registry.paths import open_attempt_path
from progressfile.runner.registry.record_file import RecordFile
from progressfile.runner.registry.run_lock import agent_survives, run_is_alive
from progressfile.runner.registry.target import Located, Target, locate, registration_hint
from progressfile.runner.registry.window_file import load_window, save_window
from progressfile.runner.system.clock import utc_now

T = TypeVar("T")
_MOST_CLASHES = 10


class Transaction:
    """The state is read on first use, and the plan only when asked for, so a command pays for what it touches."""

    def __init__(self, target: Target, now: datetime, batch: Batch, registry: Registry | None = None) -> None:
        self.target = target
        self.now = now
        self.batch = batch
        self.registry = registry or Registry()
        self.located = locate(target, self.registry)
        self.journal_lines: list[journal.Line] = []
        self.emptied_inboxes: list[Path] = []
        self.plan_as_read: bytes | None = None  # None while there is no file, or it has not been read
        self._document: Plan | None = None
        self._has_state = False
        self.run_is_alive = False  # known once the state has been read

    # What it is about

    @property
    def entry_id(self) -> str:
        return self.located.entry_id if self.located else ""

    @property
    def entry(self) -> Entry:
        return self.state.entry if self._has_state else self._place.entry

    @property
    def path(self) -> Path:
        return plan_of(self.entry)

    @property
    def directory(self) -> Path:
        return directory_of(self.entry)

    @property
    def _place(self) -> Located:
        if not self.located:
            raise UserError(f"no plan is registered here; {registration_hint(self.target.cwd)}")
        return self.located

    def bind(self, entry_id: str, entry: Entry) -> None:
        """Put a new entry into the registry, and go on with that."""
        assert not self._has_state
        self.registry.entries[entry_id] = entry
        self.located = Located(entry, entry_id, self.target.worker or entry_id)

    # Reading

    @cached_property
    def state(self) -> State:
        target = self.target
        place = self._place
        self._record_file = RecordFile(self.path, target.settings.over(place.entry).reading)
        self._backoff_file = backoff_file()
        self._window_as_read = load_window()
        record = self._record_file.value
        backoffs = self._backoff_file.value.agents
        if self._record_file.old_backoff:
            backoffs = {target.settings.agent: self._record_file.old_backoff} | backoffs

        self.run_is_alive = target.holds_run_lock or run_is_alive(self.path, record)
        caller = Caller(
            worker=place.worker,
            entry_id=place.entry_id,
            registered=place.registered,
            is_run=target.is_run,
            chat=target.chat,
            chat_pid=target.chat_pid,
            wake_prompt=resume_prompt(place.entry_id, token_of(place.entry)),
            woken=target.token is not None,
            run_is_alive=self.run_is_alive,
            shut_out=not target.is_run and (self.run_is_alive or agent_survives(self.path, record)),
        )
        state = State(
            caller=caller,
            given=target.settings,
            entry=place.entry,
            record=record,
            window=self._window_as_read,
            backoffs=backoffs,
            approvals=load_approvals(self.path, self.directory, record.plan_number),
        )
        self._has_state = True
        return state.copy()

    def read_document(self) -> Plan:
        """The plan's file, even if it has no phases or has problems."""
        if self._document is None:
            settings = self.state.settings
            self.plan_as_read, document = plan_file.read_plan(self.path, settings.section, settings.by)
            self.take_document(document, Author.UNKNOWN)
            return document
        return self._document

    def read_plan(self) -> State:
        """Read a plan that can be worked on, and take in what agents that have ended did to it."""
        self.read_document()
        self._write_far_reaching_marks()
        with plan_file.blame(self.path):
            require_phases(self.read_document())
        if not self.state.caller.shut_out:
            self._read_ended_attempts()
        return self.state

    def take_document(self, document: Plan, author: Author) -> None:
        """Go on with this text for the plan."""
        self._document = document
        if document.phases:
            self._step(PlanRead(document, author))

    def _read_ended_attempts(self) -> None:
        attempts = self.state.record.attempts()
        if attempts and not self.target.is_run:
            self.apply(RunDied())
            attempts = self.state.record.attempts()
        for identity, attempt in attempts.items():
            if attempt.stage is Stage.ENDED:
                self._read_attempt(identity, attempt.inbox)

    def _read_attempt(self, identity: str, folder: str) -> None:
        if folder:
            self.apply(AgentHeard(identity, inbox.receive(Path(folder))))
            inbox.count_as_sign_of_life(Path(folder), open_attempt_path(self.path))
            self.emptied_inboxes.append(Path(folder))
        attempt = self.state.of(identity).attempt
        assert attempt
        for report in attempt.reports:
            if report.say == "add":
                # The agent's `progress add` has tried this, but the plan may have changed since.
                with suppress(UserError):
                    self.add_phase(report, by_owner=False)
        self.apply(AttemptRead(identity))

    # Changing

    def apply(self, event: Event) -> list[Effect]:
        """Step the machine. Returns the effects that are the caller's to perform."""
        effects = self._step(event)
        self._write_far_reaching_marks()
        return effects

    def _step(self, event: Event) -> list[Effect]:
        self.state, effects = step(self.state, event, self.now)
        self.journal_lines += [effect.line for effect in effects if isinstance(effect, Log)]
        return [effect for effect in effects if not isinstance(effect, Log)]

    def log(self, event: str, identity: str = "", **facts: object) -> None:
        self.journal_lines.append(journal_line(self.state, self.now, event, identity, facts).line)

    def add_phase(self, wanted: Report, *, by_owner: bool) -> Phase:
        from progressfile.parsers.plan.additions import add_phase  # few calls need it

        self.read_document()
        self.write_marks()
        document = self.read_document()
        with plan_file.blame(self.path):
            anchor = find(document, wanted.after) if wanted.after else None
            ids = wanted.needs.split()
            needed = [find(document, typed) for typed in ids if typed.lower() != "none"] if ids else None
        document, phase = add_phase(document, one_line(wanted.text), anchor, needed, wanted.body)
        self.take_document(document, Author.OWNER if by_owner else Author.AGENT)
        self.apply(Added(self.state.identity(phase), by_owner))
        return phase

    def write_marks(self) -> None:
        """Splice the marks and notes of the steps so far into the plan's text, and parse that again."""
        state = self.state
        if not state.identified or not (state.unwritten or state.wake_lines):
            return
        changes = {state.identified.phases[identity]: change for identity, change in state.unwritten.items()}
        with plan_file.blame(self.path):
            self.take_document(rewrite(state.plan, changes, state.wake_lines), Author.US)

    def _write_far_reaching_marks(self) -> None:
        """Most marks can wait until the save. Those that tick a group or end a problem change what comes next."""
        state = self.state
        if not state.identified or not state.unwritten:
            return
        doubted = {problem.phase for problem in state.plan.problems}
        phases = (state.identified.phases[identity] for identity in state.unwritten)
        if any(phase in doubted or phase.group or phase.steps or phase.copies for phase in phases):
            self.write_marks()

    # Saving

    def save(self) -> None:
        if self._has_state:
            self._save_state()
        self.registry.save(self.batch, self.now)

    def _save_state(self) -> None:
        # The plan goes first. After a crash, a record that lags behind only makes a check run again.
        self._save_plan()
        state = self.state
        self._record_file.save(self.batch, state.record)
        self._backoff_file.save(self.batch, Backoffs(state.backoffs))
        if state.window != self._window_as_read:
            save_window(self.batch, state.window, self.now)
        if self.entry_id in self.registry.entries:
            self.registry.entries[self.entry_id] = state.entry
        if self.journal_lines:
            journal.append(self.batch, self.path, self.journal_lines)

    def _save_plan(self) -> None:
        self.write_marks()
        if self._document is None:
            return
        data = self._document.source.text.encode()
        if data != self.plan_as_read:
            with plan_file.blame(self.path):
                plan_file.refuse_oversize(len(data))
            self.batch.put_if_unchanged(self.path, data, self.plan_as_read)
            plan_file.remember(data, self._document)


def look(target: Target, now: datetime | None = None, registry: Registry | None = None) -> Transaction:
    """A transaction that takes no lock and is never saved."""
    return Transaction(target, now or utc_now(), Batch(), registry)


def transact(target: Target, action: Callable[[Transaction], T], now: Callable[[], datetime] = utc_now) -> T:
    """Do `action` under the lock and save. If someone has saved the plan meanwhile, do it again on their text."""
    clashes = 0
    while True:
        try:
            return _transact_once(target, action, now)
        except Changed as changed:
            clashes += 1
            if clashes == _MOST_CLASHES:
                message = "another program keeps rewriting this file; stop it and try again"
                raise UserError(message, file=changed.args[0]) from None


def _transact_once(target: Target, action: Callable[[Transaction], T], now: Callable[[], datetime]) -> T:
    with locked() as batch:
        transaction = Transaction(target, now(), batch)
        try:
            result = action(transaction)
        except UserError as error:
            if error.line and not error.file:
                error.file = str(transaction.path)
            raise
        transaction.save()
    for folder in transaction.emptied_inboxes:
        inbox.discard(folder)
    return result
