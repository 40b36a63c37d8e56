"""Which checks a phase must pass, given what a person has approved. Pure."""

from dataclasses import dataclass, field

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Phase, Plan

EXEMPT = "none"


@dataclass
class Approval:
    """What was approved for one plan in one directory."""

    commands: dict[str, str] = field(default_factory=dict)  # by phase id
    titles: dict[str, str] = field(default_factory=dict)  # to know a phase whose id has changed
    every: str = ""
    at_end: bool = False
    renamed: dict[str, str] = field(default_factory=dict, compare=False)  # new id -> old; from the record


class Unapproved(UserError):
    def __init__(self, phase: Phase, command: str) -> None:
        super().__init__(
            f"the check of phase {phase.id}, `{command}`, is not approved; "
            "a person must read it and run `progress trust` in the project",
            line=phase.line,
        )


def approve(plan: Plan, every: str, at_end: bool) -> Approval:
    checked = [phase for phase in plan.by_id.values() if phase.verify]
    return Approval({p.id: p.verify for p in checked}, {p.id: p.title for p in checked}, every, at_end)


def _approved_for(phase: Phase, plan: Plan, approval: Approval) -> str:
    moved = (key for key, title in approval.titles.items() if title == phase.title and key not in plan.by_id)
    key = phase.id if phase.id in approval.commands else approval.renamed.get(phase.id) or next(moved, "")
    return approval.commands.get(key, "")


def is_unapproved(phase: Phase, plan: Plan, approval: Approval) -> bool:
    if phase.verify in ("", EXEMPT):
        return False
    approved = _approved_for(phase, plan, approval)
    if approved not in ("", EXEMPT):
        return phase.verify != approved
    return phase.verify != approval.every and phase.verify not in approval.commands.values()


def unapproved(plan: Plan, approval: Approval) -> list[Phase]:
    return [phase for phase in plan.phases if not phase.done and is_unapproved(phase, plan, approval)]


def checks_for(phase: Phase, plan: Plan, approval: Approval) -> list[str]:
    """The commands to run. What was approved counts, even if the plan no longer says it."""
    if is_unapproved(phase, plan, approval):
        raise Unapproved(phase, phase.verify)
    approved = _approved_for(phase, plan, approval)
    own = next((command for command in (approved, phase.verify) if command not in ("", EXEMPT)), "")
    shared = not approved == phase.verify == EXEMPT
    if approval.at_end:
        shared = all(other.done for other in plan.phases if other is not phase)
    return list(dict.fromkeys(filter(None, (own, approval.every if shared else ""))))
