"""Say in DAG code what Apache Airflow may tell an OpenLineage backend."""

import importlib
from typing import TYPE_CHECKING

from ol_authoring._authoring.blocks import emission_policy
from ol_authoring._authoring.decorator import lineage_policy
from ol_authoring._authoring.extend import extend_global_openlineage_emission_policy
from ol_authoring._core.errors import PolicyError, PolicyWarning
from ol_authoring._core.policy import Controls, Policy
from ol_authoring._decisions.decision import Decision

__version__ = "0.2.0"
__all__ = [
    "Controls",
    "Decision",
    "Explanation",
    "Policy",
    "PolicyError",
    "PolicyWarning",
    "emission_policy",
    "explain",
    "extend_global_openlineage_emission_policy",
    "lineage_policy",
    "redact",
]

#: Every Airflow process loads this file, and few read rules or redact. So these are imported on first use.
_ON_FIRST_USE = {
    "Explanation": "ol_authoring._resolution.explain",
    "explain": "ol_authoring._resolution.explain",
    "redact": "ol_authoring._redaction.redactor",
}

if TYPE_CHECKING:
    from ol_authoring._redaction.redactor import redact
    from ol_authoring._resolution.explain import Explanation, explain
else:

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_ON_FIRST_USE[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
