"""What the hooks do in a chat that has taken up a plan. None of them runs a check or claims a phase."""

import json
import re
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from progressfile.parsers.limit_messages import parse_limit
from progressfile.runner.core.decide import Decision, Stop, Work
from progressfile.runner.core.instants import iso
from progressfile.runner.core.quota import merge, spent
from progressfile.runner.core.wakeups import resume_prompt
from progressfile.runner.job import Job, Target, look, transact
from progressfile.runner.operations import answers
from progressfile.runner.operations.wording import plain, wake_up_lines

Payload = dict[str, Any]
MAX_IDLE_STOPS = 3
_WAKE_UP = re.compile(re.escape(resume_prompt("ID", "ID")).replace("ID", r"(\S+)"))


def _target(session: str, payload: Payload, token: str | None = None) -> Target:
    return Target(Path(payload.get("cwd") or "."), session, token, chat=payload.get("session_id"))


def _peek(target: Target) -> Decision:
    """The answer that `next` would give. A stop takes effect, since nobody may come to ask again."""
    job = look(target)
    answers.note_wake_up(job)
    decision = answers.ask(job, claim=False)
    if isinstance(decision, Stop) and decision.reason in ("all_done", "failed", "deadline"):
        transact(target, lambda job: answers.close(job, decision.reason) if job.found else None)
    return decision


def _block(reason: str) -> str:
    return json.dumps({"decision": "block", "reason": reason})


def on_prompt(payload: Payload) -> str:
    match = _WAKE_UP.fullmatch(payload["prompt"].strip())
    if not match:
        return ""
    decision = _peek(_target(match[1], payload, match[2]))
    if isinstance(decision, Stop) and not decision.problem:
        return _block(f"progress: this wake-up is no longer needed ({decision.reason}).")
    return ""


def on_stop(session: str, payload: Payload) -> str:
    target = _target(session, payload)
    decision = _peek(target)
    if isinstance(decision, Stop):
        return ""
    lines = transact(target, lambda job: _hold(job, decision, payload.get("session_crons")))
    return _block("\n".join(lines)) if lines else ""


def _hold(job: Job, decision: Decision, crons: list[Payload] | None) -> list[str]:
    """What the chat must still do before it may stop."""
    record = job.record
    state = repr(
        [job.plan.counts(), job.entry.get("next_wake_at"), isinstance(decision, Work) and decision.phase.notes]
    )
    idle = record.idle_stops if record.idle_state == state else 0
    if idle >= MAX_IDLE_STOPS:
        return []
    armed = job.entry.get("armed") or {}
    ours = [cron for cron in crons or () if f"--session {job.session} " in str(cron.get("prompt"))]
    if crons is not None and not ours:
        armed.pop(job.target.chat or "", None)
    lines = wake_up_lines({"session": job.session} | answers.keep_armed(job))
    if isinstance(decision, Work):
        lines.append(f"The plan has work left. Run `progress next --session {job.session}` and follow its answer.")
    record.idle_state, record.idle_stops = state, idle + bool(lines)
    return lines


def on_stop_failure(session: str, payload: Payload) -> str:
    def record_limit(job: Job) -> None:
        found = parse_limit(payload.get("last_assistant_message") or "", job.now)
        if found and found.reset:
            # Its seconds are cut off, so "now" may still be the reset that the status line knows.
            limit = spent(max(found.reset, job.now + timedelta(seconds=1)).replace(microsecond=0))
            job.window = merge(job.window, ("claude", found.kind), limit, job.now)
            job.log("waiting", reason="limit", until=iso(found.reset))

    if payload.get("error") == "rate_limit":
        transact(_target(session, payload), record_limit)
    return ""


def on_session_start(session: str, payload: Payload) -> str:
    if payload.get("source") not in ("compact", "resume"):
        return ""
    job = look(_target(session, payload))
    decision = answers.ask(job, claim=False)
    answer = answers.tell(job, decision, claimed=isinstance(decision, Work) and decision.resumed)
    text = plain(answer, "", job.now, wake_ups=False)
    return f"This chat is working through a plan with `progress`.\n{text}"


HANDLERS: dict[str, Callable[[str, Payload], str]] = {
    "Stop": on_stop,
    "StopFailure": on_stop_failure,
    "SessionStart": on_session_start,
}
