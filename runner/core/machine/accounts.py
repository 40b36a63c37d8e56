"""What an agent's ending says about its account: the limits, and when to try again."""

from datetime import timedelta

from progressfile.runner.core.endings import AgentResult, Kind
from progressfile.runner.core.instants import instant, iso, span
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.quota import FIVE_HOUR, UNDATED, WINDOW, Limit, current, exhausted_until, merge, spent
from progressfile.runner.core.record import Backoff
from progressfile.runner.core.transitions import PauseReason

FIRST_BACKOFF_SECONDS = 30
LONGEST_BACKOFF_SECONDS = 15 * 60
GIVE_UP_SECONDS = 6 * 3600


def learn_limits(draft: Draft, result: AgentResult) -> None:
    state = draft.state
    for kind, limit in result.limits.items():
        known = state.window.get((state.account.agent, kind))
        if kind == FIVE_HOUR and known and _is_same_time_tomorrow(known, limit):
            continue
        found_with = state.account.model if limit.used == 100 else ""
        _merge(draft, kind, limit._replace(found_with=found_with))

    if result.outcome.kind is Kind.OVERAGE and not _knows_reset(draft):
        # Each try would cost money, so there is no trying before the window can have reset.
        known = current(state.window, state.account.agent, draft.now)
        reset = known.reset if known else draft.now.replace(microsecond=0) + WINDOW
        _merge(draft, UNDATED, Limit(reset, used=100))


def _is_same_time_tomorrow(known: Limit, new: Limit) -> bool:
    """A limit that outlasts its reset keeps naming that time of day, which would be read as tomorrow's."""
    return abs(new.reset - known.reset - timedelta(days=1)) < timedelta(minutes=2)


def _knows_reset(draft: Draft) -> bool:
    return exhausted_until(draft.state.window, draft.state.account, 0, draft.now) is not None


def _merge(draft: Draft, kind: str, limit: Limit) -> None:
    state = draft.state
    state.window = merge(state.window, (state.account.agent, kind), limit, draft.now)


def back_off(draft: Draft, result: AgentResult) -> None:
    """Wait longer each time that no request gets through, and pause in the end."""
    state = draft.state
    outcome = result.outcome
    met_limit = outcome.kind in (Kind.LIMIT, Kind.OVERAGE)
    in_trouble = outcome.kind is Kind.TROUBLE or (met_limit and not _knows_reset(draft))
    if result.worked or not in_trouble:
        draft.end_backoff()
    if not in_trouble:
        return

    earlier = state.backoffs.get(state.account.agent, Backoff("", 0))
    if (instant(earlier.retry_at) or draft.now) > draft.now:
        return  # another run has just met the same trouble
    if earlier.waited_seconds >= GIVE_UP_SECONDS:
        draft.end_backoff()
        draft.pause(PauseReason.TROUBLE, f"{span(GIVE_UP_SECONDS)}: {outcome.detail}")
        return
    delay = min(earlier.waited_seconds + FIRST_BACKOFF_SECONDS, LONGEST_BACKOFF_SECONDS)
    retry_at = draft.now.replace(microsecond=0) + timedelta(seconds=delay)
    state.backoffs = state.backoffs | {state.account.agent: Backoff(iso(retry_at), earlier.waited_seconds + delay)}
    if met_limit:
        # Chats see only the limits. A run adds its margin to a reset, so that is taken off here.
        reset = retry_at - timedelta(seconds=state.given.margin)
        _merge(draft, UNDATED, spent(max(reset, draft.now + timedelta(seconds=1))))
