"""The state machine. `step` is the only code that changes a phase's status or pauses a plan."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from progressfile.runner.core import events
from progressfile.runner.core.effects import Effect
from progressfile.runner.core.machine import (
    accounts,
    agent_news,
    attempts,
    checking,
    commands,
    inspecting,
    landing,
    merging,
    picking,
    plan_edits,
    questions,
    reviewing,
    waking,
)
from progressfile.runner.core.machine.draft import Draft
from progressfile.runner.core.state import State

_HANDLERS: dict[type[events.Event], Callable[[Draft, Any], None]] = {
    events.PlanRead: plan_edits.on_plan_read,
    events.Done: checking.on_done,
    events.Settle: checking.on_settle,
    events.Checked: checking.on_checked,
    events.Fail: commands.on_fail,
    events.Ask: questions.on_ask,
    events.Answered: questions.on_answered,
    events.Note: commands.on_note,
    events.Added: commands.on_added,
    events.Retry: commands.on_retry,
    events.Skip: commands.on_skip,
    events.Pause: commands.on_pause,
    events.Resume: commands.on_resume,
    events.Registered: commands.on_registered,
    events.Released: commands.on_released,
    events.Next: picking.on_next,
    events.StillWaiting: picking.on_still_waiting,
    events.Woke: waking.on_woke,
    events.Rearm: waking.on_rearm,
    events.RunStarted: attempts.on_run_started,
    events.RunEnded: attempts.on_run_ended,
    events.RunDied: attempts.on_run_died,
    events.CheckTried: checking.on_check_tried,
    events.AccountRead: accounts.on_account_read,
    events.AgentHeard: agent_news.on_agent_heard,
    events.AgentEnded: agent_news.on_agent_ended,
    events.AttemptRead: attempts.on_attempt_read,
    events.TreeRead: attempts.on_tree_read,
    events.Merged: merging.on_merged,
    events.MergeRefused: merging.on_merge_refused,
    events.Inspected: inspecting.on_inspected,
    events.Reviewed: reviewing.on_reviewed,
    events.Committed: landing.on_committed,
    events.CommitRefused: landing.on_commit_refused,
    events.WasSetAside: landing.on_set_aside,
    events.GitMoved: landing.on_git_moved,
    events.FilesAdopted: landing.on_files_adopted,
}


def step(state: State, event: events.Event, now: datetime) -> tuple[State, list[Effect]]:
    """The state after an event, and what must be done about it. A command that is refused raises UserError."""
    draft = Draft(state.copy(), now)
    _HANDLERS[type(event)](draft, event)
    return draft.state, draft.effects
