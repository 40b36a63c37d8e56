"""Count the real changes that seem to weaken tests: `python -m bench.concerns FOLDER`.

FOLDER has a folder for each project, and that has one for each unpacked version, with names that sort by age.
The step from one version to the next is a change. Whether an alarm is false takes reading the diff.
"""

import stat
import sys
from itertools import pairwise
from pathlib import Path

from progressfile.runner.workspace.change import Edit, Version
from progressfile.runner.workspace.concerns import weakened_tests
from progressfile.runner.workspace.unfit_files import DEPENDENCY_FOLDERS


def folders_in(folder):
    return sorted(path for path in folder.iterdir() if path.is_dir())


def files_in(version):
    return {
        path.relative_to(version).as_posix(): Version(stat.S_IFREG, path.read_bytes())
        for path in version.rglob("*")
        if path.is_file() and not path.is_symlink() and DEPENDENCY_FOLDERS.isdisjoint(path.relative_to(version).parts)
    }


def edits_between(old, new):
    before, after = files_in(old), files_in(new)
    edits = {path: Edit(before.get(path), after.get(path)) for path in sorted(before.keys() | after.keys())}
    return {path: edit for path, edit in edits.items() if edit.before != edit.after}


def main(folder):
    changes = alarmed = 0
    for project in folders_in(folder):
        for old, new in pairwise(folders_in(project)):
            alarms = list(weakened_tests(edits_between(old, new)))
            changes += 1
            alarmed += bool(alarms)
            for alarm in alarms:
                print(project.name, new.name, alarm, sep="  ")
    print(f"{changes} changes, {alarmed} with an alarm")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
