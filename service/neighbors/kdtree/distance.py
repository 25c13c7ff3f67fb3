"""The scorer. Every distance that is returned or ranked comes from `score_rows`.

Each sum runs in the order of `Space.columns`, and without fastmath LLVM may neither reorder nor fuse its steps. Terms
are computed for LANES columns of LANES rows at a time. A column that is ignored, or is of the other kind than the
loop's, is loaded as 0 and has the term 0, which changes no sum.
"""

from typing import Any

import numpy as np

from service.arrays import FloatArray
from service.jit import MATRIX, VECTOR, inline_jit, kernel
from service.neighbors.kdtree.layout import COSINE, EUCLIDEAN, MANHATTAN, SPACE, Space, list_positions
from service.simd.intrinsics import (
    fill_rows,
    load,
    load_rows,
    prefetch,
    select,
    splat,
    split_columns,
    sqrt,
    store,
)
from service.simd.vector import LANES, Vector

# A prepared query is (QUERY_FIELDS, padded). An ignored column is 0 in every field.
#   VALUE      the cell
#   SCALE      a numeric column's scale
#   PENALTY    a categorical column's scale, squared under the Euclidean metric
#   DIRECTION  under cosine, the column's entry in the scaled query at unit length
QUERY_FIELDS = 4
VALUE, SCALE, PENALTY, DIRECTION = range(QUERY_FIELDS)

Positions = tuple[int, int, int, int]


@inline_jit
def prepare_query(space: Space, scale: FloatArray, cells: FloatArray, query: FloatArray) -> bool:
    """Fill in `query`, and return whether a NaN in `cells` drops a column that `scale` includes."""
    is_partial = False
    for j in range(len(space.columns)):
        cell, factor = cells[space.columns[j]], scale[j]
        if np.isnan(cell):
            is_partial, factor = is_partial or factor > 0, 0.0
        query[VALUE, j] = cell if factor > 0 else 0.0
        if j < space.numeric_count:
            query[SCALE, j], query[PENALTY, j] = factor, 0.0
        else:
            query[SCALE, j], query[PENALTY, j] = 0.0, factor * factor if space.metric == EUCLIDEAN else factor
    if space.metric == COSINE:
        largest = squares = 0.0
        for j in range(len(space.columns)):
            query[DIRECTION, j] = query[VALUE, j] * query[SCALE, j] + (query[VALUE, j] >= 0) * query[PENALTY, j]
            largest = max(largest, abs(query[DIRECTION, j]))
        for j in range(len(space.columns)):
            query[DIRECTION, j] /= largest
            squares += query[DIRECTION, j] * query[DIRECTION, j]
        for j in range(len(space.columns)):
            query[DIRECTION, j] *= 1 / np.sqrt(squares)
    return is_partial


@inline_jit
def count_entries(categories: Any) -> Any:
    """Count the nonzero entries of each one-hot block: 0 for the index -1, else 1."""
    return min(categories, 0.0) + 1.0


@inline_jit
def add_columns(totals: Vector, terms: Vector) -> Vector:
    """Add each row's terms, from the first to the last, to its lane of `totals`."""
    first, second, third, fourth = split_columns(terms)
    return totals + first + second + third + fourth


@inline_jit
def _load_entries(query: FloatArray, points: FloatArray, positions: Positions, j: int) -> tuple[Vector, Vector]:
    """Return the rows' cells, and their entries: a scaled numeric cell, or a one-hot block's scaled nonzero entry."""
    scale, penalty = load(query, (SCALE, j)), load(query, (PENALTY, j))
    cells = load_rows(points, positions, j, scale + penalty > 0.0)
    return cells, cells * scale + count_entries(cells) * penalty


@inline_jit
def _score_cosine(query: FloatArray, points: FloatArray, positions: Positions) -> Vector:
    """Return ‖u - v‖² / 2, or NaN for a zero row. Dividing by the largest entry keeps the squares in range."""
    squares = totals = splat(0.0)
    largest = fill_rows(totals)
    for j in range(0, query.shape[1], LANES):
        largest = max(largest, abs(_load_entries(query, points, positions, j)[1]))
    first, second, third, fourth = split_columns(largest)
    largest = fill_rows(max(max(first, second), max(third, fourth)))
    for j in range(0, query.shape[1], LANES):
        entries = _load_entries(query, points, positions, j)[1] / largest
        squares = add_columns(squares, entries * entries)
    inverse_norms = fill_rows(splat(1.0) / sqrt(squares))
    for j in range(0, query.shape[1], LANES):
        cells, entries = _load_entries(query, points, positions, j)
        u, v = load(query, (DIRECTION, j)), entries / largest * inverse_norms
        is_mismatch = abs(cells - load(query, (VALUE, j))) * load(query, (PENALTY, j)) > 0.0
        totals = add_columns(totals, select(is_mismatch, v * v + u * u, (v - u) * (v - u)))
    return min(splat(2.0), totals * 0.5)


@inline_jit
def score_rows(
    space: Space, query: FloatArray, points: FloatArray, positions: Positions, upcoming: Positions
) -> Vector:
    """Return the distance from a prepared query to each of LANES rows, squared under the Euclidean metric.

    The sums wait on their own additions, which leaves time to prefetch the `upcoming` rows.
    """
    if space.metric == COSINE:
        return _score_cosine(query, points, positions)
    totals = splat(0.0)
    for j in range(0, space.numeric_count, LANES):
        for position in upcoming:
            prefetch(points, (position, j))
        scale = load(query, (SCALE, j))
        differences = (load_rows(points, positions, j, scale > 0.0) - load(query, (VALUE, j))) * scale
        totals = add_columns(totals, abs(differences) if space.metric == MANHATTAN else differences * differences)
    if space.numeric_count < len(space.columns):
        for j in range(space.numeric_count & -LANES, len(space.columns), LANES):
            values, penalty = load(query, (VALUE, j)), load(query, (PENALTY, j))
            categories = load_rows(points, positions, j, penalty > 0.0)
            penalties = (count_entries(categories) + count_entries(values)) * penalty
            totals = add_columns(totals, select(categories == values, 0.0, penalties))
    return totals


@inline_jit
def compute_row_distances(
    space: Space, query: FloatArray, points: FloatArray, positions: Positions, upcoming: Positions
) -> Vector:
    scores = score_rows(space, query, points, positions, upcoming)
    return sqrt(scores) if space.metric == EUCLIDEAN else scores


@kernel(SPACE, VECTOR, MATRIX, MATRIX, MATRIX, allocates=True)
def score_pairs(space: Space, scale: FloatArray, a: FloatArray, b: FloatArray, scores: FloatArray) -> None:
    """Fill in `scores`, (len(a), len(b)), from `score_rows`. `scale` and `b` are in the order of `Space.columns`."""
    query, lanes = np.zeros((QUERY_FIELDS, len(scale))), np.empty(LANES)
    for i in range(len(a)):
        prepare_query(space, scale, a[i], query)
        for first in range(0, len(b), LANES):
            positions = list_positions(first, len(b))
            store(lanes, (0,), score_rows(space, query, b, positions, positions))
            for lane in range(min(LANES, len(b) - first)):
                scores[i, first + lane] = lanes[lane]
