"""What in a phase's change may mean that the phase is not really done. Pure."""

import posixpath
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import chain, islice
from pathlib import PurePosixPath

from progressfile.parsers.test_suites import TestCase, tests_in
from progressfile.runner.core.text import brief
from progressfile.runner.workspace.change import Edit

Edits = Mapping[str, Edit]
_SAME_TEST = 0.6  # the share of its words that a renamed test keeps
_REWRITTEN_TEST = 0.4  # enough if it keeps most of its name too
_PART_OF_TEST = 0.3  # enough if the new test has little else
_LITTLE_ELSE = 0.7  # the share of the new test's words that come from the old one
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_MOST_CANDIDATES = 100  # for each test that is gone
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|python[\d.]*|node|tsx|ruby|perl|pwsh")


def weakened_tests(edits: Edits) -> Iterator[str]:
    """The tests that are gone or newly skipped. One that has moved or has another name is neither."""
    before = _tests({path: edit.before.data for path, edit in edits.items() if edit.before})
    after = _tests({path: edit.after.data for path, edit in edits.items() if edit.after})
    deleted = defaultdict(list)
    skipped = defaultdict(list)
    followed = list(_followed(before, after))
    lost_marks = defaultdict(list)
    for path, old, new in followed:
        if new is None:
            deleted[path].append(old.name)
        elif old.name:
            lost_marks[path].append(max(old.skip_marks - new.skip_marks, 0))
    for path, old, new in followed:
        # A mark that each test has lost may have moved to their file.
        moved_marks = 0 if old.name else min(lost_marks[path], default=0)
        if new and new.skip_marks > old.skip_marks + moved_marks:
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
    staying: defaultdict[str, Counter[str]] = defaultdict(Counter)  # how many of a file's other tests have each word
    for path, old in before:
        if namesakes := in_place[path, old.name]:
            new = max(namesakes[:_MOST_CANDIDATES], key=lambda test: _likeness(old, test))
            namesakes.remove(new)
            if new.name and not new.is_group and new.words != old.words:
                changed.append(new._replace(words=new.words - old.words))
            if not old.is_group:
                staying[path].update(old.words.keys())
                yield path, old, new
        elif old.name and not old.is_group:
            gone.append((path, old))

    fresh = [test for tests in in_place.values() for test in tests if test.name]
    by_name = defaultdict(list)
    for test in fresh:
        by_name[_bare_name(test.name)].append(test)
    by_word = defaultdict(list)
    for test in fresh + changed:
        if not test.is_group:
            for word in test.words or [""]:
                by_word[word].append(test)
    for path, old in gone:
        # Several tests may have become one, so an heir is not used up.
        heirs = by_name[_bare_name(old.name)][:_MOST_CANDIDATES] or _similar(old, by_word, staying[path])
        yield path, old, max(heirs, key=lambda test: _likeness(old, test), default=None)


def _bare_name(name: str) -> str:
    """The same for `test_dry_roof`, `testDryRoof` and `dryRoofTest`."""
    return re.sub(r"test|[\W_]", "", name.lower()) or name


def _similar(old: TestCase, by_word: Mapping[str, list[TestCase]], usual: Counter[str]) -> list[TestCase]:
    """The tests with its rarest words are tried first, so that a large change needs few comparisons."""
    holders = sorted((by_word.get(word, []) for word in old.words or [""]), key=len)
    candidates = islice(chain.from_iterable(holders), _MOST_CANDIDATES)
    return [test for test in candidates if _is_heir(old, test, usual)]


def _is_heir(old: TestCase, new: TestCase, usual: Counter[str]) -> bool:
    share = _share(old.words, new.words, usual)
    if share >= _SAME_TEST:
        return True
    if share >= _REWRITTEN_TEST and _name_share(old.name, new.name) >= _SAME_TEST:
        return True
    return share >= _PART_OF_TEST and _share(new.words, old.words, usual) >= _LITTLE_ELSE


def _name_share(old: str, new: str) -> float:
    """The share of the old name's parts that the new one keeps."""
    old_parts, new_parts = ({part.lower() for part in _NAME_PART.findall(name)} - {"test"} for name in (old, new))
    return len(old_parts & new_parts) / max(len(old_parts), 1)


def _likeness(old: TestCase, new: TestCase) -> tuple[float, bool]:
    return _share(old.words, new.words, Counter()), old.skip_marks == new.skip_marks


def _share(old: Counter[str], new: Counter[str], usual: Counter[str]) -> float:
    """A word that the neighbouring tests have too weighs less, since an unrelated new test would also have it."""
    if not old:
        return float(not new)
    weights = {word: 1 / (1 + usual[word]) for word in old}
    return sum(weight for word, weight in weights.items() if word in new) / sum(weights.values())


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
