"""The morning summary."""

from datetime import datetime
from typing import Any, NamedTuple

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Status
from progressfile.runner.core.checks import unapproved
from progressfile.runner.core.instants import clock_time, iso, span
from progressfile.runner.core.text import brief, count
from progressfile.runner.job import Job
from progressfile.runner.operations.answers import describe_phase
from progressfile.runner.registry import journal
from progressfile.runner.report.status import Row, progress_text, standing
from progressfile.runner.report.timeline import Dated, Stretch, last_night, stretches

_SHOWN = 30


class Report(NamedTuple):
    row: Row
    night: list[Dated]
    stretches: list[Stretch]
    done: list[dict[str, Any]]
    failed: list[dict[str, Any]]
    needs_you: list[str]

    def seconds(self, *, waiting: bool) -> float:
        return sum((s.end - s.start).total_seconds() for s in self.stretches if (s.result == "wait") == waiting)

    @property
    def tokens(self) -> int:
        return sum(event.get("tokens", 0) for _, event in self.night)

    @property
    def commits(self) -> list[dict[str, str]]:
        return [{"commit": e["commit"], "subject": e.get("text", "")} for _, e in self.night if "commit" in e]

    def as_json(self) -> dict[str, Any]:
        return {
            **{key: self.row[key] for key in ("id", "task_name", "status", "counts")},
            "from": iso(self.night[0][0]) if self.night else None,
            "to": iso(self.night[-1][0]) if self.night else None,
            **{"done": self.done, "failed": self.failed, "needs_you": self.needs_you},
            "working_seconds": round(self.seconds(waiting=False)),
            "waiting_seconds": round(self.seconds(waiting=True)),
            **{"tokens": self.tokens, "commits": self.commits},
        }


def build_report(job: Job, since: datetime | None = None) -> Report:
    row = standing(job.session or "", job.entry, job.now)
    night = last_night(journal.newest_first(job.path), since)
    # The plan says what is done; the journal only says when.
    ended = {event.get("phase") for _, event in night if event["event"] == "done"}
    phases = [] if row.get("error") else job.plan.phases
    done = [describe_phase(phase) for phase in phases if phase.done and phase.id in ended]
    failed = [describe_phase(phase) for phase in phases if phase.status is Status.FAILED]
    return Report(row, night, stretches(night, job.now), done, failed, _needs_you(job, row, night))


def _needs_you(job: Job, row: Row, night: list[Dated]) -> list[str]:
    if row.get("error"):
        return [row["error"]]
    needs = []
    if row["counts"]["failed"]:
        needs.append(f"{count(row['counts']['failed'], 'failed phase')}: mend the cause, then `progress retry`")
    if row["status"] == "paused" and row.get("reason") != "failed":
        needs.append(f"paused ({row.get('detail') or row.get('reason') or 'by you'}); `progress resume` goes on")
    if row["status"] == "active" and row.get("mode") and not row["run_alive"]:
        needs.append(f"the run is not alive; `progress {'run' if row['mode'] == 'run' else 'resume'}` goes on")
    elif row["overdue"]:
        needs.append("the wake-up is overdue; see whether the chat is closed or shows a dialog")
    lost = {str(event.get("phase")) for _, event in night if event["event"] == "lost"} - job.plan.by_id.keys()
    if lost:
        needs.append(f"phase {', '.join(sorted(lost)[:5])} went from the plan before it was done; see `progress log`")
    if row["status"] == "done" and (left := job.plan.left_out()):
        items = count(len(left), "open item")
        needs.append(f"{items} not read as work, from line {left[0].line}; see `progress check`")
    try:
        if waiting := unapproved(job.plan, job.approval):
            needs.append(f"{count(len(waiting), 'check')} not approved; read them with `progress trust`")
    except UserError as error:
        needs.append(str(error))
    return needs


def report_text(report: Report, now: datetime, *, advice: bool = True) -> str:
    row, night = report.row, report.night
    period = f" ({clock_time(night[0][0], now)} to {clock_time(night[-1][0], now)})" if night else ""
    sections = {
        "Done": [f"{phase['id']}: {phase['title']}" for phase in report.done],
        "Failed": [f"{p['id']}: {p['title']} — {p['notes'][-300:] or 'no reason given'}" for p in report.failed],
        "Commits": [f"{commit['commit']} {commit['subject']}" for commit in report.commits],
        "Needs you": report.needs_you if advice else [],
    }
    lines = [f"{brief(row['task_name'], 80)}: {progress_text(row)}{period}"]
    for name, items in sections.items():
        more = [f"  and {len(items) - _SHOWN} more"] if len(items) > _SHOWN else []
        lines += [f"{name}:", *(f"  {brief(item, 500)}" for item in items[:_SHOWN]), *more] if items else []
    tokens = f", {report.tokens:,} tokens" if report.tokens else ""
    working, waiting = (span(report.seconds(waiting=waiting)) for waiting in (False, True))
    return "\n".join([*lines, f"Worked {working}, waited {waiting}{tokens}."])
