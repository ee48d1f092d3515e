"""What `include_only` and `exclude_fields` accept."""

import pytest

from ol_authoring import Policy, PolicyError, PolicyWarning
from ol_authoring._decisions.rulebook import Rulebook, Sources

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ([], ("lineage",)),
        ({"people", "docs"}, ("docs", "lineage", "people")),
        (["people", "everything"], ("everything",)),
        (["*.facets.acme.cost"], ("*.facets.acme.cost", "lineage")),
    ],
)
def test_lineage_is_always_on_the_allow_list(written, stored):
    assert Policy(include_only=written).controls == {"include_only": stored}


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        ({"include_only": ["peple"]}, "Did you mean 'people'"),
        ({"exclude_fields": ["SQL"]}, "Did you mean 'sql'"),
        ({"include_only": "lineage"}, "list"),
        ({"exclude_fields": ["ownership"]}, "write its path: 'job.facets.ownership'"),
        ({"exclude_fields": ["airflow.task.owner"]}, "starts at the event's root"),
        ({"exclude_fields": ["run.airflow"]}, "an event has no 'airflow' there"),
        ({"exclude_fields": ["outputs[0].facets"]}, "passes through lists"),
        ({"exclude_fields": ["run.facets.airflow*"]}, r"\* for any one key"),
        ({"exclude_fields": ["run..facets"]}, "no path"),
        ({"exclude_fields": ["lineage"]}, "set emit to false"),
        ({"exclude_fields": ["everything"]}, r"set include_only to \['lineage'\]"),
        ({"exclude_fields": ["run"]}, "can do without 'run'"),
        ({"exclude_fields": ["run.runId"]}, "can do without 'run.runId'"),
        ({"exclude_fields": ["*.name"]}, "can do without 'job.name'"),
        ({"exclude_fields": ["inputs.*"]}, "use exclude_datasets"),
    ],
    ids=str,
)
def test_a_mistake_is_an_error_with_its_fix_in_code_and_in_a_rule(controls, message):
    with pytest.raises(PolicyError, match=message) as raised:
        Policy(**controls)
    book = Rulebook(Sources(entries=[{"scope": {}, "controls": controls}]))
    (finding,) = book.findings
    assert not book.rules
    assert finding.message.partition(next(iter(controls)))[2][:40] in str(raised.value)


def test_a_near_miss_of_a_field_warns():
    with pytest.warns(PolicyWarning, match="Did you mean 'executor_config'"):
        Policy(exclude_fields=["run.facets.airflow.task.executer_config"])


@pytest.mark.parametrize("name", ["*", "source.*", "airflow.task", "run.facets.airflow"])
def test_a_pattern_or_a_path_in_exclude_facets_warns_and_points_to_exclude_fields(name):
    with pytest.warns(PolicyWarning, match="withholds nothing.*exclude_fields"):
        Policy(exclude_facets=[name])
