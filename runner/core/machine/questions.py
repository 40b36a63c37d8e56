"""A phase that waits for its owner's answer. Its status is pending, and the others go on."""

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Status
from progressfile.runner.core.effects import TellQuestion
from progressfile.runner.core.events import Answered, Ask
from progressfile.runner.core.machine.commands import refuse_if_taken_over
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.record import Exchange
from progressfile.runner.core.text import plain_line
from progressfile.runner.core.transitions import Move


def on_ask(draft: Draft, event: Ask) -> None:
    phase = draft.state.phase(event.phase)
    assert phase
    refuse_if_taken_over(draft.state, phase)
    ask(draft, event.phase, event.question)


def ask(draft: Draft, identity: str, question: str) -> None:
    question = plain_line(question)
    if draft.state.of(identity).question == question:
        return
    draft.move(identity, Move.ASK)
    draft.release(identity)
    draft.update(identity, question=question, owner_is_told=False, to_put_back=draft.state.of(identity).open_change)
    draft.log("asked", identity, text=question)


def tell_next(draft: Draft) -> bool:
    """Ask for the owner to be told of one question. Returns whether there was one."""
    state = draft.state
    for identity in state.waiting():
        if not state.of(identity).owner_is_told:
            draft.update(identity, owner_is_told=True)
            draft.effects.append(TellQuestion(*state.seen_as(identity), state.of(identity).question))
            return True
    return False


def on_answered(draft: Draft, event: Answered) -> None:
    before = draft.state.of(event.phase)
    question = before.question
    exchanges = before.exchanges
    if not question and exchanges and before.status is Status.PENDING:  # the owner corrects the last answer
        question = exchanges[-1].question
        exchanges = exchanges[:-1]
    if not question:
        phase_id, _ = draft.state.seen_as(event.phase)
        raise UserError(
            f"phase {phase_id} has no open question; tell its next agent with `progress note --phase {phase_id} TEXT`"
        )
    draft.update(event.phase, question="", exchanges=(*exchanges, Exchange(question, event.answer)))
    draft.log("answered", event.phase, text=event.answer)
    draft.activate_for_new_work()
