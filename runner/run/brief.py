"""What the agent is told at the start of an attempt. Pure."""

from pathlib import Path

from progressfile.parsers.plan import excerpt
from progressfile.parsers.plan.model import ENDED, Phase, Status
from progressfile.runner.core.record import Fate
from progressfile.runner.core.state import State
from progressfile.runner.core.text import brief
from progressfile.runner.operations.wording import diff_command, latest

_HOW_TO_END = (
    "Record what the next agent must know with `progress note 'text'`. If the phase cannot be done, run "
    "`progress fail --note 'why'`. When it is finished, run `progress done` and end your turn."
)


def write_brief(state: State, path: Path, phase: Phase, subjects: list[str], *, resuming: bool) -> str:
    """`subjects` are those of the repository's last commits."""
    task = f"Phase {phase.id}: {phase.title[:2000]}"
    if resuming:
        parts = [f"You were interrupted. Go on with your work on this phase.\n{task}"]
    else:
        parts = [*_introduction(state, path, phase, task), _earlier_work(state, phase), _git_rules(state, subjects)]
    if setback := state.of_phase(phase).setback:
        parts.append(f"The last attempt did not finish it: {setback}")
    parts.append("\n".join(f"It counts as done only if this exits 0: `{check}`" for check in state.checks(phase)))
    parts.append(_HOW_TO_END)
    return "\n\n".join(filter(None, parts)) + "\n"


def _introduction(state: State, path: Path, phase: Phase, task: str) -> list[str]:
    plan = state.plan
    parts = [
        "You are doing one phase of a plan, unattended: nobody can answer questions. "
        f"The plan is {path}; `progress show --raw` prints it. Leave its status marks to `progress`.",
        excerpt.goal(plan),
        " > ".join(excerpt.headings(plan, phase)),
        excerpt.prose(plan, phase),
        _notes_of_others(state),
        f"Your phase, and no other:\n{task}\n{excerpt.body(plan, phase)}".rstrip(),
    ]
    if notes := state.notes(phase):
        parts.append(f"Its notes so far: {latest(notes, 1500)}")
    if state.of_phase(phase).ticked_early:
        parts.append(
            "It was ticked while another phase's agent worked, so it may be done already. "
            "Look first, and do only what is missing."
        )
    return parts


def _earlier_work(state: State, phase: Phase) -> str:
    changes = state.of_phase(phase).changes
    set_aside = [change.name for change in changes if change.fate is Fate.SET_ASIDE]
    if not set_aside:
        return ""
    command = diff_command(phase.id, changes, set_aside[-1])
    return (
        "This phase has failed before, and that work was taken out of the tree. "
        f"`{command}` prints it, and `{command} --apply` puts it back, if it is worth building on."
    )


def _git_rules(state: State, subjects: list[str]) -> str:
    settings = state.settings
    if not settings.commit:
        return ""
    lines = [
        "The run commits your change when the phase is done. Do not commit, stash or switch branches yourself. "
        "Give the commit's subject with `progress done --subject 'text'`."
    ]
    if settings.worktree:
        lines.append(
            f"You are in a git worktree, {state.entry.get('worktree')}. Change no file outside it. "
            "Its copy of the plan counts for nothing; use `progress add` for more."
        )
    if subjects:
        lines += ["The latest subjects, for their style:", *(f"- {brief(subject, 100)}" for subject in subjects)]
    return "\n".join(lines)


def _notes_of_others(state: State) -> str:
    ended = state.having(*ENDED)
    worth_telling = [phase for phase in ended if state.status(phase) is Status.FAILED or state.notes(phase)]
    if not worth_telling:
        return ""
    lines = ["Latest notes from other phases:"]
    for phase in worth_telling[-5:]:
        notes = latest(state.notes(phase), 300)
        lines.append(f"- {phase.id} {brief(phase.title, 80)} ({state.status(phase)}): {notes}")
    return "\n".join(lines)
