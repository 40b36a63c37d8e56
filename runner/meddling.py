"""What became of the other phases while a run's agent worked. It may be the agent's doing, or the owner's."""

from progressfile.parsers.model import Status
from progressfile.runner.approval import EXEMPT
from progressfile.runner.job import Job

_ENDED = (Status.DONE, Status.FAILED)


def notice_reopened(job: Job) -> None:
    """The first time, the edit is obeyed. An agent that keeps reverting the plan would never let it end."""
    record = job.record
    for phase in job.plan.phases:
        if record.before.get(phase.id) in _ENDED and phase.status not in _ENDED:
            job.log("reopened", phase)
            if phase.id in record.reopened:
                detail = (
                    f"phase {phase.id} has twice been reopened while an agent worked; "
                    "if the agent reverts the plan with git, use `progress run --commit`"
                )
                job.pause("reopened", detail)
            else:
                record.reopened.append(phase.id)


def notice_deleted(job: Job) -> None:
    record, plan = job.record, job.plan
    if not record.before or job.target.section or job.target.by:  # another reading has other ids
        return
    gone = [key for key, status in record.before.items() if status != Status.DONE and key not in plan.by_id]
    if len(gone) <= sum(phase.id not in record.before for phase in plan.phases):
        return  # reworded or split
    for key in gone:
        if record.before[key] != Status.IN_PROGRESS:  # the loss of a claim is logged where it is dropped
            job.log("lost", phase=key)
        own = job.approval.commands.get(key, "")
        if own != EXEMPT and (own or job.approval.every):
            record.deleted.append(key)


def refuse_false_end(job: Job) -> None:
    """Deleting a phase must not be a way around its check. The rest of the night's work is done first."""
    record = job.record
    if record.deleted and all(phase.done for phase in job.plan.phases):
        if gone := [key for key in record.deleted if key not in job.plan.by_id]:
            job.pause("lost", f"phase {', '.join(gone[:5])} went missing from the plan, and was never checked")
        record.deleted = []
