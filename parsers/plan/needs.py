"""Which phases each phase needs. A dependency that we cannot resolve is named."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import product

from progressfile.parsers.plan.ids import lookup
from progressfile.parsers.plan.model import Item, Phase, Plan, Problem, Weight, leaves
from progressfile.parsers.plan.names import NOUNS, number_key, plain
from progressfile.parsers.plan.vocabulary import NOTHING

# Each id in `1, 2` or `Phases 1 and 2`.
_NEEDED_ID = re.compile(rf"(?:(?:{NOUNS})s? +)?([^\s,;`*]+)", re.I)
_NOT_IDS = (*NOTHING, "and", "und", "&")
_IN_TITLE = re.compile(r"[(\[](?:depends on|blocked by):? (?P<value>[^()\[\]]{1,200})[)\]]", re.I)
_REMARK = re.compile(r"[(（][^()（）]*[)）]|[*_`]")
_BETWEEN = re.compile(r" *(?:[,;&+、，]| and | und ) *(?:and )?")
_REFERENCE = (
    rf"(?:(?P<noun>{NOUNS})s? *)?#?(?P<first>\w[\w.]*?(?:-[\w.]+?)??)"
    rf"(?: *(?:[-–]|to|through) *(?:(?:{NOUNS}) *)?(?P<last>[a-z]*\d[\d.]*?))?"
    r"\.?(?P<rest>[ :：].*)?"
)
_MOST_IN_A_RANGE = 500


def resolve_needs(plan: Plan) -> Iterator[Problem]:
    """Fill in each phase's needs, and report those that cannot be met."""
    for phase in plan.phases:
        if "needs" in phase.fields:
            yield from _from_field(plan, phase)
    declared = [(item, row, value) for item in plan.items for row, value in _declared_by(item)]
    if declared:
        yield from _from_text(plan, declared)
    yield from _circular([phase for phase in plan.phases if phase.needs])


def _from_field(plan: Plan, phase: Phase) -> Iterator[Problem]:
    """Our own `| Needs:` holds ids and nothing else."""
    for typed in _NEEDED_ID.findall(phase.fields["needs"].text):
        if typed.lower() in _NOT_IDS:
            continue
        found = lookup(plan, typed)
        if len(found) != 1:
            cause = "several phases have" if found else "no phase has"
            message = f'phase {phase.id} needs "{typed}", an id that {cause}; correct its Needs'
            yield Problem(phase.line, message, Weight.ALWAYS, phase)
            return
        phase.needs += tuple(leaves(found[0]))


def _declared_by(item: Item) -> Iterator[tuple[int, str]]:
    for field in item.field_lines.get("needs", ()):
        yield field.row, field.text
    if item.title.endswith((")", "]")) and (inline := _IN_TITLE.search(item.title)):
        yield item.row, inline["value"]


def _from_text(plan: Plan, declared: list[tuple[Item, int, str]]) -> Iterator[Problem]:
    steps = _Steps(plan)
    for item, row, value in declared:
        own = steps.phases_of(item)
        if not own or item is plan.title:
            continue
        needed = []
        unresolved = []
        for reference in filter(None, _BETWEEN.split(_REMARK.sub("", value).strip())):
            if found := steps.meant_by(reference.strip(), item):
                needed += found
            elif plain(reference.split()[0] if reference.split() else "") not in map(plain, NOTHING):
                unresolved.append(reference.strip())
        others = tuple(dict.fromkeys(phase for phase in needed if phase not in own))
        for phase in own:
            phase.needs += others
        if unresolved and not all(phase.closed for phase in own):
            message = (
                f'this needs "{", ".join(unresolved)[:100]}", which is no phase of the plan, so nothing waits for it'
            )
            yield Problem(row + 1, message, Weight.NEVER)


class _Steps:
    """Finding the phases that a heading, a box or a reference in prose stands for."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._inside: dict[Item, dict[Phase, None]] = defaultdict(dict)
        self._owners: dict[Item, Phase] = {}
        for phase in plan.by_id.values():
            for part in filter(None, (phase, phase.detail, *phase.copies, *phase.steps)):
                self._owners[part] = phase
        for phase in plan.phases:
            for heading in phase.headings():
                self._inside[heading][phase] = None
        named = [*plan.by_id.values(), *(heading for heading in self._inside if heading not in self._owners)]
        # Each number is filed for the whole plan and for each heading around it, since tasks may be numbered afresh.
        self._by_number: dict[tuple[Item | None, str, str | None], list[Item]] = defaultdict(list)
        self._by_title: dict[str, list[Item]] = defaultdict(list)
        self._alike: dict[tuple[str, str], list[Item]] = defaultdict(list)
        for item in sorted(named, key=lambda item: item.row):
            if item.name.number and item is not plan.title:
                for scope, noun in product((*item.headings(), None), (item.name.noun, None)):
                    self._by_number[scope, number_key(item.name.number), noun].append(item)
                self._by_title[plain(item.name.short)].append(item)
                self._alike[item.kind, item.name.noun].append(item)

    def phases_of(self, item: Item) -> dict[Phase, None]:
        if item not in self._owners and item in self._inside:
            return self._inside[item]
        for around in (item, *item.headings()):
            if around in self._owners:
                return dict.fromkeys(leaves(self._owners[around]))
        return {}

    def meant_by(self, reference: str, author: Item) -> list[Phase]:
        items = self._numbered(reference[:200], author) or self._by_title.get(plain(reference), [])[:1]
        return [phase for item in items for phase in self.phases_of(item)]

    def _numbered(self, reference: str, author: Item) -> list[Item]:
        match = re.fullmatch(_REFERENCE, reference, re.I)
        if not match:
            return []
        noun = (match["noun"] or "").lower()
        if match["rest"] and not noun and match["first"].isdigit():
            return []  # `3 new packages`
        first = self._one(noun, match["first"], author)
        if not match["last"]:
            return first
        if whole := self._one(noun, f"{match['first']}-{match['last']}", author):  # an id such as `01-02`
            return whole
        last = self._one(noun, match["last"], author)
        if not first or not last:
            return []
        alike = self._alike[first[0].kind, first[0].name.noun]
        start = bisect_left(alike, first[0].row, key=lambda item: item.row)
        end = bisect_right(alike, last[0].row, key=lambda item: item.row)
        return alike[start : min(end, start + _MOST_IN_A_RANGE)]

    def _one(self, noun: str, number: str, author: Item) -> list[Item]:
        """The step with this number that is nearest to the item which names it."""
        for wanted in (noun, "") if noun else (None,):
            for scope in (*author.headings(), None):
                found = self._by_number.get((scope, number_key(number), wanted), [])
                if len(found) == 2:  # a number means a phase before it means a heading around some
                    found = [item for item in found if item in self._owners] or found
                if found:
                    return found if len(found) == 1 else []
        return []


def _circular(phases: list[Phase]) -> Iterator[Problem]:
    graph = {phase: phase.needs for phase in phases}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        # In graphlib's list, each phase comes before the one that needs it.
        cycle: list[Phase] = list(reversed(error.args[1]))
        first = cycle[0]
        chain = " needs ".join(phase.id for phase in cycle[:12])
        yield Problem(first.line, f"circular Needs: {chain}; remove one of them", Weight.ALWAYS, first)
