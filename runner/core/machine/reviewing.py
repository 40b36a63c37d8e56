"""Under --review, a phase that has passed its checks needs a reviewer's approval too."""

from progressfile.parsers.agent_names import Agent
from progressfile.runner.core.availability import is_in_time, is_passed_over, wait_for
from progressfile.runner.core.effects import AskReviewer, Wait
from progressfile.runner.core.endings import ENDINGS, Counts, Kind
from progressfile.runner.core.events import Reviewed
from progressfile.runner.core.machine.accounts import back_off, learn_limits
from progressfile.runner.core.machine.attempts import give_back
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.machine.waking import announce_wait
from progressfile.runner.core.record import Review
from progressfile.runner.core.text import brief
from progressfile.runner.core.transitions import PauseReason

MOST_BROKEN_REVIEWS = 3


def ask_for_review(draft: Draft, identity: str, reviewer: Agent) -> None:
    state = draft.state
    wait = wait_for(state, reviewer, "", draft.now)
    start = wait.until if wait and wait.until else draft.now
    if is_passed_over(state, reviewer):
        draft.pause(PauseReason.AGENT, f"the reviewer, {reviewer}, cannot work; see `progress log`")
    elif not is_in_time(state, reviewer, start, by_until=bool(wait)):  # --until lets a phase that has begun end
        draft.pause(PauseReason.DEADLINE)
    elif wait:
        draft.effects.append(announce_wait(draft, Wait("review", wait.until)))
    else:
        draft.effects.append(AskReviewer(identity, reviewer))


def on_reviewed(draft: Draft, event: Reviewed) -> None:
    """This needs no plan, so nothing can keep a finished review from being saved."""
    reviewer = event.reviewer
    result = event.result
    outcome = result.outcome
    learn_limits(draft, reviewer, result)
    back_off(draft, reviewer, outcome, worked=bool(result.worked))
    review = event.review if outcome.kind is Kind.ENDED else None
    draft.log("reviewed", event.phase, agent=str(reviewer), tokens=result.tokens, text=_in_words(review, outcome.kind))

    attempt = draft.state.of(event.phase).attempt
    counts = ENDINGS[outcome.kind].counts
    if not attempt:
        return
    if review:
        draft.update_attempt(event.phase, review=review)
    elif counts in (Counts.PASS_OVER, Counts.PAUSE):
        draft.pause(PauseReason.AGENT, f"the reviewer cannot work: {outcome.fix}", outcome.said)
    elif counts is Counts.ATTEMPT:
        # That is no fault of the phase's, so it stays as it is until there is a verdict.
        broken_reviews = attempt.broken_reviews + 1
        if broken_reviews >= MOST_BROKEN_REVIEWS:
            cause = f"the reviewer gave no verdict {MOST_BROKEN_REVIEWS} times; see `progress log`"
            draft.pause(PauseReason.TROUBLE, cause, outcome.said)
            broken_reviews = 0
        draft.update_attempt(event.phase, broken_reviews=broken_reviews)


def _in_words(review: Review | None, ending: Kind) -> str:
    if not review:
        return f"no verdict, and it {ENDINGS[ending].words}"
    return brief("; ".join(["approved" if review.approved else "refused", *review.findings]), 1000)


def refuse_by_review(draft: Draft, identity: str, review: Review) -> None:
    findings = "".join(f"\n- {brief(finding, 1000)}" for finding in review.findings[:20])
    give_back(draft, identity, f"a reviewer has refused its change:{findings}", "a reviewer refused its change")
