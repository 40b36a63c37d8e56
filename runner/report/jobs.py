"""What each of a run's jobs is at."""

from msgspec import Struct

from progressfile.runner.core.record import Attempt, Stage
from progressfile.runner.core.state import State
from progressfile.runner.core.text import brief


class JobInfo(Struct):
    job: int | None  # None in a run without --jobs
    id: str
    title: str
    agent: str
    stage: Stage

    def __str__(self) -> str:
        who = f"Job {self.job}" if self.job else "Agent"
        return f"{who}: {self.agent}, phase {self.id} ({self.stage}): {brief(self.title, 100)}"


def jobs_of(state: State) -> dict[str, JobInfo]:
    """By the identity of its phase, in the order of the jobs."""
    attempts = sorted(state.record.attempts().items(), key=lambda pair: pair[1].job)
    return {
        identity: JobInfo(attempt.job or None, *state.seen_as(identity), _agent_of(attempt), attempt.stage)
        for identity, attempt in attempts
        if attempt.client and (attempt.may_edit_plan or identity not in state.record.gone)
    }


def _agent_of(attempt: Attempt) -> str:
    return "--agent-cmd" if attempt.is_command else str(attempt.agent)
