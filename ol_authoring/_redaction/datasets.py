"""The names of a dataset: its forms, its new name, and whether any of them is excluded."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from ol_authoring._core.patterns import Pattern, compiled, pattern_fault
from ol_authoring._fields import shapes
from ol_authoring._redaction import tree

#: Gives the names under which the asset with this URI can appear. The last is its dataset's.
AssetNames = Callable[[str], Iterable[str]]

#: Common words and file extensions. A name or a regex that fits one is too general to search text for.
ORDINARY = (
    *("a", "of", "the", "with", "which", "little", "because", "anything", "something", "everything"),
    *("1", "2026", "any_name", "any.name", "any/name", "/any/name"),
    *("csv", "tsv", "json", "jsonl", "parquet", "avro", "orc", "txt", "xml", "xlsx", "gz", "zip"),
)
#: The keys under which a dataset has its facets.
FACET_HOLDERS = ("facets", "inputFacets", "outputFacets")
ALIAS_FACETS = ("symlinks", "symlink")
#: An identifier, or one letter of another script, which may put no spaces between its words.
_TOKEN = re.compile(r"[a-z0-9_]+|\w")
_LAST_WORDS = 4
_WORD = re.compile(r"[^\W_]+")
_NAMESPACE = re.compile(r"(?:[^/]*://)?[^/]*")


class Name(NamedTuple):
    namespace: str
    name: str

    @classmethod
    def of(cls, node: object) -> Name | None:
        """That of a dataset, of an alias, or of a column's origin."""
        namespace, name = tree.get(node, "namespace"), tree.get(node, "name")
        if isinstance(namespace, str) and isinstance(name, str) and tree.text_at(node, "type") != "JOB":
            return cls(namespace, name)
        return None

    @classmethod
    def parsed(cls, full: str, old_namespace: str = "") -> Name:
        """Split a full name. The old namespace stays if the text starts with it, or has none of its own."""
        if old_namespace:
            if full.startswith(f"{old_namespace}/"):
                return cls(old_namespace, full.removeprefix(f"{old_namespace}/") or "/")
            if "/" not in full:
                return cls(old_namespace, full or "/")
        scheme, _, path = full.partition(":///")
        if path and "/" not in scheme:  # file:///a is the name /a in the namespace file
            return cls(scheme, f"/{path}")
        found = _NAMESPACE.match(full)
        assert found  # it matches the empty string
        if not found[0]:
            return cls(old_namespace or "file", full or "/")
        return cls(found[0], full[found.end() + 1 :] or "/")

    @property
    def forms(self) -> list[str]:
        """What a regex is tried on: `<namespace>/<name>` and the URI of a path, also without a password."""
        forms = [f"{self.namespace}/{self.name}" if self.namespace else self.name]
        if "://" in self.name:
            forms.append(self.name)
        elif self.name.startswith("/"):
            forms += [self.uri, f"{self.namespace}{self.name}"]  # the provider's has one slash
        if self.bare != self:
            return [*self.bare.forms, *forms]
        return forms

    @property
    def bare(self) -> Name:
        """Without what is of the kind `values`."""
        return Name(shapes.bare_uri(self.namespace), shapes.bare_uri(self.name, is_dataset_name=True))

    @property
    def uri(self) -> str:
        if "://" in self.namespace:
            return f"{self.namespace}/{self.name.removeprefix('/')}"
        return f"{self.namespace}://{self.name}" if self.namespace else self.name


class NewNames:
    """Looks up the new names of datasets.

    A regex may also be written for one of the `asset_uris`. A name among the texts `final` is new already.
    """

    def __init__(
        self,
        renames: Mapping[str, str],
        asset_names: AssetNames,
        asset_uris: Iterable[str] = (),
        final: frozenset[str] = frozenset(),
    ) -> None:
        self._renames = renames
        self._patterns = compiled(tuple(renames))
        self._asset_names = asset_names
        self._uris = {self.dataset_of(uri): shapes.bare_uri(uri) for uri in asset_uris} if renames else {}
        self._final = final
        self._known: dict[Name, Name | None] = {}

    def of(self, old: Name) -> Name | None:
        """None for a dataset that keeps its name."""
        if old not in self._known:
            new = None if self._final.issuperset(old) else self._first_match(old, self._uris.get(old))
            self._known[old] = None if new == old else new
        return self._known[old]

    def of_uri(self, uri: str) -> Name | None:
        if not self._renames or uri in self._final:
            return None
        old = self.dataset_of(uri)
        new = self.of(old) or self._first_match(old, shapes.bare_uri(uri))
        return None if new == old else new

    def dataset_of(self, uri: str, old_namespace: str = "") -> Name:
        """The name of an asset's dataset. An asset that is called by a mere name has no namespace."""
        *_, full = self._asset_names(uri)
        if full == uri and "/" not in uri:
            return Name("", uri)
        return Name.parsed(shapes.bare_uri(full) if "://" in full else full, old_namespace).bare

    def _first_match(self, old: Name, uri: str | None) -> Name | None:
        for pattern in self._patterns:
            replacement = self._renames[pattern.text]
            for form in old.forms:
                if (new := pattern.replaced(form, replacement)) is not None:
                    return Name.parsed(new, old.namespace)
            if uri and (new := pattern.replaced(uri, replacement)) is not None:
                return self.dataset_of(new, old.namespace)
        return None


class NameIndex:
    """Finds names in text by their last words, in a time that does not grow with their number."""

    def __init__(self, names: Iterable[str]) -> None:
        telling = (_tokens(name) for name in names if name.lower() not in ORDINARY)
        self._endings = {words[-_LAST_WORDS:] for words in telling if words}
        self._lengths = set(map(len, self._endings))

    def is_in(self, text: str) -> bool:
        for words in map(_tokens, {text, shapes.with_spaces_for_escapes(text)} if self._endings else ()):
            if any(words[at : at + n] in self._endings for n in self._lengths for at in range(len(words))):
                return True
        return False


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text.casefold()))


def datasets_in(event: object) -> list[object]:
    """The assets that a task declares, and then the event's inputs and outputs."""
    found: list[object] = []
    for side in ("inlets", "outlets"):
        assets = tree.get(event, "run", "facets", "airflow", "task", side)
        found += tree.items_at(shapes.parse_list(assets) if isinstance(assets, str) else assets)
    return [*found, *tree.items_at(event, "inputs"), *tree.items_at(event, "outputs")]


def uri_of(node: object) -> str:
    """That of an asset, and empty for any other node."""
    uri = tree.text_at(node, "uri") or tree.text_at(node, "asset_uri")
    return uri or (tree.text_at(node, "__type") and tree.text_at(node, "name"))


def locations_of(dataset: object, end: str) -> list[Name]:
    """The datasets that the client has merged into an "input" or an "output" as it reduced them."""
    locations = tree.items_at(dataset, f"{end}Facets", "subset", f"{end}Condition", "locations")
    return [Name(tree.text_at(dataset, "namespace"), each) for each in locations if isinstance(each, str)]


def names_in(event: object) -> Iterator[Name]:
    """Those of an event's inputs and outputs."""
    for side in ("inputs", "outputs"):
        yield from filter(None, map(Name.of, tree.items_at(event, side)))


def words_in(*texts: str) -> tuple[str, ...]:
    return tuple(word for text in texts for word in _WORD.findall(text.casefold()))


def by_words(event: object) -> dict[tuple[str, ...], str]:
    """The full name of each input and output, by the words in it."""
    return {words_in(*name): f"{name.namespace}/{name.name}" for name in names_in(event)}


def names_of_uri_among(datasets: Mapping[tuple[str, ...], str], uri: str) -> list[str]:
    """An asset's names where Airflow cannot be asked: its dataset is the one that has the same words."""
    return [uri, datasets.get(words_in(shapes.bare_uri(uri)), uri)]


def shorter_names(name: str) -> list[str]:
    """A name and its endings: `db.public.salaries` is also `public.salaries` and `salaries`."""
    parts = name.split(".")
    if "/" in name or parts[-1].lower() in ORDINARY:
        return [name]
    return [".".join(parts[start:]) for start in range(len(parts))[-_LAST_WORDS:]]


_URI = re.compile(r"\b[A-Za-z][\w+.-]{0,30}://[^\s'\"]+")
_PATH = re.compile(r"(?<![\w/.=-])[\w.=-]*/[\w/.=-]*\w")
_DOTTED = re.compile(r"\w[\w$-]*(?:\.\w[\w$-]*)*")
#: In a regex, a slash or a dot that stands between the parts of a name.
_SEPARATOR = re.compile(r"/|\\\.|\.(?![*+?{])")


class ExcludedDatasets:
    """Tells which datasets are excluded. It first goes through an event's, as any text can name one."""

    def __init__(
        self, patterns: tuple[str, ...], datasets: list[object], asset_names: AssetNames, new_names: NewNames
    ) -> None:
        self._patterns = compiled(patterns)
        self._endings = _endings(patterns)
        self._asset_names = asset_names
        self._new_names = new_names
        #: Whether each full name that was tried is excluded.
        self._verdicts: dict[str, bool] = {}
        self._words: dict[str, bool] = {}
        written = [name for node in datasets if patterns for name in self._note(node)]
        self.found_any = bool(written)
        self._in_text = NameIndex(shorter_names(name)[-1] for name in written)

    def covers(self, node: object) -> bool:
        """Whether a node is an excluded dataset, an alias or a column of one, or its asset."""
        return any(map(self._matches, self._names_of(node)))

    def is_named_in(self, text: str) -> bool:
        source = text.replace("\\\\", "\\")  # a decorator there can spell out the regex
        if self._in_text.is_in(text) or any(pattern.text in source for pattern in self._patterns):
            return True
        for uri in _URI.findall(text) if "://" in text else ():
            if self._matches(uri) or any(map(self._matches, self._names_of_uri(uri))):
                return True
        return bool(self._endings) and any(map(self._is_ending, _names_of_files_and_tables(text)))

    def _note(self, node: object) -> Iterator[str]:
        """One of a thing's names excludes it under all of them. Gives those that text can have."""
        own = Name.of(node)
        links = (each for key in ALIAS_FACETS for each in tree.items_at(node, "facets", key, "identifiers"))
        aliases = list(filter(None, map(Name.of, links)))
        is_excluded = self.covers(node) or any(map(self.covers, aliases))
        if is_excluded:
            self._verdicts.update(dict.fromkeys(self._names_of(node), True))
            yield own.bare.name if own else shapes.bare_uri(uri_of(node))
        for other in (*aliases, *locations_of(node, "input"), *locations_of(node, "output")):
            if is_excluded or self.covers(other):
                yield other.name

    def _names_of(self, node: object) -> list[str]:
        if old := Name.of(node):
            new = self._new_names.of(old)
            return old.forms + new.forms if new else old.forms
        uri = uri_of(node)
        return self._names_of_uri(uri) if uri else []

    def _names_of_uri(self, uri: str) -> list[str]:
        new = self._new_names.of_uri(uri)
        old = self._new_names.dataset_of(uri)
        return [*self._asset_names(uri), shapes.bare_uri(uri), *old.forms, *(new.forms if new else ())]

    def _matches(self, name: str) -> bool:
        if name not in self._verdicts:
            self._verdicts[name] = any(pattern.matches(name) for pattern in self._patterns)
        return self._verdicts[name]

    def _is_ending(self, word: str) -> bool:
        if word not in self._words:
            forms = {word, word.lower(), word.upper()}
            self._words[word] = any(end.may_match(form) for end in self._endings for form in forms)
        return self._words[word]


def _names_of_files_and_tables(text: str) -> Iterator[str]:
    """A table can stand before a column, and after a database and a schema."""
    yield from _PATH.findall(text)
    for parts in (dotted.split(".") for dotted in _DOTTED.findall(text)):
        yield from (".".join(parts[at : at + size]) for at in range(len(parts)) for size in (1, 2, 3))


@lru_cache(256)
def _endings(patterns: tuple[str, ...]) -> tuple[Pattern, ...]:
    """What the regexes say about the end of a name. Text can name a table that is no input or output."""
    endings = {ending for pattern in patterns for ending in (pattern, *_endings_of(pattern))}
    valid = [Pattern(ending) for ending in sorted(endings) if ending and not pattern_fault(ending)]
    return tuple(ending for ending in valid if not any(map(ending.matches, ORDINARY)))


def _endings_of(pattern: str) -> Iterator[str]:
    is_path = pattern.replace("://", "").count("/") > 1
    for found in _SEPARATOR.finditer(pattern):
        rest = pattern[found.end() :]
        yield f"/{rest}"
        if not is_path or "/" in rest:  # a file's last folder is too plain a word
            yield rest
