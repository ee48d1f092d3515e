"""What the table says about one field, and the few words that it is written in."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from ol_authoring._fields import shapes
from ol_authoring._fields.kinds import Kind, Kinds

#: What a field's text can hold besides its own kinds, and so what it is searched for.
Text = Literal[
    "fixed",  # nothing: it is a name or a setting
    "names",  # the names of datasets and tasks
    "code",  # what someone typed, as in the DAG's code: anything but a run's conf
    "copy",  # anything, but it is often a copy of code or of a rendered template
    "run",  # anything, as it is made at run time
]
#: What redaction has to know about a field besides its kinds.
Role = Literal[
    "facets",  # facets by name
    "dataset",  # has the namespace and name of a dataset, or the URI of an asset
    "dataset name",  # the only lineage that masks cover
    "listed",  # a list that the provider has turned into text
    "task",  # an operator's attributes
    "ids",  # one or more ids of tasks or groups
    "by id",  # a mapping from such ids
    "by instance",  # the same for a run's instances, whose tasks the DAG may have lost since
    "dependency",  # names a job of another DAG
    "run id",
    "message",  # an error's
    "trace",
    "statement",  # SQL, or the facet around it
    "expression",  # a part of a statement
    "document",  # a URL or a whole document in one string, which an edit would break
]
#: The roles of the objects that are a dataset or an asset.
DATASET_ROLES: tuple[Role, ...] = ("dataset", "listed")

REDACTED = "[redacted]"
#: They say what a facet is, also one that the table lacks.
ENVELOPE = ("_producer", "_schemaURL")


class Otherwise(NamedTuple):
    """Another entry, for the values of a field that are not what it is meant to hold."""

    applies_to: Callable[[Any], bool]
    entry: Field
    #: For the manual, as in "if no name".
    condition: str


@dataclass(eq=False, slots=True)
class Field:
    """One place in an event. A list has no entry of its own: its items have the list's."""

    kinds: Kinds
    text: Text = "fixed"
    role: Role | None = None
    parts: dict[str, Field] = field(default_factory=dict)
    #: What any other key holds. Without it, another key is unknown.
    rest: Field | None = None
    #: Whether it can hold anything, all of which has its kinds.
    is_free: bool = False
    #: Whether a single value may stand where it has parts.
    or_single: bool = False
    #: Whether its parent is invalid without it, by a schema or for a catalog.
    is_required: bool = False
    #: What a required field holds when it is withheld. Without one, its parent goes.
    stand_in: object = None
    otherwise: Otherwise | None = None
    #: Finds the parts of its text that are of the kind `values`, such as a URI's query string.
    values_in: Callable[[str], list[shapes.Span]] | None = None
    #: Whether no control touches a single value here, short of a path to it or values in it.
    is_mere_lineage: bool = field(init=False)

    def __post_init__(self) -> None:
        is_special = self.role or self.parts or self.rest or self.text != "fixed" or self.otherwise
        self.is_mere_lineage = self.kinds == {"lineage"} and not is_special

    def for_value(self, value: object) -> Field:
        """The entry that holds for what stands in the field."""
        if self.otherwise and self.otherwise.applies_to(value):
            return self.otherwise.entry
        return self

    @property
    def needs_parts(self) -> bool:
        """Whether the table expects an object here, and never a single value."""
        return bool(self.parts or self.rest) and not self.or_single

    def entry_for(self, key: str) -> Field:
        if self.is_free:
            return self
        return self.parts.get(key) or self.rest or UNKNOWN


def of(*kinds: Kind, text: Text = "fixed", role: Role | None = None) -> Field:
    """A single value, or a list of them."""
    return Field(frozenset(kinds), text, role)


def free(*kinds: Kind, text: Text = "run", role: Role | None = None) -> Field:
    """Any value."""
    return Field(frozenset(kinds), text, role, is_free=True)


LINEAGE = of("lineage")
NAME = of("lineage", text="names")
UNKNOWN = free("unknown")
VALUES = free("values")

URI = replace(LINEAGE, values_in=shapes.values_in_uri)
DATASET_NAME = replace(LINEAGE, role="dataset name", values_in=shapes.values_in_name)
LINK = Field(frozenset({"links"}), role="document", values_in=shapes.values_in_uri)
EXPRESSION = of("sql", text="run", role="expression")


def each(names: str, entry: Field) -> dict[str, Field]:
    """The same entry for each of some names with spaces between them."""
    return dict.fromkeys(names.split(), entry)


def holding(lineage: str = "", /, **parts: Field) -> Field:
    """An object. `lineage` names those of its parts that are single values of that kind."""
    return Field(LINEAGE.kinds, parts={**each(lineage, LINEAGE), **parts})


def facet(lineage: str = "", /, **parts: Field) -> Field:
    return holding(f"_deleted {lineage}", **dict.fromkeys(ENVELOPE, required(LINEAGE)), **parts)


def mapping(entry: Field, role: Role | None = None) -> Field:
    """An object whose keys are names, such as those of columns or tasks."""
    return Field(LINEAGE.kinds, role=role, rest=entry)


def whole(kind: Kind, entry: Field) -> Field:
    """An object that goes whole when this kind is withheld."""
    return replace(entry, kinds=frozenset({kind}))


def acting_as(role: Role, entry: Field) -> Field:
    return replace(entry, role=role)


def required(entry: Field, stand_in: object = None) -> Field:
    return replace(entry, is_required=True, stand_in=stand_in)


def required_text(entry: Field = LINEAGE) -> Field:
    return required(entry, REDACTED)


def only_if(has_shape: Callable[[str], bool], shape: str, entry: Field, otherwise: Field) -> Field:
    """A field that is `entry` while its text has a shape. The provider can also build it from other text."""

    def lacks_it(value: object) -> bool:
        return isinstance(value, str) and not has_shape(value)

    return replace(entry, otherwise=Otherwise(lacks_it, otherwise, f"if no {shape}"))


def name_or(otherwise: Field, entry: Field = LINEAGE) -> Field:
    return only_if(shapes.is_name, "name", entry, otherwise)


#: An operator can keep any text under a name that usually holds a time.
TIME = only_if(shapes.is_time, "time", LINEAGE, VALUES)
#: A column, where SQL also takes an expression.
COLUMN = name_or(EXPRESSION)


def run_id(text: Text = "fixed", *more: Kind) -> Field:
    """People type names and ticket numbers into it, unless Airflow generates it."""
    typed = of("links", *more, text=text, role="run id")
    return only_if(shapes.is_generated_run_id, "generated id", of("lineage", role="run id"), typed)
