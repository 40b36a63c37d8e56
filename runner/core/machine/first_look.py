"""Finding phases that we know only by an id or a title: those in an old record, or in an approval."""

from msgspec.structs import replace

from progressfile.parsers.plan.model import Status
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.matching import Matching
from progressfile.runner.core.record import Seen
from progressfile.runner.core.state import State


def place_known_phases(draft: Draft, now: list[Seen], *, agent_works: bool) -> None:
    """Make up the plan "as last seen" from those phases, so that they keep their identities."""
    state = draft.state
    record = state.record
    unplaced = dict(record.unplaced)
    if not record.readings:
        _add_approved_phases(state, unplaced)
    if not unplaced:
        return

    identities = list(unplaced)
    matching = Matching(list(unplaced.values()), now)
    matching.pair_partly_known()
    before = {}
    for position, known_position in sorted(matching.pairs.items()):
        identity = identities[known_position]
        mark = unplaced.pop(identity).mark
        if mark is None:  # we never saw one, so the file's mark is no edit
            mark = now[position].mark
            draft.update(identity, status=mark or Status.PENDING)
        before[identity] = replace(now[position], mark=mark)

    if agent_works:  # what was there when it began, and is not now, has been deleted
        for identity in [identity for identity, seen in unplaced.items() if seen.mark]:
            before[identity] = unplaced.pop(identity)
    record.readings = record.readings | {state.settings.reading: before}
    record.unplaced = unplaced


def _add_approved_phases(state: State, unplaced: dict[str, Seen]) -> None:
    for approval in (*state.approvals.elsewhere.values(), state.approvals.in_force):
        for identity, command in approval.commands.items():
            known = unplaced.get(identity, Seen(identity, "", mark=None))
            unplaced[identity] = replace(known, title=approval.titles.get(identity, ""), verify=command)
            # If the record was lost, its count of identities must not start again below these.
            if identity.startswith("#") and identity[1:].isdecimal():
                state.record.identities_made = max(state.record.identities_made, int(identity[1:]))
