"""Write the generated parts of docs/: `python tests/manual.py`. With `--check`, fail if they are out of date."""

import re
import sys
from collections import defaultdict
from pathlib import Path

from progressfile.runner.cli import COMMANDS
from progressfile.runner.cli.app import build
from progressfile.runner.core.endings import ENDINGS
from progressfile.runner.core.instants import span
from progressfile.runner.core.transitions import MOVES, PAUSES, REACTIONS

DOCS = Path(__file__).resolve().parent.parent / "docs"


def help_pages(command, name="progress", parent=None):
    context = command.context_class(command, info_name=name, parent=parent, terminal_width=110)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for name, inner in getattr(command, "commands", {}).items():
        yield from help_pages(inner, name, context)


def state_diagram():
    arrows = defaultdict(list)
    for (before, event), after in MOVES.items():
        if before != after:
            arrows[before, after].append(event)
    lines = "".join(f"    {before} --> {after}: {', '.join(events)}\n" for (before, after), events in arrows.items())
    return f"```mermaid\nstateDiagram-v2\n    [*] --> pending\n{lines}```\n"


def table(*rows):
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def edits_table():
    marks = [f"`{mark}`" if mark else "another word" for mark in next(iter(REACTIONS.values()))]
    return table(["The mark becomes", *marks], *([when, *row.values()] for when, row in REACTIONS.items()))


def pauses_table():
    rows = (
        [
            f"`{reason}`" if reason else "none: the owner's pause",
            "yes" if rule.notifies else "no",
            "`resume`" if rule.needs_resume else "`resume`, or new work",
        ]
        for reason, rule in PAUSES.items()
    )
    return table(["The entry's `reason`", "Notice", "Lifted by"], *rows)


def endings_table():
    rows = (
        [rule.words.capitalize(), rule.counts, span(rule.patience_seconds) if rule.patience_seconds else ""]
        + ["goes on" if rule.resumes else "ends"]
        for rule in ENDINGS.values()
    )
    return table(["The agent", "Counts as", "Is passed over after trouble for", "Its conversation"], *rows)


def main(check):
    parts = {
        "commands.md": "\n".join(help_pages(build(list(COMMANDS)))),
        "architecture.md": "\n".join([state_diagram(), edits_table()]),
        "run.md": endings_table(),
        "answers.md": pauses_table(),
    }
    for name, part in parts.items():
        old = (DOCS / name).read_text("utf-8")
        before, _, after = re.split(r"(?<=<!-- generated -->\n)(.*)(?=<!-- end -->)", old, flags=re.S)
        if check and before + part + after != old:
            sys.exit(f"docs/{name} is out of date; run `python tests/manual.py`")
        if not check:
            (DOCS / name).write_text(before + part + after, "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:] == ["--check"])
