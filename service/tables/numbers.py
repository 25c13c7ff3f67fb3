"""Convert columns of any type to float64, one whole column at a time."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product, repeat
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from service.arrays import BoolArray, FloatArray
from service.caches import bounded_cache
from service.cells import MISSING_WORDS, is_text
from service.errors import ValidationError
from service.messages import format_list, format_value
from service.tables import patterns

MISSING_IN_ANY_CASE = sorted(
    {"".join(letters) for word in MISSING_WORDS for letters in product(*zip(word, word.upper(), strict=True))}
)
_MISSING_ARRAY = pa.array(MISSING_IN_ANY_CASE)
_MAX_REPORTED_COLUMNS = 50
_MIN_THREADED_ROWS = 250_000
_MAX_PYTHON_MATCHES = 256
_is_float_literal = re.compile(f"{patterns.BARE_NUMBER['.']}|[+-]?(?i:inf(?:inity)?)").fullmatch


class NumberColumn(NamedTuple):
    """If `allows_booleans` is None, as at a fit, booleans are valid only in a column whose numbers are all 0 or 1."""

    position: int
    name: str
    na_values: tuple[str, ...]
    allows_booleans: bool | None = None


class InvalidCells(NamedTuple):
    """The first of the `total` cells of a column that are not finite numbers."""

    column: str
    row: int
    cell: str
    total: int
    is_infinite: bool = False


def convert_columns(
    columns: Sequence[NumberColumn], cells: Sequence[pa.ChunkedArray], row_count: int, mark: str | None
) -> tuple[FloatArray, list[InvalidCells]]:
    """Return a column-major matrix and the cells that failed. Only with a decimal `mark` may text group its digits."""
    matrix = np.empty((row_count, len(columns)), order="F")
    if row_count < _MIN_THREADED_ROWS:
        return matrix, list(filter(None, map(_convert_column, columns, cells, matrix.T, repeat(mark))))
    with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
        return matrix, list(filter(None, pool.map(_convert_column, columns, cells, matrix.T, repeat(mark))))


def check_invalid_cells(invalid: Sequence[InvalidCells], hint: str = "") -> None:
    if infinite := next((each for each in invalid if each.is_infinite), None):
        raise ValidationError(
            "infinite_value",
            f"Column {format_value(infinite.column)} must hold finite numbers; got {format_value(infinite.cell)}. "
            "Correct the cell or leave it empty. At a fit, `na_values` can declare it missing.",
            row=infinite.row,
            column=infinite.column,
        )
    if not invalid:
        return
    reports = [
        f"column {format_value(each.column)} has {format_value(each.cell)}"
        + (f" in row {each.row}" if each.row != invalid[0].row else "")
        + (f" and {each.total - 1:,} more" if each.total > 1 else "")
        for each in invalid[:_MAX_REPORTED_COLUMNS]
    ]
    if others := [each.column for each in invalid[_MAX_REPORTED_COLUMNS:]]:
        reports.append(f"also {format_list(others, len(others))}")
    raise ValidationError(
        "not_a_number",
        f"Expected plain numbers, but {'; '.join(reports)}. Correct the cells or leave them empty. At a fit, list a "
        f"spelling that means missing in `na_values`, name the column in `keep` or `drop`, or make it categorical with "
        f"`categorical=one_hot` or `per_feature`.{hint}",
        row=invalid[0].row,
        column=invalid[0].column,
    )


def is_numeric_type(data_type: pa.DataType) -> bool:
    checks = (types.is_floating, types.is_integer, types.is_boolean, types.is_decimal, types.is_null)
    return any(check(data_type) for check in checks)


def is_all_digits(texts: pa.ChunkedArray) -> bool:
    return all(pc.all(pc.ascii_is_decimal(part), min_count=0).as_py() for part in (texts[:100], texts[100:]))


def match_pattern(texts: pa.ChunkedArray, pattern: str) -> BoolArray:
    if len(texts) <= _MAX_PYTHON_MATCHES:
        # Arrow compiles the pattern on every call, which dominates in a short, wide table.
        match = re.compile(pattern).fullmatch
        return np.array([text is not None and bool(match(text)) for text in texts.to_pylist()], bool)
    return pc.match_substring_regex(texts, f"^(?:{pattern})$").fill_null(False).to_numpy()


def is_full_match(texts: pa.ChunkedArray, pattern: str) -> bool:
    """Return whether every filled cell matches. The first cells usually decide it."""
    parts = (texts[:100], texts[100:])
    return all(np.count_nonzero(match_pattern(part, pattern)) == len(part) - part.null_count for part in parts)


def may_contain(texts: pa.ChunkedArray, characters: str) -> bool:
    """Search the raw buffers for the first byte of a character. They also hold cells that are null or sliced away."""
    buffers = (bytes(chunk.buffers()[2] or b"") for chunk in texts.chunks)
    return any(character.encode()[0] in data for data in buffers for character in characters)


def mask_missing_texts(texts: pa.ChunkedArray, na_values: Sequence[str] = ()) -> pa.ChunkedArray:
    """Replace the missing-value words and `na_values`, in any case, by null."""
    if not na_values and is_all_digits(texts):
        return texts
    is_missing = pc.is_in(texts, _MISSING_ARRAY)
    if na_values:
        is_missing = pc.or_(is_missing, find_spellings(texts, na_values))
    return pc.if_else(is_missing, None, texts) if pc.any(is_missing).as_py() else texts


def find_spellings(texts: pa.ChunkedArray, spellings: Sequence[str]) -> pa.ChunkedArray:
    return pc.is_in(pc.utf8_lower(texts), pc.utf8_lower(pa.array([each.strip() for each in spellings], texts.type)))


@bounded_cache
def parse_missing_numbers(na_values: tuple[str, ...]) -> list[float]:
    return [float(value) for value in na_values if _is_float_literal(value.strip())]


def _convert_column(
    column: NumberColumn, cells: pa.ChunkedArray, out: FloatArray, mark: str | None
) -> InvalidCells | None:
    if types.is_boolean(cells.type) and column.allows_booleans is False:
        cells = cells.cast(pa.string())
    if is_text(cells.type):
        is_invalid = _parse_texts(mask_missing_texts(cells, column.na_values), mark, column.allows_booleans, out)
        if is_invalid is not None and is_invalid.any():
            row = int(is_invalid.argmax())
            return InvalidCells(column.name, row, cells[row].as_py(), int(is_invalid.sum()))
    elif not is_numeric_type(cells.type):
        raise ValidationError(
            "not_a_number",
            f"Column {format_value(column.name)} must have a numeric type; got {format_value(cells.type)}.",
            column=column.name,
        )
    elif len(out):
        # Arrow's direct cast of a decimal can miss the nearest float64. Parsing its digits cannot.
        numbers = (cells.cast(pa.string()) if types.is_decimal(cells.type) else cells).cast(pa.float64(), safe=False)
        np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in numbers.chunks], out=out)
    for number in parse_missing_numbers(column.na_values):
        out[out == number] = np.nan
    if (is_infinite := np.isinf(out)).any():
        row = int(is_infinite.argmax())
        return InvalidCells(column.name, row, str(cells[row].as_py()), 1, is_infinite=True)
    with np.errstate(invalid="ignore"):
        out += 0.0
    return None


def _parse_texts(
    texts: pa.ChunkedArray, mark: str | None, allows_booleans: bool | None, out: FloatArray
) -> BoolArray | None:
    """Fill `out`, and return the mask of the filled cells that are not numbers, or None if all are."""
    if len(texts) > _MAX_PYTHON_MATCHES and is_all_digits(texts):
        out[:] = texts.cast(pa.float64()).to_numpy()
        return None
    is_number = match_pattern(texts, patterns.NUMBER[mark] if mark else patterns.BARE_NUMBER["."])
    are_all_numbers = np.count_nonzero(is_number) == len(texts) - texts.null_count
    digits = texts if are_all_numbers else pc.if_else(is_number, texts, None)
    if mark:
        replacements = dict.fromkeys(patterns.OTHER_MARK[mark] + patterns.GROUP_SEPARATORS, "")
        for old, new in (replacements | {patterns.MINUS_SIGN: "-", mark: "."}).items():
            if old != new and may_contain(digits, old):
                digits = pc.replace_substring(digits, old, new)
    out[:] = digits.cast(pa.float64()).to_numpy()
    if are_all_numbers:
        return None
    is_invalid = texts.is_valid().to_numpy() & ~is_number
    words = {patterns.INFINITY: np.inf, patterns.NOT_A_NUMBER: np.nan}
    if np.isin(out[is_number], (0, 1)).all() if allows_booleans is None else allows_booleans:
        words |= {patterns.TRUE: 1.0, patterns.FALSE: 0.0}
    for pattern, number in words.items():
        is_word = match_pattern(texts, pattern)
        out[is_word] = number
        is_invalid &= ~is_word
    return is_invalid
