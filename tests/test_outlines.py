"""The outline comes first, and the states after it."""

import json
import os
import shlex

import pytest

from progressfile.parsers.plan.parse import parse_plan

TASKS = "## Task 1: Dig\n- [ ] mark out\n- [ ] lift the turf\n## Task 2: Fill\n- [ ] hose\n- [ ] fish\n"
STEPS = "## Step 1: Dig\nText.\n## Step 2: Fill\nText.\n"
OPEN = [("Dig", "pending"), ("Fill", "pending")]
HALF = [("Dig", "done"), ("Fill", "pending")]
DONE = [("Dig", "done"), ("Fill", "done")]
THREE = [("Dig", "pending"), ("Line", "pending"), ("Fill", "pending")]
READINGS = {
    "steps without states": (STEPS, OPEN),
    "a word that we don't know": ("## Session 1: Dig\n## Session 2: Fill\n", OPEN),
    "another language": ("## Шаг 1: Dig\n## Шаг 2: Fill\n", OPEN),
    "numbers under a heading for steps": ("# Pond\n## Implementation\n### 1. Dig\n### 2. Fill\n## Risks\n", OPEN),
    "a list under such a heading": ("# Pond\n## Why\n1. Frogs\n2. Calm\n## Steps\n1. Dig\n2. Fill\n", OPEN),
    "small steps": (TASKS, OPEN),
    "a last task without boxes": ("## Task 1: Dig\n- [x] mark out\n## Task 2: Fill\nSlowly.\n", HALF),
    "boxes with ids": ("## Phase 1: Pond\n- [x] T001 Dig\n- [ ] T002 Fill\n", HALF),
    "test boxes after the steps": (STEPS + "## Testing\n- [ ] It holds water\n", OPEN),
    "a quoted status": ("## Step 1: Dig\n\na\n\nb\n\nc\n\nStatus: 200 OK\n## Step 2: Fill\n", OPEN),
    "a fence in a fence": ("## Task 1: Dig\n```md\n```sh\nls\n```\n- [ ] sample\n```\n## Task 2: Fill\n", OPEN),
    "a fence around it all": ("```md\n# Pond\n- [x] Dig\n- [ ] Fill\n\n```sh\n- [ ] no\n```\n```\n", HALF),
    "two samples": ("```md\n- [ ] no\n```\n- [x] Dig\n- [ ] Fill\n```md\n- [ ] no\n```\n", HALF),
    "a reviewer's suggestion": ("## Tasks\n- [x] Dig\n- [x] Fill\n## QA Results\n- [ ] Lilies\n", DONE),
    "a phase that was put in": ("- [x] Phase 2: Dig\n- [ ] Phase 2.1: Fill\n", HALF),
    "words for marks": ("- [DONE] Dig\n- [TODO] Fill\n", HALF),
    "a box after the number": ("## Phase 1: Pond\n### 1.1. [x] Dig\n### 1.2. [ ] Fill\n", HALF),
    "a ticket column": ("| Ticket | Title | Status |\n|-|-|-|\n| P-1 | Dig | done |\n| P-2 | Fill | todo |\n", HALF),
    "ids in any column": ("| Feature | Status |\n|-|-|\n| F1 Dig | done |\n| F2 Fill | todo |\n", HALF),
    "a lone step before the phases": ("## Step 0: Dig\n## Phase 1: Line\n## Phase 2: Fill\n", THREE),
    "dated milestones": ("- [x] (2026-01-02) Milestone 1: Dig\n- [ ] Milestone 2: Fill\n", HALF),
    "bold steps in one paragraph": ("## Steps\n**Step 1: Dig**\nDeep.\n**Step 2: Fill**\n", OPEN),
    "a list that goes on": (
        "## Steps\n1. Dig\n2. Line\n## Later on\n3. Fill\n",
        THREE,
    ),
    "one hash too many": (
        "## Step 0: Dig\n## Step 1: Line\n### Step 2: Fill\n",
        THREE,
    ),
    "a final step": (STEPS + "## Final step: Fish\n", [*OPEN, ("Final step: Fish", "pending")]),
    "a field called status": ("## Step 1: Dig\nReturn:\n- status: completed\n## Step 2: Fill\n", OPEN),
    "ticked prerequisites": ("## Prerequisites\n- [x] a spade\n## Steps\n1. Dig\n2. Fill\n", OPEN),
    "numbered risks": ("## Implementation\n### 1. Dig\n### 2. Fill\n## Risks\n### 1. Rain\n", OPEN),
    "numbered small steps": ("## Task 1: Dig\n- [ ] a\n## Task 2: Fill\n- [ ] 1. b\n- [ ] 2. c\n", OPEN),
    "a list of stages": ("# Pond\n## Why\nFrogs.\n## Stages\n1. Dig\n2. Fill\n", OPEN),
    "lists after a lone phase": ("# Pond\n## Phase 1: Dig\n- [x] mark out\n## Water\n- [ ] Fill\n", HALF),
    "a status that says not done": ("# Pond\nStatus: agreed, but not implemented\n" + STEPS, OPEN),
    "a plan that says it is done": ("# Pond\n**Status:** complete\n" + STEPS, DONE),
}


def show(desk, *options):
    return desk.json("show", "--file", desk.plan, *options)["phases"]


def checks(desk):
    return [phase.verify for phase in parse_plan(desk.text()).phases if phase.verify]


def titles_and_states(desk, *options):
    return [(phase["title"], phase["status"]) for phase in show(desk, *options)]


@pytest.mark.parametrize("kind", READINGS)
def test_the_phases_are_the_steps_of_the_outline(desk, kind):
    text, expected = READINGS[kind]
    desk.write(text)
    assert titles_and_states(desk) == expected
    for phase in show(desk):
        desk.ok("done", phase["id"], "--file", desk.plan)
    assert titles_and_states(desk) == [(title, "done") for title, _ in expected]


@pytest.mark.parametrize(
    "text",
    [
        "# Pond\n## 1. Dig\n## 2. Fill\n",
        "# Pond\n## Overview\n## Dig\n## Fill\n",
        "# Pond\n## Overview\nText.\n## Approach\n- Dig\n- Fill\n",
        "# Pond\n## Done\n- Draw\n## Next\n1. Dig\n2. Fill\n",
        "## Out of scope\n- [ ] Dig\n- [ ] Fill\n",
    ],
)
def test_a_refusal_names_an_option_that_works(desk, text):
    desk.write(text)
    option = shlex.split(desk.error("next", "--file", desk.plan).rpartition("give ")[2])
    assert titles_and_states(desk, *option) == OPEN


def test_the_refusal_of_a_lone_task_names_an_option_that_works(desk):
    desk.write("# Pond\n### Task 1: Dig\nDeep.\n")
    assert "give --by heading" in desk.error("next", "--file", desk.plan)
    assert titles_and_states(desk, "--by", "heading") == [("Dig", "pending")]


def test_the_option_for_steps_in_two_sections_covers_both(desk):
    desk.write("# Pond\n## Digging steps\n1. a\n2. b\n## Filling steps\n1. c\n2. d\n")
    assert "give --by heading" in desk.error("next", "--file", desk.plan)
    assert len(show(desk, "--by", "heading")) == 2


def test_a_verify_in_a_fence_is_named_as_text(desk):
    desk.write(STEPS + "\n**Verify:**\n\n```sh\nmake\n```\n")
    assert ":6: note: this Verify is only text" in desk.ok("check", "--file", desk.plan)


def test_a_log_is_no_plan(desk):
    desk.write("# Work log\n" + STEPS)
    assert "no phases" in desk.error("next", "--file", desk.plan)


@pytest.mark.parametrize(
    "text",
    [
        "**Step 1 complete**\n" + STEPS,
        STEPS + "## Record\nAll two steps are complete.\n",
        STEPS.replace("Text.", "**Completed:** 2026-01-02", 1),
        "# Pond\nStatus: the hole was implemented on Monday.\n## Steps\n1. Dig\n2. Fill\n",
        "# Pond\n## Record\n- Stage 1 done (2026-01-02)\n## Stages\n1. Dig\n2. Fill\n",
    ],
)
def test_it_asks_when_only_the_text_says_done(desk, text):
    desk.write(text)
    assert "phase 1 is not marked, but line" in desk.error("next", "--file", desk.plan)
    desk.ok("retry", 1, "--file", desk.plan)
    assert desk.json("next", "--file", desk.plan)["phase"]["id"] == "1"


def test_check_says_that_nothing_is_marked_and_fix_leaves_it_so(desk):
    desk.write(STEPS)
    assert "nothing in it is marked yet" in desk.ok("check", "--fix", "--file", desk.plan)
    assert desk.text() == STEPS


def test_check_is_not_content_while_it_leaves_out_an_open_box(desk):
    desk.write(STEPS + "## Testing\n- [ ] It holds water\n")
    assert "No problems" not in desk.ok("check", "--file", desk.plan)


def test_by_box_gives_small_phases_and_check_gives_both_counts(desk):
    desk.write(TASKS)
    assert len(show(desk, "--by", "box")) == 4
    assert "it has 2 phases so, and would have 4 with --by box" in desk.ok("check", "--file", desk.plan)


def test_an_entry_from_before_the_new_size_keeps_its_reading(desk):
    desk.write(TASKS)
    desk.ok("register", "--file", desk.plan, "--by", "box")
    path = desk.registry
    registry = json.loads(path.read_text())
    for entry in registry["sessions"].values():
        del entry["by"]
    path.write_text(json.dumps(registry))
    assert desk.json("next")["phase"]["title"] == "mark out"
    desk.ok("register")
    assert len(desk.json("show")["phases"]) == 4
    desk.ok("register", "--by", "auto")
    assert len(desk.json("show")["phases"]) == 2


FIELDS = {
    "headings": "## Task 1: a\n## Task 2: b\n**Depends on:** Task 1\n**Verify:** `true`\nModel: haiku\n## Task 3: c\n",
    "a list": "## Steps\n1. a\n2. b\n   - Needs: 1\n   - Verify: `true`\n   - Model: haiku\n3. c\n",
    "a table": (
        "| Phase | Status | Needs | Verify | Model |\n|-|-|-|-|-|\n"
        "| 1 | todo | — | | |\n| 2 | todo | 1 | `true` | haiku |\n| 3 | todo | | | |\n"
    ),
    "wrapped": "- [ ] Phase 1: a\n- [ ] Phase 2: b | Needs:\n      1 | Verify: `true` |\n      Model: haiku\n"
    "- [ ] Phase 3: c\n",
}


@pytest.mark.parametrize("shape", FIELDS)
def test_needs_verify_and_model_in_every_shape(desk, shape):
    desk.write(FIELDS[shape])
    second = show(desk)[1]
    assert (second["needs"], checks(desk), second["model"]) == (["1"], ["true"], "haiku")
    assert "progress trust" in desk.error("done", 2, "--file", desk.plan)
    desk.ok("trust", "--file", desk.plan)
    desk.ok("fail", 1, "--file", desk.plan)
    assert desk.json("next", "--file", desk.plan)["phase"]["id"] == "3"


@pytest.mark.parametrize(
    "text",
    [
        "Verify: the `pond` holds water",
        "Verify: rm -r build",
        "**Verify:** `make` prints nothing",
        "Verify: `make a`\n\nVerify: `make b`",
        "```\nVerify: `make`\n```",
        "Then Verify: `make`",
        "It is deep, and we must\nverify: `make`",
        "**Verify:** `make`\nshould fail at first",
    ],
)
def test_prose_is_never_a_check(desk, text):
    desk.write(STEPS.replace("Text.", text, 1))
    assert (titles_and_states(desk), checks(desk)) == (OPEN, [])


@pytest.mark.parametrize(
    "text",
    [
        "**Depends on:** Step 1,\nStep 2",
        "**Depends on:**\nSteps 1 and 2",
        "**Model:** opus · **Depends on:** 1, 2",
        "Depends on Step 1 and Step 2.",
        "Needs: [Step 1](#step-1-dig), [Step 2](#step-2-fill)",
        "### Dependencies\n\n- Step 1\n- Step 2",
        "## Order\n| Step | Depends on |\n|-|-|\n| 1 | — |\n| 3. Fish | 1, 2 |",
    ],
)
def test_dependencies_as_people_write_them(desk, text):
    desk.write(f"{STEPS}## Step 3: Fish\n{text}\n")
    assert show(desk)[2]["needs"] == ["1", "2"]


@pytest.mark.parametrize("value", [" [dig-a-hole]", "\n      - dig-a-hole"])
def test_a_todo_waits_for_its_dependencies(desk, value):
    fill = f"  - id: fill\n    content: Fill\n    dependencies:{value}\n"
    desk.write(f"---\ntodos:\n{fill}  - id: dig-a-hole\n    content: Dig\n---\n")
    assert desk.json("next", "--file", desk.plan)["phase"]["title"] == "Dig"


def test_a_todo_in_braces_is_an_error(desk):
    desk.write("---\ntodos:\n  - id: a\n    content: Dig\n  - {id: b, content: Fill}\n---\n")
    assert ":5: write this todo without braces" in desk.error("next", "--file", desk.plan)


def test_a_state_that_finishes_a_sentence_is_no_marker(desk):
    desk.write("## Steps\n1. Set the job to **done**\n2. Rest\n")
    assert desk.statuses() == ["pending", "pending"]


def test_a_few_named_boxes_for_testing_do_not_replace_marked_headings(desk):
    steps = "## Phase 1: Dig ✅\n## Phase 2: Line ✅\n## Phase 3: Fill ⬜\n"
    desk.write(steps + "## Verification\n- [ ] Phase 4: no leak\n- [ ] Phase 5: frogs\n")
    assert desk.json("next", "--peek", "--file", desk.plan)["phase"]["title"] == "Fill"


def test_a_second_list_of_steps_is_named(desk):
    desk.write("## Steps\n1. Dig\n2. Fill\n## Tasks\n1. Plant\n2. Rest\n")
    assert titles_and_states(desk) == OPEN
    assert "in a second list of steps" in desk.ok("check", "--file", desk.plan)


def test_a_dependency_means_the_nearest_step_with_that_number(desk):
    tasks = "### Task 1: a{0}\n### Task 2: b{0}\n### Task 3: c{0}\nDepends on: Tasks 1-2\n"
    desk.write("".join(f"## Phase {n}: Part\n{tasks.format(n)}" for n in (1, 2)))
    last = parse_plan(desk.text()).phases[-1]
    assert [need.title for need in last.needs] == ["a2", "b2"]


def test_a_dependency_that_is_no_phase_is_named(desk):
    desk.write(STEPS + "Depends on: the permit\n")
    assert 'this needs "the permit"' in desk.ok("check", "--file", desk.plan)


def test_a_field_goes_after_the_text_of_a_wrapped_item(desk):
    desk.write("- [ ] Dig the hole as deep\n  as the liner allows\n- [ ] Fill\n")
    desk.ok("next", "--file", desk.plan)
    assert desk.text().startswith("- [ ] Dig the hole as deep\n  as the liner allows | Status: **in_progress**\n")


@pytest.mark.parametrize("appended", ["\ufeff- [ ] Fill\n".encode(), "- [ ] Fill\r\n".encode("utf-16-le")])
def test_rows_appended_in_another_encoding_are_an_error_with_their_line(desk, appended):
    desk.write(b"- [x] Dig\n" + appended)
    assert ":2: " in desk.error("next", "--file", desk.plan)


def test_check_mentions_a_hard_link(desk):
    desk.write(STEPS)
    os.link(desk.plan, desk.project / "twin.md")
    assert "hard link" in desk.ok("check", "--file", desk.plan)
