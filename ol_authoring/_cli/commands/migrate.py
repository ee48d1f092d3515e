"""`migrate`: the legacy options as rules. The rules go to standard output, the advice to standard error."""

import json
from argparse import Namespace
from collections.abc import Iterator, Sequence

from pydantic_core import to_jsonable_python

from ol_authoring._cli import bundles, paths
from ol_authoring._cli.commands import check
from ol_authoring._cli.console import Console
from ol_authoring._cli.survey import Survey, by_dag, rulebook
from ol_authoring._core.errors import PolicyError
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._rules import parsing
from ol_authoring._rules.parsing import read_json
from ol_authoring._rules.rule import OPTION

_SELECTIVE = (
    "Before that, change the DAG code: without selective_enable, enable_lineage() does nothing. Replace "
    "enable_lineage(x) with extend_global_openlineage_emission_policy(x, emit=True) from ol_authoring, and "
    "disable_lineage(x) with the same and emit=False. Where only tasks opt in, give their DAG "
    "emit_dag_events=True. `ol-authoring diff` shows whether any decision has changed."
)


def run(options: Namespace, console: Console) -> int:
    book = rulebook(options)
    if errors := [finding for finding in book.findings if finding.severity == "error"]:
        console.err.findings(paths.shortened(errors, paths.from_here()))
        raise PolicyError("the rules cannot be carried over as they are. Mend them first.")
    first_file = next(iter(options.rules or ()), None)
    existing = _existing(book, from_file=first_file is not None)
    legacy = [rule.as_written() for rule in book.rules if rule.source == "legacy"]
    console.out.raw(_pasteable([*legacy, *existing]))
    for advice in _advice(book, first_file, len(existing)):
        console.err.paragraph(advice)
    needs_dags = book.selective or any(rule.scope for rule in book.rules if rule.source == "legacy")
    if needs_dags and (options.paths or any(path and path.exists() for _, path in bundles.known())):
        return _judge_dags(Survey(options, console), console)
    return 0


def _existing(book: Rulebook, *, from_file: bool) -> Sequence[object]:
    """The rules as they were written, with any control that only the provider knows."""
    if from_file:
        path, content = next(iter(book.sources.files.items()))
        return parsing.parse_file(path, content or b"").entries
    return read_json(book.sources.text).entries


def _pasteable(rules: Sequence[object]) -> str:
    """JSON that means the same in airflow.cfg, where a % or an unindented line has a meaning of its own."""
    if not rules:
        return "[]\n"
    lines = ",\n".join(f"    {json.dumps(rule, default=to_jsonable_python)}" for rule in rules).replace(
        "%", r"\u0025"
    )
    return f"[\n{lines}\n  ]\n"


def _advice(book: Rulebook, file: str | None, existing: int) -> Iterator[str]:
    if not book.legacy_options:
        yield "No legacy option is set, so there is nothing to migrate."
        return
    if file:
        yield f"Make this the content of {file}."
    else:
        yield f"Make this the value of {OPTION}."
    if existing:
        yield "It includes the rules that are there now. Keep those last: in a tier, the last rule wins."
    for path in list(book.sources.files)[1 if file else 0 :]:
        yield f"The rules in {path} stay there, and still come after these."
    yield "In airflow.cfg, keep every line indented, and write %% for any % that you add."
    yield f"Then remove {', '.join(book.legacy_options)}."
    if "[openlineage] disable_source_code" in book.legacy_options:
        yield "Unset OPENLINEAGE_AIRFLOW_DISABLE_SOURCE_CODE too, if it is set."
    if book.selective:
        yield _SELECTIVE


def _judge_dags(survey: Survey, console: Console) -> int:
    """Who opts in, and which names of classes match nothing, as after a move to another module."""
    for dag in (dag.dag for dag, *_ in by_dag(survey.subjects).values() if survey.book.selective):
        if dag.opted_in:
            text = f"{survey.from_here(dag.file)}: in {dag.dag_id}, these opt in: {', '.join(dag.opted_in)}"
            console.err.paragraph(text, indent=2, hang=2)
    legacy = [rule for rule in survey.book.rules if rule.source == "legacy"]
    console.err.findings(check.dead_rules(legacy, survey.subjects))
    console.err.notes(survey.gaps)
    return survey.show_errors()
