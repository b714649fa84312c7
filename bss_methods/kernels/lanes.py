"""Real and complex numbers that hold `WIDTH` frequency bins each, for use inside kernels.

Bins are independent in nearly every step, so a kernel is written as the scalar equations for one
bin. LLVM maps each operation to whatever vector instructions the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from bss_methods.kernels.processor import WIDTH

FLOAT = ir.FloatType()
VECTOR = ir.VectorType(FLOAT, WIDTH)
FUSE = ("contract",)  # allows fused multiply-add, and no other reordering

Lanes = Any  # a real or complex value inside a kernel
Parts = list[ir.Value]  # [real] or [real, imaginary]


class LanesType(types.Type):
    def __init__(self, n_parts: int) -> None:
        self.n_parts = n_parts
        super().__init__(f"Lanes{n_parts}")


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.ArrayType(VECTOR, kind.n_parts))


REAL, COMPLEX = LanesType(1), LanesType(2)


def shuffle(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, picks: Any) -> ir.Value:
    picks = list(picks)
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(picks))(picks))


def transposed(builder: ir.IRBuilder, vectors: list[ir.Value]) -> list[ir.Value]:
    """Takes n vectors as the rows of n × n squares that lie side by side, and transposes each."""
    vectors, step = list(vectors), len(vectors) // 2
    while step:
        upper = [lane - step + WIDTH if lane & step else lane for lane in range(WIDTH)]
        lower = [lane + WIDTH if lane & step else lane + step for lane in range(WIDTH)]
        for row in (row for row in range(len(vectors)) if not row & step):
            pair = vectors[row], vectors[row + step]
            vectors[row], vectors[row + step] = (shuffle(builder, *pair, p) for p in (upper, lower))
        step //= 2
    return vectors


def broadcast(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    first = builder.insert_element(VECTOR(ir.Undefined), scalar, cgutils.int32_t(0))
    return shuffle(builder, first, first, [0] * WIDTH)


def parts_of(context: Any, builder: ir.IRBuilder, value: ir.Value, kind: Any) -> Parts:
    if isinstance(kind, LanesType):
        return cgutils.unpack_tuple(builder, value, kind.n_parts)
    return [broadcast(builder, context.cast(builder, value, kind, types.float32))]


def as_complex(parts: Parts) -> Parts:
    return [*parts, VECTOR([0.0] * WIDTH)][:2]


def _widest(*kinds: Any) -> LanesType:
    return COMPLEX if COMPLEX in kinds else REAL


def _lowering(emit: Callable[..., Parts]) -> Callable[..., ir.Value]:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        operands = zip(values, signature.args, strict=True)
        result = emit(builder, *(parts_of(context, builder, *operand) for operand in operands))
        return cgutils.pack_array(builder, result)

    return lower


def _add(builder: ir.IRBuilder, a: Parts, b: Parts) -> Parts:
    sums = [builder.fadd(x, y, flags=FUSE) for x, y in zip(a, b, strict=False)]
    return sums + a[len(sums) :] + b[len(sums) :]


def _negate(builder: ir.IRBuilder, a: Parts) -> Parts:
    return [builder.fneg(x, flags=FUSE) for x in a]


def _subtract(builder: ir.IRBuilder, a: Parts, b: Parts) -> Parts:
    return _add(builder, a, _negate(builder, b))


def _multiply(builder: ir.IRBuilder, a: Parts, b: Parts) -> Parts:
    products = [builder.fmul(x, y, flags=FUSE) for x in a for y in b]
    if len(products) < 4:
        return products
    rr, ri, ir_, ii = products
    return [builder.fsub(rr, ii, flags=FUSE), builder.fadd(ri, ir_, flags=FUSE)]


def _plus_product(builder: ir.IRBuilder, total: Parts, a: Parts, b: Parts) -> Parts:
    total = _add(builder, total, _multiply(builder, a[:1], b))
    if len(a) == 1:
        return total
    i_times_b = [builder.fneg(as_complex(b)[1], flags=FUSE), b[0]]
    return _add(builder, total, _multiply(builder, a[1:], i_times_b))


def _divide(builder: ir.IRBuilder, a: Parts, b: Parts) -> Parts:
    (divisor,) = b  # complex divisors are not supported
    return [builder.fdiv(x, divisor) for x in a]


def _conjugate(builder: ir.IRBuilder, a: Parts) -> Parts:
    return a[:1] + _negate(builder, a[1:])


def _squared_magnitude(builder: ir.IRBuilder, a: Parts) -> Parts:
    return _multiply(builder, a, _conjugate(builder, a))[:1]


def _square_root(builder: ir.IRBuilder, a: Parts, flags: tuple[str, ...] = ()) -> Parts:
    kind = ir.FunctionType(VECTOR, [VECTOR])
    root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f32")
    return [builder.call(root, a, fastmath=flags)]


def _inverse_square_root(builder: ir.IRBuilder, a: Parts) -> Parts:
    (root,) = _square_root(builder, a, ("fast",))
    return [builder.fdiv(VECTOR([1.0] * WIDTH), root, flags=("fast",))]


def _select(builder: ir.IRBuilder, a: Parts, b: Parts, then: Parts, otherwise: Parts) -> Parts:
    if len(then) != len(otherwise):
        then, otherwise = as_complex(then), as_complex(otherwise)
    is_less = builder.fcmp_ordered("<", a[0], b[0])
    return [builder.select(is_less, x, y) for x, y in zip(then, otherwise, strict=True)]


def _define_operator(function: Any, emit: Callable[..., Parts]) -> None:
    def result_type(a: Any, b: Any) -> LanesType | None:
        return _widest(a, b) if isinstance(a, LanesType) or isinstance(b, LanesType) else None

    type_callable(function)(lambda context: result_type)
    for operands in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *operands)(_lowering(emit))


for _name, _emit in {"add": _add, "sub": _subtract, "mul": _multiply, "truediv": _divide}.items():
    _define_operator(getattr(operator, _name), _emit)
    _define_operator(getattr(operator, "i" + _name), _emit)


@intrinsic
def real(typing: Any, a: Lanes) -> Lanes:
    """The real part. A plain number is copied to every lane."""
    return REAL(a), _lowering(lambda builder, a: a[:1])


@intrinsic
def imag(typing: Any, a: Lanes) -> Lanes:
    return REAL(a), _lowering(lambda builder, a: as_complex(a)[1:])


@intrinsic
def complex_of(typing: Any, a: Lanes, b: Lanes) -> Lanes:
    """a + ib, from real values."""
    return COMPLEX(a, b), _lowering(lambda builder, a, b: a[:1] + b[:1])


@intrinsic
def complex_zero(typing: Any) -> Lanes:
    return COMPLEX(), _lowering(lambda builder: as_complex([VECTOR([0.0] * WIDTH)]))


@intrinsic
def plus_product(typing: Any, total: Lanes, a: Lanes, b: Lanes) -> Lanes:
    """total + a b, as four multiply-adds where the plain expression takes six operations."""
    return _widest(total, a, b)(total, a, b), _lowering(_plus_product)


@intrinsic
def conj(typing: Any, a: Lanes) -> Lanes:
    return a(a), _lowering(_conjugate)


@intrinsic
def abs2(typing: Any, a: Lanes) -> Lanes:
    return REAL(a), _lowering(_squared_magnitude)


@intrinsic
def sqrt(typing: Any, a: Lanes) -> Lanes:
    return REAL(a), _lowering(_square_root)


@intrinsic
def inverse_sqrt(typing: Any, a: Lanes) -> Lanes:
    """Of a positive value. It may be a refined estimate, off in the last two bits."""
    return REAL(a), _lowering(_inverse_square_root)


@intrinsic
def if_less(typing: Any, a: Lanes, b: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return _widest(then, otherwise)(a, b, then, otherwise), _lowering(_select)


@intrinsic
def at_least(typing: Any, a: Lanes, floor: Lanes) -> Lanes:
    return REAL(a, floor), _lowering(lambda builder, a, b: _select(builder, b, a, a, b))


@intrinsic
def at_most(typing: Any, a: Lanes, ceiling: Lanes) -> Lanes:
    return REAL(a, ceiling), _lowering(lambda builder, a, b: _select(builder, a, b, a, b))


def _reduction(combine: Callable[..., Parts]) -> Callable[..., ir.Value]:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        (rest,) = parts_of(context, builder, values[0], REAL)
        while (half := rest.type.count // 2) > 0:
            low, high = (shuffle(builder, rest, rest, range(k, k + half)) for k in (0, half))
            (rest,) = combine(builder, [low], [high])
        return builder.extract_element(rest, cgutils.int32_t(0))

    return lower


@intrinsic
def lane_sum(typing: Any, a: Lanes) -> Any:
    return types.float32(a), _reduction(_add)


@intrinsic
def lane_max(typing: Any, a: Lanes) -> Any:
    return types.float32(a), _reduction(lambda builder, a, b: _select(builder, a, b, b, a))
