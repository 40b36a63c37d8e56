"""How a run reaches its state: in short transactions, and by watching for what other processes save."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from progressfile.parsers.errors import UserError
from progressfile.runner.core import events
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.state import State
from progressfile.runner.registry.backoff_file import backoff_path
from progressfile.runner.registry.entry_file import Registry, registry_path
from progressfile.runner.registry.json_files import stamp
from progressfile.runner.registry.paths import record_path
from progressfile.runner.registry.target import Target, locate
from progressfile.runner.registry.transaction import Transaction, look, transact
from progressfile.runner.registry.window_file import window_path
from progressfile.runner.run.display import Display
from progressfile.runner.system.clock import Clock

T = TypeVar("T")
_TRIES = 3


class StateAccess:
    def __init__(self, target: Target, display: Display, clock: Clock) -> None:
        """`target` names the entry by id and token, so that a replaced task ends the run."""
        first_look = look(target)
        self.path = first_look.path
        self.directory = first_look.directory
        self.entry_at_start = first_look.entry
        self.target = target._replace(is_run=True, holds_run_lock=True, chat="", last_entry=first_look.entry)
        self._display = display
        self._clock = clock
        self._files_seen: object = None
        self._registry_seen: object = None
        self._wanted = True
        self._one_at_a_time = threading.Lock()  # so that the display gets the jobs' news in order

    @property
    def settings(self) -> Settings:
        return self.target.settings

    def keep_settings(self, settings: Settings) -> None:
        self.target = self.target._replace(settings=settings)

    def look(self) -> State:
        return look(self.target).state

    def transact(self, action: Callable[[Transaction], T]) -> T:
        """An editor caught in the middle of a save, or a slow holder of the lock, must not end the night."""
        for _ in range(_TRIES - 1):
            with suppress(UserError):
                return self.transact_once(action)
            self._clock.sleep(1)
        return self.transact_once(action)

    def transact_once(self, action: Callable[[Transaction], T]) -> T:
        with self._one_at_a_time:
            transaction, result = transact(self.target, lambda opened: (opened, action(opened)), self._clock.now)
            self._display.update(transaction)
        return result

    def apply_once(self, event: events.Event) -> None:
        self.transact_once(lambda transaction: transaction.apply(event))

    def note_files(self) -> None:
        self._files_seen = self._state_files()

    def files_have_changed(self) -> bool:
        """Since they were last noted."""
        return self._state_files() != self._files_seen

    def _state_files(self) -> object:
        return stamp(registry_path(), window_path(), backoff_path(), record_path(self.path))

    def is_wanted(self) -> bool:
        """False after `pause` or `remove`. What has paused the run in one job lets the others finish."""
        registry_stamp = stamp(registry_path())
        if registry_stamp != self._registry_seen:
            with suppress(UserError):
                located = locate(self.target._replace(last_entry=None), Registry())
                self._wanted = located is not None and (
                    located.entry["status"] == "active" or bool(located.entry.get("reason"))
                )
                self._registry_seen = registry_stamp
        return self._wanted
