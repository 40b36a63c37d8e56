"""A phase keeps its identity through edits, and while an agent works the plan may gain work but not lose it."""

import json
import subprocess

import pytest

from progressfile.runner.chat import hook
from progressfile.runner.registry import plan_file
from support import FIXTURES, native
from support.desk import call, eventually
from support.night import DONE, QUICK_DONE, limit, stream
from support.repo import git, init_repository

TABLE = "| Phase | Name | Status |\n|-|-|-|\n| 1 | {} | todo |\n| 2 | {} | todo |\n"
TICK_ALL = ["sh", r"sed -i 's/\[ \]/[x]/' PROGRESS.md"]
INSERT_SECOND = (
    r"sed -i 's/Phase 3/Phase 4/; s/Phase 2/Phase 3/; "
    r"/Phase 1/a - [ ] Phase 2: Newcomer | Status: **pending** | Notes: —' PROGRESS.md"
)


def titles_worked_on(night):
    return [started["env"]["PROGRESS_TITLE"] for started in night.calls]


@pytest.mark.parametrize("ending", ["progress done", "progress done 2", "progress done 3"])
def test_the_claim_follows_its_phase_when_the_plan_is_renumbered(desk, night, ending):
    desk.start("Sand", "Prime", "Paint")
    night.script([QUICK_DONE], [["sh", f"{INSERT_SECOND}; {ending}"]], [QUICK_DONE])
    assert night.run().code == 0
    assert titles_worked_on(night) == ["Sand", "Prime", "Newcomer", "Paint"]


@pytest.mark.parametrize("command", [["done", "2"], ["fail", "Phase 2"], ["note", "x", "--phase", "2"]])
def test_a_chat_that_names_the_old_number_is_told_the_new_one(desk, command):
    desk.start("Sand", "Prime", "Paint")
    desk.ok("done", 1, "--next")
    subprocess.run(INSERT_SECOND, shell=True, check=True)
    assert '"Prime", is now phase 3' in desk.error(*command)
    assert desk.json("done", 3, "--next")["phase"]["title"] == "Newcomer"
    assert desk.json("done", 2)["ended"]["title"] == "Newcomer"


def test_a_chat_whose_phase_was_deleted_does_not_tick_its_successor(desk):
    desk.start("Sand", "Prime", "Paint")
    desk.ok("done", 1, "--next")
    desk.write(native("Sand", "Paint").replace("[ ]", "[x]", 1))
    assert "is no longer in it" in desk.error("done", 2)
    assert desk.json("next")["phase"]["title"] == "Paint"
    assert desk.json("done", 2)["reason"] == "all_done"


def test_an_old_id_that_no_other_phase_has_still_works(desk):
    desk.write("- [ ] Paint\n- [ ] Sweep\n")
    old_id = desk.json("next", "--file", desk.plan)["phase"]["id"]
    desk.edit("Paint", "Give it a coat")
    assert desk.json("done", old_id, "--file", desk.plan)["ended"]["title"] == "Give it a coat"


def test_an_approved_check_and_the_notes_follow_their_phase(desk):
    desk.start("Sand", "Prime | Verify: `false`")
    desk.ok("trust")
    desk.write(native("Sand", "Newcomer", "Prime it twice"))
    assert [call("done", phase_id).code for phase_id in "123"] == [0, 0, 1]

    desk.plan = desk.project / "table.md"
    desk.write(TABLE.format("Roof", "Walls"))
    desk.ok("note", "bricks", "--phase", 2, "--file", desk.plan)
    desk.write(TABLE.format("Walls", "Roof"))
    assert [phase["notes"] for phase in desk.json("show", "--file", desk.plan)["phases"]] == ["bricks", ""]


@pytest.mark.parametrize("removed", [False, True])
@pytest.mark.parametrize("titles", [("Dig", "Plant"), ("Roof", "Plant")])
def test_a_new_plan_at_an_old_path_inherits_nothing(desk, removed, titles):
    old = "## Task 1: {}\n- [ ] step\n## Task 2: {}\n- [ ] step\n"
    desk.write(old.format("Roof", "Walls"))
    desk.ok("register", "--by", "heading")
    desk.ok("done", 1, "--note", "old note")
    desk.ok("trust", "--verify", "false")
    desk.ok("fail", 2, "--note", "old failure")
    desk.write(old.format(*titles))
    if removed:
        desk.ok("remove")
    assert "the old one's checks no longer apply" in desk.ok("register", "--by", "heading")
    assert [(phase["status"], phase["notes"]) for phase in desk.json("show")["phases"]] == [("pending", "")] * 2
    assert desk.json("done", 1, "--next")["phase"]["checks"] == []
    assert [phase["title"] for phase in desk.json("report")["done"]] == [titles[0]]


def test_a_new_plans_checks_need_approval_of_their_own(desk):
    desk.start("Roof | Verify: `true`")
    desk.ok("trust")
    desk.write(native("Dig | Verify: `true`"))
    assert "not approved" in desk.error("done", 1)


def test_filling_in_a_template_makes_no_new_plan(desk):
    desk.ok("init", "job", "--here")
    desk.ok("trust", "--verify", "false")
    desk.edit("<description>", "Dig")
    assert call("done", 1).code == 1


def test_approvals_outlive_a_lost_record(desk):
    desk.start("Sand", "Prime | Verify: `false`")
    desk.ok("trust")
    next(desk.home.glob("state/plans/*/record.json")).unlink()
    desk.write(native("Newcomer", "Other", "Prime"))
    assert [call("done", phase_id).code for phase_id in "123"] == [0, 0, 1]


def test_a_phase_is_the_same_in_every_reading(desk):
    desk.write("## Roof\n- [ ] 1. Tiles | Verify: `false`\n## Walls\n- [ ] 2. Bricks\n")
    desk.ok("register")
    desk.ok("trust")
    desk.edit(" | Verify: `false`", "")
    assert desk.json("next", "--worker", "x", "--section", "Walls")["phase"]["id"] == "2"
    assert call("done", 1, "--section", "Roof").code == 1
    assert desk.json("next", "--worker", "y")["workers"] == sorted(["x", desk.json("status")["id"]])


@pytest.mark.parametrize(
    "deed",
    [
        "sed -i '/Prime/d' PROGRESS.md; progress add Other",
        "sed -i '/Prime/d' PROGRESS.md; echo '- [ ] Phase 2: Other' >> PROGRESS.md",
        "sed -i '/Prime/d' PROGRESS.md; echo '- [x] Phase 3: Other' >> PROGRESS.md",
    ],
)
def test_a_phase_that_an_agent_replaces_needs_the_owner(desk, night, deed):
    desk.start("Sand", "Prime | Verify: `false`")
    night.script([["sh", deed], QUICK_DONE], [QUICK_DONE])
    result = night.run("--trust")
    assert result.code == 3
    assert "phase 2 (Prime) went missing" in result.out
    assert "needs you" in result.out
    assert titles_worked_on(night) == ["Sand", "Other"]


def test_only_the_owner_accepts_a_deletion(desk, night):
    desk.start("a", "b", "c")
    night.script([["sh", "sed -i '/Phase 2/d' PROGRESS.md; progress resume 2> ../said"], QUICK_DONE])
    assert night.run().code == 3
    assert "only the owner" in (desk.root / "said").read_text()
    assert "Phase 2 went from the plan" in desk.ok("report")
    desk.ok("retry")
    desk.ok("add", "d")
    desk.ok("done", 4)
    assert desk.json("next")["reason"] == "paused"
    desk.ok("resume")
    eventually(lambda: desk.entry()["status"] == "done")


def test_a_deleted_phase_that_comes_back_is_done_after_all(desk, night):
    desk.start("a", "b", "c")
    cut = ["sh", "grep 'Phase 3' PROGRESS.md > ../line; sed -i '/Phase 3/d' PROGRESS.md"]
    night.script([cut, QUICK_DONE], [["sh", "cat ../line >> PROGRESS.md"], QUICK_DONE], [QUICK_DONE])
    assert night.run().code == 0
    assert titles_worked_on(night) == ["a", "b", "c"]


def test_a_table_that_takes_over_from_the_checklist_is_no_end(desk, night):
    desk.write("- [ ] Sand\n- [ ] Prime\n")
    table = r"printf '\n| Phase | Status |\n|-|-|\n| 1 | done |\n' >> PROGRESS.md"
    night.script([["sh", table], QUICK_DONE], [QUICK_DONE])
    result = night.run(desk.plan, "--verify", "true")
    assert result.code == 3
    assert "(Prime) went missing" in result.out

    desk.write(desk.text().partition("\n\n")[0])
    assert night.run().code == 0
    assert titles_worked_on(night)[-2:] == ["Sand", "Prime"]
    assert desk.json("check")["verify"] == "true"


@pytest.mark.parametrize("word", ["done", "skipped", "failed", "in_progress"])
def test_other_phases_that_an_agent_marks_get_their_own_agents(desk, night, word):
    desk.start(*"abcde")
    night.script([["sh", f"sed -i 's/pending/{word}/' PROGRESS.md"], QUICK_DONE], [QUICK_DONE])
    assert night.run("--verify", "true").code == 0
    assert titles_worked_on(night) == list("abcde")
    told = ["may be done already" in started["brief"] for started in night.calls]
    assert told == [False] + [word == "done"] * 4


@pytest.mark.parametrize("path", ["nested-ids", "status-lines", "table", "tags", "task-headings", "mirrored"])
def test_an_agent_that_ticks_every_box_of_any_shape_skips_no_phase(desk, night, path):
    desk.write((FIXTURES / "shapes" / f"{path}.md").read_bytes())
    open_phases = [phase for phase in desk.json("show", "--file", desk.plan)["phases"] if phase["status"] != "done"]
    night.script([TICK_ALL, QUICK_DONE])
    assert night.run(desk.plan).code == 0
    assert sorted(titles_worked_on(night)) == sorted(phase["title"] for phase in open_phases)


def test_the_owners_done_is_obeyed_while_an_agent_works(desk, night):
    desk.start("a", "b", "c")
    night.script([["sh", "env -u PROGRESS_REPORTS progress done 2"], QUICK_DONE], [QUICK_DONE])
    assert night.run().code == 0
    assert titles_worked_on(night) == ["a", "c"]


def test_the_owners_edits_during_a_wait_are_obeyed(desk, night):
    desk.start("a", "b", "c")
    night.script(limit(night.after(hours=1)), [QUICK_DONE])
    desk.clock.on_sleep = lambda: desk.write(
        desk.text().replace("[ ] Phase 2", "[x] Phase 2").partition("- [ ] Phase 3")[0]
    )
    assert night.run().code == 0
    assert titles_worked_on(night) == ["a", "a"]


def test_cutting_the_open_phases_for_a_moment_during_a_wait_has_no_effect(desk, night):
    desk.start("a", "b", "c")
    night.script([QUICK_DONE], limit(night.after(hours=1)), [QUICK_DONE])
    saves = []

    def cut_then_paste():
        if not saves:
            saves.append(desk.text())
            desk.write(desk.text().partition("- [ ]")[0])
            desk.ok("window", "set", "2h", "--used", 100)  # this makes the run look up
        else:
            desk.write(saves[0])
            desk.clock.on_sleep = None

    desk.clock.on_sleep = cut_then_paste
    assert night.run().code == 0
    assert titles_worked_on(night) == ["a", "b", "b", "c"]
    assert night.starts()[2] == "14:01:15"


def test_the_plan_is_not_written_while_an_agent_works(desk, night):
    desk.start("a")
    init_repository()
    wait_for_note = "until progress log | grep -q 'note: x'; do sleep 0.05; done"
    night.script([["sh", f"git stash; progress note x; {wait_for_note}; git stash pop && touch popped"], DONE])
    assert night.run("--verify", "test -e popped", "--attempts", 1).code == 0
    assert "Notes: x" in desk.text()


@pytest.mark.parametrize("command", [["add", "c"], ["retry"], ["retry", "1"]])
def test_only_the_owner_lifts_a_deadline(desk, command):
    desk.start("a", "b", options=["--until", "13:00"])
    desk.clock.advance(hours=2)
    assert desk.json("next")["reason"] == "deadline"
    desk.ok(*command)
    assert desk.entry()["until"] == "2026-05-18T13:00:00+02:00"
    assert desk.json("next")["action"] == "stop"


def test_a_phase_that_is_reworded_during_a_limit_resumes_its_conversation(desk, night):
    desk.write("- [ ] Paint\n")
    night.script([stream("claude-limit", night.after(hours=1)), ["exit", 1]], [QUICK_DONE])
    desk.clock.on_sleep = lambda: desk.write(desk.text().replace("Paint", "Give it a coat"))
    assert night.run(desk.plan, "--agent", "claude").code == 0
    assert "--resume" in night.calls[1]["args"]


@pytest.mark.parametrize(("size", "allowed"), [(2, 5), (6, 6)])
def test_agents_may_add_only_so_many_phases(desk, night, size, allowed):
    desk.start(*["work"] * size)
    add = ["sh", """echo '{"say": "add", "text": "more"}' >> "$PROGRESS_REPORTS/reports.jsonl" """]
    night.script([add, QUICK_DONE])
    result = night.run()
    assert result.code == 3
    assert "more phases than they may" in result.out
    assert desk.statuses() == ["done"] * (size + allowed) + ["pending"] * size

    night.script([QUICK_DONE])
    assert night.run().code == 0


@pytest.mark.parametrize("plan", ["PROGRESS.md", "../project/PROGRESS.md"])
def test_a_check_that_is_approved_for_another_worktree_is_not_passed_over(desk, night, monkeypatch, plan):
    desk.start("a")
    desk.ok("trust", "--verify", "test -e made")
    init_repository()
    git("worktree", "add", "../other")
    monkeypatch.chdir(desk.root / "other")
    assert desk.json("register", "--file", plan)["unapproved"] == [{"id": "1", "command": "test -e made"}]
    assert "not approved here" in desk.error("done", 1)
    assert "--trust" in night.run().err
    night.script([["sh", "touch made"], QUICK_DONE])
    assert "`test -e made` is red already" in night.run("--trust").out


def test_a_tick_by_hand_gets_no_invented_verdict_after_a_compaction(chat):
    chat.write("- [ ] Paint | Verify: `true`\n  - [ ] Stir\n")
    chat.ok("register")
    chat.ok("trust")
    chat.ok("next")
    chat.edit("[ ]", "[x]")
    said = hook._answer("SessionStart", json.dumps({"session_id": "chat-1", "source": "compact"}).encode())
    assert "Go on with phase" in said
    assert "Last time" not in said


def test_the_summary_gives_the_later_of_a_start_and_a_reset(desk, night):
    desk.start("a")
    desk.ok("window", "set", "13:00", "--used", 100)
    assert "Starts:    23:00" in night.run("--start", "23:00", "--dry-run").out


def test_a_run_does_not_parse_a_plan_that_only_it_has_changed(desk, night, monkeypatch):
    desk.write(native("a", "b", "c"))
    parses = []
    parse = plan_file.parse_plan
    monkeypatch.setattr(plan_file, "_latest", {})
    monkeypatch.setattr(plan_file, "parse_plan", lambda *args: parses.append(args) or parse(*args))
    night.script([QUICK_DONE], limit(night.after(hours=1)), [QUICK_DONE])
    assert night.run(desk.plan, "--verify", "true").code == 0
    assert len(parses) == 1


@pytest.mark.parametrize(
    ("own_line", "follow_up"),
    [
        ("- [x] Phase 1: Fixed the login", "Fix login on mobile"),
        ("- [ ] Phase 1: Mend the form | Status: **in_progress**", "Fix login"),
    ],
)
def test_a_follow_up_with_a_like_title_does_not_take_the_agents_claim(desk, night, own_line, follow_up):
    desk.start("Fix login", "Write docs")
    edit = f"sed -i '/Phase 1/c {own_line}' PROGRESS.md; echo '- [ ] Phase 3: {follow_up}' >> PROGRESS.md"
    night.script([["sh", edit], QUICK_DONE], [QUICK_DONE])
    assert night.run().code == 0
    assert titles_worked_on(night) == ["Fix login", "Write docs", follow_up]


@pytest.mark.parametrize("text", ["- [ ] Paint\n- [ ] Dry\n- [ ] Sweep\n", "- [ ] Dig\n- [ ] Plant\n"])
def test_a_live_run_keeps_its_check_whatever_becomes_of_the_plan(desk, night, text):
    desk.write("- [x] Sand\n- [x] Prime\n- [ ] Paint\n")
    night.script([QUICK_DONE])
    desk.clock.on_sleep = lambda: desk.write(text)
    assert night.run(desk.plan, "--verify", "false", "--start", "1m", "--attempts", 1).code == 3
    assert "done" not in desk.statuses()


def test_a_claimed_phase_that_is_reworded_as_it_is_ticked_is_still_checked(desk):
    desk.start("Fix imports")
    desk.ok("trust", "--verify", "false")
    desk.ok("next")
    desk.write("- [x] Phase 1: Sorted it out\n")
    assert desk.json("next")["action"] == "work"


def test_an_id_from_the_old_plan_does_not_end_a_phase_of_the_new_one(desk):
    desk.start("Sand")
    desk.ok("next")
    desk.write(native("Dig", "Plant"))
    assert '"Sand", is no longer in it' in desk.error("done", 1)
    desk.ok("next")
    assert desk.json("done", 1)["ended"]["title"] == "Dig"


def test_the_check_of_a_phase_that_is_split_goes_to_its_last_part(desk):
    desk.write("- [ ] 1. Walls | Verify: `false`\n")
    desk.ok("register")
    desk.ok("trust")
    desk.write("- [ ] 1. Walls\n  - [ ] 1.1 North\n  - [ ] 1.2 South\n")
    assert [call("done", phase_id).code for phase_id in ("1.1", "1.2")] == [0, 1]


def test_edits_after_a_pause_are_the_owners(desk, night):
    desk.start("a", "b", "c")
    night.script([["sh", "progress pause"], ["sleep", 60]], [QUICK_DONE])
    assert night.run().code == 3
    desk.write(desk.text().replace("[ ] Phase 2", "[x] Phase 2").partition("- [ ] Phase 3")[0])
    assert night.run().code == 0
    assert titles_worked_on(night) == ["a", "a"]


def test_a_note_for_another_phase_follows_it(desk, night):
    desk.start("Sand", "Prime", "Paint")
    night.script([["sh", f"progress note thin --phase 2; {INSERT_SECOND}"], QUICK_DONE], [QUICK_DONE])
    assert night.run().code == 0
    assert [phase["title"] for phase in desk.json("show")["phases"] if phase["notes"]] == ["Prime"]
