"""One k-d tree with its scale and its filter, addressed by row number."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from service.arrays import BoolArray, FloatArray, IntArray
from service.limits import Deadline
from service.neighbors.kdtree.batch import Batch, search_positions
from service.neighbors.kdtree.build import build_tree
from service.neighbors.kdtree.layout import MIN_ROW, Scaling, Selection, Space, Tree, build_scaling
from service.neighbors.kdtree.partition import locate_points
from service.neighbors.kdtree.selection import allocate_bits, build_selection, keep_selected, pack_positions, pack_rows
from service.neighbors.kdtree.traversal import search_tree
from service.neighbors.kdtree.workspace import Workspace
from service.neighbors.metrics import Metric, find_searchable

# The interval between deadline checks doubles: an early check can move a request off the event loop, and a late one
# notices a disconnect. Each costs a wait for the GIL.
_MIN_CHECK_SECONDS, _MAX_CHECK_SECONDS = 0.002, 0.05
# Up to this many queries × listed rows are scored without the tree.
_MAX_DIRECT_PAIRS = 20_000
# Positions are looked up directly while that takes at most this many entries a row, and else by binary search.
_MAX_LOOKUP_ENTRIES_PER_ROW = 4


class Segment(NamedTuple):
    space: Space
    tree: Tree
    scaling: Scaling
    selection: Selection
    # Indexed by row number or, if there are `row_numbers`, as they are. -1 for a row not in the tree, and at the end.
    positions: np.ndarray
    row_numbers: np.ndarray
    # If given, the positions that may be returned, all within `selection`. A short list is cheaper than its bitset.
    subset: np.ndarray | None = None

    @property
    def size(self) -> int:
        return int(self.selection.counts[0]) if self.subset is None else len(self.subset)

    @classmethod
    def build(cls, points: FloatArray, metric: Metric, row_numbers: IntArray | None) -> Self:
        space, scale = metric.build_space(), metric.normalize_scale()
        # A row that is zero under this scale may not be under another.
        searchable = find_searchable(points, metric.with_scale(np.ones(len(scale))))
        tree, scaling, positions = build_tree(space, points, scale, np.flatnonzero(searchable).astype(np.int32))
        sparse_numbers = np.empty(0, np.int64)
        if row_numbers is not None and len(tree.rows):
            tree.rows[:] = row_numbers[tree.rows]
            tree.nodes[:, MIN_ROW] = row_numbers[tree.nodes[:, MIN_ROW]]
            if row_numbers[-1] < _MAX_LOOKUP_ENTRIES_PER_ROW * len(row_numbers):
                positions, local_positions = np.full(row_numbers[-1] + 2, -1, np.int32), positions[:-1]
                positions[row_numbers] = local_positions
            else:
                sparse_numbers = row_numbers.astype(np.int64)
        selection = build_selection(tree, ~allocate_bits(tree))
        return cls(space, tree, scaling, selection, positions, sparse_numbers)

    @classmethod
    def from_arrays(cls, space: Space, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(
            space,
            Tree(*(arrays[name] for name in Tree._fields)),
            Scaling(*(arrays[name] for name in Scaling._fields)),
            Selection(*(arrays[name] for name in Selection._fields)),
            arrays["positions"],
            arrays["row_numbers"],
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        lookup = {"positions": self.positions, "row_numbers": self.row_numbers}
        return self.tree._asdict() | self.scaling._asdict() | self.selection._asdict() | lookup

    def find_positions(self, rows: IntArray) -> np.ndarray:
        """Return the position of each non-negative row number, or -1 if the tree does not hold it."""
        if len(self.row_numbers):
            indexes = self.row_numbers.searchsorted(rows)
            rows = np.where(self.row_numbers.take(indexes, mode="clip") == rows, indexes, len(self.row_numbers))
        return self.positions.take(rows, mode="clip")

    def restrict(self, allowed: BoolArray) -> Self:
        row_limit = self.row_numbers[-1] + 1 if len(self.row_numbers) else len(self.positions) - 1
        if allowed.ndim != 1 or len(allowed) < row_limit:
            raise ValueError(f"Expected `allowed` to have at least {row_limit} flags, got the shape {allowed.shape}.")
        return self._intersect(pack_rows(self.tree, allowed))

    def restrict_to_rows(self, rows: IntArray) -> Self:
        positions = self.find_positions(rows)
        if len(positions) > _MAX_DIRECT_PAIRS or self.subset is not None:
            return self._intersect(pack_positions(self.tree, positions))
        return self._replace(subset=keep_selected(self.selection, positions))

    def drop_rows(self, rows: IntArray) -> Self:
        return self._intersect(~pack_positions(self.tree, self.find_positions(rows)))

    def rescale(self, scale: FloatArray) -> Self:
        return self._replace(scaling=build_scaling(self.space, self.tree, scale))

    def sort_queries(self, queries: FloatArray) -> np.ndarray:
        """Return the indexes of `queries` in the order of their leaves."""
        keys = np.zeros(len(queries), np.int32)
        locate_points.run(self.tree.nodes, self.tree.cuts, queries, keys)
        return keys.argsort()

    def search(self, batch: Batch, queries: np.ndarray, workspace: Workspace, deadline: Deadline) -> None:
        """Merge the nearest rows into the batch's results, for the queries whose indexes are in `queries`."""
        if self.subset is not None and len(batch.queries) * len(self.subset) <= _MAX_DIRECT_PAIRS:
            search_positions.run(self.space, self.tree, self.scaling, self.subset, batch, queries, workspace.group)
            return
        selection = self.selection if self.subset is None else self._intersect(self.selection.bits.copy()).selection
        arguments = self.space, self.tree, self.scaling, selection, batch, queries, workspace
        resume, interval = False, _MIN_CHECK_SECONDS
        while not search_tree.run(*arguments, resume, interval):
            deadline.check()
            resume, interval = True, min(2 * interval, _MAX_CHECK_SECONDS)

    def _intersect(self, bits: np.ndarray) -> Self:
        bits &= self.selection.bits if self.subset is None else pack_positions(self.tree, self.subset)
        return self._replace(selection=build_selection(self.tree, bits), subset=None)
