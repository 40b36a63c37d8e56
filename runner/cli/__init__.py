"""The command line: parse, call, print. Only the module of the command that is asked for gets loaded."""

import gc
import os
import sys

# Command -> module. A module's function is named after the command, with an underscore after it.
COMMANDS = {
    **dict.fromkeys(("init", "register"), "register"),
    **dict.fromkeys(("next", "done", "fail", "note", "add", "retry"), "phases"),
    **dict.fromkeys(("show", "check", "trust"), "plans"),
    **dict.fromkeys(("list", "status", "watch"), "overview"),
    **dict.fromkeys(("pause", "resume", "remove", "prompt"), "pause"),
    "window": "window",
    "run": "run",
    **dict.fromkeys(("log", "report"), "history"),
    **dict.fromkeys(("install", "uninstall", "doctor"), "install"),
    **dict.fromkeys(("service", "tick"), "service"),
}
_LONG_LIVED = ("run", "watch", "log")


def main() -> None:
    args = sys.argv[1:]
    if not set(args[:1]) & set(_LONG_LIVED):
        gc.disable()  # collecting would take a fifth of a short command's time, and free nothing that matters
    code = invoke(args)
    gc.freeze()  # nor is there a point in collecting at exit
    sys.exit(code)


def invoke(args: list[str]) -> int:
    """Run a command. This is the one place where errors become messages."""
    from progressfile.parsers.errors import UserError
    from progressfile.runner.cli.app import build
    from progressfile.runner.core.text import printable
    from progressfile.runner.system.platform import print_utf8

    print_utf8()
    try:
        try:
            build(args[:1] if args and args[0] in COMMANDS else list(COMMANDS)).main(args, "progress", obj=args)
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 0
    except (UserError, OSError) as error:
        from progressfile.runner.registry.atomic_write import explain

        print(printable(str(explain(error) if isinstance(error, OSError) else error)), file=sys.stderr)
        return 1
    except BaseException as error:
        from progressfile.runner.system.processes import Interrupted

        if isinstance(error, Interrupted):
            return 128 + error.number
        raise
    return 0
