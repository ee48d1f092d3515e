"""`redact()`: what a policy lets leave of one event, without Airflow."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from ol_authoring._core.controls import DAG_EVENTS, TASK_EVENTS
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.places import Place, author_place
from ol_authoring._core.policy import Controls, Layer, Policy, as_policy
from ol_authoring._decisions.merge import merge
from ol_authoring._redaction import event as redaction
from ol_authoring._redaction import facts
from ol_authoring._redaction.plan import plan_for


def redact(
    event: Mapping[str, Any], policy: Policy | Controls | Mapping[str, object]
) -> dict[str, Any] | None:
    """A copy of an OpenLineage event, without what a policy withholds.

    It runs the code that redacts events in Airflow, and reads no configuration and no rules. Controls
    that act while Airflow builds an event have no effect: `extract_operator_metadata`, `hook_lineage`,
    `include_full_task_info` and `hide_silenced_tasks`.

    Args:
        event: An event from any producer, as `json.loads` gives it. It is not changed.
        policy: A `Policy`, or a dict of controls.

    Returns:
        The redacted copy, or None if the policy sends no such event, as under `emit=False`.

    Raises:
        PolicyError: The policy is wrong, or `event` is no event.

    Example:
        >>> job = {"namespace": "hr", "name": "pay", "facets": {"sql": {"query": "SELECT 1"}}}
        >>> redact({"job": job}, Policy(include_sql=False))
        {'job': {'namespace': 'hr', 'name': 'pay', 'facets': {}}}
        >>> redact({"job": job}, {"emit": False}) is None
        True
    """
    place = author_place()
    _check_arguments(event, policy, place)
    layer = Layer(as_policy(policy, place), "task", place)
    decisions = merge(DAG_EVENTS if facts.is_of_dag(event) else TASK_EVENTS, (), (layer,))
    if not decisions.flag("emit"):
        return None
    given = dict(event)
    sent = redaction.redact(given, plan_for(decisions), facts.of_event(given))
    if "job" not in sent and "dataset" not in sent:  # it told of an excluded dataset alone
        return None
    return copy.deepcopy(sent)


def _check_arguments(event: object, policy: object, place: Place) -> None:
    if not isinstance(event, Mapping):
        raise PolicyError(
            f"{place}: redact() takes one event as a dict, not a {type(event).__name__}. For text, pass "
            "json.loads(text). For an object of the OpenLineage client, pass Serde.to_dict(event). "
            "For several events, call it once for each."
        )
    if not any(isinstance(event.get(key), Mapping) for key in ("job", "dataset")):
        raise PolicyError(
            f"{place}: this dict is no OpenLineage event, as it has no object under 'job' or 'dataset'. "
            "Pass one whole event first, and the policy second."
        )
    if policy is None:  # as from a lookup that missed, which must not let everything out
        raise PolicyError(f"{place}: redact() got None as the policy. To withhold nothing, pass Policy().")
