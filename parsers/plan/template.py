"""The native form of a new plan."""

from collections.abc import Sequence

from progressfile.parsers.plan.fields import escape

_TEMPLATES = {
    "en": """\
# PROGRESS — {task} — {date}

## Session
- Session label: {label}
- Registered: {registered}

## Phases
{phases}

## Status values
`pending` / `in_progress` / `done` / `failed`

## Last wake-up
- Timestamp: —
- Window reset: —
- Source: —
""",
    "de": """\
# PROGRESS — {task} — {date}

## Session
- Session-Label: {label}
- Registriert: {registered}

## Phasen
{phases}

## Status-Werte
`pending` / `in_progress` / `done` / `failed`

## Letzte Wake-Up-Aktivierung
- Timestamp: —
- Window-Reset-Zeit: —
- Quelle: —
""",
}
_PLACEHOLDERS = {"en": "<description>", "de": "<Beschreibung>"}
_ROW = "- [ ] Phase {number}: {title} | Status: **pending** | Notes: —"


def phase_row(number: int, title: str) -> str:
    return _ROW.format(number=number, title=escape(title, pipes="fields"))


def new_plan(task: str, label: str, registered: str, titles: Sequence[str], lang: str = "en") -> str:
    """A plan with these phases, or one placeholder. `registered` is an ISO 8601 time."""
    rows = [phase_row(number, title) for number, title in enumerate(titles, 1)]
    if not rows:
        rows = [_ROW.format(number=1, title=_PLACEHOLDERS[lang])]
    return _TEMPLATES[lang].format(
        task=escape(task),
        date=registered[:10],
        label=escape(label),
        registered=registered,
        phases="\n".join(rows),
    )
