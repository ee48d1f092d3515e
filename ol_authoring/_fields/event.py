"""The whole table, from the root of an event."""

from __future__ import annotations

from ol_authoring._fields import provider, standard, vendors
from ol_authoring._fields.field import LINEAGE, acting_as, each, holding, required

RUN_FACETS = standard.RUN_FACETS
JOB_FACETS = standard.JOB_FACETS
DATASET_FACETS = acting_as("facets", holding(**standard.OF_DATASETS, **vendors.OF_DATASETS))
RUN_FACETS.parts.update(standard.OF_RUNS | provider.OF_RUNS | vendors.OF_RUNS)
JOB_FACETS.parts.update(standard.OF_JOBS | provider.OF_JOBS | vendors.OF_JOBS)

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
