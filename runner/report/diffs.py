"""A phase's change for the page."""

from dataclasses import replace
from html import escape

from progressfile.runner.core.text import printable
from progressfile.runner.workspace.change import Change
from progressfile.runner.workspace.patch import render, without_secrets

_OPEN_LINES = 40  # a longer diff is folded
_MOST_LINES = 3000
_LINE_CHARACTERS = 500
_LARGEST_FILE = 1000**2
_STYLES = {"+": "plus", "-": "minus", "@": "place"}


def diff_html(change: Change, command: str, *, may_open: bool) -> str:
    """`command` prints the whole of it."""
    change, secrets = without_secrets(change)
    notes = [f"{path} is not shown, since it looks like a secret." for path in secrets]
    shown = {}
    for path, edit in change.files().items():
        if any(version and len(version.data) > _LARGEST_FILE for version in edit):
            notes.append(f"{path} is too large to show.")
        else:
            shown[path] = edit
    patch = render(replace(change, edits=shown), summary=False, binary=False) if shown else b""
    lines = printable(patch.decode(errors="replace")).splitlines()
    if len(lines) > _MOST_LINES:
        notes.append(f"`{command}` prints the other {len(lines) - _MOST_LINES:,} lines.")
    parts = [f"<p><small>{escape(printable(note))}</small></p>" for note in notes]
    if lines:
        state = " open" if may_open and len(lines) <= _OPEN_LINES else ""
        body = "".join(map(_line, lines[:_MOST_LINES]))
        parts.append(
            f'<details{state}><summary>Diff, {len(lines):,} lines</summary><pre class="diff">{body}</pre></details>'
        )
    return "".join(parts)


def _line(line: str) -> str:
    text = escape(line[:_LINE_CHARACTERS]) + ("…" if len(line) > _LINE_CHARACTERS else "")
    style = "file" if line.startswith(("diff --git", "+++ ", "--- ")) else _STYLES.get(line[:1])
    return f'<span class="{style}">{text}</span>\n' if style else f"{text}\n"
