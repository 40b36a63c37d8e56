"""Asking the decision and acting on it: claim, close or pause, and arm the next wake-up."""

from datetime import datetime
from typing import Any

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan import excerpt
from progressfile.parsers.plan.model import Phase, Problem, Status, Weight
from progressfile.runner import moves
from progressfile.runner.core.checks import Unapproved, checks_for
from progressfile.runner.core.decide import Decision, Stop, Wait, Work, decide, gate, next_wake
from progressfile.runner.core.entry import set_status
from progressfile.runner.core.instants import instant, iso
from progressfile.runner.core.quota import FIVE_HOUR, LATER_GUESS, current, with_guess
from progressfile.runner.core.wakeups import arm, resume_prompt
from progressfile.runner.job import Job, registration_hint
from progressfile.runner.registry.entry_file import token_of
from progressfile.runner.registry.run_lock import agent_survives, run_is_alive

Answer = dict[str, Any]  # as `--json` prints it
_SHOWN = 5  # of a list that could grow with the plan


def ask(job: Job, *, claim: bool) -> Decision:
    """Decide, and apply the decision's effect on the phase and the entry."""
    is_run = job.caller.margin is not None
    if closed := gate(job.found, job.found is not None and not is_run and _run_owns(job)):
        return closed
    moves.settle(job)
    if closed := gate(job.entry, False):  # a check that cannot start has paused it
        return closed
    if job.session and (not is_run or job.entry.get("pace") == "window"):
        job.window = with_guess(job.window, job.caller.account.agent, job.now, LATER_GUESS)
    decision = decide(job.plan, job.entry, job.record, job.window, job.caller, job.now)
    if isinstance(decision, Work):
        try:
            checks_for(decision.phase, job.plan, job.approval)
        except Unapproved as error:
            return Stop("problem", Problem(error.line, error.message, Weight.ALWAYS))
        if claim:
            moves.start(job, decision.phase)
    elif isinstance(decision, Stop) and job.session:
        close(job, decision.reason)
    return decision


def _run_owns(job: Job) -> bool:
    return run_is_alive(job.path, job.record) or agent_survives(job.path, job.record)


def close(job: Job, reason: str) -> None:
    if reason == "all_done" and job.entry["status"] != "done":
        set_status(job.entry, "done")
        job.log("finished")
    elif reason in ("failed", "deadline"):
        set_status(job.entry, "paused", reason)
        job.log("paused", reason=reason)


def _turn_window(job: Job) -> None:
    """Under `--pace window`, each new window may have a phase again."""
    moments = (instant(job.entry.get("next_wake_at")), instant(job.record.wake_reset))
    if any(moment and moment <= job.now for moment in moments):
        job.record.ended_in_window = False


def note_wake_up(job: Job) -> None:
    """At or after the wake-up time, a plan with "last wake-up" lines gets them filled."""
    if not job.found or job.entry["status"] != "active":
        return
    _turn_window(job)
    wake = instant(job.entry.get("next_wake_at"))
    if wake and wake <= job.now:
        limit = job.window.get((job.caller.account.agent, FIVE_HOUR))
        job.wake_lines = (iso(job.now), iso(limit.reset) if limit else "—", limit.source if limit else "—")
        job.entry["next_wake_at"] = None
        job.log("woke")


def set_wake(job: Job, wake: datetime | None, decision: Decision) -> None:
    if isinstance(decision, Wait) and wake and decision.until:
        waits = (decision.reason, iso(wake))
        if job.record.waiting != " ".join(waits):
            job.log("waiting", reason=waits[0], until=waits[1])
        job.record.waiting = " ".join(waits)
    else:
        job.record.waiting = ""
    job.entry["next_wake_at"] = iso(wake) if wake else None
    limit = current(job.window, job.caller.account.agent, job.now)
    job.record.wake_reset = iso(limit.reset) if limit else ""


def ask_next(job: Job, *, claim: bool) -> Answer:
    """`progress next`. Unlike the other commands it has nothing to save first, so a problem is an error."""
    if not (job.found and _run_owns(job)):
        note_wake_up(job)
    decision = ask(job, claim=claim)
    if isinstance(decision, Stop) and decision.problem:
        raise UserError(decision.problem.message, file=job.path, line=decision.problem.line)
    return tell(job, decision, claimed=claim)


def tell(job: Job, decision: Decision, *, claimed: bool) -> Answer:
    """The answer for a chat, with the wake-up that it must set or cancel."""
    if not job.found:
        return describe_stop(job, Stop("not_registered"))
    if isinstance(decision, Work):
        answer = _work(job, decision, claimed)
    elif isinstance(decision, Wait):
        until = decision.until and iso(decision.until)
        answer = {"action": "wait", "reason": decision.reason, "until": until, "workers": decision.holders}
    else:
        answer = describe_stop(job, decision)
    answer |= {"session": job.session, "task": job.entry["task_name"], "file": str(job.path), **_counts(job)}
    if claimed and not isinstance(decision, Stop) and decision != Wait("busy"):
        if isinstance(decision, Work):
            job.entry.pop("mode", None)  # no run is alive, and `tick` must not start one beside this caller
        if job.target.chat:
            job.entry["chat"] = job.target.chat
    return answer | rearm(job, decision)


def rearm(job: Job, decision: Decision) -> Answer:
    if not job.session:
        return {"schedule": None}
    entry, chat = job.entry, job.target.chat
    # A problem in the plan may be mended by the time of the wake-up, so that one stays.
    stays = isinstance(decision, Stop) and decision.reason == "problem"
    wake = None
    if stays or not (isinstance(decision, Stop) or decision == Wait("busy")):
        until = decision.until if isinstance(decision, Wait) else None
        wake = until or next_wake(entry, job.window, job.caller, job.now)
        set_wake(job, wake, decision)
    armed = {key: held for key, held in (entry.pop("armed", None) or {}).items() if _pending(held.get("last"), job.now)}
    prompt, woken = resume_prompt(job.session, token_of(entry)), job.target.token is not None
    arming = arm(armed.pop(chat or "", None), wake, entry.get("scheduler", "cron"), prompt, job.now, woken=woken)
    if chat and arming.held:
        armed[chat] = arming.held
    if armed:
        entry["armed"] = armed
    return {"schedule": arming.schedule} | ({"cancel": True, "cancel_tool": arming.cancel} if arming.cancel else {})


def _pending(stored: object, now: datetime) -> bool:
    return (instant(stored) or now) > now


def describe_phase(phase: Phase) -> Answer:
    return {"id": phase.id, "title": phase.title, "line": phase.line, "status": phase.status, "notes": phase.notes}


def _failed(job: Job) -> list[Answer]:
    return [describe_phase(phase) for phase in job.plan.phases if phase.status is Status.FAILED][:_SHOWN]


def _work(job: Job, work: Work, claimed: bool) -> Answer:
    plan, phase = job.plan, work.phase
    more = {
        "resumed": work.resumed,
        "body": excerpt.body(plan, phase),
        "headings": excerpt.headings(plan, phase),
        "checks": checks_for(phase, plan, job.approval),
    }
    answer = {"action": "work", "phase": describe_phase(phase) | more, "claimed": claimed, "failed": _failed(job)}
    if setback := job.record.setbacks.get(phase.id):
        answer["setback"] = setback
    if more["checks"]:
        answer["check_seconds"] = job.record.check_seconds
    return answer


def describe_stop(job: Job, stop: Stop) -> Answer:
    answer: Answer = {"action": "stop", "reason": stop.reason}
    if stop.reason == "not_registered":
        answer["hint"] = registration_hint(job.target.cwd)
    elif stop.problem:
        answer["detail"] = f"{job.path}:{stop.problem.line}: {stop.problem.message}"
    elif stop.reason == "paused":
        answer["detail"] = job.entry.get("detail") or job.entry.get("reason", "")
    elif stop.reason == "failed":
        answer["failed"] = _failed(job)
    elif stop.reason == "all_done":
        if job.plan.section:
            answer["section"] = job.plan.section
        if items := job.plan.left_out():
            answer["left_out"] = {"count": len(items), "lines": [item.line for item in items[:_SHOWN]]}
    return answer | _counts(job)


def _counts(job: Job) -> Answer:
    return {"counts": job.plan.counts()} if "plan" in vars(job) else {}


def end_phase(job: Job, typed: str | None, text: str | None, *, failed: bool, claim: bool) -> Answer:
    """`progress done` and `progress fail`."""
    phase = moves.chosen(job, typed)
    if job.target.chat and phase.id == job.record.attempt.get("phase") and _run_owns(job):
        raise UserError(f"`progress run` has taken phase {phase.id} over; leave it to the run, and end your turn")
    _turn_window(job)
    moves.note(job, phase, text)
    verdict = None
    if failed:
        moves.fail(job, phase)
    else:
        verdict = moves.finish(job, phase)
    if job.entry.get("reason") and all(other.done for other in job.plan.phases):
        moves.revive(job)  # so that it can close
    ended = {"ended": describe_phase(phase)}
    if verdict:
        ended["check"] = {"command": verdict.command, "exit": verdict.code, "output": verdict.output}
        ended["check"] |= {"attempt": job.record.attempts.get(phase.id), "summary": str(verdict)}
    return tell(job, ask(job, claim=claim), claimed=claim) | ended


def note_phase(job: Job, typed: str | None, text: str) -> Answer:
    """`progress note`. It changes no status, so it only renews the wake-up."""
    phase = moves.chosen(job, typed)
    moves.note(job, phase, text)
    return {"phase": describe_phase(phase), "session": job.session} | keep_armed(job)


def keep_armed(job: Job) -> Answer:
    """The wake-up to set or cancel, without settling or claiming anything."""
    decision: Decision | None = gate(job.entry, _run_owns(job))
    if not decision and job.session:
        _turn_window(job)
        job.window = with_guess(job.window, job.caller.account.agent, job.now, LATER_GUESS)
        decision = decide(job.plan, job.entry, job.record, job.window, job.caller, job.now)
        if isinstance(decision, Stop) and job.record.claims:
            decision = None  # a tick that has not been checked yet may be taken back
    return rearm(job, decision) if decision else {"schedule": None}
