"""Adds a lower bound on the categorical terms to each row of a leaf, from one 16-bit comparison a column."""

import numpy as np

from service.arrays import FloatArray
from service.jit import inline_jit
from service.neighbors.kdtree.distance import DIRECTION, PENALTY, VALUE
from service.neighbors.kdtree.layout import COSINE, HIGH, LOW, START, Space, Tree, count_rows
from service.neighbors.kdtree.workspace import Scan
from service.simd.intrinsics import load_word, multiply_add, select, splat_word, store, to_float32
from service.simd.vector import WORD

_COLUMN, _CATEGORY, _WEIGHT = range(3)
_MAX_WEIGHT_SUM = 32000


@inline_jit
def add_mismatch_bounds(
    space: Space, tree: Tree, node: int, query: FloatArray, unit: float, scan: Scan, slot: int
) -> float:
    """Add each row's mismatches, times `unit`, to the slot's `bounds`.

    A mismatch costs its least possible term or, under cosine, what it takes from the dot product. Weights are rounded
    down, and categories that are equal in 16 bits count as matches. Columns in which no row of the leaf matches are not
    added: return the sum of their costs.
    """
    box, weights = tree.boxes[node], scan.scratch[slot]
    count, total, constant = 0, 0.0, 0.0
    for j in range(space.numeric_count, len(space.columns)):
        category, low, high = query[VALUE, j], box[LOW, j], box[HIGH, j]
        entries = query[DIRECTION, j] if space.metric == COSINE else 2.0 if min(category, low) >= 0 else 1.0
        weight, is_inside = entries * query[PENALTY, j], (low <= category) & (category <= high)
        varies = is_inside & (low < high) & (weight > 0)
        scan.mismatches[count, _COLUMN], scan.mismatches[count, _CATEGORY] = j - space.numeric_count, np.int64(category)
        weights[count] = weight
        constant += 0.0 if is_inside else weight
        total += weight if varies else 0.0
        count += varies
    if 1e-25 < total * unit < 1e25:
        for i in range(count):
            scan.mismatches[i, _WEIGHT] = weights[i] * (_MAX_WEIGHT_SUM / total)
        gain = np.float32(total * unit * ((1 - 1e-6) / _MAX_WEIGHT_SUM))
        for offset in range(0, count_rows(tree, node), WORD):
            first, sums = tree.nodes[node, START] + offset, splat_word(np.int16(0))
            for i in range(count):
                categories = load_word(tree.categories, (scan.mismatches[i, _COLUMN], first))
                is_match = categories == np.int16(scan.mismatches[i, _CATEGORY])
                sums = sums + select(is_match, 0, splat_word(np.int16(scan.mismatches[i, _WEIGHT])))
            bounds = multiply_add(to_float32(sums), gain, load_word(scan.bounds, (slot, offset)))
            store(scan.bounds, (slot, offset), bounds)
    return constant
