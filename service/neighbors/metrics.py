"""Metrics over points with numeric and categorical columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from service.arrays import BoolArray, FloatArray
from service.jit import as_rows
from service.neighbors.kdtree.distance import score_pairs
from service.neighbors.kdtree.layout import Space, build_space, pad_scale

# In the order of the kernels' metric codes.
METRIC_NAMES = ("euclidean", "manhattan", "cosine")
_CHUNK_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class Metric:
    """The distance between two points, each a row of `len(scale)` columns.

    A `categorical` column holds the index of its one-hot output, or -1 for all zeros, and stands for that block.
    With x and z the rows after their blocks are expanded, and s the scale of each entry's column:

        euclidean   sqrt(Σ ((x - z)·s)²)
        manhattan   Σ |(x - z)·s|
        cosine      ‖u - v‖² / 2, where u and v are x·s and z·s at unit length; 1 if either is zero

    A scale of 0 ignores the column, and so does a NaN in x. Sums take the numeric columns first, in order.
    """

    scale: FloatArray
    categorical: BoolArray
    name: str = "euclidean"

    @classmethod
    def from_scale(cls, scale: FloatArray) -> Self:
        """Return the Euclidean metric over numeric columns."""
        return cls(scale, np.zeros(len(scale), bool))

    def with_scale(self, scale: FloatArray) -> Self:
        return replace(self, scale=scale)

    def build_space(self) -> Space:
        return build_space(METRIC_NAMES.index(self.name), self.categorical)

    def normalize_scale(self) -> FloatArray:
        """Return |scale|. Under cosine, divide it by a power of two until it is at most 1, so no product overflows."""
        scale = np.abs(self.scale, dtype=np.float64)
        if self.name == "cosine" and (largest := scale.max(initial=0)) > 1:
            return np.ldexp(scale, -np.frexp(largest)[1])
        return scale


def compute_distances(a: FloatArray, b: FloatArray, metric: Metric) -> FloatArray:
    """Return the (len(a), len(b)) distances, with the same bits as a search for the rows of `a`."""
    scores = _score_pairs(a, b, metric)
    return np.sqrt(scores) if metric.name == "euclidean" else scores


def compute_squared_distances(a: FloatArray, b: FloatArray, metric: Metric) -> FloatArray:
    """Return the (len(a), len(b)) squared distances. The Euclidean ones are the sums before the square root."""
    scores = _score_pairs(a, b, metric)
    with np.errstate(over="ignore", under="ignore"):
        return scores if metric.name == "euclidean" else np.square(scores)


def _score_pairs(a: FloatArray, b: FloatArray, metric: Metric) -> FloatArray:
    space, scores, column_count = metric.build_space(), np.empty((len(a), len(b))), len(metric.scale)
    scale = pad_scale(space, metric.normalize_scale())
    b = as_rows(b, column_count)
    ordered = b if space.numeric_count == column_count else b.take(space.columns, axis=1)
    score_pairs.run(space, scale, as_rows(a, column_count), ordered, scores)
    return np.nan_to_num(scores, copy=False, nan=1) if metric.name == "cosine" else scores


def compute_shares(points: FloatArray, others: FloatArray, metric: Metric) -> FloatArray:
    """Return each column's fraction of the metric's sum, along the last axis, for rows that broadcast together.

    The fractions add up to 1, or are NaN where the distance is 0. A column that is NaN in `points` has 0.
    """
    scale = np.where(np.isnan(points), 0, metric.normalize_scale())
    with np.errstate(all="ignore"):
        if metric.name == "cosine":
            u, v = (_normalize_rows(_scale_entries(each, scale, metric.categorical)) for each in (points, others))
            lengths = np.where(metric.categorical & (points != others), np.hypot(u, v), np.abs(u - v))
        else:
            differences = np.abs(points - others)
            if metric.categorical.any():
                mismatches = (points != others) * (1.0 * (points >= 0) + (others >= 0))
                block_lengths = mismatches if metric.name == "manhattan" else np.sqrt(mismatches)
                differences = np.where(metric.categorical, block_lengths, differences)
            lengths = np.where(scale == 0, 0, differences * scale)
        parts = lengths / lengths.max(axis=-1, keepdims=True)
        if metric.name != "manhattan":
            parts = np.square(parts)
        return parts / parts.sum(axis=-1, keepdims=True)


def find_searchable(points: FloatArray, metric: Metric) -> BoolArray:
    """Flag the rows that a search can return: those with no NaN that, under cosine, are not zero."""
    complete = ~np.isnan(points.min(axis=1, initial=0))
    return complete & ~find_zero_rows(points, metric) if metric.name == "cosine" else complete


def find_zero_rows(points: FloatArray, metric: Metric) -> BoolArray:
    """Flag the rows that are zero under the scale, apart from their NaN cells. They have no cosine distance."""
    is_zero, scale = np.empty(len(points), bool), metric.normalize_scale()
    chunk_size = _CHUNK_CELLS // len(scale) + 1
    for first in range(0, len(points), chunk_size):
        entries = _scale_entries(points[first : first + chunk_size], scale, metric.categorical)
        is_zero[first : first + chunk_size] = ~(np.abs(entries) > 0).any(axis=1)
    return is_zero


def _scale_entries(points: FloatArray, scale: FloatArray, categorical: BoolArray) -> FloatArray:
    """Return each numeric cell, or the one entry of a one-hot block that may be nonzero, times its scale."""
    with np.errstate(all="ignore"):
        return np.where(scale == 0, 0, np.where(categorical, points >= 0, points) * scale)


def _normalize_rows(rows: FloatArray) -> FloatArray:
    """Return the rows at unit length, or zero where they are zero."""
    rows = rows / np.abs(rows).max(axis=-1, keepdims=True)
    return np.nan_to_num(rows / np.linalg.norm(rows, axis=-1, keepdims=True))
