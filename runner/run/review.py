"""Starting a reviewer on a phase's change."""

from pathlib import Path

from progressfile.parsers.agent_names import Agent
from progressfile.runner.agents.base import Request
from progressfile.runner.agents.reviewers import SCHEMA, ClaudeReviewer, CodexReviewer, reviewer_for, schema_in
from progressfile.runner.core.state import State
from progressfile.runner.registry.run_lock import process_tag
from progressfile.runner.run.brief import write_review_brief
from progressfile.runner.run.launch import Launch, general_request
from progressfile.runner.workspace.patch import render, without_secrets
from progressfile.runner.workspace.tree import Tree


def reviewers_request(state: State, reviewer: Agent, tree: Tree) -> Request:
    return general_request(state, reviewer, tree)._replace(settings=state.settings.for_reviewer(reviewer))


def prepare_review(
    state: State, identity: str, tree: Tree, folder: Path, log: Path
) -> tuple[Launch, ClaudeReviewer | CodexReviewer]:
    """`folder` is a temporary one, for the files that the reviewer reads."""
    phase = state.phase(identity)
    known = state.of(identity)
    assert phase and known.attempt and known.attempt.reviewer
    change, secrets = without_secrets(tree.change(known.open_change))
    patch = render(change, summary=False, binary=False).decode(errors="replace")
    patch += "".join(f"{path} has changed too. It looks like a secret, so do not read it.\n" for path in secrets)
    patch_file = folder / "change.patch"
    patch_file.write_text(patch, "utf-8")
    schema_in(folder).write_text(SCHEMA, "utf-8")
    brief = write_review_brief(state, phase, patch, patch_file, [*change.files(), *change.left])

    request = reviewers_request(state, known.attempt.reviewer, tree)._replace(inbox=folder)
    reviewer = reviewer_for(request)
    launch = Launch(
        phase=identity,
        change=known.open_change,
        adapter=reviewer,
        brief=brief,
        prompt=brief,
        directory=tree.root,
        env={**reviewer.default_variables, **request.env},
        inbox=folder,
        log=log,
        tag=process_tag(tree.plan, known.attempt.id),
    )
    return launch, reviewer
