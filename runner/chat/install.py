"""Which files `install` and `uninstall` change, and how."""

from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from progressfile.runner.chat import client_settings
from progressfile.runner.chat.client_settings import Settings
from progressfile.runner.registry.json_files import damaged, encode, read_json, read_state
from progressfile.runner.registry.paths import claude_folder, digest

SKILL_MARK = b"<!-- installed by progressfile -->"


class Edit(NamedTuple):
    path: Path
    old: bytes | None
    new: bytes | None
    shown: bool = True  # our own notes are no part of the diff


class Place(NamedTuple):
    folder: Path
    settings: Path

    @property
    def skill(self) -> Path:
        return self.folder / "skills" / "wakeup-setup" / "SKILL.md"

    @property
    def notes(self) -> Path:
        # Beside the client's own files, so that it is found whatever PROGRESS_HOME becomes.
        return claude_folder() / "progress" / "installed" / f"{digest(self.settings)}.json"

    def backups(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.skill.parent.glob("SKILL.md.backup*"), key=lambda path: (len(path.name), path.name))


def place(project: Path | None) -> Place:
    if project:
        # The local file, since our commands name this machine's Python and must not be committed.
        return Place(project / ".claude", project / ".claude" / "settings.local.json")
    return Place(claude_folder(), claude_folder() / "settings.json")


def _bytes(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def read_settings(path: Path) -> Settings:
    found = (read_json(path) if (_bytes(path) or b"").strip() else None) or {}
    try:
        permissions, hooks = found.get("permissions", {}), found.get("hooks", {})
        lists = [permissions.get("allow", []), *(hooks.get(event, []) for event in client_settings.EVENTS)]
        lists += [group.get("hooks", []) for groups in lists[1:] for group in groups]
        if all(isinstance(item, list) for item in lists) and isinstance(found.get("statusLine") or {}, dict):
            return found
    except (AttributeError, TypeError):
        pass
    raise damaged(path, "permissions, hooks or statusLine is not of the form that Claude Code reads")


def is_installed(project: Path) -> bool:
    return any(place(where).notes.exists() for where in (None, project))


def settings_files(project: Path) -> list[Path]:
    """Those that apply in a project, the weakest first."""
    return [place(None).settings, project / ".claude" / "settings.json", place(project).settings]


def to_install(project: Path | None, *, hooks: bool) -> list[Edit]:
    here = place(project)
    old, current = _bytes(here.settings), read_settings(here.settings)
    inherited: Settings = {}
    for path in settings_files(project)[:-1] if project else ():
        inherited |= read_settings(path)
    wanted, text = client_settings.with_ours(current, hooks=hooks, inherited=inherited), (old or b"").decode()
    edits = []
    if not here.notes.exists():
        clean = (
            client_settings.without_ours(current, {}) if client_settings.is_ours(current.get("statusLine")) else current
        )
        notes = client_settings.describe_original(clean) | {"existed": old is not None, "spaces": _spaces(text)}
        edits.append(Edit(here.notes, None, encode(notes), shown=False))
    if wanted != current:
        edits.append(Edit(here.settings, old, client_settings.render(wanted, text).encode()))
    theirs, ours = _bytes(here.skill), files(__package__).joinpath("SKILL.md").read_bytes()
    if theirs is not None and SKILL_MARK not in theirs:
        number = len(here.backups()) or ""
        edits.append(Edit(here.skill.with_name(f"SKILL.md.backup{number}"), None, theirs))
    return edits + ([Edit(here.skill, theirs, ours)] if theirs != ours else [])


def _spaces(text: str) -> list[str]:
    bom = "\ufeff" * text.startswith("\ufeff")
    first, *rest = client_settings.layout(text.removeprefix(bom))
    return [bom + first, *rest]


def to_uninstall(project: Path | None) -> list[Edit]:
    here = place(project)
    old, current, notes = _bytes(here.settings), read_settings(here.settings), read_state(here.notes)
    edits = [] if notes is None else [Edit(here.notes, _bytes(here.notes), None, shown=False)]
    was_installed = notes is not None or client_settings.is_ours(current.get("statusLine"))
    wanted = client_settings.without_ours(current, notes or {})
    if was_installed and wanted != current:
        text = client_settings.render(wanted, (old or b"").decode(), (notes or {}).get("spaces"))
        keep = wanted or (notes or {}).get("existed", True)
        edits.append(Edit(here.settings, old, text.encode() if keep else None))
    ours = _bytes(here.skill)
    if ours is not None and SKILL_MARK in ours:
        backup = here.backups()[-1:]
        edits.append(Edit(here.skill, ours, backup[0].read_bytes() if backup else None))
        edits += [Edit(path, path.read_bytes(), None) for path in backup]
    return edits
