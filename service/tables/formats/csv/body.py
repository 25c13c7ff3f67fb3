"""Parse the rows of a CSV with pyarrow, after regularizing them if necessary."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import batched
from operator import attrgetter, itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.csv as arrow_csv

from service.cells import MISSING_WORDS
from service.errors import ParseError, ValidationError
from service.limits import Deadline, Limits
from service.messages import format_list, format_value
from service.tables.formats.csv import lines
from service.tables.formats.csv.head import Head, count_used_cells
from service.tables.formats.csv.number_columns import NumberColumns
from service.tables.names import get_positional_names
from service.tables.numbers import MISSING_IN_ANY_CASE, may_contain
from service.tables.table import (
    MAX_UNRESERVED_CELLS,
    check_decoded_size,
    check_table_size,
    count_byte,
    release_arrow_memory,
)

_BLOCK_BYTES = 1 << 20
_QUOTED_CELL = rb'"[^"]*+(?:""[^"]*+)*+"'


def parse_rows(head: Head, numbers: tuple[int, ...], mark: str) -> pa.Table | None:
    """Parse the columns at `numbers` as float64 and the others as text. Return None if the rows are irregular."""
    width = _get_width(head)
    if head.has_quotes and _has_padded_quote(head):
        return None
    is_even = all(len(row.cells) == len(head.names) for row in head.sample)
    if is_even and head.line_end_count < len(head.sample) and not head.has_quotes:
        return _convert_sample(head, numbers, mark)
    rows, block_bytes = pa.py_buffer(head.data)[head.start : head.end], max(_BLOCK_BYTES, 4096 * width)
    try:
        data = _read_csv(rows, head, _get_schema(width, numbers), mark, block_bytes)
    except pa.ArrowInvalid:
        return None
    if head.has_quotes and _may_have_stray_quote(head, data):
        lines.check_quotes(head.data, head.start, head.end, head.delimiter)
    if width == len(head.names):
        return data
    if any(cell.strip() for column in data.columns[len(head.names) :] for cell in column.unique().to_pylist()):
        return None
    return data.select(range(len(head.names)))


def join_columns(head: Head, numbers: tuple[int, ...], split: NumberColumns) -> pa.Table:
    """Return what `parse_rows` does, with views of the matrix as the columns at `numbers`."""
    width = len(head.names)
    floats = {
        at: pa.array(cells, from_pandas=split.has_missing) for at, cells in zip(numbers, split.matrix.T, strict=True)
    }
    text_schema = _get_schema(width - len(numbers) + 1, ())
    texts = _read_csv(pa.py_buffer(split.others), head, text_schema, ".", _BLOCK_BYTES).remove_column(0).itercolumns()
    return pa.table([floats[at] if at in floats else next(texts) for at in range(width)], get_positional_names(width))


def parse_irregular_rows(head: Head, limits: Limits) -> pa.Table:
    """Parse all columns as text, without spaces before quotes and empty cells past the last column."""
    lines.check_quotes(head.data, head.start, head.end, head.delimiter)
    padding = re.compile(rb'(?<![^%b\n])(?=[ "]) *+(%b)?' % (re.escape(head.delimiter).encode(), _QUOTED_CELL))
    deadline, regular, row_count, max_length = Deadline(limits.work_seconds), bytearray(), 0, 0
    for matches in batched(find_rows(head), 4096, strict=False):
        row_count += len(matches)
        if matches[-1].lastgroup == "ragged":
            raise _build_ragged_error(head, row_count - 1, matches[-1].start("ragged"), limits)
        check_table_size(row_count, len(head.names), limits)
        deadline.check()
        rows = list(map(itemgetter("cells"), matches))
        text, max_length = b"\n".join(rows), max(max_length, *map(len, rows))
        regular += padding.sub(itemgetter(1), text) if head.delimiter == " " or b' "' in text else text
        regular += b"\n"
    block_bytes = min(_BLOCK_BYTES + 4 * max_length, 2**31 - 1)
    try:
        return _read_csv(pa.py_buffer(regular), head, _get_schema(len(head.names), ()), ".", block_bytes)
    except pa.ArrowException as error:
        raise ParseError("bad_file", f"The CSV cannot be parsed: {format_value(error)}.") from None


def find_rows(head: Head) -> Iterator[re.Match[bytes]]:
    """Match each row's `cells`. From the first row of another width, the rest of the data is `ragged`.

    An empty line is a row only in a table of one column.
    """
    delimiter = re.escape(head.delimiter).encode()
    cell = rb"[^%b\r\n]*+" % delimiter
    if head.delimiter == " " or head.has_quotes:
        cell = rb" *+(?>%b|)%b" % (_QUOTED_CELL, cell)
    blank = rb'(?:[ \t\v\f%b]++|\xc2\xa0|\xe3\x80\x80|(?<!")"[ \t]*+"(?!"))*+' % delimiter
    empty_lines = b"" if len(head.names) == 1 else rb"(?:%b(?:[\r\n]++|\Z))*+" % blank
    row = rb"(?P<cells>%b(?:%b%b){%d})(?:%b%b)?" % (cell, delimiter, cell, len(head.names) - 1, delimiter, blank)
    pattern = rb"%b(?:(?!\Z)%b(?:\r\n?|\n|\Z)|(?P<ragged>(?s:.+))|\Z)" % (empty_lines, row)
    return filter(attrgetter("lastgroup"), re.compile(pattern).finditer(head.data, head.start, head.end))


def _convert_sample(head: Head, numbers: tuple[int, ...], mark: str) -> pa.Table:
    """Convert a body that is all in the sample. Starting pyarrow's reader would cost more than the whole request."""
    columns: list[Any] = list(zip(*(row.cells for row in head.sample), strict=True))
    cells, row_count = (cell for position in numbers for cell in columns[position]), len(head.sample)
    values = [math.nan if cell.lower() in MISSING_WORDS else float(cell.replace(mark, ".")) for cell in cells]
    floats = pa.array(values, pa.float64())
    arrays = {position: floats.slice(index * row_count, row_count) for index, position in enumerate(numbers)}
    columns = [arrays[at] if at in arrays else pa.array(texts, pa.string()) for at, texts in enumerate(columns)]
    return pa.Table.from_arrays(columns, schema=_get_schema(len(columns), numbers))


def _read_csv(rows: pa.Buffer, head: Head, schema: pa.Schema, mark: str, block_bytes: int) -> pa.Table:
    if not rows.size:
        return schema.empty_table()
    data = arrow_csv.read_csv(
        pa.BufferReader(rows),
        arrow_csv.ReadOptions(column_names=schema.names, use_threads=rows.size > block_bytes, block_size=block_bytes),
        arrow_csv.ParseOptions(
            delimiter=head.delimiter, newlines_in_values=head.has_quotes, ignore_empty_lines=len(head.names) > 1
        ),
        arrow_csv.ConvertOptions(
            check_utf8=False, column_types=schema, null_values=MISSING_IN_ANY_CASE, decimal_point=mark
        ),
    )
    release_arrow_memory(data.num_rows * len(schema))
    return data


# Few, since `bounded_cache` cannot measure a schema, and a wide one takes 1 MB.
@lru_cache(maxsize=16)
def _get_schema(width: int, numbers: tuple[int, ...]) -> pa.Schema:
    names = get_positional_names(width)
    return pa.schema(dict.fromkeys(names, pa.string()) | {names[position]: pa.float64() for position in numbers})


def _get_width(head: Head) -> int:
    return max(len(head.sample[0].cells) if head.sample else 0, len(head.names))


def check_cell_count(head: Head, limits: Limits) -> None:
    check_decoded_size(byte_count := head.end - head.start, limits)
    # A cell takes at least one byte, so only a large body needs counting.
    if byte_count < min(MAX_UNRESERVED_CELLS, limits.cells, limits.decoded_bytes // 8):
        return
    row_count, width = head.line_end_count + 1, _get_width(head)
    if width > 1 and (head.has_quotes or row_count * width > min(byte_count // 4, limits.cells)):
        # Blank lines and quoted text add line ends or delimiters, so the lower count is the closer.
        row_count = min(row_count, count_byte(head.data, head.delimiter.encode(), head.start, head.end) // (width - 1))
    check_table_size(row_count, width, limits)


def _has_padded_quote(head: Head) -> bool:
    """Detect a quote after a space, which pyarrow would read as text."""
    if not head.contains(b' "'):
        return False
    pattern = re.compile(rb'[%b\r\n] ++"' % re.escape(head.delimiter).encode())
    return (
        head.delimiter == " "
        or head.data[head.start] == ord(" ")
        or bool(pattern.search(head.data, head.start, head.end))
    )


def _may_have_stray_quote(head: Head, data: pa.Table) -> bool:
    last_line = lines.find_line_start(head.data, head.start, head.end - 2)
    texts = (column for column in data.columns if column.type == pa.string())
    return head.data[last_line : head.end].count(b'"') % 2 == 1 or any(may_contain(each, "\n\r") for each in texts)


def _build_ragged_error(head: Head, row: int, start: int, limits: Limits) -> ValidationError:
    record = next(lines.iter_records(head.data, start, head.end, head.delimiter, limits))
    count = len(record.cells) if len(record.cells) < len(head.names) else count_used_cells(record)
    return ValidationError(
        "ragged_row",
        f"Expected {len(head.names):,} cells, as in the {'header' if head.has_names else 'first row'} "
        f"({format_list(head.names, 6)}); got {count:,} ({format_list(record.cells, 6)}). Name every column, and quote "
        "cells that contain the delimiter. `skip_rows` skips lines above the header, `skip_footer` skips notes below "
        "the table, and `delimiter` sets another delimiter.",
        row=row,
        line=lines.find_line_number(head.data, start),
    )
