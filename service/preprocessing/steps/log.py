"""The natural logarithm."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

import numpy as np

from service.arrays import FloatArray
from service.preprocessing.config import FeatureConfig
from service.preprocessing.statistics import SortedColumn
from service.preprocessing.steps.base import BlockFunction, Document, TransformStep


@dataclass(frozen=True)
class Log(TransformStep):
    """x' = ln(x) for `log`, and ln(1 + x) for `log1p`."""

    names = ("log", "log1p")
    name: str

    @classmethod
    def fit(cls, column: SortedColumn, config: FeatureConfig) -> Self:
        return cls(config.transform)

    @classmethod
    def get_lower_bound(cls, name: str) -> float:
        return 0.0 if name == "log" else -1.0

    def apply(self, values: Any, ops: ModuleType) -> Any:
        return ops.log(values) if self.name == "log" else ops.log1p(values)

    def inverse_transform(self, values: FloatArray) -> FloatArray:
        return np.exp(values) if self.name == "log" else np.expm1(values)

    @classmethod
    def stack(cls, steps: Sequence[Self]) -> BlockFunction:
        return steps[0].transform if len(set(steps)) == 1 else super().stack(steps)

    def to_document(self) -> dict[str, Any]:
        return {"transform": self.name}

    @classmethod
    def from_document(cls, document: Document) -> Self | None:
        return cls(document["transform"]) if document.get("transform") in cls.names else None
