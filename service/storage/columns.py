"""Combine the parts of a stored column, which different requests may have sent in different types."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from service.arrays import BoolArray
from service.cells import from_python, is_text, to_comparison_keys, to_python
from service.dates import is_datetime


def decode_dictionary(column: pa.Array) -> pa.Array:
    return column.dictionary.take(column.indices) if pa.types.is_dictionary(column.type) else column


def compute_max_cell_bytes(column: pa.Array) -> int:
    """Return the size of the longest cell or, for a nested type, an upper bound on it."""
    if pa.types.is_dictionary(column.type):
        return compute_max_cell_bytes(column.dictionary)
    if isinstance(column.type, pa.BaseExtensionType):
        return compute_max_cell_bytes(column.storage)
    if is_text(column.type):
        return pc.max(pc.binary_length(column)).as_py() or 0
    return 8 if pa.types.is_primitive(column.type) else column.nbytes


def compact_column(column: pa.Array) -> pa.Array:
    """Drop the dictionary entries that no row uses, and narrow the codes to the smallest integer type."""
    if not pa.types.is_dictionary(column.type):
        return column
    used = column.indices.dictionary_encode()
    index_type = pa.from_numpy_dtype(np.min_scalar_type(-len(used.dictionary) - 1))
    return pa.DictionaryArray.from_arrays(used.indices.cast(index_type), column.dictionary.take(used.dictionary))


def concatenate_columns(parts: Sequence[pa.Array]) -> pa.Array:
    """Copy `parts` into one array. If their types differ, the result holds each cell as JSON, which loses nothing."""
    # Arrow can write a dictionary of JSON values, but cannot read it back.
    if all(pa.types.is_dictionary(part.type) and part.type.value_type == parts[0].type.value_type for part in parts):
        offsets = np.cumsum([0, *(len(part.dictionary) for part in parts[:-1])], dtype=np.int32)
        indices = [pc.add(part.indices.cast(pa.int32()), offset) for part, offset in zip(parts, offsets, strict=True)]
        dictionary = concatenate_columns([part.dictionary for part in parts])
        return pa.DictionaryArray.from_arrays(pa.concat_arrays(indices), dictionary, safe=False)
    parts = [decode_dictionary(part) for part in parts]
    if all(part.type == parts[0].type for part in parts):
        return pa.concat_arrays(parts)
    return pa.concat_arrays([_to_json_column(part) for part in parts])


def convert_column(column: pa.Array, data_type: pa.DataType) -> pa.Array:
    """Cast `column` to the `data_type` of the stored cells if every cell keeps its meaning, else return it as it is."""
    if pa.types.is_dictionary(column.type):
        if not pa.types.is_dictionary(data_type):
            return convert_column(decode_dictionary(column), data_type)
        return pa.DictionaryArray.from_arrays(column.indices, convert_column(column.dictionary, data_type.value_type))
    if column.type == data_type:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), data_type)
    if isinstance(data_type, pa.JsonType):
        return _to_json_column(column)
    with suppress(pa.ArrowException):
        plain = from_python(to_python(column))
        converted = plain.cast(data_type)
        # Text that parses as a date is the same instant, whatever its spelling.
        is_date_text = is_datetime(data_type) and is_text(plain.type)
        if is_date_text or to_comparison_keys(converted) == to_comparison_keys(column):
            return converted
    return column


def find_equal_cells(left: pa.Array, right: pa.Array) -> BoolArray:
    """Return whether each pair of cells would be returned as the same JSON value. Two missing cells are equal."""
    left, right = decode_dictionary(left), decode_dictionary(right)
    if left.type != right.type or not (is_text(left.type) or pa.types.is_integer(left.type)):
        left, right = _to_json_column(left).storage, _to_json_column(right).storage
    is_equal = pc.coalesce(pc.equal(left, right), pc.and_(left.is_null(), right.is_null()))
    return is_equal.to_numpy(zero_copy_only=False)


def _to_json_column(column: pa.Array) -> pa.Array:
    if isinstance(column.type, pa.JsonType):
        return column
    return pa.array([None if cell is None else orjson.dumps(cell) for cell in to_python(column)], pa.json_())
