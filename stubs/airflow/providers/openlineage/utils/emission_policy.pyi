from dataclasses import dataclass
from typing import Any

_ALLOWED_CONTROL_KEYS: frozenset[str]
OL_EMISSION_POLICY_PARAM = "_openlineage_emission_policy"

@dataclass(frozen=True)
class EmissionPolicy:
    emit: bool
    extract_operator_metadata: bool
    include_source_code: bool
    hook_lineage: bool
    include_full_task_info: bool
    @classmethod
    def defaults(cls) -> EmissionPolicy: ...

def resolve_task_emission_policy(operator: Any, dag_id: str, task_id: str) -> EmissionPolicy: ...
def resolve_dag_emission_policy(dag_id: str, dag: object | None = None) -> EmissionPolicy: ...
