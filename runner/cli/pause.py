"""pause, resume, remove and prompt."""

from typing import Annotated

import typer

from progressfile.runner.cli.common import Json, Session, emit, target
from progressfile.runner.core.wakeups import resume_prompt
from progressfile.runner.operations import pausing
from progressfile.runner.operations.wording import RUN_AGAIN, wake_up_lines
from progressfile.runner.registry.entry_file import token_of
from progressfile.runner.registry.transaction import Transaction, look, transact


def pause_(session: Session = None, as_json: Json = False) -> None:
    """Stop handing out phases, and end a run, until `progress resume`."""
    answer = pausing.pause(target(session))
    emit(answer, as_json, lambda: [f"Paused {answer.task}; `progress resume` goes on.", *wake_up_lines(answer)])


def resume_(session: Session = None, as_json: Json = False) -> None:
    """Make the entry active again, and start its run in the background, with the options that it had."""
    transaction = pausing.resume(target(session))
    what_next = _go_on(transaction)
    answer = pausing.describe_entry(transaction)
    emit(answer, as_json, lambda: [f"Resumed {answer.task}.", what_next])


def _go_on(transaction: Transaction) -> str:
    """Start the detached run again, or else say how the work goes on."""
    mode = transaction.entry.get("mode")
    if transaction.run_is_alive:
        return ""
    if not mode:
        return "Run: progress next"
    from progressfile.runner.run import background  # the other commands here do without it

    if mode != "detached" and not transact(transaction.target, background.detach):
        return RUN_AGAIN
    background.start(transaction.entry_id, look(transaction.target).entry)
    return "Its run has started again, in the background. See it with `progress watch`."


def remove_(
    done: Annotated[bool, typer.Option("--done", help="Every finished entry, with its logs.")] = False,
    session: Session = None,
    as_json: Json = False,
) -> None:
    """Delete the entry and its worktree. The plan and the branch stay."""
    if done:
        removed = pausing.remove_finished(target())
        emit({"removed": removed}, as_json, lambda: [f"Finished entries removed: {len(removed)}."])
        return
    answer = pausing.remove(target(session))
    lines = [f"Removed {answer.task}; {answer.file} stays."]
    if answer.branch:
        lines.append(f"Its worktree is deleted, and the branch {answer.branch} stays.")
    emit(answer, as_json, lambda: [*lines, *wake_up_lines(answer)])


def prompt_(session: Session = None, as_json: Json = False) -> None:
    """Print the resume prompt: what a wake-up says to the agent."""
    transaction = look(target(session))
    prompt = resume_prompt(transaction.entry_id, token_of(transaction.entry))
    emit({"prompt": prompt}, as_json, lambda: [prompt])
