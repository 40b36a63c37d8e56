"""Writing a user's text into a plan as prose: a phase's body, the plan's goal, its rules."""

import re
from collections.abc import Sequence

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.fields import escape, one_line
from progressfile.parsers.plan.model import Item, Plan
from progressfile.parsers.plan.parse import parse_plan
from progressfile.parsers.plan.splices import Splice, after_row, apply, insertion
from progressfile.parsers.plan.vocabulary import LINE_LABELS, STATUS_LABELS

_BULLET = re.compile(r"[-*+•] +")
_LABEL = re.compile(rf"(?<!\w)(?:{'|'.join((*LINE_LABELS, *STATUS_LABELS))})[*_ ]*(?=[:：])", re.I)
_STARTS_A_BLOCK = re.compile(r"[#>=~|+_-]|\*[ *]*$|\* |(?<=^)[0-9]+(?=[.)] )")


def as_prose(text: str) -> list[str]:
    """Rows that can be read as nothing but text: no box, heading, fence or field."""
    rows = []
    for row in filter(None, map(one_line, text.splitlines())):
        bullet = _BULLET.match(row)
        row = escape(row[bullet.end() :] if bullet else row, pipes="fields")
        if label := _LABEL.match(row.lstrip("*_")):
            row = row.replace(label[0], f"{label[0]}\\", 1)
        if box := re.match(r"[^\w\[]*(?:[0-9]+[.)] *)?\[", row):  # even `\[x]` is read as a box
            row = f"{row[: box.end() - 1]}&#91;{row[box.end() :]}"
        if start := _STARTS_A_BLOCK.match(row):
            at = start.end() if start[0].isdigit() else 0
            row = f"{row[:at]}\\{row[at:]}"
        rows.append(row)
    return rows


def with_goal_and_rules(plan: Plan, goal: str, rules: Sequence[str]) -> Plan:
    """Each goes to the end of its section. A section that is missing comes before the first one."""
    sections = {"Goal": as_prose(goal), "Rules": [f"- {row}" for rule in rules for row in as_prose(rule)]}
    splices = [_add_to_section(plan, title, rows) for title, rows in sections.items() if rows]
    new = parse_plan(apply(plan.source, splices), plan.section, plan.by)
    if [(phase.title, phase.status) for phase in new.phases] != [(phase.title, phase.status) for phase in plan.phases]:
        raise UserError("that would change how the plan is read; write it into the file by hand")
    return new


def _add_to_section(plan: Plan, title: str, rows: list[str]) -> Splice:
    headings = [item for item in plan.items if item.kind == "heading" and item is not plan.title]
    if section := next((heading for heading in headings if heading.title == title), None):
        return after_row(plan.source, _last_row(plan, section), rows)
    if not headings or (plan.phases and plan.phases[0].row < headings[0].row):
        return after_row(plan.source, len(plan.source.rows) - 1, ["", f"## {title}", *rows, ""])
    return insertion(headings[0].row, 0, "\n".join([f"{'#' * headings[0].level} {title}", *rows, "", ""]))


def _last_row(plan: Plan, section: Item) -> int:
    return max(row for row in range(section.row, section.end) if plan.source.rows[row].strip())
