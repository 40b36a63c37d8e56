"""Reading a state from `[emoji] word [remark]`, and finding one at the edge of a heading."""

import re

from progressfile.parsers.plan.model import Marker, Span, Status
from progressfile.parsers.plan.vocabulary import BOX_MARKS, EMOJI, REMARK, UNSAFE_EMOJI, WORDS

MARKUP = " \t*_`"
_LONGEST_WORD = max(map(len, WORDS))
_PART_OF_WHOLE = re.compile(r"(?<![\d/.])(\d{1,6})(?: ?%|/(\d{1,6})(?![\d/]))")
SIGNS = "".join(EMOJI) + UNSAFE_EMOJI


def is_emoji(char: str) -> bool:
    return "\u2190" <= char <= "\u2bff" or char >= "\U0001f000"


def word_key(word: str) -> str:
    return word.lower().replace("_", " ").replace("-", " ")


_WORDS = {word_key(word): status for word, status in WORDS.items()}


def read_value(text: str, marker: Marker) -> Marker:
    """Fill in what the marker's span of `text` says."""
    start, end = marker.span
    at = skip_markup(text, start, end)
    box = text[at:end].rstrip(MARKUP)
    if box[:1] == "[" and box[-1:] == "]" and box[1:-1].strip() in BOX_MARKS:
        return Marker("box", marker.row, (at + 1, at + len(box) - 1), BOX_MARKS[box[1:-1].strip()])
    at += box[:1] == "["
    emoji = emoji_at(text, at, end)
    if emoji:
        at = skip_markup(text, emoji[1], end)
    if word := _word_at(text, at, end):
        emoji = emoji or emoji_at(text, skip_markup(text, word[1], end), end)
        status: Status | None = _WORDS[word_key(text[at : word[1]])]
    else:
        status = EMOJI.get(text[emoji[0]]) if emoji else None
    # Neither "✅ ready to start" nor "done: 3/7" may count as done.
    if status is Status.DONE and ((not word and text[at:end][:1].isalpha()) or _is_partial(text[at:end])):
        status = None
    return marker._replace(status=status, word=word if status else None, emoji=emoji)


def _is_partial(remark: str) -> bool:
    """Only the figure that comes first says how far it is; a later one may be the test coverage."""
    figure = _PART_OF_WHOLE.search(remark[:30])
    if not figure or re.match(r" *(?:of )?(?:test |code )?(?:cover|faster|smaller)", remark[figure.end() :]):
        return False
    return int(figure[1]) < int(figure[2] or 100)


def skip_markup(text: str, at: int, end: int) -> int:
    while at < end and text[at] in MARKUP:
        at += 1
    return at


def emoji_at(text: str, at: int, end: int) -> Span | None:
    if at >= end or not is_emoji(text[at]):
        return None
    return at, at + (2 if text[at + 1 : at + 2] in ("\ufe0f", "\ufe0e") else 1)


def _word_at(text: str, at: int, end: int) -> Span | None:
    for stop in range(min(end, at + _LONGEST_WORD), at, -1):
        if word_key(text[at:stop]) in _WORDS:
            rest = text[stop:end]
            remark = rest.lstrip(MARKUP)
            joined = rest[:1].isalnum() or (rest[:1] in ("-", "_", "/") and rest[1:2].isalpha())
            phrase = remark[:1].isalpha() and not re.match(REMARK, remark, re.I)
            listing = remark[:1] in ("/", "|", "?") and _word_follows(remark)
            if not (joined or phrase or listing):
                return at, stop
    return None


def _word_follows(remark: str) -> bool:
    """`pending / done` lists the choices and `done?` asks; neither is a state."""
    return remark[0] == "?" or word_key(remark[1:].lstrip(MARKUP + SIGNS)).startswith(tuple(_WORDS))
