"""The one search behind neighbors, predictions, scores and outliers."""

from collections.abc import Mapping
from math import inf
from typing import Any, Self

import numpy as np
from msgspec import Struct

from service.arrays import FloatArray, IntArray
from service.errors import LimitExceededError, ValidationError
from service.neighbors.index import Index, Neighbors
from service.neighbors.metrics import Metric
from service.operations.queries import Queries, get_request_metric, make_overflow_error, to_query_points
from service.resources.budget import RequestBudget
from service.rows.stored_rows import StoredRows
from service.version import Version

DEFAULT_K = 5
# A search by radius alone starts with this k, and multiplies it for the queries that fill it.
_FIRST_RADIUS_K, _RADIUS_K_FACTOR = 16, 8


class SearchOptions(Struct, frozen=True):
    """With a `radius` and no `k`, a search returns every row within the radius."""

    k: int | None = None
    radius: float = inf
    where: Mapping[str, Any] = {}
    importance: Mapping[str, float] = {}
    ignore_missing: bool = False

    @classmethod
    def from_request(cls, options: Mapping[str, Any]) -> Self:
        get = options.get
        return cls(get("k"), get("radius", inf), get("where", {}), get("importance", {}), get("missing") == "ignore")

    @property
    def is_radius_only(self) -> bool:
        return self.k is None and self.radius < inf


class SearchResult(Struct, frozen=True):
    """`points` are the queries' points, and `metric` is the one that the distances used."""

    neighbors: Neighbors
    points: FloatArray
    metric: Metric


def search(
    stored: StoredRows, queries: Queries, options: SearchOptions, budget: RequestBudget, *, with_outcome: bool = False
) -> SearchResult:
    """Find each query's neighbors. `with_outcome` searches only the rows that have a label or target."""
    preprocessor = stored.version.preprocessor
    k = None if options.is_radius_only else choose_k(stored.version, options.k, budget)
    budget.reserve_response_items(len(queries.matrix) * (k or 1), "neighbors requested (rows × k)")
    metric = get_request_metric(preprocessor, options.importance)
    points = to_query_points(preprocessor, queries, metric, ignore_missing=options.ignore_missing)
    scale = metric.scale if options.importance else None
    index = stored.get_index(budget, where=options.where, scale=scale, with_outcome=with_outcome)
    if k is None:
        return SearchResult(_search_radius(index, points, queries, options.radius, budget), points, metric)
    neighbors = index.search(points, k, radius=options.radius, exclude=queries.own_rows, deadline=budget.deadline)
    # Distances ascend, so an infinite one shows in the last column. So does padding.
    if inf in neighbors.distances[:, -1].tolist():
        for query, rank in np.argwhere(np.isinf(neighbors.distances) & (neighbors.rows >= 0))[:1].tolist():
            other = stored.index.get_points(neighbors.rows[query, rank : rank + 1])[0]
            raise make_overflow_error(preprocessor, points[query], other, metric, queries.locate(query))
    return SearchResult(neighbors, points, metric)


def choose_k(version: Version, k: int | None, budget: RequestBudget, default: int = DEFAULT_K) -> int:
    """Return `k` once it is checked, or else `default`, lowered to what the version and the limits allow."""
    if k is None:
        return max(1, min(default, version.n_searchable, budget.limits.k))
    if k > version.n_searchable:
        raise ValidationError(
            "k_too_large",
            f"`k` is {k}, but {version.ref} has {version.n_searchable} searchable rows. Lower `k`, or leave it out.",
        )
    budget.limits.check("k", k, "neighbors for each row")
    return k


def _search_radius(
    index: Index, points: FloatArray, queries: Queries, radius: float, budget: RequestBudget
) -> Neighbors:
    """Search again with a larger k for each query that filled the last one, until none does."""
    max_k = budget.limits.k
    pending, k = np.arange(len(points)), min(_FIRST_RADIUS_K, max_k + 1)
    counts = np.zeros(len(points), np.int64)
    rounds: list[tuple[IntArray, Neighbors]] = []
    while len(pending):
        budget.reserve_cells(2 * len(pending) * k)
        exclude = None if queries.own_rows is None else queries.own_rows[pending]
        found = index.search(points[pending], k, radius=radius, exclude=exclude, deadline=budget.deadline)
        rounds.append((pending, found))
        counts[pending] = found.counts
        if counts.max() > max_k:
            raise LimitExceededError(
                "over_limit",
                f"More than {max_k:,} rows are within `radius` {radius:g}, which is the limit on neighbors for each "
                "row. Lower `radius`, send `k`, or raise SCALEKEEPER_MAX_K on the server.",
                **queries.locate(int(counts.argmax())),
            )
        budget.reserve_response_items(int(counts.sum()), "or more neighbors within `radius`")
        pending, k = pending[found.counts == k], min(k * _RADIUS_K_FACTOR, max_k + 1)
    width = int(counts.max(initial=1))
    budget.reserve_cells(2 * len(points) * width)
    rows, distances = np.full((len(points), width), -1), np.full((len(points), width), inf)
    for searched, found in rounds:
        used = slice(min(width, found.rows.shape[1]))
        rows[searched, used], distances[searched, used] = found.rows[:, used], found.distances[:, used]
    return Neighbors(rows, distances, counts)
