"""Turns a filter on rows into a bitset of positions and a count for each node."""

import numpy as np

from service.arrays import BoolArray, IntArray
from service.jit import FLAGS, INT32S, INT64S, inline_jit, kernel
from service.neighbors.kdtree.layout import CHILD, END, NODES, SELECTION, START, Selection, Tree
from service.simd.intrinsics import count_bits
from service.simd.vector import WORD


@inline_jit
def read_bits(selection: Selection, first: int, end: int) -> np.int64:
    """Return the bits of up to WORD positions from `first`, which is less than `end`."""
    word, shift = np.uint64(first) >> np.uint64(6), np.uint64(first & (WORD - 1))
    low, high = np.uint64(selection.bits[word]), np.uint64(selection.bits[word + np.uint64(1)])
    bits = low >> shift | high << np.uint64(1) << (np.uint64(WORD - 1) - shift)
    return np.int64(bits & ~np.uint64(0) >> np.uint64(max(WORD - (end - first), 0)))


@kernel(INT32S, FLAGS, INT64S)
def _gather_flags(rows: np.ndarray, allowed: BoolArray, bits: np.ndarray) -> None:
    for first in range(0, len(rows), WORD):
        word_rows, word = rows[first : first + WORD], np.int64(0)
        for i in range(len(word_rows)):
            word |= np.int64(allowed[np.uint32(word_rows[i])]) << i
        bits[first // WORD] = word


@kernel(INT32S, INT64S, holds_gil=True)
def _set_bits(positions: np.ndarray, bits: np.ndarray) -> None:
    for position in positions:
        if position >= 0:
            bits[position // WORD] |= 1 << (position & (WORD - 1))


@kernel(INT64S, INT32S, holds_gil=True)
def _compact_positions(bits: np.ndarray, positions: np.ndarray) -> int:
    count = 0
    for position in positions:
        positions[count] = position
        count += position >= 0 and bits[position // WORD] >> (position & (WORD - 1)) & 1 != 0
    return count


@kernel(NODES, SELECTION, holds_gil=True)
def _count_selected(nodes: np.ndarray, selection: Selection) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        child, count = nodes[node, CHILD], 0
        if child:
            count = selection.counts[child] + selection.counts[child + 1]
        else:
            for first in range(nodes[node, START], nodes[node, END], WORD):
                count += count_bits(read_bits(selection, first, nodes[node, END]))
        selection.counts[node] = count


def allocate_bits(tree: Tree) -> np.ndarray:
    return np.zeros(len(tree.rows) // WORD + 2, np.int64)


def pack_rows(tree: Tree, allowed: BoolArray) -> np.ndarray:
    """Return the bitset of the rows whose flag is true. `allowed` must be longer than the highest row number."""
    bits = allocate_bits(tree)
    _gather_flags.run(tree.rows, np.ascontiguousarray(allowed, np.bool_), bits)
    return bits


def pack_positions(tree: Tree, positions: IntArray) -> np.ndarray:
    """Return the bitset of `positions`, without those that are -1."""
    bits = allocate_bits(tree)
    _set_bits.run(np.ascontiguousarray(positions, np.int32), bits)
    return bits


def keep_selected(selection: Selection, positions: IntArray) -> np.ndarray:
    """Return those of `positions` that are selected, and so not -1."""
    kept = np.array(positions, np.int32)
    return kept[: _compact_positions.run(selection.bits, kept)]


def build_selection(tree: Tree, bits: np.ndarray) -> Selection:
    selection = Selection(bits, np.empty(len(tree.nodes), np.int32))
    _count_selected.run(tree.nodes, selection)
    return selection
