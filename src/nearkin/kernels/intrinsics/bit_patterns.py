"""Vector operations on the bits of numbers."""

from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from nearkin.kernels.intrinsics.vectors import I8, I32, I64, call, repeat, suffix

_BIAS, _FRACTION = 1023.0, 2.0**20  # of a float64's upper 32 bits


def _shapes(builder: Any, value: Any) -> tuple[Any, ...]:
    """Give the integer types of a float64 vector's size, and three constants of that size."""
    lanes, double = value.type.count, value.type.element
    constants = (repeat(builder, c, lanes) for c in (I64(32), double(_BIAS), double(_FRACTION)))
    return ir.VectorType(I32, lanes), ir.VectorType(I64, lanes), *constants


@intrinsic
def straight_log2(_: Any, vector: Any) -> Any:
    """Give log2 of positive float64 lanes at powers of two, and straight lines between them."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves, words, shift, bias, fraction = _shapes(builder, values[0])
        upper = builder.trunc(builder.lshr(builder.bitcast(values[0], words), shift), halves)
        return builder.fsub(builder.fdiv(builder.sitofp(upper, values[0].type), fraction), bias)

    return vector(vector), lower


@intrinsic
def straight_exp2(_: Any, vector: Any) -> Any:
    """Undo `straight_log2`, for lanes from -1023 to 1023."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves, words, shift, bias, fraction = _shapes(builder, values[0])
        upper = builder.fptosi(builder.fmul(builder.fadd(values[0], bias), fraction), halves)
        return builder.bitcast(builder.shl(builder.zext(upper, words), shift), values[0].type)

    return vector(vector), lower


@intrinsic
def add_ones(_: Any, totals: Any, words: Any) -> Any:
    """Add to each byte of a vector the number of bits that are set in another's. It may wrap."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(I8, 4 * words.lanes)
        sums, given = (builder.bitcast(value, kind) for value in values)
        ones = call(builder, f"llvm.ctpop.{suffix(kind)}", kind, given)
        return builder.bitcast(builder.add(sums, ones), values[0].type)

    return totals(totals, words), lower


@intrinsic
def byte_sums(_: Any, words: Any) -> Any:
    """Add up the four bytes of each int32 lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[0]
        for width, mask in ((8, 0x00FF00FF), (16, 0xFFFF)):
            shift, low = (repeat(builder, I32(n), words.lanes) for n in (width, mask))
            halves = total, builder.lshr(total, shift)
            total = builder.add(*(builder.and_(half, low) for half in halves))
        return total

    return words(words), lower
