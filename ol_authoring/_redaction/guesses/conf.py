"""Finds a run's conf in text, by its values and by the templates that were rendered from it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from ol_authoring._core.concurrency import cached_property
from ol_authoring._fields.kinds import Kinds
from ol_authoring._redaction import tree
from ol_authoring._redaction.guesses.known_values import Masker
from ol_authoring._redaction.guesses.outlines import SQL_COMMENT, WORD, Rendered, outline_of

#: Past either of these, text that may hold conf is withheld whole.
MAX_VALUES = 1000
MAX_CHARACTERS = 100_000

_READS_CONF = re.compile(r"conf|params|dag_run")


class Rendering(NamedTuple):
    """A template, and the other text that a run made of it."""

    kinds: Kinds
    written: str
    rendered: str


class Code(NamedTuple):
    """What stands in the DAG's code, and so holds no conf. It is plain data."""

    #: The task's template fields as they were written.
    templates: Mapping[str, object] = {}
    #: Its other attributes that still hold what the code gave them.
    unchanged: frozenset[str] = frozenset()
    #: Source, SQL and docs that facets copy.
    texts: tuple[str, ...] = ()
    renderings: tuple[Rendering, ...] = ()


class _Words(NamedTuple):
    rendering: Rendering
    written: set[str]
    rendered: set[str]
    in_order: list[str]


class Conf:
    """Its work is done when first needed, as an event often has no text left to search."""

    def __init__(self, conf: object, code: Code, as_airflow_masks: Callable[[str], str] = str) -> None:
        self._as_airflow_masks = as_airflow_masks
        self._conf = conf
        self._code = code

    @property
    def is_too_large(self) -> bool:
        return self._values is None

    def masked(self, text: str) -> str | None:
        """None if the conf is too large to look for."""
        if self.is_too_large:
            return None
        return self._masker(text)

    def has_number(self, number: float) -> bool:
        return self._values is None or _spelt(number) in self._values

    def outline_for(self, text: str, kinds: Kinds) -> str | None:
        """That of the template which a facet's text was rendered from, if there is one."""
        renderings = [each for each in self._words_of_renderings if each.rendering.kinds & kinds]
        if not renderings:
            return None
        words = WORD.findall(text)
        distinct = set(words)
        for each in renderings:
            is_fixed_part = distinct <= each.written and words != each.in_order
            if distinct <= each.rendered and not is_fixed_part:
                if "sql" in each.rendering.kinds:
                    return Rendered([text]).outline_of_sql(each.rendering.written)
                return Rendered([text]).outline(each.rendering.written)
        return None

    def is_code(self, text: str) -> bool:
        words = _spaced_words(text)
        return any(words in known for known in self._words_of_code)

    @cached_property
    def _values(self) -> frozenset[str] | None:
        found: set[str] = set()
        characters = 0
        for value in _values_in(self._conf):
            if value not in found:
                found.add(value)
                characters += len(value)
            if len(found) > MAX_VALUES or characters > MAX_CHARACTERS:
                return None
        return frozenset(found)

    @cached_property
    def _masker(self) -> Masker:
        """A template may have encoded a value, so what it gave is looked for too."""
        rendered = [each.rendered for each in self._code.renderings if _READS_CONF.search(each.written)]
        return Masker([*(self._values or ()), *rendered], also_as=self._as_airflow_masks)

    @cached_property
    def _words_of_renderings(self) -> list[_Words]:
        return [
            _Words(each, set(WORD.findall(each.written)), set(words := WORD.findall(each.rendered)), words)
            for each in self._code.renderings
        ]

    @cached_property
    def _words_of_code(self) -> set[str]:
        """The provider sends SQL without its comments."""
        texts = [*self._code.texts, *(outline_of(each.written) for each in self._code.renderings)]
        return {_spaced_words(form) for text in texts for form in (text, SQL_COMMENT.sub("", text))}


def _spaced_words(text: str) -> str:
    return " ".join(WORD.findall(text))


def _spelt(number: float) -> str:
    return str(number).removesuffix(".0")


def _values_in(conf: object) -> Iterator[str]:
    """The keys at the top are the DAG's own words. Those below can be data, as in a mapping by name."""
    for value in tree.singles_in(list(conf.values()) if isinstance(conf, Mapping) else conf):
        if isinstance(value, str):
            yield value
        elif tree.is_number(value):
            yield _spelt(value)
        elif isinstance(value, (date, Decimal, UUID)):
            yield str(value)
