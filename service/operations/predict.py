"""Predict a label by vote, or a target by average, from a row's neighbors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import Struct
from msgspec.structs import astuple, replace

from service.arrays import FloatArray, IntArray
from service.learning import predictor
from service.learning.model import PredictionSettings
from service.neighbors.voting import compute_mean_distances, count_votes
from service.operations.neighbors import NeighborList, describe_neighbors
from service.operations.predict_intervals import QueryCalibrations, calibrate_queries
from service.operations.predict_settings import (
    PredictOptions,
    get_prediction_model,
    resolve_settings,
)
from service.operations.predict_weights import WeightedNeighbors, split_queries, weigh_neighbors
from service.operations.queries import Queries
from service.operations.search import DEFAULT_K, SearchOptions, SearchResult, search
from service.operations.version_memo import memoize_for_version
from service.resources.budget import RequestBudget
from service.rows.keys import Keys
from service.rows.stored_column import Cells, reserve_stored_cells
from service.rows.stored_rows import StoredRows


class ClassVotes(Struct, frozen=True):
    """The labels that got votes, query after query, each query's winner first; `counts` says how many each has.

    `labels` are as they were sent, and `codes` are their indices among the label column's keys.
    """

    counts: IntArray
    labels: Cells
    codes: IntArray
    shares: FloatArray

    @property
    def winners(self) -> IntArray:
        """Each query's index in `labels`, or -1 if it has no neighbor."""
        return np.where(self.counts > 0, np.cumsum(self.counts) - self.counts, -1)


class Explanation(Struct, frozen=True):
    """`weights` has an entry for each of `neighbors`, and a query's sum to 1. `adjustments` is (queries, features).

    The weighted mean of the neighbors' targets, or the weight of those with the winning label, plus the adjustments is
    the predicted target, or that label's share.
    """

    neighbors: NeighborList
    weights: FloatArray
    adjustments: FloatArray


class Predictions(Struct, frozen=True):
    """`votes` for a label, or `targets`, with `lows` and `highs` if requested. No neighbor gives NaN."""

    neighbor_counts: IntArray
    mean_distances: FloatArray
    votes: ClassVotes | None = None
    targets: FloatArray | None = None
    lows: FloatArray | None = None
    highs: FloatArray | None = None
    explanation: Explanation | None = None


def predict_outcomes(
    stored: StoredRows, queries: Queries, search_options: SearchOptions, options: PredictOptions, budget: RequestBudget
) -> Predictions:
    """Work in pieces, so that memory does not grow with queries × k unless the response does."""
    settings, query_count = resolve_settings(stored.version, search_options.k, options, budget), len(queries.matrix)
    if options.explain:
        item_count = query_count * (settings.k + len(stored.version.schema.features))
        budget.reserve_response_items(item_count, "neighbors and adjustments requested (rows × (k + features))")
    else:
        budget.reserve_response_items(
            query_count * (search_options.k or min(settings.k, DEFAULT_K)), "neighbors requested (rows × k)"
        )
    calibrations = calibrate_queries(stored, queries, settings, search_options, budget) if options.interval else None
    width = budget.limits.k if search_options.is_radius_only else settings.k
    if not search_options.is_radius_only and stored.version.n_searchable:
        search_options = replace(search_options, k=settings.k)
    if query_count == 1:
        result = search(stored, queries, search_options, budget, with_outcome=True)
        return predict_from_neighbors(stored, result, settings, budget, options, calibrations)
    pieces, parts = split_queries(stored, query_count, width, budget.limits.response_items, adjust=settings.adjust), []
    for piece in pieces:
        budget.deadline.check()
        selected = queries if len(pieces) == 1 else queries.select(piece)
        result = search(stored, selected, search_options, budget, with_outcome=True)
        selected_calibrations = calibrations and calibrations.select(piece)
        parts.append(predict_from_neighbors(stored, result, settings, budget, options, selected_calibrations))
    return parts[0] if len(parts) == 1 else _concatenate(parts)


def predict_from_neighbors(
    stored: StoredRows,
    result: SearchResult,
    settings: PredictionSettings,
    budget: RequestBudget,
    options: PredictOptions = PredictOptions(),  # noqa: B008
    calibrations: QueryCalibrations | None = None,
) -> Predictions:
    """Use every neighbor in `result`, whatever `settings.k` is. Each must have a label or target."""
    _, distances, counts = result.neighbors
    weighted = weigh_neighbors(stored, result, settings, with_gaps=options.explain)
    votes = targets = lows = highs = None
    if (label := stored.version.schema.label) is not None:
        votes, adjustments = _predict_labels(stored, label, weighted, counts, budget)
    else:
        neighbor_targets, (_, weights, expectations) = stored.get_targets(weighted.rows), weighted
        targets, adjustments = predictor.predict_targets(neighbor_targets, weights, expectations), None
        if calibrations and options.interval:
            spreads = predictor.measure_spreads(neighbor_targets, weights, targets, expectations)
            lows, highs = calibrations.compute_bounds(targets, spreads, distances[:, 0], options.interval)
        if options.explain and expectations:
            adjustments = predictor.explain_targets(neighbor_targets, weights, expectations)
    predictions = Predictions(counts, compute_mean_distances(distances, counts), votes, targets, lows, highs)
    if not options.explain:
        return predictions
    neighbors = describe_neighbors(stored, result, budget, explain=False, include_values=options.include_values)
    adjustments = np.zeros(result.points.shape) if adjustments is None else np.nan_to_num(adjustments) + 0.0
    by_feature = stored.version.preprocessor.sum_by_feature(adjustments)
    explanation = Explanation(
        neighbors, predictor.normalize_weights(weighted.weights)[result.neighbors.rows >= 0], by_feature
    )
    return replace(predictions, explanation=explanation)


def list_classes(stored: StoredRows, budget: RequestBudget) -> pa.Array:
    """Return each label among the stored rows, as the first row that has it spells it."""
    label = stored.version.schema.label or ""
    rows = stored.get_keys(label, budget).first_rows
    rows = rows[rows < stored.row_limit]
    budget.reserve_response_items(len(rows), "classes in the response")
    return stored.take(label, rows, budget)


def _predict_labels(
    stored: StoredRows, label: str, weighted: WeightedNeighbors, counts: IntArray, budget: RequestBudget
) -> tuple[ClassVotes, FloatArray | None]:
    """Return the votes and, if the expectations have gaps, the adjustments by point column."""
    (rows, weights, expectations), keys = weighted, stored.get_keys(label, budget)
    codes, adjustments = keys.codes[rows] if len(keys.codes) else rows, None
    if expectations is None:
        ranks, shares = count_votes(codes, weights, counts)
    else:
        outputs = memoize_for_version(stored.version, "outputs", lambda: _match_classes(stored, keys))[codes]
        ranks, shares = count_votes(codes, predictor.adjust_vote_weights(outputs, weights, expectations), counts)
        if expectations.gaps is not None:
            is_winner = codes == np.take_along_axis(codes, ranks[:, :1], axis=1)
            adjustments = predictor.explain_votes(outputs, is_winner, weights, expectations)
    queries, slots = shares.nonzero()
    voters = rows[queries, ranks[queries, slots]]
    labels = Cells(stored.get_column(label), voters)
    reserve_stored_cells([labels.column], voters, budget)
    votes = ClassVotes(np.bincount(queries, minlength=len(rows)), labels, keys.codes[voters], shares[queries, slots])
    return votes, adjustments


def _match_classes(stored: StoredRows, keys: Keys) -> IntArray:
    """Return the adjustment's output for each label code, or -1 for a class that was added after learning."""
    model = get_prediction_model(stored.version)
    assert model is not None and model.adjustment is not None
    class_keys = model.adjustment.class_keys
    outputs = np.full(len(keys.distinct) + 1, -1)
    outputs[keys.find_codes(pa.array(class_keys, pa.large_string()))] = np.arange(len(class_keys))
    return outputs


def _concatenate(parts: Sequence[Any]) -> Any:
    """Join equal trees of structs and dicts, whose leaves are arrays, cells or None."""
    match first := parts[0]:
        case np.ndarray():
            return np.concatenate(parts)
        case Cells():
            return Cells(first.column, np.concatenate([part.rows for part in parts]))
        case dict():
            return {key: _concatenate([part[key] for part in parts]) for key in first}
        case Struct():
            return type(first)(*map(_concatenate, zip(*map(astuple, parts), strict=True)))
    return None
