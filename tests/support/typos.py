"""Mistypes one key or one fixed word of a rule, in the ways that people do."""

import string

from ol_authoring._core.values import MASKS
from ol_authoring._fields.kinds import KINDS

FIXED_WORDS = {*KINDS, *MASKS, "floor", "regex", "true", "false"}


def mistyped(word, rng):
    at = rng.randrange(len(word) - 1)
    letter = rng.choice(string.ascii_lowercase)
    slips = [
        word[:at] + word[at + 1 :],
        word[:at] + word[at + 1] + word[at] + word[at + 2 :],
        word[:at] + letter + word[at:],
        word[:at] + letter + word[at + 1 :],
        word[:-1],
        f"{word}s",
        word.capitalize(),
    ]
    return rng.choice([slip for slip in slips if slip.lower() not in FIXED_WORDS and slip != word])


def each_typo(node, rng):
    """A copy for each key and fixed word, in which that one is mistyped."""
    if isinstance(node, dict):
        for key, value in node.items():
            wrong = mistyped(key, rng)
            yield {wrong if other == key else other: node[other] for other in node}
            yield from ({**node, key: changed} for changed in each_typo(value, rng))
    elif isinstance(node, list):
        for at, item in enumerate(node):
            yield from ([*node[:at], changed, *node[at + 1 :]] for changed in each_typo(item, rng))
    elif str(node).lower() in FIXED_WORDS:
        yield mistyped(str(node).lower(), rng)
