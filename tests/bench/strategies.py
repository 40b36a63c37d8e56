"""Ways to spend a simulated night. `run` and `chat` call the real loop and the real decision."""

from contextlib import suppress
from datetime import datetime

from bench.world import DUSK, HOUR
from progressfile.parsers.errors import UserError
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.quota import Limit, merge, spent
from progressfile.runner.core.record import Report
from progressfile.runner.operations import phases
from progressfile.runner.operations.answers import WorkAnswer
from progressfile.runner.operations.window import change_window
from progressfile.runner.registry import inbox
from progressfile.runner.registry.transaction import look
from progressfile.runner.run.loop import Run
from support.night import Silent

AGENT_START_SECONDS, TICK_SECONDS = 5, 60
CRASH_PER_REQUEST = 0.01


class Crash(BaseException):
    pass


def _maybe_crash(world):
    if world.scenario.faults and world.draw.random() < CRASH_PER_REQUEST:
        raise Crash


def _in_order(world, project, after_limit):
    for phase in range(len(world.remaining[project])):
        while found := world.work(project, phase):
            world.sleep(after_limit(found[1]))


def ceiling(world, project, _target):
    """Back at work in the very second of each reset, with no cost of any kind."""
    _in_order(world, project, lambda reset: reset - world.time)


def hourly(world, project, _target):
    _in_order(world, project, lambda _reset: HOUR)


def skill(world, project, _target):
    """One phase, then 5 h 15 min. It sets the wake-up after the phase, so a limit ends its night."""
    for phase in range(len(world.remaining[project])):
        if world.work(project, phase):
            return
        world.sleep(5.25 * HOUR)


def run(world, project, target):
    def agent(launch, _settings, _clock, _watch):
        world.sleep(AGENT_START_SECONDS)
        found = world.work(project, int(launch.env["PROGRESS_PHASE"]) - 1, lambda: _maybe_crash(world))
        if found:
            launch.adapter.limits[found[0]] = spent(world.moment(found[1]))
            return Outcome(Kind.LIMIT)
        inbox.send(launch.inbox, Report("done"))
        _maybe_crash(world)
        return Outcome(Kind.ENDED)

    while True:
        try:
            loop = Run(target, Silent(), world, agent)
            loop.tree.has_git = False  # the simulated agent changes no file, so there is nothing to take snapshots of
            stop = loop.to_the_end()
        except (Crash, UserError) as error:
            if isinstance(error, UserError) and "already working" not in str(error):
                raise
            world.sleep(TICK_SECONDS if isinstance(error, Crash) else world.draw.uniform(0, 2 * HOUR))
        else:
            if stop.reason != "all_done":
                world.violations.append(f"the run stopped: {stop.reason}")
            return


class _Chat:
    """Does what the answers say. No hooks, and no help from the client's own auto-continue."""

    def __init__(self, world, project, target):
        self.world, self.project, self.target = world, project, target._replace(chat=f"chat-{project}")
        self.crons, self.seen = [], None

    def follow(self, answer):
        if answer.cancel:
            self.crons.clear()
        for call in filter(None, map((answer.schedule or {}).get, ("input", "spare"))):
            minute, hour, day, month = map(int, call["cron"].split()[:4])
            self.crons.append(datetime(DUSK.year, month, day, hour, minute).timestamp() - DUSK.timestamp())
        return answer

    def status_line(self, found=None):
        kind, reset = found or ("five_hour", self.world.reset)
        if self.seen != (kind, reset, bool(found)):
            self.seen = kind, reset, bool(found)
            limit = Limit(self.world.moment(reset), used=100 if found else 0)
            now = self.world.now()
            change_window(lambda window: merge(window, ("claude", kind), limit, now), now)

    def request(self):
        found = self.world.limit()
        self.status_line(found)
        return found

    def each_request(self):
        self.status_line()
        _maybe_crash(self.world)

    def turn(self):
        """Returns the limit that ended it, if one did."""
        if found := self.request():
            return found
        answer = self.follow(phases.ask_next(self.target, self.world.now))
        while isinstance(answer, WorkAnswer):
            key = answer.phase.id
            if found := self.world.work(self.project, int(key) - 1, self.each_request):
                self.status_line(found)
                return found
            answer = self.follow(
                phases.end_phase(self.target, Report("done", phase=key), claim=True, now=self.world.now)
            )
        return None


def chat(world, project, target):
    session = _Chat(world, project, target)
    while True:
        with suppress(Crash):
            found = session.turn()
            if found and found[0] == "seven_day":
                return  # the client opens a dialog, which holds the wake-ups for a person
        if look(target).entry["status"] != "active":
            return
        if not session.crons:
            world.violations.append("an active plan with nothing that will wake it")
            return
        due = min(session.crons)
        if world.scenario.faults and world.draw.random() < 0.3:  # a duplicate, at any time before
            world.sleep(world.draw.uniform(0, max(due - world.time, 0)))
        else:
            session.crons.remove(due)
            world.sleep(max(due - world.time, 0))


STRATEGIES = {"ceiling": ceiling, "run": run, "chat": chat, "hourly": hourly, "skill": skill}
