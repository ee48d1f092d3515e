import json
import os
import threading
import time

import pytest

from ol_authoring._core.errors import UnreadableError
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._rules import parsing
from ol_authoring._rules.scopes import Target

pytestmark = pytest.mark.once

RULES = [
    {"scope": {"dag_id": "hr"}, "controls": {"emit": False}, "locked": True},
    {"scope": {"dag_id": "café"}, "controls": {"emit": False}},
]
JSON = f"// ours\n[\n  {json.dumps(RULES[0])},\n  {json.dumps(RULES[1], ensure_ascii=False)},\n]\n"
YAML = """# ours
---
- {scope: {dag_id: hr}, controls: &off {emit: no}, locked: yes}
- scope:
    dag_id: café  # a note
  controls:
    <<: *off
    emit: False
"""


def read(name, content):
    return Rulebook(Sources(files={name: content.encode() if isinstance(content, str) else content}))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("name", "text"), [("r.json", JSON), ("r.YML", YAML), ("r", JSON), ("r", YAML)])
def test_a_file_reads_as_editors_save_it(name, text, newline, encoding):
    book = read(name, text.replace("\n", newline).encode(encoding))
    assert book.findings == []
    assert [rule.as_written() for rule in book.rules] == RULES
    assert [str(rule.position.place) for rule in book.rules] == [f"{name}:3", f"{name}:4"]


def test_the_files_rules_come_after_the_options():
    loud = json.dumps([{"scope": {"dag_id": "café"}, "controls": {"emit": True}}])
    book = Rulebook(Sources(text=loud, files={"r.yaml": YAML.encode()}))
    assert book.decide(Target("café"))["emit"].where.startswith("rule 2 (r.yaml:4): {")


BOMB = "- &a0 [x, x]\n" + "".join(f"- &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 20))
MERGE_BOMB = "- &a0 {x: y}\n" + "".join(f"- &a{n} {{<<: [{f'*a{n - 1}, ' * 9}]}}\n" for n in range(1, 20))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("# our rules\n", "holds no rules"),
        *((text, "Write [] for none") for text in ("---\n", "null\n", "~")),
        ("- scope:\n\tdag_id: hr\n", "not tabs"),
        ("- scope: {}\n  locked:\xa0true\n\n- scope: {}\n", "no-break spaces"),
        ("- description: GDPR: none\n  scope: {}\n", "line 1, column 20: mapping values"),
        (f"```yaml\n{YAML}```\n", "remove any ```"),
        ("- scope: {dag_id: *_tmp}\n  controls: {emit: false}\n", "in single quotes"),
        (
            "- scope: {dag_id: \u201chr\u201d}\n  controls: {emit: false}\n",
            "column 19: this is a curly quote",
        ),
        ('- scope: {dag_id: "hr_\\d"}\n  controls: {emit: false}\n', "Double the backslash"),
        ("- scope: {}\n  contr", "from line 2"),
        ("- scope: {}\n  controls: {mask: [emails, sec", "flow sequence from line 2"),
        ("- !!python/object/apply:os.getcwd []\n", "could not determine a constructor"),
        (YAML + YAML, "Remove the ---"),
        ("- &a [*a]\n", "nested more than 32"),
        pytest.param(MERGE_BOMB, "aliases expand", id="merge bomb"),
        pytest.param(BOMB, "aliases expand", id="alias bomb"),
        pytest.param("- " * 100_000, "nested more than 32", id="deep"),
        pytest.param("#" * 5_000_001, "larger than 5 MB", id="large"),
        (YAML.encode("latin-1"), "line 5: the file is not valid utf-8"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_unreadable(content, message):
    assert message in str(read("r.yaml", content).unreadable)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("- scope: {dag_id: }\n  controls: {emit: false}\n", "'dag_id' is None"),
        ("- scope: {dag_id: hr}\n  controls: {emit:false}\n", "Put a space after the colon"),
        ("- scope: {dag_id:hr}\n  controls: {emit: false}\n", "Put a space after the colon"),
    ],
)
def test_a_slip_in_the_last_rule_is_named_and_withholds(content, message):
    book = read("r.yaml", content)
    (finding,) = book.findings
    assert message in finding.message
    assert not book.decide(Target("hr")).flag("emit")


FIRST = "- scope: {dag_id: hr}\n  controls: {emit: false}\n"


def with_regex(written):
    return read(
        "r.yaml", f"- controls: {{emit: false}}\n  match_mode: regex\n  scope:\n    dag_id: {written}"
    )


@pytest.mark.parametrize("ending", ["", "\n"])
@pytest.mark.parametrize(
    ("written", "value", "cause"),
    [
        (r'"hr\_.*"', "hr\xa0.*", r"hr\xa0.*"),
        (r'"hr\L.*"', "hr\u2028.*", r"hr\u2028.*"),
        (">- # two teams\n      hr_.*|\n      pay_.*", "hr_.*| pay_.*", "on one line"),
        ("hr_.*|\n      pay_.*", "hr_.*| pay_.*", "on one line"),
        ("'hr_.*|\n      pay_.*'  # two teams", "hr_.*| pay_.*", "on one line"),
    ],
)
def test_a_text_that_yaml_changes_keeps_its_meaning_and_gets_a_finding(written, value, cause, ending):
    book = with_regex(written + ending)
    (finding,) = book.findings
    assert (finding.severity, str(finding.place)) == ("warning", "r.yaml:1")
    assert cause in finding.message
    assert book.rules[0].scope == {"dag_id": value}


@pytest.mark.parametrize(
    "written",
    [
        r"'hr\_.*'",
        r'"hr\\_.*|é"',
        ">-\n      hr_[^ ]*\n",
        '"hr_.*|\\\n      pay_.*"',
        ">-\n      (?x) hr_.* |\n      pay_.*\n",
    ],
)
def test_a_text_that_is_read_as_it_looks_gets_no_finding(written):
    book = with_regex(written)
    assert book.findings == []
    assert not book.decide(Target("hr_pay")).flag("emit")


def test_an_item_that_is_indented_too_far_gets_a_finding():
    book = read("r.yaml", "- scope: {}\n  controls:\n    mask_patterns:\n      - CUST-1\n       - ORD-1\n")
    (finding,) = book.findings
    assert "'CUST-1 - ORD-1'" in finding.message and "line up" in finding.message
    assert read("r.yaml", "- scope: {}\n  controls:\n    mask_patterns:\n      - A - B| C\n").findings == []


def test_a_block_that_keeps_its_line_break_is_named_as_the_cause():
    (finding,) = with_regex(">\n      hr_.*\n").findings
    assert "a block after > or | keeps line breaks" in finding.message


@pytest.mark.parametrize(
    ("name", "start", "side", "end"),
    [
        ("r.json", "[", json.dumps(RULES[0]), "]"),
        ("r.yaml", "# ours", FIRST, ""),
        ("r.yaml", "- {scope: {}, controls: {exclude_datasets: [", "  vault,", "]}}"),
    ],
)
def test_a_merge_conflict_is_unreadable_and_named(name, start, side, end):
    conflict = f"{start}\n<<<<<<< HEAD\n{side}\n=======\n{side}\n>>>>>>> theirs\n{end}"
    assert "line 2: <<<<<<< marks a merge conflict" in str(read(name, conflict).unreadable)
    assert read(name, f"{start}\n# =======\n{side}\n{end}").findings == []


def test_a_code_fence_around_json_is_named():
    assert "``` is a code fence" in str(read("r.json", f"```json\n{JSON}```\n").unreadable)


@pytest.mark.parametrize(("name", "text"), [("r.json", JSON), ("r.yaml", YAML)])
def test_a_scope_with_a_separate_accent_gets_a_finding(name, text):
    (finding,) = read(name, text.replace("é", "e\u0301")).findings
    assert (finding.severity, str(finding.place)) == ("warning", f"{name}:4")
    assert r"cafe\u0301" in finding.message


@pytest.mark.parametrize("name", ["r.json", "r.yaml", "r"])
@pytest.mark.parametrize("strict", ["", "true"])
def test_a_file_that_holds_null_is_unreadable(name, strict):
    book = Rulebook(Sources(files={name: b"null\n"}, strict=strict))
    assert "Write [] for none" in book.unreadable.message
    assert not book.decide(Target("hr")).flag("emit")
    assert Rulebook(Sources(files={name: b"[]\n"}, strict=strict)).decide(Target("hr")).flag("emit")


def test_every_cut_of_a_json_file_is_unreadable():
    text = JSON.rstrip()
    assert all(read("r.json", text[:cut]).unreadable for cut in range(len(text)))


def test_a_key_given_twice_in_yaml_makes_its_rule_invalid():
    (finding,) = read("r.yaml", "- scope: {dag_id: a, dag_id: b}\n  controls: {emit: false}\n").findings
    assert (finding.code, str(finding.place)) == ("invalid-rule", "r.yaml:1")
    assert "'dag_id' stands twice" in finding.message


def test_a_yaml_file_is_read_only_once_its_writer_has_stopped(tmp_path, monkeypatch):
    path, half = tmp_path / "r.yaml", YAML.index("- scope:")
    path.write_text(YAML[:half])
    monkeypatch.setattr(parsing, "_SETTLE_SECONDS", 2)
    writer = threading.Thread(target=lambda: (time.sleep(0.2), path.write_text(YAML)))
    writer.start()
    assert parsing.load_file(str(path)) == YAML.encode()
    writer.join()


def test_what_is_no_readable_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, message in [("missing", "No such file"), (".", "no regular file"), ("pipe", "no regular file")]:
        with pytest.raises(UnreadableError, match=message):
            parsing.load_file(str(tmp_path / name))
