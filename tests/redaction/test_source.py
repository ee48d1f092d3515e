"""Source inside stack traces and arguments."""

import subprocess
import traceback

from tests.support.redaction import error, plan, task_info

NO_SOURCE = plan(include_source_code=False)


def test_a_stack_trace_keeps_its_frames_and_a_message_that_quotes_one_goes():
    try:
        raise ValueError(
            "kept" if "secret" else "",
        )
    except ValueError:
        trace = traceback.format_exc()
    assert error(NO_SOURCE, trace)["message"] == "[redacted]"
    sent = error(NO_SOURCE, "kept", trace)
    text = sent["stackTrace"]
    assert "raise ValueError" in trace and "raise ValueError" not in text and "secret" not in text
    assert (
        "test_source.py" in text and text.endswith("ValueError: [redacted]\n") and sent["message"] == "kept"
    )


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


def test_the_message_of_a_failed_subprocess_goes_also_where_another_error_takes_it_up():
    try:
        try:
            subprocess.run(["sh", "-c", "exit 2 # x7731"], check=True)
        except subprocess.CalledProcessError as failed:
            own = str(failed)
            raise RuntimeError(failed.cmd) from failed
    except RuntimeError as taken_up:
        message, trace = str(taken_up), traceback.format_exc()
    for texts in [(own, None), (message, trace)]:
        assert "x7731" in str(error(plan(), *texts)) and "x7731" not in str(error(NO_SOURCE, *texts))
