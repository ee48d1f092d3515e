"""What redaction knows of a run and its task: from the live objects, or else from the event itself."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from ol_authoring._fields import kinds
from ol_authoring._fields.kinds import Kinds
from ol_authoring._redaction import sql_literals, tree
from ol_authoring._redaction.datasets import AssetNames, by_words, names_in, names_of_uri_among
from ol_authoring._redaction.outlines import Code, copies_of
from ol_authoring._redaction.secrets import Secrets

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
