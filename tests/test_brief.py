"""What an agent is told."""

import pytest

from support import native
from support.night import QUICK_DONE, failing, finishing, limit, stream

DECISION = "We store money as whole cents. " + "The reason goes on. " * 20 + "That is all."


def test_it_has_the_goal_and_the_rules_wherever_they_stand(desk, night):
    desk.write(
        "# Shed\n\n## Goal\nA dry shed.\n\n## Phase 1: Walls\nUse spruce.\n- [ ] T1 North\n\n"
        "## Phase 2: Roof\nUse slate.\n- [ ] T2 Tiles\n\n## Ground rules\n### Tools\nNo nails.\n"
    )
    night.script([QUICK_DONE])
    night.run(desk.plan)
    brief = night.calls[0]["brief"]
    for text in ("A dry shed.", "No nails.", "Use spruce."):
        assert text in brief
    assert "slate" not in brief
    assert "Still to come, for other agents:\n- Phase T2: Tiles\n" in brief


@pytest.mark.parametrize(
    "rest",
    [
        "\n---\n\n**Ground rules:** No nails.\n",
        "## Requirements\n" + "".join(f"### Need {n}\n{'text ' * 50}\n" for n in range(30)) + "## Rules\nNo nails.\n",
    ],
)
def test_rules_at_the_very_end_get_in(desk, night, rest):
    desk.write(f"## Phase 1: Walls (pending)\n## Phase 2: Roof (pending)\nUse slate.\n{rest}")
    night.script([QUICK_DONE])
    night.run(desk.plan)
    assert "No nails." in night.calls[0]["brief"]


def test_a_resumed_agent_hears_what_the_owner_has_added(desk, night):
    desk.start("a")
    night.script([stream("claude-limit", night.after(minutes=1)), ["exit", 1]], [QUICK_DONE])
    desk.clock.on_sleep = lambda: desk.ok("note", "--phase", 1, "keep the table")
    night.run("--agent", "claude")
    assert "--resume" in night.calls[1]["args"]
    assert "keep the table" in night.calls[1]["brief"]


def test_the_bookkeeping_of_a_native_plan_is_left_out(desk, night):
    desk.ok("init", "job", "-p", "a", "--here")
    night.script([QUICK_DONE])
    night.run()
    for text in ("Registered", "Status values", "Timestamp"):
        assert text not in night.calls[0]["brief"]


def test_a_needed_phase_comes_whole_with_its_files(desk, night):
    desk.start(*"abcdefg", "h | Needs: 1")
    night.script(finishing(f"touch money.py; progress note '{DECISION}'"), finishing("progress note later"))
    night.run()
    assert (
        f"yours needs them:\n- Phase 1: a\n  Notes, oldest first: {DECISION}\n  Changed: money.py\n"
        in night.calls[7]["brief"]
    )


def test_it_says_what_is_in_the_tree_and_what_is_not(desk, night):
    desk.start("a", "b")
    night.script(failing("touch wreck"), [["sh", "touch half"], *limit(night.after(hours=1))], [QUICK_DONE])
    night.run()
    assert "Phase 1: a (failed; its work is not in the tree)" in night.calls[1]["brief"]
    assert "in the tree, perhaps half done: half." in night.calls[2]["brief"]


def test_it_says_whether_the_check_was_red_before(desk, night):
    desk.start("a", "b")
    night.script(finishing("touch mended"))
    night.run("--verify", "test -e mended")
    assert "It was red already" in night.calls[0]["brief"]
    assert "It passed before this phase" in night.calls[1]["brief"]


def test_next_prints_it_again(desk, night):
    desk.start("a")
    night.script(finishing("progress next > ../again"))
    night.run()
    assert (desk.root / "again").read_text() == night.calls[0]["brief"]


@pytest.mark.parametrize("letter", ["x", "語"])
def test_on_a_huge_plan_it_stays_small_and_says_where_it_was_cut(desk, night, letter):
    long = letter * 3000
    essay = "".join(f"## Thought {n}\n{long}\n" for n in range(50))
    rules = f"## Rules\nNo nails. {long * 9}\n## Goal\nA dry shed.\n"
    done = "".join(f"- [x] {n}. {long} | Notes: {long}\n" for n in range(1, 60))
    needs = ", ".join(map(str, range(1, 60)))
    own = f"- [ ] 60. Roof | Needs: {needs} | Notes: {long * 9} latest\n" + f"  {long}\n" * 50
    desk.write(f"# Shed\n{essay}{rules}## Work\n{done}{own}")
    night.script([QUICK_DONE])
    assert night.run(desk.plan, "--verify", f"true {long}").code == 0
    brief = night.calls[0]["brief"]
    assert 12_000 < len(brief.encode()) < 16_000
    for text in ("No nails.", "A dry shed.", "Phase 60: Roof", "latest", "Phase 59", "`progress fail"):
        assert text in brief
    for cut in ("the plan from line 102", "the plan from line 166", "`progress show`", "the plan's sections"):
        assert f"[cut: see {cut}" in brief


def test_a_chat_hears_of_the_plan_only_when_it_is_woken(chat):
    chat.write(native("Fix the imports", "Type the API"))
    chat.ok("register", "--file", chat.plan)
    assert f"{chat.plan}. The owner is away" in chat.ok(*chat.wake_up())
    answer = chat.ok("done", 1, "--next")
    assert "away" not in answer
    assert len(answer.encode()) < 370
