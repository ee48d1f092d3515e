import pytest

from ol_authoring import Policy
from ol_authoring._core.errors import Place
from ol_authoring._core.policy import Layer
from ol_authoring._core.record import Record, RecordError, decode, encode

pytestmark = pytest.mark.once

#: As the first release stores it. It must open, whole, in every later one.
FORMAT_1 = (
    '{"dag":[["DAG",{"emit":false,"exclude_facets":["sql"]}]],'
    '"tasks":[[[["task",{"emit":true}],["DAG",{"emit":false,"exclude_facets":["sql"]}]],["a","b"]]],"v":1}'
)
#: The same holds for this one.
FORMAT_2 = (
    '{"dag":[["DAG",{"include_only":["docs","lineage"]}]],'
    '"tasks":[[[["task",{"exclude_fields":["outputs.facets.schema","people"]}]],["a"]]],"v":2}'
)
WITH_SHAPING = (
    '{"dag":[["DAG",{"mask":["cards","secrets"],"mask_patterns":["E-\\\\d+"],"max_event_bytes":300000,'
    '"rename_datasets":{"z/(.*)":"y/\\\\1","a/.*":"a/b"}}]],"tasks":[],"v":2}'
)
WITH_BASES = '{"bases":{"a.Vault":["b.Bash","b.Base"]},"dag":[],"tasks":[],"v":2}'
ON_DAG = Layer(Policy(emit=False, exclude_facets=["sql"]), "DAG", Place("DAG"))
ON_TASK = Layer(Policy(emit=True), "task", Place("task"))


def test_format_1_opens_whole():
    record = decode(FORMAT_1)
    assert (record.dag, record.tasks) == ((ON_DAG,), {"a": (ON_TASK, ON_DAG), "b": (ON_TASK, ON_DAG)})


def test_format_2_opens_whole_and_is_written_only_for_the_controls_that_need_it():
    allow_list = Layer(Policy(include_only=["docs"]), "DAG", Place("DAG"))
    exclusion = Layer(Policy(exclude_fields=["people", "outputs.facets.schema"]), "task", Place("task"))
    record = decode(FORMAT_2)
    assert (record.dag, record.tasks) == ((allow_list,), {"a": (exclusion,)})
    assert encode(record) == FORMAT_2
    assert encode(Record((ON_DAG,), {"a": (exclusion,)})).endswith('"v":2}')
    assert encode(Record((ON_DAG,), {"a": (ON_TASK,)})).endswith('"v":1}')


def test_format_2_opens_with_its_bases():
    assert decode(WITH_BASES).bases == {"a.Vault": ("b.Bash", "b.Base")}
    assert encode(decode(WITH_BASES)) == WITH_BASES


def test_format_2_opens_with_masks_a_size_limit_and_renames_in_their_order():
    policy = Policy(
        mask=["secrets", "cards"],
        mask_patterns=[r"E-\d+"],
        rename_datasets={"z/(.*)": r"y/\1", "a/.*": "a/b"},
        max_event_bytes=300_000,
    )
    assert decode(WITH_SHAPING).dag == (Layer(policy, "DAG", Place("DAG")),)
    assert encode(decode(WITH_SHAPING)) == WITH_SHAPING
    for name, value in policy.controls.items():
        assert encode(Record((Layer(Policy(**{name: value}), "DAG", Place("DAG")),), {})).endswith('"v":2}')


def test_a_record_holds_no_place_no_order_and_no_task_that_only_inherits():
    moved = Layer(ON_TASK.policy, "task", Place("dag.py", 9))
    assert (
        encode(Record((ON_DAG,), {"c": (ON_DAG,), "b": (moved, ON_DAG), "a": (ON_TASK, ON_DAG)})) == FORMAT_1
    )
    assert encode(Record((), {"a": (Layer(Policy(), "task", Place("dag.py", 1)),)})) is None


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "[]",
        FORMAT_1[:-9],
        FORMAT_1.replace("false", '"no"'),
        FORMAT_1.replace("emit", "omit"),
        FORMAT_1.replace('"task"', '"job"'),
        FORMAT_1.replace('["a","b"]', '"ab"'),
        FORMAT_1.replace('"v":1', '"v":true'),
        FORMAT_1.replace('"tasks"', '"task_list"'),
        WITH_SHAPING.replace("300000", "true"),
        WITH_SHAPING.replace('"a/b"', "7"),
        WITH_BASES.replace('"v":2', '"v":1'),
        WITH_BASES.replace('"b.Base"', "7"),
        WITH_BASES.replace('["b.Bash","b.Base"]', '"b.Bash"'),
    ],
)
def test_a_damaged_record_is_refused(text):
    with pytest.raises(RecordError, match="damaged"):
        decode(text)


def test_a_record_of_a_later_release_is_refused():
    with pytest.raises(RecordError, match=r"format 3.*Install the same"):
        decode(FORMAT_1.replace('"v":1', '"v":3'))
