"""Score a version's predictions against rows whose label or target is known."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from service.analysis import scores
from service.arrays import FloatArray, IntArray
from service.cells import to_comparison_keys, to_python
from service.learning.model import PredictionSettings
from service.operations.cross_validation import get_predicted_values
from service.operations.leave_out import GroupSearch
from service.operations.predict import Predictions, predict_from_neighbors
from service.operations.predict_intervals import calibrate_queries
from service.operations.predict_settings import PredictOptions, require_outcome, resolve_settings
from service.operations.predict_weights import split_queries
from service.operations.queries import Queries, find_valid_queries, get_request_metric
from service.operations.search import SearchOptions, search
from service.operations.training_rows import count_seen_rows, find_sent_features, require_rows
from service.resources.budget import RequestBudget
from service.rows.keys import Keys
from service.rows.stored_rows import StoredRows

# Indices of the scored rows, and their predictions.
type Pieces = Iterator[tuple[IntArray, Predictions]]


def evaluate_rows(
    stored: StoredRows,
    queries: Queries,
    actual: pa.Array,
    search_options: SearchOptions,
    options: PredictOptions,
    budget: RequestBudget,
) -> dict[str, Any]:
    """Return the response's figures, NaN where undefined. `actual` has each query's label as sent, or its target."""
    require_rows(stored)
    preprocessor, has_label = stored.version.preprocessor, stored.version.schema.label is not None
    settings = resolve_settings(stored.version, search_options.k, options, budget)
    budget.reserve_cells(queries.matrix.size)
    metric = get_request_metric(preprocessor, search_options.importance)
    is_valid = find_valid_queries(preprocessor, queries.matrix, metric, ignore_missing=search_options.ignore_missing)
    keys = to_comparison_keys(actual) if has_label else actual
    rows = np.flatnonzero(is_valid & keys.is_valid().to_numpy(zero_copy_only=False))
    pieces = _predict_pieces(stored, queries.select(rows), search_options, options, settings, budget)
    if has_label:
        figures = _score_labels(stored, actual.take(rows), keys.take(rows), pieces, budget)
    else:
        figures = _score_targets(stored, actual.take(rows).to_numpy(), pieces, has_interval=bool(options.interval))
    is_sent = find_sent_features(queries.matrix, preprocessor.sum_by_feature(np.abs(metric.scale)))
    return figures | {
        "k": None if search_options.is_radius_only else settings.k,
        "n_scored": len(rows),
        "n_skipped": len(actual) - len(rows),
        "seen_in_training": count_seen_rows(stored, queries.matrix, is_sent, budget),
    }


def _predict_pieces(
    stored: StoredRows,
    queries: Queries,
    search_options: SearchOptions,
    options: PredictOptions,
    settings: PredictionSettings,
    budget: RequestBudget,
) -> Pieces:
    """The neighbors are not in the response, so only one piece's count against its limit."""
    calibrations = calibrate_queries(stored, queries, settings, search_options, budget) if options.interval else None
    width = budget.limits.k if search_options.is_radius_only else settings.k
    if not search_options.is_radius_only and stored.version.n_searchable:
        search_options = replace(search_options, k=settings.k)
    order, group_search = np.arange(len(queries.matrix)), None
    if queries.own_rows is not None and len(order):
        group_search = GroupSearch(stored, budget)
        order = np.argsort(group_search.groups[queries.own_rows], kind="stable")
    for piece in split_queries(stored, len(order), width, budget.limits.response_items, adjust=settings.adjust):
        budget.deadline.check()
        selected = queries.select(order[piece])
        if group_search:
            result = group_search.search(selected, search_options)
        else:
            result = search(stored, selected, search_options, budget, with_outcome=True)
        selected_calibrations = calibrations and calibrations.select(order[piece])
        yield order[piece], predict_from_neighbors(stored, result, settings, budget, options, selected_calibrations)


def _score_targets(stored: StoredRows, actual: FloatArray, pieces: Pieces, *, has_interval: bool) -> dict[str, Any]:
    """A row with no prediction has no error to count, for the baseline either."""
    predicted, lows, highs = np.full((3, len(actual)), np.nan)
    for rows, predictions in pieces:
        predicted[rows] = predictions.targets
        if has_interval:
            lows[rows], highs[rows] = predictions.lows, predictions.highs
    training = stored.get_targets(stored.row_numbers)
    mean, is_predicted = scores.compute_mean(training[~np.isnan(training)]), ~np.isnan(predicted)

    def compute_errors(values: FloatArray) -> dict[str, float]:
        pair = actual[is_predicted], values[is_predicted]
        return {"rmse": scores.compute_rmse(*pair), "mae": scores.compute_mae(*pair), "r2": scores.compute_r2(*pair)}

    return {
        **compute_errors(predicted),
        **({"coverage": scores.compute_coverage(actual, lows, highs)} if has_interval else {}),
        "baseline": {"target": mean} | compute_errors(np.full(len(actual), mean)),
        "unseen_labels": [],
        "n_unpredicted": int(np.count_nonzero(~is_predicted)),
    }


def _score_labels(
    stored: StoredRows, labels: pa.Array, label_keys: pa.Array, pieces: Pieces, budget: RequestBudget
) -> dict[str, Any]:
    """A row with no prediction counts as wrong. A label is spelled as in the first stored row that has it."""
    name = require_outcome(stored.version)
    keys = stored.get_keys(name, budget)
    class_counts = np.bincount(keys.codes + 1, minlength=len(keys.distinct) + 1)[1:]
    class_shares = class_counts / max(1, int(class_counts.sum()))
    actual, first_unseen_rows = _encode_labels(keys, label_keys)
    predicted, (brier_scores, positive_shares) = np.empty(len(actual), np.int64), np.zeros((2, len(actual)))
    for rows, predictions in pieces:
        votes = predictions.votes
        assert votes is not None
        predicted[rows] = get_predicted_values(predictions)
        brier_scores[rows] = scores.compute_brier_scores(actual[rows], votes.counts, votes.codes, votes.shares)
        positive_shares[np.repeat(rows, votes.counts)[votes.codes == 1]] = votes.shares[votes.codes == 1]
    actual_codes, predicted_codes, counts = scores.count_confusion(actual, predicted)
    budget.reserve_response_items(len(counts), "pairs of labels in the confusion")
    # A tie goes to the label that came first.
    majority = int(np.lexsort((keys.first_rows, -class_counts))[0]) if len(class_counts) else -1
    codes = np.unique(np.concatenate([actual_codes, predicted_codes, [majority]]))
    codes = codes[(codes >= 0) & (codes < len(class_counts))]
    stored_labels = to_python(stored.take(name, keys.first_rows[codes], budget, repeats=False))
    unseen = to_python(labels.take(first_unseen_rows))
    spellings = dict(zip(codes.tolist(), stored_labels, strict=True)) | dict(enumerate(unseen, len(class_counts)))
    figures = _compute_accuracies(actual, predicted)
    figures["brier_skill"] = scores.compute_brier_skill(actual, brier_scores, class_shares)
    if len(class_counts) == 2:
        positive_shares[predicted < 0] = class_shares[1]
        figures["roc_auc"] = scores.compute_roc_auc(actual[actual < 2] == 1, positive_shares[actual < 2])
    pairs = zip(actual_codes.tolist(), predicted_codes.tolist(), counts.tolist(), strict=True)
    return figures | {
        "confusion": [{"actual": spellings[a], "predicted": spellings.get(p), "count": n} for a, p, n in pairs],
        "baseline": {"label": spellings.get(majority)} | _compute_accuracies(actual, np.full(len(actual), majority)),
        "unseen_labels": unseen,
        "n_unpredicted": int(np.count_nonzero(predicted < 0)),
    }


def _compute_accuracies(actual: IntArray, predicted: IntArray) -> dict[str, Any]:
    return {
        "accuracy": scores.compute_accuracy(actual, predicted),
        "balanced_accuracy": scores.compute_balanced_accuracy(actual, predicted),
    }


def _encode_labels(keys: Keys, label_keys: pa.Array) -> tuple[IntArray, IntArray]:
    """Return each label's code, with new codes after the stored labels', and the first row of each new label."""
    encoded = label_keys.dictionary_encode()
    indices, codes = encoded.indices.to_numpy(), keys.find_codes(encoded.dictionary)
    is_unseen = codes < 0
    codes[is_unseen] = len(keys.distinct) + np.arange(np.count_nonzero(is_unseen))
    return codes[indices], np.unique(indices, return_index=True)[1][is_unseen]
