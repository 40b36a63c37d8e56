"""Before a run starts: register its plan, and refuse what would spoil the night."""

import shutil
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from progressfile.parsers.agent_names import Agent
from progressfile.parsers.errors import UserError
from progressfile.runner.agents.base import Adapter
from progressfile.runner.core.checks import EXEMPT, Approval, Verdict
from progressfile.runner.core.endings import billing_fix
from progressfile.runner.core.events import AccountRead, CheckTried, Resume
from progressfile.runner.core.machine import step
from progressfile.runner.core.options import Values
from progressfile.runner.core.state import State
from progressfile.runner.operations import registration
from progressfile.runner.operations.reading import approval_as_it_stands
from progressfile.runner.registry.approval_file import save_approval
from progressfile.runner.registry.entry_file import same_file
from progressfile.runner.registry.record_file import load_record
from progressfile.runner.registry.run_lock import run_is_alive
from progressfile.runner.registry.settings_files import approve_values
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.run import background
from progressfile.runner.workspace.worktrees import Worktree


class Consent(NamedTuple):
    """What the owner has said about checks on this command line."""

    verify: str | None
    at_end: bool | None
    checks: bool = False  # the plan's own are approved, and those of another directory
    exemptions: bool = False  # and so is each `Verify: none`


class Shown(NamedTuple):
    """What the summary has told the owner."""

    approval: Approval | None
    worktree: Worktree | None
    verdict: Verdict | None  # of the first check
    jobs: int


def prepare(transaction: Transaction, plan: Path | None) -> None:
    """Register the plan if it is new here, and make the entry active."""
    if transaction.located and run_is_alive(transaction.path, load_record(transaction.path)):
        raise UserError("a run is already working in this directory; see `progress status`, or `progress pause` it")
    if plan and not (transaction.located and same_file(transaction.path, plan)):
        registration.bind(transaction, registration.task_for(transaction, plan), plan)
    transaction.apply(Resume())
    cast("dict[str, Any]", transaction.entry).update(transaction.target.settings.entry_values())
    registration.start_afresh(transaction, for_run=True)


def refuse_if_unfit(transaction: Transaction) -> None:
    settings = transaction.state.settings
    if transaction.run_is_alive:
        raise UserError("a run is already working on this plan; see `progress status`", file=transaction.path)
    clients = [] if settings.agent_cmd else settings.clients
    for client in clients + ([settings.review.client] if settings.review else []):
        if not shutil.which(client):
            raise UserError(f"`{client}` is not on PATH; install it, or name another agent with --agent-cmd")


def wanted_approval(state: State, consent: Consent) -> Approval | None:
    """What was approved before, with what the owner now consents to. None if nothing is approved here."""
    approvals = state.approvals
    if approvals.here is None and consent.verify is None and not consent.checks:
        return None if approvals.elsewhere else _with_consent(state, Approval(), consent)
    old = approvals.in_force
    if approvals.here is None and consent.verify is None:
        shared = next((other for other in approvals.elsewhere.values() if other.every), old)
        old = Approval(every=shared.every, at_end=shared.at_end)
    return _with_consent(state, old, consent)


def _with_consent(state: State, old: Approval, consent: Consent) -> Approval:
    every = old.every
    at_end = old.at_end
    if consent.verify is not None:
        every = consent.verify
        at_end = False
    if consent.at_end is not None:
        at_end = consent.at_end

    as_it_stands = approval_as_it_stands(state, every, at_end=at_end)
    commands = dict(old.commands)
    titles = dict(old.titles)
    for identity, command in as_it_stands.commands.items():
        is_accepted = consent.checks
        if command == EXEMPT:
            # An exemption from a check that was approved earlier may be the agent's doing.
            is_accepted = consent.exemptions or not (old.every or identity in old.commands)
        if is_accepted:
            commands[identity] = command
            titles[identity] = as_it_stands.titles[identity]
    return replace(as_it_stands, commands=commands, titles=titles)


def with_approval(state: State, approval: Approval | None) -> State:
    return replace(state, approvals=replace(state.approvals, here=approval))


def unapproved_checks(state: State) -> list[str]:
    return [f"phase {phase.id}: {command}" for phase, command in state.unapproved().items()]


def with_account(state: State, agent: Agent, adapter: Adapter, now: datetime) -> State:
    """The state with what the client says of its quota. Refuses a run that would be billed."""
    facts = adapter.account()
    if facts.billed and not state.settings.allow_api_key:
        raise UserError(billing_fix(facts.billed))
    return step(state, AccountRead(agent, facts), now)[0]


def register_run(transaction: Transaction, plan: Path | None, shown: Shown, project_values: Values) -> Transaction:
    """Only what the owner has been shown is approved, and not a check that came in since."""
    approval, worktree, verdict, _ = shown
    prepare(transaction, plan)
    if verdict:
        transaction.apply(CheckTried(verdict))
    state = transaction.state
    nothing = Approval(plan_number=state.record.plan_number)
    # An empty approval is worth saving only as the owner's answer to one in another directory.
    stored = state.approvals.here or (None if state.approvals.elsewhere else nothing)
    if approval and approval != stored:
        save_approval(transaction.batch, transaction.path, transaction.directory, approval)
    if worktree:
        state.entry["worktree"] = str(worktree.directory)
        state.entry["branch"] = worktree.branch
    approve_values(transaction.batch, transaction.directory, project_values)
    background.save(transaction, state.given.without_entry_values())
    return transaction
