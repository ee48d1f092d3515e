"""Recognises excluded datasets, in each form that an event gives them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial

from ol_authoring._core.patterns import Pattern, SlowPatternError, compiled, pattern_fault
from ol_authoring._fields import listed, uris
from ol_authoring._fields.field import REDACTED
from ol_authoring._redaction import tree
from ol_authoring._redaction.datasets.names import (
    ORDINARY,
    AssetNames,
    Name,
    NewNames,
    shorter_names,
)
from ol_authoring._redaction.guesses import sql
from ol_authoring._redaction.guesses.known_values import Masker

_URI = re.compile(r"\b[A-Za-z][\w+.-]{0,30}://[^\s'\"]+")
_PATH = re.compile(r"(?<![\w/.=-])[\w.=-]*/[\w/.=-]*\w")
_DOTTED = re.compile(r"\w[\w$-]*(?:\.\w[\w$-]*)*")
#: The tokens of a regex, with an escape or a class as one.
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\.(?=[*+?{]).|.", re.DOTALL)
_BY = re.compile(r"\s+by\b", re.IGNORECASE)
_FLAGS = re.compile(r"^\(\?[a-zA-Z]+\)")


class Excluded:
    """Tells which datasets are excluded. It remembers their names, to find their short forms in text."""

    def __init__(self, patterns: tuple[str, ...], asset_names: AssetNames, new_names: NewNames) -> None:
        self._patterns = compiled(patterns)
        self._endings = _endings(patterns)
        #: A decorator in the source may spell out what it excludes.
        self._literals = [
            (f"{quote}{literal}{quote}", f"{quote}{REDACTED}{quote}")
            for pattern in patterns
            for literal in {pattern, repr(pattern)[1:-1]}
            for quote in "\"'"
        ]
        self._asset_names = asset_names
        self._new_names = new_names
        #: Whether each full name that was tried is excluded.
        self._verdicts: dict[str, bool] = {}
        self._words: dict[str, bool] = {}
        #: The excluded datasets' names as text would have them.
        self._in_text: set[str] = set()
        self._masker = Masker([], as_names=True)
        #: Those of them that are also words of SQL, which the masker does not get.
        self._keywords: set[str] = set()

    @property
    def found_any(self) -> bool:
        return bool(self._in_text)

    def note_all_in(self, event: object) -> None:
        """An asset is also an input or an output under another name, and text anywhere can name either."""
        for side in ("inlets", "outlets"):
            assets = tree.get(event, "run", "facets", "airflow", "task", side)
            if isinstance(assets, str):
                assets = listed.parse(assets)
            for asset in tree.items_at(assets):
                self.covers(asset)
        for side, end in (("inputs", "input"), ("outputs", "output")):
            for dataset in tree.items_at(event, side):
                if self.covers(dataset):
                    # The client may have merged several datasets into this one.
                    path = (f"{end}Facets", "subset", f"{end}Condition", "locations")
                    for location in tree.items_at(dataset, *path):
                        if isinstance(location, str):
                            self._exclude(location, Name(tree.text_at(dataset, "namespace"), location).forms)

    def covers(self, node: object) -> bool:
        """Whether a node is an excluded dataset, an alias or a column of one, or its asset."""
        if isinstance(tree.get(node, "namespace"), str) and isinstance(tree.get(node, "name"), str):
            name = Name.of(node)
            return name is not None and self.covers_name(*name)
        uri = tree.text_at(node, "uri") or tree.text_at(node, "asset_uri")
        if not uri and tree.text_at(node, "__type"):
            uri = tree.text_at(node, "name")
        return bool(uri) and self._covers(uri, self._names_of_uri(uri))

    def covers_name(self, namespace: str, name: str) -> bool:
        if not self._patterns:
            return False
        old = Name(namespace, name)
        return self._covers(name, [*old.forms, *_forms(self._new_names.of(old))])

    def out_of_text(self, text: str) -> str:
        if "://" in text:
            text = _URI.sub(self._without_uri, text)
        if text == REDACTED:
            return text
        if "'" in text or '"' in text:
            for literal, stand_in in self._literals:
                text = text.replace(literal, stand_in)
        if self._endings or self._keywords:
            text = _PATH.sub(self._without_path, text)
            text = _DOTTED.sub(partial(self._without_table, cache(partial(sql.may_hold, text))), text)
        return self._masker(text)

    def _without_uri(self, found: re.Match[str]) -> str:
        """A URI is known by itself wherever it stands, so it is not remembered."""
        uri = found[0]
        if self._matches(uri) or any(map(self._matches, self._names_of_uri(uri))):
            return REDACTED
        return uri

    def _names_of_uri(self, uri: str) -> list[str]:
        return [*self._asset_names(uri), uris.bare(uri), *_forms(self._new_names.of_uri(uri))]

    def _matches(self, name: str) -> bool:
        if name not in self._verdicts:
            self._verdicts[name] = any(pattern.matches(name) for pattern in self._patterns)
        return self._verdicts[name]

    def _covers(self, written: str, names: list[str]) -> bool:
        """One of a thing's names is enough to exclude it under all of them."""
        if not any(map(self._matches, names)):
            return False
        self._exclude(written, names)
        return True

    def _exclude(self, written: str, names: list[str]) -> None:
        self._verdicts.update(dict.fromkeys(names, True))
        for name in set(shorter_names(written)) - self._in_text:
            self._in_text.add(name)
            if name.lower() in sql.KEYWORDS:
                self._keywords.add(name.lower())
            else:
                self._masker.add(name)

    def _without_path(self, found: re.Match[str]) -> str:
        return REDACTED if self._is_ending(found[0]) else found[0]

    def _without_table(self, is_sql: Callable[[], bool], found: re.Match[str]) -> str:
        """A table can stand before a column, and after a database and a schema."""
        parts = found[0].split(".")
        names = (".".join(parts[start : start + size]) for start in range(len(parts)) for size in (1, 2, 3))
        if not any(name.lower() in self._keywords or self._is_ending(name) for name in names):
            return found[0]
        if sql.can_be_keyword(found) and (is_sql() or _BY.match(found.string, found.end())):
            return found[0]
        return REDACTED

    def _is_ending(self, word: str) -> bool:
        if word not in self._words:
            forms = {word, word.lower(), word.upper()}
            try:
                self._words[word] = any(end.matches(form) for end in self._endings for form in forms)
            except SlowPatternError:
                self._words[word] = True
        return self._words[word]


def _forms(new: Name | None) -> list[str]:
    return new.forms if new else []


@lru_cache(256)
def _endings(patterns: tuple[str, ...]) -> tuple[Pattern, ...]:
    """What the regexes say about the end of a name. Text can name a table that is no input or output."""
    endings = {ending for pattern in patterns for ending in _endings_of(pattern)}
    valid = [Pattern(ending) for ending in sorted(endings) if ending and not pattern_fault(ending)]
    return tuple(ending for ending in valid if not any(map(ending.matches, ORDINARY)))


def _endings_of(pattern: str) -> Iterator[str]:
    for signs in _alternatives(_FLAGS.sub("", pattern)):
        yield "".join(sign for sign, _ in signs)
        is_path = "".join(sign for sign, _ in signs).replace("://", "").count("/") > 1
        for at, (sign, depth) in enumerate(signs):
            rest = "".join(sign for sign, _ in signs[at + 1 :])
            if depth or sign not in (".", r"\.", "/"):
                continue
            if sign == "/":
                yield f"/{rest}"
            if sign != "/" or not is_path or "/" in rest:  # a file's last folder is too plain a word
                yield rest


def _alternatives(pattern: str) -> list[list[tuple[str, int]]]:
    """The signs on each side of a top-level bar, with the number of groups that are open at each."""
    alternatives: list[list[tuple[str, int]]] = [[]]
    depth = 0
    for sign in _TOKEN.findall(pattern):
        depth += (sign == "(") - (sign == ")")
        if sign == "|" and not depth:
            alternatives.append([])
        else:
            alternatives[-1].append((sign, depth))
    return alternatives
