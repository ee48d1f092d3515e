"""Say in DAG code what Apache Airflow may tell an OpenLineage backend."""

from ol_authoring._authoring.blocks import emission_policy
from ol_authoring._authoring.decorator import lineage_policy
from ol_authoring._authoring.extend import extend_global_openlineage_emission_policy
from ol_authoring._core.errors import PolicyError, PolicyWarning
from ol_authoring._core.policy import Controls, Policy
from ol_authoring._decisions.decision import Decision
from ol_authoring._resolution.explain import Explanation, explain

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
]
