"""Ids that survive lines being inserted, and finding a phase by one."""

import re
import zlib
from collections import Counter

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Phase, Plan
from progressfile.parsers.plan.names import NOUNS, plain

# Without digits, a derived id cannot be taken for one of the file's own. Without vowels, it spells no word.
_LETTERS = "bcdfghjklmnpqrstvwxz"
_DERIVED_LENGTH = 6
_REMARK = re.compile(
    r"[(（][^()（）]*[)）]"  # `(2 of 5)`
    r"|(?<![0-9])[0-9]+(?:/[0-9]+| ?%)"  # `2/5`, `40%`
)
_LEADING_NOUN = re.compile(rf"^(?:{NOUNS})? *#?", re.I)
_LEADING_ZEROS = re.compile(r"(?<![0-9])0+(?=[0-9])")


def assign_ids(phases: list[Phase]) -> dict[str, Phase]:
    uses = Counter(phase.name.number for phase in phases)
    for phase in phases:
        number = phase.name.number
        if number and uses[number] == 1:
            phase.id = number
        else:
            phase.id = _derived_id(phase)
    _number_duplicates(phases)
    return {phase.id: phase for phase in phases}


def _number_duplicates(phases: list[Phase]) -> None:
    """Tell identical lines apart by their order.

    The first gets a suffix too: an agent may still hold the bare id, from when it meant another of them.
    """
    uses = Counter(phase.id for phase in phases)
    seen = Counter[str]()
    for phase in phases:
        if uses[phase.id] > 1:
            seen[phase.id] += 1
            phase.id += f"-{seen[phase.id]}"


def _derived_id(phase: Phase) -> str:
    """Letters made from the phase's title, its group and its headings."""
    # Spelled out, because `plain` would make C, C++ and C# the same.
    title = phase.title.replace("+", "plus").replace("#", "sharp")
    parts = [phase.name.number + title]
    if phase.group:
        parts.append(phase.group.title)
    else:
        parts.append("")
    # The document's title and a heading's remark are left out, because they change as the work goes on.
    for heading in phase.headings():
        if heading.heading or heading.level > 1:
            parts.append(heading.name.number + _REMARK.sub("", heading.title))
    text = "\n".join(map(plain, parts))
    checksum = zlib.crc32(text.encode())
    letters = ""
    for _ in range(_DERIVED_LENGTH):
        checksum, index = divmod(checksum, len(_LETTERS))
        letters += _LETTERS[index]
    return letters


def _spelling_key(typed: str) -> str:
    key = _LEADING_NOUN.sub("", typed.strip())
    key = _LEADING_ZEROS.sub("", key)
    return key.rstrip(".:").casefold()


def _index_spellings(plan: Plan) -> None:
    for phase in plan.by_id.values():
        keys = {
            _spelling_key(phase.id),
            _spelling_key(phase.name.number),
            _derived_id(phase),
        }
        keys.discard("")
        for key in keys:
            plan.by_spelling.setdefault(key, []).append(phase)


def lookup(plan: Plan, typed: str) -> list[Phase]:
    """The phases that `typed` may mean: `2`, `02` and `Phase 2` are all the same."""
    if typed in plan.by_id:
        return [plan.by_id[typed]]
    if not plan.by_spelling:
        _index_spellings(plan)
    return plan.by_spelling.get(_spelling_key(typed), [])


def find(plan: Plan, typed: str) -> Phase:
    found = lookup(plan, typed)
    if not found:
        raise UserError(f'no phase has the id "{typed}"; `progress show` lists the ids')
    if len(found) > 1:
        choices = ", ".join(f"{phase.id} (line {phase.line})" for phase in found[:8])
        raise UserError(f'several phases are numbered "{typed}"; use one of {choices}')
    return found[0]
