"""Moves a batch's queries and results in and out of a group, and searches a short list of rows without the tree."""

from typing import NamedTuple

import numpy as np
from numba import types

from service.arrays import FloatArray
from service.jit import INT32S, INT64_MATRIX, INT64S, MATRIX, inline_jit, kernel
from service.neighbors.kdtree.candidates import NO_ROW, score_candidates
from service.neighbors.kdtree.distance import prepare_query
from service.neighbors.kdtree.layout import SCALING, SPACE, TREE, Scaling, Space, Tree
from service.neighbors.kdtree.ranking import set_worst
from service.neighbors.kdtree.workspace import GROUP, Group
from service.simd.intrinsics import prefetch

_PREFETCH_DISTANCE, _SCORING_BATCH_SIZE = 16, 32


class Batch(NamedTuple):
    """The arguments and the results of a search."""

    queries: FloatArray  # (m, columns)
    excluded_rows: np.ndarray  # (m,) or empty
    radius: float
    rows: np.ndarray  # (m, k)
    distances: FloatArray  # (m, k)
    counts: np.ndarray  # (m,) on entry, the number of results that other trees have given


BATCH = types.NamedTuple([MATRIX, INT64S, types.float64, INT64_MATRIX, MATRIX, INT64S], Batch)


@inline_jit
def start_member(space: Space, scaling: Scaling, batch: Batch, query: int, group: Group, index: int) -> None:
    member = group.members[index]
    member.query, member.candidate_count, member.is_sorted = query, 0, True
    member.excluded_row = batch.excluded_rows[query] if len(batch.excluded_rows) else -1
    member.is_partial = prepare_query(space, scaling.scale, batch.queries[query], group.queries[index])
    member.result_count = count = batch.counts[query]
    for i in range(count):
        group.distances[index, i], group.rows[index, i] = batch.distances[query, i], batch.rows[query, i]
    if count < group.k:
        set_worst(space, group, member, batch.radius, NO_ROW)
    else:
        set_worst(space, group, member, batch.distances[query, count - 1], batch.rows[query, count - 1])


@inline_jit
def finish_member(space: Space, tree: Tree, batch: Batch, group: Group, index: int) -> None:
    member = group.members[index]
    if member.candidate_count or not member.is_sorted:
        score_candidates(space, tree, group, index, np.bool_(True))
    rows, distances = batch.rows[member.query], batch.distances[member.query]
    batch.counts[member.query] = count = min(member.result_count, len(rows))
    for i in range(count):
        rows[i], distances[i] = group.rows[index, i], group.distances[index, i]
    for i in range(count, len(rows)):
        rows[i], distances[i] = -1, np.inf


@kernel(SPACE, TREE, SCALING, INT32S, BATCH, INT64S, GROUP)
def search_positions(
    space: Space, tree: Tree, scaling: Scaling, positions: np.ndarray, batch: Batch, queries: np.ndarray, group: Group
) -> None:
    """Score every one of `positions` for the queries whose indexes are in `queries`, and merge the results."""
    member = group.members[0]
    for query in queries:
        start_member(space, scaling, batch, query, group, 0)
        for i in range(len(positions)):
            prefetch(tree.points, (positions[min(i + _PREFETCH_DISTANCE, len(positions) - 1)], 0))
            group.candidates[0, member.candidate_count] = positions[i]
            member.candidate_count += 1
            if member.candidate_count == _SCORING_BATCH_SIZE:
                score_candidates(space, tree, group, 0, np.bool_(False))
        finish_member(space, tree, batch, group, 0)
