"""What we learn of an agent's account: the limits, and when to try again."""

from datetime import timedelta

from progressfile.runner.core.endings import ENDINGS, AgentResult, Counts, Kind, Outcome, billing_fix
from progressfile.runner.core.events import AccountRead
from progressfile.runner.core.instants import instant, iso, span
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.quota import (
    FIVE_HOUR,
    UNDATED,
    WINDOW,
    Limit,
    current,
    exhausted_until,
    merge,
    model_family,
    spent,
)
from progressfile.runner.core.record import Backoff
from progressfile.runner.core.transitions import PauseReason

FIRST_BACKOFF_SECONDS = 30
LONGEST_BACKOFF_SECONDS = 15 * 60


def on_account_read(draft: Draft, event: AccountRead) -> None:
    for kind, limit in event.facts.limits.items():
        _merge(draft, kind, limit)
    if event.facts.billed and not draft.state.given.allow_api_key:
        draft.pause(PauseReason.AGENT, billing_fix(event.facts.billed))


def learn_limits(draft: Draft, result: AgentResult) -> None:
    state = draft.state
    for kind, limit in result.limits.items():
        known = state.window.get((state.account.agent, kind))
        if kind == FIVE_HOUR and known and _is_same_time_tomorrow(known, limit):
            continue
        # A stream shows the limits of other models too.
        holds_its_model = limit.refused or result.outcome.kind is Kind.OVERAGE or _is_for(result.model, kind)
        found_with = state.account.model if holds_its_model else ""
        _merge(draft, kind, limit._replace(found_with=found_with))

    if result.outcome.kind is Kind.OVERAGE and not _knows_reset(draft):
        # Each try would cost money, so there is no trying before the window can have reset.
        known = current(state.window, state.account.agent, draft.now)
        reset = known.reset if known else draft.now.replace(microsecond=0) + WINDOW
        _merge(draft, UNDATED, Limit(reset, used=100))


def _is_for(model: str, kind: str) -> bool:
    family = model_family(kind)
    return bool(family) and family in model


def _is_same_time_tomorrow(known: Limit, new: Limit) -> bool:
    """A limit that outlasts its reset keeps naming that time of day, which would be read as tomorrow's."""
    return abs(new.reset - known.reset - timedelta(days=1)) < timedelta(minutes=2)


def _knows_reset(draft: Draft) -> bool:
    return exhausted_until(draft.state.window, draft.state.account, 0, draft.now) is not None


def _merge(draft: Draft, kind: str, limit: Limit) -> None:
    state = draft.state
    state.window = merge(state.window, (state.account.agent, kind), limit, draft.now)


def back_off(draft: Draft, outcome: Outcome, *, worked: bool) -> None:
    """Wait longer each time that no request gets through, and pause in the end."""
    state = draft.state
    rule = ENDINGS[outcome.kind]
    met_limit = rule.counts is Counts.WAIT
    in_trouble = rule.counts is Counts.TROUBLE or (met_limit and not _knows_reset(draft))
    if worked or not in_trouble:
        draft.end_backoff()
    if not in_trouble:
        return

    earlier = state.backoffs.get(state.account.agent, Backoff("", 0))
    if (instant(earlier.retry_at) or draft.now) > draft.now:
        return  # another run has just met the same trouble
    waited = earlier.waited_seconds if earlier.kind in (None, outcome.kind) else 0
    if waited >= rule.patience_seconds:
        draft.end_backoff()
        cause = f"for {span(rule.patience_seconds)}, every agent {rule.words}; {outcome.fix or 'see `progress log`'}"
        draft.pause(PauseReason.TROUBLE, cause, outcome.said)
        return
    delay = min(waited + FIRST_BACKOFF_SECONDS, LONGEST_BACKOFF_SECONDS)
    retry_at = draft.now.replace(microsecond=0) + timedelta(seconds=delay)
    state.backoffs = state.backoffs | {state.account.agent: Backoff(iso(retry_at), waited + delay, outcome.kind)}
    if met_limit:
        # Chats see only the limits. A run adds its margin to a reset, so that is taken off here.
        reset = retry_at - timedelta(seconds=state.given.margin)
        _merge(draft, UNDATED, spent(max(reset, draft.now + timedelta(seconds=1))))
