"""Small plans that are easy to misread, and edits that could lose text."""

import pytest

TABLE = "| Phase | Name | Status |\n|-|-|-|\n| 1 | a | done |\n"
TAGS = "## Phase 1: a ✅\n"

PICKS = {
    "heading beside a checklist": ("## Phase 1: a\n- [x] tiles\n## Phase 2: b ⬜\nText.\n", 3),
    "heading before a trailing box": (TAGS + "## Phase 2: b ⬜\n## Before release\n- [ ] Publish\n", 2),
    "row beyond the list": ("- [x] Phase 1: a\n- [x] Phase 2: b\n\n| Phase | Status |\n|-|-|\n| 3. c | Open |\n", 6),
    "row without a number": (TABLE + "| 2 | b | done |\n| | hotfix | ⬜ |\n", None),
    "row without its last cell": (TABLE + "| 2 | b |\n", 4),
    "second table, still blank": (TABLE + "\n" + TABLE.replace("1 | a | done", "2 | b | "), 7),
    "pipe in a code span": (TABLE + "| 2 | `open | closed` | todo |\n", 4),
    "tag without a number": (TAGS + "## Phase 2: b ✅\n## Last: paint ⬜\n", 3),
    "phase without tasks": ("## Phase 1\n### Task 1.1: a ✅\n### Task 1.2: b ✅\n## Phase 2: c\n", 4),
    "full-width digit": ("## フェーズ１：土台 ✅\n## フェーズ２：壁\n", 2),
    "side table": ("- [ ] Build\n\n| # | Risk | Status |\n|-|-|-|\n| 1 | Rain | Open |\n", 1),
    "acceptance tests": ("## 1. Build\n- [x] 1.1 a\n## 2. Test und Abnahmekriterien\n- [ ] 2.1 b\n", 4),
    "criteria as a topic": ("## Search criteria filter\n- [ ] a\n## Chart legend\n- [ ] b\n", 2),
    "a task called Open": ("- [ ] Open\n- [ ] Save\n", 1),
    "out of scope": ("## Out of scope\n- [ ] a\n## Work\n- [ ] b\n", 4),
    "code in a title": (TAGS + "## Phase 2: Mark orders as `done`\n", 2),
    "sign in a title": (TAGS + "## Phase 2: Show ⚠️ on delete\n", 2),
    "capitals as a tag": (TAGS + "## Phase 2: b DONE\n## Phase 3: c\n", 3),
    "inside a tag": ("- [x] a\n\n<tasks>\n- [ ] b\n</tasks>\n", 4),
    "no space after the box": ("- [x] a\n- [ ](optional) b\n", 2),
    "S3 is no id": ("- [ ] Migrate\n  - [ ] S3 bucket\n  - [ ] docs\n", 1),
    "status as a heading": ("## Phase 1: a\n### Status\nDone\n## Phase 2: b\n### Status: Pending\n", 4),
    "boxes in headings": ("### [x] Login\n### [ ] Search\n", 2),
    "dates and brackets": ("## Phase 1\nStatus: ✅ Completed January 5\n## Phase 2\nStatus: [Not Started]\n", 3),
}


@pytest.mark.parametrize("name", PICKS)
def test_the_pick(desk, name):
    text, line = PICKS[name]
    desk.write(text)
    answer = desk.json("next", "--file", desk.plan)
    assert answer["phase"]["line"] == (line or text.count("\n"))
    while answer["action"] == "work":
        answer = desk.json("done", answer["phase"]["id"], "--next", "--file", desk.plan)
    assert answer["reason"] == "all_done"


@pytest.mark.parametrize("value", ["✅ 3/7 tasks", "Complete: 0%", "完成 50%", "Done in part", "Complete by Friday"])
def test_partial_work_is_not_done(desk, value):
    desk.write(f"{TABLE}| 2 | b | {value} |\n")
    assert ":4: unknown status" in desk.error("next", "--file", desk.plan)


def test_a_heading_on_hold_is_not_handed_out(desk):
    desk.write(TAGS + "## Phase 2: b (ON HOLD)\n")
    assert ":2: unknown status" in desk.error("next", "--file", desk.plan)


def test_all_done_mentions_a_phase_that_has_no_state(desk):
    desk.write("## Phase 1: a\n- [x] tiles\n## Phase 2: b\nText.\n")
    assert desk.json("next", "--by", "box", "--file", desk.plan)["left_out"]["lines"] == [3]


EDITS = [
    (TABLE + "| 2 | b | ⬜ waiting for a key |\n", "done", "| 2 | b | ✅ done — waiting for a key |"),
    (TABLE + "| 2 | b | in review |\n", "done", "| 2 | b | done — in review |"),
    ("- [ ] 2. b | Status: in progress | Owner: X\n", "done", "- [x] 2. b | Status: done | Owner: X"),
    (
        "- [ ] 2. b | Status: blocked (legal) | Due: Fri\n",
        "retry",
        "- [ ] 2. b | Status: not started (legal) | Due: Fri",
    ),
    ("## Phase 2\n**Status:** pending | **Due:** Friday\n", "done", "**Status:** complete | **Due:** Friday"),
    (TAGS + "## Phase 2: b ✅ (PR 4)\n", "retry", "## Phase 2: b ⬜ (PR 4)"),
    ("## 阶段2：接口\n状态：⬜ 待开始\n", "done", "状态：✅ 已完成"),
    ("## Phase 2\nStatus: geplant\n", "done", "Status: erledigt"),
    (TABLE.replace("done", "Merged") + "| 2 | b | Todo |\n", "done", "| 2 | b | Done   |"),
]


@pytest.mark.parametrize(("text", "command", "last_line"), EDITS)
def test_an_edit_keeps_the_users_words(desk, text, command, last_line):
    desk.write(text)
    desk.ok(command, 2, "--file", desk.plan)
    assert desk.text().splitlines()[-1] == last_line


@pytest.mark.parametrize(
    ("text", "last_line"),
    [
        ("- [ ] 2.1 a\n- [ ]* 2.2 b\n", "- [ ]* 2.2 b"),
        ("## 阶段一：基础（已完成）\n## 阶段二：接口\n", "## New (未开始)"),
        ("Phase 1: a ✅\n---\n\nPhase 2: b\n---\n", "## Phase 3: New"),
        (
            "| ID | Priority | Feature | Status |\n|-|-|-|-|\n| 1 | High | a | Open |\n",
            "| 2  |          | New     | Open   |",
        ),
    ],
)
def test_add_follows_the_file(desk, text, last_line):
    desk.write(text)
    assert desk.json("add", "New", "--file", desk.plan)["phase"]["id"] != "2.2"
    assert desk.text().splitlines()[-1] == last_line


def test_an_identical_line_cannot_take_over_an_id(desk):
    desk.write("## Work 0/1\n- [ ] Support C\n- [ ] Support C++\n")
    key = desk.json("next", "--file", desk.plan)["phase"]["id"]
    desk.edit("0/1\n", "0/2\n- [ ] Support C\n")
    assert "several phases" in desk.error("done", key, "--file", desk.plan)
    desk.ok("done", "--file", desk.plan)
    assert desk.statuses() == ["pending", "done", "pending"]


def test_a_heading_in_a_list_is_not_taken_for_an_underlined_one(desk):
    desk.write("- ## Phase 1: a\n- ## Phase 2: b")
    desk.ok("done", 1, "--file", desk.plan)
    assert desk.statuses() == ["done", "pending"]


def test_an_edit_that_would_make_a_box_the_header_of_a_table_is_refused(desk):
    desk.write("a | b\n    - c\n  - [ ] d | e\n|-|-|-|\n")
    assert "would change how the plan is read" in desk.error("next", "--file", desk.plan)


def test_a_label_with_a_turkish_capital_is_text(desk):
    desk.write("- [ ] a | VERİFY: x\n")
    assert desk.statuses() == ["pending"]


def test_add_fills_the_placeholder_and_not_a_comment_before_it(desk):
    desk.write("- [ ] Phase 1: <!-- keep --> <todo>\n")
    desk.ok("add", "Dig", "--file", desk.plan)
    assert desk.text() == "- [ ] Phase 1: <!-- keep --> Dig\n"
