"""The owner's answer to a question."""

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.ids import find
from progressfile.runner.core.events import Answered
from progressfile.runner.core.text import printable
from progressfile.runner.operations.phases import Changed, changed_phases
from progressfile.runner.registry.inbox import refuse_agent
from progressfile.runner.registry.plan_file import blame
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import Transaction, transact

MOST_CHARACTERS = 2000


def checked_text(text: str, noun: str) -> str:
    text = printable(text).strip()
    if not text:
        raise UserError(f"the {noun} is empty")
    if len(text) > MOST_CHARACTERS:
        raise UserError(f"the {noun} has more than {MOST_CHARACTERS:,} characters; name a file that has the details")
    return text


def answer_phase(target: Target, typed: str, text: str) -> Changed:
    refuse_agent(target.file, "answer a question; go on with your phase")
    text = checked_text(text, "answer")

    def answer(transaction: Transaction) -> Changed:
        state = transaction.read_plan()
        with blame(transaction.path):
            identity = state.identity(find(state.plan, typed))
        transaction.apply(Answered(identity, text))
        return changed_phases(transaction, [identity])

    return transact(target, answer)
