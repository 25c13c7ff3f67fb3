"""Exact k-nearest-neighbor search over one or more segments of rows."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from service.arrays import BoolArray, FloatArray, IntArray
from service.jit import as_rows
from service.limits import Deadline
from service.neighbors.kdtree.batch import Batch
from service.neighbors.kdtree.layout import INDEX_FORMAT
from service.neighbors.kdtree.workspace import get_workspace
from service.neighbors.metrics import METRIC_NAMES, Metric
from service.neighbors.segment import Segment
from service.neighbors.threads import run_in_parallel

__all__ = ["INDEX_FORMAT", "Index", "Neighbors", "build_index"]

_NO_DEADLINE = Deadline()
_NO_EXCLUSIONS = np.empty(0, np.int64)
_ONLY_QUERY = np.zeros(1, np.int64)
# Threads pay off from about a millisecond of work: this many queries, or queries × rows × columns.
_MIN_PARALLEL_QUERIES, _MIN_PARALLEL_CELLS = 2000, 200_000_000


class Neighbors(NamedTuple):
    """For each of m queries, its `counts[i]` neighbors by distance and then by row, padded to k with -1 and inf."""

    rows: IntArray
    distances: FloatArray
    counts: IntArray


def build_index(points: FloatArray, metric: Metric, row_numbers: IntArray | None = None) -> dict[str, np.ndarray]:
    """Return the arrays that `Index` takes, without the rows that are not searchable.

    `row_numbers`, ascending and below 2³¹, number the rows of `points`. By default they count from 0.
    """
    points = np.asarray(points, np.float64)
    if points.shape[1:] != metric.scale.shape or len(points) >= 2**31:
        raise ValueError(f"Expected under 2^31 points of {len(metric.scale)} columns, got the shape {points.shape}.")
    return Segment.build(points, metric, row_numbers).to_arrays() | {
        "metric": np.array([METRIC_NAMES.index(metric.name)]),
        "metric_scale": np.array(metric.scale, np.float64),
        "categorical": np.array(metric.categorical, np.bool_),
    }


class Index:
    """Exact search over the arrays from `build_index`, which it neither copies nor changes. Threads may share it.

    `size` is the number of rows that a search can return. Under cosine it also counts rows that are zero only under
    the scale in use, which no search returns. Row numbers are never negative.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.metric = Metric(arrays["metric_scale"], arrays["categorical"], METRIC_NAMES[arrays["metric"][0]])
        self._segments = [Segment.from_arrays(self.metric.build_space(), arrays)]
        self.size = self._segments[0].size

    @staticmethod
    def combine(indexes: Sequence[Index]) -> Index:
        """Return the union of indexes under one metric, the largest first. No two may return the same row number."""
        return indexes[0]._replace_segments(segment for index in indexes for segment in index._segments)

    def restrict(self, allowed: BoolArray) -> Index:
        """Return the index of the rows whose flag is true. `allowed` is indexed by row number."""
        return self._replace_segments(segment.restrict(allowed) for segment in self._segments)

    def restrict_to_rows(self, rows: IntArray) -> Index:
        """Return the index of the distinct `rows` alone. It beats `restrict` for up to about a tenth of the rows."""
        return self._replace_segments(segment.restrict_to_rows(rows) for segment in self._segments)

    def drop_rows(self, rows: IntArray) -> Index:
        """Return the index without `rows`, which it need not hold."""
        return self._replace_segments(segment.drop_rows(rows) for segment in self._segments)

    def rescale(self, scale: FloatArray) -> Index:
        """Return the same rows under another scale, in which 0 ignores a column."""
        metric = self.metric.with_scale(scale)
        index = self._replace_segments(segment.rescale(metric.normalize_scale()) for segment in self._segments)
        index.metric = metric
        return index

    def get_points(self, rows: IntArray) -> FloatArray:
        """Return (*rows.shape, columns) for rows that are in the index, each from the last segment that holds it."""
        first, *others = [segment for segment in self._segments if len(segment.tree.rows)] or self._segments
        points = first.tree.points[first.find_positions(rows)]
        for segment in others:
            positions = segment.find_positions(rows)
            points[positions >= 0] = segment.tree.points[positions[positions >= 0]]
        columns = first.space.columns
        return points if first.space.numeric_count == len(columns) else points.take(columns.argsort(), axis=-1)

    def search(
        self,
        queries: FloatArray,
        k: int,
        *,
        radius: float = inf,
        exclude: IntArray | None = None,
        deadline: Deadline = _NO_DEADLINE,
    ) -> Neighbors:
        """Return the k nearest rows at `radius` or less from each query. Query i leaves out the row `exclude[i]`.

        A query's cells are finite, or NaN to ignore that column.
        """
        queries = as_rows(queries, len(self.metric.scale))
        m = len(queries)
        excluded_rows = _NO_EXCLUSIONS if exclude is None else np.ascontiguousarray(exclude, np.int64).reshape(m)
        neighbors = Neighbors(np.empty((m, k), np.int64), np.empty((m, k)), np.zeros(m, np.int64))
        batch = Batch(queries, excluded_rows, radius, *neighbors)
        if m == 1:
            self._search_segments(batch, deadline, _ONLY_QUERY)
        elif m < _MIN_PARALLEL_QUERIES and queries.size * self.size < _MIN_PARALLEL_CELLS:
            self._search_segments(batch, deadline, self._segments[0].sort_queries(queries))
        else:
            run_in_parallel(partial(self._search_segments, batch, deadline), self._segments[0].sort_queries(queries))
        return neighbors

    def _search_segments(self, batch: Batch, deadline: Deadline, queries: np.ndarray) -> None:
        deadline.check()
        k = batch.rows.shape[1]
        workspace = get_workspace(len(queries), (k if k < self.size else self.size) or 1, batch.queries.shape[1])
        for segment in self._segments:
            segment.search(batch, queries, workspace, deadline)

    def _replace_segments(self, segments: Iterable[Segment]) -> Index:
        index = object.__new__(Index)
        index.metric, index._segments = self.metric, list(segments)
        index.size = sum(segment.size for segment in index._segments)
        return index
