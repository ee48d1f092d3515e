"""Items of a list that are valid, but unlikely to be what their writer meant."""

from __future__ import annotations

import re

from ol_authoring._core.errors import closest

#: The facets of the OpenLineage specification and of the provider. Others may be excluded too.
_KNOWN_FACETS = frozenset(
    """
    airflow airflowDagRun airflowState airflow_mappedTask catalog columnLineage dataQualityAssertions
    dataQualityMetrics dataSource datasetType debug documentation environmentVariables errorMessage
    executionParameters externalQuery extractionError hierarchy inputStatistics jobDependencies jobType
    lifecycleStateChange nominalTime outputStatistics ownership parent processing_engine schema sourceCode
    sourceCodeLocation sql storage subset symlinks tags test unknownSourceAttribute version
    """.split()  # noqa: SIM905
)
_GLOB_STAR = re.compile(r"(?<=[\w/-])(?<!\\\w)\*")


def misspelt_facet(name: str) -> str | None:
    if name not in _KNOWN_FACETS and (known := closest(name, _KNOWN_FACETS, cutoff=0.8)):
        return f"names {name!r}, which is no known facet. Did you mean {known!r}?"
    return None


def glob_for_regex(text: str) -> str | None:
    if _GLOB_STAR.search(text):
        return f"reads {text!r} as a regex, not a glob. Did you mean {_GLOB_STAR.sub('.*', text)!r}?"
    return None
