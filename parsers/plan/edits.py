"""Writing states and notes back. Parse to locate, splice to change, parse again before saving."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.fields import escape
from progressfile.parsers.plan.model import Item, Phase, Plan, Status
from progressfile.parsers.plan.parse import headings_without_state, parse_plan
from progressfile.parsers.plan.problems import leaves
from progressfile.parsers.plan.splices import Splice, apply
from progressfile.parsers.plan.vocabulary import WAKE_HEADINGS, WAKE_LABELS
from progressfile.parsers.plan.write_status import Spelling

_WAKE_LINE = re.compile(r"\s*[-*+] +\**([\w -]+)\**:\** *")


class Change(NamedTuple):
    status: Status | None = None
    note: str = ""


def holds_notes(phase: Phase) -> bool:
    return phase.kind == "box"


def holds_state(phase: Phase) -> bool:
    """Whether the file can say in_progress and failed; a bare box says only open or done."""
    if phase.kind == "box":
        return True
    return any(marker.kind != "box" for marker in phase.markers) or not (phase.markers or phase.steps)


def join_notes(old: str, new: str) -> str:
    return f"{old}; {new}" if old and new else old or new


def rewrite(plan: Plan, changes: Mapping[Phase, Change], wake: Sequence[str] = ()) -> Plan:
    """The plan with these changes and, if given, its three "last wake-up" values."""
    spelling = Spelling(plan)
    wanted = {phase: change.status for phase, change in changes.items() if change.status}
    wanted |= _groups(wanted)
    splices = list(_wake_lines(plan, wake))
    # The last tag stays, or the file would no longer be a plan.
    last_tag = not any(phase.markers and phase not in wanted for phase in plan.phases)
    for phase, status in wanted.items():
        splices += _set_status(spelling, phase, status, last_tag=last_tag)
    splices += (_add_note(plan, phase, change.note) for phase, change in changes.items() if change.note)
    if not splices:
        return plan
    new = parse_plan(apply(plan.source, splices), plan.section, plan.by, like=plan.source)
    _confirm(plan, new, wanted)
    return new


def _groups(wanted: Mapping[Phase, Status]) -> dict[Phase, Status]:
    """A group is done with its last member, and open again with any."""
    found: dict[Phase, Status] = {}
    for phase, status in wanted.items():
        while (group := phase.group) and group not in wanted:
            if all(wanted.get(leaf, leaf.status) is Status.DONE for leaf in leaves(group)):
                if any(step.marked() is not Status.DONE for step in group.steps):
                    break  # it has steps of its own, and comes next as work
                found[group] = Status.DONE
            elif group.done and phase.marked() is Status.DONE and status is not Status.DONE:
                found[group] = Status.PENDING
            phase = group
    return found


def _set_status(spelling: Spelling, phase: Phase, status: Status, *, last_tag: bool) -> Iterator[Splice]:
    done = status is Status.DONE
    if phase.kind == "box":
        yield from _set_box(spelling, phase, status)
    elif phase.markers:
        yield from _set_markers(spelling, phase, status, last_tag=last_tag)
    elif not phase.steps and not phase.members and status is not Status.PENDING:
        yield spelling.new_marker(phase, status)
    for copy in phase.copies:
        if copy.marked() and (copy.marked() is Status.DONE) != done:
            for marker in copy.markers:
                yield from (spelling.rewrite(marker, status if done else Status.PENDING) if marker.status else ())
    # Where the steps are a phase's only state, it opens again only if they do.
    reopens = not phase.markers and all(step.marked() is Status.DONE for step in phase.steps)
    for step in phase.steps if done or reopens else ():
        yield from _set_box(spelling, step, status if done else Status.PENDING)


def _set_markers(spelling: Spelling, phase: Phase, status: Status, *, last_tag: bool) -> Iterator[Splice]:
    for marker in [marker for marker in phase.markers if marker.status] or phase.markers[-1:]:
        removable = marker.kind == "tag" and status is Status.PENDING and phase.name.noun and not last_tag
        if removable and (spelling.untagged_is_pending or not marker.word) and spelling.is_whole_tag(marker):
            yield Splice(marker.row, marker.span, "")
        else:
            yield from spelling.rewrite(marker, status)


def _set_box(spelling: Spelling, item: Item, status: Status) -> Iterator[Splice]:
    box, field = item.markers[0], item.fields.get("status")
    ours = field and spelling.source.rows[item.row][slice(*field.value)] in ("**in_progress**", "**failed**")
    if field and (not ours or spelling.keeps_words):
        yield from spelling.rewrite(box, status if status is Status.DONE else Status.PENDING)
        yield from spelling.rewrite(item.markers[1], status)
        return
    yield from spelling.rewrite(box, status)
    appended = "" if spelling.box_mark(status) else f" | Status: **{status}**"
    if field:
        yield Splice(item.row, (field.start, field.value[1]), appended)
    elif appended:
        end = len(spelling.source.rows[item.row].rstrip())
        at = next((other.start for other in item.fields.values()), end)
        yield Splice(item.row, (at, at), appended)


def _add_note(plan: Plan, phase: Phase, note: str) -> Splice:
    text, field = plan.source.rows[phase.row], phase.fields.get("notes")
    if not field:
        end = len(text.rstrip())
        return Splice(phase.row, (end, end), f" | Notes: {escape(note)}")
    start, end = field.value
    old = text[start:end]
    if old in ("", "—", "–", "-"):
        return Splice(phase.row, field.value, " " * (text[start - 1] != " ") + escape(note))
    return Splice(phase.row, (end, end), f"; {escape(note)}")


def _wake_lines(plan: Plan, values: Sequence[str]) -> Iterator[Splice]:
    for item in plan.items if values else ():
        if item.kind == "heading" and item.title.casefold() in WAKE_HEADINGS:
            for row in range(item.row + 1, item.end):
                text = plan.source.rows[row]
                match = _WAKE_LINE.match(text)
                if match and (index := WAKE_LABELS.get(match[1].casefold())) is not None:
                    value = " " * (not match[0].endswith(" ")) + values[index]
                    yield Splice(row, (match.end(), max(match.end(), len(text.rstrip()))), value)


def _confirm(old: Plan, new: Plan, wanted: Mapping[Phase, Status]) -> None:
    """Refuse an edit that would be read back as anything but what was meant."""
    for phase in old.by_id.values():
        after = new.by_id.get(phase.id)
        status = wanted.get(phase)
        if after is None:
            intact = bool(phase.group)  # a group that gains a note may become one phase with steps
        elif status is None:
            intact = bool(phase.members) or after.marked() is phase.marked()
        else:
            intact = after.status is status or (not holds_state(phase) and not after.done and status != "done")
        if not intact or (after and (after.title, after.verify) != (phase.title, phase.verify)):
            message = "this edit would change how the plan is read, so it was not saved; make it by hand"
            raise UserError(message, line=phase.line)


def mend(plan: Plan) -> Plan:
    """Put right what has one right answer: a box and a word that disagree, and headings with no state."""
    spelling = Spelling(plan)
    splices = [spelling.new_marker(heading, Status.PENDING) for heading in headings_without_state(plan)]
    for phase in plan.by_id.values():
        if phase.kind == "box" and phase.done:
            for marker in phase.markers:
                splices += spelling.rewrite(marker, Status.DONE) if marker.status else ()
    return parse_plan(apply(plan.source, splices), plan.section, plan.by) if splices else plan
