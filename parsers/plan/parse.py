"""Reading a plan: text in, phases out."""

from collections.abc import Sequence

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.blocks import Source, scan
from progressfile.parsers.plan.code_spans import split_code
from progressfile.parsers.plan.fields import unescape
from progressfile.parsers.plan.ids import assign_ids
from progressfile.parsers.plan.items import find_items
from progressfile.parsers.plan.links import link
from progressfile.parsers.plan.model import CLOSED, Item, Phase, Plan, Status, Weight
from progressfile.parsers.plan.outline import Outline
from progressfile.parsers.plan.problems import find_problems
from progressfile.parsers.plan.shapes import choose, stateless_headings
from progressfile.parsers.plan.typos import indented_boxes
from progressfile.parsers.plan.vocabulary import BLANKS


def parse_plan(text: str, section: str | None = None, by: str | None = None, like: Source | None = None) -> Plan:
    """The plan in `text`. It may have no phases, and problems; `require_phases` refuses those."""
    source = scan(text, like)
    items = find_items(source)
    outline = Outline(items, _title(items), section)
    shape, chosen = choose(outline, by)
    linked = link(outline, chosen)
    skipped = {item for item in outline.items if item is not outline.title and item.marked() is Status.SKIPPED}
    for item in linked:
        item.status = _status(item)
        if item.status is not Status.DONE and _lies_in(item, skipped):
            item.status = Status.SKIPPED
        if "notes" in item.fields:
            item.notes = _notes(item, source)
        if "verify" in item.fields:
            item.verify = _verify(item, source)
    phases = []
    groups = []
    for item in linked:
        if _is_work(item):
            phases.append(item)
        else:
            groups.append(item)
    plan = Plan(source, section, by, shape, outline.items, phases, groups, outline.title)
    plan.by_id = assign_ids(linked)
    plan.problems = find_problems(plan)
    plan.in_code = indented_boxes(plan)
    return plan


def _title(items: list[Item]) -> Item | None:
    """The document's title: its only heading of level 1."""
    top = [item for item in items if item.kind == "heading" and item.level == 1]
    if len(top) != 1:
        return None
    return top[0]


def _status(item: Item) -> Status:
    """What its markers say or, for a heading with none, its steps and members."""
    if item.markers:
        return item.marked() or Status.PENDING
    steps = [step.marked() for step in item.steps]
    status = group_status([*steps, *map(_status, item.members)])
    if status and Status.SKIPPED in steps:  # this is how a phase that has no marker is skipped
        return Status.SKIPPED
    return status or Status.PENDING


def group_status(parts: Sequence[Status | None]) -> Status | None:
    """That of a group with these parts, or None while one is open."""
    if not parts or any(part not in CLOSED for part in parts):
        return None
    if Status.DONE in parts:
        return Status.DONE
    return Status.SKIPPED


def _lies_in(item: Item, others: set[Item]) -> bool:
    """Whether one of the others is a heading or a group around the item."""
    if not others:
        return False
    if item.group and (item.group in others or _lies_in(item.group, others)):
        return True
    return not others.isdisjoint(item.headings())


def _is_work(item: Item) -> bool:
    if not item.members:
        return True
    # A group becomes work itself when it is still open after all its members.
    return not item.closed and _all_members_closed(item)


def _all_members_closed(group: Item) -> bool:
    return all(member.closed and _all_members_closed(member) for member in group.members)


def _notes(phase: Phase, source: Source) -> str:
    start, end = phase.fields["notes"].value
    written = source.raw[phase.row][start:end]  # `raw`, to keep the user's no-break spaces
    if written in BLANKS:
        return ""
    return unescape(written)


def _verify(phase: Phase, source: Source) -> str:
    """The command of a Verify field: the code span that the field starts with, or else all of it."""
    command = source.at(phase.row, phase.fields["verify"].value)
    parts = split_code(command)
    if len(parts) == 3:
        before, code, _ = parts
        if not before:
            command = code.strip("`").strip()
    if command in BLANKS:
        return ""
    if command.lower() == "none":
        return "none"
    return command


def headings_without_state(plan: Plan) -> list[Item]:
    if plan.phases:
        return []
    return stateless_headings(Outline(plan.items, plan.title, None))


def require_phases(plan: Plan) -> None:
    """Refuse a plan that no command can safely act on."""
    for problem in plan.problems:
        may_hide_all_phases = not plan.phases and problem.weight is not Weight.NEVER
        if problem.weight is Weight.ALWAYS or may_hide_all_phases:
            raise UserError(problem.message, line=problem.line)
    if plan.phases:
        return
    if headings := headings_without_state(plan):
        raise UserError(
            "no phases: headings such as this one have no state; `progress check --fix` adds one to each",
            line=headings[0].line,
        )
    for item in plan.left_out():
        if item.kind != "box":
            continue
        fix = "name its heading with --section to run it"
        if item in plan.in_code:
            fix = "take its indent away"
        raise UserError(f"no phases: this box is not work ({item.left_out}); {fix}", line=item.line)
    raise UserError('no phases found; write them as "- [ ] Title" lines, or start a plan with `progress init`')
