"""Looking at a phase's change before its checks run."""

from collections.abc import Iterator

from progressfile.runner.core.effects import Inspect
from progressfile.runner.core.events import Inspected
from progressfile.runner.core.text import brief
from progressfile.runner.workspace import concerns
from progressfile.runner.workspace.change import EVERYTHING, Change
from progressfile.runner.workspace.change_file import changed_files, load_change
from progressfile.runner.workspace.tree import Tree

_MOST_CONCERNS = 20


def inspect(tree: Tree, request: Inspect) -> Inspected:
    change = load_change(tree.plan, request.change) or Change(left={EVERYTHING: ""})
    edits = {path: edit for path, edit in change.files().items() if not tree.is_cache(path)}
    found = [
        *_undone_work(tree, request, change, edits),
        *concerns.changed_scripts(edits, request.checks),
        *concerns.weakened_tests(edits),
    ]
    protected = concerns.protected_among([*edits, *change.left], request.protect)
    if request.protect and EVERYTHING in change.left:
        protected = ["files that no snapshot has seen"]
    return Inspected(request.phase, tuple(found[:_MOST_CONCERNS]), tuple(protected))


def _undone_work(tree: Tree, request: Inspect, change: Change, edits: concerns.Edits) -> Iterator[str]:
    of_phases: set[str] = set()
    for phase_id, name in request.earlier if edits else ():
        touched = edits.keys() & set(changed_files(tree.plan, name))
        earlier = load_change(tree.plan, name) if touched else None
        if earlier and (undone := concerns.undone_files(edits, earlier.files())):
            of_phases.update(undone)
            yield (
                f"it undoes the work of phase {phase_id} in {_listed(undone)} "
                f"(`progress diff {phase_id} --apply` puts that back)"
            )
    if owners := sorted(change.discarded & edits.keys() - of_phases):
        yield (
            f"it discards the owner's uncommitted work in {_listed(owners)} "
            f"(`progress diff {request.phase_id} | git apply -R --include=FILE` puts that back)"
        )


def _listed(paths: list[str]) -> str:
    return brief(", ".join(paths), 200)
