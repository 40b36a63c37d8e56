"""A change with a concern goes back to its agent once. It passes when the agent has given a reason."""

from progressfile.parsers.plan.model import Phase, Status
from progressfile.runner.core.checks import Unapproved
from progressfile.runner.core.effects import Inspect
from progressfile.runner.core.events import Inspected
from progressfile.runner.core.machine.attempts import give_back
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.record import Attempt, Stage
from progressfile.runner.core.state import State
from progressfile.runner.core.text import brief, plain_line


def ask_for_inspection(draft: Draft, phase: Phase, attempt: Attempt) -> None:
    state = draft.state
    identity = state.identity(phase)
    try:
        checks = tuple(state.checks(phase))
    except Unapproved:  # the next stage refuses the phase
        checks = ()
    draft.effects.append(
        Inspect(identity, phase.id, state.of(identity).open_change, checks, attempt.protect, _kept_changes(state))
    )


def _kept_changes(state: State) -> tuple[tuple[str, str], ...]:
    names = {phase.id: state.of_phase(phase).kept_change for phase in state.having(Status.DONE)}
    return tuple((phase_id, name) for phase_id, name in names.items() if name)


def on_inspected(draft: Draft, event: Inspected) -> None:
    identity = event.phase
    known = draft.state.of(identity)
    attempt = known.attempt
    if not attempt or attempt.stage is not Stage.INSPECTING or not draft.state.phase(identity):
        return
    if event.protected:
        paths = brief(", ".join(event.protected), 300)
        setback = f"it changes {paths}, which no phase may; put that back"
        give_back(draft, identity, setback, "it changes a protected path")
        return
    is_news = not set(event.concerns) <= set(known.concerns)
    if event.concerns and (is_news or not attempt.reason):
        draft.update(identity, concerns=event.concerns)
        setback = (
            f"its change raises a concern: {'; '.join(event.concerns)}. "
            "Put that back or, if the phase needs it, say why with `progress done --note 'reason'`"
        )
        give_back(draft, identity, setback, "it gave no reason for a concern", is_free=is_news)
        return

    draft.update_attempt(identity, stage=Stage.CHECKING)
    draft.update(identity, concerns=event.concerns)
    if event.concerns:
        draft.log("concern", identity, concerns=list(event.concerns), text=plain_line(attempt.reason)[:500])
