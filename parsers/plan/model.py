"""What a plan is made of, whatever its shape. Rows count from 0; lines, which users see, from 1."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterator

    from progressfile.parsers.plan.blocks import Source

Span = tuple[int, int]


class Status(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    DONE = "done"
    FAILED = "failed"


class Marker(NamedTuple):
    """Columns of one row that hold a state. `status` is None for a value that we don't know."""

    kind: Literal["box", "inline", "field", "cell", "tag"]
    row: int
    span: Span
    status: Status | None
    word: Span | None = None
    emoji: Span | None = None
    width: int = 0  # of a padded table column


class Name(NamedTuple):
    """`Phase 3: Roof`, taken apart."""

    noun: str
    number: str
    title: str
    short: str  # the title without a description that follows it
    label: str = ""  # all that stands before the title, as written
    announced: bool = False  # `Phase 3: …` names itself; `Phase 3 tests pass` does not


class Field(NamedTuple):
    """A `| Name: value` part of a box's row."""

    start: int
    value: Span


@dataclass(slots=True, eq=False)
class Item:
    """A box, a heading or a table row: anything that may turn out to be a phase."""

    kind: Literal["box", "heading", "row"]
    row: int
    end: int
    name: Name
    markers: list[Marker]
    heading: Item | None
    level: int = 0  # of a heading; for a table row, the row of its header
    columns: str = ""  # of a table row: the names in its header
    parent: Item | None = None  # the box around a box
    fields: dict[str, Field] = field(default_factory=dict)
    left_out: str = ""  # why this is not work
    # The rest is filled in once the item is known to be a phase or a group of phases.
    id: str = ""
    status: Status = Status.PENDING
    notes: str = ""
    verify: str = ""
    needs: tuple[Item, ...] = ()
    steps: tuple[Item, ...] = ()
    copies: tuple[Item, ...] = ()
    detail: Item | None = None  # a section elsewhere that describes this phase
    group: Item | None = None
    members: tuple[Item, ...] = ()

    @property
    def line(self) -> int:
        return self.row + 1

    @property
    def title(self) -> str:
        return self.name.title

    @property
    def done(self) -> bool:
        return self.status is Status.DONE

    def headings(self) -> Iterator[Item]:
        """The headings around this item, innermost first."""
        heading = self.heading
        while heading:
            yield heading
            heading = heading.heading

    def marked(self) -> Status | None:
        """What the markers say. One that says done decides: people tick a box, agents change a word."""
        found = None
        for marker in self.markers:
            if marker.status is Status.DONE:
                return Status.DONE
            if marker.status and found in (None, Status.PENDING):
                found = marker.status
        return found


Phase = Item


class Weight(Enum):
    """When a problem stops the work."""

    ALWAYS = auto()
    UNKNOWN = auto()  # when the pick is at or after it
    DOUBT = auto()  # the same, except that a later phase already under way may go on
    NEVER = auto()


class Problem(NamedTuple):
    line: int
    message: str
    weight: Weight
    phase: Phase | None = None


@dataclass(slots=True)
class Plan:
    source: Source
    section: str | None
    by: str | None
    shape: str
    items: list[Item]
    phases: list[Phase]
    groups: list[Phase]
    title: Item | None
    problems: list[Problem] = field(default_factory=list)
    in_code: list[Item] = field(default_factory=list)  # open boxes that we only ever mention
    by_id: dict[str, Phase] = field(default_factory=dict)
    by_spelling: dict[str, list[Phase]] = field(default_factory=dict)  # filled when it is first needed

    def counts(self) -> dict[str, int]:
        counts = dict.fromkeys(Status, 0)
        for phase in self.phases:
            counts[phase.status] += 1
        return {status.value: count for status, count in counts.items()}

    def left_out(self) -> list[Item]:
        """The open items that are not work."""
        return [i for i in self.items if i.left_out and i.marked() is not Status.DONE] + self.in_code

    def obstacle(self, pick: Phase | None) -> Problem | None:
        """The first problem that makes this pick a guess; None stands for "nothing is left"."""
        for problem in self.problems:
            if problem.weight is Weight.NEVER:
                continue
            if problem.weight is Weight.ALWAYS or pick is None or problem.phase is pick:
                return problem
            earlier = (problem.phase.line if problem.phase else problem.line) < pick.line
            if earlier and (problem.weight is Weight.UNKNOWN or pick.status is Status.PENDING):
                return problem
        return None
