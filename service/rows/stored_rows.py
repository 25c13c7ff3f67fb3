"""The rows of one version, addressed by row number."""

import re
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from cachetools import LRUCache

from service.arrays import BoolArray, FloatArray, IntArray
from service.cells import from_python, to_comparison_keys
from service.dates import is_datetime
from service.errors import ValidationError
from service.messages import format_value
from service.neighbors.index import Index
from service.preprocessing.fitting import with_distributions
from service.preprocessing.preprocessor import Preprocessor
from service.resources.budget import RequestBudget
from service.resources.execution import suspend_restarts
from service.rows.conditions import parse_where
from service.rows.filters import MASK_ENTRIES_PER_CELL, SPARSE_FRACTION, RunFilter, Selection
from service.rows.ids import find_id_positions
from service.rows.indexed_run import DerivedParts, IndexedRun, PartLoader
from service.rows.keys import Keys, get_run_keys, merge_keys, to_key_array
from service.rows.stored_column import LiveRuns, StoredColumn, locate_rows, reserve_stored_cells
from service.storage.array_file import Arrays
from service.storage.columns import convert_column
from service.storage.row_set import NO_ROWS
from service.version import Version

MAX_CACHED_VIEWS = 8
# A filter with fewer selected rows and bytes of conditions is quicker to repeat than to cache.
MIN_CACHED_VIEW_SIZE = 1000
_ROW_NUMBER = re.compile("[0-9]{1,18}")


class StoredRows:
    """Row numbers are below `row_limit`, with holes after deletes. A per-row array has `row_limit` entries.

    `runs` are oldest first, and shared with other versions. A row is live in the last run that has its number.
    """

    def __init__(self, version: Version, runs: Sequence[IndexedRun], row_limit: int, load_part: PartLoader) -> None:
        self.version, self.runs, self.row_limit = version, runs, row_limit
        live_runs, indexes = [], []
        for number, run in enumerate(runs):
            later = [rows for each in runs[number + 1 :] for rows in (each.row_numbers, each.deleted_rows)]
            positions, is_found = run.find_positions(np.concatenate([NO_ROWS, *later]))
            superseded, is_live = positions[is_found], None
            if len(superseded):
                is_live = np.ones(run.row_count, bool)
                is_live[superseded] = False
            if run.row_count:
                live_runs.append((run, is_live))
                indexes.append(run.index if is_live is None else run.index.drop_rows(run.to_row_numbers(superseded)))
        self._live: LiveRuns = live_runs
        self.index = Index.combine(indexes) if len(indexes) > 1 else (indexes or [runs[0].index])[0]
        self._parts = DerivedParts(load_part)
        self._memos: dict[Hashable, Any] = {}
        self._columns: dict[str, StoredColumn] = {}
        self._views: LRUCache[Hashable, Index] = LRUCache(MAX_CACHED_VIEWS)
        self._lock = threading.Lock()

    @property
    def row_numbers(self) -> IntArray:
        """The numbers of the live rows, ascending."""
        return np.arange(self.row_limit) if self.version.n_rows == self.row_limit else np.flatnonzero(self._is_live)

    def has_rows(self, rows: IntArray) -> BoolArray:
        """Return which of these row numbers, which are below `row_limit`, are live."""
        return np.ones(len(rows), bool) if self.version.n_rows == self.row_limit else self._is_live[rows]

    def count_rows(self) -> int:
        return sum(run.row_count if mask is None else int(np.count_nonzero(mask)) for run, mask in self._live)

    def get_matrix(self, rows: IntArray) -> FloatArray:
        """Return the feature matrix (len(rows), features) in raw units: NaN where missing, and not clipped."""
        if len(self._live) == 1:
            return self._live[0][0].get_matrix(self._live[0][0].to_positions(rows))
        matrix = np.full((len(rows), len(self.version.schema.features)), np.nan)
        for run, indices, positions in locate_rows(self._live, rows):
            matrix[indices] = run.get_matrix(positions)
        return matrix

    def take(self, name: str, rows: IntArray, budget: RequestBudget, *, repeats: bool = True) -> pa.Array:
        """Return any stored column at `rows`, as it was sent. With `repeats`, reserve its size in the response."""
        schema = self.version.schema
        if self._live and name not in self._live[0][0].columns:
            return pa.array(self.get_matrix(rows)[:, schema.features.index(name)], from_pandas=True)
        if repeats:
            reserve_stored_cells([self.get_column(name)], rows, budget)
        return self.get_column(name).take(rows)

    def get_column(self, name: str) -> StoredColumn:
        """Return any stored column but a numeric feature."""
        if (column := self._columns.get(name)) is None:
            empty_type = pa.float64() if name == self.version.schema.target else pa.string()
            column = self._columns[name] = StoredColumn(name, self._live, empty_type)
        return column

    def sample_column(self, name: str, count: int) -> pa.Array | None:
        """Return up to `count` of a column's oldest filled cells, or None if it has none or is a numeric feature."""
        for cells in self._list_parts(name):
            # Among the first `null_count + count` cells, `count` are filled.
            if len(filled := cells[:count].drop_null()) or len(filled := cells[: cells.null_count + count].drop_null()):
                return filled[:count]
        return None

    def get_targets(self, rows: IntArray) -> FloatArray:
        """Return the target in the shape of `rows`, NaN where it is missing."""
        name = self.version.schema.target or ""
        if len(self._live) == 1:
            return self._live[0][0].get_floats(name)[self._live[0][0].to_positions(rows)]
        targets = np.full(rows.size, np.nan)
        for run, indices, positions in locate_rows(self._live, rows.ravel()):
            targets[indices] = run.get_floats(name)[positions]
        return targets.reshape(rows.shape)

    def get_keys(self, name: str, budget: RequestBudget) -> Keys:
        """Return a column's keys by row number. A deleted row has the code -1."""
        if len(self._live) == 1 and self._live[0][0].row_count == self.version.n_rows == self.row_limit:
            return get_run_keys(self._live[0][0], name, budget)
        if ("keys", name) not in self._memos:
            # A job process would build the keys in its own memory, for one request.
            with suspend_restarts():
                budget.reserve_cells(self.row_limit)
                parts = []
                for run, is_live in self._live:
                    positions = np.arange(run.row_count) if is_live is None else np.flatnonzero(is_live)
                    parts.append((get_run_keys(run, name, budget), positions, run.to_row_numbers(positions)))
                self._memos["keys", name] = merge_keys(parts, self.row_limit)
        return self._memos["keys", name]

    def has_value(self, name: str, budget: RequestBudget) -> BoolArray:
        """Return the mask of live rows whose label or target `name` is not missing."""
        if name != self.version.schema.target:
            return self.get_keys(name, budget).codes >= 0
        masks = (run.columns[name].is_valid().to_numpy(zero_copy_only=False) for run, _ in self._live)
        pairs = zip(masks, self._live, strict=True)
        return self._to_mask([mask if is_live is None else mask & is_live for mask, (_, is_live) in pairs])

    def to_id_keys(self, ids: Sequence[Any]) -> pa.Array:
        """Return the comparison keys of `ids`. In a column of dates, any spelling of an instant is the same id."""
        parts = self._list_parts(self.version.schema.id or "")
        if not parts or not is_datetime(parts[0].type):
            return to_key_array(ids)
        return to_comparison_keys(convert_column(from_python(ids), parts[0].type))

    def find_ids(self, keys: pa.Array) -> IntArray:
        """Return the row number of each comparison key, or -1. Without an id column, ids are row numbers."""
        if (name := self.version.schema.id) is None:
            numbers = (int(key) if _ROW_NUMBER.fullmatch(key or "") else -1 for key in keys.to_pylist())
            return np.array([number if number < self.row_limit else -1 for number in numbers], np.int64)
        rows = np.full(len(keys), -1)
        for run, is_live in self._live:
            indices, positions = find_id_positions(run.columns[name], run.entry.arrays["id_index"], keys)
            is_match = slice(None) if is_live is None else is_live[positions]
            rows[indices[is_match]] = run.to_row_numbers(positions[is_match])
        return rows

    def find_rows(self, ids: Sequence[Any], budget: RequestBudget) -> IntArray:
        """Return the row number of each id, or raise `unknown_id`."""
        budget.reserve_cells(len(ids))
        rows = self.find_ids(self.to_id_keys(ids))
        if (rows >= 0).all():
            return rows
        version, index = self.version, int(rows.argmin())
        expected = f"`ids` takes values of the column {version.schema.id!r}, as they were sent."
        if version.schema.id is None:
            expected = f"{version.ref} has no id column, so `ids` takes row numbers from 0 to {self.row_limit - 1}."
        detail = f"No stored row has the id {format_value(ids[index])}. {expected}"
        raise ValidationError("unknown_id", detail, row=index, source="ids")

    def select_rows(self, where: Mapping[str, Any], budget: RequestBudget) -> Selection:
        """Return the numbers of the live rows that pass `where`, in any order, or their mask if they are many."""
        conditions, schema = parse_where(where, self.version.schema), self.version.schema
        selections = [RunFilter(run, is_live, schema, budget).select_rows(conditions) for run, is_live in self._live]
        if len(selections) == 1 and selections[0].dtype != bool:
            return self._live[0][0].to_row_numbers(selections[0])
        count = sum(np.count_nonzero(each) if each.dtype == bool else len(each) for each in selections)
        if count > self.version.n_rows * SPARSE_FRACTION:
            return self._to_mask(selections)
        lists = [
            run.to_row_numbers(np.flatnonzero(each) if each.dtype == bool else each)
            for (run, _), each in zip(self._live, selections, strict=True)
        ]
        return np.concatenate([NO_ROWS, *lists])

    def get_index(
        self,
        budget: RequestBudget,
        *,
        where: Mapping[str, Any] | None = None,
        scale: FloatArray | None = None,
        with_outcome: bool = False,
    ) -> Index:
        """Return the index of the rows that pass `where` and, if `with_outcome`, have a label or target.

        `scale` has one entry for each point column; None is the fitted scale.
        """
        has_outcome = self._get_outcome_mask(budget) if with_outcome else None
        if not where and has_outcome is None and scale is None:
            return self.index
        key = orjson.dumps(where), None if scale is None else scale.tobytes(), has_outcome is None
        if key in self._views:
            with self._lock:
                if (index := self._views.get(key)) is not None:
                    return index
        if scale is not None:
            budget.reserve_cells(self.row_limit // MASK_ENTRIES_PER_CELL)
        index = self.index
        selection: Selection | None = self.select_rows(where, budget) if where else has_outcome
        if where and selection is not None and has_outcome is not None:
            selection = selection & has_outcome if selection.dtype == bool else selection[has_outcome[selection]]
        if selection is not None:
            index = index.restrict(selection) if selection.dtype == bool else index.restrict_to_rows(selection)
        index = index if scale is None else index.rescale(scale)
        if selection is None or len(selection) + len(key[0]) >= MIN_CACHED_VIEW_SIZE or scale is not None:
            with self._lock:
                self._views[key] = index
        return index

    def get_derived(self, part: str, build: Callable[[], Arrays], budget: RequestBudget) -> Arrays:
        """Return arrays of this version that are built on first use, and then shared through the file cache."""
        return self._parts.get(part, build, budget)

    def describe(self, budget: RequestBudget) -> Preprocessor:
        """Return the preprocessor with the distributions of the live rows, which a row change does not store."""
        if self.version.parent is None:
            return self.version.preprocessor
        if "described" not in self._memos:
            schema, rows = self.version.schema, self.row_numbers
            budget.reserve_cells(len(rows) * len(schema.features))
            self._memos["described"] = with_distributions(self.version.preprocessor, self._gather_columns(rows))
        return self._memos["described"]

    def with_preprocessor(
        self, preprocessor: Preprocessor, index: Index, prediction: Mapping[str, Any] | None = None
    ) -> StoredRows:
        """Return the same rows under another preprocessor. `index` is over `row_limit` rows, by row number."""
        rows = copy(self)
        rows.version, rows.index = replace(self.version, preprocessor=preprocessor, prediction=prediction), index
        rows._memos, rows._views = {}, LRUCache(MAX_CACHED_VIEWS)
        return rows

    def to_arrow(self, budget: RequestBudget) -> pa.Table:
        """Return the live rows in row order."""
        return pa.table(self.take_columns(self.row_numbers, budget))

    def take_columns(self, rows: IntArray, budget: RequestBudget) -> dict[str, pa.Array]:
        """Return every stored column at `rows`, in table order."""
        schema = self.version.schema
        budget.reserve_cells(len(rows) * len(schema.types))
        features = zip(schema.features, self._gather_columns(rows).T, strict=True)
        numeric = {name: cells for name, cells in features if name not in schema.feature_types}
        take = partial(self.take, rows=rows, budget=budget, repeats=False)
        return {
            name: pa.array(numeric[name], from_pandas=True) if name in numeric else take(name) for name in schema.types
        }

    @cached_property
    def _is_live(self) -> BoolArray:
        return self._to_mask([np.ones(run.row_count, bool) if mask is None else mask for run, mask in self._live])

    def _list_parts(self, name: str) -> list[pa.Array]:
        return [run.columns[name] for run in self.runs if name in run.columns]

    def _gather_columns(self, rows: IntArray) -> FloatArray:
        """Return `get_matrix(rows)` in column-major order, transposed in pieces that fit the CPU's cache."""
        matrix = np.empty((len(rows), len(self.version.schema.features)), order="F")
        step = max(1, 2**16 // matrix.shape[1])
        for start in range(0, len(rows), step):
            matrix[start : start + step] = self.get_matrix(rows[start : start + step])
        return matrix

    def _get_outcome_mask(self, budget: RequestBudget) -> BoolArray | None:
        """Return the mask of the rows that have a label or target, or None if every live row has one."""
        if "outcome" not in self._memos and (name := self.version.schema.outcome) is not None:
            mask = self.has_value(name, budget)
            self._memos["outcome"] = None if np.count_nonzero(mask) == self.version.n_rows else mask
        return self._memos.get("outcome")

    def _to_mask(self, selections: Sequence[Selection]) -> BoolArray:
        """Convert the selected positions of each run, as a list or a mask, to one mask by row number."""
        mask = np.zeros(self.row_limit, bool)
        for (run, _), selection in zip(self._live, selections, strict=True):
            if selection.dtype == bool and run.is_contiguous:
                mask[: run.row_count] |= selection
            else:
                mask[run.row_numbers[selection] if selection.dtype == bool else run.to_row_numbers(selection)] = True
        return mask
