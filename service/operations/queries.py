"""Turn the rows of a request into the points that distances are measured from."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from msgspec import Struct

from service.arrays import BoolArray, FloatArray, IntArray
from service.errors import ValidationError
from service.jit import STRIDED_MATRIX, kernel
from service.messages import check_known_names, format_value
from service.neighbors.metrics import Metric, find_zero_rows
from service.preprocessing.checks import find_first_cell
from service.preprocessing.preprocessor import Preprocessor
from service.resources.budget import RequestBudget
from service.rows.stored_rows import StoredRows


class Queries(Struct, frozen=True):
    """A feature matrix. Stored rows have their numbers in `own_rows`, and leave themselves out of a search.

    If the rows are a selection, `request_rows` has each one's position in the request, for errors.
    """

    matrix: FloatArray
    own_rows: IntArray | None = None
    request_rows: IntArray | None = None

    def select(self, rows: IntArray) -> Self:
        own_rows = None if self.own_rows is None else self.own_rows[rows]
        request_rows = rows if self.request_rows is None else self.request_rows[rows]
        return type(self)(self.matrix[rows], own_rows, request_rows)

    def locate(self, row: int) -> dict[str, Any]:
        """Return the `row` and `source` of an error in this row."""
        position = row if self.request_rows is None else int(self.request_rows[row])
        return {"row": position, "source": None if self.own_rows is None else "ids"}


def get_stored_queries(stored: StoredRows, ids: Sequence[Any], budget: RequestBudget) -> Queries:
    """Return the stored rows that have these ids, or these row numbers if the version has no id column."""
    cell_count = len(ids) * len(stored.version.schema.features)
    budget.limits.check("cells", cell_count, "cells in the rows that `ids` names")
    budget.reserve_cells(cell_count)
    rows = stored.find_rows(ids, budget)
    return Queries(stored.get_matrix(rows), rows)


def get_optional_features(
    preprocessor: Preprocessor, importance: Mapping[str, float], *, ignore_missing: bool = False
) -> Sequence[str]:
    """Return the features that a query may leave out."""
    if ignore_missing:
        return preprocessor.input_names
    if not importance:
        return preprocessor.ignored_names
    return [*preprocessor.ignored_names, *(name for name, factor in importance.items() if factor == 0)]


def get_request_metric(preprocessor: Preprocessor, importance: Mapping[str, float]) -> Metric:
    """Return the version's metric with each feature's outputs multiplied by the square root of its `importance`."""
    if not importance:
        return preprocessor.metric
    check_known_names("importance", importance, preprocessor.positions, "feature")
    factors = np.sqrt([importance.get(name, 1.0) for name in preprocessor.input_names])[preprocessor.point_features]
    fitted = preprocessor.metric.scale
    with np.errstate(over="ignore", under="ignore"):
        scale = fitted * factors
        weights = scale * scale
    is_lost = (fitted != 0) & (factors != 0) & ~((np.finfo(float).tiny <= weights) & (weights < np.inf))
    if is_lost.any():
        name = preprocessor.input_names[preprocessor.point_features[is_lost.argmax()]]
        raise ValidationError(
            "not_representable",
            f"`importance` {importance[name]:g} gives feature {format_value(name)} a weight that float64 cannot hold. "
            "Use one nearer to 1.",
            column=name,
        )
    return preprocessor.metric.with_scale(scale)


def to_query_points(
    preprocessor: Preprocessor, queries: Queries, metric: Metric, *, ignore_missing: bool = False
) -> FloatArray:
    """Return the points of queries that all have a distance. With `ignore_missing`, a missing feature's are NaN."""
    matrix = queries.matrix
    points = preprocessor.to_points(matrix)
    if may_be_missing := ignore_missing or has_nan(matrix) or (points is not matrix and has_nan(points)):
        points = _mark_missing(preprocessor, matrix, points, metric, ignore_missing)
    if metric.name == "cosine" or (may_be_missing and has_nan(points)):
        _check_points(preprocessor, queries, points, metric, ignore_missing)
    return points


def find_valid_queries(
    preprocessor: Preprocessor, matrix: FloatArray, metric: Metric, *, ignore_missing: bool = False
) -> BoolArray:
    """Return which rows of a feature matrix `to_query_points` accepts."""
    points = _mark_missing(preprocessor, matrix, preprocessor.to_points(matrix), metric, ignore_missing)
    is_invalid = _find_incomplete(points, metric, ignore_missing)
    return ~(is_invalid | find_zero_rows(points, metric)) if metric.name == "cosine" else ~is_invalid


def make_overflow_error(
    preprocessor: Preprocessor, point: FloatArray, other: FloatArray, metric: Metric, location: Mapping[str, Any]
) -> ValidationError:
    with np.errstate(all="ignore"):
        column = np.nanargmax(np.abs((point - other) * metric.scale))
    name = preprocessor.input_names[preprocessor.point_features[column]]
    return ValidationError(
        "not_representable",
        f"Feature {format_value(name)} makes a distance too large for float64. Check the cell and its unit.",
        column=name,
        **location,
    )


def has_nan(matrix: FloatArray) -> bool:
    return _count_nan.run(matrix) > 0


@kernel(STRIDED_MATRIX, holds_gil=True)
def _count_nan(matrix: FloatArray) -> int:
    """After a search has evicted numpy's code from the cache, `isnan` and `any` cost several times as much."""
    count = 0
    for value in matrix.flat:
        count += value != value
    return count


def _mark_missing(
    preprocessor: Preprocessor, matrix: FloatArray, points: FloatArray, metric: Metric, ignore_missing: bool
) -> FloatArray:
    """Return the `points` of `matrix` with NaN where a distance lacks a cell."""
    if ignore_missing:
        return np.where(preprocessor.find_missing(matrix)[:, preprocessor.point_features], np.nan, points)
    if strict := preprocessor.strict_positions:
        # One-hot encoding has turned such a missing cell into all zeros.
        points = points.copy()
        points[:, strict] = np.where(np.isnan(matrix[:, strict]), np.nan, points[:, strict])
    if np.count_nonzero(metric.scale) < len(metric.scale):
        # A column without weight may be missing. Any number in its place keeps the search on its fastest path.
        return np.where(np.isnan(points) & (metric.scale == 0), 0.0, points)
    return points


def _find_incomplete(points: FloatArray, metric: Metric, ignore_missing: bool) -> BoolArray:
    is_missing = np.isnan(points[:, metric.scale != 0] if metric.scale.any() else points)
    return is_missing.all(axis=1) if ignore_missing else is_missing.any(axis=1)


def _check_points(
    preprocessor: Preprocessor, queries: Queries, points: FloatArray, metric: Metric, ignore_missing: bool
) -> None:
    if (is_incomplete := _find_incomplete(points, metric, ignore_missing)).any():
        if ignore_missing:
            detail = "`missing=ignore` requires at least one filled feature with a weight, and the row has none."
            raise ValidationError("missing_value", detail, **queries.locate(int(is_incomplete.argmax())))
        row, position = find_first_cell(np.isnan(points))
        name = preprocessor.input_names[position]
        raise ValidationError(
            "missing_value",
            f"Feature {format_value(name)} has no value, and a distance needs every feature. Fill the cell, send "
            "`missing=ignore`, give the feature `importance` 0, or fit with `missing=median`.",
            column=name,
            **queries.locate(row),
        )
    if metric.name == "cosine" and (is_zero := find_zero_rows(points, metric)).any():
        raise ValidationError(
            "zero_vector",
            "The row transforms to all zeros, so it has no cosine distance. Change a cell, or fit with `center=false` "
            "or another `metric`.",
            **queries.locate(int(is_zero.argmax())),
        )
