"""A table of Arrow columns, and the validation that Arrow IPC and Parquet share."""

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from service.arrays import FloatArray, IntArray
from service.caches import bounded_cache
from service.cells import is_text
from service.errors import ParseError, ValidationError
from service.limits import Limits
from service.messages import format_value
from service.tables.formats.arrow.types import estimate_plain_size, get_depth, get_plain_type, is_supported, to_plain
from service.tables.names import make_unique_name, validate_names
from service.tables.table import Table, check_decoded_size, check_table_size, release_arrow_memory
from service.tables.upload import Format

_FLOAT64 = pa.float64()
_NUMBER_TYPE_IDS = frozenset(each.id for each in (pa.float64(), pa.float32(), pa.int64(), pa.int32()))
DECODING_ERRORS = (pa.ArrowException, OSError, ValueError, TypeError, LookupError, AttributeError, OverflowError)


class ArrowTable(Table):
    def __init__(self, data: pa.Table, format: Format, sent_names: Sequence[str] | None = None) -> None:
        self.data, self.format, self.row_count = data, format, data.num_rows
        self.schema = data.schema
        self._field_names = tuple(self.schema.names)
        self.sent_names = self._field_names if sent_names is None else tuple(sent_names)
        self.names = validate_names(self.sent_names)

    def get_column(self, position: int) -> pa.Array:
        column = to_plain(self.data.column(position))
        if not len(column):
            return pa.nulls(0, column.type)
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()

    def get_cells(self, position: int) -> pa.ChunkedArray:
        column = to_plain(self.data.column(position))
        if isinstance(column.type, pa.JsonType | pa.Bool8Type):
            column = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
        if not is_text(column.type):
            return column
        # Arrow compiles a pattern again for each chunk.
        return pc.utf8_trim_whitespace(pa.table([column], [""]).combine_chunks().column(0))

    def select_rows(self, rows: IntArray) -> None:
        self.data = pa.table([to_plain(column).take(rows) for column in self.data.columns], self.schema.names)

    def is_dictionary(self, position: int) -> bool:
        return pa.types.is_dictionary(self.schema.field(position).type)

    def estimate_text_size(self, position: int) -> int:
        return sum(map(estimate_plain_size, self.data.column(position).chunks))

    def get_arrow_column(self, position: int, format: Format) -> pa.Array | pa.ChunkedArray:
        # Parquet cannot hold run-end encoding, or polars' categories, which are dictionaries of views.
        column = self.data.column(position)
        is_portable = pa.types.is_dictionary(column.type) and get_plain_type(column.type) == column.type.value_type
        return column if format is self.format or is_portable else self.get_column(position)

    def read_block(self, positions: tuple[int, ...], boolean_positions: frozenset[int]) -> FloatArray | None:
        if not (self.row_count and positions):
            return np.empty((self.row_count, len(positions)))
        data = self.data if positions == tuple(range(len(self.names))) else self.data.select(positions)
        if data.schema != get_float_schema(tuple(map(self._field_names.__getitem__, positions))):
            if not all(pa.types.is_integer(each) or pa.types.is_floating(each) for each in data.schema.types):
                return None
            data = pa.table([column.cast(_FLOAT64, safe=False) for column in data.columns], data.column_names)
        matrix, start = np.empty((self.row_count, len(positions))), 0
        for batch in filter(len, data.to_batches(max_chunksize=8192)):
            matrix[start : start + len(batch)] = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
            start += len(batch)
        if np.isinf(matrix).any():
            return None
        with np.errstate(invalid="ignore"):
            return np.add(matrix, 0.0, out=matrix)

    def get_pandas_metadata(self) -> dict[str, Any]:
        if (text := (self.schema.metadata or {}).get(b"pandas")) is None:
            return {}
        with suppress(orjson.JSONDecodeError):
            match metadata := orjson.loads(text):
                case {"index_columns": list(), "columns": list(entries)} if set(map(type, entries)) <= {dict}:
                    return metadata
        return {}

    def get_implied_index(self) -> tuple[str | None, pa.Array] | None:
        """Expand the range in which pandas stores an evenly spaced index, unless it only numbers the rows."""
        match self.get_pandas_metadata().get("index_columns"):
            case [{"kind": "range", "name": str() | None as name, "start": int(start), "step": int(step)}]:
                if abs(start) + abs(step) * (self.row_count + 1) < 2**63 and (name or (start, step) != (0, 1)):
                    return name, pa.array(start + step * np.arange(self.row_count))
        return None

    def append_named_index(self) -> None:
        if (index := self.get_implied_index()) and index[0]:
            name = make_unique_name(index[0], self.names)
            self.data, self.sent_names = self.data.append_column(name, index[1]), (*self.sent_names, name)

    def release(self) -> None:
        vars(self).pop("data", None)
        release_arrow_memory(self.row_count * len(self.names))


@bounded_cache
def get_float_schema(names: tuple[str, ...]) -> pa.Schema:
    """Return the schema of float64 columns. Comparing with it is much faster than listing a table's types."""
    return pa.schema([(name, _FLOAT64) for name in names])


def from_arrow(data: pa.Table) -> Table:
    """Wrap trusted data, such as a version's stored rows."""
    return ArrowTable(data, Format.ARROW)


@contextmanager
def translate_decoding_errors(expected: str) -> Iterator[None]:
    try:
        yield
    except (*DECODING_ERRORS, RecursionError, struct.error) as error:
        raise ParseError(
            "bad_file",
            f"The body is not {expected}, or is damaged or truncated: {format_value(error)}. Send one file unchanged "
            "(curl needs --data-binary), under its own Content-Type.",
        ) from None


def check_single_file(content: bytes, boundary: bytes, open_prefix: Callable[[int], object]) -> None:
    """Reject concatenated files, whose last footer would describe the first one's bytes.

    `boundary` is the closing and the opening magic. `open_prefix` raises if it is merely data at that offset.
    """
    if (offset := content.find(boundary)) > 0:
        try:
            open_prefix(offset)
        except DECODING_ERRORS:
            return
        raise ValueError("A second file follows the first")


def check_schema(schema: pa.Schema, limits: Limits) -> bool:
    """Check the column count and types. Return whether a column may grow when it is made plain."""
    check_table_size(0, len(schema), limits)
    others = [(position, each) for position, each in enumerate(schema.types) if each.id not in _NUMBER_TYPE_IDS]
    for position, data_type in others:
        limits.check("nesting", get_depth(data_type), "levels of nesting in a column's type")
        if not is_supported(data_type):
            raise ValidationError(
                "unsupported_column",
                f"Column {format_value(schema.names[position])} has the unsupported type {format_value(data_type)}. "
                "Cast it to numbers, text, lists or structs, or leave it out.",
                column=schema.names[position],
            )
    return bool(others)


def validate_data(data: pa.Table, may_grow: bool, limits: Limits) -> None:
    check_table_size(data.num_rows, data.num_columns, limits)
    data.validate(full=True)
    if may_grow:
        check_decoded_size(sum(estimate_plain_size(chunk) for each in data.columns for chunk in each.chunks), limits)
