"""For any tree and any change to it, setting aside and putting back are exact, and a commit holds the change."""

import os
import shutil
import subprocess
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from progressfile.runner.core.effects import Commit, SetAside
from progressfile.runner.workspace import landing
from progressfile.runner.workspace.files import carry_out, work_out
from progressfile.runner.workspace.patch import render
from progressfile.runner.workspace.tree import Tree
from support.repo import git, init_repository, tree_of, write

NAMES = ["a", "b.txt", "two words", "ü", '"q"', "new\nline", "-n", ":x", "*", "back\\slash", "\udcff", "x.ignored"]
CONTENTS = [b"", b"one\ntwo\n", b"one\r\ntwo\r\n", b"one\r\ntwo\n", b"no end", b"\0\xff\r\n", b"$Id$\n"]
ATTRIBUTES = ["", "* text=auto\n", "* text eol=crlf\n", "* ident\n"]

paths = st.lists(st.sampled_from(NAMES), min_size=1, max_size=3).map("/".join)
modes = st.sampled_from([0o644, 0o644, 0o755, 0o600, 0o444])
deeds = st.one_of(
    st.tuples(st.just("write"), paths, st.sampled_from(CONTENTS), modes),
    st.tuples(st.just("link"), paths, st.sampled_from(["a", "nowhere", "../outside"])),
    st.tuples(st.just("folder"), paths, st.sampled_from([0o755, 0o700])),
    st.tuples(st.sampled_from(["delete", "chmod", "append"]), st.integers(0, 30)),
    st.tuples(st.just("rename"), st.integers(0, 30), paths),
)
some_deeds = st.lists(deeds, max_size=6)


def clear_the_way(path):
    for parent in list(path.parents)[-2::-1]:
        if parent.is_symlink() or parent.is_file():
            parent.unlink()
        parent.mkdir(exist_ok=True)
    remove(path)


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def do(deed):
    kind, target, *more = deed
    if isinstance(target, int):
        existing = sorted(name for name in tree_of(Path()) if not name.startswith(".git"))
        if not existing:
            return
        target = existing[target % len(existing)]
    path = Path(target)
    if kind in ("write", "link", "folder"):
        clear_the_way(path)
    if kind == "write":
        path.write_bytes(more[0])
        path.chmod(more[1])
    elif kind == "link":
        path.symlink_to(more[0])
    elif kind == "folder":
        path.mkdir(more[0])
    elif kind == "delete":
        remove(path)
    elif kind == "rename":
        with suppress(OSError):
            if not any(parent.is_symlink() for parent in Path(more[0]).parents):
                path.rename(more[0])
    elif path.is_file() and not path.is_symlink():
        mode = path.stat().st_mode
        path.chmod(0o600)
        if kind == "append":
            path.write_bytes(path.read_bytes() + b"more\n")
        path.chmod(mode ^ 0o100 if kind == "chmod" else mode)


def ignored(tree):
    return {name: facts for name, facts in tree.items() if "x.ignored" in name}


def files(tree):
    return {name: facts for name, facts in tree.items() if facts[1] is not None and "x.ignored" not in name}


def project(root, committed, attributes, autocrlf):
    folder = Path(tempfile.mkdtemp(dir=root), "project")
    write({folder.parent / "outside/a": "theirs", folder / ".gitignore": "*.ignored\n"})
    with chdir(folder):
        write({".gitattributes": attributes})
        for deed in committed:
            do(deed)
        if autocrlf is not None:
            init_repository()
            git("config", "core.autocrlf", autocrlf)
    return folder


def attempt(tree, number, deeds):
    tree.begin("change", str(number), None)
    for deed in deeds:
        do(deed)
    return tree.end()


@settings(max_examples=80)
@given(
    some_deeds,
    some_deeds,
    st.lists(some_deeds, min_size=1, max_size=2),
    st.sampled_from(ATTRIBUTES),
    st.sampled_from([None, "false", "true", "input"]),
)
def test_setting_aside_and_putting_back_are_exact(live, committed, owners, attempts, attributes, autocrlf):
    root = project(live.root, committed, attributes, autocrlf)
    with chdir(root):
        for deed in owners:
            do(deed)
        before = tree_of(root)
        outside = tree_of(root.parent / "outside")
        tree = Tree(root / "PROGRESS.md", root)
        for number, deeds in enumerate(attempts):
            attempt(tree, number, deeds)
        after = tree_of(root)

        for _ in range(2):  # as after a crash
            result = landing.set_aside(tree, SetAside("phase", "change", "", None), 60)
            now = tree_of(root)
            assert ignored(now) == ignored(after)
            if not ignored(before) and not ignored(after):
                assert now == before
            # A folder that holds an ignored file stays, and so a file that it has replaced cannot come back.
            assert files(now) == {name: facts for name, facts in files(before).items() if name not in result.left}

        carry_out(root, work_out(root, tree.change("change").edits))
        assert tree_of(root) == after
        assert tree_of(root.parent / "outside") == outside


def as_git_sees_it():
    env = os.environ | {"GIT_INDEX_FILE": str(Path("../index").resolve())}
    Path("../index").unlink(missing_ok=True)
    subprocess.run(["git", "add", "--all"], env=env, check=True, capture_output=True)
    return subprocess.run(["git", "write-tree"], env=env, check=True, capture_output=True, text=True).stdout


@settings(max_examples=40)
@given(some_deeds, some_deeds)
def test_the_patch_and_the_commit_both_give_what_git_would_add(live, committed, deeds):
    root = project(live.root, committed, "", "false")
    with chdir(root):
        tree = Tree(live.plan, root)
        change = attempt(tree, 1, deeds)
        wanted = as_git_sees_it()
        if change.files():
            git("apply", "--cached", stdin=render(change, summary=False))
            assert git("write-tree") == wanted
            git("reset")
        landing.commit(tree, Commit("phase", "change", "subject", None), 60)
        assert git("rev-parse", "HEAD^{tree}") == wanted
        assert git("status", "--porcelain") == ""
