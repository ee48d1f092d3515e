"""What is known of the run behind an event. It is the same under every policy."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from ol_authoring._fields import kinds, shapes
from ol_authoring._fields.kinds import Kinds
from ol_authoring._redaction import tree
from ol_authoring._redaction.datasets.names import AssetNames, by_words, names_of_uri_among
from ol_authoring._redaction.guesses.conf import Code, Rendering
from ol_authoring._redaction.guesses.secret_keys import Secrets

#: The kind of an attribute, by how the name of its renderer ends: `postgresql` and `tsql` are SQL too.
_RENDERERS = {"sql": "sql", "hql": "sql", "bash": "source", "powershell": "source"}
_MAX_DEPTH = 10


class Operator(NamedTuple):
    """A running task, as far as redaction has to know it."""

    attributes: Mapping[str, object] = {}
    #: Its `template_fields_renderers`.
    renderers: Mapping[str, str] = {}


class Facts(NamedTuple):
    """It is plain data, to follow an event into a pool."""

    #: The kinds of the attributes that the operator itself declares as SQL or source.
    declared: Mapping[str, Kinds] = {}
    #: The task's own SQL and commands, which its errors and arguments may repeat.
    statements: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    #: The names of its checks and their columns, which its SQL quotes as if they were data.
    checked: frozenset[str] = frozenset()
    run_id: str = ""
    #: The run's conf, and what is known to hold none of it.
    conf: object = None
    code: Code = Code()
    #: The types of the databases that the task has reached, such as `postgres`.
    databases: tuple[str, ...] = ()
    asset_names: AssetNames = partial(names_of_uri_among, {})
    secrets: Secrets = Secrets()
    #: Gives a text as Airflow's own masker will leave it.
    as_airflow_masks: Callable[[str], str] = str
    #: By job name, the same for the tasks of other DAGs whose asset events started the run.
    upstream: Mapping[str, Facts] = {}


def of_operator(operator: Operator) -> Facts:
    declared = _declared(operator)
    sql, source = (_attributes_of(kind, operator, declared) for kind in ("sql", "source"))
    keys = {key for key in _keys(sql) if isinstance(key, str)}
    checked = frozenset(filter(shapes.is_name, keys))
    return Facts(declared, (*_texts(sql), *keys - checked), tuple(_texts(source)), checked)


def of_event(event: Mapping[str, object]) -> Facts:
    """What a finished event of plain JSON tells about its own run."""
    facets = tree.get(event, "run", "facets")
    runs = (tree.get(facets, name, "dagRun") for name in ("airflow", "airflowDagRun"))
    run = next(filter(tree.is_object, runs), None)
    conf = tree.get(run, "conf")
    attributes = tree.get(facets, "airflow", "task")
    facts = of_operator(Operator(attributes if isinstance(attributes, dict) else {}))
    source = tree.get(event, "job", "facets", "sourceCode")
    # A function's source is no command: it holds its own messages.
    if tree.text_at(source, "language") == "bash":
        facts = facts._replace(commands=(*facts.commands, *_texts(tree.get(source, "sourceCode"))))
    return facts._replace(
        run_id=tree.text_at(run, "run_id"),
        conf=conf if isinstance(conf, (dict, list, str)) else None,
        asset_names=partial(names_of_uri_among, by_words(event)),
    )


def is_of_dag(event: Mapping[str, object]) -> bool:
    """Whether an event is that of a DAG's run. Any other counts as a task's."""
    job_type = tree.text_at(event, "job", "facets", "jobType", "jobType")
    return job_type == "DAG" or tree.is_object(tree.get(event, "run", "facets", "airflowDagRun"))


def code_of(
    operator: Operator, templates: Mapping[str, object], unchanged: frozenset[str], texts: list[str]
) -> Code:
    """What stands in a task's code: its template fields as they were written, and its source and docs."""
    declared = _declared(operator)
    pairs = [
        pair
        for name, written in templates.items()
        for pair in _pairs(_kinds_of(name, declared), written, operator.attributes.get(name))
    ]
    texts = texts + [text for name in unchanged if isinstance(text := operator.attributes[name], str)]
    return Code(
        templates=templates,
        unchanged=unchanged,
        texts=(*texts, *(pair.written for pair in pairs)),
        renderings=tuple(pair for pair in pairs if pair.written != pair.rendered),
    )


def _declared(operator: Operator) -> dict[str, Kinds]:
    return {
        name: frozenset({kind})
        for name, renderer in operator.renderers.items()
        for ending, kind in _RENDERERS.items()
        if str(renderer).endswith(ending)
    }


def _kinds_of(attribute: str, declared: Mapping[str, Kinds]) -> Kinds:
    return kinds.named(attribute) | declared.get(attribute, frozenset())


def _attributes_of(kind: str, operator: Operator, declared: Mapping[str, Kinds]) -> list[object]:
    return [
        value
        for name, value in operator.attributes.items()
        if value is not None and isinstance(name, str) and kind in _kinds_of(name, declared)
    ]


def _keys(attributes: list[object]) -> Iterator[object]:
    """A check has its columns or expressions as keys, and the names of its tests below those."""
    for attribute in attributes:
        for key, below in attribute.items() if isinstance(attribute, dict) else ():
            yield key
            if isinstance(below, dict):
                yield from below


def _texts(value: object, depth: int = 0) -> Iterator[str]:
    """The strings in a value, and the numbers that are long enough to identify someone."""
    if isinstance(value, str):
        yield value
    elif tree.is_number(value) and len(str(value)) >= 5:
        yield str(value)
    elif isinstance(value, (dict, list, tuple)) and depth < _MAX_DEPTH:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item, depth + 1)


def _pairs(known: Kinds, written: object, rendered: object) -> Iterator[Rendering]:
    """Each text of a template field, beside what it has become. The statements of a list count as one."""
    before, after = _as_text(written), _as_text(rendered)
    if before is not None and after is not None:
        yield Rendering(known, before, after)
    if isinstance(written, dict) and isinstance(rendered, dict):
        for key, value in written.items():
            yield from _pairs(known | kinds.named(str(key)), value, rendered.get(key))
    elif isinstance(written, list) and isinstance(rendered, (list, tuple)):
        for value, result in zip(written, rendered, strict=False):
            yield from _pairs(known, value, result)


def _as_text(value: object) -> str | None:
    if isinstance(value, (list, tuple)) and all(isinstance(item, str) for item in value):
        return ";\n".join(value)
    return value if isinstance(value, str) else None
