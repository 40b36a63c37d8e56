"""A simulated night: a virtual clock, actors that take turns on it, and modelled accounts and phases."""

import heapq
import itertools
import random
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

MINUTE, HOUR = 60, 3600
NIGHT, WINDOW, REQUEST = 10 * HOUR, 5 * HOUR, MINUTE
DUSK = datetime(2026, 5, 18, 20, 0, tzinfo=UTC)
PHASES = 120
START_SECONDS = 5  # before an agent's first request
# What an agent spends on reading before it gets further, in time and in quota.
FRESH, TAKING_OVER, RESUMING = 2 * MINUTE, 4 * MINUTE, MINUTE
FATES = {"fine": 80, "red at first": 10, "fails": 5, "asks": 5}
MENDING = 0.3  # of a phase's work, after a red check
CONFLICTS, RESOLVING = 0.1, 3 * MINUTE  # of the merges before which other work has landed


class Dawn(BaseException):
    pass


class Setting(NamedTuple):
    """What the user has."""

    short_of_quota: bool = True
    clients: tuple[str, ...] = ("claude",)
    jobs: int = 1
    projects: int = 1


@dataclass
class Phase:
    length: int
    fate: str
    left: float
    is_begun: bool = False


@dataclass
class Account:
    capacity: float
    weekly: float
    reset: int
    left: float


class Scenario:
    """All that is drawn for one night, the same for every strategy. Times are seconds after dusk."""

    def __init__(self, seed, setting, faults=False, mishaps=True):
        self.seed, self.setting, self.faults, self.mishaps = seed, setting, faults, mishaps
        draw = random.Random(seed)
        self.capacity = draw.uniform(1, 3) * HOUR
        self.weekly = draw.uniform(1, 6) * HOUR if draw.random() < 0.15 else 1000 * HOUR
        if not setting.short_of_quota:
            self.capacity = self.weekly = 1000 * HOUR
        self.check_seconds = draw.uniform(0.5, 3) * MINUTE
        start = draw.uniform(0, NIGHT)
        self.standby = (start, start + draw.uniform(0.1, 3) * HOUR) if faults else (0, 0)

    def account(self, client):
        draw = random.Random(f"{self.seed} {client}")
        return Account(self.capacity, self.weekly, int(draw.uniform(0, WINDOW)), self.capacity * draw.uniform(0.3, 1))

    def plan(self, project):
        draw = random.Random(f"{self.seed} {project}")
        lengths = [draw.randint(5, 45) * MINUTE for _ in range(PHASES)]
        fates = draw.choices(list(FATES), list(FATES.values()), k=PHASES) if self.mishaps else ["fine"] * PHASES
        # A question comes up half way.
        return [Phase(n, fate, n / 2 if fate == "asks" else n) for n, fate in zip(lengths, fates, strict=True)]


class Turns:
    """Each actor is a thread, and only one runs at a time. This is the run's clock too."""

    poll_seconds = NIGHT

    def __init__(self, standby):
        self.time, self._standby = 0.0, standby
        self._queue, self._order, self._idle = [], itertools.count(), threading.Semaphore(0)
        self._waiting, self._errors = set(), []

    def now(self):
        return self.moment(self.time)

    def moment(self, seconds):
        return DUSK + timedelta(seconds=seconds)

    def sleep(self, seconds, turn=None):
        """Another actor may end the sleep early, by giving `turn` to `wake`."""
        turn = turn or threading.Semaphore(0)
        self._waiting.add(turn)
        self.wake(turn, seconds)
        self._idle.release()
        turn.acquire()
        if self.time >= NIGHT:
            raise Dawn

    def wake(self, turn, seconds=0):
        start, end = self._standby
        at = self.time + seconds
        heapq.heappush(self._queue, (end if start <= at < end else at, next(self._order), turn))

    def spawn(self, actor):
        turn = threading.Semaphore(0)

        def act():
            turn.acquire()
            try:
                actor()
            except Dawn:
                pass
            except BaseException as error:
                self._errors.append(error)
            self._idle.release()

        self._waiting.add(turn)
        self.wake(turn)
        threading.Thread(target=act, daemon=True).start()

    def play(self, actors):
        for actor in actors:
            self.spawn(actor)
        while self._queue:
            at, _, turn = heapq.heappop(self._queue)
            if turn in self._waiting:
                self._waiting.remove(turn)
                self.time = min(at, NIGHT)
                turn.release()
                self._idle.acquire()
        if self._errors:
            raise self._errors[0]


class World(Turns):
    def __init__(self, scenario):
        super().__init__(scenario.standby)
        self.scenario, self.draw = scenario, random.Random(-scenario.seed)
        self.accounts = {client: scenario.account(client) for client in scenario.setting.clients}
        self.plans = [scenario.plan(project) for project in range(scenario.setting.projects)]
        self.passed = set()  # the phases whose check has passed
        self.at_work, self.violations, self.refused = set(), [], 0

    def limit(self, client):
        """The limit that would refuse a request now, as (type, reset), or None. A request opens a window."""
        account = self.accounts[client]
        if self.time >= account.reset:
            account.reset, account.left = int(self.time) + WINDOW, account.capacity
        if account.weekly > 0 and account.left > 0:
            return None
        self.refused += 1
        return ("seven_day", 72 * HOUR) if account.weekly <= 0 else ("five_hour", account.reset)

    def work(self, client, project, number, resumed, each_request=lambda: None):
        """One agent works on a phase, a minute to a request, until it has nothing left or a limit is returned."""
        phase, account = self.plans[project][number], self.accounts[client]
        if (project, number) in self.at_work:
            self.violations.append("two agents on one phase")
        self.at_work.add((project, number))
        try:
            self.sleep(START_SECONDS)
            reading = RESUMING if resumed else TAKING_OVER if phase.is_begun else FRESH
            while reading > 0 or phase.left > 0:
                if found := self.limit(client):
                    return found
                account.left -= REQUEST
                account.weekly -= REQUEST
                self.sleep(REQUEST)
                if reading > 0:
                    reading -= REQUEST
                else:
                    phase.left -= REQUEST
                    phase.is_begun = True
                each_request()
            return None
        finally:
            self.at_work.discard((project, number))

    def check(self, project, number):
        phase = self.plans[project][number]
        self.sleep(self.scenario.check_seconds)
        if phase.fate == "red at first":
            phase.fate, phase.left = "fine", phase.length * MENDING
        if phase.left <= 0 and phase.fate == "fine":
            self.passed.add((project, number))
        return (project, number) in self.passed
