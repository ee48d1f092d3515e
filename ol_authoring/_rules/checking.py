"""Turns written entries into rules, and into findings for those that are invalid."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache

from ol_authoring._core import controls as table
from ol_authoring._core.errors import brief, did_you_mean
from ol_authoring._core.findings import Finding
from ol_authoring._core.places import Place
from ol_authoring._core.values import Value, check_text, clean_flag
from ol_authoring._rules.document import Document, WithDuplicate
from ol_authoring._rules.rule import Position, Rule
from ol_authoring._rules.scopes import SCOPE_KEYS

RULE_KEYS = ("scope", "controls", "match_mode", "locked")
MATCH_MODES = ("exact", "regex")

#: Gives the names of the controls that the installed provider knows.
ProviderControls = Callable[[], Collection[str]]


def rules_in(
    document: Document, holder: str, provider_controls: ProviderControls
) -> tuple[list[Rule], list[Finding]]:
    """The valid rules of a document, and a finding for each of the others."""
    rules, findings = [], []
    lines = document.lines or [0] * len(document.entries)
    for number, (entry, line) in enumerate(zip(document.entries, lines, strict=False), 1):
        position = Position(holder, number, line)
        try:
            rule = _rule(entry, position, provider_controls)
        except ValueError as error:
            findings.append(Finding("invalid-rule", position.place, f"rule {number} is invalid: {error}"))
            continue
        rules.append(rule)
        for message in table.warnings_about(rule.controls):
            findings.append(Finding("no-effect", position.place, message))
    if not document.is_ascii:
        findings += _separate_accents(rules)
    findings += [Finding("no-effect", Place(holder, line), message) for line, message in document.warnings]
    return rules, findings


def _separate_accents(rules: list[Rule]) -> Iterator[Finding]:
    for rule in rules:
        for text in rule.scope.values():
            if not unicodedata.is_normalized("NFC", text):
                message = (
                    f"{text!a} has an accent as a character of its own, so it does not match the id "
                    "that looks the same. Type the letter anew."
                )
                yield Finding("no-effect", rule.position.place, message)


def fault_in(entry: object) -> str | None:
    """The cause and the fix, if the entry is no valid rule."""
    try:
        _rule(entry, Position(""), provider_controls=tuple)
    except ValueError as error:
        return str(error)
    return None


def _rule(entry: object, position: Position, provider_controls: ProviderControls) -> Rule:
    """The rule that an entry spells, or ValueError with cause and fix."""
    written = _mapping("a rule", entry, if_doubled="Keep one, or start a new rule there.")
    _check_keys("a rule", written, RULE_KEYS)
    if "scope" not in written:
        raise ValueError("it has no 'scope'. Write \"scope\": {} for a rule that covers everything.")
    mode = written.get("match_mode", "exact")
    if mode not in MATCH_MODES:
        raise ValueError(f"'match_mode' is {brief(mode)}. {did_you_mean(mode, MATCH_MODES)}")
    regex = mode == "regex"
    scope = _scope(written["scope"], regex=regex)
    controls = _controls(written.get("controls", {}), provider_controls)
    if table.DAG_EVENTS in controls and any(SCOPE_KEYS[key].tasks_only for key in scope):
        raise ValueError(f"{table.DAG_EVENTS!r} means nothing for a task. Move it to a DAG's rule.")
    return Rule(scope, controls, position, regex, clean_flag("locked", written.get("locked", False)))


def _scope(value: object, *, regex: bool) -> dict[str, str]:
    written = _mapping("'scope'", value)
    _check_keys("'scope'", written, SCOPE_KEYS)
    scope = {}
    for key, text in written.items():
        if isinstance(text, list):
            raise ValueError(f'{key!r} is a list. Use a regex such as "a|b", with "match_mode": "regex".')
        if text is None:
            raise ValueError(f"{key!r} has no value. Give it one, or remove it.")
        if not isinstance(text, str):
            raise ValueError(f"{key!r} must be a string, not {brief(text)}. Put it in quotes.")
        check_text(key, text, regex=regex)
        scope[key] = text
    _check_combination(tuple(scope))
    return scope


@cache
def _check_combination(names: tuple[str, ...]) -> None:
    """A clash is reported first, as adding a missing key would not mend it."""
    keys = [SCOPE_KEYS[name] for name in names]
    for key in keys:
        if any(other in names for other in key.excludes):
            others = " or ".join(map(repr, key.excludes))
            raise ValueError(f"{key.name!r} cannot be combined with {others}. Keep one of them.")
    for key in keys:
        if key.needs and key.needs not in names:
            noun = SCOPE_KEYS[key.needs].noun
            raise ValueError(f'{key.name!r} needs a {key.needs!r}. For any {noun}, use the regex ".*".')


def _controls(value: object, provider_controls: ProviderControls) -> dict[str, Value]:
    written = _mapping("'controls'", value)
    if not written:
        raise ValueError('it sets no control. Write for example "controls": {"emit": false}.')
    for name in written:
        if name not in table.TYPES and (fix := _right_level(name)):
            raise ValueError(f"{name!r} is no control. {fix}")
    controls = {}
    for name, given in written.items():
        if name in table.TYPES or name not in provider_controls():
            controls[name] = table.clean(name, given)
    return controls


def _mapping(what: str, value: object, if_doubled: str = "Keep one.") -> Mapping[str, object]:
    if type(value) is dict:  # nearly always, and far quicker to test for
        return value
    if not isinstance(value, Mapping):
        raise ValueError(f"{what} must be an object in braces, not {brief(value)}.")
    if isinstance(value, WithDuplicate):
        raise ValueError(f"the key {brief(value.duplicate)} stands twice in {what}. {if_doubled}")
    return value


def _check_keys(what: str, written: Mapping[str, object], known: Collection[str]) -> None:
    for key in written:
        if key not in known:
            fix = _right_level(key) or did_you_mean(key, known)
            raise ValueError(f"unknown key {brief(key)} in {what}. {fix}")


def _right_level(key: str) -> str | None:
    """The fix for a known key at the wrong level, or run together with its value."""
    name, colon, _ = str(key).partition(":")
    if colon and any(name in known for known in (RULE_KEYS, SCOPE_KEYS, table.TYPES)):
        return "Put a space after the colon."
    if key in RULE_KEYS:
        return "Move it out, beside 'scope' and 'controls'."
    if key in SCOPE_KEYS:
        return "Move it into 'scope'."
    if key in table.TYPES:
        return "Move it into 'controls'."
    return None
