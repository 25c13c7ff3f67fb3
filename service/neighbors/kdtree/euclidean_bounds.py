"""Reduces the Euclidean distance from a query to each row of a leaf to the bound of `dot_products`.

Take the numeric columns of a query x and a row z, and the leaf's center m and widths w. With U = (x - m)·scale and
V = (z - m)·scale,

    distance² - ‖U‖² = ‖V‖² - 2 U·V

So the row's norm is ‖V‖², the query's weights are 2·U·scale·w, and a row is skipped only if its bound is above
`limit = pruning_bound - ‖U‖²`. Rounding never causes a false skip:

- The limit is raised by 10⁻⁶ of itself before it becomes a float32.
- `pruning_bound` is raised and ‖U‖² lowered by `tolerance`, which covers their own sums, the scorer's, and its root.
- Both sides are multiplied by the leaf's unit, 1 / max(scale·w)², which brings them into float32's range.

A query that ignores column j has no weight there, but the stored norm includes V_j². That is at most
(s·w_j·scale_j·(|c_j| + ½))², which is subtracted from the bound. Using 0.501 for ½ covers the rounding of that term.
A subtraction rounds by 2⁻²⁴ of the bound so far, so each one first lowers that by 2⁻²² of itself.
"""

import numpy as np

from service.arrays import FloatArray
from service.jit import inline_jit
from service.neighbors.kdtree.distance import SCALE, VALUE
from service.neighbors.kdtree.layout import CENTER, FIRST_BLOCK, LEAF, WIDTH, Scaling, Space, Tree, count_blocks
from service.neighbors.kdtree.workspace import Scan
from service.simd.intrinsics import (
    CODE_FACTOR,
    flag_first_lanes,
    load,
    load_pairs_as_floats,
    multiply_add,
    reduce_max,
    reduce_sum,
    select,
    splat,
    store,
)
from service.simd.vector import BLOCK, LANES


@inline_jit
def compute_euclidean_weights(
    space: Space, query: FloatArray, frame: FloatArray, unit: float, tolerance: float, scan: Scan, slot: int
) -> None:
    """Put the query's weights in the slot's row of `scratch`, and set its offset ‖U‖²."""
    squares = total = largest = splat(0.0)
    for j in range(0, space.numeric_count, LANES):
        scale = load(query, (SCALE, j))
        offsets = (load(query, (VALUE, j)) - load(frame, (CENTER, j))) * scale
        weights = offsets * (load(frame, (WIDTH, j)) * scale) * (2 * unit)
        store(scan.scratch, (slot, j), weights)
        squares = multiply_add(offsets, offsets, squares)
        total, largest = total + abs(weights), max(largest, abs(weights))
    state, norm = scan.slots[slot], reduce_sum(squares)
    state.largest_weight, state.weight_sum = reduce_max(largest), reduce_sum(total)
    state.unit, state.offset = unit, norm * (1 - tolerance) if norm * unit < 1e24 else np.nan


@inline_jit
def keeps_most_variance(space: Space, scaling: Scaling, query: FloatArray, frame: FloatArray) -> bool:
    """Return whether the columns that the query ignores are minor in the leaf, so that subtracting them is precise."""
    balances = splat(0.0)
    for j in range(0, space.numeric_count, LANES):
        scale = select(flag_first_lanes(space.numeric_count - j), load(scaling.scale, (j,)), 0.0)
        lengths = load(frame, (WIDTH, j)) * scale
        balances = multiply_add(lengths, select(load(query, (SCALE, j)) > 0.0, lengths, lengths * -1.0), balances)
    return reduce_sum(balances) >= 0


@inline_jit
def subtract_ignored_columns(
    space: Space, tree: Tree, scaling: Scaling, node: int, query: FloatArray, scan: Scan, slot: int
) -> None:
    """Lower the slot's `bounds` by the part of each norm that is in the columns that the query ignores."""
    frame, first_block = tree.frames[tree.nodes[node, LEAF]], tree.nodes[node, FIRST_BLOCK]
    for j in range(space.numeric_count):
        length = frame[WIDTH, j] * scaling.scale[j]
        if query[SCALE, j] == 0 and length > 0:
            # A factor of 0 would turn an infinite step into NaN.
            factor = np.float32(max(length * np.sqrt(scan.slots[slot].unit), 1e-18))
            for i in range(count_blocks(tree, node)):
                even, odd = load_pairs_as_floats(tree.codes, (first_block + i, j >> 1, 0))
                cells = multiply_add(abs(odd if j & 1 else even), factor * CODE_FACTOR, factor * 0.501)
                cells, bounds = cells * load(tree.steps, (first_block + i, 0)), load(scan.bounds, (slot, i * BLOCK))
                store(scan.bounds, (slot, i * BLOCK), multiply_add(abs(bounds), -(2.0**-22), bounds) - cells * cells)
