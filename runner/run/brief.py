"""What the agent is told at the start of an attempt. Pure."""

from pathlib import Path

from progressfile.parsers.plan import excerpt
from progressfile.parsers.plan.model import Phase, Plan, Status
from progressfile.runner.core.text import brief
from progressfile.runner.operations.wording import latest


def write_brief(plan: Plan, path: Path, phase: Phase, checks: list[str], setback: str, *, resuming: bool) -> str:
    task = f"Phase {phase.id}: {phase.title[:2000]}"
    parts = [f"You were interrupted. Go on with your work on this phase.\n{task}"]
    if not resuming:
        parts = [
            "You are doing one phase of a plan, unattended: nobody can answer questions. "
            f"The plan is {path}; `progress show --raw` prints it. Leave its status marks to `progress`.",
            excerpt.goal(plan),
            " > ".join(excerpt.headings(plan, phase)),
            excerpt.prose(plan, phase),
            _earlier(plan, phase),
            f"Your phase, and no other:\n{task}\n{excerpt.body(plan, phase)}".rstrip(),
            phase.notes and f"Its notes so far: {latest(phase.notes, 1500)}",
        ]
    parts += [
        setback and f"The last attempt did not finish it: {setback}",
        "".join(f"It counts as done only if this exits 0: `{check}`\n" for check in checks).rstrip(),
        "Record what the next agent must know with `progress note 'text'`. If the phase cannot be done, run "
        "`progress fail --note 'why'`. When it is finished, run `progress done` and end your turn.",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _earlier(plan: Plan, phase: Phase) -> str:
    ended = [p for p in plan.phases if p is not phase and (p.status is Status.FAILED or (p.done and p.notes))]
    lines = [f"- {p.id} {brief(p.title, 80)} ({p.status}): {latest(p.notes, 300)}" for p in ended[-5:]]
    return "\n".join(["Latest notes from other phases:", *lines]) if lines else ""
