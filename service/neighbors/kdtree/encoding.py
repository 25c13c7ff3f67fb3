"""Computes the nodes' boxes and quantizes the leaves' rows. `dot_products` states what the codes guarantee."""

import numpy as np

from service.arrays import FloatArray
from service.jit import inline_jit, kernel
from service.neighbors.kdtree.layout import (
    CENTER,
    CHILD,
    CODE_ZERO,
    END,
    ERROR_WEIGHT,
    FIRST_BLOCK,
    HIGH,
    LEAF,
    LOW,
    MANHATTAN,
    MIN_ROW,
    SCALING,
    SPACE,
    START,
    TREE,
    WIDTH,
    Scaling,
    Space,
    Tree,
    list_positions,
)
from service.neighbors.kdtree.norms import compute_norms
from service.simd.intrinsics import (
    flag_first_lanes,
    load,
    load_as_float64,
    load_rows,
    multiply_add,
    prefetch,
    round_lanes,
    select,
    splat,
    split_columns,
    sqrt,
    store,
)
from service.simd.vector import BLOCK, LANES, PAIR_OF_ROW, WORD, Vector

_MEDIAN_DEVIATIONS_PER_WIDTH = 16
# A power of 3. A center's error adds to the lengths of all rows and queries, and so to the slack of their bounds.
_SAMPLE_SIZE = 81


@inline_jit
def _compute_box(space: Space, tree: Tree, node: int) -> None:
    """Set the leaf's box, a few rows at a time so that they stay in the cache for all columns."""
    box, end = tree.boxes[node], tree.nodes[node, END]
    for j in range(box.shape[1]):
        box[LOW, j], box[HIGH, j] = np.inf, -np.inf
    for start in range(tree.nodes[node, START], end, WORD):
        for j in range(0, len(space.columns), LANES):
            low, high, flags = load(box, (LOW, j)), load(box, (HIGH, j)), flag_first_lanes(len(space.columns) - j)
            for position in range(start, min(start + WORD, end)):
                prefetch(tree.points, (position + WORD, j))
                cells = load_rows(tree.points, (position,), j, flags)
                low, high = min(cells, low), max(cells, high)
            store(box, (LOW, j), low)
            store(box, (HIGH, j), high)


@inline_jit
def _estimate_medians(sample: FloatArray) -> Vector:
    """Estimate each column's median by repeated medians of three, which overwrite the sample."""
    count = len(sample)
    while count > 1:
        count //= 3
        for i in range(count):
            a, b, c = load(sample, (3 * i, 0)), load(sample, (3 * i + 1, 0)), load(sample, (3 * i + 2, 0))
            store(sample, (i, 0), max(min(a, b), min(max(a, b), c)))
    return load(sample, (0, 0))


@inline_jit
def _compute_frame(space: Space, tree: Tree, node: int, sample: FloatArray) -> None:
    """Set a center and a width for each column that are robust to outliers."""
    start, end, box = tree.nodes[node, START], tree.nodes[node, END], tree.boxes[node]
    frame = tree.frames[tree.nodes[node, LEAF]]
    for j in range(0, space.numeric_count, LANES):
        flags = flag_first_lanes(space.numeric_count - j)
        for i in range(_SAMPLE_SIZE):
            store(sample, (i, 0), load_rows(tree.points, (start + (end - start) * i // _SAMPLE_SIZE,), j, flags))
        centers = _estimate_medians(sample)
        for i in range(_SAMPLE_SIZE):
            cells = load_rows(tree.points, (start + (end - start) * i // _SAMPLE_SIZE,), j, flags)
            store(sample, (i, 0), abs(cells - centers))
        robust_widths = _estimate_medians(sample) * _MEDIAN_DEVIATIONS_PER_WIDTH
        extents = max(load(box, (HIGH, j)) - centers, centers - load(box, (LOW, j)))
        widths = select(robust_widths > 0.0, min(robust_widths, extents), extents)
        store(frame, (CENTER, j), centers)
        store(frame, (WIDTH, j), select(extents > 0.0, min(max(widths, 1e-300), 1e300), 0.0))
    for j in range(space.numeric_count, len(space.columns)):
        frame[WIDTH, j] = box[LOW, j] < box[HIGH, j]


@inline_jit
def _square_code(values: Vector) -> Vector:
    """Return c² + (ERROR_WEIGHT·ρ)² for each value c + ρ, where c is its code."""
    codes = round_lanes(values)
    errors = (values - codes) * ERROR_WEIGHT
    return multiply_add(codes, codes, errors * errors)


@inline_jit
def _encode_leaf(space: Space, tree: Tree, node: int, inverse_widths: FloatArray, offsets: FloatArray) -> None:
    """Set the leaf's codes, steps, radii and categories. `inverse_widths` is zero beyond the numeric columns."""
    start, end, frame = tree.nodes[node, START], tree.nodes[node, END], tree.frames[tree.nodes[node, LEAF]]
    for j in range(space.numeric_count):
        inverse_widths[j] = 1 / frame[WIDTH, j] if frame[WIDTH, j] > 0 else 0.0
    for i in range(0, end - start, LANES):
        block, lane, positions = tree.nodes[node, FIRST_BLOCK] + i // BLOCK, i % BLOCK, list_positions(start + i, end)
        largest, squares = splat(1e-4), splat(0.0)
        for j in range(0, space.numeric_count, LANES):
            cells = load_rows(tree.points, positions, j, flag_first_lanes(space.numeric_count - j))
            columns = split_columns((cells - load(frame, (CENTER, j))) * load(inverse_widths, (j,)))
            for column in range(LANES):
                store(offsets, (j + column, 0), columns[column])
                largest = max(abs(columns[column]), largest)
        # A row too far from the center gets an infinite step and zero codes, so that it is always a candidate.
        is_in_range = largest < 1e14
        store(tree.steps, (block, lane), select(is_in_range, largest * (1 / 127), np.inf))
        steps = load_as_float64(tree.steps, (block, lane))
        inverse_steps = splat(1.0) / steps
        for pair in range(tree.codes.shape[1]):
            even = select(is_in_range, load(offsets, (2 * pair, 0)) * inverse_steps, 0.0)
            odd = select(is_in_range, load(offsets, (2 * pair + 1, 0)) * inverse_steps, 0.0)
            codes = multiply_add(round_lanes(odd), 256.0, round_lanes(even)) + 257 * CODE_ZERO
            store(tree.codes, (block, pair, PAIR_OF_ROW[lane]), codes)
            squares = squares + (_square_code(even) + _square_code(odd))
        if len(tree.radii):
            store(tree.radii, (block, lane), (sqrt(squares) + 1.0) * steps)
    for first in range(start, end, WORD):
        for j in range(space.numeric_count, len(space.columns)):
            for position in range(first, min(first + WORD, end)):
                tree.categories[j - space.numeric_count, position] = np.int64(tree.points[position, j])


@kernel(SPACE, TREE, SCALING, allocates=True)
def encode_nodes(space: Space, tree: Tree, scaling: Scaling) -> None:
    """Fill in the rest of the tree and the scaling, given the points in tree order and the nodes' ranges."""
    column_count, padded = len(space.columns), len(scaling.scale)
    sample, inverse_widths, scratch = np.empty((_SAMPLE_SIZE, LANES)), np.zeros(padded), np.empty((padded, LANES))
    for node in range(len(tree.nodes) - 1, -1, -1):
        child = tree.nodes[node, CHILD]
        if child:
            min_row = min(tree.nodes[child, MIN_ROW], tree.nodes[child + 1, MIN_ROW])
            for j in range(column_count):
                tree.boxes[node, LOW, j] = min(tree.boxes[child, LOW, j], tree.boxes[child + 1, LOW, j])
                tree.boxes[node, HIGH, j] = max(tree.boxes[child, HIGH, j], tree.boxes[child + 1, HIGH, j])
        else:
            min_row = tree.rows[tree.nodes[node, START]]
            for row in tree.rows[tree.nodes[node, START] : tree.nodes[node, END]]:
                min_row = min(min_row, row)
            _compute_box(space, tree, node)
            _compute_frame(space, tree, node, sample)
            _encode_leaf(space, tree, node, inverse_widths, scratch)
            if space.metric != MANHATTAN:
                compute_norms(space, tree, scaling, node)
        tree.nodes[node, MIN_ROW] = min_row
