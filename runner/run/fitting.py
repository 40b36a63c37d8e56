"""Fitting texts into a number of bytes, and saying where one was cut. Pure."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Part(NamedTuple):
    weight: int  # its share of the room, when the parts do not all fit
    write: Callable[[int], str]  # gives its text in at most this many bytes


def size(text: str) -> int:
    return len(_encoded(text))


def fit(parts: Sequence[Part], room: int, separator: str = "\n") -> str:
    return separator.join(filter(None, fit_each(parts, room - size(separator) * len(parts))))


def fit_each(parts: Sequence[Part], room: int) -> list[str]:
    """A part that needs less than its share stays whole, and leaves the rest to the others."""
    texts = [part.write(room) for part in parts]
    weight_left = sum(part.weight for part in parts)
    for number in sorted(range(len(parts)), key=lambda number: size(texts[number]) / parts[number].weight):
        part = parts[number]
        share = room * part.weight // weight_left
        if size(texts[number]) > share:
            texts[number] = part.write(share)
        room -= size(texts[number])
        weight_left -= part.weight
    return texts


def beginning(text: str, rest: str, weight: int = 1) -> Part:
    """A text that loses its end. `rest` says where to find all of it."""

    def write(room: int) -> str:
        if size(text) <= room:
            return text
        mark = f"… [cut: see {rest}]"
        return _decoded(_encoded(text)[: room - size(mark)]) + mark if room >= size(mark) else ""

    return Part(weight, write)


def ending(label: str, text: str, rest: str, weight: int = 1) -> Part:
    """A text that loses its beginning, as notes do. Without a text there is no label either."""

    def write(room: int) -> str:
        if not text or size(label + text) <= room:
            return label + text if text else ""
        mark = f"{label}[cut: see {rest}] …"
        return mark + _decoded(_encoded(text)[size(mark) - room :]) if room > size(mark) else ""

    return Part(weight, write)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _decoded(data: bytes) -> str:
    return data.decode(errors="ignore")  # the cut may fall inside a character
