"""A line of the journal, in words."""

from collections import defaultdict

from progressfile.runner.core.endings import ENDINGS
from progressfile.runner.core.instants import instant, when
from progressfile.runner.core.text import brief
from progressfile.runner.registry.journal import Line
from progressfile.runner.report.leftovers import by_reason
from progressfile.runner.system.clock import utc_now

# `because` is the line's text after a colon, or nothing if it has none.
_WORDING = {
    "registered": "registered {text}",
    "replaced": "a new plan has taken the place of the old one",
    "started": "phase {phase} started: {title}",
    "attempt": "phase {phase}, attempt {number}{agent_and_job}{resumed}: {title}",
    "attempt_ended": "phase {phase}: agent {outcome}{because}",
    "passed_over": "the run goes on without {agent}{because}",
    "denied": "phase {phase}: agent was denied {text}",
    "fell_back": "phase {phase}: the client fell back from {model} to {text}",
    "done": "phase {phase} done: {title}",
    "failed": "phase {phase} failed{because}",
    "check_failed": "phase {phase} refused by its check{because}",
    "note": "phase {phase} note{because}",
    "lost": "phase {phase} is no longer in the plan",
    "reworded": 'phase {phase} was reworded from "{text}" to "{title}"',
    "undone": "phase {phase} was set to {mark} while an agent worked; put back",
    "reopened": "phase {phase} had ended, but the plan has it open again",
    "retried": "phase {phase} reopened",
    "skipped": "phase {phase} skipped: {title}",
    "asked": "phase {phase} asks{because}",
    "answered": "phase {phase} answered{because}",
    "added": "phase {phase} added: {title}",
    "waiting": "waiting until {until} ({reason})",
    "woke": "woke up",
    "merged": "phase {phase} merged into the run's tree",
    "stranded": "phase {phase} cannot land{because}",
    "refused": "phase {phase} goes back to its agent{because}",
    "concern": "phase {phase} has a concern: {concerns}. Its agent's reason{because}",
    "check_passed": "phase {phase} passed its check",
    "review": "phase {phase} goes to its reviewer",
    "reviewed": "phase {phase} reviewed by {agent}{because}",
    "commit": "commit {commit}{because}",
    "commit_refused": "phase {phase} refused at its commit{because}",
    "commits_stopped": "the night goes on without commits{because}",
    "git_astray": "phase {phase} cannot end{because}",
    "paused": "paused{in_brackets}{because}",
    "finished": "plan finished",
    "run_started": "run started{survivors}",
    "restarted": "run found dead; starting it again",
    "notify_failed": "notification failed{because}",
}
_OUTCOMES = {kind.value: rule.words for kind, rule in ENDINGS.items()}


def describe(line: Line) -> str:
    if line["event"] in ("set_aside", "not_committed", "not_set_aside"):
        return _about_files(line)
    facts: dict[str, object] = defaultdict(str, line)
    facts["outcome"] = _OUTCOMES.get(str(facts["outcome"]), facts["outcome"])
    if facts["resumed"]:
        facts["resumed"] = ", resumed"
    if facts["agent"]:
        facts["agent_and_job"] = f" with {facts['agent']}"
    if facts["job"]:
        facts["agent_and_job"] = f"{facts['agent_and_job']} in job {facts['job']}"
    facts["concerns"] = "; ".join(line.get("concerns", ()))
    if facts["survivors"]:
        facts["survivors"] = ", after ending the agent that a killed run left"
    if facts["reason"]:
        facts["in_brackets"] = f" ({facts['reason']})"
    if facts["text"]:
        facts["because"] = f": {facts['text']}"
    if until := instant(facts["until"]):
        facts["until"] = when(until, instant(line["at"]) or utc_now())
    wording = _WORDING.get(str(line["event"]), "{event}")
    return brief(wording.format_map(facts), 400)


def _about_files(line: Line) -> str:
    """It names every file, however long that gets."""
    if line["event"] == "set_aside":
        text = f"set aside {', '.join(line['files'])}; `progress diff {line['phase']} --apply` puts that back"
    else:
        groups = [f"{', '.join(files)} ({reason})" for reason, files in by_reason(line["left"]).items()]
        text = f"{line['event'].replace('_', ' ')}: {'; '.join(groups)}"
    return brief(f"phase {line['phase']}: {text}", 10**9)


def timed_line(line: Line, style: str = "%H:%M:%S") -> str:
    at = instant(line["at"]) or utc_now()
    return f"{at.astimezone():{style}} {describe(line)}"
