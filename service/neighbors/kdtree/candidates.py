"""Collects the rows of a leaf that their bounds cannot exclude, and scores them."""

import numpy as np

from service.jit import inline_jit
from service.neighbors.kdtree.distance import compute_row_distances
from service.neighbors.kdtree.layout import END, START, Selection, Space, Tree, count_blocks
from service.neighbors.kdtree.ranking import truncate_results
from service.neighbors.kdtree.selection import read_bits
from service.neighbors.kdtree.workspace import CANDIDATE_BATCH_SIZE, Group, Record, Scan
from service.simd.intrinsics import (
    are_all_above,
    count_bits,
    load,
    load_eight,
    load_word,
    pack_flags,
    pop_lowest_bit,
    prefetch,
    reduce_max,
    select,
    splat,
    splat_eight,
    store,
    unpack_flags,
)
from service.simd.vector import BLOCK, LANES, WORD

NO_ROW = 2**31
# Up to this k, every new result updates the pruning bound. Above it, truncation is amortized over k / 2 results.
_MAX_EAGER_K = 24
_MAX_LANE_RANK = BLOCK * 5 // 8
# For each byte, the indexes of its set bits, and then of the others.
_SET_BITS = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.uint32)


@inline_jit
def score_candidates(space: Space, tree: Tree, group: Group, index: int, sort_all: bool) -> None:
    """Score the member's queued candidates, and add those that may be among its k best to its results."""
    member, candidates, query = group.members[index], group.candidates[index], group.queries[index]
    distances, rows, scored = group.distances[index], group.rows[index], group.distances[len(group.members)]
    first_new, candidate_count = member.result_count, member.candidate_count
    store(candidates, (candidate_count,), splat(candidates[max(candidate_count - 1, 0)]))
    for i in range(0, candidate_count, LANES):
        positions = candidates[i], candidates[i + 1], candidates[i + 2], candidates[i + 3]
        upcoming = candidates[i + 4], candidates[i + 5], candidates[i + 6], candidates[i + 7]
        for position in positions:
            prefetch(tree.rows, (position,))
        store(scored, (i,), compute_row_distances(space, query, tree.points, positions, upcoming))
    count, worst_distance, excluded_row = np.uint64(first_new), member.worst_distance, member.excluded_row
    for i in range(candidate_count):
        distance, row = scored[i], tree.rows[candidates[i]]
        distances[count], rows[count] = distance, row
        count += np.uint64((distance <= worst_distance) & (row != excluded_row))
    member.candidate_count, member.result_count = 0, count
    member.is_sorted &= member.result_count == first_new
    slack = 0 if group.k <= _MAX_EAGER_K or member.worst_row == NO_ROW else group.k // 2
    if not member.is_sorted and (sort_all or member.result_count >= group.k + slack):
        truncate_results(space, group, index, sort_all)


@inline_jit
def _get_limit(member: Record, slot_state: Record) -> np.float32:
    """Return the greatest bound of a row that may be a result. A NaN offset or unit skips no row."""
    limit = (member.pruning_bound - slot_state.offset) * slot_state.unit
    limit += abs(limit) * 1e-6 + 1e-35
    return np.float32(limit if limit < np.inf else np.inf)


@inline_jit
def _estimate_kth_bound(tree: Tree, selection: Selection, node: int, k: int, scan: Scan, slot: int) -> np.float32:
    """Estimate a bound that k selected rows, and not many more, are at or below.

    At least `rank` rows are at or below the rank-th least of the lanes' minimums. For a k beyond the lanes, the blocks
    are split into samples, and their estimates are averaged.
    """
    sample_count = (k + _MAX_LANE_RANK - 1) // _MAX_LANE_RANK
    rank = k if sample_count == 1 else _MAX_LANE_RANK
    start, end, total = tree.nodes[node, START], tree.nodes[node, END], np.float32(0)
    is_filtered = selection.counts[node] < end - start
    for sample in range(sample_count):
        minimums, offset = splat(np.float32(np.inf)), sample * BLOCK
        while start + offset < end:
            bounds = load(scan.bounds, (slot, offset))
            if is_filtered or start + offset + BLOCK > end:
                bounds = select(unpack_flags(read_bits(selection, start + offset, end)), bounds, np.inf)
            minimums = min(bounds, minimums)
            offset += sample_count * BLOCK
        store(scan.minimums, (0,), minimums)
        ranks = splat(np.int32(0))
        for lane in range(BLOCK):
            ranks = ranks + select(minimums > scan.minimums[lane], splat(np.int32(1)), 0)
        total += reduce_max(select(ranks < rank, minimums, -np.inf))
    return total / np.float32(sample_count)


@inline_jit
def _flag_words(row_count: int, ceiling: np.float32, scan: Scan, slot: int) -> np.int64:
    """Return a bit for each word of rows with a bound at or below `ceiling`, and for the last one, without a branch."""
    words = np.int64(1)
    for word in range((row_count - 1) // WORD - 1, -1, -1):
        words = words << 1 | (not are_all_above(load_word(scan.bounds, (slot, word * WORD)), ceiling))
    return words


@inline_jit
def _append_positions(
    candidates: np.ndarray,
    count: int,
    first: int,
    mask: np.int64,
    bounds: np.ndarray,
    floor: np.float32,
    ceiling: np.float32,
) -> int:
    """Append a word's positions in `mask` whose bound is above `floor` and not `ceiling`, and return the new count.

    A NaN `floor` excludes none. Each eight positions are appended by one store, so there is no branch to mispredict.
    """
    positions = splat_eight(np.uint32(first))
    for offset in range(0, WORD, 8):
        eight = load_eight(bounds, (offset,))
        byte = mask >> offset & 255 & ~pack_flags((eight > ceiling) | (eight <= floor))
        store(candidates, (count,), load_eight(_SET_BITS, (byte, 0)) + positions)
        count, positions = count + count_bits(byte), positions + 8
    return count


@inline_jit
def collect_candidates(
    space: Space, tree: Tree, selection: Selection, node: int, group: Group, index: int, scan: Scan, slot: int
) -> None:
    """Queue the leaf's selected rows whose bound in `slot` is not above the limit, and score them in batches."""
    member, candidates, slot_state = group.members[index], group.candidates[index], scan.slots[slot]
    limit = _get_limit(member, slot_state)
    # Until there are k results, a first round scores the most promising rows, which gives a limit for the rest.
    is_first_of_two = member.pruning_bound == np.inf and group.k <= _MAX_LANE_RANK * count_blocks(tree, node)
    floor, ceiling = np.float32(np.nan), limit
    if is_first_of_two and not np.isnan(slot_state.offset):
        estimate = _estimate_kth_bound(tree, selection, node, group.k, scan, slot)
        ceiling = estimate if estimate < limit else limit
    start, end = tree.nodes[node, START], tree.nodes[node, END]
    while True:
        words = _flag_words(end - start, ceiling, scan, slot)
        while words:
            word, words = pop_lowest_bit(words)
            first, bounds = start + word * WORD, scan.bounds[slot, np.uint64(word * WORD) :]
            mask = read_bits(selection, first, end)
            member.candidate_count = _append_positions(
                candidates, member.candidate_count, first, mask, bounds, floor, ceiling
            )
            last_batch_size = 1 if is_first_of_two else LANES
            if member.candidate_count >= (CANDIDATE_BATCH_SIZE if first + WORD < end else last_batch_size):
                score_candidates(space, tree, group, index, np.bool_(False))
                limit = _get_limit(member, slot_state)
                ceiling = min(ceiling, limit)
        if limit <= ceiling:
            return
        floor, ceiling = ceiling, limit
