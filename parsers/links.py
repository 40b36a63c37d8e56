"""What belongs to a phase: its copies, its detail section, its steps and its group."""

from collections import Counter, defaultdict

from progressfile.parsers.model import Item, Phase
from progressfile.parsers.names import number_key, plain
from progressfile.parsers.shapes import Outline
from progressfile.parsers.vocabulary import PHASE_NOUNS


def link(outline: Outline, chosen: list[Item]) -> list[Phase]:
    """Tie the other items to the chosen ones, and return the phases and groups that remain."""
    phases = _merge_snapshots(chosen)
    _find_mirrors(outline, phases)
    phases += _unlisted_sections(outline, phases)
    members = defaultdict(list)
    for phase in phases:
        if phase.group:
            members[phase.group].append(phase)
    for group, inner in members.items():
        group.members = tuple(inner)
    _find_steps(outline, phases)
    return phases


def _key(item: Item) -> tuple[str, str]:
    return number_key(item.name.number), plain(item.name.short)


def _merge_snapshots(chosen: list[Item]) -> list[Phase]:
    """A list or table that only repeats earlier phases is a copy of them, not more work."""
    if len({item.name.number for item in chosen}) == len(chosen):
        return list(chosen)
    places: dict[object, list[Item]] = defaultdict(list)
    for item in chosen:
        places[item.level if item.kind == "row" else item.heading].append(item)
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


def _find_mirrors(outline: Outline, phases: list[Phase]) -> None:
    taken = {*phases, *(copy for phase in phases for copy in phase.copies)}
    others = [item for item in outline.items if item.name.number and item not in taken and not item.parent]
    if not others:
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


def _unlisted_sections(outline: Outline, phases: list[Phase]) -> list[Phase]:
    """`Phase 6`, with boxes of its own but missing from the overview, is work all the same."""
    nouns = Counter(phase.name.noun for phase in phases)
    noun = nouns.most_common(1)[0][0] if nouns else ""
    claimed = {*phases, *(phase.detail for phase in phases), *(c for phase in phases for c in phase.copies)}
    holders = {heading for phase in phases if phase.heading for heading in (phase.heading, phase.heading.heading)}
    found: dict[Item, None] = {}
    for box in outline.boxes if noun else ():
        if box in claimed or box.parent or box.left_out:
            continue
        chain = list(box.headings())
        if claimed.isdisjoint(chain):
            section = next((h for h in chain if h.name.noun == noun and h is not outline.title), None)
            if section and section not in holders:
                found[section] = None
    return list(found)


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
            box.left_out = "outside the phases"
    for phase, boxes in steps.items():
        phase.steps = tuple(boxes)
