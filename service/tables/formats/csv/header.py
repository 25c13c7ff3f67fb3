"""Find the header among a CSV's first rows, and check that it is not data."""

import re
from collections import Counter
from itertools import pairwise

from service.arrays import ByteBuffer
from service.cells import MISSING_WORDS
from service.tables.formats.csv.lines import Record
from service.tables.patterns import FORMATTED_NUMBER, SPREADSHEET_ERROR, is_number

_VALUE_WORDS = "|".join(map(re.escape, filter(None, (*MISSING_WORDS, "true", "false", "-"))))
is_value = re.compile(f"{FORMATTED_NUMBER}|{SPREADSHEET_ERROR}|(?i:{_VALUE_WORDS})").fullmatch
_is_year = re.compile("(19|20)[0-9]{2}").fullmatch
_is_prose = re.compile(rb"^#|[,:] |:[,;\t|]").search


def count_title_rows(data: ByteBuffer, rows: list[Record]) -> int:
    """Count the rows above the header. In doubt the count is too low, which causes an error and loses no row."""

    def has_gap_below(index: int) -> bool:
        blank_line = data[rows[index].start : rows[index].end].splitlines()[-1] == b""
        return blank_line or (index + 1 < len(rows) and rows[index].end < rows[index + 1].start)

    def is_prose(index: int) -> bool:
        return bool(_is_prose(data[rows[index].start : rows[index].end]))

    if _has_leading_header(rows) and not has_gap_below(0):
        return 0
    lower = rows[len(rows) // 2 :]
    widths = Counter(len(row.cells) for row in lower if len(row.cells) > 1 or not _is_all_words(row)) or Counter([1])
    width = max(widths, key=lambda width: (widths[width], width))
    used = set().union(*(_find_filled_cells(row) for row in lower if len(row.cells) == width)) or {0}
    # The first column may be an index, which has no name.
    named = used - {min(used)} or used

    def is_full_width(index: int) -> bool:
        filled = _find_filled_cells(rows[index])
        return filled >= named and (len(filled) > 1 or len(rows[index].cells) == width)

    header = next((index for index in range(len(rows)) if is_full_width(index)), 0)
    values = [cell.strip() for cell in rows[header].cells if is_value(cell.strip())]
    if header and values and not (has_gap_below(header - 1) and all(map(_is_year, values))):
        # This may be the first row of data, so skip only what cannot be a header: a single cell at the left.
        header = next((index for index in range(header) if max(_find_filled_cells(rows[index])) > min(used)), header)
    # A title can be as wide as the table. A blank line then separates it from the header above the numbers.
    for index in range(header + 1, len(rows) - 1):
        if not is_full_width(index) or is_prose(index):
            continue
        is_title = width == 1 or is_prose(header) or not _is_all_words(rows[header])
        is_separated = (has_gap_below(index - 1) and not has_gap_below(index)) or rows[index - 1].cells[0].startswith(
            "# "
        )
        if is_title and is_separated and _is_all_words(rows[index]) and not _is_all_words(rows[index + 1]):
            return index
        if not _is_all_words(rows[index]):
            break
    return header


def is_data_row(names: list[str], rows: list[Record]) -> bool:
    """Return whether every numeric column has a number as its name, and the names are not a series such as years."""
    numbers = list(filter(is_number, names))
    if not numbers:
        return False
    words = {position: name for position, name in enumerate(names) if name and not is_number(name)}
    if not words:
        return True
    below = [(name, row.cells[at].strip()) for row in rows for at, name in words.items() if at < len(row.cells)]
    if not below or any(is_number(cell) and name.lower() not in MISSING_WORDS for name, cell in below):
        return False
    if any(name == cell or name.lower() in MISSING_WORDS for name, cell in below):
        return True
    if all(map(_is_year, numbers)):
        return False
    if not all(re.fullmatch(r"[0-9]+(\.[0-9]+)?" if len(numbers) > 4 else "[0-9]+", number) for number in numbers):
        return True
    return not all(low < high for low, high in pairwise(map(float, numbers)))


def _has_leading_header(rows: list[Record]) -> bool:
    """Detect the usual file: a full first row, as wide as the others, with values directly below it."""
    width = len(rows[0].cells)
    is_even = all(len(row.cells) == width for row in rows) and all(map(str.strip, rows[0].cells))
    return is_even and (len(rows) == 1 or not _is_all_words(rows[1]))


def _find_filled_cells(row: Record) -> set[int]:
    return {position for position, cell in enumerate(row.cells) if cell.strip()}


def _is_all_words(row: Record) -> bool:
    return not any(map(is_value, map(str.strip, row.cells)))
