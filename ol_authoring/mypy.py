"""The mypy plugin: `plugins = ol_authoring.mypy`.

`lineage_policy=` reaches Airflow through `**kwargs`, where no annotation can describe it. The hooks here
only add errors. They change no type, and need no module that the checked code does not import itself.
"""

import re
import types
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal, Union, get_args, get_origin, get_type_hints

import mypy.types  # noqa: F401  # outside a mypy run, its modules import one another only in this order

# isort: split
from mypy import nodes
from mypy.errorcodes import ErrorCode
from mypy.messages import format_type
from mypy.plugin import CheckerPluginInterface, FunctionContext, MethodContext, Plugin, ReportConfigContext
from mypy.subtypes import is_subtype
from mypy.types import (
    CallableType,
    FunctionLike,
    Instance,
    LiteralType,
    NoneType,
    Type,
    UnionType,
    get_proper_type,
)

import ol_authoring
from ol_authoring import Controls, Policy
from ol_authoring._authoring.marks import KEYWORD
from ol_authoring._compat.versions import spellings
from ol_authoring._core import controls as table
from ol_authoring._core.errors import did_you_mean
from ol_authoring._core.values import ByteLimit, RenameTable, Strings

Call = FunctionContext | MethodContext
Hook = Callable[[Call], Type]

CODE = ErrorCode("lineage-policy", "Check OpenLineage emission policies", "ol-authoring")

_OPERATOR = spellings(lambda at: at.operator, "BaseOperator")
_OPERATOR_NAME = re.compile(r"(Operator|Sensor)$|^airflow\.providers\..*\.(operators|sensors|transfers)\.")
_PARTIAL = spellings(lambda at: at.mapped, "OperatorPartial")
_FLAVOURS = spellings(lambda at: at.decorators, "TaskDecoratorCollection")
# What a flavour that Airflow's stub does not list is typed as.
_OTHER_FLAVOUR = spellings(lambda at: at.task_decorator, "TaskDecorator")
_TASK = (
    *spellings(lambda at: at.task_decorator, "Task"),
    *spellings(lambda at: at.task_decorator, "_TaskDecorator"),
)


_NO_POLICIES = [f"builtins.{name}" for name in ("bool", "int", "str", "list", "tuple", "set")]
_ANNOTATIONS = get_type_hints(Controls)
_POLICY = f"{Policy.__module__}.{Policy.__name__}"
#: Our own forms, each with the position of its policy.
_FORMS = {
    f"{form.__module__}.{form.__name__}": position
    for form, position in (
        (ol_authoring.lineage_policy, 0),
        (ol_authoring.emission_policy, 0),
        (ol_authoring.extend_global_openlineage_emission_policy, 1),
    )
}


class PolicyPlugin(Plugin):
    """Checks `lineage_policy=`, and the items of a control's list. mypy makes it, through `plugin`.

    It claims only the calls that can take a policy, as mypy gives each call to one plugin.

    Example:
        >>> from mypy.options import Options
        >>> PolicyPlugin(Options()).get_function_hook("ol_authoring._authoring.blocks.emission_policy")
        functools.partial(...)
    """

    def get_function_hook(self, fullname: str) -> Hook | None:
        if fullname == _POLICY:
            return _check_control_keywords
        if fullname in _FORMS:
            return partial(_check_form, _FORMS[fullname])
        return self._constructor_hook(fullname)

    def get_method_hook(self, fullname: str) -> Hook | None:
        owner, _, method = fullname.rpartition(".")
        if method == "__init__":
            return self._constructor_hook(owner)
        if method == "expand" and owner in _TASK + _PARTIAL:
            return _refuse_keyword
        if (
            owner in _FLAVOURS
            or (owner in _OTHER_FLAVOUR and method == "__call__")
            or (owner in _TASK and method in ("override", "partial"))
            or (method == "partial" and self._operator(owner))
        ):
            return _check_keyword
        # A class that is kept in an attribute is called as a method, but under the class's name.
        return self._constructor_hook(fullname)

    def report_config_data(self, ctx: ReportConfigContext) -> object:
        # Cached results must not outlive an upgrade that changes the controls, or what their lists may hold.
        return ol_authoring.__version__

    def _constructor_hook(self, fullname: str) -> Hook | None:
        if operator := self._operator(fullname):
            return partial(_check_constructor, operator.mro)
        return None

    def _operator(self, fullname: str) -> nodes.TypeInfo | None:
        symbol = self.lookup_fully_qualified(fullname)
        if symbol and isinstance(symbol.node, nodes.TypeInfo) and _is_operator(symbol.node):
            return symbol.node
        return None


def plugin(version: str) -> type[Plugin]:
    """The function that mypy calls when its configuration says `plugins = ol_authoring.mypy`.

    Args:
        version: mypy's version. The plugin is the same for each.

    Example:
        >>> plugin("1.15.0") is PolicyPlugin
        True
    """
    return PolicyPlugin


def _is_operator(cls: nodes.TypeInfo) -> bool:
    if any(map(cls.has_base, _OPERATOR)):
        return True
    # To mypy, a provider's base classes come from `airflow.sdk`. Airflow 2 lacks it, so they are unknown.
    return cls.fallback_to_any and any(_OPERATOR_NAME.search(base.fullname) for base in cls.mro)


def _check_constructor(classes: Sequence[nodes.TypeInfo], call: Call) -> Type:
    # A constructor on the way that names the keyword gets the value first, and has its own type for it.
    if any(_keyword(call)) and not any(KEYWORD in init.arg_names for init in _constructors(classes)):
        return _check_keyword(call)
    return call.default_return_type


def _constructors(classes: Sequence[nodes.TypeInfo]) -> Iterator[CallableType]:
    for cls in classes:
        if "__init__" in cls.names:
            signature = get_proper_type(cls.names["__init__"].type)
            if isinstance(signature, FunctionLike):
                yield from signature.items


def _check_keyword(call: Call) -> Type:
    for value, found in _keyword(call):
        if isinstance(proper := get_proper_type(found), Instance) and proper.type.fullname in _NO_POLICIES:
            shown = format_type(found, call.api.options)
            _fail(call.api, value, f"A policy is a Policy or a dict of controls, not {shown}")
        else:
            _check_dict(call.api, value)
    return call.default_return_type


def _check_form(position: int, call: Call) -> Type:
    """Our own forms take any mapping, for the sake of dicts in variables, so mypy looks no closer."""
    for value in call.args[position]:
        _check_dict(call.api, value)
    return _check_control_keywords(call)


def _check_control_keywords(call: Call) -> Type:
    """mypy has checked their names and types, but to it every string is a valid item."""
    for names, values in zip(call.arg_names, call.args, strict=True):
        for name, value in zip(names, values, strict=True):
            if name in table.TYPES:
                _check_items(call.api, name, value)
    return call.default_return_type


def _refuse_keyword(call: Call) -> Type:
    for value, _ in _keyword(call):
        _fail(call.api, value, f"A policy cannot be mapped. Give it to .partial({KEYWORD}=...)")
    return call.default_return_type


def _keyword(call: Call) -> Iterator[tuple[nodes.Expression, Type]]:
    """The value of `lineage_policy=` and its type, unless the callee declares a parameter for it."""
    if KEYWORD in call.callee_arg_names:
        return
    for names, values, found in zip(call.arg_names, call.args, call.arg_types, strict=True):
        if KEYWORD in names:
            yield values[names.index(KEYWORD)], found[names.index(KEYWORD)]
            return


def _check_dict(api: CheckerPluginInterface, written: nodes.Expression) -> None:
    """Check a dict that is written out. Only parsing the DAG can judge any other."""
    for key, value in written.items if isinstance(written, nodes.DictExpr) else ():
        if not isinstance(key, nodes.StrExpr):
            continue
        if (name := key.value) not in table.NAMES:
            _fail(api, value, f"Unknown control {name!r}. {did_you_mean(name, table.NAMES)}")
            continue
        _check_items(api, name, value)
        wanted = _as_mypy_type(api, _ANNOTATIONS[name])
        if not is_subtype(found := api.get_expression_type(value, wanted), wanted):
            shown = format_type(found, api.options)
            _fail(api, value, f"{name!r} must be {table.TYPES[name].described}, not {shown}")


def _check_items(api: CheckerPluginInterface, name: str, value: nodes.Expression) -> None:
    """Run the parse-time check on each item alone, so that every wrong one is flagged on its own line."""
    value_type = table.TYPES[name]
    for place, written in _literal_parts(value_type, value):
        try:
            value_type.clean(name, written)
        except ValueError as error:
            _fail(api, place, str(error))


def _literal_parts(value_type: object, value: nodes.Expression) -> Iterator[tuple[nodes.Context, object]]:
    """Each part of a value that is written out, as a value of its own."""
    if isinstance(value_type, Strings) and isinstance(
        value, (nodes.ListExpr, nodes.TupleExpr, nodes.SetExpr)
    ):
        yield from ((item, [item.value]) for item in value.items if isinstance(item, nodes.StrExpr))
    elif isinstance(value_type, RenameTable) and isinstance(value, nodes.DictExpr):
        for pattern, new in value.items:
            if isinstance(pattern, nodes.StrExpr) and isinstance(new, nodes.StrExpr):
                yield pattern, {pattern.value: new.value}
    elif isinstance(value_type, ByteLimit) and isinstance(value, nodes.IntExpr):
        yield value, value.value


def _as_mypy_type(api: CheckerPluginInterface, annotation: type) -> Type:
    """For what `Controls` is made of: built-in classes, their generic forms, literals, and unions."""
    if annotation is types.NoneType:
        return NoneType()
    if get_origin(annotation) is Literal:
        text = api.named_generic_type("builtins.str", [])
        return UnionType([LiteralType(word, text) for word in get_args(annotation)])
    arguments = [_as_mypy_type(api, argument) for argument in get_args(annotation) if argument is not ...]
    cls = get_origin(annotation) or annotation
    if cls in (types.UnionType, Union):
        return UnionType(arguments)
    return api.named_generic_type(f"builtins.{cls.__name__}", arguments)


def _fail(api: CheckerPluginInterface, place: nodes.Context, message: str) -> None:
    api.fail(message, place, code=CODE)
