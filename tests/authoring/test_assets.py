"""A policy on an `@asset` covers the DAG that it makes, and that DAG's task."""

import pytest

from ol_authoring import PolicyError, explain
from ol_authoring import extend_global_openlineage_emission_policy as extend
from ol_authoring._boot import dag_policy
from ol_authoring._compat.objects import dag_of
from tests.support.compat import AIRFLOW, Asset

pytestmark = [pytest.mark.every_version, pytest.mark.skipif(AIRFLOW < (3, 0), reason="it has no @asset")]


@pytest.fixture(scope="module")
def assets():
    from tests.dags import assets

    return assets


def test_each_form_covers_the_dag_and_its_task(assets, silent):
    defined = {name: value for name, value in vars(assets).items() if name.startswith(("on_", "off_"))}
    assert len(defined) == 8
    for name, definition in defined.items():
        emits = name.startswith("on_")
        dag_policy(dag_of(definition))
        assert (explain(definition, rules=[]).subject, explain(definition, rules=[])["emit"].value) == (
            name,
            emits,
        )
        assert silent(dag_of(definition)) == (set() if emits else {"DAG", name})


def test_an_asset_that_makes_no_dag_is_refused():
    with pytest.raises(PolicyError, match="an @asset"):
        extend(Asset("plain"), emit=False)


def test_the_fixture_runs_an_asset(assets, lineage_events):
    twin = lineage_events(assets.on_plain)
    assert twin.for_task("on_plain").types == ["START", "COMPLETE"]
    assert twin.for_dag().types == ["COMPLETE"]
    assert lineage_events(assets.off_above) == []
