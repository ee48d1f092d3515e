"""Tells the DAG's code from text that a run has made, and outlines the templates in between.

An outline is what a template has in common with its result, with a name where a value went in. The
template itself also holds what no event would: comments, fallbacks, and branches that were not taken.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from jinja2 import Environment, TemplateSyntaxError

from ol_authoring._fields import shapes
from ol_authoring._fields.field import REDACTED
from ol_authoring._redaction import tree

_WORD = re.compile(r"[^\W_]+")
_SQL_COMMENT = re.compile(r"--.*|/\*(?:[^*]|\*(?!/))*(?:\*/)?")
HOLE = re.compile(rf"\{{\{{[^{{}}]*\}}\}}|{re.escape(REDACTED)}")
_JINJA = Environment(keep_trailing_newline=True)
#: How each tag changes the number of open blocks whose text a result can lack.
_NESTING = {"if": 1, "for": 1, "macro": 1, "endif": -1, "endfor": -1, "endmacro": -1}
#: As in `paths[7]` and `conf['day']`, which means `conf.day`.
_SUBSCRIPT = re.compile(r"""\d{1,2}|['"][A-Za-z_]\w*['"]""")
_SUBSCRIPTED = re.compile(r"[\w\])]\[$")


class Code(NamedTuple):
    """What stands in the DAG's code, and so holds no conf. It is plain data."""

    #: The task's template fields as they were written.
    templates: Mapping[str, object] = {}
    #: Its other attributes that still hold what the code gave them.
    unchanged: frozenset[str] = frozenset()
    #: What facets can copy, by `_compact`: code with None, and a rendered text with its template.
    copies: Mapping[str, str | None] = {}

    def written_for(self, copy: str) -> str | None:
        """The text itself if it is code, the template that it was rendered from, or None."""
        if (key := _compact(copy)) not in self.copies:
            return None
        return self.copies[key] or copy


def copies_of(texts: Iterable[str], renderings: Iterable[tuple[str, str]] = ()) -> dict[str, str | None]:
    """For `Code`, from plain texts and from templates with their results. The provider drops SQL comments."""
    copies: dict[str, str | None] = {}
    for written, rendered in (*((text, text) for text in texts), *renderings):
        uncommented = _SQL_COMMENT.sub("", written).strip("; \t\r\n")
        for template, result in ((uncommented, _SQL_COMMENT.sub("", rendered)), (written, rendered)):
            copies[_compact(result)] = None if written == rendered else template or REDACTED
    return copies


def _compact(text: str) -> str:
    """The provider gives statements its own spaces and semicolons."""
    return "".join(text.replace(";", "").split())


def outline_for(written: object, result: object) -> object:
    """That of a template, or of a list or dict of them. None if it has a word that the result lacks."""
    outline = _outlined(written)
    parts = [part for single in tree.singles_in(result) for part in single]
    text = "\n".join(str(part) for part in parts if tree.is_single(part))
    words = {*_WORD.findall(text), *_WORD.findall(shapes.with_spaces_for_escapes(text))}
    own = (str(part) for single in tree.singles_in(outline) for part in single if part is not None)
    for piece in (piece for each in own for piece in HOLE.split(each)):
        for word in _WORD.finditer(piece):
            can_be_joined = word.start() == 0 or word.end() == len(piece)  # as in `EMP{{ number }}`
            if word[0] not in words and not (can_be_joined and word[0] in text):
                return None
    return str(outline) if isinstance(outline, list) and isinstance(result, str) else outline


def _outlined(written: object) -> object:
    """A template without its comments, with a stand-in for each literal of Jinja's and each block."""
    if isinstance(written, dict):
        return {key: _outlined(value) for key, value in written.items()}
    if isinstance(written, list):
        return [_outlined(item) for item in written]
    if not isinstance(written, str) or "{" not in written:
        return written
    try:
        return "".join(_pieces(written))
    except TemplateSyntaxError:
        return REDACTED


def _pieces(template: str) -> Iterator[str]:
    tokens = ((kind, text) for _, kind, text in _JINJA.lex(template))
    open_blocks = 0
    for kind, text in tokens:
        if kind == "block_begin":
            tag = next((word for sort, word in _up_to("block_end", tokens) if sort == "name"), "")
            if not open_blocks and tag not in ("set", "macro"):
                yield REDACTED
            open_blocks += _NESTING.get(tag, 0)
        elif open_blocks:
            continue
        elif kind == "variable_begin":
            yield "{{" + _without_literals(_up_to("variable_end", tokens)) + "}}"
        elif kind == "data":
            yield text


def _up_to(end: str, tokens: Iterator[tuple[str, str]]) -> list[tuple[str, str]]:
    return list(takewhile(lambda token: token[0] != end, tokens))


def _without_literals(tokens: list[tuple[str, str]]) -> str:
    kept: list[str] = []
    for kind, text in tokens:
        is_literal = kind in ("string", "integer", "float")
        is_subscript = _SUBSCRIPT.fullmatch(text) and _SUBSCRIPTED.search("".join(kept[-2:]))
        kept.append(f"'{REDACTED}'" if is_literal and not is_subscript else text)
    return "".join(kept)
