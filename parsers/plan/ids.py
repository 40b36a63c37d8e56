"""Ids that survive lines being inserted, and finding a phase by one."""

import re
import zlib
from collections import Counter

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Phase, Plan
from progressfile.parsers.plan.names import NOUNS, plain

_LETTERS = "bcdfghjklmnpqrstvwxz"  # no digit to pass for the file's own id, and no vowel to spell a word
_REMARK = re.compile(r"[(（][^()（）]*[)）]|(?<![0-9])[0-9]+(?:/[0-9]+| ?%)")
_NOUN = re.compile(rf"^(?:{NOUNS})? *#?", re.I)
_ZEROS = re.compile(r"(?<![0-9])0+(?=[0-9])")


def assign_ids(phases: list[Phase]) -> dict[str, Phase]:
    uses = Counter(phase.name.number for phase in phases)
    for phase in phases:
        phase.id = phase.name.number if uses[phase.name.number] == 1 and phase.name.number else _derived(phase)
    # Only their order tells identical lines apart. None keeps the bare id, which may be out for another of them.
    uses, seen = Counter(phase.id for phase in phases), Counter[str]()
    for phase in phases:
        if uses[phase.id] > 1:
            seen[phase.id] += 1
            phase.id += f"-{seen[phase.id]}"
    return {phase.id: phase for phase in phases}


def _derived(phase: Phase) -> str:
    # Not the document's title, nor a heading's remark: "(2 of 5)" changes as the work goes on.
    around = [h.name.number + _REMARK.sub("", h.title) for h in phase.headings() if h.heading or h.level > 1]
    own = phase.name.number + phase.title.replace("+", "plus").replace("#", "sharp")
    text = "\n".join([own, phase.group.title if phase.group else "", *around])
    code = zlib.crc32("\n".join(map(plain, text.split("\n"))).encode())
    return "".join(_LETTERS[code // len(_LETTERS) ** place % len(_LETTERS)] for place in range(6))


def _loose(typed: str) -> str:
    return _ZEROS.sub("", _NOUN.sub("", typed.strip())).rstrip(".:").casefold()


def lookup(plan: Plan, typed: str) -> list[Phase]:
    """The phases that `typed` may mean: `2`, `02` and `Phase 2` are all the same."""
    if typed in plan.by_id:
        return [plan.by_id[typed]]
    if not plan.by_spelling:
        for phase in plan.by_id.values():
            for key in {_loose(phase.id), _loose(phase.name.number), _derived(phase)} - {""}:
                plan.by_spelling.setdefault(key, []).append(phase)
    return plan.by_spelling.get(_loose(typed), [])


def find(plan: Plan, typed: str) -> Phase:
    found = lookup(plan, typed)
    if len(found) == 1:
        return found[0]
    if found:
        choices = ", ".join(f"{phase.id} (line {phase.line})" for phase in found[:8])
        raise UserError(f'several phases are numbered "{typed}"; use one of {choices}')
    raise UserError(f'no phase has the id "{typed}"; `progress show` lists the ids')
