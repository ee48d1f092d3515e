"""The provider's listener has no method that could start an event without a permit."""

import ast
import inspect

import pytest
from airflow.providers.openlineage.plugins import listener

from ol_authoring._seams import all_seams

pytestmark = pytest.mark.every_version

#: Methods that run what they are handed, under the permit that a seam has put in force.
CARRIERS = {"_execute", "submit_callable"}
#: What a method needs in order to send an event. The other names are the module's functions that send one.
WAYS_OUT = {"adapter", "executor", "OpenLineageAdapter", "emit", "_get_process_adapter", *CARRIERS}
#: The methods that have no seam. Each was read, and sends nothing or only calls one that has a seam.
REVIEWED = {
    *(f"on_task_instance_{state}" for state in ("running", "success", "failed", "skipped")),
    *("__init__", "on_starting", "before_stopping", "executor", "log_submit_error"),
    *("_fork_execute", "_thread_execute", "_terminate_with_wait"),
}
#: Those of them that set up or shut down the adapter and the pool.
HOUSEKEEPING = {"__init__", "before_stopping"}


def without_a_permit(source):
    """The listener's methods without a seam that are new, or that have come to reach a way out."""
    (cls,) = [node for node in ast.parse(source).body if getattr(node, "name", "") == "OpenLineageListener"]
    patched = {seam.attribute.rpartition(".")[2] for seam in all_seams() if seam.module == listener.__name__}
    found = set()
    for name, method in methods_in(cls):
        used = {getattr(node, "attr", None) or getattr(node, "id", None) for node in ast.walk(method)}
        if name not in patched | HOUSEKEEPING and (name not in REVIEWED or used & WAYS_OUT):
            found.add(name)
    return found


def methods_in(node):
    """Also those under an `if`, as the provider defines some for each Airflow."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield child.name, child
        else:
            yield from methods_in(child)


def test_each_method_that_can_start_an_event_has_a_seam():
    found = without_a_permit(inspect.getsource(listener))
    assert not found, (
        f"Read these methods of the listener. Give each a seam, or list it here: {sorted(found)}"
    )


@pytest.mark.parametrize(
    ("method", "body"),
    [("on_asset_changed", "pass"), ("on_starting", "self.adapter.emit(None)")],
    ids=["a new method", "a known one that now sends"],
)
def test_a_change_of_the_listener_is_named(method, body):
    added = f"    def {method}(self): {body}\n\n    def log_submit_error("
    assert without_a_permit(inspect.getsource(listener).replace("    def log_submit_error(", added)) == {
        method
    }
