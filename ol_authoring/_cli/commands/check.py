"""`check`: faults in rules and DAGs, such as conflicts, idle settings and rules that match nothing."""

from __future__ import annotations

import json
import re
from argparse import Namespace
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial, reduce
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ol_authoring._answers import why
from ol_authoring._cli import paths
from ol_authoring._cli.commands import doctor
from ol_authoring._cli.console import Console
from ol_authoring._cli.survey import PATH_HASH, Subject, Survey
from ol_authoring._compat import patching
from ol_authoring._core import controls as table
from ol_authoring._core import errors
from ol_authoring._core.errors import Finding, Place, PolicyError, brief, closest, did_you_mean
from ol_authoring._core.patterns import Pattern, pattern_fault
from ol_authoring._core.text import counted, listed
from ol_authoring._core.values import Value, keys_of, spell, without
from ol_authoring._decisions.backends import Backend, tightened
from ol_authoring._decisions.decision import BlockedOverride, Decisions, Origin, Setting, hook_filters
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._rules.rule import Rule
from ol_authoring._rules.scopes import HOOK, SCOPE_KEYS, Target, class_and_bases

_VERSION = 1
_GITHUB_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_GITHUB_PROPERTY = {**_GITHUB_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}


def run(options: Namespace, console: Console) -> int:
    ignored, out = _warning_codes(options.ignore or ()), console.out
    survey = Survey(options, console)
    shorten = survey.portable if options.format == "json" else survey.from_here
    everything = paths.shortened(_findings(survey), shorten)
    findings = [finding for finding in everything if finding.code not in ignored]
    faults = sum(finding.severity == "error" for finding in findings)
    remarks = out if options.format == "text" else console.err
    remarks.notes(patching.untested_notes())
    if survey.book.rules and not survey.is_whole:
        remarks.notes(["Not all DAGs were judged, so a rule that does nothing for these is no finding."])
    if options.format == "json":
        rows = [(each.code, each.severity, str(each.place), each.message) for each in findings]
        as_json = [dict(zip(("code", "severity", "where", "message"), row, strict=True)) for row in rows]
        out.raw(json.dumps({"version": _VERSION, "findings": as_json}, indent=2) + "\n")
    else:
        for finding in findings:
            if options.format == "github":
                out.line(_as_annotation(finding))
            else:
                out.findings([finding])
        numbers = f"{counted(faults, 'error')} and {counted(len(findings) - faults, 'warning')}"
        left_out = len(everything) - len(findings)
        ignoring = f", with {counted(left_out, 'warning')} ignored" if left_out else ""
        out.line(f"Checked {survey.extent}: {numbers if findings else 'no findings'}{ignoring}.")
    return int(bool(findings if options.strict else faults))


def _warning_codes(given: Sequence[str]) -> set[str]:
    for code in given:
        if code in errors.ERRORS:
            raise PolicyError(f"--ignore: {code!r} is an error, and only warnings can be ignored.")
        if code not in errors.WARNINGS:
            hint = (
                "Give --ignore once for each." if "," in code else did_you_mean(code, sorted(errors.WARNINGS))
            )
            raise PolicyError(f"--ignore: {brief(code)} is no warning's code. {hint}")
    return set(given)


def _findings(survey: Survey) -> Iterator[Finding]:
    book, subjects = survey.book, survey.subjects
    shared: Shared = {}
    for subject in subjects:
        shared.setdefault(subject.decisions, []).append(subject)
    yield from survey.findings
    yield from doctor.misplaced_options()
    yield from survey.asked.dead_rules()
    yield from _conflict_findings(book, shared)
    if any(backend.in_use and not backend.names for backend in survey.asked.configured):
        message = "a transport has no name of its own, so it gets this rule too. Give each one a `name`."
        yield from (rule.finding("partial-effect", message) for rule in book.rules if rule.backend)
    if not book.unreadable:
        yield from _no_effect_findings(book, shared, judges_rules=survey.is_whole)
    yield from (*partial_hook_names(book), *near_misses(book, subjects))
    if survey.is_whole:
        yield from dead_rules(book.rules, subjects)


def _as_annotation(finding: Finding) -> str:
    file, line = finding.place
    properties, message = {"title": finding.code}, str(finding)
    if line or Path(file).is_file():
        properties, message = {"file": file, "line": str(line or 1), **properties}, finding.message
    escaped = ",".join(f"{key}={value.translate(_GITHUB_PROPERTY)}" for key, value in properties.items())
    return f"::{finding.severity} {escaped}::{message.translate(_GITHUB_MESSAGE)}"


#: Subjects share their Decisions, so each of those is judged once for all who have it.
Shared = dict[Decisions, list[Subject]]
_DAYS_OF_NOTICE = 14
_MAKE_AN_EXCEPTION = "give it `exception: true` and a description"


def _conflict_findings(book: Rulebook, shared: Shared) -> Iterator[Finding]:
    for option in book.legacy_options:
        message = "this option is deprecated. `ol-authoring migrate` prints the rules that replace it."
        yield Finding("legacy-option", Place(option), message)
    for rule in book.rules:
        if rule.expires and (rule.expires - book.sources.today).days <= _DAYS_OF_NOTICE:
            yield rule.finding(
                "expiring-rule", f"this rule expires after {rule.expires}. Renew it, or remove it."
            )
    yield from _blocked(shared)
    # What rules do to each other is told once, with the first subject for which they do it.
    conflicts: dict[Finding, str] = {}
    for decisions, subjects in shared.items():
        for finding in _conflicts(decisions):
            conflicts.setdefault(finding, subjects[0].target.name)
    yield from (finding._replace(message=f"{name}: {finding.message}") for finding, name in conflicts.items())


def _how_to_lift(rule: Rule, control: str, items: Sequence[str]) -> str:
    """What a rule needs in order to take these items out of a list."""
    lifts = f"`lifts: {json.dumps({control: [*rule.lifts.get(control, ()), *items]}, ensure_ascii=False)}`"
    if rule.exception:
        return f"write {lifts}, with all lists under one `lifts`"
    return f"give it `exception: true`, a description and {lifts}"


def _blocked(shared: Shared) -> Iterator[Finding]:
    overrides: dict[tuple[Place, str], BlockedOverride] = {}
    affected: dict[tuple[Place, str], list[Subject]] = {}
    for decisions, subjects in shared.items():
        for override in decisions.blocked:
            for subject in subjects:
                key = subject.place_of(override.setting.origin), override.control
                overrides.setdefault(key, override)
                affected.setdefault(key, []).append(subject)
    for (place, control), override in overrides.items():
        first, *others = affected[place, control]
        more = f" and {len(others)} more" if others else ""
        yield Finding("blocked-override", place, f"{first.target.name}{more}: {override}")


def _conflicts(decisions: Decisions) -> Iterator[Finding]:
    yield from (
        Finding("contradiction", each.later.position.place, str(each)) for each in decisions.contradictions
    )
    for control, decision in decisions.in_effect.items():
        if decision.floor and decision.source == "author":
            message = (
                f"`locked: true` on {control!r} is a floor, so an author's stricter setting applies too. "
                "Write `locked: floor`. Only a value that withholds nothing forces sending."
            )
            locks = (rule for rule in decisions.asked_by_rules(control) if rule.locked is True)
            yield from (rule.finding("partial-effect", message) for rule in locks)
        for rule, lock, held in _outranked_locks(control, decisions) if decision.locked else ():
            judge = _against_floor if lock.is_floor(control) else _against_lock
            yield from judge(control, rule, decisions.asked_by(rule, control), lock, held)


def _outranked_locks(control: str, decisions: Decisions) -> Iterator[tuple[Rule, Rule, Value]]:
    """Each rule that counts by its tier, with each lock that it outranks and the value which that holds."""
    asked = decisions.asked_by_rules(control)
    ranked = list(asked)
    if table.TYPES[control].adds_up:  # a list holds what is not lifted
        counting, held = ranked, {each.rule: each.value for each in decisions[control].applied}
    else:  # any other lock holds the value of the strongest exception that outranks it
        counting, held, granted = ranked[:1], {}, None
        for rule in ranked:
            granted = granted or (rule if rule.exception else None)
            held[rule] = asked[granted or rule]
    for rank, rule in enumerate(counting):
        yield from ((rule, lock, held[lock]) for lock in ranked[rank + 1 :] if lock.locked and lock in held)


def _against_floor(control: str, rule: Rule, asked: Value, floor: Rule, held: Value) -> Iterator[Finding]:
    in_the_way = _in_the_way(rule, asked, held)
    if in_the_way if table.TYPES[control].adds_up else table.TYPES[control].withholds_more(held, asked):
        fix = _how_to_lift(rule, control, in_the_way) if table.TYPES[control].adds_up else _MAKE_AN_EXCEPTION
        message = (
            f"{rule.label} sets {control!r} to {spell(asked)}, but the floor {spell(held)} of {floor.label} "
            f"holds against it. Remove this rule, or if it is meant, {fix}."
        )
        yield Finding("shadowed-lock", rule.position.place, message)


def _against_lock(control: str, rule: Rule, asked: Value, lock: Rule, held: Value) -> Iterator[Finding]:
    """Against one that is no floor. Another such lock changes it on purpose."""
    is_floor = rule.is_floor(control)
    if not table.TYPES[control].adds_up and asked != held and (is_floor or not rule.locked):
        message = (
            f"{lock.label} locks {control!r} to {spell(held)}, but {rule.label} outranks it and sets "
            f"{spell(asked)}. Such a lock holds against authors only. Narrow one of the two, or if the "
            f"second is meant to win, {_MAKE_AN_EXCEPTION}."
        )
        yield Finding("shadowed-lock", (lock if is_floor else rule).position.place, message)


def _in_the_way(rule: Rule, asked: Value, held: Value) -> list[str]:
    """The items of a floor that a rule's list would undo. Whether two regexes overlap is a guess."""
    if rule.locked is True and not asked:
        return list(keys_of(held))
    if not isinstance(asked, Mapping) or not isinstance(held, Mapping):
        return []
    others = [pattern for pattern, new in asked.items() if held.get(pattern) != new]
    return [pattern for pattern in held if pattern in others or any(map(Pattern(pattern).may_match, others))]


_HIDE = "hide_silenced_tasks"
#: The facet that is best known for a kind, though other fields hold that kind too.
_MAIN_FACETS = {
    "sql": "job.facets.sql",
    "source": "job.facets.sourceCode",
    "errors": "run.facets.errorMessage",
}
#: What lets a regex get past a namespace: the signs that end one, or a wildcard.
_PASSES_NAMESPACE = re.compile(r"(?<=.)[/:]|(?<!\\)\.[*+{]|\\[SWD]|\[\^")
_LOOSENS_NOTHING = (
    "it loosens only less specific and earlier rules that set the same, and never an author, or a rule for "
    "a hook or a backend. Spell it as that rule does, and give the exception a later place."
)


class _Wish(NamedTuple):
    """What one setting asks for, as it fares for one task or DAG."""

    origin: Origin
    #: The subject of the message "... has no effect".
    what: str
    #: The cause and the fix, if it has none here.
    why_idle: str | None


def _no_effect_findings(book: Rulebook, shared: Shared, *, judges_rules: bool) -> Iterator[Finding]:
    """Without `judges_rules`, a rule may have an effect on DAGs that are not among these."""
    dags = {subject.dag.dag_id: subject.dag for subjects in shared.values() for subject in subjects}
    for dag in (dag for dag in dags.values() if dag.opted_in and not book.selective):
        message = f"{dag.dag_id}: enable_lineage() has no effect, as [openlineage] selective_enable is off."
        yield Finding("no-effect", Place(dag.file), f"{message} Write a policy with emit=True instead.")
    asset_uris = {uri for dag in dags.values() for uri in dag.asset_uris}
    judges = (_hiding, _exceptions, _shorter_lists, partial(_without_namespace, asset_uris))
    causes_by_setting: dict[tuple[Place, str], list[str | None]] = {}
    for common, (subject, *_) in shared.items():
        for_backends = {tightened(common, Backend((str(rule.backend),))) for rule in common.backend_rules}
        for decisions in (each for each in (common, *for_backends) if not each.fault):
            for origin, message in _single_facets(decisions):
                yield Finding("partial-effect", subject.place_of(origin), message)
            for origin, what, cause in (wish for judge in judges for wish in judge(decisions)):
                if judges_rules or not origin.rule:
                    causes_by_setting.setdefault((subject.place_of(origin), what), []).append(cause)
    for (place, what), found in causes_by_setting.items():
        if all(found):
            yield Finding("no-effect", place, f"{what} has no effect: {found[0]}")


def _single_facets(decisions: Decisions) -> Iterator[tuple[Origin, str]]:
    for kind, path in _MAIN_FACETS.items():
        found = why.causes_of_item(decisions, "exclude_fields", path)
        found += why.causes_of_item(decisions, "exclude_facets", path.rpartition(".")[2])
        if decisions.events == table.TASK_EVENTS and decisions.sends[kind] != "withheld":
            rest = f"the kind {kind!r} can still leave in other fields. Add {kind!r} to 'exclude_fields'."
            yield from ((origin, f"{control!r} withholds {path}, but {rest}") for control, origin in found)


def _without_namespace(asset_uris: Collection[str], decisions: Decisions) -> Iterator[_Wish]:
    """An asset's URI can be a bare name, so a regex that matches one of those is sound."""
    settings = (*decisions["exclude_datasets"].applied, *decisions["rename_datasets"].applied)
    regexes = [(each.origin, keys_of(each.value)) for each in settings]
    regexes += [(Origin.of_rule(each.rule), each.datasets) for each in hook_filters(decisions)]
    for origin, text in ((origin, text) for origin, texts in regexes for text in texts):
        is_bare = text.startswith("/") or not _PASSES_NAMESPACE.search(text)
        if is_bare and not any(map(Pattern(text).may_match, asset_uris)):
            cause = "it has no namespace, and must match all of <namespace>/<name>. Put '.*' before the name."
            yield _Wish(origin, f"the regex {text!r}", cause)


def _hiding(decisions: Decisions) -> Iterator[_Wish]:
    """An author's alone, as an admin may turn it on before any task is silenced."""
    decision = decisions[_HIDE]
    if decisions.events == table.TASK_EVENTS and decision.value and decision.source == "author":
        cause = (
            None
            if decisions.hidden
            else "every task that it covers emits. Turn 'emit' off too, or remove it."
        )
        yield _Wish(decision.origins[0], f"turning {_HIDE!r} on", cause)


def _exceptions(decisions: Decisions) -> Iterator[_Wish]:
    for rank, rule in enumerate(decisions.rules):
        origin = Origin.of_rule(rule)
        outranked = [setting for other in decisions.rules[rank + 1 :] for setting in other.expanded.items()]
        if rule.exception and not rule.lifts:
            own = rule.expanded
            differs = any(
                name in own and not table.TYPES[name].fulfils(own[name], v) for name, v in outranked
            )
            yield _Wish(origin, "`exception: true`", None if differs else _LOOSENS_NOTHING)
        for control, item in ((control, item) for control, items in rule.lifts.items() for item in items):
            was_there = any(name == control and item in keys_of(value) for name, value in outranked)
            others = [each.value for each in decisions[control].applied if each.rule is not rule]
            cause = (
                None if was_there and not any(item in keys_of(each) for each in others) else _LOOSENS_NOTHING
            )
            yield _Wish(origin, f"lifting {item!r} from {control!r}", cause)
        for control, value in rule.controls.items():
            if HOOK in rule.scope and not table.withholds(control, value):
                yield _Wish(
                    origin, f"setting {control!r}", "a rule with a 'hook' only withholds more. Remove it."
                )


def _name_of(origin: Origin) -> str:
    return origin.rule.label if origin.rule else origin.where


def _shorter_lists(decisions: Decisions) -> Iterator[_Wish]:
    """Rules and policies that seem to take something out of a list, as only `lifts` can."""
    for control, decision in decisions.by_control.items():
        if not table.TYPES[control].adds_up:
            continue
        for setting in decision.asked:
            if setting.source == "author" and not setting.value and decision.value:
                names = " and ".join(map(_name_of, decision.origins))
                cause = f"lists add up, so {spell(decision.value)} of {names} still applies. Remove it."
                yield _Wish(setting.origin, f"setting {control!r} to []", cause)
        for rule, asked in decisions.asked_by_rules(control).items():
            outranked = decisions.rules[decisions.rules.index(rule) + 1 :]
            weaker = [each for each in decision.applied if each.rule in outranked and each.value]
            why_idle = _why_not_shorter(control, rule, asked, weaker)
            if why_idle or not rule.exception:  # an exception is meant for all of its scope
                yield _Wish(Origin.of_rule(rule), f"setting {control!r} to {spell(asked)}", why_idle)


def _why_not_shorter(control: str, rule: Rule, asked: Value, weaker: list[Setting]) -> str | None:
    if control in rule.lifts:
        return None
    if not weaker:
        is_idle = not asked and rule.locked is not True and not rule.exception
        return "lists add up, and this one adds nothing. Remove it." if is_idle else None
    standing = reduce(table.TYPES[control].combine, [each.value for each in weaker])
    left_out = keys_of(without(standing, keys_of(asked)))
    # A rule with more items is there to add those, and a lock to keep authors from changing its own.
    is_part = not rule.locked and table.TYPES[control].fulfils(standing, asked)
    if not left_out or not (rule.exception or is_part or not asked):
        return None
    names = " and ".join(_name_of(each.origin) for each in weaker)
    return (
        f"lists add up, so {spell(standing)} of {names} still applies. Remove this setting, or if the rest "
        f"is meant to be sent, {_how_to_lift(rule, control, left_out)}."
    )


_REGEX_MODE = '"match_mode": "regex"'
_GLOB = re.compile(r"(?!.*\.\*)(?=.*[*?])[\w.*?-]+")
#: Comparing names is slow, and a large rule set can hold many rules for DAGs that are gone.
_GUESSES = 20
_NAMED = 3


def dead_rules(rules: Iterable[Rule], subjects: Sequence[Subject]) -> Iterator[Finding]:
    matched = {rule for each in {s.decisions for s in subjects} for rule in each.rules + each.backend_rules}
    in_use = cache(lambda names_of: sorted({name for each in subjects for name in names_of(each.target)}))
    for number, rule in enumerate(rule for rule in rules if rule.steps() and rule not in matched):
        names = {key: in_use(names_of) for key, names_of in rule.steps().items()}
        unmet = [key for key in names if not _matches(rule.scope[key], names[key], rule.regex)]
        if not unmet:
            yield rule.finding(
                "dead-rule", "each key of this scope matches something, but never all together."
            )
            continue
        key, advice = unmet[0], None
        if number < _GUESSES:
            advice = _guess(rule, key, names[key], in_use(class_and_bases) if key == "operator" else ())
        message = f"{_quoted(rule.scope[key])} matches no {SCOPE_KEYS[key].noun}."
        yield rule.finding("dead-rule", f"{message} {advice or 'Correct it, or remove it.'}")


def _guess(rule: Rule, key: str, names: Collection[str], bases: Collection[str]) -> str | None:
    """What a scope that matches none of the names may have been meant to say."""
    text = rule.scope[key]
    glob = _GLOB.fullmatch(text) and text.replace(".", r"\.").replace("*", ".*").replace("?", ".")
    if glob and (not rule.regex or _matches(glob, names)):
        return f"A scope is no glob: write {_quoted(glob)} with {_REGEX_MODE}."
    for regex in (text, re.sub(r",\s*", "|", text), f"{text}.*" if rule.regex else text):
        if _matches(regex, names):
            return f"Did you mean {_quoted(regex)} with {_REGEX_MODE}?"
    # A class lacks its module or has an old one, and a task or a group lacks its group.
    by_end = {_last_part(name): name for name in (*bases, *names)}
    near = by_end.get(closest(_last_part(text), by_end, cutoff=0.85 if bases else 0.7) or "")
    of_base = "" if near in names else ", with `subclasses: true`"
    return near and f"Did you mean {_spelling(near, rule)}{of_base}?"


def partial_hook_names(book: Rulebook) -> Iterator[Finding]:
    """Which hooks a task uses shows only as it runs, so all that can be judged is the name's form."""
    for rule in (rule for rule in book.rules if HOOK in rule.scope):
        parts = rule.scope[HOOK].split(".")
        if len(parts) == 1 or not (rule.regex or all(part.isidentifier() for part in parts)):
            message = (
                f"{_quoted(rule.scope[HOOK])} matches no hook. Give its class's full name, with the module "
                f'that defines it, or a regex such as ".*[.]S3Hook" with {_REGEX_MODE}.'
            )
            yield rule.finding("dead-rule", message)


def near_misses(book: Rulebook, subjects: Sequence[Subject]) -> Iterator[Finding]:
    """Rules that would match a subclass's base, or a tag or an owner as other DAGs spell it."""
    targets = {subject.target._replace(task_id=subject.target.task_id and "") for subject in subjects}
    spellings: dict[str, set[str]] = {}
    for name in {name for target in targets for name in (*target.tags, *target.owners)}:
        spellings.setdefault(_folded(name), set()).add(name)
    missed: dict[tuple[Rule, str], set[str]] = {}
    for target in targets:
        for key, name, twin in _twins_of(target, spellings):
            own = {control for rule in _rules_with(key, book, target) for control in rule.expanded}
            for rule in (rule for rule in _rules_with(key, book, twin) if not own.issuperset(rule.expanded)):
                where = "" if key == "operator" else f" on {target.dag_id}"
                missed.setdefault((rule, key), set()).add(_spelling(name, rule) + where)
    for (rule, key), names in missed.items():
        code, fix = "near-miss", f"Spell them alike, or match both with {_REGEX_MODE}."
        if key == "operator":
            code, fix = "uncovered-subclass", "Add `subclasses: true`, or name each subclass too."
        matched, others = _quoted(rule.scope[key]), listed(sorted(names), _NAMED)
        yield rule.finding(code, f"this rule matches the {key} {matched}, but not {others}. {fix}")


def _twins_of(target: Target, spellings: dict[str, set[str]]) -> Iterator[tuple[str, str, Target]]:
    """A scope key and a name of the target, with the target as it would be under a name that is near."""
    # Not from BaseOperator on, which a regex would match without being meant for every task.
    for base in takewhile(lambda name: _last_part(name) != "BaseOperator", target.bases or ()):
        yield "operator", str(target.operator), target._replace(operator=base, bases=())
    for key, names in (("tag", target.tags), ("owner", target.owners)):
        for name in names:
            if others := tuple(spellings[_folded(name)] - {name}):
                twin = target._replace(tags=others) if key == "tag" else target._replace(owners=others)
                yield key, name, twin


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _rules_with(key: str, book: Rulebook, target: Target) -> list[Rule]:
    return [rule for rule in book.index.matching(target) if key in rule.scope]


def _last_part(name: str) -> str:
    return name.rpartition(".")[2]


def _matches(text: str, names: Collection[str], is_regex: bool = True) -> bool:
    if not is_regex or pattern_fault(text):
        return text in names
    pattern = Pattern(text)
    start, end = pattern.literal_ends()
    return any(name.startswith(start) and name.endswith(end) and pattern.may_match(name) for name in names)


def _spelling(name: str, rule: Rule) -> str:
    """The scope value that matches a name, wherever its DAG file lies."""
    regex = _quoted(PATH_HASH.sub(lambda _: r"\w+", re.escape(name)))
    if rule.regex:
        return regex
    return f"{regex} with {_REGEX_MODE}" if PATH_HASH.search(name) else _quoted(name)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
