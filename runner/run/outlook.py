"""The summary that a run prints before it starts: what it will do, and what it will survive."""

import os
from collections import defaultdict
from datetime import datetime

from progressfile.parsers.agent_names import Agent
from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.independence import most_at_once
from progressfile.parsers.plan.model import Phase, Plan, Status
from progressfile.parsers.plan.remarks import reading_remarks
from progressfile.runner.agents.access import API_KEYS
from progressfile.runner.agents.base import Adapter
from progressfile.runner.agents.clients import withheld_variables
from progressfile.runner.core.availability import agent_of_phase
from progressfile.runner.core.checks import Verdict, is_command
from progressfile.runner.core.decide import decide
from progressfile.runner.core.effects import Decision, Stop, Wait, Work
from progressfile.runner.core.instants import instant, when
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.state import State
from progressfile.runner.core.text import brief, count
from progressfile.runner.registry.entry_file import directory_of
from progressfile.runner.run import background
from progressfile.runner.run.place import Place, watching_imports
from progressfile.runner.run.preflight import unapproved_checks
from progressfile.runner.run.service import is_installed
from progressfile.runner.system.check_runner import phase_variables, run_check
from progressfile.runner.system.platform import CANNOT_START
from progressfile.runner.workspace.listing import LARGEST_FILE


def outlook(
    state: State, place: Place, adapters: dict[Agent, Adapter], verdict: Verdict | None, now: datetime
) -> dict[str, str]:
    settings = state.settings
    counts = state.counts()
    decision = decide(state, now)
    first = _first_phase(state, decision)
    lines = {
        "Directory": str(directory_of(state.entry)),
        "Worktree": _worktree(place),
        "Plan": str(place.tree.plan),
        "Phases": f"{count(sum(counts.values()), 'phase')}, {counts['done']} done, {counts['failed']} failed",
        "Skipped": _ids(state.having(Status.SKIPPED)),
        "First": f"phase {first.id}: {brief(first.title, 100)}" if first else "nothing is left to do",
        "Agent": settings.agent_cmd or ", then ".join(map(str, settings.agents)),
        "Models": _models(state),
        "Jobs": _jobs(state),
        "May run": _may_run(adapters),
        **{name: text for adapter in adapters.values() for name, text in adapter.remarks().items()},
        "Checks": _checks(state, verdict),
        "Protected": ", ".join(settings.protect),
        "Review": f"each phase, by {settings.review}" if settings.review else "",
        "Commits": _commits(settings, place),
        "Failures": _failures(place),
        "Survives": _survival(settings),
        "Reading": "; ".join(reading_remarks(state.plan)),
        "Left out": _left_out(state.plan),
        "Remark": _remark(state.plan),
        "Settings": _entry_settings(settings, now),
    }
    if first and state.entry.get("chat") and isinstance(decision, Work) and decision.resumed:
        lines["Chat"] = f"a chat began phase {first.id}; stop it if it is still at work"
    if isinstance(decision, Wait) and decision.until:
        lines["Starts"] = f"{when(decision.until, now)} ({decision.reason})"
    if isinstance(decision, Stop) and decision.reason == "deadline":
        lines["Starts"] = "never, since --until or --free-at leaves it no quota to use"
    lines["Restart"] = _lost_at_a_restart(settings)
    lines["Notice"] = _withheld(settings)
    return {name: text for name, text in lines.items() if text}


def phases_at_once(state: State) -> int:
    return most_at_once(state.plan.phases, set(state.having(Status.PENDING, Status.IN_PROGRESS)))


def _jobs(state: State) -> str:
    jobs = state.given.jobs
    width = phases_at_once(state)
    if width > 1:
        return f"{jobs}; {width} phases can run at once{' (see --jobs)' if jobs == 1 else ''}"
    if jobs == 1:
        return ""
    text = f"1 and not {jobs}, since no two open phases are independent; give those that are a `Needs` of their own"
    if not state.settings.worktree:
        text += ". So the agent works in your checkout, and no --setup runs"
    return text


def _models(state: State) -> str:
    by_model = defaultdict(list)
    for phase in state.unfinished():
        if phase.model:
            by_model[phase.model].append(phase)
    parts = []
    for model, phases in by_model.items():
        try:
            parts.append(f"{agent_of_phase(state.settings, model)} for phase {_ids(phases)}")
        except UserError as error:  # these come first, so that no cut hides them
            parts.insert(0, f'"{brief(model, 40)}" of phase {_ids(phases)} is not followed, since {error}')
    return brief("; ".join(parts), 1000)


def _may_run(adapters: dict[Agent, Adapter]) -> str:
    by_client = {agent.client: adapter.may_run() for agent, adapter in adapters.items()}
    if len(by_client) > 1:
        return ". ".join(f"With {client}: {text}" for client, text in by_client.items())
    return "".join(by_client.values()) or "whatever that command permits"


def _first_phase(state: State, decision: Decision) -> Phase | None:
    if isinstance(decision, Work):
        return state.phase(decision.phase)
    return next(iter(state.having(Status.PENDING, Status.IN_PROGRESS)), None)


def _ids(phases: list[Phase]) -> str:
    return brief(", ".join(phase.id for phase in phases), 100)


def try_first_check(state: State, place: Place) -> Verdict | None:
    """Run a check before any agent has, to learn whether it is red already."""
    if state.unapproved():
        return None
    every = state.approvals.in_force.every
    unfinished = state.unfinished()
    if place.worktree and not every:  # any phase's check will show whose code it tests
        unfinished = [phase for phase in unfinished if state.checks(phase)]
    if not unfinished:
        return None
    commands = [every] if every else state.checks(unfinished[0])
    if not commands:
        return None

    with watching_imports(place) as variables:
        variables |= phase_variables(place.tree.plan, unfinished[0].id, unfinished[0].title)
        verdict = run_check(commands[0], place.tree.root, variables, state.settings.timeout)
    if verdict.code in CANNOT_START and every:
        raise UserError(f"the check cannot start; correct it, or give --verify another: {verdict}")
    return verdict


def _checks(state: State, verdict: Verdict | None) -> str:
    if unapproved := unapproved_checks(state):
        return f"not approved, so not run: {'; '.join(unapproved[:5])}"
    if not verdict:
        with_check = sum(is_command(phase.verify) for phase in state.plan.phases)
        if with_check:
            return f"{count(with_check, 'phase')} with a check"
        return "none, so the agent's word decides (see --verify)"
    text = f"`{verdict.command}`"
    if state.approvals.at_end:
        text += ", for the last phase only,"
    if verdict.code == 0:
        return f"{text} passes now"
    return f"{text} is red already (exit {verdict.code})"


def _worktree(place: Place) -> str:
    worktree = place.worktree
    if not worktree:
        return ""
    text = f"{worktree.directory}, without what you have not committed"
    if behind := worktree.commits_behind():
        text += f"; its branch is {count(behind, 'commit')} behind yours"
    return text


def _commits(settings: Settings, place: Place) -> str:
    if not settings.commit or not place.tree.repository:
        return ""
    branch = place.worktree.branch if place.worktree else place.tree.repository.branch()
    return f"one for each phase, on {branch or 'a detached HEAD'}"


def _failures(place: Place) -> str:
    if place.no_snapshots:
        return f"failed work cannot be set aside, because {place.no_snapshots}"
    text = "their changes are set aside"
    if not place.worktree:
        text += ", with any edit of yours from that time; to go on working here, use --worktree"
    if place.too_large:
        text += f". Files over {LARGEST_FILE // 1000**2} MB, such as {place.too_large[0]}, cannot be set aside"
    return text


def _survival(settings: Settings) -> str:
    if not settings.detached:
        return "neither a logout nor a reboot (see --detach)"
    if is_installed():
        return "a logout, a crash and a reboot"
    return "closing the terminal, but not a reboot (see `progress service install`)"


def _lost_at_a_restart(settings: Settings) -> str:
    names = [name for name in background.secret_variables() if name not in withheld_variables(settings, os.environ)]
    if not settings.detached or not names:
        return ""
    return f"after a crash or a reboot, the run would lack {', '.join(names)}, since we save no secret"


def _left_out(plan: Plan) -> str:
    items = plan.left_out()
    if not items:
        return ""
    return f"{count(len(items), 'open item')}, from line {items[0].line} (`progress check` says why)"


def _remark(plan: Plan) -> str:
    if not plan.problems:
        return ""
    text = f"line {plan.problems[0].line}: {plan.problems[0].message}"
    if len(plan.problems) > 1:
        text += " (`progress check` has more)"
    return text


def _entry_settings(settings: Settings, now: datetime) -> str:
    values = settings.entry_values()
    values.pop("scheduler", None)  # only a chat has one
    if settings.by == "auto":
        del values["by"]
    for key in ("until", "free_at"):
        if deadline := instant(values.get(key)):
            values[key] = when(deadline, now)
    return ", ".join(f"{key.replace('_', '-')} {value}" for key, value in values.items() if value)


def _withheld(settings: Settings) -> str:
    names = withheld_variables(settings, os.environ)
    if not names:
        return ""
    text = f"{', '.join(names)} is kept from the agent"
    if set(names) & set(API_KEYS):
        text += " (--allow-api-key passes the key on)"
    return text
