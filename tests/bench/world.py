"""A simulated night: a virtual clock, actors that take turns on it, and a modelled account."""

import heapq
import itertools
import random
import threading
from datetime import UTC, datetime, timedelta

HOUR = 3600
NIGHT, WINDOW, REQUEST = 10 * HOUR, 5 * HOUR, 60
DUSK = datetime(2026, 5, 18, 20, 0, tzinfo=UTC)


class Dawn(BaseException):
    pass


class Scenario:
    """All that is drawn for one night, the same for every strategy. Times are seconds after dusk."""

    def __init__(self, seed, faults=False):
        draw = random.Random(seed)
        self.seed, self.faults = seed, faults
        self.capacity = draw.uniform(1, 3) * HOUR
        self.first_reset = int(draw.uniform(0, WINDOW))
        self.first_left = self.capacity * draw.uniform(0.3, 1)
        self.weekly = draw.uniform(1, 6) * HOUR if draw.random() < 0.15 else 100 * HOUR
        self.plans = [[draw.randint(5, 45) * 60 for _ in range(40)] for _ in range((1, 3)[seed % 2])]
        start = draw.uniform(0, NIGHT)
        self.standby = (start, start + draw.uniform(0.1, 3) * HOUR) if faults else (0, 0)


class World:
    """Each actor is a thread, and only one runs at a time. It is the driver's clock too."""

    poll_seconds = NIGHT

    def __init__(self, scenario):
        self.scenario, self.time, self.draw = scenario, 0.0, random.Random(-scenario.seed)
        self.reset, self.left, self.weekly = scenario.first_reset, scenario.first_left, scenario.weekly
        self.remaining = [list(plan) for plan in scenario.plans]
        self.at_work, self.violations, self.refused = set(), [], 0
        self._queue, self._order, self._idle = [], itertools.count(), threading.Semaphore(0)

    def now(self):
        return self.moment(self.time)

    def moment(self, seconds):
        return DUSK + timedelta(seconds=seconds)

    def sleep(self, seconds):
        turn = self._enqueue(self.time + seconds)
        self._idle.release()
        turn.acquire()
        if self.time >= NIGHT:
            raise Dawn

    def _enqueue(self, at):
        start, end = self.scenario.standby
        turn = threading.Semaphore(0)
        heapq.heappush(self._queue, (end if start <= at < end else at, next(self._order), turn))
        return turn

    def play(self, actors):
        errors = []

        def act(actor, turn):
            turn.acquire()
            try:
                actor()
            except Dawn:
                pass
            except BaseException as error:
                errors.append(error)
            self._idle.release()

        for actor in actors:
            threading.Thread(target=act, args=(actor, self._enqueue(0)), daemon=True).start()
        while self._queue:
            at, _, turn = heapq.heappop(self._queue)
            self.time = min(at, NIGHT)
            turn.release()
            self._idle.acquire()
        if errors:
            raise errors[0]

    def limit(self):
        """The limit that would refuse a request now, as (type, reset), or None. A request opens a window."""
        if self.time >= self.reset:
            self.reset, self.left = int(self.time) + WINDOW, self.scenario.capacity
        found = ("seven_day", 72 * HOUR) if self.weekly <= 0 else ("five_hour", self.reset) if self.left <= 0 else None
        self.refused += found is not None
        return found

    def work(self, project, phase, each_request=lambda: None):
        """Work on a phase, a minute to a request, until it is finished or a limit is returned."""
        if (project, phase) in self.at_work:
            self.violations.append("two agents on one phase")
        self.at_work.add((project, phase))
        try:
            while self.remaining[project][phase] > 0:
                if found := self.limit():
                    return found
                self.left -= REQUEST
                self.weekly -= REQUEST
                self.sleep(REQUEST)
                self.remaining[project][phase] -= REQUEST
                each_request()
            return None
        finally:
            self.at_work.discard((project, phase))

    def finished(self):
        return sum(left <= 0 for plan in self.remaining for left in plan)
