"""Ways to spend a simulated night. `run` and `chat` call the real loop and the real decision."""

import threading
from contextlib import suppress
from datetime import datetime

from bench.world import CONFLICTS, DUSK, HOUR, MINUTE, RESOLVING
from progressfile.parsers.errors import UserError
from progressfile.runner.core import effects, events
from progressfile.runner.core.checks import Verdict
from progressfile.runner.core.endings import AccountFacts, Kind, Outcome
from progressfile.runner.core.quota import Limit, merge, spent
from progressfile.runner.core.record import Report
from progressfile.runner.operations import phases
from progressfile.runner.operations.answers import WorkAnswer
from progressfile.runner.operations.window import change_window
from progressfile.runner.registry import inbox
from progressfile.runner.registry.transaction import look
from progressfile.runner.run.loop import Run
from progressfile.runner.run.threads import Threads
from progressfile.runner.workspace.tree import Tree
from support.night import Silent

TICK_SECONDS = 60
GIT_SECONDS = 1  # around each attempt, for us and for the rival
CRASH_PER_REQUEST = 0.01
LAST_REPORTS = {"fails": Report("failed"), "asks": Report("ask", "which?")}


class Crash(BaseException):
    pass


def _maybe_crash(world):
    if world.scenario.faults and world.draw.random() < CRASH_PER_REQUEST:
        raise Crash


def rival(world, project, _target):
    """A loop around the first client that retries every minute and resumes its conversation.

    It runs the check and has a red one mended. After a failure or a question it resets the tree and goes on.
    """
    for number, phase in enumerate(world.plans[project]):
        while True:
            resumed = False
            while world.work("claude", project, number, resumed):
                resumed = True
                world.sleep(MINUTE)
            world.sleep(GIT_SECONDS)
            if phase.fate in LAST_REPORTS or world.check(project, number):
                break


class _VirtualThreads(Threads):
    def __init__(self, world):
        super().__init__()
        self.world, self.turn = world, None

    def spawn(self, action):
        def act():
            action()
            if self.turn:
                self.world.wake(self.turn)

        self.world.spawn(act)

    def wait_for_one(self, seconds):
        self.turn = threading.Semaphore(0)
        self.world.sleep(seconds, self.turn)


class _SimulatedRun:
    """The real loop. The model stands in for its agents, its checks and git."""

    def __init__(self, world, project, target):
        self.world, self.project, self.target = world, project, target
        self.landed_at_start, self.trees = {}, {}
        self.loop = Run(target, Silent(), world, self.agent)
        self.loop.tree.has_git = False
        performer = self.loop.performer
        performer.threads = _VirtualThreads(world)
        performer.job_trees.fresh = self.job_tree
        self.really_perform, performer.perform = performer.perform, self.perform

    def job_tree(self, job, _setup, _timeout):
        self.world.sleep(GIT_SECONDS)
        if job not in self.trees:
            self.trees[job] = Tree(self.loop.tree.plan, self.target.cwd, self.target.cwd, job)
            self.trees[job].has_git = False
        return self.trees[job]

    def each_request(self):
        if self.loop.performer.threads.must_end:  # a crash takes all the jobs with it
            raise Crash
        _maybe_crash(self.world)

    def agent(self, launch, _settings, _clock, watch):
        world, request = self.world, launch.adapter.request
        number = int(launch.env["PROGRESS_PHASE"]) - 1
        self.landed_at_start[number] = len(world.passed)
        launch.adapter.conversation = "talk"
        watch(0)
        found = world.work(request.settings.agent, self.project, number, request.conversation, self.each_request)
        if found:
            launch.adapter.limits[found[0]] = spent(world.moment(found[1]))
            return Outcome(Kind.LIMIT)
        inbox.send(launch.inbox, LAST_REPORTS.get(world.plans[self.project][number].fate, Report("done")))
        world.sleep(GIT_SECONDS)
        self.each_request()
        return Outcome(Kind.ENDED)

    def perform(self, state, task):
        world = self.world
        if isinstance(task, effects.ReadAccount):
            return events.AccountRead(task.agent, AccountFacts())
        if isinstance(task, effects.RunChecks):
            passes = world.check(self.project, int(task.phase_id) - 1)
            _maybe_crash(world)
            return events.Checked(task, (Verdict("check", int(not passes)),))
        if isinstance(task, effects.Merge):
            number = int(state.seen_as(task.phase)[0]) - 1
            if self.landed_at_start.get(number) != len(world.passed) and world.draw.random() < CONFLICTS:
                world.plans[self.project][number].left = RESOLVING
                return events.MergeRefused(task.phase, "conflict", is_conflict=True)
        return self.really_perform(state, task)


def run(world, project, target):
    while True:
        try:
            stop = _SimulatedRun(world, project, target).loop.to_the_end()
        except (Crash, UserError) as error:
            if isinstance(error, UserError) and "already working" not in str(error):
                raise
            world.sleep(TICK_SECONDS if isinstance(error, Crash) else world.draw.uniform(0, 2 * HOUR))
        else:
            # Three failures in a row stop a run by its rules, and that costs it the rest of the night.
            if "failed" not in (stop.reason, stop.detail):
                world.violations.append(f"the run stopped: {stop.reason} {stop.detail}")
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
        kind, reset = found or ("five_hour", self.world.accounts["claude"].reset)
        if self.seen != (kind, reset, bool(found)):
            self.seen = kind, reset, bool(found)
            limit = Limit(self.world.moment(reset), used=100 if found else 0)
            now = self.world.now()
            change_window(lambda window: merge(window, ("claude", kind), limit, now), now)

    def request(self):
        found = self.world.limit("claude")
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
            if found := self.world.work("claude", self.project, int(key) - 1, True, self.each_request):
                self.status_line(found)
                return found
            self.world.check(self.project, int(key) - 1)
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


STRATEGIES = {"run": run, "chat": chat, "rival": rival}
