"""Interleave JSON arrays into objects, with no Python object for a value."""

from array import array
from collections.abc import Sequence

import numpy as np
import orjson

from service.arrays import FloatArray, IntArray
from service.caches import bounded_cache
from service.jit import BYTEARRAY, BYTES, INT64_BUFFER, INT64S, kernel
from service.json_arrays import OPEN_ARRAY, JsonText, close_array, copy_item, start_cursors
from service.tables.formats.json.numbers import write_numbers

# An entry is a key, or a key with the one or more keys of its nested object.
type ObjectKeys = tuple[str | tuple[str, tuple[str, ...]], ...]


class ObjectWriter:
    """Writes objects with `keys`, each from the next `widths[i]` items of JSON array i."""

    def __init__(self, keys: ObjectKeys, widths: tuple[int, ...], separator: bytes = b",") -> None:
        pieces = (_write_template(keys) + separator).split(b"\0")
        self._template, self._piece_offsets = b"".join(pieces), np.cumsum([0, *map(len, pieces)])
        self._sources = np.repeat(np.arange(len(widths)), widths)
        if len(self._sources) != len(pieces) - 1:
            raise ValueError(f"`widths` add up to {len(self._sources)}, but `keys` take {len(pieces) - 1} values.")

    def write_lists(self, arrays: Sequence[JsonText], counts: Sequence[int]) -> list[memoryview]:
        """Return a JSON array of objects for each of `counts`. `arrays` must be compact, with exactly enough items."""
        items, sizes = b"".join(arrays), array("q", [*map(len, arrays), *counts])
        text = bytearray(len(items) + sum(counts) * len(self._template) + len("[]") * len(counts))
        _interleave_items.run(items, sizes, self._template, self._piece_offsets, self._sources, text)
        view, end = memoryview(text), 0
        return [view[end : (end := next_end)] for next_end in sizes[len(arrays) :]]


get_object_writer = bounded_cache(ObjectWriter)


def write_number_objects(values: FloatArray, keys: Sequence[str], separator: bytes = b",") -> memoryview:
    """Return `{"a":1.0,"b":2.0},{"a":3.0,"b":4.0}` for a matrix. A `separator` other than a comma ends the last too."""
    numbers = write_numbers(values.ravel())
    return get_object_writer(tuple(keys), (len(keys),), separator).write_lists([numbers], [len(values)])[0][1:-1]


def _write_template(keys: ObjectKeys) -> bytes:
    """Return an object with NUL, which JSON never has, in place of each value."""
    pairs = ((key, b"\0") if isinstance(key, str) else (key[0], _write_template(key[1])) for key in keys)
    return b"{%b}" % b",".join(orjson.dumps(key) + b":" + value for key, value in pairs)


@kernel(BYTES, INT64_BUFFER, BYTES, INT64S, INT64S, BYTEARRAY, holds_gil=True)
def _interleave_items(
    items: bytes, sizes: array, template: bytes, piece_offsets: IntArray, sources: IntArray, text: bytearray
) -> None:
    """`sizes` has the length of each array in `items`, and then each list's count, which becomes its end in `text`."""
    array_count, length = sources[-1] + 1, 0
    start_cursors(sizes, array_count)
    for group in range(array_count, len(sizes)):
        text[length] = OPEN_ARRAY
        length += 1
        for _ in range(sizes[group]):
            for piece in range(len(sources) + 1):
                for index in range(piece_offsets[piece], piece_offsets[piece + 1]):
                    text[np.uint64(length)] = template[np.uint64(index)]
                    length += 1
                if piece < len(sources):
                    length = copy_item(items, sizes, sources[piece], text, length)
        sizes[group] = length = close_array(text, length)
