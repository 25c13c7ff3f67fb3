"""Fast paths for the usual large JSON tables: arrays of numbers, and flat objects that all have the same keys."""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any

import msgspec
import orjson
import simdjson

from service.arrays import FloatArray
from service.caches import bounded_cache
from service.errors import ParseError, ValidationError
from service.limits import Limits
from service.tables.formats.json.array_shape import measure_number_rows
from service.tables.formats.json.document import count_keys, parse_json
from service.tables.matrices import wrap_numbers
from service.tables.table import check_table_size, count_byte

# Below this size, locating the rows costs more than it saves.
_MIN_BODY_BYTES = 2000
_CHUNK_ROWS = 65_536
_ROWS_START = re.compile(rb'(?:^|"(rows|data)"\s*:)\s*(\[)\s*([\[{])?')
_FLAT_OBJECT = re.compile(rb'\{(?:[^"{}\[]++|"(?:[^"\\]++|\\.)*+")*+\}')
_PLACEHOLDER = secrets.token_hex()
# A longer integer needs the general parser, which keeps its digits.
_SCALAR = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | float | str | bool | None


class NumberRows(Sequence[list[Any]]):
    """A matrix, and the rows as they were sent, parsed on demand for columns that are not features."""

    def __init__(self, matrix: FloatArray, text: memoryview, limits: Limits) -> None:
        self.matrix, self._text, self._limits = matrix, text, limits

    @cached_property
    def _lists(self) -> list[list[Any]]:
        return parse_json(bytes(self._text), self._limits)

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, row: Any) -> Any:
        return self._lists[row]

    def __iter__(self) -> Iterator[list[Any]]:
        return iter(self._lists)


class ObjectRows(list[Any]):
    """Each object as the tuple of its values for `keys`, which takes a third of the memory of a dict."""

    keys: tuple[str, ...]


def parse_json_table(body: bytes, limits: Limits) -> Any:
    """Parse as `parse_json` does, with the rows as `NumberRows` or `ObjectRows` where they certainly qualify."""
    match = _ROWS_START.search(body, 0, 1 << 18) if len(body) >= _MIN_BODY_BYTES and limits.nesting > 2 else None
    if match and match[3]:
        start, key = match.start(2), match[1] and match[1].decode()
        end, *shape = measure_number_rows(body, start) if match[3] == b"[" else (_find_objects_end(body, start),)
        # Parsing the rest with a placeholder for the rows proves that they are the envelope's own.
        with suppress(ParseError, ValidationError):
            document = end and parse_json(b'%b"%b"%b' % (body[:start], _PLACEHOLDER.encode(), body[end:]), limits)
            if _PLACEHOLDER in (document, type(document) is dict and document.get(key)):
                text = memoryview(body)[start:end]
                rows = _parse_number_rows(text, shape, limits) if shape else _parse_object_rows(bytes(text), limits)
                if rows is not None:
                    return document | {key: rows} if type(document) is dict else rows
    return parse_json(body, limits)


def _find_objects_end(body: bytes, start: int) -> int:
    """Return the end of the last array of objects, passing over a few arrays of the options, or else 0."""
    end = len(body)
    for _ in range(8):
        if (end := body.rfind(b"]", start, end)) < 0 or body[max(end - 64, 0) : end].rstrip().endswith(b"}"):
            return end + 1
    return 0


def _parse_number_rows(text: memoryview, shape: Sequence[int], limits: Limits) -> NumberRows | None:
    row_count, width = shape
    if len(text) > 1 << 18:
        limits.reserve_memory(len(text) + 28 * row_count * width + 24 * row_count)
    with suppress(ValueError, RuntimeError, TypeError):
        rows: Any = simdjson.Parser().parse(text)
        return NumberRows(wrap_numbers(rows.as_buffer(of_type="d"), row_count, width), text, limits)
    return None


def _parse_object_rows(text: bytes, limits: Limits) -> ObjectRows | None:
    with suppress(ValueError, msgspec.MsgspecError):
        first_row = _FLAT_OBJECT.match(text, text.index(b"{"))
        if not (keys := tuple(orjson.loads(first_row[0])) if first_row else ()):
            return None
        check_table_size(0, len(keys), limits)
        colon_count = count_byte(text, b":")
        limits.reserve_memory(len(text) + colon_count * 32 + colon_count // len(keys) * 56)
        row_type: Any = define_row_type(keys)
        rows = ObjectRows(msgspec.json.decode(text, type=list[row_type]))
        # Every row has every key, so a further one is a duplicate.
        if len(rows) * len(keys) == colon_count or len(rows) * len(keys) == count_keys(text):
            for start in range(0, len(rows), _CHUNK_ROWS):
                rows[start : start + _CHUNK_ROWS] = map(msgspec.structs.astuple, rows[start : start + _CHUNK_ROWS])
            rows.keys = keys
            return rows
    return None


@bounded_cache
def define_row_type(keys: tuple[str, ...]) -> Any:
    """Return a struct of scalars with these JSON keys. Raise ValueError if a key needs an escape."""
    names = {f"field_{index}": key for index, key in enumerate(keys)}
    fields: list[Any] = [(name, _SCALAR) for name in names]
    return msgspec.defstruct("Row", fields, rename=names, forbid_unknown_fields=True, gc=False)
