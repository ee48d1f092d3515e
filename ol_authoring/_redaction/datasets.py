"""Recognises excluded datasets, in each form that an event gives them."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from ol_authoring._core.patterns import Pattern
from ol_authoring._redaction import tree
from ol_authoring._redaction.texts import REDACTED

#: Gives the names under which the asset with this URI can appear.
AssetNames = Callable[[str], Iterable[str]]

_URI = re.compile(r"\b[A-Za-z][\w+.-]{0,30}://[^\s'\"]+")
_LISTED_URI = re.compile(r"""'uri': (?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")""")


@lru_cache(256)
def compiled(patterns: tuple[str, ...]) -> tuple[Pattern, ...]:
    return tuple(map(Pattern, patterns))


class Excluded:
    def __init__(self, patterns: tuple[str, ...], asset_names: AssetNames) -> None:
        self._patterns = compiled(patterns)
        self._asset_names = asset_names
        self._names: set[str] = set()
        #: The names and URIs that were found to be excluded.
        self.seen: set[str] = set()

    def covers(self, node: object) -> bool:
        """Whether a node is an excluded dataset, an alias or a column of one, or its asset."""
        if not self._patterns or isinstance(node, (str, list)):
            return False
        namespace, name = tree.get(node, "namespace"), tree.get(node, "name")
        if isinstance(namespace, str) and isinstance(name, str):
            uri = f"{namespace}{'' if '://' in namespace else '://'}{name}"
            return self._note(name, [f"{namespace}/{name}", *([uri] if name.startswith("/") else [])])
        uri = tree.get(node, "uri") or tree.get(node, "asset_uri") or (tree.get(node, "__type") and name)
        return isinstance(uri, str) and self._covers_uri(uri)

    def out_of_text(self, text: str) -> str:
        """Drop assets from a list that the provider has turned into text, and mask URIs in other text."""
        if text.startswith("[") and self.in_list(text):
            return self._out_of_list(text)
        if "://" in text:
            return _URI.sub(lambda found: REDACTED if self._covers_uri(found[0]) else found[0], text)
        return text

    def in_list(self, text: str) -> bool:
        return sum(self._covers_uri(single or double) for single, double in _LISTED_URI.findall(text)) > 0

    def _out_of_list(self, text: str) -> str:
        try:
            parsed = ast.parse(text, mode="eval").body
        except (SyntaxError, ValueError):
            return REDACTED
        if not isinstance(parsed, ast.List):
            return REDACTED
        return f"[{', '.join(item for item in map(ast.unparse, parsed.elts) if not self.in_list(item))}]"

    def _covers_uri(self, uri: str) -> bool:
        return self._note(uri, self._asset_names(uri))

    def _note(self, written: str, names: Iterable[str]) -> bool:
        """One of a thing's names is enough to exclude it under all of them."""
        names = list(names)
        if self._names.isdisjoint(names) and not any(p.matches(n) for n in names for p in self._patterns):
            return False
        self._names.update(names)
        self.seen.add(written)
        return True
