"""Building the typer application from as few commands as will do."""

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


class _AsTyped:
    """Hands text over as it is, and leaves every other value to typer."""

    def __init__(self, param: Any) -> None:
        self._validator = param.get_runtime_param
        self._is_text = getattr(param.type_descriptor, "validation_annotation", None) in (str, str | None)

    def __call__(self) -> "_AsTyped":
        return self

    def coerce(self, value: Any, **context: Any) -> Any:
        return value if value is None or self._is_text else self._validator().coerce(value, **context)


def _spare_pydantic(params: list[Any]) -> list[Any]:
    """typer loads pydantic even to pass a string through, which would take longer than our own work."""
    for param in params:
        if hasattr(param, "get_runtime_param") and "get_runtime_param" not in vars(param):
            param.get_runtime_param = _AsTyped(param)
    return params


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _spare_pydantic(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _spare_pydantic(super().get_params(ctx))


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"progress {version('progressfile')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def build(names: Sequence[str]) -> Any:
    # No rich markup: it would delete `[x]` from the help, and rich is slow to load.
    app = typer.Typer(
        cls=_Group, help=_HELP, rich_markup_mode=None, no_args_is_help=True, add_completion=len(names) > 1
    )
    app.callback()(_root)
    for name in names:
        command = getattr(import_module(f".{COMMANDS[name]}", __package__), f"{name}_")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=_Command)(command)
    return typer.main.get_command(app)
