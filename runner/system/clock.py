"""The clock. A run is handed one, so that tests and simulations never wait."""

from datetime import UTC, datetime
from time import sleep, time


def utc_now() -> datetime:
    # Wall clock: the monotonic one stops while a laptop sleeps.
    return datetime.fromtimestamp(time(), UTC)


class Clock:
    poll_seconds = 1.0  # how soon a wait notices another terminal, or a laptop that has slept

    def now(self) -> datetime:
        return utc_now()

    def sleep(self, seconds: float) -> None:
        sleep(seconds)
