"""What the night has set aside, and what it could neither commit nor set aside."""

from collections import defaultdict

from msgspec import Struct

from progressfile.runner.core.state import State
from progressfile.runner.operations.wording import diff_command
from progressfile.runner.report.timeline import Dated

_NOT = {"not_committed": "not committed", "not_set_aside": "not set aside"}


class SetAsideWork(Struct):
    id: str
    files: list[str]
    command: str  # that puts it back


class LeftFiles(Struct):
    id: str
    files: list[str]
    outcome: str
    reason: str


def set_aside_in(night: list[Dated], state: State) -> list[SetAsideWork]:
    found = []
    for _, line in night:
        changes = state.of(line.get("identity", "")).changes
        if line["event"] == "set_aside" and any(change.name == line["change"] for change in changes):
            phase_id, _ = state.seen_as(line["identity"])
            command = f"{diff_command(phase_id, changes, line['change'])} --apply"
            found.append(SetAsideWork(phase_id, line["files"], command))
    return found


def left_in(night: list[Dated]) -> list[LeftFiles]:
    found = []
    for _, line in night:
        if outcome := _NOT.get(line["event"]):
            for reason, files in by_reason(line["left"]).items():
                found.append(LeftFiles(line["phase"], files, outcome, reason))
    return found


def by_reason(left: dict[str, str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for path, reason in sorted(left.items()):
        groups[reason].append("all its files" if path == "." else path)
    return groups
