"""Which files `install` and `uninstall` change, and how."""

from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from progressfile.runner.agents.access import claude_folder
from progressfile.runner.chat import client_settings
from progressfile.runner.chat.client_settings import ClientSettings
from progressfile.runner.registry.atomic_write import read_if_exists
from progressfile.runner.registry.json_files import damaged, encode, read_json, read_state
from progressfile.runner.registry.paths import digest

SKILL_MARK = b"<!-- installed by progressfile -->"
_BOM = "\ufeff"


class Edit(NamedTuple):
    """A change to one file. None stands for no file."""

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
        """What `uninstall` needs in order to restore the settings."""
        # Beside the client's own files, so that it is found whatever PROGRESS_HOME becomes.
        return claude_folder() / "progress" / "installed" / f"{digest(self.settings)}.json"

    def backups(self) -> list[Path]:
        """Oldest first."""
        found = self.skill.parent.glob("SKILL.md.backup*")
        # By length first, so that backup10 comes after backup9.
        return sorted(found, key=lambda path: (len(path.name), path.name))

    def next_backup(self) -> Path:
        number = len(self.backups())
        if number == 0:
            return self.skill.with_name("SKILL.md.backup")
        return self.skill.with_name(f"SKILL.md.backup{number}")


def place(project: Path | None) -> Place:
    if project:
        folder = project / ".claude"
        # The local file, since our commands name this machine's Python and must not be committed.
        return Place(folder, folder / "settings.local.json")
    folder = claude_folder()
    return Place(folder, folder / "settings.json")


def read_settings(path: Path) -> ClientSettings:
    data = read_if_exists(path)
    if data is None or not data.strip():
        return {}
    settings = read_json(path) or {}
    if not _is_well_formed(settings):
        raise damaged(path, "permissions, sandbox, hooks or statusLine is not of the form that Claude Code reads")
    return settings


def _is_well_formed(settings: ClientSettings) -> bool:
    """Whether the parts that we edit have the types that we expect."""
    try:
        must_be_lists = [settings.get("permissions", {}).get("allow", [])]
        must_be_lists.append(settings.get("sandbox", {}).get("excludedCommands", []))
        for event in client_settings.EVENTS:
            groups = client_settings.hook_groups(settings, event)
            must_be_lists.append(groups)
            must_be_lists += [group.get("hooks", []) for group in groups]
    except (AttributeError, TypeError):
        return False
    status_line = settings.get("statusLine") or {}
    return isinstance(status_line, dict) and all(isinstance(value, list) for value in must_be_lists)


def is_installed(project: Path) -> bool:
    return place(None).notes.exists() or place(project).notes.exists()


def settings_files(project: Path) -> list[Path]:
    """Those that apply in a project, the weakest first."""
    return [
        place(None).settings,
        project / ".claude" / "settings.json",
        place(project).settings,
    ]


def _inherited_settings(project: Path | None) -> ClientSettings:
    """The merged settings of the files that the one we edit overrides."""
    inherited: ClientSettings = {}
    if project:
        for path in settings_files(project)[:-1]:
            inherited |= read_settings(path)
    return inherited


def to_install(project: Path | None, *, hooks: bool) -> list[Edit]:
    here = place(project)
    old = read_if_exists(here.settings)
    current = read_settings(here.settings)
    wanted = client_settings.with_ours(current, hooks=hooks, inherited=_inherited_settings(project))
    old_text = (old or b"").decode()

    edits = []
    if not here.notes.exists():
        notes = _notes_for_uninstall(current, old_text, existed=old is not None)
        edits.append(Edit(here.notes, None, encode(notes), shown=False))
    if wanted != current:
        new_text = client_settings.render(wanted, old_text)
        edits.append(Edit(here.settings, old, new_text.encode()))
    return edits + _install_skill(here)


def _notes_for_uninstall(settings: ClientSettings, text: str, *, existed: bool) -> dict[str, Any]:
    # An earlier install may have lost its notes. What it added is not the user's.
    if client_settings.is_ours(settings.get("statusLine")):
        settings = client_settings.without_ours(settings, {})
    notes = client_settings.describe_original(settings)
    notes["existed"] = existed
    notes["spaces"] = _spaces(text)
    return notes


def _spaces(text: str) -> list[str]:
    """The white space between the tokens. A BOM counts as part of the first, so that it is restored too."""
    spaces = client_settings.layout(text.removeprefix(_BOM))
    if text.startswith(_BOM):
        spaces[0] = _BOM + spaces[0]
    return spaces


def _install_skill(here: Place) -> list[Edit]:
    current = read_if_exists(here.skill)
    ours = files(__package__).joinpath("SKILL.md").read_bytes()
    edits = []
    if current is not None and SKILL_MARK not in current:
        edits.append(Edit(here.next_backup(), None, current))
    if current != ours:
        edits.append(Edit(here.skill, current, ours))
    return edits


def to_uninstall(project: Path | None) -> list[Edit]:
    here = place(project)
    old = read_if_exists(here.settings)
    current = read_settings(here.settings)
    notes = read_state(here.notes)

    edits = []
    if notes is None:
        notes = {}
        was_installed = client_settings.is_ours(current.get("statusLine"))
    else:
        was_installed = True
        edits.append(Edit(here.notes, read_if_exists(here.notes), None, shown=False))

    wanted = client_settings.without_ours(current, notes)
    if was_installed and wanted != current:
        old_text = (old or b"").decode()
        new_text = client_settings.render(wanted, old_text, notes.get("spaces"))
        keep_file = wanted or notes.get("existed", True)
        if keep_file:
            edits.append(Edit(here.settings, old, new_text.encode()))
        else:
            edits.append(Edit(here.settings, old, None))
    return edits + _uninstall_skill(here)


def _uninstall_skill(here: Place) -> list[Edit]:
    current = read_if_exists(here.skill)
    if current is None or SKILL_MARK not in current:
        return []
    backups = here.backups()
    if not backups:
        return [Edit(here.skill, current, None)]
    newest = backups[-1]
    saved = newest.read_bytes()
    return [Edit(here.skill, current, saved), Edit(newest, saved, None)]
