"""The provider's four legacy options, as rules."""

import re
from collections.abc import Mapping

from ol_authoring._core.errors import UnreadableError, brief
from ol_authoring._core.values import Value
from ol_authoring._rules.rule import Rule, RulePosition

#: The boolean options, each with the global controls that it stands for.
_SWITCHES: Mapping[str, Mapping[str, Value]] = {
    "disable_source_code": {"include_source_code": False},
    "include_full_task_info": {"include_full_task_info": True},
    "selective_enable": {"emit": False},
}
OPTIONS = ("disabled_for_operators", *_SWITCHES)
SELECTIVE = "[openlineage] selective_enable"

_TRUE = frozenset({"true", "t", "1", "yes", "y", "on"})
_FALSE = frozenset({"false", "f", "0", "no", "n", "off", ""})
_COMMENT = re.compile(r"#.*")
_NAME = re.compile(r"""[^\s;,"'\[\]]+""")


def is_true(text: str) -> bool:
    """A boolean option as people spell it. A guess could send what the admin meant to withhold."""
    word = text.partition("#")[0].strip().strip("\"'").lower()
    if word not in _TRUE and word not in _FALSE:
        raise UnreadableError(f"{brief(text)} is neither true nor false. Write True or False.")
    return word in _TRUE


def rules_for(option: str, text: str) -> list[Rule]:
    """The rules that one legacy option stands for."""
    position = RulePosition(f"[openlineage] {option}")
    if option == "disabled_for_operators":
        names = dict.fromkeys(_NAME.findall(_COMMENT.sub("", text)))  # whatever separates or quotes them
        return [Rule(position, {"operator": name}, {"emit": False}) for name in names]
    if is_true(text):
        return [Rule(position, {}, _SWITCHES[option])]
    return []
