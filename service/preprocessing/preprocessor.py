"""Apply the frozen steps of all features to a matrix."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from service.arrays import BoolArray, FloatArray, IntArray
from service.categories import UNKNOWN_CODE, CategoryCells, Vocabulary, get_codes
from service.cells import to_python
from service.errors import ValidationError
from service.jit import INT64S, MATRIX, VECTOR, kernel
from service.messages import format_list, format_value
from service.neighbors.metrics import Metric
from service.preprocessing.checks import check_domain, check_finite, get_lower_bound
from service.preprocessing.feature import Feature
from service.preprocessing.outputs import OutputGroup
from service.preprocessing.steps.affine import Affine, AffineBlock
from service.preprocessing.steps.base import BlockFunction, Stage, Step

# A formula's temporary arrays stay this small, and so in the processor's cache.
_CHUNK_CELLS = 2**16


class _StepGroup(NamedTuple):
    """Steps of one class, applied at once to the columns `positions`.

    `columns` selects them as cheaply as it can: it is a slice if they are adjacent, and None if they are all.
    """

    stage: Stage
    positions: IntArray
    columns: IntArray | slice | None
    apply: BlockFunction


class _CategoricalColumns(NamedTuple):
    """The categorical features. Those at `strict_indexes` of these lists reject an unknown category."""

    positions: IntArray
    names: list[str]
    vocabularies: list[Vocabulary]
    strict_indexes: list[int]


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """The features of a version, and its metric. It works on three kinds of float64 matrix:

    - The **feature matrix** is (rows, features): a number, days since 1970-01-01 UTC or a category's code, and NaN
      for a missing cell.
    - **Points** are what distances are measured between: each feature's value just before its affine step, and then a
      0/1 column for each missing indicator. A one-hot feature is one column, the index of its output. Under `cosine`,
      which depends on the origin, the affine steps are applied too.
    - **Outputs** are (rows, len(output_names)), a model's input.
    """

    features: tuple[Feature, ...]
    metric_name: str = "euclidean"

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the cached functions out of a pickle."""
        return Preprocessor, (self.features, self.metric_name)

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.input_names)}

    @cached_property
    def output_names(self) -> tuple[str, ...]:
        return tuple(name for feature in self.features for name in feature.output_names)

    @cached_property
    def output_slices(self) -> tuple[slice, ...]:
        """Each feature's columns of the outputs."""
        ends = accumulate((len(feature.output_names) for feature in self.features), initial=0)
        return tuple(slice(start, stop) for start, stop in pairwise(ends))

    @cached_property
    def output_groups(self) -> tuple[OutputGroup, ...] | None:
        """Which outputs replace each feature in a table, or None if each has one output under its own name."""
        if self.output_names == self.input_names:
            return None
        return tuple(
            OutputGroup(range(position, position + 1), range(outputs.start, outputs.stop), self.output_names[outputs])
            for position, outputs in enumerate(self.output_slices)
        )

    @cached_property
    def point_features(self) -> IntArray:
        """The position of the feature that each column of the points belongs to."""
        return np.append(np.arange(len(self.features)), self._indicator_positions)

    @cached_property
    def metric(self) -> Metric:
        is_scaled = self.metric_name == "cosine"
        scale = [
            float(each.affine.scale != 0) if is_scaled and not each.one_hot else each.affine.scale
            for each in self.features
        ]
        scale += [each.indicator_scale for each in self.features if each.indicator_scale is not None]
        is_one_hot = [each.one_hot is not None for each in self.features] + [False] * len(self._indicator_positions)
        return Metric(np.array(scale), np.array(is_one_hot), self.metric_name)

    @cached_property
    def raw_metric(self) -> Metric:
        """The metric between `to_raw_points`, in which every feature has the scale 1."""
        return Metric(np.ones(len(self.features)), self.metric.categorical[: len(self.features)], self.metric_name)

    @cached_property
    def ignored_names(self) -> tuple[str, ...]:
        """The features that weigh nothing."""
        weights = self.sum_by_feature(self.metric.scale)
        return tuple(name for name, weight in zip(self.input_names, weights, strict=True) if not weight)

    @cached_property
    def strict_positions(self) -> list[int]:
        """The features that reject a missing cell."""
        return [position for position, feature in enumerate(self.features) if feature.rejects_missing]

    def sum_by_feature(self, values: FloatArray) -> FloatArray:
        """Turn (..., point columns) into (..., features) by adding each indicator's entry to its feature's."""
        if not len(self._indicator_positions):
            return values
        totals = values[..., : len(self.features)].copy()
        totals[..., self._indicator_positions] += values[..., len(self.features) :]
        return totals

    def encode_categories(self, matrix: FloatArray, cells: Mapping[str, CategoryCells]) -> None:
        """Write into the feature matrix the codes of each categorical feature that `cells` has."""
        if not cells:
            return
        positions, names, vocabularies, strict_indexes = self._categorical_columns
        columns: list[Any] = list(map(cells.get, names))
        if len(matrix) == 1 and set(map(type, columns)) == {tuple}:
            # For a single row, an array for each feature would cost more than the rest of the transform.
            matrix.put(positions, get_codes(vocabularies, next(zip(*columns, strict=True))))
        else:
            for position, vocabulary, column in zip(positions, vocabularies, columns, strict=True):
                if column is not None:
                    matrix[:, position] = vocabulary.encode(column)
        for index in strict_indexes:
            if columns[index] is not None:
                _check_known_categories(self.features[positions[index]], matrix[:, positions[index]], columns[index])

    def recode(self, matrix: FloatArray, source: Preprocessor) -> FloatArray:
        """Translate a feature matrix from the category codes of `source`, which has the same features, to ours."""
        positions, _, vocabularies, _ = self._categorical_columns
        results = matrix.copy(order="K") if vocabularies else matrix
        for position, vocabulary in zip(positions, vocabularies, strict=True):
            source_vocabulary = source.features[position].vocabulary
            assert source_vocabulary is not None
            results[:, position] = vocabulary.recode(matrix[:, position], source_vocabulary)
        return results

    def find_missing(self, matrix: FloatArray) -> BoolArray:
        """Return which cells of the feature matrix count as missing, as an unknown ordinal category does."""
        return np.isnan(self._apply_steps(matrix, Stage.PARSE))

    def to_raw_points(self, matrix: FloatArray) -> FloatArray:
        """Return (rows, features) filled and encoded, but neither transformed nor clipped."""
        return self._apply_steps(matrix, Stage.ENCODE)

    def to_points(self, matrix: FloatArray) -> FloatArray:
        """The result is `matrix` itself if no step applies."""
        points = self._to_unscaled_points(matrix)
        return self._scale(points, matrix) if self.metric_name == "cosine" else points

    def transform(self, matrix: FloatArray) -> FloatArray:
        """Return the outputs for a feature matrix."""
        points = self._scale(self._to_unscaled_points(matrix), matrix)
        if self.output_groups is None:
            return points
        outputs = np.zeros((len(matrix), len(self.output_names)))
        _expand_points.run(points, *self._expansion, outputs)
        return outputs

    def _to_unscaled_points(self, matrix: FloatArray) -> FloatArray:
        points = self._apply_steps(matrix, Stage.CLIP)
        if not len(self._indicator_positions):
            return points
        return np.concatenate([points, self.find_missing(matrix)[:, self._indicator_positions]], axis=1)

    def _apply_steps(self, matrix: FloatArray, last_stage: Stage) -> FloatArray:
        values = matrix
        for stage, positions, columns, apply in self._step_groups:
            if stage > last_stage:
                break
            block = values if columns is None else values[:, columns]
            results = apply(block) if block.size <= _CHUNK_CELLS else _apply_in_chunks(apply, block)
            if stage == Stage.TRANSFORM:
                self._check_transformed(positions, block, results)
            if columns is None:
                values = results
            else:
                values = matrix.copy(order="K") if values is matrix else values
                values[:, columns] = results
        return values

    def _check_transformed(self, positions: IntArray, block: FloatArray, results: FloatArray) -> None:
        if np.isfinite(results).all() and not (block <= self._lower_bounds[positions]).any():
            return
        features = [self.features[position] for position in positions]
        for feature, values in zip(features, block.T, strict=True):
            assert feature.transform is not None
            check_domain(feature.name, feature.transform.name, values)
        check_finite([feature.name for feature in features], block, results)

    def _scale(self, points: FloatArray, matrix: FloatArray) -> FloatArray:
        results, has_overflowed = self._affine_block.transform(points)
        if has_overflowed:
            check_finite(self.input_names, matrix, results[:, : len(self.features)])
        return results

    @cached_property
    def _step_groups(self) -> list[_StepGroup]:
        by_class: dict[type[Step], dict[int, Step]] = {}
        for position, feature in enumerate(self.features):
            for step in feature.steps:
                by_class.setdefault(type(step), {})[position] = step
        groups = []
        for step_class, steps in by_class.items():
            positions, apply = np.array(list(steps)), step_class.stack(list(steps.values()))
            adjacent = slice(min(steps), max(steps) + 1) if max(steps) - min(steps) < len(steps) else positions
            columns = None if len(steps) == len(self.features) else adjacent
            groups.append(_StepGroup(step_class.stage, positions, columns, apply))
        return sorted(groups, key=lambda group: group.stage)

    @cached_property
    def _lower_bounds(self) -> FloatArray:
        return np.array([get_lower_bound(each.transform.name if each.transform else "none") for each in self.features])

    @cached_property
    def _categorical_columns(self) -> _CategoricalColumns:
        features = [feature for feature in self.features if feature.vocabulary is not None]
        return _CategoricalColumns(
            np.array([self.positions[feature.name] for feature in features], np.intp),
            [feature.name for feature in features],
            [feature.vocabulary for feature in features if feature.vocabulary is not None],
            [index for index, feature in enumerate(features) if feature.handle_unknown == "error"],
        )

    @cached_property
    def _indicator_positions(self) -> IntArray:
        return np.flatnonzero([feature.indicator_scale is not None for feature in self.features])

    @cached_property
    def _affine_block(self) -> AffineBlock:
        """Output indices and indicators pass through it unchanged."""
        steps = [Affine() if feature.one_hot else feature.affine for feature in self.features]
        return AffineBlock(steps + [Affine()] * len(self._indicator_positions))

    @cached_property
    def _expansion(self) -> tuple[IntArray, IntArray, FloatArray]:
        """For each column of the points: its first output, whether it is one-hot, and the factor that remains."""
        is_one_hot, feature_count = self.metric.categorical, len(self.features)
        starts = [outputs.start for outputs in self.output_slices]
        starts += [self.output_slices[position].stop - 1 for position in self._indicator_positions]
        is_unscaled = is_one_hot | (np.arange(len(starts)) >= feature_count)
        return np.array(starts, np.int64), is_one_hot.astype(np.int64), np.where(is_unscaled, self.metric.scale, 1.0)


def _apply_in_chunks(apply: BlockFunction, block: FloatArray) -> FloatArray:
    results, chunk_size = np.empty_like(block), max(1, _CHUNK_CELLS // block.shape[1])
    for start in range(0, len(block), chunk_size):
        results[start : start + chunk_size] = apply(block[start : start + chunk_size])
    return results


def _check_known_categories(feature: Feature, codes: FloatArray, cells: CategoryCells) -> None:
    if (is_unknown := codes == UNKNOWN_CODE).any():
        assert feature.vocabulary is not None
        row = int(is_unknown.argmax())
        cell = cells[row] if isinstance(cells, list | tuple) else to_python(cells[row : row + 1])[0]
        raise ValidationError(
            "unknown_category",
            f"Feature {format_value(feature.name)} is {format_value(cell)}, and `handle_unknown` is `error`. "
            f"Expected one of {format_list(feature.vocabulary.labels, 10)}.",
            row=row,
            column=feature.name,
        )


@kernel(MATRIX, INT64S, INT64S, VECTOR, MATRIX, holds_gil=True)
def _expand_points(
    points: FloatArray, starts: IntArray, is_one_hot: IntArray, factors: FloatArray, outputs: FloatArray
) -> None:
    for i in range(len(points)):
        for j in range(len(starts)):
            if not is_one_hot[j]:
                outputs[i, starts[j]] = points[i, j] * factors[j]
            elif points[i, j] >= 0:
                outputs[i, starts[j] + int(points[i, j])] = factors[j]
