"""Operators, assets and timetables with a distinct marker in each text argument of their signatures."""

import importlib
import inspect
import json
import pkgutil
import re
from contextlib import suppress
from datetime import time, timedelta

from airflow.providers.common.compat.sdk import AirflowFailException
from airflow.providers.common.sql.operators.sql import BaseSQLOperator
from pendulum import datetime

from tests.support.compat import DAG, Asset, BaseOperator

#: A marker is `mk_<class>_<argument>_x`. These two are the same for all classes, as they must exist.
CONNECTION, DATABASE = "mk_any_conn_id_x", "mk_any_database_x"
_PACKAGES = ("standard.operators", "standard.sensors", "common.sql.operators", "common.sql.sensors")
#: With a marker, Airflow would not start the task, or would start it as another user.
_NOT_MARKED = {"self", "args", "kwargs", "task_id", "default_args", "executor", "run_as_user", "trigger_rule"}
_IS_TEXT = re.compile(r"\b(?:str|Any|dict|_empty)\b")


def nothing(*args):
    return True


def stop(context):
    raise AirflowFailException("only the checks run")


#: For the required arguments that take no text.
_OTHERS = {
    "python_callable": nothing,
    **dict.fromkeys(("target_lower", "target_upper", "target_time"), time(1)),
    **dict.fromkeys(("delta", "time_to_wait", "interval"), timedelta(days=1)),
    "week_day": "Monday",
    "datasource_configs": [],
    "asset": Asset("file:///a"),
    "assets": Asset("file:///a"),
    "datasets": Asset("file:///a"),
    "cron": "0 0 * * *",
    "timezone": "UTC",
    "event_dates": [datetime(2026, 1, 2)],
    "ratio_formula": "max_over_min",
}
#: For a check, each marker stands in SQL that PostgreSQL accepts. @ is the marker.
_SQL = {
    "sql": "SELECT length('@')",
    "table": "(SELECT *, 1 AS id FROM pay WHERE name != '@') s",
    "partition_clause": "name != '@'",
    "date_filter_column": "'@' != '' OR name",
    "min_threshold": "SELECT 0 * length('@')",
    "max_threshold": "SELECT 9 * length('@')",
    "checks": {"has_rows": {"check_statement": "MIN(name) != '@'"}},
    "column_mapping": {"id": {"min": {"geq_to": 0, "partition_clause": "name != '@'"}}},
    "metrics_thresholds": {"SUM(CASE WHEN name != '@' THEN 1 END)": 2},
    "parameters": {"name": "@"},
}


def marker(cls, argument):
    return f"mk_{cls.__name__}_{argument}_x"


def operators():
    for package in map(importlib.import_module, (f"airflow.providers.{name}" for name in _PACKAGES)):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            with suppress(Exception):  # it needs a newer Airflow, or an extra
                yield from _classes_in(importlib.import_module(module.name))


def _classes_in(module):
    return [
        cls
        for name, cls in vars(module).items()
        if inspect.isclass(cls) and issubclass(cls, BaseOperator) and cls.__module__ == module.__name__
        if not name.startswith(("_", "Base"))
    ]


def is_check(cls):
    return issubclass(cls, BaseSQLOperator) and hasattr(cls, "_build_check_results")


def _parameters(cls):
    """Those of the class and of its bases."""
    found = {}
    for base in reversed(cls.__mro__):
        if inspect.isfunction(init := vars(base).get("__init__")):
            found.update(inspect.signature(init).parameters)
    return [each for each in found.values() if each.name not in _NOT_MARKED and each.kind != each.VAR_KEYWORD]


def _values(cls, parameter):
    """The forms in which an argument may take its marker."""
    name, text = parameter.name, marker(cls, parameter.name)
    if name.endswith("conn_id") or name == "database":
        return [DATABASE if name == "database" else CONNECTION]
    if is_check(cls) and name in _SQL:
        return [_filled(_SQL[name], text)]
    if name in ("inlets", "outlets"):
        return [[asset(f"{cls.__name__}{name.title()}")]]
    annotation = str(parameter.annotation)
    if not _IS_TEXT.search(re.sub(r"Callable\[.*", "", annotation)):
        return []
    if re.match(r"[\w.| ]*(?:dict|Mapping)", annotation):
        return [{f"{text}_key": text}]
    if re.match(r"(?:None \| )?(?:list|Iterable|Collection|Sequence)", annotation):
        return [[text]]
    return [text]


def _filled(value, text):
    if isinstance(value, dict):
        return {_filled(key, text): _filled(part, text) for key, part in value.items()}
    return value.replace("@", text) if isinstance(value, str) else value


def marked_arguments(cls, **given):
    """The required arguments, and each other marker that the constructor accepts beside them."""
    parameters = [each for each in _parameters(cls) if each.name not in given]
    arguments = dict(given)
    required = [
        each for each in parameters if each.default is each.empty and each.kind != each.VAR_POSITIONAL
    ]
    for each in required:
        arguments[each.name] = _OTHERS[each.name] if each.name in _OTHERS else _values(cls, each)[0]
    if not _accepts(cls, arguments):  # a subclass may fix what its base requires
        fewer = ({key: arguments[key] for key in arguments.keys() - {name}} for name in arguments)
        arguments = next((each for each in fewer if _accepts(cls, each)), arguments)
    for each in parameters * 2:  # one may be refused only while another is missing
        for value in _values(cls, each):
            if _accepts(cls, arguments | {each.name: value}):
                arguments[each.name] = value
    return arguments


def _accepts(cls, arguments):
    try:
        with DAG("trial", schedule=None):
            cls(**arguments)
    except Exception:
        return False
    return True


def asset(owner):
    """One with markers of its own, also in each part of its URI that is no name."""
    uri = f"https://user:mk_{owner}_password_x@files/{owner}?sig=mk_{owner}_query_x#mk_{owner}_fragment_x"
    arguments = marked_arguments(Asset, uri="file:///a")
    arguments = json.loads(json.dumps(arguments).replace("mk_Asset_", f"mk_{owner}_"))
    return Asset(**arguments | {"uri": uri})


def build(policy, schedule):
    """A task of each operator. The checks run, and the others fail as they start."""
    given = {cls: {"task_id": cls.__name__, "email_on_failure": False} for cls in operators()}
    arguments = {cls: marked_arguments(cls, **own) for cls, own in given.items()}
    defaults = {"lineage_policy": {"include_full_task_info": True, **policy}}
    with DAG("marked", schedule=schedule, start_date=datetime(2026, 1, 1), default_args=defaults) as dag:
        for cls, own in arguments.items():
            cls(**own, pre_execute=None if is_check(cls) else stop)
    return dag, arguments
