"""Apply a version's frozen steps to rows, and undo them."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import Struct

from service.arrays import FloatArray
from service.input_schema import InputSchema, NaValues
from service.preprocessing.checks import find_first_cell
from service.preprocessing.counts import CellCounter, CellCounts
from service.preprocessing.fitting import check_no_missing_values, make_missing_value_error
from service.preprocessing.inverse import Inverse
from service.preprocessing.outputs import Outputs
from service.resources.budget import RequestBudget
from service.version import Version


class TransformResult(Struct, frozen=True):
    outputs: Outputs
    counts: CellCounts


class _VersionPlan:
    """What a worker derives from a version once, on first use."""

    def __init__(self, version: Version) -> None:
        self._schema, self._preprocessor = version.schema, version.preprocessor
        self.input_counter = CellCounter.for_inputs(version.preprocessor)

    @cached_property
    def output_counter(self) -> CellCounter:
        return CellCounter.for_outputs(self._preprocessor)

    @cached_property
    def inverse(self) -> Inverse:
        return Inverse(self._preprocessor)

    @cached_property
    def output_schema(self) -> InputSchema:
        # `na_values` describe raw cells: a scaled value that equals one is not missing.
        names = self._preprocessor.output_names
        types = {**self._schema.types, **dict.fromkeys(names, "double")}
        return replace(self._schema, types=types, features=names, feature_types={}, na_values=NaValues())


_plans: WeakKeyDictionary[Version, _VersionPlan] = WeakKeyDictionary()


def transform_rows(
    version: Version, matrix: FloatArray, budget: RequestBudget, *, reject_missing: bool = False
) -> TransformResult:
    preprocessor = version.preprocessor
    if preprocessor.output_groups is not None:
        cell_count = len(matrix) * len(preprocessor.output_names)
        budget.limits.check("cells", cell_count, "cells in the transformed table")
        budget.reserve_cells(cell_count)
    counts = count_cells(version, matrix)
    if counts.missing or counts.unknown:
        check_no_missing_values(preprocessor, matrix, in_all_features=reject_missing)
    return TransformResult(Outputs(preprocessor.transform(matrix), preprocessor.output_groups), counts)


def inverse_transform_rows(
    version: Version, outputs: FloatArray, absent_outputs: Collection[str], *, reject_missing: bool = False
) -> TransformResult:
    """`outputs` is bound to `get_output_schema(version)`, and is NaN in the columns `absent_outputs`."""
    plan, names = _get_plan(version), version.preprocessor.input_names
    absent = plan.inverse.find_absent_features(absent_outputs)
    scaled = plan.inverse.collapse(outputs)
    counts = plan.output_counter.count(scaled, absent)
    if reject_missing and counts.missing:
        row, position = find_first_cell(np.isnan(scaled) & [name not in absent for name in names])
        raise make_missing_value_error(version.preprocessor.features[position], row)
    return TransformResult(plan.inverse.decode(plan.inverse.transform(outputs)), counts)


def get_output_schema(version: Version) -> InputSchema:
    """Return the schema of the table that an inverse transform takes."""
    return _get_plan(version).output_schema


def count_cells(version: Version, matrix: FloatArray, absent: Collection[str] = ()) -> CellCounts:
    return _get_plan(version).input_counter.count(matrix, absent)


def _get_plan(version: Version) -> _VersionPlan:
    if (plan := _plans.get(version)) is None:
        plan = _plans[version] = _VersionPlan(version)
    return plan
