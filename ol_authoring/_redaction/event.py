"""Where in an event each control's data can be."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from ol_authoring._redaction import texts, tree
from ol_authoring._redaction.datasets import AssetNames, Excluded
from ol_authoring._redaction.facets import FACET_FIELDS, without_facets
from ol_authoring._redaction.plan import CONF_KEY, SOURCE_KEY, RedactionPlan, sql_key
from ol_authoring._redaction.texts import REDACTED, Masker
from ol_authoring._redaction.tree import Rewriter

#: Facets that tie runs together or describe the deployment. No task's data gets into them.
_STRUCTURE = frozenset(
    {"parent", "nominalTime", "processing_engine", "jobType", "ownership", "tags", "debug", "externalQuery"}
    | {"airflow_mappedTask", "schema", "dataSource"}
)
#: Fields that say what something is. They stay even if a conf value happens to be the same word.
_IDENTITY = frozenset(
    {"_producer", "_schemaURL", "language", "programmingLanguage", "contentType", "dialect"}
    | {"task_id", "operator_class", "operator_class_path", "operator_provider_version"}
    | {"owner", "queue", "pool", "trigger_rule", "start_date", "end_date"}
)
#: Fields of task info that hold the ids of other tasks and groups.
_GRAPH = frozenset({"upstream_task_ids", "downstream_task_ids", "task_group"})
#: Beside the task, the fields of the `airflow` facet that users or templates fill. Airflow fills the rest.
_FREE_FIELDS = {
    "dag": ("description", "timetable", "timetable_summary", "schedule_interval"),
    "dagRun": ("conf", "note", "deadlines"),
    "taskInstance": ("rendered_map_index", "note"),
}


def redact(event: Any, plan: RedactionPlan, asset_names: AssetNames) -> Any:
    """A copy of the event without what the plan withholds."""
    return _Redaction(event, plan, asset_names).result()


def upstream_jobs(event: Any) -> list[str]:
    dependencies = _facets(event.run).get("jobDependencies")
    return [_job_name(entry) for entry in tree.get(dependencies, "upstream") or ()]


def _facets(holder: object) -> Mapping[str, Any]:
    return tree.get(holder, "facets") or {}


def _job_name(dependency: object) -> str:
    return str(tree.get(tree.get(dependency, "job"), "name"))


class _Redaction:
    def __init__(self, event: Any, plan: RedactionPlan, asset_names: AssetNames) -> None:
        self._event, self._plan = event, plan
        self._excluded = Excluded(plan.datasets, asset_names)
        switched = {"sql": plan.no_sql, "sourceCode": plan.no_source, "errorMessage": plan.no_errors}
        dropped = plan.facets | {name for name, off in switched.items() if off}
        keys = [
            (sql_key(plan.sql_fields), plan.no_sql),
            (SOURCE_KEY, plan.no_source),
            (CONF_KEY, plan.no_conf),
        ]
        key = "|".join(pattern for pattern, off in keys if off) or "(?!)"
        # The provider turns some lists into text, with the keys of the dicts in them.
        self._key_in_text = re.compile(f"'(?:{key})'[:,]").search
        self._free = Rewriter(self._attribute_text, re.compile(key).fullmatch, self._excluded.covers)
        self._note_assets()
        self._kept = without_facets(event, dropped)
        self._sides = {side: self._included(tree.get(self._kept, side)) for side in ("inputs", "outputs")}
        query = tree.get(_facets(event.job).get("sql"), "query")
        self._statements = [*plan.statements, *([query] if isinstance(query, str) else [])]
        self._mask = Masker([*plan.conf_values, *plan.commands, *plan.statements, *self._excluded.seen])

    def result(self) -> Any:
        event = self._kept
        changes = {
            "run": self._with_facets(event.run, "facets", self._run_facet),
            "job": self._with_facets(event.job, "facets", self._job_facet),
        }
        for side, datasets in self._sides.items():
            if datasets is not None:
                changes[side] = [self._dataset(dataset) for dataset in datasets]
        return tree.changed(event, changes)

    def _included(self, datasets: list[Any] | None) -> list[Any] | None:
        return None if datasets is None else [d for d in datasets if not self._excluded.covers(d)]

    def _note_assets(self) -> None:
        """An asset that is excluded by its URI is also an input or an output, under another name."""
        task = tree.get(_facets(self._event.run).get("airflow"), "task")
        for side in ("inlets", "outlets") if self._plan.datasets else ():
            self._excluded.in_list(str(tree.get(task, side)))

    def _with_facets(self, holder: Any, field: str, redact_one: Callable[[str, Any], Any]) -> Any:
        facets = tree.get(holder, field)
        if not facets:
            return holder
        kept = {
            name: facet if name in _STRUCTURE else redact_one(name, facet) for name, facet in facets.items()
        }
        return tree.changed(holder, {field: kept})

    def _run_facet(self, name: str, facet: Any) -> Any:
        if name in ("airflow", "airflowDagRun"):
            parts = {part: self._only(tree.get(facet, part), names) for part, names in _FREE_FIELDS.items()}
            parts["task"] = self._task_info(tree.get(facet, "task"))
            return tree.changed(facet, {part: info for part, info in parts.items() if info is not None})
        if name == "unknownSourceAttribute":
            return self._each(facet, "unknownItems", self._unknown_item)
        if name == "airflowState":
            return self._without_hidden(facet, "tasksState", "tasksDuration")
        if name == "errorMessage":
            return Rewriter(self._error_text)(facet, _IDENTITY)
        if name == "extractionError":
            return self._each(facet, "errors", self._extraction_error)
        if name == "jobDependencies":
            return self._each(facet, "upstream", self._dependency)
        return self._free(facet, _IDENTITY)

    def _job_facet(self, name: str, facet: Any) -> Any:
        if name == "airflow":
            return self._task_graph(facet)
        if name == "sql":  # dataset names in it are for `include_sql` to withhold
            return Rewriter(Masker(self._plan.conf_values))(facet, _IDENTITY)
        if name in ("sourceCode", "documentation"):
            return Rewriter(self._source_text)(facet, _IDENTITY)
        return self._free(facet, _IDENTITY)

    def _dataset(self, dataset: Any) -> Any:
        for field in FACET_FIELDS:
            dataset = self._with_facets(dataset, field, self._dataset_facet)
        return dataset

    def _dataset_facet(self, name: str, facet: Any) -> Any:
        if name not in ("columnLineage", "symlinks"):
            return self._free(facet, _IDENTITY)
        # Their keys and texts are the names of columns and tables, which only `exclude_datasets` touches.
        return Rewriter(drops_node=self._excluded.covers)(facet) if self._plan.datasets else facet

    def _only(self, info: Any, names: tuple[str, ...]) -> Any:
        return self._free(info, frozenset(tree.fields(info) or ()).difference(names))

    def _task_info(self, info: Any) -> Any:
        info = self._free(info, _IDENTITY | _GRAPH)
        if not self._plan.hidden:
            return info
        return Rewriter(self._without_ids)(info, frozenset(tree.fields(info) or ()) - _GRAPH)

    def _unknown_item(self, item: Any) -> Any:
        return tree.changed(item, {"properties": self._task_info(tree.get(item, "properties"))})

    def _extraction_error(self, error: Any) -> Any:
        # The parser's message quotes the statement, and `task` is the statement.
        changes: dict[str, str | None] = {}
        if self._plan.no_sql or self._plan.no_errors:
            changes = {"errorMessage": REDACTED, "stackTrace": None}
        if self._plan.no_sql:
            changes["task"] = None
        return Rewriter(self._error_text)(tree.changed(error, changes))

    def _dependency(self, dependency: Any) -> Any:
        if _job_name(dependency) in self._plan.hidden_jobs:
            return None
        details = tree.get(dependency, "airflow")
        return tree.changed(dependency, {"airflow": self._free(details)}) if details else dependency

    def _task_graph(self, facet: Any) -> Any:
        hidden = self._plan.hidden
        if not hidden:
            return facet

        def node(details: Any) -> Any:
            details = self._without_hidden(details, "downstream_task_edges", "downstream_group_edges")
            ids = tree.get(details, "downstream_task_ids")
            return tree.changed(details, {"downstream_task_ids": ids and [i for i in ids if i not in hidden]})

        def branch(children: Mapping[str, Any]) -> dict[str, Any]:
            return {key: branch(below) for key, below in children.items() if key not in hidden}

        changes = {
            part: {key: node(d) for key, d in (tree.get(facet, part) or {}).items() if key not in hidden}
            for part in ("tasks", "taskGroups")
        }
        return tree.changed(facet, {**changes, "taskTree": branch(tree.get(facet, "taskTree") or {})})

    def _without_hidden(self, holder: Any, *by_id: str) -> Any:
        hidden = self._plan.hidden
        found = {field: tree.get(holder, field) for field in by_id}
        kept = {f: {k: v for k, v in old.items() if k not in hidden} for f, old in found.items() if old}
        return tree.changed(holder, kept)

    @staticmethod
    def _each(holder: Any, field: str, redact_one: Callable[[Any], Any]) -> Any:
        items = tree.get(holder, field)
        kept = [new for item in items or () if (new := redact_one(item)) is not None]
        return tree.changed(holder, {field: kept}) if items else holder

    def _attribute_text(self, text: str) -> str:
        if ("'" in text and self._key_in_text(text)) or (self._plan.no_sql and texts.holds_sql(text)):
            return REDACTED
        return self._any_text(text)

    def _source_text(self, text: str) -> str:
        for pattern in self._plan.datasets:  # a decorator in the source may spell out what it excludes
            for literal in {pattern, repr(pattern)[1:-1]}:
                text = re.sub(f"(?<=[\"']){re.escape(literal)}(?=[\"'])", REDACTED, text)
        return self._any_text(texts.source_without_sql(text) if self._plan.no_sql else text)

    def _error_text(self, text: str) -> str:
        if self._plan.no_source or self._plan.no_sql:
            text = texts.traceback_without_source(text)
        return self._any_text(texts.error_without_sql(text, self._statements) if self._plan.no_sql else text)

    def _any_text(self, text: str) -> str:
        if self._plan.datasets:
            text = self._excluded.out_of_text(text)
        return self._mask(self._without_ids(text) if self._plan.hidden else text)

    def _without_ids(self, text: str) -> str:
        return texts.without_ids(text, self._plan.hidden, self._plan.dag_id)
