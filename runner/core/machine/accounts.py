"""What we learn of an agent's account: the limits, and when to try again."""

from datetime import timedelta

from progressfile.parsers.agent_names import Agent
from progressfile.runner.core.availability import is_passed_over
from progressfile.runner.core.effects import TellPassedOver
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
from progressfile.runner.core.record import Backoff, PassedOver
from progressfile.runner.core.text import with_quote
from progressfile.runner.core.transitions import PauseReason

FIRST_BACKOFF_SECONDS = 30
LONGEST_BACKOFF_SECONDS = 15 * 60


def on_account_read(draft: Draft, event: AccountRead) -> None:
    for kind, limit in event.facts.limits.items():
        _merge(draft, event.agent, kind, limit)
    if event.facts.billed and not draft.state.given.allow_api_key:
        pass_over(draft, event.agent.client, PauseReason.AGENT, billing_fix(event.facts.billed))


def pass_over(draft: Draft, name: str, reason: PauseReason, fix: str, quote: str = "") -> None:
    """Go on without a client, or without one `client:model`. If that would leave no agent, pause instead."""
    state = draft.state
    before = state.record.passed_over
    if name in before:
        return
    state.record.passed_over = before | {name: PassedOver(fix)}
    if all(is_passed_over(state, agent) for agent in state.given.agents):
        state.record.passed_over = before
        draft.pause(reason, fix, quote)
    else:
        draft.log("passed_over", agent=name.removesuffix(":"), text=with_quote(fix, quote))


def tell_passed_over(draft: Draft) -> bool:
    """Ask for the owner to be told of one such agent. Returns whether there was one."""
    record = draft.state.record
    for name, passed_over in record.passed_over.items():
        if not passed_over.owner_is_told:
            record.passed_over = record.passed_over | {name: PassedOver(passed_over.fix, owner_is_told=True)}
            draft.effects.append(TellPassedOver(name.removesuffix(":"), passed_over.fix))
            return True
    return False


def learn_limits(draft: Draft, agent: Agent, result: AgentResult) -> None:
    state = draft.state
    for kind, limit in result.limits.items():
        known = state.window.get((agent.client, kind))
        if kind == FIVE_HOUR and known and _is_same_time_tomorrow(known, limit):
            continue
        # A stream shows the limits of other models too.
        holds_its_model = limit.refused or result.outcome.kind is Kind.OVERAGE or _is_for(result.model, kind)
        found_with = state.account_of(agent).model if holds_its_model else ""
        _merge(draft, agent, kind, limit._replace(found_with=found_with))

    if result.outcome.kind is Kind.OVERAGE and not _knows_reset(draft, agent):
        # Each try would cost money, so there is no trying before the window can have reset.
        known = current(state.window, agent.client, draft.now)
        reset = known.reset if known else draft.now.replace(microsecond=0) + WINDOW
        _merge(draft, agent, UNDATED, Limit(reset, used=100))


def _is_for(model: str, kind: str) -> bool:
    family = model_family(kind)
    return bool(family) and family in model


def _is_same_time_tomorrow(known: Limit, new: Limit) -> bool:
    """A limit that outlasts its reset keeps naming that time of day, which would be read as tomorrow's."""
    return abs(new.reset - known.reset - timedelta(days=1)) < timedelta(minutes=2)


def _knows_reset(draft: Draft, agent: Agent) -> bool:
    return exhausted_until(draft.state.window, draft.state.account_of(agent), 0, draft.now) is not None


def _merge(draft: Draft, agent: Agent, kind: str, limit: Limit) -> None:
    state = draft.state
    state.window = merge(state.window, (agent.client, kind), limit, draft.now)


def back_off(draft: Draft, agent: Agent, outcome: Outcome, *, worked: bool) -> None:
    """Wait longer each time that no request gets through, and give the agent up in the end."""
    state = draft.state
    rule = ENDINGS[outcome.kind]
    met_limit = rule.counts is Counts.WAIT
    in_trouble = rule.counts is Counts.TROUBLE or (met_limit and not _knows_reset(draft, agent))
    if worked or not in_trouble:
        draft.end_backoff(agent.client)
    if not in_trouble:
        return

    earlier = state.backoffs.get(agent.client, Backoff("", 0))
    if (instant(earlier.retry_at) or draft.now) > draft.now:
        return  # another job or run has just met the same trouble
    waited = earlier.waited_seconds if earlier.kind in (None, outcome.kind) else 0
    if waited >= rule.patience_seconds:
        draft.end_backoff(agent.client)
        cause = f"for {span(rule.patience_seconds)}, every agent {rule.words}; {outcome.fix or 'see `progress log`'}"
        pass_over(draft, agent.client, PauseReason.TROUBLE, cause, outcome.said)
        return
    delay = min(waited + FIRST_BACKOFF_SECONDS, LONGEST_BACKOFF_SECONDS)
    retry_at = draft.now.replace(microsecond=0) + timedelta(seconds=delay)
    state.backoffs = state.backoffs | {agent.client: Backoff(iso(retry_at), waited + delay, outcome.kind)}
    if met_limit:
        # Chats see only the limits. A run adds its margin to a reset, so that is taken off here.
        reset = retry_at - timedelta(seconds=state.given.margin)
        _merge(draft, agent, UNDATED, spent(max(reset, draft.now + timedelta(seconds=1))))
