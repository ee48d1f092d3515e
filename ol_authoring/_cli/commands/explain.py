"""`explain`: what each DAG and task sends, and why."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from ol_authoring._answers import why, words
from ol_authoring._answers.model import Answer, as_lines, row_for
from ol_authoring._cli.console import Console, Stream
from ol_authoring._cli.survey import PATH_HASH, Subject, Survey, by_dag
from ol_authoring._compat import config
from ol_authoring._core.errors import PolicyError, brief, closest
from ol_authoring._core.text import listed
from ol_authoring._decisions.decision import Decision, Decisions

_VERSION = 1
_FEW = 8
#: Each line of text, after its indent.
Lines = tuple[tuple[int, str], ...]


def run(options: Namespace, console: Console) -> int:
    if options.kind is not None and why.checked_kind(options.kind) and options.format == "json":
        raise PolicyError("--kind gives sentences, which the JSON does not hold. Leave out --format json.")
    survey = Survey(options, console)
    status, switch = survey.show_errors(), survey.book_as_set.sources.disabled
    subjects = _chosen(survey.subjects, options.dag, options.task)
    notes = [*config.notes(survey.book_as_set), *survey.notes(subjects)]
    notes += words.about_hooks({survey.asked.tighten(subject.decisions) for subject in subjects})
    if options.format == "json":
        console.out.raw(_as_json(survey, subjects, has_all_tasks=options.task is None))
        console.err.notes(notes)
        return status
    silenced = cache(lambda decisions: decisions.silenced(switch) if switch else decisions)
    subjects = [subject._replace(decisions=silenced(subject.decisions)) for subject in subjects]
    _show(survey, subjects, options, console.out)
    console.out.notes(notes)
    return status


def _chosen(subjects: Sequence[Subject], dag_id: str | None, task_id: str | None) -> list[Subject]:
    """Each DAG stands before its tasks."""
    dags = by_dag(subjects)
    if dag_id is not None and dag_id not in dags:
        raise PolicyError(f"there is no DAG {brief(dag_id)}. {_hint(dag_id, sorted(dags))}")
    subjects = subjects if dag_id is None else dags[dag_id]
    if task_id is None:
        return list(subjects)
    if tasks := [each for each in subjects if each.target.task_id == task_id]:
        return [subject for task in tasks for subject in (dags[task.target.dag_id][0], task)]
    known = sorted({each.target.task_id for each in subjects if each.target.task_id})
    lack = "there is no task" if dag_id is None else f"the DAG {dag_id!r} has no task"
    raise PolicyError(f"{lack} {brief(task_id)}. {_hint(task_id, known)}")


def _hint(wanted: str, known: Sequence[str]) -> str:
    near = next((name for name in known if name.endswith(f".{wanted}")), None) or closest(wanted, known)
    return f"Did you mean {near!r}?" if near else f"There are: {listed(known, _FEW) or 'none'}."


def _show(survey: Survey, subjects: Sequence[Subject], options: Namespace, out: Stream) -> None:
    """DAGs that nobody has set anything for share a line. The text of each rule comes once, at the end."""
    plain, rules, is_one_task = [], {}, options.task is not None
    for dag_id, (dag, *tasks) in by_dag(subjects).items():
        whole = survey.answer_for(dag, *tasks)
        if not is_one_task and not any(answer.rows for answer in (whole.own, *whole.tasks)):
            plain.append(dag_id)
            continue
        out.paragraph(f"{dag_id} ({survey.from_here(dag.dag.file)})", "bold", hang=4)
        for line in whole.summary() if not (is_one_task or options.kind) else ():
            out.paragraph(line, indent=2, hang=4)
        parts = [] if is_one_task else [("DAG events", tuple(_lines(whole.own, options)))]
        alike: dict[Lines, list[str]] = {}
        for answer, ids in whole.tasks.items():
            alike.setdefault(tuple(_lines(answer, options)), []).extend(ids)
        for lines, ids in alike.items():
            parts.append((f"{'tasks' if len(ids) > 1 else 'task'} {', '.join(sorted(ids))}", lines))
        for title, lines in parts:
            out.paragraph(title, "cyan", indent=2, hang=6)
            for indent, text in lines:
                out.paragraph(survey.from_here(text), indent=4 + indent, hang=2)
        out.line()
        for answer in (whole.own, *whole.tasks) if not options.kind else ():
            rules.update(answer.rules)
    if plain:
        out.paragraph(f"DAGs with no control set, which may send every kind: {', '.join(plain)}", hang=2)
    for rule in sorted(rules, key=lambda rule: rule.position):
        out.paragraph(rules[rule], "dim", hang=4)


def _lines(answer: Answer, options: Namespace) -> Iterator[tuple[int, str]]:
    if options.kind:
        yield 0, why.sentences_for(answer.decisions, options.kind)
        return
    yield from ((0, line) for line in answer.summary())
    yield from as_lines(answer.rows)
    if options.task is not None:
        decisions = answer.decisions.in_effect
        yield from as_lines(row_for(name, each) for name, each in decisions.items() if not each.origins)


def _as_json(survey: Survey, subjects: Sequence[Subject], *, has_all_tasks: bool) -> str:
    """One decision on each line."""
    switch = survey.book_as_set.sources.disabled

    def sends(fates: dict[str, str]) -> str:
        return json.dumps(dict.fromkeys(fates, "withheld") if switch else fates, sort_keys=True)

    @cache
    def answers(common: Decisions, indent: str) -> str:
        decisions = survey.asked.tighten(common)
        fields = {name: _fields(each, survey.portable) for name, each in decisions.by_control.items()}
        if switch:
            off = _fields(decisions.silenced(switch)["emit"], survey.portable)
            fields["emit"] = {**off, "if_enabled": fields["emit"]}
        lines = [f'"{name}": {json.dumps(fields[name])}' for name in sorted(fields)]
        controls = _block("{", lines, "}", indent)
        return f'\n{indent}  "sends": {sends(dict(decisions.sends))}, "controls": {controls}'

    def task(subject: Subject) -> str:
        own, operator = subject.target, PATH_HASH.sub("*", subject.target.operator or "")
        start = _members(task_id=own.task_id, operator=operator, owners=own.owners, groups=own.groups)
        return f"{{{start},{answers(subject.decisions, '    ')}}}"

    def dag(subject: Subject, *tasks: Subject) -> str:
        start = _members(dag_id=subject.target.dag_id, tags=subject.target.tags, owners=subject.target.owners)
        if has_all_tasks:
            start += f',\n    "sends_with_tasks": {sends({**survey.answer_for(subject, *tasks).sends})}'
        of_tasks = _block("[", [*map(task, tasks)], "]", "  ")
        return f'{{{start},{answers(subject.decisions, "  ")}, "tasks": {of_tasks}}}'

    dags = _block("[", [dag(*group) for group in by_dag(subjects).values()], "]", "")
    return f'{{{_members(version=_VERSION, backend=survey.asked.name)}, "dags": {dags}}}\n'


def _fields(decision: Decision, shorten: Callable[[str], str]) -> dict[str, object]:
    where = decision.where and shorten(decision.where)
    fields = {"value": decision.value, "source": decision.source, "where": where, "locked": decision.locked}
    return fields | {mark: True for mark in ("floor", "exception") if getattr(decision, mark)}


def _members(**fields: object) -> str:
    """Those of a JSON object, without the empty ones."""
    given = {key: sorted(each) if isinstance(each, tuple) else each for key, each in fields.items() if each}
    return json.dumps(given)[1:-1]


def _block(opening: str, items: Sequence[str], closing: str, indent: str) -> str:
    lines = ",\n".join(f"{indent}  {item}" for item in items)
    return f"{opening}\n{lines}\n{indent}{closing}" if items else opening + closing
