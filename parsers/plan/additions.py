"""Adding a phase in the shape of its neighbour, the phase that it comes after."""

import json
import re
from collections.abc import Sequence
from itertools import count

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.blocks import Source
from progressfile.parsers.plan.fields import escape
from progressfile.parsers.plan.headings import is_underlined
from progressfile.parsers.plan.items import is_criteria
from progressfile.parsers.plan.lines import BULLET
from progressfile.parsers.plan.model import Item, Phase, Plan, Status, Weight, leaves
from progressfile.parsers.plan.names import leaves_bold_open
from progressfile.parsers.plan.parse import parse_plan
from progressfile.parsers.plan.problems import is_placeholder
from progressfile.parsers.plan.prose import as_prose
from progressfile.parsers.plan.spelling import Spelling
from progressfile.parsers.plan.splices import Splice, after_row, apply, insertion
from progressfile.parsers.plan.tables import cells, table_columns
from progressfile.parsers.plan.template import phase_row
from progressfile.parsers.plan.todos import key_column
from progressfile.parsers.plan.vocabulary import PHASE_LISTS

# `2.3b` is the prefix `2.`, the counter `3` and a letter.
_NUMBER_PARTS = re.compile(r"(?P<prefix>.*?)(?P<counter>[0-9]+)[a-zA-Z]?")


def add_phase(
    plan: Plan, title: str, after: Phase | None, needs: Sequence[Phase] | None, body: str = ""
) -> tuple[Plan, Phase]:
    """The plan with one more phase, or one placeholder fewer, and that phase."""
    if not title:
        raise UserError("the title is empty; say what the phase is to do")
    placeholder = None
    if not after:
        placeholder = _first_placeholder(plan)
    neighbour = placeholder or after
    if not neighbour and plan.phases:
        neighbour = plan.phases[-1]
    needs_field = _needs_field(needs, neighbour)

    if placeholder:
        row = placeholder.row
        splices = _fill_placeholder(plan, placeholder, title, needs_field)
        splices.append(after_row(plan.source, row, _body_rows(plan.source.rows[row], placeholder, body)))
    else:
        if neighbour:
            row_above = _last_row(plan, neighbour)
            new_rows = _new_rows(plan, neighbour, title, needs_field)
        else:
            row_above = _phases_heading(plan).row
            new_rows = [phase_row(1, title)]
        new_rows += _body_rows(new_rows[0], neighbour, body)
        row = row_above + 1
        if not new_rows[0]:
            row += 1  # a heading comes after an empty row
        splices = [after_row(plan.source, row_above, new_rows)]
    text = apply(plan.source, splices)
    new = parse_plan(text, plan.section, plan.by)
    return new, _confirm_added(plan, new, row, placeholder)


def _first_placeholder(plan: Plan) -> Phase | None:
    for phase in plan.phases:
        if is_placeholder(phase) and not phase.closed:
            return phase
    return None


def _needs_field(needs: Sequence[Phase] | None, neighbour: Phase | None) -> str:
    if needs is None:
        return ""
    if neighbour and neighbour.kind in ("row", "todo"):
        raise UserError("we cannot add Needs to a plan of this shape; put the phase in order with --after")
    ids = ", ".join(phase.id for phase in needs)
    return f" | Needs: {ids or 'none'}"


def _body_rows(first_row: str, neighbour: Phase | None, body: str) -> list[str]:
    rows = as_prose(body)
    kind = neighbour.kind if neighbour else "box"
    if not rows:
        return []
    if kind in ("row", "todo"):
        raise UserError("a plan of this shape has no place for a body; put it into the title")
    if kind == "heading" or not (bullet := BULLET.match(first_row)):
        return ["", *rows]
    # As bullets, so that nobody takes them for a wrapped title.
    return [f"{' ' * bullet.end()}- {row}" for row in rows]


def _confirm_added(old: Plan, new: Plan, row: int, placeholder: Phase | None) -> Phase:
    """The phase on this row. Refuse if it is not open, or if any other phase is now read differently."""
    for problem in new.problems:
        if problem.weight is Weight.ALWAYS:
            raise UserError(problem.message, line=problem.line)
    added = next((phase for phase in new.phases if phase.row == row), None)
    others_before = _titles_and_states(old, without=placeholder)
    others_after = _titles_and_states(new, without=added)
    if not added or added.status is not Status.PENDING or others_before != others_after:
        raise UserError("that title would not be read as one new phase of this plan; reword it, or add it by hand")
    return added


def _titles_and_states(plan: Plan, without: Phase | None) -> list[tuple[str, Status | None]]:
    return [(phase.title, phase.marked()) for phase in plan.by_id.values() if phase is not without]


def _fill_placeholder(plan: Plan, phase: Phase, title: str, needs_field: str) -> list[Splice]:
    text = plan.source.rows[phase.row]
    start = text.replace("<!--", "    ").index("<")  # a comment may stand before it
    end = text.index(">", start) + 1
    pipes = "all" if phase.kind == "row" else "fields"
    splices = [Splice(phase.row, (start, end), escape(title, pipes=pipes))]
    if needs_field:
        splices.append(_set_needs(phase, text, needs_field))
    return splices


def _set_needs(phase: Phase, text: str, needs_field: str) -> Splice:
    if old := phase.fields.get("needs"):
        return Splice(old.row, old.value, needs_field.removeprefix(" | Needs: "))
    if notes := phase.fields.get("notes"):  # they take the rest of the row
        return insertion(*notes.start, needs_field)
    return insertion(phase.row, len(text.rstrip()), needs_field)


def _phases_heading(plan: Plan) -> Item:
    for item in plan.items:
        if item.kind == "heading" and item.title.casefold() in PHASE_LISTS:
            return item
    raise UserError('no phases to take the form from; write the first as "- [ ] Title" yourself')


def _last_row(plan: Plan, phase: Phase) -> int:
    """The last row with content that belongs to the phase or its members."""
    rows = plan.source.rows
    first = phase.row
    filler = " "
    if phase.kind == "heading":
        filler = " -"  # a `---` between sections is no content
        if is_underlined(rows[first]):
            first += 1
    end = max(item.end for item in (phase, *leaves(phase)))
    last = end - 1
    while last > first and not rows[last].strip(filler):
        last -= 1
    return last


def _new_rows(plan: Plan, neighbour: Phase, title: str, needs_field: str) -> list[str]:
    spelling = Spelling(plan)
    label = _next_label(plan, neighbour)
    if neighbour.kind == "row":
        return [_new_table_row(spelling, neighbour, label, escape(title, pipes="all"))]
    if neighbour.kind == "todo":
        return _new_todo(plan, neighbour, title)
    title = escape(title, pipes="fields")
    if neighbour.kind == "heading":
        needs_rows = ["", needs_field.removeprefix(" | ")] if needs_field else []
        return _new_section(spelling, neighbour, label, title) + needs_rows
    if neighbour.kind == "line":
        return _new_line(plan, neighbour, label, title + needs_field)
    return [_new_box(spelling, neighbour, _labelled(label, title), needs_field)]


def _new_todo(plan: Plan, neighbour: Phase, title: str) -> list[str]:
    text = plan.source.rows[neighbour.row]
    column = key_column(text)
    number = next(number for number in count(len(plan.phases) + 1) if f"todo-{number}" not in plan.by_id)
    keys = [f"content: {json.dumps(title, ensure_ascii=False)}", "status: pending"]
    return [f"{text[:column]}id: todo-{number}", *(" " * column + key for key in keys)]


def _new_line(plan: Plan, neighbour: Phase, label: str, text: str) -> list[str]:
    bullet = BULLET.match(plan.source.rows[neighbour.row])
    if any(heading.marked() for heading in neighbour.headings()):
        text += " | Status: **pending**"
    if bullet and bullet["number"] and not neighbour.name.label:
        return [bullet[0].replace(bullet["number"], label.strip()) + text]
    title, pipe, fields = text.partition(" | ")
    text = _labelled(label, title) + pipe + fields
    return [bullet[0] + text] if bullet else ["", text]


def _labelled(label: str, title: str) -> str:
    if leaves_bold_open(label):
        return f"{label}{title}**"
    return label + title


def _next_label(plan: Plan, neighbour: Phase) -> str:
    """The neighbour's label with the next free number; no phase is ever renumbered."""
    name = neighbour.name
    parts = _NUMBER_PARTS.fullmatch(name.number)
    if not parts:
        return ""
    prefix = parts["prefix"]
    counter = _highest_counter(plan, neighbour, prefix) + 1
    digits = len(parts["counter"])
    number = prefix + str(counter).zfill(digits)
    before, _, after = name.label.rpartition(name.number)
    label = before + number + after
    if neighbour.kind == "row" or label.endswith((" ", "：", "、")):
        return label
    return f"{label} "


def _highest_counter(plan: Plan, neighbour: Phase, prefix: str) -> int:
    highest = 0
    for item in plan.items:
        if item.kind != neighbour.kind or item.name.noun != neighbour.name.noun:
            continue
        parts = _NUMBER_PARTS.fullmatch(item.name.number)
        if parts and parts["prefix"] == prefix:
            highest = max(highest, int(parts["counter"]))
    return highest


def _new_box(spelling: Spelling, neighbour: Phase, name: str, needs_field: str) -> str:
    bullet = _next_bullet(spelling.source.rows[neighbour.row])
    if "status" in neighbour.fields and spelling.has_status_field:
        pending = spelling.word("inline", Status.PENDING)
        return f"{bullet}[ ] {name} | Status: **{pending}**{needs_field} | Notes: —"
    return f"{bullet}[ ] {name}{needs_field}"


def _next_bullet(text: str) -> str:
    """The indent and bullet before this row's box. In a numbered list, the number goes up by one."""
    bullet, _, _ = text.partition("[")
    bullet = bullet.rstrip("\\")
    return re.sub(r"[0-9]+", lambda number: str(int(number[0]) + 1), bullet)


def _new_section(spelling: Spelling, neighbour: Phase, label: str, title: str) -> list[str]:
    hashes = "#" * neighbour.level
    heading = f"{hashes} {_labelled(label, title)}"
    state_rows = _state_rows(spelling, neighbour, title)
    is_in_done_part = any(outer.marked() is Status.DONE for outer in neighbour.headings())
    if (not label or is_in_done_part) and not state_rows:
        # Only a tag makes it a phase, or keeps it from counting as done.
        pending = spelling.word("tag", Status.PENDING)
        heading += f" ({pending})"
    return ["", heading, *state_rows]


def _state_rows(spelling: Spelling, neighbour: Phase, title: str) -> list[str]:
    """The rows below a new heading that hold its state, if the other headings have such rows."""
    if spelling.any_example("field"):
        return ["", spelling.status_line(Status.PENDING)]
    if not neighbour.steps:
        return []
    rows = []
    if label := _criteria_label(spelling.source, neighbour):
        rows += ["", label]
    if not neighbour.markers:
        rows += ["", f"- [ ] {title}"]
    return rows


def _criteria_label(source: Source, phase: Phase) -> str:
    """The row that introduces this phase's criteria, if they are its steps."""
    above_steps = source.rows[phase.row + 1 : phase.steps[0].row]
    for text in reversed(above_steps):
        if len(text) < 60 and is_criteria(text):
            return text
    return ""


def _new_table_row(spelling: Spelling, neighbour: Phase, label: str, title: str) -> str:
    header = spelling.source.rows[neighbour.header_row]
    columns = table_columns(header)
    assert columns
    values = {}
    if label and columns.title is not None and _has_only_label(spelling.source, neighbour, columns.id):
        values[columns.id] = label
        values[columns.title] = title
    else:
        values[columns.id] = _labelled(label, title)
    if neighbour.markers[0].kind == "box":
        values[columns.status] = "[ ]"
    else:
        values[columns.status] = spelling.value("cell", Status.PENDING)

    indent = header.removesuffix(header.lstrip())
    row = f"{indent}|"
    for column, (start, end) in enumerate(cells(header)):
        value = values.get(column, "")
        row += f" {value} ".ljust(end - start) + "|"
    return row


def _has_only_label(source: Source, phase: Phase, column: int) -> bool:
    """Whether this cell of the phase's row holds its label and no title."""
    spans = cells(source.rows[phase.row])
    cell = source.at(phase.row, spans[column])
    return cell.strip() == phase.name.label.strip()
