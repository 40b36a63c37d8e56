"""What a plan is made of, whatever its shape. Rows count from 0; lines, which users see, from 1."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from progressfile.parsers.plan.blocks import Source

Span = tuple[int, int]  # the first column, and the one after the last


class Status(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    DONE = "done"
    FAILED = "failed"
    SKIPPED = "skipped"  # the owner has taken it out of the work


WORK_STATES = (Status.PENDING, Status.IN_PROGRESS, Status.DONE, Status.FAILED)
CLOSED = (Status.DONE, Status.SKIPPED)  # nothing has to wait for it
ENDED = (*CLOSED, Status.FAILED)


class Marker(NamedTuple):
    """Columns of one row that hold a state. `status` is None for a value that we don't know.

    box:    the mark in `[x]`
    inline: the value of `| Status: done` on a box's row
    field:  the value of `**Status:** done` on a line below a heading
    cell:   the status cell of a table row
    tag:    `(done)` or `✅` at the edge of a heading or a line
    todo:   the value of `status: completed` in the front matter
    """

    kind: Literal["box", "inline", "field", "cell", "tag", "todo"]
    row: int
    span: Span
    status: Status | None
    word: Span | None = None
    emoji: Span | None = None
    width: int = 0  # of a padded table column


class Name(NamedTuple):
    """`Phase 3: Roof`, taken apart."""

    noun: str  # `phase`
    number: str  # `3`
    title: str  # `Roof`
    short: str  # the title without a description that follows it
    label: str = ""  # all that stands before the title, as written
    announced: bool = False  # `Phase 3: …` names itself; `Phase 3 tests pass` does not


class Field(NamedTuple):
    """A `| Name: value` part of a box's or a line's text, which may be wrapped."""

    row: int  # on which its value starts
    start: tuple[int, int]  # the row and column after the text that comes before it
    value: Span  # as far as it lies on its row
    text: str  # the whole value
    end: tuple[int, int]  # the row and column after that


@dataclass(slots=True, eq=False)
class Item:
    """A box, a heading, a table row, a line of a list or a todo: anything that may turn out to be a phase."""

    kind: Literal["box", "heading", "row", "line", "todo"]
    row: int
    end: int  # the row after the last one that belongs to it
    name: Name
    markers: list[Marker]
    heading: Item | None  # the innermost one around it
    level: int = 0  # of a heading
    header_row: int = 0  # of a table row
    columns: str = ""  # of a table row: the names in its header
    parent: Item | None = None  # the box around a box
    fields: dict[str, Field] = field(default_factory=dict)
    field_lines: Mapping[str, tuple[Field, ...]] = field(default_factory=dict)  # fields on rows of their own
    left_out: str = ""  # why this is not work
    # The rest is filled in once the item is known to be a phase or a group of phases.
    id: str = ""
    status: Status = Status.PENDING
    notes: str = ""
    verify: str = ""
    model: str = ""
    needs: tuple[Item, ...] = ()
    has_own_needs: bool = False  # it names all that it needs, which may be nothing
    steps: tuple[Item, ...] = ()  # the boxes below it that are not phases themselves
    copies: tuple[Item, ...] = ()  # other items that give the state of the same phase
    detail: Item | None = None  # a section elsewhere that describes this phase
    group: Item | None = None  # `2` for `2.1`
    members: tuple[Item, ...] = ()  # `2.1` and `2.2` for `2`

    @property
    def line(self) -> int:
        return self.row + 1

    @property
    def title(self) -> str:
        return self.name.title

    @property
    def done(self) -> bool:
        return self.status is Status.DONE

    @property
    def closed(self) -> bool:
        return self.status in CLOSED

    def headings(self) -> Iterator[Item]:
        """The headings around this item, innermost first."""
        heading = self.heading
        while heading:
            yield heading
            heading = heading.heading

    def marked(self) -> Status | None:
        """What the markers say. One that says done is enough, since an edit by hand often changes only one."""
        found = None
        for marker in self.markers:
            if marker.status is Status.SKIPPED:  # people tick what they skip
                return Status.SKIPPED
            if marker.status is Status.DONE or (marker.status and found in (None, Status.PENDING)):
                found = marker.status
        return found


Phase = Item


def leaves(phase: Phase) -> list[Phase]:
    """The innermost members of a group, or the phase itself if it has none."""
    if not phase.members:
        return [phase]
    return [leaf for member in phase.members for leaf in leaves(member)]


class Weight(Enum):
    """When a problem stops the work."""

    ALWAYS = auto()
    UNKNOWN = auto()  # when the next phase is at or after it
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
    section: str | None  # the value of --section
    by: str | None  # the value of --by
    shape: str
    items: list[Item]
    phases: list[Phase]
    groups: list[Phase]
    title: Item | None
    problems: list[Problem] = field(default_factory=list)
    in_code: list[Item] = field(default_factory=list)  # open boxes that markdown reads as code
    by_id: dict[str, Phase] = field(default_factory=dict)  # phases and groups
    by_spelling: dict[str, list[Phase]] = field(default_factory=dict)  # filled when it is first needed

    def left_out(self) -> list[Item]:
        """The open items that are not work."""
        left_out = [item for item in self.items if item.left_out]
        still_open = [item for item in left_out if item.marked() not in CLOSED]
        return still_open + self.in_code
