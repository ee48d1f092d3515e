"""Joins the seams of every folder."""

from ol_authoring._authoring import dag_seams, task_seams
from ol_authoring._compat import masker, versions
from ol_authoring._compat.patching import Seam
from ol_authoring._enforcement import current_task, seams
from ol_authoring._resolution import recording


def all_seams() -> list[Seam]:
    """Every seam for the installed Airflow."""
    modules = (task_seams, dag_seams, recording, seams, masker, current_task)
    return [seam for module in modules for seam in module.seams(versions.release())]
