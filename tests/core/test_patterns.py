import random
import re
import warnings

import pytest

from ol_authoring._core.patterns import Pattern, PatternIndex, SlowPatternError, pattern_fault

pytestmark = pytest.mark.once

PIECES = (
    r"a b ab é _ - . \. \d \w \x61 \1 \\ * + ? {2} {,2} { } ^ $ | "
    r"( ) (?: (?i) (?!a) (?#a) [ab] [^a] [a-z] [|(] [ ]"
)


@pytest.mark.parametrize("seed", range(4))
def test_validity_and_indexed_matching_are_those_of_re(seed):
    rng = random.Random(seed)
    for _ in range(2500):
        subjects = ["".join(rng.choices("abA_.1-é", k=rng.randint(0, 3))) for _ in range(8)]
        compare_with_re("".join(rng.choices(PIECES.split(), k=rng.randint(1, 6))), subjects)


def compare_with_re(text, subjects):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compiled = re.compile(text)
        except re.error:
            assert pattern_fault(text)
            return
    assert pattern_fault(text) is None
    index = PatternIndex()
    index.setdefault(text, "found", regex=True)
    for subject in [*subjects, *(re.sub(r"\W", "", text) + subject for subject in ("", "a", "b"))]:
        assert bool(index.find(subject)) == bool(compiled.fullmatch(subject))


def test_a_regex_on_which_re_hangs_is_answered():
    pattern = Pattern("([a-z]+_?)+_prod")
    assert not pattern.matches("customer_orders_daily_aggregation_pipeline_staging")
    assert pattern.matches("customer_orders_daily_aggregation_pipeline_prod")


def test_a_regex_without_an_answer_in_time_is_an_error_not_a_mismatch():
    with pytest.raises(SlowPatternError, match="Rewrite it"):
        Pattern("(a|aa)+b").matches("a" * 80)
