"""Work, wait or stop. Pure: the chat's commands and the headless driver both ask here."""

from datetime import datetime, timedelta
from typing import NamedTuple

from progressfile.parsers.plan.model import Phase, Plan, Problem, Status
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.instants import instant
from progressfile.runner.core.quota import Account, Limit, Window, current, exhausted_until
from progressfile.runner.core.state import Record
from progressfile.runner.core.wakeups import wake_time


class Work(NamedTuple):
    phase: Phase
    resumed: bool


class Wait(NamedTuple):
    reason: str  # busy, limit, pace; for a run also start and backoff
    until: datetime | None = None
    holders: tuple[str, ...] = ()


class Stop(NamedTuple):
    reason: str  # not_registered, paused, all_done, closed, failed, deadline, problem
    problem: Problem | None = None


Decision = Work | Wait | Stop


class Caller(NamedTuple):
    worker: str
    account: Account = Account()
    margin: timedelta | None = None  # a run goes on this long after a reset; a chat has None
    start: datetime | None = None


def gate(entry: Entry | None, run_owns_plan: bool) -> Wait | Stop | None:
    """The answers that need no plan. They come first, so that a stray wake-up costs no parse."""
    if entry is None:
        return Stop("not_registered")
    if entry["status"] == "paused":
        return Stop("paused")
    return Wait("busy") if run_owns_plan else None


def decide(plan: Plan, entry: Entry, record: Record, window: Window, caller: Caller, now: datetime) -> Decision:
    """The answer for a caller that has passed the gate."""
    pick, holders = _pick(plan, record, caller.worker)
    if not holders and (problem := plan.obstacle(pick)):
        return Stop("problem", problem)
    if all(phase.done for phase in plan.phases):
        return Stop("all_done")
    if entry["status"] == "done":
        return Stop("closed")
    # A person who reopens a failed phase by hand ends the run of failures too.
    failures = record.failures and min(record.failures, plan.counts()[Status.FAILED])
    if not (pick or holders) or failures >= (1 if entry.get("on_failure") == "stop" else 2):
        return Stop("failed")
    wait = _wait(entry, record, window, caller, now)
    deadline = instant(entry.get("until"))
    if deadline and (now >= deadline or (wait and wait.until and wait.until > deadline)):
        return Stop("deadline")
    if not pick:
        return Wait("busy", holders=holders)
    return wait or Work(pick, resumed=pick.status is Status.IN_PROGRESS)


def own_phase(plan: Plan, record: Record, worker: str) -> Phase | None:
    """The phase that this worker has in progress, or else one that nobody holds."""
    started = [phase for phase in plan.phases if phase.status is Status.IN_PROGRESS]
    own = [phase for phase in started if record.claims.get(phase.id) == worker]
    return next(iter(own + [phase for phase in started if phase.id not in record.claims]), None)


def _pick(plan: Plan, record: Record, worker: str) -> tuple[Phase | None, tuple[str, ...]]:
    """This worker's phase or, if there is none, the workers that it has to wait for."""
    ready = (p for p in plan.phases if p.status is Status.PENDING and all(need.done for need in p.needs))
    if pick := own_phase(plan, record, worker) or next(ready, None):
        return pick, ()
    return None, tuple(sorted({record.claims[p.id] for p in plan.phases if p.status is Status.IN_PROGRESS}))


def _wait(entry: Entry, record: Record, window: Window, caller: Caller, now: datetime) -> Wait | None:
    waits = []
    if reset := _blocked_until(entry, window, caller, now):
        waits.append(Wait("limit", _after(Limit(reset), entry, caller)))
    limit = current(window, caller.account.agent, now)
    if entry.get("pace") == "window" and record.ended_in_window and limit:
        waits.append(Wait("pace", _after(limit, entry, caller)))
    if caller.margin is not None:
        waits += [Wait("start", caller.start), Wait("backoff", instant(record.retry_at))]
    return next((wait for wait in waits if wait.until and wait.until > now), None)


def _blocked_until(entry: Entry, window: Window, caller: Caller, now: datetime) -> datetime | None:
    since = now - (caller.margin or timedelta())
    return exhausted_until(window, caller.account, entry.get("reserve") or 0, since)


def _after(limit: Limit, entry: Entry, caller: Caller) -> datetime:
    if caller.margin is None:
        return wake_time(limit, entry.get("scheduler", "cron"))
    return limit.reset + caller.margin


def next_wake(entry: Entry, window: Window, caller: Caller, now: datetime) -> datetime | None:
    """When a chat must wake so that a limit during its work cannot end the night."""
    reset = _blocked_until(entry, window, caller, now)
    limit = Limit(reset) if reset else current(window, caller.account.agent, now)
    return _after(limit, entry, caller) if limit else None
