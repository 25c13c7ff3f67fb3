"""Write chosen cells of an Arrow array as a JSON array. For a few cells, Arrow's `take` costs more than a search."""

from collections.abc import Callable
from functools import partial

import numpy as np
import orjson
import pyarrow as pa
from numba import types

from service.arrays import IntArray
from service.cells import is_text, to_python
from service.jit import BYTEARRAY, BYTES, INT64S, UINT8S, array_type, inline_jit, kernel
from service.json_arrays import COMMA, OPEN_ARRAY, QUOTE, JsonText, close_array

type CellWriter = Callable[[IntArray], JsonText]

# A longer result takes a second call of the kernel.
_EXPECTED_CELL_BYTES = 48
_NULL = tuple(b"null")
# For each byte: the length of its form in a JSON string, and then that form.
_ESCAPE_STRIDE = 8
_ESCAPES = b"".join(
    (bytes([len(form)]) + form).ljust(_ESCAPE_STRIDE)
    for form in (orjson.dumps(chr(code))[1:-1] if code < 128 else bytes([code]) for code in range(256))
)


def make_cell_writer(cells: pa.Array) -> CellWriter:
    """Return a function of positions within `cells`, whose result equals the JSON of `to_python`."""
    data_type = cells.type
    if is_text(data_type) and len(cells):
        validity, offsets, data = (np.frombuffer(buffer or b"", np.uint8) for buffer in cells.buffers())
        offset_words = offsets[: len(offsets) // 4 * 4].view(np.uint32)
        is_large = pa.types.is_large_string(data_type)
        return partial(_write_texts, (validity, offset_words, is_large, data, cells.offset, _ESCAPES))
    if pa.types.is_dictionary(data_type) and not cells.indices.null_count:
        return partial(_write_entries, cells.indices.to_numpy(), make_cell_writer(cells.dictionary))
    is_plain = pa.types.is_integer(data_type) or pa.types.is_float64(data_type) or pa.types.is_boolean(data_type)
    if is_plain and not cells.null_count:
        return partial(_write_numbers, cells.to_numpy(zero_copy_only=False))
    return lambda positions: orjson.dumps(to_python(cells.take(positions)))


def _write_numbers(numbers: np.ndarray, positions: IntArray) -> bytes:
    return orjson.dumps(numbers.take(positions), option=orjson.OPT_SERIALIZE_NUMPY)


def _write_entries(codes: np.ndarray, write_dictionary: CellWriter, positions: IntArray) -> JsonText:
    return write_dictionary(codes.take(positions))


def _write_texts(arguments: tuple[object, ...], positions: IntArray) -> bytearray:
    positions, text = np.ascontiguousarray(positions, np.int64), bytearray(_EXPECTED_CELL_BYTES * len(positions))
    while (length := _quote_strings.run(*arguments, positions, text)) > len(text):
        text = bytearray(length)
    del text[length:]
    return text


@inline_jit
def _read_offset(offset_words: np.ndarray, is_large: bool, index: int) -> np.int64:
    if is_large:
        return np.int64(offset_words[2 * index]) | np.int64(offset_words[2 * index + 1]) << 32
    return np.int64(offset_words[index])


@kernel(UINT8S, array_type(types.uint32), types.boolean, UINT8S, types.int64, BYTES, INT64S, BYTEARRAY, holds_gil=True)
def _quote_strings(
    validity: np.ndarray,
    offset_words: np.ndarray,
    is_large: bool,
    data: np.ndarray,
    first: int,
    escapes: bytes,
    positions: IntArray,
    text: bytearray,
) -> int:
    """Write the JSON of the strings at `first + positions`, given an Arrow array's buffers, and return its length.

    If `text` may be too short, write nothing, and return a length that suffices.
    """
    capacity = len("[]") + len("null,") * len(positions)
    for position in positions:
        cell = first + position
        for index in range(_read_offset(offset_words, is_large, cell), _read_offset(offset_words, is_large, cell + 1)):
            capacity += escapes[_ESCAPE_STRIDE * data[np.uint64(index)]]
    if capacity > len(text):
        return capacity
    text[0], length = OPEN_ARRAY, 1
    for position in positions:
        cell = first + position
        if len(validity) and not validity[cell >> 3] >> (cell & 7) & 1:
            for byte in _NULL:
                text[length] = byte
                length += 1
        else:
            text[length] = QUOTE
            length += 1
            start, end = _read_offset(offset_words, is_large, cell), _read_offset(offset_words, is_large, cell + 1)
            for index in range(start, end):
                entry = _ESCAPE_STRIDE * data[np.uint64(index)]
                for each in range(entry + 1, entry + 1 + escapes[entry]):
                    text[np.uint64(length)] = escapes[np.uint64(each)]
                    length += 1
            text[length] = QUOTE
            length += 1
        text[length] = COMMA
        length += 1
    return close_array(text, length)
