"""Read the top of a CSV: its delimiter, title lines and header."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from service.arrays import ByteBuffer
from service.errors import ValidationError
from service.limits import Limits
from service.messages import format_list
from service.tables.formats.csv import lines
from service.tables.formats.csv.delimiter import detect_delimiter
from service.tables.formats.csv.header import count_title_rows, is_data_row, is_value
from service.tables.formats.csv.lines import Record
from service.tables.formats.csv.rewriting import escape_literal_quotes, normalize_blanks
from service.tables.names import get_positional_names
from service.tables.table import check_table_size
from service.tables.upload import CsvOptions

_SAMPLE_ROWS = 48
_SAMPLE_BYTES = 1 << 16
_MAX_EMPTY_ROWS = 100_000
_BYTE_ORDER_MARKS = re.compile(rb"(?:\xef\xbb\xbf)*+")
# Blank lines, and all comments but the last, which may be the header. They can outnumber the sample.
_PREAMBLE = re.compile(rb"(?:[ \t]*+[\r\n]++|#(?: [^\r\n]*+)?[\r\n]++(?=#))*+")
_has_line_end = re.compile("[\r\n]").search
_SEP_LINE = re.compile(rb'"?sep=([,;\t|:^~ ])"?[,;\t]*(?:\r\n?|\n|$)', re.IGNORECASE)


@dataclass(frozen=True)
class Head:
    """The data rows are `data[start:end]`, and `sample` has the first of them."""

    data: ByteBuffer
    start: int
    end: int
    delimiter: str
    names: tuple[str, ...]
    has_names: bool
    sample: list[Record]

    @cached_property
    def line_end_count(self) -> int:
        """The line ends between the rows, and within them."""
        last_end_length = 2 if self.data[self.end - 2 : self.end] == b"\r\n" else 1
        return lines.count_line_ends(self.data, self.start, max(self.start, self.end - last_end_length))

    @cached_property
    def has_quotes(self) -> bool:
        return self.contains(b'"')

    def contains(self, text: bytes) -> bool:
        return self.data.find(text, self.start, self.end) >= 0


def read_head(
    data: ByteBuffer, options: CsvOptions, preferred: str | None, expected: Collection[str], limits: Limits
) -> Head:
    """Locate the header and rows. `preferred` breaks a tie of delimiters, and `expected` names are always a header."""
    start, delimiter = _skip_pattern(_BYTE_ORDER_MARKS, data, 0), options.delimiter
    declared = _SEP_LINE.match(data, start)
    start = lines.skip_lines(data, start, options.skip_rows)
    if declared:
        start = _skip_pattern(_BYTE_ORDER_MARKS, data, max(start, declared.end()))
        delimiter = delimiter or declared[1].decode()
    start = _skip_pattern(_PREAMBLE, data, start)
    end = lines.find_rows_end(data, start, options.skip_footer or 0)

    def sample_rows(delimiter: str) -> list[Record]:
        rows = islice(lines.iter_records(data, start, end, delimiter, limits), _MAX_EMPTY_ROWS)
        return list(islice((row for row in rows if "".join(row.cells).strip()), _SAMPLE_ROWS))

    has_names = options.header is not False
    delimiter = delimiter or detect_delimiter(_get_first_lines(data, start, end), sample_rows, preferred, has_names)
    if delimiter == " ":
        data = normalize_blanks(data, start, end)
        end = lines.find_rows_end(data, start, options.skip_footer or 0)
    if not (rows := sample_rows(delimiter)):
        raise ValidationError(
            "no_rows",
            "The CSV has no header and no rows. Send a line of column names and then the rows (curl needs "
            "--data-binary @file), and check that `skip_rows` and `skip_footer` leave some.",
        )
    if has_names:
        if _has_row_names(data, rows, delimiter):
            # R escapes a quote with a backslash. The replacement has the same length.
            data = data[:].replace(b'\\"', b'""') if data[start] == ord('"') else data
            rows = sample_rows(delimiter)
            rows[0].cells.insert(0, "")
        header, *rows = rows[count_title_rows(data, rows) :]
        names = [unicodedata.normalize("NFC", cell.strip()) for cell in header.cells[: _count_columns(header, rows)]]
        check_table_size(0, width := len(names), limits)
        if _has_line_end("".join(names)):
            lines.check_quotes(data, start, header.end, delimiter)
        if options.header is None and not (expected and set(names).issuperset(expected)) and is_data_row(names, rows):
            raise ValidationError(
                "ambiguous_header",
                f"Expected column names; got numbers: {format_list(names, 8)}. Send `header=false` if this line is a "
                "row of data (the columns are then x0, x1, …), or `header=true` if these are the names.",
                line=lines.find_line_number(data, header.start),
            )
        start = header.end
    else:
        while len(rows[0].cells) == 1 < len(rows[-1].cells) and not is_value(rows[0].cells[0].strip()):
            rows = rows[1:]
        start, width = rows[0].start, len(rows[0].cells)
    if delimiter == "\t" and (escaped := escape_literal_quotes(data, start, end, width)) is not data:
        data, end = escaped, end + len(escaped) - len(data)
        rows = sample_rows(delimiter)
    if not has_names:
        check_table_size(0, len(rows[0].cells), limits)
        names = list(get_positional_names(len(rows[0].cells)))
    return Head(data, start, end, delimiter, tuple(names), has_names, rows)


def _has_row_names(data: ByteBuffer, rows: list[Record], delimiter: str) -> bool:
    """Detect R's write.table, which starts each row with a name of its own and gives that column no header."""
    header, *body = rows
    if not body or any(len(row.cells) != len(header.cells) + 1 for row in body) or not all(header.cells):
        return False
    names = [row.cells[0] for row in body]
    if len(set(names)) < len(names) or not any(row.cells[-1].strip() for row in body):
        return False
    # A row with no value may be the header, below a title.
    has_values = any(map(is_value, body[0].cells[1:]))
    if all(data[row.start] == ord('"') for row in rows):
        return has_values or (len(header.cells) > 1 and not any(map(is_value, body[-1].cells[1:])))
    # With `quote = FALSE`, a comma too many is more likely in a name or a number.
    is_numbered = len(names) > 1 and names == [str(number + 1) for number in range(len(names))]
    is_title = len(header.cells) == 1 and not is_numbered
    return delimiter != "," and has_values and not is_title and (is_numbered or not any(map(is_value, names)))


def count_used_cells(row: Record) -> int:
    """Count the cells up to the last filled one."""
    return next((count for count in range(len(row.cells), 0, -1) if row.cells[count - 1].strip()), 0)


def _count_columns(header: Record, rows: list[Record]) -> int:
    """Count the columns. After the last name only a column full of words counts: a stray cell is a ragged row."""
    width = count_used_cells(header)
    while rows and width < len(header.cells):
        cells = ["".join(row.cells[width : width + 1]).strip() for row in rows]
        if not all(cells) or any(map(is_value, cells)):
            break
        width += 1
    return width


def _skip_pattern(pattern: re.Pattern[bytes], data: ByteBuffer, start: int) -> int:
    return match.end() if (match := pattern.match(data, start)) else start


def _get_first_lines(data: ByteBuffer, start: int, end: int) -> bytes:
    stop = min(end, start + _SAMPLE_BYTES)
    first_lines = data[start:stop].splitlines(keepends=True)
    return b"".join((first_lines if stop == end else first_lines[:-1] or first_lines)[:_SAMPLE_ROWS])
