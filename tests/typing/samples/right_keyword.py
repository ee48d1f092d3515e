"""Right uses of `lineage_policy=`, and calls where that name is none of our business."""

# ruff: noqa: C408

from collections.abc import Mapping
from functools import partial
from typing import Any, Final, TypedDict, TypeVar, overload

from airflow_names import DAG, BaseOperator, BashOperator, EmptyOperator, XComArg, task
from typing_extensions import assert_type

from ol_authoring import Controls, Policy

QUIET = Policy(emit=False)
TYPED: Controls = {"emit": False}
FLAGS = {"emit": False}
LISTS = {"exclude_facets": ["sql"]}
MIXED = {"emit": False, "exclude_facets": ["sql"]}
LOADED: Any = {"emit": False}
READ_ONLY: Mapping[str, bool | None] = FLAGS
EMIT: Final = "emit"
SHARED: dict[str, Any] = {"lineage_policy": {"emit": False}}
P = TypeVar("P", bound=Policy)


class Switch(TypedDict):
    emit: bool


class Named(BaseOperator):
    def __init__(self, *, lineage_policy: str = "loud", **kwargs: Any) -> None:
        super().__init__(lineage_policy={"emit": lineage_policy == "loud"}, **kwargs)


class NamedChild(Named):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)


class AlwaysQuiet(Named):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(lineage_policy="quiet", **kwargs)


class Overloaded(BaseOperator):
    @overload
    def __init__(self, *, table: str, **kwargs: Any) -> None: ...
    @overload
    def __init__(self, *, tables: list[str], **kwargs: Any) -> None: ...
    def __init__(self, *, table: str = "", tables: list[str] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)


class Unrelated:
    def __init__(self, **kwargs: object) -> None: ...
    def partial(self, **kwargs: object) -> None: ...
    def override(self, **kwargs: object) -> None: ...
    def expand(self, **kwargs: object) -> None: ...


class UnrelatedChild(Unrelated):
    def __init__(self) -> None:
        super().__init__(lineage_policy=1)


def unrelated(lineage_policy: int = 0, **kwargs: object) -> None: ...


@task(lineage_policy=QUIET)
def with_policy(day: str) -> None: ...


@task.bash(lineage_policy={"include_source_code": False})
def with_dict() -> str:
    return "true"


@task
def has_the_parameter(lineage_policy: str) -> None: ...


def passes_on(policy: Policy | Controls | None, bound: P, flag: bool | str, name: str) -> P:
    EmptyOperator(task_id="optional", lineage_policy=policy)
    EmptyOperator(task_id="bound", lineage_policy=bound)
    EmptyOperator(task_id="computed", lineage_policy={name: False})
    EmptyOperator(task_id="comprehension", lineage_policy={key: True for key in FLAGS if key})
    EmptyOperator(task_id="branch", lineage_policy={"emit": flag} if isinstance(flag, bool) else None)
    if isinstance(flag, bool):
        EmptyOperator(task_id="narrowed", lineage_policy={"emit": flag})
    return bound


with DAG("keyword", schedule=None, default_args={"lineage_policy": {"emit": False}}):
    assert_type(BashOperator(task_id="policy", bash_command="true", lineage_policy=QUIET), BashOperator)
    EmptyOperator(task_id="none", lineage_policy=None)
    EmptyOperator(task_id="empty", lineage_policy={})
    EmptyOperator(task_id="literal", lineage_policy={"emit": False, "hook_lineage": None})
    EmptyOperator(task_id="list", lineage_policy={"exclude_facets": ["sql"], "exclude_datasets": []})
    EmptyOperator(task_id="set", lineage_policy={"exclude_facets": {"sql"}, "exclude_datasets": ("a", "b")})
    EmptyOperator(task_id="call", lineage_policy=dict(emit=False, exclude_facets=[]))
    EmptyOperator(task_id="copy", lineage_policy=dict(FLAGS, include_sql=False))
    EmptyOperator(task_id="pairs", lineage_policy=dict([("emit", False)]))  # noqa: C406
    EmptyOperator(task_id="merged", lineage_policy={**MIXED, "include_sql": False})
    EmptyOperator(task_id="union", lineage_policy=FLAGS | {"include_sql": False})
    EmptyOperator(task_id="either", lineage_policy=QUIET if FLAGS else FLAGS)
    EmptyOperator(task_id="constant", lineage_policy={EMIT: False})
    EmptyOperator(task_id="typed", lineage_policy=TYPED)
    EmptyOperator(task_id="own_type", lineage_policy=Switch(emit=False))
    EmptyOperator(task_id="flags", lineage_policy=FLAGS)
    EmptyOperator(task_id="lists", lineage_policy=LISTS)
    EmptyOperator(task_id="mixed", lineage_policy=MIXED)
    EmptyOperator(task_id="loaded", lineage_policy=LOADED)
    EmptyOperator(task_id="read_only", lineage_policy=READ_ONLY)
    EmptyOperator(task_id="controls", lineage_policy=QUIET.controls)
    EmptyOperator(task_id="splat", **SHARED)
    BashOperator(
        task_id="other_splat", bash_command="true", lineage_policy=QUIET, **dict[str, Any](retries=1)
    )
    # On Airflow 3 pyright refuses any keyword here, `task_id` too.
    partial(EmptyOperator, lineage_policy={"emit": False})(task_id="preset")  # pyright: ignore
    passes_on(TYPED, QUIET, True, "emit")

    Named(task_id="named", lineage_policy="quiet")
    NamedChild(task_id="named_child", lineage_policy="quiet")
    AlwaysQuiet(task_id="always_quiet")
    Overloaded(task_id="overloaded", tables=["orders"], lineage_policy={"emit": False})
    BashOperator.partial(task_id="mapped", lineage_policy={"emit": False}).expand(bash_command=["true"])

    assert_type(with_policy.override(lineage_policy=FLAGS)("monday"), XComArg)
    assert_type(with_policy.partial(lineage_policy=QUIET).expand(day=["monday"]), XComArg)
    assert_type(with_dict(), XComArg)
    has_the_parameter(lineage_policy="anything")

unrelated(lineage_policy=1)
UnrelatedChild()
Unrelated(lineage_policy=1).partial(lineage_policy=1)
Unrelated().override(lineage_policy={"emitt": 1})
Unrelated().expand(lineage_policy=1)
