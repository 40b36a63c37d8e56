"""Markdown to rows and blocks. This is the only module that calls markdown-it-py."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from progressfile.parsers.errors import UserError

MAX_DEPTH = 40  # lists or quotes inside each other
_MAX_NESTING = 2 * MAX_DEPTH + 2  # markdown-it counts a list and its item, and drops what lies deeper

_LINE_END = re.compile(r"(\r\n|\r|\n)")
_ODD_SPACE = re.compile("[\u00a0\u2007\u2009\u202f\u3000]")
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(?=\s*(?:#[^\n]*\n\s*)?[\w\"'-]+ *[:=]).*?\n\1 *$", re.S | re.M)
# Such a tag would swallow the list below it as raw HTML, though people mean it as live content.
_WRAPPER_TAG = re.compile(r"^( *)</?(?!(?:pre|script|style|textarea|code)\b)[a-z][\w-]*(?:[ />].*|$)", re.I | re.M)
_UNDERLINE = re.compile(r"^ *(?:=+|-+) *$", re.M)
_TABLE_RULE = re.compile(r"^[ \t]*[|:-][ \t|:-]*$", re.M)


class Block(NamedTuple):
    kind: Literal["heading", "underlined", "text", "table", "code", "unclosed"]
    start: int
    end: int
    level: int = 0  # of a heading
    item: int = -1  # the first row of the list item around it


@dataclass(slots=True)
class Source:
    """A text, split so that joining it gives the same bytes."""

    bom: str
    raw: list[str]
    ends: list[str]
    rows: list[str]  # `raw` with no-break spaces made plain; the columns are the same
    blocks: list[Block]
    list_items: dict[int, tuple[int, int]]  # first row -> (end, first row of the item around it)

    @property
    def text(self) -> str:
        return self.bom + "".join(map(str.__add__, self.raw, self.ends))


def scan(text: str, like: Source | None = None) -> Source:
    """Find the blocks. `like` is the text before an edit, whose blocks serve again if they still hold."""
    bom = text[:1] if text.startswith("\ufeff") else ""
    parts = _LINE_END.split(text[len(bom) :])
    raw, ends = parts[::2], [*parts[1::2], ""]
    joined = _ODD_SPACE.sub(" ", "\n".join(raw))
    rows = joined.split("\n")
    if like and _same_blocks(like.rows, rows):
        return Source(bom, raw, ends, rows, like.blocks, like.list_items)
    if front := _FRONT_MATTER.match(joined):
        joined = "\n" * front[0].count("\n") + joined[front.end() :]
    return Source(bom, raw, ends, rows, *_blocks(_tokens(joined), rows))


def _tokens(text: str) -> list[Token]:
    text = _WRAPPER_TAG.sub(r"\1<!-- -->", text)
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING})
    parser.disable(["inline", "text_join", "reference"])
    # Each rule is tried on every row, so leave out those that cannot match anywhere.
    if _TABLE_RULE.search(text):
        parser.enable("table")
    needs = {"lheading": _UNDERLINE.search(text), "blockquote": ">" in text, "html_block": "<" in text}
    needs["fence"] = "```" in text or "~~~" in text
    parser.disable([rule for rule, needed in needs.items() if not needed])
    return parser.parse(text)


def _same_blocks(old: list[str], new: list[str]) -> bool:
    """Whether each changed row, parsed again with its neighbours, gives the blocks that it gave before."""
    if len(old) != len(new):
        return False
    changed = [row for row, (before, after) in enumerate(zip(old, new, strict=True)) if before != after]
    # Above a table's rule, whether a row is the header depends on more than its neighbours.
    if len(changed) >= 20 or any(_TABLE_RULE.match("".join(new[row + 1 : row + 2])) for row in changed):
        return False
    return all(_outline(old, row) == _outline(new, row) for row in changed)


def _outline(rows: list[str], row: int) -> list[object]:
    # Without their indent, so that a nested row is not mistaken for code.
    near = "\n".join(text.lstrip() for text in rows[max(row - 1, 0) : row + 2])
    return [(token.type, token.map) for token in _tokens(near)]


def _blocks(tokens: Iterable[Token], rows: list[str]) -> tuple[list[Block], dict[int, tuple[int, int]]]:
    blocks: list[Block] = []
    list_items: dict[int, tuple[int, int]] = {}
    around, quotes = [-1], 0
    for token in tokens:
        kind = token.type
        if kind == "list_item_close":
            around.pop()
        elif kind == "blockquote_close":
            quotes -= 1
        if token.map is None or kind == "inline":
            continue
        start, end = token.map
        if kind in ("list_item_open", "blockquote_open") and token.level >= _MAX_NESTING - 1:
            raise UserError(f"nested more than {MAX_DEPTH} levels deep; flatten this part", line=start + 1)
        if kind == "list_item_open":
            list_items.setdefault(start, (end, around[-1]))
            around.append(start)
        elif kind == "blockquote_open":
            quotes += 1
        elif quotes:
            continue
        elif kind == "paragraph_open":
            blocks.append(Block("text", start, end, 0, around[-1]))
        elif kind == "heading_open":
            style: Literal["heading", "underlined"] = "heading" if "#" in token.markup else "underlined"
            blocks.append(Block(style, start, end, int(token.tag[1]), around[-1]))
        elif kind == "table_open":
            blocks.append(Block("table", start, end))
        elif kind == "code_block":
            blocks.append(Block("code", start, end))
        elif _is_unclosed(token, rows[end - 1], end - start):
            blocks.append(Block("unclosed", start, end))
    return blocks, list_items


def _is_unclosed(token: Token, last_row: str, length: int) -> bool:
    if token.type == "fence":
        last = last_row.strip()
        return length < 2 or not last.startswith(token.markup) or bool(last.strip(token.markup[0]))
    is_comment = token.type == "html_block" and token.content.lstrip().startswith("<!--")
    return is_comment and "-->" not in token.content
