"""Which phases each phase needs. A dependency that we cannot resolve is named."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from progressfile.parsers.plan.blocks import Source
from progressfile.parsers.plan.ids import lookup
from progressfile.parsers.plan.model import Item, Name, Phase, Plan, Problem, Weight, leaves
from progressfile.parsers.plan.names import NOUNS, plain, read_name
from progressfile.parsers.plan.references import References
from progressfile.parsers.plan.tables import cells, column_names, table_columns
from progressfile.parsers.plan.vocabulary import LINE_LABELS, NOTHING

# Each id in `1, 2` or `Phases 1 and 2`.
_NEEDED_ID = re.compile(rf"(?:(?:{NOUNS})s? +)?([^\s,;`*]+)", re.I)
_NOT_IDS = (*NOTHING, "and", "und", "&")
_IN_TITLE = re.compile(r"[(\[](?:depends on|blocked by):? (?P<value>[^()\[\]]{1,200})[)\]]", re.I)
_REMARK = re.compile(r"[(（][^()（）]*[)）]|[*`\[\]]|\b_|_\b")
_BETWEEN = re.compile(r" *(?:[,;&+、，]| and | und ) *(?:and )?")


def resolve_needs(plan: Plan) -> Iterator[Problem]:
    """Fill in each phase's needs, and report those that cannot be met."""
    for phase in plan.phases:
        if "needs" in phase.fields:
            yield from _from_field(plan, phase)
    declared = [(item, row, value) for item in plan.items for row, value in _declared_by(item)]
    in_tables = list(_in_other_tables(plan.source))
    if declared or in_tables:
        steps = References(plan)
        for row, subject, value in in_tables:
            declared += [
                (item, row, value) for item in steps.numbered(f"{subject.noun} {subject.number}".strip(), None)
            ]
        yield from _from_text(plan, steps, declared)
    yield from _circular([phase for phase in plan.phases if phase.needs])


def _from_field(plan: Plan, phase: Phase) -> Iterator[Problem]:
    """Our own `| Needs:` holds ids and nothing else."""
    for typed in _NEEDED_ID.findall(phase.fields["needs"].text):
        if typed.lower() in _NOT_IDS:
            continue
        found = lookup(plan, typed)
        if len(found) != 1:
            cause = "several phases have" if found else "no phase has"
            message = f'phase {phase.id} needs "{typed}", an id that {cause}; correct its Needs'
            yield Problem(phase.line, message, Weight.ALWAYS, phase)
            return
        phase.needs += tuple(leaves(found[0]))
    phase.has_own_needs = bool(phase.fields["needs"].text)


def _declared_by(item: Item) -> Iterator[tuple[int, str]]:
    for field in item.field_lines.get("needs", ()):
        yield field.row, field.text
    if item.title.endswith((")", "]")) and (inline := _IN_TITLE.search(item.title)):
        yield item.row, inline["value"]


def _in_other_tables(source: Source) -> Iterator[tuple[int, Name, str]]:
    """The row, the first cell and the needs of each row, in the tables that have no states."""
    for block in (block for block in source.blocks if block.kind == "table"):
        header = source.rows[block.start]
        columns = [column for column, name in enumerate(column_names(header)) if LINE_LABELS.get(name) == "needs"]
        if not columns or table_columns(header):
            continue
        for row in range(block.start + 2, block.end):
            values = [source.at(row, span).strip() for span in cells(source.rows[row])]
            if columns[0] < len(values):
                yield row, read_name(values[0]), values[columns[0]]


def _from_text(plan: Plan, steps: References, declared: list[tuple[Item, int, str]]) -> Iterator[Problem]:
    in_doubt: set[Phase] = set()
    for item, row, value in declared:
        own = steps.phases_of(item)
        if not own or item is plan.title:
            continue
        needed = []
        unresolved = []
        for reference in filter(None, _BETWEEN.split(_REMARK.sub("", value).strip())):
            if reference.strip().lower() in NOTHING:
                continue
            if found := steps.meant_by(reference.strip(), item):
                needed += found
            elif plain(reference.split()[0] if reference.split() else "") not in map(plain, NOTHING):
                unresolved.append(reference.strip())
        others = tuple(dict.fromkeys(phase for phase in needed if phase not in own))
        for phase in own:
            phase.needs += others
        if unresolved:
            in_doubt.update(own)
        elif len(own) == 1 and value.strip():  # what a section needs does not free its tasks from each other
            next(iter(own)).has_own_needs = True
        if unresolved and not all(phase.closed for phase in own):
            message = (
                f'this needs "{", ".join(unresolved)[:100]}", which is no phase of the plan, so nothing waits for it'
            )
            yield Problem(row + 1, message, Weight.NEVER)
    for phase in in_doubt:
        phase.has_own_needs = False


def _circular(phases: list[Phase]) -> Iterator[Problem]:
    graph = {phase: phase.needs for phase in phases}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        # In graphlib's list, each phase comes before the one that needs it.
        cycle: list[Phase] = list(reversed(error.args[1]))
        first = cycle[0]
        chain = " needs ".join(phase.id for phase in cycle[:12])
        yield Problem(first.line, f"circular Needs: {chain}; remove one of them", Weight.ALWAYS, first)
