"""The types of controls. A type cleans, combines and compares its values, and warns of likely typos."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Generic, Literal, NoReturn, TypeVar, get_args

from ol_authoring._core.errors import brief, closest, did_you_mean
from ol_authoring._core.patterns import pattern_fault, replacement_fault
from ol_authoring._fields.event import EVENT, FACET_NAMES
from ol_authoring._fields.kinds import KINDS, named

Value = bool | tuple[str, ...] | Mapping[str, str] | int | None
V = TypeVar("V")

# `\b` and `\t` are valid string escapes, so a regex that holds them arrives changed, not refused.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")


class ValueType(ABC, Generic[V]):
    """What a control's values are. The defaults suit a single value, whose nearest setting wins."""

    #: Completes the type checker's message "... must be".
    described: str
    #: Whether every setting counts, and not only the nearest.
    adds_up = False

    @abstractmethod
    def clean(self, name: str, written: object) -> V:
        """The stored form of what someone wrote, or ValueError with cause and fix."""

    @abstractmethod
    def tightened(self, asked: V, otherwise: V) -> V:
        """The value that withholds what either of two would. It is `otherwise` if `asked` adds nothing."""

    def withholds_more(self, asked: V, otherwise: V) -> bool:
        """Whether `asked` withholds anything that `otherwise` lets out."""
        return self.tightened(asked, otherwise) != otherwise

    def warnings(self, name: str, value: V) -> list[str]:
        """A message for each part that is valid, but unlikely to be what its writer meant."""
        return []

    def combine(self, nearer: V, farther: V) -> V:
        return nearer

    def fulfils(self, decided: V, asked: V) -> bool:
        """Whether someone who set `asked` has got it."""
        return decided == asked


class Flag(ValueType[bool]):
    described = "True or False"

    def __init__(self, *, strict: bool) -> None:
        #: The value that withholds more.
        self.strict = strict

    def clean(self, name: str, written: object) -> bool:
        if isinstance(written, bool):
            return written
        is_quoted = isinstance(written, str) and written.strip().lower() in ("true", "false")
        fix = "Drop the quotes." if is_quoted else "Write one of the two."
        raise ValueError(f"{name!r} must be true or false, not {brief(written)}. {fix}")

    def tightened(self, asked: bool, otherwise: bool) -> bool:
        return asked if asked == self.strict else otherwise


class Strings(ValueType[tuple[str, ...]]):
    """A sorted set of strings."""

    described = "a list, tuple or set of strings"
    example = "Put the strings in square brackets, or write [] for none."

    def __init__(self, *, regex: bool = False, typo_in: Callable[[str], str | None] = lambda _: None) -> None:
        self._regex = regex
        self._typo_in = typo_in

    def warnings(self, name: str, value: tuple[str, ...]) -> list[str]:
        return [f"{name!r} {typo}" for item in value if (typo := self._typo_in(item))]

    def clean(self, name: str, written: object) -> tuple[str, ...]:
        if not isinstance(written, (list, tuple, set, frozenset)):
            fix = f"Write [{brief(written)}]." if isinstance(written, str) else self.example
            raise ValueError(f"{name!r} must be a list of strings, not {brief(written)}. {fix}")
        for item in written:
            if not isinstance(item, str) or not item:
                raise ValueError(f"{name!r} holds {brief(item)}. Each item must be a string with text in it.")
            check_text(name, item, regex=self._regex)
        return sorted_set(written)


class Exclusions(Strings):
    """Names or regexes. Each item withholds more, and nothing takes one back."""

    adds_up = True

    def tightened(self, asked: tuple[str, ...], otherwise: tuple[str, ...]) -> tuple[str, ...]:
        return self.combine(asked, otherwise)

    def combine(self, nearer: tuple[str, ...], farther: tuple[str, ...]) -> tuple[str, ...]:
        return sorted_set(nearer + farther)

    def fulfils(self, decided: tuple[str, ...], asked: tuple[str, ...]) -> bool:
        return set(asked) <= set(decided)


def check_text(name: str, text: str, *, regex: bool) -> None:
    """Raise ValueError if an id, a name or a regex cannot be what its writer meant."""
    if not text.isprintable() and _CONTROL_CHARACTER.search(text):
        fix = "If you typed a backslash, double it."
        if "\n" in text:
            fix += " In YAML, write it on one line: a block after > or | keeps line breaks."
        raise ValueError(f"{name!r} holds a control character: {brief(text)}. {fix}")
    if regex and (fault := pattern_fault(text)):
        raise ValueError(f"{name!r} has a bad regex, {brief(text)}: {fault}")


def sorted_set(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(items)))


_REGEX_SIGN = re.compile(r"[*+?|^$\\()\[\]]")
_GLOB_STAR = re.compile(r"(?<=[\w/=-])(?<!\\\w)\*")


def misspelt_facet(name: str) -> str | None:
    if name in FACET_NAMES:
        return None
    if name in KINDS:
        return f"takes names of facets, so the kind {name!r} withholds nothing. Give it to exclude_fields."
    is_path = name.partition(".")[0] in (*FACET_NAMES, "run", "job", "inputs", "outputs")
    if is_path or _REGEX_SIGN.search(name):
        return (
            f"takes whole names of facets, so {name!r} withholds nothing. For a part of a facet, give "
            "exclude_fields a path such as 'run.facets.airflow.task'. For all that is not lineage, "
            "set include_only to ['lineage']."
        )
    if known := closest(name, FACET_NAMES, cutoff=0.8):
        return f"names {name!r}, which is no known facet. Did you mean {known!r}?"
    return None


def glob_for_regex(text: str) -> str | None:
    if _GLOB_STAR.search(text):
        return f"reads {text!r} as a regex, not a glob. Did you mean {_GLOB_STAR.sub('.*', text)!r}?"
    return None


EVERYTHING = "everything"
_ANY = "*"
_KINDS_AND_PATHS = "a list, tuple or set of kinds and paths"


class AllowList(Strings):
    """What may leave. The nearest list wins whole, and `lineage` is always in it."""

    described = _KINDS_AND_PATHS
    example = "Write ['lineage'] to send nothing else, or ['everything']."

    def clean(self, name: str, written: object) -> tuple[str, ...]:
        items = super().clean(name, written)
        for item in items:
            _check_kind_or_path(name, item, words=(*KINDS, EVERYTHING))
        if EVERYTHING in items:
            return (EVERYTHING,)
        return sorted_set((*items, "lineage"))

    def tightened(self, asked: tuple[str, ...], otherwise: tuple[str, ...]) -> tuple[str, ...]:
        in_both = [item for item in asked + otherwise if allows(asked, item) and allows(otherwise, item)]
        if all(item in in_both for item in otherwise):
            return otherwise
        return sorted_set(in_both)


class FieldExclusions(Exclusions):
    described = _KINDS_AND_PATHS

    def clean(self, name: str, written: object) -> tuple[str, ...]:
        items = super().clean(name, written)
        for item in items:
            if item in ("lineage", EVERYTHING):
                raise ValueError(
                    f"{name!r} cannot hold {item!r}, as every event is made of lineage. To send nothing "
                    "else, set include_only to ['lineage']. To send no events, set emit to false."
                )
            _check_kind_or_path(name, item, words=KINDS[1:])
            if item not in KINDS and (needed := _needed_field(item)):
                raise ValueError(
                    f"{name!r} holds {brief(item)}, but no event can do without {needed!r}. Give a path "
                    "into the facets, or use exclude_datasets to withhold whole datasets."
                )
        return items


def allows(allowed: tuple[str, ...], item: str) -> bool:
    """Whether a value of `include_only` lets a kind or a path out."""
    return EVERYTHING in allowed or any(f"{item}.".startswith(f"{other}.") for other in allowed)


def _check_kind_or_path(name: str, item: str, words: tuple[str, ...]) -> None:
    """Raise ValueError unless the item is one of the words, or a path that an event can have."""
    if item in words:
        return
    steps = item.split(".")
    if len(steps) == 1 and item not in (_ANY, *EVENT.parts):
        raise ValueError(f"{name!r} holds {brief(item)}, which is no kind. {_hint_for_word(item, words)}")
    for step in steps:
        if not step or step != step.strip() or (step != _ANY and set(step) & set("*[]")):
            raise ValueError(
                f"{name!r} holds {brief(item)}, which is no path. Write whole keys with a dot between "
                "them, and * for any one key. A path passes through lists: outputs.facets.schema."
            )
    for step, known, _ in _steps_with_known_keys(steps[:2]):
        if step not in known:
            raise ValueError(
                f"{name!r} holds {brief(item)}, but an event has no {brief(step)} there. A path starts at "
                f"the event's root, as run.facets.airflow.task does. {did_you_mean(step, known)}"
            )


def _hint_for_word(word: str, words: tuple[str, ...]) -> str:
    if kind := min(named(word), default=None):
        return f"Fields of that name are of the kind {kind!r}."
    if place := _place_of(word):
        return f"For the field of that name, write its path: {place!r}."
    return did_you_mean(word, words)


def _steps_with_known_keys(steps: list[str]) -> Iterator[tuple[str, list[str], bool]]:
    """Each named step, the keys that the table lists at its place, and whether it expects others there."""
    fields = [EVENT]
    for step in steps:
        if not fields or any(field.is_free or (field.rest and not field.parts) for field in fields):
            return
        if step == _ANY:
            fields = [part for field in fields for part in field.parts.values()]
        else:
            known = list(dict.fromkeys(key for field in fields for key in field.parts))
            yield step, known, any(field.rest for field in fields)
            fields = [field.parts[step] for field in fields if step in field.parts]


def misspelt_step(item: str) -> str | None:
    """A warning for a key that is near a listed one. It is no error, as the table may lack the field."""
    if "." not in item:
        return None
    for step, known, takes_others in _steps_with_known_keys(item.split(".")):
        if step in known:
            continue
        unknown = f"holds {item!r}, in which {step!r} is no known field."
        if near := closest(step, known, cutoff=0.85):
            return f"{unknown} Did you mean {near!r}?"
        if f".schema.fields.{step}" in item:
            return f"{unknown} A path cannot pick one column. Withhold the schema and column lineage whole."
        if not takes_others and (place := _place_of(step)):
            return f"{unknown} Did you mean {place!r}?"
    return None


def _place_of(key: str) -> str | None:
    """The shortest path of a facet with this name, or of a field of Airflow's own facets."""
    places = {f"{holder}.facets": EVENT.parts[holder].parts["facets"] for holder in ("run", "job", "outputs")}
    for name, part in places["run.facets"].parts["airflow"].parts.items():
        places[f"run.facets.airflow.{name}"] = part
    return next((f"{path}.{key}" for path, field in places.items() if key in field.parts), None)


def _needed_field(path: str) -> str | None:
    """The first field that the path leads to and that the format requires, if there is one."""
    first, *more = path.split(".")
    for key, field in EVENT.parts.items():
        if first not in (_ANY, key):
            continue
        if not more and field.is_required:
            return key
        for inner_key, inner in field.parts.items():
            if more in ([_ANY], [inner_key]) and inner.is_required:
                return f"{key}.{inner_key}"
    return None


Mask = Literal["secrets", "emails", "cards", "sql_literals"]
MASKS: tuple[Mask, ...] = get_args(Mask)


class MaskList(Exclusions):
    described = "a list, tuple or set of masks"
    example = f"List those that you want, out of {list(MASKS)}."

    def clean(self, name: str, written: object) -> tuple[str, ...]:
        items = super().clean(name, written)
        for item in items:
            if item not in MASKS:
                raise ValueError(
                    f"{name!r} holds {brief(item)}, which is no mask. {did_you_mean(item, MASKS)} "
                    "A regex of your own goes into mask_patterns."
                )
        return items


def unlikely_pattern(text: str) -> str | None:
    if text in MASKS:
        return f"searches for the word {text!r}. For the built-in mask, give that name to 'mask'."
    if re.fullmatch(r"/.+/[gim]+|/.*\\.*/", text):
        return f"searches for the slashes of {text!r} too. Leave them out, and write (?i) first for any case."
    return glob_for_regex(text)


class Renames(dict[str, str]):
    """Replacements by regex, in the order in which they are tried. It is immutable, as a policy is."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self.items()))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Renames):
            return list(self.items()) == list(other.items())
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __reduce__(self) -> tuple[type[Renames], tuple[dict[str, str]]]:
        return Renames, (dict(self),)

    if not TYPE_CHECKING:  # each of these has a signature of its own

        def __setitem__(self, *args: object, **kwargs: object) -> NoReturn:
            raise TypeError("a policy's renames are immutable. Make a copy with dict().")

        __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = __setitem__


class RenameTable(ValueType[Renames]):
    """New names by regex. Every setting counts, and the first regex that matches a dataset gives its name."""

    described = "a dict from regex to replacement"
    adds_up = True

    def clean(self, name: str, written: object) -> Renames:
        if not isinstance(written, Mapping):
            raise ValueError(
                f"{name!r} must be {self.described}, not {brief(written)}. "
                'Write for example {"s3://lake/clicks/.*": "s3://lake/clicks"}.'
            )
        for pattern, replacement in written.items():
            _check_rename(name, pattern, replacement)
        return Renames(written)

    def tightened(self, asked: Renames, otherwise: Renames) -> Renames:
        return self.combine(otherwise, asked)

    def combine(self, nearer: Renames, farther: Renames) -> Renames:
        return Renames(nearer | {pattern: new for pattern, new in farther.items() if pattern not in nearer})

    def fulfils(self, decided: Renames, asked: Renames) -> bool:
        return asked.items() <= decided.items()

    def warnings(self, name: str, value: Renames) -> list[str]:
        messages = [f"{name!r} {typo}" for pattern in value if (typo := glob_for_regex(pattern))]
        for new in value.values():
            if group := re.search(r"[${](\d)", new):
                messages.append(f"{name!r} sends {new!r} as it stands. For a group, write \\{group[1]}.")
        return messages


def _check_rename(name: str, pattern: object, new: object) -> None:
    if not isinstance(pattern, str) or not pattern:
        raise ValueError(f"{name!r} has the key {brief(pattern)}. Each key must be a regex, as a string.")
    check_text(name, pattern, regex=True)
    if not isinstance(new, str) or not new:
        raise ValueError(
            f"{name!r} gives {brief(pattern)} the replacement {brief(new)}. Give it a new name as a string, "
            "or withhold the dataset with exclude_datasets."
        )
    check_text(name, new, regex=False)
    if fault := replacement_fault(pattern, new):
        raise ValueError(f"{name!r} has a bad replacement, {brief(new)}: {fault}")
    if "\\" not in new and not new.split("://", 1)[-1].partition("/")[2]:
        raise ValueError(
            f"{name!r} has a bad replacement, {brief(new)}: it needs both a namespace and a name. "
            "Write <namespace>/<name>, as in s3://lake/clicks. To rename a namespace alone, end the regex "
            "with /(.*) and the replacement with /\\1."
        )


class ByteLimit(ValueType[int | None]):
    """A number of bytes, or None for no limit. The nearest setting wins."""

    described = "a positive integer"

    def clean(self, name: str, written: object) -> int:
        if isinstance(written, int) and not isinstance(written, bool) and written > 0:
            return int(written)
        fix = "Write a number of bytes without quotes, such as 300000. For no limit, leave it out."
        raise ValueError(f"{name!r} must be {self.described}, not {brief(written)}. {fix}")

    def tightened(self, asked: int | None, otherwise: int | None) -> int | None:
        return min(filter(None, (asked, otherwise)), default=None)


def items_of(value: Value) -> tuple[str, ...] | None:
    """The parts that a table lists one by one. None for a single value."""
    if isinstance(value, tuple):  # first, as a new process takes long to learn that a tuple is no Mapping
        return value
    if isinstance(value, Mapping):
        return tuple(f"{pattern} -> {new}" for pattern, new in value.items())
    return None


def keys_of(value: Value) -> tuple[str, ...]:
    """The items of a list as `lifts` names them, which for renames is by their regexes."""
    return tuple(value) if isinstance(value, (tuple, Mapping)) else ()


def without(value: Value, keys: Container[str]) -> Value:
    """A list without some of those."""
    if isinstance(value, Mapping):
        return Renames({pattern: new for pattern, new in value.items() if pattern not in keys})
    return tuple(item for item in keys_of(value) if item not in keys)


def spell(value: Value) -> str:
    """The value as rules and tables write it."""
    items = items_of(value)
    if items is None:
        return str(value).lower()
    return f"[{', '.join(items)}]"


def as_code(value: Value) -> str:
    """The value as DAG code writes it."""
    if isinstance(value, tuple):
        return repr(list(value))
    return repr(value)
