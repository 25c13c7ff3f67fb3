"""Score how unusual rows are, against the stored rows' own leave-one-out scores."""

from typing import NamedTuple

import numpy as np
import orjson
from msgspec.structs import replace

from service.analysis.outliers import average_shares, compute_percentiles, find_highest
from service.arrays import FloatArray, IntArray
from service.learning.sample import sample_rows
from service.neighbors.index import Neighbors
from service.neighbors.metrics import find_searchable
from service.neighbors.voting import compute_mean_distances
from service.operations.neighbors import NeighborList, describe_neighbors, reserve_details
from service.operations.queries import Queries, get_request_metric
from service.operations.search import SearchOptions, SearchResult, choose_k, search
from service.operations.training_rows import list_matching_rows
from service.operations.version_memo import memoize_for_version
from service.resources.budget import RequestBudget
from service.rows.stored_column import Cells
from service.rows.stored_rows import StoredRows
from service.storage.array_file import Arrays

# Percentiles are among all stored rows up to the first count, and beyond it among a fixed sample of the second.
MAX_EXACT_REFERENCE_ROWS, SAMPLED_REFERENCE_ROWS = 200_000, 20_000
# Under `missing=ignore`, each combination of missing features needs its own reference.
PARTIAL_REFERENCE_ROWS = 5000
MAX_PIECE_CELLS = 4_000_000


class Outliers(NamedTuple):
    """Only stored rows have `rows`, `ids` and `values`. `shares` is (rows, features)."""

    scores: FloatArray
    percentiles: FloatArray
    rows: IntArray | None = None
    ids: Cells | None = None
    values: dict[str, Cells | FloatArray] | None = None
    shares: FloatArray | None = None
    neighbors: NeighborList | None = None


def score_outliers(
    stored: StoredRows,
    queries: Queries,
    options: SearchOptions,
    budget: RequestBudget,
    *,
    explain: bool = False,
    include_values: bool = False,
) -> Outliers:
    k = choose_k(stored.version, options.k, budget)
    if explain:
        reserve_details(stored, queries, options, budget, explain=True, include_values=include_values)
    result = search(stored, queries, options, budget)
    scores = compute_mean_distances(result.neighbors.distances, result.neighbors.counts)
    percentiles = np.empty(len(scores))
    is_ignored = np.isnan(result.points[:, : len(stored.version.schema.features)])
    patterns, groups = is_ignored[:1], np.zeros(len(scores), int)
    if is_ignored.any():
        patterns, groups = np.unique(is_ignored, axis=0, return_inverse=True)
    for group, pattern in enumerate(patterns):
        ignored = {stored.version.schema.features[position]: 0.0 for position in np.flatnonzero(pattern)}
        reference_options = replace(options, k=k, importance={**options.importance, **ignored})
        reference = _get_reference(stored, reference_options, budget, is_partial=bool(ignored))
        percentiles[groups == group] = compute_percentiles(scores[groups == group], reference)
    outliers = _describe_stored_rows(
        stored, Outliers(scores, percentiles, queries.own_rows), budget, include_values=include_values
    )
    if not explain:
        return outliers
    neighbors = describe_neighbors(stored, result, budget, explain=True, include_values=include_values)
    assert neighbors.shares is not None
    shares = average_shares(neighbors.shares, neighbors.distances, neighbors.counts)
    return outliers._replace(shares=shares, neighbors=neighbors)


def list_top_outliers(
    stored: StoredRows,
    count: int,
    options: SearchOptions,
    budget: RequestBudget,
    *,
    explain: bool = False,
    include_values: bool = False,
) -> Outliers:
    """Return the `count` searchable rows that pass `where` and have the highest scores."""
    budget.reserve_response_items(min(count, stored.version.n_searchable), "rows that `top` lists")
    resolved = replace(options, k=choose_k(stored.version, options.k, budget))
    scored = _get_stored_scores(stored, resolved, None, budget)
    highest = find_highest(scored["scores"], count)
    rows, scores = scored["rows"][highest], scored["scores"][highest]
    if explain:
        budget.reserve_cells(len(rows) * len(stored.version.schema.features))
        return score_outliers(
            stored, Queries(stored.get_matrix(rows), rows), options, budget, explain=True, include_values=include_values
        )
    is_exact = stored.version.n_searchable <= MAX_EXACT_REFERENCE_ROWS
    reference = scored["ascending"] if is_exact else _get_reference(stored, resolved, budget, is_partial=False)
    return _describe_stored_rows(
        stored, Outliers(scores, compute_percentiles(scores, reference), rows), budget, include_values=include_values
    )


def _describe_stored_rows(
    stored: StoredRows, outliers: Outliers, budget: RequestBudget, *, include_values: bool
) -> Outliers:
    if outliers.rows is None:
        return outliers
    # Each row is described as its own only neighbor.
    neighbors = Neighbors(outliers.rows[:, None], outliers.scores[:, None], np.ones(len(outliers.rows), int))
    result = SearchResult(neighbors, np.empty(0), stored.version.preprocessor.metric)
    described = describe_neighbors(stored, result, budget, explain=False, include_values=include_values)
    return outliers._replace(ids=described.roles.get("id"), values=described.values)


def _get_reference(
    stored: StoredRows, options: SearchOptions, budget: RequestBudget, *, is_partial: bool
) -> FloatArray:
    """Return the ascending scores that percentiles are among."""
    max_rows = None if stored.version.n_searchable <= MAX_EXACT_REFERENCE_ROWS else SAMPLED_REFERENCE_ROWS
    return _get_stored_scores(stored, options, PARTIAL_REFERENCE_ROWS if is_partial else max_rows, budget)["ascending"]


def _get_stored_scores(
    stored: StoredRows, options: SearchOptions, max_rows: int | None, budget: RequestBudget
) -> Arrays:
    """Return the `rows` and their `scores`, and the latter `ascending`, for all rows or a sample of `max_rows`."""

    def build() -> Arrays:
        return _score_stored_rows(stored, options, max_rows, budget)

    if not (options.where or options.importance):
        return stored.get_derived(f"outliers-{options.k}-{max_rows or 'all'}", build, budget)
    # Filters and importances are too many to keep on disk, and a large table's scores too large to keep in memory.
    if max_rows is None and stored.version.n_searchable > MAX_EXACT_REFERENCE_ROWS:
        return build()
    key = orjson.dumps(["outliers", options.k, max_rows, options.where, options.importance])
    return memoize_for_version(stored.version, key, build)


def _score_stored_rows(
    stored: StoredRows, options: SearchOptions, max_rows: int | None, budget: RequestBudget
) -> Arrays:
    preprocessor, k = stored.version.preprocessor, options.k or 1
    scale = get_request_metric(preprocessor, options.importance).scale if options.importance else None
    index = stored.get_index(budget, where=options.where, scale=scale)
    rows = list_matching_rows(stored, options.where, budget)
    rows = sample_rows(rows, max_rows or len(rows), np.random.default_rng(0))
    width = k + len(preprocessor.point_features)
    step, scores = max(1, MAX_PIECE_CELLS // width), np.full(len(rows), np.nan)
    budget.reserve_cells(min(step, len(rows)) * width + len(rows))
    for start in range(0, len(rows), step):
        budget.deadline.check()
        piece = rows[start : start + step]
        points = preprocessor.to_points(stored.get_matrix(piece))
        searchable = np.flatnonzero(find_searchable(points, preprocessor.metric))
        found = index.search(points[searchable], k, exclude=piece[searchable], deadline=budget.deadline)
        scores[start + searchable] = compute_mean_distances(found.distances, found.counts)
    return {"rows": rows, "scores": scores, "ascending": np.sort(scores[~np.isnan(scores)])}
