"""The engine with a timeout gives the answers of `re`."""

import random
import re
import sys
import warnings

import pytest

from ol_authoring._core.patterns import Pattern, timed

pytestmark = pytest.mark.once

# `re` and `regex` disagree on the case or the class of many of these.
LETTERS = "aabAkKsS_1:/{} \n²äÄ\u0308\u093fक\u017f\u212aİ\u0131ß٣\x1c😀"
CLASSES = r"\w \W \d \D \s \S \n [ab] [^a] [a-z] [^\W\d] [:/] [[:alpha:]] [+--] [^\s\S]"
SIGNS = [*"aabks_äßİ\u0131:/}.", *CLASSES.split(), "{e}", "{tenant}", "{s<=1}"]
ANCHORS = ["^", "$", r"\A", r"\Z", r"\b", r"\B", "(?<=a)", r"(?<!\w)", "(?#a)", "(?!)", " "]
GROUPS = ["(", "(", "(?:", "(?=", "(?!", "(?i:", "(?-i:", "(?s:", "(?a:", "(?m:", "(?x:"]
REPEATS = ["", "", "", "*", "+", "?", "*?", "+?", "{2}", "{,2}", "{1,}"]
FLAGS = ["", "", "(?i)", "(?s)", "(?a)", "(?ai)", "(?m)", "(?x)"]


def random_regex(rng, depth=2):
    parts = []
    for _ in range(rng.randint(1, 3)):
        roll = rng.random()
        if roll < 0.15:
            parts.append(rng.choice([*ANCHORS, "|", "|", "|"]))
        elif roll < 0.45 and depth:
            parts.append(f"{rng.choice(GROUPS)}{random_regex(rng, depth - 1)}){rng.choice(REPEATS)}")
        else:
            parts.append(rng.choice(SIGNS) + rng.choice(REPEATS))
    return "".join(parts)


@pytest.mark.parametrize("seed", range(4))
def test_random_regexes_get_the_answers_of_re_in_any_script(seed):
    rng = random.Random(seed)
    answers = []
    for _ in range(200):
        text = rng.choice(FLAGS) + random_regex(rng) + rng.choice(["", ".*"])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                compiled = re.compile(text)
            except re.error:
                continue
        letters = rng.sample(LETTERS, 4)
        for _ in range(12):
            subject = "".join(rng.choices(letters, k=rng.randint(0, 4)))
            answers.append(bool(compiled.fullmatch(subject)))
            assert (timed.groups(text, subject, 60) is not None) == answers[-1], (text, subject)
            assert Pattern(text).matches(subject) == answers[-1], (text, subject)
            found = [match.span() for match in compiled.finditer(subject)]
            assert timed.spans(text, subject, 60) == Pattern(text).spans(subject) == found, (text, subject)
    assert min(answers.count(True), answers.count(False)) > 150


@pytest.mark.parametrize(
    ("text", "replacement", "subject"),
    [
        (r"(\w+/)+(?P<table>\w+?)_\d+(\.csv)?", r"lake/\g<table>\3", "a/b/工资_2026"),
        (r"(?i)(?:(hr|ops)\.?)+/(.*)", r"\1/\2/\g<0>", "HR.ops/Ä"),
    ],
)
def test_a_replacement_gets_the_groups_of_re(text, replacement, subject):
    match = re.fullmatch(text, subject)
    assert timed.groups(text, subject, 60) == match.groups()
    assert Pattern(text).replaced(subject, replacement) == match.expand(replacement)


NAMES = ["area_m².csv", "वेतन/किताब.csv", "geha\u0308lter", "工资表", "İSTANBUL"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("text", "matching"),
    [
        ("(?i).*secret.*", "s3://SECRET/"),
        ("(?i)(.*/)*secret.*", "s3://b/Secret_"),
        (r"(\w+[:/]+)+hr/.*", "s3://b/hr/"),
        ("([^/]*/)+{tenant}/.*", "s3://b/{tenant}/"),
    ],
)
def test_a_name_in_any_script_gets_an_answer(text, matching, name):
    assert Pattern(text).matches(matching + name)
    assert not Pattern(text).matches("s3://b/open/" + name)


@pytest.mark.parametrize(
    ("text", "matching", "other"),
    [
        (r"(\w+)(?:_\1)+", "m²_m²", "m²_m2"),
        (r"(?i)(?P<env>\w+)(?:_(?P=env))+", "ä_Ä", "ä_a"),
        (r"(?:(<)?\w+(?(1)>|;))+", "<a>", "<a;"),
        (r"(?>a+)+a?b|(?:c++)+c", "aab", "cc"),
    ],
)
def test_references_and_atomic_groups_keep_their_meaning(text, matching, other):
    if "(?>" in text and sys.version_info < (3, 11):
        pytest.skip("`re` has no atomic groups yet")
    assert re.fullmatch(text, matching) and Pattern(text).matches(matching)
    assert not re.fullmatch(text, other) and not Pattern(text).matches(other)
