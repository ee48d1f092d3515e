"""Airflow's authoring names, from wherever the installed version has them."""

import airflow

AIRFLOW = tuple(int(part) for part in airflow.__version__.split(".")[:2])

if AIRFLOW >= (3, 0):
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.python import PythonOperator, PythonVirtualenvOperator
    from airflow.sdk import DAG, Asset, BaseOperator, Label, TaskGroup, dag, task, task_group
else:
    from airflow import DAG
    from airflow.datasets import Dataset as Asset
    from airflow.decorators import dag, task, task_group
    from airflow.models import BaseOperator
    from airflow.operators.bash import BashOperator
    from airflow.operators.python import PythonOperator, PythonVirtualenvOperator
    from airflow.utils.edgemodifier import Label
    from airflow.utils.task_group import TaskGroup

__all__ = [
    "AIRFLOW",
    "DAG",
    "Asset",
    "BaseOperator",
    "BashOperator",
    "Label",
    "PythonOperator",
    "PythonVirtualenvOperator",
    "TaskGroup",
    "bash",
    "dag",
    "round_trip",
    "serializer",
    "task",
    "task_group",
]


def bash(task_id, **kwargs):
    return BashOperator(task_id=task_id, **{"bash_command": "true", **kwargs})


def serializer():
    from airflow.serialization import serialized_objects

    return getattr(serialized_objects, "DagSerialization", None) or serialized_objects.SerializedDAG


def round_trip(live):
    """The DAG as the scheduler gets it."""
    return serializer().from_json(serializer().to_json(live))
