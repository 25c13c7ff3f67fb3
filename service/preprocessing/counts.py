"""Count the cells of a batch that are missing, outside the training range or of an unknown category."""

from collections.abc import Collection, Mapping
from typing import Self

import numpy as np
from msgspec import Struct

from service.arrays import FloatArray, IntArray
from service.jit import INT64_MATRIX, MATRIX, VECTOR, as_rows, kernel
from service.preprocessing.feature import Feature
from service.preprocessing.preprocessor import Preprocessor


class CellCounts(Struct, frozen=True):
    """Counts by feature name, without the zeros."""

    out_of_range: dict[str, int]
    missing: dict[str, int]
    unknown: dict[str, int]

    def to_document(self) -> dict[str, Mapping[str, int] | None]:
        return {"out_of_range": self.out_of_range, "missing": self.missing, "unknown": self.unknown}


class CellCounter:
    """`ranges` has each feature's lowest and highest ordinary value, NaN where there is no such limit."""

    def __init__(self, preprocessor: Preprocessor, ranges: list[tuple[float | None, float | None]]) -> None:
        self._names = preprocessor.input_names
        self._is_categorical = [feature.vocabulary is not None for feature in preprocessor.features]
        self._lowest, self._highest = np.array(ranges, np.float64).T.copy()

    @classmethod
    def for_inputs(cls, preprocessor: Preprocessor) -> Self:
        """Count in a feature matrix, where only an unknown category has a negative code."""
        ranges = [
            (each.summary.min, each.summary.max) if each.vocabulary is None else (0.0, None)
            for each in preprocessor.features
        ]
        return cls(preprocessor, ranges)

    @classmethod
    def for_outputs(cls, preprocessor: Preprocessor) -> Self:
        """Count in scaled values. Comparing after an inverse could round a training row to just outside its range."""
        return cls(preprocessor, list(map(_scale_range, preprocessor.features)))

    def count(self, matrix: FloatArray, absent: Collection[str] = ()) -> CellCounts:
        """Features that are `absent` from the request are not counted."""
        counts = np.zeros((2, len(self._names)), np.int64)
        out_of_range: dict[str, int] = {}
        missing: dict[str, int] = {}
        unknown: dict[str, int] = {}
        if _count_cells.run(as_rows(matrix, len(self._names)), self._lowest, self._highest, counts):
            rows = zip(self._names, self._is_categorical, *counts.tolist(), strict=True)
            for name, is_categorical, outside_count, missing_count in rows:
                if outside_count:
                    (unknown if is_categorical else out_of_range)[name] = outside_count
                if missing_count and name not in absent:
                    missing[name] = missing_count
        return CellCounts(out_of_range, missing, unknown)


def _scale_range(feature: Feature) -> tuple[float | None, float | None]:
    if feature.vocabulary is not None:
        return None, None
    ends = np.array([feature.summary.min, feature.summary.max], np.float64)
    low, high = feature.affine.transform(feature.transform.transform(ends) if feature.transform else ends).tolist()
    return low, high


@kernel(MATRIX, VECTOR, VECTOR, INT64_MATRIX, holds_gil=True)
def _count_cells(matrix: FloatArray, lowest: FloatArray, highest: FloatArray, counts: IntArray) -> int:
    """Fill `counts` with the cells outside the range and the missing ones, and return their total."""
    for i in range(len(matrix)):
        for j in range(len(lowest)):
            x = matrix[i, j]
            counts[0, j] += (x < lowest[j]) | (x > highest[j])
            counts[1, j] += x != x
    total = 0
    for j in range(len(lowest)):
        total += counts[0, j] + counts[1, j]
    return total
