"""Copy the items of compact JSON arrays, such as orjson writes, without parsing them."""

from array import array
from collections.abc import Sequence

import numpy as np

from service.arrays import IntArray
from service.jit import BYTEARRAY, BYTES, INT64_BUFFER, INT64S, inline_jit, kernel

type JsonText = bytes | bytearray

COMMA, QUOTE, OPEN_ARRAY, CLOSE_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT, _BACKSLASH = b',"[]{}\\'


def merge_arrays(arrays: Sequence[JsonText], sources: IntArray) -> bytearray:
    """Return the array whose item i is the next item of `arrays[sources[i]]`. Every item must be used."""
    items = b"".join(arrays)
    text = bytearray(len(items))
    del text[_merge_items.run(items, array("q", map(len, arrays)), np.ascontiguousarray(sources, np.int64), text) :]
    return text


@inline_jit
def start_cursors(sizes: array, array_count: int) -> None:
    """Replace the length of each of the first concatenated arrays by the index of its first item."""
    position = 0
    for index in range(array_count):
        sizes[index], position = position + 1, position + sizes[index]


@inline_jit
def copy_item(items: bytes, cursors: array, source: int, text: bytearray, length: int) -> int:
    """Append the item at `cursors[source]` to `text[:length]`, advance the cursor, and return the new length."""
    start, count = cursors[source], 0
    byte = items[np.uint64(start)]
    if byte in (QUOTE, OPEN_ARRAY, _OPEN_OBJECT):
        depth, is_in_string, is_escaped = 0, False, False
        while depth or is_in_string or not count:
            text[np.uint64(length + count)] = byte = items[np.uint64(start + count)]
            count += 1
            if is_in_string:
                is_in_string, is_escaped = is_escaped or byte != QUOTE, byte == _BACKSLASH and not is_escaped
            else:
                is_in_string = byte == QUOTE
                depth += (byte in (OPEN_ARRAY, _OPEN_OBJECT)) - (byte in (CLOSE_ARRAY, _CLOSE_OBJECT))
    else:
        while byte != COMMA and byte != CLOSE_ARRAY:
            text[np.uint64(length + count)] = byte
            count += 1
            byte = items[np.uint64(start + count)]
    cursors[source] = start + count + 1
    return length + count


@inline_jit
def close_array(text: bytearray, length: int) -> int:
    """End the array in `text[:length]`, each of whose items is followed by a comma. Return the new length."""
    length += text[length - 1] != COMMA
    text[length - 1] = CLOSE_ARRAY
    return length


@kernel(BYTES, INT64_BUFFER, INT64S, BYTEARRAY, holds_gil=True)
def _merge_items(items: bytes, sizes: array, sources: IntArray, text: bytearray) -> int:
    start_cursors(sizes, len(sizes))
    text[0], length = OPEN_ARRAY, 1
    for source in sources:
        length = copy_item(items, sizes, source, text, length)
        text[length] = COMMA
        length += 1
    return close_array(text, length)
