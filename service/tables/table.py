"""A decoded table of any format, before its columns have roles."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from service.arrays import ByteBuffer, FloatArray, IntArray
from service.categories import CategoryCells
from service.cells import is_text, to_python, to_typed_array
from service.errors import ValidationError
from service.input_schema import Dialect
from service.limits import Limits
from service.messages import format_value
from service.tables.names import make_unique_name, validate_names
from service.tables.numbers import NumberColumn, check_invalid_cells, convert_columns
from service.tables.totals import find_total_rows
from service.tables.upload import Format

MAX_UNRESERVED_CELLS = 2000
_MAX_REPORTED_TOTALS = 20


class Table(ABC):
    """Columns by position. Binding matches `names`, and a response repeats `sent_names`.

    The attributes with defaults describe the form of the request, which a response mirrors. `totals` is that option,
    and `kept_rows` has the numbers of the rows that remain after `totals=drop`.
    """

    format: Format
    names: tuple[str, ...]
    sent_names: Sequence[Any]
    row_count: int
    has_names = True
    has_object_rows = False
    has_uniform_keys = True
    envelope_key: str | None = "rows"
    split_index: list[Any] | None = None
    dialect = Dialect()
    totals: str | None = "keep"
    kept_rows: IntArray | None = None

    @abstractmethod
    def get_column(self, position: int) -> pa.Array:
        """Return the cells as they were sent, in one array with no encoding."""

    @abstractmethod
    def get_cells(self, position: int) -> pa.ChunkedArray:
        """Return the cells in the form that numbers are read from: text is trimmed, and other types are plain."""

    @abstractmethod
    def read_block(self, positions: tuple[int, ...], boolean_positions: frozenset[int]) -> FloatArray | None:
        """Return the columns as a writable row-major matrix, or None if `read_numbers` must examine their cells."""

    @abstractmethod
    def select_rows(self, rows: IntArray) -> None:
        """Remove all other rows from the columns."""

    def parse_columns(self, number_positions: Collection[int], may_be_codes: bool = False) -> None:  # noqa: B027
        """Finish a lazy decode, which may change `names` and `row_count`. Binding calls this once, first.

        If the numbers `may_be_codes`, their leading zeros are preserved.
        """

    def set_default_names(self, names: tuple[str, ...]) -> None:  # noqa: B027
        """Name the columns of JSON arrays that have no names and this many cells."""

    def read_numbers(self, columns: Sequence[NumberColumn]) -> FloatArray:
        """Return the columns as a column-major matrix, finite or NaN, with no -0.0."""
        cells = [self.get_cells(column.position) for column in columns]
        matrix, invalid = convert_columns(columns, cells, self.row_count, None)
        check_invalid_cells(invalid)
        return matrix

    def drop_totals(self, matrix: FloatArray, positions: Collection[int]) -> bool:
        """Reject total rows of `matrix`, the columns at `positions`. With `totals=drop`, drop them and return True."""
        if self.totals == "keep" or self.row_count < 2 or (len(positions) == len(self.names) and not self.split_index):
            return False

        def get_texts() -> list[pa.ChunkedArray]:
            columns = [self.get_cells(position) for position in range(len(self.names)) if position not in positions]
            columns += [pa.chunked_array([index]) for index in self.get_implied_columns().values()]
            return [column for column in columns if is_text(column.type)]

        rows = find_total_rows(matrix, get_texts)
        if rows and self.totals != "drop":
            self.reject_totals(rows)
        is_dropped, self.totals = bool(rows) and self.totals == "drop", "keep"
        if is_dropped:
            kept_rows = np.delete(np.arange(self.row_count), rows)
            self.select_rows(kept_rows)
            self.kept_rows, self.row_count = kept_rows, len(kept_rows)
        return is_dropped

    def reject_totals(self, rows: list[int], hint: str = "") -> None:
        if len(rows) == 1:
            cells = (to_python(self.get_column(position)[rows[0] :][:1])[0] for position in range(len(self.names)))
            text = ", ".join(str(cell) for cell in cells if cell is not None)
            cause = f"The row {format_value(text)} is the sum of the other rows."
        else:
            unit = "lines" if self.get_line_number(0) else "rows"
            shown = ", ".join(str(self.get_line_number(row) or row) for row in rows[:_MAX_REPORTED_TOTALS])
            ellipsis = ", …" if len(rows) > _MAX_REPORTED_TOTALS else ""
            cause = f"{len(rows):,} rows are sums of other rows: {unit} {shown}{ellipsis}."
        raise ValidationError(
            "totals_row",
            f"{cause} Send `totals=drop` to leave such rows out, or `totals=keep` if they are data.{hint}",
            row=rows[0],
        )

    def get_values(self, position: int) -> list[Any]:
        return to_python(self.get_column(position))

    def get_stored_column(self, position: int) -> pa.Array:
        return self.get_column(position)

    def get_class_column(self, position: int) -> pa.Array:
        """Return the cells of a label or a categorical feature, with null for the format's spellings of it."""
        return self.get_stored_column(position)

    def get_categories(self, positions: Iterable[int]) -> Iterable[CategoryCells]:
        """Return each `get_class_column`, or its cells as Python values if the table holds them so."""
        return map(self.get_class_column, positions)

    def is_dictionary(self, position: int) -> bool:
        """Return whether the file declares the column as categories."""
        return False

    def estimate_text_size(self, position: int) -> int:
        """Estimate the bytes of a column as JSON or CSV, if the size of the request does not bound them."""
        return 0

    def get_arrow_column(self, position: int, format: Format) -> pa.Array | pa.ChunkedArray:
        """Return a column to pass through to an Arrow or Parquet response."""
        return to_typed_array(self.get_column(position))

    def get_pandas_metadata(self) -> dict[str, Any]:
        return {}

    def get_implied_index(self) -> tuple[str | None, pa.Array] | None:
        """Return the name and values of an index that is stored outside the columns."""
        return None

    def append_named_index(self) -> None:  # noqa: B027
        """Make a column of a named index that pandas stored as a range. JSON and CSV cannot carry it otherwise."""

    def get_implied_columns(self) -> dict[str, pa.Array]:
        if (index := self.get_implied_index()) is None:
            return {}
        return {validate_names((make_unique_name(index[0] or "index", self.names),))[0]: index[1]}

    def get_line_number(self, row: int) -> int | None:
        return self.find_line_number(row if self.kept_rows is None else int(self.kept_rows[row]))

    def find_line_number(self, sent_row: int) -> int | None:
        return None

    def find_rows_without(self, position: int) -> list[int]:
        """Return the object rows that lack the column's key."""
        return []

    def get_training_dialect(self) -> Dialect | None:
        """Return the dialect that resolves ambiguous numbers in later requests, if the table establishes one."""
        return None

    def release(self) -> None:  # noqa: B027
        """Free the cells. The names and line numbers remain."""


def check_table_size(row_count: int, column_count: int, limits: Limits) -> None:
    """Check the limits before allocating. A request's `limits` also reserve the memory for the size they pass."""
    cell_count = row_count * (column_count or 1)
    if column_count > limits.columns or cell_count > min(MAX_UNRESERVED_CELLS, limits.cells, limits.decoded_bytes // 8):
        limits.check("columns", column_count, "columns in the table")
        limits.check("cells", cell_count, "cells in the table")
        check_decoded_size(8 * cell_count, limits)


def check_decoded_size(byte_count: int, limits: Limits) -> None:
    limits.check("decoded_bytes", byte_count, "bytes in the decoded table")


def release_arrow_memory(cell_count: int) -> None:
    """Return freed memory to the system after a large table. Arrow's allocator would retain it."""
    if cell_count > 500_000:
        pa.default_memory_pool().release_unused()


def count_byte(data: ByteBuffer, byte: bytes, start: int = 0, end: int | None = None) -> int:
    """Count as `bytes.count` does, about ten times faster on a large body."""
    if len(data) < 4096:
        return data[start:end].count(byte)
    codes = np.frombuffer(data, np.uint8)[start:end]
    return sum(int(np.count_nonzero(codes[at : at + 2**18] == byte[0])) for at in range(0, len(codes), 2**18))
