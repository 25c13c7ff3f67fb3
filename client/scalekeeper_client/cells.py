"""Convert Python, numpy and pandas values to and from Arrow and JSON, with one spelling in tables and options."""

import json
import sys
from collections.abc import Iterable, Mapping
from datetime import date, time
from typing import Any

import numpy as np
import pyarrow as pa

_NUMBER_TYPE_IDS = {pa.float64().id, pa.int64().id}


def to_arrow(cells: Any) -> pa.Array:
    """Convert a column. One that has no Arrow type, such as numbers mixed with text, becomes text."""
    try:
        array = pa.array(cells, from_pandas=True)
        if not _is_pandas_extension(array.type):
            return array
    except pa.ArrowException, OverflowError, TypeError:
        pass
    return pa.array([None if _is_missing(cell) else str(cell) for cell in cells], pa.string())


def to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    """Convert a column without loss: Arrow would keep JSON text, turn integers to floats, and drop a time zone."""
    data_type = column.type
    if data_type.id in _NUMBER_TYPE_IDS and not column.null_count:
        cells = column.to_numpy()
        return cells if cells.flags.writeable else cells.copy()
    if isinstance(data_type, pa.JsonType):
        return np.fromiter(to_python_values(column), object)
    has_nullable_integers = column.null_count and pa.types.is_integer(data_type)
    if has_nullable_integers or pa.types.is_date(data_type) or getattr(data_type, "tz", None):
        return np.array(column.to_pylist(), object)
    return np.require(decode_dictionary(column).to_numpy(), requirements="W")


def to_matrix(table: pa.Table) -> np.ndarray:
    """Return a float64 matrix, or an object matrix if the table has categories or dates."""
    if is_numeric(table):
        return np.array([column.to_numpy() for column in table.columns]).T
    matrix = np.empty(table.shape, object)
    for index, column in enumerate(table.columns):
        cells = to_numpy(column)
        # Assigning a datetime64 array would store nanosecond timestamps as integers.
        matrix[:, index] = list(cells) if cells.dtype.kind == "M" else cells
    return matrix


def is_numeric(table: pa.Table) -> bool:
    return all(data_type == pa.float64() for data_type in table.schema.types)


def to_python_values(column: pa.ChunkedArray) -> list[Any]:
    values = column.to_pylist()
    return [text and json.loads(text) for text in values] if isinstance(column.type, pa.JsonType) else values


def decode_dictionary(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def to_list(values: Any) -> list[Any]:
    """Return the items of a collection. A string or a number is one item."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def to_json(value: Any) -> str:
    return str(value) if type(value) is int else json.dumps(_to_builtin(value))


def _to_builtin(value: Any) -> Any:
    match value:
        case None | str() | int() | float():
            return value
        case date() | time():
            return value.isoformat()
        case pa.Scalar():
            return _to_builtin(value.as_py())
        case np.generic():
            # `item` returns a nanosecond timestamp as an integer.
            item = (value.astype("datetime64[us]") if value.dtype == "datetime64[ns]" else value).item()
            return float(item) if isinstance(item, np.floating) else _to_builtin(item)
        case Mapping():
            return dict(zip(map(_to_builtin, value), _to_builtin(value.values()), strict=True))
        case Iterable():
            return [None if _is_missing(item) else _to_builtin(item) for item in value]
    return str(value)


def _is_missing(cell: Any) -> bool:
    pandas = sys.modules.get("pandas")
    result = pandas.isna(cell) if pandas else cell is None or cell != cell
    return result is True or result is np.True_


def _is_pandas_extension(data_type: pa.DataType) -> bool:
    """Detect periods and intervals, whose storage means nothing outside pandas: March 2024 is 650."""
    data_type = data_type.value_type if pa.types.is_dictionary(data_type) else data_type
    return getattr(data_type, "extension_name", "").startswith("pandas.")
