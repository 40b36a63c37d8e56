"""Writing a phase's state into every place that holds it: its own markers, its copies and its steps."""

from collections.abc import Iterator

from progressfile.parsers.plan.model import CLOSED, Item, Marker, Phase, Status
from progressfile.parsers.plan.problems import is_done_by_detail
from progressfile.parsers.plan.spelling import Spelling
from progressfile.parsers.plan.splices import Splice, insertion
from progressfile.parsers.plan.wrapped import end_of_text
from progressfile.parsers.plan.write_marker import has_words, new_marker, rewrite_marker

# The values of a Status field that we append to a box, where the file has no mark for the state.
_APPENDED_VALUES = ("**in_progress**", "**failed**", "**skipped**")


def set_status(spelling: Spelling, phase: Phase, status: Status, *, keep_tag: bool) -> Iterator[Splice]:
    """Splices that give the phase this status. Without `keep_tag`, a pending heading may lose its tag."""
    if phase.kind == "box":
        yield from _set_box(spelling, phase, status)
    elif phase.kind == "line":
        yield from _set_line(spelling, phase, status, keep_tag=keep_tag)
    elif phase.markers:
        yield from _set_markers(spelling, phase, status, keep_tag=keep_tag)
    elif not phase.steps and not phase.members:
        yield new_marker(spelling, phase, status)
    for copy in phase.copies:
        yield from _set_copy(spelling, copy, _done_or_pending(status))
    for step, step_status in _step_changes(phase, status).items():
        yield from _set_box(spelling, step, step_status)


def _done_or_pending(status: Status) -> Status:
    if status is Status.DONE:
        return Status.DONE
    return Status.PENDING


def _step_changes(phase: Phase, status: Status) -> dict[Item, Status]:
    open_steps = [step for step in phase.steps if step.marked() not in CLOSED]
    if phase.markers:
        if status is Status.PENDING and is_done_by_detail(phase):  # or the two would disagree
            return dict.fromkeys(phase.steps, status)
        return dict.fromkeys(open_steps if status is Status.DONE else (), status)

    # Here the steps are the phase's only state.
    if status is Status.DONE:
        return dict.fromkeys(phase.steps, status)
    if status is Status.SKIPPED:
        return dict.fromkeys(open_steps, status)
    to_open = [step for step in phase.steps if step.marked() is Status.FAILED]
    if not open_steps:
        to_open = [step for step in phase.steps if step.marked() is Status.SKIPPED] or list(phase.steps)
    changes = dict.fromkeys(to_open, Status.PENDING)
    if status is Status.FAILED:
        changes |= dict.fromkeys((open_steps or to_open)[:1], status)
    return changes


def _set_copy(spelling: Spelling, copy: Item, status: Status) -> Iterator[Splice]:
    """A copy has to agree only on whether the phase is done."""
    current = copy.marked()
    if current and _done_or_pending(current) is not status:
        yield from set_known_markers(spelling, copy, status)


def set_known_markers(spelling: Spelling, item: Item, status: Status) -> Iterator[Splice]:
    for marker in item.markers:
        if marker.status:
            yield from rewrite_marker(spelling, marker, status)


def _set_markers(spelling: Spelling, phase: Phase, status: Status, *, keep_tag: bool) -> Iterator[Splice]:
    markers = [marker for marker in phase.markers if marker.status]
    if not markers:
        markers = [phase.markers[-1]]
    # `Phase 2` is still a phase without its tag, which a heading with no noun may not be.
    may_lose_tag = status is Status.PENDING and bool(phase.name.noun) and not keep_tag
    may_lose_tag = may_lose_tag and all(heading.marked() is not Status.DONE for heading in phase.headings())
    for marker in markers:
        if may_lose_tag and _is_removable_tag(spelling, marker):
            yield Splice(marker.row, marker.span, "")
        else:
            yield from rewrite_marker(spelling, marker, status)


def _is_removable_tag(spelling: Spelling, marker: Marker) -> bool:
    """Whether this file would say pending by having no tag, and no remark would be lost with it."""
    if marker.kind != "tag":
        return False
    if ("tag", Status.PENDING) in spelling.examples:
        return False
    if marker.word and not spelling.untagged_is_pending:
        return False
    tag = spelling.source.at(marker.row, marker.span)
    remark = tag.replace(spelling.word_of(marker), "")
    return not has_words(remark)


def _set_box(spelling: Spelling, item: Item, status: Status) -> Iterator[Splice]:
    if "status" in item.fields and not _is_appended(spelling, item):
        box, inline = item.markers
        yield from rewrite_marker(spelling, box, _done_or_pending(status))
        yield from rewrite_marker(spelling, inline, status)
        return
    yield from rewrite_marker(spelling, item.markers[0], status)
    # A state that the file has no mark for goes into a field, for as long as it lasts.
    yield from _set_appended(spelling, item, "" if spelling.box_mark(status) else status)


def _set_line(spelling: Spelling, line: Item, status: Status, *, keep_tag: bool) -> Iterator[Splice]:
    own_markers = [marker for marker in line.markers if marker.kind != "inline" or not _is_appended(spelling, line)]
    for marker in own_markers:
        yield from rewrite_marker(spelling, marker, status)
    if not own_markers:
        is_as_unmarked = status is Status.PENDING and all(not heading.marked() for heading in line.headings())
        yield from _set_appended(spelling, line, "" if is_as_unmarked and not keep_tag else status)


def _set_appended(spelling: Spelling, item: Item, status: str) -> Iterator[Splice]:
    """Append a Status field, change the one that we have appended, or without a status take it away."""
    text = f" | Status: **{status}**" if status else ""
    if field := item.fields.get("status"):
        yield Splice(field.row, (field.start[1], field.value[1]), text)
    elif text and item.fields:
        yield insertion(*next(iter(item.fields.values())).start, text)
    elif text:
        yield insertion(*end_of_text(spelling.source, item), text)


def _is_appended(spelling: Spelling, item: Item) -> bool:
    """Whether its Status field is as we append it. One that a formatter has wrapped cannot be taken away."""
    field = item.fields["status"]
    ours = (*_APPENDED_VALUES, "**done**") if item.kind == "line" else _APPENDED_VALUES
    return field.text in ours and field.start[0] == field.row and (item.kind == "line" or not spelling.has_status_field)
