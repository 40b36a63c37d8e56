"""Reading the arguments that the user gives a client after `--`."""

from collections.abc import Sequence
from itertools import takewhile


def has_option(arguments: Sequence[str], *names: str) -> bool:
    return any(argument.partition("=")[0] in names for argument in arguments)


def values_of(arguments: Sequence[str], *names: str) -> list[str]:
    """All that follows one of these options, up to the next option."""
    values = []
    for number, argument in enumerate(arguments):
        name, equals, value = argument.partition("=")
        if name in names and equals:
            values.append(value)
        elif name in names:
            values += takewhile(lambda word: not word.startswith("-"), arguments[number + 1 :])
    return values


def take_option(arguments: Sequence[str], name: str) -> tuple[str, list[str]]:
    """The last value of an option that takes one, and the arguments without that option."""
    value = ""
    others = []
    words = iter(arguments)
    for word in words:
        if word == name:
            value = next(words, "")
        elif word.startswith(f"{name}="):
            value = word.removeprefix(f"{name}=")
        else:
            others.append(word)
    return value, others
