"""Bind a table to a fitted version: find its features among the columns, and read them in fitted order."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import Struct

from service.arrays import FloatArray, IntArray
from service.caches import bounded_cache
from service.categories import CategoryCells
from service.errors import ValidationError
from service.input_schema import Dialect, FeatureType, InputSchema
from service.limits import Limits
from service.messages import format_list, format_value, suggest_names
from service.tables.columns import mask_na_values, read_dates, to_categories
from service.tables.matrices import spread_columns
from service.tables.names import check_misspelled_names, get_positional_names, match_names
from service.tables.numbers import NumberColumn, parse_missing_numbers
from service.tables.table import Table, check_table_size
from service.tables.upload import Format


@dataclass(frozen=True, eq=False)
class BindingPlan:
    """Where a schema's columns are in every table that has one list of names.

    `positions` is by feature index. `numbers` are the features `numeric_indexes`, and then any target.
    `categorical` has positions by name, and `masked_categorical` the names among them that have `na_values`.
    """

    schema: InputSchema
    positions: Mapping[int, int]
    absent: frozenset[str]
    required: tuple[int, ...]
    outcome: int | None
    numbers: tuple[NumberColumn, ...]
    number_positions: tuple[int, ...]
    boolean_positions: frozenset[int]
    missing_numbers: tuple[tuple[int, float], ...]
    numeric_indexes: IntArray
    categorical: Mapping[str, int]
    masked_categorical: tuple[str, ...]
    datetime_indexes: tuple[int, ...]


class Batch(Struct):
    """`matrix` is (rows, features) in fitted order, row-major, finite or NaN, with no -0.0. An absent feature is NaN.

    `outcome` is the label as it was sent, or the target as float64 with nulls. A categorical feature is NaN in
    `matrix`, and `categories` has its cells.
    """

    matrix: FloatArray
    absent: frozenset[str]
    outcome: pa.Array | None
    categories: Mapping[str, CategoryCells]
    table: Table
    plan: BindingPlan
    limits: Limits

    @property
    def format(self) -> Format:
        return self.table.format

    @property
    def dialect(self) -> Dialect:
        return self.table.dialect


def bind_batch(
    table: Table, schema: InputSchema, limits: Limits, *, optional: Collection[str] = (), with_outcome: bool = False
) -> Batch:
    """Read the features of `schema`, of which those in `optional` may be absent, and `with_outcome` its outcome."""
    optional = frozenset(optional)
    if not (table.names or table.row_count):
        # An empty list of rows has no names, and is treated as if it had the features.
        table.names = table.sent_names = schema.features
        plan = _plan_binding(schema, schema.features, True, optional, False)
        categories: dict[str, Any] = {name: [] for name in plan.categorical}
        outcome = pa.array([], pa.string() if schema.target is None else pa.float64()) if with_outcome else None
        return Batch(np.empty((0, len(schema.features))), plan.absent, outcome, categories, table, plan, limits)
    plan = _plan_binding(schema, names := table.names, table.has_names, optional, with_outcome)
    table.parse_columns(plan.number_positions)
    if table.names is not names:
        plan = _plan_binding(schema, table.names, table.has_names, optional, with_outcome)
    matrix = table.read_block(plan.number_positions, plan.boolean_positions)
    if not table.has_uniform_keys:
        check_keys_present(table, plan.required)
    if matrix is None:
        matrix = np.ascontiguousarray(table.read_numbers(plan.numbers))
    else:
        for index, number in plan.missing_numbers:
            matrix[matrix[:, index] == number, index] = np.nan
    outcome = None
    if plan.outcome is not None and schema.target is not None:
        matrix, outcome = np.ascontiguousarray(matrix[:, :-1]), pa.array(matrix[:, -1].copy(), from_pandas=True)
    elif plan.outcome is not None and schema.label is not None and schema.masks_text:
        outcome = mask_na_values(table.get_class_column(plan.outcome), schema.na_values.get(schema.label))
    elif plan.outcome is not None:
        outcome = table.get_stored_column(plan.outcome)
    if matrix.shape[1] == len(schema.features):
        return Batch(matrix, plan.absent, outcome, {}, table, plan, limits)
    check_table_size(table.row_count, len(schema.features), limits)
    matrix = spread_columns(matrix, plan.numeric_indexes, len(schema.features))
    for index in plan.datetime_indexes:
        name = schema.features[index]
        matrix[:, index] = read_dates(name, table.get_column(plan.positions[index]), schema.na_values.get(name))[0]
    categories = dict(zip(plan.categorical, table.get_categories(plan.categorical.values()), strict=True))
    for name in plan.masked_categorical:
        categories[name] = to_categories(table.get_class_column(plan.categorical[name]), schema.na_values.get(name))
    return Batch(matrix, plan.absent, outcome, categories, table, plan, limits)


def check_keys_present(table: Table, positions: Iterable[int]) -> None:
    for position in positions:
        if rows := table.find_rows_without(position):
            raise ValidationError(
                "missing_column",
                f"The row lacks the key {format_value(table.names[position])}. Every object row must have every "
                'feature: send null for a missing cell (from R, `toJSON(rows, na = "null")`).',
                row=rows[0],
                column=table.names[position],
            )


@bounded_cache
def _plan_binding(
    schema: InputSchema, names: tuple[str, ...], has_names: bool, optional: frozenset[str], with_outcome: bool
) -> BindingPlan:
    outcome = schema.outcome if with_outcome else None
    # Test rows may have the form of unnamed training rows, with the outcome among their cells.
    if not has_names and not (outcome in names and set(schema.types) <= set(get_positional_names(len(names)))):
        if len(names) != len(schema.features):
            raise ValidationError(
                "wrong_width",
                f"Rows without column names must have exactly the {len(schema.features):,} features, in the order "
                f"{format_list(schema.features)}; got {len(names):,} cells.",
                row=0,
            )
        names = schema.features
    outcomes = [] if outcome is None else [outcome]
    found = match_names([*schema.features, *outcomes], names, schema.types)
    present = [name for name in schema.features if name in found]
    lacking = [
        name for name in (*schema.features, *outcomes) if name not in found and not (present and name in optional)
    ]
    others = sorted(set(names).difference(names[position] for position in found.values()))
    if lacking:
        subject = "the label or target" if lacking == outcomes else "the feature" + "s" * (len(lacking) > 1)
        hint = "" if lacking == outcomes else " A search can also leave features out, with `missing=ignore`."
        raise ValidationError(
            "missing_column",
            f"The table lacks {subject} {format_list(lacking)}.{suggest_names(lacking[0], others)} Its columns are "
            f"{format_list(names)}. Name each column as at the fit, with null or an empty cell for a missing value."
            + hint,
            column=lacking[0],
        )
    absent = frozenset(schema.features).difference(found)
    check_misspelled_names([name for name in others if name not in schema.types and name not in schema.dropped], absent)
    positions = {index: found[name] for index, name in enumerate(schema.features) if name in found}
    indexes = {
        each: [index for index in positions if schema.get_feature_type(schema.features[index]) is each]
        for each in FeatureType
    }
    number_names = [schema.features[index] for index in indexes[FeatureType.NUMERIC]]
    booleans = set(schema.types if schema.boolean_columns is None else schema.boolean_columns)
    numbers = tuple(
        NumberColumn(found[name], name, schema.na_values.get(name), name in booleans)
        for name in number_names + (outcomes if schema.target is not None else [])
    )
    categorical_names = [schema.features[index] for index in indexes[FeatureType.CATEGORICAL]]
    return BindingPlan(
        schema=schema,
        positions=positions,
        absent=absent,
        required=tuple(found[name] for name in present if name not in optional),
        outcome=None if outcome is None else found[outcome],
        numbers=numbers,
        number_positions=tuple(column.position for column in numbers),
        boolean_positions=frozenset(column.position for column in numbers if column.allows_booleans),
        missing_numbers=tuple(
            (index, number) for index, each in enumerate(numbers) for number in parse_missing_numbers(each.na_values)
        ),
        numeric_indexes=np.array(indexes[FeatureType.NUMERIC], np.int64),
        categorical={name: found[name] for name in categorical_names},
        masked_categorical=tuple(filter(schema.na_values.get, categorical_names)),
        datetime_indexes=tuple(indexes[FeatureType.DATETIME]),
    )
