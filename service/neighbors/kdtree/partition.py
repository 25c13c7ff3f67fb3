"""Splits the rows into nodes. Boxes are computed afterwards, so the splits affect speed and never a result."""

import numpy as np
from numba import types

from service.arrays import FloatArray
from service.jit import INT32S, STRIDED_MATRIX, VECTOR, inline_jit, kernel
from service.neighbors.kdtree.layout import (
    CELLS_PER_CACHE_LINE,
    CHILD,
    END,
    MAX_DEPTH,
    NODES,
    SPACE,
    SPLIT_COLUMN,
    START,
    Space,
)
from service.simd.intrinsics import prefetch

MIN_LEAF_SIZE = 16
_SAMPLE_SIZE = 64
# A node that fits a leaf is still split, down to this size, while boxes are likely to prune: one column's variance is
# `_DOMINANCE` times the average, and not because of one outlier. Categorical columns always prune well.
_FINE_LEAF_SIZE, _DOMINANCE = 512, 2.2
# One of many columns with under this share of the total variance prunes only among clusters. Those show as two rows
# whose squared distance is under this part of the mean.
_MIN_SHARE, _CLOSE_PAIR_RATIO = 0.05, 0.1
# A categorical split separates its sides by a whole mismatch, while a numeric one leaves them adjacent.
_CATEGORICAL_PREFERENCE = 8.0
# From this depth on a node is only halved, which brings any number of rows to leaves within MAX_DEPTH.
_HALVING_DEPTH = MAX_DEPTH - 32
_GOLDEN_RATIO = 0.6180339887498949
_LOCATING_TILE_ROWS, _PREFETCH_LEVELS = 64, 8


@inline_jit
def _draw_sample(rows: np.ndarray, sample: np.ndarray) -> None:
    """Draw one row from each of equal strata, at offsets that no period in the data can follow."""
    stratum_size = len(rows) / len(sample)
    for i in range(len(sample)):
        offset = i * i * _GOLDEN_RATIO
        sample[i] = rows[int((i + offset - int(offset)) * stratum_size)]


@inline_jit
def _choose_column(space: Space, points: FloatArray, scale: FloatArray, sample: np.ndarray) -> tuple[int, float]:
    """Return the index in `space.columns` of the greatest scaled variance, or -1 if none, and its share of the sum."""
    best, greatest, variance_sum = -1, 0.0, 0.0
    for j in range(len(space.columns)):
        cells = points[:, space.columns[j]]
        if j < space.numeric_count:
            origin, total, squares = cells[sample[0]], 0.0, 0.0
            for row in sample:
                offset = (cells[row] - origin) * scale[j]
                total += offset
                squares += offset * offset
            variance = squares - total * (total / len(sample))
        else:
            mismatch_count = 0
            for i in range(_SAMPLE_SIZE):
                mismatch_count += cells[sample[i]] != cells[sample[(i + 27) % _SAMPLE_SIZE]]
            variance = _CATEGORICAL_PREFERENCE * mismatch_count * scale[j] * scale[j]
        variance_sum += variance
        if variance > greatest:
            best, greatest = j, variance
    return best, greatest / variance_sum


@inline_jit
def _compute_mean(values: FloatArray) -> float:
    mean = 0.0
    for value in values:
        mean += value * (1 / _SAMPLE_SIZE)
    return mean


@inline_jit
def _count_at_most(values: FloatArray, cut: float) -> int:
    count = 0
    for i in range(len(values)):
        count += values[i] <= cut
    return count


@inline_jit
def _has_outlier(values: FloatArray) -> bool:
    """Return whether a single value makes most of the variance."""
    mean, greatest, total = _compute_mean(values), 0.0, 0.0
    for value in values:
        square = (value - mean) * (value - mean)
        greatest, total = max(greatest, square), total + square
    return 2 * greatest > total


@inline_jit
def _has_close_pair(points: FloatArray, scale: FloatArray, sample: np.ndarray) -> bool:
    least, total = np.inf, 0.0
    for i in range(_SAMPLE_SIZE):
        row, other, squares = points[sample[i]], points[sample[(i + 27) % _SAMPLE_SIZE]], 0.0
        for j in range(len(row)):
            squares += ((row[j] - other[j]) * scale[j]) ** 2
        least, total = min(least, squares), total + squares
    return least * _SAMPLE_SIZE < _CLOSE_PAIR_RATIO * total


@inline_jit
def _is_likely_to_prune(
    points: FloatArray, scale: FloatArray, sample: np.ndarray, values: FloatArray, share: float
) -> bool:
    """Judge a split of numeric points from the sample's `values` in one column, and that column's `share`."""
    if share * points.shape[1] < _DOMINANCE or _has_outlier(values):
        return False
    return share >= _MIN_SHARE or _has_close_pair(points, scale, sample)


@inline_jit
def _choose_cut(values: FloatArray, min_count: int) -> float:
    """Return the mean, which tends to fall between clusters, unless it leaves under `min_count` values on one side."""
    cut = _compute_mean(values)
    count = _count_at_most(values, cut)
    target = min(max(count, min_count), len(values) - min_count)
    error = abs(count - target)
    for candidate in values:
        if error == 0:
            break
        count = _count_at_most(values, candidate)
        if count < len(values) and abs(count - target) < error:
            cut, error = candidate, abs(count - target)
    return cut


@inline_jit
def _split_at_cut(column: FloatArray, cut: float, rows: np.ndarray, scratch: np.ndarray) -> int:
    """Move the rows at or below the cut to the front, keeping their order, and count them."""
    count = 0
    for i in range(len(rows)):
        prefetch(column, (rows[min(i + 48, len(rows) - 1)],))
        row = rows[i]
        rows[np.uint64(count)] = scratch[np.uint64(i - count)] = row
        count += column[np.uint32(row)] <= cut
    upper_rows = rows[count:]
    for i in range(len(upper_rows)):
        upper_rows[i] = scratch[i]
    return count


@inline_jit
def _split_duplicates(space: Space, points: FloatArray, scale: FloatArray, original: int, rows: np.ndarray) -> int:
    """Move the rows that equal the row `original` to the front, keeping their order, and count them."""
    count = 0
    for i in range(len(rows)):
        is_equal = True
        for j in range(len(space.columns)):
            is_equal &= (points[rows[i], space.columns[j]] == points[original, space.columns[j]]) | (scale[j] == 0)
        if is_equal:
            rows[count], rows[i] = rows[i], rows[count]
            count += 1
    return count


@inline_jit
def _push_children(stack: np.ndarray, stack_size: int, left: int, left_depth: int, right_depth: int) -> int:
    stack[stack_size, 0], stack[stack_size, 1] = left + 1, right_depth
    stack[stack_size + 1, 0], stack[stack_size + 1, 1] = left, left_depth
    return stack_size + 2


@kernel(SPACE, STRIDED_MATRIX, VECTOR, types.int64, types.boolean, INT32S, INT32S, NODES, VECTOR, allocates=True)
def split_nodes(
    space: Space,
    points: FloatArray,
    scale: FloatArray,
    capacity: int,
    is_sample: bool,
    rows: np.ndarray,
    scratch: np.ndarray,
    nodes: np.ndarray,
    cuts: FloatArray,
) -> int:
    """Put `rows` in tree order, split the leaves in `nodes` further, and return the number of nodes.

    `nodes` is zero beyond the tree so far. If `is_sample`, nodes are split only at cuts, which other rows can follow.
    """
    sample, values = np.empty(_SAMPLE_SIZE, np.uint32), np.empty(_SAMPLE_SIZE)
    stack = np.zeros((MAX_DEPTH + 1, 2), np.int64)
    node_count, stack_size, is_mixed = 1, 1, space.numeric_count < len(space.columns)
    while node_count < len(nodes) and nodes[node_count, END]:
        node_count += 1
    fine_size = max(_FINE_LEAF_SIZE // 2, 16 * len(space.columns)) if is_mixed else _FINE_LEAF_SIZE
    while stack_size:
        stack_size -= 1
        node, depth = stack[stack_size, 0], stack[stack_size, 1]
        start, end, child = nodes[node, START], nodes[node, END], nodes[node, CHILD]
        if child:
            stack_size = _push_children(stack, stack_size, child, depth + 1, depth + 1)
            continue
        node_rows = rows[start:end]
        left_count, left_depth, cut, cuts[node] = 0, depth + 1, np.inf, np.inf
        if len(node_rows) <= min(capacity, fine_size):
            continue
        if depth < _HALVING_DEPTH:
            _draw_sample(node_rows, sample)
            j, share = _choose_column(space, points, scale, sample)
            if j >= 0:
                column = space.columns[j]
                for i in range(_SAMPLE_SIZE):
                    values[i] = points[sample[i], column]
                may_stop = len(node_rows) <= capacity and not is_mixed
                if may_stop and not _is_likely_to_prune(points, scale, sample, values, share):
                    continue
                min_count = max(_SAMPLE_SIZE // 16, _SAMPLE_SIZE * capacity // (3 * len(node_rows)))
                nodes[node, SPLIT_COLUMN], cut = column, _choose_cut(values, min(min_count, _SAMPLE_SIZE // 4))
                left_count = _split_at_cut(points[:, column], cut, node_rows, scratch)
            elif not is_sample:
                left_count = _split_duplicates(space, points, scale, sample[0], node_rows)
                # Duplicates are halved in row order, so that a search, which prefers low rows, prunes the later half.
                left_depth = _HALVING_DEPTH if left_count >= len(node_rows) // 2 else left_depth
        if min(left_count, len(node_rows) - left_count) < MIN_LEAF_SIZE:
            if is_sample:
                continue
            left_count = len(node_rows) // 2
        left, right = node_count, node_count + 1
        nodes[node, CHILD], cuts[node] = left, cut
        nodes[left, START], nodes[left, END] = start, start + left_count
        nodes[right, START], nodes[right, END] = start + left_count, end
        node_count, stack_size = node_count + 2, _push_children(stack, stack_size, left, left_depth, depth + 1)
    return node_count


@kernel(NODES, VECTOR, STRIDED_MATRIX, INT32S)
def locate_points(nodes: np.ndarray, cuts: FloatArray, points: FloatArray, keys: np.ndarray) -> None:
    """Set each of the zeroed `keys` to the START of its point's leaf. Points with close keys are close in space."""
    for first in range(0, len(points), _LOCATING_TILE_ROWS):
        tile, tile_keys = points[first : first + _LOCATING_TILE_ROWS], keys[first : first + _LOCATING_TILE_ROWS]
        # All points descend one level at a time, so that their cache misses overlap.
        level, children = 0, 1
        while children:
            # Each of the first levels prefetches some of the next tile's columns.
            for j in range(level, tile.shape[1] * (level < _PREFETCH_LEVELS), _PREFETCH_LEVELS):
                for i in range(_LOCATING_TILE_ROWS, 2 * _LOCATING_TILE_ROWS, CELLS_PER_CACHE_LINE):
                    prefetch(tile, (i, j))
            level, children = level + 1, 0
            for i in range(len(tile)):
                node = np.uint32(tile_keys[i])
                child, cell = nodes[node, CHILD], tile[i, np.uint32(nodes[node, SPLIT_COLUMN])]
                tile_keys[i] = max(node, child + (cell > cuts[node]))
                children |= child
        for i in range(len(tile)):
            tile_keys[i] = nodes[np.uint32(tile_keys[i]), START]


@kernel(INT32S, INT32S, INT32S, INT32S)
def sort_by_keys(keys: np.ndarray, rows: np.ndarray, ordered: np.ndarray, offsets: np.ndarray) -> None:
    """Sort `rows` by `keys[row]` into `ordered`, stably. Set the zeroed `offsets[key]` to the number of lower keys."""
    for row in rows:
        offsets[np.uint32(keys[np.uint32(row)])] += 1
    for i in range(1, len(offsets)):
        offsets[i] += offsets[i - 1]
    for i in range(len(rows) - 1, -1, -1):
        key = np.uint32(keys[np.uint32(rows[i])])
        offsets[key] -= 1
        ordered[np.uint32(offsets[key])] = rows[i]
