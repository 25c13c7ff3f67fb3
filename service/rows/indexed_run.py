"""One run of segments in memory: its rows by position, and their search index."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from service.arrays import BoolArray, FloatArray, IntArray
from service.input_schema import TrainingTable
from service.neighbors.index import Index, build_index
from service.neighbors.metrics import Metric
from service.resources.budget import RequestBudget
from service.rows.ids import build_id_index
from service.storage.array_file import Arrays
from service.storage.columns import compute_max_cell_bytes
from service.storage.file_cache import CacheEntry


class PartLoader(Protocol):
    def __call__(self, part: str, build: Callable[[], Arrays], budget: RequestBudget) -> CacheEntry: ...


class DerivedParts:
    """Arrays that few requests need, by name. They are built on first use."""

    def __init__(self, load: PartLoader) -> None:
        self._load = load
        self._entries: dict[str, CacheEntry] = {}

    def get(self, part: str, build: Callable[[], Arrays], budget: RequestBudget) -> Arrays:
        entry = self._entries.get(part)
        if entry is None or not entry.is_valid():
            entry = self._entries[part] = self._load(part, build, budget)
        return entry.arrays


def build_run_arrays(
    table: TrainingTable, points: FloatArray, metric: Metric, row_numbers: IntArray, deleted_rows: IntArray
) -> Arrays:
    """Return what `IndexedRun` reads. The feature matrix is left out if the index holds an exact copy of it."""
    is_contiguous = not len(row_numbers) or row_numbers[-1] == len(row_numbers) - 1
    index = build_index(points, metric, None if is_contiguous else row_numbers)
    arrays: dict[str, Any] = {f"index/{name}": array for name, array in index.items()}
    arrays |= {"row_count": np.array([len(row_numbers)]), "deleted_rows": deleted_rows}
    if table.schema.id is not None and len(row_numbers):
        arrays["id_index"] = build_id_index(table.others[table.schema.id])
    if not is_contiguous:
        arrays["row_numbers"] = row_numbers
    if len(index["rows"]) < len(points) or not (points is table.matrix or np.array_equal(points, table.matrix)):
        arrays["matrix"] = table.matrix.T
    return arrays | {f"column/{name}": column for name, column in table.others.items()}


class IndexedRun:
    """A position counts the run's rows from 0, in the order of their row numbers. `columns` is empty if it has none."""

    def __init__(self, cache_key: str, entry: CacheEntry, load_part: PartLoader) -> None:
        self.cache_key, self.entry, self.parts = cache_key, entry, DerivedParts(load_part)
        self.index = Index(_select_prefix("index/", entry.arrays))
        self.columns: dict[str, pa.Array] = _select_prefix("column/", entry.arrays)
        self.row_count = int(entry.arrays["row_count"][0])
        self.deleted_rows: IntArray = entry.arrays["deleted_rows"]
        self._row_numbers: IntArray | None = entry.arrays.get("row_numbers")
        self._floats: dict[str, FloatArray] = {}
        self._max_cell_bytes: dict[str, int] = {}

    @property
    def is_contiguous(self) -> bool:
        """Whether each row's number is its position."""
        return self._row_numbers is None

    @property
    def row_numbers(self) -> IntArray:
        return np.arange(self.row_count) if self._row_numbers is None else self._row_numbers

    def to_row_numbers(self, positions: IntArray) -> IntArray:
        return positions if self._row_numbers is None else self._row_numbers[positions]

    def to_positions(self, rows: IntArray) -> IntArray:
        """Return the positions of row numbers that the run has."""
        return rows if self._row_numbers is None else self.find_positions(rows)[0]

    def find_positions(self, rows: IntArray) -> tuple[IntArray, BoolArray]:
        """Return the position of each row number, and whether the run has it."""
        if self._row_numbers is None:
            return rows, rows < self.row_count
        positions = self._row_numbers[:-1].searchsorted(rows)
        return positions, self._row_numbers[positions] == rows

    def get_matrix(self, positions: IntArray) -> FloatArray:
        matrix = self.entry.arrays.get("matrix")
        return self.index.get_points(self.to_row_numbers(positions)) if matrix is None else matrix.T[positions]

    def get_floats(self, name: str) -> FloatArray:
        """Return a float64 column of `columns`, with NaN for null."""
        if name not in self._floats:
            self._floats[name] = self.columns[name].to_numpy(zero_copy_only=False)
        return self._floats[name]

    def get_max_cell_bytes(self, name: str) -> int:
        if name not in self._max_cell_bytes:
            self._max_cell_bytes[name] = compute_max_cell_bytes(self.columns[name])
        return self._max_cell_bytes[name]

    def get_feature(self, feature: int, positions: IntArray) -> FloatArray:
        """Return one column of `get_matrix`, without holding all the others."""
        if (matrix := self.entry.arrays.get("matrix")) is not None:
            return matrix[feature][positions]
        batches = np.array_split(positions, 1 + len(positions) // 4096)
        return np.concatenate([self.get_matrix(batch)[:, feature].copy() for batch in batches])


def _select_prefix(prefix: str, arrays: Arrays) -> dict[str, Any]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
