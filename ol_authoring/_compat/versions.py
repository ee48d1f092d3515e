"""Which versions are tested, and how they differ. No other file compares an installed version."""

import importlib
import re
from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

PROVIDER = "airflow.providers.openlineage"


class VersionRange(NamedTuple):
    """The minor releases of a package that the tests run on. A patch release counts as its minor one."""

    name: str
    module: str
    oldest: str
    newest: str

    def installed(self) -> str:
        """The installed version, or "none"."""
        try:
            return str(importlib.import_module(self.module).__version__)
        except (ImportError, AttributeError):
            return "none"

    def is_too_old(self) -> bool:
        return _minor(self.installed()) < _minor(self.oldest)

    def is_newer(self) -> bool:
        return _minor(self.installed()) > _minor(self.newest)


TESTED_AIRFLOW = VersionRange("Airflow", "airflow", oldest="2.11", newest="3.4")
TESTED_PROVIDER = VersionRange("apache-airflow-providers-openlineage", PROVIDER, oldest="2.19", newest="2.21")
TESTED = (TESTED_AIRFLOW, TESTED_PROVIDER)


class Modules(NamedTuple):
    dag: str
    group: str
    operator: str
    mapped: str
    xcom_arg: str
    decorators: str
    task_decorator: str
    group_decorator: str
    param: str
    task_context: str
    hook_lineage: str
    dagbag: str


class Release(NamedTuple):
    """What holds from one version of Airflow on. The defaults are those of 2.11."""

    since: tuple[int, int]
    modules: Modules

    # Objects
    #: The starts of the names of the modules that define deserialized DAGs and tasks.
    serialized_modules: tuple[str, ...] = ("airflow.serialization.",)
    #: The class that serializes a DAG.
    serializer: str = "SerializedDAG"
    #: Whether DAG and TaskGroup are attrs classes, whose constructors end in `__attrs_post_init__`.
    attrs_containers: bool = False
    #: Whether a parsed DAG is rebuilt as an object of another class.
    rebuilds_dags: bool = False
    #: Where Airflow has a virtualenv operator of its own, beside that of the standard provider.
    own_python_operators: str | None = "airflow.operators.python"
    #: The module of `@asset`.
    asset_decorators: str | None = None
    #: What hooks call the data that they report.
    asset_word: str = "dataset"

    # Loading DAG files
    #: What finds them: a function, one registry of importers, or a registry for each bundle.
    dag_finder: Literal["function", "registry", "bundle registry"] = "function"
    #: Whether listing a folder adds Airflow's example DAGs, unless it is told not to.
    lists_examples: bool = True
    #: Whether a DAG belongs to a bundle, and must be in the database before it can run.
    has_bundles: bool = False
    #: Whether `DagBag` stores its DAGs by a method of its own.
    bag_stores_itself: bool = True
    #: The section of the option `dag_file_processor_timeout`.
    timeout_section: str = "core"
    #: The section of the option `parsing_pre_import_modules`.
    pre_import_section: str = "scheduler"

    # Running
    sqlite_executor: str = "SequentialExecutor"
    #: Whether the task SDK's runner runs a task, and not the task instance itself.
    has_task_runner: bool = False
    #: Whether a task's own process learns which of the values that it fetches are secret.
    task_masks_what_it_fetches: bool = True
    #: What `dag.test()` needs loaded. On Airflow 2, the table of notes has a foreign key to FAB's users.
    test_run_modules: tuple[str, ...] = ("airflow.providers.fab.auth_manager.models",)
    #: On Airflow 3, the method of a run by which `dag.test()` calls the DAG's own callbacks.
    test_run_callbacks: str = "handle_dag_callback"
    has_plugin_tabs: bool = False


AIRFLOW_2_11 = Release(
    since=(2, 11),
    modules=Modules(
        dag="airflow.models.dag",
        group="airflow.utils.task_group",
        operator="airflow.models.baseoperator",
        mapped="airflow.models.mappedoperator",
        xcom_arg="airflow.models.xcom_arg",
        decorators="airflow.decorators",
        task_decorator="airflow.decorators.base",
        group_decorator="airflow.decorators.task_group",
        param="airflow.models.param",
        task_context="airflow.models.taskinstance",
        hook_lineage="airflow.lineage.hook",
        dagbag="airflow.models.dagbag",
    ),
)
AIRFLOW_3_0 = AIRFLOW_2_11._replace(
    since=(3, 0),
    modules=AIRFLOW_2_11.modules._replace(
        dag="airflow.sdk.definitions.dag",
        group="airflow.sdk.definitions.taskgroup",
        operator="airflow.sdk.bases.operator",
        mapped="airflow.sdk.definitions.mappedoperator",
        xcom_arg="airflow.sdk.definitions.xcom_arg",
        decorators="airflow.sdk.definitions.decorators",
        task_decorator="airflow.sdk.bases.decorator",
        group_decorator="airflow.sdk.definitions.decorators.task_group",
        param="airflow.sdk.definitions.param",
        task_context="airflow.sdk.definitions._internal.contextmanager",
    ),
    attrs_containers=True,
    rebuilds_dags=True,
    own_python_operators=None,
    asset_decorators="airflow.sdk.definitions.asset.decorators",
    asset_word="asset",
    lists_examples=False,
    has_bundles=True,
    timeout_section="dag_processor",
    pre_import_section="dag_processor",
    sqlite_executor="LocalExecutor",
    has_task_runner=True,
    task_masks_what_it_fetches=False,
    test_run_modules=("airflow.api_fastapi.execution_api.routes", "airflow.sdk.execution_time.supervisor"),
)
AIRFLOW_3_1 = AIRFLOW_3_0._replace(
    since=(3, 1),
    serialized_modules=("airflow.serialization.", "airflow.models.mappedoperator"),
    rebuilds_dags=False,
    bag_stores_itself=False,
    task_masks_what_it_fetches=True,
    has_plugin_tabs=True,
)
AIRFLOW_3_2 = AIRFLOW_3_1._replace(
    since=(3, 2),
    modules=AIRFLOW_3_1.modules._replace(
        hook_lineage="airflow.sdk.lineage", dagbag="airflow.dag_processing.dagbag"
    ),
    serializer="DagSerialization",
    dag_finder="registry",
    test_run_callbacks="execute_dag_callbacks",
)
AIRFLOW_3_4 = AIRFLOW_3_2._replace(since=(3, 4), dag_finder="bundle registry")


#: Modules that remember the configuration, the plugins or the listener in `functools` caches.
CACHING_MODULES = (
    f"{PROVIDER}.conf",
    f"{PROVIDER}.plugins.listener",
    f"{PROVIDER}.utils.emission_policy",
    "airflow.plugins_manager",
    "airflow.listeners.listener",
    "airflow.lineage.hook",
    "airflow.sdk.plugins_manager",
    "airflow.sdk.listener",
    "airflow.sdk.lineage",
)
#: The same in older versions, where they are globals that are None until first used.
CACHING_GLOBALS = (
    "plugins",
    "macros_modules",
    "hook_lineage_reader_classes",
    "_listener_manager",
    "_openlineage_listener",
    "_hook_lineage_collector",
)


def spellings(module_of: Callable[[Modules], str], name: str) -> tuple[str, ...]:
    """The full names of a class in Airflow 3 and in Airflow 2, for code that must not import Airflow."""
    return tuple(f"{module_of(row.modules)}.{name}" for row in (AIRFLOW_3_0, AIRFLOW_2_11))


@cache
def release() -> Release:
    """The row for the installed Airflow."""
    installed = _minor(TESTED_AIRFLOW.installed())
    for row in (AIRFLOW_3_4, AIRFLOW_3_2, AIRFLOW_3_1, AIRFLOW_3_0):
        if installed >= row.since:
            return row
    return AIRFLOW_2_11


@cache
def modules() -> Modules:
    return release().modules


def _minor(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])
