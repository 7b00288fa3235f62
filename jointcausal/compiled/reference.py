"""Passing a named tuple between kernels by address.

numba spreads a tuple of arrays into one argument for each of their words. For the few dozen arrays of a search
that is hundreds of arguments a call, which costs more than the work and dominates compilation.
"""

from typing import Any

from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

_operation: Any = intrinsic  # callers do not pass the first argument, so the signatures must not be checked


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target.instance_class.__name__})")

    @property
    def key(self) -> Any:
        return self.target


@register_model(Reference)
class _Address(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:  # type: ignore[override]
        field = kind.target[kind.target.fields.index(name)]
        return Reference(field) if isinstance(field, types.BaseNamedTuple) else field


@lower_getattr_generic(Reference)
def _load_field(_context: Any, builder: Any, kind: Reference, address: Any, name: str) -> Any:
    at = kind.target.fields.index(name)
    field = cgutils.gep_inbounds(builder, address, 0, at)
    return field if isinstance(kind.target[at], types.BaseNamedTuple) else builder.load(field)


@_operation
def refer(_: Any, fields: Any) -> Any:
    """A stand-in with the same fields, valid until the calling kernel returns. Nested tuples are such too."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return Reference(fields)(fields), generate


@_operation
def follow(_: Any, reference: Any) -> Any:
    """The tuple itself, for kernels that Python calls too: a second signature would be compiled again."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(arguments[0])

    return reference.target(reference), generate


def referring(fields: tuple[Any, ...]) -> Reference:
    """The type that `refer` gives."""
    return Reference(typeof(fields))


@_operation
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """Call a `callback` that returns a float, with a tuple of references and 64-bit integers."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        given = cgutils.unpack_tuple(builder, values[1])
        kind = ir.FunctionType(ir.DoubleType(), [value.type for value in given])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), given)

    return types.float64(address, arguments), generate
