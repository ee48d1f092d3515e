"""Finds a run's conf in text, by its values and by the templates that were rendered from it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ol_authoring._core.concurrency import cached_property
from ol_authoring._fields.kinds import Kinds
from ol_authoring._redaction.guesses.known_values import Masker

#: Past either of these, text that may hold conf is withheld whole.
MAX_VALUES = 1000
MAX_CHARACTERS = 100_000

_WORD = re.compile(r"[^\W_]+")
_SQL_COMMENT = re.compile(r"--.*|/\*(?:[^*]|\*(?!/))*(?:\*/)?")
_READS_CONF = re.compile(r"conf|params|dag_run")


class Rendering(NamedTuple):
    """A template, and the other text that a run made of it."""

    kinds: Kinds
    written: str
    rendered: str


class Code(NamedTuple):
    """What stands in the DAG's code, and so holds no conf. It is plain data."""

    #: The task's template fields as they were written, in the form that the provider sends.
    templates: Mapping[str, object] = {}
    #: Its other attributes that still hold what the code gave them.
    unchanged: frozenset[str] = frozenset()
    #: Source, SQL and docs that facets copy.
    texts: tuple[str, ...] = ()
    renderings: tuple[Rendering, ...] = ()


class Conf:
    """Its work is done when first needed, as an event often has no text left to search."""

    def __init__(self, conf: object, code: Code) -> None:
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

    def template_of(self, text: str, kinds: Kinds) -> str | None:
        """The template that a facet's text was rendered from. The provider may have split or tidied it."""
        renderings = [pair for pair in self._words_of_renderings if pair[0].kinds & kinds]
        if not renderings:
            return None
        words = set(_WORD.findall(text))
        for rendering, rendered in renderings:
            if words <= rendered and not _is_fixed_part(text, words, rendering):
                return rendering.written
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
        return Masker([*(self._values or ()), *rendered])

    @cached_property
    def _words_of_renderings(self) -> list[tuple[Rendering, set[str]]]:
        return [(each, set(_WORD.findall(each.rendered))) for each in self._code.renderings]

    @cached_property
    def _words_of_code(self) -> set[str]:
        """The provider sends SQL without its comments."""
        texts = self._code.texts
        return {_spaced_words(form) for text in texts for form in (text, _SQL_COMMENT.sub("", text))}


def _is_fixed_part(text: str, words: set[str], rendering: Rendering) -> bool:
    """Whether a text is a mere piece of a rendered template, into which nothing was rendered."""
    return words <= set(_WORD.findall(rendering.written)) and _spaced_words(text) != _spaced_words(
        rendering.rendered
    )


def _spaced_words(text: str) -> str:
    return " ".join(_WORD.findall(text))


def _spelt(number: float) -> str:
    return str(number).removesuffix(".0")


def _values_in(conf: object) -> Iterator[str]:
    """The keys at the top are the DAG's own words. Those below can be data, as in a mapping by name."""
    waiting = list(conf.values()) if isinstance(conf, Mapping) else [conf]
    while waiting:
        value = waiting.pop()
        if isinstance(value, Mapping):
            waiting += [*value, *value.values()]
        elif isinstance(value, (list, tuple, set, frozenset)):
            waiting += value
        elif isinstance(value, (int, float)) and not isinstance(value, bool):
            yield _spelt(value)
        elif value is not None and not isinstance(value, bool):
            yield str(value)
