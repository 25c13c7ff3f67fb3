"""A few rows of plain cells. They are sent as JSON, since building an Arrow column costs as much as 64 JSON cells."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

MAX_SHORT_ROWS = 64
_MAX_TEXT_LENGTH = 4096
_MAX_FLOAT16_INTEGER = 2048
_PLAIN_TYPES = {float, np.float64, int, bool, str, type(None)}


@dataclass(slots=True)
class ShortTable:
    names: Sequence[str]
    rows: list[list[Any]]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> ShortTable:
        return ShortTable(self.names, self.rows[rows])

    def to_matrix(self) -> np.ndarray:
        return np.array(self.rows, np.float64)

    def has_inexact_categories(self, names: Collection[str]) -> bool:
        """Detect a category that may have been a float32, whose spelling changed when it became a Python float."""
        cells = (row[index] for index, name in enumerate(self.names) if name in names for row in self.rows)
        return any(type(cell) is float and (cell % 1 > 0 or abs(cell) > _MAX_FLOAT16_INTEGER) for cell in cells)

    def to_json(self) -> bytes:
        """NaN becomes null. The hook receives numpy scalars."""
        return msgspec.json.encode({"columns": self.names, "rows": self.rows}, enc_hook=np.generic.item)


type Table = pa.Table | ShortTable


def build_short_table(names: Sequence[str], rows: list[list[Any]]) -> ShortTable | None:
    """Return None unless the service reads the same cells from JSON as from Arrow, which has one type for a column."""
    cells = list(chain.from_iterable(rows))
    cell_types = set(map(type, cells))
    if not cells or not cell_types <= _PLAIN_TYPES or math.inf in cells or -math.inf in cells:
        return None
    if (int in cell_types or str in cell_types) and any(map(_is_too_long, cells)):
        return None
    if len(rows) > 1 and len(cell_types) > 1 and any(map(_has_mixed_types, zip(*rows, strict=True))):
        return None
    return ShortTable(names, rows)


def _is_too_long(cell: Any) -> bool:
    """Detect an integer that is not an int64, and text that could exceed the service's lower limit for JSON."""
    return len(cell) > _MAX_TEXT_LENGTH if type(cell) is str else type(cell) is int and not -(2**63) <= cell < 2**63


def _has_mixed_types(cells: Sequence[Any]) -> bool:
    return len({type(cell) for cell in cells if cell is not None and cell == cell}) > 1
