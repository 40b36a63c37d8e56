"""For generated plans of every shape and any run of commands, only the intended bytes change."""

import re
import shutil

import mistune
from hypothesis import given, settings
from hypothesis import strategies as st

from progressfile.parsers.plan.fields import escape, one_line, unescape
from support.desk import call

# For each shape: what comes first, and a phase as pending and as done.
SHAPES = {
    "native": ("# PROGRESS\n\n", "- [{m}] Phase {n}: {t} | Status: **{s}** | Notes: —\n", "pending", "done"),
    "checklist": ("", "* [{m}] {t} {n}\n", "", ""),
    "steps": ("", "{n}. [{m}] {t} {n}\n   - [{m}] step\n", "", ""),
    "groups": ("", "- [{m}] {n}. Group\n  - [{m}] {n}.1 {t}\n", "", ""),
    "sections": ("", "## Phase {n}: Part\n\n- [{m}] T00{n} {t}\n\n", "", ""),
    "status lines": ("", "### Phase {n}: {t}\n- **Status:** {s}\n\n", "pending", "complete"),
    "table": ("| Phase | Name | Status |\n|---|---|---|\n", "| {n} | {t} | {s} |\n", "⬜ Open", "✅ Closed"),
    "tags": ("", "## Step {n}: {t} ({s})\n\n", "pending", "done"),
}
AROUND = ["", "<!--\n- [ ] no\n-->\n\n", "```\n- [ ] no\n```\n\n", "> - [ ] no\n\n", "Prose\u2028with\x0cbreaks.\n\n"]
PIECES = [
    "|",
    "`",
    "\\",
    "<b>",
    "<!--",
    "\n",
    " ",
    "x",
    "é",
    "| Status: **done**",
    "| Notes: ",
    "[x]",
    "$1",
    "**",
    "✅",
]
MARKERS = re.compile(r" \| Notes:[^\r\n]*| \| Status: \*\*\w+\*\*|\[[ x]\]|[⬜✅🔄❌]|(?i:in.progress|pending|done|"
                     r"completed?|open|closed|failed|blocked)")  # fmt: skip

texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
commands = st.tuples(st.sampled_from(["next", "done", "fail", "retry", "note"]), st.integers(0, 9), texts)


@st.composite
def plans(draw):
    head, row, *words = SHAPES[draw(st.sampled_from(sorted(SHAPES)))]
    titles = st.sampled_from(["Paint", "Größe", "塗る", "Use `a`", "Mark it done later"])
    phases = draw(st.lists(st.tuples(titles, st.booleans()), min_size=2, max_size=4))
    rows = "".join(row.format(n=n, t=t, m=" x"[done], s=words[done]) for n, (t, done) in enumerate(phases, 1))
    text = draw(st.sampled_from(AROUND)) + head + rows + "\n" + draw(st.sampled_from(AROUND))
    text = text.rstrip("\n") if draw(st.booleans()) else text
    return draw(st.sampled_from(["", "\ufeff"])) + text.replace("\n", draw(st.sampled_from(["\n", "\r\n", "\r"])))


def structure(text):
    def walk(tokens):
        blocks = (token for token in tokens if token["type"] != "blank_line")
        leaves = ("paragraph", "block_text", "heading", "table_cell")
        return [(t["type"], () if t["type"] in leaves else walk(t.get("children", ()))) for t in blocks]

    return walk(mistune.create_markdown(renderer=None, plugins=["table"])(text.lstrip("\ufeff")))


@settings(max_examples=120)
@given(plans(), st.lists(commands, min_size=1, max_size=6))
def test_only_the_intended_bytes_change(desk, plan, script):
    shutil.rmtree(desk.home, ignore_errors=True)
    desk.write(plan)
    for command, index, text in script:
        before = desk.json("show", "--file", desk.plan)["phases"]
        phase = before[index % len(before)]
        args = {"next": [], "note": ["--phase", phase["id"], "x" + text]}.get(command, [phase["id"]])
        result = call(command, *args, "--file", desk.plan)
        assert result.code == (command == "fail" and phase["status"] == "done"), result
        after = desk.json("show", "--file", desk.plan)["phases"]
        changed = [new for old, new in zip(before, after, strict=True) if old != new]
        if command == "next":
            assert [new["status"] for new in changed] in ([], ["in_progress"])
        elif command == "note":
            assert [new["status"] for new in after] == [old["status"] for old in before]
            assert after[index % len(after)]["notes"].endswith(one_line("x" + text))
        elif not result.code:
            assert changed in (
                [],
                [phase | {"status": {"done": "done", "fail": "failed", "retry": "pending"}[command]}],
            )
        assert MARKERS.sub("", desk.text()) == MARKERS.sub("", plan)
        assert structure(desk.text()) == structure(plan)


@settings(max_examples=500)
@given(texts, st.sampled_from(["", "fields"]))
def test_escaped_text_reads_back_the_same(text, pipes):
    assert unescape(escape(text, pipes=pipes)) == text


# For each plan without states: what comes first, and a step.
UNMARKED = [
    ("# Plan\n\n", "## Step {n}: {t}\n\nSome text.\n\n"),
    ("", "Task {n}: {t}\n---\n- a point\n\n"),
    ("## Implementation\n", "### {n}. {t}\n"),
    ("## Steps\n\n", "{n}. {t}\n   goes on here\n   - a point\n"),
    ("## Steps\n\n", "**Step {n}: {t}**\n\nSome text.\n\n"),
]
ADDED = re.compile(r" \| (?:Status|Notes): [^\r\n]*|\*\*Status:\*\* [^\r\n]*")


def rows_of_text(text):
    return [row for row in re.split("[\r\n]", ADDED.sub("", text)) if row]


@settings(max_examples=80)
@given(
    st.sampled_from(UNMARKED), st.sampled_from(AROUND), st.sampled_from(["\n", "\r\n"]), st.lists(commands, max_size=6)
)
def test_a_plan_without_states_gains_only_markers(desk, shape, after, line_end, script):
    shutil.rmtree(desk.home, ignore_errors=True)
    head, step = shape
    titles = ["Paint", "Größe", "Mark it done later"]
    steps = "".join(step.format(n=n, t=title) for n, title in enumerate(titles, 1))
    plan = f"{head}{steps}\n{after}".replace("\n", line_end)
    desk.write(plan)
    expected = dict.fromkeys("123", "pending")
    for command, index, text in script:
        key = "123"[index % 3]
        if command == "next":
            if phase := desk.json("next", "--file", desk.plan).get("phase"):
                expected[phase["id"]] = "in_progress"
        elif command == "note":
            desk.ok("note", "--phase", key, "x" + text, "--file", desk.plan)
        elif not call(command, key, "--file", desk.plan).code:
            expected[key] = {"done": "done", "fail": "failed", "retry": "pending"}[command]
        phases = desk.json("show", "--file", desk.plan)["phases"]
        assert {phase["id"]: phase["status"] for phase in phases} == expected
        assert rows_of_text(desk.text()) == rows_of_text(plan)
