"""Wrong uses of Policy, the decorator, the block and extend_…, and of what was decorated."""

from airflow_names import BaseOperator, dag, task, task_group

from ol_authoring import Controls, Policy, emission_policy, lineage_policy
from ol_authoring import extend_global_openlineage_emission_policy as extend

operator = BaseOperator(task_id="a")
QUIET = Policy(emit=False)
TEXTS = {"emit": "false"}

Policy(include_source=False)  # wrong
Policy(emit="false")  # wrong
Policy(emit=0)  # wrong
Policy(exclude_facets="sql")  # wrong
Policy(exclude_datasets="s3://.*")  # wrong
Policy(exclude_datasets=[1])  # wrong
Policy(exclude_facets=True)  # wrong
Policy(exclude_facets=TEXTS.keys())  # wrong
Policy({"emit": False})  # wrong
merged = QUIET | {"emit": True}  # wrong
QUIET.emit = True  # wrong
misspelt: Controls = {"emitt": False}  # wrong
mistyped: Controls = {"emit": "false"}  # wrong

lineage_policy(include_source=False)  # wrong
lineage_policy(emit="false")  # wrong
lineage_policy(exclude_facets="sql")  # wrong
lineage_policy("quiet")  # wrong
lineage_policy({"emitt": False})  # wrong: plugin
lineage_policy({"emit": "false"})  # wrong: plugin
emission_policy(include_source=False)  # wrong
emission_policy(emit=1)  # wrong
emission_policy(exclude_datasets="s3://.*")  # wrong
emission_policy(False)  # wrong
emission_policy({"emitt": False})  # wrong: plugin
extend(operator, include_source=False)  # wrong
extend(operator, emit="false")  # wrong
extend(operator, exclude_facets="sql")  # wrong
extend(operator, "quiet")  # wrong
extend(operator, {"exclude_facets": "sql"})  # wrong: plugin
extend(operator, QUIET).no_such_method()  # wrong
lineage_policy(QUIET)(operator)  # wrong

with lineage_policy(QUIET):  # wrong
    pass


@lineage_policy  # wrong
def without_parentheses() -> None: ...


@emission_policy(QUIET)  # wrong
def block_as_decorator() -> None: ...


@lineage_policy(QUIET)
@task
def above(day: str) -> None: ...


@task
@lineage_policy(QUIET)
def below(day: str) -> None: ...


@lineage_policy(QUIET)
@task_group
def group(day: str) -> None: ...


@lineage_policy(QUIET)
def plain(day: str) -> None: ...


@lineage_policy(QUIET)
class Export(BaseOperator):
    def __init__(self, *, table: str) -> None:
        super().__init__(task_id=table)


@dag(schedule=None)
def undecorated(region: str) -> None: ...


above(1)  # wrong
above.override(retries=1)(night="monday")  # wrong
above.expand_all()  # wrong
below()  # wrong
group(1)  # wrong
plain(1)  # wrong
Export(table=1)  # wrong
lineage_policy(QUIET)(undecorated)("eu").no_such_method()  # wrong
