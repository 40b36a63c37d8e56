"""Before a run starts: showing the owner what it will do, and asking for their approval."""

import sys
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from progressfile.parsers.errors import UserError
from progressfile.runner.agents.clients import adapter_for
from progressfile.runner.cli.common import (
    emit,
    say,
)
from progressfile.runner.core.options import Values, as_lines
from progressfile.runner.core.state import State
from progressfile.runner.registry.settings_files import (
    PROJECT_FILE,
    approved_values,
    projects_values,
)
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import look
from progressfile.runner.run import preflight
from progressfile.runner.run.launch import general_request
from progressfile.runner.run.outlook import outlook, phases_at_once, try_first_check
from progressfile.runner.run.place import prepared_place
from progressfile.runner.run.preflight import Consent, Shown
from progressfile.runner.run.review import reviewers_request
from progressfile.runner.system.processes import interruptible


class ProjectValues(NamedTuple):
    approved: Values
    unapproved: str = ""  # what the file has instead, in words


def approve_project_file(directory: Path, now: datetime, *, trust: bool, dry_run: bool) -> ProjectValues:
    """An agent or a stranger may have written the file, or deleted it."""
    values = projects_values(directory, now)
    approved = approved_values(directory)
    if trust or values == approved:
        return ProjectValues(values)
    listed = [*as_lines(values), *(f"no longer: {key}" for key in approved if key not in values)]
    if dry_run:
        return ProjectValues(approved, "; ".join(listed))
    _ask_for_trust(f"{PROJECT_FILE} has settings that are not approved", listed)
    return ProjectValues(values)


def preview(
    asked: Target, plan: Path | None, consent: Consent, *, dry_run: bool
) -> tuple[dict[str, str], Shown, State]:
    """What the run will do."""
    transaction = look(asked._replace(is_run=True))
    preflight.prepare(transaction, plan)
    preflight.refuse_if_unfit(transaction)
    state = transaction.state
    approved = _with_consent(state, consent)
    if not dry_run and (unapproved := preflight.unapproved_checks(approved)):
        _ask_for_trust("the plan has checks that are not approved", unapproved)
        approved = _with_consent(state, consent._replace(checks=True))
    with interruptible(), prepared_place(transaction, dry_run=dry_run) as place:
        adapters = {agent: adapter_for(general_request(approved, agent, place.tree)) for agent in state.given.agents}
        for agent, adapter in adapters.items():
            approved = preflight.with_account(approved, agent, adapter, transaction.now)
        if reviewer := state.given.review:
            adapter = adapter_for(reviewers_request(approved, reviewer, place.tree))
            approved = preflight.with_account(approved, reviewer, adapter, transaction.now)
        verdict = try_first_check(approved, place)
        lines = outlook(approved, place, adapters, verdict, transaction.now)
    jobs = state.given.jobs if phases_at_once(state) > 1 else 1
    return lines, Shown(approved.approvals.here, place.worktree, verdict, jobs), approved


def print_summary(lines: dict[str, str], settings: list[str], as_json: bool) -> None:
    data: dict[str, object] = {name.lower().replace(" ", "_"): text for name, text in lines.items()}
    texts = [f"{name + ':':<11}{text}" for name, text in lines.items()]
    if settings:
        data["sources"] = settings
        texts += ["Sources:", *(f"  {line}" for line in settings)]
    emit(data, as_json, lambda: texts)


def _with_consent(state: State, consent: Consent) -> State:
    return preflight.with_approval(state, preflight.wanted_approval(state, consent))


def _ask_for_trust(what: str, items: list[str]) -> None:
    listed = "".join(f"\n  {item}" for item in items)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError(f"{what}; read them, then add --trust:{listed}")
    say(f"Before it starts, {what}:{listed}")
    if input("Approve them? [y/N] ").strip().lower() not in ("y", "yes"):
        raise UserError("not approved, so nothing was started")
