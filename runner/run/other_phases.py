"""What a brief says of the other phases. Pure."""

from collections.abc import Mapping, Sequence
from functools import partial

from progressfile.parsers.plan.model import Phase, Status
from progressfile.runner.core.record import Fate
from progressfile.runner.core.state import State
from progressfile.runner.core.text import brief
from progressfile.runner.run.fitting import Part, beginning, ending, fit

_MOST_NEEDED = 20
_MOST_OTHERS = 5
_MOST_FILES = 12
_OTHERS_BYTES = 4000


def needed_and_latest(state: State, phase: Phase) -> tuple[list[Phase], list[Phase]]:
    """The phases that are done and get a place in the brief."""
    done = state.having(Status.DONE)
    needs = set(phase.needs)
    needed = [other for other in done if other in needs]
    needed.sort(key=lambda other: bool(state.notes(other)))  # of too many, those with notes stay
    others = [other for other in done if other not in needs and (state.notes(other) or state.of_phase(other).changes)]
    others.sort(key=lambda other: [change.name for change in state.of_phase(other).changes[-1:]])  # by time
    return sorted(needed[-_MOST_NEEDED:], key=lambda other: other.row), others[-_MOST_OTHERS:]


def other_phases(state: State, phase: Phase, files: Mapping[Phase, Sequence[str]]) -> list[Part]:
    needed, others = needed_and_latest(state, phase)
    unfinished = state.having(Status.FAILED, Status.SKIPPED)
    unfinished += filter(None, map(state.phase, state.waiting()))
    to_come = [other for other in state.having(Status.PENDING) if not state.of_phase(other).question][:_MOST_OTHERS]
    alongside = [other for other in state.having(Status.IN_PROGRESS) if other is not phase and state.has_jobs]
    shown = {*alongside, phase, *needed, *others, *unfinished[-_MOST_OTHERS:], *to_come}
    more = len(state.plan.phases) - len(shown)
    return [
        _group("Done, and yours needs them:", [_done(state, other, files) for other in needed], 8),
        _group("Done lately:", [_done(state, other, files) for other in others], 2, _OTHERS_BYTES),
        _group("Not done, and not yours:", [_not_done(state, one) for one in unfinished[-_MOST_OTHERS:]], 2, 2000),
        _group("Under way in other worktrees:", [beginning(_name(one), "the plan") for one in alongside], 1),
        _group("Still to come, for other agents:", [beginning(_name(one), "the plan") for one in to_come], 1),
        beginning(f"Not shown here: {more} more. `progress show` lists them, with notes." if more else "", "", 8),
    ]


def file_list(files: Sequence[str]) -> str:
    names = ", ".join(brief(name, 100) for name in files[:_MOST_FILES])
    if len(files) > _MOST_FILES:
        return f"{names} and {len(files) - _MOST_FILES} more"
    return names


def _group(label: str, parts: list[Part], weight: int, most_bytes: int = 10**6) -> Part:
    def write(room: int) -> str:
        return fit([beginning(label, "", 100), *parts], min(room, most_bytes)) if parts else ""

    return Part(weight, write)


def _name(phase: Phase) -> str:
    return f"- Phase {phase.id}: {brief(phase.title, 60)}"


def _done(state: State, phase: Phase, files: Mapping[Phase, Sequence[str]]) -> Part:
    answers = [f"{one.question} — {one.answer}" for one in state.of_phase(phase).exchanges]
    changed = file_list(files.get(phase, ()))
    parts = [
        beginning(_name(phase), "the plan", 20),
        ending("  Notes, oldest first: ", state.notes(phase), "`progress show`", 6),
        ending("  The owner has answered: ", "; ".join(answers), "`progress show --json`", 4),
        beginning(f"  Changed: {changed}" if changed else "", f"`progress diff {phase.id} --stat`"),
    ]
    return Part(1, partial(fit, parts))


def _not_done(state: State, phase: Phase) -> Part:
    known = state.of_phase(phase)
    how = "waits for the owner's answer" if known.question else known.status.value
    whereabouts = "its work is not in the tree"
    if not known.changes or known.changes[-1].fate is not Fate.SET_ASIDE:  # as when a chat has worked on it
        whereabouts = "do not count on its work"
    parts = [
        beginning(f"{_name(phase)} ({how}; {whereabouts})", "the plan", 20),
        beginning(f"  It asks: {known.question}" if known.question else "", "`progress show`"),
        ending("  Notes: ", state.notes(phase), "`progress show`"),
    ]
    return Part(1, partial(fit, parts))
