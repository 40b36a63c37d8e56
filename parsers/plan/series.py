"""A plan's outline in its headings: the series of steps, such as every `## Phase N`, whatever their states."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from progressfile.parsers.plan.model import Item
from progressfile.parsers.plan.names import number_key
from progressfile.parsers.plan.outline import Outline, why_not_work
from progressfile.parsers.plan.places import Place, is_background
from progressfile.parsers.plan.vocabulary import LAST_WORDS, PHASE_NOUNS, STEP_NOUNS, TASK_NOUNS, TIME_NOUNS


def grouped(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def all_series(outline: Outline) -> list[list[Item]]:
    """The numbered headings, by noun and level."""
    return grouped(outline.numbered_headings, lambda heading: (heading.name.noun, heading.level))


def step_headings(outline: Outline) -> list[Item]:
    """The headings that are the plan's steps, with the steps inside them. In the file's order."""
    named = _named_steps(outline)
    numbered = _numbered_steps(outline)
    only_explains = not any(map(outline.has_state, named)) and _all_inside(named, set(numbered))
    steps = numbered if only_explains else named
    if not steps:
        return [heading for heading in outline.headings if any(marker.kind == "box" for marker in heading.markers)]
    found = {*steps, *_parts_of(outline, steps), *_named_siblings(outline, steps), *_marked_siblings(outline, steps)}
    return sorted(found, key=lambda step: step.row)


def _all_inside(headings: list[Item], outer: set[Item]) -> bool:
    return all(not outer.isdisjoint(heading.headings()) for heading in headings)


def _named_steps(outline: Outline) -> list[Item]:
    """The outermost of such as `Phase 2` and `Task 3`: all that have a state, or else the likeliest series."""
    named = set(_without_mentions(outline))
    outermost = [heading for heading in outline.headings if heading in named and named.isdisjoint(heading.headings())]
    possible = [heading for heading in outermost if outline.has_state(heading) or not outline.is_beside(heading)]
    with_parts = {outer for heading in named for outer in heading.headings()}
    series = grouped(possible, lambda heading: heading.name.noun)
    series = [one for one in series if len(one) > 1 or one[0] in with_parts or _can_stand_alone(outline, one[0])]
    with_state = [heading for one in series if any(map(outline.has_state, one)) for heading in one]
    if len(with_state) == 1:  # a lone `Step 0` is not the whole plan, although only it has been marked
        return [heading for one in series if _are_siblings(one[0], with_state[0]) for heading in one]
    if with_state:
        return with_state
    if outline.is_log or not series:
        return []
    return max(series, key=lambda one: _likelihood(outline, one))


def _are_siblings(one: Item, other: Item) -> bool:
    return one.heading is other.heading and one.level == other.level


def _can_stand_alone(outline: Outline, heading: Item) -> bool:
    """One tag on one heading is too little to make a plan."""
    return heading in outline.with_boxes or has_status_line(heading)


def has_status_line(heading: Item) -> bool:
    return any(marker.kind == "field" and marker.status for marker in heading.markers)


def _likelihood(outline: Outline, series: list[Item]) -> tuple[bool, bool, bool, int]:
    noun = series[0].name.noun
    is_known = noun in PHASE_NOUNS + TASK_NOUNS
    return is_known and noun not in TIME_NOUNS, outline.place(series[0]) is Place.STEPS, is_known, -series[0].row


def _without_mentions(outline: Outline) -> Iterator[Item]:
    """`Phase 1 tests` only speaks of a step that is somewhere else."""
    named = [heading for heading in outline.numbered_headings if heading.name.noun]
    for namesakes in grouped(named, _name_in_its_scope):
        if len(namesakes) == 1:
            yield namesakes[0]
            continue
        known = set(namesakes)
        outer = [heading for heading in namesakes if known.isdisjoint(heading.headings())]
        in_work = [heading for heading in outer if not outline.is_beside(heading)] or outer
        yield from [heading for heading in in_work if outline.has_state(heading)] or in_work[:1]


def _name_in_its_scope(heading: Item) -> tuple[object, ...]:
    """Tasks may be numbered afresh under every heading. Phases are so only within another kind of step."""
    name = (heading.name.noun, number_key(heading.name.number))
    around = [outer for outer in heading.headings() if outer.name.noun != heading.name.noun]
    if heading.name.noun not in TASK_NOUNS:
        around = [outer for outer in around if outer.name.noun]
    return *name, around[0] if around else None


def _numbered_steps(outline: Outline) -> list[Item]:
    """Bare numbers may be an essay's. They are steps if they have states, or stand under such as "Steps"."""
    bare = [series for series in all_series(outline) if not series[0].name.noun]
    if marked := [heading for series in bare if _is_marked(series) for heading in series]:
        places = {outline.place(heading) for heading in marked if heading.marked()} | {Place.STEPS}
        # A first marker must not make steps of the numbered headings in other sections.
        if not places <= {Place.STEPS, Place.CHANGES}:
            places = set(Place) - {Place.BESIDE}
        work = {heading for heading in marked if outline.place(heading) in places or outline.has_state(heading)}
        return [one for one in marked if one.marked() or (one in work and not is_background(one.title))]
    if outline.is_log:
        return []
    for place in (Place.STEPS, Place.CHANGES):
        for series in sorted(bare, key=lambda series: series[0].level):
            found = [heading for heading in series if outline.place(heading) is place]
            if len(found) > 1 and not any(is_background(heading.title) for heading in found[:1]):
                return found
    return []


def _is_marked(series: list[Item]) -> bool:
    if any(map(has_status_line, series)):
        return True
    # Bare numbers that start again, or lie deep, are the points of a log.
    numbers = {heading.name.number for heading in series}
    is_log = len(numbers) < len(series) or series[0].level >= 4
    return not is_log and sum(bool(heading.marked()) for heading in series) > 1


def _parts_of(outline: Outline, steps: list[Item]) -> Iterator[Item]:
    """The headings inside these steps that are worth an agent of their own."""
    outermost = set(steps)
    # A step with a check of its own has to stay one phase.
    divisible = {step for step in steps if "verify" not in step.field_lines}
    inner = [heading for heading in outline.numbered_headings if heading not in outermost]
    inner = [heading for heading in inner if not divisible.isdisjoint(heading.headings())]
    real_steps = set(_without_mentions(outline)) if inner else set()
    for series in grouped(inner, lambda heading: (heading.name.noun, heading.level)):
        noun = series[0].name.noun
        if noun:
            series = [heading for heading in series if heading in real_steps]
        if any(heading.marked() for heading in series):
            yield from series
        elif not noun:
            for siblings in grouped(series, lambda heading: heading.heading):
                if sum(heading in outline.with_work_boxes for heading in siblings) >= len(siblings) / 2:
                    yield from siblings
        elif noun in PHASE_NOUNS + TASK_NOUNS and not (noun in STEP_NOUNS and _starts_again(series)):
            yield from series


def _starts_again(series: list[Item]) -> bool:
    return max(Counter(heading.name.number for heading in series).values(), default=0) > 1


def _named_siblings(outline: Outline, steps: list[Item]) -> Iterator[Item]:
    """The headings among these that call themselves a step: `Final step`, or a lone `Step 0` before the phases."""
    uses = Counter(heading.name.noun for heading in outline.numbered_headings)
    levels = {(step.heading, step.level) for step in steps if step.name.noun}
    names_for_the_last = {f"{word} {step.name.noun}" for step in steps for word in LAST_WORDS}
    for heading in outline.headings:
        if (heading.heading, heading.level) not in levels:
            continue
        noun = heading.name.noun
        is_lone = noun not in ("", *TIME_NOUNS) and uses[noun] == 1
        first_two_words = " ".join(heading.title.lower().replace(":", " ").split()[:2])
        if is_lone or first_two_words in names_for_the_last:
            yield heading


def _marked_siblings(outline: Outline, steps: list[Item]) -> Iterator[Item]:
    """The headings among these that have no number, but a state in the same kind of marker."""
    places = {(step.heading, step.level, marker.kind) for step in steps for marker in step.markers}
    for heading in outline.headings:
        if heading is outline.title or heading.name.number or not heading.markers or why_not_work(heading):
            continue
        if any(marker.status and (heading.heading, heading.level, marker.kind) in places for marker in heading.markers):
            yield heading


def any_headings(outline: Outline) -> list[Item]:
    """The reading of `--by heading`, for which the owner has said that headings are the phases."""
    with_boxes = {outline.numbered_section(box) for box in outline.boxes}
    found = []
    for series in all_series(outline):
        with_state = [heading for heading in series if heading in with_boxes or heading.marked()]
        if with_state and series[0].name.noun:
            found += series
        elif with_state and with_boxes.isdisjoint(series):
            found += [heading for heading in series if heading.marked() or not is_background(heading.title)]
        else:
            found += with_state
    found.sort(key=lambda heading: heading.row)
    return found or step_headings(outline) or likeliest_numbered(outline) or unnumbered_steps(outline)


def likeliest_numbered(outline: Outline) -> list[Item]:
    series = [[heading for heading in one if not is_background(heading.title)] for one in all_series(outline)]
    lone_steps = [one for one in series if len(one) == 1 and one[0].name.noun in PHASE_NOUNS + TASK_NOUNS]
    series = [one for one in series if len(one) > 1] or lone_steps
    return min(series, key=lambda one: (outline.is_beside(one[0]), one[0].level, one[0].row), default=[])


def unnumbered_steps(outline: Outline) -> list[Item]:
    """The parts of a section such as "Implementation", or else the top sections that are no background."""
    work = [heading for heading in outline.headings if heading is not outline.root and not is_background(heading.title)]
    work = [heading for heading in work if not outline.is_beside(heading)]
    families = [siblings for siblings in grouped(work, lambda heading: heading.heading) if len(siblings) > 1]
    for place in (Place.STEPS, Place.CHANGES):
        for siblings in families:
            if outline.place(siblings[0]) is place:
                return siblings
    top = min(families, key=lambda siblings: siblings[0].level, default=[])
    changes = [heading for heading in top if outline.place_below(heading) is Place.CHANGES]
    return top[top.index(changes[0]) :] if len(changes) > 1 else top
