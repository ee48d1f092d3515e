"""The mypy plugin: `plugins = ol_authoring.mypy`.

`lineage_policy=` reaches Airflow through `**kwargs`, where no annotation can describe it. The hooks here
only add errors. They change no type, and need no module that the checked code does not import itself.
"""

from __future__ import annotations

import hashlib
import re
import types
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Literal, Union, get_args, get_origin, get_type_hints

import mypy.types  # noqa: F401  # outside a mypy run, its modules import one another only in this order

# isort: split
from mypy.errorcodes import ErrorCode
from mypy.maptype import map_instance_to_supertype
from mypy.meet import is_overlapping_types
from mypy.messages import format_type
from mypy.nodes import (
    CallExpr,
    ConditionalExpr,
    Context,
    DictExpr,
    Expression,
    IntExpr,
    ListExpr,
    OpExpr,
    RefExpr,
    SetExpr,
    StarExpr,
    StrExpr,
    SuperExpr,
    TupleExpr,
    TypeInfo,
    UnaryExpr,
)
from mypy.plugin import CheckerPluginInterface, FunctionContext, MethodContext, Plugin, ReportConfigContext
from mypy.subtypes import is_subtype
from mypy.typeops import try_getting_str_literals_from_type
from mypy.types import (
    AnyType,
    CallableType,
    FunctionLike,
    Instance,
    LiteralType,
    NoneType,
    ProperType,
    Type,
    TypedDictType,
    TypeVarType,
    UninhabitedType,
    UnionType,
    get_proper_type,
)

from ol_authoring import (
    Controls,
    Policy,
    emission_policy,
    extend_global_openlineage_emission_policy,
    lineage_policy,
)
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

_COLLECTIONS = ("builtins.list", "builtins.tuple", "builtins.set", "builtins.frozenset")

_ANNOTATIONS = get_type_hints(Controls)
_POLICY = f"{Policy.__module__}.{Policy.__name__}"
#: Our own forms, each with the position of its policy.
_FORMS = {
    f"{form.__module__}.{form.__name__}": position
    for form, position in (
        (lineage_policy, 0),
        (emission_policy, 0),
        (extend_global_openlineage_emission_policy, 1),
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
        if fullname.startswith("__init__ of "):  # all that mypy tells of a `super().__init__(...)`
            return _check_super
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
        return _digest_of_checks()

    def _constructor_hook(self, fullname: str) -> Hook | None:
        if operator := self._operator(fullname):
            return partial(_check_constructor, operator.mro)
        return None

    def _operator(self, fullname: str) -> TypeInfo | None:
        symbol = self.lookup_fully_qualified(fullname)
        if symbol and isinstance(symbol.node, TypeInfo) and _is_operator(symbol.node):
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


@cache
def _digest_of_checks() -> str:
    """Of the source that says which policies are valid."""
    digest = hashlib.sha256()
    for folder in ("_core", "_fields"):
        for path in sorted((Path(__file__).parent / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _is_operator(cls: TypeInfo) -> bool:
    if any(map(cls.has_base, _OPERATOR)):
        return True
    # To mypy, a provider's base classes come from `airflow.sdk`. Airflow 2 lacks it, so they are unknown.
    return cls.fallback_to_any and any(_OPERATOR_NAME.search(base.fullname) for base in cls.mro)


def _check_super(call: Call) -> Type:
    if isinstance(call.context, CallExpr):
        callee = call.context.callee
        if isinstance(callee, SuperExpr) and callee.info and _is_operator(callee.info):
            return _check_constructor(callee.info.mro[1:], call)
    return call.default_return_type


def _check_constructor(classes: Sequence[TypeInfo], call: Call) -> Type:
    # A constructor on the way that names the keyword gets the value first, and has its own type for it.
    if any(_keyword(call)) and not any(KEYWORD in init.arg_names for init in _constructors(classes)):
        return _check_keyword(call)
    return call.default_return_type


def _constructors(classes: Sequence[TypeInfo]) -> Iterator[CallableType]:
    for cls in classes:
        if "__init__" in cls.names:
            signature = get_proper_type(cls.names["__init__"].type)
            if isinstance(signature, FunctionLike):
                yield from signature.items


def _check_keyword(call: Call) -> Type:
    for value, found in _keyword(call):
        if not all(map(_can_be_policy, _alternatives(found))):
            shown = format_type(found, call.api.options)
            _fail(call.api, value, f"A policy is a Policy or a dict of controls, not {shown}")
        else:
            _check_dict(call.api, value, found)
    return call.default_return_type


def _check_form(position: int, call: Call) -> Type:
    """Our own forms take any mapping, for the sake of dicts in variables, so mypy looks no closer."""
    for value, found in zip(call.args[position], call.arg_types[position], strict=True):
        _check_dict(call.api, value, found)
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


def _keyword(call: Call) -> Iterator[tuple[Expression, Type]]:
    """The value of `lineage_policy=` and its type, unless the callee declares a parameter for it."""
    if KEYWORD in call.callee_arg_names:
        return
    for names, values, found in zip(call.arg_names, call.args, call.arg_types, strict=True):
        if KEYWORD in names:
            yield values[names.index(KEYWORD)], found[names.index(KEYWORD)]
            return


def _alternatives(found: Type) -> Iterator[ProperType]:
    found = get_proper_type(found)
    if isinstance(found, UnionType):
        for item in found.items:
            yield from _alternatives(item)
    elif isinstance(found, TypeVarType):
        yield from _alternatives(found.upper_bound)
    else:
        yield found


def _can_be_policy(found: ProperType) -> bool:
    if isinstance(found, Instance):
        return found.type.fallback_to_any or any(map(found.type.has_base, (_POLICY, "typing.Mapping")))
    return isinstance(found, (AnyType, NoneType, TypedDictType, UninhabitedType))


def _check_dict(api: CheckerPluginInterface, value: Expression, found: Type) -> None:
    """Check the entries where they are written out, and otherwise what the type tells of them."""
    if _is_written_out(value):
        _check_entries(api, value, in_branch=False)
        return
    for item in _alternatives(found):
        if isinstance(item, TypedDictType):
            for name, held in item.items.items():
                if _check_name(api, value, name):
                    _check_value(api, value, name, held)
        elif isinstance(item, Instance) and not _can_hold_controls(api, item):
            _fail(api, value, f"{format_type(item, api.options)} cannot hold controls")


def _is_written_out(value: Expression) -> bool:
    if isinstance(value, ConditionalExpr):
        return _is_written_out(value.if_expr) or _is_written_out(value.else_expr)
    if isinstance(value, CallExpr):
        return _calls(value, "builtins.dict")
    return isinstance(value, DictExpr)


def _check_entries(api: CheckerPluginInterface, written: Expression, *, in_branch: bool) -> None:
    for name, value in _entries(api, written):
        if name is None:
            if _is_written_out(value):
                _check_entries(api, value, in_branch=in_branch or isinstance(written, ConditionalExpr))
        elif _check_name(api, value, name):
            _check_items(api, name, value)
            # A condition narrows the variables in its branches, which is not visible from here.
            if not in_branch or isinstance(value, (StrExpr, IntExpr)):
                _check_value(api, value, name, api.get_expression_type(value, _type_of(api, name)))


def _entries(api: CheckerPluginInterface, written: Expression) -> Iterator[tuple[str | None, Expression]]:
    """Each value under its name. What has none is a further dict: a branch, or one that is merged in."""
    if isinstance(written, ConditionalExpr):
        yield from ((None, written.if_expr), (None, written.else_expr))
    elif isinstance(written, CallExpr):
        yield from zip(written.arg_names, written.args, strict=True)
    elif isinstance(written, DictExpr):
        for key, value in written.items:
            if key is None:
                yield None, value
            elif (name := _name_in(api, key)) is not None:
                yield name, value


def _name_in(api: CheckerPluginInterface, key: Expression) -> str | None:
    """The text of a key, if it is known before the code runs."""
    found = api.get_expression_type(key)
    if not _may_be(found, _text(api)):
        _fail(api, key, f"A control's name is a string, not {format_type(found, api.options)}")
    names = try_getting_str_literals_from_type(found) or []
    if len(names) != 1:
        return None
    return names[0]


def _can_hold_controls(api: CheckerPluginInterface, found: Instance) -> bool:
    mapping = next((cls for cls in found.type.mro if cls.fullname == "typing.Mapping"), None)
    if mapping is None:
        return True
    keys, values = map_instance_to_supertype(found, mapping).args
    return _may_be(keys, _text(api)) and any(_may_be(values, _type_of(api, name)) for name in table.NAMES)


def _may_be(found: Type, wanted: Type) -> bool:
    return is_subtype(found, wanted) or is_overlapping_types(found, wanted)


def _check_name(api: CheckerPluginInterface, place: Context, name: str) -> bool:
    if name not in table.NAMES:
        _fail(api, place, f"Unknown control {name!r}. {did_you_mean(name, table.NAMES)}")
    return name in table.NAMES


def _check_value(api: CheckerPluginInterface, place: Context, name: str, found: Type) -> None:
    if not is_subtype(found, _type_of(api, name)):
        wanted = table.TYPES[name].described
        _fail(api, place, f"{name!r} must be {wanted}, not {format_type(found, api.options)}")


def _check_items(api: CheckerPluginInterface, name: str, value: Expression) -> None:
    """Run the parse-time check on each item alone, so that every wrong one is flagged on its own line."""
    value_type = table.TYPES[name]
    for place, written in _literal_parts(value_type, value):
        try:
            value_type.clean(name, written)
        except ValueError as error:
            _fail(api, place, str(error))


def _literal_parts(value_type: object, value: Expression) -> Iterator[tuple[Context, object]]:
    """Each part of a value that is written out, as a value of its own."""
    if isinstance(value_type, Strings):
        yield from ((item, [item.value]) for item in _literal_items(value))
    elif isinstance(value_type, RenameTable) and isinstance(value, DictExpr):
        for pattern, new in value.items:
            if isinstance(pattern, StrExpr) and isinstance(new, StrExpr):
                yield pattern, {pattern.value: new.value}
    elif isinstance(value_type, ByteLimit):
        if isinstance(value, IntExpr):
            yield value, value.value
        elif isinstance(value, UnaryExpr) and value.op == "-" and isinstance(value.expr, IntExpr):
            yield value, -value.expr.value


def _literal_items(collection: Expression) -> Iterator[StrExpr]:
    """The string literals that end up as items of a list, tuple or set."""
    if isinstance(collection, (ListExpr, TupleExpr, SetExpr)):
        for item in collection.items:
            if isinstance(item, StrExpr):
                yield item
            elif isinstance(item, StarExpr):
                yield from _literal_items(item.expr)
    elif isinstance(collection, ConditionalExpr):
        yield from _literal_items(collection.if_expr)
        yield from _literal_items(collection.else_expr)
    elif isinstance(collection, OpExpr) and collection.op in ("+", "|"):
        yield from _literal_items(collection.left)
        yield from _literal_items(collection.right)
    elif isinstance(collection, CallExpr) and _calls(collection, *_COLLECTIONS):
        for argument in collection.args:
            yield from _literal_items(argument)


def _calls(call: CallExpr, *fullnames: str) -> bool:
    return isinstance(call.callee, RefExpr) and call.callee.fullname in fullnames


def _type_of(api: CheckerPluginInterface, name: str) -> Type:
    return _as_mypy_type(api, _ANNOTATIONS[name])


def _as_mypy_type(api: CheckerPluginInterface, annotation: type) -> Type:
    """For what `Controls` is made of: built-in classes, their generic forms, literals, and unions."""
    if annotation is types.NoneType:
        return NoneType()
    if get_origin(annotation) is Literal:
        return UnionType([LiteralType(word, _text(api)) for word in get_args(annotation)])
    arguments = [_as_mypy_type(api, argument) for argument in get_args(annotation) if argument is not ...]
    cls = get_origin(annotation) or annotation
    if cls in (types.UnionType, Union):
        return UnionType(arguments)
    return api.named_generic_type(f"builtins.{cls.__name__}", arguments)


def _text(api: CheckerPluginInterface) -> Instance:
    return api.named_generic_type("builtins.str", [])


def _fail(api: CheckerPluginInterface, place: Context, message: str) -> None:
    api.fail(message, place, code=CODE)
