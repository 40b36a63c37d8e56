"""Finding a state at the edge of a heading."""

import re

from progressfile.parsers.plan.model import Marker
from progressfile.parsers.plan.read_status import MARKUP, SIGNS, emoji_at, read_value, skip_markup
from progressfile.parsers.plan.vocabulary import BOX_MARKS, EMOJI, OTHER_STATES, UNSAFE_EMOJI

_CLOSERS = {"(": ")", "[": "]", "（": "）", "【": "】"}
_TAG_START = re.compile(rf"[(\[（【{SIGNS}]|(?<= )(?:[-–—|] |\*\*|`(?=[A-Z]{{2}})|[A-Z](?=[A-Z_ ]+$))")
_TAG_LABEL = re.compile(r"(?:status *: *)?", re.I)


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
    if text[start] in SIGNS:
        emoji = emoji_at(text, start, end)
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
        if close < 0 or text[close + 1 : end].lstrip(MARKUP)[:1].isalnum():
            return None
        tag = _bracketed(text, row, at, close)
        if tag and tag.kind == "tag" and not tag.emoji:
            return tag._replace(emoji=emoji_at(text, skip_markup(text, close + 1, end), end))
        return tag
    is_sign = opener in SIGNS
    bare = opener.isalpha()
    tag = read_value(text, Marker("tag", row, (at if is_sign or bare else match.end(), end), None))
    if not is_sign:
        # `Phase 2 - Open` is a title; a tag comes after one.
        titled = not text[:at].rstrip(" :.")[-1:].isdigit() or opener in ("**", "`")
        if bare:  # a bare word is a tag only where its capitals stand out
            titled = titled and not text[:at].isupper() and not text[:at].lower().endswith((" as ", " to "))
        return tag if tag.status and titled and (tag.word or tag.emoji) else None
    assert tag.emoji
    rest = text[tag.emoji[1] : end].strip(MARKUP)
    if not tag.word and rest[:1].isalpha() and opener in UNSAFE_EMOJI:
        return None  # "Show ⚠ on delete" is a title
    if not tag.word and rest[:1] in _CLOSERS:
        inner = _trailing_tag(text, row, next(_TAG_START.finditer(text, text.index(rest[0], at))), end)
        if inner and inner.kind == "tag":
            return inner._replace(emoji=tag.emoji)
    return tag
