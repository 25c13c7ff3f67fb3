"""Find the rows of a run that pass conditions, in time proportional to the most selective one."""

import operator
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from msgspec import Struct

from service.arrays import BoolArray, IntArray
from service.cells import to_python
from service.dates import is_datetime
from service.input_schema import InputSchema
from service.messages import format_value
from service.resources.budget import RequestBudget
from service.rows.conditions import (
    MIN_INEXACT_INTEGER,
    Bound,
    Condition,
    Ordering,
    ValueSet,
    make_comparison_error,
    parse_number,
)
from service.rows.indexed_run import IndexedRun
from service.rows.keys import get_run_keys
from service.rows.sorted_column import INVALID, SortedColumn, get_sorted_column, has_decimal_comma, read_ordered_values
from service.storage.row_set import expand_ranges

# Up to this fraction of the rows, a list of them is quicker to build and to search than a mask.
SPARSE_FRACTION = 1 / 16
# In time and memory, for the request's budget.
MASK_ENTRIES_PER_CELL = 16
_COMPARISONS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}

# Rows as an integer array that lists them in any order, or as a boolean mask.
type Selection = np.ndarray


class RankRange(Struct, frozen=True):
    """The rows whose rank in `column` is in [start, stop)."""

    column: SortedColumn
    start: int
    stop: int

    def count_rows(self) -> int:
        return self.stop - self.start

    def list_positions(self) -> IntArray:
        return self.column.order[self.start : self.stop]

    def match_positions(self, positions: IntArray | None) -> BoolArray:
        """Test the rows at `positions`, or with None all rows."""
        ranks = self.column.ranks if positions is None else self.column.ranks[positions]
        return (ranks >= self.start) & (ranks < self.stop)


class RankRanges(Struct, frozen=True):
    """The rows whose rank in `column` is in one of the ascending, disjoint ranges [start, stop)."""

    column: SortedColumn
    starts: IntArray
    stops: IntArray

    def count_rows(self) -> int:
        return int((self.stops - self.starts).sum())

    def list_positions(self) -> IntArray:
        return self.column.order[expand_ranges(self.starts, self.stops - self.starts)]

    def match_positions(self, positions: IntArray | None) -> BoolArray:
        if positions is None:
            mask = np.zeros(len(self.column.ranks), bool)
            mask[self.list_positions()] = True
            return mask
        ranks = self.column.ranks[positions]
        return self.starts.searchsorted(ranks, "right") > self.stops.searchsorted(ranks, "right")


class Combination(Struct, frozen=True):
    """The rows that are in any of `ranges`, or with `is_negated` in none."""

    ranges: Sequence[RankRange | RankRanges]
    is_negated: bool = False

    def count_rows(self) -> float:
        """Return an upper bound. The rows of a negation are never listed, so its bound is infinite."""
        return np.inf if self.is_negated else sum(each.count_rows() for each in self.ranges)

    def list_positions(self) -> IntArray:
        lists = [each.list_positions() for each in self.ranges]
        return lists[0] if len(lists) == 1 else np.unique(np.concatenate(lists))

    def match_positions(self, positions: IntArray | None) -> BoolArray:
        masks = [each.match_positions(positions) for each in self.ranges]
        mask = masks[0] if len(masks) == 1 else np.logical_or.reduce(masks)
        return ~mask if self.is_negated else mask


type Predicate = RankRange | Combination


class RunFilter:
    """`is_live` is the mask, by position, of the run's rows that the version holds, or None for all of them."""

    def __init__(self, run: IndexedRun, is_live: BoolArray | None, schema: InputSchema, budget: RequestBudget) -> None:
        self._run, self._is_live, self._schema, self._budget = run, is_live, schema, budget

    def select_rows(self, conditions: Sequence[Condition]) -> Selection:
        """Return the positions of the live rows that pass, in any order, or their mask if they may be many."""
        predicates = [predicate for condition in conditions for predicate in self._build_predicates(condition)]
        counts = [predicate.count_rows() for predicate in predicates]
        if min(counts, default=np.inf) > self._run.row_count * SPARSE_FRACTION:
            self._budget.reserve_cells(self._run.row_count // MASK_ENTRIES_PER_CELL)
            mask = np.ones(self._run.row_count, bool) if self._is_live is None else self._is_live.copy()
            for predicate in predicates:
                mask &= predicate.match_positions(None)
            return mask
        positions = self._keep_live(predicates.pop(counts.index(min(counts))).list_positions())
        for predicate in predicates:
            positions = positions[predicate.match_positions(positions)]
        return positions

    def _build_predicates(self, condition: Condition) -> Iterator[Predicate]:
        self._budget.deadline.check()
        if condition.included is not None:
            yield Combination(self._find_values(condition.column, condition.included))
        if condition.excluded is not None:
            yield Combination(self._find_values(condition.column, condition.excluded), is_negated=True)
        if condition.ordering is not None:
            yield from self._find_range(condition, condition.ordering)

    def _find_values(self, name: str, values: ValueSet) -> list[RankRange | RankRanges]:
        """Match by comparison key, and a date also by its instant. Null matches a missing cell."""
        cells = self._run.columns.get(name)
        has_null = values.keys.null_count > 0
        if cells is None or pa.types.is_float64(cells.type):
            return [_find_equal(self._get_ordered(name, Ordering.NUMBERS), values.numbers + [np.nan] * has_null)]
        if is_datetime(cells.type):
            return [_find_equal(self._get_ordered(name, Ordering.DATES), values.dates + [np.nan] * has_null)]
        ranges = []
        if name in self._schema.kept and has_decimal_comma(self._schema):
            # The key of `1.000` is 1, and `2,5` has none as a number.
            numbers, values = values.split_numbers()
            ranges.append(_find_equal(self._get_ordered(name, Ordering.NUMBERS), numbers.numbers))
        keys = get_run_keys(self._run, name, self._budget)
        codes = keys.find_codes(values.keys)
        by_code = get_sorted_column(self._run, self._get_part(name, "keys"), lambda: keys.codes, self._budget)
        ranges.append(_find_equal(by_code, codes[codes >= 0].tolist() + [-1] * has_null))
        if values.dates:
            ranges.append(_find_equal(self._get_ordered(name, Ordering.DATES), values.dates))
        return ranges

    def _find_range(self, condition: Condition, ordering: Ordering) -> Iterator[Predicate]:
        name, column = condition.column, self._get_ordered(condition.column, ordering)
        start, stop = 0, self._count_comparable(name, ordering, column)
        for bound in condition.bounds:
            value, is_inclusive = float(bound.value), bound.operator in ("gte", "lte")
            if abs(value) >= MIN_INEXACT_INTEGER and name in self._run.columns:
                yield self._compare_ties_exactly(name, column, bound)
                is_inclusive = True
            if bound.operator in ("gt", "gte"):
                start = max(start, int(column.values.searchsorted(value, "left" if is_inclusive else "right")))
            else:
                stop = min(stop, int(column.values.searchsorted(value, "right" if is_inclusive else "left")))
        yield RankRange(column, start, max(start, stop))

    def _compare_ties_exactly(self, name: str, column: SortedColumn, bound: Bound) -> Predicate:
        """Exclude the cells that round to the same float64 as `bound`, but fail it."""
        ranks = np.arange(*(column.values.searchsorted(float(bound.value), side) for side in ("left", "right")))
        self._budget.reserve_cells(len(ranks))
        numbers = map(parse_number, to_python(self._run.columns[name].take(column.order[ranks])))
        ranks = ranks[
            np.array([each is None or not _COMPARISONS[bound.operator](each, bound.value) for each in numbers], bool)
        ]
        return Combination([RankRanges(column, ranks, ranks + 1)], is_negated=True)

    def _count_comparable(self, name: str, ordering: Ordering, column: SortedColumn) -> int:
        """Return the number of valid cells, which sort first. Raise if a live row has an invalid one."""
        if column.values.item(-1) < INVALID:
            return len(column.values)
        valid_count = int(column.values.searchsorted(INVALID))
        invalid = self._keep_live(column.order[valid_count : column.values.searchsorted(INVALID, "right")])
        if len(invalid):
            position, cells = invalid.min(keepdims=True), self._run.columns.get(name)
            cell = "a number" if cells is None else format_value(to_python(cells.take(position))[0])
            raise make_comparison_error(
                name,
                f"compares {ordering}, but stored row {self._run.to_row_numbers(position)[0]} has {cell}. "
                "Expected bounds of the column's type, or `in` and `not_in` for text.",
            )
        return valid_count

    def _get_ordered(self, name: str, ordering: Ordering) -> SortedColumn:
        def read_values() -> np.ndarray:
            return read_ordered_values(self._run, name, ordering, self._schema)

        return get_sorted_column(self._run, self._get_part(name, ordering), read_values, self._budget)

    def _get_part(self, name: str, ordering: str) -> str:
        return f"{ordering}-{operator.indexOf(self._schema.types, name)}"

    def _keep_live(self, positions: IntArray) -> IntArray:
        return positions if self._is_live is None else positions[self._is_live[positions]]


def _find_equal(column: SortedColumn, values: list[float]) -> RankRange | RankRanges:
    # With another dtype, searchsorted would convert the whole column.
    targets = np.unique(np.array(values, column.values.dtype))
    starts, stops = column.values.searchsorted(targets), column.values.searchsorted(targets, "right")
    return RankRange(column, int(starts[0]), int(stops[0])) if len(targets) == 1 else RankRanges(column, starts, stops)
