"""The Box-Cox and Yeo-Johnson transforms, with the exponent λ chosen by maximum likelihood."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

import numpy as np

from service.arrays import BoolArray, FloatArray
from service.preprocessing.config import FeatureConfig
from service.preprocessing.statistics import SortedColumn
from service.preprocessing.steps.base import BlockFunction, Document, TransformStep

# Limits on λ·ln(x) over the training cells. Within ±230, a result and its square are normal floats.
_MAX_EXPONENT = 230.0
# Below these, subtracting 1 from x^λ cancels two and five digits.
_CANCELLATION_EXPONENT, _MIN_UNSHIFTED_EXPONENT = -4.0, -12.0
_MAX_ITERATIONS = 100


@dataclass(frozen=True)
class _Power(TransformStep):
    """`from_asymptote` subtracts the constant that the curve approaches, so that results near it keep their digits."""

    exponent: float
    from_asymptote: bool = False

    @classmethod
    def _fit(cls, config: FeatureConfig, weights: FloatArray, positive: FloatArray, negative: FloatArray) -> Self:
        """Take the logarithms of the distinct values in each branch, and their frequencies, negative first."""
        floor = -_MAX_EXPONENT if config.is_shift_invariant else _MIN_UNSHIFTED_EXPONENT
        low, high = _find_exponent_range(positive, floor)
        mirrored_low, mirrored_high = _find_exponent_range(negative, floor)
        low, high = max(low, 2 - mirrored_high), min(high, 2 - mirrored_low)
        exponent = _estimate_exponent(weights, positive, negative, low, high) if low < high else 1.0
        lowest = min((exponent * positive).min(initial=0), ((2 - exponent) * negative).min(initial=0))
        return cls(exponent + 0.0, config.is_shift_invariant and bool(lowest < _CANCELLATION_EXPONENT))

    def to_document(self) -> dict[str, Any]:
        return {"transform": self.name, "lambda": self.exponent, "from_asymptote": self.from_asymptote}

    @classmethod
    def from_document(cls, document: Document) -> Self | None:
        if document.get("transform") not in cls.names:
            return None
        return cls(document["lambda"], document.get("from_asymptote", False))


@dataclass(frozen=True)
class BoxCox(_Power):
    """x' = (x^λ - 1) / λ, or ln(x) if λ = 0."""

    name = "box_cox"
    names = (name,)

    @classmethod
    def fit(cls, column: SortedColumn, config: FeatureConfig) -> Self:
        values, counts = column.count_distinct()
        return cls(1.0) if column.constant else cls._fit(config, counts / column.count, np.log(values), values[:0])

    @classmethod
    def get_lower_bound(cls, name: str) -> float:
        return 0.0

    def apply(self, values: Any, ops: ModuleType) -> Any:
        return _apply_power(ops.log(values), self.exponent, self.from_asymptote, ops)

    def inverse_transform(self, values: FloatArray) -> FloatArray:
        return np.exp(_invert_power(values, self.exponent, self.from_asymptote))

    @classmethod
    def stack(cls, steps: Sequence[Self]) -> BlockFunction:
        exponents = np.array([step.exponent for step in steps], np.float64)
        is_shifted = np.array([step.from_asymptote for step in steps])
        shifted_cells, has_zero = is_shifted if is_shifted.any() else None, not exponents.all()
        return np.errstate(all="ignore")(lambda block: _apply_powers(np.log(block), exponents, shifted_cells, has_zero))


@dataclass(frozen=True)
class YeoJohnson(_Power):
    """x' = ((1 + x)^λ - 1) / λ for x ≥ 0, and -((1 - x)^(2 - λ) - 1) / (2 - λ) for x < 0."""

    name = "yeo_johnson"
    names = (name,)

    @classmethod
    def fit(cls, column: SortedColumn, config: FeatureConfig) -> Self:
        if column.constant:
            return cls(1.0)
        values, counts = column.count_distinct()
        negative, positive = np.split(np.log1p(np.abs(values)), [values.searchsorted(0.0)])
        return cls._fit(config, counts / column.count, positive, negative)

    def apply(self, values: Any, ops: ModuleType) -> Any:
        logarithms = ops.log1p(ops.absolute(values))

        def apply_branch(sign: float) -> Any:
            exponent, is_shifted = self._get_branch(sign)
            result = _apply_power(logarithms, exponent, is_shifted, ops) * sign
            return result if is_shifted else result - self._asymptote

        return ops.where(ops.less(values, 0.0), apply_branch(-1.0), apply_branch(1.0))

    def inverse_transform(self, values: FloatArray) -> FloatArray:
        def invert_branch(sign: float) -> FloatArray:
            exponent, is_shifted = self._get_branch(sign)
            powers = (values if is_shifted else values + self._asymptote) * sign
            return np.expm1(_invert_power(powers, exponent, is_shifted)) * sign

        return np.where(values < -self._asymptote, invert_branch(-1.0), invert_branch(1.0))

    @classmethod
    def stack(cls, steps: Sequence[Self]) -> BlockFunction:
        """Select each cell's branch first, so that only one power is computed for it."""
        # Each of these has a row for negative values, and one for the others.
        exponents = np.array([[step._get_branch(sign)[0] for step in steps] for sign in (-1, 1)], np.float64)
        is_shifted = np.array([[step._get_branch(sign)[1] for step in steps] for sign in (-1, 1)])
        offsets = np.where(is_shifted, 0.0, [step._asymptote for step in steps])
        has_shifted, has_zero = is_shifted.any(), not exponents.all()
        columns = np.arange(len(steps))

        @np.errstate(all="ignore")
        def apply_block(block: FloatArray) -> FloatArray:
            is_negative = block < 0.0
            # Indexing has no unpredictable branch, as `np.where` does.
            branches = columns + len(steps) * ~is_negative
            shifted_cells = is_shifted.take(branches) if has_shifted else None
            results = _apply_powers(np.log1p(np.absolute(block)), exponents.take(branches), shifted_cells, has_zero)
            results *= 1.0 - 2.0 * is_negative
            return results - offsets.take(branches) if has_shifted else results

        return apply_block

    @property
    def _asymptote(self) -> float:
        """The constant that is subtracted. Only a branch with a negative exponent has an asymptote."""
        if not self.from_asymptote or 0 <= self.exponent <= 2:
            return 0.0
        return -1 / self.exponent if self.exponent < 0 else 1 / (2 - self.exponent)

    def _get_branch(self, sign: float) -> tuple[float, bool]:
        """Return the exponent for values of this sign, and whether they are measured from their own asymptote."""
        exponent = self.exponent if sign > 0 else 2 - self.exponent
        return exponent, self.from_asymptote and exponent < 0


def _apply_power(logarithms: Any, exponent: float, is_shifted: bool, ops: ModuleType) -> Any:
    if exponent == 0:
        return logarithms
    return (ops.exp if is_shifted else ops.expm1)(logarithms * exponent) / exponent


def _apply_powers(
    logarithms: FloatArray, exponents: FloatArray, is_shifted: BoolArray | None, has_zero: bool
) -> FloatArray:
    """Return the bits of `_apply_power` for an array of exponents. `has_zero` is whether any of them may be 0."""
    products = logarithms * exponents
    powers = np.expm1(products) if is_shifted is None else np.where(is_shifted, np.exp(products), np.expm1(products))
    powers /= exponents
    return np.where(exponents == 0, logarithms, powers) if has_zero else powers


def _invert_power(values: FloatArray, exponent: float, is_shifted: bool) -> FloatArray:
    if exponent == 0:
        return values
    return (np.log if is_shifted else np.log1p)(values * exponent) / exponent


def _find_exponent_range(logarithms: FloatArray, floor: float) -> tuple[float, float]:
    """Return the range of λ in which every λ·logarithm is between `floor` and `_MAX_EXPONENT`."""
    low, high = -math.inf, math.inf
    for extreme in filter(None, (float(logarithms.min(initial=0)), float(logarithms.max(initial=0)))):
        ends = floor / extreme, _MAX_EXPONENT / extreme
        low, high = max(low, min(ends)), min(high, max(ends))
    return low, high


def _estimate_exponent(
    weights: FloatArray, positive: FloatArray, negative: FloatArray, low: float, high: float
) -> float:
    signed = np.concatenate([-negative, positive])
    mean, spread = float(weights @ signed), float(np.ptp(signed))
    if not spread > 1e-100:
        return min(max(1.0, low), high)
    if not (len(positive) and len(negative)):
        # With one branch, dividing by the geometric mean leaves the maximum where it is and avoids cancellation.
        positive, negative, mean = positive - mean, negative + mean, 0.0

    def compute_log_likelihood(exponent: float) -> float:
        results = _apply_power(positive, exponent, False, np)
        if len(negative):
            results = np.concatenate([-_apply_power(negative, 2 - exponent, False, np), results])
        variance = float(weights @ np.square(results - weights @ results))
        return (exponent - 1) * mean - math.log(variance) / 2

    return _maximize_concave(compute_log_likelihood, low, high, step=1e-4 / spread)


def _maximize_concave(function: Callable[[float], float], low: float, high: float, step: float) -> float:
    """Find the maximum in [low, high] by Newton's method on differences of `step`, with bisection as a safeguard."""
    point, visited = min(max(1.0, low), high), set()
    for _ in range(_MAX_ITERATIONS):
        visited.add(point)
        left, middle, right = function(point - step), function(point), function(point + step)
        slope, curvature = (right - left) / 2, right - 2 * middle + left
        low, high = (point, high) if slope > 0 else (low, point)
        target = point - step * slope / curvature if curvature < 0 else math.copysign(math.inf, slope)
        target = min(max(target, low), high)
        if abs(target - point) < step / 10:
            return target
        point = (low + high) / 2 if target in visited else target
    return point
