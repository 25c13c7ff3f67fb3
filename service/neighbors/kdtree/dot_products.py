"""Bounds the dot product of a query with each row of a leaf, from one integer dot product a row.

Take the numeric columns of a row z, and the leaf's center m and widths w. `euclidean_bounds` and `cosine_bounds` each
give a row's norm N ≥ 0 and a query's weights W, and need a lower bound on N - Σ W_j·(z_j - m_j) / w_j. The row is
stored as 8-bit codes c and a step s, and the weights are quantized to int16 codes t and a step g, such that

    z_j - m_j = s·w_j·(c_j + ρ_j)        W_j = g·(t_j + δ_j)        |c_j| ≤ 127;  |ρ_j|, |δ_j| ≤ ½

So the sum is g·s·Σ (t + δ)(c + ρ) ≤ g·s·(t·c + h) for any margin h ≥ ½ Σ|t_j + δ_j| + ½·127·d, over d columns, and

    bound = N - g·s·(t·c + h)

Rounding never raises a bound:

- t·c + h is exact, since t is kept small enough for int32. The sum starts at h - 128·Σt, as the bytes hold c + 128.
- The product is in float32, and is off by under 5·2⁻²⁴ of at most 128·Σ|t + δ| + 129·d. The margin that is used,
  0.501·Σ|t + δ| + 64·d, covers that, and float64's rounding of ρ and δ.
- N is lowered by 10⁻⁶ of itself before it becomes a float32. That and the margin also cover the rounding of the bound,
  so categorical terms may be added to it.
- s is within 10⁻⁷ to 10¹², and g within 10⁻²⁵ to 10¹³, so the product neither overflows nor underflows. A row beyond
  that has an infinite step and the bound -∞, and a query beyond it has a NaN offset, which skips no row.
"""

import numpy as np

from service.jit import inline_jit
from service.neighbors.kdtree.layout import CODE_ZERO, FIRST_BLOCK, Scaling, Space, Tree, count_blocks
from service.neighbors.kdtree.workspace import Scan
from service.simd.intrinsics import (
    add_pair_products,
    load,
    load_pairs,
    multiply_add,
    prefetch,
    reduce_sum,
    round_lanes,
    splat,
    store,
    to_float32,
)
from service.simd.vector import BLOCK, LANES, Vector

_PREFETCH_BLOCKS, _PREFETCH_PAIRS = 8, 1024


@inline_jit
def quantize_weights(space: Space, scan: Scan, slot: int) -> None:
    """Compute the slot's codes t, gain -g and margin h from its weights."""
    state = scan.slots[slot]
    step = max(state.largest_weight * max(1 / 32000, space.numeric_count * (128 / 2e9)), 1e-25)
    inverse_step, code_sums = 1 / step, splat(0.0)
    for j in range(0, space.numeric_count, LANES):
        codes = round_lanes(load(scan.scratch, (slot, j)) * inverse_step)
        store(scan.codes, (slot, j), codes)
        code_sums = code_sums + codes
    margin = 0.501 * state.weight_sum * inverse_step + 64 * space.numeric_count + 2
    state.margin, state.gain = np.int32(margin - CODE_ZERO * reduce_sum(code_sums)), -step


@inline_jit
def store_bounds(sums: Vector, steps: Vector, norms: Vector, scan: Scan, slot: int, first: int) -> None:
    store(scan.bounds, (slot, first), multiply_add(to_float32(sums) * steps, scan.slots[slot].gain, norms))


@inline_jit
def compute_slot_bounds(tree: Tree, scaling: Scaling, node: int, scan: Scan, slot: int) -> None:
    """Fill in the slot's `bounds`, two blocks at a time. An odd last block is computed twice."""
    first_block, block_count = tree.nodes[node, FIRST_BLOCK], count_blocks(tree, node)
    for i in range(0, block_count, 2):
        j = min(i + 1, block_count - 1)
        even, odd = first_block + i, first_block + j
        even_sums = odd_sums = splat(scan.slots[slot].margin)
        # One query alone waits for memory, and a leaf is too short for the hardware to prefetch it.
        for block in (even, odd):
            prefetch(tree.steps, (block + _PREFETCH_BLOCKS, 0))
            prefetch(scaling.norms, (block + _PREFETCH_BLOCKS, 0))
        for pair in range(tree.codes.shape[1]):
            prefetch(tree.codes, (even, 2 * pair, _PREFETCH_PAIRS))
            index = slot, 2 * pair
            even_sums = add_pair_products(scan.codes, index, load_pairs(tree.codes, (even, pair, 0)), even_sums)
            odd_sums = add_pair_products(scan.codes, index, load_pairs(tree.codes, (odd, pair, 0)), odd_sums)
        store_bounds(even_sums, load(tree.steps, (even, 0)), load(scaling.norms, (even, 0)), scan, slot, i * BLOCK)
        store_bounds(odd_sums, load(tree.steps, (odd, 0)), load(scaling.norms, (odd, 0)), scan, slot, j * BLOCK)


@inline_jit
def compute_tile_bounds(tree: Tree, scaling: Scaling, node: int, scan: Scan) -> None:
    """Fill in every slot's `bounds` in one pass, unrolled so that the sums stay in registers."""
    first_block, slots = tree.nodes[node, FIRST_BLOCK], scan.slots
    for i in range(count_blocks(tree, node)):
        block = first_block + i
        sums0, sums1 = splat(slots[0].margin), splat(slots[1].margin)
        sums2, sums3 = splat(slots[2].margin), splat(slots[3].margin)
        for pair in range(tree.codes.shape[1]):
            codes = load_pairs(tree.codes, (block, pair, 0))
            sums0 = add_pair_products(scan.codes, (0, 2 * pair), codes, sums0)
            sums1 = add_pair_products(scan.codes, (1, 2 * pair), codes, sums1)
            sums2 = add_pair_products(scan.codes, (2, 2 * pair), codes, sums2)
            sums3 = add_pair_products(scan.codes, (3, 2 * pair), codes, sums3)
        steps, norms = load(tree.steps, (block, 0)), load(scaling.norms, (block, 0))
        store_bounds(sums0, steps, norms, scan, 0, i * BLOCK)
        store_bounds(sums1, steps, norms, scan, 1, i * BLOCK)
        store_bounds(sums2, steps, norms, scan, 2, i * BLOCK)
        store_bounds(sums3, steps, norms, scan, 3, i * BLOCK)
