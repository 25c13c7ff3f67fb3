"""Search for stored rows, each without the rows that are identical to it."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from service.arrays import IntArray
from service.neighbors.index import Neighbors
from service.operations.predict_weights import split_queries
from service.operations.queries import Queries
from service.operations.search import SearchOptions, SearchResult, search
from service.operations.training_rows import find_groups
from service.resources.budget import RequestBudget
from service.rows.stored_rows import StoredRows


class GroupSearch:
    """`groups` gives each row number its group of identical rows. One search serves all queries of a group."""

    def __init__(self, stored: StoredRows, budget: RequestBudget) -> None:
        self._stored, self._budget = stored, budget
        budget.reserve_cells(2 * stored.row_limit)
        # The last entry is for the row -1, which pads neighbors.
        self.groups = np.full(stored.row_limit + 1, -1)
        self.groups[stored.row_numbers] = live_groups = find_groups(stored, budget)
        self._sizes = np.bincount(live_groups)

    def search(self, queries: Queries, options: SearchOptions) -> SearchResult:
        """Search the rows that have an outcome. `queries` are stored rows, and there is at least one."""
        assert queries.own_rows is not None
        groups, firsts, indices = np.unique(self.groups[queries.own_rows], return_index=True, return_inverse=True)
        parts = list(self._search_groups(queries.select(firsts), groups, options))
        width = options.k or max(result.neighbors.rows.shape[1] for _, result in parts)
        self._budget.reserve_cells(2 * len(indices) * width)
        rows, distances = np.full((len(groups), width), -1), np.full((len(groups), width), np.inf)
        points = np.empty((len(groups), parts[0][1].points.shape[1]))
        for part, result in parts:
            found, points[part] = result.neighbors, result.points
            is_kept = (found.rows >= 0) & (self.groups[found.rows] != groups[part, None])
            ranks = is_kept.cumsum(axis=1) - 1
            is_kept &= ranks < width
            destination = part[np.nonzero(is_kept)[0]], ranks[is_kept]
            rows[destination], distances[destination] = found.rows[is_kept], found.distances[is_kept]
        neighbors = Neighbors(rows[indices], distances[indices], np.count_nonzero(rows >= 0, axis=1)[indices])
        return SearchResult(neighbors, points[indices], parts[0][1].metric)

    def _search_groups(
        self, queries: Queries, groups: IntArray, options: SearchOptions
    ) -> Iterator[tuple[IntArray, SearchResult]]:
        """Yield indices of `groups` and their neighbors, which hold k others besides any rows of the group."""
        stored, budget, version = self._stored, self._budget, self._stored.version
        copy_counts = self._sizes[groups] - 1
        is_small = copy_counts <= budget.limits.k - (options.k or budget.limits.k // 2)
        # Groups of similar size share a search with a larger k.
        levels = np.frexp(copy_counts)[1]
        for level in np.unique(levels[is_small]):
            part = np.flatnonzero(is_small & (levels == level))
            k = options.k and min(options.k + int(copy_counts[part].max()), version.n_searchable)
            for piece in split_queries(stored, len(part), k or 1, budget.limits.response_items, adjust=False):
                selected = queries.select(part[piece])
                yield part[piece], search(stored, selected, replace(options, k=k), budget, with_outcome=True)
        for part in np.flatnonzero(~is_small)[:, None]:
            index = stored.index.drop_rows(np.flatnonzero(self.groups == groups[part]))
            others = stored.with_preprocessor(version.preprocessor, index)
            yield part, search(others, queries.select(part), options, budget, with_outcome=True)
