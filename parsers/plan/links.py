"""What belongs to a phase: its copies, its detail section, its steps and its group."""

from collections import Counter, defaultdict

from progressfile.parsers.plan.model import Item, Phase
from progressfile.parsers.plan.names import number_key, plain
from progressfile.parsers.plan.outline import Outline
from progressfile.parsers.plan.vocabulary import PHASE_NOUNS

OUTSIDE = "outside the phases"


def link(outline: Outline, chosen: list[Item]) -> list[Phase]:
    """Tie the other items to the chosen ones, and return the phases and groups that remain."""
    phases = _merge_snapshots(chosen)
    _find_mirrors(outline, phases, taken=[])
    unlisted = _unlisted(outline, phases)
    _find_mirrors(outline, unlisted, taken=phases)
    in_order = all(phase.kind == "box" and not phase.name.announced for phase in phases)
    phases = sorted(phases + unlisted, key=lambda phase: phase.row) if in_order else phases + unlisted
    members = defaultdict(list)
    for phase in phases:
        if phase.group:
            members[phase.group].append(phase)
    for group, inner in members.items():
        group.members = tuple(inner)
    _find_steps(outline, phases)
    _mark_strays(outline, phases)
    return phases


def _key(item: Item) -> tuple[str, str]:
    return number_key(item.name.number), plain(item.name.short)


def _merge_snapshots(chosen: list[Item]) -> list[Phase]:
    """A list or table that only repeats earlier phases is a copy of them, not more work."""
    if len({item.name.number for item in chosen}) == len(chosen):
        return list(chosen)
    places: dict[object, list[Item]] = defaultdict(list)
    for item in chosen:
        places[item.header_row if item.kind == "row" else item.heading].append(item)
    known: dict[tuple[str, str], Phase] = {}
    copies = set()
    for items in places.values():
        named = [item for item in items if item.name.noun in PHASE_NOUNS and item.name.number]
        numbered_place = items[0].heading is not None and bool(items[0].heading.name.number)
        if len(named) == len(items) and not numbered_place and all(_key(item) in known for item in items):
            for item in items:
                known[_key(item)].copies += (item,)
            copies.update(items)
        else:
            known = {_key(item): item for item in named} | known
    return [item for item in chosen if item not in copies and item.group not in copies]


def _accounted_for(phases: list[Phase]) -> set[Item | None]:
    return {*phases, *(phase.detail for phase in phases), *(copy for phase in phases for copy in phase.copies)}


def _holders(phases: list[Phase]) -> set[Item]:
    """The headings that have phases below them."""
    inner = {phase.heading for phase in phases if phase.heading}
    return inner.union(*(heading.headings() for heading in inner))


def _find_mirrors(outline: Outline, phases: list[Phase], taken: list[Phase]) -> None:
    known = _accounted_for(phases + taken) if phases else set()
    others = [item for item in outline.items if item.name.number and item not in known and not item.parent]
    if not phases or not others:
        return
    by_number = defaultdict(list)
    for phase in phases:
        if phase.name.number:
            by_number[number_key(phase.name.number)].append(phase)
    # Where a series of headings has just the numbers of the phases, it describes them, whatever the titles.
    series = defaultdict(list)
    for item in others:
        if item.kind == "heading" and item.name.noun in PHASE_NOUNS:
            series[item.name.noun].append(number_key(item.name.number))
    parallel = {noun for noun, numbers in series.items() if len(numbers) > 2 and numbers == list(by_number)}
    for item in others:
        rivals = by_number.get(number_key(item.name.number), [])
        if len(rivals) != 1:
            rivals = [phase for phase in rivals[:50] if _key(phase) == _key(item)]
        if len(rivals) != 1 or not _may_mirror(item, phase := rivals[0]):
            continue
        ours, theirs = plain(phase.name.short), plain(item.name.short)
        if item.markers and (ours == theirs or plain(phase.title) == plain(item.title)):
            phase.copies += (item,)
        alike = ours == theirs or (bool(item.name.noun) and (ours in theirs or theirs in ours))
        alike |= item.name.noun in parallel
        if item.kind == "heading" and phase.kind != "heading" and alike and not phase.detail:
            phase.detail = item


def _may_mirror(item: Item, phase: Phase) -> bool:
    nouns = {item.name.noun, phase.name.noun} - {""}
    around = item.kind == "heading" and item.row < phase.row < item.end
    return len(nouns) < 2 and not around


def _series_nouns(phases: list[Phase], holders: set[Item]) -> set[str]:
    """What the parts of this plan are called: by the phases themselves, or else by their headings."""
    own = Counter(phase.name.noun for phase in phases).most_common(1)
    return {own[0][0]} if own and own[0][0] else {heading.name.noun for heading in holders} - {""}


def _unlisted(outline: Outline, phases: list[Phase]) -> list[Phase]:
    """`Phase 6`, with a state or boxes of its own but missing from the list of phases, is work all the same."""
    known, holders = _accounted_for(phases), _holders(phases)
    nouns = _series_nouns(phases, holders) or set(PHASE_NOUNS if phases else ())

    def is_free(item: Item) -> bool:
        named = item.name.noun in nouns and item is not outline.title
        return named and item not in known and item not in holders and known.isdisjoint(item.headings())

    numbers = {(item.name.noun, number_key(item.name.number)) for item in (*phases, *holders)}
    numbers |= {(noun, number) for own, number in numbers if not own for noun in nouns if phases[0].kind == "row"}
    found: dict[object, Item] = {}
    for item in outline.items:
        if item.kind != "box" and item.name.number and not item.left_out and item.marked() and is_free(item):
            key = item.name.noun, number_key(item.name.number)
            if key not in numbers:
                found.setdefault(key, item)
        elif item.kind == "box" and item not in known and not item.parent and not item.left_out:
            section = next((heading for heading in item.headings() if heading.name.noun in nouns), None)
            if section and known.isdisjoint(item.headings()) and is_free(section):
                found.setdefault((section.name.noun, number_key(section.name.number)), section)
    return list(found.values())


def _mark_strays(outline: Outline, phases: list[Phase]) -> None:
    """Headings and rows that look like open work but are none of ours, so that "all done" can mention them."""
    known, holders = _accounted_for(phases), _holders(phases)
    nouns = _series_nouns(phases, holders)
    numbers = {number_key(item.name.number) for item in (*phases, *holders) if item.name.noun in nouns}
    for item in outline.items:
        if item.kind == "box" or item in known or item in holders or item is outline.title or item.left_out:
            continue
        stateless = item.name.noun in nouns and number_key(item.name.number) not in numbers
        if (item.marked() or stateless) and known.isdisjoint(item.headings()):
            item.left_out = OUTSIDE if item.marked() else "it has no state"


def _find_steps(outline: Outline, phases: list[Phase]) -> None:
    owners: dict[Item | None, Phase] = {phase.detail: phase for phase in phases if phase.detail}
    owners |= {copy: phase for phase in phases for copy in phase.copies}
    owners |= {phase: phase for phase in phases}
    steps = defaultdict(list)
    for box in outline.items:
        if box.kind != "box" or box in owners:
            continue
        owner = owners.get(box.parent) or next((owners[h] for h in box.headings() if h in owners), None)
        if box.left_out or (box.parent and box.parent.left_out):
            box.left_out = box.left_out or (box.parent.left_out if box.parent else "")
        elif owner:
            owners[box] = owner
            steps[owner].append(box)
        else:
            box.left_out = OUTSIDE
    for phase, boxes in steps.items():
        phase.steps = tuple(boxes)
