"""Weigh the neighbors that a search found, and compare them with their queries."""

from typing import NamedTuple

import numpy as np

from service.arrays import FloatArray, IntArray
from service.jit import INT64S, MATRIX, VECTOR, as_rows, kernel
from service.learning.adjustment import Adjustment, Expectations
from service.learning.model import PredictionSettings
from service.neighbors.voting import compute_weights
from service.operations.predict_settings import get_prediction_model
from service.operations.queries import has_nan
from service.operations.search import SearchResult
from service.operations.version_memo import memoize_for_version
from service.rows.stored_rows import StoredRows

# Bounds on one piece of a batch: its neighbors, and the cells of their points for all outputs of the adjustment.
MAX_PIECE_NEIGHBORS, MAX_PIECE_CELLS = 250_000, 2_000_000
# One query spends much of its time on its neighbors' expectations, so a version caches up to this many.
MAX_CACHED_MEANS = 250_000


class WeightedNeighbors(NamedTuple):
    """`rows` and `weights` are (queries, k). An unused entry has weight 0. `expectations` is None unless adjusted."""

    rows: IntArray
    weights: FloatArray
    expectations: Expectations | None


def weigh_neighbors(
    stored: StoredRows, result: SearchResult, settings: PredictionSettings, *, with_gaps: bool = False
) -> WeightedNeighbors:
    model, (rows, distances, counts) = get_prediction_model(stored.version), result.neighbors
    weights = compute_weights(distances, counts, settings.weights, model.bandwidth if model else 1.0)
    # An unused entry gets the number of a row that exists, so that it can be looked up.
    any_row = 0
    if -1 in rows[:, -1].tolist():
        any_row = int(rows.max())
        rows = np.where(rows < 0, max(any_row, 0), rows)
    if not (settings.adjust and model and (adjustment := model.adjustment) and len(rows) and any_row >= 0):
        return WeightedNeighbors(rows, weights, None)
    points, scale = as_rows(result.points, len(result.metric.scale)), result.metric.scale
    is_cacheable = len(rows) == 1 and stored.row_limit * len(adjustment.intercepts) <= MAX_CACHED_MEANS
    if is_cacheable and not with_gaps and _uses_columns.run(points, np.ascontiguousarray(scale), adjustment.columns):
        means = adjustment.compute_point_means(points), _get_stored_means(stored, adjustment, rows)
        return WeightedNeighbors(rows, weights, Expectations(adjustment.link, *means))
    is_used = ~np.isnan(points) & (scale != 0)
    expectations = adjustment.compute_expectations(points, rows, stored.index, is_used, with_gaps=with_gaps)
    return WeightedNeighbors(rows, weights, expectations)


@kernel(MATRIX, VECTOR, INT64S, holds_gil=True)
def _uses_columns(points: FloatArray, scale: FloatArray, columns: IntArray) -> bool:
    """Return whether the first point's distances use all `columns`."""
    unused_count = 0
    for column in columns:
        unused_count += np.isnan(points[0, column]) or scale[column] == 0
    return unused_count == 0


def _get_stored_means(stored: StoredRows, adjustment: Adjustment, rows: IntArray) -> FloatArray:
    """Return what `adjustment` expects of the (1, k) `rows`. Each row's mean is computed on first use, and cached."""
    shape = stored.row_limit, len(adjustment.intercepts)
    cache = memoize_for_version(stored.version, "means", lambda: np.full(shape, np.nan))
    means = cache.take(rows, axis=0)
    if has_nan(means[0]):
        means[0] = cache[rows[0]] = adjustment.compute_point_means(stored.index.get_points(rows[0]))
    return means


def split_queries(stored: StoredRows, query_count: int, k: int, max_neighbors: int, *, adjust: bool) -> list[IntArray]:
    """Return consecutive ranges of queries whose working memory is bounded. No queries are one empty range."""
    max_neighbors = min(max_neighbors, MAX_PIECE_NEIGHBORS)
    if adjust and (model := get_prediction_model(stored.version)) and model.adjustment:
        width = len(stored.version.preprocessor.point_features) * len(model.adjustment.intercepts)
        max_neighbors = min(max_neighbors, MAX_PIECE_CELLS // width)
    step = max(1, max_neighbors // k)
    return [np.arange(start, min(start + step, query_count)) for start in range(0, max(1, query_count), step)]
