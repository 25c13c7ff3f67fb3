"""Write CSV responses, with numbers that read back to the same bits and text that is safe in a spreadsheet."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from service.arrays import FloatArray
from service.cells import is_text, to_python
from service.input_schema import Dialect
from service.tables.patterns import AMBIGUOUS, FORMULA_START, NULL_SPELLINGS, is_number
from service.tables.result import ResultTable
from service.tables.upload import CSV_FORMATS, Format

type Column = pa.Array | FloatArray

_CHUNK_ROWS = 32_768
_is_formula = re.compile(rf"[\t\r]|\s*+(?!-$){FORMULA_START}").match
# A spreadsheet in another locale splits at another delimiter, and would find a formula after it.
_has_inner_formula = re.compile(rf"[,;\t|] *+{FORMULA_START}").search
_is_all_ambiguous = re.compile(rf"(?:{AMBIGUOUS['.']}|[,\n])*+".encode()).fullmatch


def write_csv_result(result: ResultTable, format: Format, escape: bool) -> bytes:
    request, columns, outputs = result.request, [result.values], result.layout.outputs
    if not result.is_matrix:
        columns = result.merge_columns(result.values.T, lambda decoded: decoded, request.get_column)
    is_from_csv = request.format in CSV_FORMATS
    verbatim = {index for index, output in enumerate(outputs) if output is None} if is_from_csv else ()
    names = list(map(str, result.layout.names)) if request.has_names or not is_from_csv else None
    return write_csv(names, columns, format, request.dialect, escape, verbatim)


def write_csv(
    names: list[str] | None,
    columns: Sequence[Column],
    format: Format,
    dialect: Dialect,
    escape: bool,
    verbatim: Collection[int] = (),
) -> bytes:
    """Write columns, of which a matrix stands for several. NaN and null become empty cells.

    Text such as NA is quoted, so that it reads back as text, except in the `verbatim` columns of a CSV request.
    """
    delimiter, mark = "\t" if format is Format.TSV else dialect.delimiter, dialect.decimal
    header = _quote_texts(names or [], delimiter, escape)
    if delimiter == " " and '""' in header:
        # Quoted throughout, as R writes it, the header shows its delimiter.
        header = [name if name.startswith('"') else f'"{name}"' for name in header]
    pieces = [] if names is None else [(delimiter.join(header) + "\n").encode()]
    # Readers skip a row with no filled cell, so such a row spells its missing numbers.
    missing_cells = [
        cell
        for column in columns
        for cell in (["NaN"] * math.prod(column.shape[1:]) if isinstance(column, np.ndarray) else [""])
    ]
    blank = delimiter * (len(missing_cells) - 1)
    filler = delimiter.join(missing_cells) if blank else '""'
    for start in range(0, len(columns[0]) if columns else 0, _CHUNK_ROWS):
        chunk = [column[start : start + _CHUNK_ROWS] for column in columns]
        if len(chunk) == 1 and isinstance(chunk[0], np.ndarray) and chunk[0].ndim > 1 and not np.isnan(chunk[0]).any():
            pieces += [_format_numbers(chunk[0], delimiter, mark), b"\n"]
            continue
        parts = list(_format_columns(chunk, delimiter, mark, escape, verbatim))
        lines = parts[0] if len(parts) == 1 else list(map(delimiter.join, zip(*parts, strict=True)))
        if blank in lines:
            lines = [filler if line == blank else line for line in lines]
        pieces += ["\n".join(lines).encode(), b"\n"]
    return b"".join(pieces)


def _format_columns(
    columns: list[Column], delimiter: str, mark: str, escape: bool, verbatim: Collection[int]
) -> Iterator[list[str]]:
    """Yield the text of each row, for each text column and for each run of float columns."""
    for are_floats, run in groupby(
        enumerate(columns), lambda item: isinstance(item[1], np.ndarray) or item[1].type == pa.float64()
    ):
        if are_floats:
            arrays = [each if isinstance(each, np.ndarray) else each.to_numpy(zero_copy_only=False) for _, each in run]
            matrix = arrays[0] if arrays[0].ndim > 1 else np.column_stack(arrays)
            yield _format_numbers(matrix, delimiter, mark).decode().split("\n")
            continue
        for index, column in run:
            texts = _quote_texts(_to_texts(column, mark), delimiter, escape)
            if index not in verbatim and not NULL_SPELLINGS.isdisjoint(texts):
                texts = [f'"{text}"' if text in NULL_SPELLINGS else text for text in texts]
            yield texts


def _format_numbers(matrix: FloatArray, delimiter: str, mark: str) -> bytes:
    text = _write_number_lines(matrix)
    if b"n" in text:
        # A run of spaces is one delimiter, so it cannot enclose an empty cell.
        text = text.replace(b"null", b"NA" if delimiter == " " else b"")
    if delimiter + mark != ",." and _is_all_ambiguous(text):
        # When it is sent back, 1.1250 has one reading and 1.125 has two.
        text = re.sub(rb"\.[0-9]{3}", rb"\g<0>0", text)
    if delimiter == mark:
        text = b'"' + text.replace(b",", b'","').replace(b"\n", b'"\n"').replace(b".", b",") + b'"'
    elif delimiter + mark != ",.":
        text = text.replace(b",", delimiter.encode())
        text = text if mark == "." else text.replace(b".", mark.encode())
    return text


def _write_number_lines(matrix: FloatArray) -> bytes:
    """Return a line of comma-separated JSON numbers for each row."""
    text, width = orjson.dumps(matrix.ravel(), option=orjson.OPT_SERIALIZE_NUMPY), matrix.shape[1]
    if len(matrix) == 1:
        return text[1:-1]
    codes = np.frombuffer(text, np.uint8)[1:-1].copy()
    codes[np.flatnonzero(codes == ord(","))[width - 1 :: width]] = ord("\n")
    return codes.tobytes()


def _to_texts(column: pa.Array, mark: str) -> list[str]:
    if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        column = column.cast(pa.string())
    if is_text(column.type):
        return (column.fill_null("") if column.null_count else column).to_pylist()
    return [_to_text(value, mark) for value in to_python(column)]


def _to_text(value: Any, mark: str) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    text = orjson.dumps(value).decode()
    return text.replace(".", mark) if isinstance(value, float) else text


def _quote_texts(texts: list[str], delimiter: str, escape: bool) -> list[str]:
    special = re.escape(delimiter) + r'"\r\n'
    if delimiter == " " and "" in texts:
        quoted = _quote_texts([text or "x" for text in texts], delimiter, escape)
        return [cell if text else '""' for text, cell in zip(texts, quoted, strict=True)]
    if not re.search(rf"[{special}]|(?:\0\s*+|[,;\t|] *+){FORMULA_START}|\0\t", "\0" + "\0".join(texts)):
        return texts
    needs_quotes = re.compile(f"[{special}]").search

    def quote_text(text: str) -> str:
        if escape and _is_formula(text) and not is_number(text):
            text = "'" + text
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) or _has_inner_formula(text) else text

    return list(map({text: quote_text(text) for text in set(texts)}.__getitem__, texts))
