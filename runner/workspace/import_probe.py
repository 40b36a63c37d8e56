"""Finds out whether a check in a worktree runs the owner's code, as it does with an editable install.

For that one check, this file is put on Python's path as `sitecustomize`. It has to run on any Python 3.
"""

import atexit
import os
import sys


def _is_owners_code(path: str) -> bool:
    path = os.path.realpath(path) + os.sep
    is_installed = "site-packages" in path or path.startswith(os.path.realpath(sys.base_prefix) + os.sep)
    is_program = path.startswith(os.path.realpath(sys.prefix) + os.sep)
    if is_installed or is_program or path.startswith(os.environ["PROGRESS_PROBE_WORKTREE"]):
        return False
    return path.startswith(os.environ["PROGRESS_PROBE_CHECKOUT"])


def _has_twin(folder: str) -> bool:
    """Whether the worktree's own copy of a folder is on the path too."""
    twin = os.path.realpath(folder) + os.sep
    twin = twin.replace(os.environ["PROGRESS_PROBE_CHECKOUT"], os.environ["PROGRESS_PROBE_WORKTREE"], 1)
    return any(os.path.realpath(other) + os.sep == twin for other in sys.path)


def _report() -> None:
    files = [getattr(module, "__file__", None) for name, module in list(sys.modules.items()) if name != "__main__"]
    found = [file for file in files if isinstance(file, str) and _is_owners_code(file)]
    found += [folder for folder in sys.path if _is_owners_code(folder) and not _has_twin(folder)]
    if found:
        with open(os.environ["PROGRESS_PROBE_RESULT"], "wb") as result:
            result.write(os.fsencode(found[0]))


if __name__ == "sitecustomize":
    atexit.register(_report)
