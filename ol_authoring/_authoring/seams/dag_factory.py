"""dag-factory, which passes on only those of a DAG's keys in YAML that it knows."""

from __future__ import annotations

from typing import Any

from ol_authoring._authoring import defaults, ignored
from ol_authoring._authoring.marks import KEYWORD
from ol_authoring._compat.patching import Function, Seam
from ol_authoring._compat.versions import Release
from ol_authoring._core.places import author_place


def seams(release: Release) -> list[Seam]:
    return [Seam("dagfactory.dagbuilder", "DagBuilder.get_dag_params", _move_keyword, optional=True)]


def _move_keyword(original: Function) -> Function:
    """A DAG takes its policy in `default_args`."""

    def get_dag_params(*args: object, **kwargs: object) -> dict[str, Any]:
        params: dict[str, Any] = original(*args, **kwargs)
        place = author_place()
        ignored.warn_about_keys(params, f"the YAML of {params.get('dag_id')!r}", place)
        if params.get(KEYWORD) is None:
            return params
        default_args = params.get("default_args") or {}
        policy = defaults.combined(defaults.policy_in(default_args), params[KEYWORD], place)
        return {**params, "default_args": {**default_args, KEYWORD: policy}}

    return get_dag_params
