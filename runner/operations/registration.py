"""Binding a directory to a plan."""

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
from progressfile.runner.core.events import Author, Registered, Released, Resume
from progressfile.runner.core.instants import iso
from progressfile.runner.core.transitions import PauseReason
from progressfile.runner.registry.approval_file import approvals_path
from progressfile.runner.registry.entry_file import entry_id_for, plan_of, same_file
from progressfile.runner.registry.paths import audit
from progressfile.runner.registry.record_file import load_record
from progressfile.runner.registry.run_file import run_path
from progressfile.runner.registry.run_lock import run_is_alive
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import Transaction

_NOT_IN_A_NAME = re.compile(r'[\\/:*?"<>|\x00-\x1f\x7f]')
_MAX_NAME_BYTES = 150


def task_name(typed: str) -> str:
    if found := _NOT_IN_A_NAME.search(typed):
        raise UserError(f"the task name goes into a file name, so it cannot contain {found[0]!r}; leave that out")
    if not 0 < len(one_line(typed).encode()) <= _MAX_NAME_BYTES:
        raise UserError(f"the task name must have 1 to {_MAX_NAME_BYTES} bytes; choose a short one")
    return typed.strip()


def default_task(directory: Path) -> str:
    name = _NOT_IN_A_NAME.sub("-", directory.name)
    return f"{name[:35]}-task"


def task_for(transaction: Transaction, plan: Path) -> str:
    """The name that this directory's entry already has for the plan, else the default."""
    old = present_entry(transaction)
    if old and same_file(plan_of(old), plan):
        return old["task_name"]
    return default_task(transaction.target.cwd)


def present_entry(transaction: Transaction) -> Entry | None:
    registry = transaction.registry
    return registry.entries.get(registry.at(transaction.target.cwd) or "")


def default_path(transaction: Transaction, task: str) -> Path:
    path = audit() / f"PROGRESS_{task}_{iso(transaction.now)[:10]}.md"
    if path.exists() and _is_anothers(transaction, path):
        return path.with_stem(f"{path.stem}_{entry_id_for(transaction.target.cwd)[:6]}")
    return path


def existing_plan(transaction: Transaction, task: str) -> Path | None:
    """The task's newest file that is not another directory's, else ./PROGRESS.md."""
    pattern = re.compile(rf"PROGRESS_{re.escape(task)}_\d{{4}}-\d\d-\d\d(_[0-9a-f]{{6}})?\.md")
    names = os.listdir(audit()) if audit().is_dir() else []
    for name in sorted(names, reverse=True):
        if pattern.fullmatch(name) and not _is_anothers(transaction, audit() / name):
            return audit() / name
    here = transaction.target.cwd / "PROGRESS.md"
    return here if here.exists() else None


def _is_anothers(transaction: Transaction, plan: Path) -> bool:
    cwd = transaction.target.cwd
    own_id = transaction.registry.at(cwd)
    for entry_id, entry in transaction.registry.entries.items():
        if entry_id != own_id and same_file(plan_of(entry), plan):
            return True
    directory = load_record(plan).directory
    return bool(directory) and not same_file(Path(directory), cwd)


def bind(transaction: Transaction, task: str, plan: Path) -> Entry | None:
    """Make the directory's entry anew, with the settings that were given. Returns the one that it replaces."""
    directory = Path(os.path.realpath(transaction.target.cwd))
    old_id = transaction.registry.at(directory)
    old = present_entry(transaction)
    is_same_plan = old is not None and same_file(plan_of(old), plan)
    if is_same_plan and run_is_alive(plan, load_record(plan)):
        raise UserError("a run is working on this plan; see `progress status`, or `progress pause` it", file=plan)
    if old_id and not is_same_plan:
        _leave_plan(transaction, old_id)
    transaction.registry.entries.pop(old_id or "", None)

    entry = {
        "session_label": directory.name,
        "cwd": str(directory),
        "task_name": task,
        "progress_file": str(plan),
        "registered_at": iso(transaction.now),
        "next_wake_at": None,
        "status": "active",
        "by": None if is_same_plan else "auto",
        **_kept_from(old or {}, is_same_plan=is_same_plan),
        **transaction.target.settings.entry_values(),
    }
    transaction.bind(entry_id_for(directory), cast("Entry", entry))
    transaction.batch.remove(run_path(transaction.entry_id))
    transaction.log("registered", text=task)
    if old and is_same_plan and old.get("reason") in (PauseReason.LOST, PauseReason.ADDED):
        transaction.apply(Resume(accepts=old.get("reason")))
    return old


def _kept_from(old: Any, *, is_same_plan: bool) -> dict[str, Any]:
    keys = {"armed"}  # so that the chat is told to cancel them
    if is_same_plan:
        keys |= {"section", "by", "worktree", "branch"}
    keys |= old.keys() - Entry.__annotations__.keys()  # another program's
    return {key: value for key, value in old.items() if key in keys}


def _leave_plan(transaction: Transaction, entry_id: str) -> None:
    target = Target(transaction.target.cwd, transaction.target.settings.without_entry_values(), entry_id)
    leaving = Transaction(target, transaction.now, transaction.batch, transaction.registry)
    leaving.apply(Released(frozenset([entry_id])))
    leaving.save()


def create_plan(transaction: Transaction, titles: Sequence[str], lang: str) -> None:
    if os.path.lexists(transaction.path):
        message = "this file exists, and init never overwrites; use it with `progress register --file`"
        raise UserError(message, file=transaction.path)
    titles = [one_line(title) for title in titles]
    if not all(titles):
        raise UserError("a title is empty; give each -p some text")
    label = one_line(transaction.directory.name)
    plan = parse_plan(new_plan(transaction.entry["task_name"], label, iso(transaction.now), titles, lang))
    if len(plan.phases) < len(titles):
        raise UserError("a title says nothing that could be worked on; reword it")
    transaction.apply(Registered(str(transaction.directory), new_file=True))
    transaction.take_document(plan, Author.OWNER)
    transaction.batch.remove(approvals_path(transaction.path))


def start_afresh(transaction: Transaction, *, for_run: bool) -> None:
    """Refuse now what would stop the work in the night."""
    problems = []
    for problem in transaction.read_plan().plan.problems:
        is_allowed = not for_run and problem.phase and is_placeholder(problem.phase)
        if problem.weight is not Weight.NEVER and not is_allowed:
            problems.append(problem)
    if problems:
        message = problems[0].message
        if len(problems) > 1:
            message += f" (and {len(problems) - 1} more: see `progress check`)"
        raise UserError(message, file=transaction.path, line=problems[0].line)
    transaction.apply(Registered(str(transaction.directory), for_run=for_run))
