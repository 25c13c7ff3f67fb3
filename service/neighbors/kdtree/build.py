"""Builds a tree."""

import numpy as np

from service.arrays import FloatArray
from service.jit import INT32S, MATRIX, STRIDED_MATRIX, kernel
from service.neighbors.kdtree.encoding import encode_nodes
from service.neighbors.kdtree.layout import (
    CHILD,
    END,
    FIRST_BLOCK,
    LEAF,
    NODE_COLUMNS,
    SPACE,
    START,
    Scaling,
    Space,
    Tree,
    allocate_aligned,
    build_scaling,
    count_pairs,
    get_leaf_capacity,
    has_byte_bounds,
    pad_length,
    pad_scale,
)
from service.neighbors.kdtree.partition import MIN_LEAF_SIZE, locate_points, sort_by_keys, split_nodes
from service.simd.intrinsics import prefetch
from service.simd.vector import BLOCK, WORD

_TILE_ROWS, _TILE_COLUMNS = 512, 16
# Splitting a node reads a cache line for each row. If the matrix exceeds the caches, the upper levels are chosen from a
# sample, and all rows pass through them in one sweep.
_MIN_SAMPLED_CELLS, _SAMPLE_STRIDE, _MIN_SAMPLE_CAPACITY = 2**23, 17, 64


def build_tree(
    space: Space, points: FloatArray, scale: FloatArray, rows: np.ndarray
) -> tuple[Tree, Scaling, np.ndarray]:
    """Index `points[rows]`, reordering the int32 `rows`. Also return each point's position or -1, and a last -1."""
    positions = np.zeros(len(points) + 1, np.int32)
    nodes, cuts, rows = _split_rows(space, points, pad_scale(space, scale), rows, positions)
    column_count, (leaf_count, block_count) = len(scale), _number_leaves(nodes)
    arrays = allocate_aligned(
        points=((len(rows), column_count), np.float64),
        boxes=((len(nodes), 2, pad_length(column_count)), np.float64),
        frames=((leaf_count, 2, pad_length(column_count)), np.float64),
        codes=((block_count, count_pairs(space), BLOCK), np.uint16),
        steps=((block_count, BLOCK), np.float32),
        radii=((block_count if has_byte_bounds(space) else 0, BLOCK), np.float32),
        categories=((column_count - space.numeric_count, len(rows) + WORD), np.int16),
    )
    tree = Tree(rows=rows, nodes=nodes, cuts=cuts, **arrays)
    scaling = build_scaling(space, tree, scale)
    positions.fill(-1)
    if len(rows):
        _scatter_rows.run(space, points, rows, positions, tree.points)
        encode_nodes.run(space, tree, scaling)
    return tree, scaling, positions


def _split_rows(
    space: Space, points: FloatArray, scale: FloatArray, rows: np.ndarray, keys: np.ndarray
) -> tuple[np.ndarray, FloatArray, np.ndarray]:
    """Return the nodes, their cuts, and the rows in tree order. `keys` is zeroed scratch space for each point."""
    max_count, capacity = 2 * (len(rows) // MIN_LEAF_SIZE) + 1, get_leaf_capacity(points.shape[1])
    nodes, cuts = np.zeros((max_count, NODE_COLUMNS), np.int32), np.zeros(max_count)
    if len(rows) * points.shape[1] < _MIN_SAMPLED_CELLS:
        nodes[0, END] = len(rows)
    else:
        sample, ordered = rows[::_SAMPLE_STRIDE].copy(), np.empty_like(rows)
        nodes[0, END], offsets = len(sample), np.zeros(len(sample) + 1, np.int32)
        sample_capacity = max(capacity // _SAMPLE_STRIDE, _MIN_SAMPLE_CAPACITY)
        count = split_nodes.run(space, points, scale, sample_capacity, True, sample, ordered, nodes, cuts)
        locate_points.run(nodes, cuts, points, keys)
        sort_by_keys.run(keys, rows, ordered, offsets)
        rows, nodes[:count, [START, END]] = ordered, offsets[nodes[:count, [START, END]]]
    count = split_nodes.run(space, points, scale, capacity, False, rows, keys, nodes, cuts)
    return nodes[:count].copy(), cuts[:count].copy(), rows


def _number_leaves(nodes: np.ndarray) -> tuple[int, int]:
    """Assign each leaf its number and its blocks, in the order of positions, and return both counts."""
    leaves = np.flatnonzero(nodes[:, CHILD] == 0)
    leaves = leaves[np.argsort(nodes[leaves, START])]
    block_counts = -((nodes[leaves, START] - nodes[leaves, END]) // BLOCK)
    nodes[leaves, LEAF] = np.arange(len(leaves))
    nodes[leaves, FIRST_BLOCK] = np.cumsum(block_counts) - block_counts
    return len(leaves), int(block_counts.sum())


@kernel(SPACE, STRIDED_MATRIX, INT32S, INT32S, MATRIX)
def _scatter_rows(
    space: Space, points: FloatArray, rows: np.ndarray, positions: np.ndarray, ordered: FloatArray
) -> None:
    """Set each row's position, and copy it there. Tiles make a column-major matrix a few streams at a time."""
    for position in range(len(rows)):
        positions[np.uint32(rows[position])] = position
    for first_row in range(0, len(points), _TILE_ROWS):
        for first in range(0, points.shape[1], _TILE_COLUMNS):
            columns = space.columns[first : first + _TILE_COLUMNS]
            for row in range(first_row, min(first_row + _TILE_ROWS, len(points))):
                upcoming = positions[min(row + 16, len(points) - 1)]
                for j in (0, len(columns) // 2, len(columns) - 1):
                    prefetch(ordered, (upcoming, first + j))
                if positions[row] >= 0:
                    source, target = points[row], ordered[np.uint32(positions[row]), first:]
                    for j in range(len(columns)):
                        target[j] = source[columns[j]]
