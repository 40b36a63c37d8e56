"""The driver's locked steps: before an attempt, after it, and after a crash."""

import re
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Phase, Status
from progressfile.runner import meddling, moves
from progressfile.runner.agents.access import SESSION_VARIABLE
from progressfile.runner.agents.base import Adapter, Request
from progressfile.runner.core.checks import checks_for
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.instants import iso, span
from progressfile.runner.core.quota import FIVE_HOUR, UNDATED, WINDOW, Limit, current, exhausted_until, merge, spent
from progressfile.runner.core.wakeups import MINUTE
from progressfile.runner.job import Job, phase_env
from progressfile.runner.registry import inbox as reports
from progressfile.runner.run.attempt import Attempt
from progressfile.runner.run.brief import write_brief
from progressfile.runner.run.logs import new_log
from progressfile.runner.run.options import Options

FIRST_BACKOFF, LONGEST_BACKOFF, GIVE_UP_AFTER = 30, 15 * 60, 6 * 3600
_CONVERSATION_ID = re.compile(r"\w[\w-]*")


def begin(job: Job, phase: Phase, options: Options, folder: Path) -> Attempt:
    record = job.record
    earlier = record.conversation
    resumable = (earlier.get("phase"), earlier.get("agent")) == (phase.id, options.agent) and not options.agent_cmd
    conversation = earlier["id"] if resumable and _CONVERSATION_ID.fullmatch(earlier.get("id", "")) else ""
    checks = checks_for(phase, job.plan, job.approval)
    request = Request(job.path, folder, conversation, checks, options.allow, options.extra, options.allow_overage)
    setback = record.setbacks.get(phase.id, "")
    brief = write_brief(job.plan, job.path, phase, checks, setback, resuming=bool(conversation))
    log = new_log(job.path, phase.id, job.now)
    record.attempt = {"phase": phase.id, "reports": str(folder)}
    record.before = {other.id: other.status.value for other in job.plan.phases}
    record.retry_at, record.attempted = "", options.commit
    job.log("attempt", phase, number=record.attempts.get(phase.id, 0) + 1, resumed=bool(conversation), log=str(log))
    env = {**phase_env(phase), SESSION_VARIABLE: job.session or ""}
    return Attempt(phase.id, options.adapter(request), brief, job.directory, env, log)


def remember_conversation(job: Job, attempt: Attempt, options: Options) -> None:
    if attempt.adapter.conversation:
        job.record.conversation = {"phase": attempt.phase, "agent": options.agent, "id": attempt.adapter.conversation}


def learn(job: Job, attempt: Attempt, outcome: Outcome, options: Options) -> None:
    """What the stream has shown. It needs no plan, and other runs get it before any check starts."""
    adapter = attempt.adapter
    agent = job.caller.account.agent
    for kind, limit in adapter.limits.items():
        # A limit that outlasts its reset keeps naming that time of day, which would be read as tomorrow's.
        old = job.window.get((agent, kind))
        if not (old and kind == FIVE_HOUR and abs(limit.reset - old.reset - timedelta(days=1)) < 2 * MINUTE):
            limit = limit._replace(found_with=options.model if limit.used == 100 else "")
            job.window = merge(job.window, (agent, kind), limit, job.now)
    if outcome.kind is Kind.OVERAGE and not exhausted_until(job.window, job.caller.account, 0, job.now):
        # Each try would cost money, so there is no trying before the window can have reset.
        known = current(job.window, agent, job.now)
        reset = known.reset if known else job.now.replace(microsecond=0) + WINDOW
        job.window = merge(job.window, (agent, UNDATED), Limit(reset, used=100), job.now)
    remember_conversation(job, attempt, options)
    if outcome.kind in (Kind.ENDED, Kind.TIMEOUT, Kind.GONE):
        job.record.conversation = {}
    quota = current(job.window, agent, job.now)
    facts = {"outcome": outcome.kind, "text": outcome.detail, "tokens": adapter.tokens, "used": quota and quota.used}
    job.log("attempt_ended", None, phase=attempt.phase, **facts)
    _back_off(job, outcome, adapter)


def _back_off(job: Job, outcome: Outcome, adapter: Adapter) -> None:
    record, caller = job.record, job.caller
    limited = outcome.kind in (Kind.LIMIT, Kind.OVERAGE)
    dated = limited and exhausted_until(job.window, caller.account, 0, job.now)
    troubled = outcome.kind is Kind.TROUBLE or (limited and not dated)
    if adapter.worked or not troubled:
        record.trouble_seconds = 0
    if not troubled:
        return
    if record.trouble_seconds >= GIVE_UP_AFTER:
        job.pause("trouble", f"no request got through for {span(GIVE_UP_AFTER)}: {outcome.detail}")
        return
    # The sum of the waits, and not the wall clock: a laptop that slept has not been trying.
    delay = min(record.trouble_seconds + FIRST_BACKOFF, LONGEST_BACKOFF)
    record.trouble_seconds += delay
    retry = job.now.replace(microsecond=0) + timedelta(seconds=delay)
    record.retry_at = iso(retry)
    if limited:
        shared = spent(max(retry - (caller.margin or timedelta()), job.now + timedelta(seconds=1)))
        job.window = merge(job.window, (caller.account.agent, UNDATED), shared, job.now)


def take_reports(job: Job, *, final: bool = True) -> bool:
    """Move what the agent has said into the plan and the record. Returns whether it said anything."""
    attempt = job.record.attempt
    if not attempt:
        return False
    said, own = reports.receive(Path(attempt["reports"])), attempt["phase"]
    if final:
        _restore_status(job, own)
    for number, report in enumerate(said):
        with suppress(UserError):  # `progress` has checked it, but the plan may have changed since
            if report.get("say") != "add" and number >= attempt.get("taken", 0):
                _take_report(job, report, own)
            elif report.get("say") == "add" and final:
                moves.add(job, report.get("text", ""), report.get("after"), report.get("needs", "").split())
    job.record.attempt = {} if final else attempt | {"taken": len(said)}
    return bool(said)


def _restore_status(job: Job, own: str) -> None:
    """A word of the agent's own invention in its phase's status would stop the whole plan."""
    phase = job.document.by_id.get(own)
    if phase and not phase.done and any(marker.status is None for marker in phase.markers):
        job.set_status(phase, Status.IN_PROGRESS)
        job.refresh()


def _take_report(job: Job, report: reports.Report, own: str) -> None:
    say, text = report.get("say"), report.get("text", "")
    key = report.get("phase") or own
    if say in (Status.DONE, Status.FAILED) and key == own:
        job.record.reported[own] = say
    if text:
        moves.note(job, job.find(key), text)


def conclude(job: Job, attempt: Attempt, outcome: Outcome, options: Options, *, spoke: bool) -> None:
    """Check what the agent claims, and count the attempt if it was the agent's to lose."""
    counts = outcome.kind in (Kind.ENDED, Kind.TIMEOUT)
    _judge(job, attempt, outcome, options, counts=counts, spoke=spoke)
    if counts:
        meddling.refuse_circles(job, options.attempts)


def _judge(job: Job, attempt: Attempt, outcome: Outcome, options: Options, *, counts: bool, spoke: bool) -> None:
    record = job.record
    first_id = record.renamed.get(attempt.phase, attempt.phase)
    moves.follow_renames(job)
    key = next((new for new, old in record.renamed.items() if old == first_id), attempt.phase)
    phase = job.plan.by_id.get(key)
    left_open = key in record.claims and phase and key not in record.reported and not phase.done
    moves.settle(job, options.attempts if counts else None)
    phase, finished = job.plan.by_id.get(key), all(other.done for other in job.plan.phases)
    denied = "; ".join(dict.fromkeys(attempt.adapter.denied[:3]))
    if outcome.kind is Kind.BLOCKED and not finished:
        job.pause("agent", outcome.detail)
    elif finished and not phase:
        job.pause("lost", f"phase {key} went missing from the plan while its agent worked, and was never checked")
    elif denied and phase and phase.status is Status.FAILED:
        moves.note(job, phase, f"it was denied {denied} (see `progress run --allow`)")
    if not (counts and left_open and phase) or phase.status is Status.FAILED:
        return
    if denied and not (spoke or attempt.adapter.edited):
        job.pause("denied", f"the agent was denied {denied}; permit it with `progress run --allow CMD`")
        return
    moves.start(job, phase)  # an agent that sets its phase back to pending has used an attempt all the same
    reason = outcome.detail or "the agent ended its turn without `progress done`"
    moves.setback(job, phase, (f"it was denied {denied}, and " if denied else "") + reason, options.attempts)
