"""Approved checks, by plan and directory, kept where no agent can write."""

import os
from pathlib import Path

from msgspec import Struct, field

from progressfile.runner.core.checks import Approval, Approvals
from progressfile.runner.registry.atomic_write import Batch
from progressfile.runner.registry.codec import StateFile
from progressfile.runner.registry.paths import plan_key, private
from progressfile.runner.workspace.checkouts import same_file_in_other_checkouts


class _ByDirectory(Struct):
    directories: dict[str, Approval] = field(default_factory=dict)


class _ApprovalFile(StateFile[_ByDirectory]):
    # Version 1 has phase ids where this one has identities. It opens as it is, since those ids become identities.
    version = 2

    def __init__(self, plan: Path) -> None:
        super().__init__(approvals_path(plan), _ByDirectory)

    def since(self, plan_number: int) -> dict[str, Approval]:
        """Without the approvals for earlier plans at this path."""
        approvals = self.value.directories.items()
        return {directory: approval for directory, approval in approvals if approval.plan_number >= plan_number}


def approvals_path(plan: Path) -> Path:
    return private() / "trust" / f"{plan_key(plan)}.json"


def load_approvals(plan: Path, directory: Path, plan_number: int) -> Approvals:
    elsewhere = _ApprovalFile(plan).since(plan_number)
    here = elsewhere.pop(os.path.realpath(directory), None)
    if here is None:
        for copy in same_file_in_other_checkouts(plan):
            elsewhere |= _ApprovalFile(copy).value.directories
    return Approvals(here, elsewhere)


def save_approval(batch: Batch, plan: Path, directory: Path, approval: Approval) -> None:
    file = _ApprovalFile(plan)
    approvals = file.since(approval.plan_number) | {os.path.realpath(directory): approval}
    file.save(batch, _ByDirectory(approvals))
