"""pause, resume, remove and prompt. They change the entry, never the plan."""

import shutil
from collections.abc import Callable
from typing import Annotated, Any

import typer

from progressfile.runner import moves
from progressfile.runner.cli.common import Json, Session, emit, target
from progressfile.runner.core.decide import Stop
from progressfile.runner.core.entry import set_status
from progressfile.runner.core.wakeups import resume_prompt
from progressfile.runner.job import Job, look, transact
from progressfile.runner.operations import answers, registration
from progressfile.runner.operations.wording import RUN_AGAIN, wake_up_lines
from progressfile.runner.registry.entry_file import plan_of, token_of
from progressfile.runner.registry.paths import plan_folder
from progressfile.runner.registry.run_file import run_path
from progressfile.runner.registry.run_lock import end_survivors, run_is_alive


def _about(job: Job) -> dict[str, Any]:
    return {"session": job.session, "task": job.entry["task_name"], "status": job.entry["status"]}


def _stop(session: str | None, action: Callable[[Job], dict[str, Any]]) -> dict[str, Any]:
    """A live run ends its agent itself; the agent of a killed one is ours to end."""
    job, answer = transact(target(session), lambda job: (job, action(job)))
    if not run_is_alive(job.path, job.record):
        end_survivors(job.path, job.record)
    return answer


def pause_(session: Session = None, as_json: Json = False) -> None:
    """Stop handing out phases, and end a run, until `progress resume`."""

    def pause(job: Job) -> dict[str, Any]:
        set_status(job.entry, "paused")
        job.log("paused")
        return _about(job) | answers.rearm(job, Stop("paused"))

    answer = _stop(session, pause)
    emit(answer, as_json, lambda: [f"Paused {answer['task']}; `progress resume` goes on.", *wake_up_lines(answer)])


def resume_(session: Session = None, as_json: Json = False) -> None:
    """Make the entry active again, and start its detached run if it had one."""

    def resume(job: Job) -> Job:
        moves.revive(job, by_person=True)
        return job

    job = transact(target(session), resume)
    mode, alive = job.entry.get("mode"), run_is_alive(job.path, job.record)
    then = "" if alive else RUN_AGAIN if mode else "Run: progress next"
    if mode == "detached" and job.session and not alive:
        from progressfile.runner.run import background as detached

        detached.start(job.session, job.entry)
        then = "Its run has started again."
    emit(_about(job), as_json, lambda: [f"Resumed {job.entry['task_name']}.", then])


def remove_(
    done: Annotated[bool, typer.Option("--done", help="Every finished entry, with its logs.")] = False,
    session: Session = None,
    as_json: Json = False,
) -> None:
    """Delete the entry and free its claims. The plan stays."""
    if done:
        removed = transact(target(), _remove_finished)
        return emit({"removed": removed}, as_json, lambda: [f"Finished entries removed: {len(removed)}."])

    def remove(job: Job) -> dict[str, Any]:
        answer = _about(job) | answers.rearm(job, Stop("not_registered"))
        registration.remove(job)
        return answer | {"status": "removed", "removed": [job.session], "file": str(job.path)}

    answer = _stop(session, remove)
    return emit(answer, as_json, lambda: [f"Removed {answer['task']}; {answer['file']} stays.", *wake_up_lines(answer)])


def _remove_finished(job: Job) -> list[str]:
    sessions = job.registry.sessions
    finished = {key: sessions.pop(key) for key in list(sessions) if sessions[key]["status"] == "done"}
    in_use = {plan_folder(plan_of(entry)) for entry in sessions.values()}
    for key, entry in finished.items():
        job.batch.remove(run_path(key))
        if (folder := plan_folder(plan_of(entry))) not in in_use:
            shutil.rmtree(folder / "logs", ignore_errors=True)
    return list(finished)


def prompt_(session: Session = None, as_json: Json = False) -> None:
    """Print the resume prompt: what a wake-up says to the agent."""
    job = look(target(session))
    prompt = resume_prompt(job.session or "", token_of(job.entry))
    emit({"prompt": prompt}, as_json, lambda: [prompt])
