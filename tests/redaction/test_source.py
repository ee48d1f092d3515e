"""Source inside stack traces and arguments."""

import traceback

import pytest

from tests.support.redaction import error, plan, task_info

NO_SOURCE = plan(include_source_code=False)


@pytest.mark.parametrize("field", ["message", "stackTrace"])
def test_a_stack_trace_keeps_its_frames_and_loses_their_source(field):
    try:
        raise ValueError(
            "kept" if "secret" else "",
        )
    except ValueError:
        trace = traceback.format_exc()
    text = error(NO_SOURCE, trace, trace)[field]
    assert "raise ValueError" in trace and "raise ValueError" not in text and "secret" not in text
    assert "test_source.py" in text and text.endswith("ValueError: kept\n")


def test_source_leaves_mapped_arguments_and_container_environments():
    task = {
        "partial_kwargs": {"bash_command": "secret", "cwd": "kept"},
        "expand_input": "[{'bash_command': ['secret']}]",
        "environment": {"__PYTHON_SCRIPT": "c2VjcmV0", "LANG": "kept"},
        "env_vars": "[{'name': '__PYTHON_SCRIPT', 'value': 'c2VjcmV0'}]",
    }
    assert task_info(NO_SOURCE, **task) == {
        "partial_kwargs": {"cwd": "kept"},
        "environment": {"LANG": "kept"},
    }


def test_an_error_does_not_repeat_the_tasks_command():
    withholding = plan({"bash_command": "./sign --key k-7731"}, include_source_code=False)
    assert "7731" not in error(withholding, "'./sign --key k-7731' ended with 2")["message"]
    assert error(withholding, "it ended with 2")["message"] == "it ended with 2"
