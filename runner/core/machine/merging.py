"""A job's change comes into the run's tree, one at a time. From there on it is like any other change."""

from progressfile.runner.core.decide import decide
from progressfile.runner.core.effects import Merge, Work
from progressfile.runner.core.events import Merged, MergeRefused
from progressfile.runner.core.machine.attempts import give_back
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.record import Fate, Stage
from progressfile.runner.core.state import State


def merge_next(draft: Draft) -> None:
    state = draft.state
    waiting = [identity for identity in state.record.attempts() if _awaits_merge(state, identity)]
    if not waiting:
        return
    begun = [identity for identity in waiting if not state.of(identity).change_is_in_job]
    # An agent starts only from a tree that has passed its checks, so a free job is served between two merges.
    if not begun and state.has_jobs and isinstance(decide(state, draft.now), Work):
        return
    identity = (begun or waiting)[0]
    draft.set_fate(identity, Fate.OPEN)
    draft.effects.append(Merge(identity, state.of(identity).open_change, state.record.branch))


def _awaits_merge(state: State, identity: str) -> bool:
    """False if the owner has ended, retried or deleted the phase meanwhile."""
    attempt = state.of(identity).attempt
    return attempt is not None and attempt.stage is Stage.MERGING and state.phase(identity) is not None


def on_merged(draft: Draft, event: Merged) -> None:
    draft.log("merged", event.phase, change=draft.state.of(event.phase).open_change)
    if _awaits_merge(draft.state, event.phase):
        draft.update_attempt(event.phase, stage=Stage.INSPECTING)


def on_merge_refused(draft: Draft, event: MergeRefused) -> None:
    identity = event.phase
    draft.set_fate(identity, Fate.IN_JOB)
    if _awaits_merge(draft.state, identity):  # a conflict is no fault of the agent's
        give_back(draft, identity, event.why, "its change could not be merged", is_free=event.is_conflict)
