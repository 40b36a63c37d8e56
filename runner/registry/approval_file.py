"""Approved checks, by plan and directory, kept where no agent can write."""

import os
from pathlib import Path

from progressfile.parsers.errors import UserError
from progressfile.runner.core.checks import Approval
from progressfile.runner.registry.atomic_write import Batch
from progressfile.runner.registry.json_files import SCHEMA_VERSION, damaged, encode, read_state
from progressfile.runner.registry.paths import plan_key, private


def approvals_path(plan: Path) -> Path:
    return private() / "trust" / f"{plan_key(plan)}.json"


def _load(plan: Path) -> dict[str, Approval]:
    path = approvals_path(plan)
    try:
        return {key: Approval(**value) for key, value in (read_state(path) or {}).get("directories", {}).items()}
    except (AttributeError, TypeError):
        raise damaged(path, "not as we wrote it") from None


def load_approval(plan: Path, directory: Path, *, registered: bool) -> Approval:
    approvals = _load(plan)
    if found := approvals.get(os.path.realpath(directory)):
        return found
    # Otherwise `cd elsewhere; progress done --file` would be a way around the checks.
    for other, approval in approvals.items():
        if not registered and (approval.every or approval.commands):
            raise UserError(f"its checks were approved for {other}; run this command there", file=plan)
    return Approval()


def save_approval(batch: Batch, plan: Path, directory: Path, approval: Approval) -> None:
    approvals = _load(plan) | {os.path.realpath(directory): approval}
    stored = {key: {**vars(value), "renamed": {}} for key, value in approvals.items()}
    batch.put(approvals_path(plan), encode({"schema_version": SCHEMA_VERSION, "directories": stored}))
