"""Writing states and notes back. Parse to locate, splice to change, parse again before saving."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.fields import escape
from progressfile.parsers.plan.model import CLOSED, Phase, Plan, Status, leaves
from progressfile.parsers.plan.parse import group_status, parse_plan
from progressfile.parsers.plan.spelling import Spelling
from progressfile.parsers.plan.splices import Splice, apply, insertion
from progressfile.parsers.plan.vocabulary import BLANKS, WAKE_HEADINGS, WAKE_LABELS
from progressfile.parsers.plan.wrapped import end_of_text
from progressfile.parsers.plan.write_status import set_known_markers, set_status

# All that comes before the value in `- Timestamp: —` or `- **Source:** —`.
_WAKE_LINE = re.compile(r"\s*[-*+] +\**(?P<label>[\w -]+)\**:\** *")


class Change(NamedTuple):
    status: Status | None = None
    note: str = ""


def holds_notes(phase: Phase) -> bool:
    return phase.kind == "box"


def holds_state(phase: Phase) -> bool:
    """Whether the file can say that this phase is in_progress or failed."""
    if phase.kind in ("box", "line"):
        return True  # it can take a Status field
    if phase.markers:
        # A box in a heading or a table cell says only open or done.
        return any(marker.kind != "box" for marker in phase.markers)
    # A heading gets a marker of its own, unless its steps give its state.
    return not phase.steps


def join_notes(old: str, new: str) -> str:
    if old and new:
        return f"{old}; {new}"
    return old or new


def rewrite(plan: Plan, changes: Mapping[Phase, Change], wake: Sequence[str] = ()) -> Plan:
    """The plan with these changes and, if given, its three "last wake-up" values."""
    spelling = Spelling(plan)
    wanted = {phase: change.status for phase, change in changes.items() if change.status}
    wanted |= _group_changes(wanted)
    splices: list[Splice] = []
    if wake:
        splices += _wake_lines(plan, wake)
    # The last tag stays, or the file would no longer be a plan.
    others_are_marked = any(phase.markers and phase not in wanted for phase in plan.phases)
    for phase, status in wanted.items():
        splices += set_status(spelling, phase, status, keep_tag=not others_are_marked)
    for phase, change in changes.items():
        if change.note:
            splices.append(_add_note(plan, phase, change.note))
    if not splices:
        return plan
    text = apply(plan.source, splices)
    new = parse_plan(text, plan.section, plan.by, like=plan.source)
    _confirm(plan, new, wanted)
    return new


def _group_changes(wanted: Mapping[Phase, Status]) -> dict[Phase, Status]:
    """A group is closed with its last member, and open again with any."""
    changes: dict[Phase, Status] = {}
    for phase, status in wanted.items():
        member = phase
        while member.group and member.group not in wanted:
            group = member.group
            statuses = [wanted.get(leaf, leaf.status) for leaf in leaves(group)]
            if closed := group_status(statuses):
                if closed is Status.DONE and any(step.marked() not in CLOSED for step in group.steps):
                    break  # it has open steps of its own, and comes next as work
                changes[group] = closed
            elif group.closed and member.closed and status not in CLOSED:
                changes[group] = Status.PENDING
            member = group
    return changes


def _add_note(plan: Plan, phase: Phase, note: str) -> Splice:
    note = escape(note)
    field = phase.fields.get("notes")
    if not field:
        row = (
            max(other.end[0] for other in phase.fields.values()) if phase.fields else end_of_text(plan.source, phase)[0]
        )
        return insertion(row, len(plan.source.rows[row].rstrip()), f" | Notes: {note}")
    if field.text not in BLANKS:
        return insertion(*field.end, f"; {note}")
    if plan.source.rows[field.row][field.value[0] - 1] != " ":
        note = f" {note}"
    return Splice(field.row, field.value, note)


def _wake_lines(plan: Plan, values: Sequence[str]) -> Iterator[Splice]:
    for item in plan.items:
        if item.kind == "heading" and item.title.casefold() in WAKE_HEADINGS:
            for row in range(item.row + 1, item.end):
                yield from _wake_line(plan.source.rows[row], row, values)


def _wake_line(text: str, row: int, values: Sequence[str]) -> Iterator[Splice]:
    match = _WAKE_LINE.match(text)
    if not match:
        return
    label = match["label"].casefold()
    if label not in WAKE_LABELS:
        return
    value = values[WAKE_LABELS[label]]
    if not match[0].endswith(" "):
        value = f" {value}"
    start = match.end()
    old_value = text[start:].rstrip()
    yield Splice(row, (start, start + len(old_value)), value)


def _confirm(old: Plan, new: Plan, wanted: Mapping[Phase, Status]) -> None:
    """Refuse an edit that would be read back as anything but what was meant."""
    for phase in old.by_id.values():
        if not _reads_as_meant(phase, new.by_id.get(phase.id), wanted.get(phase)):
            message = "this edit would change how the plan is read, so it was not saved; make it by hand"
            raise UserError(message, line=phase.line)


def _reads_as_meant(before: Phase, after: Phase | None, wanted: Status | None) -> bool:
    if after is None:
        # A group that gains a note may become one phase, with its members as steps.
        return before.group is not None
    if after.name.title != before.name.title or after.verify != before.verify:
        return False
    if wanted is None:
        return bool(before.members) or (after.marked() is before.marked() and after.done == before.done)
    if after.status is wanted:
        return True
    # Where the file can say only open or done, any open state is read back as open.
    return not holds_state(before) and not after.closed and wanted != Status.DONE


def mend(plan: Plan) -> Plan:
    """Put right what has one right answer: a box and a word that disagree. It reopens nothing."""
    spelling = Spelling(plan)
    splices: list[Splice] = []
    for phase in plan.by_id.values():
        if phase.kind == "box" and phase.done:
            splices += set_known_markers(spelling, phase, Status.DONE)
    if not splices:
        return plan
    text = apply(plan.source, splices)
    return parse_plan(text, plan.section, plan.by)
