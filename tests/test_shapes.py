"""Plans as people write them."""

import json
import re
import unicodedata

import pytest

from support import FIXTURES
from support.desk import call

SHAPES = sorted((FIXTURES / "shapes").glob("*.md"))
every_shape = pytest.mark.parametrize("path", SHAPES, ids=lambda path: path.stem)


@pytest.fixture
def on(desk):
    return lambda *args: desk.json(*args, "--file", desk.plan)


def run_to_the_end(on):
    answer, picks = on("next"), []
    while answer["action"] == "work":
        picks.append(answer["phase"])
        answer = on("done", answer["phase"]["id"], "--next")
    assert answer["reason"] == "all_done"
    return picks


@every_shape
def test_each_shape_through_every_command(desk, on, exact, path):
    desk.write(path.read_bytes())
    story = [desk.ok("check", "--file", desk.plan), desk.ok("next", "--file", desk.plan), desk.text()]
    first = on("next")["phase"]["id"]
    on("note", "a | note")
    assert on("fail")["ended"]["status"] == "failed"
    assert [(p["status"], p["notes"]) for p in on("show")["phases"] if p["id"] == first] == [("failed", "a | note")]
    story.append(desk.text())
    on("retry")
    added = on("add", "Sweep | up")["phase"]
    picks = run_to_the_end(on)
    assert (picks[0]["id"], picks[-1]["id"], picks[-1]["title"]) == (first, added["id"], "Sweep | up")
    story.append(desk.text())
    on("retry", first)
    assert on("next")["phase"]["id"] == first
    assert desk.scrub("\n=====\n".join(story)).encode() == exact


TRAPS = {
    "hidden-boxes": "all_done",
    "legend": 9,
    "details": 3,
    "criteria-first": 8,
    "stray-status": 9,
    "words-in-titles": 3,
    "repeated-ids": 5,
    "rule-below-status": 4,
    "unlisted-section": 4,
    "unknown-status": ':3: unknown status "⏳"',
    "copies-disagree": ":1: phase 1 is pending here but done on line 6",
    "done-with-open-steps": "open steps on line 2",
    "unclosed-fence": ":3: this code fence is never closed",
    "split-table": ":5: this row is not part of a table",
    "uneven-table": ":3: this row is not part of a table",
    "glued-heading": ":2: this is no heading to markdown",
    "all-indented": ":3: no phases: this box is not work (indented too far",
    "dash-bullet": 2,
    "prose": "no phases",
}


@pytest.mark.parametrize("path", sorted((FIXTURES / "traps").glob("*.md")), ids=lambda path: path.stem)
def test_each_trap(desk, snapshot, path):
    desk.write(path.read_bytes())
    expected, check = TRAPS[path.stem], call("check", "--file", desk.plan)
    assert desk.scrub(check.out) == snapshot
    if check.code:
        assert expected in desk.error("next", "--file", desk.plan)
    else:
        answer = desk.json("next", "--file", desk.plan)
        assert (answer.get("reason") or answer["phase"]["line"]) == expected


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom, no last newline": lambda text: "\ufeff" + text.rstrip("\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "front matter": lambda text: "---\nname: x\n" + (text[4:] if text.startswith("---\n") else "---\n" + text),
}


@every_shape
@pytest.mark.parametrize("how", SAVED_AS)
def test_a_file_as_people_save_it_reads_and_ends_like_the_clean_one(desk, on, path, how):
    results = []
    for save in (str, SAVED_AS[how]):
        desk.write(save(path.read_text("utf-8")))
        results.append(([(pick["id"], pick["title"]) for pick in run_to_the_end(on)], desk.text()))
    (clean_picks, clean_end), (picks, end) = results
    assert picks == clean_picks
    expected = SAVED_AS[how](clean_end)
    if how == "trailing spaces" and "**Status:**" not in path.read_text("utf-8"):  # the rows that we add have none
        end, expected = (re.sub(r"(?m)^(\*\*Status:\*\* \w+)? *$", r"\1", text) for text in (end, expected))
    assert end.replace("\u00a0", " ") == expected.replace("\u00a0", " ")


@every_shape
@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_letter_case_does_not_change_the_pick(desk, on, path, case):
    lines = []
    for text in (path.read_text("utf-8"), case(path.read_text("utf-8"))):
        desk.write(text)
        lines.append([(phase["line"], phase["status"], phase["id"].isalpha()) for phase in on("show")["phases"]])
    assert lines[0] == lines[1]


def test_an_id_survives_inserted_lines(desk, on):
    desk.write("## Work (0/2)\n- [ ] Paint\n- [ ] Sand\n")
    key = on("next")["phase"]["id"]
    desk.edit("(0/2)\n", "(0/3)\nSome prose.\n\n- [ ] Scrape\n")
    on("done", key)
    assert desk.text().endswith("- [ ] Scrape\n- [x] Paint\n- [ ] Sand\n")


def test_a_repeated_number_is_no_id(desk):
    desk.write((FIXTURES / "traps/repeated-ids.md").read_bytes())
    assert "several phases" in desk.error("done", 1, "--file", desk.plan)


def test_an_open_group_whose_members_are_done_is_work(desk, on):
    desk.write("- [ ] 1. Walls\n  - [x] 1.1 North\n- [ ] 2. Roof\n  - [ ] 2.1 Tiles\n")
    assert "is a group" in desk.error("done", 2, "--file", desk.plan)
    assert [pick["id"] for pick in run_to_the_end(on)] == ["1", "2.1"]
    assert "[ ]" not in desk.text() and on("done", 1)["reason"] == "all_done"


def test_a_namesake_with_another_title_is_not_ticked(desk, on):
    desk.write("- [ ] Phase 1: Cut\n- [ ] Phase 2: Glue\n\n| Phase | Status |\n|-|-|\n| 1. Order | Pending |\n")
    on("done", 1)
    assert "| 1. Order | Pending |" in desk.text()


def test_a_doubt_further_down_stops_only_when_it_is_reached(desk, on):
    desk.write("- [ ] Cut\n- [x] Glue\n  - [ ] Clamp\n")
    assert "open steps" in desk.error("register", "--file", desk.plan)
    answer = on("done", on("next")["phase"]["id"], "--next")
    assert (answer["reason"], answer["ended"]["status"]) == ("problem", "done")


def test_ticking_only_the_box_of_a_claimed_phase_ticks_its_steps(desk, on):
    desk.write("- [ ] Cut\n  - [ ] Measure\n")
    on("next")
    desk.edit("[ ]", "[x]")
    assert on("next")["reason"] == "all_done"
    assert desk.text() == "- [x] Cut\n  - [x] Measure\n"


def test_by_heading_and_section_are_remembered(desk):
    desk.write((FIXTURES / "shapes/task-headings.md").read_bytes())
    desk.ok("register", "--file", desk.plan, "--by", "heading")
    phase = desk.json("next")["phase"]
    assert (phase["id"], phase["body"].count("[ ]")) == ("2", 2)
    assert desk.json("next")["phase"]["resumed"] and desk.json("done", 2, "--next")["phase"]["id"] == "3"
    assert desk.text().count("[ ]") == 1
    desk.write((FIXTURES / "traps/criteria-first.md").read_bytes())
    desk.ok("remove")
    desk.ok("register", "--file", desk.plan, "--section", "success criteria")
    assert desk.json("next")["phase"]["title"] == "Fish live in it"
    assert "no heading reads" in desk.error("next", "--section", "Elsewhere")


def test_all_done_mentions_the_boxes_left_out(desk, on):
    desk.write((FIXTURES / "shapes/numbered-sections.md").read_bytes())
    run_to_the_end(on)
    assert "remain on lines 16" in desk.ok("next", "--file", desk.plan)


def test_a_path_with_spaces_and_other_scripts(desk):
    path = desk.project / "計画 — für heute.md"
    path.write_text("- [ ] 塗る\n", "utf-8")
    desk.ok("register", "--file", path.name)
    assert json.loads(desk.ok("next", "--json"))["phase"]["title"] == "塗る"


@pytest.mark.parametrize(
    ("value", "status"),
    [
        *((text, "done") for text in ("✅", "**Complete** ✅", "DONE (2026-01-02)", "⏳ done", "完了", "`fertig`.")),
        *((text, "in_progress") for text in ("In-Progress", "✅ partial", "🚧 halfway", "进行中（50%）")),
        *((text, "pending") for text in ("⏳ TODO", "not done", "未完成")),
        ("Blocked by the roof", "failed"),
        *(
            (text, None)
            for text in ("complete rewrite needed", "incomplete", "❌", "✅ ready", "done / pending", "核心完成")
        ),
    ],
)
def test_values_come_from_a_closed_list(desk, value, status):
    desk.write(f"## Phase 1: A\nStatus: {value}\n## Phase 2: B\nStatus: done\n")
    result = json.loads(call("check", "--file", desk.plan, "--json").out)
    assert (result["phases"][0]["status"] if result["ok"] else None) == status
    assert status or re.match("unknown status", result["problems"][0]["message"])
