"""What redaction is given: the plan, which a policy asks for, and the facts of the run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from ol_authoring._core.caching import cached_property
from ol_authoring._core.controls import DAG_EVENTS
from ol_authoring._core.receipt import Receipt
from ol_authoring._core.values import Renames
from ol_authoring._decisions import sends
from ol_authoring._decisions.backends import NONE_HIDDEN, Hidden
from ol_authoring._decisions.decision import Decisions
from ol_authoring._fields import kinds
from ol_authoring._fields.kinds import KINDS, Kinds
from ol_authoring._fields.paths import Path
from ol_authoring._redaction import sql_literals, tree
from ol_authoring._redaction.datasets import AssetNames, by_words, names_in, names_of_uri_among
from ol_authoring._redaction.outlines import Code, copies_of
from ol_authoring._redaction.secrets import Secrets


@dataclass(frozen=True)
class Plan:
    """It holds nothing of a run, which is in `Facts`. It is plain data, to follow an event into a pool."""

    #: Kinds that nothing may send.
    denied: Kinds = frozenset()
    #: Kinds that `include_only` lacks. They leave only under one of its paths.
    unlisted: Kinds = frozenset()
    included: frozenset[Path] = frozenset()
    excluded: frozenset[Path] = frozenset()
    datasets: tuple[str, ...] = ()
    facets: frozenset[str] = frozenset()
    masks: frozenset[str] = frozenset()
    patterns: tuple[str, ...] = ()
    renames: Renames = field(default_factory=Renames)
    max_bytes: int | None = None
    hidden: Hidden = NONE_HIDDEN
    #: By job name, the plans of the tasks whose asset events started the run. None hides the job.
    upstream: Mapping[str, Plan | None] = field(default_factory=dict)

    @cached_property
    def withheld(self) -> Kinds:
        return self.denied | self.unlisted

    @property
    def masks_sql(self) -> bool:
        return "sql_literals" in self.masks

    def for_upstream(self, theirs: Plan) -> Plan:
        """What holds where a run's events repeat the asset events of a task under the plan `theirs`."""
        return replace(
            self,
            denied=self.denied | theirs.withheld,
            datasets=tuple(dict.fromkeys(self.datasets + theirs.datasets)),
            renames=Renames(theirs.renames | self.renames),
            masks=self.masks | theirs.masks,
            patterns=tuple(dict.fromkeys(self.patterns + theirs.patterns)),
            upstream={},
        )


NOTHING = Plan()
SILENT = Plan(denied=frozenset(KINDS) - {"lineage"})


def plan_for(decisions: Decisions, hidden: Hidden = NONE_HIDDEN) -> Plan:
    """The plan for some decisions, in a DAG that hides `hidden`. It equals NOTHING if all may leave."""
    facets = set(decisions.names("exclude_facets"))
    # A DAG's event names the instances of tasks that the DAG has lost, which may have been hidden.
    hides_lost_tasks = decisions.events == DAG_EVENTS and decisions.flag("hide_silenced_tasks")
    if not hidden.ids and not hides_lost_tasks:
        hidden = NONE_HIDDEN
    return Plan(
        denied=sends.denied(decisions.values),
        unlisted=sends.unlisted(decisions.values),
        included=frozenset(sends.included_paths(decisions.values)),
        excluded=frozenset(sends.excluded_paths(decisions.values)),
        datasets=decisions.names("exclude_datasets"),
        facets=frozenset(facets),
        masks=frozenset(decisions.names("mask")),
        patterns=decisions.names("mask_patterns"),
        renames=decisions.renames,
        max_bytes=decisions.max_bytes,
        hidden=hidden,
    )


def withheld_onwards(decisions: Decisions) -> Kinds:
    """The kinds that stay withheld in what a task hands on. A silent task withholds all that it can."""
    return plan_for(decisions).withheld if decisions.flag("emit") else SILENT.denied


def receipt_for(decisions: Decisions, fingerprint: str) -> Receipt:
    withheld = sorted(kind for kind, fate in sends.sends_of(decisions.values).items() if fate == "withheld")
    return Receipt(fingerprint, tuple(withheld), sends.masks_on("sql", decisions.values))  # all apply to SQL


#: The kind of an attribute, by how the name of its renderer ends: `postgresql` and `tsql` are SQL too.
_RENDERERS = {"sql": "sql", "hql": "sql", "bash": "source", "powershell": "source"}
#: The part of a triggered run's conf where Airflow names its parent, and the key there of what it inherits.
SECTION, MARK = "openlineage", "olAuthoring_mark"


class Facts(NamedTuple):
    """It is plain data, to follow an event into a pool."""

    #: The kinds of the attributes that the operator itself declares as SQL or source.
    declared: Mapping[str, Kinds] = {}
    has_sql: bool = False
    #: The task's own commands, which its errors and arguments may repeat.
    commands: tuple[str, ...] = ()
    run_id: str = ""
    #: Whether the run has a conf, and what is known to hold none of it.
    has_conf: bool = False
    code: Code = Code()
    #: Whether the provider asks no extractor, so that the task's datasets and statements are not known.
    lacks_extraction: bool = False
    #: The types of the databases that the task has reached, such as `postgres`.
    databases: tuple[str, ...] = ()
    #: The URIs of the assets that its hooks have reported. The event has only their datasets.
    asset_uris: tuple[str, ...] = ()
    asset_names: AssetNames = partial(names_of_uri_among, {})
    secrets: Secrets = Secrets()
    #: Behind a transformer, the texts that the event had when it was given to that. They stay as they are.
    already_sent: frozenset[str] = frozenset()


def facts_of_operator(attributes: Mapping[str, object], renderers: Mapping[str, str]) -> Facts:
    """From a task's attributes and its `template_fields_renderers`."""
    declared = {
        name: frozenset({kind})
        for name, renderer in renderers.items()
        for ending, kind in _RENDERERS.items()
        if str(renderer).endswith(ending)
    }
    has_sql = False
    commands: list[str] = []
    for name, value in attributes.items():
        if type(value) in (str, list, tuple, dict) and value:
            own = kinds.named(str(name)) | declared.get(name, frozenset())
            has_sql |= "sql" in own
            commands += tree.texts_in(value) if "source" in own else ()
    return Facts(declared, has_sql, tuple(commands))


def facts_of_event(event: Mapping[str, object]) -> Facts:
    """What a finished event of plain JSON tells about its own run."""
    facets = tree.get(event, "run", "facets")
    info = tree.get(facets, "airflow" if tree.is_object(tree.get(facets, "airflow")) else "airflowDagRun")
    attributes = tree.get(info, "task")
    facts = facts_of_operator(attributes if isinstance(attributes, dict) else {}, {})
    owners = (tree.text_at(info, holder, "owner") for holder in ("dag", "task"))
    written = [tree.text_at(info, "dag", "description"), *",".join(owners).split(",")]
    source = tree.get(event, "job", "facets", "sourceCode")
    if tree.text_at(source, "language") == "python":  # a function is no template, and holds its own messages
        written.append(tree.text_at(source, "sourceCode"))
    elif tree.text_at(source, "language") == "bash":
        facts = facts._replace(commands=(*facts.commands, tree.text_at(source, "sourceCode")))
    # The event of a task's query does not say whether its run has a conf.
    job_type = [tree.text_at(event, "job", "facets", "jobType", key) for key in ("integration", "jobType")]
    return facts._replace(
        run_id=tree.text_at(info, "dagRun", "run_id"),
        has_conf=is_conf(tree.get(info, "dagRun", "conf")) or job_type == ["AIRFLOW", "QUERY"],
        code=Code(copies=copies_of(written)),
        asset_names=partial(names_of_uri_among, by_words(event)),
    )


def is_conf(conf: object) -> bool:
    """Airflow's own section does not count, but a mark there shows that at least a run id was handed over."""
    if isinstance(conf, Mapping):
        return bool(conf.keys() - {SECTION}) or has_mark(conf)
    return conf is not None


def has_mark(conf: object) -> bool:
    """A section that is no dict has no room for one, so it counts as a damaged mark."""
    section = conf.get(SECTION) if isinstance(conf, Mapping) else None
    return bool(section) and (not isinstance(section, Mapping) or MARK in section)


def databases_in(event: object) -> list[str]:
    """The databases that an event's namespaces name. Others are those of files and topics."""
    source = tree.text_at(event, "run", "facets", "externalQuery", "source")
    schemes = (each.partition(":")[0] for each in (source, *(name.namespace for name in names_in(event))))
    return list(filter(sql_literals.is_database, schemes))


def is_dag_event(event: Mapping[str, object]) -> bool:
    """Whether an event is that of a DAG's run. Any other counts as a task's."""
    job_type = tree.text_at(event, "job", "facets", "jobType", "jobType")
    return job_type == "DAG" or tree.is_object(tree.get(event, "run", "facets", "airflowDagRun"))


def code_of(
    attributes: Mapping[str, object],
    templates: Mapping[str, object],
    unchanged: frozenset[str],
    texts: list[str],
) -> Code:
    """What stands in a task's code: its template fields as they were written, and its source and docs."""
    texts = texts + [text for name in unchanged if isinstance(text := attributes[name], str)]
    return Code(templates, unchanged, copies_of(texts, _renderings(templates, attributes)))


def _renderings(written: object, rendered: object) -> Iterator[tuple[str, str]]:
    """Each text of a template field, beside what it has become. The statements of a list count as one."""
    before, after = _as_text(written), _as_text(rendered)
    if before is not None and after is not None:
        yield before, after
    if isinstance(written, dict) and isinstance(rendered, dict):
        for key, value in written.items():
            yield from _renderings(value, rendered.get(key))
    elif isinstance(written, list) and isinstance(rendered, (list, tuple)):
        for value, result in zip(written, rendered, strict=False):
            yield from _renderings(value, result)


def _as_text(value: object) -> str | None:
    if isinstance(value, (list, tuple)) and all(isinstance(item, str) for item in value):
        return ";\n".join(value)
    return value if isinstance(value, str) else None
