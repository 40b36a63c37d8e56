"""Drafting a plan from a chat, with all that a fresh agent needs."""

import pytest

from progressfile.parsers.plan.parse import parse_plan
from support.desk import call


def test_a_drafted_plan_gives_a_fresh_agent_the_goal_the_rules_and_the_body(desk):
    desk.start("Dig")
    desk.ok("add", "--goal", "A pond for frogs", "--rule", "No concrete")
    desk.ok("add", "Fill", "--needs", 1, "--body", "Use rain water.\nStop at the brim.")
    added = desk.json("done", 1, "--next")["phase"]
    assert added["needs"] == ["1"]
    assert "Use rain water." in added["body"] and "Stop at the brim." in added["body"]
    assert "A pond for frogs" in desk.text() and "- No concrete" in desk.text()


@pytest.mark.parametrize(
    "text", ["- [ ] Phase 9: x", "[x] y", "## Phase 9: x", "```", "<!--", "Verify: `rm x`", "a | Verify: `rm x`", "==="]
)
def test_a_body_a_goal_and_a_rule_stay_text(desk, text):
    desk.start("Dig")
    desk.ok("add", "Fill", f"--body={text}", f"--goal={text}", f"--rule={text}")
    desk.ok("add", "Plant")
    phases = parse_plan(desk.text()).phases
    assert [(phase.title, phase.verify) for phase in phases] == [("Dig", ""), ("Fill", ""), ("Plant", "")]
    assert call("check").code == 0


def test_a_title_that_reads_as_a_state_is_refused(desk):
    desk.write("## Steps\n1. Dig\n2. Fill\n")
    assert "reword it" in desk.error("add", "Retry jobs (failed)", "--file", desk.plan)


def test_a_body_keeps_its_numbers(desk):
    desk.start("Dig")
    desk.ok("add", "Fill", "--body", "2024. was a dry year")
    assert "2024" in desk.text()
