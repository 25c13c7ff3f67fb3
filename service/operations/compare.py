"""Show what other scaling methods would change: their weights, their neighbors and their scores."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from service.analysis import scores
from service.analysis.folds import assign_folds, count_groups
from service.analysis.refitting import Refit, Refits, Refitter
from service.arrays import BoolArray, IntArray
from service.categories import CategoryCells
from service.errors import ValidationError
from service.learning.sample import Outcome, sample_rows
from service.learning.scaler import estimate_learning_bytes
from service.neighbors.index import Index, Neighbors
from service.operations import sampling
from service.operations.compare_options import DEFAULT_FOLDS, CompareOptions, resolve_methods
from service.operations.cross_validation import CrossValidator, Split, has_overflowed
from service.operations.neighbors import NeighborList, find_neighbors
from service.operations.predict import Predictions, predict_outcomes
from service.operations.predict_settings import PredictOptions
from service.operations.queries import Queries
from service.operations.search import SearchOptions, choose_k
from service.operations.training_rows import find_groups, load_outcome, load_refitter, require_rows
from service.preprocessing.config import AUTO
from service.preprocessing.preprocessor import Preprocessor
from service.resources.budget import RequestBudget
from service.rows.stored_rows import StoredRows

OVERFLOW_PROBLEM = "Under this method some rows are so far apart that float64 cannot hold their squared distance."


class ComparedRows(NamedTuple):
    """The rows of a request. `categories` has the cells of their categorical features, which each method encodes."""

    queries: Queries
    categories: Mapping[str, CategoryCells]
    ignore_missing: bool = False


@dataclass
class MethodResult:
    """What a refit with `method` would give for `k` neighbors. An undefined figure is NaN or None.

    `current` says that it measures distances just as the version does. `problem` says why it cannot be fitted or
    searched. `ablation` has the score without each feature, and `ablation_baseline` the same rows' score with all.
    """

    method: str
    k: int
    current: bool = False
    weights: Mapping[str, float] | None = None
    shares: Mapping[str, float | None] | None = None
    overlap: float = math.nan
    score: float = math.nan
    problem: str | None = None
    ablation: Mapping[str, float] | None = None
    ablation_baseline: float = math.nan
    neighbors: NeighborList | None = None
    predictions: Predictions | None = None


@dataclass
class Comparison:
    """`metric` is "accuracy", "r2", or None for a version with no outcome. `folds` is None if nothing was scored.

    `n_scored` rows were held out and scored, `n_compared` gave the overlap, and the ablation's table had `n_ablated`.
    `sampled` says that some score, or with none the overlap, is from a sample.
    """

    k: int
    metric: str | None
    methods: list[MethodResult] = field(default_factory=list)
    folds: int | None = None
    n_scored: int = 0
    n_compared: int = 0
    n_ablated: int = 0
    sampled: bool = False


def compare(
    stored: StoredRows, options: CompareOptions, budget: RequestBudget, rows: ComparedRows | None = None
) -> Comparison:
    """Return a result for each method and each k. With `rows`, each has their neighbors and predictions too."""
    require_rows(stored)
    return _Comparer(stored, options, budget, rows).run()


class _Comparer:
    def __init__(
        self, stored: StoredRows, options: CompareOptions, budget: RequestBudget, rows: ComparedRows | None
    ) -> None:
        self._stored, self._options, self._budget, self._rows = stored, options, budget, rows
        version, schema = stored.version, stored.version.schema
        configs = resolve_methods(version, options)
        k_values = {k: choose_k(version, k, budget) for k in options.k or (None,)}
        self._max_k = max(k_values.values())
        self._validator = CrossValidator(stored, configs, list(k_values), options.weights, budget)
        self._results = {(method, k): MethodResult(method, k_values[k]) for method in configs for k in k_values}
        metric = "accuracy" if schema.label is not None else "r2" if schema.target is not None else None
        self._comparison = Comparison(next(iter(k_values.values())), metric, list(self._results.values()))
        self._query_count = min(options.sample or sampling.choose_query_count(version, self._max_k), version.n_rows)
        self._check_limits()

    def run(self) -> Comparison:
        stored, version = self._stored, self._stored.version
        table = load_refitter(stored, self._budget)
        outcome = None if version.schema.outcome is None else load_outcome(stored, self._budget)
        is_searchable = np.ones(version.n_rows, bool)
        if version.n_searchable < version.n_rows:
            is_searchable = table.find_searchable_rows(version.preprocessor)
        self._add_geometry(table, outcome, np.flatnonzero(is_searchable))
        if outcome is not None:
            self._add_scores(table, outcome, is_searchable & ~np.isnan(outcome.values))
        return self._comparison

    def _check_limits(self) -> None:
        version, budget, configs = self._stored.version, self._budget, self._validator.configs
        if self._options.ablate:
            sampling.choose_ablation_size(version, len(configs), self._max_k, self._options.folds or DEFAULT_FOLDS)
        if self._rows is not None:
            neighbor_count = len(self._rows.queries.matrix) * sum(result.k for result in self._results.values())
            budget.reserve_response_items(neighbor_count, "neighbors in the response")
        budget.limits.check("response_items", self._query_count * self._max_k, "neighbors of the rows to score")
        # The matrix, one method's points and the cached indexes, and two methods' neighbors of the sample.
        budget.reserve_cells(2 * (version.n_rows * len(version.schema.features) + self._query_count * self._max_k))
        if AUTO in configs:
            budget.reserve_memory(estimate_learning_bytes(version.n_rows, len(version.schema.features)))

    def _fit_all_rows(self, table: Refitter, outcome: Outcome | None) -> Refits:
        version, configs = self._stored.version, dict(self._validator.configs)
        is_own_fit = version.parent is None and "statistics_from" not in version.options
        if not (is_own_fit and version.prediction and configs.pop(AUTO, None)):
            return table.fit_methods(configs, outcome)
        # Learning is deterministic, so it would give the version itself.
        refits = table.fit_methods(configs, outcome)
        refits.fitted[AUTO] = Refit(version.preprocessor, version.prediction)
        return refits

    def _add_geometry(self, table: Refitter, outcome: Outcome | None, searchable: IntArray) -> None:
        """Fit each method to all rows, as a refit would."""
        stored, own, options = self._stored, self._stored.version.preprocessor, self._options
        count = options.sample or sampling.choose_overlap_count(self._query_count, len(searchable))
        sample = sample_rows(searchable, count, np.random.default_rng(options.seed))
        self._comparison.n_compared, self._comparison.sampled = len(sample), len(sample) < len(searchable)
        refits = self._fit_all_rows(table, outcome)
        for (method, _), result in self._results.items():
            result.problem = refits.problems.get(method)

        def search_sample(preprocessor: Preprocessor, index: Index, k: int) -> Neighbors:
            points, excluded = table.to_points(preprocessor, sample), table.row_numbers[sample]
            return index.search(points, k, exclude=excluded, deadline=self._budget.deadline)

        own_neighbors = search_sample(own, stored.index, self._max_k)
        for method, (preprocessor, prediction) in refits.fitted.items():
            is_current = _describe_distance(preprocessor) == _describe_distance(own)
            described = own if is_current and stored.version.parent is None else table.compute_shares(preprocessor)
            index = stored.index if is_current else table.get_index(preprocessor)
            refitted = stored.with_preprocessor(preprocessor, index, prediction)
            found = own_neighbors if is_current else search_sample(preprocessor, index, self._max_k)
            for k in self._validator.k_values:
                result = self._results[method, k]
                result.current = is_current
                result.weights = {each.name: each.affine.weight for each in preprocessor.features}
                result.shares = {each.name: each.share_scaled for each in described.features}
                if has_overflowed(found):
                    result.problem = OVERFLOW_PROBLEM
                    continue
                if not has_overflowed(own_neighbors):
                    result.overlap = scores.compute_overlap(
                        own_neighbors.rows[:, : result.k], found.rows[:, : result.k]
                    )
                if prediction is not None:
                    result.k = self._validator.resolve_settings(refitted, k).k
                if self._rows is not None:
                    self._add_predictions(result, refitted, self._rows)

    def _add_predictions(self, result: MethodResult, refitted: StoredRows, rows: ComparedRows) -> None:
        queries = replace(rows.queries, matrix=rows.queries.matrix.copy())
        refitted.version.preprocessor.encode_categories(queries.matrix, rows.categories)
        k = result.k if refitted.version.n_searchable else None
        options = SearchOptions(k, ignore_missing=rows.ignore_missing)
        result.neighbors = find_neighbors(refitted, queries, options, self._budget)
        if self._comparison.metric is not None:
            weighting = PredictOptions(self._options.weights)
            result.predictions = predict_outcomes(refitted, queries, options, weighting, self._budget)

    def _add_scores(self, table: Refitter, outcome: Outcome, is_scorable: BoolArray) -> None:
        comparison, random = self._comparison, np.random.default_rng(self._options.seed)
        groups = find_groups(self._stored, self._budget)
        if (fold_count := self._choose_fold_count(count_groups(groups, is_scorable))) < 2:
            return
        # Assigned before the sample is drawn, so that its size changes no fold.
        folds = assign_folds(groups, is_scorable, fold_count, random)
        queries = sample_rows(np.flatnonzero(is_scorable), self._query_count, random)
        comparison.folds, comparison.n_scored = fold_count, len(queries)
        comparison.sampled = len(queries) < int(is_scorable.sum())
        split = Split(table, outcome, folds, is_scorable, queries)
        ablated = range(len(table.source.features)) if self._options.ablate else range(0)
        ablation_split = self._sample_split(split, fold_count, random) if ablated else split
        # On one split, one pass fits each fold for the scores and for the ablation.
        scored = self._validator.score_methods(split, [None, *ablated] if ablation_split is split else [None])
        ablation = scored
        if ablation_split is not split:
            ablation = self._validator.score_methods(ablation_split, [None, *ablated])
        for (method, k), result in self._results.items():
            result.score, result.problem = (
                scored.by_trial[method, k, None],
                result.problem or scored.problems.get(method),
            )
            if ablated:
                result.ablation_baseline = ablation.by_trial[method, k, None]
                result.ablation = {table.source.input_names[j]: ablation.by_trial[method, k, j] for j in ablated}
        if ablated:
            comparison.n_ablated = int(ablation_split.is_scorable.sum())
            comparison.sampled |= len(ablation_split.queries) < len(queries)

    def _choose_fold_count(self, group_count: int) -> int:
        if (folds := self._options.folds) is not None and folds > group_count:
            raise ValidationError(
                "invalid_option",
                f"`folds` is {folds}, but {self._stored.version.ref} has {group_count} distinct searchable rows with a "
                "label or target, and each fold needs one. Lower `folds`, or leave it out.",
            )
        return folds or min(DEFAULT_FOLDS, group_count)

    def _sample_split(self, split: Split, fold_count: int, random: np.random.Generator) -> Split:
        """An ablation searches once for each feature, so it uses a sample of a large table, in the same folds."""
        method_count = len(self._validator.configs)
        size = sampling.choose_ablation_size(self._stored.version, method_count, self._max_k, fold_count)
        if np.count_nonzero(split.is_scorable) <= size:
            return split
        rows = sample_rows(np.flatnonzero(split.is_scorable), size, random)
        if len(np.unique(split.folds[rows])) < 2:
            # Nearly all rows are identical, and need a training row from another fold.
            rows = np.union1d(rows, np.flatnonzero(split.is_scorable & (split.folds != split.folds[rows[0]]))[:1])
        queries = sample_rows(np.arange(len(rows)), sampling.MAX_ABLATION_QUERIES, random)
        table, outcome = split.table.select_rows(rows), split.outcome.select_rows(rows)
        return Split(table, outcome, split.folds[rows], split.is_scorable[rows], queries)


def _describe_distance(preprocessor: Preprocessor) -> list[object]:
    """Return all that a distance depends on."""
    is_cosine = preprocessor.metric_name == "cosine"
    return [preprocessor.metric_name] + [
        (
            each.affine if is_cosine else each.affine.scale,
            each.steps,
            each.indicator_scale,
            each.vocabulary and each.vocabulary.keys,
        )
        for each in preprocessor.features
    ]
