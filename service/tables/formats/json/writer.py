"""Write the JSON response of a transform."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import BytesIO
from typing import Any

import msgspec
import numpy as np
import orjson

from service.arrays import FloatArray
from service.cells import to_python
from service.tables.formats.json.numbers import write_numbers
from service.tables.formats.json.objects import write_number_objects
from service.tables.formats.json.uniform_rows import define_row_type
from service.tables.result import ResultTable
from service.tables.table import Table

_MIN_CHUNKED_ROWS = 16
_CHUNK_CELLS = 1 << 17
# The hook receives the fragments that hold integers past 64 bits.
_ENCODER = msgspec.json.Encoder(enc_hook=lambda fragment: msgspec.Raw(orjson.dumps(fragment)))


def write_json_result(result: ResultTable, envelope: Mapping[str, Any]) -> bytes:
    request, names = result.request, result.layout.names
    rows: Any
    if request.has_object_rows and result.is_mirror:
        if request.row_count >= _MIN_CHUNKED_ROWS and request.has_uniform_keys:
            return _join_chunks(_write_object_chunks(result), result, envelope)
        rows = _build_object_rows(result)
    elif not result.is_matrix:
        rows = _build_array_rows(result)
    elif result.values.size <= _CHUNK_CELLS:
        rows = orjson.Fragment(write_numbers(result.values))
    else:
        chunks = (memoryview(write_numbers(chunk))[1:-1] for chunk in _split_rows(result.values))
        return _join_chunks(chunks, result, envelope)
    return _wrap_rows(rows, names, request, envelope)


def _join_chunks(chunks: Iterable[memoryview], result: ResultTable, envelope: Mapping[str, Any]) -> bytes:
    """Write the response around chunks of rows without brackets. It grows in one buffer, and is never copied whole."""
    # JSON has no NUL, so one marks where the chunks go.
    before, after = _wrap_rows(orjson.Fragment(b"[\0]"), result.layout.names, result.request, envelope).split(b"\0")
    body = BytesIO()
    for chunk in chunks:
        body.writelines((before, chunk))
        before = b","
    body.write(after)
    return body.getvalue()


def _split_rows(values: FloatArray) -> Iterator[FloatArray]:
    step = max(_CHUNK_CELLS // values.shape[1], 1)
    return (values[start : start + step] for start in range(0, len(values), step))


def _wrap_rows(document: Any, names: Sequence[Any], request: Table, envelope: Mapping[str, Any]) -> bytes:
    if request.envelope_key == "rows":
        document = {"ref": None, "columns": names, "rows": document, **envelope}
    elif request.envelope_key == "data":
        split_index = {} if request.split_index is None else {"index": request.split_index}
        document = {"columns": names, **split_index, "data": document}
    return orjson.dumps(document)


def write_json_lines_result(result: ResultTable) -> bytes:
    """Write one object for each row, or one array if the request has no names or asks for only the outputs."""
    if not (result.request.has_names and result.is_mirror):
        return write_json_lines(_build_array_rows(result))
    if result.request.has_uniform_keys and result.is_matrix and len(result.values) >= _MIN_CHUNKED_ROWS:
        return b"".join(_write_matrix_chunks(result, b"\n"))
    if result.request.has_uniform_keys:
        return b"".join(map(_ENCODER.encode_lines, _iter_object_chunks(result)))
    return write_json_lines(_build_object_rows(result))


def write_json_lines(rows: Iterable[Any]) -> bytes:
    return _ENCODER.encode_lines(rows)


def _build_array_rows(result: ResultTable) -> list[Any]:
    return list(zip(*result.merge_columns(result.values.T.tolist(), to_python, result.request.get_values), strict=True))


def _build_object_rows(result: ResultTable) -> list[dict[str, Any]]:
    names, anchors, _, _ = result.layout
    cells = result.values.tolist() if result.is_matrix else _build_array_rows(result)
    rows = [dict(zip(names, row, strict=False)) for row in cells]
    # A key that a row left out stays out of its response.
    for name, anchor in () if result.request.has_uniform_keys else zip(names, anchors, strict=True):
        for row in result.request.find_rows_without(anchor):
            del rows[row][name]
    return rows


def _write_object_chunks(result: ResultTable) -> Iterator[memoryview]:
    """Return the text of each chunk of objects, without brackets."""
    if not result.is_matrix:
        return (memoryview(_ENCODER.encode(chunk))[1:-1] for chunk in _iter_object_chunks(result))
    return _write_matrix_chunks(result, b",")


def _write_matrix_chunks(result: ResultTable, separator: bytes) -> Iterator[memoryview]:
    keys = list(map(str, result.layout.names))
    return (write_number_objects(chunk, keys, separator) for chunk in _split_rows(result.values))


def _iter_object_chunks(result: ResultTable) -> Iterator[list[Any]]:
    """Yield rows that all have the same keys. Only one chunk's numbers are Python objects at a time."""
    keys = tuple(map(str, result.layout.names))
    try:
        build_row = define_row_type(keys)
    except ValueError:

        def build_row(*cells: Any) -> dict[str, Any]:
            return dict(zip(keys, cells, strict=True))

    columns = result.merge_columns(result.values.T, to_python, result.request.get_values)
    step = max(_CHUNK_CELLS // len(columns), 1)
    for start in range(0, len(result.values), step):
        parts = (column[start : start + step] for column in columns)
        cells = (part.tolist() if isinstance(part, np.ndarray) else part for part in parts)
        yield list(map(build_row, *cells, strict=True))
