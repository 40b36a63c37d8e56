"""What the night has set aside, what it could neither commit nor set aside, and what its agents have harmed."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from msgspec import Struct

from progressfile.parsers.plan.model import Status
from progressfile.runner.core.record import Fate
from progressfile.runner.core.state import State
from progressfile.runner.operations.wording import diff_command
from progressfile.runner.report.timeline import Dated
from progressfile.runner.workspace.change import Change
from progressfile.runner.workspace.change_file import load_change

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
        is_done = state.of(line.get("identity", "")).status is Status.DONE
        still_wanted = changes[-1:] if is_done else changes  # a later go has replaced the others
        if line["event"] == "set_aside" and any(change.name == line["change"] for change in still_wanted):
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


def harm_in(night: list[Dated], state: State, plan: Path) -> list[str]:
    """What the night's agents have done with git that the owner may want to undo."""
    names = {line["change"] for _, line in night if "change" in line}
    if not names:
        return []
    subjects = [line.get("text", "") for _, line in night if "commit" in line]
    found = []
    for identity, phase_state in state.record.phases.items():
        for info in phase_state.changes:
            change = load_change(plan, info.name, with_edits=False) if info.name in names else None
            if change:
                phase_id, _ = state.seen_as(identity)
                command = diff_command(phase_id, phase_state.changes, info.name)
                was_undone = any(subject.startswith(f'Revert "Phase {phase_id}:') for subject in subjects)
                deeds = _deeds(change, info.fate, was_undone=was_undone)
                if change.discarded and info.fate is not Fate.SET_ASIDE and not phase_state.concerns:
                    deeds = chain([_discarding(change, command)], deeds)
                found += [f"Phase {phase_id}'s agent {deed}" for deed in deeds]
    return found


def _discarding(change: Change, diff: str) -> str:
    """For a phase that has not been searched for concerns. `diff` is the command that prints the change."""
    files = ", ".join(sorted(change.discarded))
    return f"discarded uncommitted work (`{diff} | git apply -R --include=FILE` brings it back): {files}"


def _deeds(change: Change, fate: Fate, *, was_undone: bool) -> Iterator[str]:
    if change.owners_committed:
        files = ", ".join(sorted(change.owners_committed))
        yield f"committed work of yours, which is now in the branch's history: {files}"
    if change.dropped_commit:
        yield f"took the commit {change.dropped_commit[:12]} off the branch"
    if change.committed and fate is Fate.SET_ASIDE and not was_undone:
        yield "made commits, which are still on the branch although the phase has failed"
