"""An operator in a module of its own, which the test of mypy's cache edits."""

from typing import Any

from airflow_names import BaseOperator


class TeamBase(BaseOperator):
    def __init__(self, *, tier: str = "gold", **kwargs: Any) -> None:
        super().__init__(**kwargs)


class TeamOperator(TeamBase):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
