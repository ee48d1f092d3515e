"""What a DAG file holds, as plain data that can leave the process that loaded it."""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from ol_authoring._compat import targets
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.findings import Finding
from ol_authoring._core.target import Target
from ol_authoring._resolution import decide, provider_flags
from ol_authoring._resolution.decide import Question

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG, Task


class Undecidable(NamedTuple):
    """A task or a DAG whose layers could not be gathered."""

    target: Target
    cause: str


class PlainDag(NamedTuple):
    dag_id: str
    file: str
    #: Whether `enable_lineage()` was called on the DAG itself, and not only on a task.
    opted_in: bool
    #: The DAG's own, then those of its tasks by id.
    questions: list[Question | Undecidable]
    #: Those of its tasks' inlets and outlets.
    asset_uris: frozenset[str]


class Loaded(NamedTuple):
    dags: list[PlainDag]
    #: Import errors, and the PolicyWarnings that were issued on the way.
    findings: list[Finding]


def describe(dag: DAG) -> PlainDag:
    questions = [_about_dag(dag), *(_about_task(dag, task) for _, task in sorted(dag.task_dict.items()))]
    opted_in = provider_flags.of_dag(dag).opted_in
    return PlainDag(dag.dag_id, dag.fileloc, opted_in, questions, frozenset(_asset_uris(dag)))


def _asset_uris(dag: DAG) -> Iterator[str]:
    for task in dag.task_dict.values():
        for side in ("inlets", "outlets"):
            listed = getattr(task, side, None)
            if isinstance(listed, (list, tuple)):  # that of a mapped task can be a template or an XCom
                yield from (str(asset.uri) for asset in listed if hasattr(asset, "uri"))


def _about_dag(dag: DAG) -> Question | Undecidable:
    try:
        return decide.about_dag(dag, dag.dag_id)
    except PolicyError as error:
        return Undecidable(targets.of_dag(dag, dag.dag_id), str(error))


def _about_task(dag: DAG, task: Task) -> Question | Undecidable:
    try:
        return decide.about_task(task, dag.dag_id, task.task_id)
    except PolicyError as error:
        return Undecidable(targets.of_task(task, dag.dag_id, task.task_id), str(error))


def pack(loaded: Loaded) -> bytes:
    packed = io.BytesIO()
    _Packer(packed).dump(loaded)
    return packed.getvalue()


def unpack(packed: bytes | bytearray) -> Loaded | None:
    """What `pack` was given. None if the bytes are cut short, or are something else."""
    try:
        loaded = _Unpacker(io.BytesIO(packed)).load()
    except Exception:  # pickle names no closed set of errors
        return None
    if isinstance(loaded, Loaded):
        return loaded
    return None


def _is_plain(module: str) -> bool:
    return module == "builtins" or module.startswith("ol_authoring.")


class _Packer(pickle.Pickler):
    def reducer_override(self, obj: object) -> Any:
        """Write the author's own objects as text, such as an id of an enum that only its file has."""
        if isinstance(obj, str):
            return str, (str.__str__(obj),)
        if _is_plain(type(obj).__module__):
            return NotImplemented
        return str, (str(obj),)


class _Unpacker(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Refuse any class but ours, as the command's own process never imports an author's code."""
        if not _is_plain(module):
            raise pickle.UnpicklingError(module)
        return super().find_class(module, name)
