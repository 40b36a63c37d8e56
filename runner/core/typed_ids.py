"""Which phase a command means by the id that was typed, or by none."""

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.ids import find, lookup
from progressfile.parsers.plan.model import CLOSED, Phase, leaves
from progressfile.runner.core.decide import own_phase
from progressfile.runner.core.state import State
from progressfile.runner.core.text import brief


def phase_meant(state: State, typed: str | None) -> Phase:
    phase = own_phase(state) if typed is None else _by_id(state, typed)
    if not phase:
        raise UserError("you have no phase in progress; name one by its id (`progress show` lists them)")
    open_members = [leaf for leaf in leaves(phase) if leaf is not phase and state.status(leaf) not in CLOSED]
    if open_members:
        ids = ", ".join(leaf.id for leaf in open_members[:8])
        raise UserError(f"{phase.id} is a group; name one of its open phases: {ids}", line=phase.line)
    return phase


def _by_id(state: State, typed: str) -> Phase:
    """A worker goes on using the id that it was given, although the plan may have been renumbered since."""
    found = lookup(state.plan, typed)
    typed_ids = {typed, *(phase.id for phase in found)}
    for identity, phase_state in state.record.phases.items():
        if phase_state.given_as not in typed_ids or phase_state.worker != state.caller.worker:
            continue
        own = state.phase(identity)
        if own and not found:
            return own
        if len(found) == 1 and found[0] is not own:
            raise _renumbered(state, identity, found[0])
    return find(state.plan, typed)


def _renumbered(state: State, identity: str, newcomer: Phase) -> UserError:
    new_id, title = state.seen_as(identity)
    yours = f'your phase, "{brief(title, 60)}",'
    other = f'phase {newcomer.id} is now "{brief(newcomer.title, 60)}"'
    if state.phase(identity):
        message = f"the plan was edited: {yours} is now phase {new_id}, and {other}; give the id {new_id}"
    else:
        message = f"the plan was edited: {yours} is no longer in it, and {other}; run `progress next`"
    return UserError(message, line=newcomer.line)
