"""Reading a plan: text in, phases out."""

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.blocks import Source, scan
from progressfile.parsers.plan.code_spans import split_code
from progressfile.parsers.plan.fields import unescape
from progressfile.parsers.plan.ids import assign_ids
from progressfile.parsers.plan.items import find_items
from progressfile.parsers.plan.links import link
from progressfile.parsers.plan.model import Item, Phase, Plan, Weight
from progressfile.parsers.plan.outline import Outline
from progressfile.parsers.plan.problems import find_problems
from progressfile.parsers.plan.shapes import choose, stateless_headings, status_of
from progressfile.parsers.plan.typos import indented_boxes
from progressfile.parsers.plan.vocabulary import NOTHING


def parse_plan(text: str, section: str | None = None, by: str | None = None, like: Source | None = None) -> Plan:
    """The plan in `text`. It may have no phases, and problems; `require_phases` refuses those."""
    source = scan(text, like)
    items = find_items(source)
    outline = Outline(items, _title(items), section)
    shape, chosen = choose(outline, by)
    linked = link(outline, chosen)
    for item in linked:
        item.status = status_of(item)
        if item.fields:
            _read_fields(item, source)
    phases = [item for item in linked if _is_work(item)]
    groups = [item for item in linked if not _is_work(item)]
    plan = Plan(source, section, by, shape, outline.items, phases, groups, outline.title)
    plan.by_id = assign_ids(linked)
    plan.problems, plan.in_code = find_problems(plan), indented_boxes(plan)
    return plan


def _title(items: list[Item]) -> Item | None:
    top = [item for item in items if item.kind == "heading" and item.level == 1]
    return top[0] if len(top) == 1 else None


def _is_work(item: Item) -> bool:
    """A group becomes work itself when it is still open after all its members."""
    return not item.members or (not item.done and all(_all_done(member) for member in item.members))


def _all_done(item: Item) -> bool:
    return item.done and all(map(_all_done, item.members))


def _read_fields(phase: Phase, source: Source) -> None:
    if notes := phase.fields.get("notes"):
        written = source.raw[phase.row][slice(*notes.value)]
        phase.notes = "" if written in NOTHING[:4] else unescape(written)
    if verify := phase.fields.get("verify"):
        written = source.rows[phase.row][slice(*verify.value)]
        parts = split_code(written)
        command = parts[1].strip("`").strip() if len(parts) == 3 and not parts[0] else written
        phase.verify = "" if command in NOTHING[:4] else "none" if command.lower() == "none" else command


def headings_without_state(plan: Plan) -> list[Item]:
    return [] if plan.phases else stateless_headings(Outline(plan.items, plan.title, None))


def require_phases(plan: Plan) -> None:
    """Refuse a plan that no command can safely act on."""
    for problem in plan.problems:
        if problem.weight is Weight.ALWAYS or (not plan.phases and problem.weight is not Weight.NEVER):
            raise UserError(problem.message, line=problem.line)
    if plan.phases:
        return
    if headings := headings_without_state(plan):
        raise UserError(
            "no phases: headings such as this one have no state; `progress check --fix` adds one to each",
            line=headings[0].line,
        )
    if boxes := [item for item in plan.left_out() if item.kind == "box"]:
        fix = "take its indent away" if boxes[0] in plan.in_code else "name its heading with --section to run it"
        raise UserError(f"no phases: this box is not work ({boxes[0].left_out}); {fix}", line=boxes[0].line)
    raise UserError('no phases found; write them as "- [ ] Title" lines, or start a plan with `progress init`')
