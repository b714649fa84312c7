"""Table look-up for `Lanes`, on the logarithmic grid that a float's own bits provide."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bss_methods.kernels.lanes import FLOAT, REAL, VECTOR, Lanes, parts_of, shuffle, transposed
from bss_methods.kernels.processor import WIDTH
from bss_methods.kernels.views import View, advanced

ROW_LENGTH = 8
ROW = ir.VectorType(FLOAT, ROW_LENGTH)
MANTISSA_BITS, EXPONENT_BIAS = 23, 127
INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)


def _pack(context: Any, builder: ir.IRBuilder, signature: Any, vectors: Any) -> ir.Value:
    items = [cgutils.pack_array(builder, [vector]) for vector in vectors]
    return context.make_tuple(builder, signature.return_type, items)


@intrinsic(prefer_literal=True)
def octave_cell(typing: Any, value: Lanes, bits: Any) -> Any:
    """(cell, position in it) of a positive value. An octave has 2**bits, and 1 starts cell 0."""
    shift = MANTISSA_BITS - bits.literal_value

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        raw = builder.bitcast(parts_of(context, builder, values[0], REAL)[0], INTEGERS)
        raw = builder.sub(raw, INTEGERS([EXPONENT_BIAS << MANTISSA_BITS] * WIDTH))
        cell = builder.sitofp(builder.ashr(raw, INTEGERS([shift] * WIDTH)), VECTOR)
        rest = builder.sitofp(builder.and_(raw, INTEGERS([(1 << shift) - 1] * WIDTH)), VECTOR)
        position = builder.fmul(rest, VECTOR([2.0**-shift] * WIDTH))
        return _pack(context, builder, signature, [cell, position])

    return types.UniTuple(REAL, 2)(value, bits), lower


@intrinsic
def split_power_of_two(typing: Any, exponent: Lanes) -> Any:
    """(2**k, `exponent` - k) for the nearest whole k, which must lie within ±126."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        (value,) = parts_of(context, builder, values[0], REAL)
        raised = builder.fadd(value, VECTOR([EXPONENT_BIAS + 0.5] * WIDTH))
        biased = builder.fptosi(raised, INTEGERS)
        whole = builder.sitofp(builder.sub(biased, INTEGERS([EXPONENT_BIAS] * WIDTH)), VECTOR)
        power = builder.bitcast(builder.shl(biased, INTEGERS([MANTISSA_BITS] * WIDTH)), VECTOR)
        return _pack(context, builder, signature, [power, builder.fsub(value, whole)])

    return types.UniTuple(REAL, 2)(exponent), lower


@intrinsic
def row_number(typing: Any, a: Lanes) -> Lanes:
    """Whole numbers in the form that `table_row` reads. They can only be stored."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        rows = builder.fptosi(parts_of(context, builder, values[0], REAL)[0], INTEGERS)
        starts = builder.mul(rows, INTEGERS([ROW_LENGTH] * WIDTH))
        return cgutils.pack_array(builder, [builder.bitcast(starts, VECTOR)])

    return REAL(a), lower


@intrinsic
def table_row(typing: Any, table: Any, numbers: View, index: Any) -> Any:
    """The 8 columns of a (rows, 8) table, with each lane reading the row `numbers[index]`.

    Reading the numbers from memory is faster than taking them out of a register.
    """

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        data = context.make_array(table)(context, builder, values[0]).data
        offset = builder.mul(values[2], cgutils.intp_t(WIDTH))
        first = advanced(builder, builder.extract_value(values[1], 0), offset)
        addresses = (advanced(builder, first, cgutils.intp_t(k)) for k in range(WIDTH))
        lanes = (builder.load(address, typ=cgutils.int32_t) for address in addresses)
        vectors = [builder.load(advanced(builder, data, k), align=4, typ=ROW) for k in lanes]
        # Whole rows are loaded and then transposed, which beats eight gather instructions.
        if WIDTH > ROW_LENGTH:
            pairs = zip(vectors[:ROW_LENGTH], vectors[ROW_LENGTH:], strict=True)
            vectors = [shuffle(builder, *pair, range(WIDTH)) for pair in pairs]
        vectors = transposed(builder, vectors)
        return _pack(context, builder, signature, vectors)

    return types.UniTuple(REAL, ROW_LENGTH)(table, numbers, types.intp), lower
