"""Adding a phase in the shape of its neighbours."""

import re
from collections.abc import Sequence

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.boxes import BOX
from progressfile.parsers.plan.fields import escape
from progressfile.parsers.plan.headings import is_underlined
from progressfile.parsers.plan.items import is_criteria
from progressfile.parsers.plan.model import Phase, Plan, Status, Weight
from progressfile.parsers.plan.parse import parse_plan
from progressfile.parsers.plan.problems import is_placeholder, leaves
from progressfile.parsers.plan.splices import Splice, after_row, apply
from progressfile.parsers.plan.tables import cells, table_columns
from progressfile.parsers.plan.template import phase_row
from progressfile.parsers.plan.vocabulary import PHASE_LISTS
from progressfile.parsers.plan.write_status import Spelling

_LAST_NUMBER = re.compile(r"(.*?)([0-9]+)[a-zA-Z]?")


def add_phase(plan: Plan, title: str, after: Phase | None, needs: Sequence[Phase]) -> tuple[Plan, Phase]:
    """The plan with one more phase, or one placeholder fewer, and that phase."""
    if not title:
        raise UserError("the title is empty; say what the phase is to do")
    placeholder = None if after else next((p for p in plan.phases if is_placeholder(p) and not p.done), None)
    model = placeholder or after or (plan.phases[-1] if plan.phases else None)
    if needs and model and model.kind != "box":
        raise UserError("only a checklist has a place for Needs; put the phase in order with --after")
    needed = f" | Needs: {', '.join(phase.id for phase in needs)}" if needs else ""
    if placeholder:
        row, splices = placeholder.row, _fill(plan, placeholder, title, needed)
    else:
        last, rows = _new_rows(plan, model, title, needed) if model else _first_rows(plan, title)
        row = last + 1 + (rows[0] == "")
        splices = [after_row(plan.source, last, rows)]
    new = parse_plan(apply(plan.source, splices), plan.section, plan.by)
    added = next((phase for phase in new.phases if phase.row == row), None)
    for problem in new.problems:
        if problem.weight is Weight.ALWAYS:
            raise UserError(problem.message, line=problem.line)
    before = [(p.title, p.marked()) for p in plan.by_id.values() if p is not placeholder]
    if not added or added.done or before != [(p.title, p.marked()) for p in new.by_id.values() if p is not added]:
        raise UserError("that title would not be read as one new phase of this plan; reword it, or add it by hand")
    return new, added


def _fill(plan: Plan, phase: Phase, title: str, needed: str) -> list[Splice]:
    text, old = plan.source.rows[phase.row], phase.name.short.strip()
    start = text.index("<")
    end = text.index(">", start) + 1 if old else start
    splices = [Splice(phase.row, (start, end), escape(title, pipes="all" if phase.kind == "row" else "fields"))]
    if needed:
        at = phase.fields["notes"].start if "notes" in phase.fields else len(text.rstrip())
        own = phase.fields.get("needs")
        splices.append(Splice(phase.row, (own.start, own.value[1]) if own else (at, at), needed))
    return splices


def _first_rows(plan: Plan, title: str) -> tuple[int, list[str]]:
    for item in plan.items:
        if item.kind == "heading" and item.title.casefold() in PHASE_LISTS:
            return item.row, [phase_row(1, title)]
    raise UserError('no phases to take the form from; write the first as "- [ ] Title" yourself')


def _new_rows(plan: Plan, model: Phase, title: str, needed: str) -> tuple[int, list[str]]:
    """The row to insert after, and the rows to insert."""
    rows, spelling = plan.source.rows, Spelling(plan)
    last = max(model.end, *(leaf.end for leaf in leaves(model))) - 1
    underlined = model.kind == "heading" and is_underlined(rows[model.row])
    while last > model.row + underlined and not rows[last].strip(" -" if model.kind == "heading" else " "):
        last -= 1
    label = _next_label(plan, model)
    if model.kind == "row":
        return last, [_table_row(plan, model, label, title, spelling.value("cell", Status.PENDING))]
    name = label + escape(title, pipes="fields") + "**" * (label.count("**") % 2)
    if model.kind == "heading":
        state = ["", f"- [ ] {escape(title, pipes='fields')}"] if model.steps and not model.markers else []
        if plan.shape == "headings with criteria" and model.steps:
            above = (rows[row] for row in range(model.steps[0].row - 1, model.row, -1) if is_criteria(rows[row]))
            state = ["", next(above, "**Acceptance criteria:**"), *state]
        if spelling.any_example("field"):
            state = ["", spelling.status_line(Status.PENDING)]
        elif not label and not state:  # without a number, only a tag makes it a phase
            name += f" ({spelling.word('tag', Status.PENDING)})"
        return last, ["", f"{'#' * model.level} {name}", *state]
    box = BOX.match(rows[model.row])
    assert box
    bullet = re.sub(r"[0-9]+", lambda number: str(int(number[0]) + 1), box[0].partition("[")[0].rstrip("\\"))
    native = "status" in model.fields and spelling.keeps_words
    status = f" | Status: **{spelling.word('inline', Status.PENDING)}**" if native else ""
    return last, [f"{bullet}[ ] {name}{status}{needed}{' | Notes: —' if native else ''}"]


def _next_label(plan: Plan, model: Phase) -> str:
    """The model's label with the next free number; no phase is ever renumbered."""
    own = _LAST_NUMBER.fullmatch(model.name.number)
    if not own:
        return ""
    alike = (item for item in plan.items if (item.kind, item.name.noun) == (model.kind, model.name.noun))
    matches = (_LAST_NUMBER.fullmatch(phase.name.number) for phase in alike)
    highest = max(int(match[2]) for match in matches if match and match[1] == own[1])
    before, _, after = model.name.label.rpartition(model.name.number)
    label = f"{before}{own[1]}{highest + 1:0{len(own[2])}}{after}"
    return label if label.endswith((" ", "：", "、")) or model.kind == "row" else f"{label} "


def _table_row(plan: Plan, model: Phase, label: str, title: str, pending: str) -> str:
    header = plan.source.rows[model.header_row]
    columns = table_columns(header)
    assert columns
    status, first, second, _ = columns
    spans = cells(header)
    texts = [""] * len(spans)
    own_cell = plan.source.rows[model.row][slice(*cells(plan.source.rows[model.row])[first])].strip()
    title = escape(title, pipes="all")
    if label and second is not None and own_cell == model.name.label.strip():
        texts[first], texts[second] = label, title
    else:
        texts[first] = label + title + "**" * (label.count("**") % 2)
    texts[status] = "[ ]" if model.markers[0].kind == "box" else pending
    padded = (f" {text} ".ljust(end - start) for text, (start, end) in zip(texts, spans, strict=True))
    return f"{header[: len(header) - len(header.lstrip())]}|{'|'.join(padded)}|"
