"""Other places that speak of the same phase: a copy gives its state again, a detail section describes it."""

from collections import defaultdict
from itertools import pairwise

from progressfile.parsers.plan.model import Item, Phase
from progressfile.parsers.plan.names import number_key, plain
from progressfile.parsers.plan.outline import Outline
from progressfile.parsers.plan.series import grouped
from progressfile.parsers.plan.vocabulary import PHASE_NOUNS

_MAX_SAME_NUMBER = 50  # the bound keeps a plan with thousands of `Step 1` cheap


def accounted_for(phases: list[Phase]) -> set[Item]:
    """These phases, their copies and their detail sections."""
    items = set(phases)
    for phase in phases:
        if phase.copies:
            items.update(phase.copies)
        if phase.detail:
            items.add(phase.detail)
    return items


def _identity(item: Item) -> tuple[str, str]:
    return number_key(item.name.number), plain(item.name.short)


def merge_repeated_lists(chosen: list[Item]) -> list[Phase]:
    """A list or table that only repeats earlier phases is a copy of them, not more work."""
    numbers = {item.name.number for item in chosen}
    if len(numbers) == len(chosen):
        return list(chosen)
    originals: dict[tuple[str, str], Phase] = {}
    copies = set()
    for first, second in pairwise(chosen):  # a row that is there twice; any members are the second's
        if first.name.number and first.row + 1 == second.row and _identity(first) == _identity(second):
            second.copies += (first, *first.copies)
            copies.add(first)
    for items in grouped(chosen, _list_of):
        if _only_repeats(items, originals):
            for item in items:
                originals[_identity(item)].copies += (item,)
            copies.update(items)
        else:
            named = {_identity(item): item for item in items if _is_named_phase(item)}
            originals = named | originals  # the earlier list wins
    return [item for item in chosen if item not in copies and item.group not in copies]


def _list_of(item: Item) -> object:
    """What the items of one list or table have in common."""
    if item.kind == "row":
        return item.header_row
    return item.heading


def _is_named_phase(item: Item) -> bool:
    return item.name.noun in PHASE_NOUNS and bool(item.name.number)


def _only_repeats(items: list[Item], originals: dict[tuple[str, str], Phase]) -> bool:
    heading = items[0].heading
    if heading and heading.name.number:
        return False  # every numbered section may have its own `Phase 1: Design`
    return all(_is_named_phase(item) and _identity(item) in originals for item in items)


def find_copies(outline: Outline, phases: list[Phase], taken: list[Phase]) -> None:
    """Give these phases their copies and detail sections, but none that belongs to a phase in `taken`."""
    if not phases:
        return
    known = accounted_for(phases + taken)
    others = [item for item in outline.items if item not in known and item.name.number and not item.parent]
    if not others:
        return
    by_number = defaultdict(list)
    for phase in phases:
        if phase.name.number:
            by_number[number_key(phase.name.number)].append(phase)
    parallel_nouns = _parallel_nouns(others, list(by_number))
    for item in others:
        same_number = by_number.get(number_key(item.name.number), [])
        original = _original(item, same_number)
        if not original:
            continue
        if item.markers and _same_title(item, original):
            original.copies += (item,)
        may_be_detail = item.kind == "heading" and original.kind != "heading"
        if not may_be_detail or original.detail:
            continue
        is_namesake = original.kind == "box" and item.name.noun == original.name.noun and item.name.announced
        if (
            item.name.noun in parallel_nouns
            or (is_namesake and not original.name.announced)
            or _similar_title(item, original)
        ):
            original.detail = item


def _parallel_nouns(items: list[Item], phase_numbers: list[str]) -> set[str]:
    """The nouns of headings that have just the numbers of the phases. These describe them, whatever the titles."""
    if len(phase_numbers) < 3:
        return set()
    numbers_by_noun = defaultdict(list)
    for item in items:
        if item.kind == "heading" and item.name.noun in PHASE_NOUNS:
            numbers_by_noun[item.name.noun].append(number_key(item.name.number))
    return {noun for noun, numbers in numbers_by_noun.items() if numbers == phase_numbers}


def _original(item: Item, candidates: list[Phase]) -> Phase | None:
    """Which of the phases with its number the item may speak of."""
    if len(candidates) > 1:
        identity = _identity(item)
        candidates = [phase for phase in candidates[:_MAX_SAME_NUMBER] if _identity(phase) == identity]
    if len(candidates) != 1:
        return None
    phase = candidates[0]
    if item.name.noun and phase.name.noun and item.name.noun != phase.name.noun:
        return None  # `Task 2` is not `Phase 2`
    if item.kind == "heading" and item.row < phase.row < item.end:
        return None  # it is the heading around the phase
    return phase


def _same_title(item: Item, phase: Phase) -> bool:
    if plain(item.name.short) == plain(phase.name.short):
        return True
    return plain(item.title) == plain(phase.title)


def _similar_title(heading: Item, phase: Phase) -> bool:
    heading_title = plain(heading.name.short)
    phase_title = plain(phase.name.short)
    if not heading.name.noun:
        return heading_title == phase_title  # a bare number is too weak a hint for less
    return heading_title in phase_title or phase_title in heading_title
