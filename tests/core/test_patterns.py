import random
import re
import subprocess
import sys
import warnings

import pytest

from ol_authoring._core.patterns import Pattern, PatternIndex, SlowPatternError, pattern_fault

pytestmark = pytest.mark.once

PIECES = (
    r"a b ab é _ - . \. \d \w \x61 \1 \\ * + ? {2} {,2} { } ^ $ | "
    r"( ) (?: (?i) (?!a) (?#a) [ab] [^a] [a-z] [|(] [ ] {e} {s<=1} {,} [[:alpha:]] [+--] (?<=a) \b"
)


@pytest.mark.filterwarnings("ignore::FutureWarning")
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
        assert bool(index.find(subject)) == bool(compiled.fullmatch(subject)), (text, subject)
        if subject:  # on an empty text, the two disagree about \b under a repeat
            assert Pattern(text).spans(subject) == [each.span() for each in compiled.finditer(subject)], text


@pytest.mark.parametrize("name", ["area_m².csv", "वेतन/किताब.csv", "geha\u0308lter", "工资表", "İSTANBUL"])
@pytest.mark.parametrize(
    ("text", "matching"),
    [
        ("(?i)(.*/)*secret.*", "s3://b/Secret_"),
        (r"(\w+[:/]+)+hr/.*", "s3://b/hr/"),
        ("([^/]*/)+{env}/.*", "s3://b/{env}/"),
        (r"s3://b/\N{DOLLAR SIGN}{2}.*", "s3://b/$$"),
    ],
)
def test_a_name_in_any_script_gets_an_answer(text, matching, name):
    assert Pattern(text).matches(matching + name)
    assert not Pattern(text).matches("s3://b/open/" + name)


@pytest.mark.parametrize(
    ("text", "replacement", "subject"),
    [
        (r"(\w+/)+(?P<table>\w+?)_\d+(\.csv)?", r"lake/\g<table>\3", "a/b/工资_2026"),
        (r"(?i)(?:(hr|ops)\.?)+/(.*)", r"\1/\2/\g<0>{1}", "HR.ops/Ä"),
    ],
)
def test_a_replacement_gets_the_groups_of_re(text, replacement, subject):
    assert Pattern(text).replaced(subject, replacement) == re.fullmatch(text, subject).expand(replacement)


@pytest.mark.filterwarnings("error")
def test_a_regex_that_re_warns_of_is_valid_whatever_the_filters():
    assert pattern_fault("[[x]y") is None and Pattern("[[x]y").matches("[y")


def test_only_a_process_that_matches_a_regex_imports_the_engine():
    code = """if True:
        import sys
        from ol_authoring._rules.scopes import Target
        from ol_authoring._decisions.rulebook import Rulebook, Sources
        rule = dict(scope={"dag_id": "hr_.*"}, match_mode="regex", controls={"exclude_datasets": ["a.*"]})
        book = Rulebook(Sources(entries=[rule]))
        for dag_id in ("sales", "hr_pay"):
            print(len(book.decide(Target(dag_id)).rules), "regex" in sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "0 False\n1 True\n"


def test_a_regex_on_which_re_hangs_is_answered():
    pattern = Pattern("([a-z]+_?)+_prod")
    assert not pattern.matches("customer_orders_daily_aggregation_pipeline_staging")
    assert pattern.matches("customer_orders_daily_aggregation_pipeline_prod")


def test_a_regex_without_an_answer_in_time_is_an_error_not_a_mismatch():
    with pytest.raises(SlowPatternError, match="Rewrite it"):
        Pattern("(a|aa)+b").matches("a" * 80)
