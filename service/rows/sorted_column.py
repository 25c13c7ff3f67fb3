"""A column of a run in sorted order, in which a range of values is a range of ranks."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from service.arrays import FloatArray, IntArray
from service.cells import MISSING_WORDS, is_text, to_comparison_keys
from service.dates import is_datetime, parse_days
from service.input_schema import InputSchema
from service.resources.budget import RequestBudget
from service.rows.conditions import NUMBER_PATTERN, Ordering
from service.rows.indexed_run import IndexedRun
from service.storage.array_file import Arrays

# The value of a cell that is not of the ordering's type. It sorts after every valid cell, and a missing one, NaN, last.
INVALID = np.inf
_DECIMAL_COMMA_PATTERN = r"^[+-]?(?:[0-9]{1,3}(?:\.[0-9]{3})+(?:,[0-9]+)?|[0-9]+,[0-9]+)$"


class SortedColumn(Struct, frozen=True):
    """`values` is ascending. `order[rank]` is a position in the run, and `ranks` is its inverse."""

    values: np.ndarray
    order: IntArray
    ranks: IntArray


def get_sorted_column(
    run: IndexedRun, part: str, get_values: Callable[[], np.ndarray], budget: RequestBudget
) -> SortedColumn:
    def build() -> Arrays:
        budget.reserve_cells(2 * run.row_count)
        values = get_values()
        order = values.argsort().astype(np.int32)
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order), dtype=np.int32)
        return {"values": values[order], "order": order, "ranks": ranks}

    return SortedColumn(**run.parts.get(f"sorted-{part}", build, budget))


def read_ordered_values(run: IndexedRun, name: str, ordering: Ordering, schema: InputSchema) -> FloatArray:
    """Return a column as float64 in `ordering`: NaN for a missing cell and `INVALID` for one of another type."""
    if name in run.columns:
        return _parse_cells(run.columns[name], ordering, schema)
    values = run.get_feature(schema.features.index(name), np.arange(run.row_count))
    return values if ordering is Ordering.NUMBERS else np.where(np.isnan(values), np.nan, INVALID)


def has_decimal_comma(schema: InputSchema) -> bool:
    return schema.dialect is not None and schema.dialect.decimal == ","


def to_decimal_point(texts: pa.Array) -> pa.Array:
    """Rewrite the numbers that have a decimal comma or group their digits with points: `1.000,5` becomes `1000.5`."""
    rewritten = pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", ".")
    return pc.if_else(pc.match_substring_regex(texts, _DECIMAL_COMMA_PATTERN), rewritten, texts)


def _parse_cells(cells: pa.Array, ordering: Ordering, schema: InputSchema) -> FloatArray:
    data_type = cells.type
    if pa.types.is_dictionary(data_type):
        values = np.append(_parse_cells(cells.dictionary, ordering, schema), np.nan)
        return values[cells.indices.fill_null(-1).to_numpy()]
    is_number = pa.types.is_integer(data_type) or pa.types.is_float64(data_type)
    if is_number and ordering is Ordering.NUMBERS:
        values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return np.where(np.isinf(values), np.nan, values)
    if is_number or is_datetime(data_type):
        values = parse_days(cells) if ordering is Ordering.DATES else np.full(len(cells), np.nan)
        is_missing = cells.is_null(nan_is_null=True)
    else:
        texts = pc.utf8_trim_whitespace(cells) if is_text(data_type) else to_comparison_keys(cells)
        if ordering is Ordering.NUMBERS and is_text(data_type) and has_decimal_comma(schema):
            texts = to_decimal_point(texts)
        values = parse_days(texts) if ordering is Ordering.DATES else _parse_numbers(texts)
        is_missing = pc.or_(texts.is_null(), pc.is_in(pc.ascii_lower(texts), pa.array(MISSING_WORDS)))
    values = np.where(np.isfinite(values), values, INVALID)
    return np.where(is_missing.to_numpy(zero_copy_only=False), np.nan, values)


def _parse_numbers(texts: pa.Array) -> FloatArray:
    numbers = pc.if_else(pc.match_substring_regex(texts, f"^{NUMBER_PATTERN}$"), texts, None)
    return numbers.cast(pa.float64()).to_numpy(zero_copy_only=False)
