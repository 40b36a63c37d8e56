"""Where a plan contradicts itself or cannot be read with certainty."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from progressfile.parsers.plan.ids import lookup
from progressfile.parsers.plan.model import Item, Marker, Phase, Plan, Problem, Status, Weight
from progressfile.parsers.plan.names import NOUNS
from progressfile.parsers.plan.typos import hidden_phases
from progressfile.parsers.plan.vocabulary import NOTHING

_PLACEHOLDER = re.compile(r"<[^<>]+>")
_LOOSE_CHECK = re.compile(r"Verify\**:\** *`")
_IDLE_COLUMN = re.compile(r"\|[ *]*(verify|needs|depends on)[ *]*(?:\||$)", re.I)
_NEED = re.compile(rf"(?:(?:{NOUNS})s? +)?([^\s,;`*]+)", re.I)


def is_placeholder(phase: Phase) -> bool:
    written = phase.name.short.strip()
    return written[:1] == "<" and bool(_PLACEHOLDER.fullmatch(written)) and "://" not in written


def find_problems(plan: Plan) -> list[Problem]:
    problems = [*hidden_phases(plan), *_resolve_needs(plan), *_idle_checks(plan)]
    for phase in plan.by_id.values():
        problems += _phase_problems(plan, phase)
    return sorted(problems, key=lambda problem: problem.line)


def _lines(items: list[Item]) -> str:
    shown = ", ".join(str(item.line) for item in items[:5]) + (", …" if len(items) > 5 else "")
    return f"line{'s' * (len(items) > 1)} {shown}"


def _phase_problems(plan: Plan, phase: Phase) -> list[Problem]:
    found: list[Problem] = []
    done = phase.done
    for marker in phase.markers:
        if marker.status is None:
            found += _unknown(plan, phase, marker)
        elif done and marker.status is not Status.DONE:
            found.append(_mismatch(phase, marker))
    if not done and is_placeholder(phase):
        message = f'phase {phase.id} is still a placeholder; fill it with `progress add "TITLE"`, or delete it'
        found.append(Problem(phase.line, message, Weight.DOUBT, phase))
    for copy in phase.copies:
        if (theirs := copy.marked()) and (theirs is Status.DONE) != done:
            message = (
                f"phase {phase.id} is {phase.status} here but {theirs} on line {copy.line}; make them agree "
                f"(`progress done {phase.id}` or `progress retry {phase.id}`), or read one part with --section"
            )
            found.append(Problem(phase.line, message, Weight.DOUBT, phase))
    if not done and phase.detail and phase.detail not in phase.copies and phase.detail.marked() is Status.DONE:
        message = (
            f"phase {phase.id} is {phase.status} here but its section on line {phase.detail.line} is done; "
            f"run `progress done {phase.id}`, or change that heading"
        )
        found.append(Problem(phase.line, message, Weight.DOUBT, phase))
    if done and (steps := [step for step in phase.steps if step.marked() is not Status.DONE]):
        message = (
            f"phase {phase.id} is done but has open steps on {_lines(steps)}; "
            f"tick them with `progress done {phase.id}`, or reopen it with `progress retry {phase.id}`"
        )
        found.append(Problem(phase.line, message, Weight.DOUBT, phase))
    if done and (inner := [member for member in phase.members if not member.done]):
        message = f"{phase.id} is marked done, but its open tasks on {_lines(inner)} still count as work"
        found.append(Problem(phase.line, message, Weight.NEVER, phase))
    return found


def _unknown(plan: Plan, phase: Phase, marker: Marker) -> Iterator[Problem]:
    written = plan.source.rows[marker.row][slice(*marker.span)].strip(" *_`")[:40]
    message = f'unknown status "{written}"; use pending, in_progress, done or failed'
    if marker.kind == "box":
        message = f'unknown status "[{written}]"; use [ ] or [x]'
    if marker.kind == "inline":
        yield Problem(marker.row + 1, message, Weight.ALWAYS, phase)
    elif phase.marked() is None and not phase.members:
        yield Problem(marker.row + 1, message, Weight.UNKNOWN, phase)


def _mismatch(phase: Phase, marker: Marker) -> Problem:
    if phase.kind == "box":
        part = "box is open" if marker.kind == "box" else f"status says {marker.status}"
        message = f"phase {phase.id} counts as done, but its {part}; `progress check --fix` mends it"
        return Problem(phase.line, message, Weight.NEVER, phase)
    other = phase.markers[-1].row + 1
    message = f"the heading of phase {phase.id} and its status on line {other} disagree; make them agree"
    return Problem(phase.line, message, Weight.DOUBT, phase)


def _idle_checks(plan: Plan) -> Iterator[Problem]:
    """What looks like a check or a need, but would never count."""
    for phase in plan.by_id.values():
        for step in phase.steps:
            if "verify" in step.fields:
                message = f"this is a step of phase {phase.id}, and only a phase can have a Verify; move it there"
                yield Problem(step.line, message, Weight.ALWAYS, phase)
    for header in {phase.header_row for phase in plan.phases if phase.kind == "row"}:
        if column := _IDLE_COLUMN.search(plan.source.rows[header]):
            yield Problem(header + 1, f"the {column[1]} column is only text; only a box can have that", Weight.NEVER)
    checked = {item.row for item in plan.items if "verify" in item.fields}
    for block in plan.source.blocks:
        for row in range(block.start, block.end) if block.kind == "text" else ():
            if "Verify" in (text := plan.source.rows[row]) and row not in checked and _LOOSE_CHECK.search(text):
                message = "this Verify is only text; a check is `| Verify: …` on a box's own line, before its Notes"
                yield Problem(row + 1, message, Weight.NEVER)


def _resolve_needs(plan: Plan) -> Iterator[Problem]:
    """Fill in each phase's needs, and report those that cannot be met."""
    needy = [phase for phase in plan.phases if "needs" in phase.fields]
    for phase in needy:
        written = plan.source.rows[phase.row][slice(*phase.fields["needs"].value)]
        for typed in _NEED.findall(written):
            if typed.lower() in (*NOTHING, "and", "und", "&"):
                continue
            found = lookup(plan, typed)
            if len(found) != 1:
                cause = "several phases have" if found else "no phase has"
                message = f'phase {phase.id} needs "{typed}", an id that {cause}; correct its Needs'
                yield Problem(phase.line, message, Weight.ALWAYS, phase)
                break
            phase.needs += tuple(leaves(found[0]))
    try:
        TopologicalSorter({phase: phase.needs for phase in needy}).prepare()
    except CycleError as error:
        cycle: list[Phase] = error.args[1][::-1]
        chain = " needs ".join(phase.id for phase in cycle[:12])
        yield Problem(cycle[0].line, f"circular Needs: {chain}; remove one of them", Weight.ALWAYS, cycle[0])


def leaves(phase: Phase) -> list[Phase]:
    return [leaf for member in phase.members for leaf in leaves(member)] or [phase]
