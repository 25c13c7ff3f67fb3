"""Prunes a node by its bounding box. A categorical column's box is the interval of its categories' indexes."""

import numpy as np

from service.arrays import FloatArray
from service.jit import inline_jit
from service.neighbors.kdtree.distance import (
    DIRECTION,
    PENALTY,
    SCALE,
    VALUE,
    compute_row_distances,
    count_entries,
)
from service.neighbors.kdtree.layout import COSINE, HIGH, LOW, MANHATTAN, MIN_ROW, Space, Tree
from service.neighbors.kdtree.ranking import UNDERFLOW, precedes
from service.neighbors.kdtree.workspace import Group, Scan
from service.simd.intrinsics import load, multiply_add, reduce_max, reduce_sum, select, splat
from service.simd.vector import LANES, Vector


@inline_jit
def _score_box(space: Space, query: FloatArray, box: FloatArray) -> float:
    """Return the least Manhattan or squared Euclidean distance to the box, up to rounding."""
    totals = splat(0.0)
    for j in range(0, space.numeric_count, LANES):
        values = load(query, (VALUE, j))
        gaps = (values - min(max(values, load(box, (LOW, j))), load(box, (HIGH, j)))) * load(query, (SCALE, j))
        totals = totals + abs(gaps) if space.metric == MANHATTAN else multiply_add(gaps, gaps, totals)
    if space.numeric_count < len(space.columns):
        for j in range(space.numeric_count & -LANES, len(space.columns), LANES):
            values, low = load(query, (VALUE, j)), load(box, (LOW, j))
            # In a numeric lane the penalty is 0, or NaN after an overflow, which `max` turns into 0.
            penalties = (count_entries(values) + count_entries(low)) * load(query, (PENALTY, j))
            totals = totals + select((values < low) | (values > load(box, (HIGH, j))), max(penalties, 0.0), 0.0)
    return reduce_sum(totals)


@inline_jit
def _clamp_to_box(query: FloatArray, box: FloatArray, j: int, entries: Vector) -> Vector:
    """Clamp scaled numeric entries to the box. A one-hot block counts as one entry, its least possible norm."""
    low, scale = load(box, (LOW, j)), load(query, (SCALE, j))
    block_norms = select(low < 0.0, 0.0, load(query, (PENALTY, j)))
    return min(max(entries, low * scale), load(box, (HIGH, j)) * scale) + block_norms


@inline_jit
def _is_outside_cone(query: FloatArray, box: FloatArray, min_cosine: float, tolerance: float) -> tuple[bool, bool]:
    """Return whether no row of the box has a cosine similarity of `min_cosine`, and whether the box is one point.

    With u the query's direction, a row z needs z·u ≥ min_cosine·‖z‖, and ‖z‖ ≥ z·c for any unit vector c. So it needs
    z·(u - min_cosine·c) ≥ 0, which is linear in z and greatest at a corner. Any c is correct, and the best is along
    clamp(t·u) where t = ‖clamp(t·u)‖ / min_cosine, which one step from the query itself approximates.
    """
    squares = magnitudes = extents = upper_bounds = splat(0.0)
    for j in range(0, query.shape[1], LANES):
        entries = _clamp_to_box(query, box, j, load(query, (VALUE, j)) * load(query, (SCALE, j)))
        squares = multiply_add(entries, entries, squares)
    t, squares = np.sqrt(reduce_sum(squares)) / min_cosine, splat(0.0)
    for j in range(0, query.shape[1], LANES):
        entries = _clamp_to_box(query, box, j, load(query, (DIRECTION, j)) * t)
        squares = multiply_add(entries, entries, squares)
    squared_norm = reduce_sum(squares)
    factor = min_cosine / np.sqrt(squared_norm)
    for j in range(0, query.shape[1], LANES):
        low, high, values = load(box, (LOW, j)), load(box, (HIGH, j)), load(query, (VALUE, j))
        scale, penalty, direction = load(query, (SCALE, j)), load(query, (PENALTY, j)), load(query, (DIRECTION, j))
        references = _clamp_to_box(query, box, j, direction * t) * factor
        slopes, matches = direction - references, select((values < low) | (values > high), 0.0, direction)
        upper_bounds = upper_bounds + max(slopes * (low * scale), slopes * (high * scale))
        upper_bounds = upper_bounds + (matches - references) * penalty
        magnitudes = magnitudes + max(abs(low), abs(high)) * scale + penalty
        extents = extents + select(scale + penalty > 0.0, high - low, 0.0)
    is_outside = reduce_sum(upper_bounds) < -2 * tolerance * reduce_sum(magnitudes)
    return is_outside and min_cosine > 0 and 1e-200 < squared_norm < 1e200, reduce_sum(extents) == 0


@inline_jit
def may_improve(space: Space, tree: Tree, node: int, group: Group, index: int, scan: Scan) -> bool:
    """Return whether the node's box may hold a row that precedes the member's worst result."""
    member, query, box = group.members[index], group.queries[index], tree.boxes[node]
    if space.metric == COSINE:
        is_outside, is_point = _is_outside_cone(query, box, 1 - member.pruning_bound, group.tolerance)
        if is_outside or not is_point:
            return not is_outside
    else:
        score = _score_box(space, query, box)
        if abs(score - member.pruning_bound) > 4 * group.tolerance * score + 2 * UNDERFLOW:
            return score < member.pruning_bound
    # A possible tie, as among duplicates. Rounding is monotonic, so no row scores below the box's nearest point.
    for j in range(len(space.columns)):
        nearest = min(max(query[VALUE, j], box[LOW, j]), box[HIGH, j])
        is_mismatch = j >= space.numeric_count and nearest != query[VALUE, j]
        scan.scratch[0, j] = box[LOW, j] if is_mismatch else nearest
    distance = reduce_max(compute_row_distances(space, query, scan.scratch, (0, 0, 0, 0), (0, 0, 0, 0)))
    return precedes(distance, tree.nodes[node, MIN_ROW], member.worst_distance, member.worst_row)
