"""Writing a phase's state into every place that holds it: its own markers, its copies and its steps."""

from collections.abc import Iterator

from progressfile.parsers.plan.boxes import title_end
from progressfile.parsers.plan.model import CLOSED, Item, Marker, Phase, Status
from progressfile.parsers.plan.spelling import Spelling
from progressfile.parsers.plan.splices import Splice, insertion
from progressfile.parsers.plan.write_marker import has_words, new_marker, rewrite_marker

# The values of a Status field that we append to a box, where the file has no mark for the state.
_APPENDED_VALUES = ("**in_progress**", "**failed**", "**skipped**")


def set_status(spelling: Spelling, phase: Phase, status: Status, *, keep_tag: bool) -> Iterator[Splice]:
    """Splices that give the phase this status. Without `keep_tag`, a pending heading may lose its tag."""
    if phase.kind == "box":
        yield from _set_box(spelling, phase, status)
    elif phase.markers:
        yield from _set_markers(spelling, phase, status, keep_tag=keep_tag)
    elif not phase.steps and not phase.members and status is not Status.PENDING:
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
        return dict.fromkeys(open_steps if status is Status.DONE else (), status)
    # Here the steps are the phase's only state.
    if status is Status.DONE:
        return dict.fromkeys(phase.steps, status)
    if status is Status.SKIPPED:
        return dict.fromkeys(open_steps, status)
    if open_steps:
        return {}
    skipped_steps = [step for step in phase.steps if step.marked() is Status.SKIPPED]
    return dict.fromkeys(skipped_steps or phase.steps, Status.PENDING)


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
    if _has_own_status_field(spelling, item):
        box, inline = item.markers
        yield from rewrite_marker(spelling, box, _done_or_pending(status))
        yield from rewrite_marker(spelling, inline, status)
        return
    yield from rewrite_marker(spelling, item.markers[0], status)
    # A state that the file has no mark for goes into a field, for as long as it lasts.
    appended = ""
    if not spelling.box_mark(status):
        appended = f" | Status: **{status}**"
    if field := item.fields.get("status"):
        yield Splice(item.row, field.span, appended)
    elif appended:
        text = spelling.source.rows[item.row]
        yield insertion(item.row, title_end(text, item.fields), appended)


def _has_own_status_field(spelling: Spelling, item: Item) -> bool:
    """Whether the box has a Status field that we did not append."""
    field = item.fields.get("status")
    if not field:
        return False
    value = spelling.source.at(item.row, field.value)
    return value not in _APPENDED_VALUES or spelling.has_status_field
