"""The threads in which the jobs' agents are watched. All else that a run does is in its main thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from progressfile.parsers.errors import UserError

_POLL_SECONDS = 1


class Threads:
    def __init__(self) -> None:
        self.must_end = False
        self._ended = threading.Event()
        self._running: set[object] = set()
        self._errors: list[BaseException] = []

    @property
    def are_busy(self) -> bool:
        return bool(self._running)

    @property
    def one_has_ended(self) -> bool:
        """Since `collect`."""
        return self._ended.is_set()

    def start(self, action: Callable[[], None]) -> None:
        def act() -> None:
            try:
                action()
            except BaseException as error:
                self._errors.append(error)
            self._running.remove(act)
            self._ended.set()

        self._running.add(act)
        self.spawn(act)

    def collect(self) -> None:
        """Raise here what has ended a thread."""
        self._ended.clear()
        if self._errors:
            raise self._errors.pop(0)

    def spawn(self, action: Callable[[], None]) -> None:
        threading.Thread(target=action, daemon=True).start()

    def wait_for_one(self, seconds: float) -> None:
        self._ended.wait(seconds)

    @contextmanager
    def joining(self) -> Iterator[None]:
        """No agent outlives the block. After an error they may finish their work; after a signal they are ended."""
        try:
            yield
        except (UserError, OSError):
            self._wait_for_all()
            raise
        finally:
            self.must_end = True
            self._wait_for_all()

    def _wait_for_all(self) -> None:
        while self.are_busy:
            self.wait_for_one(_POLL_SECONDS)
            self._ended.clear()
