"""Lower bounds from rows that are decoded to float32, which need nothing precomputed for the query's scale.

They serve the Manhattan metric, and queries that ignore columns, under cosine or where those columns make most of a
leaf's variance. In the terms of `dot_products`, the decoded row is ẑ = m + s·w·c, and |z_j - ẑ_j| ≤ ½·s·w_j. So in
either norm the scaled row is within e = ½·s·‖w·scale‖ of the decoded one, and

    distance(x, z) ≥ distance(x, ẑ) - e

Under cosine, the chord between two directions obeys the same triangle inequality. By the Dunkl-Williams inequality, the
chord between z and ẑ is at most t + t², where t = e / ‖ẑ·scale‖.

Lengths are divided by the leaf's largest, to stay within float32's range. Using 0.501 for ½ covers the rounding of each
term, and `_get_sum_error` that of the sums. A row with an infinite step gives NaN, which `max` turns into 0.
"""

import numpy as np

from service.arrays import FloatArray
from service.jit import inline_jit
from service.neighbors.kdtree.categorical_bounds import add_mismatch_bounds
from service.neighbors.kdtree.distance import DIRECTION, PENALTY, SCALE, VALUE
from service.neighbors.kdtree.layout import (
    CENTER,
    FIRST_BLOCK,
    HIGH,
    LEAF,
    LOW,
    MANHATTAN,
    WIDTH,
    Space,
    Tree,
    count_blocks,
)
from service.neighbors.kdtree.workspace import Scan
from service.simd.intrinsics import (
    CODE_FACTOR,
    load,
    load_pairs_as_floats,
    multiply_add,
    reduce_max,
    reduce_sum,
    select,
    splat,
    sqrt,
    store,
)
from service.simd.vector import BLOCK, LANES, Vector

_SHIFT, _WEIGHT, _DIRECTION = range(3)
# Smaller weights become 0. `_MIN_RADIUS` covers that and underflow.
_MIN_WEIGHT, _MIN_RADIUS = 1e-30, 1e-12
# Beyond any decoded cell, in widths, so that clamping a query to it lowers the bound.
_MAX_SHIFT = 1e15


@inline_jit
def _get_sum_error(space: Space) -> float:
    """Return twice the relative error of a float32 sum over the columns."""
    return (len(space.columns) + 16) * 2.0**-23


@inline_jit
def _store_weights(lengths: Vector, inverse_length: float, scan: Scan, j: int) -> Vector:
    weights = lengths * inverse_length
    weights = select(weights < _MIN_WEIGHT, 0.0, weights)
    store(scan.coefficients, (_WEIGHT, j), weights)
    return weights


@inline_jit
def _add_gaps(sums: Vector, codes: Vector, steps: Vector, scan: Scan, j: int, is_manhattan: bool) -> Vector:
    gaps, weight = multiply_add(codes, steps, scan.coefficients[_SHIFT, j]), scan.coefficients[_WEIGHT, j]
    return multiply_add(abs(gaps), weight, sums) if is_manhattan else multiply_add(gaps * weight, gaps * weight, sums)


@inline_jit
def _store_norm_bounds(
    space: Space, tree: Tree, node: int, radius: float, scan: Scan, slot: int, is_manhattan: bool
) -> None:
    error_per_step, shrinkage = np.float32(0.501 * radius + _MIN_RADIUS), np.float32(1 - _get_sum_error(space))
    first_block = tree.nodes[node, FIRST_BLOCK]
    for i in range(count_blocks(tree, node)):
        steps = load(tree.steps, (first_block + i, 0))
        even_sums = odd_sums = splat(np.float32(0))
        for pair in range(tree.codes.shape[1]):
            even, odd = load_pairs_as_floats(tree.codes, (first_block + i, pair, 0))
            even_sums = _add_gaps(even_sums, even, steps * CODE_FACTOR, scan, 2 * pair, is_manhattan)
            odd_sums = _add_gaps(odd_sums, odd, steps * CODE_FACTOR, scan, 2 * pair + 1, is_manhattan)
        distances = even_sums + odd_sums if is_manhattan else sqrt(even_sums + odd_sums)
        bounds = max(distances * shrinkage - steps * error_per_step, 0)
        bounds = bounds if is_manhattan else bounds * bounds
        store(scan.bounds, (slot, i * BLOCK), bounds)


@inline_jit
def compute_norm_bounds(
    space: Space, tree: Tree, node: int, query: FloatArray, tolerance: float, scan: Scan, slot: int
) -> None:
    """Fill in the slot for the numeric columns, under the Manhattan or Euclidean metric."""
    frame, state, is_manhattan = tree.frames[tree.nodes[node, LEAF]], scan.slots[slot], space.metric == MANHATTAN
    lengths, constants, radii = splat(1e-100), splat(0.0), splat(0.0)
    for j in range(0, query.shape[1], LANES):
        width, scale, penalty = load(frame, (WIDTH, j)), load(query, (SCALE, j)), load(query, (PENALTY, j))
        lengths = max(width * (scale + (penalty if is_manhattan else sqrt(penalty))), lengths)
        shifts = load(frame, (CENTER, j)) - load(query, (VALUE, j))
        store(scan.coefficients, (_SHIFT, j), min(max(shifts / width, -_MAX_SHIFT), _MAX_SHIFT))
        # A column that is constant in the leaf goes into the offset. A shift that overflows makes the offset NaN.
        gaps = select(width > 0.0, shifts * 0.0, shifts * scale)
        constants = constants + (abs(gaps) if is_manhattan else gaps * gaps)
    length = reduce_max(lengths)
    for j in range(0, space.numeric_count, LANES):
        weights = _store_weights(load(frame, (WIDTH, j)) * load(query, (SCALE, j)), 1 / length, scan, j)
        radii = radii + (weights if is_manhattan else weights * weights)
    radius = reduce_sum(radii) if is_manhattan else np.sqrt(reduce_sum(radii))
    state.unit = 1 / length if is_manhattan else 1 / (length * length)
    state.offset = reduce_sum(constants) * (1 - tolerance) if length < 1e100 else np.nan
    # Constant arguments give each metric its own loop.
    if is_manhattan:
        _store_norm_bounds(space, tree, node, radius, scan, slot, True)
    else:
        _store_norm_bounds(space, tree, node, radius, scan, slot, False)


@inline_jit
def _add_entries(dots: Vector, squares: Vector, offsets: Vector, scan: Scan, j: int) -> tuple[Vector, Vector]:
    entries = multiply_add(offsets, scan.coefficients[_WEIGHT, j], scan.coefficients[_SHIFT, j])
    return multiply_add(entries, scan.coefficients[_DIRECTION, j], dots), multiply_add(entries, entries, squares)


@inline_jit
def compute_chord_bounds(space: Space, tree: Tree, node: int, query: FloatArray, scan: Scan, slot: int) -> None:
    """Fill in the slot for all columns. One-hot blocks give an upper bound on ẑ·u, and a lower bound on ‖ẑ‖."""
    frame, box, state = tree.frames[tree.nodes[node, LEAF]], tree.boxes[node], scan.slots[slot]
    lengths = splat(1e-100)
    for j in range(0, query.shape[1], LANES):
        extents = max(abs(load(frame, (CENTER, j))), load(frame, (WIDTH, j)))
        lengths = max(lengths, extents * load(query, (SCALE, j)) + load(query, (PENALTY, j)))
    length = reduce_max(lengths)
    radii = center_squares = block_dots = block_squares = splat(0.0)
    for j in range(0, query.shape[1], LANES):
        scale, direction, values = load(query, (SCALE, j)), load(query, (DIRECTION, j)), load(query, (VALUE, j))
        centers, entries = load(frame, (CENTER, j)) * scale * (1 / length), load(query, (PENALTY, j)) * (1 / length)
        store(scan.coefficients, (_SHIFT, j), centers)
        store(scan.coefficients, (_DIRECTION, j), direction)
        weights, low = _store_weights(load(frame, (WIDTH, j)) * scale, 1 / length, scan, j), load(box, (LOW, j))
        radii, center_squares = multiply_add(weights, weights, radii), multiply_add(centers, centers, center_squares)
        block_dots = block_dots + select((values < low) | (values > load(box, (HIGH, j))), 0.0, direction * entries)
        block_squares = block_squares + select(low < 0.0, 0.0, entries * entries)
    state.unit, state.offset = 1.0, 0.0 if length < 1e100 else np.nan
    for i in range(count_blocks(tree, node)):
        store(scan.bounds, (slot, i * BLOCK), splat(np.float32(-(1 + 1e-6) * reduce_sum(block_dots))))
    add_mismatch_bounds(space, tree, node, query, 1 / length, scan, slot)

    sum_error = _get_sum_error(space)
    error_per_step = np.float32((0.501 + sum_error) * np.sqrt(reduce_sum(radii)) + _MIN_RADIUS)
    center_error = np.float32(1e-6 * np.sqrt(reduce_sum(center_squares)) + _MIN_RADIUS)
    first_block = tree.nodes[node, FIRST_BLOCK]
    for i in range(count_blocks(tree, node)):
        steps, odd_dots = load(tree.steps, (first_block + i, 0)), splat(np.float32(0))
        dots, squares = odd_dots - load(scan.bounds, (slot, i * BLOCK)), splat(np.float32(reduce_sum(block_squares)))
        odd_squares = odd_dots
        for pair in range(tree.codes.shape[1]):
            even, odd = load_pairs_as_floats(tree.codes, (first_block + i, pair, 0))
            dots, squares = _add_entries(dots, squares, even * (steps * CODE_FACTOR), scan, 2 * pair)
            odd_dots, odd_squares = _add_entries(odd_dots, odd_squares, odd * (steps * CODE_FACTOR), scan, 2 * pair + 1)
        inverse_norms = splat(np.float32(1)) / sqrt(squares + odd_squares)
        chords = sqrt(max(multiply_add(max(dots + odd_dots, 0) * inverse_norms, -2, 2 - 4 * sum_error), 0))
        errors = multiply_add(steps, error_per_step, center_error) * inverse_norms
        chords = max(chords - multiply_add(errors, errors, errors), 0)
        store(scan.bounds, (slot, i * BLOCK), chords * chords * 0.5)
