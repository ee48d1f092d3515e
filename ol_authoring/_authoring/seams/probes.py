"""Airflow builds a task and a DAG of its own to learn which attributes to serialize."""

from __future__ import annotations

import sys
from types import FrameType


def is_probe(name: str) -> bool:
    """Whether the object that is being built under this id is one. It must get no attribute of ours."""
    if name != "test":
        return False
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_name != "get_serialized_fields":
        frame = frame.f_back
    return frame is not None
