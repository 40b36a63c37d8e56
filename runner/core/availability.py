"""Which agent can work, and from when."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from progressfile.parsers.agent_names import Agent, agent_for_model
from progressfile.parsers.errors import UserError
from progressfile.runner.core.effects import Wait
from progressfile.runner.core.instants import instant
from progressfile.runner.core.quota import FIVE_HOUR, Limit, current, exhausted_until, is_over_by
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.state import State
from progressfile.runner.core.wakeups import wake_time


class Offer(NamedTuple):
    agent: Agent
    wait: Wait | None  # None if it can start now


def best_offer(state: State, model: str, now: datetime) -> Offer | None:
    """The first agent that can start now, or else the one that can start soonest. None if a deadline rules out all.

    `model` is the phase's. This needs no plan.
    """
    offers = [Offer(agent, wait_for(state, agent, model, now)) for agent in _candidates(state, model)]
    in_time = [offer for offer in offers if is_in_time(state, offer.agent, _start_of(offer, now))]
    return min(in_time, key=lambda offer: _start_of(offer, now), default=None)


def agent_of_phase(settings: Settings, model: str) -> Agent:
    """Raises UserError with the reason why a run cannot follow this Model."""
    if settings.agent_cmd:
        raise UserError("--agent-cmd chooses the model")
    return agent_for_model(model, settings.clients)


def is_passed_over(state: State, agent: Agent) -> bool:
    return not state.record.passed_over.keys().isdisjoint((agent.client, f"{agent.client}:{agent.model}"))


def _candidates(state: State, model: str) -> list[Agent]:
    agents = list(state.given.agents)
    if not state.caller.is_run:
        return agents
    if model:
        with suppress(UserError):  # the summary has named it
            agents.insert(0, agent_of_phase(state.given, model))
    return [agent for agent in agents if not is_passed_over(state, agent)]


def _start_of(offer: Offer, now: datetime) -> datetime:
    return offer.wait.until if offer.wait and offer.wait.until else now


def is_in_time(state: State, agent: Agent, start: datetime, *, by_until: bool = True) -> bool:
    deadline = instant(state.settings.until)
    if by_until and deadline and start >= deadline:
        return False
    free_at = instant(state.settings.free_at)
    if free_at and state.caller.is_run:
        return is_over_by(free_at, state.window.get((agent.client, FIVE_HOUR)), start)
    return True


def wait_for(state: State, agent: Agent, model: str, now: datetime) -> Wait | None:
    """Of all the reasons to wait for a time, the one that lasts longest."""
    ends: dict[str, datetime | None] = {}
    if reset := _blocked_until(state, agent, now):
        ends["limit"] = _time_to_go_on(state, Limit(reset))
    limit = current(state.window, state.account.agent, now)
    if limit and state.settings.pace == "window" and state.record.ended_in_window:
        ends["pace"] = _time_to_go_on(state, limit)
    if state.caller.is_run:
        ends["start"] = instant(state.settings.start)
        if backoff := state.backoffs.get(agent.client):
            ends["backoff"] = instant(backoff.retry_at)

    longest = None
    latest = now
    for reason, end in ends.items():
        if end and end > latest:
            longest = Wait(reason, end, model=model)
            latest = end
    return longest


def next_wake(state: State, now: datetime) -> datetime | None:
    """When a chat must wake so that a limit during its work cannot end the night."""
    reset = _blocked_until(state, state.given.agents[0], now)
    limit = Limit(reset) if reset else current(state.window, state.account.agent, now)
    return _time_to_go_on(state, limit) if limit else None


def _blocked_until(state: State, agent: Agent, now: datetime) -> datetime | None:
    since = now
    if state.caller.is_run:  # a limit holds a run back until its margin has passed too
        since -= timedelta(seconds=state.settings.margin)
    return exhausted_until(state.window, state.account_of(agent), state.settings.reserve or 0, since)


def _time_to_go_on(state: State, limit: Limit) -> datetime:
    if state.caller.is_run:
        return limit.reset + timedelta(seconds=state.settings.margin)
    return wake_time(limit, state.settings.scheduler or "cron")
