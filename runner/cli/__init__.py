"""The command line: parse, call, print. Only the module of the command that is asked for gets loaded."""

import gc
import os
import sys

# Command -> module. A module's function is named after the command, with an underscore after it.
COMMANDS = {
    "init": "register",
    "register": "register",
    "next": "phases",
    "done": "phases",
    "fail": "phases",
    "ask": "questions",
    "answer": "questions",
    "note": "phases",
    "add": "phases",
    "retry": "phases",
    "skip": "phases",
    "show": "plans",
    "check": "plans",
    "trust": "plans",
    "list": "overview",
    "status": "overview",
    "watch": "overview",
    "pause": "pause",
    "resume": "pause",
    "remove": "pause",
    "prompt": "pause",
    "window": "window",
    "run": "run",
    "log": "history",
    "report": "history",
    "diff": "diff",
    "install": "install",
    "uninstall": "install",
    "doctor": "install",
    "service": "service",
    "tick": "service",
}
_LONG_LIVED = ("run", "watch", "log")


def main() -> None:
    args = sys.argv[1:]
    if not args or args[0] not in _LONG_LIVED:
        gc.disable()  # collecting would take a fifth of a short command's time, and free nothing that matters
    code = invoke(args)
    gc.freeze()  # nor is there a point in collecting at exit
    sys.exit(code)


def invoke(args: list[str]) -> int:
    """Run a command. This is the one place where errors become messages."""
    # Imported here, so that `main` has turned the garbage collector off by then.
    from progressfile.parsers.errors import UserError
    from progressfile.runner.core.text import printable
    from progressfile.runner.registry.atomic_write import explain
    from progressfile.runner.system.platform import print_utf8

    print_utf8()
    try:
        _dispatch(args)
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would complain of the pipe again at exit
        return 0
    except (UserError, OSError) as error:
        message = explain(error) if isinstance(error, OSError) else error
        print(printable(str(message)), file=sys.stderr)
        return 1
    except BaseException as error:
        from progressfile.runner.system.processes import Interrupted  # psutil is slow to load

        if isinstance(error, Interrupted):
            return 128 + error.number
        raise
    return 0


def _dispatch(args: list[str]) -> None:
    from progressfile.runner.cli.app import build

    needed = list(COMMANDS)
    if args and args[0] in COMMANDS:
        needed = [args[0]]
    try:
        build(needed).main(args, "progress", obj=args)
    finally:
        if sys.stdout:
            sys.stdout.flush()
