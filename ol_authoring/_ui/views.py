"""What the pages show: notices, the tab of one DAG, and the overview, as HTML and as CSV.

The cause of a fault can quote any DAG's rule. `with_causes` says whether the reader may see it.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import urlencode

import jinja2

from ol_authoring._answers import why, words
from ol_authoring._answers.model import DagAnswer, answer_for
from ol_authoring._compat import config, database, objects
from ol_authoring._compat.objects import DAG, Task
from ol_authoring._core.errors import Finding
from ol_authoring._core.record import RecordError
from ol_authoring._core.text import counted, listed, printable
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._fields.kinds import KINDS
from ol_authoring._resolution import decide
from ol_authoring._resolution.decide import DecisionInputs
from ol_authoring._resolution.explain import BackendChoice
from ol_authoring._rules.rule import Rule
from ol_authoring._rules.scopes import Target

if TYPE_CHECKING:
    from airflow.models.serialized_dag import SerializedDagModel

_MAX_SKIPPED_RULES = 5
_ASK_AN_ADMIN = "An admin can see the cause by running ol-authoring check."


class Notice(NamedTuple):
    level: Literal["error", "warning", "note"]
    title: str
    text: str


def about_all_events(book: Rulebook, *, with_causes: bool) -> Iterator[Notice]:
    """What keeps every DAG from sending."""
    if fault := book.unreadable:
        text = f"The fault is in {Path(str(fault.place)).name}. {_ASK_AN_ADMIN}"
        if with_causes:
            text = f"{fault.place.name}: {fault.message}"  # the message has the line
        yield Notice("error", "The rules are unreadable, so no event is sent.", text)
    if book.sources.disabled:
        yield from (Notice("error", "No event is sent.", note) for note in config.notes(book))


def about_broken_rules(dags: Collection[DagAnswer], *, with_causes: bool) -> Iterator[Notice]:
    """What such a rule withholds would otherwise look like a protection."""
    counts = Counter(key for dag in dags for key in {(r.fault, r.backend) for r in dag.broken if r.fault})
    for (fault, backend), number in sorted(counts.items(), key=str):
        title = f"A broken rule withholds events of {counted(number, 'DAG') if len(dags) > 1 else 'this DAG'}"
        title += f" from the backend {backend!r}." if backend else "."
        yield Notice("error", title, _about_invalid(fault, with_causes))


def about_configuration(book: Rulebook, asked: BackendChoice, *, with_causes: bool) -> Iterator[Notice]:
    yield from (Notice("warning", "", text) for text in asked.warnings())
    skipped = [fault for fault in book.findings if fault.code == "invalid-rule" and fault not in book.broken]
    for fault in skipped[:_MAX_SKIPPED_RULES]:
        yield Notice("warning", "A rule is skipped.", _about_invalid(fault, with_causes))
    if len(skipped) > _MAX_SKIPPED_RULES:
        yield Notice("warning", f"{len(skipped)} rules are skipped in all.", _ASK_AN_ADMIN)
    if not book.sources.disabled:
        yield from (Notice("note", "", note) for note in config.notes(book, here="on this API server"))


def _about_invalid(fault: Finding, with_causes: bool) -> str:
    return str(fault) if with_causes else f"{Path(str(fault.place)).name} is invalid. {_ASK_AN_ADMIN}"


_MEANWHILE = "Until then only workers send its events, under the policy in its file."


class Tab(NamedTuple):
    dag_id: str
    #: What the reader must know before the summary.
    alerts: Sequence[Notice]
    answer: DagAnswer | None = None
    #: The other notices, each with the ids of the DAG and the tasks that it is about.
    remarks: Mapping[Notice, Sequence[str]] = {}
    asked: BackendChoice | None = None
    getting_less: Sequence[str] = ()
    #: For each kind of which more leaves once a rule has expired, the last day before that.
    last_days: Mapping[str, date] = {}
    #: By task id, what else a reader may call the task.
    other_names: Mapping[str, str] = {}


def tab_of(book: Rulebook, dag: DAG, backend: str | None = None, *, with_causes: bool) -> Tab:
    """`with_causes` says whether the reader may see the rules of other DAGs."""
    alerts = list(about_all_events(book, with_causes=with_causes))
    if book.unreadable:
        return Tab(dag.dag_id, alerts)
    try:
        questions = decide.all_inputs(dag)
    except RecordError as error:
        fault = Notice("error", "This DAG's policy cannot be shown:", f"{error} {_MEANWHILE}")
        return Tab(dag.dag_id, [*alerts, fault])
    common = [book.decide(*question) for question in questions]
    asked = BackendChoice({rule for each in common for rule in each.backend_rules}, backend)
    own, *of_tasks = map(asked.tighten, common)
    answer = DagAnswer(own, zip((str(each.target.task_id) for each in questions[1:]), of_tasks, strict=True))
    alerts += about_broken_rules([answer], with_causes=with_causes)
    remarks: dict[Notice, list[str]] = {}
    for each, ids in [(answer.own, ["the DAG itself"]), *answer.tasks.items()]:
        for text in (*each.warnings, *each.notes):
            remarks.setdefault(Notice("note" if text in each.notes else "warning", "", text), []).extend(ids)
    remarks |= {each: [] for each in about_configuration(book, asked, with_causes=with_causes)}
    distinct = dict(zip(common, questions, strict=True)).values()
    ends = sorted(_ends(book, distinct, asked), reverse=True)  # of a kind's days, the first stays in the dict
    names = {task_id: _other_names(task) for task_id, task in dag.task_dict.items()}
    return Tab(dag.dag_id, alerts, answer, remarks, asked, asked.getting_less(set(common)), dict(ends), names)


def _ends(
    book: Rulebook, questions: Iterable[DecisionInputs], asked: BackendChoice
) -> Iterator[tuple[str, date]]:
    """Each kind with each day after which it is newly sent, or has lost a mask."""
    for question in questions:
        today = answer_for(asked.tighten(book.decide(*question))).masks_by_kind
        for day, later in decide.after_each_end(book, question).items():
            for kind, masks in answer_for(asked.tighten(later)).leaving:
                if kind not in today or set(today[kind]) - set(masks):
                    yield kind, day


def _other_names(task: Task) -> str:
    """Its display name, and the ids and labels of its groups, unless its id has them."""
    names = [getattr(task, "task_display_name", None)]
    for group in objects.groups_around(task):
        names += [group.group_id, getattr(group, "label", None)]
    return " ".join(dict.fromkeys(str(name) for name in names if name and str(name) not in task.task_id))


log = logging.getLogger("ol_authoring")


class DagRow(NamedTuple):
    target: Target
    display_name: str
    #: None if its policy cannot be read. In doubt, every kind is then sent.
    answer: DagAnswer | None

    @property
    def fault(self) -> str:
        if self.answer is None:
            return "Its policy cannot be read, so every kind counts as sent."
        whom = sorted({rule.backend or "" for rule in self.answer.broken})
        from_some = f" from the backend {' and '.join(whom)}" if all(whom) else ""
        return f"A broken rule withholds events of this DAG{from_some}." if whom else ""


class Overview(NamedTuple):
    notices: Sequence[Notice]
    #: None while the rules are unreadable. "Withheld" would then pass a fault off as a protection.
    rows: Sequence[DagRow] | None = None
    asked: BackendChoice | None = None
    getting_less: Sequence[str] = ()

    @property
    def exceptions(self) -> list[tuple[Rule, list[str]]]:
        """Each with the ids of the DAGs that it covers. The first to end comes first."""
        covered: dict[Rule, list[str]] = {}
        for target, _, answer in self.rows or ():
            for rule in (rule for rule in (answer.rules if answer else ()) if rule.exception):
                covered.setdefault(rule, []).append(target.dag_id)
        return sorted(covered.items(), key=lambda item: (item[0].expires or date.max, item[0].position))


@dataclass
class _CachedDag:
    dag_hash: str
    target: Target
    display_name: str = ""
    #: The DAG's own, then those of its tasks. Empty if its policy cannot be read.
    questions: Sequence[DecisionInputs] = ()
    #: For the last rulebook, by the name of a known backend.
    answers: tuple[Rulebook | None, dict[str | None, DagAnswer]] = field(default_factory=lambda: (None, {}))

    def row(self, book: Rulebook, asked: BackendChoice) -> DagRow:
        if self.answers[0] is not book:
            self.answers = book, {}  # replaced whole, so threads need no lock
        answers = self.answers[1] if asked.name in (None, *asked.choices) else {}
        if self.questions and asked.name not in answers:
            own, *tasks = ((str(q.target.task_id), asked.tighten(book.decide(*q))) for q in self.questions)
            answers[asked.name] = DagAnswer(own[1], tasks)
        return DagRow(self.target, self.display_name, answers.get(asked.name))


_cached_dags: dict[str, _CachedDag] = {}


def overview_of(
    book: Rulebook, readable: Collection[str], backend: str | None, *, with_causes: bool
) -> Overview:
    """`readable` has the ids of the DAGs that the reader may see."""
    found = list(about_all_events(book, with_causes=with_causes))
    if book.unreadable:
        return Overview(found)
    dags, for_all = _up_to_date(readable), BackendChoice((), None)
    common = {each for dag in dags if (answer := dag.row(book, for_all).answer) for each in answer.decided}
    asked = BackendChoice({rule for each in common for rule in each.backend_rules}, backend)
    rows = [dag.row(book, asked) for dag in dags]
    found += about_broken_rules([row.answer for row in rows if row.answer], with_causes=with_causes)
    found += about_configuration(book, asked, with_causes=with_causes)
    return Overview(found, rows, asked, asked.getting_less(common))


def _up_to_date(readable: Collection[str]) -> list[_CachedDag]:
    versions, known = database.latest_versions(), _cached_dags.copy()
    for dag_id in known.keys() - versions.keys():
        _cached_dags.pop(dag_id, None)
    wanted = sorted(versions.keys() & readable)
    outdated = [
        versions[id_] for id_ in wanted if id_ not in known or known[id_].dag_hash != versions[id_].dag_hash
    ]
    for row in database.rows_of(outdated):
        known[row.dag_id] = _cached_dags[row.dag_id] = _read_dag(row)
    return [known[dag_id] for dag_id in wanted if dag_id in known]


def _read_dag(row: SerializedDagModel) -> _CachedDag:
    kept = _CachedDag(row.dag_hash, Target(row.dag_id))
    try:
        dag = row.dag
        kept.target = objects.dag_target(dag, row.dag_id)
        kept.display_name = getattr(dag, "dag_display_name", "")
        kept.questions = decide.all_inputs(dag)
    except Exception as error:  # one DAG must not take the page from all others
        log.error("%s: its policy cannot be read: %r", row.dag_id, error)
    return kept


#: The DAG's tags have the name `tags`, and a reader by name would lose one of two such columns.
_OF_KINDS = ["kind_tags" if kind == "tags" else kind for kind in KINDS]
_COLUMNS = ["dag_id", "owners", "tags", "tasks", "silent_tasks", *_OF_KINDS, "exceptions", "next_expiry"]
_COLUMNS += ["backend", "masks", "fault"]
#: Excel reads UTF-8 only after a byte order mark.
FOR_EXCEL = "utf-8-sig"
#: In many countries a spreadsheet starts a cell after each semicolon. Some read full-width signs too.
_START_OF_A_FORMULA = re.compile(r'(^|;)(?=[ "]*[-=+@\uff0d\uff1d\uff0b\uff20])')


def _text(name: str) -> str:
    return resources.files("ol_authoring._ui").joinpath(name).read_text(encoding="utf-8")


def _allowed(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


_STYLE = _text("page.css")
_SCRIPT = "".join(map(_text, ("page.js", "tab.js", "overview.js")))
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FunctionLoader(_text),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(counted=counted, listed=listed)
_TEMPLATES.globals.update(style=_STYLE, script=_SCRIPT, kinds=words.KINDS, words=words, why=why)

HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src {_allowed(_STYLE)}; script-src {_allowed(_SCRIPT)}; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def render(template: str, **names: object) -> str:
    return _TEMPLATES.get_template(template).render(**names)


def render_overview(overview: Overview, root: str | None = None) -> str:
    """`root` is the path of Airflow's base URL. Without it the page is a file, which holds its own CSV."""
    url = f"?{urlencode({'backend': _backend_of(overview), 'format': 'csv'})}"
    if root is None:
        url = f"data:text/csv;base64,{base64.b64encode(as_csv(overview).encode(FOR_EXCEL)).decode()}"
    return render("overview.html", page=overview, root=root, csv_url=url, csv_name=csv_name(overview))


def csv_name(overview: Overview) -> str:
    return "-".join(["lineage-policy", *re.findall(r"\w+", _backend_of(overview), re.ASCII)]) + ".csv"


def as_csv(overview: Overview) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for row in overview.rows or ():
        target, answer = row.target, row.answer
        counts, fates, exceptions, ending, masks = (0, 0), ["sent"] * len(KINDS), "", None, ""
        if answer:
            lineage, fates, ending = answer.senders["lineage"], [*answer.sends.values()], answer.next_to_end
            counts = lineage.all_tasks, lineage.all_tasks - lineage.tasks
            exceptions = "; ".join(rule.plain_description for rule in answer.rules if rule.exception)
            masks = ", ".join(
                mask if by_all else f"{mask} (in part)" for mask, by_all in answer.masks.items()
            )
        cells = [target.dag_id, ", ".join(sorted(target.owners)), ", ".join(sorted(target.tags)), *counts]
        cells += [*fates, exceptions, ending.expires if ending else ""]
        cells += [_backend_of(overview), masks, row.fault]
        writer.writerow(_START_OF_A_FORMULA.sub(r"\1'", printable(str(cell))) for cell in cells)
    return text.getvalue()


def _backend_of(overview: Overview) -> str:
    return (overview.asked and overview.asked.name) or ""
