"""A stored column as integer codes, by which its values are looked up and compared."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from service.arrays import IntArray
from service.cells import to_comparison_key, to_comparison_keys
from service.resources.budget import RequestBudget
from service.rows.indexed_run import IndexedRun
from service.storage.array_file import Arrays


class Keys(Struct, frozen=True):
    """`distinct` has the column's comparison keys, sorted. `codes` gives each row's index in it, or -1 if it has none.

    `first_rows` gives the first row that has each key.
    """

    distinct: pa.Array
    codes: IntArray
    first_rows: IntArray

    def find_codes(self, keys: pa.Array) -> IntArray:
        """Return -1 for a key that no row has."""
        if not len(self.distinct):
            return np.full(len(keys), -1)
        keys = keys.fill_null("")
        codes = np.minimum(pc.search_sorted(self.distinct, keys).to_numpy().astype(np.int64), len(self.distinct) - 1)
        return np.where(pc.equal(self.distinct.take(codes), keys).to_numpy(zero_copy_only=False), codes, -1)


def to_key_array(values: Sequence[Any]) -> pa.Array:
    return pa.array([to_comparison_key(value) for value in values], pa.large_string())


def get_run_keys(run: IndexedRun, name: str, budget: RequestBudget) -> Keys:
    """Return the keys of a run's column, by position."""

    def build() -> Arrays:
        budget.reserve_cells(run.row_count)
        distinct, codes = _encode_sorted(to_comparison_keys(run.columns[name]))
        return {"distinct": distinct, "codes": codes, "first_rows": _find_first_rows(codes, len(distinct))}

    return Keys(**run.parts.get(f"keys-{list(run.columns).index(name)}", build, budget))


def merge_keys(parts: Sequence[tuple[Keys, IntArray, IntArray]], row_limit: int) -> Keys:
    """Combine (keys of a run, positions, their row numbers) into keys by row number, without the unused ones."""
    if not parts:
        return Keys(to_key_array([]), np.full(row_limit, -1, np.int32), np.empty(0, np.int64))
    distinct, merged_codes = _encode_sorted(pa.concat_arrays([keys.distinct for keys, _, _ in parts]))
    codes, offset = np.full(row_limit, -1, np.int32), 0
    for keys, positions, rows in parts:
        codes[rows] = np.append(merged_codes[offset : offset + len(keys.distinct)], -1)[keys.codes[positions]]
        offset += len(keys.distinct)
    first_rows = _find_first_rows(codes, len(distinct))
    if (is_used := first_rows < row_limit).all():
        return Keys(distinct, codes, first_rows)
    return Keys(distinct.filter(is_used), np.append(is_used.cumsum() - 1, -1)[codes], first_rows[is_used])


def _encode_sorted(keys: pa.Array) -> tuple[pa.Array, IntArray]:
    encoded = keys.dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    ranks = np.full(len(order) + 1, -1, np.int32)
    ranks[order] = np.arange(len(order))
    return encoded.dictionary.take(order), ranks[encoded.indices.fill_null(-1).to_numpy()]


def _find_first_rows(codes: IntArray, key_count: int) -> IntArray:
    """Return `len(codes)` for a key that no row has."""
    first_rows = np.full(key_count + 1, len(codes))
    np.minimum.at(first_rows, codes, np.arange(len(codes)))
    return first_rows[:-1]
