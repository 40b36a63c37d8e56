"""The files that are never committed for a phase. Pure."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from progressfile.runner.workspace.change import Version

LARGEST_COMMITTED = 10 * 1000**2
_SECRET_NAMES = (
    *(".env", ".env[.~_-]*", ".envrc", "*.env", ".netrc", ".pypirc", ".pgpass", ".git-credentials", "credentials.json"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore"),
)
_EXAMPLE = re.compile(r"example|sample|template|\.dist$")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\n)+[\w+/]")
DEPENDENCY_FOLDERS = {
    *("node_modules", "bower_components", ".pnpm-store", ".venv", "venv", "site-packages", ".tox", ".nox"),
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".gradle", ".terraform"),
}


def unfit(
    path: str, version: Version, tracks_folder: Callable[[str], bool], *, is_new: bool, size_before: int
) -> tuple[str, str] | None:
    """The name to report and the reason, if the file must stay out of the commit."""
    if size_before <= LARGEST_COMMITTED < len(version.data):
        return path, "it is larger than 10 MB"
    if not is_new:
        return None
    parts = path.split("/")
    for depth, part in enumerate(parts, 1):
        is_folder = depth < len(parts) or not version.is_file  # such a folder is often a link
        folder = "/".join(parts[:depth])
        if part in DEPENDENCY_FOLDERS and is_folder and not tracks_folder(folder):
            return folder, "it is a folder of dependencies or caches"
    if looks_secret(path, version):
        return path, "it looks like a secret"
    return None


def looks_secret(path: str, version: Version) -> bool:
    return _has_secret_name(path.rpartition("/")[2].lower()) or bool(_PRIVATE_KEY.search(version.data))


def _has_secret_name(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in _SECRET_NAMES) and not _EXAMPLE.search(name)
