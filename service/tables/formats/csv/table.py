"""A CSV as a table. Columns that start with bare numbers are parsed directly to float64, and the rest as text."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, reduce
from itertools import islice, zip_longest
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from service.arrays import FloatArray
from service.cells import is_text
from service.errors import ValidationError
from service.input_schema import Dialect, InputSchema
from service.limits import Limits
from service.messages import format_value
from service.tables import numbers
from service.tables.formats.arrow.table import ArrowTable
from service.tables.formats.csv import lines
from service.tables.formats.csv.body import check_cell_count, find_rows, join_columns, parse_irregular_rows, parse_rows
from service.tables.formats.csv.decimal_mark import detect_mark, has_unambiguous_mark, is_bare_column
from service.tables.formats.csv.delimiter import NO_DELIMITER
from service.tables.formats.csv.head import read_head
from service.tables.formats.csv.number_columns import NumberColumns, split_number_columns
from service.tables.inference import Content, classify_column
from service.tables.names import validate_names
from service.tables.patterns import MARKS, NULL_SPELLINGS, is_number
from service.tables.upload import Format, Upload

_EMPTY_TEXT = pa.scalar("")
_NULL_ARRAY = pa.array(sorted(NULL_SPELLINGS))
_QUOTED_NULL = re.compile(f'"({"|".join(map(re.escape, NULL_SPELLINGS))})"'.encode())
_is_all_digits = re.compile(r"[^.,+\-]*").fullmatch


class CsvTable(ArrowTable):
    """Only the head is read until `parse_columns`. `_mark` is the decimal mark, once a cell or option has shown it.

    `_split` may hold the columns `_floats` as one matrix, of which `data` has views.
    """

    _split: NumberColumns | None = None

    def __init__(self, upload: Upload, limits: Limits, hints: InputSchema | None) -> None:
        options, training = upload.csv, hints.dialect if hints else None
        data = lines.convert_to_utf8(upload.content, options.charset or "utf-8", limits)
        if upload.format is Format.TSV and options.delimiter is None and data.find(b"\t", 0, 1 << 16) >= 0:
            options = replace(options, delimiter="\t")
        preferred = training.delimiter if training else None
        self._head = head = read_head(data, options, preferred, hints.features if hints else (), limits)
        self._options, self._limits, self._mark = options, limits, options.decimal
        self._delimiter = preferred if head.delimiter == NO_DELIMITER else head.delimiter
        self._training_mark = training.decimal if training and preferred == self._delimiter else None
        # With semicolons, or after a training file with decimal commas, 1.250 may be 1,250 too.
        is_point_ambiguous = self._training_mark == "," or (head.delimiter == ";" and not self._training_mark)
        self._ambiguous_marks = ",." if is_point_ambiguous else ","
        self.format, self.names, self.row_count = upload.format, validate_names(head.names), len(head.sample)
        self.has_names, self._has_fractions = head.has_names, False
        self._parsed_row_count: int | None = None

    @cached_property
    def data(self) -> pa.Table:
        """Few requests need it if every cell is a number. Any other parse sets this attribute."""
        assert self._split is not None
        return join_columns(self._head, self._floats, self._split)

    @property
    def dialect(self) -> Dialect:  # type: ignore[override]
        """The dialect of a CSV response."""
        mark = self._mark or self._training_mark or "."
        delimiter = self._delimiter if self.format is Format.CSV else None
        return Dialect(delimiter or (";" if mark == "," else ","), mark)

    def get_training_dialect(self) -> Dialect | None:
        # Whole numbers show no decimal mark, unless commas separate them.
        if self._mark or self._delimiter == "," or self._has_fractions:
            return replace(self.dialect, delimiter=self._delimiter or self.dialect.delimiter)
        return None

    def parse_columns(self, number_positions: Collection[int], may_be_codes: bool = False) -> None:
        head, self._mark = self._head, self._options.decimal
        self._floats, mark = self._plan_floats(number_positions, may_be_codes) if number_positions else ((), None)
        check_cell_count(head, self._limits)
        self._split = split = split_number_columns(head, self._floats, mark or ".")
        if split and not (split.others or split.has_missing):
            self._mark, self.sent_names = mark or self._mark, head.names
            self._parsed_row_count = self.row_count = len(split.matrix)
            return None
        data = join_columns(head, self._floats, split) if split else parse_rows(head, self._floats, mark or ".")
        if data is None and not self._floats:
            data = parse_irregular_rows(head, self._limits)
        if data is not None:
            data = _trim_texts(data, self._floats)
            is_empty = _find_empty_rows(data)
        # Only text distinguishes an empty row, which is dropped, from a row of NA, which is not.
        if data is None or (self._floats and is_empty is not None):
            return self.parse_columns(())
        self._mark = mark or self._mark
        data = data if is_empty is None else data.filter(pc.invert(is_empty))
        self._parsed_row_count, kept = len(data), self._find_used_columns(data)
        data = data if self.kept_rows is None else data.take(self.kept_rows)
        if len(kept) < len(head.names):
            data, self._split = data.select(kept), None
        return super().__init__(data, self.format, [head.names[position] for position in kept])

    def _plan_floats(self, positions: Collection[int], may_be_codes: bool) -> tuple[tuple[int, ...], str | None]:
        """Return the columns whose sample holds only bare numbers, and the decimal mark if the sample shows it."""
        head = self._head
        sample = list(zip_longest(*(row.cells for row in head.sample), fillvalue=""))
        texts = {each: "\n".join(sample[each]) + "\n" for each in positions if each < len(sample) and head.names[each]}
        if may_be_codes:
            texts = {position: text for position, text in texts.items() if not _is_all_digits(text)}
        floats = {}
        for mark in self._mark or MARKS:
            floats[mark] = tuple(position for position, text in texts.items() if is_bare_column[mark](text))
            if self._mark or any(has_unambiguous_mark[mark](texts[position]) for position in floats[mark]):
                return floats[mark], mark
        return () if "." in self._ambiguous_marks and head.contains(b".") else floats["."], None

    def _find_used_columns(self, data: pa.Table) -> Sequence[int]:
        """Return the positions of the columns that have a name or a filled cell."""
        names = self._head.names
        if all(names):
            return range(len(names))
        used = [position for position, name in enumerate(names) if name or data[position].null_count < len(data)]
        first_named = next((position for position in used if names[position]), len(names))
        for position in (each for each in used if each > first_named and not names[each]):
            if classify_column(data[position]) in (Content.NUMBERS, Content.MIXED):
                raise ValidationError(
                    "bad_column_name",
                    f"Column {position + 1} has no name, but holds numbers such as "
                    f"{format_value(data[position].drop_null()[0])}. Name it or remove it. If the header is further "
                    "down, send `skip_rows`.",
                    line=lines.find_line_number(self._head.data, self._head.start) - 1,
                )
        return used

    def get_pandas_metadata(self) -> dict[str, Any]:
        return {}

    def is_dictionary(self, position: int) -> bool:
        return False

    def get_cells(self, position: int) -> pa.ChunkedArray:
        return self.data.column(position)

    def get_column(self, position: int) -> pa.Array:
        if not is_text(self.data.column(position).type):
            mark = self._mark
            self.parse_columns(())
            self._mark = mark
        return self.data.column(position).combine_chunks()

    def get_stored_column(self, position: int) -> pa.Array:
        """Compose accents, so that a file saved with decomposed ones is the same table."""
        column = self.get_column(position)
        if bytes(column.buffers()[2] or b"").isascii():
            return column
        encoded = column.dictionary_encode()
        composed = [unicodedata.normalize("NFC", text) for text in encoded.dictionary.to_pylist()]
        return pa.array(composed, pa.string()).take(encoded.indices)

    def get_class_column(self, position: int) -> pa.Array:
        """Mask the missing-value words that are not quoted."""
        column = self.get_stored_column(position)
        if not (is_missing := pc.is_in(column, _NULL_ARRAY)).true_count:
            return column
        if self._unquoted is not None:
            is_missing = pc.is_in(self._unquoted.get_column(position), _NULL_ARRAY)
        return pc.if_else(is_missing, None, column)

    @cached_property
    def _unquoted(self) -> Self | None:
        """The table with its quoted missing-value words overwritten, if it has any: the parser hides the quotes."""
        data, count = _QUOTED_NULL.subn(lambda match: b'"%b"' % (b"x" * len(match[1])), self._head.data)
        if not count:
            return None
        table = copy(self)
        table._head = replace(self._head, data=data)
        table.parse_columns(())
        return table

    def read_block(self, positions: tuple[int, ...], boolean_positions: frozenset[int]) -> FloatArray | None:
        matrix = self._find_matrix(positions)
        matrix = super().read_block(positions, boolean_positions) if matrix is None else np.array(matrix, order="C")
        return matrix[self.kept_rows] if matrix is not None and self.drop_totals(matrix, positions) else matrix

    def read_numbers(self, columns: Sequence[numbers.NumberColumn]) -> FloatArray:
        cells = {column.name: self.get_cells(column.position) for column in columns}
        float_mark = self._mark or "."
        if self._mark is None:
            positions = {column.position for column in columns}
            others = (each for at, each in enumerate(self.data.columns) if at not in positions and is_text(each.type))
            texts = {
                column.name: numbers.mask_missing_texts(cells[column.name], column.na_values)
                for column in columns
                if is_text(cells[column.name].type)
            }
            self._mark = detect_mark(texts, others, self._training_mark, self._ambiguous_marks)
        mark = self._mark or "."
        invalid: list[numbers.InvalidCells] = []
        matrix = self._find_matrix(tuple(column.position for column in columns))
        if matrix is None or any(column.na_values for column in columns):
            matrix, invalid = numbers.convert_columns(columns, list(cells.values()), self.row_count, mark)
        if self._floats and (invalid or mark != float_mark):
            # The sample misled the parser, or the error needs the cells as they were written.
            self.parse_columns(())
            return self.read_numbers(columns)
        # A column such as `year` may hold the label of a total.
        invalid_names = {each.column for each in invalid}
        if self.drop_totals(matrix, {column.position for column in columns if column.name not in invalid_names}):
            return self.read_numbers(columns)
        if invalid:
            hints = {
                f" The file's decimal mark is '{mark}', by its other cells or the option `decimal`.": any(
                    is_number(each.cell) for each in invalid
                ),
                " If the last line is a total or a note, send `skip_footer=1`.": invalid[0].row == self.row_count - 1,
                " If this line is the header, send `skip_rows`. If it holds units, remove it.": invalid[0].row == 0,
            }
            numbers.check_invalid_cells(invalid, "".join(hint for hint, applies in hints.items() if applies))
        self._has_fractions = not (self._mark or self._delimiter == ",") and any(
            (part % 1 > 0).any() for part in (*matrix[:100].T, *matrix.T)
        )
        return matrix

    def _find_matrix(self, positions: tuple[int, ...]) -> FloatArray | None:
        is_current = positions == self._floats and self.kept_rows is None
        return self._split.matrix if self._split and is_current else None

    def reject_totals(self, rows: list[int], hint: str = "") -> None:
        if len(rows) > 1 or rows[0] == 0:
            super().reject_totals(rows)
        elif self._options.skip_footer is None:
            super().reject_totals(
                rows, f" `skip_footer={self.row_count - rows[0]}` leaves out this row and all below it."
            )

    @cached_property
    def _first_line(self) -> int | None:
        """The line of row 0, if the rows are consecutive lines."""
        head = self._head
        is_consecutive = head.line_end_count + 1 == self._parsed_row_count
        return lines.find_line_number(head.data, head.start) if is_consecutive else None

    def find_line_number(self, sent_row: int) -> int | None:
        if self._first_line is not None:
            return self._first_line + sent_row
        match = next(islice(find_rows(self._head), sent_row, None), None)
        return match and lines.find_line_number(self._head.data, match.start(match.lastgroup or 0))

    def release(self) -> None:
        if self._first_line is not None:
            del self._head
        else:
            # A mapping would keep the spool file's disk space from the database.
            self._head = replace(self._head, data=self._head.data[:])
        vars(self).pop("_unquoted", None)
        self._split = None
        super().release()


def _trim_texts(data: pa.Table, floats: Collection[int]) -> pa.Table:
    """Remove the outer spaces of text cells, and make the empty ones null."""
    columns = data.columns
    for position in set(range(len(columns))).difference(floats):
        texts = pc.utf8_trim_whitespace(columns[position])
        is_empty = pc.equal(texts, _EMPTY_TEXT)
        if any(chunk.true_count for chunk in is_empty.chunks):
            texts = pc.if_else(is_empty, None, texts)
        columns[position] = texts
    return pa.Table.from_arrays(columns, schema=data.schema)


def _find_empty_rows(data: pa.Table) -> pa.ChunkedArray | None:
    if data.num_columns == 1 or not all(column.null_count for column in data.itercolumns()):
        return None
    is_empty = reduce(pc.and_, (column.is_null() for column in data.itercolumns()))
    return is_empty if pc.any(is_empty).as_py() else None
