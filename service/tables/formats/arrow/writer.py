"""Write Arrow IPC and Parquet responses."""

from contextlib import suppress

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from service.caches import bounded_cache
from service.cells import to_typed_array
from service.errors import ValidationError
from service.messages import format_value
from service.tables.result import ResultTable
from service.tables.upload import Format

# A larger Parquet file gains from its statistics and its compression.
_MAX_TEMPLATE_CELLS = {Format.ARROW: 50_000, Format.PARQUET: 2000}
_MAX_TEMPLATE_METADATA_BYTES = 1 << 16
_PANDAS_UNTYPED = {"pandas_type": "object", "numpy_type": "object", "metadata": None}


def write_arrow_result(result: ResultTable, format: Format) -> bytes:
    (row_count, output_count), flat = result.values.shape, result.values.ravel(order="F")
    names, metadata = tuple(map(str, result.layout.names)), _copy_metadata(result) if result.is_mirror else None
    has_nulls = bool(np.isnan(flat).any())
    is_small = 0 < flat.size <= _MAX_TEMPLATE_CELLS.get(format, 0)
    if result.is_matrix and is_small and not has_nulls and len(metadata or b"") <= _MAX_TEMPLATE_METADATA_BYTES:
        *gaps, suffix = _get_template(names, row_count, metadata, format)
        content, size = flat.data, flat.size // len(gaps)
        return b"".join([*(gap + content[at * size : (at + 1) * size] for at, gap in enumerate(gaps)), suffix])
    # Slicing one array is much cheaper than building one for each column of a short table.
    cells = pa.array(flat, from_pandas=has_nulls)
    outputs = [cells.slice(index * row_count, row_count) for index in range(output_count)]
    columns = result.merge_columns(outputs, to_typed_array, lambda at: result.request.get_arrow_column(at, format))
    return write_arrow_table(pa.Table.from_arrays(columns, names, metadata=metadata and {b"pandas": metadata}), format)


@bounded_cache
def _get_template(names: tuple[str, ...], row_count: int, metadata: bytes | None, format: Format) -> tuple[bytes, ...]:
    """Return the bytes before, between and after the columns of a table of float64 with no nulls.

    They depend on no cell: IPC has no statistics or compression, and Parquet is written without them. A probe whose
    cells all differ shows where each column is. In IPC they are adjacent, and count as one.
    """
    cells = np.pi * np.arange(1.0, row_count * len(names) + 1).reshape(len(names), row_count)
    # Not slices: pyarrow would pad each with the cells that follow it.
    columns = [pa.array(column.copy()) for column in cells]
    probe = pa.Table.from_arrays(columns, names, metadata=metadata and {b"pandas": metadata})
    content = write_arrow_table(probe, format, compression="none", write_statistics=False)
    if format is Format.ARROW:
        prefix, body, suffix = content.rpartition(cells.tobytes())
        if not body:
            raise RuntimeError("pyarrow must write float64 columns without padding")
        return prefix, suffix
    gaps, end = [], 0
    for column in cells:
        start = content.index(column.data, end)
        gaps.append(content[end:start])
        end = start + column.nbytes
    return *gaps, content[end:]


def write_arrow_table(data: pa.Table, format: Format, **parquet_options: object) -> bytes:
    sink = pa.BufferOutputStream()
    try:
        if format is Format.PARQUET:
            # Scaled values seldom repeat, so a dictionary of them only costs time.
            repeating = [field.name for field in data.schema if field.type != pa.float64()]
            pq.write_table(data, sink, use_dictionary=repeating, **parquet_options)
        else:
            # A file has one dictionary for each column.
            is_file = format is Format.ARROW_FILE
            with (pa.ipc.new_file if is_file else pa.ipc.new_stream)(sink, data.schema) as writer:
                writer.write_table(data.unify_dictionaries() if is_file else data)
    except (pa.ArrowException, OSError) as error:
        raise ValidationError(
            "unsupported_column",
            f"A column cannot be written as {format}: {format_value(error)}. Leave it out, or accept another format.",
        ) from None
    return sink.getvalue().to_pybytes()


def _copy_metadata(result: ResultTable) -> bytes | None:
    """Copy the request's pandas metadata without the types of the inputs, which pandas would apply to the outputs."""
    if metadata := result.request.get_pandas_metadata():
        layout = result.layout
        outputs = {name for name, output in zip(layout.names, layout.outputs, strict=True) if output is not None}
        entries = [
            entry | _PANDAS_UNTYPED if str(entry.get("field_name", entry.get("name"))) in outputs else entry
            for entry in metadata["columns"]
        ]
        with suppress(orjson.JSONEncodeError):
            return orjson.dumps(metadata | {"columns": entries})
    return None
