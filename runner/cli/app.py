"""Building the typer application. It gets only the commands that are needed, since each takes time to load."""

from collections import defaultdict
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from progressfile.runner.cli import COMMANDS

_HELP = """Get a coding agent through a long markdown plan, across usage limits.

\b
Example:
  progress init cleanup -p "Fix imports" -p "Type the API"
  progress next            # work, wait or stop
  progress done 1 --next   # end a phase, and take the next
  progress run             # or let Claude Code do it all, overnight
"""
# `tick` is left out, since only the service calls it.
_WHO_TYPES = {
    "For you, before the night": ("init", "add", "check", "trust", "run"),
    "For you, meanwhile": ("status", "list", "watch", "log", "pause", "resume", "window"),
    "For you, in the morning": ("report", "diff", "answer", "retry", "skip", "remove"),
    "For the agent": ("next", "done", "fail", "ask", "note", "show", "register", "prompt"),
    "Set-up": ("install", "uninstall", "service", "doctor"),
}


class _TextPassThrough:
    """Hands text over as it is, and leaves every other value to typer."""

    def __init__(self, param: Any) -> None:
        self._get_validator = param.get_runtime_param
        annotation = getattr(param.type_descriptor, "validation_annotation", None)
        self._is_text = annotation in (str, str | None)

    def __call__(self) -> "_TextPassThrough":
        """This object replaces both `get_runtime_param` and the validator that it returns."""
        return self

    def coerce(self, value: Any, **context: Any) -> Any:
        if value is None or self._is_text:
            return value
        return self._get_validator().coerce(value, **context)


def _avoid_pydantic(params: list[Any]) -> list[Any]:
    """typer loads pydantic even to pass a string through, which would take longer than our own work."""
    for param in params:
        if not hasattr(param, "get_runtime_param"):
            continue
        already_replaced = "get_runtime_param" in vars(param)
        if not already_replaced:
            param.get_runtime_param = _TextPassThrough(param)
    return params


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _avoid_pydantic(super().get_params(ctx))

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Without rich, typer would not group them."""
        groups = defaultdict(list)
        for param in self.get_params(ctx):
            if row := param.get_help_record(ctx):
                groups[param.rich_help_panel or f"{param.param_type_name.title()}s"].append(row)
        for title, rows in groups.items():
            with formatter.section(title):
                formatter.write_dl(rows)


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _avoid_pydantic(super().get_params(ctx))

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in _WHO_TYPES.items():
            with formatter.section(title):
                formatter.write_dl([(name, self.commands[name].get_short_help_str(200)) for name in names])


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version  # slow to load, and only --version needs it

        print(f"progress {version('progressfile')}")
        raise typer.Exit


_VERSION_OPTION = typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")


def _root(version: Annotated[bool, _VERSION_OPTION] = False) -> None:
    pass


def build(names: Sequence[str]) -> Any:
    app = typer.Typer(
        cls=_Group,
        help=_HELP,
        rich_markup_mode=None,  # it would delete `[x]` from the help, and rich is slow to load
        no_args_is_help=True,
        add_completion=len(names) > 1,  # a single command has no use for the completion options
    )
    app.callback()(_root)
    for name in names:
        module = import_module(f".{COMMANDS[name]}", __package__)
        command = getattr(module, f"{name}_")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=_Command)(command)
    return typer.main.get_command(app)
