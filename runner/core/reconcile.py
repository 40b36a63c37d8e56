"""Comparing the plan as last seen with the plan now: which phase is which, and what has happened to each."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from progressfile.parsers.plan.model import CLOSED, Phase, Plan, Status
from progressfile.runner.core.matching import Matching, is_reopened
from progressfile.runner.core.record import Seen


class Happened(StrEnum):
    ADDED = "added"
    REWORDED = "reworded"
    MOVED = "moved"  # or renumbered
    MARKED = "marked"  # ticked, reopened, or given any other mark
    DELETED = "deleted"


class Edit(NamedTuple):
    what: Happened
    identity: str
    before: Seen | None
    now: Seen | None


class Comparison(NamedTuple):
    seen: dict[str, Seen]  # the plan now, by identity and in its order
    edits: list[Edit]
    is_new_plan: bool = False


def look_at(plan: Plan) -> list[Seen]:
    """The phases and groups, in the order of `plan.by_id`."""
    groups = {group for group in plan.groups if not group.steps}
    doubted = {problem.phase for problem in plan.problems}
    seen = []
    for phase in plan.by_id.values():
        mark = _doubtful_mark(phase) if phase in doubted else phase.status
        seen.append(Seen(phase.id, phase.title, phase.verify, mark, phase in groups))
    return seen


def _doubtful_mark(phase: Phase) -> Status | None:
    has_unknown_word = any(marker.status is None for marker in phase.markers)
    return None if has_unknown_word and not phase.closed else phase.status


def reconcile(
    before: Mapping[str, Seen], now: Sequence[Seen], absent: Mapping[str, Seen], fresh: Iterator[str]
) -> Comparison:
    """Give each phase of `now` its identity, and say what has happened since `before`.

    `absent` are the other phases that we know: deleted ones, and those of other readings.
    `fresh` yields identities that are not in use.
    """
    if (edits := _changed_marks(before, now)) is not None:
        return Comparison(dict(zip(before, now, strict=True)), edits)

    identities = list(before)
    matching = Matching(list(before.values()), now)
    returned = _returned(matching, absent)
    matching.pair_for_certain()
    is_new_plan = _is_new_plan(matching, len(returned))
    if not is_new_plan:
        matching.pair_likely_rewordings()

    seen = {}
    edits = []
    previous = -1  # the old position of the last phase that we have found again
    for position, phase in enumerate(now):
        if position in returned:
            identity = returned[position]
            edits.append(Edit(Happened.ADDED, identity, absent[identity], phase))
            edits += _differences(identity, absent[identity], phase, moved=False)
        elif position in matching.pairs:
            old = matching.pairs[position]
            identity = identities[old]
            edits += _differences(identity, before[identity], phase, moved=old < previous)
            previous = old
        else:
            identity = next(fresh)
            edits.append(Edit(Happened.ADDED, identity, None, phase))
        seen[identity] = phase
    for identity, phase in before.items():
        if identity not in seen:
            edits.append(Edit(Happened.DELETED, identity, phase, None))
    return Comparison(seen, edits, is_new_plan)


def _changed_marks(before: Mapping[str, Seen], now: Sequence[Seen]) -> list[Edit] | None:
    """The edits if every phase has kept its place, id and title, which is so on nearly every call."""
    if len(before) != len(now):
        return None
    edits: list[Edit] = []
    for (identity, old), new in zip(before.items(), now, strict=True):
        if old == new:
            continue
        if (old.id, old.title) != (new.id, new.title):
            return None
        edits += _differences(identity, old, new, moved=False)
    return edits


def _returned(matching: Matching, absent: Mapping[str, Seen]) -> dict[int, str]:
    """Take the phases that we know from elsewhere out of the matching. Returns their identities by position."""
    known = {(seen.id, seen.title): identity for identity, seen in absent.items()}
    titles_before = {seen.title for seen in matching.old} if known else set()
    returned = {}
    for position, phase in enumerate(matching.new):
        identity = known.get((phase.id, phase.title))
        if identity and phase.title not in titles_before:
            returned[position] = identity
    matching.new_left = [position for position in matching.new_left if position not in returned]
    return returned


def _is_new_plan(matching: Matching, returned: int) -> bool:
    """Whether phases have gone and others have come, and fewer than half are there as they were.

    A title such as "Write tests" is in many plans, so one that was done and is open again proves nothing.
    """
    replaced = [matching.old[position].title for position in matching.old_left]
    only_placeholders = all(title.startswith("<") and title.endswith(">") for title in replaced)
    if only_placeholders or not matching.new_left:
        return False
    kept = [
        matching.old[old]
        for new, old in matching.pairs.items()
        if not is_reopened(matching.old[old], matching.new[new])
    ]
    # Clearing away what is done and adding more is how a plan lives on.
    if 2 * _count_open(kept) > _count_open(matching.old):
        return False
    return 2 * (len(kept) + returned) < min(len(matching.old), len(matching.new))


def _count_open(phases: Sequence[Seen]) -> int:
    return sum(seen.mark not in CLOSED for seen in phases)


def _differences(identity: str, old: Seen, new: Seen, *, moved: bool) -> Iterator[Edit]:
    if old.title != new.title:
        yield Edit(Happened.REWORDED, identity, old, new)
    elif moved or old.id != new.id:
        yield Edit(Happened.MOVED, identity, old, new)
    if old.mark != new.mark:
        yield Edit(Happened.MARKED, identity, old, new)
