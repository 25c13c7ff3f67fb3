"""A table whose rows are JSON arrays or objects."""

import struct
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, starmap
from operator import itemgetter
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from service.arrays import FloatArray, IntArray
from service.caches import bounded_cache
from service.cells import from_python
from service.errors import ValidationError
from service.limits import Limits
from service.tables.formats.json.document import build_table_error
from service.tables.formats.json.uniform_rows import NumberRows, ObjectRows
from service.tables.matrices import wrap_numbers
from service.tables.names import get_positional_names, validate_names
from service.tables.table import Table, check_table_size
from service.tables.upload import Format

_CHUNK_ROWS = 16_384
_OBJECTS, _ARRAYS, _NAME_TYPES = {dict}, {list}, {str, int, float}


class JsonTable(Table):
    format = Format.JSON
    envelope_key: str | None = None

    def __init__(self, content: Any, limits: Limits) -> None:
        rows, columns = content, None
        if type(content) is dict:
            self.envelope_key = key = "data" if "data" in content else "rows"
            rows, columns, self.split_index = content.get(key), content.get("columns"), content.get("index")
        self._rows: Sequence[Any] = rows
        self._matrix: FloatArray | None = None
        self._cells: dict[int, pa.ChunkedArray] = {}
        # What selects a cell from a row: a key, or else its position.
        self._keys: tuple[str, ...] | None = None
        if type(rows) is list:
            row_types = {type(rows[0])} if len(rows) == 1 else set(map(type, rows))
            if row_types == _OBJECTS:
                self._read_keys(limits)
            elif row_types <= _ARRAYS:
                self._read_columns(columns, set(map(len, rows)), limits)
            else:
                row = next(row for row, cells in enumerate(rows) if type(cells) not in {type(rows[0])} & {list, dict})
                raise build_table_error("The rows must be all arrays or all objects.", row)
        elif type(rows) is NumberRows:
            self._matrix = rows.matrix
            self._read_columns(columns, {rows.matrix.shape[1]}, limits)
        elif type(rows) is ObjectRows:
            self._read_columns(list(rows.keys), set(), limits)
            self.has_object_rows = True
        else:
            raise build_table_error("The rows must be a list.")
        self.row_count = len(rows)
        if self.split_index is not None and (type(self.split_index) is not list or len(self.split_index) != len(rows)):
            raise build_table_error(f"`index` must be a list with one entry for each of the {len(rows):,} rows.")

    def _read_keys(self, limits: Limits) -> None:
        rows, keys = self._rows, tuple(self._rows[0])
        if len(rows) > 1:
            if len(set().union(*rows)) > len(keys):
                keys = tuple(dict.fromkeys(chain.from_iterable(rows)))
            self.has_uniform_keys = min(map(len, rows)) == len(keys)
        check_table_size(len(rows), len(keys), limits)
        self.has_object_rows, self.names = True, validate_names(keys)
        self.sent_names = self._keys = keys

    def _read_columns(self, columns: Any, widths: set[int], limits: Limits) -> None:
        self.has_names = columns is not None and columns != []
        if not self.has_names:
            width = len(self._rows[0]) if len(widths) > 1 else max(widths or (0,))
        elif type(columns) is list and (name_types := set(map(type, columns))) <= _NAME_TYPES:
            width = len(columns)
        else:
            raise build_table_error("`columns` must be a list of names.")
        check_table_size(len(self._rows), width, limits)
        if self.has_names:
            self.sent_names = names = tuple(columns)
            self.names = validate_names(names if len(name_types) == 1 and str in name_types else tuple(map(str, names)))
        else:
            self.sent_names = self.names = get_positional_names(width)
        if widths - {width}:
            row = next(row for row, cells in enumerate(self._rows) if len(cells) != width)
            raise ValidationError(
                "ragged_row",
                f"Expected {width:,} cells, as in {'`columns`' if self.has_names else 'the first row'}; got "
                f"{len(self._rows[row]):,}. Send null for a missing cell.",
                row=row,
            )

    def select_rows(self, rows: IntArray) -> None:
        self._rows, self._matrix, self._cells = [self._rows[row] for row in rows], None, {}

    def get_values(self, position: int) -> list[Any]:
        if self._keys is None:
            return [row[position] for row in self._rows]
        key = self._keys[position]
        return [row.get(key) for row in self._rows]

    def get_categories(self, positions: Iterable[int]) -> Iterable[Sequence[Any]]:
        if self.row_count != 1:
            return map(self.get_values, positions)
        cells = self._rows[0] if self._keys is None else list(self._rows[0].values())
        return zip(map(cells.__getitem__, positions), strict=True)

    def set_default_names(self, names: tuple[str, ...]) -> None:
        if not self.has_names and len(self.names) == len(names):
            self.names = self.sent_names = names

    def get_column(self, position: int) -> pa.Array:
        return from_python(self.get_values(position))

    def get_cells(self, position: int) -> pa.ChunkedArray:
        # A fit reads each column twice: to classify it, and to convert it.
        if position not in self._cells:
            self._cells[position] = self._build_cells(position)
        return self._cells[position]

    def _build_cells(self, position: int) -> pa.ChunkedArray:
        if self._matrix is not None:
            return pa.chunked_array([self._matrix[:, position]])
        values = self.get_values(position)
        value_types = set(map(type, values)) - {type(None)}
        if value_types == {bool}:
            return pa.chunked_array([pa.array(values, pa.bool_())])
        if value_types <= {int, float}:
            return pa.chunked_array([np.array(values, np.float64)])
        if value_types != {str}:
            values = [cell if cell is None or type(cell) is str else orjson.dumps(cell) for cell in values]
        return pc.utf8_trim_whitespace(pa.chunked_array([pa.array(values, pa.string())]))

    def read_block(self, positions: tuple[int, ...], boolean_positions: frozenset[int]) -> FloatArray | None:
        pack, select = _get_packer(self._keys or len(self.names), positions)
        if self._matrix is not None:
            return self._matrix if select is None else self._matrix.take(positions, axis=1)
        if self.row_count <= _CHUNK_ROWS:
            return _pack_block(self._rows, pack, select, positions, boolean_positions)
        matrix = np.empty((self.row_count, len(positions)))
        for start in range(0, self.row_count, _CHUNK_ROWS):
            block = _pack_block(self._rows[start : start + _CHUNK_ROWS], pack, select, positions, boolean_positions)
            if block is None:
                return None
            matrix[start : start + _CHUNK_ROWS] = block
        return matrix

    def get_implied_index(self) -> tuple[None, pa.Array] | None:
        return None if self.split_index is None else (None, from_python(self.split_index))

    def release(self) -> None:
        del self._rows, self._matrix, self._cells

    def find_rows_without(self, position: int) -> list[int]:
        key = self.sent_names[position]
        return [row for row, cells in enumerate(self._rows) if key not in cells]


def _pack_block(
    rows: Sequence[Any],
    pack: Callable[..., bytes],
    select: Callable[[Any], Iterable[Any]] | None,
    positions: tuple[int, ...],
    boolean_positions: frozenset[int],
) -> FloatArray | None:
    try:
        rows = rows if select is None else list(map(select, rows))
        matrix = wrap_numbers(_pack_rows(pack, rows), len(rows), len(positions))
    except struct.error, KeyError:
        return None
    # Packing reads `true` and `false` as 1 and 0.
    if len(rows) > 1 or (rows and bool in map(type, rows[0])):
        for index in np.flatnonzero(((matrix == 0) | (matrix == 1)).any(axis=0)).tolist():
            if positions[index] not in boolean_positions and bool in map(type, map(itemgetter(index), rows)):
                return None
    return matrix


def _pack_rows(pack: Callable[..., bytes], rows: Sequence[Any]) -> bytearray:
    try:
        return bytearray().join(starmap(pack, rows))
    except struct.error:
        filled = (row if None not in row else [np.nan if cell is None else cell for cell in row] for row in rows)
        return bytearray().join(starmap(pack, filled))


@bounded_cache
def _get_packer(
    keys_or_width: Sequence[str] | int, positions: tuple[int, ...]
) -> tuple[Callable[..., bytes], Callable[[Any], Iterable[Any]] | None]:
    """Return functions that pack a row's numbers and select them from it (None if they are the whole row).

    `struct` is faster here than numpy or pyarrow, and does not convert text.
    """
    pack = struct.Struct(f"{len(positions)}d").pack
    if isinstance(keys_or_width, int) and positions == tuple(range(keys_or_width)):
        return pack, None
    keys = positions if isinstance(keys_or_width, int) else [keys_or_width[position] for position in positions]
    return pack, itemgetter(*keys) if len(keys) > 1 else lambda row: [row[key] for key in keys]
