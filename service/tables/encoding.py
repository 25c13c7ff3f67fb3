"""Encode a response table. That of a transform mirrors its request's columns, order and row form."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from service.caches import bounded_cache
from service.cells import to_python, to_typed_array
from service.errors import ValidationError
from service.input_schema import Dialect
from service.limits import Limits
from service.messages import format_list
from service.preprocessing.outputs import OutputGroup, Outputs
from service.tables.binding import Batch, BindingPlan
from service.tables.formats.arrow.writer import write_arrow_result, write_arrow_table
from service.tables.formats.csv.writer import write_csv, write_csv_result
from service.tables.formats.json.writer import write_json_lines, write_json_lines_result, write_json_result
from service.tables.result import ResultLayout, ResultTable
from service.tables.table import MAX_UNRESERVED_CELLS
from service.tables.upload import CSV_FORMATS, Format

_TEXT_FORMATS = (Format.JSON, Format.JSON_LINES, *CSV_FORMATS)
_MAX_UNRESERVED_NUMBERS = 30_000
_SAMPLE_ROWS = 16
_BYTES_PER_OBJECT = 40
_DEFAULT_DIALECT = Dialect()


def encode_batch(
    batch: Batch,
    outputs: Outputs,
    format: Format,
    *,
    envelope: Mapping[str, Any],
    features_only: bool = False,
    escape_formulas: bool = True,
) -> bytes:
    """Encode the batch's table with `outputs` in place of its features. `envelope` has the other keys of JSON."""
    table, values = batch.table, outputs.values
    if table.format not in _TEXT_FORMATS and format in _TEXT_FORMATS and not features_only:
        table.append_named_index()
    sent_names = tuple(table.sent_names) if table.has_names and not features_only else None
    layout = _plan_layout(batch.plan, sent_names, outputs.groups)
    result = ResultTable(table, layout, np.ascontiguousarray(values), outputs.decoded, not features_only)
    # The reservation for the request covers a modest matrix of numbers.
    if (cell_count := len(values) * len(layout.names)) > MAX_UNRESERVED_CELLS:
        is_plain = result.is_matrix and not table.has_object_rows and format is not Format.JSON_LINES
        if not is_plain or cell_count > _MAX_UNRESERVED_NUMBERS:
            _reserve_response(result, format, batch.limits)
    if format is Format.JSON:
        return write_json_result(result, envelope)
    if format is Format.JSON_LINES:
        return write_json_lines_result(result)
    if format in CSV_FORMATS:
        return write_csv_result(result, format, escape_formulas)
    return write_arrow_result(result, format)


def write_columns(
    columns: Sequence[tuple[str, pa.Array]],
    format: Format,
    *,
    dialect: Dialect = _DEFAULT_DIALECT,
    escape_formulas: bool = True,
) -> bytes:
    """Encode named columns in any format but JSON."""
    names, arrays = [name for name, _ in columns], [array for _, array in columns]
    if format is Format.JSON_LINES:
        return write_json_lines(dict(zip(names, row, strict=True)) for row in zip(*map(to_python, arrays), strict=True))
    if format in CSV_FORMATS:
        return write_csv(names, arrays, format, dialect, escape_formulas)
    return write_arrow_table(pa.Table.from_arrays(list(map(to_typed_array, arrays)), names), format)


def _reserve_response(result: ResultTable, format: Format, limits: Limits) -> None:
    """Estimate the response from a sample of its rows, since a small compressed request can have a huge one."""
    request, values, layout = result.request, result.values, result.layout
    if format not in _TEXT_FORMATS:
        limits.reserve_memory(2 * values.nbytes)
        return
    sample = np.ascontiguousarray(values[:: len(values) // _SAMPLE_ROWS + 1])
    row_bytes = len(orjson.dumps(sample, option=orjson.OPT_SERIALIZE_NUMPY)) / len(sample)
    if result.is_mirror and (format is Format.JSON_LINES or (format is Format.JSON and request.has_object_rows)):
        row_bytes += sum(len(str(name)) + 3 for name in layout.names)
    passed = [anchor for anchor, output in zip(layout.anchors, layout.outputs, strict=True) if output is None]
    byte_count = int(row_bytes * len(values)) + sum(map(request.estimate_text_size, passed))
    byte_count += sum(each.nbytes for each in result.decoded.values())
    limits.check("decoded_bytes", byte_count, "bytes in the response")
    # The text is copied once. Columns that are merged with others become Python objects first.
    has_objects = not result.is_matrix and format not in CSV_FORMATS
    limits.reserve_memory(byte_count + _BYTES_PER_OBJECT * len(values) * len(layout.names) * has_objects)


@bounded_cache
def _plan_layout(
    plan: BindingPlan, sent_names: tuple[Any, ...] | None, groups: tuple[OutputGroup, ...] | None
) -> ResultLayout:
    """Put each group's outputs at its first input column. Without `sent_names`, return only the outputs."""
    features = plan.schema.features
    if groups is None:
        groups = tuple(OutputGroup(range(at, at + 1), range(at, at + 1), (name,)) for at, name in enumerate(features))
    columns: list[tuple[Any, int, int | None]] = []
    for group in groups:
        inputs = {features[index]: plan.positions[index] for index in group.inputs if index in plan.positions}
        anchor = min(inputs.values(), default=0)
        for name, output in zip(group.names, group.outputs, strict=True) if inputs else ():
            columns.append((sent_names[inputs[name]] if sent_names and name in inputs else name, anchor, output))
    if sent_names is not None:
        bound, output_names = set(plan.positions.values()), {str(name) for name, _, _ in columns}
        passed = [(name, position, None) for position, name in enumerate(sent_names) if position not in bound]
        if clashes := [str(name) for name, _, _ in passed if str(name) in output_names]:
            raise ValidationError(
                "duplicate_column",
                f"The table has a column {format_list(clashes)}, which is also the name of an output. Rename or remove "
                "it, or send `output=features`.",
                column=clashes[0],
            )
        columns = sorted(columns + passed, key=itemgetter(1))
    names, anchors, outputs = zip(*columns, strict=True)
    return ResultLayout(names, anchors, outputs, outputs == tuple(range(max(group.outputs.stop for group in groups))))
