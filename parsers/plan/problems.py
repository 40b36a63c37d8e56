"""Where a plan contradicts itself or cannot be read with certainty."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from progressfile.parsers.plan.ids import lookup
from progressfile.parsers.plan.model import CLOSED, Item, Marker, Phase, Plan, Problem, Status, Weight
from progressfile.parsers.plan.names import NOUNS
from progressfile.parsers.plan.typos import hidden_phases
from progressfile.parsers.plan.vocabulary import NOTHING

_PLACEHOLDER = re.compile(r"<[^<>]+>")
# `Verify:` or `**Verify:**`, before a code span.
_VERIFY_IN_TEXT = re.compile(r"Verify\**:\** *`")
# "`make` && true" or "`make` and `make test`", but not "`make` (slow)".
_CODE_THEN_MORE = re.compile(r"`[^`]+`\s*(?:&&|\|\||(?:[,;&]|and|und|then)?\s*`)")
# A header cell such as `| Verify |` or `| **Depends on** |`.
_FIELD_AS_COLUMN = re.compile(r"\|[ *]*(?P<name>verify|needs|depends on)[ *]*(?:\||$)", re.I)
# Each id in `1, 2` or `Phases 1 and 2`.
_NEEDED_ID = re.compile(rf"(?:(?:{NOUNS})s? +)?([^\s,;`*]+)", re.I)
_NOT_IDS = (*NOTHING, "and", "und", "&")


def is_placeholder(phase: Phase) -> bool:
    """Whether the title is still such as `<description>`."""
    written = phase.name.short.strip()
    if not written.startswith("<"):
        return False
    is_link = "://" in written
    return bool(_PLACEHOLDER.fullmatch(written)) and not is_link


def leaves(phase: Phase) -> list[Phase]:
    """The innermost members of a group, or the phase itself if it has none."""
    if not phase.members:
        return [phase]
    found = []
    for member in phase.members:
        found += leaves(member)
    return found


def find_problems(plan: Plan) -> list[Problem]:
    """The problems in file order. Looking at the Needs fields also fills in each phase's `needs`."""
    problems = [
        *hidden_phases(plan),
        *_resolve_needs(plan),
        *_checks_on_steps(plan),
        *_checks_in_pieces(plan),
        *_fields_as_columns(plan),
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
    elif phase.detail:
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


def _open_parts(phase: Phase) -> Iterator[Problem]:
    """Steps and members that are open although the phase is done."""
    open_steps = [step for step in phase.steps if step.marked() not in CLOSED]
    if open_steps:
        message = (
            f"phase {phase.id} is done but has open steps on {_lines(open_steps)}; "
            f"tick them with `progress done {phase.id}`, or reopen it with `progress retry {phase.id}`"
        )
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
        if _CODE_THEN_MORE.match(plan.source.at(phase.row, phase.fields["verify"].value)):
            message = f"the check of phase {phase.id} goes on after its backticks; put all of it between one pair"
            yield Problem(phase.line, message, Weight.DOUBT, phase)


def _checks_on_steps(plan: Plan) -> Iterator[Problem]:
    for phase in plan.by_id.values():
        for step in phase.steps:
            if "verify" in step.fields:
                message = f"this is a step of phase {phase.id}, and only a phase can have a Verify; move it there"
                yield Problem(step.line, message, Weight.ALWAYS, phase)


def _fields_as_columns(plan: Plan) -> Iterator[Problem]:
    header_rows = {phase.header_row for phase in plan.phases if phase.kind == "row"}
    for row in header_rows:
        if column := _FIELD_AS_COLUMN.search(plan.source.rows[row]):
            message = f"the {column['name']} column is only text; only a box can have that"
            yield Problem(row + 1, message, Weight.NEVER)


def _checks_in_text(plan: Plan) -> Iterator[Problem]:
    real_checks = {item.row for item in plan.items if "verify" in item.fields}
    for block in plan.source.blocks:
        if block.kind != "text":
            continue
        for row in range(block.start, block.end):
            text = plan.source.rows[row]
            if "Verify" not in text or row in real_checks:
                continue
            if _VERIFY_IN_TEXT.search(text):
                message = "this Verify is only text; a check is `| Verify: …` on a box's own line, before its Notes"
                yield Problem(row + 1, message, Weight.NEVER)


def _resolve_needs(plan: Plan) -> Iterator[Problem]:
    """Fill in each phase's needs, and report those that cannot be met."""
    with_needs = [phase for phase in plan.phases if "needs" in phase.fields]
    for phase in with_needs:
        written = plan.source.at(phase.row, phase.fields["needs"].value)
        for typed in _NEEDED_ID.findall(written):
            if typed.lower() in _NOT_IDS:
                continue
            found = lookup(plan, typed)
            if len(found) != 1:
                yield _unclear_need(phase, typed, found)
                break
            phase.needs += tuple(leaves(found[0]))
    yield from _circular_needs(with_needs)


def _unclear_need(phase: Phase, typed: str, found: list[Phase]) -> Problem:
    cause = "several phases have" if found else "no phase has"
    message = f'phase {phase.id} needs "{typed}", an id that {cause}; correct its Needs'
    return Problem(phase.line, message, Weight.ALWAYS, phase)


def _circular_needs(phases: list[Phase]) -> Iterator[Problem]:
    graph = {phase: phase.needs for phase in phases}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        # In graphlib's list, each phase comes before the one that needs it.
        cycle: list[Phase] = list(reversed(error.args[1]))
        first = cycle[0]
        chain = " needs ".join(phase.id for phase in cycle[:12])
        yield Problem(first.line, f"circular Needs: {chain}; remove one of them", Weight.ALWAYS, first)
