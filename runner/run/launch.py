"""All that is needed to start the agent of one attempt."""

import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from progressfile.parsers.plan.model import Status
from progressfile.runner.agents.access import ENTRY_VARIABLE, INBOX_VARIABLE
from progressfile.runner.agents.base import Adapter, Request
from progressfile.runner.agents.clients import adapter_for, withheld_variables
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.state import State
from progressfile.runner.registry import inbox
from progressfile.runner.registry.atomic_write import Batch
from progressfile.runner.registry.paths import private
from progressfile.runner.registry.run_lock import process_tag
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.run.brief import write_brief
from progressfile.runner.run.logs import new_log
from progressfile.runner.system.check_runner import phase_variables
from progressfile.runner.system.platform import launcher
from progressfile.runner.workspace.tree import Tree

_CONVERSATION_ID = re.compile(r"\w[\w-]*")  # anything else could pass for an option of the client


class Launch(NamedTuple):
    phase: str  # its identity
    adapter: Adapter
    brief: str
    directory: Path
    env: dict[str, str]
    inbox: Path
    log: Path
    tag: str
    change: str  # the name of the change that it adds to
    changes_to_keep: set[str]  # those of the phases that are not done
    branch: str | None


def new_inbox_path() -> str:
    return os.path.join(tempfile.gettempdir(), inbox.PREFIX + os.urandom(6).hex())


def install_launcher(batch: Batch) -> None:
    """Give the agent a `progress` that is this very installation."""
    name, script = launcher()
    batch.put(_launcher_folder() / name, os.fsencode(script), 0o700)


def _launcher_folder() -> Path:
    return private() / "bin"


def prepare_launch(transaction: Transaction, identity: str, tree: Tree) -> Launch:
    state = transaction.state
    settings = state.settings
    phase = state.phase(identity)
    phase_state = state.of(identity)
    attempt = phase_state.attempt
    assert phase and attempt
    conversation = ""
    if phase_state.conversation and _CONVERSATION_ID.fullmatch(phase_state.conversation.id):
        conversation = phase_state.conversation.id

    log = new_log(transaction.path, phase.id, transaction.now)
    number = phase_state.failed_attempts + 1
    transaction.log(
        "attempt", identity, number=number, resumed=bool(conversation), log=str(log), change=phase_state.open_change
    )
    request = Request(
        plan=transaction.path,
        inbox=Path(attempt.inbox),
        conversation=conversation,
        tokens_counted=phase_state.conversation.tokens if phase_state.conversation else 0,
        checks=state.checks(phase),
        allow=settings.allow,
        extra=settings.extra,
        allow_overage=settings.allow_overage,
    )
    variables = phase_variables(transaction.path, phase.id, phase.title)
    variables |= {INBOX_VARIABLE: attempt.inbox, ENTRY_VARIABLE: transaction.entry_id}
    subjects = tree.repository.recent_subjects() if tree.repository and settings.commit else []
    return Launch(
        phase=identity,
        adapter=adapter_for(settings, request),
        brief=write_brief(state, transaction.path, phase, subjects, resuming=bool(conversation)),
        directory=tree.root,
        env=_inherited_environment(settings) | variables,
        inbox=request.inbox,
        log=log,
        tag=process_tag(transaction.path, attempt.id),
        change=phase_state.open_change,
        changes_to_keep=_changes_to_keep(state),
        branch=state.record.branch,
    )


def _changes_to_keep(state: State) -> set[str]:
    phases = state.record.phases.values()
    unfinished = [phase for phase in phases if phase.status is not Status.DONE or phase.open_change]
    return {change.name for phase in unfinished for change in phase.changes}


def _inherited_environment(settings: Settings) -> dict[str, str]:
    dropped = {*withheld_variables(settings, os.environ), "CLAUDE_CODE_SESSION_ID"}
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    env["PATH"] = f"{_launcher_folder()}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    return env
