"""What the hooks do in a chat that has taken up a plan. None of them runs a check or claims a phase."""

import json
import re
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from progressfile.parsers.limit_messages import parse_limit
from progressfile.runner.agents.access import chat_pid
from progressfile.runner.core.effects import Decision, Stop, Work
from progressfile.runner.core.events import Rearm
from progressfile.runner.core.instants import iso
from progressfile.runner.core.quota import merge, spent
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.state import State
from progressfile.runner.core.wakeups import resume_prompt
from progressfile.runner.operations.advance import peek, rearm
from progressfile.runner.operations.answers import WithWakeUps, describe_decision
from progressfile.runner.operations.wording import plain, reorientation, wake_up_lines
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import Transaction, look, transact

Payload = dict[str, Any]
MAX_IDLE_STOPS = 3
_WAKE_UP = re.compile(re.escape(resume_prompt("ID", "ID")).replace("ID", r"(\S+)"))


def _target(entry_id: str, payload: Payload, token: str | None = None) -> Target:
    cwd = Path(payload.get("cwd") or ".")
    return Target(
        cwd, Settings(agent="claude"), entry_id, token, chat=payload.get("session_id") or "", chat_pid=chat_pid()
    )


def _decision(target: Target) -> Decision:
    """The answer that `next` would give. A stop takes effect, since nobody may come to ask again."""
    transaction = look(target)
    if not transaction.located:
        return Stop("not_registered")
    decision = peek(transaction)
    if isinstance(decision, Stop) and (decision.pause or decision.reason == "all_done"):
        return transact(target, peek)
    return decision


def _block(reason: str) -> str:
    return json.dumps({"decision": "block", "reason": reason})


def on_prompt(payload: Payload) -> str:
    match = _WAKE_UP.fullmatch(payload["prompt"].strip())
    if not match:
        return ""
    decision = _decision(_target(match[1], payload, token=match[2]))
    if isinstance(decision, Stop) and not decision.problem:
        return _block(f"progress: this wake-up is no longer needed ({decision.reason}).")
    return ""


def on_stop(entry_id: str, payload: Payload) -> str:
    target = _target(entry_id, payload)
    decision = _decision(target)
    if isinstance(decision, Stop):
        return ""
    lines = transact(target, lambda transaction: _hold(transaction, decision, payload))
    return _block("\n".join(lines)) if lines else ""


def _hold(transaction: Transaction, decision: Decision, payload: Payload) -> list[str]:
    """What the chat must still do before it may stop."""
    state = transaction.read_plan()
    progress = _progress(state, decision)
    idle_stops = state.record.idle_stops if state.record.idle_state == progress else 0
    if idle_stops >= MAX_IDLE_STOPS:
        return []

    entry_id = transaction.entry_id
    crons = payload.get("session_crons")
    if crons is not None and not any(f"--session {entry_id} " in str(cron.get("prompt")) for cron in crons):
        armed = state.entry.get("armed") or {}
        state.entry["armed"] = {chat: held for chat, held in armed.items() if chat != state.caller.chat}
    answer = WithWakeUps()
    answer.set_wake_ups(entry_id, rearm(transaction, Rearm()))
    lines = wake_up_lines(answer)
    # The client gives the chat another turn when a background task ends.
    if isinstance(decision, Work) and not payload.get("background_tasks"):
        lines.append(f"The plan has work left. Run `progress next --session {entry_id}` and follow its answer.")

    record = transaction.state.record
    record.idle_state = progress
    record.idle_stops = idle_stops + 1 if lines else idle_stops
    return lines


def _progress(state: State, decision: Decision) -> str:
    """A text that changes whenever the chat gets further."""
    phase = state.phase(decision.phase) if isinstance(decision, Work) else None
    notes = state.notes(phase) if phase else ""
    return repr([state.counts(), state.entry.get("next_wake_at"), notes])


def on_stop_failure(entry_id: str, payload: Payload) -> str:
    def record_limit(transaction: Transaction) -> None:
        now = transaction.now
        found = parse_limit(payload.get("last_assistant_message") or "", now)
        if not found or not found.reset:
            return
        # Its seconds are cut off, so "now" may still be the reset that the status line knows.
        reset = max(found.reset, now + timedelta(seconds=1)).replace(microsecond=0)
        state = transaction.state
        state.window = merge(state.window, ("claude", found.kind), spent(reset), now)
        transaction.log("waiting", reason="limit", until=iso(found.reset))

    if payload.get("error") == "rate_limit":
        transact(_target(entry_id, payload), record_limit)
    return ""


def on_session_start(entry_id: str, payload: Payload) -> str:
    if payload.get("source") not in ("compact", "resume"):
        return ""
    transaction = look(_target(entry_id, payload))
    decision = peek(transaction)
    has_phase = isinstance(decision, Work) and decision.resumed
    answer = describe_decision(transaction.state, decision, claimed=has_phase)
    return f"{reorientation(answer)}\n{plain(answer, '', transaction.now)}"


HANDLERS: dict[str, Callable[[str, Payload], str]] = {
    "Stop": on_stop,
    "StopFailure": on_stop_failure,
    "SessionStart": on_session_start,
}
