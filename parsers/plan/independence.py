"""Which phases the plan lets start before the earlier ones have ended."""

from collections import Counter
from collections.abc import Iterator, Sequence

from progressfile.parsers.plan.model import Phase


def earlier_phases_awaited(phases: Sequence[Phase]) -> Iterator[int]:
    """For each phase, how many from the top of the plan it waits for. Its Needs come on top of that."""
    first_neighbour = 0
    for position, phase in enumerate(phases):
        if not position or not _are_parallel(phases[position - 1], phase):
            first_neighbour = position
        yield 0 if phase.has_own_needs else first_neighbour


def _are_parallel(one: Phase, other: Phase) -> bool:
    """As spec-kit marks them."""
    return "[P]" in one.title and "[P]" in other.title and one.heading is other.heading


def most_at_once(phases: Sequence[Phase], unfinished: set[Phase]) -> int:
    """The largest round, if each round did all the phases that are ready."""
    rounds: dict[Phase, int] = {}
    last_round_of_first = [0]  # by how many phases from the top
    for phase, awaited in zip(phases, earlier_phases_awaited(phases), strict=True):
        if phase in unfinished:
            needed = [rounds.get(need, 0) for need in phase.needs]
            rounds[phase] = 1 + max([last_round_of_first[awaited], *needed])
        last_round_of_first.append(max(last_round_of_first[-1], rounds.get(phase, 0)))
    return max(Counter(rounds.values()).values(), default=0)
