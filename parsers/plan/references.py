"""Finding the phases that a heading, a box or a reference in prose stands for."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import product

from progressfile.parsers.plan.model import Item, Phase, Plan, leaves
from progressfile.parsers.plan.names import NOUNS, number_key, plain

_REFERENCE = (
    rf"(?:(?P<noun>{NOUNS})s? *)?#?(?P<first>\w[\w.]*?(?:-[\w.]+?)??)"
    rf"(?: *(?:[-–]|to|through) *(?:(?:{NOUNS}) *)?(?P<last>[a-z]*\d[\d.]*?))?"
    r"\.?(?P<rest>[ :：].*)?"
)
_MOST_IN_A_RANGE = 500


class References:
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
        items = self._one("", reference, author) or self.numbered(reference[:200], author)
        items = items or self._by_title.get(plain(reference), [])[:1]
        return [phase for item in items for phase in self.phases_of(item)]

    def numbered(self, reference: str, author: Item | None) -> list[Item]:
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

    def _one(self, noun: str, number: str, author: Item | None) -> list[Item]:
        """The step with this number that is nearest to the item which names it."""
        for wanted in (noun, "") if noun else (None,):
            for scope in (*(author.headings() if author else ()), None):
                found = self._by_number.get((scope, number_key(number), wanted), [])
                if len(found) == 2:  # a number means a phase before it means a heading around some
                    found = [item for item in found if item in self._owners] or found
                if found:
                    return found if len(found) == 1 else []
        return []
