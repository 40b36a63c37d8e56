"""Where a plan contradicts itself or cannot be read with certainty."""

import re
from collections.abc import Iterator

from progressfile.parsers.plan.field_lines import only_field
from progressfile.parsers.plan.model import CLOSED, Item, Marker, Phase, Plan, Problem, Status, Weight
from progressfile.parsers.plan.needs import resolve_needs
from progressfile.parsers.plan.series import has_status_line
from progressfile.parsers.plan.tables import cells, column_names
from progressfile.parsers.plan.typos import hidden_phases
from progressfile.parsers.plan.unmarked import done_without_marks
from progressfile.parsers.plan.vocabulary import BLANKS

_PLACEHOLDER = re.compile(r"<[^<>]+>")
# `Verify:` or `**Verify:**`, before a code span.
_VERIFY_IN_TEXT = re.compile(r"Verify\**:\** *`")
# "`make` && true" or "`make` and `make test`", but not "`make` (slow)".
_CODE_THEN_MORE = re.compile(r"`[^`]+`\s*(?:&&|\|\||(?:[,;&]|and|und|then)?\s*`)")


def is_placeholder(phase: Phase) -> bool:
    """Whether the title is still such as `<description>`."""
    written = phase.name.short.strip()
    if not written.startswith("<"):
        return False
    is_link = "://" in written
    return bool(_PLACEHOLDER.fullmatch(written)) and not is_link


def find_problems(plan: Plan) -> list[Problem]:
    """The problems in file order. Looking at the Needs fields also fills in each phase's `needs`."""
    problems = [
        *hidden_phases(plan),
        *resolve_needs(plan),
        *_checks_on_steps(plan),
        *_checks_in_pieces(plan),
        *done_without_marks(plan),
        *_checks_in_text(plan),
    ]
    for phase in plan.by_id.values():
        problems += _phase_problems(plan, phase)
    return sorted(problems, key=lambda problem: problem.line)


def _phase_problems(plan: Plan, phase: Phase) -> Iterator[Problem]:
    done = phase.done
    for marker in phase.markers:
        if marker.status is None:
            yield from _unknown_status(plan, phase, marker)
        elif done and marker.status is not Status.DONE:
            yield _markers_disagree(phase, marker)
    if not phase.closed and is_placeholder(phase):
        message = f'phase {phase.id} is still a placeholder; fill it with `progress add "TITLE"`, or delete it'
        yield Problem(phase.line, message, Weight.DOUBT, phase)
    for copy in phase.copies:
        yield from _copy_disagrees(phase, copy)
    if done:
        yield from _open_parts(phase)
    elif phase.detail and not phase.closed:
        yield from _detail_is_done(phase, phase.detail)


def _unknown_status(plan: Plan, phase: Phase, marker: Marker) -> Iterator[Problem]:
    written = plan.source.at(marker.row, marker.span)
    shown = written.strip(" *_`")[:40]
    if marker.kind == "box":
        message = f'unknown status "[{shown}]"; use [ ] or [x]'
    else:
        message = f'unknown status "{shown}"; use pending, in_progress, done or failed'
    line = marker.row + 1
    if marker.kind == "inline":
        yield Problem(line, message, Weight.ALWAYS, phase)
    elif phase.marked() is None and not phase.members:
        yield Problem(line, message, Weight.UNKNOWN, phase)


def _markers_disagree(phase: Phase, marker: Marker) -> Problem:
    if phase.kind == "box":
        part = "box is open" if marker.kind == "box" else f"status says {marker.status}"
        message = f"phase {phase.id} counts as done, but its {part}; `progress check --fix` mends it"
        return Problem(phase.line, message, Weight.NEVER, phase)
    status_line = phase.markers[-1].row + 1
    message = f"the heading of phase {phase.id} and its status on line {status_line} disagree; make them agree"
    return Problem(phase.line, message, Weight.DOUBT, phase)


def _copy_disagrees(phase: Phase, copy: Item) -> Iterator[Problem]:
    copy_status = copy.marked()
    copy_done = copy_status is Status.DONE
    if copy_status and copy_done != phase.done:
        message = (
            f"phase {phase.id} is {phase.status} here but {copy_status} on line {copy.line}; make them agree "
            f"(`progress done {phase.id}` or `progress retry {phase.id}`), or read one part with --section"
        )
        yield Problem(phase.line, message, Weight.DOUBT, phase)


def _detail_is_done(phase: Phase, detail: Item) -> Iterator[Problem]:
    if detail in phase.copies:
        return  # it has been reported as a copy
    if detail.marked() is Status.DONE:
        message = (
            f"phase {phase.id} is {phase.status} here but its section on line {detail.line} is done; "
            f"run `progress done {phase.id}`, or change that heading"
        )
        yield Problem(phase.line, message, Weight.DOUBT, phase)
    elif phase.status is Status.PENDING and is_done_by_detail(phase):
        message = (
            f"phase {phase.id} is pending here, but all its steps from line {phase.steps[0].line} are done; "
            f"run `progress done {phase.id}`, or `progress retry {phase.id}` to do it again"
        )
        yield Problem(phase.line, message, Weight.DOUBT, phase)


def is_done_by_detail(phase: Phase) -> bool:
    return bool(phase.detail and phase.steps) and all(step.marked() is Status.DONE for step in phase.steps)


def _open_parts(phase: Phase) -> Iterator[Problem]:
    """Steps and members that are open although the phase is done."""
    open_steps = [step for step in phase.steps if step.marked() not in CLOSED]
    if open_steps:
        message = (
            f"phase {phase.id} is done but has open steps on {_lines(open_steps)}; "
            f"tick them with `progress done {phase.id}`, or reopen it with `progress retry {phase.id}`"
        )
        if phase.kind == "heading" and not has_status_line(phase):
            message += "; --by box makes each box a phase"
        yield Problem(phase.line, message, Weight.DOUBT, phase)
    open_members = [member for member in phase.members if not member.closed]
    if open_members:
        message = f"{phase.id} is marked done, but its open tasks on {_lines(open_members)} still count as work"
        yield Problem(phase.line, message, Weight.NEVER, phase)


def _lines(items: list[Item]) -> str:
    if len(items) == 1:
        return f"line {items[0].line}"
    shown = [str(item.line) for item in items[:5]]
    if len(shown) < len(items):
        shown.append("…")
    return "lines " + ", ".join(shown)


def _checks_in_pieces(plan: Plan) -> Iterator[Problem]:
    """Running only the first piece could pass a phase that the whole check would refuse."""
    for phase in plan.phases:
        if not phase.verify or phase.closed:
            continue
        if "verify" in phase.fields and _CODE_THEN_MORE.match(phase.fields["verify"].text):
            message = f"the check of phase {phase.id} goes on after its backticks; put all of it between one pair"
            yield Problem(phase.line, message, Weight.DOUBT, phase)


def _checks_on_steps(plan: Plan) -> Iterator[Problem]:
    for phase in plan.by_id.values():
        for step in phase.steps:
            if "verify" in step.fields:
                message = f"this is a step of phase {phase.id}, and only a phase can have a Verify; move it there"
                yield Problem(step.line, message, Weight.ALWAYS, phase)


def _checks_in_text(plan: Plan) -> Iterator[Problem]:
    real_checks = (only_field(phase, "verify") for phase in plan.by_id.values() if phase.verify)
    used_rows = {row for field in real_checks if field for row in range(field.start[0], field.end[0] + 1)}
    used_rows |= {item.row for item in plan.items if "verify" in item.fields}
    message = (
        "this Verify is only text; a check is the phase's only `Verify:`, with one command in backticks and no more"
    )
    for row, text in enumerate(plan.source.rows):
        if "Verify" not in text or row in used_rows or not plan.source.is_text(row):
            continue
        with_later_rows = text + "".join(plan.source.rows[row + 1 : row + 3])  # the command may be in a fence
        found = _VERIFY_IN_TEXT.search(with_later_rows)
        if found and found.start() < len(text):
            yield Problem(row + 1, message, Weight.NEVER)
    for phase in plan.phases:
        if phase.kind == "row" and not phase.verify and _has_text_to_verify(plan, phase):
            yield Problem(phase.line, message, Weight.NEVER)


def _has_text_to_verify(plan: Plan, phase: Phase) -> bool:
    if "verify" not in phase.columns:
        return False
    text = plan.source.rows[phase.row]
    values = dict(zip(column_names(plan.source.rows[phase.header_row]), cells(text), strict=False))
    return "verify" in values and text[slice(*values["verify"])].strip() not in BLANKS
