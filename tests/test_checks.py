"""Checks in the chat."""

import pytest

from support.desk import call

CHECK = "Verify: `test -e made || { echo not made; exit 1; }`"


@pytest.fixture
def claimed(desk):
    desk.start(f"a | {CHECK}", "b")
    desk.ok("trust")
    desk.ok("next")
    return desk


def test_a_check_runs_only_after_a_person_has_approved_it(desk):
    assert desk.start("a | Verify: `touch ran | cat`")["unapproved"] == [{"id": "1", "command": "touch ran | cat"}]
    assert "progress trust" in desk.error("next") and "progress trust" in desk.error("done", 1)
    desk.ok("trust")
    assert "timeout of 600000 ms" in desk.ok("next")
    assert desk.json("done")["reason"] == "all_done" and (desk.project / "ran").exists()


def test_the_third_refusal_fails_the_phase(claimed):
    for status in ("in_progress", "in_progress", "failed"):
        result = call("done", 1, "--next")
        assert result.code == 1 and "not made" in result.err
        assert claimed.statuses()[0] == status
    assert call("done", 1).code == 1 and claimed.statuses()[0] == "failed"
    (claimed.project / "made").touch()
    assert claimed.json("done", 1)["ended"]["status"] == "done"


@pytest.mark.parametrize("edit", [("[ ]", "[x]"), ("**in_progress**", "**done**")])
def test_a_claimed_phase_ticked_by_hand_is_checked(claimed, edit):
    claimed.edit(*edit)
    assert claimed.json("next", "--peek")["phase"]["id"] == "1"
    answer = claimed.json("next")
    assert answer["phase"]["id"] == "1" and "not made" in answer["setback"]
    assert "- [ ] Phase 1: a | Status: **in_progress**" in claimed.text()


@pytest.mark.parametrize("rest", ["", " | Status: **in_progress**"])
def test_rewording_a_ticked_phase_is_no_way_around(desk, rest):
    desk.write("- [ ] Paint | Verify: `false`\n")
    desk.ok("register")
    desk.ok("trust")
    desk.ok("next")
    desk.write(f"- [x] Paint, twice{rest}\n")
    assert desk.json("next")["phase"]["title"] == "Paint, twice"


def test_done_checks_a_box_that_was_ticked_first_but_only_once(desk):
    desk.start(f"a | {CHECK}", "b")
    desk.ok("trust")
    desk.edit("[ ]", "[x]")
    assert call("done", 1).code == 1 and desk.statuses()[0] == "in_progress"
    (desk.project / "made").touch()
    desk.ok("done", 1)
    (desk.project / "made").unlink()
    assert desk.json("done", 1)["ended"]["status"] == "done"


def test_an_exemption_lasts_only_while_the_plan_says_so(desk):
    desk.start("a | Verify: none")
    desk.ok("trust", "--verify", "false")
    desk.edit(" | Verify: none", "")
    assert call("done", 1).code == 1


def test_a_check_that_would_never_run_is_pointed_out(desk):
    desk.write("## Phase 1: a\n- [ ] T001 b | Verify: `false`\n\n**Verify:** `true`\n")
    assert "only a phase can have a Verify" in desk.error("done", 1, "--file", desk.plan, "--by", "heading")
    assert ":4: note: this Verify is only text" in desk.ok("check", "--file", desk.plan)


def test_a_checks_output_stays_out_of_the_plan(desk):
    desk.start("a")
    desk.ok("trust", "--verify", "echo $((6 * 7)); false")
    assert all("42" in call("done", 1).err for _ in range(3))
    assert desk.statuses() == ["failed"] and "42" not in desk.text()


@pytest.mark.parametrize("instead", ["", " | Verify: none"])
def test_an_approved_check_runs_although_its_field_is_gone(claimed, instead):
    claimed.edit(f" | {CHECK}", instead)
    assert "not made" in call("done", 1).err


def test_a_changed_check_is_refused(claimed):
    claimed.edit(CHECK, "Verify: `true`")
    assert "not approved" in claimed.error("done", 1)


def test_another_directory_is_no_way_around(claimed, monkeypatch):
    claimed.edit(f" | {CHECK}", "")
    monkeypatch.chdir(claimed.root)
    assert "approved for" in claimed.error("done", 1, "--file", claimed.plan)


def test_verify_covers_every_phase_but_those_exempt_when_it_was_approved(desk):
    desk.start("a | Verify: none", "b")
    desk.ok("trust", "--verify", "false")
    desk.edit("b | Status: **pending**", "b | Status: **pending** | Verify: none")
    assert [call("done", key).code for key in "12"] == [0, 1]
    desk.ok("trust")
    assert call("done", 2).code == 0


def test_verify_at_end(desk):
    desk.start("a", "b")
    desk.ok("trust", "--verify", "false", "--verify-at", "end")
    assert [call("done", key).code for key in "12"] == [0, 1]


def test_a_check_that_cannot_start_pauses(desk):
    desk.start("a | Verify: `no-such-program`")
    desk.ok("trust")
    assert "paused" in call("done", 1).err
    assert (desk.entry()["reason"], desk.statuses()) == ("check", ["in_progress"])


def test_a_check_runs_in_the_project_with_no_lock_held(live, monkeypatch):
    from support import PROGRESS

    live.start("a", "b")
    live.ok("trust", "--verify", f"test -e PROGRESS.md && {' '.join(PROGRESS)} note meanwhile --phase 2")
    (live.project / "sub").mkdir()
    monkeypatch.chdir(live.project / "sub")
    live.ok("done", 1)
    assert "meanwhile" in live.text() and live.statuses()[0] == "done"


def test_check_lists_the_checks_and_trust_names_those_that_it_drops(desk):
    desk.write("- [ ] 1. a | Verify: `make a`\n")
    desk.ok("trust", "--verify", "make all", "--file", desk.plan)
    assert "Check of phase 1: make a\nCheck from --verify: make all\n" in desk.ok("check", "--file", desk.plan)
    assert desk.ok("trust", "--file", desk.plan).endswith("phase 1: make a\nNo longer run: make all\n")


def test_a_plan_can_be_trusted_in_a_second_directory(desk, monkeypatch):
    desk.write("- [ ] 1. a | Verify: `true`\n")
    desk.ok("trust", "--file", desk.plan)
    monkeypatch.chdir(desk.root)
    assert desk.json("trust", "--file", desk.plan) == {
        "checks": {"1": "true"},
        "verify": None,
        "dropped": [],
        "directory": str(desk.root),
        "at_end": False,
        "settings": [],
    }


def test_a_check_that_cannot_start_does_not_take_over_a_persons_pause(desk):
    desk.start("a", "b")
    desk.ok("trust", "--verify", "no-such-command")
    desk.ok("pause")
    assert call("done", 1).code == 1
    desk.ok("add", "c")
    assert desk.entry()["status"] == "paused"


@pytest.mark.parametrize("check", ["`true` && false", "`true` and `false`", "`true`, `false`"])
def test_a_check_in_pieces_is_not_cut_short(desk, check):
    desk.write(f"- [ ] 1. a | Verify: {check}\n")
    assert "between one pair" in desk.error("register", "--file", desk.plan)
    desk.write("- [ ] 1. a | Verify: `true` (quick)\n")
    assert desk.json("check", "--file", desk.plan)["ok"]
