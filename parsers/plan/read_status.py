"""Reading a state from `[emoji] word [remark]`."""

import re

from progressfile.parsers.plan.model import Marker, Span, Status
from progressfile.parsers.plan.vocabulary import BOX_MARKS, EMOJI, REMARK, UNSAFE_EMOJI, WORDS

MARKUP = " \t*_`"
STATUS_EMOJI = "".join(EMOJI) + UNSAFE_EMOJI
_VARIATION_SELECTORS = ("\ufe0f", "\ufe0e")
_LONGEST_WORD = max(map(len, WORDS))
_REMARK = re.compile(REMARK, re.I)
# `40%` or `3/7`, but no part of a date such as `3/7/26`.
_FIGURE = re.compile(r"(?<![\d/.])(?P<part>\d{1,6})(?: ?%|/(?P<whole>\d{1,6})(?![\d/]))")
# After a figure, these show that it measures something else: `80% test coverage`, `30% faster`.
_OTHER_MEASURE = re.compile(r" *(?:of )?(?:test |code )?(?:cover|faster|smaller)")


def is_emoji(char: str) -> bool:
    return "\u2190" <= char <= "\u2bff" or char >= "\U0001f000"


def word_key(word: str) -> str:
    return word.lower().replace("_", " ").replace("-", " ")


STATUS_OF_KEY = {word_key(word): status for word, status in WORDS.items()}


def read_value(text: str, marker: Marker) -> Marker:
    """Fill in what the marker's span of `text` says."""
    start, end = marker.span
    at = skip_markup(text, start, end)
    if text.startswith("[", at, end):
        if box := _box_at(text, marker.row, at, end):
            return box
        at += 1
    emoji = emoji_at(text, at, end)
    if emoji:
        at = skip_markup(text, emoji[1], end)
    word = _word_at(text, at, end)

    status = None
    if word:
        _, word_end = word
        status = STATUS_OF_KEY[word_key(text[at:word_end])]
        if not emoji:
            emoji = emoji_at(text, skip_markup(text, word_end, end), end)
    elif emoji:
        status = EMOJI.get(text[emoji[0]])

    if status is Status.DONE:
        rest = text[at:end]
        has_unknown_words = not word and rest[:1].isalpha()
        # Neither "✅ ready to start" nor "done: 3/7" may count as done.
        if has_unknown_words or _is_partial(rest):
            status = None
            word = None
    return marker._replace(status=status, word=word, emoji=emoji)


def _box_at(text: str, row: int, at: int, end: int) -> Marker | None:
    """The box that opens at this column, if it is the whole value."""
    value = text[at:end].rstrip(MARKUP)
    mark = value[1:-1].strip()
    if not value.endswith("]") or mark not in BOX_MARKS:
        return None
    inside = (at + 1, at + len(value) - 1)
    return Marker("box", row, inside, BOX_MARKS[mark])


def _is_partial(remark: str) -> bool:
    """Whether the first figure is short of the whole. A later one may be the test coverage."""
    figure = _FIGURE.search(remark[:30])
    if not figure:
        return False
    if _OTHER_MEASURE.match(remark, figure.end()):
        return False
    whole = int(figure["whole"] or 100)
    return int(figure["part"]) < whole


def skip_markup(text: str, at: int, end: int) -> int:
    while at < end and text[at] in MARKUP:
        at += 1
    return at


def emoji_at(text: str, at: int, end: int) -> Span | None:
    if at >= end or not is_emoji(text[at]):
        return None
    if text.startswith(_VARIATION_SELECTORS, at + 1):
        return at, at + 2
    return at, at + 1


def _word_at(text: str, at: int, end: int) -> Span | None:
    """The longest status word that starts at this column."""
    furthest = min(end, at + _LONGEST_WORD)
    for stop in range(furthest, at, -1):
        is_known = word_key(text[at:stop]) in STATUS_OF_KEY
        if is_known and _may_follow_status(text[stop:end]):
            return at, stop
    return None


def _may_follow_status(rest: str) -> bool:
    """Whether a status word is still a state with this text after it."""
    if rest[:1].isalnum():
        return False  # `opening`
    if rest.startswith(("-", "_", "/")) and rest[1:2].isalpha():
        return False  # `open-source`
    remark = rest.lstrip(MARKUP)
    if remark[:1].isalpha():
        return bool(_REMARK.match(remark))  # `complete since May`, but not `complete rewrite`
    if remark.startswith("?"):
        return False
    if remark.startswith(("/", "|")):
        # `pending / done` only lists the choices.
        following = word_key(remark[1:].lstrip(MARKUP + STATUS_EMOJI))
        return not following.startswith(tuple(STATUS_OF_KEY))
    return True
