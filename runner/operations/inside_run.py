"""The phase commands as a run's agent meets them: they only read and report, so any sandbox will do."""

import os
from pathlib import Path
from typing import Any

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.fields import one_line
from progressfile.parsers.plan.ids import lookup
from progressfile.runner import moves
from progressfile.runner.agents.access import SESSION_VARIABLE
from progressfile.runner.job import Target, look
from progressfile.runner.registry import inbox as reports

_REPLIES = {
    "note": "Noted. Go on with your phase.",
    "add": "Added; another agent will get it. Go on with your own phase.",
    "done": "Reported as done; the run will check it. End your turn now.",
    "failed": "Reported as failed. End your turn now.",
}


def respond(asked: Target, folder: Path, report: reports.Report) -> tuple[dict[str, Any], str]:
    """The answer as JSON and as text. Mistakes are refused here, while the agent can still mend them."""
    say, own = report["say"], os.environ.get("PROGRESS_PHASE", "")
    if say == "next":
        if reports.has_ended(folder):
            return {"action": "stop", "reason": "reported"}, "Stop: the run hands out the next phase. End your turn."
        title = os.environ.get("PROGRESS_TITLE", "")
        answer = {"action": "work", "phase": {"id": own, "title": title, "status": "in_progress"}, "schedule": None}
        return answer, f"Work on phase {own}: {title}\nWhen it is done: progress done"
    report["text"] = one_line(report["text"])
    job = look(Target(asked.cwd, os.environ.get(SESSION_VARIABLE)))
    if say == "add":
        for earlier in (*reports.receive(folder), report):
            if earlier.get("say") == "add":
                added = moves.add(job, earlier["text"], earlier["after"], earlier["needs"].split())
        reports.send(folder, report)
        return {"reported": say, "phase": {"id": added.id}}, f"Phase {added.id}: {_REPLIES[say]}"
    if report["phase"] not in ("", own):
        phase = job.find(report["phase"])
        report["phase"] = own if phase in lookup(job.plan, own) else phase.id
        if say != "note" and report["phase"] != own:
            raise UserError(f"your phase is {own}, and you can end no other; leave out the id")
    reports.send(folder, report)
    stop = {} if say == "note" else {"action": "stop", "reason": "reported"}
    return {"reported": say, **stop}, _REPLIES[say]
