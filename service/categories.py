"""The categories of a categorical feature, and their integer codes."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter, getitem
from typing import Any

import numpy as np
import pyarrow as pa

from service.arrays import FloatArray, IntArray
from service.cells import from_python, to_comparison_key, to_python

type Category = str | int | float | bool
type CategoryCells = Sequence[Any] | pa.Array

UNKNOWN_CODE = -1.0
# Below this many rows, a lookup for each cell is faster than finding the distinct cells first.
_MIN_ROWS_TO_DEDUPLICATE = 64
_get_code_table = attrgetter("_codes")


class _CodeTable(dict[Any, float]):
    """Codes by comparison key. Most cells are their own keys, and need no Python call."""

    def __missing__(self, cell: Any) -> float:
        key = to_comparison_key(cell)
        return math.nan if key is None else self.get(key, UNKNOWN_CODE)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Distinct categories, spelled as they were first sent. A category's code is its index in `values`.

    Cells compare by `to_comparison_key`, so 7, 7.0 and "7" are one category and "007" is another.
    """

    values: tuple[Category, ...]

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Each category as the text that names its output."""
        return tuple(map(format_category, self.values))

    @cached_property
    def keys(self) -> tuple[str | None, ...]:
        return tuple(map(to_comparison_key, self.values))

    def encode(self, cells: CategoryCells) -> FloatArray:
        """Return each cell's code: `UNKNOWN_CODE` for another category, and NaN for a missing cell."""
        if not isinstance(cells, pa.Array):
            return np.array(get_codes([self] * len(cells), cells), np.float64)
        if len(cells) < _MIN_ROWS_TO_DEDUPLICATE and not pa.types.is_dictionary(cells.type):
            return self.encode(to_python(cells))
        distinct, indices = _split_distinct(cells)
        return self.encode([*distinct, None])[indices]

    def get_code(self, cell: Any) -> float:
        return self._codes[cell] if type(cell) is str else self._codes.__missing__(cell)

    def recode(self, codes: FloatArray, source: Vocabulary) -> FloatArray:
        """Translate `codes` from the vocabulary `source` to this one."""
        if source is self:
            return codes
        translation = np.append(self.encode(source.values), [math.nan, UNKNOWN_CODE])
        return translation[np.nan_to_num(codes, nan=len(source)).astype(np.intp)]

    def decode(self, codes: FloatArray) -> pa.Array:
        """Return the category of each code, or null for NaN and for a number that is no code."""
        is_code = (codes >= 0) & (codes < len(self))
        return self._array.take(pa.array(np.where(is_code, codes, 0).astype(np.int64), mask=~is_code))

    @cached_property
    def _codes(self) -> _CodeTable:
        return _CodeTable((key, float(code)) for code, key in enumerate(self.keys) if key is not None)

    @cached_property
    def _array(self) -> pa.Array:
        return from_python(self.values)


def get_codes(vocabularies: Sequence[Vocabulary], cells: Sequence[Any]) -> list[float]:
    """Return the `get_code` of each cell in its own vocabulary."""
    try:
        return list(map(getitem, map(_get_code_table, vocabularies), cells, strict=True))
    except TypeError:  # A list or an object has no hash.
        return list(map(Vocabulary.get_code, vocabularies, cells, strict=True))


def format_category(value: Category) -> str:
    return unicodedata.normalize("NFC", value.strip()) if isinstance(value, str) else to_comparison_key(value) or ""


def find_categories(cells: pa.Array) -> tuple[Vocabulary, FloatArray]:
    """Return the categories that occur in `cells`, in no particular order, and each cell's code."""
    distinct, indices = _split_distinct(cells)
    occurs = np.bincount(indices + 1, minlength=len(distinct) + 1)[1:] > 0
    values: list[Category] = []
    codes_by_key: dict[str, int] = {}
    translation = np.full(len(distinct) + 1, math.nan)
    for index in np.flatnonzero(occurs).tolist():
        value = distinct[index]
        if (key := to_comparison_key(value)) is not None:
            translation[index] = code = codes_by_key.setdefault(key, len(values))
            if code == len(values):
                values.append(value if isinstance(value, str | int | float) else key)
    return Vocabulary(tuple(values)), translation[indices]


def _split_distinct(cells: pa.Array) -> tuple[list[Any], IntArray]:
    """Return the distinct cells, and each cell's index among them, or -1 for null."""
    if pa.types.is_dictionary(cells.type):
        distinct, indices = cells.dictionary, cells.indices
    elif isinstance(cells.type, pa.BaseExtensionType):
        encoded = cells.storage.dictionary_encode()
        distinct, indices = pa.ExtensionArray.from_storage(cells.type, encoded.dictionary), encoded.indices
    elif pa.types.is_nested(cells.type) or pa.types.is_null(cells.type):
        return to_python(cells), np.arange(len(cells))
    else:
        return _split_distinct(cells.dictionary_encode())
    return to_python(distinct), indices.cast(pa.int64()).fill_null(-1).to_numpy()
