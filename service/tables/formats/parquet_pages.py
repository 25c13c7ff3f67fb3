"""Compute a Parquet file's decoded size from its page headers.

pyarrow exposes only the footer's totals, which may be false, and its `RowGroupMetaData.column` aborts the process on
a damaged footer. The field numbers are those of Parquet's parquet.thrift.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types

from service.arrays import IntArray
from service.jit import INT64S, inline_jit, kernel
from service.limits import Limits
from service.tables.formats.thrift import (
    FIELD_COUNT,
    I32,
    I64,
    LIST,
    MAX_DEPTH,
    STRUCT,
    find_field,
    has_field,
    index_struct,
    read_integer,
    read_list_header,
)
from service.tables.table import check_decoded_size, check_table_size

_DATA_PAGE, _DATA_PAGE_V2 = 0, 3
# Metadata counts towards the limit too, so that a flood of empty pages or row groups ends early.
_MIN_PAGE_BYTES = 1024
_BYTES_PER_FOOTER_BYTE = 64
_CONTENT = types.Array(types.uint8, 1, "C", readonly=True)


def check_pages(content: Any, cell_sizes: Sequence[int], limits: Limits) -> tuple[int, list[int]]:
    """Check the limits. Return the decoded size, and for each column a bit mask of its data pages' encodings."""
    footer_size = int.from_bytes(content[-8:-4], "little")
    check_decoded_size(footer_size * _BYTES_PER_FOOTER_BYTE, limits)
    encodings = np.zeros(len(cell_sizes), np.int64)
    row_count, cell_count, byte_count = _measure_file.run(
        np.frombuffer(content, np.uint8),
        len(content) - 8 - footer_size,
        np.array(cell_sizes, np.int64),
        float(limits.cells),
        float(limits.decoded_bytes),
        encodings,
        np.empty(FIELD_COUNT, np.int64),
        np.empty(MAX_DEPTH, np.int64),
    )
    check_table_size(int(row_count), len(cell_sizes), limits)
    limits.check("cells", int(cell_count), "or more cells in the table")
    check_decoded_size(int(byte_count), limits)
    return int(byte_count), encodings.tolist()


@kernel(_CONTENT, types.int64, INT64S, types.float64, types.float64, INT64S, INT64S, INT64S)
def _measure_file(
    content: np.ndarray,
    footer_start: int,
    cell_sizes: IntArray,
    max_cells: float,
    max_bytes: float,
    encodings: IntArray,
    fields: IntArray,
    stack: IntArray,
) -> tuple[float, float, float]:
    """Return the counts of rows, cells and bytes, as floats, which cannot overflow. No page past a limit is read."""
    row_count = cell_count = byte_count = 0.0
    index_struct(content, footer_start, fields, stack)
    group_count, next_group = read_list_header(content, find_field(fields, 4, LIST))
    for _ in range(group_count):
        next_group = index_struct(content, next_group, fields, stack)
        row_count += abs(read_integer(content, fields, 3, I64))
        chunk_count, next_chunk = read_list_header(content, find_field(fields, 1, LIST))
        if chunk_count < len(cell_sizes):
            raise ValueError("A row group lacks a column")
        for column in range(len(cell_sizes)):
            next_chunk = index_struct(content, next_chunk, fields, stack)
            index_struct(content, find_field(fields, 3, STRUCT), fields, stack)
            remaining_values, position, end = _locate_pages(content, fields)
            while remaining_values > 0 and position < end and cell_count <= max_cells and byte_count <= max_bytes:
                value_count, page_size, encoding_mask, position = _read_page(content, position, fields, stack)
                remaining_values -= value_count
                cell_count += value_count
                byte_count += max(page_size, float(value_count) * cell_sizes[column], _MIN_PAGE_BYTES)
                encodings[column] |= encoding_mask
    return row_count, cell_count, byte_count


@inline_jit
def _locate_pages(content: np.ndarray, chunk: IntArray) -> tuple[int, int, int]:
    """Return the value count, the start and the end of a column chunk, from its indexed `ColumnMetaData`."""
    data_offset = read_integer(content, chunk, 9, I64)
    dictionary_offset = read_integer(content, chunk, 11, I64) if has_field(chunk, 11, I64) else 0
    start = dictionary_offset if 0 < dictionary_offset < data_offset else data_offset
    return read_integer(content, chunk, 5, I64), start, start + read_integer(content, chunk, 7, I64)


@inline_jit
def _read_page(content: np.ndarray, position: int, fields: IntArray, stack: IntArray) -> tuple[int, int, int, int]:
    """Return a page's value count, its decompressed size, the bit of its encoding and the position after it."""
    end = index_struct(content, position, fields, stack) + abs(read_integer(content, fields, 3, I32))
    page_type, size = read_integer(content, fields, 1, I32), read_integer(content, fields, 2, I32)
    is_data = page_type in (_DATA_PAGE, _DATA_PAGE_V2)
    header_field = (5 if page_type == _DATA_PAGE else 8) if is_data else 7
    if not (is_data or has_field(fields, header_field, STRUCT)):
        return 0, size, 0, end
    index_struct(content, find_field(fields, header_field, STRUCT), fields, stack)
    value_count = read_integer(content, fields, 1, I32)
    if not is_data:
        return 0, max(size, 8 * value_count), 0, end
    encoding = read_integer(content, fields, 2 if page_type == _DATA_PAGE else 4, I32)
    return abs(value_count), size, 1 << encoding if 0 <= encoding < 32 else 0, end
