"""Compiled steps of reading a matrix. For a few rows, numpy's dispatch would cost several times as much."""

from collections.abc import Buffer

import numpy as np

from service.arrays import FloatArray, IntArray
from service.jit import INT64S, MATRIX, as_rows, kernel


def spread_columns(numbers: FloatArray, indexes: IntArray, column_count: int) -> FloatArray:
    """Return a row-major matrix that has `numbers` in the columns at the int64 `indexes`, and NaN elsewhere."""
    matrix = np.empty((len(numbers), column_count))
    _spread_columns.run(as_rows(numbers, len(indexes)), indexes, matrix)
    return matrix


def wrap_numbers(buffer: Buffer, row_count: int, column_count: int) -> FloatArray:
    """Return a writable buffer of float64 as a row-major matrix, with each -0.0 replaced by 0.0."""
    matrix = np.ndarray((row_count, column_count), np.float64, buffer)
    _add_zero.run(matrix)
    return matrix


@kernel(MATRIX, INT64S, MATRIX, holds_gil=True)
def _spread_columns(numbers: FloatArray, indexes: IntArray, matrix: FloatArray) -> None:
    for i in range(len(matrix)):
        for j in range(matrix.shape[1]):
            matrix[i, j] = np.nan
        for j in range(len(indexes)):
            matrix[i, indexes[j]] = numbers[i, j]


@kernel(MATRIX, holds_gil=True)
def _add_zero(matrix: FloatArray) -> None:
    for i in range(len(matrix)):
        for j in range(matrix.shape[1]):
            matrix[i, j] += 0.0
