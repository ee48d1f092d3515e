"""What is to be taken out of one task's or DAG's events."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ol_authoring._core.concurrency import cached_property
from ol_authoring._core.values.shaping import Renames
from ol_authoring._decisions import sends
from ol_authoring._decisions.decision import Decisions
from ol_authoring._fields import kinds, paths
from ol_authoring._fields.field import is_generated
from ol_authoring._fields.kinds import Kinds
from ol_authoring._fields.paths import Path
from ol_authoring._redaction.guesses.conf import Code, Conf, Rendering

#: The kind of an attribute, by how the name of its renderer ends: `postgresql` and `tsql` are SQL too.
_RENDERERS = {"sql": "sql", "hql": "sql", "bash": "source", "powershell": "source"}
_MAX_DEPTH = 10
_RUN_ID = paths.parsed("run.facets.airflow.dagRun.run_id")


class Operator(NamedTuple):
    """A running task, as far as redaction has to know it."""

    attributes: Mapping[str, object] = {}
    #: Its `template_fields_renderers`.
    renderers: Mapping[str, str] = {}


@dataclass(frozen=True)
class RedactionPlan:
    """Plain data, as it follows an event into another process."""

    #: Kinds that nothing may send.
    denied: Kinds = frozenset()
    #: Kinds that `include_only` lacks. They leave only under one of its paths.
    unlisted: Kinds = frozenset()
    included: frozenset[Path] = frozenset()
    excluded: frozenset[Path] = frozenset()
    datasets: tuple[str, ...] = ()
    facets: frozenset[str] = frozenset()
    #: The ids of the hidden tasks and groups of the DAG `dag_id`, and the job names of other DAGs' ones.
    dag_id: str = ""
    hidden: Container[str] = frozenset()
    hidden_jobs: frozenset[str] = frozenset()
    #: By job name, the kinds that the tasks of other DAGs withhold, and their masks.
    upstream: Mapping[str, RedactionPlan] = field(default_factory=dict)
    #: If given, the only tasks that a run's states may name.
    known_ids: frozenset[str] | None = None
    #: The kinds of the attributes that the operator itself declares as SQL or source.
    declared: Mapping[str, Kinds] = field(default_factory=dict)
    #: The task's own withheld SQL and commands, which its errors and arguments may repeat.
    statements: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    #: The run's conf if that is withheld, and what is known to hold none of it.
    conf: object = None
    code: Code = field(default_factory=Code)
    masks: frozenset[str] = frozenset()
    patterns: tuple[str, ...] = ()
    #: The types of the databases that the task has reached, such as `postgres`.
    databases: tuple[str, ...] = ()
    renames: Renames = field(default_factory=Renames)
    max_bytes: int | None = None

    @cached_property
    def withheld(self) -> Kinds:
        return self.denied | self.unlisted

    @property
    def masks_sql(self) -> bool:
        return "sql_literals" in self.masks

    @cached_property
    def withheld_in_text(self) -> Kinds:
        """Outside the fields that hold statements, masking SQL is withholding it."""
        if self.masks_sql:
            return self.withheld | {"sql"}
        return self.withheld

    def for_downstream(self) -> RedactionPlan:
        """What holds for the copy of a task's asset events in the runs that they start."""
        return RedactionPlan(denied=self.withheld, masks=self.masks, patterns=self.patterns)


NOTHING = RedactionPlan()


def plan_for(decisions: Decisions, operator: Operator = Operator()) -> RedactionPlan:  # noqa: B008
    """The plan as far as the decisions give it. It equals NOTHING if all may leave."""
    denied, unlisted = sends.denied(decisions.values), sends.unlisted(decisions.values)
    facets = set(decisions.names("exclude_facets"))
    masks = frozenset(decisions.names("mask"))
    withheld = denied | unlisted
    if "sql_literals" in masks:
        withheld |= {"sql"}
    declared = _declared(operator) if withheld else {}
    return RedactionPlan(
        denied=denied,
        unlisted=unlisted,
        included=frozenset(sends.included_paths(decisions.values)),
        excluded=frozenset(sends.excluded_paths(decisions.values)),
        datasets=decisions.names("exclude_datasets"),
        facets=frozenset(facets),
        declared=declared,
        statements=_texts_of("sql", operator, declared) if "sql" in withheld else (),
        commands=_texts_of("source", operator, declared) if "source" in withheld else (),
        masks=masks,
        patterns=decisions.names("mask_patterns"),
        renames=decisions.renames,
        max_bytes=decisions.max_bytes,
    )


def without_conf(plan: RedactionPlan, conf: object, run_id: str, code: Code) -> RedactionPlan:
    """The plan for a run whose conf is withheld. A run id that was made of it is withheld too."""
    plan = replace(plan, conf=conf, code=code)
    if is_generated(run_id) or Conf(conf, Code()).masked(run_id) == run_id:
        return plan
    return replace(plan, excluded=plan.excluded | paths.with_copies([_RUN_ID]))


def code_of(
    operator: Operator, templates: Mapping[str, object], unchanged: frozenset[str], texts: list[str]
) -> Code:
    """`templates` has the task's template fields as they were written, and `texts` its source and docs."""
    declared = _declared(operator)
    pairs = [
        pair
        for name, written in templates.items()
        for pair in _pairs(_kinds_of(name, declared), written, operator.attributes.get(name))
    ]
    texts = texts + [text for name in unchanged if isinstance(text := operator.attributes[name], str)]
    return Code(
        templates={name: _as_sent(written) for name, written in templates.items()},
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


def _texts_of(kind: str, operator: Operator, declared: Mapping[str, Kinds]) -> tuple[str, ...]:
    values = [
        value
        for name, value in operator.attributes.items()
        if value is not None and (kind in kinds.named(name) or kind in declared.get(name, ()))
    ]
    return tuple(_texts(values))


def _texts(value: object, depth: int = 0) -> Iterator[str]:
    """The strings in a value, and the numbers that are long enough to identify someone."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, (int, float)) and not isinstance(value, bool) and len(str(value)) >= 5:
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


def _as_sent(written: object) -> object:
    return str(written) if isinstance(written, list) else written
