"""The whole table, from the root of an event, and the kinds that a path into it can lead to."""

from collections.abc import Iterator

from ol_authoring._fields import kinds, provider, standard
from ol_authoring._fields.field import LINEAGE, UNKNOWN, VALUES, Field, acting_as, each, holding, required
from ol_authoring._fields.kinds import Kinds
from ol_authoring._fields.paths import ANY, Path
from ol_authoring._fields.standard import JOB_FACETS, RUN_FACETS

DATASET_FACETS = acting_as("facets", holding(**standard.OF_DATASETS, **provider.VENDOR_DATASET_FACETS))
RUN_FACETS.parts.update(standard.OF_RUNS | provider.OF_RUNS | provider.VENDOR_RUN_FACETS)
JOB_FACETS.parts.update(standard.OF_JOBS | provider.OF_JOBS | provider.VENDOR_JOB_FACETS)

EVENT = holding(
    **each("eventTime eventType producer schemaURL", required(LINEAGE)),
    run=standard.RUN,
    job=standard.JOB,
    inputs=standard.dataset(facets=DATASET_FACETS, inputFacets=DATASET_FACETS),
    outputs=standard.dataset(facets=DATASET_FACETS, outputFacets=DATASET_FACETS),
    # Other producers have events about one dataset, with no run and no job.
    dataset=standard.dataset(facets=DATASET_FACETS),
)

FACET_NAMES = frozenset({*RUN_FACETS.parts, *JOB_FACETS.parts, *DATASET_FACETS.parts})


def kinds_below(path: Path, unlisted: Field = UNKNOWN) -> Kinds:
    """Those of the objects on the way, of the field at the end, and of all that it can hold.

    `unlisted` stands for the keys below the end that the table does not have.
    """
    return frozenset(_kinds_along(EVENT, path, unlisted))


def _kinds_along(field: Field, path: Path, unlisted: Field) -> Iterator[str]:
    # The keys of a mapping are names, whose own dots make it unsure which step leads where.
    is_mapping = field.rest is not None and field.rest.kinds == LINEAGE.kinds
    if not path or field.is_free or is_mapping:
        yield from _kinds_inside(field, unlisted, seen=set())
        return
    yield from field.kinds
    if field.otherwise:
        yield from _kinds_along(field.otherwise.entry, path, unlisted)
    if path[0] == ANY:
        parts = [*field.parts.values(), field.rest or UNKNOWN]
    else:
        parts = [field.entry_for(path[0])]
    for part in parts:
        yield from _kinds_along(part, path[1:], unlisted)


def _kinds_inside(field: Field, unlisted: Field, seen: set[Field]) -> Iterator[str]:
    if field in seen:
        return
    seen.add(field)
    yield from field.kinds
    if field.values_in:
        yield from VALUES.kinds
    if field.otherwise:
        yield from _kinds_inside(field.otherwise.entry, unlisted, seen)
    if field.is_free and field.text != "fixed":  # a key in it can have a kind by its name
        yield from kinds.NAMES
    if field.parts or field.rest:
        for part in (*field.parts.values(), field.rest or unlisted):
            yield from _kinds_inside(part, unlisted, seen)
