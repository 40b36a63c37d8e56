"""Taking a plan one step further. A chat's commands, the hooks and a run all come through here."""

from progressfile.runner.core.decide import gate
from progressfile.runner.core.effects import Decision, Effect, SetWakeUp
from progressfile.runner.core.events import Next, Rearm, Settle, Woke
from progressfile.runner.core.state import State
from progressfile.runner.registry.transaction import Transaction


def advance(transaction: Transaction, next_step: Next) -> list[Effect]:
    """What must be done first, such as a check. If nothing must, the decision."""
    state = transaction.state
    # A run that is told to stop still judges its agent's edits, so that the owner's later ones are obeyed.
    if not gate(state) or (state.caller.is_run and state.record.attempts()):
        transaction.read_plan()
    if transaction.state.identified and (effects := transaction.apply(Settle())):
        return effects
    return transaction.apply(next_step)


def peek(transaction: Transaction) -> Decision:
    """The decision, with no check run and nothing claimed. A tick that needs a check is still in progress."""
    transaction.apply(Woke())
    if not gate(transaction.state):
        settled(transaction)
    (decision,) = transaction.apply(Next(claim=False))
    assert isinstance(decision, Decision)
    return decision


def settled(transaction: Transaction) -> State:
    """The state with the plan read, for showing it. A tick that needs no check counts as done."""
    transaction.read_plan()
    transaction.apply(Settle())
    return transaction.state


def rearm(transaction: Transaction, event: Rearm) -> SetWakeUp:
    if not event.decision and not gate(transaction.state):
        transaction.read_plan()
    (wake_up,) = transaction.apply(event)
    assert isinstance(wake_up, SetWakeUp)
    return wake_up


def replaced_remark(transaction: Transaction) -> str:
    """Checks must not stop applying without a word."""
    if any(line["event"] == "replaced" and line.get("had_checks") for line in transaction.journal_lines):
        return "This is a new plan, so the old one's checks no longer apply; the owner sets any with `progress trust`."
    return ""
