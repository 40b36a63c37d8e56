"""init and register."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from progressfile.parsers.plan.problems import is_placeholder
from progressfile.runner.core.effects import SetWakeUp
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.events import Rearm
from progressfile.runner.core.instants import iso
from progressfile.runner.core.quota import FIRST_GUESS, FIVE_HOUR, LATER_GUESS, with_guess
from progressfile.runner.operations import registration
from progressfile.runner.operations.advance import rearm, replaced_remark
from progressfile.runner.operations.answers import WithWakeUps
from progressfile.runner.operations.window import window_json, with_reset
from progressfile.runner.registry.entry_file import label_of, plan_of
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import Transaction, transact


class OtherTask(Struct):
    session_label: str
    task_name: str


class UnapprovedCheck(Struct):
    id: str
    command: str


class RegisterAnswer(WithWakeUps, kw_only=True):
    task: str
    file: str
    counts: dict[str, int]
    reset: str
    source: str
    ask_reset: bool
    next_wake_at: object
    pace: str
    window: dict[str, Any]
    replaced: str | None
    others: list[OtherTask]
    unapproved: list[UnapprovedCheck]
    placeholders: int
    remark: str = ""


class Registration(NamedTuple):
    answer: RegisterAnswer
    entry: Entry
    replaced: Entry | None


def init(target: Target, task: str, path: Path | None, titles: Sequence[str], lang: str) -> Registration:
    def write_plan(transaction: Transaction) -> Registration:
        replaced = registration.bind(transaction, task, path or registration.default_path(transaction, task))
        registration.create_plan(transaction, titles, lang)
        return _announce(transaction, replaced)

    return transact(target, write_plan)


def register(
    target: Target, task: str | None, file: Path | None, reset: str | None, *, may_defer: bool
) -> Registration:
    """With `may_defer`, a chat that is to ask for the reset gets its wake-ups from `window set` or `next`."""

    def bind(transaction: Transaction) -> Registration:
        name, path = _choose(transaction, task, file)
        replaced = registration.bind(transaction, name, path or registration.default_path(transaction, name))
        if not path:
            registration.create_plan(transaction, [], "en")
        if reset is not None:
            state = transaction.state
            state.window = with_reset(state.window, reset, transaction.now, default_agent=state.account.agent)
        return _announce(transaction, replaced, may_defer=may_defer)

    return transact(target, bind)


def _choose(transaction: Transaction, task: str | None, file: Path | None) -> tuple[str, Path | None]:
    """The task's name, and its plan if there is one yet."""
    if file:
        return task or registration.task_for(transaction, file), file
    old = registration.present_entry(transaction)
    if old and plan_of(old).exists():
        goes_on = task == old["task_name"] if task else old["status"] != "done"
        if goes_on:
            return old["task_name"], plan_of(old)
    task = task or registration.default_task(transaction.target.cwd)
    return task, registration.existing_plan(transaction, task)


def _guess_reset(transaction: Transaction) -> bool:
    """Guess the reset if none is known. Returns whether the chat should ask its owner: once per window."""
    state = transaction.state
    key = (state.account.agent, FIVE_HOUR)
    state.window = with_guess(state.window, state.account.agent, transaction.now, FIRST_GUESS)
    limit = state.window[key]
    if not limit.guessed:
        return False
    should_ask = bool(state.caller.chat) and not limit.asked
    source = FIRST_GUESS if limit.source == LATER_GUESS else limit.source
    state.window = state.window | {key: limit._replace(asked=limit.asked or should_ask, source=source)}
    return should_ask


def _announce(transaction: Transaction, replaced: Entry | None, *, may_defer: bool = False) -> Registration:
    registration.start_afresh(transaction, for_run=False)
    ask_reset = _guess_reset(transaction)
    if transaction.target.chat:
        transaction.entry["chat"] = transaction.target.chat
    armed = transaction.entry.get("armed")
    wake_up = rearm(transaction, Rearm())
    if ask_reset and may_defer:  # these are for a guess, and would only have to be cancelled
        wake_up = SetWakeUp()
        transaction.entry["armed"] = armed

    state = transaction.state
    limit = state.window[state.account.agent, FIVE_HOUR]
    answer = RegisterAnswer(
        task=state.entry["task_name"],
        file=str(transaction.path),
        counts=state.counts(),
        reset=iso(limit.reset),
        source=limit.source,
        ask_reset=ask_reset,
        next_wake_at=state.entry.get("next_wake_at"),
        pace=state.settings.pace or "continuous",
        window=window_json(state.window, transaction.now),
        replaced=replaced["task_name"] if replaced else None,
        others=_other_tasks(transaction),
        unapproved=[UnapprovedCheck(phase.id, command) for phase, command in state.unapproved().items()],
        placeholders=sum(map(is_placeholder, state.plan.phases)),
        remark=replaced_remark(transaction),
    )
    answer.set_wake_ups(transaction.entry_id, wake_up)
    return Registration(answer, state.entry, replaced)


def _other_tasks(transaction: Transaction) -> list[OtherTask]:
    return [
        OtherTask(label_of(entry), entry["task_name"])
        for entry_id, entry in transaction.registry.entries.items()
        if entry_id != transaction.entry_id and entry["status"] == "active"
    ]
