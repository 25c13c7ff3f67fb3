"""The arrays of an index.

A row's position is its index in `points`, where each node's rows are consecutive. Each leaf has whole blocks of BLOCK
rows, the last one partly empty. Columns are in the order of `Space.columns`, and a `padded` axis continues with zeros
up to a multiple of LANES.
"""

from math import prod
from typing import NamedTuple

import numpy as np
from numba import types

from service.arrays import BoolArray, FloatArray
from service.jit import CUBE, INT32S, INT64S, MATRIX, VECTOR, array_type, inline_jit
from service.simd.vector import BLOCK, LANES

# Increment the first part with any change to the arrays' meaning, or to `get_leaf_capacity`, which sizes buffers.
INDEX_FORMAT = f"8b{BLOCK}"
MAX_DEPTH = 96
CACHE_LINE_BYTES, CELLS_PER_CACHE_LINE = 64, 8

EUCLIDEAN, MANHATTAN, COSINE = range(3)
# The columns of `nodes`. A node's children are CHILD and CHILD + 1, and come after it; a leaf's CHILD is 0.
NODE_COLUMNS = 7
START, END, CHILD, SPLIT_COLUMN, LEAF, FIRST_BLOCK, MIN_ROW = range(NODE_COLUMNS)
LOW, HIGH = 0, 1
CENTER, WIDTH = 0, 1
CODE_ZERO = 128
# The numeric columns for `byte_bounds`. With fewer it saves nothing, and with more its bounds pass too many rows.
MIN_BYTE_COLUMNS, MAX_BYTE_COLUMNS = 12, 512
# In `Tree.radii`, the weight of the codes' rounding errors against the codes.
ERROR_WEIGHT = 100


class Space(NamedTuple):
    """A metric apart from its scale."""

    metric: int  # EUCLIDEAN, MANHATTAN or COSINE
    columns: np.ndarray  # (columns,) the indexes of the numeric columns of a point, then of the categorical ones
    numeric_count: int


class Tree(NamedTuple):
    """What holds under any scale and any filter."""

    points: FloatArray  # (positions, columns)
    rows: np.ndarray  # (positions,) row numbers
    nodes: np.ndarray  # (nodes, NODE_COLUMNS)
    cuts: FloatArray  # (nodes,) a query above this in SPLIT_COLUMN visits the second child first; inf in a leaf
    boxes: FloatArray  # (nodes, LOW and HIGH, padded)
    frames: FloatArray  # (leaves, CENTER and WIDTH, padded); a categorical column's width is 1 if it varies, else 0
    codes: np.ndarray  # (blocks, pairs of numeric columns, BLOCK) a byte for each code plus CODE_ZERO; see PAIR_OF_ROW
    steps: np.ndarray  # (blocks, BLOCK) one unit of a row's codes, in widths
    radii: np.ndarray  # (blocks or 0, BLOCK) the length of a row's codes and their errors, for `byte_bounds`
    categories: np.ndarray  # (categorical columns, positions + WORD) the lowest 16 bits of each category's index


class Scaling(NamedTuple):
    """What depends on the scale. A leaf's unit and norms, which `norms` defines, are zero until first needed."""

    scale: FloatArray  # (padded,)
    units: FloatArray  # (leaves,) the factor that brings the leaf's bounds into float32's range
    norms: np.ndarray  # (blocks, BLOCK) the part of a row's bound that no query changes; empty under Manhattan
    inverse_lengths: np.ndarray  # (blocks, BLOCK) under cosine only


class Selection(NamedTuple):
    """What depends on the filter."""

    bits: np.ndarray  # (words,) a bitset of the positions that may be returned, with a spare word at the end
    counts: np.ndarray  # (nodes,) how many of them each node has


NODES, PER_ROW = array_type(types.int32, 2), array_type(types.float32, 2)
CODES, CATEGORIES = array_type(types.uint16, 3), array_type(types.int16, 2)
SPACE = types.NamedTuple([types.int64, array_type(types.uint32), types.int64], Space)
TREE = types.NamedTuple([MATRIX, INT32S, NODES, VECTOR, CUBE, CUBE, CODES, PER_ROW, PER_ROW, CATEGORIES], Tree)
SCALING = types.NamedTuple([VECTOR, VECTOR, PER_ROW, PER_ROW], Scaling)
SELECTION = types.NamedTuple([INT64S, INT32S], Selection)


def get_leaf_capacity(column_count: int) -> int:
    """Return the most rows in a leaf. Boxes prune less in more dimensions, so larger leaves amortize a visit."""
    return min(128 * column_count, 4096)


def pad_length(length: int) -> int:
    return -(-length // LANES) * LANES


def has_byte_bounds(space: Space) -> bool:
    return space.metric != MANHATTAN and MIN_BYTE_COLUMNS <= space.numeric_count <= MAX_BYTE_COLUMNS


def count_pairs(space: Space) -> int:
    """Return the number of pairs of columns in `codes`, which `byte_bounds` reads two at a time."""
    return (pad_length(space.numeric_count) if has_byte_bounds(space) else space.numeric_count + 1) // 2


def allocate_aligned(**layouts: tuple[tuple[int, ...], type[np.generic]]) -> dict[str, np.ndarray]:
    """Allocate zeros of each shape and dtype. They start on cache lines, since an access across two costs double.

    They share one block of memory, because only a large one gets huge pages, and small pages are slow to fault in.
    """
    line_counts = [-(-prod(shape) * dtype().itemsize // CACHE_LINE_BYTES) for shape, dtype in layouts.values()]
    memory = np.zeros((sum(line_counts) + 1) * CACHE_LINE_BYTES, np.uint8)
    arrays, offset = {}, -memory.ctypes.data % CACHE_LINE_BYTES
    for (name, (shape, dtype)), line_count in zip(layouts.items(), line_counts, strict=True):
        arrays[name] = np.ndarray(shape, dtype, memory, offset)
        offset += line_count * CACHE_LINE_BYTES
    return arrays


def build_space(metric: int, categorical: BoolArray) -> Space:
    columns = np.argsort(categorical, kind="stable").astype(np.uint32)
    return Space(metric, columns, len(columns) - int(np.count_nonzero(categorical)))


def pad_scale(space: Space, scale: FloatArray) -> FloatArray:
    """Return a non-negative scale, given in the order of a point's columns, as a padded axis."""
    if scale.shape != space.columns.shape:
        raise ValueError(f"Expected a scale of shape {space.columns.shape}, got {scale.shape}.")
    padded = np.zeros(pad_length(len(scale)))
    padded[: len(scale)] = scale[space.columns]
    return padded


def build_scaling(space: Space, tree: Tree, scale: FloatArray) -> Scaling:
    arrays = allocate_aligned(
        units=((len(tree.frames),), np.float64),
        norms=((0 if space.metric == MANHATTAN else len(tree.steps), BLOCK), np.float32),
        inverse_lengths=((len(tree.steps) if space.metric == COSINE else 0, BLOCK), np.float32),
    )
    return Scaling(pad_scale(space, scale), **arrays)


@inline_jit
def count_rows(tree: Tree, node: int) -> int:
    return tree.nodes[node, END] - tree.nodes[node, START]


@inline_jit
def count_blocks(tree: Tree, node: int) -> int:
    return (count_rows(tree, node) + BLOCK - 1) // BLOCK


@inline_jit
def list_positions(first: int, end: int) -> tuple[int, int, int, int]:
    """Return LANES consecutive positions from `first`. Those at or past `end` repeat the last one."""
    return min(first, end - 1), min(first + 1, end - 1), min(first + 2, end - 1), min(first + 3, end - 1)
