"""Imports point one way, and the busiest commands load only what they use."""

import ast
import subprocess
import sys

import pytest

from support import FIXTURES, PROGRESS

ROOT = FIXTURES.parent
# A module may import from its own layer and from those before it.
LAYERS = [
    ["parsers"],
    ["runner.core"],
    ["runner.system", "runner.agents"],
    ["runner.registry", "runner.workspace"],
    ["runner.operations"],
    ["runner.report"],
    ["runner.run", "runner.chat"],
    ["runner.cli", "runner.__main__", "runner.__init__"],
]
SOURCES = sorted(path for top in ("parsers", "runner") for path in (ROOT / top).rglob("*.py"))


def layer(module):
    (found,) = (n for n, names in enumerate(LAYERS) if any(f"{module}.".startswith(f"{name}.") for name in names))
    return found


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(ROOT)))
def test_imports_point_one_way(path):
    own = layer(".".join(path.relative_to(ROOT).with_suffix("").parts))
    names = list(imports(path))
    ours = [name.removeprefix("progressfile.") for name in names if name.startswith("progressfile.")]
    assert [name for name in ours if layer(name) > own] == []
    if own < 2:
        assert not {name.partition(".")[0] for name in names} & {
            "os",
            "pathlib",
            "subprocess",
            "time",
            "filelock",
            "typer",
        }


@pytest.mark.parametrize("args", [["next"], ["done", "1", "--next", "--note", "x"], ["note", "x", "--phase", "1"]])
def test_a_phase_command_loads_nothing_heavy_that_it_does_not_use(live, args):
    live.start("a", "b")
    done = subprocess.run([sys.executable, "-X", "importtime", *PROGRESS[1:], *args], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in loaded
    assert not loaded & {"pydantic", "rich", "mistune", "psutil", "asyncio", "wakepy"}
