"""The lines and records of a CSV's bytes, for its header, line numbers and errors. pyarrow parses the body."""

import csv
import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from service.arrays import ByteBuffer
from service.errors import ValidationError
from service.limits import Limits
from service.tables.table import check_decoded_size, check_table_size, count_byte

csv.field_size_limit(sys.maxsize)

QUOTED = re.compile(rb'"[^"]*"')
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|$)")
_LINE_WITH_BLANK_LINES = re.compile(rb"[^\r\n]+[\r\n]*|[\r\n]+")
_PADDING = b" \t\r\n,;|\x1a"
_MAX_UNCHECKED_RECORD_BYTES = 100_000
_WINDOW_BYTES = 1 << 18
_OTHER_FORMATS = {b"PK\3\4": "an Excel workbook or a zip", b"\x1f\x8b": "gzip", b"PAR1": "Parquet"}


class Record(NamedTuple):
    """`start` and `end` are byte offsets. `end` is past any blank lines that follow."""

    start: int
    end: int
    cells: list[str]


def convert_to_utf8(data: ByteBuffer, charset: str, limits: Limits) -> ByteBuffer:
    if charset == "utf-8" and ((type(data) is bytes and data.isascii()) or _is_utf8(data)):
        return data
    try:
        data = str(data, charset).encode()
    except UnicodeError as error:
        offset = getattr(error, "start", 0)
        actual = next((name for magic, name in _OTHER_FORMATS.items() if data[:4].startswith(magic)), None)
        raise ValidationError(
            "wrong_charset",
            f"Expected {charset.upper()} text; got the bytes {data[offset : offset + 4].hex(' ')}. "
            + (f"The body looks like {actual}, not a CSV. " if actual else "")
            + "Save the file as CSV UTF-8, or name its character set: `charset=windows-1252` for Excel's plain CSV in "
            "western Europe and the Americas, `charset=utf-16` for its Unicode text.",
            line=find_line_number(data, offset),
        ) from None
    check_decoded_size(len(data), limits)
    return data


def _is_utf8(data: ByteBuffer) -> bool:
    """Validate in place. Decoding would make a copy up to four times as large."""
    offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
    try:
        pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(data)]).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def count_line_ends(data: ByteBuffer, start: int, end: int) -> int:
    count = count_byte(data, b"\n", start, end)
    if data.find(b"\r", start, end) >= 0:
        windows = (data[at : min(at + _WINDOW_BYTES + 1, end)] for at in range(start, end, _WINDOW_BYTES))
        count += count_byte(data, b"\r", start, end) - sum(window.count(b"\r\n") for window in windows)
    return count


def find_line_number(data: ByteBuffer, offset: int) -> int:
    return 1 + count_line_ends(data, 0, offset)


def skip_lines(data: ByteBuffer, start: int, count: int) -> int:
    for line in islice(_LINE.finditer(data, start), min(count, len(data))):
        start = line.end()
    return start


def find_rows_end(data: ByteBuffer, start: int, skip_footer: int) -> int:
    """Return the end of the last filled line, after leaving out `skip_footer` filled lines."""
    end = _strip_padding(data, start, len(data))
    for _ in range(skip_footer):
        if (end := _strip_padding(data, start, find_line_start(data, start, end))) == start:
            break
    return start if end == start else skip_lines(data, end, 1)


def find_line_start(data: ByteBuffer, start: int, offset: int) -> int:
    # The window grows, because a file usually lacks one of the two characters.
    window = 256
    while True:
        window_start = max(start, offset - window)
        found = max(data.rfind(b"\n", window_start, offset), data.rfind(b"\r", window_start, offset))
        if found >= 0 or window_start == start:
            return max(found + 1, start)
        window *= 8


def _strip_padding(data: ByteBuffer, start: int, end: int) -> int:
    while end > start:
        window_start = max(start, end - 1024)
        if length := len(data[window_start:end].rstrip(_PADDING)):
            return window_start + length
        end = window_start
    return start


def iter_records(data: ByteBuffer, start: int, end: int, delimiter: str, limits: Limits) -> Iterator[Record]:
    record_start = offset = start

    def iter_lines() -> Iterator[str]:
        nonlocal offset
        width, separator = 0, delimiter.encode()
        for match in _LINE_WITH_BLANK_LINES.finditer(data, start, end):
            line, offset = match[0], match.end()
            # Reject a record of millions of cells before it becomes a list.
            width = width + line.count(separator) if offset - record_start > _MAX_UNCHECKED_RECORD_BYTES else 0
            if width > _MAX_UNCHECKED_RECORD_BYTES:
                is_first_line = match.start() == record_start
                check_table_size(0, QUOTED.sub(b"", line).count(separator) if is_first_line else width, limits)
            yield line.decode()

    for cells in csv.reader(iter_lines(), delimiter=delimiter, skipinitialspace=True):
        yield Record(record_start, offset, cells)
        record_start = offset


def check_quotes(data: ByteBuffer, start: int, end: int, delimiter: str) -> None:
    """Reject a stray opening quote, which would merge the following rows into one cell."""
    edge, padding = re.escape(delimiter).encode() + rb"\r\n", b"" if delimiter == " " else b" *+"
    pattern = rb'(?:(?<![^%b])|(?<=\xef\xbb\xbf))%b"((?:[^"]++|"")*+)(?:"[ \t]*?(?=[%b]|\Z)()|(")|\Z)'
    for cell in re.compile(pattern % (edge, padding, edge)).finditer(data, start, end):
        if cell[2] is None and (cell[3] is None or count_line_ends(data, *cell.span(1))):
            raise ValidationError(
                "unclosed_quote",
                "A cell opens a quote that is not closed at the cell's end. Close the quote, and write a quote inside "
                'a quoted cell twice ("").',
                line=find_line_number(data, cell.start()),
            )
