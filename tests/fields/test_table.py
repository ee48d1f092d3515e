"""The table of fields lists all that the installed client and provider can send, and what they require."""

import copy
import importlib
import json
import pkgutil
import typing
from pathlib import Path
from typing import NamedTuple

import attrs
import pytest
from airflow.providers.openlineage import facets as provider_schemas
from airflow.providers.openlineage.plugins import facets as provider_facets
from airflow.providers.openlineage.utils import utils as provider_utils
from openlineage.client import generated
from openlineage.client.generated import base

from ol_authoring._fields.event import EVENT

pytestmark = pytest.mark.every_version

#: Where a facet goes, by how the name of its class ends. The longer endings come first.
HOLDERS = {
    "InputDatasetFacet": ["inputs.inputFacets"],
    "OutputDatasetFacet": ["outputs.outputFacets"],
    "DatasetFacet": ["inputs.facets", "outputs.facets"],
    "JobFacet": ["job.facets"],
    "RunFacet": ["run.facets"],
}
#: A facet's key is the rest of that name with a small first letter, but for these.
KEYS = {
    "AirflowDagRunFacet": "airflowDagRun",
    "AirflowDebugRunFacet": "debug",
    "AirflowMappedTaskRunFacet": "airflow_mappedTask",
    "DatasetVersionDatasetFacet": "version",
    "DatasourceDatasetFacet": "dataSource",
    "DbtExposuresDatasetFacet": "dbt_exposures",
    "DbtModelDatasetFacet": "dbt_model",
    "DbtNodeJobFacet": "dbt_node",
    "DbtRunRunFacet": "dbt_run",
    "DbtVersionRunFacet": "dbt_version",
    "InputSubsetInputDatasetFacet": "subset",
    "OutputSubsetOutputDatasetFacet": "subset",
    "ProcessingEngineRunFacet": "processing_engine",
    "SQLJobFacet": "sql",
    "UnknownOperatorAttributeRunFacet": "unknownSourceAttribute",
}
#: The legacy client gives this part of a facet the facets' base class.
NO_FACETS = {"BaseFacet", "ExtractionError", *HOLDERS}

TASK = "run.facets.airflow.task"
TASKS = [TASK, "run.facets.unknownSourceAttribute.unknownItems.properties"]
INFO_PLACES = {
    "AssetInfo": [f"{TASK}.inlets", f"{TASK}.outlets"],
    "DagInfo": ["run.facets.airflow.dag", "run.facets.airflowDagRun.dag"],
    "DagRunInfo": ["run.facets.airflow.dagRun", "run.facets.airflowDagRun.dagRun"],
    "TaskGroupInfo": [f"{TASK}.task_group"],
    "TaskInfo": TASKS,
    "TaskInfoComplete": TASKS,
    "TaskInstanceInfo": ["run.facets.airflow.taskInstance"],
}


class Found(NamedTuple):
    """A field that can be sent. In its path, `*` stands for the keys of a mapping."""

    path: str
    is_required: bool = False


def facet_classes(module, base_class=base.BaseFacet):
    classes = [value for value in vars(module).values() if isinstance(value, type)]
    own = [cls for cls in classes if cls.__module__ == module.__name__]
    return [cls for cls in own if issubclass(cls, base_class) and cls.__name__ not in NO_FACETS]


def places_of(class_name):
    for ending, holders in HOLDERS.items():
        if class_name.endswith(ending):
            stem = class_name.removesuffix(ending)
            key = KEYS.get(class_name, stem[0].lower() + stem[1:])
            return [f"{holder}.{key}" for holder in holders]
    return [f"{class_name} (a class with no known place)"]


def in_facets(classes):
    for cls in classes:
        for place in places_of(cls.__name__):
            yield Found(place)
            yield from in_type(cls, place)


def in_type(annotation, path, around=()):
    """`around` has the classes on the way here. One that holds itself is entered twice, and no more."""
    if typing.get_origin(annotation) is dict:
        values = typing.get_args(annotation)[1]
        # Facets are walked one by one, and the provider's plain dicts by their Info classes.
        if not path.lower().endswith("facets") and values not in (object, typing.Any):
            yield Found(f"{path}.*")
            yield from in_type(values, f"{path}.*", around)
    elif typing.get_origin(annotation):
        for argument in typing.get_args(annotation):
            yield from in_type(argument, path, around)
    elif isinstance(annotation, type) and attrs.has(annotation) and around.count(annotation) < 2:
        hints = typing.get_type_hints(annotation)
        for field in attrs.fields(annotation):
            hint = hints[field.name]
            is_required = field.default is attrs.NOTHING and type(None) not in typing.get_args(hint)
            yield Found(f"{path}.{field.name}", is_required)
            yield from in_type(hint, f"{path}.{field.name}", (*around, annotation))


def in_schema(node, path, definitions):
    reference = node.get("$ref", "")
    if reference.startswith("#/$defs/"):
        node = definitions[reference.removeprefix("#/$defs/")]
    for part in node.get("allOf", []):
        yield from in_schema(part, path, definitions)
    for name, part in node.get("properties", {}).items():
        yield Found(f"{path}.{name}", name in node.get("required", []))
        yield from in_schema(part, f"{path}.{name}", definitions)


def of_the_event():
    for path, is_required in in_type(base.RunEvent, "event"):
        yield Found(path.removeprefix("event."), is_required)


def of_the_client():
    for module in pkgutil.iter_modules(generated.__path__, f"{generated.__name__}."):
        yield from in_facets(facet_classes(importlib.import_module(module.name)))


def of_the_legacy_client():
    """Extractors may still return these. What they require does not count, as the format has moved on."""
    legacy = pytest.importorskip("openlineage.client.facet")
    for found in in_facets(facet_classes(legacy, legacy.BaseFacet)):
        yield Found(found.path)


def of_dbt():
    return in_facets(facet_classes(pytest.importorskip("openlineage.common.provider.dbt.facets")))


def of_the_provider():
    return in_facets(facet_classes(provider_facets))


def of_the_providers_schemas():
    for file in sorted(Path(provider_schemas.__file__).parent.glob("*.json")):
        definitions = json.loads(file.read_text())["$defs"]
        for place in places_of(file.stem):
            yield Found(place)
            yield from in_schema(definitions[file.stem], place, definitions)


def of_the_providers_info_classes():
    for cls in facet_classes(provider_utils, provider_utils.InfoJsonEncodable):
        if cls is provider_utils.InfoJsonEncodable:
            continue
        for place in INFO_PLACES.get(cls.__name__, [f"{cls.__name__} (a class with no known place)"]):
            yield Found(place)
            for name in (*cls.includes, *cls.casts, *cls.renames.values()):
                yield Found(f"{place}.{name}")


#: Each walk, with a field that it must come to and one that it must find required.
WALKS = {
    of_the_event: ("outputs.outputFacets", "run.runId"),
    of_the_client: (
        "outputs.facets.columnLineage.fields.*.inputFields.transformations.masking",
        "job.facets.sql.query",
    ),
    of_the_legacy_client: ("run.facets.extractionError.errors.task", None),
    of_dbt: ("outputs.facets.dbt_model.config.incremental.strategy", "run.facets.dbt_run.invocation_id"),
    of_the_provider: ("run.facets.unknownSourceAttribute.unknownItems.type", "run.facets.airflow.taskUuid"),
    of_the_providers_schemas: (f"{TASK}.task_group.tooltip", "run.facets.airflow.taskInstance.pool"),
    of_the_providers_info_classes: (f"{TASK}.executor_config", None),
}


def entry_at(table, path):
    """None unless the table lists the field, or gives a kind to all that is inside something around it."""
    entry = table
    for step in path.split("."):
        if entry is None or entry.is_free:
            break
        entry = entry.rest if step == "*" else entry.parts.get(step)
    return entry


def lacking(table, found):
    """The paths that the table lacks, without those inside another such."""
    paths = {path for path, _ in found if entry_at(table, path) is None}
    return sorted(path for path in paths if path.rpartition(".")[0] not in paths)


def not_marked_required(table, found):
    """A path can withhold any field, so this holds for `lineage` too."""
    entries = {path: entry_at(table, path) for path, is_required in found if is_required}
    return sorted(path for path, entry in entries.items() if entry and not entry.is_required)


def table_with_parts_of(path):
    """A copy of the table, with the parts of the object that holds this field, and the field's key."""
    table = copy.deepcopy(EVENT)
    holder, _, key = path.rpartition(".")
    return table, entry_at(table, holder).parts, key


@pytest.mark.parametrize("walk", WALKS)
def test_the_table_lists_every_field(walk):
    paths = lacking(EVENT, walk())
    assert not paths, "ol_authoring/_fields gives no kind to:\n" + "\n".join(paths)


@pytest.mark.parametrize("walk", [walk for walk, (_, required) in WALKS.items() if required])
def test_the_table_marks_every_required_field(walk):
    paths = not_marked_required(EVENT, walk())
    assert not paths, "ol_authoring/_fields does not mark as required:\n" + "\n".join(paths)


@pytest.mark.parametrize(("walk", "path"), [(walk, path) for walk, (path, _) in WALKS.items()])
def test_a_field_that_is_taken_out_of_the_table_is_named(walk, path):
    table, parts, key = table_with_parts_of(path)
    del parts[key]
    assert path in lacking(table, walk())


@pytest.mark.parametrize(("walk", "path"), [(walk, path) for walk, (_, path) in WALKS.items() if path])
def test_a_required_field_that_loses_its_mark_is_named(walk, path):
    table, parts, key = table_with_parts_of(path)
    parts[key].is_required = False
    assert path in not_marked_required(table, walk())


def test_a_new_facet_is_named_by_its_key_or_else_by_its_class():
    @attrs.define
    class WeatherRunFacet(base.RunFacet):
        wind: str

    @attrs.define
    class Forecast(base.RunFacet):
        rain: str

    assert lacking(EVENT, in_facets([WeatherRunFacet, Forecast])) == [
        "Forecast (a class with no known place)",
        "run.facets.weather",
    ]
