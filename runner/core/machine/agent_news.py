"""What a run hears from a working agent, and how that agent has ended. None of it needs the plan."""

from msgspec.structs import replace

from progressfile.parsers.agent_names import Agent
from progressfile.runner.core.endings import (
    ENDINGS,
    MOST_CUT_SHORT,
    AgentResult,
    Kind,
    classify,
    costs_an_attempt,
)
from progressfile.runner.core.events import (
    AgentEnded,
    AgentHeard,
)
from progressfile.runner.core.machine.accounts import back_off, learn_limits
from progressfile.runner.core.machine.attempts import claim_of, has_note
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.quota import current
from progressfile.runner.core.record import (
    Conversation,
    Stage,
)
from progressfile.runner.core.text import plain_line
from progressfile.runner.core.transitions import PauseReason


def on_agent_heard(draft: Draft, event: AgentHeard) -> None:
    attempt = draft.state.of(event.phase).attempt
    if not attempt:
        return
    if event.pid:
        draft.update_attempt(event.phase, pid=event.pid, started=event.started)
    known = draft.state.of(event.phase).conversation
    is_new = event.conversation not in ("", known.id if known else "")
    if is_new and draft.state.of(event.phase).worker:
        draft.update(event.phase, conversation=Conversation(attempt.client, event.conversation, job=attempt.job))

    # The notes go into the plan only after the attempt: a write now could break the agent's `git stash pop`.
    news = event.reports[len(attempt.reports) :]
    draft.update_attempt(event.phase, reports=attempt.reports + news)
    for report in news:
        if has_note(report) and not report.phase:
            draft.log("note", event.phase, text=plain_line(report.text)[:500])


def on_agent_ended(draft: Draft, event: AgentEnded) -> None:
    """This needs no plan, so other runs learn of a limit even if the agent has broken the plan."""
    state = draft.state
    result = event.result
    attempt = state.of(event.phase).attempt
    assert attempt
    agent = attempt.agent
    if result.account and state.given.agent_cmd:  # only its words say whose quota such an agent spends
        state.given = replace(state.given, agent=result.account)
        agent = agent._replace(client=result.account)
    if result.worked and agent.client not in state.record.logged_in:
        state.record.logged_in += (agent.client,)
    kind = classify(result, reported=bool(attempt.reports), login_has_worked=agent.client in state.record.logged_in)
    outcome = result.outcome._replace(kind=kind)
    learn_limits(draft, agent, result)
    _keep_or_end_conversation(draft, event.phase, kind, result.tokens)
    draft.update_attempt(
        event.phase,
        client=agent.client,
        stage=Stage.ENDED,
        ending=kind,
        said=outcome.said,
        fix=outcome.fix,
        denied="; ".join(list(dict.fromkeys(result.denied))[:3]),
        needs_permission=result.allowing_would_help and not result.edited,
    )
    _log_ending(draft, event.phase, result._replace(outcome=outcome))
    back_off(draft, agent, outcome, worked=bool(result.worked))
    _count_cut_short(draft, event.phase, kind)


def _keep_or_end_conversation(draft: Draft, identity: str, kind: Kind, tokens: int) -> None:
    conversation = draft.state.of(identity).conversation
    if conversation and ENDINGS[kind].resumes:
        draft.update(identity, conversation=replace(conversation, tokens=conversation.tokens + tokens))
    else:
        draft.update(identity, conversation=None)


def _log_ending(draft: Draft, identity: str, result: AgentResult) -> None:
    state = draft.state
    attempt = state.of(identity).attempt
    assert attempt
    if result.fell_back_to:
        draft.log("fell_back", identity, model=result.model, text=result.fell_back_to)
    if attempt.denied:
        draft.log("denied", identity, text=attempt.denied)
    quota = current(state.window, attempt.client, draft.now)
    used = quota.used if quota else None
    has_had_its_say = result.outcome.kind is Kind.ENDED and claim_of(attempt).say
    text = "" if has_had_its_say else result.outcome.said or result.outcome.fix
    agent = "--agent-cmd" if attempt.is_command else str(Agent(attempt.client, result.model or attempt.model))
    costs = {"agent": agent, "tokens": result.tokens, "used": used}
    draft.log("attempt_ended", identity, outcome=result.outcome.kind, text=text, **costs)


def _count_cut_short(draft: Draft, identity: str, kind: Kind) -> None:
    """The bound on all that costs no attempt, however the kinds take turns."""
    cut_short = 0 if costs_an_attempt(kind) else draft.state.of(identity).cut_short + 1
    if cut_short >= MOST_CUT_SHORT:
        phase_id, _ = draft.state.seen_as(identity)
        draft.pause(PauseReason.TROUBLE, f"phase {phase_id} was cut short {cut_short} times; see `progress log`")
        cut_short = 0
    draft.update(identity, cut_short=cut_short)
