"""Parse and validate the option `where`."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from math import isfinite, isnan
from typing import Any

from msgspec import Struct

from service.cells import to_comparison_key
from service.dates import parse_day
from service.errors import ValidationError
from service.input_schema import FeatureType, InputSchema
from service.messages import check_known_names, format_list, format_value
from service.rows.keys import to_key_array

BOUND_OPERATORS = ("gt", "gte", "lt", "lte")
OPERATORS = ("in", "not_in", *BOUND_OPERATORS)
NUMBER_PATTERN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"
# From here on, integers that differ can round to one float64.
MIN_INEXACT_INTEGER = 2**53
_NUMBER = re.compile(NUMBER_PATTERN)


class Ordering(StrEnum):
    """How cells are compared. A date is compared as days since 1970."""

    NUMBERS = "numbers"
    DATES = "dates"


class Bound(Struct, frozen=True):
    operator: str
    value: Decimal | float


class ValueSet:
    """The operand of `in` or `not_in`. `keys` has each value's comparison key, which is null for a missing one."""

    def __init__(self, values: list[Any]) -> None:
        self._values, self.keys = values, to_key_array(values)

    @cached_property
    def numbers(self) -> list[float]:
        numbers = (float(number) for value in self._values if (number := parse_number(value)) is not None)
        return list(filter(isfinite, numbers))

    def split_numbers(self) -> tuple[ValueSet, ValueSet]:
        """Return the values that are JSON numbers within float64's exact integers, and all the others."""
        groups: tuple[list[Any], list[Any]] = [], []
        for value in self._values:
            groups[not (type(value) in (int, float) and abs(value) < MIN_INEXACT_INTEGER)].append(value)
        return ValueSet(groups[0]), ValueSet(groups[1])

    @cached_property
    def dates(self) -> list[float]:
        return [days for value in self._values if (days := _parse_date(value)) is not None]


class Condition(Struct, frozen=True):
    """A cell passes if it is among `included`, not among `excluded`, and within all `bounds`. None is no constraint."""

    column: str
    included: ValueSet | None
    excluded: ValueSet | None
    bounds: list[Bound]
    ordering: Ordering | None


def parse_where(where: Mapping[str, Any], schema: InputSchema) -> list[Condition]:
    check_known_names("where", where, schema.types, "stored column")
    return [_parse_condition(column, given, schema) for column, given in where.items()]


def parse_number(value: Any) -> Decimal | float | None:
    if type(value) in (int, float):
        return value if abs(value) < MIN_INEXACT_INTEGER else Decimal(repr(value))
    key = to_comparison_key(value)
    return Decimal(key) if key is not None and _NUMBER.fullmatch(key) else None


def _parse_date(value: Any) -> float | None:
    return None if not isinstance(value, str) or isnan(days := parse_day(value)) else days


def make_comparison_error(column: str, detail: str) -> ValidationError:
    return ValidationError("invalid_comparison", f"`where` on {format_value(column)} {detail}", column=column)


def _parse_condition(column: str, given: Any, schema: InputSchema) -> Condition:
    operands = given if isinstance(given, dict) else {"in": given}
    bounds, orderings = [], set()
    for operator, operand in operands.items():
        if operator in BOUND_OPERATORS:
            value, ordering = _parse_bound(column, operator, operand)
            bounds.append(Bound(operator, value))
            orderings.add(ordering)
        elif operator not in OPERATORS:
            detail = f"has the operator {format_value(operator)}. Expected one of {format_list(OPERATORS)}."
            raise ValidationError("invalid_option", f"`where` on {format_value(column)} {detail}", column=column)
    included = _parse_values(column, operands["in"], schema) if "in" in operands else None
    excluded = _parse_values(column, operands["not_in"], schema) if "not_in" in operands else None
    if len(orderings) > 1:
        raise make_comparison_error(column, "has a number and a date as bounds. Expected two numbers or two dates.")
    return Condition(column, included, excluded, bounds, orderings.pop() if orderings else None)


def _parse_values(column: str, operand: Any, schema: InputSchema) -> ValueSet:
    values = list(operand) if isinstance(operand, list | tuple) else [operand]
    if not {list, dict}.isdisjoint(map(type, values)):
        detail = f"`where` on {format_value(column)} has a nested value. Expected strings, numbers, booleans or null."
        raise ValidationError("invalid_option", detail, column=column)
    if column == schema.target or (column in schema.features and column not in schema.feature_types):
        # A boolean feature is stored as 0 and 1.
        values = [{"true": 1, "false": 0}.get(to_comparison_key(value) or "", value) for value in values]
        _check_values(column, values, parse_number, "a number")
    elif schema.get_feature_type(column) == FeatureType.DATETIME:
        _check_values(column, values, _parse_date, "an ISO 8601 date")
    return ValueSet(values)


def _check_values(column: str, values: list[Any], parse: Callable[[Any], object], expected: str) -> None:
    for value in values:
        if parse(value) is None and to_comparison_key(value) is not None:
            raise make_comparison_error(column, f"has the value {format_value(value)}. Expected {expected} or null.")


def _parse_bound(column: str, operator: str, value: Any) -> tuple[Decimal | float, Ordering]:
    if (number := parse_number(value)) is not None:
        return number, Ordering.NUMBERS
    if (days := _parse_date(value)) is not None:
        return days, Ordering.DATES
    shown = "null" if value is None else format_value(value)
    raise make_comparison_error(column, f"has `{operator}` {shown}. Expected a number or an ISO 8601 date.")
