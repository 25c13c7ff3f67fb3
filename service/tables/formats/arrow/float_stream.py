"""A fast path for the usual Arrow request: one uncompressed batch of float64 columns with no nulls."""

import struct
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from service.arrays import FloatArray
from service.caches import bounded_cache
from service.limits import Limits
from service.tables.formats.arrow.flatbuffers import FlatTable
from service.tables.formats.arrow.table import DECODING_ERRORS, ArrowTable, get_float_schema
from service.tables.names import validate_names
from service.tables.table import check_table_size
from service.tables.upload import Format

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_MAX_PREFIX_BYTES = 1 << 16


class _Layout(NamedTuple):
    """Column i starts `i * stride` bytes into a body of `body_size` bytes."""

    schema: pa.Schema
    names: tuple[str, ...]
    row_count: int
    stride: int
    body_size: int


class _FloatTable(ArrowTable):
    def __init__(self, columns: FloatArray, layout: _Layout, format: Format) -> None:
        self._columns, self.schema, self.format, self.row_count = columns, layout.schema, format, layout.row_count
        self.sent_names, self.names = layout.names, validate_names(layout.names)

    @cached_property
    def data(self) -> pa.Table:
        return pa.table(list(self._columns), schema=self.schema)

    def read_block(self, positions: tuple[int, ...], boolean_positions: frozenset[int]) -> FloatArray | None:
        columns = self._columns if positions == tuple(range(len(self.names))) else self._columns.take(positions, axis=0)
        if np.isinf(columns).any():
            return None
        with np.errstate(invalid="ignore"):
            return np.add(columns.T, 0.0, order="C")

    def release(self) -> None:
        del self._columns
        vars(self).pop("data", None)


def read_float_stream(content: bytes, format: Format, limits: Limits) -> ArrowTable | None:
    """Return a view of the stream, or None if it has any other form."""
    # A message starts with a marker and the length of its metadata. The schema's has no body.
    batch_start = 8 + int.from_bytes(content[4:8], "little")
    body_start = batch_start + 8 + int.from_bytes(content[batch_start + 4 : batch_start + 8], "little")
    layout = _find_layout(bytes(content[:body_start]), batch_start) if body_start <= _MAX_PREFIX_BYTES else None
    if not (layout and len(content) == body_start + layout.body_size + 8 and content[-8:] == _END_OF_STREAM):
        return None
    check_table_size(layout.row_count, len(layout.names), limits)
    columns = np.ndarray((len(layout.names), layout.row_count), "<f8", content, body_start, (layout.stride, 8))
    return _FloatTable(columns, layout, format)


@bounded_cache
def _find_layout(prefix: bytes, batch_start: int) -> _Layout | None:
    with suppress(*DECODING_ERRORS, struct.error):
        schema = pa.ipc.read_schema(pa.py_buffer(prefix[:batch_start]))
        # The slots are Message.header and .bodyLength, then RecordBatch.length, .nodes, .buffers and .compression.
        message, names = FlatTable(prefix[batch_start + 8 :], 0), tuple(schema.names)
        batch, body_size = message.read_table(2), message.read_integer(3)
        row_count, spans = batch.read_integer(0), batch.read_structs(2, "<QQ")[1::2]
        stride = body_size // len(names) if names else 0
        if (
            prefix[:4] == prefix[batch_start : batch_start + 4] == _END_OF_STREAM[:4]
            and schema == get_float_schema(names)
            and not (batch.find_slot(3) or stride % 8)
            and 0 < 8 * row_count <= stride
            and batch.read_structs(1, "<QQ") == [(row_count, 0)] * len(names)
            and spans == [(index * stride, 8 * row_count) for index in range(len(names))]
        ):
            return _Layout(schema, names, row_count, stride, body_size)
    return None
