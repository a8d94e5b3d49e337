"""The multiplication of bfloat16_linear.py, which numba compiles for the CPU that it finds."""

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

ROWS_AT_ONCE = 4
numba.config.THREADING_LAYER = "omp"  # PyTorch's own threads, so that no second pool competes with them


@intrinsic
def _widened(_context, _bits):
    """A bfloat16 is the upper half of a float32."""

    def generate(_context, builder, _signature, arguments):
        whole = builder.shl(builder.zext(arguments[0], ir.IntType(32)), ir.Constant(ir.IntType(32), 16))
        return builder.bitcast(whole, ir.FloatType())

    return numba.float32(numba.uint16), generate


@numba.njit(parallel=True, fastmath=True)
def multiply(tokens, weight, result):
    """Takes four rows by two tokens at a time, which keeps all eight sums in registers."""
    count, width = tokens.shape
    for block in numba.prange(len(weight) // ROWS_AT_ONCE):
        row = ROWS_AT_ONCE * block
        for first in range(0, count, 2):
            second = min(first + 1, count - 1)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            for column in range(width):
                a, b = tokens[first, column], tokens[second, column]
                w0, w1 = _widened(weight[row, column]), _widened(weight[row + 1, column])
                w2, w3 = _widened(weight[row + 2, column]), _widened(weight[row + 3, column])
                a0, a1, a2, a3 = a0 + a * w0, a1 + a * w1, a2 + a * w2, a3 + a * w3
                b0, b1, b2, b3 = b0 + b * w0, b1 + b * w1, b2 + b * w2, b3 + b * w3
            for offset, (of_a, of_b) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                result[first, row + offset], result[second, row + offset] = of_a, of_b
