"""Reduces the cosine distance from a query to each row of a leaf to the bound of `dot_products`.

Take the query's direction u, and the row Z and the leaf's center M, both times the scale and the leaf's unit. The unit
is about the inverse of a row's length, and at most 1 / ‖M‖. With Q = u - M over the numeric columns, and B the dot
product of the one-hot blocks of u and Z,

    distance·‖Z‖ = ‖Z‖ - u·Z = (‖Z‖ - M·Z) - Q·(Z - M) - (Q·M + B)

So the row's norm is ‖Z‖ - M·Z, and the query's weights are Q·w·scale·unit. Subtracting M makes the weights, and so the
bound's slack, small for a query near the leaf. B is its value if all categories match, less `categorical_bounds`.
Rounding never causes a false skip:

- The norm is lowered by 4·`tolerance`·‖Z‖, which covers the float64 sums, and the rounding of u and of Q.
- The constant Q·M + B is raised by 10⁻⁶ of its terms' magnitudes, which covers its addition in float32.
- The limit is raised by 10⁻⁶ of itself, which covers the multiplication by 1 / ‖Z‖.
- A row whose ‖Z‖ is outside 10⁻¹² to 10¹² has the bound 0. The unit is at most 10¹⁰⁰, so the others lose next to
  nothing to underflow.
"""

import numpy as np

from service.arrays import FloatArray
from service.jit import inline_jit
from service.neighbors.kdtree.distance import DIRECTION, PENALTY, SCALE
from service.neighbors.kdtree.layout import CENTER, FIRST_BLOCK, WIDTH, Scaling, Tree, count_blocks
from service.neighbors.kdtree.workspace import Scan
from service.simd.intrinsics import load, multiply_add, reduce_max, reduce_sum, splat, store
from service.simd.vector import BLOCK, LANES


@inline_jit
def compute_cosine_weights(query: FloatArray, frame: FloatArray, unit: float, scan: Scan, slot: int) -> None:
    """Put the query's weights in the slot's row of `scratch`, and set its constant."""
    constants = total = largest = splat(0.0)
    for j in range(0, query.shape[1], LANES):
        scale = load(query, (SCALE, j))
        centers = load(frame, (CENTER, j)) * scale * unit
        offsets = load(query, (DIRECTION, j)) - centers
        weights = offsets * (load(frame, (WIDTH, j)) * scale * unit)
        store(scan.scratch, (slot, j), weights)
        terms = offsets * (centers + load(query, (PENALTY, j)) * unit)
        constants = constants + multiply_add(abs(terms), 1e-6, terms)
        total, largest = total + abs(weights), max(largest, abs(weights))
    state = scan.slots[slot]
    state.largest_weight, state.weight_sum, state.constant = (
        reduce_max(largest),
        reduce_sum(total),
        reduce_sum(constants),
    )
    state.unit, state.offset = 1.0, np.nan if np.isnan(state.weight_sum) else 0.0


@inline_jit
def finish_cosine_bounds(tree: Tree, scaling: Scaling, node: int, constant: float, scan: Scan, slot: int) -> None:
    """Subtract `constant` from the slot's `bounds`, and divide them by ‖Z‖."""
    first_block = tree.nodes[node, FIRST_BLOCK]
    for i in range(count_blocks(tree, node)):
        products = max(load(scan.bounds, (slot, i * BLOCK)) - constant, 0)
        store(scan.bounds, (slot, i * BLOCK), products * load(scaling.inverse_lengths, (first_block + i, 0)))
