"""Decode JSON, CSV, Arrow and Parquet to tables, bind their columns to roles, and encode responses."""

from service.tables.binding import Batch, bind_batch
from service.tables.encoding import encode_batch, write_columns
from service.tables.formats import decode_table
from service.tables.formats.arrow.table import from_arrow
from service.tables.formats.json.document import parse_json, split_envelope
from service.tables.formats.json.uniform_rows import parse_json_table
from service.tables.table import Table
from service.tables.training import bind_training
from service.tables.upload import CSV_FORMATS, MEDIA_TYPES, CsvOptions, Format, Upload, find_format
from service.tables.upserts import bind_rows

__all__ = [
    "CSV_FORMATS",
    "MEDIA_TYPES",
    "Batch",
    "CsvOptions",
    "Format",
    "Table",
    "Upload",
    "bind_batch",
    "bind_rows",
    "bind_training",
    "decode_table",
    "encode_batch",
    "find_format",
    "from_arrow",
    "parse_json",
    "parse_json_table",
    "split_envelope",
    "write_columns",
]
