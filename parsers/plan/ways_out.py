"""Refusing a plan, and saying how it could be read."""

import shlex

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.items import find_items
from progressfile.parsers.plan.lines import lines_in
from progressfile.parsers.plan.model import Item, Plan
from progressfile.parsers.plan.names import full_name
from progressfile.parsers.plan.outline import Outline
from progressfile.parsers.plan.places import Place, may_hold_steps
from progressfile.parsers.plan.series import likeliest_numbered, unnumbered_steps


def no_phases(plan: Plan) -> UserError:
    """The error for a file in which we have found no plan."""
    outline = Outline(plan.source, find_items(plan.source), plan.section)
    if suggestion := _suggestion(outline):
        option, first = suggestion
        message = f'no phases: nothing is marked as work. If the work starts with "{first.title[:60]}", give {option}'
        return UserError(message, line=first.line)
    for item in plan.left_out():
        if item in plan.in_code:
            return UserError(f"no phases: this box is not work ({item.left_out}); take its indent away", line=item.line)
        if item.kind == "box" and item.heading:
            message = f"no phases: this box is not work ({item.left_out}); to run it, give {_section(item.heading)}"
            return UserError(message, line=item.line)
    return UserError('no phases found; write them as "- [ ] Title" lines, or start a plan with `progress init`')


def _suggestion(outline: Outline) -> tuple[str, Item] | None:
    """The option that gives the likeliest steps, and the first of those."""
    numbered = likeliest_numbered(outline)
    if numbered and not outline.is_beside(numbered[0]):
        return "--by heading", numbered[0]
    headings = numbered or unnumbered_steps(outline)
    if headings and outline.place(headings[0]) in (Place.STEPS, Place.CHANGES):
        return "--by heading", headings[0]

    sections = [heading for heading in outline.headings if outline.opens(heading) in (Place.STEPS, Place.CHANGES)]
    sections.sort(key=lambda heading: outline.opens(heading) is not Place.STEPS)
    is_sections_of_changes = len(set(headings) & set(sections)) > 1
    # Naming only `Backend steps` would leave out `Frontend steps`.
    has_steps_in_parts = sum(heading.title.lower().endswith((" steps", " tasks")) for heading in headings) > 1
    if not is_sections_of_changes and not has_steps_in_parts:
        sections += [heading for heading in outline.headings if may_hold_steps(heading.title)]
        for section in sections:
            lines = [line for line in lines_in(outline, section, with_bullets=True) if not line.left_out]
            if lines and section is not outline.title:
                return _section(section), lines[0]
    return ("--by heading", headings[0]) if headings else None


def _section(heading: Item) -> str:
    return f"--section {shlex.quote(full_name(heading.name))}"
