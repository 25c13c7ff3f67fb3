"""Adapters for the caller's table types: each converts to Arrow, and converts a response back to its own type."""

import sys
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from scalekeeper_client.cells import to_arrow, to_matrix, to_numpy, to_python_values
from scalekeeper_client.errors import Invalid
from scalekeeper_client.short_table import MAX_SHORT_ROWS, ShortTable, build_short_table

if TYPE_CHECKING:
    from scalekeeper_client.frame_rows import FrameRows


class ArrowRows:
    """A pyarrow table, or any object that exports one, such as a polars DataFrame."""

    def __init__(self, data: Any) -> None:
        self.data = pa.table(data)

    def to_training_table(self) -> pa.Table:
        return self.data

    def to_query_table(self, names: Sequence[str], optional: Collection[str] = ()) -> pa.Table:
        """Return a table that has the columns `names`, and those of `optional` that the rows have."""
        return self.data

    def to_transform_table(self, inputs: Sequence[str], outputs: Sequence[str]) -> pa.Table:
        return self.data

    def to_short_table(self, inputs: Sequence[str], outputs: Sequence[str]) -> ShortTable | None:
        """Return `to_transform_table` as a `ShortTable`, if it is one. For a query, `outputs` is `inputs`."""
        return None

    def from_short_table(self, response: ShortTable, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
        """Convert a transform's response to `to_short_table`."""
        return [dict(zip(response.names, row, strict=True)) for row in response.rows]

    def from_matrix(self, matrix: np.ndarray, names: Sequence[str]) -> Any:
        """Convert a transform's response to `to_short_table` with `output=features`."""
        return matrix

    def from_transformed(self, response: pa.Table, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
        """Convert the response to `to_transform_table`, in which `outputs` have replaced the columns `inputs`."""
        return response

    def from_features(self, response: pa.Table) -> Any:
        """Convert a response to `output=features`."""
        return response

    def from_probabilities(self, shares: np.ndarray, classes: Sequence[Any]) -> Any:
        """Convert a (rows, classes) matrix."""
        return pa.table(list(shares.T.copy()), list(map(str, classes)))

    def from_table(self, response: pa.Table, positions: np.ndarray | None = None) -> Any:
        """Convert a response whose i-th row describes the row at `positions[i]`."""
        return response

    def from_column(self, response: pa.Table) -> Any:
        """Convert the response's first column."""
        return response.column(0)


class RecordRows(ArrowRows):
    """A list of dicts, one for each row. A key that a row lacks is a missing cell."""

    def __init__(self, records: Sequence[Mapping[Any, Any]]) -> None:
        self._records = records
        self._keys = {str(key): key for key in dict.fromkeys(chain.from_iterable(records))}

    @cached_property
    def data(self) -> pa.Table:
        return pa.table({name: to_arrow([each.get(key) for each in self._records]) for name, key in self._keys.items()})

    def to_short_table(self, inputs: Sequence[str], outputs: Sequence[str]) -> ShortTable | None:
        if len(self._records) > MAX_SHORT_ROWS:
            return None
        return build_short_table(list(self._keys), [list(map(each.get, self._keys.values())) for each in self._records])

    def from_transformed(self, response: pa.Table, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
        return self.from_table(response)

    def from_features(self, response: pa.Table) -> Any:
        return to_matrix(response)

    def from_probabilities(self, shares: np.ndarray, classes: Sequence[Any]) -> Any:
        return [dict(zip(classes, row, strict=True)) for row in shares.tolist()]

    def from_table(self, response: pa.Table, positions: np.ndarray | None = None) -> Any:
        names, rows = response.column_names, zip(*map(to_python_values, response.columns), strict=True)
        return [dict(zip(names, row, strict=True)) for row in rows]

    def from_column(self, response: pa.Table) -> Any:
        return to_python_values(response.column(0))


class ArrayRows:
    """A matrix without column names: its columns are the features, in fitted order."""

    def __init__(self, data: Any) -> None:
        # numpy would convert a list of numbers and text to text.
        self.data = data if np.ma.isMaskedArray(data) else np.asarray(data, None if hasattr(data, "shape") else object)
        if self.data.ndim != 2:
            raise Invalid(
                "bad_shape",
                f"`rows` is a {type(data).__name__} of shape {self.data.shape}; expected a DataFrame, an Arrow table, "
                "a list of dicts or a dense 2-D array. One row is [[45000, 27]], [{'income': 45000}] or frame[:1].",
            )

    def to_training_table(self) -> pa.Table:
        return self.to_query_table([f"x{index}" for index in range(self.data.shape[1])])

    def to_query_table(self, names: Sequence[str], optional: Collection[str] = ()) -> pa.Table:
        if self.data.shape[1] != len(names):
            raise Invalid(
                "wrong_width",
                f"The array has {self.data.shape[1]} columns; expected {len(names)}, in the order "
                f"{list(names[:20])}. A DataFrame's columns are matched by name.",
            )
        return pa.Table.from_arrays([to_arrow(cells) for cells in self.data.T.copy()], list(names))

    def to_transform_table(self, inputs: Sequence[str], outputs: Sequence[str]) -> pa.Table:
        return self.to_query_table(inputs)

    def to_short_table(self, inputs: Sequence[str], outputs: Sequence[str]) -> ShortTable | None:
        # `tolist` would convert a nanosecond timestamp to an integer.
        if len(self.data) > MAX_SHORT_ROWS or self.data.shape[1] != len(inputs) or self.data.dtype.kind in "mM":
            return None
        return build_short_table(inputs, self.data.tolist())

    def from_short_table(self, response: ShortTable, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
        return response.to_matrix()

    def from_matrix(self, matrix: np.ndarray, names: Sequence[str]) -> Any:
        return matrix

    def from_transformed(self, response: pa.Table, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
        return to_matrix(response)

    def from_features(self, response: pa.Table) -> Any:
        return to_matrix(response)

    def from_probabilities(self, shares: np.ndarray, classes: Sequence[Any]) -> Any:
        return shares

    def from_table(self, response: pa.Table, positions: np.ndarray | None = None) -> Any:
        columns = [to_numpy(column) for column in response.columns]
        fields = [(name, column.dtype) for name, column in zip(response.column_names, columns, strict=True)]
        return np.rec.fromarrays(columns, dtype=fields)

    def from_column(self, response: pa.Table) -> Any:
        return to_numpy(response.column(0))


type Rows = ArrowRows | ArrayRows | FrameRows


def wrap_rows(data: Any) -> Rows:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        return _import_frame_rows()(data)
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        return RecordRows(data)
    is_table = hasattr(data, "__arrow_c_stream__") and len(getattr(data, "shape", (0, 0))) == 2
    return ArrowRows(data) if is_table else ArrayRows(data)


@cache
def _import_frame_rows() -> type[FrameRows]:
    from scalekeeper_client.frame_rows import FrameRows

    return FrameRows
