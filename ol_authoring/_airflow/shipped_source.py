"""Virtualenv, Docker and Kubernetes tasks run their function's source where our names do not exist."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from typing import Any

from ol_authoring._authoring import functions


def without_ours(original: Callable[[Any], str]) -> Callable[[Any], str]:
    def get_python_source(self: Any) -> str:
        source = original(self)
        count = len(functions.layers_of(self.python_callable, "task"))
        return _strip(source, count) if count else source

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
