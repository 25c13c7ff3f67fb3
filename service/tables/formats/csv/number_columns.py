"""Take the numeric columns out of a regular CSV as a JSON array, which simdjson converts in 60% of pyarrow's time.

JSON's numbers are a subset of a CSV's, with the same values. Any other spelling, a row of another width and any
unusual quoting make the whole attempt fail, so pyarrow alone decides what they mean.
"""

from codecs import BOM_UTF8
from typing import Any, NamedTuple

import numpy as np
import simdjson
from numba import types

from service.arrays import BoolArray, FloatArray, IntArray
from service.jit import FLAGS, INT64S, MATRIX, UINT8S, VECTOR, inline_jit, kernel
from service.resources.machine import get_cpu_count
from service.simd.intrinsics import load_word, pack_flags, pop_lowest_bit
from service.simd.vector import WORD
from service.tables.formats.csv.head import Head

# A block and its parse tree fit the L2 cache.
_BLOCK_BYTES = 1 << 17
# Text is scanned twice, which pays only in a large body that is mostly numbers.
_MIN_MIXED_BYTES = 1 << 16
# pyarrow parses a larger body on all CPUs, which is faster if there are more than this.
_MAX_SERIAL_BYTES, _MAX_SERIAL_CPUS = 1 << 21, 2
# A carriage return is a space in JSON, and never a delimiter.
_NEWLINE, _BLANK, _QUOTE, _OPEN_ARRAY = b'\n\r"['
_PADDING = b"\r" * WORD


class NumberColumns(NamedTuple):
    """`matrix` is column-major, with no -0.0. `others` is a CSV of an empty column and the remaining ones."""

    matrix: FloatArray
    has_missing: bool
    others: bytearray


def split_number_columns(head: Head, positions: tuple[int, ...], mark: str) -> NumberColumns | None:
    """Convert the columns at `positions`. Return None if the rows are irregular, or if pyarrow is faster."""
    if not _is_suitable(head, len(positions)):
        return None
    targets = np.array([-1] * len(head.names), np.int64)
    targets.put(positions, range(len(positions)))
    # A comma or a point that is neither the delimiter nor the mark is an error.
    translation = bytes.maketrans(f",.{mark}{head.delimiter}".encode(), b"??.,")
    matrix, others = np.empty((head.line_end_count + 1, len(positions)), order="F"), bytearray()
    capacity = min(head.end - head.start, _BLOCK_BYTES) + 1
    is_missing, other_cells = np.empty(capacity, np.bool_), np.empty(2 * capacity, np.uint8)
    parser, start, row, has_missing = simdjson.Parser(), head.start, 0, False
    while start < head.end:
        end = head.end if head.end - start <= _BLOCK_BYTES else head.data.rfind(b"\n", start, start + _BLOCK_BYTES) + 1
        if end <= start:
            return None
        # Each number keeps a delimiter after it, so the array ends in one more.
        lines = memoryview(head.data)[start : end - (head.data[end - 1] == _NEWLINE)]
        text = bytearray().join((b"[", lines, b"\n0]", _PADDING))
        arguments = np.frombuffer(text, np.uint8), ord(head.delimiter), targets, is_missing, other_cells
        row_count, number_count, other_length = _separate_cells.run(*arguments)
        if not 0 < row_count <= len(matrix) - row:
            return None
        numbers = _parse_array(parser, text if head.delimiter + mark == ",." else text.translate(translation))
        if numbers is None or len(numbers) != number_count + 1:
            return None
        _scatter_numbers.run(numbers, is_missing, targets, row, row + row_count, matrix.T)
        others += other_cells.data[:other_length]
        has_missing |= number_count < row_count * len(positions)
        start, row = end, row + row_count
    # The counts differ if a line ends in a carriage return alone.
    return NumberColumns(matrix, has_missing, others) if row == len(matrix) else None


def _is_suitable(head: Head, number_count: int) -> bool:
    byte_count, width = head.end - head.start, len(head.names)
    # Spaces also pad cells, and pyarrow removes a byte order mark before the first row.
    if head.delimiter == " " or head.data[head.start : head.start + 3] == BOM_UTF8:
        return False
    if number_count < width and (2 * number_count < width or byte_count < _MIN_MIXED_BYTES):
        return False
    if byte_count > _MAX_SERIAL_BYTES and get_cpu_count() > _MAX_SERIAL_CPUS:
        return False
    # Blank lines must not size the matrix.
    return (head.line_end_count + 1) * width <= byte_count


def _parse_array(parser: simdjson.Parser, text: bytearray) -> FloatArray | None:
    try:
        array: Any = parser.parse(text)
        return np.frombuffer(array.as_buffer(of_type="d"))
    except ValueError, RuntimeError, TypeError:
        return None


@inline_jit
def _move_cell(text: np.ndarray, start: int, end: int, others: np.ndarray, length: int) -> int:
    for index in range(start, end):
        others[length + index - start], text[index] = text[index], _BLANK
    return length + end - start


@kernel(UINT8S, types.int64, INT64S, FLAGS, UINT8S, holds_gil=True)
def _separate_cells(
    text: np.ndarray, delimiter: int, targets: IntArray, is_missing: BoolArray, others: np.ndarray
) -> tuple[int, int, int]:
    """Move the cells of the columns with no target to `others`, and flag the empty numbers.

    Return the counts of rows, numbers and bytes in `others`, or zeros if the lines are irregular.
    """
    row_count = cell_count = number_count = other_length = row_start = column = 0
    cell_start = quote_end = 1
    is_quoted = False
    for first in range(1, len(text) - WORD, WORD):
        word = load_word(text, (first,))
        marks = pack_flags((word == delimiter) | (word == _NEWLINE) | (word == _QUOTE) | (word == _OPEN_ARRAY))
        while marks:
            lane, marks = pop_lowest_bit(marks)
            index = first + lane
            byte, is_number = text[np.uint64(index)], targets[np.uint64(column)] >= 0
            if is_quoted or byte in (_QUOTE, _OPEN_ARRAY):
                # A quote opens a cell, or doubles the one before it.
                is_stray = byte == _QUOTE and not (is_quoted or index in (cell_start, quote_end))
                if is_number or is_stray or byte == _NEWLINE:
                    return 0, 0, 0
                if byte == _QUOTE:
                    is_quoted, quote_end = not is_quoted, index + 1
                continue
            is_last, cell_end = column == len(targets) - 1, index
            if is_last != (byte == _NEWLINE):
                return 0, 0, 0
            if is_last and index > cell_start and text[index - 1] == _BLANK:
                cell_end -= 1
            is_filled = is_number and cell_end > cell_start
            text[np.uint64(index)] = delimiter if is_filled else _BLANK
            if is_number:
                is_missing[np.uint64(cell_count)] = not is_filled
                cell_count, number_count = cell_count + 1, number_count + is_filled
            else:
                others[other_length] = delimiter
                other_length = _move_cell(text, cell_start, cell_end, others, other_length + 1)
            cell_start, column = index + 1, column + 1
            if is_last:
                row_count, column, others[other_length] = row_count + 1, 0, _NEWLINE
                row_start = other_length = other_length + (other_length > row_start)
    return row_count, number_count, other_length


@kernel(VECTOR, FLAGS, INT64S, types.int64, types.int64, MATRIX, holds_gil=True)
def _scatter_numbers(
    numbers: FloatArray, is_missing: BoolArray, targets: IntArray, first_row: int, end_row: int, columns: FloatArray
) -> None:
    cell = number = np.uint64(0)
    for row in range(first_row, end_row):
        for target in targets:
            if target >= 0:
                columns[np.uint64(target), np.uint64(row)] = np.nan if is_missing[cell] else numbers[number] + 0.0
                cell, number = cell + np.uint64(1), number + np.uint64(not is_missing[cell])
