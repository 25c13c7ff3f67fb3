"""The table of a transform's response: its outputs among the request's other columns."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
from msgspec import Struct

from service.arrays import FloatArray
from service.tables.table import Table


class ResultLayout(NamedTuple):
    """Column i is called `names[i]`, and takes the position `anchors[i]` of the request.

    It holds the output `outputs[i]`, or if that is None the request's own cells. `is_matrix` is whether the columns
    are exactly the outputs, in order.
    """

    names: Sequence[Any]
    anchors: tuple[int, ...]
    outputs: tuple[int | None, ...]
    is_matrix: bool


class ResultTable(Struct, frozen=True):
    """`values` is (rows, outputs), row-major. `decoded` replaces the outputs that are categories or dates.

    `is_mirror` is False if only the outputs were requested.
    """

    request: Table
    layout: ResultLayout
    values: FloatArray
    decoded: Mapping[int, pa.Array]
    is_mirror: bool

    @property
    def is_matrix(self) -> bool:
        return self.layout.is_matrix and not self.decoded

    def merge_columns(
        self,
        numbers: Sequence[Any] | FloatArray,
        convert: Callable[[pa.Array], Any],
        get_passed_column: Callable[[int], Any],
    ) -> list[Any]:
        """Return each column: an item of `numbers`, `convert(decoded output)` or `get_passed_column(position)`."""
        if self.decoded:
            numbers = [convert(self.decoded[at]) if at in self.decoded else each for at, each in enumerate(numbers)]
        return [
            get_passed_column(anchor) if output is None else numbers[output]
            for anchor, output in zip(self.layout.anchors, self.layout.outputs, strict=True)
        ]
