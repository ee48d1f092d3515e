"""Where each supported Airflow keeps the things that we use."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

OLDEST_AIRFLOW = (2, 11)
OLDEST_PROVIDER = (2, 19)
PROVIDER = "airflow.providers.openlineage"


class Modules(NamedTuple):
    dag: str
    group: str
    operator: str
    mapped: str
    xcom_arg: str
    task_decorator: str
    group_decorator: str
    param: str
    task_context: str
    hook_lineage: str
    dagbag: str


_AIRFLOW_2 = Modules(
    dag="airflow.models.dag",
    group="airflow.utils.task_group",
    operator="airflow.models.baseoperator",
    mapped="airflow.models.mappedoperator",
    xcom_arg="airflow.models.xcom_arg",
    task_decorator="airflow.decorators.base",
    group_decorator="airflow.decorators.task_group",
    param="airflow.models.param",
    task_context="airflow.models.taskinstance",
    hook_lineage="airflow.lineage.hook",
    dagbag="airflow.models.dagbag",
)
_AIRFLOW_3 = Modules(
    dag="airflow.sdk.definitions.dag",
    group="airflow.sdk.definitions.taskgroup",
    operator="airflow.sdk.bases.operator",
    mapped="airflow.sdk.definitions.mappedoperator",
    xcom_arg="airflow.sdk.definitions.xcom_arg",
    task_decorator="airflow.sdk.bases.decorator",
    group_decorator="airflow.sdk.definitions.decorators.task_group",
    param="airflow.sdk.definitions.param",
    task_context="airflow.sdk.definitions._internal.contextmanager",
    hook_lineage="airflow.lineage.hook",
    dagbag="airflow.models.dagbag",
)


def minor(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])


@cache
def airflow() -> tuple[int, ...]:
    from airflow import __version__

    return minor(__version__)


@cache
def modules() -> Modules:
    if airflow() < (3, 0):
        return _AIRFLOW_2
    if airflow() < (3, 2):
        return _AIRFLOW_3
    return _AIRFLOW_3._replace(hook_lineage="airflow.sdk.lineage", dagbag="airflow.dag_processing.dagbag")
