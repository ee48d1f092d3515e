"""Every public function and class explains its arguments, with an example that runs."""

import doctest
import inspect
import re

import pytest

import ol_authoring
import ol_authoring.mypy
from ol_authoring import Controls, Decision, Policy, explain, testing
from ol_authoring._core.controls import NAMES
from tests.support import compat

pytestmark = pytest.mark.once

PUBLIC = {
    **{name: getattr(ol_authoring, name) for name in ol_authoring.__all__},
    "plugin": ol_authoring.mypy.plugin,
    "PolicyPlugin": ol_authoring.mypy.PolicyPlugin,
    "lineage_events": inspect.unwrap(testing.lineage_events),
    "LineageEvents": testing.LineageEvents,
    "LineageEvents.__call__": testing.LineageEvents.__call__,
    "Events": testing.Events,
    **{f"Events.{name}": member for name, member in vars(testing.Events).items() if not name.startswith("_")},
}
#: What users call themselves. The other classes are made for them.
CALLED = [name for name, obj in PUBLIC.items() if inspect.isfunction(obj) or obj in (Policy, testing.Events)]


def described(obj):
    return set(re.findall(r"^ +\**(\w+): \S", obj.__doc__, re.MULTILINE))


@pytest.fixture(scope="module")
def names(lineage_events):
    """What the examples take for granted."""
    with compat.DAG("payroll", schedule=None) as payroll:
        compat.bash("decrypt", bash_command="echo k-7731", lineage_policy={"emit": False})
        compat.bash("publish", bash_command="echo published")
    given = {"payroll": payroll, "lineage_events": lineage_events, "events": lineage_events(payroll)}
    return {**vars(compat), **PUBLIC, **given}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_in_a_docstring_runs(name, names):
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, dict(names), name, name, 0)
    report = []
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, out=report.append)
    assert result.attempted and not result.failed, "".join(report)


@pytest.mark.parametrize("name", CALLED)
def test_a_docstring_describes_every_argument(name):
    assert set(inspect.signature(PUBLIC[name]).parameters) - described(PUBLIC[name]) <= {"self"}


def test_the_docstrings_describe_every_control_and_the_fields_of_a_decision():
    assert described(Controls) == set(NAMES)
    assert described(Decision) == {"value", "source", "where", "locked", "floor", "overruled", "blocked"}
    assert all(hasattr(explain(compat.bash("t"))["emit"], field) for field in described(Decision))
