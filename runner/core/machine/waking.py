"""Waits and wake-ups."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from progressfile.runner.core.availability import next_wake
from progressfile.runner.core.decide import RUN_IS_WORKING, decide, gate
from progressfile.runner.core.effects import Decision, SetWakeUp, Stop, Wait, Work
from progressfile.runner.core.entry import Armed
from progressfile.runner.core.events import Rearm, Woke
from progressfile.runner.core.instants import instant, iso
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.quota import FIVE_HOUR, LATER_GUESS, current, with_guess
from progressfile.runner.core.wakeups import arm

_LONG_WAIT = timedelta(hours=6)


def on_woke(draft: Draft, _event: Woke) -> None:
    state = draft.state
    if state.entry["status"] != "active" or gate(state):
        return
    turn_window(draft)
    if not _has_come(state.entry.get("next_wake_at"), draft.now):
        return
    state.wake_lines = (iso(draft.now), "—", "—")
    if limit := state.window.get((state.account.agent, FIVE_HOUR)):
        state.wake_lines = (iso(draft.now), iso(limit.reset), limit.source)
    state.entry["next_wake_at"] = None
    draft.log("woke")


def turn_window(draft: Draft) -> None:
    """Under `--pace window`, each new window may have a phase again."""
    state = draft.state
    if _has_come(state.entry.get("next_wake_at"), draft.now) or _has_come(state.record.wake_reset, draft.now):
        state.record.ended_in_window = False


def _has_come(stored: object, now: datetime) -> bool:
    moment = instant(stored)
    return moment is not None and moment <= now


def guess_reset(draft: Draft) -> None:
    """A chat needs a reset for its wake-up, even if it is a guess. A run needs one only to keep its pace."""
    state = draft.state
    if state.caller.entry_id and (not state.caller.is_run or state.settings.pace == "window"):
        state.window = with_guess(state.window, state.account.agent, draft.now, LATER_GUESS)


def set_wake(draft: Draft, wake: datetime | None, decision: Decision) -> bool:
    """Returns whether this begins a wait that the journal did not have yet."""
    state = draft.state
    waiting = ""
    if isinstance(decision, Wait) and decision.until:
        waiting = f"{decision.reason} {iso(decision.until)}"
    is_news = waiting not in ("", state.record.waiting)
    if is_news:
        reason, until = waiting.split()
        draft.log("waiting", reason=reason, until=until)
    state.record.waiting = waiting
    state.entry["next_wake_at"] = iso(wake) if wake else None
    limit = current(state.window, state.account.agent, draft.now)
    state.record.wake_reset = iso(limit.reset) if limit else ""
    return is_news


def announce_wait(draft: Draft, wait: Wait) -> Wait:
    if wait.reason == "busy":  # others are at work, so the plan itself is not waiting
        set_wake(draft, None, Wait("busy"))
        return wait
    is_news = set_wake(draft, wait.until, wait)
    is_long = wait.until is not None and wait.until - draft.now > _LONG_WAIT
    return replace(wait, notify=is_news and is_long and wait.reason != "start")


def on_rearm(draft: Draft, event: Rearm) -> None:
    state = draft.state
    if not state.caller.entry_id:
        draft.effects.append(SetWakeUp())
        return
    decision = event.decision or gate(state)
    if not decision:
        turn_window(draft)
        guess_reset(draft)
        decision = decide(state, draft.now)
    if event.takes_up:
        _take_up(draft, decision)
    _note_process(draft)

    wake = None
    if _wants_wake_up(decision):
        wake = decision.until if isinstance(decision, Wait) else None
        wake = wake or next_wake(state, draft.now)
        set_wake(draft, wake, decision)
    draft.effects.append(_arm_chat(draft, wake))


def _take_up(draft: Draft, decision: Decision) -> None:
    state = draft.state
    if isinstance(decision, Stop) or decision == RUN_IS_WORKING:
        return
    if isinstance(decision, Work):
        state.entry.pop("mode", None)  # no run is alive, and `tick` must not start one beside this caller
    if state.caller.chat:
        state.entry["chat"] = state.caller.chat


def _note_process(draft: Draft) -> None:
    """So that `tick` can tell whether the chat is still there. A chat that is resumed has a new process."""
    caller = draft.state.caller
    entry = draft.state.entry
    if caller.chat and caller.chat == entry.get("chat") and caller.chat_pid != entry.get("chat_pid", 0):
        entry["chat_pid"] = caller.chat_pid
        entry["chat_since"] = iso(draft.now)


def _wants_wake_up(decision: Decision) -> bool:
    if isinstance(decision, Stop):
        return decision.reason == "problem"  # the plan may be mended by the time of the wake-up
    return decision != RUN_IS_WORKING


def _arm_chat(draft: Draft, wake: datetime | None) -> SetWakeUp:
    state = draft.state
    caller = state.caller
    armed = _still_to_fire(state.entry.pop("armed", None) or {}, draft.now)
    held = armed.pop(caller.chat, None)
    scheduler = state.settings.scheduler or "cron"
    arming = arm(held, wake, scheduler, caller.wake_prompt, draft.now, woken=caller.woken)
    if caller.chat and arming.held:
        armed[caller.chat] = arming.held
    if armed:
        state.entry["armed"] = armed
    return SetWakeUp(arming.schedule, arming.cancel)


def _still_to_fire(armed: dict[str, Armed], now: datetime) -> dict[str, Armed]:
    return {chat: held for chat, held in armed.items() if (instant(held["last"]) or now) > now}
