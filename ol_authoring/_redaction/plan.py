"""What is to be taken out of one task's or DAG's events."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ol_authoring._core.controls import TASK_EVENTS
from ol_authoring._decisions.decision import Decisions

#: Names of attributes and arguments that hold SQL, or the values bound into it.
SQL_KEY = (
    r"(?:\w*_)?(?:sql|hql|query|queries|statements?)(?:_?\d|_string|_text)?"
    r"|preoperator|postoperator|parameters|partition_clause|where_clause|column_mapping|checks"
)
SOURCE_KEY = r"\w*bash_command|python_callable|__PYTHON_SCRIPT"
CONF_KEY = r"conf|params|dag_run"
_SQL_RENDERERS = ("sql", "hql")  # also the end of postgresql, mysql, tsql and plsql
_MAX_DEPTH = 40


@dataclass(frozen=True)
class RedactionPlan:
    no_source: bool = False
    no_sql: bool = False
    no_errors: bool = False
    no_conf: bool = False
    datasets: tuple[str, ...] = ()
    facets: frozenset[str] = frozenset()
    #: The ids of the hidden tasks and groups of the DAG `dag_id`, and the job names of other DAGs' ones.
    dag_id: str = ""
    hidden: frozenset[str] = frozenset()
    hidden_jobs: frozenset[str] = frozenset()
    #: Attributes that the operator itself declares as SQL.
    sql_fields: tuple[str, ...] = ()
    #: Texts that templates and error messages may have copied to other places.
    statements: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    conf_values: tuple[str, ...] = ()


def plan_for(
    decisions: Decisions,
    *,
    conf: object = None,
    attributes: Mapping[str, object] | None = None,
    renderers: Mapping[str, str] | None = None,
) -> RedactionPlan | None:
    """The plan for a decision, given the run's conf and the task's attributes. None if all may leave."""
    on_task = decisions.events == TASK_EVENTS
    no_source = on_task and not decisions.flag("include_source_code")
    no_sql = on_task and not decisions.flag("include_sql")
    declared = (renderers or {}).items() if no_sql else ()
    sql_fields = tuple(name for name, renderer in declared if str(renderer).endswith(_SQL_RENDERERS))
    facets = set(decisions.names("exclude_facets"))
    plan = RedactionPlan(
        no_source=no_source,
        no_sql=no_sql,
        no_errors=not decisions.flag("include_error_details"),
        no_conf=not decisions.flag("include_run_conf"),
        datasets=decisions.names("exclude_datasets"),
        facets=frozenset(facets),
        sql_fields=sql_fields,
        statements=_texts_under(sql_key(sql_fields), attributes) if no_sql else (),
        commands=_texts_under(SOURCE_KEY, attributes) if no_source else (),
        conf_values=tuple(dict.fromkeys(_texts(conf))),
    )
    return None if plan == _NOTHING else plan


_NOTHING = RedactionPlan()


def sql_key(fields: tuple[str, ...]) -> str:
    return "|".join([SQL_KEY, *map(re.escape, fields)])


def _texts_under(key: str, attributes: Mapping[str, object] | None) -> tuple[str, ...]:
    matches = re.compile(key).fullmatch
    return tuple(
        text for name, value in (attributes or {}).items() if matches(name) for text in _texts(value)
    )


def _texts(value: object, depth: int = 0) -> Iterator[str]:
    """The strings in a value, and the numbers that are long enough to identify someone."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, (int, float)) and not isinstance(value, bool) and len(str(value)) >= 5:
        yield str(value)
    elif isinstance(value, (dict, list, tuple)) and depth < _MAX_DEPTH:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item, depth + 1)
