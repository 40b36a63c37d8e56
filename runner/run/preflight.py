"""Before the night starts: refuse what would spoil it, and say what the run will do."""

import os
import shutil
from dataclasses import replace

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Status
from progressfile.runner.core.checks import EXEMPT, Approval, approve, checks_for, unapproved
from progressfile.runner.core.decide import Wait, Work, decide
from progressfile.runner.core.instants import instant, when
from progressfile.runner.core.text import brief, count
from progressfile.runner.job import Job, phase_env
from progressfile.runner.registry.run_lock import run_is_alive
from progressfile.runner.run.options import API_KEYS, Options
from progressfile.runner.run.service import is_installed
from progressfile.runner.system.check_runner import run_check
from progressfile.runner.workspace import commits


def refuse_if_unfit(job: Job, options: Options) -> None:
    if run_is_alive(job.path, job.record):
        raise UserError("a run is already working on this plan; see `progress status`", file=job.path)
    if not options.agent_cmd and not shutil.which(options.agent):
        raise UserError(f"`{options.agent}` is not on PATH; install it, or name another agent with --agent-cmd")
    if options.commit:
        commits.require_ready(job.directory, job.path, None if job.record.attempted else job.record.own_changes)


def wanted_approval(job: Job, verify: str | None, at_end: bool | None, *, checks: bool, exemptions: bool) -> Approval:
    """The approved set with --verify as typed and, as asked, the plan's own checks and its `Verify: none`."""
    old = job.approval
    if at_end is None:
        at_end = old.at_end and verify is None
    new = approve(job.plan, old.every if verify is None else verify, at_end)

    def accepted(key: str) -> bool:
        # An exemption from a check that was approved earlier may be the agent's.
        return exemptions or not (old.every or key in old.commands) if new.commands[key] == EXEMPT else checks

    keys = list(filter(accepted, new.commands))
    commands, titles = ({key: table[key] for key in keys} for table in (new.commands, new.titles))
    return replace(new, commands=old.commands | commands, titles=old.titles | titles, renamed=old.renamed)


def pending_checks(job: Job) -> list[str]:
    return [f"phase {phase.id}: {phase.verify}" for phase in unapproved(job.plan, job.approval)]


def summary(job: Job, options: Options) -> dict[str, str]:
    plan, counts = job.plan, job.plan.counts()
    decision = decide(plan, job.entry, job.record, job.window, job.caller, job.now)
    open_phases = (phase for phase in plan.phases if phase.status in (Status.PENDING, Status.IN_PROGRESS))
    first = decision.phase if isinstance(decision, Work) else next(open_phases, None)
    lines = {
        "Directory": str(job.directory),
        "Plan": str(job.path),
        "Phases": f"{count(len(plan.phases), 'phase')}, {counts['done']} done, {counts['failed']} failed",
        "First": f"phase {first.id}: {brief(first.title, 100)}" if first else "nothing is left to do",
        "Agent": options.agent_cmd or options.agent,
        "May run": _permissions(options),
        "Checks": _checks(job, options),
        "Survives": _survival(options),
    }
    if left := plan.left_out():
        lines["Left out"] = f"{count(len(left), 'open item')}, from line {left[0].line} (`progress check` says why)"
    if plan.problems:
        more = " (`progress check` has more)" * bool(plan.problems[1:])
        lines["Remark"] = f"line {plan.problems[0].line}: {plan.problems[0].message}{more}"
    settings = {key: job.entry.get(key) for key in ("section", "by", "pace", "until", "reserve", "on_failure")}
    if deadline := instant(settings["until"]):
        settings["until"] = when(deadline, job.now)
    if any(settings.values()):
        lines["Settings"] = ", ".join(f"{key.replace('_', '-')} {value}" for key, value in settings.items() if value)
    if job.entry.get("chat") and isinstance(decision, Work) and decision.resumed:
        lines["Chat"] = f"a chat began phase {decision.phase.id}; stop it if it is still at work"
    if isinstance(decision, Wait) and decision.until:
        lines["Starts"] = f"{when(decision.until, job.now)} ({decision.reason})"
    if withheld := options.withheld(os.environ):
        way = " (--allow-api-key passes the key on)" if set(withheld) & set(API_KEYS) else ""
        lines["Notice"] = f"{', '.join(withheld)} is kept from the agent{way}"
    return lines


def _permissions(options: Options) -> str:
    if options.agent_cmd:
        return "whatever that command permits"
    if options.agent == "codex":
        return "any command, inside Codex's workspace-write sandbox"
    more = ", ".join(options.allow) or "nothing else (add commands with --allow)"
    return f"file edits, your own allow rules, the phase commands, the approved checks, and {more}"


def _checks(job: Job, options: Options) -> str:
    if pending := pending_checks(job):
        return f"not approved, so not run: {'; '.join(pending[:5])}"
    own = sum(phase.verify not in ("", EXEMPT) for phase in job.plan.phases)
    first = next((phase for phase in job.plan.phases if not phase.done), None)
    commands = [job.approval.every] if job.approval.every else []
    if not first or not (commands := commands or checks_for(first, job.plan, job.approval)):
        return f"{count(own, 'phase')} with a check" if own else "none, so the agent's word decides (see --verify)"
    env = {"PROGRESS_PLAN": str(job.path), **phase_env(first)}
    verdict = run_check(commands[0], job.directory, env, options.timeout)
    if verdict.could_not_start and job.approval.every:
        raise UserError(f"the check cannot start; correct it, or give --verify another: {verdict}")
    state = "passes now" if verdict.code == 0 else f"is red already (exit {verdict.code})"
    return f"`{commands[0]}`{', for the last phase only,' * job.approval.at_end} {state}"


def _survival(options: Options) -> str:
    if not options.detached:
        return "neither a logout nor a reboot (see --detach)"
    if is_installed():
        return "a logout, a crash and a reboot"
    return "closing the terminal, but not a reboot (see `progress service install`)"
