"""The code blocks of the README and the manual."""

import re
from typing import NamedTuple

from tests.support.home import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
_BLOCK = re.compile(r"^(?:<!-- test: (\w+) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    #: The test that checks this block, from a `<!-- test: name -->` above it. Empty for the general one.
    owner: str
    language: str
    text: str
    heading: str

    @property
    def file(self):
        """The name that a first line such as `# rules.yaml` gives it."""
        named = re.match(r"# (\S+\.\w+)\n", self.text)
        return named and named[1]


def blocks(page, owner=None):
    text = (ROOT / page).read_text()
    found = [
        Block(
            match[1] or "",
            match[2],
            match[3],
            re.findall(r"^#+ (.*)", _BLOCK.sub("", text[: match.start()]), re.MULTILINE)[-1],
        )
        for match in _BLOCK.finditer(text)
    ]
    assert 2 * len(found) == text.count("```"), f"{page} has a block that is not recognised"
    return [block for block in found if owner in (None, block.owner)]


def is_part_of(part, whole):
    if isinstance(part, dict):
        return all(key in whole and is_part_of(value, whole[key]) for key, value in part.items())
    if isinstance(part, list):
        return all(any(is_part_of(item, other) for other in whole) for item in part)
    return part == whole
