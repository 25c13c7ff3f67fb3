"""The adapter for a pandas DataFrame. pandas is an optional dependency, so this module is imported on demand."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks

from scalekeeper_client.cells import is_numeric, to_arrow, to_matrix, to_numpy
from scalekeeper_client.errors import Invalid
from scalekeeper_client.short_table import MAX_SHORT_ROWS, ShortTable, build_short_table


class FrameRows:
    """A pandas DataFrame. Its index and its unused columns are not sent, and so are returned unchanged."""

    def __init__(self, data: Any) -> None:
        self.data, self.names = data, _list_names(data.columns)
        if not self.names:
            raise Invalid("bad_shape", "The DataFrame has no columns; expected one for each feature.")

    def to_training_table(self) -> pa.Table:
        """Convert all columns. An index other than the default is declared as pandas would, and may become the id."""
        table, index = self._convert_columns(range(len(self.names))), self.data.index
        if index.names == [None] and index.equals(pd.RangeIndex(len(index))):
            return table
        for name, cells in self._get_index_levels().items():
            table = table.append_column(name, to_arrow(cells))
        metadata = {"index_columns": table.column_names[len(self.names) :], "columns": []}
        return table.replace_schema_metadata({"pandas": json.dumps(metadata)})

    def to_query_table(self, names: Sequence[str], optional: Collection[str] = ()) -> pa.Table:
        table = self._convert_columns(self._find_columns(names, optional))
        for name, cells in self._get_index_levels().items() if optional else ():
            if name in optional:
                table = table.append_column(name, to_arrow(cells))
        return table

    def to_transform_table(self, inputs: Sequence[str], outputs: Sequence[str]) -> pa.Table:
        """Convert the inputs. If the layout will change, null columns mark the other columns' positions."""
        table = self.to_query_table(inputs)
        if inputs == outputs or table.num_columns == len(self.names):
            return table
        sent = dict(zip(self._find_columns(inputs), table.columns, strict=True))
        return pa.table([sent.get(index, pa.nulls(len(table))) for index in range(len(self.names))], self.names)

    def to_short_table(self, inputs: Sequence[str], outputs: Sequence[str]) -> ShortTable | None:
        """Select the same columns as `to_transform_table`, if every input has an exact match."""
        if len(self.data) > MAX_SHORT_ROWS or not (required := set(inputs)).issubset(self.names):
            return None
        names, rows = self.names, self.data.to_numpy(object).tolist()
        if len(required) < len(names) and inputs == outputs:
            indexes = self._find_columns(inputs)
            names, rows = [names[index] for index in indexes], [[row[index] for index in indexes] for row in rows]
        elif len(required) < len(names):
            rows = [[cell if name in required else None for name, cell in zip(names, row, strict=True)] for row in rows]
        return build_short_table(names, rows)

    def from_transformed(self, response: pa.Table, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
        if inputs == outputs and set(inputs) == set(self.names) and is_numeric(response):
            return self.from_matrix(to_matrix(response), self.names)
        names, output_names = response.column_names, set(outputs)
        if inputs == outputs:
            # The service keeps the order of the columns, but renames a blank one.
            names = [self.names[index] for index in self._find_columns(inputs)]
        indexes = {name: index for index, name in enumerate(self.names)}
        changed = {
            name: to_numpy(column)
            for name, column in zip(names, response.columns, strict=True)
            if name in output_names or name not in indexes or self._is_transformed(indexes[name], column)
        }
        return self._merge_columns(self.names if inputs == outputs else names, changed)

    def from_short_table(self, response: ShortTable, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
        matrix, output_names = response.to_matrix(), set(outputs)
        if inputs == outputs and len(inputs) == len(self.names):
            return self.from_matrix(matrix, self.names)
        changed = {
            name: cells
            for name, cells in zip(response.names, matrix.T, strict=True)
            if name in output_names or name not in self.names
        }
        return self._merge_columns(self.names if inputs == outputs else response.names, changed)

    def from_features(self, response: pa.Table) -> Any:
        return self.from_table(response)

    def from_matrix(self, matrix: np.ndarray, names: Sequence[str]) -> Any:
        labels = self.data.columns if names is self.names else _get_text_labels(tuple(names))
        blocks = [(matrix.T, np.arange(len(names)))]
        return create_dataframe_from_blocks(blocks, self.data.index.view(), labels.view())

    def from_probabilities(self, shares: np.ndarray, classes: Sequence[Any]) -> Any:
        return pd.DataFrame(shares, self.data.index, classes, copy=False)

    def from_table(self, response: pa.Table, positions: np.ndarray | None = None) -> Any:
        index = self.data.index if positions is None else self.data.index.take(positions)
        return _build_frame(map(to_numpy, response.columns), index, _get_text_labels(tuple(response.column_names)))

    def from_column(self, response: pa.Table) -> Any:
        return pd.Series(to_numpy(response.column(0)), self.data.index, name=response.field(0).name, copy=False)

    def _merge_columns(self, names: Sequence[str], changed: Mapping[str, np.ndarray]) -> Any:
        """Build a frame with the columns `names`, copying from the input those that are not in `changed`."""
        if names is self.names:
            # Unused columns may share a name.
            columns = [changed[name] if name in changed else self.data.iloc[:, at] for at, name in enumerate(names)]
            frame = _build_frame(columns, self.data.index, self.data.columns)
            # As `copy` does, keep a subclass and `attrs`.
            frame = frame if type(self.data) is pd.DataFrame else self.data._constructor(frame)
            return frame.__finalize__(self.data, method="copy")
        indexes = {name: index for index, name in enumerate(self.names)}
        columns = [changed[name] if name in changed else self.data.iloc[:, indexes[name]] for name in names]
        own_labels = dict(zip(self.names, self.data.columns.tolist(), strict=True))
        labels = tuple(own_labels.get(name, name) for name in names)
        is_text = all(type(label) is str for label in labels)
        return _build_frame(columns, self.data.index, _get_text_labels(labels) if is_text else pd.Index(list(labels)))

    def _is_transformed(self, index: int, column: pa.ChunkedArray) -> bool:
        """Detect a column that the service matched to a feature despite a difference in case or spacing."""
        return column.type == pa.float64() and not column.equals(self._convert_columns([index]).column(0))

    def _find_columns(self, names: Sequence[str], optional: Collection[str] = ()) -> Sequence[int]:
        """Return the indexes to send: all, unless every name has an exact match, so that the service matches them."""
        if not set(names).issubset(self.names):
            return range(len(self.names))
        required, folded = set(names), {name.strip().casefold() for name in optional}
        return [index for index, name in enumerate(self.names) if name in required or name.strip().casefold() in folded]

    def _get_index_levels(self) -> dict[str, Any]:
        levels: dict[str, Any] = {}
        for level, name in enumerate(self.data.index.names):
            is_usable = name is not None and str(name) not in self.names and str(name) not in levels
            levels[str(name) if is_usable else f"__index_level_{level}__"] = self.data.index.get_level_values(level)
        return levels

    def _convert_columns(self, indexes: Sequence[int]) -> pa.Table:
        frame = self.data if len(indexes) == len(self.names) else self.data.take(indexes, axis=1)
        # Creating a Series for each column takes longer than sending a short table.
        is_float = all(dtype == np.float64 for dtype in frame.dtypes)
        columns = frame.to_numpy().T if is_float else (cells for _, cells in frame.items())
        return pa.Table.from_arrays(list(map(to_arrow, columns)), [self.names[index] for index in indexes])


def _list_names(labels: pd.Index) -> list[str]:
    # pandas stores text labels in Arrow, and lists them by way of numpy.
    is_arrow = isinstance(array := labels.array, pd.arrays.ArrowStringArray)
    if is_arrow and not (texts := array.__arrow_array__()).null_count:
        return texts.to_numpy().tolist()
    return list(map(str, labels.tolist()))


def _build_frame(columns: Iterable[Any], index: pd.Index, labels: pd.Index) -> pd.DataFrame:
    """Build a frame of new arrays and of copies of Series. pandas' constructor takes longer than a short request."""
    blocks, floats = [], {}
    for position, cells in enumerate(columns):
        if isinstance(cells, np.ndarray) and cells.dtype == np.float64:
            floats[position] = cells
        else:
            blocks.append((_to_block(cells), np.array([position])))
    if floats:
        blocks.append((np.array(list(floats.values())), np.array(list(floats))))
    return create_dataframe_from_blocks(blocks, index.view(), labels.view())


def _to_block(cells: Any) -> Any:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "fiub":
        return cells[np.newaxis]
    # A Series infers the dtype of text and of dates.
    series = cells if isinstance(cells, pd.Series) else pd.Series(cells, copy=False)
    return (series.to_numpy()[np.newaxis] if isinstance(series.dtype, np.dtype) else series.array).copy()


@lru_cache(maxsize=128)
def _get_text_labels(names: tuple[str, ...]) -> pd.Index:
    """Callers take a view, since an index's name is mutable."""
    return pd.Index(names)
