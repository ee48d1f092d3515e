"""`snapshot`: what each DAG and task lets out, to each backend and after each rule's last day."""

from __future__ import annotations

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime, timezone
from functools import reduce
from typing import Any, NamedTuple

import pydantic

from ol_authoring._cli import paths
from ol_authoring._cli.console import Console
from ol_authoring._cli.survey import Survey
from ol_authoring._core.controls import CONTROLS, DEFAULTS, TYPES
from ol_authoring._core.errors import PolicyError, brief
from ol_authoring._core.text import text_of
from ol_authoring._core.values import Renames, sorted_set, spell
from ol_authoring._decisions.backends import Backend
from ol_authoring._decisions.decision import Decision, Decisions, hook_filters
from ol_authoring._decisions.merge import tightened_by
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._resolution import decide
from ol_authoring._resolution.decide import DecisionInputs
from ol_authoring._rules.rule import Rule
from ol_authoring._rules.scopes import HOOK, Target

VERSION = 2
#: It stands beside the controls, as the list of what the rules with a `hook` withhold.
HOOKS = "hooks"
#: After a DAG's id and a slash, which no id has, it stands for the tasks that are not listed.
OTHER_TASKS = "*"
#: The key of what holds for all, in each control for which a DAG or a task has no entry of its own.
FOR_ALL = "*/*"


class Entry(NamedTuple):
    """A control's value. With `backend` or `after`, it replaces earlier entries there, or from then on."""

    control: str
    value: Any
    #: What no author can loosen. None without a lock.
    floor: Any = None
    #: What each rule, or DAG code, asks for.
    by: dict[str, str] = {}  # noqa: RUF012
    backend: str | None = None
    after: date | None = None
    #: True for a lock that is no floor, and so does not hold against other rules.
    locked: bool | None = None

    def is_like(self, other: Entry) -> bool:
        return (self.value, self.floor, self.locked) == (other.value, other.floor, other.locked)


#: By `dag_id` or `dag_id/task_id`.
Entries = dict[str, list[Entry]]
_DEFAULT_ENTRIES = {control: Entry(control, value) for control, value in {**DEFAULTS, HOOKS: ()}.items()}
_ON_DAG_EVENTS = {name for name, control in CONTROLS.items() if control.on_dag_events}
_ENTRIES, _KEYS = pydantic.TypeAdapter(list[Entry]), pydantic.TypeAdapter(list[str])


class Snapshot(NamedTuple):
    entries: Entries
    version: int = VERSION
    #: Version 1 has the common decision or one backend's, no days and no hooks, and lists every task.
    backend: str | None = None


def run(options: Namespace, console: Console) -> int:
    survey = Survey(options, console)
    console.out.raw(_as_text(of_today(survey, backends_in(survey.book))))
    console.err.notes(survey.gaps)
    return survey.show_errors()


def in_force(entries: Sequence[Entry], backend: str | None, after: date | None) -> dict[str, Entry]:
    """By control, the entry that holds for a backend, after a day or else from the start."""
    holding = (each for each in entries if each.backend in (None, backend))
    started = (each for each in holding if each.after is None or (after and each.after <= after))
    return _DEFAULT_ENTRIES | {each.control: each for each in started}


def backends_in(book: Rulebook) -> set[str]:
    return set(map(_backend_of, book.backend_rules))


def of_today(survey: Survey, backends: Collection[str]) -> Entries:
    """Every DAG and task, for each DAG a task that has no policy but the DAG's, and one that has none."""
    questions = [DecisionInputs(Target("*", OTHER_TASKS, bases=()))]
    for target, _, _, question in survey.subjects:
        questions.append(question)
        if target.is_dag:
            questions.append(question._replace(target=target._replace(task_id=OTHER_TASKS, bases=())))
    known: dict[Decisions, list[Entry]] = {}
    found: Entries = {}
    for question in questions:
        if (decisions := survey.book.decide(*question)) not in known:
            later = decide.after_each_end(survey.book, question)
            known[decisions] = _entries([(None, decisions), *later.items()], backends)
        found["/".join(filter(None, (question.target.dag_id, question.target.task_id)))] = known[decisions]
    return found


def _entries(by_day: Sequence[tuple[date | None, Decisions]], backends: Collection[str]) -> list[Entry]:
    entries: list[Entry] = []
    for backend in (None, *sorted(backends)):
        for day, common in by_day:
            # Without the transports that are configured here, so that every checkout writes the same.
            rules = [rule for rule in common.backend_rules if backend and _is_for(rule, backend)]
            so_far = in_force(entries, backend, day)
            for entry in _decided(tightened_by(common, tuple(rules))):
                if not entry.is_like(so_far[entry.control]):
                    entries.append(entry._replace(backend=backend, after=day))
    return entries


def _backend_of(rule: Rule) -> str:
    """A regex stands between slashes, for whichever backends it matches."""
    return f"/{rule.backend}/" if rule.regex else str(rule.backend).lower()


def _is_for(rule: Rule, backend: str) -> bool:
    return _backend_of(rule) == backend or (backend[0] != "/" and Backend((backend,)).gets(rule))


def _decided(decisions: Decisions) -> Iterator[Entry]:
    for control, decision in decisions.in_effect.items():
        yield _entry(control, decision)
    by_rule = {}
    for each in hook_filters(decisions):
        hook = f"/{each.rule.scope[HOOK]}/" if each.rule.regex else each.rule.scope[HOOK]
        by_rule[each.rule] = [f"{hook}: {item}" for item in (("all",) if each.drops_all else each.datasets)]
    items = sorted({item for own in by_rule.values() for item in own})
    yield Entry(HOOKS, tuple(items), by={_name_of(rule): spell(tuple(own)) for rule, own in by_rule.items()})


def _entry(control: str, decision: Decision) -> Entry:
    standing = decision.applied
    if not TYPES[control].adds_up:  # a floor that only agrees is none of those that make up the value
        standing = tuple(each for each in decision.asked if each not in decision.lifted)
    locks = [each for each in standing if each.rule and (control in each.rule.controls or control == "emit")]
    floors = [each for each in locks if each.rule and each.rule.is_floor(control)]
    floor = decision.value if decision.locked else None
    if floors:
        floor = reduce(TYPES[control].tightened, [each.value for each in floors])
    asked = sorted({(_name_of(each.rule), spell(each.value)) for each in (*decision.applied, *floors)})
    by = {name: ", ".join(value for other, value in asked if other == name) for name, _ in asked}
    by = by or {_name_of(each.rule): "" for each in decision.origins}
    return Entry(control, decision.value, floor, by, locked=(decision.locked and not decision.floor) or None)


def _name_of(rule: Rule | None) -> str:
    """Without a line or a number, so that moving a rule changes nothing."""
    if rule is None:
        return "DAG code"
    if rule.source == "legacy":
        return rule.label
    noun = "a broken rule" if rule.fault else "the exception" if rule.exception else "the rule"
    scope = ", ".join(f"{key} {name}" for key, name in sorted(rule.scope.items())) or "all"
    return f"{noun} {rule.plain_description!r}" if rule.description else f"{noun} for {scope}"


def _as_text(today: Entries) -> str:
    """All that have the same entries share a block, and each entry and each id has a line."""
    by_dag_id: dict[str, dict[str, str]] = {}
    for key, entries in today.items():
        own = entries if key == FOR_ALL else _beyond(_of_all(key, today[FOR_ALL]), entries)
        by_dag_id.setdefault(key.partition("/")[0], {})[key] = ",".join(map(_as_line, own))
    blocks: dict[str, list[str]] = {}
    for dag_id, texts in by_dag_id.items():
        others = f"{dag_id}/{OTHER_TASKS}"
        of_tasks = Counter(sorted(text for key, text in texts.items() if key not in (dag_id, others)))
        if of_tasks and texts[others] not in of_tasks:  # no task has the DAG's policy
            ((texts[others], _),) = of_tasks.most_common(1)
        for key in sorted(key for key in texts if key in (dag_id, others) or texts[key] != texts[others]):
            blocks.setdefault(texts[key], []).append(f"\n    {json.dumps(key)}")
    lines = [
        f'\n  {{"entries": [{text}\n  ], "for": [{",".join(blocks[text])}\n  ]}}' for text in sorted(blocks)
    ]
    return f'{{"version": {VERSION}, "blocks": [{",".join(lines)}\n]}}\n'


def _beyond(of_all: list[Entry], entries: list[Entry]) -> list[Entry]:
    """The entries of each control in which they differ from those for all."""
    own = []
    for control, default in _DEFAULT_ENTRIES.items() if entries != of_all else ():
        theirs, ours = ([each for each in side if each.control == control] for side in (of_all, entries))
        if ours != theirs:
            own += ours or [default]
    return own


def _of_all(key: str, entries: list[Entry]) -> list[Entry]:
    """Those that bear on the events of this task or DAG."""
    return entries if "/" in key else [each for each in entries if each.control in _ON_DAG_EVENTS]


def _as_line(entry: Entry) -> str:
    fields = {name: value for name, value in entry._asdict().items() if value is not None or name == "value"}
    return f"\n    {json.dumps(fields, default=str)}"


def read(given: str) -> Snapshot:
    """Raises PolicyError, with the cause and the fix."""
    try:
        document = json.loads(text_of(paths.existing(given).read_bytes()), object_pairs_hook=_each_once)
        version = document["version"]
        if type(version) is int and version > VERSION:
            raise PolicyError(f"{given}: the snapshot has version {brief(version)}. Upgrade ol-authoring.")
        if version is True or version not in (1, VERSION):
            raise ValueError("it has no version")
        entries = _each_once(list(_of_version_1(document) if version == 1 else _of_version_2(document)))
        return Snapshot(entries, version, document.get("backend") and str(document["backend"]))
    except OSError as error:
        cause = error.strerror
    except KeyError as error:
        cause = f"the key {error} is missing"
    except pydantic.ValidationError as error:
        cause = f"{'.'.join(map(str, error.errors()[0]['loc']))}: {error.errors()[0]['msg']}"
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        cause = str(error)
    raise PolicyError(
        f"{given}: this is no snapshot, or a damaged one ({cause}). Restore it, or run `snapshot`."
    )


def _of_version_2(document: Any) -> Iterator[tuple[str, list[Entry]]]:
    """Without what was to follow a day that has passed, so that `diff` tells of a rule that has expired."""
    blocks, today = [], datetime.now(timezone.utc).date()
    for block in document["blocks"]:
        saved = map(_checked, _ENTRIES.validate_python(block["entries"]))
        blocks.append(
            (_KEYS.validate_python(block["for"]), [e for e in saved if (e.after or today) >= today])
        )
    of_all = {key: entries for keys, entries in blocks for key in keys}[FOR_ALL]
    for keys, own in blocks:
        rest = [each for each in of_all if all(each.control != entry.control for entry in own)]
        for_dags, for_tasks = _of_all("", rest) + own, rest + own
        yield from ((key, for_tasks if "/" in key else for_dags) for key in keys)


def _of_version_1(document: Any) -> Iterator[tuple[str, list[Entry]]]:
    for dag in document["dags"]:
        for saved in (dag, *dag["tasks"]):
            key, entries = f"{dag['dag_id']}" if saved is dag else f"{dag['dag_id']}/{saved['task_id']}", []
            for control in dict.fromkeys(["emit", *saved["controls"]]):
                # While OpenLineage is switched off, `emit` holds the decision that counts under `if_enabled`.
                each = saved["controls"][control].get("if_enabled", saved["controls"][control])
                by = {str(each["where"]): ""} if each.get("where") else {}
                entries.append(
                    _checked(Entry(control, each["value"], each["value"] if each["locked"] else None, by))
                )
            yield key, _of_all(key, entries)


def _checked(entry: Entry) -> Entry:
    """With its values in the form that decisions have them."""
    if entry.control not in _DEFAULT_ENTRIES:
        raise ValueError(f"{brief(entry.control)} is no control. If a later release wrote it, upgrade")

    def restored(value: Any) -> object:
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = sorted_set(value)
        elif isinstance(value, dict) and all(isinstance(new, str) for new in value.values()):
            value = Renames(value)
        like = _DEFAULT_ENTRIES[entry.control].value
        if type(value) is not type(like) and not (like is None and type(value) is int):
            raise ValueError(f"{entry.control!r} cannot be {brief(value)}")
        return value

    floor = None if entry.floor is None or entry.control == HOOKS else restored(entry.floor)
    return entry._replace(value=restored(entry.value), floor=floor)


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A merge of two branches can leave a key twice."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"{brief(Counter(key for key, _ in pairs).most_common(1)[0][0])} stands twice")
    return found
