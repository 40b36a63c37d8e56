"""What became of the other phases while a run's agent worked. It may be the agent's doing, or the owner's."""

from progressfile.parsers.plan.model import Status
from progressfile.runner.core.checks import EXEMPT
from progressfile.runner.job import Job

_ENDED = (Status.DONE, Status.FAILED)


def notice_reopened(job: Job) -> None:
    for phase in job.plan.phases:
        if job.record.before.get(phase.id) in _ENDED and phase.status not in _ENDED:
            job.log("reopened", phase)


def refuse_circles(job: Job, attempts: int) -> None:
    """Call after each attempt. It counts no ids, so no rewording or reopening can keep a run going for ever."""
    record = job.record
    ended = sum(phase.status in _ENDED for phase in job.plan.phases)
    if ended > record.most_ended:
        record.most_ended, record.fallen_back, record.fruitless = ended, 0, 0
        return
    # What the owner reopens has to be done again, and gets attempts of its own.
    record.fallen_back = max(record.fallen_back, record.most_ended - ended)
    record.fruitless += 1
    if record.fruitless >= attempts * (record.fallen_back + 2):
        detail = (
            f"{record.fruitless} attempts in a row have brought the plan no further; see `progress log`. "
            "If the agent reverts the plan with git, use --commit"
        )
        job.pause("circles", detail)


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
