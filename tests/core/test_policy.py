import copy
import pickle
import re
from typing import get_type_hints

import pytest

from ol_authoring import Controls, Policy, PolicyError, PolicyWarning
from ol_authoring._core.controls import NAMES

pytestmark = pytest.mark.once


def test_the_typed_keywords_are_the_controls_of_the_table():
    assert tuple(get_type_hints(Controls)) == NAMES


def test_a_policy_is_an_immutable_hashable_value():
    policy = Policy(emit=False, exclude_facets=["sql", "schema"])
    same = Policy(emit_task_events=False, emit_dag_events=False, exclude_facets=("schema", "sql", "sql"))
    assert {policy, same, pickle.loads(pickle.dumps(policy)), copy.deepcopy(policy)} == {policy}
    assert policy != Policy(emit=False)
    with pytest.raises(AttributeError, match="immutable"):
        policy.emit = True
    with pytest.raises(TypeError):
        policy.controls["emit"] = True


def test_renames_are_a_value_too_and_their_order_counts():
    written = {"b/.*": "b/b", "a/.*": "a/a"}
    policy = Policy(rename_datasets=written)
    assert {pickle.loads(pickle.dumps(policy)), copy.deepcopy(policy), eval(repr(policy))} == {policy}
    assert policy != Policy(rename_datasets=dict(reversed(written.items())))
    written.clear()
    assert policy.controls["rename_datasets"] == {"b/.*": "b/b", "a/.*": "a/a"}
    with pytest.raises(TypeError, match="immutable"):
        policy.controls["rename_datasets"]["c"] = "c/c"


def test_a_policy_that_the_first_release_pickled_still_opens():
    pickled = b"col_authoring._core.policy\ntrusted\np0\n((dp1\nVemit\np2\nI00\nstp3\nRp4\n."
    assert pickle.loads(pickled) == Policy(emit=False)


def test_none_leaves_a_control_unset():
    assert Policy(emit=False) | Policy(emit=None, exclude_facets=None) == Policy(emit=False)


@pytest.mark.parametrize(
    ("below", "above", "layered"),
    [
        ({"emit": False, "hook_lineage": False}, {"emit": True}, {"emit": True, "hook_lineage": False}),
        ({"emit_task_events": True}, {"emit": False}, {"emit": False}),
        ({"emit": False}, {"emit_dag_events": True}, {"emit_task_events": False, "emit_dag_events": True}),
        ({"exclude_datasets": ["a"]}, {"exclude_datasets": ["b"]}, {"exclude_datasets": ["a", "b"]}),
        ({"exclude_datasets": ["a"]}, {"exclude_datasets": []}, {"exclude_datasets": ["a"]}),
        ({"max_event_bytes": 1000}, {"max_event_bytes": 2000}, {"max_event_bytes": 2000}),
        (
            {"rename_datasets": {"a": "x/a", "b": "x/b"}},
            {"rename_datasets": {"b": "y/b"}},
            {"rename_datasets": {"b": "y/b", "a": "x/a"}},
        ),
    ],
)
def test_the_right_side_is_layered_over_the_left(below, above, layered):
    assert Policy(**below) | Policy(**above) == Policy(**layered)


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        ({"include_source": False}, "unknown control 'include_source'. Did you mean 'include_source_code'?"),
        ({"emmit": None}, "Did you mean 'emit'?"),
        ({"emit": "false"}, "Drop the quotes"),
        ({"emit": 0}, "must be true or false, not 0"),
        ({"exclude_datasets": "tmp.*"}, "Write ['tmp.*']"),
        ({"exclude_datasets": ["*_tmp"]}, "write '.*' for '*'"),
        ({"exclude_datasets": ["tmp("]}, "bad regex"),
        ({"exclude_datasets": ["tmp\b"]}, "double it"),
        ({"exclude_facets": [1]}, "must be a string"),
        ({"mask": ["email"]}, "'email', which is no mask. Did you mean 'emails'?"),
        ({"mask": ["passwords"]}, "Use one of: secrets,"),
        ({"mask": [r"E-\d+"]}, "goes into mask_patterns"),
        ({"mask": "secrets"}, "Write ['secrets']"),
        ({"mask": True}, "List those that you want, out of ['secrets',"),
        ({"mask_secrets": True}, "give 'mask' the list ['secrets']"),
        ({"mask_patterns": ["E-("]}, "bad regex"),
        ({"mask_patterns": "E{1,2}"}, "Write ['E{1,2}']"),
        ({"mask_patterns": {"E-1": "X"}}, "must be a list"),
        ({"mask_patterns": [re.compile("E-1")]}, "must be a string"),
        ({"rename_datasets": ["a/b"]}, "must be a dict from regex to replacement"),
        ({"rename_datasets": {"*": "a/b"}}, "bad regex"),
        ({"rename_datasets": {"a/(.*)": r"a/\2"}}, "group"),
        ({"rename_datasets": {"a/(?P<table>.*)": r"a/\g<name>"}}, "group"),
        ({"rename_datasets": {"a/(.*)": "a/\1"}}, "double it"),
        ({"rename_datasets": {"a/.*": ""}}, "exclude_datasets"),
        ({"rename_datasets": {"s3://a/.*": "s3://a"}}, "both a namespace and a name"),
        *(({"max_event_bytes": size}, "must be a positive integer") for size in (0, -1, 3e5, True, "300 KB")),
        ({"max_event_bytes": "300000"}, "without quotes"),
    ],
)
def test_a_wrong_control_is_refused_with_place_cause_and_fix(controls, message):
    with pytest.raises(PolicyError, match=r"test_policy\.py:\d+: ") as error:
        Policy(**controls)
    assert message in str(error.value)


def test_only_a_dataset_regex_that_looks_like_a_glob_warns():
    with pytest.warns(PolicyWarning, match=r"not a glob. Did you mean 's3://vault/\.\*'") as caught:
        Policy(exclude_datasets=["s3://vault/*", "s3://tmp/.*", r"db/t_\d*", "db/[a-z]*"])
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        ({"rename_datasets": {"s3://lake/*": "s3://lake/all"}}, "not a glob"),
        ({"rename_datasets": {"a/(.*)": "b/$1"}}, r"For a group, write \\1"),
        ({"rename_datasets": {"s3://lake/c/dt=*": "s3://lake/c"}}, "not a glob"),
        ({"rename_datasets": {"a/(.*)": "b/{1}"}}, r"For a group, write \\1"),
        ({"mask_patterns": ["E-*"]}, "not a glob"),
        ({"mask_patterns": ["emails"]}, "give that name to 'mask'"),
        ({"mask_patterns": [r"/E-\d+/i"]}, "searches for the slashes"),
    ],
)
def test_a_regex_a_rename_or_a_size_that_is_unlikely_to_be_meant_warns(controls, message):
    with pytest.warns(PolicyWarning, match=message):
        Policy(**controls)


def test_only_a_near_miss_of_a_known_facet_warns():
    with pytest.warns(PolicyWarning, match="'sourcecode'.*Did you mean 'sourceCode'") as caught:
        Policy(exclude_facets=["sourcecode", "sql", "acme_billing"])
    assert len(caught) == 1
