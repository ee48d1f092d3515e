"""Seeded DAGs without a policy, from arguments that are odd but that Airflow may accept."""

import collections
import copy
import functools
import inspect
import json
import random
import re
import sys
import warnings
from pathlib import Path

from airflow import settings

from tests.support.compat import (
    DAG,
    BaseOperator,
    BashOperator,
    PythonOperator,
    TaskGroup,
    dag,
    serializer,
    task,
    task_group,
)

SEEDS = range(150)
DEFAULT_ARGS = [
    None,
    {},
    (),
    {"owner": "a, b"},
    {"retries": 2, "unheard_of": None},
    {"params": {"day": 1}},
    {"python_callable": len, "cls": 1, "task": 2},
    {7: "a key that is no text"},
    collections.OrderedDict(owner="ann"),
    collections.defaultdict(list),
]


class Touchy:
    """A callable whose other attributes cannot be asked for."""

    __name__ = "touchy"

    def __call__(self):
        pass

    def __getattr__(self, name):
        raise AttributeError(name) if name.startswith("__") else KeyError(name)


def plain(x=1, **context):
    pass


CALLABLES = [plain, len, lambda: None, functools.partial(plain, 2), Touchy(), dict, "".join]


class Named(BaseOperator):
    """Its arguments have the names that a wrapper's own are likely to have."""

    def __init__(self, *, cls=None, task=None, original=None, args=None, python_callable=None, **kwargs):
        super().__init__(**kwargs)
        self.given = [cls, task, original, args]


class Filtering(BaseOperator):
    def __init__(self, **kwargs):
        known = inspect.signature(BaseOperator.__init__).parameters
        self.dropped = sorted(set(kwargs) - set(known))
        super().__init__(**{name: value for name, value in kwargs.items() if name in known})


class OwnDag(DAG):
    pass


class OwnGroup(TaskGroup):
    def __init__(self, name, **kwargs):
        super().__init__(group_id=name, **kwargs)


def defaults(rng):
    if rng.random() < 0.4:
        return {}
    return {"default_args": copy.deepcopy(rng.choice(DEFAULT_ARGS))}


def add_task(rng, name):
    common = {"task_id": name, **defaults(rng)}
    function = task(plain, **defaults(rng))
    rng.choice(
        [
            lambda: BashOperator(bash_command="true", **common),
            lambda: PythonOperator(python_callable=rng.choice(CALLABLES), **common),
            lambda: Named(
                cls=1, task=2, original=3, args=4, python_callable=rng.choice([None, 5, "f"]), **common
            ),
            lambda: Named.partial(cls=1, original=3, **common).expand(args=[1], task=[2]),
            lambda: Filtering(extra=1, **common),
            lambda: BashOperator.partial(**common).expand(bash_command=rng.choice([[], ["a"], {"k": "v"}])),
            lambda: BashOperator.partial(**common).expand_kwargs(
                [{"bash_command": "a", "default_args": None}]
            ),
            lambda: BashOperator.partial(**common).expand_kwargs(kwargs=function(), strict=False),
            lambda: PythonOperator.partial(**common).expand(python_callable=[plain]),
            lambda: PythonOperator.partial(python_callable=rng.choice(CALLABLES), **common).expand(
                op_args=[[]]
            ),
            lambda: function.override(**common)(),
            lambda: function.override(**common).partial().expand(x=[1]),
            lambda: function.override(**common).expand_kwargs([{"x": 1}]),
        ]
    )()


def fill(rng, prefix, depth=0):
    for number in range(rng.randint(1, 3)):
        name = rng.choice([f"{prefix}{number}", f"{prefix}{number}", f"test{'_' * number}"])
        shape = rng.random() if depth < 2 else 1
        if shape < 0.25:
            group = rng.choice([TaskGroup, OwnGroup])(
                name, prefix_group_id=rng.random() < 0.8, **defaults(rng)
            )
            with group:
                fill(rng, name, depth + 1)
        elif shape < 0.35:
            task_group(group_id=name, **defaults(rng))(lambda name=name: fill(rng, name, depth + 1))()
        else:
            add_task(rng, name)


def build(seed):
    rng = random.Random(seed)
    options = {"dag_id": rng.choice(["d", "test"]), "schedule": None, **defaults(rng)}
    if rng.random() < 0.3:
        return dag(**options)(lambda: fill(rng, "t"))()
    with rng.choice([DAG, OwnDag])(**options) as built:
        fill(rng, "t")
    return built


def outcome(make):
    result = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            built = make()
            settings.dag_policy(built)
            everything = [built, *built.tasks, *map(copy.copy, built.tasks)]
            result["attributes"] = [sorted(vars(each)) for each in everything]
            result["dropped"] = [getattr(each, "dropped", None) for each in built.tasks]
            # Some of it holds the address of an object.
            result["serialized"] = re.sub(r"0x[0-9a-f]+", "", serializer().to_json(built))
        except Exception as error:
            result["error"] = f"{type(error).__name__}: {re.sub(r'0x[0-9a-f]+', '', str(error))}"
    result["warnings"] = sorted(
        {str(warning.message) for warning in caught if warning.category is not ResourceWarning}
    )
    return result


def main():
    found = {seed: outcome(functools.partial(build, seed)) for seed in SEEDS}
    Path(sys.argv[1]).write_text(json.dumps({"loaded us": "ol_authoring" in sys.modules, **found}))
