"""Reading a state from `[emoji] word [remark]`, and finding one at the edge of a heading."""

import re

from progressfile.parsers.plan.model import Marker, Span, Status
from progressfile.parsers.plan.vocabulary import BOX_MARKS, EMOJI, OTHER_STATES, REMARK, UNSAFE_EMOJI, WORDS

_MARKUP = " \t*_`"
_LONGEST_WORD = max(map(len, WORDS))
_PART_OF_WHOLE = re.compile(r"(?<![\d/.])(\d{1,6})(?: ?%|/(\d{1,6})(?![\d/]))")
_SIGNS = "".join(EMOJI) + UNSAFE_EMOJI
_CLOSERS = {"(": ")", "[": "]", "（": "）", "【": "】"}
_TAG_START = re.compile(rf"[(\[（【{_SIGNS}]|(?<= )(?:[-–—|] |\*\*|`(?=[A-Z]{{2}})|[A-Z](?=[A-Z_ ]+$))")
_TAG_LABEL = re.compile(r"(?:status *: *)?", re.I)


def is_emoji(char: str) -> bool:
    return "\u2190" <= char <= "\u2bff" or char >= "\U0001f000"


def word_key(word: str) -> str:
    return word.lower().replace("_", " ").replace("-", " ")


_WORDS = {word_key(word): status for word, status in WORDS.items()}


def read_value(text: str, marker: Marker) -> Marker:
    """Fill in what the marker's span of `text` says."""
    start, end = marker.span
    at = _skip(text, start, end)
    box = text[at:end].rstrip(_MARKUP)
    if box[:1] == "[" and box[-1:] == "]" and box[1:-1].strip() in BOX_MARKS:
        return Marker("box", marker.row, (at + 1, at + len(box) - 1), BOX_MARKS[box[1:-1].strip()])
    at += box[:1] == "["
    emoji = _emoji_at(text, at, end)
    if emoji:
        at = _skip(text, emoji[1], end)
    if word := _word_at(text, at, end):
        emoji = emoji or _emoji_at(text, _skip(text, word[1], end), end)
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


def _skip(text: str, at: int, end: int) -> int:
    while at < end and text[at] in _MARKUP:
        at += 1
    return at


def _emoji_at(text: str, at: int, end: int) -> Span | None:
    if at >= end or not is_emoji(text[at]):
        return None
    return at, at + (2 if text[at + 1 : at + 2] in ("\ufe0f", "\ufe0e") else 1)


def _word_at(text: str, at: int, end: int) -> Span | None:
    for stop in range(min(end, at + _LONGEST_WORD), at, -1):
        if word_key(text[at:stop]) in _WORDS:
            rest = text[stop:end]
            remark = rest.lstrip(_MARKUP)
            joined = rest[:1].isalnum() or (rest[:1] in ("-", "_", "/") and rest[1:2].isalpha())
            phrase = remark[:1].isalpha() and not re.match(REMARK, remark, re.I)
            listing = remark[:1] in ("/", "|", "?") and _word_follows(remark)
            if not (joined or phrase or listing):
                return at, stop
    return None


def _word_follows(remark: str) -> bool:
    """`pending / done` lists the choices and `done?` asks; neither is a state."""
    return remark[0] == "?" or word_key(remark[1:].lstrip(_MARKUP + _SIGNS)).startswith(tuple(_WORDS))


def find_tag(text: str, row: int, start: int, end: int) -> Marker | None:
    """The tag that opens or closes the heading text between two columns."""
    if (tag := _leading_tag(text, row, start, end)) and tag.status:
        return tag
    # A tag is short, and the bound keeps a very long heading cheap.
    for match in _TAG_START.finditer(text, max(start + 1, end - 200), end):
        if found := _trailing_tag(text, row, match, end):
            return found._replace(span=(len(text[: match.start()].rstrip()), end)) if found.kind == "tag" else found
    return tag


def _leading_tag(text: str, row: int, start: int, end: int) -> Marker | None:
    if start >= end:
        return None
    if text[start] in _SIGNS:
        emoji = _emoji_at(text, start, end)
        assert emoji
        after = end - len(text[emoji[1] : end].lstrip())
        return Marker("tag", row, (start, after), EMOJI.get(text[start]), emoji=emoji)
    close = text.find(_CLOSERS.get(text[start], "\n"), start, end)
    if close < 0:
        return None
    tag = _bracketed(text, row, start, close)
    after = end - len(text[close + 1 : end].lstrip())
    return tag._replace(span=(start, after)) if tag and tag.kind == "tag" else tag


def _bracketed(text: str, row: int, start: int, close: int) -> Marker | None:
    inside = text[start + 1 : close]
    if text[start] == "[" and inside in (" ", "x", "X", "~", "-"):
        return Marker("box", row, (start + 1, close), BOX_MARKS[inside.strip()])
    label = _TAG_LABEL.match(text, start + 1)
    assert label
    tag = read_value(text, Marker("tag", row, (label.end(), close), None))
    return tag if tag.status or inside.lower().startswith(OTHER_STATES) else None


def _trailing_tag(text: str, row: int, match: re.Match[str], end: int) -> Marker | None:
    at, opener = match.start(), match[0]
    if opener in _CLOSERS:
        close = text.find(_CLOSERS[opener], at, end)
        if close < 0 or text[close + 1 : end].lstrip(_MARKUP)[:1].isalnum():
            return None
        tag = _bracketed(text, row, at, close)
        if tag and tag.kind == "tag" and not tag.emoji:
            return tag._replace(emoji=_emoji_at(text, _skip(text, close + 1, end), end))
        return tag
    is_sign = opener in _SIGNS
    bare = opener.isalpha()
    tag = read_value(text, Marker("tag", row, (at if is_sign or bare else match.end(), end), None))
    if not is_sign:
        # `Phase 2 - Open` is a title; a tag comes after one.
        titled = not text[:at].rstrip(" :.")[-1:].isdigit() or opener in ("**", "`")
        if bare:  # a bare word is a tag only where its capitals stand out
            titled = titled and not text[:at].isupper() and not text[:at].lower().endswith((" as ", " to "))
        return tag if tag.status and titled and (tag.word or tag.emoji) else None
    assert tag.emoji
    rest = text[tag.emoji[1] : end].strip(_MARKUP)
    if not tag.word and rest[:1].isalpha() and opener in UNSAFE_EMOJI:
        return None  # "Show ⚠ on delete" is a title
    if not tag.word and rest[:1] in _CLOSERS:
        inner = _trailing_tag(text, row, next(_TAG_START.finditer(text, text.index(rest[0], at))), end)
        if inner and inner.kind == "tag":
            return inner._replace(emoji=tag.emoji)
    return tag
