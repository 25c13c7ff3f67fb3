"""Computes what a leaf's dot product bounds need of its rows under one scale.

`euclidean_bounds` and `cosine_bounds` define the values. Threads may race here without harm: they write the same
values, and one that is still read as 0 gives a lower bound too.
"""

import numpy as np

from service.jit import inline_jit
from service.neighbors.kdtree.distance import add_columns, count_entries
from service.neighbors.kdtree.layout import (
    CENTER,
    COSINE,
    END,
    FIRST_BLOCK,
    LEAF,
    START,
    WIDTH,
    Scaling,
    Space,
    Tree,
    count_blocks,
    count_rows,
    list_positions,
)
from service.simd.intrinsics import (
    fill_rows,
    flag_first_lanes,
    load,
    load_rows,
    multiply_add,
    select,
    splat,
    sqrt,
    store,
)
from service.simd.vector import BLOCK, LANES

# A width is about this many standard deviations.
_DEVIATIONS_PER_WIDTH = 3


@inline_jit
def _compute_euclidean_norms(space: Space, tree: Tree, scaling: Scaling, node: int) -> float:
    """Set each row's ‖V‖², and return the unit."""
    start, end, frame = tree.nodes[node, START], tree.nodes[node, END], tree.frames[tree.nodes[node, LEAF]]
    length = 1e-100
    for j in range(len(space.columns)):
        length = max(length, frame[WIDTH, j] * scaling.scale[j])
    unit = 1 / (length * length) if length < 1e100 else np.nan
    for i in range(0, end - start, LANES):
        positions, squares = list_positions(start + i, end), fill_rows(splat(0.0))
        for j in range(0, space.numeric_count, LANES):
            cells = load_rows(tree.points, positions, j, flag_first_lanes(space.numeric_count - j))
            offsets = (cells - load(frame, (CENTER, j))) * load(scaling.scale, (j,))
            squares = multiply_add(offsets, offsets, squares)
        norms = add_columns(splat(0.0), squares) * unit * (1 - 1e-6)
        store(scaling.norms, (tree.nodes[node, FIRST_BLOCK], i), select(norms < 1e30, norms, 0.0))
    return unit


@inline_jit
def _compute_cosine_norms(space: Space, tree: Tree, scaling: Scaling, node: int) -> float:
    """Set each row's ‖Z‖ - M·Z and 1 / ‖Z‖, and return the unit."""
    start, end, frame = tree.nodes[node, START], tree.nodes[node, END], tree.frames[tree.nodes[node, LEAF]]
    total = 1e-200
    for j in range(len(space.columns)):
        spread = frame[WIDTH, j] / _DEVIATIONS_PER_WIDTH if j < space.numeric_count else 1.0
        total += (frame[CENTER, j] * scaling.scale[j]) ** 2 + (spread * scaling.scale[j]) ** 2
    unit = 1 / np.sqrt(total) if total < 1e200 else np.nan
    for i in range(0, end - start, LANES):
        positions = list_positions(start + i, end)
        squares = products = fill_rows(splat(0.0))
        for j in range(0, len(space.columns), LANES):
            scale = load(scaling.scale, (j,))
            cells = load_rows(tree.points, positions, j, scale > 0.0)
            numeric_scale = select(flag_first_lanes(space.numeric_count - j), scale, 0.0)
            entries = (cells * numeric_scale + count_entries(cells) * (scale - numeric_scale)) * unit
            squares = multiply_add(entries, entries, squares)
            products = multiply_add(entries, load(frame, (CENTER, j)) * scale * unit, products)
        lengths = sqrt(add_columns(splat(0.0), squares))
        norms = (lengths * (1 - (len(space.columns) + 20) * 2.0**-48) - add_columns(splat(0.0), products)) * (1 - 1e-6)
        is_in_range = max(splat(1.0) / lengths, lengths) < 1e12
        store(scaling.norms, (tree.nodes[node, FIRST_BLOCK], i), select(is_in_range, norms, 0.0))
        store(
            scaling.inverse_lengths, (tree.nodes[node, FIRST_BLOCK], i), select(is_in_range, splat(1.0) / lengths, 0.0)
        )
    return unit


@inline_jit
def compute_norms(space: Space, tree: Tree, scaling: Scaling, node: int) -> None:
    """Fill in the leaf's part of `scaling`."""
    if space.metric == COSINE:
        unit = _compute_cosine_norms(space, tree, scaling, node)
    else:
        unit = _compute_euclidean_norms(space, tree, scaling, node)
    for i in range(count_rows(tree, node), count_blocks(tree, node) * BLOCK):
        scaling.norms[tree.nodes[node, FIRST_BLOCK] + i // BLOCK, i % BLOCK] = np.inf
    scaling.units[tree.nodes[node, LEAF]] = unit
