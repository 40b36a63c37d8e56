"""Reading a plan: text in, phases out."""

from collections.abc import Sequence

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.blocks import Source, scan
from progressfile.parsers.plan.code_spans import split_code
from progressfile.parsers.plan.field_lines import only_field
from progressfile.parsers.plan.fields import unescape
from progressfile.parsers.plan.ids import assign_ids
from progressfile.parsers.plan.items import find_items
from progressfile.parsers.plan.links import leave_out_boxes, link
from progressfile.parsers.plan.model import CLOSED, Item, Phase, Plan, Status, Weight
from progressfile.parsers.plan.outline import Outline
from progressfile.parsers.plan.problems import find_problems
from progressfile.parsers.plan.shapes import TODOS, choose
from progressfile.parsers.plan.typos import indented_boxes
from progressfile.parsers.plan.unmarked import done_by
from progressfile.parsers.plan.vocabulary import BLANKS


def parse_plan(text: str, section: str | None = None, by: str | None = None, like: Source | None = None) -> Plan:
    """The plan in `text`. It may have no phases, and problems; `require_phases` refuses those."""
    source = scan(text, like)
    outline = Outline(source, find_items(source), section)
    shape, chosen = choose(outline, by)
    linked = link(outline, chosen) if shape != TODOS else leave_out_boxes(outline, chosen)
    skipped = {item for item in outline.items if item is not outline.title and item.marked() is Status.SKIPPED}
    for item in linked:
        item.status = _status(item)
        if item.status is not Status.DONE and _lies_in(item, skipped):
            item.status = Status.SKIPPED
        if item.fields or item.field_lines or item.detail:
            _read_fields(item, source)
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


def _status(item: Item) -> Status:
    """What its markers say or, for a heading with none, its steps and members."""
    if item.markers:
        return item.marked() or Status.PENDING
    if not item.steps and not item.members:
        return Status.DONE if done_by(item) else Status.PENDING
    steps = [step.marked() for step in item.steps]
    if Status.FAILED in steps:
        return Status.FAILED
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


def _read_fields(phase: Phase, source: Source) -> None:
    if notes := phase.fields.get("notes"):
        is_on_one_row = notes.end[0] == notes.row
        # `raw`, to keep the user's no-break spaces.
        written = source.raw[notes.row][slice(*notes.value)] if is_on_one_row else notes.text
        phase.notes = "" if written in BLANKS else unescape(written)
    if verify := only_field(phase, "verify"):
        phase.verify = _command(verify.text)
    if model := only_field(phase, "model"):
        phase.model = "" if model.text in BLANKS else model.text.strip("*_`")


def _command(command: str) -> str:
    """The command of a Verify field: the code span that the field starts with, or else all of it."""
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


def require_phases(plan: Plan) -> None:
    """Refuse a plan that no command can safely act on."""
    for problem in plan.problems:
        may_hide_all_phases = not plan.phases and problem.weight is not Weight.NEVER
        if problem.weight is Weight.ALWAYS or may_hide_all_phases:
            raise UserError(problem.message, line=problem.line)
    if not plan.phases:
        from progressfile.parsers.plan.ways_out import no_phases  # a plan that works never needs it

        raise no_phases(plan)
