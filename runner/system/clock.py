"""Time, passed in so that tests and simulations never wait."""

import time
from datetime import datetime

from progressfile.runner.core.instants import utc_now


class Clock:
    poll_seconds = 1.0  # how soon a wait notices another terminal, or a laptop that has slept

    def now(self) -> datetime:
        # Wall clock: the monotonic one stops while a laptop sleeps.
        return utc_now()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
