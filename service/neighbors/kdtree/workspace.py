"""The working memory of the search kernel, which processes its queries one group at a time."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numba import typeof

from service.arrays import FloatArray
from service.neighbors.kdtree.distance import QUERY_FIELDS
from service.neighbors.kdtree.layout import MAX_DEPTH, allocate_aligned, get_leaf_capacity, pad_length
from service.simd.vector import BLOCK, WORD

# The queries that share one pass over a leaf's codes. Each has a slot.
QUERY_TILE_SIZE = 4
GROUP_SIZE = 256
# Candidates are scored at the latest when a query has this many.
CANDIDATE_BATCH_SIZE = 32
# Results up to this count are sorted by counting ranks, and more by partitioning first.
MAX_RANK_SORT_SIZE = 32
# Up to this many columns, `Scan.expanded_pairs` fits the L1 cache, and is faster than repeating a pair at each use.
_MAX_EXPANDED_COLUMNS = 256
_MIN_GROUP_SIZE = 16
_MAX_CACHED_BYTES = 2**20

Record = Any
_MEMBER = np.dtype(
    [
        ("query", np.uint32),  # its index in the batch
        ("excluded_row", np.int64),
        ("candidate_count", np.int64),
        ("result_count", np.int64),
        ("worst_distance", np.float64),  # with `worst_row`, the k-th result at the last truncation, or the radius
        ("worst_row", np.int64),
        ("pruning_bound", np.float64),  # a row whose exact score is greater cannot be a result
        ("is_sorted", np.bool_),
        ("is_partial", np.bool_),  # whether a NaN gives it a scale of its own
    ],
    align=True,
)
# A row is skipped if its entry in `Scan.bounds` is above (pruning_bound - offset)·unit. `dot_products` and
# `byte_bounds` derive the margin and the gains from the weights, and `cosine_bounds` defines the constant.
_SLOT = np.dtype(
    [(name, np.float64) for name in ("offset", "unit", "constant", "largest_weight", "weight_sum")]
    + [("margin", np.int32), ("gain", np.float32), ("radius_gain", np.float32), ("is_decoded", np.bool_)],
    align=True,
)
# At depth 0, `Path.members[0, start:end]` fall in the node. Otherwise `Path.members[depth - 1, start:end]` probe it,
# or `is_tested` and `Path.members[depth, start:end]` have passed its box.
_VISIT = np.dtype([(name, np.uint32) for name in ("node", "depth", "start", "end", "is_tested")])
_CURSOR = np.dtype([(name, np.int64) for name in ("seconds", "nanoseconds", "first", "stack_size")])


class Group(NamedTuple):
    """The queries that traverse the tree together. Each is a member."""

    k: int
    tolerance: float  # eight times the relative error of a float64 sum of squares over the columns
    members: np.ndarray  # (members,) records
    queries: FloatArray  # (members, QUERY_FIELDS, padded)
    candidates: np.ndarray  # (members, capacity) positions that have not been scored yet
    distances: FloatArray  # (members + 1, capacity) the results so far; the last row is scratch space
    keys: np.ndarray  # `distances` as int64, which keeps the order of non-negative values
    rows: np.ndarray  # the row number of each distance
    integers: np.ndarray  # scratch space for sorting


class Scan(NamedTuple):
    """One pass over a leaf."""

    slots: np.ndarray  # (QUERY_TILE_SIZE,) records
    codes: np.ndarray  # (QUERY_TILE_SIZE, padded) the quantized queries
    bounds: np.ndarray  # (QUERY_TILE_SIZE, the rows of a leaf in whole words)
    minimums: np.ndarray  # (BLOCK,) the least bound in each lane
    coefficients: np.ndarray  # (3, padded) float32, for one query's decoded bounds
    mismatches: np.ndarray  # (columns, 3) a categorical column's index, the query's category and a mismatch's weight
    scratch: FloatArray  # (QUERY_TILE_SIZE, padded) the weights of a dot product, among other uses
    ranges: FloatArray  # (QUERY_TILE_SIZE,) each slot's k-th result so far, in the unit of its dot products
    byte_terms: FloatArray  # (3, QUERY_TILE_SIZE) what `byte_bounds` computes for all slots at once
    byte_pairs: np.ndarray  # (pairs, QUERY_TILE_SIZE) each pair of a query's 8-bit codes, twice
    expanded_pairs: np.ndarray  # each of those pairs, repeated for a block


class Path(NamedTuple):
    """The state of a traversal, from which an interrupted kernel resumes."""

    cursor: np.ndarray  # (1,) a record that starts with a `struct timespec`
    stack: np.ndarray  # (visits,) records
    members: np.ndarray  # (depth, members) all members, then those that remain at each depth of the current probe


class Workspace(NamedTuple):
    group: Group
    scan: Scan
    path: Path


def _allocate_workspace(member_count: int, k: int, column_count: int) -> Workspace:
    padded = pad_length(column_count)
    candidate_capacity = CANDIDATE_BATCH_SIZE + WORD + BLOCK
    result_capacity = k + k // 2 + candidate_capacity + BLOCK
    distances = np.empty((member_count + 1, result_capacity))
    aligned = allocate_aligned(
        queries=((member_count, QUERY_FIELDS, padded), np.float64),
        bounds=((QUERY_TILE_SIZE, get_leaf_capacity(column_count) + WORD), np.float32),
        scratch=((QUERY_TILE_SIZE, padded), np.float64),
        byte_pairs=((padded // 2, QUERY_TILE_SIZE), np.int32),
        expanded_pairs=((min(padded, _MAX_EXPANDED_COLUMNS) // 2 * QUERY_TILE_SIZE * BLOCK,), np.int16),
    )
    group = Group(
        k=k,
        tolerance=(padded + 20) * 2.0**-50,
        members=np.empty(member_count, _MEMBER),
        queries=aligned.pop("queries"),
        candidates=np.empty((member_count, candidate_capacity), np.uint32),
        distances=distances,
        keys=distances.view(np.int64),
        rows=np.empty((member_count + 1, result_capacity), np.int64),
        integers=np.empty((2, 128), np.int64),
    )
    scan = Scan(
        slots=np.zeros(QUERY_TILE_SIZE, _SLOT),
        codes=np.zeros((QUERY_TILE_SIZE, padded), np.int16),
        minimums=np.empty(BLOCK, np.float32),
        coefficients=np.empty((3, padded), np.float32),
        mismatches=np.empty((column_count, 3), np.int32),
        ranges=np.empty(QUERY_TILE_SIZE),
        byte_terms=np.empty((3, QUERY_TILE_SIZE)),
        **aligned,
    )
    path = Path(
        cursor=np.empty(1, _CURSOR),
        stack=np.empty(3 * MAX_DEPTH + 4, _VISIT),
        members=np.empty((MAX_DEPTH + 2, member_count), np.uint16),
    )
    return Workspace(group, scan, path)


class _WorkspaceCache(threading.local):
    """A thread's last small workspace, because allocating one takes longer than a small search."""

    key = (0, 0)
    workspace: Workspace


_cache = _WorkspaceCache()


def get_workspace(query_count: int, k: int, column_count: int) -> Workspace:
    size = min(query_count, GROUP_SIZE)
    if _cache.key == (k, column_count) and size <= len(_cache.workspace.group.members):
        return _cache.workspace
    size = max(size, _MIN_GROUP_SIZE)
    workspace = _allocate_workspace(size, k, column_count)
    if size == _MIN_GROUP_SIZE or workspace.group.queries.nbytes + 2 * workspace.group.rows.nbytes < _MAX_CACHED_BYTES:
        _cache.workspace, _cache.key = workspace, (k, column_count)
    return workspace


WORKSPACE = typeof(_allocate_workspace(2, 1, 1))
GROUP = WORKSPACE.types[0]
