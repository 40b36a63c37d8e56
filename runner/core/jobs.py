"""Under --jobs: which jobs are taken, and which one gets a phase."""

from progressfile.runner.core.state import State


def taken_jobs(state: State) -> set[int]:
    """A job keeps its phase until that has landed, or has been refused."""
    attempts = state.record.attempts().items()
    live = [attempt for identity, attempt in attempts if attempt.may_edit_plan or state.phase(identity)]
    return {attempt.job for attempt in live if attempt.job}


def free_job(state: State, identity: str) -> int | None:
    """Where possible, each conversation that was cut short finds its own job free."""
    taken = taken_jobs(state)
    free = [job for job in range(1, state.given.jobs + 1) if job not in taken]
    own = state.of(identity).conversation
    if own and own.job in free:
        return own.job
    awaited = {phase.conversation.job for phase in state.record.phases.values() if phase.conversation}
    return min(free, key=lambda job: job in awaited, default=None)
