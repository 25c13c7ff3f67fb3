"""Read Parquet, after checking its decoded size."""

import base64
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from service.limits import Limits
from service.tables.formats.arrow.table import (
    ArrowTable,
    check_schema,
    check_single_file,
    translate_decoding_errors,
    validate_data,
)
from service.tables.formats.arrow.types import get_plain_type
from service.tables.formats.parquet_pages import check_pages
from service.tables.table import check_decoded_size
from service.tables.upload import Format

# Bit n stands for Parquet's encoding n.
_DICTIONARY_ENCODINGS = 1 << 2 | 1 << 8
_DELTA_LENGTH_BYTE_ARRAY, _DELTA_BYTE_ARRAY = 1 << 6, 1 << 7
_MIN_THREADED_BYTES = 1 << 16


def read_parquet(content: Any, limits: Limits) -> ArrowTable:
    with translate_decoding_errors("a Parquet file"):
        file = _open_file(content)
        check_single_file(content, b"PAR1PAR1", lambda end: _open_file(memoryview(content)[: end + 4]))
        may_grow = check_schema(schema := file.schema_arrow, limits)
        # As dictionaries, repeated texts stay small until they have been measured.
        paths, has_int96 = _check_size(content, file, limits)
        reopen = partial(_open_file, content, metadata=file.metadata, read_dictionary=paths)
        data = (reopen() if paths else file).read(use_threads=len(content) > _MIN_THREADED_BYTES)
        validate_data(data, may_grow, limits)
        for position, (field, data_type) in enumerate(zip(schema, data.schema.types, strict=True) if paths else ()):
            if data_type != field.type:
                sent_type = field.type if pa.types.is_dictionary(field.type) else get_plain_type(field.type)
                data = data.set_column(position, field.name, data.column(position).cast(sent_type))
        if has_int96:
            data = _replace_overflowed_timestamps(data, reopen(coerce_int96_timestamp_unit="us").read())
        return _ParquetTable(data, (file.metadata.metadata or {}).get(b"ARROW:schema"))


class _ParquetTable(ArrowTable):
    def __init__(self, data: pa.Table, arrow_schema: bytes | None) -> None:
        super().__init__(data, Format.PARQUET)
        self._arrow_schema = arrow_schema

    @cached_property
    def _dictionary_names(self) -> set[str]:
        """pyarrow restores only dictionaries of text, so the writer's own schema is needed for the others."""
        with suppress(pa.ArrowException, ValueError, OSError):
            fields = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(self._arrow_schema or b"")))
            return {field.name for field in fields if pa.types.is_dictionary(field.type)}
        return set()

    def is_dictionary(self, position: int) -> bool:
        return self.sent_names[position] in self._dictionary_names


def _open_file(content: Any, **options: Any) -> pq.ParquetFile:
    return pq.ParquetFile(pa.BufferReader(content), pre_buffer=False, page_checksum_verification=True, **options)


def _replace_overflowed_timestamps(data: pa.Table, in_microseconds: pa.Table) -> pa.Table:
    """Replace the INT96 columns that overflowed as nanoseconds, which span only the years 1677 to 2262."""
    for position, column in enumerate(in_microseconds.columns):
        try:
            column.cast(data.schema.field(position).type)
        except pa.ArrowInvalid:
            data = data.set_column(position, data.schema.field(position).name, column)
    return data


def _check_size(content: bytes, file: pq.ParquetFile, limits: Limits) -> tuple[list[str], bool]:
    """Check the limits. Return the paths of the text columns that have a dictionary, and whether any is INT96."""
    columns = list(map(file.schema.column, range(len(file.schema))))
    physical_types = [column.physical_type for column in columns]
    byte_count, masks = check_pages(content, [max(column.length, 8) for column in columns], limits)
    dictionary_paths: list[str] = []
    delta_paths: list[str] = []
    for column, physical_type, encodings in zip(columns, physical_types, masks, strict=True):
        if physical_type == "BYTE_ARRAY" and encodings & _DELTA_BYTE_ARRAY:
            delta_paths.append(column.path)
        elif physical_type == "BYTE_ARRAY" and encodings & _DICTIONARY_ENCODINGS:
            (delta_paths if encodings & _DELTA_LENGTH_BYTE_ARRAY else dictionary_paths).append(column.path)
    # Only decoding gives the size of delta-encoded text, so decode it in small batches and discard them.
    for batch in file.iter_batches(batch_size=64, columns=delta_paths, use_threads=False) if delta_paths else ():
        byte_count += batch.nbytes
        check_decoded_size(byte_count, limits)
    return dictionary_paths, "INT96" in physical_types
