"""Binding a directory to a plan, and ending that bond."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.fields import one_line
from progressfile.parsers.plan.model import Weight
from progressfile.parsers.plan.parse import parse_plan
from progressfile.parsers.plan.problems import is_placeholder
from progressfile.parsers.plan.template import new_plan
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.instants import iso
from progressfile.runner.job import Job
from progressfile.runner.registry.approval_file import approvals_path
from progressfile.runner.registry.entry_file import plan_of, same_file, session_id
from progressfile.runner.registry.paths import audit
from progressfile.runner.registry.record_file import load_record, save_record
from progressfile.runner.registry.run_file import run_path
from progressfile.runner.registry.run_lock import run_is_alive

_NOT_IN_A_NAME = re.compile(r'[\\/:*?"<>|\x00-\x1f\x7f]')
_MAX_NAME_BYTES = 150


def task_name(typed: str) -> str:
    if found := _NOT_IN_A_NAME.search(typed):
        raise UserError(f"the task name goes into a file name, so it cannot contain {found[0]!r}; leave that out")
    if not 0 < len(one_line(typed).encode()) <= _MAX_NAME_BYTES:
        raise UserError(f"the task name must have 1 to {_MAX_NAME_BYTES} bytes; choose a short one")
    return typed.strip()


def default_task(directory: Path) -> str:
    return f"{_NOT_IN_A_NAME.sub('-', directory.name)[:35]}-task"


def _is_anothers(job: Job, plan: Path) -> bool:
    here = job.registry.at(job.target.cwd)
    if any(same_file(plan_of(entry), plan) for key, entry in job.registry.sessions.items() if key != here):
        return True
    directory = load_record(plan).directory
    return bool(directory) and not same_file(Path(directory), job.target.cwd)


def default_path(job: Job, task: str) -> Path:
    path = audit() / f"PROGRESS_{task}_{iso(job.now)[:10]}.md"
    if path.exists() and _is_anothers(job, path):
        return path.with_stem(f"{path.stem}_{session_id(job.target.cwd)[:6]}")
    return path


def existing_plan(job: Job, task: str) -> Path | None:
    """The task's newest file that is not another directory's, else ./PROGRESS.md."""
    pattern = re.compile(rf"PROGRESS_{re.escape(task)}_\d{{4}}-\d\d-\d\d(_[0-9a-f]{{6}})?\.md")
    names = sorted(filter(pattern.fullmatch, os.listdir(audit())), reverse=True) if audit().is_dir() else []
    ours = (audit() / name for name in names if not _is_anothers(job, audit() / name))
    here = job.target.cwd / "PROGRESS.md"
    return next(ours, here if here.exists() else None)


def present_entry(job: Job) -> Entry | None:
    return job.registry.sessions.get(job.registry.at(job.target.cwd) or "")


def bind(job: Job, task: str, plan: Path, options: dict[str, Any]) -> Entry | None:
    """Make the directory's entry anew. Returns the one that it replaces."""
    directory = Path(os.path.realpath(job.target.cwd))
    old = job.registry.sessions.pop(job.registry.at(directory) or "", None)
    session = session_id(directory)
    kept = {"armed"}  # so that the chat is told to cancel them
    if old and same_file(plan_of(old), plan):
        if run_is_alive(plan, load_record(plan)):
            raise UserError("a run is working on this plan; see `progress status`, or `progress pause` it", file=plan)
        kept |= {"section", "by"}
    elif old:
        record = load_record(plan_of(old))
        record.claims = {key: worker for key, worker in record.claims.items() if worker != session}
        save_record(job.batch, plan_of(old), record)
    entry = {
        "session_label": directory.name,
        "cwd": str(directory),
        "task_name": task,
        "progress_file": str(plan),
        "registered_at": iso(job.now),
        "next_wake_at": None,
        "status": "active",
        **{key: value for key, value in (old or {}).items() if key in kept or key not in Entry.__annotations__},
        **{key: value for key, value in options.items() if value is not None},
    }
    job.bind(session, cast("Entry", entry))
    job.batch.remove(run_path(session))
    job.log("registered", text=task)
    return old


def create_plan(job: Job, titles: Sequence[str], lang: str) -> None:
    if os.path.lexists(job.path):
        message = "this file exists, and init never overwrites; use it with `progress register --file`"
        raise UserError(message, file=job.path)
    titles = [one_line(title) for title in titles]
    if not all(titles):
        raise UserError("a title is empty; give each -p some text")
    text = new_plan(job.entry["task_name"], one_line(job.directory.name), iso(job.now), titles, lang)
    job.create(parse_plan(text))
    if len(job.document.phases) < len(titles):
        raise UserError("a title says nothing that could be worked on; reword it")
    job.batch.remove(approvals_path(job.path))


def start_afresh(job: Job, *, allow_placeholders: bool) -> None:
    """Refuse now what would stop the work in the night."""
    problems = [
        problem
        for problem in job.plan.problems
        if problem.weight is not Weight.NEVER
        and not (allow_placeholders and problem.phase and is_placeholder(problem.phase))
    ]
    if problems:
        more = f" (and {len(problems) - 1} more: see `progress check`)" if problems[1:] else ""
        raise UserError(problems[0].message + more, file=job.path, line=problems[0].line)
    job.record.directory = str(job.directory)
    job.record.failures, job.record.ended_in_window = 0, False


def remove(job: Job) -> None:
    """Delete the entry and free its claims. The plan stays."""
    session = job.session or ""
    job.log("removed")
    del job.registry.sessions[session]
    job.batch.remove(run_path(session))
    record = job.record
    record.claims = {key: worker for key, worker in record.claims.items() if worker in job.registry.sessions}


def task_for(job: Job, plan: Path) -> str:
    """The name that this directory's entry already has for the plan, else the default."""
    old = present_entry(job)
    return old["task_name"] if old and same_file(plan_of(old), plan) else default_task(job.target.cwd)
