"""The report as one page that loads nothing from outside."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from html import escape
from importlib.resources import files

import mistune

from progressfile.runner.core.instants import span
from progressfile.runner.core.text import printable
from progressfile.runner.operations.answers import PhaseInfo
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.report.diffs import diff_html
from progressfile.runner.report.log import describe
from progressfile.runner.report.needs import Need
from progressfile.runner.report.results import kept_change
from progressfile.runner.report.spending import spending_in
from progressfile.runner.report.summary import CommitInfo, Summary
from progressfile.runner.report.summary_text import done_line
from progressfile.runner.report.timeline import Stretch

_ROWS = 200
_FEW = 12  # with more phases, the diffs and the timeline start folded
_MANY = 30  # a longer list starts folded, so that it hides no other
_DIFF_BYTES = 8 * 1000**2
_RESULTS = {"done": "done", "retry": "not finished", "failed": "failed", "cut": "interrupted", "wait": "waiting"}


def _text(text: object) -> str:
    return escape(printable(str(text)))


def _with_code(text: object) -> str:
    """For our own sentences, which have their commands in backticks."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", _text(text))


class _Inert(mistune.HTMLRenderer):
    """mistune keeps images, which would be fetched."""

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return f"[image: {text}]"


def _plan(markdown: str) -> str:
    render = mistune.create_markdown(renderer=_Inert(escape=True), plugins=["table", "task_lists", "strikethrough"])
    text = markdown.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return str(render(printable(text)))


def _section(title: str, items: Iterable[str], style: str = "") -> str:
    rows = [f"<li>{item}</li>" for item in items]
    body = "".join(rows)
    if not rows:
        return ""
    if len(rows) > _MANY and not style:
        return f"<details><summary>{title} ({len(rows)})</summary><ul>{body}</ul></details>"
    return f'<section class="{style}"><h2>{title}</h2><ul>{body}</ul></section>'


def _phase(phase: PhaseInfo) -> str:
    return f"<b>{_text(phase.id)}</b> {_text(phase.title)} <small>{_text(phase.notes)}</small>"


def _need(need: Need) -> str:
    return _with_code(need.text) + (_command(need.command) if need.command else "")


def _command(command: str) -> str:
    return f'<code class="command">{_text(command)}</code>'


def _done(summary: Summary, transaction: Transaction) -> Iterator[str]:
    state = transaction.state
    room = _DIFF_BYTES
    for phase in summary.done:
        change = kept_change(state, transaction.path, state.identity(state.plan.by_id[phase.id]))
        command = f"progress diff {phase.id}"
        diff = diff_html(change, command, may_open=len(summary.done) <= _FEW) if change and room > 0 else ""
        room -= len(diff)
        if change and not diff and change.files():
            diff = _command(command)
        yield f"{_text(done_line(phase))} <small>{_text(phase.notes)}</small>{diff}"


def _commit(commit: CommitInfo) -> str:
    return f"<code>{_text(commit.commit)}</code> {_text(commit.subject)}"


class _Axis:
    """Places moments on the timeline, in per cent of its width."""

    def __init__(self, stretches: list[Stretch]) -> None:
        self.start = min(stretch.start for stretch in stretches)
        end = max(stretch.end for stretch in stretches)
        self.seconds = max((end - self.start).total_seconds(), 1)

    def at(self, moment: datetime) -> float:
        return round(100 * (moment - self.start).total_seconds() / self.seconds, 3)

    def bar(self, stretch: Stretch) -> str:
        left = self.at(stretch.start)
        hint = f"{_RESULTS[stretch.result]}, {span((stretch.end - stretch.start).total_seconds())}"
        style = f"left:{left}%;width:{self.at(stretch.end) - left:.3f}%"
        return f'<i class="{stretch.result}" style="{style}" title="{hint}"></i>'

    def labels(self) -> str:
        style = "%a %H:%M"
        if self.seconds < 600:
            style = "%H:%M:%S"
        elif self.seconds < 86400:
            style = "%H:%M"
        moments = (self.start + timedelta(seconds=self.seconds * fifth / 5) for fifth in range(6))
        return "".join(f"<span>{moment.astimezone():{style}}</span>" for moment in moments)


def _phase_lanes(summary: Summary, axis: _Axis) -> list[tuple[str, str]]:
    lanes: dict[str, str] = defaultdict(str)
    for stretch in summary.stretches:
        if stretch.phase:
            lanes[f"{stretch.phase} {stretch.label}"] += axis.bar(stretch)
    return list(lanes.items())[-_ROWS:]


def _waiting_lane(summary: Summary, axis: _Axis) -> str:
    waits = [stretch for stretch in summary.stretches if not stretch.phase][-_ROWS:]
    marks = [axis.bar(wait) for wait in waits]
    marks += [f'<i class="reset" style="left:{axis.at(wait.end)}%"></i>' for wait in waits if wait.label == "limit"]
    return "".join(marks)


def _quota_lane(summary: Summary, axis: _Axis) -> str:
    marks = []
    for at, line in summary.night:
        if "used" in line and at >= axis.start:
            used = min(float(line["used"]), 100)
            marks.append(f'<i class="quota" style="left:{axis.at(at)}%;height:{used}%" title="{used:.0f}%"></i>')
    return "".join(marks[-_ROWS:])


def _timeline(summary: Summary) -> str:
    if not summary.stretches:
        return ""
    axis = _Axis(summary.stretches)
    lanes = _phase_lanes(summary, axis)
    lanes.append(("Waiting", _waiting_lane(summary, axis)))
    lanes.append(("Quota used", _quota_lane(summary, axis)))
    grid = "".join(
        f'<div class="name">{_text(name)}</div><div class="lane">{bars}</div>' for name, bars in lanes if bars
    )
    key = "".join(f'<span><i class="{kind}"></i>{name}</span>' for kind, name in {**_RESULTS, "reset": "reset"}.items())
    state = " open" if len(lanes) <= 2 * _FEW else ""
    return (
        f'<details{state}><summary>The night</summary><p class="key">{key}</p><div class="timeline">{grid}<div></div>'
        f'<div class="axis">{axis.labels()}</div></div></details>'
    )


def _body(summary: Summary, transaction: Transaction) -> str:
    markdown = "" if summary.standing.error else transaction.state.plan.source.text
    task = _text(summary.standing.entry["task_name"])
    figures = {
        "phases done": summary.standing.progress_text().partition(",")[0],
        "working": span(summary.seconds(waiting=False)),
        "waiting": span(summary.seconds(waiting=True)),
        "tokens": f"{summary.tokens:,}" if summary.tokens else "—",
        "commits": len(summary.commits),
    }
    tiles = "".join(f"<span><b>{value}</b>{name}</span>" for name, value in figures.items())
    latest = summary.night[-2000:]
    journal = "".join(f"{at.astimezone():%a %H:%M:%S}  {_text(describe(line))}\n" for at, line in latest)
    parts = [
        f'<h1>{task}</h1><p class="figures">{tiles}</p>',
        _section("Needs you", map(_need, summary.all_needs), "alert"),
        _section("To merge", [_command(summary.merge)] if summary.merge else []),
        _section("Checks", [_with_code(summary.checks)] if summary.checks else []),
        _section("Done", _done(summary, transaction) if summary.done else ()),
        _section("Other commits", map(_commit, summary.other_commits)),
        _section("Left", (_with_code(f"{one.id}: {one.title} — {one.why}") for one in summary.still_open)),
        _section("Skipped", map(_phase, summary.skipped)),
        _section("Set aside", map(_with_code, summary.set_aside_lines())),
        _section("Left as it is", map(_text, summary.left_lines())),
        _section("Another model", map(_text, summary.fallbacks)),
        _section("Time and quota", map(_text, spending_in(summary.night))),
        _timeline(summary),
        f'<details><summary>The plan</summary><div class="plan">{_plan(markdown)}</div></details>',
        f"<details><summary>Journal</summary><pre>{journal}</pre></details>",
    ]
    return "\n".join(filter(None, parts))


def summary_page(reports: Sequence[tuple[Summary, Transaction]]) -> str:
    task = _text(", ".join(summary.standing.entry["task_name"] for summary, _ in reports))
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"<title>{task}</title><style>{files(__package__).joinpath('page.css').read_text('utf-8')}</style></head>\n"
        "<body>\n" + "\n".join(_body(*report) for report in reports) + "\n</body></html>\n"
    )
