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
        ({"include_only": True}, "to send nothing else"),
        ({"exclude_fields": ["owner"]}, "of the kind 'people'"),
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


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("run.facets.airflow.task.executer_config", "Did you mean 'executor_config'"),
        ("run.facets.sql", "Did you mean 'job.facets.sql'"),
        ("job.facets.errorMessage", "Did you mean 'run.facets.errorMessage'"),
        ("run.facets.airflow.conf", "Did you mean 'run.facets.airflow.dagRun.conf'"),
        ("outputs.facets.schema.fields.salary", "cannot pick one column"),
    ],
)
def test_a_path_that_probably_leads_nowhere_warns(path, hint):
    with pytest.warns(PolicyWarning, match=hint):
        Policy(exclude_fields=[path])


@pytest.mark.filterwarnings("error")
def test_a_path_to_what_the_table_lacks_is_taken_as_it_is():
    paths = ["outputs.facets.storage.key", "run.facets.acme.sql", "run.facets.airflow.task.sql"]
    assert Policy(exclude_fields=paths).controls == {"exclude_fields": tuple(paths)}


@pytest.mark.parametrize("name", ["*", "source.*", "airflow.task", "run.facets.airflow", "people"])
def test_a_pattern_or_a_path_in_exclude_facets_warns_and_points_to_exclude_fields(name):
    with pytest.warns(PolicyWarning, match="withholds nothing.*exclude_fields"):
        Policy(exclude_facets=[name])
