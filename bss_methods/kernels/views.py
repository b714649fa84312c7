"""Lets kernels index arrays so that an element is a `Lanes` value. Indices are not checked."""

import math
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from bss_methods.kernels.lanes import (
    COMPLEX,
    FLOAT,
    REAL,
    VECTOR,
    as_complex,
    broadcast,
    parts_of,
    transposed,
)
from bss_methods.kernels.processor import CACHE_LINE, WIDTH

View = Any  # an array of `Lanes` inside a kernel
POINTER = ir.PointerType()
SCALAR_SIZE, REAL_SIZE, COMPLEX_SIZE = 1, WIDTH, 2 * WIDTH  # floats in one element


class ViewType(types.Type):
    def __init__(self, ndim: int, element_size: int) -> None:
        self.ndim, self.element_size = ndim, element_size
        self.element = COMPLEX if element_size == COMPLEX_SIZE else REAL
        super().__init__(f"View{ndim}x{element_size}")


@register_model(ViewType)
class ViewModel(models.PrimitiveModel):
    """An address, and a stride in floats for each axis."""

    def __init__(self, manager: Any, kind: ViewType) -> None:
        members = [POINTER, ir.ArrayType(cgutils.intp_t, kind.ndim)]
        super().__init__(manager, kind, ir.LiteralStructType(members))


def advanced(builder: ir.IRBuilder, address: ir.Value, n_floats: ir.Value) -> ir.Value:
    return builder.gep(builder.bitcast(address, POINTER), [n_floats], True, source_etype=FLOAT)


def _make(context: Any, builder: ir.IRBuilder, kind: ViewType, data: Any, strides: Any) -> ir.Value:
    view = context.get_value_type(kind)(ir.Undefined)
    view = builder.insert_value(view, builder.bitcast(data, POINTER), 0)
    return builder.insert_value(view, cgutils.pack_array(builder, strides), 1)


def _strides(builder: ir.IRBuilder, shape: list[ir.Value], element_size: int) -> list[ir.Value]:
    strides = [cgutils.intp_t(element_size)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(length, strides[0]))
    return strides


def _view_of(array: Any, element_size: int, element_axes: int) -> Any:
    if array.layout != "C" or array.dtype != types.float32:
        return None
    kind = ViewType(array.ndim - element_axes, element_size)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        source = context.make_array(array)(context, builder, values[0])
        shape = cgutils.unpack_tuple(builder, source.shape)[: kind.ndim]
        return _make(context, builder, kind, source.data, _strides(builder, shape, element_size))

    return kind(array), lower


def _scratch(shape: Any, element_size: int) -> Any:
    if not all(isinstance(length, types.IntegerLiteral) for length in shape):
        return None
    lengths = [length.literal_value for length in shape]
    kind = ViewType(len(lengths), element_size)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        n_vectors = math.prod(lengths) * element_size // WIDTH
        with builder.goto_entry_block():
            memory = builder.alloca(ir.ArrayType(VECTOR, n_vectors))
        cgutils.memset(builder, memory, cgutils.intp_t(n_vectors * WIDTH * 4), 0)
        strides = _strides(builder, [cgutils.intp_t(n) for n in lengths], element_size)
        return _make(context, builder, kind, memory, strides)

    return kind(*shape), lower


@intrinsic
def scalars(typing: Any, array: Any) -> View:
    """A plain float32 array, read so that each number fills all lanes."""
    return _view_of(array, SCALAR_SIZE, 0)


@intrinsic
def reals(typing: Any, array: Any) -> View:
    """An array of shape (..., WIDTH)."""
    return _view_of(array, REAL_SIZE, 1)


@intrinsic
def complexes(typing: Any, array: Any) -> View:
    """An array of shape (..., 2, WIDTH): real parts, then imaginary parts."""
    return _view_of(array, COMPLEX_SIZE, 2)


@intrinsic(prefer_literal=True)
def real_vector(typing: Any, length: Any) -> View:
    """Zeros on the stack, as are the next four. Sizes are compile-time constants."""
    return _scratch([length], REAL_SIZE)


@intrinsic(prefer_literal=True)
def real_matrix(typing: Any, rows: Any, columns: Any) -> View:
    return _scratch([rows, columns], REAL_SIZE)


@intrinsic(prefer_literal=True)
def complex_vector(typing: Any, length: Any) -> View:
    return _scratch([length], COMPLEX_SIZE)


@intrinsic(prefer_literal=True)
def complex_matrix(typing: Any, rows: Any, columns: Any) -> View:
    return _scratch([rows, columns], COMPLEX_SIZE)


@intrinsic(prefer_literal=True)
def complex_cube(typing: Any, matrices: Any, rows: Any, columns: Any) -> View:
    return _scratch([matrices, rows, columns], COMPLEX_SIZE)


def _locate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> tuple[Any, Any]:
    """The address that an index points to, and the strides of the axes that it leaves."""
    view, index = values[:2]
    kinds = signature.args[1]
    if isinstance(kinds, types.BaseTuple):
        indices = cgutils.unpack_tuple(builder, index, len(kinds))
    else:
        indices, kinds = [index], [kinds]
    address = builder.extract_value(view, 0)
    strides = cgutils.unpack_tuple(builder, builder.extract_value(view, 1))
    for position, kind, stride in zip(indices, kinds, strides, strict=False):
        offset = builder.mul(context.cast(builder, position, kind, types.intp), stride)
        address = advanced(builder, address, offset)
    return address, strides[len(indices) :]


def _vector_addresses(builder: ir.IRBuilder, address: ir.Value, kind: ViewType) -> list[ir.Value]:
    offsets = range(0, kind.element.n_parts * WIDTH, WIDTH)
    return [advanced(builder, address, cgutils.intp_t(offset)) for offset in offsets]


def _item_type(view: Any, index: Any) -> Any:
    if not isinstance(view, ViewType):
        return None
    left = view.ndim - (len(index) if isinstance(index, types.BaseTuple) else 1)
    return {0: view.element}.get(left, ViewType(left, view.element_size) if left > 0 else None)


def _assignment_type(view: Any, index: Any, value: Any) -> Any:
    fits = _item_type(view, index) in ((COMPLEX,) if value == COMPLEX else (REAL, COMPLEX))
    return types.none if fits and view.element_size != SCALAR_SIZE else None


type_callable(operator.getitem)(lambda context: _item_type)
type_callable(operator.setitem)(lambda context: _assignment_type)


@lower_builtin(operator.getitem, ViewType, types.Any)
def _get(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    address, strides = _locate(context, builder, signature, values)
    if strides:
        return _make(context, builder, signature.return_type, address, strides)
    if signature.args[0].element_size == SCALAR_SIZE:
        return cgutils.pack_array(builder, [broadcast(builder, builder.load(address, typ=FLOAT))])
    addresses = _vector_addresses(builder, address, signature.args[0])
    parts = [builder.load(part, align=4, typ=VECTOR) for part in addresses]
    return cgutils.pack_array(builder, parts)


@lower_builtin(operator.setitem, ViewType, types.Any, types.Any)
def _set(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    address, _ = _locate(context, builder, signature, values)
    parts = as_complex(parts_of(context, builder, values[2], signature.args[2]))
    addresses = _vector_addresses(builder, address, signature.args[0])
    for part, destination in zip(parts, addresses, strict=False):
        builder.store(part, destination, align=4)
    return context.get_dummy_value()


@intrinsic
def transpose(typing: Any, view: View) -> Any:
    """In place, exchanges the lanes of `WIDTH` real elements with their indices."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        first = builder.extract_value(values[0], 0)
        addresses = [advanced(builder, first, cgutils.intp_t(k * WIDTH)) for k in range(WIDTH)]
        rows = [builder.load(address, align=4, typ=VECTOR) for address in addresses]
        for column, address in zip(transposed(builder, rows), addresses, strict=True):
            builder.store(column, address, align=4)
        return context.get_dummy_value()

    return (types.none(view), lower) if view == ViewType(1, REAL_SIZE) else None


@intrinsic
def prefetch(typing: Any, view: View, index: Any) -> Any:
    """Starts loading an element into the second-level cache, while other work goes on."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        address, _ = _locate(context, builder, signature, values)
        kind = ir.FunctionType(ir.VoidType(), [POINTER, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, second_level, data = map(cgutils.int32_t, (0, 2, 1))
        for offset in range(0, view.element_size, CACHE_LINE):
            line = advanced(builder, address, cgutils.intp_t(offset))
            builder.call(function, [line, read, second_level, data])
        return context.get_dummy_value()

    return types.none(view, index), lower
