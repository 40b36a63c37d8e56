"""All that is needed to start the agent of one attempt."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from progressfile.parsers.agent_names import Agent
from progressfile.parsers.plan.model import Phase
from progressfile.runner.agents.access import ENTRY_VARIABLE, INBOX_VARIABLE
from progressfile.runner.agents.base import Adapter, Request
from progressfile.runner.agents.clients import adapter_for, withheld_variables
from progressfile.runner.core.record import Fate
from progressfile.runner.core.state import State
from progressfile.runner.registry import inbox, paths
from progressfile.runner.registry.entry_file import directory_of
from progressfile.runner.registry.run_lock import process_tag
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.run.brief import Surroundings, write_brief, write_reminder
from progressfile.runner.run.launcher import launcher_folder
from progressfile.runner.run.logs import new_log
from progressfile.runner.run.other_phases import needed_and_latest
from progressfile.runner.system.check_runner import phase_variables
from progressfile.runner.workspace.change_file import changed_files
from progressfile.runner.workspace.tree import Tree

_CONVERSATION_ID = re.compile(r"\w[\w-]*")  # anything else could pass for an option of the client


class Assignment(NamedTuple):
    """An attempt that has been saved, and whose agent is yet to start."""

    state: State
    phase: str  # its identity
    log: Path


class Launch(NamedTuple):
    phase: str  # its identity
    change: str  # the name of the one that it adds to
    adapter: Adapter
    brief: str
    prompt: str  # the brief or, for a conversation that goes on, a reminder
    directory: Path
    env: dict[str, str]
    inbox: Path
    log: Path
    tag: str
    # A reviewer needs none of these:
    branch: str | None = None
    launcher: Path = Path()  # the folder of its `progress`
    launcher_variables: Mapping[str, str] = {}


def new_inbox_path() -> str:
    return os.path.join(tempfile.gettempdir(), inbox.PREFIX + os.urandom(6).hex())


def assign(transaction: Transaction, identity: str) -> Assignment:
    state = transaction.state
    known = state.of(identity)
    assert known.attempt
    phase_id, _ = state.seen_as(identity)
    log = new_log(transaction.path, phase_id, transaction.now)
    facts: dict[str, object] = {"number": known.failed_attempts + 1, "resumed": bool(_conversation(state, identity))}
    if len(state.given.agents) > 1 or known.attempt.model:
        facts["agent"] = str(known.attempt.agent)
    transaction.log("attempt", identity, **facts, job=known.attempt.job, log=str(log), change=known.open_change)
    return Assignment(state, identity, log)


def _conversation(state: State, identity: str) -> str:
    conversation = state.of(identity).conversation
    return conversation.id if conversation and _CONVERSATION_ID.fullmatch(conversation.id) else ""


def general_request(state: State, agent: Agent, tree: Tree) -> Request:
    """What is the same for every attempt of this agent."""
    dropped = {*withheld_variables(state.settings, os.environ), "CLAUDE_CODE_SESSION_ID"}
    return Request(
        settings=state.settings.for_agent(agent),
        plan=tree.plan,
        directory=directory_of(state.entry),
        root=tree.root,
        env={name: value for name, value in os.environ.items() if name not in dropped},
        our_folders=(paths.state(), paths.private()),
    )


def prepare_launch(assignment: Assignment, tree: Tree, conflicts: Sequence[str]) -> Launch:
    state, identity, log = assignment
    phase = state.phase(identity)
    known = state.of(identity)
    assert phase and known.attempt
    launcher = launcher_folder(tree.plan, identity)
    variables = phase_variables(tree.plan, phase.id, phase.title)
    variables |= {INBOX_VARIABLE: known.attempt.inbox, ENTRY_VARIABLE: state.caller.entry_id}
    general = general_request(state, known.attempt.agent, tree)
    request = general._replace(
        env={**general.env, **variables, "PATH": f"{launcher}{os.pathsep}{os.environ.get('PATH', os.defpath)}"},
        inbox=Path(known.attempt.inbox),
        conversation=_conversation(state, identity),
        tokens_counted=known.conversation.tokens if known.conversation else 0,
        checks=state.checks(phase),
    )
    adapter = adapter_for(request)
    subjects = tree.repository.recent_subjects() if tree.repository and state.settings.commit else []
    job_root = tree.root if tree.job else None
    around = Surroundings(tree.plan, adapter.may_run(), subjects, _files(state, phase, tree), job_root, conflicts)
    brief = write_brief(state, phase, around)
    return Launch(
        phase=identity,
        change=known.open_change,
        adapter=adapter,
        brief=brief,
        prompt=write_reminder(state, phase, around) if request.conversation else brief,
        directory=tree.root,
        env={**adapter.default_variables, **request.env},
        launcher=launcher,
        launcher_variables=variables | {"PROGRESS_HOME": str(paths.home())} if adapter.may_drop_variables else {},
        inbox=request.inbox,
        log=log,
        tag=process_tag(tree.plan, known.attempt.id),
        branch="" if tree.job else state.record.branch,
    )


def _files(state: State, own: Phase, tree: Tree) -> dict[Phase, list[str]]:
    needed, latest = needed_and_latest(state, own)
    files = {}
    for phase in (own, *needed, *latest):
        changes = state.of_phase(phase).changes
        if changes and changes[-1].fate is not Fate.SET_ASIDE:
            files[phase] = changed_files(tree.plan, changes[-1].name)
    return files
