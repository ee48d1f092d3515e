"""The kinds of content, and the names that give a kind away."""

import re
from functools import lru_cache
from typing import Literal, get_args

Kind = Literal[
    "lineage", "source", "sql", "errors", "conf", "values", "people", "docs", "tags", "links", "unknown"
]
KINDS: tuple[Kind, ...] = get_args(Kind)
Kinds = frozenset[str]

_STATEMENT = r"(?:\w*_)?(?:sql|hql|query|queries|statements?)(?:_?\d|_string|_text)?|preoperator|postoperator"
names_statement = re.compile(_STATEMENT).fullmatch

#: Inside arguments and unknown facets, which no table can list, a key with such a name has that kind too.
NAMES: dict[Kind, str] = {
    "sql": (
        rf"{_STATEMENT}|parameters|(?:\w*_)?(?:partition|where|statement)_clause|where"
        r"|column_mapping|checks|metrics_(?:thresholds|sorted)|query_params|query_or_table|select_expression"
    ),
    "source": r"(?:\w*_)?(?:commands?|cmds?)|entrypoint|python_callable|code_block|__PYTHON_SCRIPT",
    "conf": r"conf|params|serialized_params|params_input|dag_run",
    "errors": r"errors?|error_?[mM]essage|stack_?[tT]race|traceback|exception",
    "people": (
        r"owners?|owner_links|email|email_notifications|triggering_user_name|assigned_users|responded_by_user"
        r"|AIRFLOW_CTX_(?:DAG_OWNER|DAG_EMAIL|TEAM_NAME)"
    ),
    "links": r"(?:dag_)?run_id|log_url|owner_links|AIRFLOW_CTX_DAG_RUN_ID",
    "docs": r"doc|doc_(?:md|rst|json|yaml)|_?(?:task|dag|group)_display_(?:name|property_value)",
}
# Compiled on import, or each task's process would spend milliseconds on it.
_MATCHERS = {kind: re.compile(pattern).fullmatch for kind, pattern in NAMES.items()}


@lru_cache(4096)
def named(key: str) -> Kinds:
    """The kinds that a key has by its name alone."""
    return frozenset(kind for kind, matches in _MATCHERS.items() if matches(key))
