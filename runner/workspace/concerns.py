"""What in a phase's change may mean that the phase is not really done. Pure."""

import posixpath
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from progressfile.parsers.test_suites import TestCase, tests_in
from progressfile.runner.core.text import brief
from progressfile.runner.workspace.change import Edit

Edits = Mapping[str, Edit]
_SAME_TEST = 0.6  # the share of its words that a renamed test keeps
_MOST_COMPARISONS = 200_000
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|python[\d.]*|node|tsx|ruby|perl|pwsh")


def weakened_tests(edits: Edits) -> Iterator[str]:
    """The tests that are gone or newly skipped. One that has moved or has another name is neither."""
    before = _tests({path: edit.before.data for path, edit in edits.items() if edit.before})
    after = _tests({path: edit.after.data for path, edit in edits.items() if edit.after})
    deleted = defaultdict(list)
    skipped = defaultdict(list)
    for path, old, new in _followed(before, after):
        if new is None and old.name:
            deleted[path].append(old.name)
        elif new and new.skip_marks > old.skip_marks:
            skipped[path].append(old.name or "the whole file")
    for deed, by_path in (("deletes", deleted), ("newly skips", skipped)):
        for path, names in by_path.items():
            yield f"it {deed} tests in {path}: {brief(', '.join(names), 200)}"


Placed = tuple[str, TestCase]


def _tests(files: Mapping[str, bytes]) -> list[Placed]:
    return [(path, test) for path, data in files.items() for test in tests_in(path, data)]


def _followed(before: list[Placed], after: list[Placed]) -> Iterator[tuple[str, TestCase, TestCase | None]]:
    """Each old test, with what has become of it."""
    in_place = defaultdict(list)
    for path, test in after:
        in_place[path, test.name].append(test)
    gone = []
    changed = []
    for path, old in before:
        if namesakes := in_place[path, old.name]:
            new = namesakes.pop(0)
            changed += [new._replace(words=new.words - old.words)] if new.words != old.words and new.name else []
            yield path, old, new
        elif old.name:
            gone.append((path, old))

    fresh = [test for tests in in_place.values() for test in tests if test.name]
    by_name = {test.name: test for test in fresh}
    for path, old in gone:
        heir = by_name.get(old.name)
        # Several tests may have become one, so an heir is not used up.
        if not heir and len(gone) * len(fresh + changed) <= _MOST_COMPARISONS:
            heirs = [test for test in fresh + changed if _share(old.words, test.words) >= _SAME_TEST]
            heir = max(heirs, key=lambda test: _share(old.words, test.words), default=None)
        yield path, old, heir


def _share(old: Counter[str], new: Counter[str]) -> float:
    if not old:
        return float(not new)
    return len(old.keys() & new.keys()) / len(old)


def changed_scripts(edits: Edits, checks: Sequence[str]) -> Iterator[str]:
    for script in dict.fromkeys(script for check in checks for script in _scripts_of(check)):
        if script in edits and edits[script].before:
            yield f"it changes {script}, which its check runs"


def _scripts_of(check: str) -> Iterator[str]:
    """The programs that a shell line starts, and not the files that it gives them."""
    folder = ""
    for command in re.split(r"&&|[|;\n()]", check):
        words: list[str] = []
        with suppress(ValueError):  # the split has cut a quote in two
            words = [word for word in shlex.split(command) if not word.startswith("-") and "=" not in word]
        if words[:1] == ["cd"]:
            folder = posixpath.join(folder, *words[1:2])
            continue
        for position, word in enumerate(words):
            if position == 0 or _INTERPRETER.fullmatch(posixpath.basename(words[position - 1])):
                yield posixpath.normpath(posixpath.join(folder, word))


def undone_files(edits: Edits, earlier: Edits) -> list[str]:
    """The files that are back to how an earlier change found them. One that has only moved is not."""
    new_names = {posixpath.basename(path) for path, edit in edits.items() if edit.after and not edit.before}
    contents = {edit.after.data for edit in edits.values() if edit.after}
    undone = []
    for path in edits.keys() & earlier.keys():
        before, after = edits[path]
        has_moved = before and not after and (before.data in contents or posixpath.basename(path) in new_names)
        if after == earlier[path].before and not has_moved:
            undone.append(path)
    return sorted(undone)


def protected_among(paths: Sequence[str], globs: Sequence[str]) -> list[str]:
    return [path for path in paths if any(_is_covered(path, glob) for glob in globs)]


def _is_covered(path: str, glob: str) -> bool:
    """A folder covers all below it. A glob without a slash fits a name at any depth."""
    glob = glob.removeprefix("./").rstrip("/")
    if "/" not in glob:
        return any(fnmatchcase(name, glob) for name in path.split("/"))
    patterns = (glob.lstrip("/"), glob.lstrip("/").replace("**/", ""))
    places = (path, *map(str, PurePosixPath(path).parents[:-1]))
    return any(fnmatchcase(place, pattern) for place in places for pattern in patterns)
