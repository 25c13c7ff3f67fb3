"""Serialize neighbors, predictions and outliers as JSON objects, or as the columns of a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import BytesIO
from itertools import accumulate, batched, pairwise, repeat
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from service.arrays import FloatArray, IntArray
from service.json_arrays import JsonText
from service.operations.neighbors import NeighborList
from service.operations.outliers import Outliers
from service.operations.predict import Predictions
from service.preprocessing.counts import CellCounts
from service.rows.stored_column import Cells
from service.tables.formats.json.objects import ObjectKeys, get_object_writer

Columns = list[tuple[str, pa.Array]]
Objects = list[dict[str, Any]]

# Neighbors are written about this many values at a time, so that the temporary text stays in the processor's cache.
_CHUNK_VALUES = 2**15


def write_search_response(ref: str, found: NeighborList, features: tuple[str, ...], cells: CellCounts) -> bytes:
    """Return the JSON of `neighbors`. It grows in one buffer, since faulting in a second costs as much as writing."""
    body, separator = BytesIO(), b""
    body.write(b'{"ref":%b,"results":[' % orjson.dumps(ref))
    for text in _write_neighbors(found, features):
        body.writelines((separator, b'{"neighbors":', text, b"}"))
        separator = b","
    body.write(b"]," + orjson.dumps(cells.to_document())[1:])
    return body.getvalue()


def serialize_neighbors(
    found: NeighborList, features: tuple[str, ...], weights: FloatArray | None = None
) -> list[orjson.Fragment]:
    """Return a JSON array of neighbors for each query."""
    return [orjson.Fragment(bytes(text)) for text in _write_neighbors(found, features, weights)]


def _write_neighbors(
    found: NeighborList, features: tuple[str, ...], weights: FloatArray | None = None
) -> Iterator[memoryview]:
    keys: ObjectKeys = ("row", "distance", *found.roles)
    columns: list[np.ndarray | Cells] = [found.rows, found.distances, *found.roles.values()]
    widths = (1,) * len(columns)
    if found.shares is not None:
        keys, widths = (*keys, ("shares", features)), (*widths, len(features))
        columns.append(found.shares)
    if found.values is not None:
        keys, widths = (*keys, ("values", tuple(found.values))), widths + (1,) * len(found.values)
        columns += found.values.values()
    if weights is not None:
        keys, widths = (*keys, "weight"), (*widths, 1)
        columns.append(weights)
    writer, counts = get_object_writer(keys, widths), found.counts.tolist()
    chunks = [(columns, counts)] if len(counts) == 1 else _split_queries(columns, counts, _CHUNK_VALUES // sum(widths))
    for chunk, chunk_counts in chunks:
        yield from writer.write_lists([_write_array(column) for column in chunk], chunk_counts)


def _split_queries(columns: list[Any], counts: list[int], size: int) -> Iterator[tuple[list[Any], Sequence[int]]]:
    """Yield the columns and counts of consecutive queries: one query, or as many as have at most `size` neighbors."""
    start = 0
    for chunk_counts in batched(counts, size // max([1, *counts]) or 1, strict=False):
        part = slice(start, start := start + sum(chunk_counts))
        yield [column[part] for column in columns], chunk_counts


def _write_array(column: np.ndarray | Cells) -> JsonText:
    if isinstance(column, Cells):
        return column.to_json()
    return orjson.dumps(column.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)


def tabulate_neighbors(found: NeighborList, features: Sequence[str]) -> Columns:
    """`query` counts the request's rows from 0, and `rank` each query's neighbors from 1."""
    query = np.repeat(np.arange(len(found.counts)), found.counts)
    rank = np.arange(1, len(query) + 1) - (np.cumsum(found.counts) - found.counts)[query]
    columns = {"query": query, "rank": rank, "row": found.rows, "distance": found.distances, **found.roles}
    if found.shares is not None:
        columns |= {f"shares.{name}": shares for name, shares in zip(features, found.shares.T, strict=True)}
    columns |= {f"values.{name}": values for name, values in (found.values or {}).items()}
    return [(name, _to_arrow(column)) for name, column in columns.items()]


def serialize_predictions(predictions: Predictions, features: Sequence[str] = ()) -> Objects:
    """`features` name the adjustments of an explanation."""
    columns: dict[str, Iterable[Any]] = {}
    if (votes := predictions.votes) is not None:
        pairs = zip(votes.labels.tolist(), votes.shares.tolist(), strict=True)
        lists = split_by_counts([{"label": label, "share": share} for label, share in pairs], votes.counts)
        columns = {"label": [each[0]["label"] if each else None for each in lists], "votes": lists}
    columns |= {name: values.tolist() for name, values in _get_numeric_columns(predictions).items()}
    if (explanation := predictions.explanation) is not None:
        columns["neighbors"] = serialize_neighbors(explanation.neighbors, (), explanation.weights)
        columns["adjustments"] = zip_objects(features, explanation.adjustments.tolist())
    return zip_objects(list(columns), zip(*columns.values(), strict=True))


def tabulate_predictions(predictions: Predictions, features: Sequence[str]) -> Columns:
    """Return one line for each query. An explanation's neighbors are a column of JSON text."""
    columns: dict[str, Any] = {}
    if (votes := predictions.votes) is not None:
        winners = pa.array(votes.winners, mask=votes.counts == 0)
        columns = {"label": votes.labels.to_arrow().take(winners), "share": pa.array(votes.shares).take(winners)}
    columns |= _get_numeric_columns(predictions)
    if (explanation := predictions.explanation) is not None:
        columns |= {f"adjustments.{name}": each for name, each in zip(features, explanation.adjustments.T, strict=True)}
        texts = map(bytes, _write_neighbors(explanation.neighbors, (), explanation.weights))
        columns["neighbors"] = pa.array(texts, pa.large_string())
    return [(name, _to_arrow(column)) for name, column in columns.items()]


def serialize_outliers(outliers: Outliers, features: tuple[str, ...]) -> Objects:
    columns = {name: column.tolist() for name, column in _get_outlier_columns(outliers).items()}
    if outliers.values is not None:
        columns["values"] = _serialize_values(outliers.values)
    if outliers.shares is not None and outliers.neighbors is not None:
        columns["shares"] = zip_objects(features, outliers.shares.tolist())
        columns["neighbors"] = serialize_neighbors(outliers.neighbors, features)
    return zip_objects(list(columns), zip(*columns.values(), strict=True))


def tabulate_outliers(outliers: Outliers, features: Sequence[str]) -> Columns:
    columns = _get_outlier_columns(outliers)
    if outliers.shares is not None:
        columns |= {f"shares.{name}": shares for name, shares in zip(features, outliers.shares.T, strict=True)}
    columns |= {f"values.{name}": values for name, values in (outliers.values or {}).items()}
    return [(name, _to_arrow(column)) for name, column in columns.items()]


def _get_outlier_columns(outliers: Outliers) -> dict[str, Any]:
    columns = {"row": outliers.rows, "id": outliers.ids, "score": outliers.scores, "percentile": outliers.percentiles}
    return {name: column for name, column in columns.items() if column is not None}


def _get_numeric_columns(predictions: Predictions) -> dict[str, np.ndarray]:
    columns = {
        "target": predictions.targets,
        "low": predictions.lows,
        "high": predictions.highs,
        "n_neighbors": predictions.neighbor_counts,
        "mean_distance": predictions.mean_distances,
    }
    return {name: values for name, values in columns.items() if values is not None}


def zip_objects(keys: Sequence[str], rows: Iterable[Iterable[Any]]) -> Objects:
    return list(map(dict, map(zip, repeat(keys), rows)))


def split_by_counts(entries: Objects, counts: IntArray) -> list[Objects]:
    return [entries[start:end] for start, end in pairwise(accumulate(counts.tolist(), initial=0))]


def _serialize_values(values: Mapping[str, Any]) -> Objects:
    return zip_objects(list(values), zip(*(column.tolist() for column in values.values()), strict=True))


def _to_arrow(column: Any) -> pa.Array:
    if not isinstance(column, np.ndarray):
        return column.to_arrow() if isinstance(column, Cells) else column
    return pa.array(column, mask=np.isnan(column) if column.dtype.kind == "f" else None)
