"""Each member's best rows so far: an unsorted buffer that is truncated to k as it fills, by distance and then row."""

from typing import Any

import numpy as np

from service.jit import inline_jit
from service.neighbors.kdtree.layout import COSINE, EUCLIDEAN, Space
from service.neighbors.kdtree.workspace import MAX_RANK_SORT_SIZE, Group, Record
from service.simd.intrinsics import load_block, load_eight, select, splat_eight, store
from service.simd.vector import BLOCK

# More than a sum can lose to terms that underflow.
UNDERFLOW = 1e-300
_RANKS, _STACK = 0, 1
_PIVOT_SAMPLE_SIZE = 15


@inline_jit
def precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@inline_jit
def set_worst(space: Space, group: Group, member: Record, distance: float, row: int) -> None:
    member.worst_distance, member.worst_row = distance, row
    score = distance * distance if space.metric == EUCLIDEAN else distance
    member.pruning_bound = score * (1 + group.tolerance) + (group.tolerance if space.metric == COSINE else UNDERFLOW)


@inline_jit
def _compute_ranks(group: Group, keys: np.ndarray, rows: np.ndarray) -> None:
    """Count each result's predecessors into `integers`, which has no branch to mispredict."""
    for first in range(0, len(rows), 8):
        block_keys, block_rows, ranks = load_eight(keys, (first,)), load_eight(rows, (first,)), splat_eight(np.int64(0))
        for j in range(len(rows)):
            # Subtracting 1 from the key of a lower row turns < into ≤.
            others = select(block_rows > rows[j], splat_eight(np.int64(-1)), 0) + keys[j]
            ranks = ranks + select(others < block_keys, splat_eight(np.int64(1)), 0)
        store(group.integers, (_RANKS, first), ranks)


@inline_jit
def _sort_by_ranks(group: Group, keys: np.ndarray, rows: np.ndarray) -> None:
    scratch_keys, scratch_rows = group.keys[len(group.members)], group.rows[len(group.members)]
    for first in range(0, len(rows), BLOCK):
        store(scratch_keys, (first,), load_block(keys, (first,)))
        store(scratch_rows, (first,), load_block(rows, (first,)))
    _compute_ranks(group, keys, rows)
    for j in range(len(rows)):
        rank = np.uint64(group.integers[_RANKS, j])
        keys[rank], rows[rank] = scratch_keys[j], scratch_rows[j]


@inline_jit
def _choose_pivot(group: Group, keys: np.ndarray, rows: np.ndarray, target: int) -> int:
    """Return the index of a result whose rank is near `target`, from a sample."""
    scratch_keys, scratch_rows = group.keys[len(group.members)], group.rows[len(group.members)]
    stride = len(rows) // _PIVOT_SAMPLE_SIZE
    for i in range(_PIVOT_SAMPLE_SIZE):
        scratch_keys[i], scratch_rows[i] = keys[np.uint64(i * stride)], rows[np.uint64(i * stride)]
    _compute_ranks(group, scratch_keys[:_PIVOT_SAMPLE_SIZE], scratch_rows[:_PIVOT_SAMPLE_SIZE])
    sample_rank, chosen = min(max(target * _PIVOT_SAMPLE_SIZE // len(rows), 1), _PIVOT_SAMPLE_SIZE - 2), 0
    for i in range(_PIVOT_SAMPLE_SIZE):
        chosen += i * (group.integers[_RANKS, i] == sample_rank)
    return chosen * stride


@inline_jit
def _partition(group: Group, keys: np.ndarray, rows: np.ndarray, pivot: int) -> Any:
    """Partition the results around the one at `pivot`, without a branch, and return its new index."""
    scratch_keys, scratch_rows = group.keys[len(group.members)], group.rows[len(group.members)]
    pivot_key, pivot_row, last = keys[pivot], rows[pivot], len(rows) - 1
    keys[pivot], rows[pivot] = keys[last], rows[last]
    count = np.uint64(0)
    for i in range(last):
        key, row = keys[i], rows[i]
        keys[count] = scratch_keys[np.uint64(i) - count] = key
        rows[count] = scratch_rows[np.uint64(i) - count] = row
        count += np.uint64(key - (row < pivot_row) < pivot_key)
    keys[count], rows[count] = pivot_key, pivot_row
    upper_keys, upper_rows = keys[np.int64(count) + 1 :], rows[np.int64(count) + 1 :]
    for i in range(len(upper_rows)):
        upper_keys[i], upper_rows[i] = scratch_keys[i], scratch_rows[i]
    return np.int64(count)


@inline_jit
def truncate_results(space: Space, group: Group, index: int, sort_all: bool) -> None:
    """Keep the member's k best results, with the worst one last or, if `sort_all`, in order."""
    member, keys, rows = group.members[index], group.keys[index], group.rows[index]
    member.is_sorted = sort_all or member.result_count <= MAX_RANK_SORT_SIZE
    first_sorted = 0 if sort_all else group.k - 1
    start, end, stack_size = 0, member.result_count, 0
    while True:
        if start < group.k and end > first_sorted:
            if end - start > MAX_RANK_SORT_SIZE:
                target = (end - start) // 2 if sort_all and end <= group.k else group.k - 1 - start
                pivot = _choose_pivot(group, keys[start:end], rows[start:end], target)
                pivot = start + _partition(group, keys[start:end], rows[start:end], pivot)
                # Deferring the larger side keeps the stack logarithmic.
                if pivot - start > end - pivot:
                    deferred, start = (start, pivot), pivot + 1
                else:
                    deferred, end = (pivot + 1, end), pivot
                group.integers[_STACK, stack_size], group.integers[_STACK, stack_size + 1] = deferred
                stack_size += 2
                continue
            _sort_by_ranks(group, keys[start:end], rows[start:end])
        if not stack_size:
            break
        stack_size -= 2
        start, end = group.integers[_STACK, stack_size], group.integers[_STACK, stack_size + 1]
    if member.result_count >= group.k:
        member.result_count = group.k
        set_worst(space, group, member, group.distances[index, group.k - 1], rows[group.k - 1])
