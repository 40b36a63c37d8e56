"""Signs that a step is done, although nobody has marked it."""

import re
from collections.abc import Iterator

from progressfile.parsers.plan.headings import name_and_tag
from progressfile.parsers.plan.model import Item, Marker, Phase, Plan, Problem, Status, Weight, leaves
from progressfile.parsers.plan.names import NOUNS
from progressfile.parsers.plan.read_status import read_value

# `**Done 2026-01-02**` or `**Completed:** 2026-01-02`
_DATED = re.compile(r"\*\*(?P<word>[^\W\d]+)[:* (]+[0-9]{4}-[0-9]{2}-[0-9]{2}")
# `All six tasks are complete.` As a bullet, that would be a criterion.
_ALL_DONE = re.compile(
    rf"\**all (?:\w+ ){{0,3}}(?:{NOUNS})s (?:are |have been )?(?:completed?|done|implemented)\b", re.I
)
_PAST_WORD = re.compile(r"\b(?:completed|done|implemented|shipped|merged)\b", re.I)
_NOT_YET = re.compile(r"\b(?:not|no|nothing|none|be)\b", re.I)


def done_by(phase: Phase) -> Item | None:
    """For a step with nothing to mark it, the heading around it that says done. That may be the plan's title."""
    if phase.markers or phase.steps or phase.members:
        return None
    return next((heading for heading in phase.headings() if heading.marked() is Status.DONE), None)


def done_without_marks(plan: Plan) -> Iterator[Problem]:
    title = plan.title
    if title and title.marked() is Status.DONE and any(done_by(phase) is title for phase in plan.phases):
        message = "this says that the whole plan is done, and so are its unmarked steps; take it away to run them"
        yield Problem(title.markers[-1].row + 1, message, Weight.NEVER)

    steps = [step for step in plan.by_id.values() if step.kind == "line" or (step.kind == "heading" and step.name.noun)]
    unmarked = [step for step in steps if not step.markers and not step.steps and not step.closed]
    if not unmarked:
        return
    rows = {**dict(_named_as_done(plan, steps, unmarked)), **dict(_dated_as_done(plan, unmarked))}
    if len(unmarked) == len(steps):
        for row in _sentences_of_success(plan):
            rows.setdefault(unmarked[0], row)
    for step, row in rows.items():
        message = (
            f"phase {step.id} is not marked, but line {row + 1} says that it is done; "
            f"run `progress done {step.id}`, or `progress retry {step.id}` to do it"
        )
        yield Problem(step.line, message, Weight.DOUBT, leaves(step)[0])


def _named_as_done(plan: Plan, steps: list[Phase], unmarked: list[Phase]) -> Iterator[tuple[Phase, int]]:
    """`**Phase 1 complete**` outside the steps. Inside one, that is more often what it waits for."""
    by_name = {(step.name.noun, step.name.number): step for step in unmarked}
    by_number = {step.name.number: step for step in unmarked if not step.name.noun}  # `1.` is called `Stage 1`
    is_untouched = len(unmarked) == len(steps)
    outermost = sorted((step.row, step.end) for step in steps if not step.group)
    starts = [0, *(end for _, end in outermost)]
    ends = [*(row for row, _ in outermost), len(plan.source.rows)]
    for row in (row for start, end in zip(starts, ends, strict=True) for row in range(start, end)):
        if is_untouched and _ALL_DONE.match(plan.source.rows[row]):
            yield unmarked[0], row
        text = plan.source.rows[row].lstrip("#-+ ")
        name, tag = name_and_tag(text, row, 0, len(text))
        step = by_name.get((name.noun, name.number), by_number.get(name.number)) if name.noun else None
        if step and (tag.status is Status.DONE if tag else _means_done(name.title.removeprefix("is "))):
            yield step, row


def _dated_as_done(plan: Plan, unmarked: list[Phase]) -> Iterator[tuple[Phase, int]]:
    for step in (step for step in unmarked if not step.members):
        for row in range(step.row + 1, step.end):
            dated = _DATED.search(plan.source.rows[row])
            if dated and _means_done(dated["word"]) and plan.source.is_text(row):
                yield step, row


def _sentences_of_success(plan: Plan) -> Iterator[int]:
    """`Status: the pump was implemented on Monday`, under the plan's title."""
    for marker in plan.title.markers if plan.title else ():
        sentence = plan.source.rows[marker.row][slice(*marker.span)]
        if not marker.status and _PAST_WORD.search(sentence) and not _NOT_YET.search(sentence):
            yield marker.row


def _means_done(words: str) -> bool:
    return read_value(words, Marker("tag", 0, (0, len(words)), None)).status is Status.DONE
