"""The morning summary as one page that loads nothing from outside."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from html import escape
from importlib.resources import files

import mistune

from progressfile.runner.core.instants import span
from progressfile.runner.core.text import printable
from progressfile.runner.report.log import describe
from progressfile.runner.report.status import progress_text
from progressfile.runner.report.summary import Report
from progressfile.runner.report.timeline import Stretch

_ROWS = 200
_RESULTS = {"done": "done", "retry": "not finished", "failed": "failed", "cut": "interrupted", "wait": "waiting"}


def _text(text: object) -> str:
    return escape(printable(str(text)))


class _Inert(mistune.HTMLRenderer):
    """mistune keeps images, which would be fetched."""

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return f"[image: {text}]"


def _plan(markdown: str) -> str:
    render = mistune.create_markdown(renderer=_Inert(escape=True), plugins=["table", "task_lists", "strikethrough"])
    return str(render(printable(markdown.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))))


def _section(title: str, items: Iterable[str], style: str = "") -> str:
    body = "".join(f"<li>{item}</li>" for item in items)
    return body and f'<section class="{style}"><h2>{title}</h2><ul>{body}</ul></section>'


def _phase(phase: dict[str, object]) -> str:
    return f"<b>{_text(phase['id'])}</b> {_text(phase['title'])} <small>{_text(phase['notes'])}</small>"


class _Axis:
    def __init__(self, start: datetime, end: datetime) -> None:
        self.start, self.seconds = start, max((end - start).total_seconds(), 1)

    def at(self, moment: datetime) -> float:
        return round(100 * (moment - self.start).total_seconds() / self.seconds, 3)

    def bar(self, stretch: Stretch) -> str:
        left = self.at(stretch.start)
        hint = f"{_RESULTS[stretch.result]}, {span((stretch.end - stretch.start).total_seconds())}"
        style = f"left:{left}%;width:{self.at(stretch.end) - left:.3f}%"
        return f'<i class="{stretch.result}" style="{style}" title="{hint}"></i>'

    def labels(self) -> str:
        style = "%H:%M:%S" if self.seconds < 600 else "%H:%M" if self.seconds < 86400 else "%a %H:%M"
        moments = (self.start + timedelta(seconds=self.seconds * n / 5) for n in range(6))
        return "".join(f"<span>{moment.astimezone():{style}}</span>" for moment in moments)


def _timeline(report: Report) -> str:
    if not report.stretches:
        return ""
    start = min(stretch.start for stretch in report.stretches)
    axis = _Axis(start, max(stretch.end for stretch in report.stretches))
    lanes: dict[str, str] = {}
    for stretch in report.stretches:
        if stretch.phase:
            name = f"{stretch.phase} {stretch.label}"
            lanes[name] = lanes.get(name, "") + axis.bar(stretch)
    rows = list(lanes.items())[-_ROWS:]
    if waits := [stretch for stretch in report.stretches if not stretch.phase][-_ROWS:]:
        resets = (f'<i class="reset" style="left:{axis.at(w.end)}%"></i>' for w in waits if w.label == "limit")
        rows.append(("Waiting", "".join([*map(axis.bar, waits), *resets])))
    used = [(at, min(float(event["used"]), 100)) for at, event in report.night if "used" in event and at >= start]
    if used:
        marks = (
            f'<i class="quota" style="left:{axis.at(at)}%;height:{n}%" title="{n:.0f}%"></i>' for at, n in used[-_ROWS:]
        )
        rows.append(("Quota used", "".join(marks)))
    grid = "".join(f'<div class="name">{_text(name)}</div><div class="lane">{bars}</div>' for name, bars in rows)
    key = "".join(f'<span><i class="{kind}"></i>{name}</span>' for kind, name in {**_RESULTS, "reset": "reset"}.items())
    return (
        f'<section><h2>The night</h2><div class="timeline">{grid}<div></div><div class="axis">{axis.labels()}</div>'
        f'</div><p class="key">{key}</p></section>'
    )


def report_page(report: Report, markdown: str) -> str:
    task = _text(report.row["task_name"])
    figures = {
        "phases done": progress_text(report.row),
        "working": span(report.seconds(waiting=False)),
        "waiting": span(report.seconds(waiting=True)),
        "tokens": f"{report.tokens:,}" if report.tokens else "—",
        "commits": len(report.commits),
    }
    journal = "".join(f"{at.astimezone():%a %H:%M:%S}  {_text(describe(e))}\n" for at, e in report.night[-2000:])
    tiles = "".join(f"<span><b>{value}</b>{name}</span>" for name, value in figures.items())
    parts = [
        f'<h1>{task}</h1><p class="figures">{tiles}</p>',
        _section("Needs you", map(_text, report.needs_you), "alert"),
        _timeline(report),
        _section("Failed", map(_phase, report.failed)),
        _section("Done", map(_phase, report.done)),
        _section("Commits", (f"<code>{_text(c['commit'])}</code> {_text(c['subject'])}" for c in report.commits)),
        f'<section><h2>The plan</h2><div class="plan">{_plan(markdown)}</div></section>',
        f"<details><summary>Journal</summary><pre>{journal}</pre></details>",
    ]
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"<title>{task}</title><style>{files(__package__).joinpath('page.css').read_text('utf-8')}</style></head>\n"
        "<body>\n" + "\n".join(filter(None, parts)) + "\n</body></html>\n"
    )
