"""A skipped phase is not work."""

import pytest

from support import FIXTURES
from support.night import QUICK_DONE, finishing, limit

READINGS = [(path.name, ()) for path in sorted((FIXTURES / "shapes").glob("*.md"))]
READINGS += [(name, ("--by", "heading")) for name in ("task-headings.md", "numbered-sections.md")]


def test_a_skipped_phase_satisfies_needs_and_is_named_at_the_end(desk):
    desk.start("Paint", "Hang | Needs: 1")
    desk.ok("skip", 1, "--note", "no paint")
    assert "- [ ] Phase 1: Paint | Status: **skipped** | Notes: no paint\n" in desk.text()
    assert desk.json("next")["phase"]["id"] == "2"
    assert "Stop: all 1 phase done. Skipped: 1 (Paint)." in desk.ok("done", 2)
    assert [phase["id"] for phase in desk.json("report")["skipped"]] == ["1"]

    desk.ok("retry", 1)
    assert desk.json("next")["phase"]["id"] == "1"


@pytest.mark.parametrize(("shape", "reading"), READINGS)
def test_every_shape_takes_a_skip_and_gives_it_back(desk, shape, reading):
    desk.write((FIXTURES / "shapes" / shape).read_bytes())
    options = ("--file", desk.plan, *reading)

    def statuses():
        return {phase["id"]: phase["status"] for phase in desk.json("show", *options)["phases"]}

    before = statuses()
    for phase_id in [phase_id for phase_id, status in before.items() if status == "pending"]:
        desk.ok("skip", phase_id, *options)
        assert statuses() == before | {phase_id: "skipped"}
        assert "skipped" in desk.text().lower()
        desk.ok("retry", phase_id, *options)
        assert statuses() == before
        assert "skipped" not in desk.text().lower()


@pytest.mark.parametrize(
    "plan",
    [
        "- [ ] 1. A | Status: cancelled\n- [ ] 2. B\n",
        "- [x] 1. A | Status: Skipped\n- [ ] 2. B\n",
        "## Phase 1: A (dropped)\n## Phase 2: B (pending)\n",
        "## Phase 1: A — DEFERRED\n## Phase 2: B\n",
        "## Phase 1: A\n**Status:** won't do\n- [ ] step\n\n## Phase 2: B\n**Status:** pending\n",
        "| Phase | Title | Status |\n|-|-|-|\n| 1 | A | ⏭️ Skipped |\n| 2 | B | Pending |\n",
        "## Phase 1: Old (cancelled)\n- [ ] T1 A\n\n## Phase 2: New\n- [ ] T2 B\n",
        "- [ ] 1. Old | Status: skipped\n  - [ ] 1.1 A\n- [ ] 2. B\n",
    ],
)
def test_the_like_of_skipped_is_read_so(desk, plan):
    desk.write(plan)
    assert desk.statuses() == ["skipped", "pending"]
    assert desk.json("next", "--file", desk.plan)["phase"]["title"] == "B"


def test_a_group_closes_with_its_last_member(desk):
    desk.write("- [ ] 1. Roof\n  - [x] 1.1 Beams\n  - [ ] 1.2 Tiles\n- [ ] 2. Porch\n  - [ ] 2.1 Steps\n")
    desk.ok("skip", "1.2", "--file", desk.plan)
    desk.ok("skip", 2, "--file", desk.plan)
    assert desk.text().startswith("- [x] 1. Roof\n")
    assert "- [ ] 2. Porch | Status: **skipped**" in desk.text()
    assert desk.json("next", "--file", desk.plan)["reason"] == "all_done"


def test_what_has_ended_is_reopened_first(desk):
    desk.start("a", "b")
    desk.ok("done", 1)
    desk.ok("skip", 2)
    assert "progress retry 1" in desk.error("skip", 1)
    assert "progress retry 2" in desk.error("done", 2)


def test_skipping_a_failed_phase_lets_the_plan_go_on(desk):
    desk.start("a", "b | Needs: 1")
    assert desk.json("fail", 1)["reason"] == "failed"
    desk.ok("skip", 1)
    assert desk.json("next")["phase"]["id"] == "2"


def test_an_agent_can_skip_nothing(desk, night):
    desk.start("a", "b")
    night.script(finishing("progress skip 2 2> ../said; sed -i /Phase.2/s/pending/skipped/ PROGRESS.md"), [QUICK_DONE])
    assert night.run().code == 0
    assert desk.statuses() == ["done", "done"]
    assert "only the owner" in (desk.root / "said").read_text()


def test_the_work_on_a_phase_that_the_owner_skips_is_set_aside(desk, night):
    desk.start("a", "b")
    night.script([["sh", "touch half"], *limit(night.after(hours=1))], [QUICK_DONE])
    desk.clock.on_sleep = lambda: desk.ok("skip", 1)
    assert night.run().code == 0
    assert desk.statuses() == ["skipped", "done"]
    assert not (desk.project / "half").exists()
    assert desk.json("diff", 1)["files"] == ["half"]
