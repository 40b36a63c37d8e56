"""What the owner should know of how a plan has been read, although nothing is wrong with it."""

from progressfile.parsers.plan.model import Plan
from progressfile.parsers.plan.parse import parse_plan


def reading_remarks(plan: Plan) -> list[str]:
    remarks = []
    if plan.phases and not any(phase.markers or phase.steps for phase in plan.by_id.values()):
        remarks.append("nothing in it is marked yet; each step gets a marker when its state first changes")
    if other := _other_size(plan):
        remarks.append(other)
    return remarks


def _other_size(plan: Plan) -> str:
    """The count of another reading, where one has at most half as many phases."""
    has_boxes_as_phases = any(phase.kind == "box" and phase.heading for phase in plan.phases)
    has_boxes_as_steps = any(phase.kind == "heading" and phase.steps for phase in plan.phases)
    if has_boxes_as_steps:
        readings = ["box"]
    elif has_boxes_as_phases:
        readings = ["auto", "heading"] if plan.by == "box" else ["heading"]
    else:
        return ""
    own = len(plan.phases)
    for by in readings:
        other = parse_plan(plan.source.text, plan.section, by, like=plan.source)
        holds_the_boxes = has_boxes_as_steps or any(phase.steps for phase in other.phases)
        fewer, more = sorted((own, len(other.phases)))
        if holds_the_boxes and 0 < 2 * fewer <= more:
            return (
                f"it has {own} phases so, and would have {len(other.phases)} with --by {by}; each costs a fresh agent"
            )
    return ""
