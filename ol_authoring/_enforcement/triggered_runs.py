"""Keeps `TriggerDagRunOperator` from naming a hidden task as the parent of the run that it starts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ol_authoring._compat.patching import Function, Seam
from ol_authoring._compat.versions import Release

if TYPE_CHECKING:
    from airflow.models.taskinstance import TaskInstance


def seams(release: Release) -> list[Seam]:
    module = "airflow.providers.standard.utils.openlineage"
    function = "safe_inject_openlineage_properties_into_dagrun_conf"
    return [Seam(module, function, _omit_hidden_parent, optional=True)]


def _omit_hidden_parent(original: Function) -> Function:
    from ol_authoring._enforcement import asking

    def inject(dr_conf: object, ti: TaskInstance, *args: object, **kwargs: object) -> object:
        if asking.may_be_named(ti):
            return original(dr_conf, ti, *args, **kwargs)
        return dr_conf

    return inject
