"""A tree's error after linear scaling, and Levenberg-Marquardt steps on its constants.

Both come from one matrix: the sums of products of the residuals, the roots of the weights, the
centred values and the derivatives. Its lower triangle is stored, in rows of `stride` cells.
"""

import math

from speciate.compiled.arrays import IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.maths import bits_of, from_bits
from speciate.compiled.pointers import at
from speciate.formulas.evaluation.code import (
    CENTRED,
    COLUMNS,
    FIRST_CONSTANT,
    ROOT,
    VALUES,
    Work,
    differentiate,
    translate,
)
from speciate.formulas.evaluation.machine import (
    BLOCK,
    CHUNK,
    TILE,
    add_moments,
    add_tile,
    execute,
    magnitude,
)

UNIT, CENTRE, HEIGHT, SLOPE, SWEPT_SLOPE, BEST_OFFSET, BEST_SLOPE = range(7)
"""`Work.line`: the standardised target is near height + slope * (value * unit - centre)."""
_CANCELLING = 256  # a result this much smaller than its terms is worked out again
_SWEEPS = 8
# The first step is nearly Gauss-Newton's. After a failure, light damping would only fail again.
_FIRST_DAMPING, _RETRY_DAMPING, _EASING, _STIFFENING = 1e-5, 1.0, 0.02, 10.0


@kernel(inline=True)
def _precision(work: Work) -> float:
    return 2.0**-52 if work.wide else 2.0**-23


@kernel
def run_block(work: Work, count: int, offset: int, size: int) -> None:
    """The one copy of the machine."""
    execute(work.wide, (work.code, count, offset, size))


@kernel
def _settle_line(work: Work, stride: int) -> tuple[float, bool]:
    """Move the line to the best one for the sums. Returns its error, and whether that is sure."""
    sums, line = work.sums, work.line
    weight, squares = sums[stride + 1], sums[2 * stride + 2] / sums[stride + 1]
    mean, miss = sums[2 * stride + 1] / weight, sums[stride] / weight
    variance, covariance = squares - mean * mean, sums[2 * stride] / weight - mean * miss
    line[CENTRE] += mean
    line[HEIGHT] += line[SLOPE] * mean + miss
    # Values that differ by rounding alone are a constant, and must not be scaled up into a fit.
    noise = (2 * _precision(work) * line[CENTRE]) ** 2
    change = covariance / variance if variance > noise else -line[SLOPE]
    line[SLOPE] += change
    start = sums[0] / weight
    error = start - miss * miss - change * (2 * covariance - change * variance)
    sure = (start <= _CANCELLING * error + _precision(work) ** 2) & (
        squares <= _CANCELLING * variance + noise
    )
    return (0.0 if error < 0 else error), sure


@kernel
def measure(work: Work, count: int, columns: int, size: int) -> float:
    """Run the code on `size` bytes of rows, fill the sums and the line, and return the error.

    The residuals are taken from a line that is fitted to the first few rows, so a small error is
    not the difference of large sums. If that line proves poor, the rows are swept again.
    """
    wide, sums, line, operands = work.wide, work.sums, work.line, work.operands
    stride = (columns + TILE - 1) // TILE * TILE
    error, sweeps, offset, length = math.inf, 0, 0, min(size, BLOCK)
    scaling = probing = True
    run_block(work, count, 0, length)
    line[UNIT] = 2.0**1000 if wide else 2.0**120
    while sweeps < _SWEEPS:
        if scaling:  # by a power of two, so that the squares of this block's values are in range
            magnitude(wide, (operands[VALUES], offset, length, at(line, CENTRE)))
            if not line[CENTRE] < math.inf:
                return math.inf
            if line[CENTRE] * line[UNIT] > 1:
                line[UNIT] = from_bits(max(2046 - (bits_of(line[CENTRE]) >> 52), 1) << 52)
            line[CENTRE] = line[HEIGHT] = line[SLOPE] = 0.0
            error, scaling, offset = math.inf, False, 0
        if not offset:
            for cell in range(stride * stride):
                sums[cell] = 0.0
        length = min(size - offset, BLOCK)
        if offset or sweeps:
            run_block(work, count, offset, length)
        add_moments(wide, (operands, line, offset, CHUNK if probing else length, sums, stride))
        if not sums[0] + sums[2 * stride + 2] < math.inf:
            scaling, sweeps = True, sweeps + 1
            continue
        if probing:
            probing = False
            if sums[stride + 1] > 0:
                error, sure = _settle_line(work, stride)
                if not error * sums[stride + 1] < 0.05 * sums[0]:
                    line[HEIGHT] = line[SLOPE] = 0.0
            continue
        down = TILE
        while down < stride:
            across = 0
            while across <= down:
                first, second = at(operands, COLUMNS + down), at(operands, COLUMNS + across)
                tile = at(sums, down * stride + across)
                add_tile(wide, (first, second, offset, length, tile, stride))
                across += TILE
            down += TILE
        offset += BLOCK
        if offset >= size:
            offset, sweeps = 0, sweeps + 1
            line[SWEPT_SLOPE] = line[SLOPE]
            error, sure = _settle_line(work, stride)
            if sure:
                break
    return error if error < math.inf else math.inf


@kernel
def _step(
    tree: IntArray, work: Work, columns: int, damping: float, line: tuple[float, float]
) -> float:
    """Put the next constants in `work.trial`, and return the gain that they promise.

    The residuals are regressed on all other columns, and only the derivatives are damped. So the
    scaling is solved alongside, and constants that enter linearly need one step.
    """
    stride, kept, matrix = (columns + TILE - 1) // TILE * TILE, work.kept, work.matrix
    for cell in range(stride * stride):
        matrix[cell] = kept[cell]
    noise, gain = 4 * _precision(work), 0.0
    for pivot in range(ROOT, columns):
        if pivot == FIRST_CONSTANT:
            gain = 0.0
            for row in range(pivot, columns):
                matrix[row * (stride + 1)] *= 1 + damping
        diagonal = pivot * (stride + 1)
        # A column that is not finite, or that the earlier ones explain, is left out.
        inverse = 1 / matrix[diagonal] if matrix[diagonal] > noise * kept[diagonal] else 0.0
        matrix[diagonal] = inverse
        if inverse:
            gain += matrix[pivot * stride] ** 2 * inverse
            for row in range(pivot + 1, columns):
                share = matrix[row * stride + pivot] * inverse
                matrix[row * stride] -= share * matrix[pivot * stride]
                for column in range(pivot + 1, row + 1):
                    matrix[row * stride + column] -= share * matrix[column * stride + pivot]
    pivot = columns - 1
    while pivot >= CENTRED:
        inverse = matrix[pivot * (stride + 1)]
        solution = matrix[pivot * stride] * inverse if inverse else 0.0
        matrix[pivot * stride] = solution
        if inverse:
            for row in range(CENTRED, pivot):
                matrix[row * stride] -= solution * matrix[pivot * stride + row]
        pivot -= 1
    scale = (line[1] + matrix[CENTRED * stride]) * line[0]
    for column in range(FIRST_CONSTANT, columns):
        node = work.nodes[column]
        value = from_bits(tree[node]) + matrix[column * stride] / (scale * work.factors[node])
        work.trial[node] = bits_of(value) if abs(value) < math.inf else tree[node]
    return float(gain / kept[stride + 1])


@kernel
def fit(tree: IntArray, work: Work, steps: int, size: int) -> float:
    """Try up to `steps` steps on `size` bytes of rows, and keep in `tree` those that help.

    Returns the error, and leaves the tree's offset and slope in `work.line`.
    """
    trial, line = work.trial, work.line
    for cell in range(tree[0] + 1):
        trial[cell] = tree[cell]
    best, damping, unit, slope = math.inf, _FIRST_DAMPING / _EASING, 0.0, 0.0
    enough = 1e-12 if work.wide else 1e-4
    while True:
        count, columns = translate(trial, work, steps > 0), FIRST_CONSTANT
        if steps:
            count, columns = differentiate(trial, work, count)
        error = measure(work, count, columns, size)
        better = error < best
        if better:
            best, damping = error, damping * _EASING
            line[BEST_OFFSET] = line[HEIGHT] - line[SLOPE] * line[CENTRE]
            line[BEST_SLOPE] = line[SLOPE] * line[UNIT]
            for cell in range(tree[0] + 1):
                tree[cell] = trial[cell]
        if columns == FIRST_CONSTANT or best == math.inf:
            return best
        if better:
            unit, slope = line[UNIT], line[SWEPT_SLOPE]
            for cell in range(((columns + TILE - 1) // TILE * TILE) ** 2):
                work.kept[cell] = work.sums[cell]
        else:
            damping = max(damping * _STIFFENING, _RETRY_DAMPING)
        gain = _step(tree, work, columns, damping, (unit, slope))
        if not gain > enough * best + _precision(work) ** 2 / 16:
            return best
        steps -= 1
