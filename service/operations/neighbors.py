"""Describe the neighbors that a search found, as columns with one entry for each neighbor."""

import numpy as np
from msgspec import Struct

from service.arrays import FloatArray, IntArray
from service.input_schema import InputSchema
from service.neighbors.metrics import compute_shares
from service.operations.queries import Queries
from service.operations.search import SearchOptions, SearchResult, choose_k, search
from service.resources.budget import COPIES_OF_RESPONSE_BYTES, RequestBudget
from service.rows.stored_column import Cells, reserve_stored_cells
from service.rows.stored_rows import StoredRows

_DETAILS = "shares and values in the response"


class NeighborList(Struct, frozen=True):
    """The neighbors of all queries, one query after another; `counts` says how many each has.

    `roles` has `id`, and `label` or `target`, where the version does. `values` has the stored columns in table order.
    `shares` is (neighbors, features), and NaN at distance 0.
    """

    counts: IntArray
    rows: IntArray
    distances: FloatArray
    roles: dict[str, Cells]
    shares: FloatArray | None
    values: dict[str, Cells | FloatArray] | None


def find_neighbors(
    stored: StoredRows,
    queries: Queries,
    options: SearchOptions,
    budget: RequestBudget,
    *,
    explain: bool = False,
    include_values: bool = False,
) -> NeighborList:
    if explain or include_values:
        reserve_details(stored, queries, options, budget, explain=explain, include_values=include_values)
    result = search(stored, queries, options, budget)
    return describe_neighbors(stored, result, budget, explain=explain, include_values=include_values)


def reserve_details(
    stored: StoredRows,
    queries: Queries,
    options: SearchOptions,
    budget: RequestBudget,
    *,
    explain: bool,
    include_values: bool,
) -> None:
    """Reserve shares and values before the search if their count is known: a later `Restart` would repeat it."""
    if options.where or options.radius < np.inf:
        return
    keys = _list_detail_keys(stored.version.schema, explain=explain, include_values=include_values)
    item_count = len(queries.matrix) * choose_k(stored.version, options.k, budget) * len(keys)
    # The limit applies to the neighbors that the search finds.
    if item_count <= budget.limits.response_items:
        budget.reserve_response_items(item_count, _DETAILS)


def describe_neighbors(
    stored: StoredRows, result: SearchResult, budget: RequestBudget, *, explain: bool, include_values: bool
) -> NeighborList:
    schema, (rows, distances, counts) = stored.version.schema, result.neighbors
    query_count, k = rows.shape
    if sum(counts.tolist()) == query_count * k:
        rows, distances = rows.ravel(), distances.ravel()
    else:
        is_used = rows >= 0
        rows, distances = rows[is_used], distances[is_used]
    if explain or include_values:
        keys = _list_detail_keys(schema, explain=explain, include_values=include_values)
        budget.reserve_response_items(len(rows) * len(keys), _DETAILS)
        # Each neighbor repeats the names, which may be longer than an item's allowance.
        budget.reserve_memory(len(rows) * len("".join(keys).encode()) * COPIES_OF_RESPONSE_BYTES)
    role_names = ("id", schema.id), ("label", schema.label), ("target", schema.target)
    roles = {role: Cells(stored.get_column(name), rows) for role, name in role_names if name is not None}
    shares = values = None
    if explain:
        points = np.repeat(result.points, counts, axis=0)
        shares = compute_shares(points, stored.index.get_points(rows), result.metric)
        shares = stored.version.preprocessor.sum_by_feature(shares)
    if include_values:
        columns = zip(schema.features, np.ascontiguousarray(stored.get_matrix(rows).T), strict=True)
        numbers = {name: cells for name, cells in columns if name not in schema.feature_types}
        values = {
            name: numbers[name] if name in numbers else Cells(stored.get_column(name), rows) for name in schema.types
        }
    if selected := (*roles.values(), *(values or {}).values()):
        reserve_stored_cells([each.column for each in selected if isinstance(each, Cells)], rows, budget)
    return NeighborList(counts, rows, distances, roles, shares, values)


def _list_detail_keys(schema: InputSchema, *, explain: bool, include_values: bool) -> list[str]:
    return [*(schema.features if explain else ()), *(schema.types if include_values else ())]
