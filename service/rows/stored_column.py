"""Read one column of a version by row number, across the version's runs."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import orjson
import pyarrow as pa
from msgspec import Struct

from service.arrays import BoolArray, IntArray
from service.cells import may_hold_long_integer, to_python
from service.json_arrays import JsonText, merge_arrays
from service.resources.budget import COPIES_OF_RESPONSE_BYTES, UNRESERVED_BYTES, RequestBudget
from service.rows.indexed_run import IndexedRun
from service.rows.json_cells import CellWriter, make_cell_writer
from service.storage.columns import concatenate_columns, decode_dictionary
from service.storage.row_set import NO_ROWS

# Each run that has rows, oldest first, and the mask of its live positions, or None if all are.
type LiveRuns = Sequence[tuple[IndexedRun, BoolArray | None]]

# The reservation of a response item covers a cell of this size.
_MAX_SHORT_CELL_BYTES = 32
_CHUNK_BYTES, _MIN_CHUNK_ROWS = 1 << 22, 16


class StoredColumn:
    """Any column but a numeric feature, as it was sent. Without a run, its type is `empty_type`."""

    def __init__(self, name: str, live_runs: LiveRuns, empty_type: pa.DataType) -> None:
        self._name, self._live, self._empty_type = name, live_runs, empty_type

    def take(self, rows: IntArray) -> pa.Array:
        if not self._live:
            return pa.nulls(len(rows), self._empty_type)
        name, first_run = self._name, self._live[0][0]
        if len(self._live) == 1:
            return decode_dictionary(first_run.columns[name].take(first_run.to_positions(rows)))
        # A row that no run holds gives null.
        parts, order, count = [], np.full(len(rows), -1), 0
        for run, indices, positions in locate_rows(self._live, rows):
            if len(indices) or run is first_run or run.columns[name].type != first_run.columns[name].type:
                parts.append(decode_dictionary(run.columns[name].take(positions)))
                order[indices] = np.arange(count, count := count + len(indices))
        return concatenate_columns(parts).take(pa.array(order, mask=order < 0))

    def write_json(self, rows: IntArray) -> JsonText:
        """Return the cells of live `rows` as a JSON array."""
        if len(self._live) == 1:
            return self._writers[0](self._live[0][0].to_positions(rows))
        # By run, the newest first.
        writers, arrays, sources = self._writers[::-1], [], np.empty(len(rows), np.int64)
        for source, (_, indices, positions) in enumerate(locate_rows(self._live, rows)):
            sources[indices] = source
            arrays.append(writers[source](positions) if len(indices) else b"[]")
        return merge_arrays(arrays, sources) if arrays else b"[]"

    @cached_property
    def max_cell_bytes(self) -> int:
        """An upper bound."""
        return max((run.get_max_cell_bytes(self._name) for run, _ in self._live), default=0)

    @cached_property
    def _writers(self) -> list[CellWriter]:
        return [make_cell_writer(run.columns[self._name]) for run, _ in self._live]


class Cells(Struct, frozen=True):
    """The cells of `column` at `rows`. They are read only once the response's format is known."""

    column: StoredColumn
    rows: IntArray

    def __getitem__(self, part: slice) -> Self:
        return type(self)(self.column, self.rows[part])

    def to_arrow(self) -> pa.Array:
        return self.column.take(self.rows)

    def to_json(self) -> JsonText:
        return self.column.write_json(self.rows)

    def tolist(self) -> list[Any]:
        text = self.to_json()
        # orjson would read an integer past 64 bits as a float.
        return to_python(self.to_arrow()) if may_hold_long_integer(text) else orjson.loads(text)


def reserve_stored_cells(columns: Sequence[StoredColumn], rows: IntArray, budget: RequestBudget) -> None:
    """Reserve the size of the cells at `rows`, which may repeat a long cell many times, without holding them all."""
    if not (columns := [column for column in columns if column.max_cell_bytes > _MAX_SHORT_CELL_BYTES]):
        return
    max_row_bytes = sum(column.max_cell_bytes for column in columns)
    if len(rows) * max_row_bytes * COPIES_OF_RESPONSE_BYTES <= UNRESERVED_BYTES:
        return
    distinct, counts = np.unique(rows.astype(np.int32), return_counts=True)
    step, byte_count = max(_CHUNK_BYTES // max_row_bytes, _MIN_CHUNK_ROWS), 0.0
    # Rows that repeat about equally often are measured together.
    levels = np.frexp(counts)[1]
    for group in (np.flatnonzero(levels == level) for level in np.unique(levels)):
        for chunk in (group[start : start + step] for start in range(0, len(group), step)):
            budget.deadline.check()
            byte_count += sum(column.take(distinct[chunk]).nbytes for column in columns) * counts[chunk].mean()
    budget.reserve_response_bytes(int(byte_count))


def locate_rows(live_runs: LiveRuns, rows: IntArray) -> Iterator[tuple[IndexedRun, IntArray, IntArray]]:
    """Yield each run, the indices of the `rows` that it is the last to hold, and their positions in it."""
    pending = np.arange(len(rows))
    for run, _ in reversed(live_runs):
        positions, is_found = run.find_positions(rows)
        if 1 in is_found.tobytes():
            yield run, pending[is_found], positions[is_found]
            pending, rows = pending[~is_found], rows[~is_found]
        else:
            yield run, NO_ROWS, NO_ROWS
