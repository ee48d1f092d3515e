"""Pairs of tasks that differ only in their policy, and what their events must show."""

from tests.support import catalog


def twins(name, operator, policy, both=(), **arguments):
    return [
        operator(task_id=task_id, lineage_policy={**dict(both), **own}, **arguments)
        for task_id, own in [(name, policy), (f"{name}_twin", {})]
    ]


def assert_withheld(events, task_id, *texts, twin=None):
    sent, twins_own = events.for_task(task_id), events.for_task(twin or f"{task_id}_twin")
    assert sent.types == twins_own.types != []
    assert catalog.violations(sent) <= catalog.violations(twins_own)
    for text in texts:
        assert twins_own.find(text)
        sent.assert_absent(text)


def last(events, task_id, holder, facet):
    return events.for_task(task_id)[-1][holder]["facets"][facet]
