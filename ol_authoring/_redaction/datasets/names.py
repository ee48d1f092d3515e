"""The names of a dataset: its forms, and the new one that `rename_datasets` gives it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from ol_authoring._core.patterns import compiled
from ol_authoring._fields import uris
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
        forms = [f"{self.namespace}/{self.name}"]
        if "://" in self.name:
            forms.append(self.name)
        elif self.name.startswith("/"):
            forms.append(self.uri)
        if self.bare != self:
            return [*self.bare.forms, *forms]
        return forms

    @property
    def bare(self) -> Name:
        """Without what is of the kind `values`."""
        return Name(uris.bare(self.namespace), uris.bare_name(self.name))

    @property
    def uri(self) -> str:
        if "://" in self.namespace:
            return f"{self.namespace}/{self.name.removeprefix('/')}"
        return f"{self.namespace}://{self.name}"


class NewNames:
    """Looks up the new names of datasets. Each method gives None for one that keeps its name."""

    def __init__(self, renames: Mapping[str, str], asset_names: AssetNames) -> None:
        self._renames = renames
        self._patterns = compiled(tuple(renames))
        self._asset_names = asset_names
        self._known: dict[Name, Name | None] = {}

    def note_all_in(self, event: object) -> None:
        """A regex that spells out a login must still hold when the dataset has lost that."""
        for old in names_in(event):
            if old.bare != old and (new := self.of(old)):
                self._known[old.bare] = new.bare

    def settled(self) -> NewNames:
        """The same for an event that is renamed already: the names given so far stay as they are."""
        names = NewNames(self._renames, self._asset_names)
        names._known = self._known | {new: None for new in self._known.values() if new}
        return names

    def of(self, old: Name) -> Name | None:
        if old not in self._known:
            new = self._first_match(old)
            self._known[old] = None if new == old else new
        return self._known[old]

    def of_uri(self, uri: str) -> Name | None:
        """The new name of an asset, which is that of its dataset."""
        if not self._renames:
            return None
        *_, of_dataset = self._asset_names(uri)
        return self.of(Name.parsed(uris.bare(of_dataset)))

    def _first_match(self, old: Name) -> Name | None:
        for pattern in self._patterns:
            for form in old.forms:
                new = pattern.replaced(form, self._renames[pattern.text])
                if new is not None:
                    return Name.parsed(new, old.namespace)
        return None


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
    return [uri, datasets.get(words_in(uris.bare(uri)), uri)]


def shorter_names(name: str) -> list[str]:
    """A name and its endings: `db.public.salaries` is also `public.salaries` and `salaries`."""
    parts = name.split(".")
    if "/" in name or parts[-1].lower() in ORDINARY:
        return [name]
    return [".".join(parts[start:]) for start in range(len(parts))]
