"""A journal event as one line."""

from collections import defaultdict

from progressfile.runner.core.instants import instant, when
from progressfile.runner.core.text import brief
from progressfile.runner.registry.journal import Event
from progressfile.runner.system.clock import utc_now

_LINES = {
    "registered": "registered {text}",
    "started": "phase {phase} started: {title}",
    "attempt": "phase {phase}, attempt {number}{resumed}: {title}",
    "attempt_ended": "phase {phase}: agent {outcome}{text}",
    "done": "phase {phase} done: {title}",
    "failed": "phase {phase} failed{text}",
    "check_failed": "phase {phase} refused by its check{text}",
    "note": "phase {phase} note{text}",
    "lost": "phase {phase} is no longer in the plan",
    "reopened": "phase {phase} had ended, but the plan has it open again",
    "retried": "phase {phase} reopened",
    "added": "phase {phase} added: {title}",
    "waiting": "waiting until {until} ({reason})",
    "woke": "woke up",
    "commit": "commit {commit}{text}",
    "paused": "paused{reason}{text}",
    "finished": "plan finished",
    "run_started": "run started{survivors}",
    "restarted": "run found dead; starting it again",
    "notify_failed": "notification failed{text}",
}
_OUTCOMES = {
    "ended": "ended its turn",
    "timeout": "ended by us",
    "limit": "met a usage limit",
    "overage": "ended by us",
    "trouble": "could not get through",
    "blocked": "cannot go on",
    "gone": "lost its conversation; starting afresh",
}


def describe(event: Event) -> str:
    kind, at = str(event["event"]), instant(event["at"]) or utc_now()
    facts: dict[str, object] = defaultdict(str, event)
    facts["outcome"] = _OUTCOMES.get(str(facts["outcome"]), facts["outcome"])
    facts["resumed"] = facts["resumed"] and ", resumed"
    facts["survivors"] = facts["survivors"] and ", after ending the agent that a killed run left"
    if until := instant(facts["until"]):
        facts["until"] = when(until, at)
    if kind == "paused":
        facts["reason"] = facts["reason"] and f" ({facts['reason']})"
    if kind != "registered":
        facts["text"] = facts["text"] and f": {facts['text']}"
    text = _LINES.get(kind, "{event}").format_map(facts)
    return brief(text, 400)


def event_line(event: Event, style: str = "%H:%M:%S") -> str:
    return f"{(instant(event['at']) or utc_now()).astimezone():{style}} {describe(event)}"
