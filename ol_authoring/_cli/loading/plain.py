"""What a DAG file holds, as plain data that can leave the process that loaded it."""

from __future__ import annotations

import io
import pickle
from typing import TYPE_CHECKING, Any, NamedTuple

from ol_authoring._compat import targets
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.findings import Finding
from ol_authoring._core.policy import Layers
from ol_authoring._core.target import Target
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._resolution import decide, provider_flags

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG, Task


class Question(NamedTuple):
    """What a rulebook needs to decide one task or DAG."""

    target: Target
    layers: Layers = ()
    opted_in: bool = False
    #: Why its layers could not be gathered, if they could not.
    fault: str = ""


class PlainDag(NamedTuple):
    dag_id: str
    file: str
    #: Whether `enable_lineage()` was called on the DAG itself, and not only on a task.
    opted_in: bool
    #: The DAG's own, then those of its tasks by id.
    questions: list[Question]


class Loaded(NamedTuple):
    dags: list[PlainDag]
    #: Import errors, and the PolicyWarnings that were issued on the way.
    findings: list[Finding]


class Describer(Rulebook):
    """Stands in for the rules and notes what it is asked, so that layers are gathered just as in a run."""

    def __init__(self) -> None:
        super().__init__(Sources())
        self.selective = True  # the real rules ignore an opt-in where it does not count
        self._asked: list[Question] = []

    def decide(self, target: Target, layers: Layers = (), opted_in: bool = False) -> Decisions:
        self._asked.append(Question(target, layers, opted_in))
        return self.decide_unowned()

    def describe(self, dag: DAG) -> PlainDag:
        questions = [self._about_dag(dag)]
        questions += [self._about_task(dag, task) for _, task in sorted(dag.task_dict.items())]
        return PlainDag(dag.dag_id, dag.fileloc, provider_flags.of_dag(dag).opted_in, questions)

    def _about_dag(self, dag: DAG) -> Question:
        try:
            decide.for_dag(self, dag, dag.dag_id)
        except PolicyError as error:
            return Question(targets.of_dag(dag, dag.dag_id), fault=str(error))
        return self._asked.pop()

    def _about_task(self, dag: DAG, task: Task) -> Question:
        try:
            decide.for_task(self, task, dag.dag_id, task.task_id)
        except PolicyError as error:
            return Question(targets.of_task(task, dag.dag_id, task.task_id), fault=str(error))
        return self._asked.pop()


def pack(loaded: Loaded) -> bytes:
    packed = io.BytesIO()
    _Packer(packed).dump(loaded)
    return packed.getvalue()


def unpack(packed: bytes | bytearray) -> Loaded | None:
    """None if the bytes are cut short, or are not what `pack` gives."""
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
        """An id or a tag may be a member of the author's own enum, which only this process can import."""
        if isinstance(obj, str):
            return str, (str.__str__(obj),)
        if _is_plain(type(obj).__module__):
            return NotImplemented
        return str, (str(obj),)


class _Unpacker(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """The command's own process never imports an author's code."""
        if not _is_plain(module):
            raise pickle.UnpicklingError(module)
        return super().find_class(module, name)
