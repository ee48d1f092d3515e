"""The outline of a template: what it has in common with its result, and a name where a value went in.

A template also holds what no event would: comments, fallbacks, and branches that were not taken.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from jinja2 import Environment, TemplateSyntaxError

from ol_authoring._fields.field import REDACTED

WORD = re.compile(r"[^\W_]+")
SQL_COMMENT = re.compile(r"--.*|/\*(?:[^*]|\*(?!/))*(?:\*/)?")
_HOLE = re.compile(rf"\{{\{{[^{{}}]*\}}\}}|{re.escape(REDACTED)}")
_ESCAPE = re.compile(r"\\[nrt]")
_JINJA = Environment(keep_trailing_newline=True)
#: How each tag changes the number of open blocks whose text a result can lack.
_NESTING = {"if": 1, "for": 1, "macro": 1, "endif": -1, "endfor": -1, "endmacro": -1}
#: As in `paths[7]` and `conf['day']`, which means `conf.day`.
_SUBSCRIPT = re.compile(r"""\d{1,2}|['"][A-Za-z_]\w*['"]""")
_SUBSCRIPTED = re.compile(r"[\w\])]\[$")


class Rendered:
    """The text that an event has without a policy. An outline may hold no other word."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._text = "\n".join(texts)
        # In a list that the provider has turned into text, a line break is an escape.
        self._words = {*WORD.findall(self._text), *WORD.findall(_ESCAPE.sub(" ", self._text))}

    def outline(self, template: str) -> str:
        whole = outline_of(template)
        return whole if self._has(whole) else REDACTED

    def explained_by(self, template: str) -> int:
        """How many of its letters the template's own text gives, to choose among several."""
        return sum(map(len, WORD.findall(_HOLE.sub(" ", self.outline(template)))))

    def outline_of_sql(self, template: str) -> str:
        """The provider drops comments, and can send each statement in an event of its own."""
        whole = outline_of(template)
        if SQL_COMMENT.search(self._text) and self._has(whole):
            return whole
        statements = SQL_COMMENT.sub("", whole).split(";")
        return ";".join(filter(self._has, statements)).strip("; \t\r\n") or REDACTED

    def _has(self, outline: str) -> bool:
        for piece in _HOLE.split(outline):
            for word in WORD.finditer(piece):
                can_be_joined = word.start() == 0 or word.end() == len(piece)  # as in `EMP{{ number }}`
                if word[0] not in self._words and not (can_be_joined and word[0] in self._text):
                    return False
        return True


def outline_of(template: str) -> str:
    """A template without its comments, with a stand-in for each literal of Jinja's and each block."""
    if "{" not in template:
        return template
    try:
        return "".join(_pieces(template))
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
