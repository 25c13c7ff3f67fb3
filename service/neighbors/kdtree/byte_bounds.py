"""The bound of `dot_products` with 8-bit queries, of which AVX2 multiplies twice as many at a time.

The query's codes t are now so coarse that the errors are measured instead of bounded. With κ = ERROR_WEIGHT, the
Cauchy-Schwarz inequality gives

    Σ (t + δ)(c + ρ) = t·c + δ·c + (t + δ)·ρ  ≤  t·c + √(‖δ‖² + ‖t + δ‖² / κ²) · √(‖c‖² + κ²‖ρ‖²)

The second root, plus 1 and times s, is the row's radius. The product of the roots is at least |t·c| / 2κ, so raising it
by a thousandth covers all rounding.

The positive codes of a chunk of four columns add up to at most 128, and so do the negative ones, so a chunk's products
with bytes fit int16. Each chunk's sum is shifted right, by enough that any t·c fits int16 too. The shifted sums are
added modulo 2¹⁶ to a margin, which takes away 128·Σt and covers the bits that are lost.
"""

import numpy as np

from service.jit import get_cpu_features, inline_jit
from service.neighbors.kdtree.dot_products import store_bounds
from service.neighbors.kdtree.layout import (
    CODE_ZERO,
    ERROR_WEIGHT,
    FIRST_BLOCK,
    Scaling,
    Space,
    Tree,
    count_blocks,
    list_positions,
)
from service.neighbors.kdtree.workspace import QUERY_TILE_SIZE, Scan
from service.simd.intrinsics import (
    flag_first_lanes,
    load,
    load_rows,
    multiply_add,
    multiply_byte_pairs,
    reduce_max,
    reduce_min,
    reduce_sum,
    repeat_pair,
    round_lanes,
    select,
    shift_right,
    splat,
    split_columns,
    sqrt,
    store,
    widen_pair_sums,
)
from service.simd.vector import BLOCK, LANES, Vector

# numba removes a branch on this constant before it compiles. AVX-512 uses the 16-bit bound alone.
HAS_BYTE_PRODUCTS = "avx2" in get_cpu_features() and BLOCK == 16
# Scoring the extra candidates costs more than 8 bits save if the bound loses more than this part of the k-th result.
_MAX_RELATIVE_LOSS = 0.2
_STEP, _ERROR, _CODE_SUM = range(3)


@inline_jit
def _load_chunk(scan: Scan, last_slot: int, j: int) -> tuple[Vector, Vector, Vector, Vector]:
    """Return the weights of four columns, with a lane for each slot. Those after `last_slot` repeat it."""
    return split_columns(load_rows(scan.scratch, list_positions(0, last_slot + 1), j, flag_first_lanes(LANES)))


@inline_jit
def _join_integers(low: Vector, high: Vector, base: float) -> Vector:
    """Return the signed integer whose two halves, in two's complement, are `low` and `high`."""
    return multiply_add(high, base, select(low < 0.0, low + base, low))


@inline_jit
def quantize_tile(space: Space, tree: Tree, node: int, slot_count: int, scan: Scan) -> int:
    """Quantize the slots' weights to 8 bits, and return the shift of a chunk, or -1 if 8 bits are too coarse."""
    largest, squares = splat(1e-23), splat(0.0)
    for j in range(0, space.numeric_count, LANES):
        a, b, c, d = _load_chunk(scan, slot_count - 1, j)
        largest = max(largest, (abs(a) + abs(b)) + (abs(c) + abs(d)) + abs((a + b) + (c + d)))
        squares = squares + (multiply_add(a, a, b * b) + multiply_add(c, c, d * d))
    # `largest` is twice the greater of a chunk's two sums. Rounding adds at most 2 to either.
    steps, inverse_steps, squares = largest * (1 / 252), splat(252.0) / largest, squares * (1 / ERROR_WEIGHT**2)
    # The mean of δ² is 1/12, and the rows near a query tend to have small radii.
    errors = sqrt(multiply_add(steps * steps, space.numeric_count / 12, squares))
    radius = reduce_min(load(tree.radii, (tree.nodes[node, FIRST_BLOCK], 0)))
    losses = select(flag_first_lanes(slot_count), errors * radius / load(scan.ranges, (0,)), 0.0)
    if not reduce_sum(losses) < _MAX_RELATIVE_LOSS * slot_count:
        return -1
    # A radius may be infinite, so its gain must not be 0.
    residuals, code_sums, magnitudes = splat(1e-6), splat(0.0), splat(0.0)
    for j in range(0, space.numeric_count, LANES):
        chunk = _load_chunk(scan, slot_count - 1, j)
        for column in (0, 2):
            even, odd = chunk[column] * inverse_steps, chunk[column + 1] * inverse_steps
            low, high = round_lanes(even), round_lanes(odd)
            pairs = _join_integers(low, high, 2.0**8)
            store(scan.byte_pairs, ((j + column) // 2, 0), _join_integers(pairs, pairs, 2.0**16))
            residuals = residuals + multiply_add(even - low, even - low, (odd - high) * (odd - high))
            code_sums, magnitudes = code_sums + (low + high), magnitudes + (abs(low) + abs(high))
    store(scan.byte_terms, (_STEP, 0), steps)
    store(scan.byte_terms, (_ERROR, 0), sqrt(multiply_add(steps * steps, residuals, squares)))
    store(scan.byte_terms, (_CODE_SUM, 0), code_sums)
    shift, lost_units = 0, tree.codes.shape[1] // 2 + 2
    while np.int64(127 * reduce_max(magnitudes)) >> shift >= 32767 - lost_units:
        shift += 1
    for slot in range(slot_count):
        state = scan.slots[slot]
        state.margin = lost_units + (np.int64(-CODE_ZERO * scan.byte_terms[_CODE_SUM, slot]) >> shift)
        # `widen_pair_sums` multiplies by 2¹⁶.
        state.gain = scan.byte_terms[_STEP, slot] * (1 << shift) * -(2.0**-16)
        state.radius_gain = -1.001 * scan.byte_terms[_ERROR, slot]
    return shift


@inline_jit
def _load_query_pair(scan: Scan, index: int, is_expanded: bool) -> Vector:
    return load(scan.expanded_pairs, (index * BLOCK,)) if is_expanded else repeat_pair(scan.byte_pairs, (0, index))


@inline_jit
def _add_chunk(
    sums: Vector, codes: tuple[Vector, Vector], scan: Scan, index: int, shift: int, is_expanded: bool
) -> Vector:
    """Add four columns. `index` counts the query's first pair among the elements of `byte_pairs`."""
    first_products = multiply_byte_pairs(codes[0], _load_query_pair(scan, index, is_expanded))
    second_products = multiply_byte_pairs(codes[1], _load_query_pair(scan, index + QUERY_TILE_SIZE, is_expanded))
    return sums + shift_right(first_products + second_products, shift)


@inline_jit
def _store_byte_bounds(
    sums: Vector, steps: Vector, radii: Vector, norms: Vector, scan: Scan, slot: int, first: int
) -> None:
    lowered_norms = multiply_add(radii, scan.slots[slot].radius_gain, norms)
    store_bounds(widen_pair_sums(sums), steps, lowered_norms, scan, slot, first)


@inline_jit
def _scan_blocks(tree: Tree, scaling: Scaling, node: int, shift: int, scan: Scan, is_expanded: bool) -> None:
    first_block, slots = tree.nodes[node, FIRST_BLOCK], scan.slots
    for i in range(count_blocks(tree, node)):
        block = first_block + i
        sums0, sums1 = splat(np.int16(slots[0].margin)), splat(np.int16(slots[1].margin))
        sums2, sums3 = splat(np.int16(slots[2].margin)), splat(np.int16(slots[3].margin))
        for pair in range(0, tree.codes.shape[1], 2):
            codes = load(tree.codes, (block, pair, 0)), load(tree.codes, (block, pair, BLOCK))
            sums0 = _add_chunk(sums0, codes, scan, QUERY_TILE_SIZE * pair, shift, is_expanded)
            sums1 = _add_chunk(sums1, codes, scan, QUERY_TILE_SIZE * pair + 1, shift, is_expanded)
            sums2 = _add_chunk(sums2, codes, scan, QUERY_TILE_SIZE * pair + 2, shift, is_expanded)
            sums3 = _add_chunk(sums3, codes, scan, QUERY_TILE_SIZE * pair + 3, shift, is_expanded)
        steps, radii = load(tree.steps, (block, 0)), load(tree.radii, (block, 0))
        norms = load(scaling.norms, (block, 0))
        _store_byte_bounds(sums0, steps, radii, norms, scan, 0, i * BLOCK)
        _store_byte_bounds(sums1, steps, radii, norms, scan, 1, i * BLOCK)
        _store_byte_bounds(sums2, steps, radii, norms, scan, 2, i * BLOCK)
        _store_byte_bounds(sums3, steps, radii, norms, scan, 3, i * BLOCK)


@inline_jit
def compute_byte_tile_bounds(tree: Tree, scaling: Scaling, node: int, shift: int, scan: Scan) -> None:
    """Fill in every slot's `bounds`, after `quantize_tile`. Constant arguments give each case its own loop."""
    count = tree.codes.shape[1] * QUERY_TILE_SIZE
    if count * BLOCK <= len(scan.expanded_pairs):
        for index in range(count):
            store(scan.expanded_pairs, (index * BLOCK,), repeat_pair(scan.byte_pairs, (0, index)))
        _scan_blocks(tree, scaling, node, shift, scan, True)
    else:
        _scan_blocks(tree, scaling, node, shift, scan, False)
