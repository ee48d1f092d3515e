"""Virtualenv, Docker and Kubernetes tasks run their function's source where our names do not exist."""

from __future__ import annotations

import ast
import re
from typing import Protocol

from ol_authoring._authoring import carried
from ol_authoring._compat.patching import Function, Seam
from ol_authoring._compat.versions import Release

_VIRTUALENV = "_BasePythonVirtualenvOperator.get_python_source"


class _PythonOperator(Protocol):
    python_callable: Function


def seams(release: Release) -> list[Seam]:
    found = [
        Seam(release.modules.task_decorator, "DecoratedOperator.get_python_source", _strip_our_decorators),
        Seam(
            "airflow.providers.standard.operators.python", _VIRTUALENV, _strip_our_decorators, optional=True
        ),
    ]
    if release.own_python_operators:
        found.append(Seam(release.own_python_operators, _VIRTUALENV, _strip_our_decorators))
    return found


def _strip_our_decorators(original: Function) -> Function:
    def get_python_source(self: _PythonOperator) -> str:
        source: str = original(self)
        if layers := carried.layers_of(self.python_callable, "task"):
            return _strip(source, len(layers))
        return source

    return get_python_source


def _strip(source: str, count: int) -> str:
    """Remove the `count` decorators that are ours, under whatever names they were written."""
    function = ast.parse(source).body[0]
    if not isinstance(function, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return source
    # Airflow has removed its own by now. If more are left than ours, only the name tells which is which.
    left = function.decorator_list
    lines = re.findall(r"[^\n]*\n?", source)
    for decorator in left:
        if len(left) <= count or "lineage_policy" in ast.unparse(decorator):
            for index in range(decorator.lineno - 1, decorator.end_lineno or decorator.lineno):
                lines[index] = ""
    return "".join(lines)
