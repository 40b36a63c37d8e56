"""Finding each phase of the plan as last seen in the plan as it is now."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

from progressfile.parsers.plan.model import ENDED, Status
from progressfile.parsers.plan.names import plain
from progressfile.runner.core.record import Seen

_SIMILAR = 0.6  # the share of letter pairs that two wordings of one title have in common
_MOST_COMPARISONS = 10_000  # of titles with each other; past that, ids and places decide

Key = Callable[[Seen], Hashable]
Test = Callable[[Seen, Seen], bool]


class Matching:
    """Pairs of positions in the old list and the new one, made from the strongest evidence to the weakest."""

    def __init__(self, old: Sequence[Seen], new: Sequence[Seen]) -> None:
        self.old = old
        self.new = new
        self.pairs: dict[int, int] = {}  # new position -> old position
        self.old_left = list(range(len(old)))
        self.new_left = list(range(len(new)))

    def pair_for_certain(self) -> None:
        """Pairs that even a new plan at the same path would not give by chance."""
        self._pair_same_titles(only_if=_keeps_its_claim)
        # The line that was in progress is the agent's own, even if a follow-up has taken over its title.
        self._pair_in_gaps(_is_still_in_progress)
        self._pair_same_titles()
        self._pair_by(lambda seen: plain(seen.title) or None)
        self._pair_in_gaps(_is_ticked_with_like_title)
        self._pair_where(_only_gained_words, self.old_left, self.new_left)
        self._drop_paired()
        self._pair_by(lambda seen: seen.id, only_if=_is_ticked_claim)
        self._pair_in_gaps(_is_ticked_claim)

    def pair_likely_rewordings(self) -> None:
        """Pairs that make sense only if this is still the same plan."""
        self._pair_in_gaps(_has_same_check)
        self._pair_in_gaps(_is_similar)
        self._pair_by_rare_check()
        self._pair_by(lambda seen: seen.id, only_if=_may_be_rewording)
        self._pair_by_place()

    def pair_partly_known(self) -> None:
        """For old phases of which we have only some, and of those perhaps only the id."""
        self._pair_same_titles()
        self._pair_by(lambda seen: "in progress" if seen.mark is Status.IN_PROGRESS else None)
        self._pair_by(lambda seen: seen.id, only_if=lambda old, new: not old.title or _has_same_check(old, new))
        self._pair_where(_only_gained_words, self.old_left, self.new_left)

    def _pair_same_titles(self, only_if: Test | None = None) -> None:
        # Where a title is repeated, the rest of the line has to tell the phases apart.
        self._pair_by(lambda seen: (seen.title, seen.verify, seen.mark), only_if=only_if)
        self._pair_by(lambda seen: seen.title, only_if=only_if)
        self._pair_by(lambda seen: (seen.title, seen.id), only_if=only_if)
        self._pair_by(lambda seen: (seen.title, seen.mark), evenly=False, only_if=only_if)
        self._pair_by(lambda seen: seen.title, evenly=False, only_if=only_if)

    def _pair_in_gaps(self, test: Test) -> None:
        for old_gap, new_gap in self._gaps():
            self._pair_where(test, old_gap, new_gap)
        self._drop_paired()

    def _pair_by(self, key: Key, *, evenly: bool = True, only_if: Test | None = None) -> None:
        """Pair those with the same key, in order. None is no key, nor, if `evenly`, one that a side has more often."""
        olds = _grouped(self.old, self.old_left, key)
        for value, news in _grouped(self.new, self.new_left, key).items():
            rivals = olds.get(value, [])
            if value is None or (evenly and len(rivals) != len(news)):
                continue
            for old, new in zip(rivals, news, strict=False):
                if only_if is None or only_if(self.old[old], self.new[new]):
                    self.pairs[new] = old
        self._drop_paired()

    def _pair_where(self, test: Test, olds: list[int], news: list[int]) -> None:
        """Pair each old phase with the new one that passes the test. Of several, the closest title wins."""
        if len(olds) * len(news) > _MOST_COMPARISONS:
            return
        candidates = []
        for old in olds:
            for new in news:
                if test(self.old[old], self.new[new]):
                    candidates.append((-_similarity(self.old[old], self.new[new]), old, new))
        taken = set()
        for _, old, new in sorted(candidates):
            if old not in taken and new not in self.pairs:
                self.pairs[new] = old
                taken.add(old)

    def _pair_by_rare_check(self) -> None:
        """A check that only one phase has, in the old plan as in the new, is as good as its name."""
        uses = Counter(seen.verify for seen in (*self.old, *self.new))
        self._pair_by(lambda seen: seen.verify if uses[seen.verify] == 2 else None, only_if=_has_same_check)

    def _pair_by_place(self) -> None:
        for old_gap, new_gap in self._gaps():
            # At the end of the list, a rewording looks just like deleting one phase and adding another.
            is_at_end = old_gap[-1] == len(self.old) - 1
            if is_at_end or len(old_gap) != len(new_gap):
                continue
            for old, new in zip(old_gap, new_gap, strict=True):
                if _may_be_rewording(self.old[old], self.new[new]):
                    self.pairs[new] = old
        self._drop_paired()

    def _gaps(self) -> list[tuple[list[int], list[int]]]:
        """The old and the new phases, still unpaired, that follow the same paired phase."""
        paired_old = set(self.pairs.values())
        old_gaps = defaultdict(list)
        neighbour = -1
        for old in range(len(self.old)):
            if old in paired_old:
                neighbour = old
            else:
                old_gaps[neighbour].append(old)

        new_gaps = defaultdict(list)
        neighbour = -1
        for new in range(len(self.new)):
            if new in self.pairs:
                neighbour = self.pairs[new]
            else:
                new_gaps[neighbour].append(new)
        return [(gap, new_gaps[after]) for after, gap in old_gaps.items() if after in new_gaps]

    def _drop_paired(self) -> None:
        paired_old = set(self.pairs.values())
        self.old_left = [old for old in self.old_left if old not in paired_old]
        self.new_left = [new for new in self.new_left if new not in self.pairs]


def is_reopened(old: Seen, new: Seen) -> bool:
    return old.mark in ENDED and new.mark not in ENDED


def _grouped(phases: Sequence[Seen], positions: list[int], key: Key) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for position in positions:
        groups[key(phases[position])].append(position)
    return groups


def _keeps_its_claim(old: Seen, new: Seen) -> bool:
    return not (old.mark is Status.IN_PROGRESS and new.mark is Status.PENDING)


def _is_still_in_progress(old: Seen, new: Seen) -> bool:
    return old.mark is Status.IN_PROGRESS and new.mark is Status.IN_PROGRESS


def _is_ticked_claim(old: Seen, new: Seen) -> bool:
    has_another_check = old.verify != "" and new.verify not in ("", old.verify)
    return old.mark is Status.IN_PROGRESS and new.mark is Status.DONE and not has_another_check


def _is_ticked_with_like_title(old: Seen, new: Seen) -> bool:
    return _is_ticked_claim(old, new) and _similarity(old, new) >= _SIMILAR / 2


def _only_gained_words(old: Seen, new: Seen) -> bool:
    old_words = _words(old.title)
    return bool(old_words) and old_words <= _words(new.title) and not is_reopened(old, new)


def _words(title: str) -> set[str]:
    return set(re.findall(r"\w+", title[:200].casefold()))


def _has_same_check(old: Seen, new: Seen) -> bool:
    return old.verify != "" and old.verify == new.verify and not is_reopened(old, new)


def _is_similar(old: Seen, new: Seen) -> bool:
    return _may_be_rewording(old, new) and _similarity(old, new) >= _SIMILAR


def _may_be_rewording(old: Seen, new: Seen) -> bool:
    """Another title makes it another phase if the check has gone too, or if the old one had ended."""
    lost_its_check = old.verify != "" and new.verify != old.verify
    return not lost_its_check and not is_reopened(old, new)


def _similarity(old: Seen, new: Seen) -> float:
    # Letter pairs work for languages that put no spaces between words, too.
    ours = _letter_pairs(old.title)
    theirs = _letter_pairs(new.title)
    return 2 * len(ours & theirs) / max(len(ours) + len(theirs), 1)


def _letter_pairs(title: str) -> set[str]:
    letters = plain(title[:200])
    return {letters[at : at + 2] for at in range(len(letters) - 1)}
