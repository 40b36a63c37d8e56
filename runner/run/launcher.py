"""The `progress` on an agent's PATH. It is this very installation, whatever others come and go meanwhile."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from progressfile.runner.registry.atomic_write import make_folder
from progressfile.runner.registry.paths import digest, plan_key, private
from progressfile.runner.system.platform import launcher


def launcher_folder(plan: Path, identity: str = "") -> Path:
    """Without a phase, the folder that holds those of all the plan's phases."""
    return private() / "bin" / plan_key(plan) / (digest(identity) if identity else "")


def install_launcher(folder: Path, variables: Mapping[str, str]) -> None:
    name, script = launcher(variables)
    make_folder(folder)
    (folder / name).write_bytes(os.fsencode(script))
    (folder / name).chmod(0o700)


def remove_launchers(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
