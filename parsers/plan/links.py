"""Giving every other item its place once the phases are chosen: part of a phase, a phase after all, or left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from progressfile.parsers.plan.copies import accounted_for, find_copies, merge_repeated_lists
from progressfile.parsers.plan.model import Item, Phase
from progressfile.parsers.plan.names import number_key
from progressfile.parsers.plan.outline import Outline, headings_around
from progressfile.parsers.plan.vocabulary import PHASE_NOUNS

OUTSIDE = "outside the phases"


def link(outline: Outline, chosen: list[Item]) -> list[Phase]:
    """Tie the other items to the chosen ones, and return the phases and groups that remain."""
    listed = merge_repeated_lists(chosen)
    find_copies(outline, listed, taken=[])
    unlisted = _unlisted_phases(outline, listed)
    find_copies(outline, unlisted, taken=listed)
    phases = listed + unlisted
    # A list that names its phases sets their order, and others come after it. A plain checklist goes by the file.
    if all(phase.kind == "box" and not phase.name.announced for phase in listed):
        phases.sort(key=lambda phase: phase.row)
    _set_members(phases)
    _set_steps(outline, phases)
    for phase in phases:
        for part in filter(None, (phase.detail, *phase.copies)):
            part.left_out = ""
    _leave_out_strays(outline, phases)
    return phases


def leave_out_boxes(outline: Outline, todos: list[Item]) -> list[Phase]:
    """Below todos, the text only describes them."""
    _set_steps(outline, todos)
    return todos


def _plan_nouns(phases: list[Phase], around: set[Item]) -> set[str]:
    """What the parts of this plan are called: by the phases themselves, or else by the headings around them."""
    if not phases:
        return set()
    uses = Counter(phase.name.noun for phase in phases)
    commonest, _ = uses.most_common(1)[0]
    if commonest:
        return {commonest}
    return {heading.name.noun for heading in around if heading.name.noun}


def _noun_and_number(item: Item) -> tuple[str, str]:
    return item.name.noun, number_key(item.name.number)


def _unlisted_phases(outline: Outline, listed: list[Phase]) -> list[Phase]:
    """`Phase 6`, with a state or boxes of its own but missing from the list of phases, is work all the same."""
    known = accounted_for(listed)
    candidates = [item for item in _loose_items(outline, known) if item.kind == "box" or item.name.number]
    if not listed or not candidates:
        return []
    around = headings_around(listed)
    nouns = _plan_nouns(listed, around) or set(PHASE_NOUNS)
    numbers_in_use = _numbers_in_use(listed, around, nouns)

    def may_be_phase(item: Item) -> bool:
        if item.name.noun not in nouns or item is outline.title:
            return False
        return item not in known and item not in around

    found: dict[tuple[str, str], Item] = {}
    for item in candidates:
        if item.kind == "box":
            section = _section_called(item, nouns)
            if section and may_be_phase(section):
                found.setdefault(_noun_and_number(section), section)
        elif item.marked() and may_be_phase(item):
            key = _noun_and_number(item)
            if key not in numbers_in_use:
                found.setdefault(key, item)
    return list(found.values())


def _numbers_in_use(listed: list[Phase], around: set[Item], nouns: set[str]) -> set[tuple[str, str]]:
    in_use = {_noun_and_number(item) for item in (*listed, *around)}
    if listed[0].kind == "row":
        # A table's bare `2` stands for `Phase 2`, or whatever the plan calls its parts.
        bare_numbers = [number for noun, number in in_use if not noun]
        for number in bare_numbers:
            in_use.update((noun, number) for noun in nouns)
    return in_use


def _loose_items(outline: Outline, known: set[Item]) -> Iterator[Item]:
    """The items that have no place yet: not known, not left out, and not inside a box or a known heading."""
    for item in outline.items:
        if item in known or item.left_out or item.parent:
            continue
        if known.isdisjoint(item.headings()):
            yield item


def _section_called(box: Item, nouns: set[str]) -> Item | None:
    for heading in box.headings():
        if heading.name.noun in nouns:
            return heading
    return None


def _set_members(phases: list[Phase]) -> None:
    members = defaultdict(list)
    for phase in phases:
        if phase.group:
            members[phase.group].append(phase)
    for group, its_members in members.items():
        group.members = tuple(its_members)


def _set_steps(outline: Outline, phases: list[Phase]) -> None:
    """Make every other box a step of the phase that it lies in, or leave it out."""
    owners = _owners(phases)
    steps = defaultdict(list)
    for box in outline.items:
        if box.kind != "box" or box in owners or box.left_out:
            continue
        if box.parent and box.parent.left_out:
            box.left_out = box.parent.left_out
        elif owner := _owner_of(box, owners):
            owners[box] = owner
            steps[owner].append(box)
        else:
            box.left_out = OUTSIDE
    for phase, boxes in steps.items():
        phase.steps = tuple(boxes)


def _owners(phases: list[Phase]) -> dict[Item, Phase]:
    """The phase that each phase, copy or detail section stands for."""
    owners = {phase: phase for phase in phases}
    for phase in phases:
        for copy in phase.copies:
            owners[copy] = phase
        if phase.detail:
            owners[phase.detail] = phase
    return owners


def _owner_of(box: Item, owners: dict[Item, Phase]) -> Phase | None:
    if box.parent and box.parent in owners:
        return owners[box.parent]
    for heading in box.headings():
        if heading in owners:
            return owners[heading]
    return None


def _leave_out_strays(outline: Outline, phases: list[Phase]) -> None:
    """Mark headings and rows that look like work but are no phases, so that "all done" can mention them."""
    loose = _loose_items(outline, accounted_for(phases))
    candidates = [item for item in loose if item.name.noun or item.marked()]
    if not candidates:
        return
    around = headings_around(phases)
    nouns = _plan_nouns(phases, around)
    numbers = {number_key(item.name.number) for item in (*phases, *around) if item.name.noun in nouns}
    for item in candidates:
        if item.kind == "box" or item in around or item is outline.title:
            continue
        if item.marked():
            item.left_out = OUTSIDE
        elif item.name.noun in nouns and number_key(item.name.number) not in numbers:
            item.left_out = "it has no state"
