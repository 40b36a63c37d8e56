"""Which checks a phase must pass, given what a person has approved, and what a check can answer."""

import shlex
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, field

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Phase
from progressfile.runner.core.instants import span

EXEMPT = "none"


class Verdict(NamedTuple):
    command: str
    code: int | None  # None: it ran out of time, or printed without end
    output: str = ""
    seconds: float = 0
    obstacle: str = ""  # a fault of the machine that has kept it from passing, with its fix

    @property
    def ending(self) -> str:
        if self.code is None:
            return f"timed out after {span(self.seconds)}"
        return f"exited {self.code}"

    def __str__(self) -> str:
        summary = f"`{self.command}` {self.ending}"
        if self.output:
            return f"{summary}:\n{self.output}"
        return summary


class Unapproved(UserError):
    """A phase has a check that no person has approved for this directory."""


class Approval(Struct, frozen=True, omit_defaults=True):
    """What a person has approved for one plan in one directory."""

    commands: dict[str, str] = field(default_factory=dict)  # each phase's own Verify, by identity
    titles: dict[str, str] = field(default_factory=dict)  # to find those phases again without the record
    every: str = ""  # from --verify
    at_end: bool = False
    plan_number: int = 0


def approve(phases: Mapping[str, Phase], every: str, *, at_end: bool, plan_number: int) -> Approval:
    """Approve the checks of these phases as they stand."""
    with_check = {identity: phase for identity, phase in phases.items() if phase.verify}
    commands = {identity: phase.verify for identity, phase in with_check.items()}
    titles = {identity: phase.title for identity, phase in with_check.items()}
    return Approval(commands, titles, every, at_end, plan_number)


def is_command(verify: str) -> bool:
    return verify not in ("", EXEMPT)


class Approvals(Struct, frozen=True):
    here: Approval | None = None
    # By directory. They run nothing here, but moving to another directory must not be a way around them.
    elsewhere: dict[str, Approval] = field(default_factory=dict)

    @property
    def in_force(self) -> Approval:
        return self.here or Approval()

    @property
    def at_end(self) -> bool:
        return self.here is not None and self.here.at_end

    def commands_for(self, identity: str, phase: Phase, *, is_last: bool) -> list[str]:
        """What was approved counts, even if the plan no longer says it."""
        self._require_approval(identity, phase)
        approval = self.in_force
        approved = approval.commands.get(identity, "")
        commands = []
        if is_command(approved):
            commands.append(approved)
        elif is_command(phase.verify):
            commands.append(phase.verify)

        is_exempt = approved == EXEMPT and phase.verify == EXEMPT
        needs_shared_check = is_last if approval.at_end else not is_exempt
        if needs_shared_check and approval.every and approval.every not in commands:
            commands.append(approval.every)
        return commands

    def unapproved_command(self, identity: str, phase: Phase) -> str:
        if self._is_new_or_changed(identity, phase):
            return phase.verify
        _, command = self._approved_only_elsewhere(phase)
        return command

    def _require_approval(self, identity: str, phase: Phase) -> None:
        directory, command = self._approved_only_elsewhere(phase)
        if command:
            option = "" if command == phase.verify else f" --verify {shlex.quote(command)}"
            raise Unapproved(
                f"the check of phase {phase.id}, `{command}`, is not approved here, only approved for {directory}; "
                f"work there, or a person must read it and run `progress trust{option}` here",
                line=phase.line,
            )
        if self._is_new_or_changed(identity, phase):
            raise Unapproved(
                f"the check of phase {phase.id}, `{phase.verify}`, is not approved; "
                "a person must read it and run `progress trust` in the project",
                line=phase.line,
            )

    def _is_new_or_changed(self, identity: str, phase: Phase) -> bool:
        if not is_command(phase.verify):
            return False
        approval = self.in_force
        approved = approval.commands.get(identity, "")
        if is_command(approved):
            return phase.verify != approved
        return phase.verify != approval.every and phase.verify not in approval.commands.values()

    def _approved_only_elsewhere(self, phase: Phase) -> tuple[str, str]:
        """The directory and the command of a check that this phase would have there."""
        if self.here is not None:
            return "", ""
        for directory, approval in self.elsewhere.items():
            if approval.every:
                return directory, approval.every
            for identity, title in approval.titles.items():
                command = approval.commands.get(identity, "")
                if title == phase.title and is_command(command):
                    return directory, command
        return "", ""
