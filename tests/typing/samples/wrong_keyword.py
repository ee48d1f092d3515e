"""Wrong uses of `lineage_policy=`."""

from typing import Any, Generic, TypeVar, overload

from airflow_names import BaseOperator, BashOperator, BashSensor, EmptyOperator, task

from ol_authoring import Policy

T = TypeVar("T")
SHARED: dict[str, Any] = {}
Alias = EmptyOperator


class Export(BaseOperator):
    def __init__(self, *, table: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        BaseOperator.__init__(self, task_id=table, lineage_policy={"emitt": False})  # wrong: plugin


class Inherits(Export): ...


class Typed(BaseOperator, Generic[T]): ...


class Named(BaseOperator):
    def __init__(self, *, lineage_policy: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)


class Overloaded(BaseOperator):
    @overload
    def __init__(self, *, table: str, **kwargs: Any) -> None: ...
    @overload
    def __init__(self, *, table: int, **kwargs: Any) -> None: ...
    def __init__(self, *, table: str | int, **kwargs: Any) -> None: ...


class Factory:
    kind: type[BaseOperator] = EmptyOperator

    def build(self, kind: type[BaseOperator]) -> None:
        class Local(BaseOperator): ...

        Local(task_id="a", lineage_policy={"emitt": False})  # wrong: plugin
        Local.partial(task_id="a", lineage_policy={"emitt": False})  # wrong: plugin
        kind(task_id="a", lineage_policy={"emitt": False})  # wrong: plugin
        kind.partial(task_id="a", lineage_policy={"emitt": False})  # wrong: plugin
        self.kind(task_id="a", lineage_policy={"emitt": False})  # wrong: plugin


EmptyOperator(task_id="a", lineage_policy={"include_source": False})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"emit": "false"})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"emit": 0})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"exclude_facets": "sql"})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"exclude_datasets": [1]})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={**SHARED, "emitt": False})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy=False)  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy="quiet")  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy=[Policy()])  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy=Policy(emitt=False))  # wrong
EmptyOperator(task_id="a", lineage_policy={"emitt": False}, **SHARED)  # wrong: plugin
EmptyOperator(
    task_id="a",
    lineage_policy={
        "emit": False,
        "hooks_lineage": False,  # wrong: plugin
    },
)

BaseOperator(task_id="a", lineage_policy={"emitt": False})  # wrong: plugin
BashOperator(task_id="a", bash_command="true", lineage_policy={"emitt": False})  # wrong: plugin
BashSensor(task_id="a", bash_command="true", lineage_policy={"emitt": False})  # wrong: plugin
Alias(task_id="a", lineage_policy={"emitt": False})  # wrong: plugin
Export(task_id="a", table="orders", lineage_policy={"emitt": False})  # wrong: plugin
Inherits(task_id="a", table="orders", lineage_policy={"emitt": False})  # wrong: plugin
Typed[int](task_id="a", lineage_policy={"emitt": False})  # wrong: plugin
Overloaded(task_id="a", table=1, lineage_policy={"emitt": False})  # wrong: plugin
Named(task_id="a", lineage_policy=1)  # wrong
BashOperator.partial(task_id="a", lineage_policy={"emitt": False})  # wrong: plugin
Inherits.partial(task_id="a", lineage_policy="quiet")  # wrong: plugin
Inherits.partial(task_id="a").expand(lineage_policy=[{"emit": False}])  # wrong: plugin


@task(lineage_policy={"emitt": False})  # wrong: plugin
def load(day: str) -> None: ...


load.override(lineage_policy={"emitt": False})  # wrong: plugin
load.partial(lineage_policy={"emit": "false"})  # wrong: plugin
load.override(retries=1).partial(lineage_policy="quiet")  # wrong: plugin
load.expand(lineage_policy=[{"emit": False}])  # wrong: plugin
task.python(lineage_policy={"emitt": False})  # wrong: plugin
task.bash(lineage_policy={"emitt": False})  # wrong: plugin
task.branch(lineage_policy={"emitt": False})  # wrong: plugin
task.branch_virtualenv(lineage_policy={"emitt": False})  # wrong: plugin
task.branch_external_python(python="python", lineage_policy={"emitt": False})  # wrong: plugin
task.virtualenv(lineage_policy={"emitt": False})  # wrong: plugin
task.external_python(python="python", lineage_policy={"emitt": False})  # wrong: plugin
task.short_circuit(lineage_policy={"emitt": False})  # wrong: plugin
task.sensor(lineage_policy={"emitt": False})  # wrong: plugin
task.docker(image="python", lineage_policy={"emitt": False})  # wrong: plugin
task.kubernetes(image="python", lineage_policy={"emitt": False})  # wrong: plugin
task.pyspark(lineage_policy={"emitt": False})  # wrong: plugin
task.from_another_provider(lineage_policy={"emitt": False})  # wrong: plugin
