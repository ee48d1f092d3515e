"""Invalid rules that may have protected something. To skip one would let out what it was meant to withhold.

Nothing here mends a rule. It only tells, from what can still be read, how much to withhold.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from ol_authoring._core import controls as table
from ol_authoring._core.errors import closest
from ol_authoring._core.findings import Finding
from ol_authoring._core.patterns import pattern_fault
from ol_authoring._rules import checking
from ol_authoring._rules.rule import FLOOR, Rule, RulePosition
from ol_authoring._rules.scopes import BACKEND, SCOPE_KEYS

_KEYS_THAT_MATCH = frozenset({"scope", "match_mode", "subclasses"})
_TRUE_OR_FALSE = ("true", "false", "yes", "no", "on", "off")


class BrokenRule(NamedTuple):
    fault: Finding
    #: A rule without controls for each scope that may have been meant. The first is the likeliest.
    readings: tuple[Rule, ...]
    #: Why it is not skipped. It follows the words "the rule".
    reason: str

    @property
    def withheld(self) -> str:
        """What it costs, for a message."""
        if self.readings[0].scope:
            return f"no event of its scope is sent, as the rule {self.reason}"
        return f"no event is sent, as the rule {self.reason}"


def of_entry(
    entry: object, position: RulePosition, fault: Finding, *, is_in_file: bool, may_be_cut_off: bool
) -> BrokenRule | None:
    """None for an invalid rule that is skipped."""
    if _may_name_backend(entry):
        reason = "may be for a backend"
    elif _may_be_floor(entry):
        reason = "may be a floor"
    elif is_in_file and _may_be_locked(entry):  # in `emission_policy` the provider skips it, and so do we
        reason = "may be a lock"
    elif may_be_cut_off:
        reason = "is the last of a YAML file, which may be cut off"
    else:
        return None
    readings = list(_readings(entry, position, may_be_cut_off)) or [Rule({}, {}, position)]
    return BrokenRule(fault, tuple(replace(rule, fault=fault) for rule in readings), reason)


def _may_be_floor(entry: object) -> bool:
    """Whether it says `locked: floor`, however that is misspelt or misplaced."""
    if "locked" in _doubled_keys(entry):
        return True
    for key, value in _locks_and_strays(entry):
        meant = _meant_key(key)
        if meant == FLOOR and value is not False:
            return True
        if isinstance(value, str):
            word = closest(value, (FLOOR, *_TRUE_OR_FALSE))
            if word == FLOOR or (meant == "locked" and word is None):
                return True
    return False


def _may_be_locked(entry: object) -> bool:
    return any(_meant_key(key) == "locked" and value is not False for key, value in _locks_and_strays(entry))


def _may_name_backend(entry: object) -> bool:
    """Whether it has the key `backend`, however that is misspelt or misplaced."""
    if not isinstance(entry, Mapping):
        return False
    keys = [*entry, *(key for part in entry.values() if isinstance(part, Mapping) for key in part)]
    words = (BACKEND, *checking.OTHER_WORDS[BACKEND])
    known = {*checking.RULE_KEYS, *SCOPE_KEYS, *table.TYPES} - {
        BACKEND
    }  # "description" is near "destination"
    return any(closest(str(key).partition(":")[0], words, cutoff=0.7) for key in keys if key not in known)


def _readings(entry: object, position: RulePosition, may_be_cut_off: bool) -> Iterator[Rule]:
    """Nothing, if the scope cannot be trusted. Without controls, it may be where the text ends."""
    if not isinstance(entry, Mapping) or _KEYS_THAT_MATCH.intersection(_doubled_keys(entry)):
        return
    if not isinstance(entry.get("controls"), Mapping) or not entry["controls"]:
        return
    try:
        rule = checking.scope_of(entry, position)
    except ValueError:
        return
    # `match_mode` and `subclasses` widen a scope, and either may be what is misspelt or cut off.
    as_regex, with_subclasses = [rule.regex], [rule.subclasses]
    if "match_mode" not in entry and not any(map(pattern_fault, rule.scope.values())):
        as_regex.append(True)
    if "subclasses" not in entry and "operator" in rule.scope:
        if any(value is True and _meant_key(key) != "locked" for key, value in _locks_and_strays(entry)):
            with_subclasses = [True]
        elif may_be_cut_off:
            with_subclasses.append(True)
    for regex, subclasses in product(as_regex, with_subclasses):
        yield replace(rule, regex=regex, subclasses=subclasses)


def _locks_and_strays(entry: object) -> Iterator[tuple[object, object]]:
    """The key `locked`, and each key that is unknown where it stands, with their values."""
    if not isinstance(entry, Mapping):
        return
    for key, value in entry.items():
        if key == "locked" or key not in checking.RULE_KEYS:
            yield key, value
        if isinstance(value, Mapping):
            yield from (pair for pair in value.items() if pair[0] not in (*SCOPE_KEYS, *table.TYPES))


def _meant_key(key: object) -> str | None:
    if FLOOR in str(key).lower():  # as in `locked:floor`, which is one word to YAML
        return FLOOR
    return closest(key, (*checking.RULE_KEYS, FLOOR))


def _doubled_keys(entry: object) -> list[str]:
    return getattr(entry, "duplicates", [])
