"""Traverses the tree with a group of nearby queries, so that a leaf is fetched once for many of them.

At each node, the members that fall in a child search it first, and then probe the other child. A probe tests boxes on
the way down, and drops the members that they prune.
"""

import time
from typing import Any

import numpy as np
from numba import types

from service.arrays import FloatArray
from service.jit import INT64S, inline_jit, kernel
from service.neighbors.kdtree.batch import BATCH, Batch, finish_member, start_member
from service.neighbors.kdtree.boxes import may_improve
from service.neighbors.kdtree.layout import (
    CHILD,
    SCALING,
    SELECTION,
    SPACE,
    SPLIT_COLUMN,
    TREE,
    Scaling,
    Selection,
    Space,
    Tree,
    count_rows,
)
from service.neighbors.kdtree.leaves import search_leaf
from service.neighbors.kdtree.workspace import QUERY_TILE_SIZE, WORKSPACE, Group, Path, Workspace

_CELLS_BETWEEN_CLOCK_READINGS = 2**20
_MONOTONIC = time.CLOCK_MONOTONIC
_clock_gettime = types.ExternalFunction("clock_gettime", types.intc(types.intc, types.voidptr))


@inline_jit
def _read_clock(path: Path) -> float:
    _clock_gettime(_MONOTONIC, path.cursor.ctypes.data)
    return path.cursor[0].seconds + path.cursor[0].nanoseconds * 1e-9


@inline_jit
def _choose_side(tree: Tree, node: int, cells: FloatArray) -> int:
    return 1 if cells[np.uint32(tree.nodes[node, SPLIT_COLUMN])] > tree.cuts[node] else 0


@inline_jit
def _push_visit(path: Path, stack_size: int, node: int, depth: int, start: Any, end: Any) -> int:
    """Push a visit, unless it has no members, and return the stack's size."""
    visit = path.stack[np.uint64(stack_size)]
    visit.node, visit.depth, visit.start, visit.end, visit.is_tested = node, depth, start, end, False
    return stack_size + (start < end)


@inline_jit
def _partition_members(
    tree: Tree, node: int, batch: Batch, group: Group, indexes: np.ndarray, scratch: np.ndarray
) -> np.int64:
    """Move the members that fall in the node's first child to the front of `indexes`, and count them."""
    column, cut, count = np.uint32(tree.nodes[node, SPLIT_COLUMN]), tree.cuts[node], np.uint64(0)
    for i in range(len(indexes)):
        index = indexes[i]
        scratch[count] = scratch[np.uint64(len(indexes) - 1 - i) + count] = index
        count += np.uint64(not batch.queries[group.members[index].query, column] > cut)
    for i in range(len(indexes)):
        indexes[i] = scratch[i]
    return np.int64(count)


@inline_jit
def _search_group(
    space: Space,
    tree: Tree,
    scaling: Scaling,
    selection: Selection,
    batch: Batch,
    workspace: Workspace,
    end_time: float,
) -> bool:
    """Process the stack of visits. Return False if the clock passes `end_time` first."""
    group, scan, path = workspace
    stack_size, cells = path.cursor[0].stack_size, np.int64(0)
    while stack_size:
        if cells > _CELLS_BETWEEN_CLOCK_READINGS:
            cells = np.int64(0)
            if _read_clock(path) > end_time:
                break
        stack_size -= 1
        visit = path.stack[np.uint64(stack_size)]
        node, depth, start, end = visit.node, visit.depth, np.int64(visit.start), np.int64(visit.end)
        if not selection.counts[node]:
            continue
        if depth and not visit.is_tested:
            count = np.uint64(0)
            for i in range(start, end):
                index = path.members[np.uint32(depth - 1), i]
                path.members[depth, count] = index
                count += np.uint64(may_improve(space, tree, node, group, index, scan))
            cells += (end - start) * len(space.columns)
            if not count:
                continue
            start, end = np.int64(0), np.int64(count)
        child = tree.nodes[node, CHILD]
        if not child:
            while start < end and cells <= _CELLS_BETWEEN_CLOCK_READINGS:
                indexes = path.members[depth, start : min(start + QUERY_TILE_SIZE, end)]
                search_leaf(space, tree, scaling, selection, node, group, indexes, scan)
                cells += len(indexes) * count_rows(tree, node) * len(space.columns)
                start += QUERY_TILE_SIZE
            # Any remaining members are pushed again, into this visit's record, so that the clock is read first.
            stack_size, visit.is_tested = _push_visit(path, stack_size, node, depth, start, end), True
        elif depth:
            side = _choose_side(tree, node, batch.queries[group.members[path.members[depth, end // 2]].query])
            stack_size = _push_visit(path, stack_size, child + 1 - side, depth + 1, 0, end)
            stack_size = _push_visit(path, stack_size, child + side, depth + 1, 0, end)
        else:
            middle = start + _partition_members(tree, node, batch, group, path.members[0, start:end], path.members[1])
            stack_size = _push_visit(path, stack_size, child, 1, middle, end)
            stack_size = _push_visit(path, stack_size, child + 1, 1, start, middle)
            stack_size = _push_visit(path, stack_size, child + 1, 0, middle, end)
            stack_size = _push_visit(path, stack_size, child, 0, start, middle)
    path.cursor[0].stack_size = stack_size
    return not stack_size


@kernel(SPACE, TREE, SCALING, SELECTION, BATCH, INT64S, WORKSPACE, types.boolean, types.float64)
def search_tree(
    space: Space,
    tree: Tree,
    scaling: Scaling,
    selection: Selection,
    batch: Batch,
    queries: np.ndarray,
    workspace: Workspace,
    resume: bool,
    timeout_seconds: float,
) -> bool:
    """Merge the tree's nearest rows into the batch's results, for the queries whose indexes are in `queries`.

    Return False soon after `timeout_seconds`. A call with the same arguments and `resume` continues the search.
    """
    group, _, path = workspace
    cursor, end_time = path.cursor[0], _read_clock(path) + timeout_seconds
    if not resume:
        cursor.first = cursor.stack_size = 0
    while cursor.first < len(queries):
        group_queries = queries[cursor.first : cursor.first + len(group.members)]
        if not cursor.stack_size:
            for index in range(len(group_queries)):
                start_member(space, scaling, batch, group_queries[index], group, index)
                path.members[0, index] = index
            cursor.stack_size = _push_visit(path, 0, 0, 0, 0, len(group_queries))
        if not _search_group(space, tree, scaling, selection, batch, workspace, end_time):
            return False
        for index in range(len(group_queries)):
            finish_member(space, tree, batch, group, index)
        cursor.first += len(group_queries)
        if cursor.first < len(queries) and _read_clock(path) > end_time:
            return False
    return True
